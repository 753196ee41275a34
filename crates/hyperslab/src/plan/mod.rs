//! The planner: which stored elements go to which place in the result. It is pure, and its memory
//! follows the selection, never the grid.
//!
//! A [`Part`] is a selection in terms of positions. A [`Projection`] cuts it at chunk edges, one
//! axis at a time. A [`LoopNest`] turns it into offsets inside one chunk, merged into the longest runs,
//! and [`Tiles`] cut a nest into reads of a sensible size.

mod coalesce;
mod lane;
mod nest;
#[cfg(test)]
pub mod oracle;
mod part;
mod partition;
mod placement;
mod projection;
pub mod rechunk;
#[cfg(test)]
mod tests;
mod tiles;

pub use coalesce::{Reach, coalesce};
pub use lane::Lane;
pub use nest::{Loop, LoopNest, strides};
pub use part::Part;
pub use partition::{Partition, Sections};
pub use projection::{Cell, Projection};
pub use tiles::Tiles;

/// One number an axis.
pub type Dims = smallvec::SmallVec<[u64; 4]>;
