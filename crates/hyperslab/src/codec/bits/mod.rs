//! Streams of bits, the most significant first.

#[cfg(target_arch = "x86_64")]
mod x86;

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

    /// Fills `out` with numbers of `width` bits, at most 32.
    #[inline]
    pub fn read_many(&mut self, width: u32, out: &mut [u32]) -> Result<()> {
        let mut rest = Self { ..*self };
        self.position += u64::from(width) * out.len() as u64;
        self.advance(0)?;
        if width == 0 {
            out.fill(0);
            return Ok(());
        }
        #[cfg(target_arch = "x86_64")]
        let out = {
            let done = x86::unpack(
                &self.bytes[(rest.position / 8) as usize..],
                (rest.position % 8) as u32,
                width,
                out,
            );
            rest.position += u64::from(width) * done as u64;
            &mut out[done..]
        };
        for number in out {
            *number = (rest.peek() >> (64 - width)) as u32;
            rest.position += u64::from(width);
        }
        Ok(())
    }

    /// Fills `out` as [`Self::read_unary`] would, taking all the numbers that one load holds.
    #[inline]
    pub fn read_many_unary(&mut self, mut out: &mut [u32]) -> Result<()> {
        while !out.is_empty() {
            // Backwards, the next one is the lowest bit, which is the cheapest to clear.
            let mut ones = self.peek().reverse_bits() & low_bits(WINDOW);
            if ones == 0 {
                let long = self.read_unary()?.try_into().unwrap_or(u32::MAX);
                out.split_off_first_mut().into_iter().for_each(|number| *number = long);
                continue;
            }
            let (mut used, count) = (0, out.len().min(ones.count_ones() as usize));
            for number in out.split_off_mut(..count).unwrap_or_default() {
                let zeros = ones.trailing_zeros();
                (*number, used, ones) = (zeros - used, zeros + 1, ones & (ones - 1));
            }
            self.advance(used)?;
        }
        Ok(())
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn many_numbers_at_once_equal_those_read_one_by_one() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..3_000 {
            let density = random.u8(1..);
            let byte = |_| if random.u8(..) < density { random.u8(..) } else { 0 };
            let bytes: Vec<u8> = (0..usize::from(density) * 2).map(byte).collect();
            let (width, skipped, count) = (random.u32(..=33), random.u32(..16), random.usize(..90));
            let (mut fast, mut plain, mut out) =
                (BitReader::new(&bytes), BitReader::new(&bytes), vec![7; count + 1]);
            fast.read(skipped).and(plain.read(skipped)).unwrap();
            // A width of 33 stands for unary numbers.
            let one = |_| if width == 33 { plain.read_unary() } else { plain.read(width) };
            let expected: Result<Vec<_>> = (0..count).map(one).collect();
            let numbers = &mut out[..count];
            let read =
                if width == 33 { fast.read_many_unary(numbers) } else { fast.read_many(width, numbers) };
            assert_eq!(read.is_ok(), expected.is_ok());
            if let Ok(expected) = expected {
                assert!(out.iter().map(|&number| u64::from(number)).eq(expected.into_iter().chain([7])));
                assert_eq!(fast.position(), plain.position());
            }
        }
    }
}
