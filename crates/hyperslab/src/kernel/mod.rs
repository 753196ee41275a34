//! Moves elements: from decoded chunks into results, and from users' values into chunks.

pub mod shuffle;
