//! The flags that select by name: positions along dimensions, coordinate values and boxes.

use clap::Args;
use hyperslab::{Index, Query};

use crate::failure::{Failure, Result};

#[derive(Args)]
pub struct QueryFlags {
    /// Positions along a dimension, as in numpy: time=0, time=0:10, level=[0,3]
    #[arg(long, value_name = "DIM=INDEX", help_heading = "Selection")]
    isel: Vec<String>,

    /// The nearest cell, a range with both ends, or a list: lat=40.01, time=2021-06..2021-08, level=[500,850]
    #[arg(long, value_name = "NAME=VALUE", help_heading = "Selection")]
    sel: Vec<String>,

    /// The cells in a box of degrees, which may cross the date line
    #[arg(long, value_name = "W,S,E,N", allow_hyphen_values = true, help_heading = "Selection")]
    bbox: Option<String>,
}

impl QueryFlags {
    pub fn query(&self) -> Result<Query> {
        let mut query = Query::new();
        for (name, text) in terms("--isel", &self.isel)? {
            let index: Index =
                text.parse().map_err(|error| Failure::usage(format!("--isel {name}: {error}")))?;
            query = query.index(name, index);
        }
        for (name, text) in terms("--sel", &self.sel)? {
            query = by_value(query, name, text)
                .map_err(|cause| Failure::usage(format!("--sel {name}={text}: {cause}")))?;
        }
        if let Some(text) = &self.bbox {
            let [west, south, east, north] =
                edges(text).map_err(|cause| Failure::usage(format!("--bbox={text}: {cause}")))?;
            query = query.bbox(west, south, east, north);
        }
        Ok(query)
    }

    /// Whether a cell may be chosen for being the nearest.
    pub fn has_values(&self) -> bool {
        !self.sel.is_empty()
    }
}

/// The names and values of a flag. One argument may hold several, as in `lat=40,lon=-105`.
pub fn terms<'a>(flag: &str, arguments: &'a [String]) -> Result<Vec<(&'a str, &'a str)>> {
    let mut terms = Vec::new();
    for argument in arguments {
        let malformed = || Failure::usage(format!("{flag} takes NAME=VALUE, not {argument:?}"));
        let (mut name, mut rest) = argument.split_once('=').ok_or_else(malformed)?;
        while let Some((before, after)) = rest.split_once('=')
            && let Some((value, next)) = before.rsplit_once([',', ';'])
        {
            terms.push((name.trim(), value.trim()));
            (name, rest) = (next, after);
        }
        terms.push((name.trim(), rest.trim()));
        if terms.iter().any(|(name, value)| name.is_empty() || value.is_empty()) {
            return Err(malformed());
        }
    }
    Ok(terms)
}

fn by_value(query: Query, name: &str, text: &str) -> Result<Query, &'static str> {
    if let Some(list) = text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
        return Ok(query.each(name, list.split(',').map(str::trim)));
    }
    if text.contains("...") || text.matches("..").count() > 1 {
        return Err("a range has two dots, once, as in 30..50");
    }
    if text
        .split_once(':')
        .is_some_and(|(from, to)| [from, to].iter().all(|end| end.trim().parse::<f64>().is_ok()))
    {
        return Err("write a range of values as 30..50, or use --isel for positions");
    }
    let end = |text| Some(str::trim(text)).filter(|text| !text.is_empty());
    Ok(match text.split_once("..") {
        Some((from, to)) => query.range(name, end(from), end(to)),
        None => query.at(name, text),
    })
}

fn edges(text: &str) -> Result<[f64; 4], &'static str> {
    let plain = text.trim().trim_matches(['[', ']', '(', ')']).replace(['−', '–'], "-");
    // Between semicolons, a comma can only be a decimal mark.
    let plain = if plain.contains(';') { plain.replace(',', ".") } else { plain };
    let parts = plain.split([',', ';', ' ']).filter(|part| !part.is_empty());
    let numbers: Option<Vec<f64>> =
        parts.map(|part| part.parse().ok().filter(|n: &f64| n.is_finite())).collect();
    let edges: [f64; 4] = numbers
        .and_then(|numbers| numbers.try_into().ok())
        .ok_or("give four numbers: west, south, east, north")?;
    match edges {
        [_, south, _, north] if -90.0 <= south && south <= north && north <= 90.0 => Ok(edges),
        _ => Err("the order is west, south, east, north, and latitudes rise from -90 to 90"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_argument_may_hold_several_terms() {
        let arguments = ["lat = 40, level=[1,2];lon=-105".to_owned()];
        assert_eq!(terms("--sel", &arguments).unwrap(), [("lat", "40"), ("level", "[1,2]"), ("lon", "-105")]);
    }

    #[test]
    fn a_box_reads_the_same_however_it_is_typed() {
        for text in ["-113,40.5,-111,42", "[−113, 40.5, −111, 42]", "-113;40,5;-111;42", "-113 40.5 -111 42"]
        {
            assert_eq!(edges(text), Ok([-113.0, 40.5, -111.0, 42.0]), "{text}");
        }
        assert!(edges("-113,40,5,-111,42").is_err() && edges("40.5,-113,42,-111").is_err());
    }
}
