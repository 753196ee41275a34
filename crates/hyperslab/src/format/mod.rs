//! The formats. Each parses metadata and says where chunks lie; none copies elements.
//!
//! A format `x` has `x::open(&Input) -> Result<Opened>` and, if it is written,
//! `x::create(&Location, ..) -> Result<Opened>`, where a local target exists and is empty.

pub mod computed;
pub mod derived;
mod detect;
pub mod eos;
mod foreign;
mod grib;
mod hdf4;
pub mod hdf5;
mod icechunk;
mod netcdf3;
mod netcdf4;
pub mod netcdf_rules;
mod node;
pub mod references;
pub mod tiled;
pub mod zarr;

pub use detect::{Input, create, open, open_trial};
pub use node::{ArrayNode, Container, GroupNode, Member, Node, Object, Opened, same_kind};
