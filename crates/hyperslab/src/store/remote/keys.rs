//! The keys below a URL as a store. In a bucket it is also listed and written; a web server is neither.
//!
//! Whatever touches a key waits for that key's upload first, so the store reads its own writes.

use std::sync::{Arc, Mutex};

use bytes::Bytes;
use futures_util::FutureExt;
use futures_util::future::{Shared, select_all, try_join_all};
use hashlink::LruCache;

use super::io::{self, MOST_CONNECTIONS, Task};
use super::object::Object;
use super::source::RemoteSource;
use super::version::{Witness, note_write};
use super::{Remote, lease, listing, operations};
use crate::runtime::{PerProcess, lock};
use crate::store::{Blob, Entry, KeyStore, Lock, Rival, TEMPORARY_PREFIX};
use crate::{Error, Result};

/// Half of the connections, so that the reads which feed the uploads go on.
const MOST_UPLOADS: usize = MOST_CONNECTIONS / 2;
const MOST_UPLOAD_BYTES: usize = 64 << 20;
/// What is cached of any other key is not found again.
const MOST_WITNESSES: usize = 1 << 15;
/// What the key of a lock ends in. Listings leave it out, so that it is not erased with a store.
const LEASE: &str = ".lease";

pub struct RemoteStore {
    root: Remote,
    uploads: PerProcess<Mutex<Uploads>>,
    /// For the keys of which something may be cached.
    witnesses: Mutex<LruCache<String, Arc<Witness>>>,
}

#[derive(Default)]
struct Uploads {
    under_way: Vec<Upload>,
    /// The first failure. It stays, because a value that the caller took as stored is lost.
    failure: Option<Error>,
}

struct Upload {
    key: String,
    len: usize,
    task: Shared<Task<()>>,
}

impl Uploads {
    fn forget_finished(&mut self) -> Result<()> {
        self.under_way.retain(|upload| {
            let Some(result) = upload.task.peek() else { return true };
            self.failure = self.failure.take().or(result.clone().err());
            false
        });
        self.failure.clone().map_or(Ok(()), Err)
    }

    /// The uploads of which one must end before `len` more bytes may start for `key`.
    fn in_the_way(&self, key: &str, len: usize) -> Vec<Shared<Task<()>>> {
        let bytes: usize = self.under_way.iter().map(|upload| upload.len).sum();
        let is_full = self.under_way.len() >= MOST_UPLOADS || bytes + len > MOST_UPLOAD_BYTES;
        self.tasks(|other| is_full || other == key)
    }

    fn tasks(&self, chosen: impl Fn(&str) -> bool) -> Vec<Shared<Task<()>>> {
        self.under_way.iter().filter(|upload| chosen(&upload.key)).map(|upload| upload.task.clone()).collect()
    }
}

impl RemoteStore {
    pub fn new(root: Remote) -> Self {
        Self { root, uploads: PerProcess::new(), witnesses: Mutex::new(LruCache::new(MOST_WITNESSES)) }
    }

    fn writable(&self, key: &str) -> Result<Remote> {
        ensure!(
            self.root.server.bucket().is_some(),
            Unsupported,
            "a web server cannot be written to; use s3://, gs:// or az://"
        );
        // Some servers list such a key as it is, and write to it with one slash.
        let is_doubled = self.root.path.starts_with('/') || self.root.path.contains("//");
        ensure!(!is_doubled, Invalid, "a URL with a doubled slash is not written to; take one out");
        self.root.child(key)
    }

    fn object(&self, key: &str) -> Result<Object> {
        self.await_uploads(|other| other == key)?;
        Ok(Object::new(self.root.child(key)?, None, self.witness_of(key).unwrap_or_default()))
    }

    fn witness_of(&self, key: &str) -> Option<Arc<Witness>> {
        lock(&self.witnesses).get(key).cloned()
    }

    fn await_uploads(&self, chosen: impl Fn(&str) -> bool) -> Result<()> {
        let tasks = lock(self.uploads.get()).tasks(chosen);
        tasks.into_iter().try_for_each(io::wait)
    }
}

