//! A file that is opened when it is read. Only the few used last hold a descriptor, so any number
//! of them can exist: Zarr chunks, the files of `open_many`, the sources of a virtual data set.

use std::collections::VecDeque;
use std::fs::File;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock, Weak};

use super::file::{lend_reader, open_regular, read_exact_at};
use super::source::grow;
use super::{ByteSource, ReadAt, Stamp, check_range};
use crate::Result;
use crate::runtime::{PerProcess, lock};

const MOST_OPEN: usize = 64;

static RECENTLY_OPENED: PerProcess<Mutex<VecDeque<Arc<File>>>> = PerProcess::new();

pub struct LazyFile {
    path: PathBuf,
    /// How many parts at the end of the path are a key in a store.
    key_parts: usize,
    /// The version that the first read saw, and every later one must see.
    stamp: OnceLock<Stamp>,
    open: Mutex<Weak<File>>,
}

impl LazyFile {
    pub fn new(path: PathBuf) -> Self {
        Self::in_store(path, 0)
    }

    pub fn in_store(path: PathBuf, key_parts: usize) -> Self {
        Self { path, key_parts, stamp: OnceLock::new(), open: Mutex::default() }
    }

    fn reopen(&self) -> Result<(File, u64)> {
        let (file, metadata) = open_regular(&self.path, false).map_err(|error| match self.stamp.get() {
            _ if error.kind() != crate::ErrorKind::NotFound => error,
            Some(_) => self.changed(),
            None => self.why_missing().unwrap_or(error),
        })?;
        if *self.stamp.get_or_init(|| Stamp::of(&metadata)) != Stamp::of(&metadata) {
            return Err(self.changed());
        }
        Ok((file, metadata.len()))
    }

    /// What was never written reads as fill, so it must be told from what is only out of reach.
    fn why_missing(&self) -> Option<crate::Error> {
        let mut places = self.path.ancestors().take(self.key_parts + 1);
        match places.find_map(|place| Some((place, place.symlink_metadata().ok()?))) {
            Some((place, found)) => (found.is_symlink() && !place.exists()).then(|| {
                error!(
                    Io,
                    "{} is a link that leads nowhere; with git-annex or DataLad, get it first",
                    place.display()
                )
            }),
            None => (self.key_parts > 0)
                .then(|| error!(Changed, "the store was moved or removed while it was in use")),
        }
    }

    fn changed(&self) -> crate::Error {
        error!(Changed, "{} was changed or removed while it was in use", self.name())
    }

    fn file(&self) -> Result<Arc<File>> {
        let mut open = lock(&self.open);
        if let Some(file) = open.upgrade() {
            return Ok(file);
        }
        let file = Arc::new(self.reopen()?.0);
        *open = Arc::downgrade(&file);
        let mut recent = lock(RECENTLY_OPENED.get());
        recent.push_back(file.clone());
        let oldest = if recent.len() > MOST_OPEN { recent.pop_front() } else { None };
        // Closing is a system call, which other threads should not wait for.
        drop((recent, oldest));
        Ok(file)
    }
}

impl ByteSource for LazyFile {
    fn location(&self) -> Option<&str> {
        self.path.to_str()
    }

    fn name(&self) -> &str {
        self.path.to_str().unwrap_or("a file")
    }

    fn len(&self) -> Result<u64> {
        if self.stamp.get().is_none() {
            self.file()?;
        }
        Ok(self.stamp.get().map_or(0, |stamp| stamp.len))
    }

    fn read_at(&self, offset: u64, out: &mut [u8]) -> Result<()> {
        check_range(offset, out.len() as u64, self.len()?)?;
        read_exact_at(&*self.file()?, offset, out)
    }

    fn with_reader(&self, work: &mut dyn FnMut(&ReadAt) -> Result<()>) -> Result<()> {
        lend_reader(&*self.file()?, self.len()?, work)
    }

    fn read_all(&self, buffer: &mut Vec<u8>) -> Result<usize> {
        // Asking for the length has opened it. That version stays whole when a rival renames another over it.
        let held = lock(&self.open).upgrade();
        let (file, len) = match held {
            Some(file) if self.stamp.get() == Some(&Stamp::of(&file.metadata()?)) => (file, self.len()?),
            _ => self.reopen().map(|(file, len)| (Arc::new(file), len))?,
        };
        let len = grow(buffer, len)?;
        read_exact_at(&file, 0, &mut buffer[..len])?;
        Ok(len)
    }

    fn confirm(&self) -> Result<()> {
        let is_same = self.stamp.get().is_none_or(|&stamp| Stamp::at(&self.path) == Some(stamp));
        if is_same { Ok(()) } else { Err(self.changed()) }
    }

    fn close(&self) {
        if let Some(file) = lock(&self.open).upgrade() {
            lock(RECENTLY_OPENED.get()).retain(|other| !Arc::ptr_eq(other, &file));
        }
    }
}

impl Drop for LazyFile {
    fn drop(&mut self) {
        self.close();
    }
}
