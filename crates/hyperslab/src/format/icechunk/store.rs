//! A snapshot as a store of Zarr's keys. A manifest is fetched when one of its chunks is asked for.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use hashlink::LinkedHashMap;

use super::id::Id;
use super::manifest::{Manifest, Place};
use super::snapshot::{Array, Snapshot, Split};
use super::virtual_chunks::VirtualChunks;
use crate::Result;
use crate::runtime::{self, PerProcess, lock};
use crate::store::{Blob, Entry, KeyStore, Memory, Store, confirm_files, list_sorted, unknown_revision};

/// Manifests stay outside the process's cache, whose budget may be too small for the one in use.
const KEPT_MANIFEST_BYTES: usize = 256 << 20;

pub struct SnapshotStore {
    files: Store,
    snapshot: Snapshot,
    elsewhere: VirtualChunks,
    manifests: PerProcess<Mutex<Kept>>,
}

/// A manifest, and the array that it was checked for.
type ManifestKey = (Id, [u8; 8]);

#[derive(Default)]
struct Kept {
    /// From the least to the most recently used.
    by_use: LinkedHashMap<ManifestKey, Arc<Manifest>>,
    bytes: usize,
}

impl SnapshotStore {
    pub fn new(files: Store, snapshot: Snapshot, elsewhere: VirtualChunks) -> Self {
        Self { files, snapshot, elsewhere, manifests: PerProcess::new() }
    }

    fn kept(&self, key: &ManifestKey) -> Option<Arc<Manifest>> {
        lock(self.manifests.get()).by_use.to_back(key).cloned()
    }

    fn manifest(&self, array: &Array, split: &Split) -> Result<Arc<Manifest>> {
        let key = (split.manifest, array.node_id);
        if let Some(manifest) = self.kept(&key) {
            return Ok(manifest);
        }
        let manifest = Arc::new(Manifest::load(&self.files, array, split)?);
        let mut kept = lock(self.manifests.get());
        if kept.by_use.insert(key, manifest.clone()).is_none() {
            kept.bytes += manifest.size();
        }
        while kept.bytes > KEPT_MANIFEST_BYTES && kept.by_use.len() > 1 {
            kept.bytes -= kept.by_use.pop_front().map_or(0, |(_, oldest)| oldest.size());
        }
        Ok(manifest)
    }

    fn blob_at(&self, place: Place) -> Result<Blob> {
        Ok(match place {
            Place::Inline(bytes) => Blob::whole(Memory::source(bytes.to_vec())),
            Place::Native { id, offset, len } => {
                let file = self.files.blob(&format!("chunks/{id}"))?;
                let file = file.ok_or_else(|| error!(Corrupt, "chunks/{id} is missing"))?;
                Blob::range(&file.source, offset, len)
            }
            Place::Virtual { url, offset, len, precondition } => {
                Blob::range(&self.elsewhere.file(&url, precondition)?, offset, len)
            }
        })
    }
}

impl KeyStore for SnapshotStore {
    fn blob(&self, key: &str) -> Result<Option<Blob>> {
        if let Some(document) = self.snapshot.documents.get(key) {
            return Ok(Some(Blob::whole(Memory::source(document.clone()))));
        }
        let Some((array, coords)) = self.snapshot.chunk_of(key)? else { return Ok(None) };
        let Some(split) = array.split_of(&coords)? else {
            // It is fill, unless the split that covered it was moved. Loading that one shows it.
            return array.strays().try_for_each(|stray| self.manifest(array, stray).map(drop)).map(|()| None);
        };
        self.manifest(array, split)?.place_of(&coords)?.map(|place| self.blob_at(place)).transpose()
    }

    fn expect(&self, keys: &mut dyn Iterator<Item = String>) -> Result<()> {
        if !self.files.is_remote() {
            return Ok(());
        }
        let mut wanted = HashMap::new();
        for key in keys {
            if let Some((array, coords)) = self.snapshot.chunk_of(&key)?
                && let Some(split) = array.split_of(&coords)?
            {
                wanted.insert((split.manifest, array.node_id), (array, split));
            }
        }
        wanted.retain(|key, _| self.kept(key).is_none());
        let lacking = Vec::from_iter(wanted.into_values());
        runtime::map_waiting(lacking.len(), |n| self.manifest(lacking[n].0, lacking[n].1).map(drop)).map(drop)
    }

    fn review(&self, keys: &mut dyn Iterator<Item = String>) -> Result<()> {
        if !self.elsewhere.is_used() {
            return Ok(());
        }
        let keys = Vec::from_iter(keys);
        self.expect(&mut keys.iter().cloned())?;
        confirm_files(self, keys.into_iter())
    }

    /// Only a virtual chunk can change, and looking one up finds out whether a local file has.
    fn revision(&self, key: &str) -> u64 {
        if self.elsewhere.is_used() && self.blob(key).is_err() { unknown_revision() } else { 0 }
    }

    fn list(&self, prefix: &str) -> Result<Option<Vec<Entry>>> {
        Ok(Some(list_sorted(&self.snapshot.documents, prefix)))
    }

    fn is_remote(&self) -> bool {
        self.files.is_remote() || self.elsewhere.is_remote()
    }

    fn close(&self) {
        *lock(self.manifests.get()) = Kept::default();
        self.elsewhere.close();
    }
}
