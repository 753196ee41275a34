//! Builds the bytes of a structure, field by field. It is the reverse of `Fields`.

use crate::codec::checksum::lookup3;
use crate::format::hdf5::fields::Widths;

pub struct Encoder {
    bytes: Vec<u8>,
    pub widths: Widths,
}

impl Encoder {
    /// No width is more than eight bytes.
    pub fn new(widths: Widths) -> Self {
        Self { bytes: Vec::new(), widths }
    }

    pub fn len(&self) -> usize {
        self.bytes.len()
    }

    pub fn bytes(&mut self, bytes: &[u8]) -> &mut Self {
        self.bytes.extend_from_slice(bytes);
        self
    }

    /// The low `width` bytes of a number.
    pub fn uint(&mut self, number: u64, width: usize) -> &mut Self {
        self.bytes(&number.to_le_bytes()[..width])
    }

    pub fn u8(&mut self, number: u8) -> &mut Self {
        self.bytes(&[number])
    }

    pub fn u16(&mut self, number: u16) -> &mut Self {
        self.bytes(&number.to_le_bytes())
    }

    pub fn u32(&mut self, number: u32) -> &mut Self {
        self.bytes(&number.to_le_bytes())
    }

    pub fn u64s(&mut self, numbers: &[u64]) -> &mut Self {
        numbers.iter().fold(self, |out, &number| out.uint(number, 8))
    }

    /// `None` is the undefined address.
    pub fn address(&mut self, address: impl Into<Option<u64>>) -> &mut Self {
        self.uint(address.into().unwrap_or(u64::MAX), self.widths.address)
    }

    pub fn length(&mut self, length: u64) -> &mut Self {
        self.uint(length, self.widths.length)
    }

    /// Adds zeros up to a total of `len` bytes.
    pub fn pad_to(&mut self, len: usize) -> &mut Self {
        self.bytes.resize(len.max(self.len()), 0);
        self
    }

    /// Adds zeros up to a multiple of `alignment`.
    pub fn align(&mut self, alignment: usize) -> &mut Self {
        self.pad_to(self.len().next_multiple_of(alignment))
    }

    /// Adds the checksum of all that came before.
    pub fn checksum(&mut self) -> &mut Self {
        self.u32(lookup3(&self.bytes))
    }

    pub fn finish(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.bytes)
    }

    /// The bytes of a variable-length element: a count, and its place in the global heap.
    pub fn descriptor_size(&self) -> usize {
        8 + self.widths.address
    }
}

/// Sets the last four bytes of a structure to the checksum of the rest.
pub fn reseal(block: &mut [u8]) {
    if let Some((body, checksum)) = block.split_last_chunk_mut() {
        *checksum = lookup3(body).to_le_bytes();
    }
}

/// The largest number of `width` bytes. As an address or a length it means "undefined".
pub fn all_ones(width: usize) -> u64 {
    u64::MAX >> (64 - 8 * width.clamp(1, 8))
}
