//! When the steps of a time axis are, and how long each lasts.

use super::picked;
use crate::cf::{Calendar, DAY, Role, number_at};
use crate::domain::{Coordinate, Domain};
use crate::model::{Number, Pick, Selection};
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

impl Domain {
    /// The time that runs along one axis, and that axis. In one forecast that is the valid time, and
    /// not the time at which it was made.
    pub fn time_axis(&self) -> Option<(&Coordinate, usize)> {
        let shape = self.array.shape();
        let mut times = self.list.iter().filter(|known| known.role == Some(Role::Time) && !known.is_text());
        let long = times.clone().find_map(|time| {
            let mut long = time.axes.iter().filter(|&&axis| shape[axis] > 1);
            long.next().filter(|_| long.next().is_none()).map(|&axis| (time, axis))
        });
        let is_main = |time: &Coordinate| self.time().is_some_and(|main| std::ptr::eq(main, time));
        let of_forecast = |time: &Coordinate| time.array.name() == "valid_time";
        let single = times.find(|time| time.axes.len() == 1).map(|time| (time, time.axes[0]));
        long.filter(|(time, _)| is_main(time) || of_forecast(time) || single.is_none()).or(single)
    }
}

impl Coordinate {
    /// The chosen steps of a time, if its values are dates.
    pub fn timeline(&self, pick: &Pick) -> Result<Option<Timeline>> {
        let Some((calendar, stamps)) = instants(&self.array)? else { return Ok(None) };
        let stamps: Vec<i128> = (stamps.into_iter().collect::<Option<_>>())
            .ok_or_else(|| self.array.named(error!(Invalid, "some of its times are missing")))?;
        let (steps, lengths) = match self.bounded_steps(calendar, stamps.len())? {
            Some(steps) => (steps, Lengths::Exact),
            None => from_stamps(calendar, &stamps),
        };
        Ok(Some(Timeline { calendar, steps: picked(&steps, pick), lengths }))
    }

    fn bounded_steps(&self, calendar: Calendar, count: usize) -> Result<Option<Vec<Moment>>> {
        let Some(bounds) = self.bounds()? else { return Ok(None) };
        let edges = instants(&bounds)?
            .filter(|(own, edges)| own.timeline() == calendar.timeline() && edges.len() == 2 * count);
        let step = |&[from, to]: &[Option<i128>; 2]| {
            Some(Moment { at: from?.midpoint(to?), length: (to? - from?).abs() })
        };
        let steps: Option<Vec<_>> =
            edges.and_then(|(_, edges)| edges.as_chunks().0.iter().map(step).collect());
        if steps.is_none() {
            note!(
                bounds.path(),
                "these are not two dates for each step, so the stamps are used; weights= gives others"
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
