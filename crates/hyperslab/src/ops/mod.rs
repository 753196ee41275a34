//! Jobs on whole datasets.

mod many;

pub use many::open_many;
