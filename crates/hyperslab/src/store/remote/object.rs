//! Ranges of one version of one object. The first answer pins the version, and every answer is
//! checked against it and against what was asked for.
//!
//! `object_store`'s reads cannot serve. They fail on a server that ignores Range or sends no
//! `Content-Length`, and report an object that changed during a retry as a broken connection.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};
use http::StatusCode;
use http::header::{ETAG, LAST_MODIFIED};
use url::Url;

use super::Remote;
use super::cloud::Cloud;
use super::exchange::Request;
use super::reply::Reply;
use super::version::{FIRST_BYTE, Version, Witness};
use crate::limits::MAX_UNRANGED_BYTES;
use crate::runtime::{PerProcess, lock};
use crate::store::{Precondition, Span, check_range, is_metadata};
use crate::{Error, Result};

/// One connection is slower than the network, so a range of twice this size or more goes in parts.
const SMALLEST_PART: u64 = 1 << 20;
/// A part is also what a retry repeats.
const LARGEST_PART: u64 = 8 << 20;
const PARTS_AT_ONCE: usize = 16;
const GZIP_START: &[u8] = &[0x1f, 0x8b, 8];

pub struct Object {
    remote: Remote,
    precondition: Option<Precondition>,
    holds_gzip: bool,
    version: OnceLock<Version>,
    /// Whether the last answer showed another version.
    has_changed: AtomicBool,
    witness: Arc<Witness>,
    /// All of it, if the server ignores Range or compresses it.
    whole: OnceLock<Bytes>,
    /// Where the last request was redirected, which saves the next one a round trip.
    shortcut: PerProcess<Mutex<Option<Url>>>,
}

impl Object {
    pub fn new(remote: Remote, precondition: Option<Precondition>, witness: Arc<Witness>) -> Self {
        let (version, has_changed, whole) = (OnceLock::new(), false.into(), OnceLock::new());
        Self {
            remote,
            precondition,
            holds_gzip: false,
            version,
            has_changed,
            witness,
            whole,
            shortcut: PerProcess::new(),
        }
    }

    /// See [`KeyStore::gzip_blob`](crate::store::KeyStore::gzip_blob).
    pub fn holding_gzip(self) -> Self {
        Self { holds_gzip: true, ..self }
    }

    pub fn name(&self) -> String {
        self.remote.name()
    }

    /// It is known once any read has succeeded.
    pub fn size(&self) -> Option<u64> {
        self.version.get()?.size
    }

    /// What tells this version from the next, once a read has succeeded and if the server says.
    pub fn mark(&self) -> Option<String> {
        let Version { size, etag, modified } = self.version.get()?;
        Some(format!("{} {}", (*size)?, etag.as_ref().or(modified.as_ref())?))
    }

    /// Whether [`Self::confirm`] is due.
    pub fn is_stale(&self) -> bool {
        self.version.get().is_some()
            && (self.has_changed.load(Ordering::Relaxed) || self.witness.is_stale(&self.remote))
    }

    /// Fails unless the server still has the version that was read.
    pub async fn confirm(&self) -> Result<()> {
        let reply = self.get(|| Request::get(&self.remote, FIRST_BYTE).for_its_head()).await?;
        self.compare(Version::of_head(&reply, &self.remote)?)
    }

    /// The bytes of `span` that exist, if the whole object is in memory.
    pub fn held(&self, span: Span) -> Option<Bytes> {
        self.whole.get().map(|whole| cut(whole, span).1)
    }

    /// Exactly the bytes of `span`.
    pub async fn read(&self, span: Span) -> Result<Bytes> {
        match (span, self.size()) {
            (Span::Range { len: 0, .. } | Span::Suffix(0), _) => Ok(Bytes::new()),
            (_, Some(size)) => self.read_in_parts(locate(span, size)?).await,
            (_, None) => {
                let bytes = self.read_clipped(span).await?;
                locate(span, self.size().unwrap_or(0)).map(|_| bytes)
            }
        }
    }

