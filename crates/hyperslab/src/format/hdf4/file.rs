//! The chain of data descriptors, which says where each element lies.

use std::collections::HashSet;
use std::fmt;
use std::ops::Range;

use bytes::Bytes;

use super::tag;
use crate::Result;
use crate::format::Input;
use crate::runtime::cache_size;
use crate::store::{Blob, Cursor, Origin, Source};

const FIRST_BLOCK: u64 = 4;
const BLOCK_HEADER: u64 = 6;
const DESCRIPTOR: u64 = 12;
/// The offset or length of an element that was never given space.
const UNSET: u32 = u32::MAX;
/// These two bits of a tag are `01` where the element is a header that says how it is stored.
const SPECIAL_MASK: u16 = 0xc000;
const SPECIAL: u16 = 0x4000;

/// Blocks of descriptors that lie closer than this on average cost less to fetch with the bytes
/// between them than one at a time: about that much arrives during a round trip.
const DENSE_SPACING: u64 = 1 << 20;
/// How many blocks show that a chain is dense, and will go on.
const BLOCKS_BEFORE_AHEAD: u64 = 4;
const MOST_AHEAD: u64 = 16 << 20;

/// What identifies an element.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key {
    pub tag: u16,
    pub reference: u16,
}

impl Key {
    /// An element keeps its key when its storage becomes special.
    pub fn new(tag: u16, reference: u16) -> Self {
        Self { tag: if tag & SPECIAL_MASK == SPECIAL { tag & !SPECIAL } else { tag }, reference }
    }

    pub fn parse(cursor: &mut Cursor) -> Result<Self> {
        Ok(Self::new(cursor.u16_be()?, cursor.u16_be()?))
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "element {} of tag {}", self.reference, self.tag)
    }
}

/// The first of `keys` with one of these tags.
pub fn first_of(keys: &[Key], tags: &[u16]) -> Option<Key> {
    keys.iter().copied().find(|key| tags.contains(&key.tag))
}

#[derive(Clone, Copy, Debug)]
pub struct Descriptor {
    pub key: Key,
    pub is_special: bool,
    pub offset: u64,
    pub len: u64,
}

impl Descriptor {
    pub fn range(&self) -> Range<u64> {
        self.offset..self.offset + self.len
    }
}

pub struct File {
    pub source: Source,
    pub origin: Origin,
    /// Sorted by key.
    descriptors: Vec<Descriptor>,
}

impl File {
    pub fn open(input: &Input) -> Result<Self> {
        let (mut descriptors, mut seen) = (Vec::new(), HashSet::new());
        let (mut block, mut room) = (FIRST_BLOCK, input.source.len()?);
        let mut fetched_to = 0;
        while block != 0 {
            if input.source.is_remote() && block >= fetched_to {
                fetched_to = fetch_ahead(&input.source, block, seen.len() as u64)?;
            }
            ensure!(seen.insert(block), Corrupt, "the chain of descriptors loops at offset {block}");
            block = read_block(&input.source, block, &mut room, &mut descriptors)
                .map_err(|error| error.at(format_args!("the descriptors at offset {block}")))?;
        }
        descriptors.sort_by_key(|descriptor| descriptor.key);
        descriptors.dedup_by_key(|descriptor| descriptor.key);
        Ok(Self { source: input.source.clone(), origin: input.origin.clone(), descriptors })
    }

    pub fn find(&self, key: Key) -> Option<&Descriptor> {
        let position = self.descriptors.binary_search_by_key(&key, |descriptor| descriptor.key);
        position.ok().map(|position| &self.descriptors[position])
    }

    pub fn require(&self, key: Key) -> Result<&Descriptor> {
        self.find(key).ok_or_else(|| error!(Corrupt, "{key} is missing"))
    }

    /// In the order of their reference numbers.
    pub fn with_tag(&self, tag: u16) -> &[Descriptor] {
        let rest = &self.descriptors[self.descriptors.partition_point(|other| other.key.tag < tag)..];
        &rest[..rest.partition_point(|other| other.key.tag == tag)]
    }

