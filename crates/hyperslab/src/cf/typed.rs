//! Coordinate values as people type them.

use super::angle::{parse_latitude, parse_longitude};
use super::attributes::parse_number;
use super::calendar::Calendar;
use super::date_text::{DateText, Precision};
use super::role::Role;
use crate::Result;
use crate::model::Number;

/// A number. Latitudes and longitudes may also be written as `105.27W` or `40°0'36"N`.
pub fn number(text: &str, role: Option<Role>) -> Result<Number> {
    let plain = text.trim().replace(['−', '–'], "-");
    ensure!(!plain.contains(','), Selection, "{text:?} has a comma: give one number, with a decimal point");
    match (parse_number(&plain).filter(|number| !number.to_f64().is_nan()), role) {
        (Some(number), _) => Ok(number),
        (None, Some(Role::Latitude)) => parse_latitude(text).map(Number::Float),
        (None, Some(Role::Longitude)) => parse_longitude(text).map(Number::Float),
        (None, _) => bail!(Selection, "{text:?} is not a number"),
    }
}

/// The first and the last nanosecond of a date, and how much of it was given.
pub fn period(text: &str, calendar: Calendar) -> Result<(i128, i128, Precision)> {
    period_by(DateText::period, text, calendar)
}

/// As [`period`], for an end of a range, which may be a day that the calendar's month lacks.
pub fn range_end(text: &str, calendar: Calendar) -> Result<(i128, i128, Precision)> {
    period_by(DateText::period_or_month_end, text, calendar)
}

fn period_by(
    period: fn(DateText, Calendar) -> Option<(i128, i128)>,
    text: &str,
    calendar: Calendar,
) -> Result<(i128, i128, Precision)> {
    // A shorter year might be a day, a month or an index.
    let has_year = text.trim().trim_start_matches('-').chars().take_while(char::is_ascii_digit).count() >= 4;
    let date = DateText::parse(text).filter(|_| has_year);
    let date = date.ok_or_else(|| {
        error!(Selection, "{text:?} is not a date: write it year first, as 2021-06 or 2021-06-03T12:00")
    })?;
    let (first, last) = period(date, calendar)
        .ok_or_else(|| error!(Selection, "the {calendar} calendar has no date {text:?}"))?;
    Ok((first, last, date.precision))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_longitude_agree() {
        for text in ["-105.25", " −105.25 ", "105.25W", "105.25° w", "W105.25", "105°15'W", "-105°15′0″"]
        {
            assert_eq!(number(text, Some(Role::Longitude)).unwrap().to_f64(), -105.25, "{text}");
        }
    }

    #[test]
    fn ambiguous_text_is_refused() {
        for text in ["-105W", "40N", "105,25", "105 75", "", "nan"] {
            assert!(number(text, Some(Role::Longitude)).is_err(), "{text}");
        }
        assert!(period("01-02-03", Calendar::Gregorian).is_err());
    }
}
