//! A Zarr store that is being written and does not show yet. Metadata is held in memory until it is
//! committed. Chunks go below a prefix, from where they are moved into place if it is not empty.
//!
//! Several processes may have drafts of one store. Only one of them commits.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use bytes::Bytes;

use super::commit::{self, Document};
use super::markers::is_metadata;
use super::staging::TEMPORARY_PREFIX;
use super::{Blob, Entry, KeyStore, Memory, Store};
use crate::Result;
use crate::runtime::{self, lock};

pub struct Draft {
    store: Store,
    /// Empty, or with a closing `/`.
    prefix: String,
    /// What is in the store stays, and shows through.
    extends: bool,
    held: Mutex<BTreeMap<String, Document>>,
    /// Chunks are read as they were written, and no longer as they were before.
    is_sealed: AtomicBool,
}

/// A name for a prefix that listings and readers pass over.
pub fn hidden_name(label: &str) -> String {
    format!("{TEMPORARY_PREFIX}{label}")
}

impl Draft {
    pub fn new(store: Store, prefix: String, extends: bool) -> Arc<Self> {
        Arc::new(Self { store, prefix, extends, held: Mutex::default(), is_sealed: AtomicBool::new(false) })
    }

    pub fn seal(&self) {
        self.is_sealed.store(true, Ordering::Relaxed);
    }

    /// Fails if another writer has changed the metadata that this draft changes.
    pub fn check_unchanged(&self) -> Result<()> {
        let changed = Vec::from_iter(self.documents().into_iter().filter(|(_, one)| one.old != one.new));
        let check = |n: usize| {
            let (key, document) = &changed[n];
            ensure!(self.old(key)? == document.old, Changed, "another program has changed {key} meanwhile");
            Ok(())
        };
        runtime::map_waiting(changed.len(), check).map(drop)
    }

    /// Moves the chunks into place, and then stores the metadata, with that of the root last.
    pub fn commit(&self) -> Result<()> {
        if let Some(folder) = self.prefix.strip_suffix('/') {
            let keys = self.store.keys_below(folder)?;
            runtime::map_waiting(keys.len(), |n| self.store.rename(&keys[n], &keys[n][self.prefix.len()..]))?;
        }
        self.store.sync()?;
        commit::store_documents(&self.store, &self.documents(), self.extends)
    }

    fn old(&self, key: &str) -> Result<Option<Bytes>> {
        if self.extends { self.store.get(key) } else { Ok(None) }
    }

    fn hold(&self, key: &str, new: Option<Bytes>) -> Result<()> {
        let old = self.document(key)?.old;
        lock(&self.held).insert(key.to_owned(), Document { new, old });
        Ok(())
    }

    /// A document stays as it was first read, since all that is planned rests on that.
    fn document(&self, key: &str) -> Result<Document> {
        if let Some(document) = lock(&self.held).get(key) {
            return Ok(document.clone());
        }
        let old = self.old(key)?;
        Ok(lock(&self.held).entry(key.to_owned()).or_insert(Document { new: old.clone(), old }).clone())
    }

    fn documents(&self) -> BTreeMap<String, Document> {
        lock(&self.held).clone()
    }
}

impl KeyStore for Draft {
    fn blob(&self, key: &str) -> Result<Option<Blob>> {
        if is_metadata(key) {
            return Ok(self.document(key)?.new.map(|bytes| Blob::whole(Memory::source(bytes))));
        }
        if self.is_sealed.load(Ordering::Relaxed) {
            return self.store.blob(&format!("{}{key}", self.prefix));
        }
        if self.extends { self.store.blob(key) } else { Ok(None) }
    }

    /// New chunks are not listed.
    fn list(&self, prefix: &str) -> Result<Option<Vec<Entry>>> {
        let old = if self.extends { self.store.list(prefix)? } else { None };
        let mut entries: BTreeSet<Entry> = old.into_iter().flatten().collect();
        let folder = if prefix.is_empty() { String::new() } else { format!("{prefix}/") };
        let held = lock(&self.held);
        for (key, _) in held.range(folder.clone()..).filter(|(_, document)| document.new.is_some()) {
            let Some(rest) = key.strip_prefix(&folder) else { break };
            let name = rest.split('/').next().unwrap_or(rest);
            entries.insert(Entry { name: name.to_owned(), is_prefix: name != rest });
        }
        Ok(Some(entries.into_iter().filter(|entry| !entry.name.starts_with(TEMPORARY_PREFIX)).collect()))
    }

    fn is_remote(&self) -> bool {
        self.store.is_remote()
    }

    fn put(&self, key: &str, bytes: &[u8]) -> Result<()> {
        self.put_behind(key, bytes).and_then(|()| self.settle())
    }

    fn put_behind(&self, key: &str, bytes: &[u8]) -> Result<()> {
        if is_metadata(key) {
            return self.hold(key, Some(Bytes::copy_from_slice(bytes)));
        }
        self.store.put_behind(&format!("{}{key}", self.prefix), bytes)
    }

    fn settle(&self) -> Result<()> {
        self.store.settle()
    }

    fn delete(&self, key: &str) -> Result<()> {
        ensure!(is_metadata(key), Unsupported, "the chunk {key} cannot be removed from a draft");
        self.hold(key, None)
    }

    fn sync(&self) -> Result<()> {
        self.store.sync()
    }
}
