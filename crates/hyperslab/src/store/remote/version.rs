//! Which version of an object the server has, and how long its word on that is taken.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use hashlink::LruCache;
use http::header::{CONTENT_ENCODING, CONTENT_LENGTH, ETAG, LAST_MODIFIED};

use super::Remote;
use super::exchange::Request;
use super::reply::Reply;
use crate::Result;
use crate::runtime::{PerProcess, lock};
use crate::store::precondition::bare_etag;
use crate::store::{Span, is_metadata, unknown_revision};

/// What is cached is used for so long after an answer, and then the server is asked again.
const TRUSTED_FOR: Duration = Duration::from_secs(1);

/// More objects than a process writes in that time.
const MOST_WRITES: usize = 1 << 13;

/// When this process last wrote each object, and through which server's handle.
static WRITES: PerProcess<Mutex<LruCache<String, (Instant, usize)>>> = PerProcess::new();

pub const FIRST_BYTE: Span = Span::Range { offset: 0, len: 1 };

#[derive(Clone)]
pub struct Version {
    /// Unknown if only the head of a compressed answer was read.
    pub size: Option<u64>,
    pub etag: Option<String>,
    pub modified: Option<String>,
}

impl Version {
    pub fn of(reply: &Reply, size: Option<u64>) -> Self {
        let etag = reply.header(ETAG).map(|tag| bare_etag(tag).to_owned());
        Self { size, etag, modified: reply.header(LAST_MODIFIED).map(str::to_owned) }
    }

    /// From the head of an answer to a request for [`FIRST_BYTE`]. `None` is an object that is absent.
    pub fn of_head(reply: &Reply, remote: &Remote) -> Result<Option<Self>> {
        let size = match (reply.status.as_u16(), reply.content_range()) {
            (404, _) => return Ok(None),
            (416, _) => Some(0),
            (200 | 203 | 206, _) if reply.headers.contains_key(CONTENT_ENCODING) => None,
            (200 | 203 | 206, Some((_, size))) => Some(size),
            (200 | 203, None) => reply.header(CONTENT_LENGTH).and_then(|length| length.parse().ok()),
            _ => return Err(reply.failure(&remote.server)),
        };
        Ok(Some(Self::of(reply, size)))
    }

    /// Whether nothing tells the two apart.
    pub fn matches(&self, other: &Self) -> bool {
        let etags = self.etag.as_ref().zip(other.etag.as_ref());
        let marks = etags.or(self.modified.as_ref().zip(other.modified.as_ref()));
        let sizes = self.size.zip(other.size);
        sizes.is_none_or(|(ours, theirs)| ours == theirs) && marks.is_none_or(|(ours, theirs)| ours == theirs)
    }
}

/// Lets the other handles of this process see a write or a deletion at once.
pub fn note_write(object: &Remote) {
    writes().insert(object.name(), (Instant::now(), Arc::as_ptr(&object.server).addr()));
}

/// A handle knows what it has written itself.
fn was_written_since(heard: Instant, object: &Remote) -> bool {
    let mut writes = writes();
    let is_news =
        |&(when, writer): &(Instant, usize)| when > heard && writer != Arc::as_ptr(&object.server).addr();
    !writes.is_empty() && writes.get(&object.name()).is_some_and(is_news)
}

fn writes() -> MutexGuard<'static, LruCache<String, (Instant, usize)>> {
    lock(WRITES.get_or_init(|| Mutex::new(LruCache::new(MOST_WRITES))))
}

/// What the server has last said about one object.
pub struct Witness {
    revision: AtomicU64,
    /// Whether anything was heard. A forked child knows that much of its parent's answers.
    has_heard: AtomicBool,
    last: PerProcess<Mutex<Option<Testimony>>>,
}

struct Testimony {
    version: Option<Version>,
    heard: Instant,
    /// How many chunks the server had found missing by then.
    misses: u64,
}

impl Default for Witness {
    fn default() -> Self {
        Self { revision: unknown_revision().into(), has_heard: false.into(), last: PerProcess::new() }
    }
}

impl Witness {
    /// A number that changes whenever an answer shows another version than the one before.
    pub fn revision(&self) -> u64 {
        self.revision.load(Ordering::Relaxed)
    }

    pub fn hear(&self, version: Option<Version>, remote: &Remote) {
        let mut last = lock(self.last.get());
        let is_first = !self.has_heard.swap(true, Ordering::Relaxed);
        let is_same = last.as_ref().map_or(is_first, |last| match (&last.version, &version) {
            (Some(old), Some(new)) => old.matches(new),
            (old, new) => old.is_none() && new.is_none(),
        });
        if !is_same {
            self.revise();
        }
        *last = Some(Testimony { version, heard: Instant::now(), misses: remote.server.misses() });
    }

    fn revise(&self) {
        self.revision.store(unknown_revision(), Ordering::Relaxed);
    }

    /// Whether something was heard, and the server must be asked again before that is relied on.
    pub fn is_stale(&self, remote: &Remote) -> bool {
        lock(self.last.get()).as_ref().map_or(self.has_heard.load(Ordering::Relaxed), |last| {
            // A chunk that is missing may have gone with its array.
            last.heard.elapsed() > TRUSTED_FOR
                || was_written_since(last.heard, remote)
                || last.misses != remote.server.misses() && is_metadata(&remote.path)
        })
    }

    /// Asks the server again. Without an ETag or a date, the object has to be taken for a new one.
    pub async fn renew(&self, remote: &Remote) -> Result<()> {
        let reply = Request::get(remote, FIRST_BYTE).for_its_head().send().await?;
        let version = Version::of_head(&reply, remote)?;
        if version.as_ref().is_some_and(|version| version.etag.is_none() && version.modified.is_none()) {
            self.revise();
        }
        self.hear(version, remote);
        Ok(())
    }
}
