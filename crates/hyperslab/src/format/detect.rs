//! Chooses the format from the content, never from the name.

use std::sync::Arc;

use super::{Opened, foreign, netcdf3};
use crate::model::Format;
use crate::store::{LocalFile, Location, Origin, Source};
use crate::{ErrorKind, Result};

/// A file that is being opened.
#[derive(Clone)]
pub struct Input {
    pub origin: Origin,
    pub source: Source,
    /// The same bytes, if they are a local file that stays open. It is there whenever `writable` is.
    pub file: Option<Arc<LocalFile>>,
    pub writable: bool,
}

/// Opens a file or a store.
pub fn open(origin: Origin, writable: bool) -> Result<Opened> {
    if matches!(&origin.location, Location::Local(path) if path.is_dir())
        || matches!(origin.location, Location::Keys(_))
    {
        return open_store(&origin, writable);
    }
    let (source, file) = match &origin.location {
        Location::Local(path) if writable => {
            let file = LocalFile::open(path, true)?;
            (file.clone() as Source, Some(file))
        }
        _ => origin.open()?,
    };
    match source.len() {
        // In an object store, a Zarr store is a prefix that names no object.
        Err(error) if source.is_remote() && error.kind() == ErrorKind::NotFound => {
            open_store(&origin, writable)
        }
        len => {
            ensure!(
                !writable || file.is_some(),
                Unsupported,
                "only local files and Zarr stores can be updated"
            );
            open_file(&Input { origin, source, file, writable }, len?)
        }
    }
}

fn open_store(_origin: &Origin, _writable: bool) -> Result<Opened> {
    bail!(Unsupported, "not a Zarr store")
}

fn open_file(input: &Input, len: u64) -> Result<Opened> {
    let head = input.source.metadata(0, len.min(512))?;
    if netcdf3::has_signature(&head) {
        return netcdf3::open(input);
    }
    if super::hdf4::has_signature(&head) {
        return super::hdf4::open(input);
    }
    if let Some(position) = super::hdf5::superblock::find(&input.source)? {
        return super::netcdf4::open(input, position);
    }
    Err(foreign::refusal(&head))
}

/// Starts a new dataset. A local `location` is an empty file, or for Zarr an empty directory.
pub fn create(location: &Location, format: Format, _overwrite: bool) -> Result<Opened> {
    match format {
        Format::Netcdf3 => netcdf3::create(location),
        Format::Netcdf4 => super::netcdf4::write::create(location),
        Format::Hdf5 => super::hdf5::write::create_file(location).map(super::hdf5::open),
        _ => bail!(Unsupported, "{format} cannot be written"),
    }
}
