//! Latitudes and longitudes as people write them: `-105.27`, `40,01`, `105.27°W`, `N 40° 0' 36"`.

#[derive(Clone, Copy)]
pub struct Direction {
    pub name: &'static str,
    pub headings: &'static [&'static str],
    /// The letter and the word of each hemisphere.
    pub positive: [&'static str; 2],
    pub negative: [&'static str; 2],
    limit: f64,
}

pub const LATITUDE: Direction = Direction {
    name: "latitude",
    headings: &["lat", "lats", "latitude"],
    positive: ["n", "north"],
    negative: ["s", "south"],
    limit: 90.0,
};

pub const LONGITUDE: Direction = Direction {
    name: "longitude",
    headings: &["lon", "lons", "long", "lng", "longitude"],
    positive: ["e", "east"],
    negative: ["w", "west"],
    limit: 360.0,
};

const MARKS: [char; 12] = ['°', 'º', '˚', '\'', '′', '’', '"', '″', '”', ':', ' ', '\u{a0}'];
const MALFORMED: &str = "is not in degrees, as 40.01, 105.27°W and 40°0'36\"N are";

/// Whether `text` could be a latitude or a longitude.
pub fn is_like_one(text: &str) -> bool {
    [LATITUDE, LONGITUDE].into_iter().any(|direction| parse(text, direction, 1.0).is_ok())
}

/// Degrees north or east. `plain_sign` applies where the text names no hemisphere.
///
/// A comma is always a decimal mark, since no angle reaches a thousand.
pub fn parse(text: &str, direction: Direction, plain_sign: f64) -> Result<f64, String> {
    if text.is_empty() {
        return Err("is empty".to_owned());
    }
    let text: String = text.chars().map(narrow).collect();
    let text = text.to_lowercase().replace(['−', '–', '‐'], "-").replace(',', ".");
    let is_letter = |character: char| character.is_ascii_alphabetic();
    let number = text.trim_matches(is_letter);
    let letters = text.replacen(number, "", 1);
    let number = number.trim();
    let (is_negative, size) = match number.strip_prefix('-') {
        Some(size) => (true, size),
        None => (false, number.strip_prefix('+').unwrap_or(number)),
    };
    let size = sexagesimal(size).ok_or(MALFORMED)?;
    let sign = match letters.as_str() {
        "" => plain_sign * if is_negative { -1.0 } else { 1.0 },
        _ if is_negative => return Err("has both a minus and a hemisphere: keep one".to_owned()),
        word if direction.positive.contains(&word) => 1.0,
        word if direction.negative.contains(&word) => -1.0,
        word if word.len() > 1 && !["north", "south", "east", "west"].contains(&word) => {
            return Err(MALFORMED.to_owned());
        }
        _ => return Err(format!("is neither {} nor {}", direction.positive[1], direction.negative[1])),
    };
    if size > direction.limit {
        return Err(format!(
            "lies beyond {}: check the columns' order and the decimal mark",
            direction.limit
        ));
    }
    Ok(sign * size)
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
