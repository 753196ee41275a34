//! A step as users write it: `STATISTIC:OVER`.

use std::fmt;
use std::str::FromStr;

use crate::{Error, Result};

const STATISTICS: &str =
    "mean, std, var, sum, min, max, count, integral, median, p95, above=X, below=X and anomaly";
pub const WORDS: &str = "hour, 6h, day, month, season, year, hour-of-day, day-of-year, month-of-year, \
                         season-of-year, area and regions";

#[derive(Clone, Debug)]
pub struct Step {
    pub statistic: Statistic,
    /// Dimensions or words. Which they are depends on the array, since a dimension's name wins.
    pub over: Vec<String>,
    text: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Statistic {
    Mean,
    Std,
    Var,
    Sum,
    Min,
    Max,
    Count,
    Integral,
    /// From 0 to 100.
    Percentile(f64),
    Above(f64),
    Below(f64),
    Anomaly,
}

/// What a step may run over, other than a dimension.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Word {
    Period(Period),
    Cycle(Cycle),
    Area,
    Regions,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Period {
    /// A divisor of 24.
    Hours(u8),
    Month,
    Season,
    Year,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cycle {
    Hour,
    Day,
    Month,
    Season,
}

impl FromStr for Step {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.trim();
        let malformed = || error!(Invalid, "{text:?} is not a step: write STATISTIC:OVER, as in mean:month");
        let (statistic, over) = text.split_once(':').ok_or_else(malformed)?;
        let over: Vec<String> = over.split(',').map(|name| name.trim().to_owned()).collect();
        if over.iter().any(String::is_empty) {
            return Err(malformed());
        }
        let statistic = statistic.parse().map_err(|error: Error| error.at(text))?;
        Ok(Self { statistic, over, text: text.to_owned() })
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl FromStr for Statistic {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let name = text.trim().to_lowercase().replace('−', "-");
        let number = |text: &str| text.trim().parse::<f64>().ok().filter(|number| !number.is_nan());
        if let Some(percent) = name.strip_prefix('p').and_then(number) {
            ensure!(
                (0.0..=100.0).contains(&percent),
                Invalid,
                "a percentile is from 0 to 100, not {percent}"
            );
            return Ok(Self::Percentile(percent));
        }
        let (name, limit) =
            name.split_once('=').map_or((&name[..], None), |(name, limit)| (name, Some(limit)));
        let threshold = || {
            let refusal = || error!(Invalid, "give a number with a decimal point, as in above=273.15");
            limit.and_then(number).ok_or_else(refusal)
        };
        Ok(match (name.trim(), limit) {
            ("mean", None) => Self::Mean,
            ("std", None) => Self::Std,
            ("var", None) => Self::Var,
            ("sum", None) => Self::Sum,
            ("min", None) => Self::Min,
            ("max", None) => Self::Max,
            ("count", None) => Self::Count,
            ("integral", None) => Self::Integral,
            ("median", None) => Self::Percentile(50.0),
            ("anomaly", None) => Self::Anomaly,
            ("above", _) => Self::Above(threshold()?),
            ("below", _) => Self::Below(threshold()?),
            _ => bail!(Invalid, "there is no statistic {:?}; there are {STATISTICS}", text.trim()),
        })
    }
}

impl Statistic {
    /// Whether a value counts by the extent of its cell.
    pub fn is_weighted(self) -> bool {
        matches!(self, Self::Mean | Self::Std | Self::Var | Self::Integral | Self::Anomaly)
    }

    pub fn is_count(self) -> bool {
        matches!(self, Self::Count | Self::Above(_) | Self::Below(_))
    }
}

impl Word {
    pub fn named(name: &str) -> Option<Self> {
        Some(match name.to_lowercase().replace(['_', ' '], "-").as_str() {
            "hour" => Self::Period(Period::Hours(1)),
            "day" => Self::Period(Period::Hours(24)),
            "month" => Self::Period(Period::Month),
            "season" => Self::Period(Period::Season),
            "year" => Self::Period(Period::Year),
            "hour-of-day" => Self::Cycle(Cycle::Hour),
            "day-of-year" => Self::Cycle(Cycle::Day),
            "month-of-year" => Self::Cycle(Cycle::Month),
            "season-of-year" => Self::Cycle(Cycle::Season),
            "area" => Self::Area,
            "regions" => Self::Regions,
            other => {
                let hours: u8 = other.strip_suffix('h')?.parse().ok()?;
                return 24u8.is_multiple_of(hours).then_some(Self::Period(Period::Hours(hours)));
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spaces_and_letter_case_do_not_matter() {
        let step: Step = " Above = −3 : lat , YDim:grid ".parse().unwrap();
        assert_eq!(
            (step.statistic, &step.over[..]),
            (Statistic::Above(-3.0), &["lat".into(), "YDim:grid".into()][..])
        );
        assert_eq!(Word::named("Day_of_Year"), Some(Word::Cycle(Cycle::Day)));
    }

    #[test]
    fn other_text_is_refused() {
        for text in
            ["", "mean", "mean:", "mean:a,", ":time", "p-1:time", "pnan:time", "above:time", "max=3:time"]
        {
            assert!(text.parse::<Step>().is_err(), "{text}");
        }
        assert_eq!(["0h", "5h", "48h"].map(Word::named), [None; 3]);
    }
}
