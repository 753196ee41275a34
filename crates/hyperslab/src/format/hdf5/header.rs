//! Object headers, versions 1 and 2: the messages that describe a group, a data set or a type.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use smallvec::SmallVec;

use super::fields::{CHECKSUM_SIZE, Fields, verify};
use super::file::File;
use super::message::{self, Parse, flag, kind};
use crate::Result;

/// Most headers are shorter than this, so one read gets them.
pub const FIRST_READ: u64 = 512;

/// Flags of a version 2 header.
pub const ORDER_TRACKED: u8 = 0x04;
pub const HAS_PHASE_CHANGE: u8 = 0x10;
pub const HAS_TIMES: u8 = 0x20;

/// What we leave at the address of a deleted object. No other object then gets that address, so a
/// handle or a reference that outlives the object finds nothing in its place.
pub const TOMBSTONE: [u8; 8] = *b"\0DELETED";

pub struct Header {
    pub address: u64,
    pub version: u8,
    /// Zero in version 1.
    pub flags: u8,
    pub chunks: SmallVec<[HeaderChunk; 3]>,
    entries: Vec<MessageSite>,
}

/// The first block of a header, or a continuation block.
pub struct HeaderChunk {
    pub address: u64,
    /// All of it, with its prefix and its checksum.
    pub bytes: Bytes,
    /// The part of `bytes` that holds messages.
    pub messages: Range<usize>,
}

struct MessageSite {
    kind: u16,
    flags: u8,
    creation_order: u16,
    chunk: usize,
    body: Range<usize>,
}

/// One message as it is stored, null and continuation messages included.
#[derive(Clone, Copy)]
pub struct Message<'a> {
    pub kind: u16,
    pub flags: u8,
    pub creation_order: u16,
    /// Which of the header's chunks holds it.
    pub chunk: usize,
    /// The address of `body`, which follows a prefix of [`Header::message_prefix`] bytes.
    pub address: u64,
    pub body: &'a [u8],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ObjectKind {
    Group,
    Dataset,
    Datatype,
}

impl Header {
    pub fn load(file: &File, address: u64) -> Result<Arc<Self>> {
        file.cached(address..address, || {
            let header = Self::read(file, address)?;
            let bytes = header.chunks.iter().map(|chunk| chunk.bytes.len()).sum::<usize>();
            let entries = header.entries.capacity() * size_of::<MessageSite>();
            Ok((header, bytes + entries))
        })
    }

    /// Has a remote file fetch the start of several headers in one round trip.
    pub fn prefetch(file: &File, addresses: &[u64]) -> Result<()> {
        file.prefetch(addresses.iter().map(|&address| (address, FIRST_READ)))
    }

    fn read(file: &File, address: u64) -> Result<Self> {
        let head = file.read_up_to(address, FIRST_READ)?;
        ensure!(!head.starts_with(&TOMBSTONE), Name, "it has been deleted");
        let mut fields = file.fields(&head, address);
        let (version, flags, size) = parse_prefix(&mut fields)?;
        let mut header =
            Self { address, version, flags, chunks: SmallVec::new(), entries: Vec::with_capacity(16) };
        let start = fields.position();
        let len = size.saturating_add((start + header.trailer()) as u64);
        let bytes =
            if len <= head.len() as u64 { head.slice(..len as usize) } else { file.read(address, len)? };
        header.add_chunk(file, address, bytes, start)?;
        header.follow_continuations(file)?;
        Ok(header)
    }

    fn follow_continuations(&mut self, file: &File) -> Result<()> {
        let (mut seen, mut total) = (0, 0u64);
        while seen < self.entries.len() {
            let pointers = self.messages().skip(seen).filter(|message| message.kind == kind::CONTINUATION);
            let place = |message: Message| {
                let mut fields = file.fields(message.body, message.address);
                Ok((fields.defined_address()?, fields.length()?))
            };
            let places = pointers.map(place).collect::<Result<Vec<_>>>()?;
            seen = self.entries.len();
            file.prefetch(places.iter().copied())?;
            for (address, len) in places {
                let bytes = file.read(address, len)?;
                // Chunks never overlap, so more bytes than the file has mean a loop.
                total += len;
                let repeats =
                    total > file.end()? || self.chunks.iter().take(64).any(|c| c.address == address);
                ensure!(
                    !repeats,
                    Corrupt,
                    "the object header at offset {} continues in a loop",
                    self.address
                );
                let mut fields = file.fields(&bytes, address);
                if self.version == 2 {
                    fields.signature(b"OCHK", "object header continuation")?;
                }
                let start = fields.position();
                self.add_chunk(file, address, bytes, start)?;
            }
        }
        Ok(())
    }