impl KeyStore for RemoteStore {
    fn blob(&self, key: &str) -> Result<Option<Blob>> {
        self.object(key).map(blob_of)
    }

    fn gzip_blob(&self, key: &str) -> Result<Option<Blob>> {
        self.object(key).map(Object::holding_gzip).map(blob_of)
    }

    fn list(&self, prefix: &str) -> Result<Option<Vec<Entry>>> {
        if self.root.server.bucket().is_none() {
            return Ok(None);
        }
        self.settle()?;
        let place = self.root.child(prefix)?;
        let mut folder = place.key().into_owned();
        if !folder.is_empty() && !folder.ends_with('/') {
            folder.push('/');
        }
        let mut entries = io::run(async move { listing::list(&place, &folder, "").await })?;
        entries.retain(|entry| !(entry.name.starts_with(TEMPORARY_PREFIX) && entry.name.ends_with(LEASE)));
        Ok(Some(entries))
    }

    fn review(&self, keys: &mut dyn Iterator<Item = String>) -> Result<()> {
        let mut renewals = Vec::new();
        for (witness, key) in keys.filter_map(|key| Some((self.witness_of(&key)?, key))) {
            let object = self.root.child(&key)?;
            if witness.is_stale(&object) {
                renewals.push(io::spawn(async move {
                    witness.renew(&object).await.map_err(|error| error.at(key))
                }));
            }
        }
        io::wait(try_join_all(renewals)).map(drop)
    }

    fn revision(&self, key: &str) -> u64 {
        let witness = self.witness_of(key).unwrap_or_else(|| {
            let new = Arc::<Witness>::default();
            lock(&self.witnesses).insert(key.to_owned(), new.clone());
            new
        });
        witness.revision()
    }

    fn lock(&self, key: &str, rival: Rival) -> Result<Lock> {
        lease::take(self.writable(&format!("{key}{LEASE}"))?, rival)
    }

    fn is_remote(&self) -> bool {
        true
    }

    fn put(&self, key: &str, bytes: &[u8]) -> Result<()> {
        self.await_uploads(|other| other == key)?;
        io::run(upload(self.writable(key)?, key.to_owned(), Bytes::copy_from_slice(bytes)))
    }

    fn put_behind(&self, key: &str, bytes: &[u8]) -> Result<()> {
        let (target, len, bytes) = (self.writable(key)?, bytes.len(), Bytes::copy_from_slice(bytes));
        loop {
            let mut uploads = lock(self.uploads.get());
            uploads.forget_finished()?;
            let in_the_way = uploads.in_the_way(key, len);
            if in_the_way.is_empty() {
                let task = io::spawn(upload(target, key.to_owned(), bytes)).shared();
                uploads.under_way.push(Upload { key: key.to_owned(), len, task });
                return Ok(());
            }
            drop(uploads);
            io::wait(select_all(in_the_way).map(|(result, ..)| result))?;
        }
    }

    fn settle(&self) -> Result<()> {
        self.await_uploads(|_| true)?;
        lock(self.uploads.get()).forget_finished()
    }

    fn delete(&self, key: &str) -> Result<()> {
        self.await_uploads(|other| other == key)?;
        let target = self.writable(key)?;
        let deleted = io::run(async move {
            target.server.leases.confirm().await?;
            operations::delete(&target).await.map(|()| note_write(&target))
        });
        deleted.map_err(|error| error.at(format_args!("cannot delete {key}")))
    }
}

fn blob_of(object: Object) -> Option<Blob> {
    Some(Blob { source: Arc::new(RemoteSource::new(object)), range: None, may_be_absent: true })
}

async fn upload(target: Remote, key: String, bytes: Bytes) -> Result<()> {
    let put = async {
        target.server.leases.confirm().await?;
        operations::put(&target, bytes).await.map(|()| note_write(&target))
    };
    put.await.map_err(|error| error.at(format_args!("cannot write {key}")))
}
