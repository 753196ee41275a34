//! CF times: what a number means under `units = "hours since 1900-01-01"` and a `calendar`.
//!
//! All arithmetic is in whole nanoseconds of 128 bits, so no stored digit is lost on the way.

use super::calendar::{Calendar, DAY, HOUR, MINUTE, SECOND};
use super::date_text::DateText;
use crate::Result;
use crate::model::Number;

/// The steps in which decoded times are counted, from coarse to fine, with numpy's and CF's names.
pub const TICKS: [(i128, &str, &str); 4] = [
    (SECOND, "s", "seconds"),
    (1_000_000, "ms", "milliseconds"),
    (1_000, "us", "microseconds"),
    (1, "ns", "nanoseconds"),
];

/// The months that began just after a leap second, as year and month.
#[rustfmt::skip]
const LEAP_SECONDS: [(i64, u32); 27] = [
    (1972, 7), (1973, 1), (1974, 1), (1975, 1), (1976, 1), (1977, 1), (1978, 1), (1979, 1), (1980, 1),
    (1981, 7), (1982, 7), (1983, 7), (1985, 7), (1988, 1), (1990, 1), (1991, 1), (1992, 7), (1993, 7),
    (1994, 7), (1996, 1), (1997, 7), (1999, 1), (2006, 1), (2009, 1), (2012, 7), (2015, 7), (2017, 1),
];

/// How numbers count time.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TimeScale {
    pub calendar: Calendar,
    /// The nanoseconds that 1 stands for.
    pub step: i128,
    /// Nanoseconds from 1970 to what 0 stands for.
    origin: i128,
    /// When each leap second ended, if the numbers count them.
    leaps: Vec<i128>,
}

impl TimeScale {
    /// `None` if the units do not count from a date.
    pub fn parse(units: &str, calendar: Option<&str>) -> Result<Option<Self>> {
        let lower = units.to_lowercase().replace('@', " since ");
        let words: Vec<_> = lower.split_whitespace().collect();
        let Some(shift) = words.iter().position(|word| matches!(*word, "since" | "after" | "from" | "ref"))
        else {
            return Ok(None);
        };
        let origin = words[shift + 1..].join(" ");
        let name = calendar.unwrap_or_default().trim().to_lowercase();
        if matches!(name.as_str(), "none" | "no_calendar")
            || !origin.trim_start_matches('-').starts_with(|c: char| c.is_ascii_digit())
        {
            return Ok(None);
        }
        let calendar = calendar_named(&name)?;
        let Some(step) = step_of(&words[..shift], calendar)? else { return Ok(None) };
        let (date, (origin, _)) = DateText::parse(&origin)
            .and_then(|date| Some((date, date.period(calendar)?)))
            .ok_or_else(|| error!(Invalid, "the units {units:?} count from no date of their calendar"))?;
        let leaps = if name == "utc" { &LEAP_SECONDS[..] } else { &[] };
        let leaps = leaps.iter().filter_map(|&(year, month)| calendar.midnight(year, month, 1)).collect();
        let mut scale = Self { calendar, step, origin, leaps };
        let into_leap = if date.is_leap_second { SECOND } else { 0 };
        scale.origin = scale.with_leaps(origin - into_leap) + into_leap;
        Ok(Some(scale))
    }

    /// The same count of instants, whatever dates they are given.
    pub fn on_timeline(&self) -> Self {
        Self { calendar: self.calendar.timeline(), ..self.clone() }
    }

    /// The coarsest tick, up to `most`, that holds every whole number of steps.
    pub fn tick(&self, most: i128) -> i128 {
        let holds = |&tick: &i128| tick <= most && self.step % tick == 0 && self.origin % tick == 0;
        TICKS.into_iter().map(|(tick, ..)| tick).find(holds).unwrap_or(1)
    }

    /// The ticks from 1970 to a stored number, if an `i64` holds them.
    pub fn count(&self, number: Number, tick: i128) -> Option<i64> {
        let elapsed = match number {
            Number::Integer(steps) => steps.checked_mul(self.step)?,
            Number::Float(steps) => self.elapsed(steps, tick)?,
        };
        let time = self.without_leaps(elapsed.checked_add(self.origin)?);
        i64::try_from(time / tick).ok().filter(|&count| count != i64::MIN)
    }

    /// The number that stands for a time. It is an integer if it can be.
    pub fn number(&self, nanoseconds: i128) -> Number {
        let elapsed = self.with_leaps(nanoseconds).saturating_sub(self.origin);
        match (elapsed / self.step, elapsed % self.step) {
            (steps, 0) => Number::Integer(steps),
            (steps, rest) => Number::Float(steps as f64 + rest as f64 / self.step as f64),
        }
    }

    /// A float cannot hold 1/24 of a day exactly, yet it means one hour. So this takes the roundest
    /// time that the float's last digit allows, and failing that the nearest tick.
    fn elapsed(&self, steps: f64, tick: i128) -> Option<i128> {
        let length = self.step as f64;
        if steps.is_nan() || steps.abs() * length >= 1e30 {
            return None;
        }
        let (whole, fraction) = (steps.trunc() as i128 * self.step, steps.fract() * length);
        let doubt = (steps.abs().next_up() - steps.abs()) * length;
        let rounded = |grain: i128| (fraction / grain as f64).round() * grain as f64;
        let coarser = TICKS.into_iter().map(|(grain, ..)| grain).filter(|&grain| grain > tick);
        let roundest = coarser.map(rounded).find(|time| (time - fraction).abs() <= doubt);
        Some(whole + roundest.unwrap_or_else(|| rounded(tick)) as i128)
    }

