//! numcodecs' filters that turn each number into another, perhaps of another type.
//!
//! They give numcodecs' bytes, rounding where numpy would. Where numcodecs would silently wrap or
//! overflow on writing, they fail.

use super::number::{Number, Value};
use crate::Result;
use crate::codec::bits::low_bits;
use crate::codec::{Codec, room};

#[derive(Clone, Copy, Debug)]
enum Rule {
    AsType,
    BitRound { dropped: u32 },
    Delta,
    FixedScaleOffset { scale: f64, offset: f64 },
    Quantize { scale: f64 },
    ScaleOffset { scale: Value, offset: Value },
}

/// In each constructor `decoded` is numcodecs' `dtype`, and `stored` its `astype`.
#[derive(Debug)]
pub struct Arithmetic {
    rule: Rule,
    decoded: Number,
    stored: Number,
}

impl Arithmetic {
    pub fn astype(decoded: Number, stored: Number) -> Self {
        Self { rule: Rule::AsType, decoded, stored }
    }

    /// Keeps `kept` bits of each float's mantissa.
    pub fn bitround(number: Number, kept: u32) -> Self {
        let mantissa: u32 = match number.width() {
            _ if !number.is_float() => 0,
            2 => 10,
            4 => 23,
            _ => 52,
        };
        Self {
            rule: Rule::BitRound { dropped: mantissa.saturating_sub(kept) },
            decoded: number,
            stored: number,
        }
    }

    pub fn delta(decoded: Number, stored: Number) -> Self {
        Self { rule: Rule::Delta, decoded, stored }
    }

    pub fn fixed_scale_offset(decoded: Number, stored: Number, scale: f64, offset: f64) -> Self {
        Self { rule: Rule::FixedScaleOffset { scale, offset }, decoded, stored }
    }

    /// Zarr 3's `scale_offset`, which computes in the numbers' own type and does not round.
    pub fn scale_offset(number: Number, scale: Value, offset: Value) -> Self {
        Self { rule: Rule::ScaleOffset { scale, offset }, decoded: number, stored: number }
    }

    /// Undoes [`Rule::ScaleOffset`].
    fn unscale(&self, value: Value, scale: Value, offset: Value) -> Result<Value> {
        let Value::Integer(integer) = value else {
            return Ok(Value::Float(self.decoded.round(value.to_f64() / scale.to_f64()) + offset.to_f64()));
        };
        let scale = scale.to_integer();
        ensure!(
            integer.checked_rem(scale) == Some(0),
            Corrupt,
            "{value} is no multiple of the scale {scale}"
        );
        self.decoded.checked_cast(Value::Integer(integer / scale + offset.to_integer()))
    }

    /// Rounds to the largest power of two that keeps `digits` decimal places.
    pub fn quantize(decoded: Number, stored: Number, digits: i32) -> Self {
        let scale = (f64::from(digits) * std::f64::consts::LOG2_10).ceil().exp2();
        Self { rule: Rule::Quantize { scale }, decoded, stored }
    }

    fn running_sum(&self) -> impl FnMut(Value) -> Value {
        let float = self.decoded.common_float(self.stored);
        let mut sum: Option<Value> = None;
        move |step| {
            *sum.insert(match (sum, float) {
                (None, None) => step,
                (None, Some(float)) => float.cast(step),
                (Some(sum), None) => Value::Integer(sum.to_integer().wrapping_add(step.to_integer())),
                (Some(sum), Some(float)) => Value::Float(float.round(sum.to_f64() + step.to_f64())),
            })
        }
    }

    fn differences(&self) -> impl FnMut(Value) -> Result<Value> {
        let (mut previous, mut sum) = (None, self.running_sum());
        move |value| {
            let step = self.stored.cast(self.decoded.cast(match (value, previous.replace(value)) {
                (Value::Integer(value), Some(Value::Integer(previous))) => Value::Integer(value - previous),
                (_, Some(previous)) => Value::Float(value.to_f64() - previous.to_f64()),
                (_, None) => value,
            }));
            // Rounding is in the nature of float differences. But one NaN or infinity would
            // spread to every later value.
            let restored = self.decoded.cast(sum(step));
            let survives = match (value, restored, step) {
                (Value::Float(value), Value::Float(restored), Value::Float(_)) => {
                    restored.is_finite() || restored == value || (restored.is_nan() && value.is_nan())
                }
                _ => restored == value,
            };
            ensure!(
                survives,
                Invalid,
                "{value} would read back as {restored} from differences in {}",
                self.stored
            );
            Ok(step)
        }
    }

