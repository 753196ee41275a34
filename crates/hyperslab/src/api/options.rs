//! Opening and creating datasets.

use std::io::{Read, Seek};
use std::path::{Path, PathBuf};

use bytes::Bytes;

use super::{Dataset, Handle, Joining, aggregation};
use crate::cf::{Packing, Stated};
use crate::model::Format;
use crate::store::remote::StorageOptions;
use crate::store::{Location, Memory, Origin, Seekable, Staging};
use crate::{ErrorKind, Result, format};

/// Opens a file, a directory or a URL for reading. The content tells the format.
///
/// ```
/// # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../sample/t2m_2021-06-01.nc");
/// let array = hyperslab::open(path)?.array("t2m")?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
///
/// A source that is absent, locked, damaged or of no known format, and failures of the storage.
pub fn open(path_or_url: impl AsRef<Path>) -> Result<Dataset> {
    OpenOptions::new().open(path_or_url)
}

/// Starts a new dataset in the format that its suffix names. It appears when it is closed.
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// let dataset = hyperslab::create(folder.path().join("new.zarr"))?;
/// dataset.set_attribute("title", "Nothing yet")?;
/// dataset.close()?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
///
/// A name that tells no format, a format that is read only, a target that exists, and failures of the
/// storage.
pub fn create(path_or_url: impl AsRef<Path>) -> Result<Dataset> {
    CreateOptions::new().create(path_or_url)
}

/// What messages call a location: a path as it was typed, and a URL without its secrets.
pub(crate) fn name_of(typed: &Path, location: &Location) -> String {
    if let Location::Local(_) = location { typed.display().to_string() } else { location.name() }
}

/// How to open a dataset.
///
/// ```
/// # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../sample/t2m_2021-06-01.nc");
/// let dataset = hyperslab::OpenOptions::new().open_bytes(std::fs::read(path)?)?;
/// assert!(dataset.contains("t2m")?);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Default)]
pub struct OpenOptions {
    writable: bool,
    live: bool,
    or_create: bool,
    storage: StorageOptions,
    trusted: Vec<PathBuf>,
    stated: Stated,
    version: Option<String>,
    pub(crate) joining: Joining,
}

impl OpenOptions {
    /// For reading, with credentials from the environment.
    pub fn new() -> Self {
        Self::default()
    }

    /// Allows changes in place, as Python's mode `r+` does.
    pub fn writable(mut self, writable: bool) -> Self {
        self.writable = writable;
        self
    }

