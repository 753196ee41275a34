//! Which columns of a station file hold what, going by the words of their headings.

use super::angle::{Direction, LATITUDE, LONGITUDE};

/// Headings of the column that names a station, best first, without spaces or signs.
const NAMES: [&str; 12] = [
    "name",
    "stationname",
    "sitename",
    "station",
    "site",
    "place",
    "location",
    "city",
    "label",
    "stationid",
    "siteid",
    "id",
];

/// Words that may stand beside "lat" or "lon" and leave the meaning as it is.
const NEUTRAL: [&str; 12] =
    ["deg", "degree", "degrees", "decimal", "dec", "dd", "dms", "in", "wgs", "station", "site", "geo"];

pub struct Header {
    pub width: usize,
    pub name: Option<usize>,
    /// The column, and -1 if its heading says that it counts southwards.
    pub latitude: (usize, f64),
    /// The column, and -1 if its heading says that it counts westwards.
    pub longitude: (usize, f64),
}

impl Header {
    /// `None` if these cells are not a header.
    pub fn parse(cells: &[String]) -> Result<Option<Self>, String> {
        let headings: Vec<Vec<String>> = cells.iter().map(|cell| words(cell)).collect();
        let columns = |direction| -> Vec<(usize, f64)> {
            let signs = headings.iter().map(|words| sign(words, direction));
            signs.enumerate().filter_map(|(column, sign)| Some((column, sign?))).collect()
        };
        let (latitude, longitude) = match (&columns(LATITUDE)[..], &columns(LONGITUDE)[..]) {
            ([], _) | (_, []) => return Ok(None),
            (&[latitude], &[longitude]) => (latitude, longitude),
            ([(one, _), (other, _), ..], _) | (_, [(one, _), (other, _), ..]) => {
                let (one, other) = (&cells[*one], &cells[*other]);
                return Err(format!("both {one:?} and {other:?} could be the position: rename one"));
            }
        };
        let named = NAMES.iter().find_map(|name| headings.iter().position(|words| words.concat() == *name));
        let is_spare =
            |column: &usize| ![latitude.0, longitude.0].contains(column) && !cells[*column].is_empty();
        let name = named.or_else(|| (0..latitude.0.min(longitude.0)).find(is_spare));
        Ok(Some(Self { width: cells.len(), name, latitude, longitude }))
    }

    /// Whether a row says only that positions are in degrees north and east, as ERDDAP's second does.
    pub fn is_row_of_units(&self, cells: &[String]) -> bool {
        let is_unit = |(column, _): (usize, f64), direction: Direction| {
            cells.get(column).is_some_and(|cell| {
                let is_known = |word: &String| {
                    NEUTRAL.contains(&word.as_str()) || direction.positive.contains(&word.as_str())
                };
                let names_degrees = cell.contains('°') || cell.to_lowercase().contains("deg");
                names_degrees && !cell.contains(char::is_numeric) && words(cell).iter().all(is_known)
            })
        };
        is_unit(self.latitude, LATITUDE) && is_unit(self.longitude, LONGITUDE)
    }
}

/// The words of `Lat_deg (°N)` or `decimalLatitude`, in lower case.
fn words(heading: &str) -> Vec<String> {
    let mut spaced = String::new();
    for character in heading.chars() {
        if character.is_uppercase() && spaced.ends_with(char::is_lowercase) {
            spaced.push(' ');
        }
        spaced.push(if character.is_alphabetic() && character != 'º' { character } else { ' ' });
    }
    spaced.split_whitespace().map(str::to_lowercase).collect()
}

/// Which way the column counts, if the heading is that of `direction`.
fn sign(words: &[String], direction: Direction) -> Option<f64> {
    let has = |choices: &[&str]| words.iter().any(|word| choices.contains(&word.as_str()));
    let known = [direction.headings, &direction.positive, &direction.negative, &NEUTRAL].concat();
    let is_ours = has(direction.headings) && words.iter().all(|word| known.contains(&word.as_str()));
    is_ours.then_some(if has(&direction.negative) && !has(&direction.positive) { -1.0 } else { 1.0 })
}
