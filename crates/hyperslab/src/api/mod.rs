//! What users hold: datasets, groups and arrays, the options that open them, and the planner.

pub(crate) mod aggregation;
mod array;
mod backlog;
mod dataset;
mod decoded;
mod decoded_read;
mod edit;
mod encoded;
mod fields;
mod group;
mod handle;
mod joining;
mod links;
mod live;
mod options;
mod planner;
mod recent;
mod side_by_side;
mod slab;
mod strings;
mod walk;
mod write;

pub use array::Array;
pub use dataset::Dataset;
pub use decoded::Decoded;
pub use group::{Group, Item};
pub(crate) use handle::Handle;
pub(crate) use joining::Joining;
pub(crate) use options::name_of;
pub use options::{CreateOptions, OpenOptions, create, open};
pub use planner::{ChunkProjection, project, runs};
pub(crate) use recent::note_visit;
pub use slab::Slab;
