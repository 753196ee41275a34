//! The fields that all structures are made of: addresses, lengths, names, signatures and checksums.

use std::ops::{Deref, DerefMut};

use crate::Result;
use crate::codec::checksum::lookup3;
use crate::store::Cursor;

pub const CHECKSUM_SIZE: usize = 4;

/// How many bytes a file gives to an address and to a length.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Widths {
    pub address: usize,
    pub length: usize,
}

/// A cursor that knows the file's widths. Numbers are little-endian.
#[derive(Clone)]
pub struct Fields<'a> {
    cursor: Cursor<'a>,
    pub widths: Widths,
}

impl<'a> Fields<'a> {
    /// `address` is where `bytes` lie, for messages.
    pub fn new(bytes: &'a [u8], address: u64, widths: Widths) -> Self {
        Self { cursor: Cursor::new(bytes, address), widths }
    }

    /// An unsigned number of `width` bytes.
    #[inline]
    pub fn uint(&mut self, width: usize) -> Result<u64> {
        let bytes = self.take(width)?;
        let fits = bytes.iter().skip(8).all(|&byte| byte == 0);
        ensure!(fits, Corrupt, "the number before offset {} passes 64 bits", self.offset());
        Ok(little_endian(bytes))
    }

    /// A number of `width` bytes, or `None` where all its bits are set.
    #[inline]
    pub fn optional(&mut self, width: usize) -> Result<Option<u64>> {
        if self.rest().get(..width).is_some_and(|bytes| bytes.iter().all(|&byte| byte == 0xff)) {
            return self.skip(width).map(|()| None);
        }
        self.uint(width).map(Some)
    }

    /// An address, or `None` for the undefined address.
    #[inline]
    pub fn address(&mut self) -> Result<Option<u64>> {
        self.optional(self.widths.address)
    }

    pub fn defined_address(&mut self) -> Result<u64> {
        self.address()?
            .ok_or_else(|| error!(Corrupt, "the address before offset {} is undefined", self.offset()))
    }

    #[inline]
    pub fn length(&mut self) -> Result<u64> {
        self.uint(self.widths.length)
    }

    /// As many bytes as a field of the file says.
    pub fn bytes(&mut self, len: u64) -> Result<&'a [u8]> {
        self.take(usize::try_from(len).unwrap_or(usize::MAX))
    }

    /// `len` bytes, and the padding after them up to a multiple of `alignment`.
    #[inline]
    pub fn padded(&mut self, len: usize, alignment: usize) -> Result<&'a [u8]> {
        let bytes = self.take(len)?;
        let padding = (len.next_multiple_of(alignment) - len).min(self.rest().len());
        self.skip(padding).map(|()| bytes)
    }

    /// Text that ends in a NUL, which with it is padded to a multiple of `alignment`.
    pub fn terminated(&mut self, alignment: usize) -> Result<String> {
        let len = until_nul(self.rest()).len();
        self.padded(len + 1, alignment).map(|bytes| text(until_nul(bytes)))
    }

    pub fn signature(&mut self, signature: &[u8; 4], what: &str) -> Result<()> {
        let offset = self.offset();
        ensure!(self.array()? == *signature, Corrupt, "the {what} at offset {offset} has no signature");
        Ok(())
    }

    /// A version byte, which must lie between `oldest` and `newest`.
    #[inline]
    pub fn version(&mut self, oldest: u8, newest: u8, what: &str) -> Result<u8> {
        let (offset, version) = (self.offset(), self.u8()?);
        let known = (oldest..=newest).contains(&version);
        ensure!(known, Unsupported, "the {what} at offset {offset} has the unknown version {version}");
        Ok(version)
    }
}

impl<'a> Deref for Fields<'a> {
    type Target = Cursor<'a>;

    fn deref(&self) -> &Cursor<'a> {
        &self.cursor
    }
}

impl DerefMut for Fields<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.cursor
    }
}

/// The number in the first eight of `bytes`, or in all if there are fewer.
#[inline]
pub fn little_endian(bytes: &[u8]) -> u64 {
    match bytes.first_chunk() {
        Some(word) => u64::from_le_bytes(*word),
        None => bytes.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte)),
    }
}

/// The fewest bytes that hold `number`.
pub fn width_of(number: u64) -> usize {
    number.checked_ilog2().unwrap_or(0) as usize / 8 + 1
}

pub fn until_nul(bytes: &[u8]) -> &[u8] {
    &bytes[..memchr::memchr(0, bytes).unwrap_or(bytes.len())]
}

pub fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

/// Checks a structure whose last four bytes are the checksum of the rest.
pub fn verify(block: &[u8], address: u64, what: &str) -> Result<()> {
    let intact =
        block.split_last_chunk().is_some_and(|(body, sum)| lookup3(body) == u32::from_le_bytes(*sum));
    ensure!(
        intact || cfg!(fuzzing) && block.len() >= CHECKSUM_SIZE,
        Corrupt,
        "the {what} at offset {address} fails its checksum"
    );
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_of_every_width() {
        for address in [2, 4, 8, 16] {
            let mut bytes = vec![0xff; address];
            bytes.extend([7, 1].into_iter().chain([0; 14]).take(address));
            let mut fields = Fields::new(&bytes, 0, Widths { address, length: 8 });
            assert_eq!(fields.address().unwrap(), None);
            assert_eq!(fields.address().unwrap(), Some(263));
            assert!(fields.address().is_err());
        }
    }

    #[test]
    fn a_wide_number_is_not_cut_short() {
        assert!(Fields::new(&[1; 16], 0, Widths { address: 16, length: 16 }).length().is_err());
    }
}
