//! A new file or directory is built under a hidden name beside its target, and appears by rename.

use std::path::{Path, PathBuf};
use std::{fs, io};

use tempfile::TempDir;

use super::is_node;
use crate::Result;

pub const TEMPORARY_PREFIX: &str = ".hyperslab-";

/// Makes hidden files with the permissions of ordinary ones.
pub(super) fn temporary_names() -> tempfile::Builder<'static, 'static> {
    let mut builder = tempfile::Builder::new();
    builder.prefix(TEMPORARY_PREFIX);
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
    builder
}

/// Makes the names in a directory survive a power cut.
pub(super) fn sync_directory(folder: &Path) -> Result<()> {
    if cfg!(unix) {
        fs::File::open(folder)?.sync_all()?;
    }
    Ok(())
}

/// Removes the hidden files below a directory, which writers that were killed have left.
pub fn remove_temporaries(folder: &Path) -> Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            remove_temporaries(&entry.path())?;
        } else if entry.file_name().to_string_lossy().starts_with(TEMPORARY_PREFIX) {
            fs::remove_file(entry.path())?;
        }
    }
    Ok(())
}

/// Dropping it removes what was built.
pub struct Staging {
    folder: TempDir,
    target: PathBuf,
    overwrite: bool,
}

impl Staging {
    /// Makes an empty file or directory at [`Self::path`].
    pub fn begin(target: &Path, as_directory: bool, overwrite: bool) -> Result<Self> {
        // An existing target is resolved, so that a link keeps pointing to the new contents.
        let target = target.canonicalize().or_else(|_| std::path::absolute(target))?;
        check_replaceable(&target, overwrite)?;
        let parent = target.parent().ok_or_else(|| error!(Invalid, "the target has no name"))?;
        ensure!(parent.is_dir(), NotFound, "the directory {} does not exist", parent.display());
        let folder = tempfile::Builder::new().prefix(TEMPORARY_PREFIX).tempdir_in(parent)?;
        let staging = Self { folder, target, overwrite };
        if as_directory {
            fs::create_dir(staging.path())?;
        } else {
            fs::File::create_new(staging.path())?;
        }
        Ok(staging)
    }

    pub fn path(&self) -> PathBuf {
        self.folder.path().join("new")
    }

    /// Gives the result its name.
    pub fn publish(self) -> Result<()> {
        check_replaceable(&self.target, self.overwrite)?;
        let new = self.path();
        if self.target.exists() && (self.target.is_dir() || new.is_dir()) {
            // Rename replaces only files. The old contents end up in our folder, and go with it.
            exchange(&new, &self.target).or_else(|_| self.replace_in_two_steps(&new))?;
        } else {
            if let Ok(old) = self.target.metadata() {
                // A file that was private stays so. Some file systems have no permissions to set.
                _ = fs::set_permissions(&new, old.permissions());
            }
            match (self.overwrite, rename_if_free(&new, &self.target)) {
                (_, Ok(())) => {}
                (false, Err(error)) if error.kind() == io::ErrorKind::AlreadyExists => {
                    bail!(Exists, "another program has made it meanwhile")
                }
                _ => fs::rename(&new, &self.target)?,
            }
        }
        let synced = self.target.parent().map_or(Ok(()), sync_directory);
        synced.map_err(|error| error.at("it is in place, but may not survive a power cut"))
    }

    fn replace_in_two_steps(&self, new: &Path) -> io::Result<()> {
        let old = self.folder.path().join("old");
        fs::rename(&self.target, &old)?;
        fs::rename(new, &self.target).or_else(|error| fs::rename(&old, &self.target).and(Err(error)))
    }
}

fn check_replaceable(target: &Path, overwrite: bool) -> Result<()> {
    ensure!(
        overwrite || !target.exists(),
        Exists,
        "it exists already; ask to overwrite it, or choose another name"
    );
    if target.is_dir() {
        let expendable = is_node(target) || fs::read_dir(target)?.next().is_none();
        ensure!(expendable, Exists, "it is a directory and not a Zarr store, so it is not overwritten");
    } else if target.exists() {
        ensure!(target.is_file(), Exists, "it is a device or a pipe, so it is not overwritten");
    }
    Ok(())
}

/// Swaps two names in one step.
#[cfg(any(target_os = "linux", target_os = "macos"))]
fn exchange(a: &Path, b: &Path) -> io::Result<()> {
    use rustix::fs::{CWD, RenameFlags, renameat_with};
    Ok(renameat_with(CWD, a, CWD, b, RenameFlags::EXCHANGE)?)
}

#[cfg(any(target_os = "linux", target_os = "macos"))]
fn rename_if_free(from: &Path, to: &Path) -> io::Result<()> {
    use rustix::fs::{CWD, RenameFlags, renameat_with};
    Ok(renameat_with(CWD, from, CWD, to, RenameFlags::NOREPLACE)?)
}

#[cfg(not(any(target_os = "linux", target_os = "macos")))]
fn rename_if_free(_: &Path, _: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

#[cfg(not(any(target_os = "linux", target_os = "macos")))]
fn exchange(_: &Path, _: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}
