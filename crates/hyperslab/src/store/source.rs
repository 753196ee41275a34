//! One run of bytes, read by position.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;

use crate::Result;
use crate::model::zeroed_vec;
use crate::runtime::Pending;

pub type Source = Arc<dyn ByteSource>;

/// As [`ByteSource::read_at`].
pub type ReadAt<'a> = dyn Fn(u64, &mut [u8]) -> Result<()> + 'a;

/// What a read costs, which decides how the engine cuts up and orders its reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// About a system call.
    Random,
    /// Little going forwards and much going back, as in a compressed stream. The engine reads it
    /// from one thread, in ascending order.
    Sequential,
    /// A round trip.
    Remote,
}

/// Some of the bytes of a source.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Span {
    Range {
        offset: u64,
        len: u64,
    },
    /// The last so many bytes.
    Suffix(u64),
    All,
}

pub trait ByteSource: Send + Sync {
    /// What messages call it. It holds no secret.
    fn name(&self) -> &str;

    /// The absolute path or the URL without secrets, if the source is exactly one file.
    fn location(&self) -> Option<&str> {
        None
    }

    fn len(&self) -> Result<u64>;

    /// Fills `out` from `offset` on. A source that ends too early is `Corrupt`, one that does not
    /// exist is `NotFound`, and one that was replaced since its first read is `Changed`.
    fn read_at(&self, offset: u64, out: &mut [u8]) -> Result<()>;

    /// Lends `work` a way to make many small reads, without the source's locks being taken for each.
    fn with_reader(&self, work: &mut dyn FnMut(&ReadAt) -> Result<()>) -> Result<()> {
        work(&|offset, out| self.read_at(offset, out))
    }

    fn access(&self) -> Access {
        Access::Random
    }

    /// Whether a read at `offset` would wait for a disk, as far as the system tells.
    fn is_cold(&self, _offset: u64) -> bool {
        false
    }

    /// Tells the system that these bytes will be read, so that a disk can fetch many ranges at once.
    fn announce(&self, _offset: u64, _len: u64) {}

    /// A number that differs once the bytes may have changed, if the source can tell cheaply.
    fn revision(&self) -> Option<u64> {
        None
    }

    /// Starts to fetch bulk data in the background. Only remote sources can.
    fn request(&self, _span: Span) -> Option<Pending<Bytes>> {
        None
    }

    /// Reads all bytes into the front of `buffer`, which grows if it must, and returns their count.
    fn read_all(&self, buffer: &mut Vec<u8>) -> Result<usize> {
        let len = grow(buffer, self.len()?)?;
        self.read_at(0, &mut buffer[..len])?;
        Ok(len)
    }

    /// Reads several pieces of metadata. A remote source fetches them together, reads ahead and
    /// keeps the blocks, so ask for all the nodes of one level of an index in one call.
    fn metadata_many(&self, ranges: &[Range<u64>]) -> Result<Vec<Bytes>> {
        let read = |range: &Range<u64>| self.read(range.start, range.end.saturating_sub(range.start));
        ranges.iter().map(read).collect()
    }

    /// Reads one piece of metadata.
    fn metadata(&self, offset: u64, len: u64) -> Result<Bytes> {
        if self.access() != Access::Remote {
            return self.read(offset, len);
        }
        let range = offset..offset.saturating_add(len);
        Ok(self.metadata_many(std::slice::from_ref(&range))?.pop().unwrap_or_default())
    }

    /// Reads into new memory, after checking the size against the source.
    fn read(&self, offset: u64, len: u64) -> Result<Bytes> {
        check_range(offset, len, self.len()?)?;
        let mut bytes = Vec::new();
        grow(&mut bytes, len)?;
        self.read_at(offset, &mut bytes)?;
        Ok(bytes.into())
    }

    /// Whether reading it whole verifies a checksum, which reading it in parts does not.
    fn has_checksum(&self) -> bool {
        false
    }

    fn is_remote(&self) -> bool {
        self.access() == Access::Remote
    }

    /// Fails with `Changed` if what was read before may differ from what is there now. It costs at
    /// most one system call. A remote source asks its server, unless that has just answered.
    fn confirm(&self) -> Result<()> {
        Ok(())
    }

    /// Gives up descriptors and locks. Later reads may fail.
    fn close(&self) {}
}

/// Fails unless `len` bytes at `offset` lie inside a source of `size` bytes.
pub fn check_range(offset: u64, len: u64, size: u64) -> Result<()> {
    let inside = offset.checked_add(len).is_some_and(|end| end <= size);
    ensure!(inside, Corrupt, "cut off or damaged: {len} bytes at offset {offset} pass the end at {size}");
    Ok(())
}

/// Makes `buffer` at least `len` long, without keeping its contents.
pub(super) fn grow(buffer: &mut Vec<u8>, len: u64) -> Result<usize> {
    let len = usize::try_from(len).unwrap_or(usize::MAX);
    if buffer.len() < len {
        // Room to spare saves a reused buffer from growing for each slightly larger chunk.
        *buffer = zeroed_vec(if buffer.is_empty() { len } else { len.saturating_add(len / 8) })?;
    }
    Ok(len)
}

/// [`ByteSource::read_all`] for a source that has its bytes in memory by then.
pub(super) fn copy_all(bytes: &[u8], buffer: &mut Vec<u8>) -> Result<usize> {
    let len = grow(buffer, bytes.len() as u64)?;
    buffer[..len].copy_from_slice(bytes);
    Ok(len)
}

/// Where the stored bytes of a chunk or a key are.
#[derive(Clone)]
pub struct Blob {
    pub source: Source,
    /// The offset and the length, or `None` for the whole source.
    pub range: Option<(u64, u64)>,
    /// Nobody has looked yet whether the source exists. If it does not, the chunk was never written.
    pub may_be_absent: bool,
}

impl Blob {
    pub fn range(source: &Source, offset: u64, len: u64) -> Self {
        Self { source: source.clone(), range: Some((offset, len)), may_be_absent: false }
    }

    pub fn whole(source: Source) -> Self {
        Self { source, range: None, may_be_absent: false }
    }

    pub fn span(&self) -> Span {
        self.range.map_or(Span::All, |(offset, len)| Span::Range { offset, len })
    }

    pub fn offset(&self) -> u64 {
        self.range.map_or(0, |(offset, _)| offset)
    }

    pub fn len(&self) -> Result<u64> {
        self.range.map_or_else(|| self.source.len(), |(_, len)| Ok(len))
    }

    /// Starts to read the blob. Waiting gives `None` if it is absent.
    pub fn fetch(&self) -> Pending<Option<Bytes>> {
        let (blob, started) = (self.clone(), self.source.request(self.span()));
        Pending::new(move || blob.unless_absent(started.map_or_else(|| blob.read_here(), Pending::wait)))
    }

    /// Turns the failure of a blob that may be absent, and is, into `None`.
    pub fn unless_absent<T>(&self, result: Result<T>) -> Result<Option<T>> {
        match result {
            Err(error) if self.may_be_absent && error.kind() == crate::ErrorKind::NotFound => Ok(None),
            other => other.map(Some),
        }
    }

    fn read_here(&self) -> Result<Bytes> {
        if let Some((offset, len)) = self.range {
            return self.source.read(offset, len);
        }
        let mut bytes = Vec::new();
        let len = self.source.read_all(&mut bytes)?;
        bytes.truncate(len);
        Ok(bytes.into())
    }
}
