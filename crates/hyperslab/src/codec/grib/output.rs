//! The last step of every packing: whole numbers become values, in the place where they stay.

use super::octets::decimal;
use crate::Result;
use crate::codec::overflow;

/// Stands among whole numbers for a missing value.
pub const MISSING: u32 = u32::MAX;
/// So many whole numbers stay in the processor's nearest cache between unpacking and scaling.
pub const BATCH: usize = 2048;

/// The type of the values, which are in the machine's byte order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Precision {
    Single,
    Double,
}

impl Precision {
    pub fn size(self) -> usize {
        match self {
            Self::Single => 4,
            Self::Double => 8,
        }
    }

    /// Sets every element of `out`.
    pub fn fill(self, out: &mut [u8], value: f64) {
        match self {
            Self::Single => out.as_chunks_mut().0.fill((value as f32).to_ne_bytes()),
            Self::Double => out.as_chunks_mut().0.fill(value.to_ne_bytes()),
        }
    }

    /// Sets the first elements of `out`.
    #[inline(always)]
    pub fn store(self, out: &mut [u8], values: impl Iterator<Item = f64>) {
        match self {
            Self::Single => store(out, values.map(|value| (value as f32).to_ne_bytes())),
            Self::Double => store(out, values.map(f64::to_ne_bytes)),
        }
    }
}

#[inline(always)]
fn store<const N: usize>(out: &mut [u8], elements: impl Iterator<Item = [u8; N]>) {
    for (place, element) in out.as_chunks_mut().0.iter_mut().zip(elements) {
        *place = element;
    }
}

/// A whole number `x` stands for `(reference + x * binary) * decimal`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Scale {
    reference: f64,
    binary: f64,
    decimal: f64,
}

impl Scale {
    pub fn new(reference: f64, binary_exponent: i64, decimal_exponent: i64) -> Self {
        Self { reference, binary: (binary_exponent as f64).exp2(), decimal: decimal(1, -decimal_exponent) }
    }

    /// Writers leave the value of a constant field unscaled, whatever exponents they state.
    pub fn constant(self) -> Self {
        Self { binary: 0.0, decimal: 1.0, ..self }
    }

    #[inline(always)]
    pub fn apply(self, number: f64) -> f64 {
        (self.reference + number * self.binary) * self.decimal
    }

    #[inline(always)]
    fn apply_all(self, numbers: &[u32], precision: Precision, out: &mut [u8]) {
        let (reference, binary) = (self.reference as f32, self.binary as f32);
        // With one rounding, single precision gives what double precision would, in half the time.
        let rounds_once = self.decimal == 1.0 && binary.is_normal() && f64::from(reference) == self.reference;
        if precision == Precision::Single && rounds_once {
            store(out, numbers.iter().map(|&number| (reference + number as f32 * binary).to_ne_bytes()));
        } else {
            precision.store(out, numbers.iter().map(|&number| self.apply(number.into())));
        }
    }

    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx2")]
    fn apply_all_with_avx2(self, numbers: &[u32], precision: Precision, out: &mut [u8]) {
        self.apply_all(numbers, precision, out);
    }
}

/// The elements that are still to be set.
pub struct Output<'a> {
    rest: &'a mut [u8],
    precision: Precision,
    scale: Scale,
}

impl<'a> Output<'a> {
    pub fn new(out: &'a mut [u8], precision: Precision, scale: Scale) -> Self {
        Self { rest: out, precision, scale }
    }

    pub fn remaining(&self) -> usize {
        self.rest.len() / self.precision.size()
    }

    fn take(&mut self, count: usize) -> Result<&'a mut [u8]> {
        self.rest.split_off_mut(..count.saturating_mul(self.precision.size())).ok_or_else(overflow)
    }

    /// Scales whole numbers.
    pub fn push(&mut self, numbers: &[u32]) -> Result<()> {
        self.scale_next(numbers).map(drop)
    }

    /// As [`Self::push`], where some numbers may be [`MISSING`].
    pub fn push_with_missing(&mut self, numbers: &[u32]) -> Result<()> {
        let elements = self.scale_next(numbers)?.chunks_exact_mut(self.precision.size());
        for (element, _) in elements.zip(numbers).filter(|(_, number)| **number == MISSING) {
            self.precision.fill(element, f64::NAN);
        }
        Ok(())
    }

    /// Values that need no scaling.
    pub fn push_values(&mut self, values: impl ExactSizeIterator<Item = f64>) -> Result<()> {
        let out = self.take(values.len())?;
        self.precision.store(out, values);
        Ok(())
    }

    pub fn repeat(&mut self, value: f64, count: usize) -> Result<()> {
        let out = self.take(count)?;
        self.precision.fill(out, value);
        Ok(())
    }

    fn scale_next(&mut self, numbers: &[u32]) -> Result<&'a mut [u8]> {
        let out = self.take(numbers.len())?;
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx2") {
            // SAFETY: the processor has AVX2.
            unsafe { self.scale.apply_all_with_avx2(numbers, self.precision, out) };
            return Ok(out);
        }
        self.scale.apply_all(numbers, self.precision, out);
        Ok(out)
    }
}
