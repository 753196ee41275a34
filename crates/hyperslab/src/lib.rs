//! Read and write any slice of netCDF, HDF5, HDF4 and Zarr arrays.

#![allow(dead_code, unused_imports, unused_macros)]

#[macro_use]
mod error;

mod codec;
mod kernel;

pub use error::{Error, ErrorKind, Result};
