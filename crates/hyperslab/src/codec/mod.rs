//! Filters between stored bytes and elements, shared by all formats. One file a codec.
//!
//! A codec verifies every checksum that its stream carries, never writes past the room that it
//! is given, and answers damaged input with an error.

pub mod checksum;
mod contract;
mod deflate;
mod pipeline;
mod scratch;
mod shuffle;
mod stream;
mod unavailable;
mod zstd;

pub use checksum::Checksum;
pub use contract::{Arrangement, Codec, copy_into, overflow, room};
pub use deflate::Deflate;
pub use pipeline::Pipeline;
pub use shuffle::Shuffle;
pub use unavailable::Unavailable;
pub use zstd::Zstd;