    fn add_chunk(&mut self, file: &File, address: u64, bytes: Bytes, start: usize) -> Result<()> {
        if self.version == 2 {
            verify(&bytes, address, "object header")?;
        }
        let end = bytes.len() - self.trailer();
        let mut fields = file.fields(&bytes[..end], address);
        fields.skip(start)?;
        while fields.rest().len() >= self.message_prefix() {
            let kind = if self.version == 1 { fields.u16_le()? } else { fields.u8()?.into() };
            let (size, flags) = (usize::from(fields.u16_le()?), fields.u8()?);
            let creation_order = match self.version {
                1 => fields.skip(3).map(|()| 0)?,
                _ if self.flags & ORDER_TRACKED != 0 => fields.u16_le()?,
                _ => 0,
            };
            let body = fields.position()..fields.position() + size;
            fields.skip(size)?;
            self.entries.push(MessageSite { kind, flags, creation_order, chunk: self.chunks.len(), body });
        }
        self.chunks.push(HeaderChunk { address, bytes, messages: start..end });
        Ok(())
    }

    fn trailer(&self) -> usize {
        if self.version == 1 { 0 } else { CHECKSUM_SIZE }
    }

    /// The bytes before the body of each message.
    pub fn message_prefix(&self) -> usize {
        match self.version {
            1 => 8,
            _ if self.flags & ORDER_TRACKED != 0 => 6,
            _ => 4,
        }
    }

    pub fn messages(&self) -> impl Iterator<Item = Message<'_>> {
        self.entries.iter().map(|entry| self.message_of(entry))
    }

    /// The messages of one kind.
    pub fn all(&self, kind: u16) -> impl Iterator<Item = Message<'_>> {
        self.entries.iter().filter(move |entry| entry.kind == kind).map(|entry| self.message_of(entry))
    }

    pub fn find(&self, kind: u16) -> Option<Message<'_>> {
        self.all(kind).next()
    }

    fn message_of(&self, entry: &MessageSite) -> Message<'_> {
        let (&MessageSite { kind, flags, creation_order, chunk, .. }, holder) =
            (entry, &self.chunks[entry.chunk]);
        let address = holder.address + entry.body.start as u64;
        Message { kind, flags, creation_order, chunk, address, body: &holder.bytes[entry.body.clone()] }
    }

    /// The body of one of this header's messages, or of the message that it shares.
    pub fn body(&self, file: &File, message: Message) -> Result<Bytes> {
        if message.flags & flag::SHARED != 0 {
            return message::shared::resolve(file, message.kind, file.fields(message.body, message.address));
        }
        Ok(self.chunks[message.chunk].bytes.slice_ref(message.body))
    }

    /// Parses the first message of a kind, shared or not.
    pub fn get<M: Parse>(&self, file: &File) -> Result<Option<M>> {
        let parse = |message: Message| {
            message::parse(file, message.flags & flag::SHARED != 0, message.body, message.address)
        };
        self.find(M::KIND).map(parse).transpose()
    }

    pub fn require<M: Parse>(&self, file: &File) -> Result<M> {
        let missing = || error!(Corrupt, "the object header at offset {} has no {}", self.address, M::NAME);
        self.get(file)?.ok_or_else(missing)
    }

    /// Fails if a message that we do not know says that the object cannot be read without it.
    pub fn check_readable(&self) -> Result<()> {
        let is_needed =
            |entry: &&MessageSite| entry.kind > kind::NEWEST && entry.flags & flag::FAIL_IF_UNKNOWN != 0;
        let Some(MessageSite { kind, .. }) = self.entries.iter().find(is_needed) else { return Ok(()) };
        bail!(
            Unsupported,
            "the object header at offset {} needs a message of the unknown type {kind}",
            self.address
        )
    }

    pub fn object_kind(&self) -> Result<ObjectKind> {
        let has = |kind| self.entries.iter().any(|entry| entry.kind == kind);
        if has(kind::SYMBOL_TABLE) || has(kind::LINK_INFO) {
            return Ok(ObjectKind::Group);
        }
        ensure!(has(kind::DATATYPE), Corrupt, "the object at offset {} is of no known kind", self.address);
        Ok(if has(kind::DATASPACE) { ObjectKind::Dataset } else { ObjectKind::Datatype })
    }
}

/// The version, the flags, and the size of the first chunk's messages.
fn parse_prefix(fields: &mut Fields) -> Result<(u8, u8, u64)> {
    if !fields.rest().starts_with(b"OHDR") {
        let address = fields.offset();
        ensure!(fields.u8()? == 1, Corrupt, "there is no object header at offset {address}");
        // A reserved byte, and the counts of messages and of links.
        fields.skip(7)?;
        let size = fields.u32_le()?;
        return fields.skip(4).map(|()| (1, 0, size.into()));
    }
    fields.skip(4)?;
    let (version, flags) = (fields.version(2, 2, "object header")?, fields.u8()?);
    fields.skip(if flags & HAS_TIMES != 0 { 16 } else { 0 })?;
    fields.skip(if flags & HAS_PHASE_CHANGE != 0 { 4 } else { 0 })?;
    Ok((version, flags, fields.uint(1 << (flags & 3))?))
}
