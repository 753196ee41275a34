//! Station files: tables with a latitude, a longitude and perhaps a name in each row.
//!
//! A file reads the same however it was saved: with any usual separator, decimal commas, a byte order
//! mark, a title above the header, empty rows or more columns. What could mean two things is refused,
//! with its line.

mod angle;
mod header;

use std::path::Path;

use self::angle::Direction;
use self::header::Header;
use crate::failure::{Failure, Result};

#[derive(Debug, PartialEq)]
pub struct Station {
    pub name: String,
    pub latitude: f64,
    pub longitude: f64,
    pub line: usize,
}

const SEPARATORS: [u8; 5] = *b",;\t| ";

/// What spreadsheets call a last row that sums up the others.
const TOTALS: [&str; 7] = ["total", "totals", "grand total", "subtotal", "sum", "mean", "average"];

/// How many lines of title may stand above the header.
const MOST_TITLE_LINES: usize = 1000;

pub fn read(path: &Path) -> Result<Vec<Station>> {
    let read = || parse(&std::fs::read(path)?).map_err(Failure::Error);
    read().map_err(|failure| failure.about(path.display()))
}

fn parse(bytes: &[u8]) -> Result<Vec<Station>, String> {
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let lines: Vec<&str> = text.lines().collect();
    if is_malformed {
        let line = 1 + lines.iter().take_while(|line| !line.contains(char::REPLACEMENT_CHARACTER)).count();
        return Err(format!("line {line} is not UTF-8 text: save the file as \"CSV UTF-8\""));
    }
    let (above, separator, header) = find_header(&lines)?;
    let mut stations = Vec::new();
    for (line, cells) in rows(&lines[above..].join("\n"), separator) {
        let line = above + line;
        // Files that were joined have the header more than once.
        let is_header = matches!(Header::parse(&cells), Ok(Some(_)));
        if is_header || is_remark(&cells) || stations.is_empty() && header.is_row_of_units(&cells) {
            continue;
        }
        let found = station(&header, &cells, line, stations.len() + 1, separator);
        stations.push(found.map_err(|cause| format!("line {line}: {cause}"))?);
    }
    match &stations[..] {
        [] => Err(format!("no station follows the header on line {}", above + 1)),
        [_, .., Station { name, line, .. }]
            if TOTALS.contains(&name.trim_end_matches(':').to_lowercase().as_str()) =>
        {
            Err(format!(
                "line {line}: {name:?} looks like a summary of the rows above: remove it, or rename it"
            ))
        }
        _ => Ok(stations),
    }
}

/// An empty row, a comment, or the fence around a table that was pasted from Markdown.
fn is_remark(cells: &[String]) -> bool {
    match cells {
        [] => true,
        [only] => only.starts_with('#') || only.starts_with("```"),
        _ => false,
    }
}

/// The first line that some separator splits into a header: how many lie above it, and that separator.
fn find_header(lines: &[&str]) -> Result<(usize, u8, Header), String> {
    for (above, line) in lines.iter().enumerate().take(MOST_TITLE_LINES) {
        for separator in SEPARATORS {
            let Some((_, cells)) = rows(line, separator).pop() else { continue };
            let Some(header) = Header::parse(&cells).transpose() else { continue };
            // A title may well speak of latitude and longitude, but no numbers stand under its words.
            let below = lines[above + 1..].iter().filter_map(|line| rows(line, separator).pop());
            let has_numbers =
                |cells: &[String]| cells.iter().filter(|cell| angle::is_like_one(cell)).count() > 1;
            let next = below.map(|(_, cells)| cells).find(|cells| !cells.is_empty());
            if separator == b' ' && !next.is_some_and(|cells| has_numbers(&cells)) {
                continue;
            }
            return Ok((above, separator, header.map_err(|cause| format!("line {}: {cause}", above + 1))?));
        }
    }
    Err("no line is a header with a latitude and a longitude column, such as name,lat,lon".to_owned())
}

/// The line on which each row starts, and its trimmed cells up to the last that holds something.
fn rows(text: &str, separator: u8) -> Vec<(usize, Vec<String>)> {
    let text = without_blanks_before_quotes(text, separator.into());
    let mut builder = csv::ReaderBuilder::new();
    builder.delimiter(separator).has_headers(false).flexible(true);
    let row = |record: csv::StringRecord| {
        // The reader's position is where it began to look, which is before any empty lines.
        let line = record.position().map_or(0, |start| {
            start.line() as usize
                + text.as_bytes()[start.byte() as usize..].iter().take_while(|&&byte| byte == b'\n').count()
        });
        let mut cells: Vec<String> =
            record.iter().map(|cell| cell.trim_matches(is_blank).to_owned()).collect();
        cells.retain(|cell| separator != b' ' || !cell.is_empty());
        // A header may be written as a comment, and that mark heads no column.
        if separator == b' ' && cells.first().is_some_and(|cell| cell == "#") {
            cells.remove(0);
        }
        while cells.pop_if(|cell| cell.is_empty()).is_some() {}
        (line, cells)
    };
    builder.from_reader(text.as_bytes()).into_records().flatten().map(row).collect()
}

