//! Streams of bits, the most significant first.

use super::input::cut_off;
use crate::Result;

/// The bits that one load is sure to hold, wherever in a byte it starts.
const WINDOW: u32 = 56;

/// The lowest `count` bits, of at most 64.
pub fn low_bits(count: u32) -> u64 {
    u64::MAX.unbounded_shr(64 - count)
}

pub struct BitReader<'a> {
    bytes: &'a [u8],
    position: u64,
}

impl<'a> BitReader<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, position: 0 }
    }

    /// The bits that were read.
    pub fn position(&self) -> u64 {
        self.position
    }

    /// Reads at most 64 bits.
    #[inline]
    pub fn read(&mut self, count: u32) -> Result<u64> {
        if count > WINDOW {
            return self.read_in_halves(count);
        }
        let value = self.peek().unbounded_shr(64 - count);
        self.advance(count)?;
        Ok(value)
    }

    /// Counts zeros, and consumes the one that ends them.
    #[inline]
    pub fn read_unary(&mut self) -> Result<u64> {
        let mut total = 0;
        loop {
            let zeros = self.peek().leading_zeros();
            if zeros < WINDOW {
                self.advance(zeros + 1)?;
                return Ok(total + u64::from(zeros));
            }
            self.advance(WINDOW)?;
            total += u64::from(WINDOW);
        }
    }

    fn read_in_halves(&mut self, count: u32) -> Result<u64> {
        Ok(self.read(count - 32)? << 32 | self.read(32)?)
    }

    #[inline]
    fn peek(&self) -> u64 {
        let rest = self.bytes.get((self.position / 8) as usize..).unwrap_or_default();
        let word = rest.first_chunk().copied().unwrap_or_else(|| {
            let mut padded = [0; 8];
            padded[..rest.len()].copy_from_slice(rest);
            padded
        });
        u64::from_be_bytes(word) << (self.position % 8)
    }

    #[inline]
    fn advance(&mut self, count: u32) -> Result<()> {
        self.position += u64::from(count);
        if self.position <= self.bytes.len() as u64 * 8 { Ok(()) } else { Err(cut_off()) }
    }
}

/// Appends to a vector.
pub struct BitWriter<'a> {
    out: &'a mut Vec<u8>,
    pending: u128,
    count: u32,
}

impl<'a> BitWriter<'a> {
    pub fn new(out: &'a mut Vec<u8>) -> Self {
        Self { out, pending: 0, count: 0 }
    }

    /// Writes the lowest `count` bits of `value`, at most 64.
    #[inline]
    pub fn write(&mut self, value: u64, count: u32) {
        self.pending = self.pending << count | u128::from(value & low_bits(count));
        self.count += count;
        if self.count >= 64 {
            self.count -= 64;
            self.out.extend(((self.pending >> self.count) as u64).to_be_bytes());
        }
    }

    /// Writes `zeros` zeros and a one.
    pub fn write_unary(&mut self, zeros: u64) {
        (0..zeros / 64).for_each(|_| self.write(0, 64));
        self.write(1, (zeros % 64) as u32 + 1);
    }

    /// Pads with one to eight zeros, as libhdf5's bit packers do.
    pub fn finish(self) {
        let word = (self.pending << (64 - self.count)) as u64;
        self.out.extend(&word.to_be_bytes()[..=self.count as usize / 8]);
    }
}
