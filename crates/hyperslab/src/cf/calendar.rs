//! Calendars: between dates and nanoseconds since 1970-01-01 of the same calendar.

use std::fmt;

use crate::{DataType, TimeUnit, Values};

pub const SECOND: i128 = 1_000_000_000;
pub const MINUTE: i128 = 60 * SECOND;
pub const HOUR: i128 = 60 * MINUTE;
pub const DAY: i128 = 24 * HOUR;

/// In the standard calendar the Julian 1582-10-04 was followed by the Gregorian 1582-10-15.
const REFORM_MONTH: i128 = 1582 * 12 + 9;
const SKIPPED_DAYS: std::ops::Range<u32> = 5..15;
/// The days from 1970 to that Gregorian day.
const REFORM_DAY: i128 = -141_427;
/// The days from the Gregorian 1970-01-01 to the Julian one.
const JULIAN_LAG: i128 = 13;

/// The calendar in which decoded times are counted. It prints as its CF name.
///
/// ```
/// # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../sample/t2m_2021-06-01.nc");
/// let time = hyperslab::open(path)?.array("time")?.decoded()?;
/// assert!(time.calendar().is_some());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Calendar {
    /// The Gregorian calendar, carried back before 1582 as in ISO 8601 and numpy.
    Gregorian,
    /// CF's default: Gregorian from 1582-10-15, and Julian before. It counts the same instants as
    /// [`Self::Gregorian`], and gives the early ones other dates.
    Standard,
    /// Every fourth year is a leap year, and there is no year 0.
    Julian,
    /// Every year has 365 days.
    NoLeap,
    /// Every year has 366 days.
    AllLeap,
    /// Every month has 30 days.
    Day360,
}

impl Calendar {
    /// The date that lies `count` units after 1970-01-01. A missing time has none.
    pub fn date(self, count: i64, unit: TimeUnit) -> Option<Date> {
        self.date_at(self.nanoseconds(count, unit)?)
    }

    /// Whether these decoded times have the dates that [`DataType::DateTime`] and numpy give them.
    /// If not, their dates come from [`Self::date`].
    pub fn matches_numpy(self, times: &Values) -> bool {
        let DataType::DateTime(unit) = times.dtype() else { return false };
        let counts = times.as_slice::<i64>().unwrap_or_default().iter().filter(|&&count| count != i64::MIN);
        let earliest = || self.nanoseconds(*counts.min()?, *unit);
        self != Self::Standard || earliest().is_none_or(|time| time >= REFORM_DAY * DAY)
    }

    /// Times can be compared and joined where this is the same for both of their calendars.
    pub(crate) fn timeline(self) -> Self {
        if self == Self::Standard { Self::Gregorian } else { self }
    }

    pub(crate) fn nanoseconds(self, count: i64, unit: TimeUnit) -> Option<i128> {
        let count = (count != i64::MIN).then(|| i128::from(count) * i128::from(unit.multiple()))?;
        let length = match unit.code() {
            "Y" => return self.month_start(1970 * 12 + count * 12).checked_mul(DAY),
            "M" => return self.month_start(1970 * 12 + count).checked_mul(DAY),
            "W" => 7 * DAY,
            "D" => DAY,
            "h" => HOUR,
            "m" => MINUTE,
            "s" => SECOND,
            "ms" => 1_000_000,
            "us" => 1_000,
            "ns" => 1,
            "ps" => return Some(count.div_euclid(1_000)),
            "fs" => return Some(count.div_euclid(1_000_000)),
            "as" => return Some(count.div_euclid(SECOND)),
            _ => return None,
        };
        count.checked_mul(length)
    }

    pub(crate) fn date_at(self, nanoseconds: i128) -> Option<Date> {
        let day = nanoseconds.div_euclid(DAY);
        match self {
            Self::Standard if day < REFORM_DAY => {
                return Self::Julian.date_at(nanoseconds.checked_sub(JULIAN_LAG * DAY)?);
            }
            Self::Standard => return Self::Gregorian.date_at(nanoseconds),
            _ => {}
        }
        let mut month = 1970 * 12 + (day * 4800).div_euclid(self.days_before(400) - self.days_before(0));
        while self.month_start(month) > day {
            month -= 1;
        }
        while self.month_start(month + 1) <= day {
            month += 1;
        }
        let year = i64::try_from(month.div_euclid(12)).ok()?;
        Some(Date {
            year: year.checked_sub(i64::from(self == Self::Julian && year <= 0))?,
            month: month.rem_euclid(12) as u8 + 1,
            day: (day - self.month_start(month)) as u8 + 1,
            time: nanoseconds.rem_euclid(DAY) as u64,
        })
    }

    /// The first and the last nanosecond of `months` months, if the calendar has the first of them.
    pub(crate) fn months(self, year: i64, month: u32, months: u32) -> Option<(i128, i128)> {
        let skips_zero = matches!(self, Self::Julian | Self::Standard);
        let exists = (1..=12).contains(&month) && !(skips_zero && year == 0);
        let first = (i128::from(year) + i128::from(skips_zero && year < 0)) * 12 + i128::from(month) - 1;
        exists
            .then(|| (self.month_start(first) * DAY, self.month_start(first + i128::from(months)) * DAY - 1))
    }

