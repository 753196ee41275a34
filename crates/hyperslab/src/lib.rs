//! Read and write any slice of netCDF, HDF5, HDF4 and Zarr arrays, on disk and over HTTP and S3.
//!
//! [`open`] and [`create`] give a [`Dataset`], which is a [`Group`] of [`Array`]s. A [`Selection`]
//! says which elements to read or write. Calls block, and threads may share every handle.
//! With the feature `ndarray`, the [`Slab`] that a read gives converts into an `ndarray::Array`.
//!
//! ```
//! use hyperslab::{ArrayOptions, DataType, Selection};
//!
//! # let folder = tempfile::tempdir()?;
//! # let path = folder.path().join("out.nc");
//! let dataset = hyperslab::create(&path)?;
//! let options = ArrayOptions::new().dims(["y", "x"]).compression("deflate:4");
//! let array = dataset.create_array("t", &[2, 3], DataType::Float32, &options)?;
//! array.write(&Selection::all(), &[1f32, 2.0, 3.0, 4.0, 5.0, 6.0])?;
//! dataset.close()?;
//!
//! let values = hyperslab::open(&path)?.array("t")?.read::<f32>(&"-1, ::-2".parse()?)?;
//! assert_eq!((values.shape(), &values[..]), (&[2][..], &[6.0, 4.0][..]));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#[macro_use]
mod error;

mod api;
mod cf;
mod codec;
mod domain;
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
    Array, ChunkProjection, CreateOptions, Dataset, Decoded, Group, Item, OpenOptions, Slab, create, open,
    project, runs,
};
pub use cf::{Calendar, Date, Packing, parse_latitude, parse_longitude};
pub use domain::steps::Repeats;
pub use domain::{Coordinates, Query};
pub use engine::Plan;
pub use error::{Error, ErrorKind, Result};
pub use model::{
    ArrayOptions, Attribute, Attributes, Block, DataType, Dimension, Element, Field, Format, Index, Link,
    Selection, TimeUnit, Values,
};
pub use ops::{
    BlockStream, Conversion, ConvertOptions, Difference, Edits, ReduceOptions, Reduction, ReductionTasks,
    Tasks, diff, index, is_pattern, open_many, references,
};
pub use runtime::{Note, interruptible, set_cache_size, set_threads, with_notes};
pub use store::remote::StorageOptions;