    /// As [`Self::writable`], and starts a new dataset, as [`create`] does, where there is none.
    /// This is Python's mode `a`.
    ///
    /// ```
    /// # let folder = tempfile::tempdir()?;
    /// let results = hyperslab::OpenOptions::new().or_create(true).open(folder.path().join("results.h5"))?;
    /// assert!(results.is_writable());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn or_create(mut self, or_create: bool) -> Self {
        (self.or_create, self.writable) = (or_create, self.writable || or_create);
        self
    }

    /// Follows a local HDF5 or netCDF-4 file whose writer is in SWMR mode. No lock is taken, and
    /// metadata that is caught half written is read again. See [`Array::refresh`](crate::Array::refresh).
    pub fn live(mut self, live: bool) -> Self {
        self.live = live;
        self
    }

    /// Sets how HTTP and S3 are reached.
    pub fn storage(mut self, storage: StorageOptions) -> Self {
        self.storage = storage;
        self
    }

    /// Lets links, virtual arrays and references name files below this directory or URL as well.
    /// Otherwise they stay below the directory, or on the host or bucket, of the file itself.
    pub fn trust(mut self, directory_or_url: impl AsRef<Path>) -> Self {
        self.trusted.push(directory_or_url.as_ref().to_owned());
        self
    }

    /// Chooses a branch, a tag or a snapshot of an Icechunk repository, in place of the branch `main`.
    /// Opening anything else then fails.
    ///
    /// ```no_run
    /// let released = hyperslab::OpenOptions::new().version("v1").open("s3://bucket/repo")?;
    /// # Ok::<(), hyperslab::Error>(())
    /// ```
    pub fn version(mut self, version: &str) -> Self {
        self.version = Some(version.trim().to_owned());
        self
    }

    /// States how `scale_factor` and `add_offset` are applied when arrays are decoded.
    /// [`Packing::Divide`] leaves the arrays alone whose scale is below 1.
    pub fn packing(mut self, rule: Packing) -> Self {
        self.stated.packing = Some(rule);
        self
    }

    /// As [`Self::packing`], for the array at one path. Opening fails if there is none.
    pub fn packing_of(mut self, array: &str, rule: Packing) -> Self {
        self.stated.packing_by_array.push((array.to_owned(), rule));
        self
    }

    /// Makes decoding mask the values outside `valid_range`, `valid_min` and `valid_max`. Otherwise
    /// they stay, with a note.
    pub fn valid_range(mut self, masks: bool) -> Self {
        self.stated.valid_range = masks;
        self
    }

    /// Names a coordinate that attributes do not reveal. `name` is `lat`, `lon`, `time`, `x`, `y` or a
    /// dimension, and `array` a path. Opening fails if there is no such array.
    ///
    /// ```no_run
    /// let options = hyperslab::OpenOptions::new().coordinate("lat", "phi").coordinate("lon", "lambda");
    /// let mesh = options.open("mesh.nc")?;
    /// # Ok::<(), hyperslab::Error>(())
    /// ```
    pub fn coordinate(mut self, name: &str, array: &str) -> Self {
        self.stated.coordinates.push((name.trim().to_owned(), array.to_owned()));
        self
    }

    /// Opens a file, a directory or a URL.
    ///
    /// # Errors
    ///
    /// A source that is absent, locked, damaged or of no known format, and failures of the storage.
    pub fn open(&self, path_or_url: impl AsRef<Path>) -> Result<Dataset> {
        let location = self.locate(path_or_url.as_ref())?;
        match self.open_location(name_of(path_or_url.as_ref(), &location), location) {
            Err(error) if self.or_create && error.kind() == ErrorKind::NotFound => {
                self.with_stated(CreateOptions::new().storage(self.storage.clone()).create(path_or_url)?)
            }
            opened => opened,
        }
    }

    /// Opens a file that is in memory, without copying it.
    ///
    /// # Errors
    ///
    /// Bytes that are damaged or of no known format.
    pub fn open_bytes(&self, bytes: impl AsRef<[u8]> + Send + 'static) -> Result<Dataset> {
        let location = Location::Held(Memory::source(Bytes::from_owner(bytes)));
        self.open_location(location.name(), location)
    }

    /// Opens a file through a reader, which several threads take turns with. Messages call it `name`.
    ///
    /// # Errors
    ///
    /// Bytes that are damaged or of no known format, and failures of the reader.
    pub fn open_reader(&self, name: &str, reader: impl Read + Seek + Send + 'static) -> Result<Dataset> {
        let source = Seekable::source(name, reader).map_err(|error| error.in_file(name))?;
        self.open_location(name.to_owned(), Location::Held(source))
    }

    pub(crate) fn locate(&self, path_or_url: &Path) -> Result<Location> {
        Location::parse(path_or_url, &self.storage)
    }

    pub(crate) fn origin(&self, location: Location) -> Result<Origin> {
        let trusted = self.trusted.iter().map(|place| self.locate(place)).collect::<Result<_>>()?;
        let mut origin = Origin::new(location, trusted, self.storage.clone());
        origin.live = self.live;
        origin.version.clone_from(&self.version);
        Ok(origin)
    }

    fn open_location(&self, name: String, location: Location) -> Result<Dataset> {
        self.open_origin(name, self.origin(location)?)
    }

    /// Opens one of many files, which holds no descriptor between reads.
    pub(crate) fn open_lazily(&self, name: String, location: Location) -> Result<Dataset> {
        ensure!(!self.writable, Invalid, "many files are opened for reading only");
        let mut origin = self.origin(location)?;
        origin.lazy = true;
        self.open_origin(name, origin)
    }

    pub(crate) fn open_origin(&self, name: String, origin: Origin) -> Result<Dataset> {
        let dataset = self.open_as_stored(name, origin.clone())?;
        if self.writable || !aggregation::may_be_one(&dataset)? {
            return Ok(dataset);
        }
        let is_part = origin.lazy;
        self.stating(aggregation::layer(dataset, origin, self), is_part)
    }

    /// Leaves an aggregation's variables as the scalars that they are stored as.
    pub(crate) fn open_as_stored(&self, name: String, origin: Origin) -> Result<Dataset> {
        let is_part = origin.lazy;
        let is_followed = !self.writable && matches!(origin.location, Location::Local(_));
        if self.live && !is_followed {
            return Err(
                error!(Invalid, "only a local file that is opened for reading can be `live`").in_file(&name)
            );
        }
        let place = (!matches!(origin.location, Location::Held(_))).then(|| origin.location.name());
        let remote =
            if let Location::Remote(remote) = &origin.location { Some(remote.clone()) } else { None };
        let mut opened = format::open(origin, self.writable).map_err(|error| error.in_file(&name))?;
        if self.live && !matches!(opened.format, Format::Hdf5 | Format::Netcdf4) {
            let cause =
                error!(Unsupported, "only HDF5 and netCDF-4 can be `live`, and this is {}", opened.format);
            return Err(cause.in_file(&name));
        }
        if !self.writable && !self.live {
            opened = format::eos::layer(opened, crate::engine::read_whole)
                .map_err(|error| error.in_file(&name))?;
        }
        let mut handle = Handle::for_reading(name, place, opened);
        handle.fingerprint = remote.and_then(|remote| remote.first_mark().map(str::to_owned));
        self.stating(Dataset::new(if self.writable { handle.writable(false, None) } else { handle }), is_part)
    }

    pub(crate) fn with_stated(&self, dataset: Dataset) -> Result<Dataset> {
        self.stating(dataset, false)
    }

    /// All the options that change what a join gives, as a text to compare.
    pub(crate) fn as_they_join(&self) -> String {
        format!("{:?} {:?}", self.joining, self.stated)
    }

    /// One of many files need not have each array that the user spoke of.
    fn stating(&self, dataset: Dataset, is_part: bool) -> Result<Dataset> {
        let mut stated = self.stated.clone();
        if is_part {
            let has = |path: &str| dataset.contains(path).unwrap_or(true);
            stated.packing_by_array.retain(|(path, _)| has(path));
            stated.coordinates.retain(|(_, path)| has(path));
        }
        for (array, _) in &mut stated.packing_by_array {
            *array = dataset.array(array)?.path().to_owned();
        }
        for (name, path) in &mut stated.coordinates {
            let array = dataset.array(path)?;
            array.check_may_stand_for(name)?;
            *path = array.path().to_owned();
        }
        _ = dataset.handle.stated.set(stated);
        Ok(dataset)
    }
}

