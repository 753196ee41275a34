//! Following a file that another program is writing.

use super::{Array, Group, Handle};
use crate::Result;

impl Group {
    /// Takes in what the writer of a [live](crate::OpenOptions::live) file has added, for every
    /// array of the dataset. Until then they keep their shapes.
    ///
    /// # Errors
    /// If the dataset was not opened as live.
    pub fn refresh(&self) -> Result<()> {
        self.handle.refresh(self.path())
    }
}

impl Array {
    /// As [`Group::refresh`].
    ///
    /// ```no_run
    /// let frames = hyperslab::OpenOptions::new().live(true).open("live.h5")?.array("frames")?;
    /// while frames.shape()[0] < 100 {
    ///     std::thread::sleep(std::time::Duration::from_secs(1));
    ///     frames.refresh()?;
    /// }
    /// # Ok::<(), hyperslab::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the dataset was not opened as live, or the array cannot be read any more.
    pub fn refresh(&self) -> Result<()> {
        self.handle.refresh(self.path())?;
        self.with_stored(|_| Ok(()))
    }
}

impl Handle {
    fn refresh(&self, path: &str) -> Result<()> {
        self.reading(path, || self.opened.container.refresh())?;
        self.cache.clear();
        Ok(())
    }
}
