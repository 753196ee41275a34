//! Dates as files and people write them: ISO 8601, whole or in part, and the looser forms of UDUNITS.

use super::calendar::{Calendar, DAY, HOUR, MINUTE, SECOND};

/// The last field that a date spells out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Precision {
    Year,
    Month,
    Day,
    Hour,
    Minute,
    Instant,
}

impl Precision {
    /// The nanoseconds that such a date spans, where that is fixed.
    pub fn length(self) -> Option<i128> {
        match self {
            Self::Year | Self::Month => None,
            Self::Day => Some(DAY),
            Self::Hour => Some(HOUR),
            Self::Minute => Some(MINUTE),
            Self::Instant => Some(1),
        }
    }
}

/// A date that is not yet tied to a calendar.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DateText {
    pub year: i64,
    pub month: u32,
    pub day: u32,
    /// Nanoseconds from midnight in UTC, so a time zone may carry it into another day.
    pub time: i128,
    pub precision: Precision,
    /// The second is written as 60.
    pub is_leap_second: bool,
}

impl DateText {
    pub fn parse(text: &str) -> Option<Self> {
        let plain = text.trim().replace(['−', '–', '‑'], "-").to_ascii_uppercase();
        let mut rest = Rest(&plain);
        let mut date = rest.date()?;
        let before_time = rest.0;
        rest.skip_any(&['T', ' ', '_']);
        if date.precision == Precision::Day && rest.0.starts_with(|c: char| c.is_ascii_digit()) {
            (date.time, date.precision, date.is_leap_second) = rest.clock()?;
        } else {
            rest.0 = before_time;
        }
        let ahead = rest.zone()?;
        date.time -= ahead;
        // In `2021 06`, the second number is no zone.
        (rest.0.is_empty() && (ahead == 0 || date.precision >= Precision::Day)).then_some(date)
    }

    /// As [`Self::period`], for an end of a range. People end a year on 12-31 in a calendar of 360 days
    /// too, so a day past the end of its month is an empty period there.
    pub fn period_or_month_end(self, calendar: Calendar) -> Option<(i128, i128)> {
        self.period(calendar).or_else(|| {
            Calendar::AllLeap.midnight(self.year, self.month, self.day).filter(|_| self.day > 28)?;
            calendar.months(self.year, self.month, 1).map(|(_, last)| (last + 1, last))
        })
    }

    /// The first and the last nanosecond that the date covers, if the calendar has it.
    pub fn period(self, calendar: Calendar) -> Option<(i128, i128)> {
        let (first, last) = match self.precision.length() {
            Some(length) => {
                calendar.midnight(self.year, self.month, self.day).map(|at| (at, at + length - 1))
            }
            None => {
                calendar.months(self.year, self.month, if self.precision == Precision::Year { 12 } else { 1 })
            }
        }?;
        Some((first + self.time, last + self.time))
    }
}

/// The text that is still to be read.
struct Rest<'a>(&'a str);

impl<'a> Rest<'a> {
    fn date(&mut self) -> Option<DateText> {
        let sign = if self.take(&['-']) { -1 } else { 1 };
        let digits = self.digits();
        let mut fields = vec![digits];
        while fields.len() < 3 && self.take(&['-', '/']) {
            fields.push(self.digits());
        }
        match (fields.len(), digits.len()) {
            (1, 6 | 8) => fields = [&digits[..4]].into_iter().chain(pairs(&digits[4..])).collect(),
            // These end in a day of the year or in an hour, and must not pass for distant years.
            (1, 7..) => return None,
            _ => {}
        }
        let field = |index: usize| fields.get(index).map_or(Some(1), |digits| digits.parse::<u32>().ok());
        let precision = [Precision::Year, Precision::Month, Precision::Day][fields.len() - 1];
        Some(DateText {
            year: sign * i64::from(field(0)?),
            month: field(1)?,
            day: field(2)?,
            time: 0,
            precision,
            is_leap_second: false,
        })
    }

