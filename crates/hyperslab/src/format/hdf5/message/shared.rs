//! Shared messages, which lie in another object's header (committed types) or in a file-wide heap.

use bytes::Bytes;

use super::{flag, kind};
use crate::Result;
use crate::format::hdf5::fields::{CHECKSUM_SIZE, Fields};
use crate::format::hdf5::file::File;
use crate::format::hdf5::header::Header;
use crate::format::hdf5::heap::fractal::FractalHeap;

const IN_HEAP: u8 = 1;

/// The body of the message of type `kind` that `pointer` refers to.
pub fn resolve(file: &File, kind: u16, pointer: Fields) -> Result<Bytes> {
    follow(file, kind, pointer, true)
}

fn follow(file: &File, kind: u16, mut pointer: Fields, may_chain: bool) -> Result<Bytes> {
    let (version, place) = (pointer.version(1, 3, "shared message")?, pointer.u8()?);
    if version == 1 {
        pointer.skip(6 + file.widths().length)?;
    } else if place == IN_HEAP {
        return from_heap(file, kind, pointer.take(8)?);
    }
    let address = pointer.defined_address()?;
    let header = Header::load(file, address)?;
    let missing = || error!(Corrupt, "the object at offset {address} lacks a message that it should share");
    let message = header.find(kind).ok_or_else(missing)?;
    if message.flags & flag::SHARED == 0 {
        return header.body(file, message);
    }
    ensure!(may_chain, Corrupt, "the shared messages at offset {address} refer to each other");
    follow(file, kind, file.fields(message.body, message.address), false)
}

/// The message with this ID in the heap of shared messages of type `kind`.
pub fn from_heap(file: &File, kind: u16, id: &[u8]) -> Result<Bytes> {
    const WHAT: &str = "shared message table";
    let table = file.superblock.shared_messages;
    let (address, count) =
        table.ok_or_else(|| error!(Corrupt, "a message is shared, but there is no {WHAT}"))?;
    let index_size = 14 + 2 * file.widths().address;
    let block =
        file.checksummed(address, (4 + usize::from(count) * index_size + CHECKSUM_SIZE) as u64, WHAT)?;
    let mut fields = file.fields(&block, address);
    fields.signature(b"SMTB", WHAT)?;
    let bit = if kind == kind::OLD_FILL_VALUE { kind::FILL_VALUE } else { kind };
    for _ in 0..count {
        fields.skip(2)?;
        let kinds = fields.u16_le()?;
        fields.skip(10 + file.widths().address)?;
        if let Some(heap) = fields.address()?
            && kinds.checked_shr(bit.into()).is_some_and(|kinds| kinds & 1 != 0)
        {
            return FractalHeap::load(file, heap)?.object(file, id);
        }
    }
    bail!(Corrupt, "the {WHAT} at offset {address} has no index for messages of type {kind}")
}