    fn with_leaps(&self, time: i128) -> i128 {
        time.saturating_add(self.leaps.partition_point(|&leap| leap <= time) as i128 * SECOND)
    }

    /// A leap second itself reads as the second after it, as in POSIX.
    fn without_leaps(&self, time: i128) -> i128 {
        self.leaps.iter().fold(time, |time, &leap| if time >= leap + SECOND { time - SECOND } else { time })
    }
}

/// Models spell calendars with and without separators.
fn calendar_named(name: &str) -> Result<Calendar> {
    Ok(match name.replace(['_', '-', ' '], "").as_str() {
        "" | "standard" | "gregorian" | "mixed" => Calendar::Standard,
        "prolepticgregorian" | "gregorianproleptic" | "iso8601" | "utc" | "tai" => Calendar::Gregorian,
        "julian" => Calendar::Julian,
        "noleap" | "gregoriannoleap" | "365day" | "365days" | "365d" | "365" => Calendar::NoLeap,
        "allleap" | "366day" | "366days" | "366d" | "366" => Calendar::AllLeap,
        "thirtydaymonths" | "uniform30day" | "360day" | "360days" | "360d" | "360" => Calendar::Day360,
        _ => bail!(Unsupported, "the calendar {name:?} is not one of CF's"),
    })
}

/// The nanoseconds of a unit, which UDUNITS lets a number precede, as in `6 hours`.
fn step_of(words: &[&str], calendar: Calendar) -> Result<Option<i128>> {
    let (factor, unit) = match *words {
        [unit] => return step_named(unit, calendar),
        // netCDF-Java's way to count by the fields of a date.
        ["calendar", unit] => return step_named(unit, calendar),
        [factor, unit] => (factor, unit),
        _ => return Ok(None),
    };
    let (Ok(factor), Some(step)) = (factor.parse::<f64>(), step_named(unit, calendar)?) else {
        return Ok(None);
    };
    let step = (factor * step as f64).round();
    ensure!((1.0..1e24).contains(&step), Invalid, "times cannot be counted in steps of {factor} {unit}");
    Ok(Some(step as i128))
}

fn step_named(word: &str, calendar: Calendar) -> Result<Option<i128>> {
    const PREFIXES: [(&str, &str, i32); 8] = [
        ("nano", "n", -9),
        ("micro", "u", -6),
        ("µ", "μ", -6),
        ("milli", "m", -3),
        ("centi", "c", -2),
        ("deci", "d", -1),
        ("hecto", "h", 2),
        ("kilo", "k", 3),
    ];
    let singular = word.strip_suffix('s').filter(|rest| rest.chars().count() > 1).unwrap_or(word);
    let is_second = |rest: Option<&str>| matches!(rest, Some("second" | "sec" | "s"));
    for (name, symbol, power) in PREFIXES {
        if is_second(singular.strip_prefix(name)) || is_second(singular.strip_prefix(symbol)) {
            return Ok(Some(10i128.pow((9 + power) as u32)));
        }
    }
    Ok(Some(match (singular, calendar) {
        ("second" | "sec" | "s", _) => SECOND,
        ("minute" | "min", _) => MINUTE,
        ("hour" | "hr" | "h", _) => HOUR,
        ("day" | "d", _) => DAY,
        ("week", _) => 7 * DAY,
        ("fortnight", _) => 14 * DAY,
        ("julian_year", _) => 365 * DAY + 6 * HOUR,
        ("gregorian_year", _) => 146_097 * DAY / 400,
        ("month" | "mon", Calendar::Day360) => 30 * DAY,
        ("year" | "yr", Calendar::Day360) => 360 * DAY,
        ("common_year", _) | ("year" | "yr", Calendar::NoLeap) => 365 * DAY,
        ("leap_year", _) | ("year" | "yr", Calendar::AllLeap) => 366 * DAY,
        ("month" | "mon" | "year" | "yr", _) => {
            bail!(
                Invalid,
                "times in {word} are ambiguous, since {singular}s differ in length: read them as stored"
            )
        }
        _ => return Ok(None),
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn date(number: Number, units: &str, calendar: &str) -> String {
        let scale = TimeScale::parse(units, Some(calendar)).unwrap().unwrap();
        let time = i128::from(scale.count(number, 1_000).unwrap()) * 1_000;
        scale.calendar.date_at(time).unwrap().to_string()
    }

    #[test]
    fn the_standard_calendar_skips_ten_days() {
        assert_eq!(date(Number::Integer(1), "days since 1582-10-04", "standard"), "1582-10-15T00:00:00");
        assert!(TimeScale::parse("days since 1582-10-10", None).is_err());
    }

    #[test]
    fn an_hour_survives_as_a_fraction_of_a_day() {
        let number = Number::Float(730_119.0 + 1.0 / 24.0);
        assert_eq!(date(number, "days since 1-1-1", "proleptic_gregorian"), "2000-01-01T01:00:00");
    }

    #[test]
    fn only_the_utc_calendar_counts_leap_seconds() {
        let units = "seconds since 2016-12-31 23:59:58";
        assert_eq!(date(Number::Integer(4), units, "utc"), "2017-01-01T00:00:01");
        assert_eq!(date(Number::Integer(4), units, "tai"), "2017-01-01T00:00:02");
        let scale = TimeScale::parse(units, Some("utc")).unwrap().unwrap();
        assert_eq!(scale.number(scale.calendar.midnight(2017, 1, 1).unwrap()), Number::Integer(3));
    }

    #[test]
    fn other_units_are_not_times() {
        for units in ["K", "days", "seconds since launch", "metres from 0"] {
            assert_eq!(TimeScale::parse(units, None).unwrap(), None, "{units}");
        }
    }
}
