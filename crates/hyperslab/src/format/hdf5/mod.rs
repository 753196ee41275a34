//! HDF5, as h5py presents it.

pub mod btree;
pub mod cache;
pub mod fields;
pub mod file;
pub mod filters;
pub mod header;
pub mod heap;
pub mod message;
pub mod superblock;