/// How to create a dataset.
///
/// ```
/// use hyperslab::{CreateOptions, Format};
///
/// # let folder = tempfile::tempdir()?;
/// CreateOptions::new().format(Format::Netcdf3).create(folder.path().join("old.nc"))?.close()?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Default)]
pub struct CreateOptions {
    format: Option<Format>,
    overwrite: bool,
    is_named_at_once: bool,
    storage: StorageOptions,
}

impl CreateOptions {
    /// In the format that the suffix names, refusing a target that exists.
    pub fn new() -> Self {
        Self::default()
    }

    /// Chooses the format. Otherwise `.nc` is netCDF-4, `.h5` is HDF5 and `.zarr` is Zarr 3.
    pub fn format(mut self, format: Format) -> Self {
        self.format = Some(format);
        self
    }

    /// Replaces a file or Zarr store that exists. On disk it stays until the new one is closed.
    pub fn overwrite(mut self, overwrite: bool) -> Self {
        self.overwrite = overwrite;
        self
    }

    /// By default a dataset appears when it is closed. With `false` it has its name at once, and is then as one
    /// that was opened for changes: what was flushed survives its writer.
    ///
    /// ```
    /// # let folder = tempfile::tempdir()?;
    /// let path = folder.path().join("log.h5");
    /// let log = hyperslab::CreateOptions::new().atomic(false).create(&path)?;
    /// assert!(path.exists());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn atomic(mut self, atomic: bool) -> Self {
        self.is_named_at_once = !atomic;
        self
    }

    /// Sets how S3 is reached.
    pub fn storage(mut self, storage: StorageOptions) -> Self {
        self.storage = storage;
        self
    }

    /// Starts the dataset. It appears, whole, when it is closed.
    ///
    /// # Errors
    ///
    /// A name that tells no format, a format that is read only, a target that exists, and failures of the
    /// storage.
    pub fn create(&self, path_or_url: impl AsRef<Path>) -> Result<Dataset> {
        if self.is_named_at_once {
            self.clone().atomic(true).create(path_or_url.as_ref())?.close()?;
            return OpenOptions::new().writable(true).storage(self.storage.clone()).open(path_or_url);
        }
        let location = Location::parse(path_or_url.as_ref(), &self.storage)?;
        let name = name_of(path_or_url.as_ref(), &location);
        let start = || {
            let format = self.format.map_or_else(|| Format::for_target(&name), Ok)?;
            let Location::Local(target) = &location else {
                ensure!(
                    format.is_zarr(),
                    Unsupported,
                    "only Zarr is written to a URL; write {format} to a local file"
                );
                return Ok((format::create(&location, format, self.overwrite)?, None));
            };
            let staging = Staging::begin(target, format.is_zarr(), self.overwrite)?;
            Ok((format::create(&Location::Local(staging.path()), format, false)?, Some(staging)))
        };
        let (opened, staging) = start().map_err(|error| error.in_file(&name))?;
        Ok(Dataset::new(Handle::for_reading(name, Some(location.name()), opened).writable(true, staging)))
    }
}
