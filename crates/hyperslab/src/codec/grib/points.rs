//! Moves unpacked values to their points: past those that a bitmap leaves out, and along rows that
//! run backwards.

use super::Precision;
use crate::Result;

/// One bit for each point, set where it has a value.
pub struct Bitmap<'a> {
    bytes: &'a [u8],
    points: usize,
}

impl<'a> Bitmap<'a> {
    pub fn new(bytes: &'a [u8], points: usize) -> Result<Self> {
        let bytes = bytes.get(..points.div_ceil(8));
        let bytes = bytes.ok_or_else(|| error!(Corrupt, "its bitmap is too short for {points} points"))?;
        Ok(Self { bytes, points })
    }

    /// How many points have a value.
    pub fn count(&self) -> usize {
        let padding =
            self.bytes.last().map_or(0, |last| last & !(u8::MAX << (self.points.wrapping_neg() % 8)));
        self.bytes.iter().map(|byte| byte.count_ones() as usize).sum::<usize>()
            - padding.count_ones() as usize
    }

    /// Spreads the values at the front of `out` over all of it, with NaN between them.
    pub fn spread(&self, precision: Precision, out: &mut [u8]) {
        match precision {
            Precision::Single => self.spread_elements(out.as_chunks_mut().0, f32::NAN.to_ne_bytes()),
            Precision::Double => self.spread_elements(out.as_chunks_mut().0, f64::NAN.to_ne_bytes()),
        }
    }

    /// Goes backwards, so that no value is overwritten before it has moved.
    fn spread_elements<T: Copy>(&self, elements: &mut [T], missing: T) {
        let mut left = self.count();
        for (index, &byte) in self.bytes.iter().enumerate().rev() {
            let points = 8 * index..self.points.min(8 * index + 8);
            match byte {
                0 => elements[points].fill(missing),
                u8::MAX if points.len() == 8 => {
                    left -= 8;
                    elements.copy_within(left..left + 8, points.start);
                }
                _ => {
                    for point in points.rev() {
                        let has_value = byte << (point % 8) >= 0x80;
                        left -= usize::from(has_value);
                        elements[point] = if has_value { elements[left] } else { missing };
                    }
                }
            }
        }
    }
}

/// Turns the second row round, and the fourth, and so on. `row` is not zero.
pub fn turn_alternate_rows(precision: Precision, row: usize, out: &mut [u8]) {
    for row in out.chunks_exact_mut(row * precision.size()).skip(1).step_by(2) {
        match precision {
            Precision::Single => row.as_chunks_mut::<4>().0.reverse(),
            Precision::Double => row.as_chunks_mut::<8>().0.reverse(),
        }
    }
}
