//! The formats. Each parses metadata and says where chunks lie; none copies elements.
//!
//! A format `x` has `x::open(&Input) -> Result<Opened>` and, if it is written,
//! `x::create(&Location, ..) -> Result<Opened>`, where a local target exists and is empty.

mod detect;
mod hdf5;
mod node;

pub use detect::{Input, create, open};
pub use node::{ArrayNode, Container, GroupNode, Member, Node, Object, Opened};