    pub fn blob(&self, descriptor: &Descriptor) -> Blob {
        Blob::range(&self.source, descriptor.offset, descriptor.len)
    }

    /// The bytes that the descriptors point to, fetched together.
    pub fn read_each(&self, descriptors: &[Descriptor]) -> Result<Vec<Bytes>> {
        // Descriptors may share bytes, but not so that a small file fills the memory.
        let (total, size) = (descriptors.iter().map(|each| each.len).sum::<u64>(), self.source.len()?);
        ensure!(
            total / 2 <= size,
            Corrupt,
            "cut off or damaged: {total} bytes of headers in a file of {size}"
        );
        self.source.metadata_many(&descriptors.iter().map(Descriptor::range).collect::<Vec<_>>())
    }

    /// Parses a small element that is stored as it is.
    pub fn parse<T>(&self, key: Key, parse: impl FnOnce(&mut Cursor) -> Result<T>) -> Result<T> {
        let descriptor = self.require(key)?;
        ensure!(!descriptor.is_special, Unsupported, "{key} has special storage");
        let bytes = self.source.metadata(descriptor.offset, descriptor.len);
        bytes
            .and_then(|bytes| parse(&mut Cursor::new(&bytes, descriptor.offset)))
            .map_err(|error| error.at(key))
    }

    pub fn contents(&self, key: Key) -> Result<Vec<u8>> {
        self.parse(key, |cursor| Ok(cursor.rest().to_vec()))
    }

    /// The members of a group of the older kind, which is a bare list of keys.
    pub fn list(&self, key: Key) -> Result<Vec<Key>> {
        self.parse(key, |cursor| (0..cursor.rest().len() / 4).map(|_| Key::parse(cursor)).collect())
    }
}

/// Each block says only where the next one is. The writer of a chunked file adds one every few
/// chunks, so this fetches twice the distance that `count` blocks have covered, and says where that ends.
fn fetch_ahead(source: &Source, block: u64, count: u64) -> Result<u64> {
    if count < BLOCKS_BEFORE_AHEAD || block / count > DENSE_SPACING {
        return Ok(block);
    }
    // The bytes wait in the cache, where they also serve the first reads of chunks.
    let most = MOST_AHEAD.min(cache_size() as u64 / 4);
    let len = (2 * block).min(most).min(source.len()?.saturating_sub(block));
    if len > 0 {
        source.metadata(block, len)?;
    }
    Ok(block + len)
}

/// Appends the descriptors of one block, and gives the offset of the next.
fn read_block(
    source: &Source,
    offset: u64,
    room: &mut u64,
    descriptors: &mut Vec<Descriptor>,
) -> Result<u64> {
    let header = source.metadata(offset, BLOCK_HEADER)?;
    let mut header = Cursor::new(&header, offset);
    let (count, next) = (u64::from(header.u16_be()?), header.u32_be()?);
    let entries = source.metadata(offset + BLOCK_HEADER, count * DESCRIPTOR)?;
    let left = room.checked_sub(BLOCK_HEADER + count * DESCRIPTOR);
    *room = left.ok_or_else(|| error!(Corrupt, "they overlap others"))?;
    let mut cursor = Cursor::new(&entries, offset + BLOCK_HEADER);
    for _ in 0..count {
        let (tag, reference) = (cursor.u16_be()?, cursor.u16_be()?);
        let (offset, len) = match (cursor.u32_be()?, cursor.u32_be()?) {
            (UNSET, _) | (_, UNSET | 0) => (0, 0),
            (offset, len) => (offset.into(), len.into()),
        };
        if tag > tag::UNUSED {
            let key = Key::new(tag, reference);
            descriptors.push(Descriptor { key, is_special: key.tag != tag, offset, len });
        }
    }
    Ok(next.into())
}