    /// The start of a day, if the calendar has it.
    pub(crate) fn midnight(self, year: i64, month: u32, day: u32) -> Option<i128> {
        let (first, last) = self.months(year, month, 1)?;
        let is_reformed = self == Self::Standard && (year, month) == (1582, 10) && day >= SKIPPED_DAYS.start;
        let day = if is_reformed { day.checked_sub(SKIPPED_DAYS.end)? + SKIPPED_DAYS.start } else { day };
        Some(first + i128::from(day.checked_sub(1)?) * DAY).filter(|&start| start < last)
    }

    /// The days from 1970 to a month, where months count from January of the astronomers' year 0.
    fn month_start(self, month: i128) -> i128 {
        const DAYS_BEFORE: [i128; 12] = [0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334];
        if self == Self::Standard && month <= REFORM_MONTH {
            return Self::Julian.month_start(month) + JULIAN_LAG;
        }
        let (year, month) = (month.div_euclid(12), month.rem_euclid(12));
        let start = self.days_before(year);
        let is_leap = self.days_before(year + 1) - start == 366;
        let inside = match self {
            Self::Day360 => 30 * month,
            _ => DAYS_BEFORE[month as usize] + i128::from(is_leap && month >= 2),
        };
        start - self.days_before(1970) + inside
    }

    fn days_before(self, year: i128) -> i128 {
        let every = |period: i128| (year - 1).div_euclid(period);
        match self {
            Self::Gregorian | Self::Standard => 365 * year + every(4) - every(100) + every(400),
            Self::Julian => 365 * year + every(4),
            Self::NoLeap => 365 * year,
            Self::AllLeap => 366 * year,
            Self::Day360 => 360 * year,
        }
    }
}

impl fmt::Display for Calendar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Gregorian => "proleptic_gregorian",
            Self::Standard => "standard",
            Self::Julian => "julian",
            Self::NoLeap => "noleap",
            Self::AllLeap => "all_leap",
            Self::Day360 => "360_day",
        })
    }
}

/// A date and a time of day in some [`Calendar`]. It prints in ISO 8601, as `2021-06-03T12:00:00`,
/// with a fraction of a second where there is one.
///
/// ```
/// use hyperslab::Calendar;
///
/// let date = Calendar::Gregorian.date(86_400, "s".parse()?);
/// assert_eq!(date.map(|date| date.day()), Some((1970, 1, 2)));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Date {
    year: i64,
    month: u8,
    day: u8,
    time: u64,
}

impl Date {
    /// The year, the month from 1, and the day from 1.
    pub fn day(self) -> (i64, u8, u8) {
        (self.year, self.month, self.day)
    }

    /// The hour, minute, second and nanosecond.
    pub fn time(self) -> (u8, u8, u8, u32) {
        let (seconds, fraction) = (self.time / SECOND as u64, self.time % SECOND as u64);
        ((seconds / 3600) as u8, (seconds / 60 % 60) as u8, (seconds % 60) as u8, fraction as u32)
    }
}

impl fmt::Display for Date {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ((year, month, day), (hour, minute, second, fraction)) = (self.day(), self.time());
        let width = if year < 0 { 5 } else { 4 };
        write!(f, "{year:0width$}-{month:02}-{day:02}T{hour:02}:{minute:02}:{second:02}")?;
        match fraction {
            0 => Ok(()),
            _ if fraction.is_multiple_of(1_000_000) => write!(f, ".{:03}", fraction / 1_000_000),
            _ if fraction.is_multiple_of(1_000) => write!(f, ".{:06}", fraction / 1_000),
            _ => write!(f, ".{fraction:09}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Calendar::*;
    use super::*;

    #[test]
    fn every_day_has_one_date() {
        for calendar in [Gregorian, Standard, Julian, NoLeap, AllLeap, Day360] {
            for day in (-760_000..160_000).step_by(97).chain(REFORM_DAY - 40..REFORM_DAY + 40) {
                let (year, month, day_of_month) = calendar.date_at(day * DAY + 5).unwrap().day();
                assert_eq!(calendar.midnight(year, month.into(), day_of_month.into()), Some(day * DAY));
            }
        }
    }

    #[test]
    fn calendars_differ_in_february() {
        let has = |year, day| {
            [Gregorian, Julian, NoLeap, AllLeap, Day360].map(|c| c.midnight(year, 2, day).is_some())
        };
        assert_eq!(has(1900, 29), [false, true, false, true, true]);
        assert_eq!(has(2000, 30), [false, false, false, false, true]);
    }

    #[test]
    fn dates_print_in_iso_8601() {
        let text =
            |count, unit: &str| Gregorian.date(count, unit.parse().unwrap()).map(|date| date.to_string());
        assert_eq!(text(1_700_000_000_000_000_003, "ns").unwrap(), "2023-11-14T22:13:20.000000003");
        assert_eq!(text(-1, "10ms").unwrap(), "1969-12-31T23:59:59.990");
        assert_eq!(text(14, "M").unwrap(), "1971-03-01T00:00:00");
        assert_eq!(text(i64::MIN, "s"), None);
        assert_eq!(text(i64::MAX, "4000000000Y"), None);
    }
}
