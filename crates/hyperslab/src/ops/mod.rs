//! Jobs on whole datasets.

mod convert;
mod diff;
mod edit;
mod flatten;
mod many;
mod reduce;
mod references;
mod stream;

pub use convert::{Conversion, ConvertOptions, Tasks};
pub use diff::{Difference, diff};
pub use edit::Edits;
#[cfg(fuzzing)]
pub use many::parse_pattern;
pub use many::{index, is_pattern, open_many};
#[cfg(fuzzing)]
pub use reduce::parse_text as parse_reduction;
pub use reduce::{ReduceOptions, Reduction, ReductionTasks};
pub use references::references;
pub use stream::BlockStream;
