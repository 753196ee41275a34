//! Adding to the three kinds of heap. An object is dead weight until something points to it, so a
//! kill after it was added harms nothing.

pub mod fractal;
pub mod global;
pub mod local;
