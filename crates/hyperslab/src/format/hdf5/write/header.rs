//! Edits the messages of an object header. All edits to one object become live in one patch.
//!
//! The first chunk never moves, since links and references hold its address. Messages that do not
//! fit it go to one new continuation chunk.

use std::sync::Arc;

use bytes::Bytes;

use super::disk::Disk;
use super::encoder::{Encoder, reseal};
use super::heap::global;
use super::space::Extent;
use crate::Result;
use crate::format::hdf5::fields::{CHECKSUM_SIZE, Widths, little_endian};
use crate::format::hdf5::header::{HAS_PHASE_CHANGE, HAS_TIMES, Header, ORDER_TRACKED};
use crate::format::hdf5::heap::global::HeapId;
use crate::format::hdf5::message::{flag, kind};

pub const ORDER_INDEXED: u8 = 0x08;
/// The longest body of a message, whether or not it is padded.
pub const MAX_BODY: usize = 0xfff8;

const NULL: u16 = 0;
/// The message may be listed in the file's index of shared messages.
pub const SHAREABLE: u8 = 0x40;
const SIZE_TAKES_FOUR_BYTES: u8 = 2;
const NEW_FLAGS: u8 = ORDER_TRACKED | ORDER_INDEXED | SIZE_TAKES_FOUR_BYTES;
/// Room in a new header for a few attributes or links.
const SPARE: usize = 192;
const DEFAULT_MAX_COMPACT: usize = 8;

#[derive(Clone)]
pub struct Message {
    pub kind: u16,
    pub flags: u8,
    pub creation_order: u16,
    pub body: Bytes,
}

impl Message {
    pub fn new(kind: u16, body: impl Into<Bytes>) -> Self {
        Self { kind, flags: 0, creation_order: 0, body: body.into() }
    }
}

/// Fails for a message that other objects may share, whose index we do not keep.
pub fn check_unshared(flags: u8) -> Result<()> {
    let is_own = flags & (flag::SHARED | SHAREABLE) == 0;
    ensure!(is_own, Unsupported, "a message that the file shares between objects is not changed");
    Ok(())
}

pub fn check_understood(header: &Header) -> Result<()> {
    match header.messages().find(|message| message.kind > kind::NEWEST) {
        Some(message) => {
            bail!(Unsupported, "an object with a message of the unknown type {} is not changed", message.kind)
        }
        None => Ok(()),
    }
}

/// An object's messages, without those that only pad or continue the header.
pub struct Editor {
    pub messages: Vec<Message>,
    /// Space that is dead once the edits are live.
    pub freed: Vec<Extent>,
    /// Objects of the global heap that are dead then.
    pub orphans: Vec<HeapId>,
    stored: Option<Arc<Header>>,
    widths: Widths,
}

impl Editor {
    /// For an object that does not exist yet. It tracks the order of its attributes.
    pub fn new(widths: Widths, messages: Vec<Message>) -> Self {
        Self { messages, freed: Vec::new(), orphans: Vec::new(), stored: None, widths }
    }

    pub fn open(disk: Disk, address: u64) -> Result<Self> {
        let header = Header::load(disk.file, address)?;
        check_understood(&header)?;
        let messages = header.messages().filter(|message| !matches!(message.kind, NULL | kind::CONTINUATION));
        let messages = messages.map(|message| Message {
            kind: message.kind,
            flags: message.flags,
            creation_order: message.creation_order,
            body: header.chunks[message.chunk].bytes.slice_ref(message.body),
        });
        Ok(Self { stored: Some(header.clone()), ..Self::new(disk.file.widths(), messages.collect()) })
    }

    /// Version 1 has no checksums, and no dense storage for attributes.
    pub fn is_old(&self) -> bool {
        self.stored.as_ref().is_some_and(|header| header.version == 1)
    }

    pub fn flags(&self) -> u8 {
        self.stored.as_ref().map_or(NEW_FLAGS, |header| header.flags)
    }

