//! Numbers as GRIB writes them: big-endian, with a sign bit in place of two's complement.

use crate::Result;
use crate::codec::bits::low_bits;

/// One section of a message. Its octets count from 1, as they do in the specification.
#[derive(Clone, Copy)]
pub struct Octets<'a>(pub &'a [u8]);

impl<'a> Octets<'a> {
    pub fn bytes(self, first: usize, count: usize) -> Result<&'a [u8]> {
        let bytes = first.checked_sub(1).and_then(|start| self.0.get(start..)?.get(..count));
        bytes.ok_or_else(|| error!(Corrupt, "a section of {} octets lacks octet {first}", self.0.len()))
    }

    pub fn byte(self, octet: usize) -> Result<u8> {
        Ok(self.bytes(octet, 1)?[0])
    }

    /// A number of at most 8 octets.
    pub fn unsigned(self, first: usize, count: usize) -> Result<u64> {
        Ok(self.bytes(first, count)?.iter().fold(0, |number, &byte| number << 8 | u64::from(byte)))
    }

    /// A number of 1 to 8 octets.
    pub fn signed(self, first: usize, count: usize) -> Result<i64> {
        let number = self.unsigned(first, count)?;
        let magnitude = number & low_bits(8 * count as u32 - 1);
        Ok(if magnitude == number { magnitude as i64 } else { -(magnitude as i64) })
    }

    /// All bits are set where a number is missing.
    pub fn is_missing(self, first: usize, count: usize) -> Result<bool> {
        Ok(self.bytes(first, count)?.iter().all(|&byte| byte == u8::MAX))
    }

    pub fn ieee(self, first: usize) -> Result<f64> {
        Ok(f32::from_bits(self.unsigned(first, 4)? as u32).into())
    }

    /// IBM's single precision, whose exponent is a power of 16.
    pub fn ibm(self, first: usize) -> Result<f64> {
        let head = self.byte(first)?;
        let magnitude = self.unsigned(first + 1, 3)? as f64 * 16f64.powi(i32::from(head & 0x7f) - 70);
        Ok(if head & 0x80 == 0 { magnitude } else { -magnitude })
    }
}

/// `number` times ten to the power of `exponent`. Dividing keeps a decimal such as 0.3 the nearest float.
pub fn decimal(number: i64, exponent: i64) -> f64 {
    let power = 10f64.powi(exponent.unsigned_abs().min(400) as i32);
    if exponent < 0 { number as f64 / power } else { number as f64 * power }
}
