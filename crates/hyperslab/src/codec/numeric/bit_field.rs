//! HDF4's n-bit coding: one stretch of the bits of each element, packed without gaps.
//!
//! Bits are numbered as if the element were big-endian, whatever its real order.

use crate::Result;
use crate::codec::bits::{BitReader, low_bits};
use crate::codec::{Codec, Opening, Progress, Resumable, resumable};

#[derive(Clone, Copy, Debug)]
pub struct BitField {
    /// Bytes in an element: 1, 2, 4 or 8.
    width: usize,
    lowest: u32,
    bits: u32,
    extends_sign: bool,
    fills_with_ones: bool,
}

impl BitField {
    /// The field has `bits` bits, from bit `highest` down.
    pub fn new(
        width: usize,
        highest: u32,
        bits: u32,
        extends_sign: bool,
        fills_with_ones: bool,
    ) -> Result<Self> {
        ensure!(
            matches!(width, 1 | 2 | 4 | 8) && highest < 8 * width as u32 && (1..=highest + 1).contains(&bits),
            Corrupt,
            "an element of {width} bytes has no {bits} bits from bit {highest} down"
        );
        Ok(Self { width, lowest: highest + 1 - bits, bits, extends_sign, fills_with_ones })
    }

    fn expand(self, field: u64) -> u64 {
        let above_is_set =
            if self.extends_sign { field >> (self.bits - 1) == 1 } else { self.fills_with_ones };
        let above = if above_is_set { !low_bits(self.lowest + self.bits) } else { 0 };
        let below = if self.fills_with_ones { low_bits(self.lowest) } else { 0 };
        above | field << self.lowest | below
    }
}

impl Codec for BitField {
    fn name(&self) -> String {
        format!("nbit:{}", self.bits)
    }

    fn decode(&self, stored: &[u8], out: &mut [u8]) -> Result<usize> {
        resumable::fill(Decoder { field: *self, bit: 0 }, stored, out)
    }

    fn resumable(&self, _head: &[u8], _len: usize) -> Result<Option<Opening>> {
        Ok(Some(Opening::new(Decoder { field: *self, bit: 0 }, 0)))
    }
}

#[derive(Clone)]
struct Decoder {
    field: BitField,
    /// The bits of the first byte of input that are used up.
    bit: u32,
}

impl Resumable for Decoder {
    fn step(&mut self, input: &[u8], out: &mut [u8]) -> Result<Progress> {
        let BitField { width, bits, .. } = self.field;
        let available = (8 * input.len() as u64).saturating_sub(self.bit.into()) / u64::from(bits);
        let count = available.min((out.len() / width) as u64);
        if count == 0 {
            return Ok(Progress::default());
        }
        let mut reader = BitReader::new(input);
        reader.read(self.bit)?;
        let produced = count as usize * width;
        for element in out[..produced].chunks_exact_mut(width) {
            element.copy_from_slice(&self.field.expand(reader.read(bits)?).to_be_bytes()[8 - width..]);
        }
        let end = u64::from(self.bit) + count * u64::from(bits);
        self.bit = (end % 8) as u32;
        Ok(Progress { consumed: (end / 8) as usize, produced })
    }

    fn fork(&self) -> Box<dyn Resumable> {
        Box::new(self.clone())
    }
}