    /// The most attributes that the header itself is meant to hold.
    pub fn max_compact_attributes(&self) -> usize {
        let Some(header) = self.stored.as_ref().filter(|header| header.flags & HAS_PHASE_CHANGE != 0) else {
            return DEFAULT_MAX_COMPACT;
        };
        let position = if header.flags & HAS_TIMES != 0 { 22 } else { 6 };
        little_endian(&header.chunks[0].bytes[position..][..2]) as usize
    }

    /// The most links that the header itself is meant to hold.
    pub fn max_compact_links(&self) -> usize {
        match self.find(super::group::GROUP_INFO).map(|message| &message.body[..]) {
            Some([_, flags, low, high, ..]) if flags & 1 != 0 => u16::from_le_bytes([*low, *high]).into(),
            _ => DEFAULT_MAX_COMPACT,
        }
    }

    pub fn find(&self, kind: u16) -> Option<&Message> {
        self.messages.iter().find(|message| message.kind == kind)
    }

    /// Replaces the body of the first message of a kind, or adds such a message.
    pub fn set(&mut self, kind: u16, body: Vec<u8>) -> Result<()> {
        match self.messages.iter_mut().find(|message| message.kind == kind) {
            Some(message) => check_unshared(message.flags).map(|()| message.body = body.into())?,
            None => self.messages.push(Message::new(kind, body)),
        }
        Ok(())
    }

    /// Overwrites some bytes of the first message of a kind.
    pub fn overwrite(&mut self, kind: u16, position: usize, bytes: &[u8]) -> Result<()> {
        let mut body = self.find(kind).map(|message| message.body.to_vec()).unwrap_or_default();
        check_unshared(self.find(kind).map_or(0, |message| message.flags))?;
        let field = body.get_mut(position..position + bytes.len());
        field
            .ok_or_else(|| error!(Corrupt, "the message of type {kind} is too short"))?
            .copy_from_slice(bytes);
        self.set(kind, body)
    }

    /// Makes the edits live, or writes the new object. Returns its address.
    pub fn commit(mut self, disk: Disk) -> Result<u64> {
        let Some(header) = self.stored.clone() else { return disk.append(&self.encode_new()?) };
        if !self.patch_in_place(disk, &header)? {
            let first = &header.chunks[0];
            disk.patch(first.address, &first.bytes, &self.lay_out(disk, &header)?)?;
            let continuations = header.chunks[1..].iter();
            self.freed.extend(
                continuations.map(|chunk| Extent { address: chunk.address, len: chunk.bytes.len() as u64 }),
            );
        }
        disk.release(self.freed);
        global::delete(disk, self.orphans).map(|()| header.address)
    }

    pub fn encode_new(&self) -> Result<Vec<u8>> {
        let room = self.messages.iter().map(|message| self.size(message.body.len())).sum::<usize>() + SPARE;
        let mut out = Encoder::new(self.widths);
        out.bytes(b"OHDR").u8(2).u8(NEW_FLAGS).u32(room as u32);
        self.fill_chunk(&mut out, &self.messages, room)?;
        Ok(out.checksum().finish())
    }

    /// The short way, where only bodies changed, in one chunk, and kept their sizes.
    fn patch_in_place(&self, disk: Disk, header: &Header) -> Result<bool> {
        let old: Vec<_> =
            header.messages().filter(|old| !matches!(old.kind, NULL | kind::CONTINUATION)).collect();
        let pairs = || old.iter().zip(&self.messages);
        let alike = old.len() == self.messages.len()
            && pairs().all(|(old, new)| {
                (old.kind, old.flags, old.creation_order, old.body.len())
                    == (new.kind, new.flags, new.creation_order, new.body.len())
            });
        let changed: Vec<_> = pairs().filter(|(old, new)| old.body != new.body).collect();
        let chunk = changed.first().map_or(0, |(old, _)| old.chunk);
        if !alike || changed.iter().any(|(old, _)| old.chunk != chunk) {
            return Ok(false);
        }
        let chunk = &header.chunks[chunk];
        let mut bytes = chunk.bytes.to_vec();
        for (old, new) in changed {
            bytes[(old.address - chunk.address) as usize..][..new.body.len()].copy_from_slice(&new.body);
        }
        if !self.is_old() {
            reseal(&mut bytes);
        }
        disk.patch(chunk.address, &chunk.bytes, &bytes).map(|()| true)
    }

