//! `valid_range`, `valid_min` and `valid_max`.
//!
//! CF counts a value outside them as missing, but many files state them wrongly. So such a value is
//! masked only if the user says so, and otherwise announced.

use std::sync::Arc;

use bytemuck::Pod;

use super::attributes;
use super::decoding::Decoding;
use super::missing::same_bits;
use crate::Result;
use crate::model::{Attributes, DataType, Number};
use crate::runtime::give_note;

/// The least and the greatest valid value of an array, as decoded values.
#[derive(Clone, Debug, PartialEq)]
pub struct ValidRange {
    low: f64,
    high: f64,
    pub masks: bool,
    note: Arc<str>,
}

impl ValidRange {
    /// `None` if the attributes of the array at `path` rule out no value.
    pub fn read(rules: &Decoding, attributes: &Attributes, path: &str, masks: bool) -> Result<Option<Self>> {
        let limits = stated_limits(attributes).and_then(|limits| decoded_limits(rules, limits));
        match limits {
            Ok([low, high]) if low.is_infinite() && high.is_infinite() => Ok(None),
            Ok([low, high]) => {
                let note = format!(
                    "{path}: some values lie outside the valid range, {} to {}, and are kept; valid_range=True \
                     or --valid-range makes them missing",
                    low as f32, high as f32
                );
                Ok(Some(Self { low, high, masks, note: note.into() }))
            }
            // Nothing depends on limits that are not applied.
            Err(error) if masks => Err(error),
            Err(_) => Ok(None),
        }
    }

    /// Whether [`Self::mask`] has work to do among these elements of `dtype`. Values that are outside
    /// and stay are announced here.
    pub fn needs_masking(&self, dtype: &DataType, decoded: &[u8]) -> bool {
        let Self { low, high, .. } = *self;
        macro_rules! integers {
            ($rust:ty) => {
                any_outside(decoded, low.ceil() as $rust, high.floor() as $rust)
            };
        }
        let is_any_outside = match dtype {
            _ if decoded.is_empty() => false,
            DataType::Float32 => any_outside(decoded, low as f32, high as f32),
            DataType::Float64 => any_outside(decoded, low, high),
            DataType::Int8 => integers!(i8),
            DataType::Int16 => integers!(i16),
            DataType::Int32 => integers!(i32),
            DataType::Int64 => integers!(i64),
            DataType::UInt8 => integers!(u8),
            DataType::UInt16 => integers!(u16),
            DataType::UInt32 => integers!(u32),
            DataType::UInt64 => integers!(u64),
            _ => false,
        };
        if is_any_outside && !self.masks {
            give_note(self.note.to_string());
        }
        is_any_outside && self.masks
    }

    /// Puts NaN in place of the floats that are outside.
    pub fn mask(&self, dtype: &DataType, decoded: &mut [u8]) {
        match dtype {
            DataType::Float32 => replace_outside(decoded, self.low as f32, self.high as f32, f32::NAN),
            _ => replace_outside(decoded, self.low, self.high, f64::NAN),
        }
    }

    /// Whether both make the same values missing.
    pub fn masks_like(ours: Option<&Self>, theirs: Option<&Self>) -> bool {
        let limits = |range: Option<&Self>| range.filter(|it| it.masks).map(|it| (it.low, it.high));
        limits(ours) == limits(theirs)
    }
}

/// It does not stop early, so that it is vectorised.
fn any_outside<T: Pod + PartialOrd>(values: &[u8], low: T, high: T) -> bool {
    bytemuck::cast_slice::<u8, T>(values)
        .iter()
        .fold(false, |found, &value| found | (value < low) | (value > high))
}

fn replace_outside<T: Pod + PartialOrd>(values: &mut [u8], low: T, high: T, missing: T) {
    for value in bytemuck::cast_slice_mut::<u8, T>(values) {
        *value = if *value < low || *value > high { missing } else { *value };
    }
}

/// A limit, with the type of its attribute.
type Limit = Option<(Number, DataType)>;

fn stated_limits(attributes: &Attributes) -> Result<[Limit; 2]> {
    let limit = |name: &str, count: usize, index: usize| -> Result<Limit> {
        let Some(attribute) = attributes.get(name)? else { return Ok(None) };
        let numbers = attributes::numbers(attribute).filter(|numbers| numbers.len() == count);
        let numbers = numbers.ok_or_else(|| error!(Invalid, "{name} does not hold {count} numbers"))?;
        let dtype = attribute.values().map_or(DataType::String, |values| values.dtype().clone());
        Ok(Some((numbers[index], dtype)).filter(|(number, _)| !number.to_f64().is_nan()))
    };
    Ok([
        limit("valid_range", 2, 0)?.or(limit("valid_min", 1, 0)?),
        limit("valid_range", 2, 1)?.or(limit("valid_max", 1, 0)?),
    ])
}

fn decoded_limits(rules: &Decoding, [low, high]: [Limit; 2]) -> Result<[f64; 2]> {
    // Floats beside packed integers speak of the unpacked values.
    let is_unpacked =
        rules.stored.is_integer() && [&low, &high].into_iter().flatten().any(|(_, dtype)| dtype.is_float());
    let number = |limit: Limit, open: f64| {
        let with_sign = |number| same_bits(number, &rules.stored, &rules.read_as);
        let is_resigned = rules.stored != rules.read_as;
        limit.map_or(open, |(number, _)| with_sign(number).filter(|_| is_resigned).unwrap_or(number).to_f64())
    };
    let (low, high) = (number(low, f64::NEG_INFINITY), number(high, f64::INFINITY));
    ensure!(low <= high, Invalid, "the valid range, {low} to {high}, holds no value");
    let Some(scale) = rules.scale else { return Ok([low, high]) };
    // A limit that was packed may have moved by half a step.
    let stored = |limit| if is_unpacked { scale.pack(limit).round() } else { limit };
    let [low, high] = [low, high].map(|limit| scale.unpack(stored(limit)));
    Ok([low.min(high), low.max(high)])
}
