//! What a dataset shares with its groups and arrays. It lives as long as any of them.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, Weak};

use super::backlog::Backlog;
use crate::cf::Stated;
use crate::domain::Surveys;
use crate::format::Opened;
use crate::runtime::cache::Cache;
use crate::runtime::{Claim, PerProcess, Turns, fork, lock};
use crate::store::Staging;
use crate::{Error, Result};

pub struct Handle {
    /// What messages call the dataset: as the user named it, without secrets.
    pub name: String,
    /// The absolute path or the URL without secrets, if the dataset has one.
    pub location: Option<String>,
    /// The locations of the files that were opened as one.
    pub files: Vec<String>,
    /// What opens each of them again, with its labels.
    pub sources: Vec<String>,
    /// What tells a remote file's version from the next.
    pub fingerprint: Option<String>,
    pub opened: Opened,
    pub cache: Cache,
    /// Set once the names in it have been looked up.
    pub stated: OnceLock<Stated>,
    pub surveys: Surveys,
    writer: Option<Writer>,
    closed: AtomicBool,
}

struct Writer {
    turns: Arc<Turns>,
    is_new: bool,
    /// Empty unless the dataset is new.
    backlog: Mutex<Backlog>,
    staging: Mutex<Option<Staging>>,
    /// A forked child must not finish or discard its parent's work.
    generation: u32,
}

/// Writable handles of one location share a lock, so that they lose none of each other's writes.
fn turns_for(location: &str) -> Arc<Turns> {
    static TURNS: PerProcess<Mutex<HashMap<String, Weak<Turns>>>> = PerProcess::new();
    let resolved = std::fs::canonicalize(location)
        .map_or_else(|_| location.to_owned(), |path| path.display().to_string());
    let mut turns = lock(TURNS.get());
    turns.retain(|_, turn| turn.strong_count() > 0);
    turns.get(&resolved).and_then(Weak::upgrade).unwrap_or_else(|| {
        let turn = Arc::default();
        turns.insert(resolved, Arc::downgrade(&turn));
        turn
    })
}

impl Handle {
    pub fn for_reading(name: String, location: Option<String>, opened: Opened) -> Self {
        Self {
            name,
            location,
            files: Vec::new(),
            sources: Vec::new(),
            fingerprint: None,
            opened,
            cache: Cache::default(),
            stated: OnceLock::new(),
            surveys: Surveys::default(),
            writer: None,
            closed: AtomicBool::new(false),
        }
    }

    /// Allows changes. A new dataset is finished, and published from its staging, when it closes.
    pub fn writable(mut self, is_new: bool, staging: Option<Staging>) -> Self {
        let turns = turns_for(self.location.as_deref().unwrap_or(&self.name));
        self.writer = Some(Writer {
            turns,
            is_new,
            backlog: Mutex::default(),
            staging: Mutex::new(staging),
            generation: fork::generation(),
        });
        self
    }

    /// Takes over what the user stated of the dataset that this one is made from.
    pub fn decode_as(&self, other: &Self) {
        _ = self.stated.set(other.stated.get().cloned().unwrap_or_default());
    }

    pub fn is_writable(&self) -> bool {
        self.writer.is_some()
    }

    /// Runs a read of the object at `path`. Such calls do not nest.
    pub fn reading<T>(&self, path: &str, action: impl FnOnce() -> Result<T>) -> Result<T> {
        let read = || {
            let _turn = self.writer.as_ref().map(|writer| writer.turns.take(Claim::Read)).transpose()?;
            self.check_open()?;
            action()
        };
        read().map_err(|error| self.naming(path, error))
    }

    /// Runs a change of the object at `path`, alone.
    pub fn changing<T>(&self, path: &str, action: impl FnOnce() -> Result<T>) -> Result<T> {
        self.changing_part(path, Claim::All, action)
    }

    /// Runs a change beside others whose claims do not conflict with its own.
    pub fn changing_part<T>(
        &self,
        path: &str,
        claim: Claim,
        action: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let change = || {
            let writer =
                self.writer.as_ref().ok_or_else(|| error!(Invalid, "it is open for reading only"))?;
            ensure!(
                writer.generation == fork::generation(),
                Invalid,
                "a forked child cannot write through its parent's handle"
            );
            let _turn = writer.turns.take(claim)?;
            self.check_open()?;
            self.cache.clear();
            action()
        };
        change().map_err(|error| self.naming(path, error))
    }

    /// The chunks that are held back, if the dataset is one that may do so. For use within a change.
    pub fn backlog(&self) -> Option<MutexGuard<'_, Backlog>> {
        self.writer.as_ref().filter(|writer| writer.is_new).map(|writer| lock(&writer.backlog))
    }

    /// Stores what is held back of the array at `path`, so that a read finds it.
    pub fn catch_up(&self, path: &str) -> Result<()> {
        let is_new = self.writer.as_ref().is_some_and(|writer| writer.is_new);
        if !is_new || !self.reading(path, || Ok(self.backlog().is_some_and(|backlog| backlog.has(path))))? {
            return Ok(());
        }
        self.changing(path, || self.backlog().map_or(Ok(()), |mut backlog| backlog.store(path)))
    }

    pub fn flush(&self) -> Result<()> {
        self.changing("/", || {
            self.backlog().map_or(Ok(()), |mut backlog| backlog.store_all())?;
            self.opened.container.flush()
        })
    }

    pub fn naming(&self, path: &str, error: Error) -> Error {
        if path == "/" { error } else { error.in_object(path) }.in_file(&self.name)
    }

    fn check_open(&self) -> Result<()> {
        ensure!(!self.closed.load(Ordering::Relaxed), Invalid, "the dataset is closed");
        Ok(())
    }

    /// Without `keep`, a new dataset does not appear.
    pub fn close(&self, keep: bool) -> Result<()> {
        let writer = self.writer.as_ref();
        if let Some(writer) = writer.filter(|writer| writer.generation != fork::generation()) {
            std::mem::forget(lock(&writer.staging).take());
            return Ok(());
        }
        let turn = writer.map(|writer| writer.turns.take(Claim::All)).transpose();
        let _turn = turn.map_err(|error| error.in_file(&self.name))?;
        if self.closed.swap(true, Ordering::Relaxed) {
            return Ok(());
        }
        self.cache.clear();
        let container = &self.opened.container;
        let staging = writer.and_then(|writer| lock(&writer.staging).take());
        let mut backlog =
            writer.map(|writer| std::mem::take(&mut *lock(&writer.backlog))).unwrap_or_default();
        let written = match writer {
            Some(Writer { is_new: true, .. }) if keep => {
                backlog.store_all().and_then(|()| container.finish())
            }
            Some(Writer { is_new: false, .. }) => container.flush(),
            _ => Ok(()),
        };
        let closed = written.and(container.close());
        let published = closed.and_then(|()| staging.filter(|_| keep).map_or(Ok(()), Staging::publish));
        published.map_err(|error| error.in_file(&self.name))
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        // Only `close` can report a failure. Like a buffered writer, this is a last resort.
        if self.is_writable()
            && !self.closed.load(Ordering::Relaxed)
            && let Err(error) = self.close(!std::thread::panicking())
        {
            log::error!("{error}");
        }
    }
}