    fn clock(&mut self) -> Option<(i128, Precision, bool)> {
        let fields = self.sexagesimal()?;
        let mut time: i128 =
            fields.iter().zip([HOUR, MINUTE, SECOND]).map(|(count, unit)| count * unit).sum();
        if fields.len() == 3 && self.take(&['.', ',']) {
            let digits = self.digits();
            time += format!("{digits:0<9.9}").parse::<i128>().ok()?;
        }
        let precision = [Precision::Hour, Precision::Minute, Precision::Instant][fields.len() - 1];
        let is_leap_second = fields.get(2) == Some(&60);
        (time <= DAY || is_leap_second && fields[0] < 24).then_some((time, precision, is_leap_second))
    }

    /// How far the zone is ahead of UTC. UDUNITS lets a space stand for the plus.
    fn zone(&mut self) -> Option<i128> {
        self.skip_any(&[' ']);
        self.0 =
            ["UTC", "UT", "GMT", "Z"].iter().find_map(|name| self.0.strip_prefix(name)).unwrap_or(self.0);
        self.skip_any(&[' ']);
        if self.0.is_empty() {
            return Some(0);
        }
        let sign = if self.take(&['-']) { -1 } else { 1 };
        self.take(&['+']);
        let ahead: i128 =
            self.sexagesimal()?.iter().zip([HOUR, MINUTE]).map(|(count, unit)| count * unit).sum();
        (ahead < DAY).then_some(sign * ahead)
    }

    /// Hours, and perhaps minutes and seconds, with or without colons.
    fn sexagesimal(&mut self) -> Option<Vec<i128>> {
        let digits = self.digits();
        let mut fields = match digits.len() {
            3 => vec![&digits[..1], &digits[1..]],
            4 | 6 => pairs(digits).collect(),
            _ => vec![digits],
        };
        while fields.len() < 3 && self.take(&[':']) {
            fields.push(self.digits());
        }
        let field = |(digits, most): (&&str, i128)| digits.parse().ok().filter(|&count| count <= most);
        fields.iter().zip([24, 59, 60]).map(field).collect()
    }

    fn digits(&mut self) -> &'a str {
        let end = self.0.find(|c: char| !c.is_ascii_digit()).unwrap_or(self.0.len());
        let digits;
        (digits, self.0) = self.0.split_at(end);
        digits
    }

    fn take(&mut self, one_of: &[char]) -> bool {
        self.0.strip_prefix(one_of).map(|rest| self.0 = rest).is_some()
    }

    fn skip_any(&mut self, of: &[char]) {
        self.0 = self.0.trim_start_matches(of);
    }
}

fn pairs(digits: &str) -> impl Iterator<Item = &str> {
    (0..digits.len() / 2).map(move |pair| &digits[2 * pair..][..2])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn period(text: &str) -> Option<[String; 2]> {
        let (first, last) = DateText::parse(text)?.period(Calendar::Gregorian)?;
        Some([first, last].map(|time| Calendar::Gregorian.date_at(time).unwrap().to_string()))
    }

    #[test]
    fn spellings_of_one_instant_agree() {
        for text in [
            "2021-06-03T12:30:00Z",
            " 2021-6-3 12:30:0.0 ",
            "2021/06/03_12:30:00 UTC",
            "20210603t123000",
            "2021-06-03 06:30:00 -6:00",
            "2021-06-03 18:00:00+0530",
            "2021-06-03 14:30:00 UTC+2",
            "2021-06-03 12:30:00 0:00",
        ] {
            assert_eq!(period(text).expect(text), ["2021-06-03T12:30:00"; 2], "{text}");
        }
    }

    #[test]
    fn a_partial_date_covers_its_period() {
        assert_eq!(period("2020").unwrap(), ["2020-01-01T00:00:00", "2020-12-31T23:59:59.999999999"]);
        assert_eq!(period("2020-02").unwrap()[1], "2020-02-29T23:59:59.999999999");
        assert_eq!(period("2020-02-03T12").unwrap()[1], "2020-02-03T12:59:59.999999999");
    }

    #[test]
    fn other_text_is_refused() {
        assert_eq!(["2021 06", "2021154", "2021060312"].map(period), [None, None, None]);
        for text in
            ["", "June", "2021-13", "2021-02-30", "03/06/2021", "2021-06-03 25:00", "2021-06-03 12:00 EST"]
        {
            assert_eq!(period(text), None, "{text}");
        }
    }
}