    async fn read_in_parts(&self, range: Range<u64>) -> Result<Bytes> {
        let len = range.end - range.start;
        let part = (len / PARTS_AT_ONCE as u64).clamp(SMALLEST_PART, LARGEST_PART);
        if len == 0 {
            return Ok(Bytes::new());
        } else if len < 2 * part || self.whole.get().is_some() {
            return self.read_clipped(Span::Range { offset: range.start, len }).await;
        }
        let mut joined = Vec::new();
        let reserved = joined.try_reserve_exact(usize::try_from(len).unwrap_or(usize::MAX));
        reserved.map_err(|_| error!(Limit, "{len} bytes do not fit in memory"))?;
        let (end, part) = (range.end, len.div_ceil(len / part));
        let mut parts = stream::iter(range.step_by(part as usize))
            .map(|offset| self.read_clipped(Span::Range { offset, len: part.min(end - offset) }))
            .buffered(PARTS_AT_ONCE);
        while let Some(bytes) = parts.try_next().await? {
            joined.extend_from_slice(&bytes);
        }
        Ok(joined.into())
    }

    /// The bytes of `span`, which is not empty, that exist. It takes one request as a rule.
    pub async fn read_clipped(&self, span: Span) -> Result<Bytes> {
        let (start, bytes) = match span {
            // Azure knows no suffixes, so the size is learnt first.
            Span::Suffix(_) if self.remote.server.cloud() == Some(Cloud::Azure) => {
                self.read_once(FIRST_BYTE).await?
            }
            _ => self.read_once(span).await?,
        };
        let wanted = clip(span, self.size().unwrap_or(0));
        if wanted.is_empty() || (start, bytes.len() as u64) == (wanted.start, wanted.end - wanted.start) {
            return Ok(if wanted.is_empty() { Bytes::new() } else { bytes });
        }
        // A server may send less than it was asked for.
        let mut joined = if start == wanted.start { bytes.into() } else { Vec::new() };
        while let offset = wanted.start + joined.len() as u64
            && offset < wanted.end
        {
            let (start, bytes) = self.read_once(Span::Range { offset, len: wanted.end - offset }).await?;
            ensure!(
                start == offset,
                Io,
                "the server was asked for bytes from {offset}, and began at {start}"
            );
            joined.extend_from_slice(&bytes);
        }
        Ok(joined.into())
    }

    /// Some of the bytes of `span`, and where they start.
    async fn read_once(&self, span: Span) -> Result<(u64, Bytes)> {
        if let Some(whole) = self.whole.get() {
            return Ok(cut(whole, span));
        }
        let reply = self.get(|| Request::get(&self.remote, span)).await?;
        match reply.status.as_u16() {
            206 if reply.is_gzipped()? => self.accept_whole(self.get_gzipped(reply).await?, span),
            206 => self.accept_part(reply, span),
            200 | 203 => self.accept_whole(reply, span),
            404 => {
                if !is_metadata(&self.remote.path) {
                    self.remote.server.count_miss();
                }
                self.compare(None).and_then(|()| Err(reply.failure(&self.remote.server)))
            }
            416 if self.size().is_some() => self.compare(None).and(Err(changed())),
            416 => match span {
                Span::Range { offset: offset @ 1.., .. } => {
                    bail!(Corrupt, "cut off or damaged: offset {offset} lies past the end")
                }
                // Only an empty object has no first and no last byte.
                _ => self.pin(&reply, 0).map(|()| (0, Bytes::new())),
            },
            _ => Err(reply.failure(&self.remote.server)),
        }
    }

    /// All of an object of which `part` is a range, since a range cannot be decompressed.
    async fn get_gzipped(&self, part: Reply) -> Result<Reply> {
        let Some((sent, size)) = part.content_range() else { return Ok(part) };
        ensure!(
            size <= MAX_UNRANGED_BYTES,
            Unsupported,
            "its Content-Encoding allows no ranges; download it first"
        );
        if sent == (0..size) { Ok(part) } else { Request::get(&self.remote, Span::All).succeed().await }
    }

