//! A tree of sources by key, as Zarr needs. Keys are relative and use `/`.

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;

use super::{Blob, Lock, Rival};
use crate::Result;
use crate::runtime::{Pending, map_waiting};

pub type Store = Arc<dyn KeyStore>;

/// One name directly below a prefix.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Entry {
    pub name: String,
    /// Whether more keys lie below it.
    pub is_prefix: bool,
}

pub trait KeyStore: Send + Sync {
    /// Where the bytes of `key` are. It does not read them, so the blob may turn out to be absent.
    fn blob(&self, key: &str) -> Result<Option<Blob>>;

    /// As `blob`, for a value that is a gzip file. Some uploaders call that its `Content-Encoding`,
    /// which must then not be undone.
    fn gzip_blob(&self, key: &str) -> Result<Option<Blob>> {
        self.blob(key)
    }

    /// The whole value of a key, if it exists.
    fn get(&self, key: &str) -> Result<Option<Bytes>> {
        self.blob(key)?.map_or(Ok(None), |blob| blob.fetch().wait())
    }

    /// Starts to fetch the whole value of a key, which may have at most `limit` bytes.
    fn get_at_most(&self, key: &str, limit: u64) -> Pending<Option<Bytes>> {
        let started = self.blob(key).and_then(|blob| {
            let Some(blob) = blob else { return Ok(None) };
            if !blob.source.is_remote() {
                let Some(len) = blob.unless_absent(blob.len())? else { return Ok(None) };
                ensure!(len <= limit, Limit, "it passes the limit of {limit} bytes");
            }
            Ok(Some(blob.fetch()))
        });
        Pending::new(move || started?.map_or(Ok(None), Pending::wait))
    }

    /// Says that `blob` is about to be asked for these keys. A store that must look them up can do
    /// so for all at once.
    fn expect(&self, _keys: &mut dyn Iterator<Item = String>) -> Result<()> {
        Ok(())
    }

    /// The names directly below `prefix` (empty, or without a closing `/`), sorted. `None` means
    /// that this store cannot be listed.
    fn list(&self, prefix: &str) -> Result<Option<Vec<Entry>>>;

    fn is_remote(&self) -> bool {
        false
    }

    /// A number that differs once the value of `key` may have changed, so that what is cached of it
    /// can be told from what is current. It is always 0 in a store that cannot tell cheaply.
    fn revision(&self, _key: &str) -> u64 {
        0
    }

    /// Brings the revisions of these keys up to date, where that takes a round trip.
    fn review(&self, _keys: &mut dyn Iterator<Item = String>) -> Result<()> {
        Ok(())
    }

    /// As [`ByteSource::confirm`](super::ByteSource::confirm), for a store that is one file.
    fn confirm(&self) -> Result<()> {
        Ok(())
    }

    /// Keeps out the other processes that ask for the lock with this hidden key.
    fn lock(&self, _key: &str, _rival: Rival) -> Result<Lock> {
        Ok(Lock::none())
    }

    /// Stores a value, so that a reader or a kill sees all of the old one or all of the new one.
    fn put(&self, _key: &str, _bytes: &[u8]) -> Result<()> {
        bail!(Unsupported, "this kind of store is read only")
    }

    /// As `put`, but a remote store may return before the upload ends, with a bounded amount in
    /// flight. [`Self::settle`] waits for them all and reports a failure.
    fn put_behind(&self, key: &str, bytes: &[u8]) -> Result<()> {
        self.put(key, bytes)
    }

    fn settle(&self) -> Result<()> {
        Ok(())
    }

    /// Removes a key, if it exists.
    fn delete(&self, _key: &str) -> Result<()> {
        bail!(Unsupported, "this kind of store is read only")
    }

    /// Every key below `prefix`, at any depth.
    fn keys_below(&self, prefix: &str) -> Result<Vec<String>> {
        let (mut keys, mut folders) = (Vec::new(), vec![prefix.to_owned()]);
        while !folders.is_empty() {
            let level = std::mem::take(&mut folders);
            for (folder, entries) in level.iter().zip(map_waiting(level.len(), |n| self.list(&level[n]))?) {
                for Entry { name, is_prefix } in entries.into_iter().flatten() {
                    if is_prefix { &mut folders } else { &mut keys }.push(if folder.is_empty() {
                        name
                    } else {
                        format!("{folder}/{name}")
                    });
                }
            }
        }
        Ok(keys)
    }

    /// Removes every key below `prefix`, which is not empty.
    fn remove_below(&self, prefix: &str) -> Result<()> {
        let keys = self.keys_below(prefix)?;
        map_waiting(keys.len(), |n| self.delete(&keys[n])).map(drop)
    }

    /// Gives a value another key. The old one may stay until it is removed. On disk it moves folders too.
    fn rename(&self, from: &str, to: &str) -> Result<()> {
        self.put(to, &self.get(from)?.ok_or_else(|| error!(Changed, "{from} was removed meanwhile"))?)
    }

    /// Returns once everything that was put would survive a power cut.
    fn sync(&self) -> Result<()> {
        self.settle()
    }

    /// Gives up descriptors. Later reads may fail.
    fn close(&self) {}
}

/// [`KeyStore::review`] for a store whose values lie in other files, which must not have changed.
pub fn confirm_files(store: &dyn KeyStore, keys: impl Iterator<Item = String>) -> Result<()> {
    let blobs = keys.filter_map(|key| store.blob(&key).transpose());
    let mut files = blobs.map(|blob| Ok(blob?.source)).collect::<Result<Vec<_>>>()?;
    files.retain(|file| file.is_remote());
    files.sort_by_key(|file| Arc::as_ptr(file).addr());
    files.dedup_by(|a, b| Arc::ptr_eq(a, b));
    map_waiting(files.len(), |n| files[n].confirm()).map(drop)
}

/// What [`KeyStore::list`] gives for keys that are in memory. It steps over those further down.
pub fn list_sorted<T>(keys: &BTreeMap<String, T>, prefix: &str) -> Vec<Entry> {
    let folder = if prefix.is_empty() { String::new() } else { format!("{prefix}/") };
    let (mut entries, mut from) = (Vec::new(), folder.clone());
    while let Some(rest) = keys.range(from..).next().and_then(|(key, _)| key.strip_prefix(&folder)) {
        let (name, is_prefix) = rest.split_once('/').map_or((rest, false), |(name, _)| (name, true));
        // `0` is the character after `/`.
        from = format!("{folder}{name}{}", if is_prefix { '0' } else { '\0' });
        if !matches!(name, "" | "." | "..") {
            entries.push(Entry { name: name.to_owned(), is_prefix });
        }
    }
    entries.sort();
    entries
}
