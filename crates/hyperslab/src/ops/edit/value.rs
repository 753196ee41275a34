//! The value of an attribute, from the text that a user typed.

use crate::model::{Attribute, DataType, Values};
use crate::{Array, Result};

pub const FILL_VALUE: &str = "_FillValue";
/// The other attributes that hold stored elements.
const OF_STORED_TYPE: [&str; 6] =
    ["missing_value", "valid_min", "valid_max", "valid_range", "flag_values", "flag_masks"];

/// `old` is the attribute that the value replaces, and `array` its owner unless that is a group.
pub fn parse(text: &str, name: &str, old: Option<&Attribute>, array: Option<&Array>) -> Result<Attribute> {
    // A number in JSON has no type of its own.
    let old_values = old.and_then(Attribute::values);
    let is_free_number =
        old.is_some_and(|old| old.json().is_some()) && old_values.is_some_and(|old| is_number(old.dtype()));
    let replaced = old_values.filter(|_| !is_free_number).map(|old| old.dtype().clone());
    let stored = array.map(Array::dtype);
    let dtype = match name {
        FILL_VALUE => stored.or(replaced),
        _ if OF_STORED_TYPE.contains(&name) => replaced.or(stored),
        _ => replaced,
    };
    let no_number =
        || error!(Invalid, "it takes numbers, and {text:?} is none; ask for a text, or delete it first");
    let values = match dtype {
        None => match numbers(text).filter(|_| is_free_number || !is_code(text)) {
            Some(numbers) if !numbers.dtype().is_float() => numbers.cast(&DataType::Int32).unwrap_or(numbers),
            Some(numbers) => numbers,
            None if is_free_number => return Err(no_number()),
            None => return Ok(text.into()),
        },
        Some(DataType::Bool) => match text.trim().to_lowercase().parse::<bool>() {
            Ok(truth) => Values::from(u8::from(truth)).cast(&DataType::Bool)?,
            Err(_) => bail!(Invalid, "it takes true or false, not {text:?}"),
        },
        Some(dtype) if is_number(&dtype) => numbers(text).ok_or_else(no_number)?.cast(&dtype)?,
        Some(DataType::String | DataType::FixedBytes(_) | DataType::FixedUnicode(_)) => {
            return Ok(text.into());
        }
        Some(other) => bail!(Unsupported, "a value of type {other} cannot be typed; delete it first"),
    };
    ensure!(
        name != FILL_VALUE || values.len() == 1,
        Invalid,
        "a fill value is one element, not {}",
        values.len()
    );
    // In HDF5 a list of one is not a scalar.
    let shape =
        old_values.filter(|old| old.len() == values.len()).map_or(values.shape(), Values::shape).to_vec();
    values.reshape(&shape).map(Attribute::from)
}

fn is_number(dtype: &DataType) -> bool {
    dtype.plain().is_integer() || dtype.is_float()
}

/// Digits that are not meant as a number: `007`, `1,000`, or more than an integer holds.
fn is_code(text: &str) -> bool {
    text.split(',').map(str::trim).any(|part| {
        matches!(part.as_bytes(), [b'0', b'0'..=b'9', ..])
            || part.bytes().all(|byte| byte.is_ascii_digit()) && part.parse::<u64>().is_err()
    })
}

/// One number or a list of them, in a type that holds them exactly.
fn numbers(text: &str) -> Option<Values> {
    fn all<T: crate::Element + std::str::FromStr>(parts: &[&str]) -> Option<Values> {
        let numbers = parts.iter().map(|part| part.parse().ok()).collect::<Option<Vec<T>>>()?;
        let shape = [numbers.len() as u64];
        Values::new(if shape == [1] { &[] } else { &shape }, &numbers).ok()
    }
    let parts: Vec<&str> = text.split(',').map(str::trim).collect();
    // A hash such as `12e4567` would parse as infinity.
    let overflows = |part: &&str| {
        part.parse().is_ok_and(f64::is_infinite) && part.ends_with(|last: char| last.is_ascii_digit())
    };
    let floats = || all::<f64>(&parts).filter(|_| !parts.iter().any(overflows));
    all::<i64>(&parts).or_else(|| all::<u64>(&parts)).or_else(floats)
}
