//! A file on disk that stays open. It is read with `pread`, because a memory map would kill the
//! process when the file shrinks.

use std::fs::{self, File, TryLockError};
use std::io;
use std::ops::Range;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock, PoisonError, RwLock};
use std::time::SystemTime;

use super::stamp::revision_of;
use super::trial::Trial;
use super::{ByteSource, ReadAt, Stamp, check_range};
use crate::Result;
use crate::runtime::fork;

const HDF5_LOCKING: &str = "HDF5_USE_FILE_LOCKING";

pub struct LocalFile {
    name: String,
    /// `None` once closed.
    file: RwLock<Option<Arc<File>>>,
    len: AtomicU64,
    /// How a file that is only read looked when it was opened.
    stamp: Option<Stamp>,
    /// The bytes that must stay as they are, and their checksum, if others may change.
    essential: OnceLock<(Range<u64>, u32)>,
    /// The generation of the process that took the lock.
    locked_by: OnceLock<u32>,
    /// Stands in for `file`.
    trial: Option<Trial>,
}

impl LocalFile {
    pub fn open(path: &Path, writable: bool) -> Result<Arc<Self>> {
        let (file, metadata) = open_regular(path, writable)?;
        Ok(Arc::new(Self {
            name: path.display().to_string(),
            file: RwLock::new(Some(Arc::new(file))),
            len: metadata.len().into(),
            stamp: (!writable).then(|| Stamp::of(&metadata)),
            essential: OnceLock::new(),
            locked_by: OnceLock::new(),
            trial: None,
        }))
    }

    /// A double of this file, whose writes stay in memory. It has no descriptor for [`Self::with`].
    pub fn for_trial(self: &Arc<Self>) -> Result<Arc<Self>> {
        Ok(Arc::new(Self {
            name: self.name.clone(),
            file: RwLock::new(None),
            len: self.len()?.into(),
            stamp: None,
            essential: OnceLock::new(),
            locked_by: OnceLock::new(),
            trial: Some(Trial::new(self.clone())),
        }))
    }

    pub(super) fn is_trial(&self) -> bool {
        self.trial.is_some()
    }

    /// Lets other programs change and lengthen the file, for as long as these bytes stay the same.
    pub fn depend_only_on(&self, bytes: Range<u64>) -> Result<()> {
        _ = self.essential.set((bytes.clone(), self.checksum(&bytes)?));
        Ok(())
    }

    fn checksum(&self, bytes: &Range<u64>) -> Result<u32> {
        Ok(crc32c::crc32c(&self.read(bytes.start, bytes.end - bytes.start)?))
    }

    /// Takes the lock that libhdf5 takes: shared to read, exclusive to write. As there,
    /// `HDF5_USE_FILE_LOCKING` turns locks off, or makes a file system without them an error.
    pub fn lock_as_hdf5(&self, exclusive: bool) -> Result<()> {
        if Self::is_hdf5_locking_off() || self.is_trial() {
            return Ok(());
        }
        let required = matches!(std::env::var(HDF5_LOCKING).as_deref(), Ok("TRUE" | "1"));
        self.with(|file| match if exclusive { file.try_lock() } else { file.try_lock_shared() } {
            Err(TryLockError::WouldBlock) => {
                let holder = if exclusive { "has it open" } else { "has it open for writing" };
                bail!(
                    Locked,
                    "another program or handle {holder}; close that, or set HDF5_USE_FILE_LOCKING=FALSE"
                )
            }
            Err(TryLockError::Error(error)) if required => bail!(Io, "the file cannot be locked: {error}"),
            Err(TryLockError::Error(_)) => Ok(()),
            Ok(()) => {
                _ = self.locked_by.set(fork::generation());
                // What is written to a file that has just lost its name would be lost with it.
                let named = exclusive.then(|| Stamp::at(self.name.as_ref())).flatten();
                let is_replaced =
                    |named: Stamp| file.metadata().is_ok_and(|ours| !named.is_same_file(Stamp::of(&ours)));
                ensure!(
                    !named.is_some_and(is_replaced),
                    Changed,
                    "it was replaced while it was being opened"
                );
                Ok(())
            }
        })
    }

    pub fn is_hdf5_locking_off() -> bool {
        matches!(std::env::var(HDF5_LOCKING).as_deref(), Ok("FALSE" | "0"))
    }

    pub fn write_at(&self, offset: u64, bytes: &[u8]) -> Result<()> {
        match &self.trial {
            Some(trial) => trial.write_at(offset, bytes)?,
            None => self.with(|file| Ok(positioned::write(file, offset, bytes)?))?,
        }
        self.len.fetch_max(offset + bytes.len() as u64, Ordering::Relaxed);
        Ok(())
    }

    pub fn set_len(&self, len: u64) -> Result<()> {
        if !self.is_trial() {
            self.with(|file| Ok(file.set_len(len)?))?;
        }
        self.len.store(len, Ordering::Relaxed);
        Ok(())
    }

    /// Returns once what was written would survive a power cut.
    pub fn sync(&self) -> Result<()> {
        if self.is_trial() { Ok(()) } else { self.with(|file| Ok(file.sync_data()?)) }
    }

    /// Runs `action` on the open file.
    pub fn with<T>(&self, action: impl FnOnce(&File) -> Result<T>) -> Result<T> {
        let file = self.file.read().unwrap_or_else(PoisonError::into_inner).clone();
        action(file.as_ref().ok_or_else(|| error!(Invalid, "the dataset is closed"))?)
    }
}

