//! How the bytes of an element are stored.
//!
//! There are three layers, and each may be left out: chunks, then compression, then extents (linked
//! blocks or an external file). A layer asks the one below for a [`Blob`], so every mix follows.

mod chunked;
mod coder;
mod columns;
mod linked;
mod repeated;
mod segments;
mod stream;

use std::sync::Arc;

use bytes::Bytes;
pub use repeated::Repeated;

use self::chunked::Chunked;
use self::columns::Columns;
use self::stream::Stream;
use super::file::{Descriptor, File, Key};
use super::tag;
use crate::Result;
use crate::codec::{Codec, Pipeline};
use crate::layout::{Body, Encoding, Layout, Order};
use crate::runtime::cache_size;
use crate::store::{Blob, Cursor, check_range};

/// The kinds of special element.
const LINKED: u16 = 1;
const EXTERNAL: u16 = 2;
const COMPRESSED: u16 = 3;
const CHUNKED: u16 = 5;

/// A stream up to this size, and up to this share of the cache, is decoded whole and cached.
const LARGEST_WHOLE_STREAM: u64 = 64 << 20;
const SHARE_OF_CACHE: usize = 4;

pub enum Storage {
    Unwritten,
    Plain(Blob),
    /// `len` is the decoded length.
    Coded {
        codec: Arc<dyn Codec>,
        coded: Blob,
        len: u64,
    },
    Chunked(Chunked),
}

impl Storage {
    /// An element that has no descriptor was never written.
    pub fn of(file: &Arc<File>, key: Key) -> Result<Self> {
        let Some(descriptor) = file.find(key) else { return Ok(Self::Unwritten) };
        Self::with_header(file, descriptor, &header(file, descriptor)?)
    }

    /// `header` is the contents of a special element, and is not looked at for any other.
    fn with_header(file: &Arc<File>, descriptor: &Descriptor, header: &[u8]) -> Result<Self> {
        let cursor = &mut Cursor::new(header, descriptor.offset);
        let kind = if descriptor.is_special { cursor.u16_be()? } else { 0 };
        let storage = match kind {
            COMPRESSED => Self::compressed(file, cursor),
            CHUNKED => Chunked::parse(file, cursor).map(Self::Chunked),
            _ => extents(file, descriptor, header).map(|blob| blob.map_or(Self::Unwritten, Self::Plain)),
        };
        storage.map_err(|error| error.at(descriptor.key))
    }

    fn compressed(file: &File, cursor: &mut Cursor) -> Result<Self> {
        let (_version, len) = (cursor.u16_be()?, u64::from(cursor.u32_be()?));
        if len == 0 {
            return Ok(Self::Unwritten);
        }
        let descriptor = file.require(Key::new(tag::COMPRESSED, cursor.u16_be()?))?;
        let coded = extents(file, descriptor, &header(file, descriptor)?)?;
        let coded = coded.ok_or_else(|| error!(Corrupt, "its compressed bytes are missing"))?;
        Ok(match coder::parse(cursor)? {
            Some(codec) => Self::Coded { codec, coded, len },
            None => Self::Plain(coded),
        })
    }

    /// The decoded length.
    pub fn len(&self) -> Result<u64> {
        match self {
            Self::Unwritten => Ok(0),
            Self::Plain(blob) => blob.len(),
            Self::Coded { len, .. } => Ok(*len),
            Self::Chunked(chunked) => Ok(chunked.len()),
        }
    }

    pub fn filters(&self) -> Vec<String> {
        match self {
            Self::Coded { codec, .. } => vec![codec.name()],
            Self::Chunked(chunked) => chunked.filters().names(),
            _ => Vec::new(),
        }
    }

    /// The decoded bytes, to be read by position.
    pub fn into_blob(self) -> Result<Option<Blob>> {
        match self {
            Self::Chunked(chunked) => chunked.flatten().map(Some),
            other => other.unchunked(),
        }
    }

    /// The records of a Vdata that is stored field by field, one after another.
    pub fn by_record(self, widths: Vec<usize>, records: u64) -> Result<Self> {
        let stored = match self {
            Self::Coded { codec, coded, len } => Some(Stream::blob(codec, coded, len, widths.len())),
            other => other.into_blob()?,
        };
        stored.map_or(Ok(Self::Unwritten), |stored| Columns::blob(stored, widths, records).map(Self::Plain))
    }

    fn unchunked(self) -> Result<Option<Blob>> {
        match self {
            Self::Unwritten => Ok(None),
            Self::Plain(blob) => Ok(Some(blob)),
            Self::Coded { codec, coded, len } => Ok(Some(Stream::blob(codec, coded, len, 1))),
            Self::Chunked(_) => bail!(Corrupt, "a part of a chunked element is itself chunked"),
        }
    }

    /// The layout of an array of `len` bytes, whose elements lie in this order.
    pub fn into_layout(self, shape: &[u64], len: u64, order: Order) -> Result<Layout> {
        let largest = LARGEST_WHOLE_STREAM.min((cache_size() / SHARE_OF_CACHE) as u64);
        Ok(match self {
            Self::Coded { codec, coded, len: decoded } if decoded == len && len <= largest => {
                let encoding = Encoding { filters: Pipeline::new(vec![codec]), body: Body::Elements(order) };
                Layout::single(shape, Some(coded), encoding)
            }
            Self::Chunked(chunked) if order == Order::C && chunked.len() == len && chunked.tiles(shape) => {
                chunked.into_layout(shape)?
            }
            other => Layout::single(shape, other.into_blob()?, Encoding::plain(order)),
        })
    }
}

/// The first `len` bytes of a blob, read as metadata.
pub fn head(blob: Option<&Blob>, len: u64) -> Result<Bytes> {
    check_range(0, len, blob.map_or(Ok(0), Blob::len)?)?;
    blob.map_or(Ok(Bytes::new()), |blob| blob.source.metadata(blob.offset(), len))
}

fn header(file: &File, descriptor: &Descriptor) -> Result<Bytes> {
    if descriptor.is_special {
        file.source.metadata(descriptor.offset, descriptor.len)
    } else {
        Ok(Bytes::new())
    }
}

/// The lowest layer: bytes that lie in one place, in linked blocks or in another file.
fn extents(file: &File, descriptor: &Descriptor, header: &[u8]) -> Result<Option<Blob>> {
    let cursor = &mut Cursor::new(header, descriptor.offset);
    let blob = match descriptor.is_special.then(|| cursor.u16_be()).transpose()? {
        None => file.blob(descriptor),
        Some(LINKED) => linked::join(file, cursor)?,
        Some(EXTERNAL) => external(file, cursor)?,
        Some(kind) => bail!(Unsupported, "special storage of kind {kind} is not read here"),
    };
    Ok((blob.len()? > 0).then_some(blob))
}

fn external(file: &File, cursor: &mut Cursor) -> Result<Blob> {
    let (len, offset, name_len) = (cursor.u32_be()?, cursor.u32_be()?, cursor.u32_be()?);
    let name = String::from_utf8_lossy(cursor.take(name_len as usize)?);
    let name = name.trim_end_matches('\0');
    let open = || {
        let (source, _) = file.origin.resolve(name)?.open()?;
        source.len().map(|_| source)
    };
    let source = open().map_err(|error| error.at(format_args!("the external file {name}")))?;
    Ok(Blob::range(&source, offset.into(), len.into()))
}
