//! The steps of a time axis, grouped into the periods and cycles of their calendar.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::fold::Groups;
use super::listed;
use super::step::{Cycle, Period};
use crate::Result;
use crate::cf::{Calendar, DAY, Date, HOUR};
use crate::domain::{Lengths, Moment, Timeline};
use crate::model::Values;

const SEASONS: [&str; 4] = ["DJF", "MAM", "JJA", "SON"];

/// The periods that have data, in their order.
pub struct Periods {
    pub groups: Arc<Groups>,
    /// The start and the end of each, in nanoseconds from 1970.
    pub bounds: Vec<[i128; 2]>,
    /// The share of each that its steps cover.
    pub covered: Vec<f64>,
    period: Period,
    pub calendar: Calendar,
}

impl Period {
    /// The start and the end of the period that holds an instant.
    fn around(self, at: i128, calendar: Calendar) -> Option<[i128; 2]> {
        let (year, month, _) = calendar.date_at(at)?.day();
        let (year, month, count) = match self {
            Self::Hours(hours) => {
                let length = i128::from(hours) * HOUR;
                return Some([at - at.rem_euclid(length), at - at.rem_euclid(length) + length]);
            }
            Self::Month => (year, month, 1),
            // The year before 1 is 0 in some calendars, and -1 in others.
            Self::Season if month < 3 => {
                (calendar.date_at(calendar.months(year, 1, 1)?.0 - 1)?.day().0, 12, 3)
            }
            Self::Season => (year, month - month % 3, 3),
            Self::Year => (year, 1, 12),
        };
        calendar.months(year, month.into(), count).map(|(first, last)| [first, last + 1])
    }
}

impl Periods {
    pub fn of(timeline: &Timeline, period: Period) -> Result<Self> {
        let calendar = timeline.calendar;
        let mut last = [0; 2];
        let around = |step: &Moment| {
            if !(last[0]..last[1]).contains(&step.at) {
                last = period.around(step.at, calendar).ok_or_else(out_of_range)?;
            }
            Ok(last)
        };
        let (groups, bounds) = grouped(timeline.steps.iter().map(around).collect::<Result<_>>()?);
        let mut sums = vec![(0, 0); bounds.len()];
        for (step, group) in timeline.steps.iter().zip(groups.of.iter().flatten()) {
            let (sum, longest) = &mut sums[*group as usize];
            (*sum, *longest) = (*sum + step.length, step.length.max(*longest));
        }
        // Weeks do not fill a month, so a period is whole unless it has room for a further step.
        let tolerance = if timeline.lengths == Lengths::Exact { 0.5 } else { 0.99 };
        let covered = |(&[start, end], (sum, longest)): (&[i128; 2], (i128, i128))| {
            let share = sum as f64 / (end - start) as f64;
            if ((end - start - sum) as f64) < tolerance * longest as f64 { share.max(1.0) } else { share }
        };
        Ok(Self { covered: bounds.iter().zip(sums).map(covered).collect(), groups, bounds, period, calendar })
    }

    /// The time axis of the result.
    pub fn timeline(&self) -> Timeline {
        let step = |&[start, end]: &[i128; 2]| Moment { at: start.midpoint(end), length: end - start };
        Timeline {
            calendar: self.calendar,
            steps: self.bounds.iter().map(step).collect(),
            lengths: Lengths::Exact,
        }
    }

    /// Gives a note of the periods that the steps of the time at `path` do not fit.
    pub fn announce(&self, path: &str) {
        let named = |is_wanted: fn(f64) -> bool| {
            let wanted = self.bounds.iter().zip(&self.covered).filter(|(_, share)| is_wanted(**share));
            listed(wanted.filter_map(|([start, _], _)| Some(self.name(self.calendar.date_at(*start)?))))
        };
        if let Some(names) = named(|share| share < 1.0) {
            note!(path, "the steps cover only a part of {names}; min_valid makes such results missing");
        }
        if let Some(names) = named(|share| share > 1.5) {
            note!(
                path,
                "the steps in {names} overlap or are longer than the period; each counts wholly there"
            );
        }
    }

    /// The nanoseconds in which every bound is a whole number, and their name.
    pub fn unit(&self) -> (i128, &'static str) {
        if matches!(self.period, Period::Hours(..24)) { (HOUR, "hours") } else { (DAY, "days") }
    }

    fn name(&self, start: Date) -> String {
        let ((year, month, day), (hour, ..)) = (start.day(), start.time());
        match self.period {
            Period::Hours(24) => format!("{year:04}-{month:02}-{day:02}"),
            Period::Hours(_) => format!("{year:04}-{month:02}-{day:02}T{hour:02}"),
            Period::Month => format!("{year:04}-{month:02}"),
            Period::Season => format!("{} from {year:04}-{month:02}", SEASONS[season(month)]),
            Period::Year => format!("{year:04}"),
        }
    }
}

impl Cycle {
    /// The name of the result's axis, and its `long_name`.
    pub fn names(self) -> [&'static str; 2] {
        match self {
            Self::Hour => ["hour", "hour of the day"],
            Self::Day => ["day_of_year", "day of the calendar's longest year"],
            Self::Month => ["month", "month of the year"],
            Self::Season => ["season", "season of the year"],
        }
    }

    /// The places in the cycle that have data, and their labels.
    pub fn groups(self, timeline: &Timeline) -> Result<(Arc<Groups>, Values)> {
        let label = |step: &Moment| {
            let date = timeline.calendar.date_at(step.at)?;
            let ((_, month, day), (hour, ..)) = (date.day(), date.time());
            // Days count as in a leap year, so that 1 March has one number in every year.
            let in_leap_year = |month, day| timeline.calendar.midnight(2000, month, day);
            Some(match self {
                Self::Hour => hour.into(),
                Self::Day => {
                    ((in_leap_year(month.into(), day.into())? - in_leap_year(1, 1)?) / DAY) as i32 + 1
                }
                Self::Month => month.into(),
                Self::Season => season(month) as i32,
            })
        };
        let (groups, labels) =
            grouped(timeline.steps.iter().map(label).collect::<Option<_>>().ok_or_else(out_of_range)?);
        let shape = [labels.len() as u64];
        let labels = match self {
            Self::Season => {
                Values::from_strings(&shape, labels.iter().map(|&season| SEASONS[season as usize]))
            }
            _ => Values::new(&shape, &labels),
        };
        Ok((groups, labels?))
    }
}

fn season(month: u8) -> usize {
    usize::from(month % 12 / 3)
}

/// A group for each distinct key, in their order.
fn grouped<K: Ord + Copy>(keys: Vec<K>) -> (Arc<Groups>, Vec<K>) {
    let distinct = Vec::from_iter(BTreeSet::from_iter(keys.chunk_by(K::eq).map(|same| same[0])));
    let of = keys.iter().map(|key| distinct.binary_search(key).ok().map(|group| group as u32));
    (Arc::new(Groups::new(of.collect(), distinct.len())), distinct)
}

fn out_of_range() -> crate::Error {
    error!(Invalid, "a time lies outside its calendar")
}
