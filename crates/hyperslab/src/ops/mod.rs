//! Jobs on whole datasets.

mod convert;
mod diff;
mod flatten;
mod many;
mod references;
mod stream;

pub use convert::{Conversion, ConvertOptions, Tasks};
pub use diff::{Difference, diff};
pub use many::open_many;
pub use references::references;
pub use stream::BlockStream;