    /// The stored value under a rule that looks at one number alone.
    fn encode_one(&self, value: Value) -> Result<Value> {
        let float = arithmetic_type(self.decoded);
        let times = |value: f64, scale: f64| float.round(value * float.round(scale)).round_ties_even();
        let result = match (self.rule, value) {
            (Rule::FixedScaleOffset { scale, offset }, Value::Integer(value)) if offset.fract() == 0.0 => {
                times(value.saturating_sub(offset as i128) as f64, scale)
            }
            (Rule::FixedScaleOffset { scale, offset }, _) => {
                times(float.round(value.to_f64() - float.round(offset)), scale)
            }
            (Rule::ScaleOffset { scale, offset }, Value::Integer(value)) => {
                let scaled = (value - offset.to_integer()).saturating_mul(scale.to_integer());
                return self.stored.checked_cast(Value::Integer(scaled));
            }
            (Rule::ScaleOffset { scale, offset }, _) => {
                float.round(float.round(value.to_f64() - offset.to_f64()) * scale.to_f64())
            }
            (Rule::Quantize { scale }, _) => float.round(times(value.to_f64(), scale) / float.round(scale)),
            (Rule::BitRound { dropped: dropped @ 1.. }, Value::Float(number)) if number.is_finite() => {
                let pattern = float.pattern(value);
                let nearest_even = pattern + (pattern >> dropped & 1) + low_bits(dropped - 1);
                float.value(nearest_even & !low_bits(dropped)).to_f64()
            }
            _ => return self.stored.checked_cast(value),
        };
        ensure!(result.is_finite() || !value.to_f64().is_finite(), Invalid, "{value} overflows {float}");
        self.stored
            .checked_cast(Value::Float(result))
            .map_err(|error| error.at(format_args!("storing {value}")))
    }
}

/// The type in which numpy combines an array with a Python float.
fn arithmetic_type(number: Number) -> Number {
    if number.is_float() { number } else { Number::F64 }
}

impl Codec for Arithmetic {
    fn name(&self) -> String {
        match self.rule {
            Rule::AsType => "astype",
            Rule::BitRound { .. } => "bitround",
            Rule::Delta => "delta",
            Rule::FixedScaleOffset { .. } => "fixedscaleoffset",
            Rule::Quantize { .. } => "quantize",
            Rule::ScaleOffset { .. } => "scale_offset",
        }
        .into()
    }

    fn decode(&self, stored: &[u8], out: &mut [u8]) -> Result<usize> {
        let (from, to) = (self.stored, self.decoded);
        let out = room(out, converted_size(stored.len(), from, to)?)?;
        match self.rule {
            Rule::Delta => {
                let mut sum = self.running_sum();
                convert(stored, from, out, to, |step| Ok(sum(step)))?;
            }
            Rule::FixedScaleOffset { scale, offset } => {
                let float = arithmetic_type(from);
                let (scale, offset) = (float.round(scale), float.round(offset));
                convert(stored, from, out, to, |value| {
                    Ok(Value::Float(float.round(float.round(value.to_f64() / scale) + offset)))
                })?;
            }
            Rule::ScaleOffset { scale, offset } => {
                convert(stored, from, out, to, |value| self.unscale(value, scale, offset))?;
            }
            _ if from == to => out.copy_from_slice(stored),
            _ => convert(stored, from, out, to, Ok)?,
        }
        Ok(out.len())
    }

    fn can_encode(&self) -> bool {
        true
    }

    fn encode(&self, decoded: &[u8], out: &mut Vec<u8>) -> Result<()> {
        let (from, to) = (self.decoded, self.stored);
        out.resize(converted_size(decoded.len(), from, to)?, 0);
        match self.rule {
            Rule::Delta => convert(decoded, from, out, to, self.differences()),
            _ => convert(decoded, from, out, to, |value| self.encode_one(value)),
        }
    }

    fn stored_size(&self, decoded: usize) -> Option<usize> {
        converted_size(decoded, self.decoded, self.stored).ok()
    }

    fn strip<'a>(&self, stored: &'a [u8]) -> Result<Option<&'a [u8]>> {
        let only_rounds = matches!(self.rule, Rule::BitRound { .. } | Rule::Quantize { .. });
        Ok((only_rounds && self.stored == self.decoded).then_some(stored))
    }
}

pub fn converted_size(size: usize, from: Number, to: Number) -> Result<usize> {
    ensure!(
        size.is_multiple_of(from.width()),
        Corrupt,
        "{size} bytes are not a whole number of {from} values"
    );
    Ok((size / from.width()).saturating_mul(to.width()))
}

pub fn convert(
    source: &[u8],
    from: Number,
    out: &mut [u8],
    to: Number,
    mut rule: impl FnMut(Value) -> Result<Value>,
) -> Result<()> {
    for (source, target) in source.chunks_exact(from.width()).zip(out.chunks_exact_mut(to.width())) {
        to.store(to.pattern(rule(from.value(from.load(source)))?), target);
    }
    Ok(())
}
