//! The three heaps: local for the names of old groups, global for variable-length data, and fractal
//! for the messages of objects that have many.

pub mod doubling;
pub mod fractal;
pub mod global;
pub mod local;
