//! The list of holes that one session leaves for the next, in the last bytes of the file.
//!
//! Nothing in the file points to the list, so to libhdf5 both it and the holes are space that was
//! lost, which it never hands out. The list therefore stays true whatever libhdf5 does, and is
//! merely not found once something has been appended. It holds its own address, so that a file
//! which is stored inside another does not lend its list to that one.

use super::space::Extent;
use crate::Result;
use crate::codec::checksum::lookup3;
use crate::format::hdf5::file::File;
use crate::store::Cursor;

const SIGNATURE: &[u8; 8] = b"HSLBFREE";
const HOLE_SIZE: u64 = 16;
/// After the holes come the list's address, the signature and a checksum.
const TRAILER_SIZE: u64 = 20;
/// The signature and the checksum, without which there is no list.
pub const SEAL_SIZE: usize = 12;

/// The list is padded with empty holes, so that it ends where a page of the file does.
pub fn encode(address: u64, holes: impl Iterator<Item = Extent>, page_size: u64) -> Vec<u8> {
    let mut bytes: Vec<u8> =
        holes.flat_map(|hole| [hole.address, hole.len]).flat_map(u64::to_le_bytes).collect();
    let end = (address + bytes.len() as u64 + TRAILER_SIZE).next_multiple_of(page_size);
    bytes.resize((end - TRAILER_SIZE - address) as usize, 0);
    bytes.extend(address.to_le_bytes().into_iter().chain(*SIGNATURE));
    bytes.extend(lookup3(&bytes).to_le_bytes());
    bytes
}

/// The list that ends the file, if one does: where it lies, and its holes.
pub fn find(file: &File) -> Result<Option<(Extent, Vec<Extent>)>> {
    let end = file.end()?;
    let Some(trailer_address) = end.checked_sub(TRAILER_SIZE) else { return Ok(None) };
    let trailer = file.read(trailer_address, TRAILER_SIZE)?;
    let mut fields = Cursor::new(&trailer, trailer_address);
    let (address, signature, checksum) = (fields.u64_le()?, fields.array()?, fields.u32_le()?);
    if signature != *SIGNATURE || address > trailer_address {
        return Ok(None);
    }
    let place = Extent { address, len: end - address };
    let bytes = file.read(address, place.len - 4)?;
    if lookup3(&bytes) != checksum {
        return Ok(None);
    }
    let mut fields = Cursor::new(&bytes, address);
    let holes = (0..(trailer_address - address) / HOLE_SIZE)
        .map(|_| Ok(Extent { address: fields.u64_le()?, len: fields.u64_le()? }));
    Ok(Some((place, holes.collect::<Result<_>>()?)))
}
