//! A lock between processes on one disk: a hidden file that exists while the lock is held. The
//! system releases it when its holder is killed, and the next one removes the file.

use std::fs::{self, File, TryLockError};
use std::io::ErrorKind::{NotFound, PermissionDenied, ReadOnlyFilesystem};
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::{Lock, Rival, Stamp, hidden_name};
use crate::Result;
use crate::runtime::{check_interrupt, fork};

struct LockFile {
    path: PathBuf,
    file: File,
    generation: u32,
}

/// Locks the name of a file or a directory, which need not exist.
pub fn lock_beside(target: &Path, rival: Rival) -> Result<Lock> {
    let target = target.canonicalize().unwrap_or_else(|_| target.to_owned());
    // The name itself may be as long as the system allows.
    let name = crc32c::crc32c(target.file_name().unwrap_or_default().as_encoded_bytes());
    lock_at(target.with_file_name(hidden_name(&format!("lock-{name:08x}"))), rival)
}

/// Where no lock can be made, the write that follows either fails too or goes without.
pub(super) fn lock_at(path: PathBuf, rival: Rival) -> Result<Lock> {
    loop {
        let file = match File::options().append(true).create(true).open(&path) {
            Err(error) if matches!(error.kind(), NotFound | PermissionDenied | ReadOnlyFilesystem) => {
                // That of another user can still be locked.
                let Ok(file) = File::open(&path) else { return Ok(Lock::none()) };
                file
            }
            file => file?,
        };
        match file.try_lock() {
            Ok(()) => {
                // The last holder may have removed the file since it was opened here.
                let opened = Stamp::of(&file.metadata()?);
                if Stamp::at(&path).is_some_and(|named| named.is_same_file(opened)) {
                    return Ok(Lock::until_dropped(LockFile { path, file, generation: fork::generation() }));
                }
            }
            Err(TryLockError::WouldBlock) => {
                rival.allow_waiting()?;
                std::thread::sleep(Duration::from_micros(fastrand::u64(200..2000)));
            }
            Err(TryLockError::Error(_)) => {
                _ = fs::remove_file(&path);
                note!(
                    path.parent().unwrap_or(&path).display(),
                    "this file system has no locks, so let only one program write at a time"
                );
                return Ok(Lock::none());
            }
        }
        check_interrupt()?;
    }
}

impl Drop for LockFile {
    fn drop(&mut self) {
        if self.generation == fork::generation() {
            _ = fs::remove_file(&self.path);
            // Closing would leave it locked by any child that was forked meanwhile.
            _ = self.file.unlock();
        }
    }
}