    /// Writes a continuation chunk if one is needed, and returns what the first chunk is to become.
    fn lay_out(&self, disk: Disk, header: &Header) -> Result<Vec<u8>> {
        let first = &header.chunks[0];
        let room = first.messages.len();
        let sizes: Vec<usize> = self.messages.iter().map(|message| self.size(message.body.len())).collect();
        let (mut inside, mut count) = (self.messages.clone(), 0);
        if sizes.iter().sum::<usize>() > room {
            let left = room.checked_sub(self.size(self.widths.address + self.widths.length));
            let mut left =
                left.ok_or_else(|| error!(Unsupported, "the object's header has no room to grow"))?;
            let kept = sizes.iter().map_while(|&size| left.checked_sub(size).map(|rest| left = rest)).count();
            let mut out = disk.encoder();
            out.bytes(if self.is_old() { b"" } else { b"OCHK" });
            count += self.fill_chunk(&mut out, &inside.split_off(kept), sizes[kept..].iter().sum())?;
            let chunk = if self.is_old() { out.finish() } else { out.checksum().finish() };
            let pointer = disk.encoder().address(disk.append(&chunk)?).length(chunk.len() as u64).finish();
            inside.push(Message::new(kind::CONTINUATION, pointer));
        }
        let mut out = disk.encoder();
        count += self.fill_chunk(out.bytes(&first.bytes[..first.messages.start]), &inside, room)?;
        if !self.is_old() {
            debug_assert_eq!(out.len() + CHECKSUM_SIZE, first.bytes.len());
            return Ok(out.checksum().finish());
        }
        let count = u16::try_from(count).map_err(|_| error!(Limit, "the object's header is full"))?;
        let mut bytes = out.finish();
        bytes[2..4].copy_from_slice(&count.to_le_bytes());
        Ok(bytes)
    }

    /// Adds messages, and null ones up to `room` bytes. Returns the number of both.
    fn fill_chunk(&self, out: &mut Encoder, messages: &[Message], room: usize) -> Result<usize> {
        let (end, prefix) = (out.len() + room, self.size(0));
        messages.iter().try_for_each(|message| self.encode(out, message))?;
        let mut count = messages.len();
        while let Some(left) = (end - out.len()).checked_sub(prefix) {
            // A chunk may have a gap or null messages, but not both.
            let len =
                if left > MAX_BODY { MAX_BODY / 16 * 8 } else { left / self.alignment() * self.alignment() };
            self.encode(out, &Message::new(NULL, vec![0; len]))?;
            count += 1;
        }
        out.pad_to(end);
        Ok(count)
    }

    fn encode(&self, out: &mut Encoder, message: &Message) -> Result<()> {
        let (start, len) = (out.len(), message.body.len().next_multiple_of(self.alignment()));
        let len = u16::try_from(len)
            .map_err(|_| error!(Limit, "{len} bytes pass HDF5's limit for a header message"))?;
        out.uint(message.kind.into(), if self.is_old() { 2 } else { 1 }).u16(len).u8(message.flags);
        if self.flags() & ORDER_TRACKED != 0 {
            out.u16(message.creation_order);
        }
        out.pad_to(start + self.size(0)).bytes(&message.body).pad_to(start + self.size(len.into()));
        Ok(())
    }

    fn alignment(&self) -> usize {
        if self.is_old() { 8 } else { 1 }
    }

    /// The bytes of a message with a body of `len` bytes.
    fn size(&self, len: usize) -> usize {
        self.stored.as_ref().map_or(6, |header| header.message_prefix())
            + len.next_multiple_of(self.alignment())
    }
}
