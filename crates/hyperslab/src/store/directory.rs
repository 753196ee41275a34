//! A directory as a store. Values appear by rename.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, Mutex};

use super::lazy_file::LazyFile;
use super::lock_file::lock_at;
use super::staging::{TEMPORARY_PREFIX, sync_directory, temporary_names};
use super::stamp::{revision_at, unknown_revision};
use super::{Blob, Entry, KeyStore, Lock, Rival};
use crate::Result;
use crate::runtime::{self, lock};

pub struct Directory {
    root: PathBuf,
    unsynced: Mutex<BTreeSet<PathBuf>>,
}

impl Directory {
    pub fn new(root: PathBuf) -> Self {
        Self { root, unsynced: Mutex::default() }
    }

    fn path_of(&self, key: &str) -> Result<PathBuf> {
        let inside = Path::new(key).components().all(|part| matches!(part, Component::Normal(_)));
        ensure!(inside, Invalid, "the key {key:?} would leave the store's directory");
        Ok(self.root.join(key))
    }
}

impl KeyStore for Directory {
    fn blob(&self, key: &str) -> Result<Option<Blob>> {
        let source = Arc::new(LazyFile::in_store(self.path_of(key)?, key.split('/').count()));
        Ok(Some(Blob { source, range: None, may_be_absent: true }))
    }

    fn list(&self, prefix: &str) -> Result<Option<Vec<Entry>>> {
        let listing = match fs::read_dir(self.path_of(prefix)?) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Some(Vec::new())),
            listing => listing?,
        };
        let mut entries = Vec::new();
        for entry in listing {
            let entry = entry?;
            let kind = entry.file_type()?;
            let is_prefix = kind.is_dir() || kind.is_symlink() && leads_to_another_folder(&entry.path());
            let name = entry.file_name().to_string_lossy().into_owned();
            if !name.starts_with(TEMPORARY_PREFIX) {
                entries.push(Entry { name, is_prefix });
            }
        }
        entries.sort();
        Ok(Some(entries))
    }

    fn revision(&self, key: &str) -> u64 {
        self.path_of(key).map_or_else(|_| unknown_revision(), |path| revision_at(&path))
    }

    fn lock(&self, key: &str, rival: Rival) -> Result<Lock> {
        lock_at(self.path_of(key)?, rival)
    }

    fn put(&self, key: &str, bytes: &[u8]) -> Result<()> {
        let path = self.path_of(key)?;
        let folder = path.parent().unwrap_or(&self.root);
        let mut temporary = match temporary_names().tempfile_in(folder) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                fs::create_dir_all(folder)?;
                temporary_names().tempfile_in(folder)?
            }
            temporary => temporary?,
        };
        temporary.as_file_mut().write_all(bytes)?;
        temporary.persist(&path).map_err(io::Error::from)?;
        lock(&self.unsynced).insert(path);
        Ok(())
    }

    fn delete(&self, key: &str) -> Result<()> {
        let path = self.path_of(key)?;
        match fs::remove_file(&path) {
            Ok(()) => _ = lock(&self.unsynced).insert(path),
            Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error.into()),
            Err(_) => {}
        }
        Ok(())
    }

    fn remove_below(&self, prefix: &str) -> Result<()> {
        match fs::remove_dir_all(self.path_of(prefix)?) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error.into()),
            _ => Ok(()),
        }
    }

    fn rename(&self, from: &str, to: &str) -> Result<()> {
        let path = self.path_of(to)?;
        fs::create_dir_all(path.parent().unwrap_or(&self.root))?;
        fs::rename(self.path_of(from)?, &path)?;
        lock(&self.unsynced).insert(path);
        Ok(())
    }

    fn sync(&self) -> Result<()> {
        let files = Vec::from_iter(std::mem::take(&mut *lock(&self.unsynced)));
        // Side by side, many files share one commit of the file system's journal.
        runtime::map_waiting(files.len(), |n| match File::options().write(true).open(&files[n]) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            Err(_) if files[n].is_dir() => Ok(()),
            file => Ok(file?.sync_data()?),
        })?;
        let above = files.iter().flat_map(|path| path.ancestors().skip(1));
        let folders =
            Vec::from_iter(BTreeSet::from_iter(above.filter(|folder| folder.starts_with(&self.root))));
        let sync = |folder: &Path| if folder.exists() { sync_directory(folder) } else { Ok(()) };
        runtime::map_waiting(folders.len(), |n| sync(folders[n])).map(drop)
    }
}

/// A link to a folder that it lies in would make the tree endless.
fn leads_to_another_folder(link: &Path) -> bool {
    let mut above = link.ancestors().skip(1).filter_map(|folder| folder.canonicalize().ok());
    link.canonicalize()
        .is_ok_and(|target| target.is_dir() && !above.any(|folder| folder.starts_with(&target)))
}
