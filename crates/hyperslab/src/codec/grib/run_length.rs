//! Run-length packing: numbers of levels, each followed by the digits of how often it repeats.

use super::output::Output;
use super::{Octets, decimal};
use crate::Result;
use crate::codec::bits::{BitReader, low_bits};

/// The entries of template 5.200.
#[derive(Clone, Debug)]
pub struct Levels {
    /// Larger numbers than this are digits.
    highest: u64,
    /// The value of each level. Level 0 is missing.
    values: Vec<f64>,
}

impl Levels {
    pub fn parse(section: Octets) -> Result<Self> {
        let exponent = -section.signed(17, 1)?;
        let value = |level: u64| Ok(decimal(section.unsigned(18 + 2 * level as usize, 2)? as i64, exponent));
        let values = std::iter::once(Ok(f64::NAN)).chain((0..section.unsigned(15, 2)?).map(value));
        Ok(Self { highest: section.unsigned(13, 2)?, values: values.collect::<Result<_>>()? })
    }

    pub fn unpack(&self, data: &[u8], bits: u32, output: &mut Output) -> Result<()> {
        if self.highest == 0 || data.is_empty() {
            return output.repeat(f64::NAN, output.remaining());
        }
        ensure!(low_bits(bits) >= self.highest, Corrupt, "{bits} bits cannot hold its levels");
        let (mut reader, base) = (BitReader::new(data), low_bits(bits) - self.highest);
        let (mut value, mut weight) = (None, 1u64);
        for _ in 0..data.len() as u64 * 8 / u64::from(bits) {
            let number = reader.read(bits)?;
            let repeats = match number.checked_sub(self.highest + 1) {
                // What follows the last run is padding.
                None if output.remaining() == 0 => break,
                None => {
                    (value, weight) = (self.values.get(number as usize), 1);
                    1
                }
                Some(digit) => {
                    let repeats = digit.saturating_mul(weight);
                    weight = weight.saturating_mul(base);
                    repeats
                }
            };
            let value = value.ok_or_else(|| error!(Corrupt, "a run has no level"))?;
            output.repeat(*value, repeats.try_into().unwrap_or(usize::MAX))?;
        }
        Ok(())
    }
}