impl ByteSource for LocalFile {
    fn location(&self) -> Option<&str> {
        Some(&self.name)
    }

    fn name(&self) -> &str {
        &self.name
    }

    fn len(&self) -> Result<u64> {
        Ok(self.len.load(Ordering::Relaxed))
    }

    fn read_at(&self, offset: u64, out: &mut [u8]) -> Result<()> {
        check_range(offset, out.len() as u64, self.len()?)?;
        match &self.trial {
            Some(trial) => trial.read_at(offset, out),
            None => self.with(|file| read_exact_at(file, offset, out)),
        }
    }

    fn with_reader(&self, work: &mut dyn FnMut(&ReadAt) -> Result<()>) -> Result<()> {
        if self.is_trial() {
            return work(&|offset, out| self.read_at(offset, out));
        }
        self.with(|file| lend_reader(file, self.len()?, work))
    }

    #[cfg(target_os = "linux")]
    fn is_cold(&self, offset: u64) -> bool {
        use rustix::io::{Errno, ReadWriteFlags, preadv2};
        let read =
            |file: &File| preadv2(file, &mut [io::IoSliceMut::new(&mut [0])], offset, ReadWriteFlags::NOWAIT);
        self.with(|file| Ok(read(file) == Err(Errno::AGAIN))).unwrap_or(false)
    }

    #[cfg(target_os = "linux")]
    fn announce(&self, offset: u64, len: u64) {
        use rustix::fs::{Advice, fadvise};
        // It is only advice, and the read itself reports any fault.
        _ = self.with(|file| Ok(fadvise(file, offset, len.try_into().ok(), Advice::WillNeed)));
    }

    /// A file that is open for writing has none.
    fn revision(&self) -> Option<u64> {
        let now = self.stamp.map(|_| SystemTime::now())?;
        revision_of(&self.with(|file| Ok(file.metadata()?)).ok()?, now)
    }

    /// A file that has lost its name to another stays as it was, and can still be read.
    fn confirm(&self) -> Result<()> {
        let Some(before) = self.stamp else { return Ok(()) };
        let now = self.with(|file| Ok(Stamp::of(&file.metadata()?)))?;
        let is_intact = |(bytes, checksum): &(Range<u64>, u32)| {
            now.len >= before.len && self.checksum(bytes).is_ok_and(|found| found == *checksum)
        };
        let is_same = now == before || self.essential.get().is_some_and(is_intact);
        ensure!(is_same, Changed, "another program has changed it since it was opened; open it again");
        Ok(())
    }

    fn close(&self) {
        let file = self.file.write().unwrap_or_else(PoisonError::into_inner).take();
        // Closing would leave it locked by any child that was forked meanwhile.
        if let Some(file) = file.filter(|_| self.locked_by.get() == Some(&fork::generation())) {
            _ = file.unlock();
        }
    }
}

impl Drop for LocalFile {
    fn drop(&mut self) {
        self.close();
    }
}

/// Opens a file, and refuses what is not one: a read of a pipe or a device might never return.
pub(super) fn open_regular(path: &Path, writable: bool) -> Result<(File, fs::Metadata)> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::custom_flags(&mut options, libc::O_NONBLOCK);
    let file = options.read(true).write(writable).open(path)?;
    let metadata = file.metadata()?;
    ensure!(metadata.is_file(), Unsupported, "not a regular file");
    Ok((file, metadata))
}

pub(super) fn lend_reader(file: &File, len: u64, work: &mut dyn FnMut(&ReadAt) -> Result<()>) -> Result<()> {
    work(&|offset, out| {
        check_range(offset, out.len() as u64, len).and_then(|()| read_exact_at(file, offset, out))
    })
}

pub(super) fn read_exact_at(file: &File, offset: u64, out: &mut [u8]) -> Result<()> {
    positioned::read(file, offset, out).map_err(|error| match error.kind() {
        io::ErrorKind::UnexpectedEof => error!(Changed, "the file shrank while it was being read"),
        _ => error.into(),
    })
}

#[cfg(unix)]
mod positioned {
    use std::{fs::File, io, os::unix::fs::FileExt};

    pub fn read(file: &File, offset: u64, out: &mut [u8]) -> io::Result<()> {
        file.read_exact_at(out, offset)
    }

    pub fn write(file: &File, offset: u64, bytes: &[u8]) -> io::Result<()> {
        file.write_all_at(bytes, offset)
    }
}

#[cfg(windows)]
mod positioned {
    use std::{fs::File, io, os::windows::fs::FileExt};

    pub fn read(file: &File, offset: u64, out: &mut [u8]) -> io::Result<()> {
        let mut done = 0;
        while done < out.len() {
            match file.seek_read(&mut out[done..], offset + done as u64)? {
                0 => return Err(io::ErrorKind::UnexpectedEof.into()),
                count => done += count,
            }
        }
        Ok(())
    }

    pub fn write(file: &File, offset: u64, bytes: &[u8]) -> io::Result<()> {
        let mut done = 0;
        while done < bytes.len() {
            match file.seek_write(&bytes[done..], offset + done as u64)? {
                0 => return Err(io::ErrorKind::WriteZero.into()),
                count => done += count,
            }
        }
        Ok(())
    }
}
