//! When the steps of a time axis are, and how long each lasts.

use super::picked;
use crate::cf::{Calendar, DAY, HOUR, Role, attributes, number_at};
use crate::domain::places::floats;
use crate::domain::{Coordinate, Domain};
use crate::model::{DataType, Number, Pick, Selection};
use crate::{Array, Result};

#[derive(Clone)]
pub struct Timeline {
    pub calendar: Calendar,
    pub steps: Vec<Moment>,
    pub lengths: Lengths,
}

/// One step, in nanoseconds from 1970.
#[derive(Clone, Copy)]
pub struct Moment {
    /// The middle of its bounds, or else its stamp.
    pub at: i128,
    pub length: i128,
}

/// What is known of the lengths of steps.
#[derive(Clone, Copy, PartialEq)]
pub enum Lengths {
    /// From their bounds, or from the calendar.
    Exact,
    /// Each is given the usual distance between stamps.
    Usual { is_even: bool },
    /// There is one stamp, and its length is given as zero.
    Unknown,
}

impl Timeline {
    /// Whether two steps have one stamp, or stand largely for the same time.
    pub fn overlaps(&self) -> bool {
        let mut steps = self.steps.clone();
        steps.sort_unstable_by_key(|step| step.at);
        steps.windows(2).any(|pair| {
            let (distance, room) = (pair[1].at - pair[0].at, pair[0].length.midpoint(pair[1].length));
            distance == 0 || self.lengths == Lengths::Exact && distance < room / 5 * 4
        })
    }
}

impl Domain {
    /// The time that runs along one axis, and that axis. Where one forecast is chosen that is the valid
    /// time, and not the time at which it was made.
    pub fn time_axis(&self, picks: &[Pick]) -> Option<(&Coordinate, usize)> {
        let shape = self.array.shape();
        let single = self.times().find(|time| time.axes.len() == 1).map(|time| (time, time.axes[0]));
        let is_one_forecast =
            single.is_some_and(|(time, axis)| picks[axis].len() == 1 && time.is_start_of_forecast());
        let along = |time: &Coordinate| {
            let is_chosen_start = |axis| is_one_forecast && single.is_some_and(|(_, own)| own == axis);
            let mut long = time.axes.iter().filter(|&&axis| shape[axis] > 1 && !is_chosen_start(axis));
            long.next().filter(|_| long.next().is_none()).copied()
        };
        let is_main = |time: &Coordinate| self.time().is_some_and(|main| std::ptr::eq(main, time));
        let may_stand_in =
            |time: &Coordinate| is_one_forecast || single.is_none() || time.array.name() == "valid_time";
        let long = || self.times().filter_map(|time| Some((time, along(time)?)));
        let stand_in = || long().next().filter(|(time, _)| may_stand_in(time));
        long().find(|(time, _)| is_main(time)).or_else(stand_in).or(single)
    }

    /// If `time` is when forecasts were made, the times for which they are valid, unless those are the same.
    pub fn other_valid_time(&self, time: &Coordinate) -> Result<Option<&Coordinate>> {
        for other in self.times().filter(|other| time.is_start_of_forecast() && !other.is_start_of_forecast())
        {
            if instants(&other.array)? != instants(&time.array)? {
                return Ok(Some(other));
            }
        }
        Ok(None)
    }

    fn times(&self) -> impl Iterator<Item = &Coordinate> {
        self.list.iter().filter(|known| known.role == Some(Role::Time) && !known.is_text())
    }
}

impl Coordinate {
    fn is_start_of_forecast(&self) -> bool {
        let name = self.array.attributes().ok().and_then(|all| attributes::text(&all, "standard_name"));
        name.is_some_and(|name| name == "forecast_reference_time")
    }

    /// The chosen steps of a time along `axis`, if its values are dates. Its other axes have one chosen cell.
    pub fn timeline(&self, axis: usize, picks: &[Pick]) -> Result<Option<Timeline>> {
        let Some((calendar, mut all)) = instants(&self.array)? else { return Ok(None) };
        if self.array.dtype() == DataType::Float32 {
            // Joined files that count from different epochs have dates, but no stored numbers.
            if self.array.with_stored(Ok).is_ok() {
                restore_hours(&mut all, &floats(&self.array.read_values(&Selection::all())?)?);
            } else {
                restore_hours_by_spacing(&mut all);
            }
        }
        let line = self.line(axis, picks);
        let stamps: Vec<i128> = (line.iter().map(|&n| all[n]).collect::<Option<_>>())
            .ok_or_else(|| self.array.named(error!(Invalid, "some of its times are missing")))?;
        let (steps, lengths) = match self.bounded_steps(calendar, &line, &stamps)? {
            Some(steps) => (steps, Lengths::Exact),
            None => from_stamps(calendar, &stamps),
        };
        Ok(Some(Timeline { calendar, steps: picked(&steps, &picks[axis]), lengths }))
    }

