//! Latitudes and longitudes in degrees: from text as people write them, and from radians.

use super::attributes;
use crate::Result;
use crate::model::{Attributes, DataType, Values};

const MARKS: [char; 12] = ['°', 'º', '˚', '\'', '′', '’', '"', '″', '”', ':', ' ', '\u{a0}'];
const MALFORMED: &str = "is not in degrees, as 40.01, 105.27°W and 40°0'36\"N are";

/// Degrees north, from text such as `-33.9`, `33,9 S` or `N 40° 0' 36"`. The range is not checked.
///
/// ```
/// assert_eq!(hyperslab::parse_latitude("33.5 S")?, -33.5);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
///
/// Text that is no angle, or names east or west.
pub fn parse_latitude(text: &str) -> Result<f64> {
    parse(text, ["north", "south"]).map_err(|cause| error!(Selection, "the latitude {text:?} {cause}"))
}

/// Degrees east, from text such as `-105.27`, `105.27°W` or `8°30'E`. The range is not checked.
///
/// ```
/// assert_eq!(hyperslab::parse_longitude("105.25°W")?, -105.25);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
///
/// Text that is no angle, or names north or south.
pub fn parse_longitude(text: &str) -> Result<f64> {
    parse(text, ["east", "west"]).map_err(|cause| error!(Selection, "the longitude {text:?} {cause}"))
}

pub fn is_in_radians(attributes: &Attributes) -> bool {
    let units = attributes::text(attributes, "units").unwrap_or_default().to_lowercase();
    matches!(units.as_str(), "rad" | "rads" | "radian" | "radians")
}

/// Angles times `factor`, plus `offset`. A `float32` stays one, so that a search allows for its rounding.
pub fn rescale(angles: Values, factor: f64, offset: f64) -> Result<Values> {
    if (factor, offset) == (1.0, 0.0) {
        return Ok(angles);
    }
    let mut degrees = angles.cast(&DataType::Float64)?;
    for angle in bytemuck::cast_slice_mut::<u8, f64>(degrees.bytes_mut()?) {
        *angle = *angle * factor + offset;
    }
    if *angles.dtype() == DataType::Float32 { degrees.cast(angles.dtype()) } else { Ok(degrees) }
}

/// A comma is always a decimal mark, since no angle reaches a thousand.
fn parse(text: &str, [positive, negative]: [&str; 2]) -> Result<f64, String> {
    let text: String = text.trim().chars().map(narrow).collect();
    if text.is_empty() {
        return Err("is empty".to_owned());
    }
    let text = text.to_lowercase().replace(['−', '–', '‐'], "-").replace(',', ".");
    let number = text.trim_matches(|character: char| character.is_ascii_alphabetic());
    let letters = text.replacen(number, "", 1);
    let number = number.trim();
    let (is_negative, size) = match number.strip_prefix('-') {
        Some(size) => (true, size),
        None => (false, number.strip_prefix('+').unwrap_or(number)),
    };
    let size = sexagesimal(size).ok_or(MALFORMED)?;
    let names = |hemisphere: &str| letters == hemisphere || letters == hemisphere[..1];
    match letters.as_str() {
        "" => Ok(if is_negative { -size } else { size }),
        _ if is_negative => Err("has both a minus and a hemisphere: keep one".to_owned()),
        _ if names(positive) => Ok(size),
        _ if names(negative) => Ok(-size),
        word if word.len() > 1 && !["north", "south", "east", "west"].contains(&word) => {
            Err(MALFORMED.to_owned())
        }
        _ => Err(format!("is neither {positive} nor {negative}")),
    }
}

/// East Asian keyboards type ASCII in its full-width forms.
fn narrow(character: char) -> char {
    match character {
        '！'..='～' => char::from((u32::from(character) - 0xfee0) as u8),
        _ => character,
    }
}

/// Degrees, and perhaps minutes and seconds. Only the last may have a fraction.
fn sexagesimal(text: &str) -> Option<f64> {
    let parts = text.split(MARKS).filter(|part| !part.is_empty());
    let parts: Vec<f64> = parts.map(|part| part.parse().ok()).collect::<Option<_>>()?;
    let (_, whole) = parts.split_last().filter(|_| parts.len() <= 3)?;
    let is_sound = parts.iter().all(|part| part.is_finite() && part.is_sign_positive())
        && whole.iter().all(|part| part.fract() == 0.0)
        && parts[1..].iter().all(|&part| part < 60.0);
    is_sound.then(|| parts.iter().rev().fold(0.0, |smaller, part| part + smaller / 60.0))
}
