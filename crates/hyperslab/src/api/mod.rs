//! What users hold: datasets, groups and arrays, the options that open them, and the planner.

mod array;
mod backlog;
mod coordinates;
mod dataset;
mod decoded;
mod edit;
mod group;
mod handle;
mod options;
mod places;
mod planner;
mod query;
mod related;
mod slab;
mod walk;
mod write;

pub use array::Array;
pub use coordinates::Coordinates;
pub(crate) use coordinates::get_or_load;
pub use dataset::Dataset;
pub use decoded::Decoded;
pub use group::{Group, Item};
pub(crate) use handle::Handle;
pub(crate) use options::name_of;
pub use options::{CreateOptions, OpenOptions, create, open};
pub use planner::{ChunkProjection, project, runs};
pub use query::Query;
pub use slab::Slab;
