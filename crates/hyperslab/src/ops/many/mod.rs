//! Many files as one dataset, joined along one dimension.
//!
//! Every file is opened at the start, to order the files and to compare their grids. They hold no
//! descriptor between reads. An array is looked up in all of them when it is first asked for.

mod agreement;
mod array;
mod files;
mod group;
mod order;
mod sources;

use std::path::Path;
use std::sync::Arc;

use self::files::Files;
use crate::Result;
use crate::api::{Dataset, Handle, OpenOptions};
use crate::format::Opened;

/// Opens files for reading as one dataset. See [`OpenOptions::open_many`].
pub fn open_many(
    sources: impl IntoIterator<Item = impl AsRef<Path>>,
    along: Option<&str>,
) -> Result<Dataset> {
    OpenOptions::new().open_many(sources, along)
}

impl OpenOptions {
    /// Opens files of any formats for reading as one dataset. Each source is a path, a URL or a glob.
    ///
    /// The files are joined along the dimension `along`, in the order of its coordinate. By default
    /// that is the one unlimited dimension, and else the one time coordinate. Where files differ in
    /// packing or time units, an array can only be read [decoded](crate::Array::decoded).
    pub fn open_many(
        &self,
        sources: impl IntoIterator<Item = impl AsRef<Path>>,
        along: Option<&str>,
    ) -> Result<Dataset> {
        let (name, sources) = sources::expand(self, sources)?;
        let join = || {
            let files = Arc::new(Files::open(self, &sources, along)?);
            let root = group::open(&files, "/")?.ok_or_else(|| error!(Corrupt, "there is no root"))?;
            let opened = Opened { format: files.first().dataset.format(), root, container: files.clone() };
            let mut handle = Handle::for_reading(name.clone(), None, opened);
            handle.files =
                files.list.iter().filter_map(|file| file.dataset.handle.location.clone()).collect();
            self.with_stated(Dataset::new(handle))
        };
        join().map_err(|error| error.in_file(&name))
    }
}
