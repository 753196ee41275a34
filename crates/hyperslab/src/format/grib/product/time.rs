//! Dates and spans of time, as seconds since 1970 in the Gregorian calendar.

use chrono::{DateTime, Months, NaiveDate};

pub const HOUR: i64 = 3600;
/// A longer span is damage. The bound keeps sums of times from overflowing.
const LONGEST: i64 = 1 << 40;

/// The year, month, day, hour, minute and second, if they exist.
pub fn date([year, month, day, hour, minute, second]: [u32; 6]) -> Option<i64> {
    let day = NaiveDate::from_ymd_opt(year.try_into().ok()?, month, day)?;
    Some(day.and_hms_opt(hour, minute, second)?.and_utc().timestamp())
}

/// As [`date`]. Climatologies leave out the day or the year, so a date that does not exist gets a note.
pub fn reference_time(parts: [u32; 6], file: &str) -> i64 {
    date(parts).unwrap_or_else(|| {
        let [year, month, day, hour, minute, _] = parts;
        note!(
            file,
            "the reference time {year}-{month:02}-{day:02} {hour:02}:{minute:02} does not exist, so the start \
             of its month or year is taken"
        );
        date([year, month, 1, 0, 0, 0]).or_else(|| date([year, 1, 1, 0, 0, 0])).unwrap_or_default()
    })
}

/// The seconds in `count` units of code table 4.4 from `time` on, if that unit is known.
pub fn span(time: i64, count: i64, unit: u8) -> Option<i64> {
    let months = |each: i64| {
        let (from, months) = (DateTime::from_timestamp(time, 0)?, count.unsigned_abs() * each as u64);
        let months = Months::new(months.try_into().ok()?);
        let to = if count < 0 { from.checked_sub_months(months) } else { from.checked_add_months(months) };
        Some(to?.timestamp() - time)
    };
    let seconds = match unit {
        _ if count == 0 => 0,
        0 => count * 60,
        1 => count * HOUR,
        2 => count * 24 * HOUR,
        3 => months(1)?,
        4 => months(12)?,
        5 => months(120)?,
        6 => months(360)?,
        7 => months(1200)?,
        10 => count * 3 * HOUR,
        11 => count * 6 * HOUR,
        12 => count * 12 * HOUR,
        13 => count,
        _ => return None,
    };
    (seconds.abs() < LONGEST).then_some(seconds)
}

/// As [`span`], with a note in place of a span that is not known.
pub fn span_or_zero(time: i64, count: i64, unit: u8, file: &str) -> i64 {
    span(time, count, unit).unwrap_or_else(|| {
        note!(file, "a span of time in unit {unit} is not understood, and is taken as zero");
        0
    })
}