fn is_blank(character: char) -> bool {
    character.is_whitespace() || matches!(character, '\u{feff}' | '\u{200b}')
}

/// People type `a, "b, c"`, and mean the quotes as quotes.
fn without_blanks_before_quotes(text: &str, separator: char) -> String {
    let mut tidy = String::with_capacity(text.len());
    for part in text.split_inclusive('"') {
        let before = part.strip_suffix('"').map(|before| before.trim_end_matches(' '));
        match before.filter(|before| separator != ' ' && before.ends_with([separator, '\n'])) {
            Some(before) => tidy.extend([before, "\""]),
            None => tidy.push_str(part),
        }
    }
    tidy
}

fn station(
    header: &Header,
    cells: &[String],
    line: usize,
    number: usize,
    separator: u8,
) -> Result<Station, String> {
    if cells.len() > header.width {
        let advice = match separator {
            b',' => "put quotes around names with commas and numbers with decimal commas",
            _ => "put quotes around text that holds the separator",
        };
        return Err(format!("{} cells stand under {} headings: {advice}", cells.len(), header.width));
    }
    let cell = |column: usize| cells.get(column).map_or("", String::as_str);
    let degrees = |(column, heading_sign): (usize, f64), direction: Direction| {
        angle::parse(cell(column), direction, heading_sign)
    };
    Ok(Station {
        name: header
            .name
            .map(cell)
            .filter(|name| !name.is_empty())
            .map_or_else(|| number.to_string(), str::to_owned),
        latitude: degrees(header.latitude, angle::LATITUDE)?,
        longitude: degrees(header.longitude, angle::LONGITUDE)?,
        line,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn places(text: &str) -> Vec<(String, f64, f64)> {
        let stations = parse(text.as_bytes()).unwrap_or_else(|cause| panic!("{text:?}: {cause}"));
        stations.into_iter().map(|station| (station.name, station.latitude, station.longitude)).collect()
    }

    #[test]
    fn a_file_reads_the_same_however_it_was_saved() {
        let clean = [("Boulder, CO".to_owned(), 40.01, -105.27), ("Zürich".to_owned(), 47.5, 8.5)];
        for text in [
            "name,lat,lon\n\"Boulder, CO\",40.01,-105.27\nZürich,47.5,8.5\n",
            "\u{feff}Stations\r\n\r\nName; Latitude; Longitude\r\nBoulder, CO;40,01;-105,27\r\n;;\r\nZürich;47,5;8,5",
            "Stations by lat and lon\nLON\tLAT\tSTATION\t\r105.27°W\t40.01N\tBoulder, CO\r8°30'E\tN 47.5\tZürich\r",
            "lat, lon, name\n\"40,01\", \"−105,27\", \"Boulder, CO\"\n47.5, +8.5, Zürich\n",
            "# name  lat   lon\n\"Boulder, CO\"  40.01 -105.27\nZürich  47.5  8.5\n",
            "```csv\nname,lat,lon\n,degrees_north,(°E)\n\"Boulder, CO\",４０．０１,-105.27\n# moved\nZürich,47.5,8.5\n```",
            "id|Station name|Lat (°N)|Lon (°W)\n1|Boulder, CO|40.01|105.27\n2|Zürich|47.5|-8.5\n",
        ] {
            assert_eq!(places(text), clean, "{text:?}");
        }
    }

    #[test]
    fn what_is_ambiguous_is_refused_with_its_line() {
        for (text, message) in [
            ("title\nname,lat,lon\n\nBoulder,40,01,-105,27\n", "line 4: 5 cells stand under 3 headings"),
            ("name,lat,lon\nBoulder,-105.27,40.01\n", "line 2: the latitude \"-105.27\" lies beyond 90"),
            ("name,lat,lon\nBoulder,40,-105W\n", "line 2: the longitude \"-105W\" has both"),
            ("name,lat,lon\nBoulder,40\n", "line 2: the longitude \"\" is empty"),
            ("name,lat,latitude,lon\nBoulder,40,41,5\n", "line 1: both \"lat\" and \"latitude\""),
            ("name,lat,lon\nA,1,2\nB,3,4\nTotal,4,6\n", "line 4: \"Total\" looks like a summary"),
            ("name,lat,lon\n,deg N,deg W\nA,40,105\n", "line 2: the latitude"),
            ("Boulder,40,-105\n", "no line is a header"),
        ] {
            let refusal = parse(text.as_bytes()).unwrap_err();
            assert!(refusal.starts_with(message), "{refusal}");
        }
    }
}
