//! Chooses the format from the content, never from the name.

use std::sync::Arc;

use super::{Opened, foreign, grib, icechunk, netcdf3, zarr};
use crate::model::Format;
use crate::store::{ByteSource, LocalFile, Location, Origin, Source, Zip};
use crate::{Error, ErrorKind, Result};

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
    let as_repository = || icechunk::open(&origin, writable);
    if let Some(version) = &origin.version {
        let repository = if let Location::Held(_) = origin.location { None } else { as_repository()? };
        return repository.ok_or_else(|| {
            error!(Invalid, "no Icechunk repository is there to have the version {version:?}")
        });
    }
    let as_store = || zarr::open_origin(&origin, writable, &as_repository);
    match &origin.location {
        // A file is opened without asking first what it is, which would cost a small read dearly.
        Location::Local(path) => match open_single(&origin, writable) {
            Err(_) if path.is_dir() => as_store()?.ok_or_else(|| {
                error!(
                    Unsupported,
                    "this directory is not a Zarr store: it holds no zarr.json, .zgroup or .zarray"
                )
            }),
            file => file,
        },
        Location::Keys(_) => as_store()?.ok_or_else(|| error!(NotFound, "it holds no Zarr group or array")),
        // A URL does not say whether it names a file or a store. Its end says which to try first.
        Location::Remote(remote) if remote.looks_like_a_store() => match as_store() {
            Ok(store) => store.map_or_else(|| open_single(&origin, writable), Ok),
            Err(error) if may_be_the_other(&error) => open_single(&origin, writable).or(Err(error)),
            Err(error) => Err(error),
        },
        Location::Remote(_) => match open_single(&origin, writable) {
            Err(error) if may_be_the_other(&error) => match as_store() {
                Err(cause)
                    if error.kind() == ErrorKind::NotFound && cause.kind() != ErrorKind::Permission =>
                {
                    Err(cause)
                }
                store => store.ok().flatten().ok_or(error),
            },
            file => file,
        },
        Location::Held(_) => open_single(&origin, writable),
    }
}

/// For the URL of a folder, a server may give nothing, a refusal, an empty object or a page of links.
fn may_be_the_other(error: &Error) -> bool {
    use ErrorKind::{Corrupt, NotFound, Permission, Unsupported};
    matches!(error.kind(), NotFound | Permission | Corrupt | Unsupported)
}

fn open_single(origin: &Origin, writable: bool) -> Result<Opened> {
    let (source, file) = match &origin.location {
        Location::Local(path) if writable => {
            let file = LocalFile::open(path, true)?;
            (file.clone() as Source, Some(file))
        }
        _ => origin.open()?,
    };
    let len = source.len()?;
    ensure!(!writable || file.is_some(), Unsupported, "only local files and Zarr stores can be updated");
    open_file(&Input { origin: origin.clone(), source, file, writable }, len)
}

/// Opens a double of a writable file. It takes changes to names and attributes, and keeps them in memory.
pub fn open_trial(file: &Arc<LocalFile>) -> Result<Opened> {
    let file = file.for_trial()?;
    let (origin, len) =
        (Origin::new(Location::Local(file.name().into()), Vec::new(), Default::default()), file.len()?);
    open_file(&Input { origin, source: file.clone(), file: Some(file), writable: true }, len)
}

fn open_file(input: &Input, len: u64) -> Result<Opened> {
    let head = input.source.metadata(0, len.min(512))?;
    if netcdf3::has_signature(&head) {
        return netcdf3::open(input);
    }
    if super::hdf4::has_signature(&head) {
        return super::hdf4::open(input);
    }
    if grib::has_signature(&head) {
        return grib::open(input);
    }
    if head.starts_with(b"PK\x03\x04") {
        ensure!(!input.writable, Unsupported, "a zip file cannot be updated: unpack it first");
        let store = zarr::open(Zip::open(input.source.clone())?)?;
        return store
            .ok_or_else(|| error!(Unsupported, "this zip file holds no Zarr store: unpack it first"));
    }
    // An archive's header would pass for a user block, and its first file for all of them.
    if !foreign::is_tar(&head)
        && let Some(position) = super::hdf5::superblock::find(&input.source)?
    {
        return super::netcdf4::open(input, position);
    }
    if super::references::has_signature(&head) {
        return super::references::open(input);
    }
    if !foreign::has_signature(&head) && grib::has_later_message(&input.source)? {
        return grib::open(input);
    }
    Err(foreign::refusal(&head))
}

/// Starts a new dataset. A local `location` is an empty file, or for Zarr an empty directory.
pub fn create(location: &Location, format: Format, overwrite: bool) -> Result<Opened> {
    match format {
        Format::Netcdf3 => netcdf3::create(location),
        Format::Netcdf4 => super::netcdf4::write::create(location),
        Format::Hdf5 => super::hdf5::write::create_file(location).map(super::hdf5::open),
        Format::Zarr2 | Format::Zarr3 => zarr::create(location, format, overwrite),
        _ => bail!(
            Unsupported,
            "cannot write the format {format}: choose netcdf3, netcdf4, hdf5, zarr2 or zarr3"
        ),
    }
}
