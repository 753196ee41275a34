//! The numbers that arithmetic filters work on, with numpy's rules for casting and rounding.

use std::fmt;

use half::f16;

use crate::Result;
use crate::codec::bits::low_bits;
pub use crate::model::Number as Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NumberKind {
    Signed,
    Unsigned,
    Float,
}

impl Value {
    /// Drops any fraction.
    #[inline]
    pub(super) fn to_integer(self) -> i128 {
        match self {
            Self::Integer(value) => value,
            Self::Float(value) => value as i128,
        }
    }
}

/// A numeric type with its byte order. A *pattern* is a number's bits, in the low end of a `u64`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Number {
    kind: NumberKind,
    width: usize,
    big_endian: bool,
}

impl Number {
    pub const F64: Self = Self { kind: NumberKind::Float, width: 8, big_endian: false };

    pub fn new(kind: NumberKind, width: usize, big_endian: bool) -> Result<Self> {
        let known = matches!(width, 2 | 4 | 8) || (width == 1 && kind != NumberKind::Float);
        ensure!(known, Unsupported, "filters on numbers of {width} bytes are not supported");
        Ok(Self { kind, width, big_endian })
    }

    pub fn width(self) -> usize {
        self.width
    }

    pub fn bits(self) -> u32 {
        8 * self.width as u32
    }

    pub fn is_float(self) -> bool {
        self.kind == NumberKind::Float
    }

    pub fn little_endian(self) -> Self {
        Self { big_endian: false, ..self }
    }

    /// The float type in which numpy would combine the two, or `None` for an integer type.
    pub fn common_float(self, other: Self) -> Option<Self> {
        let is_u64 = |number: Self| number.kind == NumberKind::Unsigned && number.width == 8;
        let no_integer_holds_both = self.kind != other.kind && (is_u64(self) || is_u64(other));
        let needed = |number: Self| if number.is_float() { number.width } else { (2 * number.width).min(8) };
        (self.is_float() || other.is_float() || no_integer_holds_both)
            .then(|| Self { width: needed(self).max(needed(other)), ..Self::F64 })
    }

    /// The pattern in `element`, which is one number long.
    #[inline]
    pub fn load(self, element: &[u8]) -> u64 {
        let little = match *element {
            [a, b] => u16::from_le_bytes([a, b]).into(),
            [a, b, c, d] => u32::from_le_bytes([a, b, c, d]).into(),
            [a, b, c, d, e, f, g, h] => u64::from_le_bytes([a, b, c, d, e, f, g, h]),
            _ => element[0].into(),
        };
        self.ordered(little)
    }

    #[inline]
    pub fn store(self, pattern: u64, element: &mut [u8]) {
        let bytes = self.ordered(pattern).to_le_bytes();
        // Fixed lengths make these single moves.
        match element.len() {
            2 => element.copy_from_slice(&bytes[..2]),
            4 => element.copy_from_slice(&bytes[..4]),
            8 => element.copy_from_slice(&bytes),
            _ => element[0] = bytes[0],
        }
    }

    #[inline]
    fn ordered(self, pattern: u64) -> u64 {
        if self.big_endian { pattern.swap_bytes() >> (64 - self.bits()) } else { pattern }
    }

    /// Bits above the type's own are ignored.
    #[inline]
    pub fn value(self, pattern: u64) -> Value {
        let spare = 64 - self.bits();
        match (self.kind, self.width) {
            (NumberKind::Signed, _) => Value::Integer(((pattern << spare) as i64 >> spare).into()),
            (NumberKind::Unsigned, _) => Value::Integer((pattern & low_bits(self.bits())).into()),
            (NumberKind::Float, 2) => Value::Float(f16::from_bits(pattern as u16).to_f64()),
            (NumberKind::Float, 4) => Value::Float(f32::from_bits(pattern as u32).into()),
            (NumberKind::Float, _) => Value::Float(f64::from_bits(pattern)),
        }
    }

    /// Casts as numpy does: fractions are dropped, integers wrap and floats round.
    #[inline]
    pub fn pattern(self, value: Value) -> u64 {
        match (self.kind, self.width, value) {
            (NumberKind::Float, 2, _) => to_half(value.to_f64()).to_bits().into(),
            (NumberKind::Float, 4, Value::Integer(value)) => (value as f32).to_bits().into(),
            (NumberKind::Float, 4, Value::Float(value)) => (value as f32).to_bits().into(),
            (NumberKind::Float, _, _) => value.to_f64().to_bits(),
            _ => value.to_integer() as u64,
        }
    }

    #[inline]
    pub fn cast(self, value: Value) -> Value {
        self.value(self.pattern(value))
    }

    /// As [`Self::cast`], but a value out of range is an error.
    pub fn checked_cast(self, value: Value) -> Result<Value> {
        let cast = self.cast(value);
        let fits = match cast {
            Value::Integer(cast) => !value.to_f64().is_nan() && cast == value.to_integer(),
            Value::Float(cast) => cast.is_finite() == value.to_f64().is_finite(),
        };
        ensure!(fits, Invalid, "{value} does not fit in the stored type, {self}");
        Ok(cast)
    }

    /// As [`Self::checked_cast`], but a value out of range becomes the nearest end of the range.
    pub fn clamped_cast(self, value: Value) -> Result<Value> {
        let (lowest, highest) = match self.kind {
            NumberKind::Float => return Ok(self.cast(value)),
            NumberKind::Signed => (-1 << (self.bits() - 1), (1 << (self.bits() - 1)) - 1),
            NumberKind::Unsigned => (0, (1 << self.bits()) - 1),
        };
        ensure!(!value.to_f64().is_nan(), Invalid, "{value} does not fit in the type {self}");
        Ok(Value::Integer(value.to_integer().clamp(lowest, highest)))
    }

    /// Rounds to a float type. One `f64` operation and this give what that type's own would.
    #[inline]
    pub fn round(self, value: f64) -> f64 {
        self.cast(Value::Float(value)).to_f64()
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = match self.kind {
            NumberKind::Signed => "int",
            NumberKind::Unsigned => "uint",
            NumberKind::Float => "float",
        };
        write!(f, "{kind}{}", self.bits())
    }
}

/// Goes through `f32` with the lost bits folded into the last one kept, so as to round only once.
fn to_half(value: f64) -> f16 {
    const LOST: u64 = (1 << (f64::MANTISSA_DIGITS - f32::MANTISSA_DIGITS)) - 1;
    let bits = value.to_bits();
    let sticky = if bits & LOST == 0 { 0 } else { LOST + 1 };
    f16::from_f32(f64::from_bits(bits & !LOST | sticky) as f32)
}