    async fn get<'a>(&'a self, request: impl Fn() -> Request<'a>) -> Result<Reply> {
        let shortcut = lock(self.shortcut.get()).clone();
        // A redirect often leads to a signed URL, which expires.
        if let Some(url) = shortcut
            && let Ok(reply) = request().by_shortcut(url).send().await
            && reply.status == StatusCode::PARTIAL_CONTENT
        {
            return Ok(reply);
        }
        let reply = request().send().await?;
        *lock(self.shortcut.get()) = reply.redirected_to.clone();
        Ok(reply)
    }

    fn accept_part(&self, reply: Reply, span: Span) -> Result<(u64, Bytes)> {
        let Some((sent, size)) = reply.content_range() else {
            bail!(Io, "the server sent a part without a valid Content-Range that gives the object's size");
        };
        self.pin(&reply, size)?;
        let (wanted, count) = (clip(span, size), reply.body.len() as u64);
        ensure!(
            wanted.start <= sent.start && sent.end <= wanted.end && count == sent.end - sent.start,
            Io,
            "the server was asked for bytes {wanted:?}, and sent {count} bytes as the range {sent:?}"
        );
        Ok((sent.start, reply.body))
    }

    fn accept_whole(&self, reply: Reply, span: Span) -> Result<(u64, Bytes)> {
        ensure!(
            !reply.is_web_page(),
            Permission,
            "the server answered with a web page, not with data; it may be a login page or a folder's index"
        );
        let whole = if reply.is_gzipped()? {
            let plain = reply.gunzipped()?;
            if self.holds_gzip && !plain.starts_with(GZIP_START) { reply.body.clone() } else { plain }
        } else if reply.content_range().is_some_and(|(sent, size)| sent != (0..size)) {
            // Some servers honour Range and still answer 200.
            return self.accept_part(reply, span);
        } else {
            reply.body.clone()
        };
        self.pin(&reply, whole.len() as u64)?;
        Ok(if span == Span::All { (0, whole) } else { cut(self.whole.get_or_init(|| whole), span) })
    }

    fn pin(&self, reply: &Reply, size: u64) -> Result<()> {
        if let Some(precondition) = &self.precondition {
            let checked = precondition.check(reply.header(ETAG), reply.date(LAST_MODIFIED));
            checked.map_err(|error| error.at(self.remote.name()))?;
        }
        self.compare(Some(Version::of(reply, Some(size))))?;
        if self.remote.first_mark().is_none()
            && let Some(mark) = self.mark()
        {
            _ = self.remote.first_mark.set(mark);
        }
        Ok(())
    }

    /// The first version that is seen is the one that every later answer must show.
    fn compare(&self, seen: Option<Version>) -> Result<()> {
        self.witness.hear(seen.clone(), &self.remote);
        let is_same = match seen {
            Some(seen) => self.version.get_or_init(|| seen.clone()).matches(&seen),
            None => self.version.get().is_none(),
        };
        self.has_changed.store(!is_same, Ordering::Relaxed);
        if is_same { Ok(()) } else { Err(changed()) }
    }
}

fn changed() -> Error {
    error!(Changed, "the object was changed or removed on the server while it was in use; open it again")
}

/// Where `span` lies in an object of `size` bytes, which must hold all of it.
pub fn locate(span: Span, size: u64) -> Result<Range<u64>> {
    match span {
        Span::Range { offset, len } => check_range(offset, len, size)?,
        Span::Suffix(len) => check_range(0, len, size)?,
        Span::All => {}
    }
    Ok(clip(span, size))
}

fn clip(span: Span, size: u64) -> Range<u64> {
    match span {
        Span::Range { offset, len } => offset.min(size)..offset.saturating_add(len).min(size),
        Span::Suffix(len) => size.saturating_sub(len)..size,
        Span::All => 0..size,
    }
}

fn cut(whole: &Bytes, span: Span) -> (u64, Bytes) {
    let range = clip(span, whole.len() as u64);
    (range.start, whole.slice(range.start as usize..range.end as usize))
}
