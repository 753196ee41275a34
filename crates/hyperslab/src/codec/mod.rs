//! Filters between stored bytes and elements, shared by all formats. One file a codec.
//!
//! A codec verifies every checksum that its stream carries, never writes past the room that it
//! is given, and answers damaged input with an error.

mod pipeline;

pub use pipeline::{Arrangement, Pipeline};