    /// The numbers in C order of its elements along all of `axis`, at the first chosen cell of its other axes.
    fn line(&self, axis: usize, picks: &[Pick]) -> Vec<usize> {
        let shape = self.array.shape();
        let axes = || self.axes.iter().copied().zip(shape.iter().copied());
        let number = |at: u64| {
            let position = |own: usize| if own == axis { at } else { picks[own].nth(0) };
            axes().fold(0, |number, (own, length)| number * length + position(own)) as usize
        };
        axes().filter(|(own, _)| *own == axis).take(1).flat_map(|(_, length)| 0..length).map(number).collect()
    }

    fn bounded_steps(
        &self,
        calendar: Calendar,
        line: &[usize],
        stamps: &[i128],
    ) -> Result<Option<Vec<Moment>>> {
        let Some(bounds) = self.bounds()? else { return Ok(None) };
        let count = self.array.shape().iter().product::<u64>() as usize;
        let edges = instants(&bounds)?
            .filter(|(own, edges)| own.timeline() == calendar.timeline() && edges.len() == 2 * count);
        let steps: Option<Vec<_>> = edges.and_then(|(_, edges)| {
            let step = |(&n, &stamp): (&usize, &i128)| {
                let (from, to) = (edges[2 * n]?, edges[2 * n + 1]?);
                let step = Moment { at: from.midpoint(to), length: (to - from).abs() };
                // Bounds that lie far from their stamp were left behind by a change of its units.
                ((stamp - step.at).abs() <= 2 * step.length.max(DAY)).then_some(step)
            };
            line.iter().zip(stamps).map(step).collect()
        });
        if steps.is_none() {
            note!(
                bounds.path(),
                "these are not two dates around each step, so the stamps are used; weights= gives others"
            );
        }
        // Instants may have bounds too, which say nothing of the time between them.
        Ok(steps.filter(|steps| steps.iter().any(|step| step.length > 0)))
    }
}

fn instants(array: &Array) -> Result<Option<(Calendar, Vec<Option<i128>>)>> {
    let decoded = array.decoded_quietly()?;
    let Some(calendar) = decoded.calendar() else { return Ok(None) };
    let values = decoded.read_labels(&Selection::all())?;
    let instant = |n| number_at(&values, n, Some(calendar)).and_then(Number::whole);
    Ok(Some((calendar, (0..values.len()).map(instant).collect())))
}

/// Single precision rounds one o'clock down to 00:59:59.97 as often as up, which is another hour.
/// A stamp moves on to the next hour if that would be stored as the same number.
fn restore_hours(stamps: &mut [Option<i128>], stored: &[f64]) {
    let mut known = stamps.iter().zip(stored).filter_map(|(stamp, number)| Some(((*stamp)?, *number)));
    let Some((first, last)) = known.next().zip(known.next_back()) else { return };
    let unit = (last.0 - first.0) as f64 / (last.1 - first.1);
    for (stamp, &number) in stamps.iter_mut().zip(stored).filter_map(|(it, n)| Some((it.as_mut()?, n))) {
        let short = (-*stamp).rem_euclid(HOUR);
        if (number + short as f64 / unit) as f32 == number as f32 {
            *stamp += short;
        }
    }
}

/// The same without stored numbers: a stamp moves on by at most a thousandth of the shortest step.
fn restore_hours_by_spacing(stamps: &mut [Option<i128>]) {
    let distances = stamps.windows(2).filter_map(|pair| Some((pair[1]? - pair[0]?).abs()));
    let most = distances.min().unwrap_or(0).min(HOUR) / 1000;
    for stamp in stamps.iter_mut().flatten() {
        *stamp += Some((-*stamp).rem_euclid(HOUR)).filter(|&short| short <= most).unwrap_or(0);
    }
}

fn from_stamps(calendar: Calendar, stamps: &[i128]) -> (Vec<Moment>, Lengths) {
    let mut sorted = stamps.to_vec();
    sorted.sort_unstable();
    let mut distances: Vec<i128> =
        sorted.windows(2).map(|pair| pair[1] - pair[0]).filter(|&it| it > 0).collect();
    distances.sort_unstable();
    let usual = distances.get(distances.len().saturating_sub(1) / 2).copied().unwrap_or(0);
    let months = match distances.first().map(|shortest| (shortest + DAY / 2) / DAY) {
        Some(28..=31) => Some(1),
        Some(360..=366) => Some(12),
        _ => None,
    };
    if let Some(steps) = months.and_then(|months| in_calendar(calendar, stamps, months)) {
        return (steps, Lengths::Exact);
    }
    let is_even = distances.iter().all(|distance| (distance - usual).abs() <= usual / 100);
    let steps = stamps.iter().map(|&at| Moment { at, length: usual }).collect();
    (steps, if usual == 0 { Lengths::Unknown } else { Lengths::Usual { is_even } })
}

/// Steps as long as their month or their year, if no two stamps share one.
fn in_calendar(calendar: Calendar, stamps: &[i128], months: u32) -> Option<Vec<Moment>> {
    let mut stamp_of = std::collections::HashMap::new();
    let step = |&at: &i128| {
        let (year, month, _) = calendar.date_at(at)?.day();
        let (first, last) = calendar.months(year, if months == 12 { 1 } else { month.into() }, months)?;
        (*stamp_of.entry(first).or_insert(at) == at).then_some(Moment { at, length: last + 1 - first })
    };
    stamps.iter().map(step).collect()
}
