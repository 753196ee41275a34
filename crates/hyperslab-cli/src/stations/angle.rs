//! The columns of latitudes and of longitudes: how they are headed, and what they may hold.

#[derive(Clone, Copy)]
pub struct Direction {
    name: &'static str,
    pub headings: &'static [&'static str],
    /// The letter and the word of each hemisphere.
    pub positive: [&'static str; 2],
    pub negative: [&'static str; 2],
    limit: f64,
    parse: fn(&str) -> hyperslab::Result<f64>,
}

pub const LATITUDE: Direction = Direction {
    name: "latitude",
    headings: &["lat", "lats", "latitude"],
    positive: ["n", "north"],
    negative: ["s", "south"],
    limit: 90.0,
    parse: hyperslab::parse_latitude,
};

pub const LONGITUDE: Direction = Direction {
    name: "longitude",
    headings: &["lon", "lons", "long", "lng", "longitude"],
    positive: ["e", "east"],
    negative: ["w", "west"],
    limit: 360.0,
    parse: hyperslab::parse_longitude,
};

/// Whether `text` could be a latitude or a longitude.
pub fn is_like_one(text: &str) -> bool {
    [LATITUDE, LONGITUDE].into_iter().any(|direction| parse(text, direction, 1.0).is_ok())
}

/// Degrees north or east. `plain_sign` applies where the text names no hemisphere.
pub fn parse(
    text: &str,
    Direction { name, limit, parse, .. }: Direction,
    plain_sign: f64,
) -> Result<f64, String> {
    let degrees = parse(text).map_err(|error| error.to_string())?;
    if degrees.abs() > limit {
        return Err(format!(
            "the {name} {text:?} lies beyond {limit}: check the columns' order and the decimal mark"
        ));
    }
    // Unicode counts this stand-in for the degree sign as a letter.
    let is_letter = |character: char| character.is_alphabetic() && character != 'º';
    let names_hemisphere = text.trim().trim_matches(is_letter) != text.trim();
    Ok(if names_hemisphere { degrees } else { plain_sign * degrees })
}
