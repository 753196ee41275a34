//! A local file that another program is writing. Nothing is kept of it, not even its length.

use std::fs::File;
use std::path::Path;
use std::sync::{Arc, PoisonError, RwLock};

use super::file::{open_regular, read_exact_at};
use super::{ByteSource, Source, check_range};
use crate::Result;

pub struct Growing {
    name: String,
    /// `None` once closed.
    file: RwLock<Option<File>>,
}

impl Growing {
    pub fn source(path: &Path) -> Result<Source> {
        let (file, _) = open_regular(path, false)?;
        Ok(Arc::new(Self { name: path.display().to_string(), file: RwLock::new(Some(file)) }))
    }

    fn with<T>(&self, action: impl FnOnce(&File) -> Result<T>) -> Result<T> {
        let file = self.file.read().unwrap_or_else(PoisonError::into_inner);
        action(file.as_ref().ok_or_else(|| error!(Invalid, "the dataset is closed"))?)
    }
}

impl ByteSource for Growing {
    fn name(&self) -> &str {
        &self.name
    }

    fn location(&self) -> Option<&str> {
        Some(&self.name)
    }

    fn len(&self) -> Result<u64> {
        self.with(|file| Ok(file.metadata()?.len()))
    }

    fn read_at(&self, offset: u64, out: &mut [u8]) -> Result<()> {
        check_range(offset, out.len() as u64, self.len()?)?;
        self.with(|file| read_exact_at(file, offset, out))
    }

    fn close(&self) {
        self.file.write().unwrap_or_else(PoisonError::into_inner).take();
    }
}
