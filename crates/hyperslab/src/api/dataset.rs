//! An open file or store.

use std::ops::Deref;
use std::sync::Arc;

use super::{Group, Handle};
use crate::Result;
use crate::model::Format;

/// An open file or store. It is also its root [`Group`].
///
/// Its groups and arrays stay usable when it is dropped, and stop being so when it is closed.
/// Dropping the last of them closes it, but only [`Self::close`] can report a failure.
///
/// ```
/// # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../sample/t2m_2021-06-01.nc");
/// let dataset = hyperslab::open(path)?;
/// assert_eq!(dataset.format(), hyperslab::Format::Netcdf4);
/// dataset.close()?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Dataset {
    root: Group,
}

impl Dataset {
    pub(crate) fn new(handle: Handle) -> Self {
        Self { root: Group::root(Arc::new(handle)) }
    }

    /// The format that the content showed.
    pub fn format(&self) -> Format {
        self.root.handle.opened.format
    }

    /// The absolute path, or the URL without secrets. Bytes and readers have none.
    pub fn location(&self) -> Option<&str> {
        self.root.handle.location.as_deref()
    }

    /// For remote files, a text that differs once one of them has been replaced. It is made of the sizes
    /// and the ETags or dates that the server gave at opening. Other datasets have none.
    ///
    /// ```no_run
    /// let [first, second] = [(); 2].map(|()| hyperslab::open("https://example.org/a.nc"));
    /// let was_replaced = first?.fingerprint() != second?.fingerprint();
    /// # Ok::<(), hyperslab::Error>(())
    /// ```
    pub fn fingerprint(&self) -> Option<&str> {
        self.root.handle.fingerprint.as_deref()
    }

    /// The snapshot of an Icechunk repository that is open. Other formats have none.
    ///
    /// ```no_run
    /// let today = hyperslab::open("repo")?;
    /// let same = hyperslab::OpenOptions::new().version(today.version().unwrap()).open("repo")?;
    /// # Ok::<(), hyperslab::Error>(())
    /// ```
    pub fn version(&self) -> Option<&str> {
        self.root.handle.opened.container.version()
    }

    /// The absolute path or URL of each file that [`open_many`](crate::open_many) joined, in their order.
    pub fn files(&self) -> &[String] {
        &self.root.handle.files
    }

    /// For each of [`Self::files`], a source that names it and no other from any directory. With them,
    /// `open_many` gives this dataset again, labels included, whatever its globs match by then.
    ///
    /// ```no_run
    /// let first = hyperslab::open_many(["runs/{member}/*.nc"], None)?;
    /// let again = hyperslab::open_many(first.sources(), None)?;
    /// # Ok::<(), hyperslab::Error>(())
    /// ```
    pub fn sources(&self) -> &[String] {
        &self.root.handle.sources
    }

    /// Returns once every change so far would survive a power cut. A new dataset still has no name
    /// then, so a kill loses it, unless it was created without [`atomic`](crate::CreateOptions::atomic).
    ///
    /// # Errors
    ///
    /// A dataset that is closed or open for reading only, and failures of the storage.
    pub fn flush(&self) -> Result<()> {
        if self.is_writable() { self.root.handle.flush() } else { Ok(()) }
    }

    /// Flushes, gives a new dataset its name, and releases the file and its lock.
    ///
    /// # Errors
    ///
    /// Failures of the storage. A new dataset then does not appear.
    pub fn close(&self) -> Result<()> {
        self.root.handle.close(true)
    }

    /// As [`Self::close`], but a new dataset does not appear. Changes to an existing one stay.
    ///
    /// # Errors
    ///
    /// Failures of the storage.
    pub fn discard(&self) -> Result<()> {
        self.root.handle.close(false)
    }
}

impl Deref for Dataset {
    type Target = Group;

    fn deref(&self) -> &Group {
        &self.root
    }
}
