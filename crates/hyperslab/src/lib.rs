//! Read and write any slice of netCDF, HDF5, HDF4 and Zarr arrays.

#[macro_use]
mod error;

mod api;
mod cf;
mod codec;
mod engine;
mod format;
#[cfg(fuzzing)]
pub mod fuzzing;
mod kernel;
mod layout;
mod limits;
mod model;
mod ops;
mod plan;
mod runtime;
mod store;

pub use api::{
    Array, ChunkProjection, Coordinates, CreateOptions, Dataset, Decoded, Group, Item, OpenOptions, Query,
    Run, Slab, create, open, project, runs,
};
pub use cf::{Calendar, Date, Packing};
pub use engine::Plan;
pub use error::{Error, ErrorKind, Result};
pub use model::{
    ArrayOptions, Attribute, Attributes, Block, DataType, Dimension, Element, Field, Format, Index,
    Selection, TimeUnit, Values,
};
pub use ops::{Conversion, ConvertOptions, Difference, References, Tasks, diff, open_many, references};
pub use runtime::{interruptible, set_cache_size, set_threads};
pub use store::remote::StorageOptions;
