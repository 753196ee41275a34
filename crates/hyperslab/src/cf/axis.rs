//! Finds values along one coordinate, which may ascend, descend, be irregular or have gaps.
//!
//! Bounds decide which cell holds a value. Without them a cell reaches half way to its neighbour,
//! unless a gap lies between them.
//!
//! Integers and times are compared exactly. Floats are given the slack of their own rounding, so
//! that a range which ends at 0.1 holds the cell that a `float32` calls 0.1.

use std::cmp::Ordering;

use super::calendar::{Calendar, DAY};
use super::date_text::Precision;
use super::edges::{Edges, reach_beside_gap};
use super::role::Role;
use super::typed;
use crate::Result;
use crate::model::{DataType, Index, Number, Values};

pub const TURN: f64 = 360.0;

/// The decoded values of a coordinate with one axis.
pub struct Axis {
    values: Values,
    role: Option<Role>,
    calendar: Option<Calendar>,
    /// The positions of the values that are not missing, from the least value to the greatest.
    order: Vec<usize>,
    slack: f64,
    /// How far the cells reach below the least value and above the greatest.
    reach: [f64; 2],
    edges: Option<Edges>,
}

/// One end of a range or of a period.
#[derive(Clone, Copy)]
struct End {
    value: Number,
    /// It ends a day, a month or a year, and is no instant that a user typed.
    is_of_days: bool,
}

impl Axis {
    pub fn new(values: Values, role: Option<Role>, calendar: Option<Calendar>) -> Result<Self> {
        let dtype = values.dtype().clone();
        let values = if role == Some(Role::Longitude) { without_jumps(&values)? } else { values };
        let mut axis =
            Self { values, role, calendar, order: Vec::new(), slack: 0.0, reach: [0.0; 2], edges: None };
        let mut order: Vec<_> =
            (0..axis.values.len()).filter(|&position| axis.value(position).is_some()).collect();
        ensure!(!order.is_empty(), Selection, "it holds no numbers or dates to choose from");
        order.sort_by(|&a, &b| compare(axis.at(a), axis.at(b)));
        axis.order = order;
        let half = |rank| Some((axis.gap(rank)? / 2.0).min(reach_beside_gap(rank, |rank| axis.gap(rank))));
        axis.reach = [0, axis.order.len().saturating_sub(2)].map(|rank| match role {
            Some(_) => half(rank).unwrap_or(0.0),
            None => axis.gap(rank).unwrap_or(0.0) / 2.0,
        });
        if dtype.is_float() {
            axis.slack = axis.rounding(&dtype);
        }
        Ok(axis)
    }

    /// Lets `bounds`, two for each value, decide which cell holds what. They are of no use, and the
    /// answer is false, if some do not hold their own value.
    pub fn bound_by(&mut self, bounds: &Values, calendar: Option<Calendar>) -> bool {
        let edge = |index| number_at(bounds, index, calendar);
        let cell = |position| Some((self.value(position)?, [edge(2 * position)?, edge(2 * position + 1)?]));
        let cells = (0..self.values.len()).map(cell);
        let edges = (bounds.len() == 2 * self.values.len())
            .then(|| Edges::new(cells, self.role == Some(Role::Longitude), self.slack));
        let Some(edges) = edges.flatten() else { return false };
        self.edges = Some(edges).filter(Edges::have_width);
        true
    }

    pub fn is_bounded(&self) -> bool {
        self.edges.is_some()
    }

    /// The cell that holds a typed value, or the cells within a partial date.
    pub fn find(&self, text: &str) -> Result<Index> {
        let Some(calendar) = self.calendar else { return self.find_one(text).map(Index::At) };
        let (first, last, precision) = typed::period(text, calendar)?;
        let inside = self.between(period_ends(first, last, precision));
        let holds_one_cell = precision.length().is_some_and(|length| self.is_on_multiples_of(length, first));
        match inside[..] {
            _ if precision == Precision::Instant => self.find_one(text).map(Index::At),
            [position] if holds_one_cell => Ok(Index::At(position as i64)),
            [_, ..] => Ok(as_index(inside)),
            [] if precision < Precision::Day => {
                // A season or a year may hold the whole month.
                let [from, to] = [first, last].map(|time| self.nearest(Number::Integer(time)));
                let holder = from.filter(|_| self.is_bounded() && from == to);
                holder
                    .map(|position| (position..position + 1).into())
                    .ok_or_else(|| self.has_nothing(&format!("in {text}")))
            }
            [] if self.is_bounded() => {
                self.cell_of(Number::Integer(first.midpoint(last)), text).map(Index::At)
            }
            [] => {
                // A day whose file is missing must not pass for its neighbour.
                let rank = self.nearest_rank(Number::Integer(first));
                let width = [self.gap(rank), rank.checked_sub(1).and_then(|below| self.gap(below))];
                let width = width.into_iter().flatten().reduce(f64::min).unwrap_or(f64::INFINITY);
                let is_near = minus(self.ranked(rank), Number::Integer(first)).abs() <= 0.6 * width;
                ensure!(
                    is_near,
                    Selection,
                    "nothing lies in {text}; the nearest is {}",
                    self.show(self.ranked(rank))
                );
                self.find_one(text).map(Index::At)
            }
        }
    }

    /// The cell that holds a typed value.
    pub fn find_one(&self, text: &str) -> Result<i64> {
        self.cell_of(self.parse(text)?, text)
    }

    /// The value of a cell as people write it, unless it is the one that was typed.
    pub fn other_than(&self, text: &str, position: i64) -> Result<Option<String>> {
        let (wanted, found) = (self.parse(text)?, self.at(position as usize));
        Ok((minus(wanted, found).abs() > self.slack).then(|| self.show(found)))
    }

    /// Why the cell that was found for a typed value may not be the one that is meant.
    pub fn doubt_about(&self, text: &str, position: usize) -> Result<Option<String>> {
        let (wanted, found) = (self.parse(text)?, self.at(position));
        let first = self.order.partition_point(|&other| compare(self.at(other), found).is_lt());
        if self.gap(first) == Some(0.0) && self.role != Some(Role::Longitude) {
            return Ok(Some(format!(
                "several cells are at {}, and that at index {position} is taken; a range takes them all",
                self.show(found)
            )));
        }
        let step = [first.checked_sub(1), Some(first)]
            .into_iter()
            .filter_map(|rank| self.gap(rank?))
            .reduce(f64::min);
        let days = step.unwrap_or(0.0) / DAY as f64;
        let period = |time: Number| {
            let (year, month, _) = self.calendar?.date_at(time.whole()?)?.day();
            Some((year, if days >= 360.0 { 0 } else { month }))
        };
        let is_monthly_or_yearly = (28.0..=31.0).contains(&days) || (360.0..=366.0).contains(&days);
        Ok((is_monthly_or_yearly && !self.is_bounded() && period(wanted) != period(found)).then(|| {
            let remedy = "give only the year or the month to get its own step";
            format!("it has no bounds, so the nearest step is taken, {}; {remedy}", self.show(found))
        }))
    }

    fn cell_of(&self, wanted: Number, text: &str) -> Result<i64> {
        self.nearest(wanted).ok_or_else(|| {
            let (wanted, [least, greatest]) = (self.on_this_turn(wanted), self.ends());
            if compare(least, wanted).is_lt() && compare(wanted, greatest).is_lt() {
                let [below, above] = self.ranks_around(wanted).map(|rank| self.show(self.ranked(rank)));
                error!(Selection, "{} lies in a gap, between the cells at {below} and {above}", text.trim())
            } else {
                error!(Selection, "{} is off the grid, {}", text.trim(), self.extent())
            }
        })
    }

    /// The cell that holds `wanted`, unless that lies off the grid or in a gap.
    pub fn nearest(&self, wanted: Number) -> Option<i64> {
        let (wanted, [least, greatest]) = (self.on_this_turn(wanted), self.ends());
        let (rank, [below, above]) = (self.nearest_rank(wanted), self.ranks_around(wanted));
        let distance = minus(self.ranked(rank), wanted).abs();
        if distance <= self.slack {
            return Some(self.order[rank] as i64);
        }
        if let Some(edges) = &self.edges {
            // Across the seam of a global grid, the other neighbour is the cell at the far end.
            let other = if below == above { self.order.len() - 1 - rank } else { below + above - rank };
            let candidates = [rank, other].map(|rank| self.order[rank]);
            return edges.holder(candidates, wanted, self.calendar.is_some()).map(|position| position as i64);
        }
        let reach = match () {
            () if compare(wanted, least).is_lt() => self.reach[0],
            () if compare(wanted, greatest).is_gt() => self.reach[1],
            // Levels are labels, and what lies between two of them is no gap.
            () if self.role.is_none() && self.calendar.is_none() => f64::INFINITY,
            () => reach_beside_gap(below, |rank| self.gap(rank)).min(self.reach_beside_hole(below)),
        };
        (distance <= reach + self.slack).then(|| self.order[rank] as i64)
    }

    /// How far two cells reach toward each other, if cells without a value lie between them in the file.
    fn reach_beside_hole(&self, rank: usize) -> f64 {
        let Some((&[a, b], step)) = self.order[rank..].first_chunk().zip(self.gap(rank)) else {
            return f64::INFINITY;
        };
        let has_hole =
            a.abs_diff(b) > 1 && (a.min(b) + 1..a.max(b)).all(|position| self.value(position).is_none());
        if has_hole { step / a.abs_diff(b) as f64 / 2.0 } else { f64::INFINITY }
    }

    /// The cells between two typed values, both included. Longitudes run east from the first.
    pub fn find_range(&self, from: Option<&str>, to: Option<&str>) -> Result<Index> {
        let parse = |text: Option<&str>| text.map(|text| self.parse_end(text)).transpose();
        let [least, greatest] = self.ends();
        let inside = match (parse(from)?, parse(to)?) {
            (Some([west, _]), Some([east, _])) if self.role == Some(Role::Longitude) => {
                self.eastward(west.value.to_f64(), east.value.to_f64())
            }
            (Some(from), Some(to)) if compare(from[0].value, to[1].value).is_gt() => {
                self.between([to[0], from[1]])
            }
            (from, to) if self.calendar.is_some() => {
                let open = |value| End { value, is_of_days: false };
                self.between([
                    from.map_or(open(least), |from| from[0]),
                    to.map_or(open(greatest), |to| to[1]),
                ])
            }
            (from, to) => {
                // An end just past the grid's own must not wrap: up to 360 is all of 0 to 359.
                let is_just_past =
                    |by: f64, side: usize| (0.0..=2.0 * self.reach[side] + self.slack).contains(&by);
                let from =
                    from.map(|from| from[0].value).filter(|&from| !is_just_past(minus(least, from), 0));
                let to = to.map(|to| to[1].value).filter(|&to| !is_just_past(minus(to, greatest), 1));
                self.within(
                    from.map_or(least, |from| self.on_this_turn(from)),
                    to.map_or(greatest, |to| self.on_this_turn(to)),
                )
            }
        };
        if inside.is_empty() {
            return Err(self.has_nothing(&format!("in {}..{}", from.unwrap_or(""), to.unwrap_or(""))));
        }
        Ok(as_index(inside))
    }

    /// Times are nanoseconds.
    pub fn value(&self, position: usize) -> Option<Number> {
        number_at(&self.values, position, self.calendar)
    }

    /// The positions of the values from `low` to `high`, in the file's order.
    pub fn within(&self, low: Number, high: Number) -> Vec<usize> {
        let start = self.order.partition_point(|&position| minus(low, self.at(position)) > self.slack);
        let end = self.order.partition_point(|&position| minus(self.at(position), high) <= self.slack);
        let mut positions = self.order[start..end.max(start)].to_vec();
        positions.sort_unstable();
        positions
    }

    /// As [`Self::within`]. A step that is stamped at the end of its bounds, as a month's mean may be on
    /// the first of the next, belongs to the day before its stamp.
    fn between(&self, [low, high]: [End; 2]) -> Vec<usize> {
        let (Some(edges), Number::Integer(last)) = (&self.edges, high.value) else {
            return self.within(low.value, high.value);
        };
        let mut positions = self.within(low.value, Number::Integer(last + 1));
        positions.retain(|&position| {
            let stamp = self.at(position);
            let before = |end: End| f64::from(end.is_of_days && edges.ends_at(position, stamp));
            minus(stamp, low.value) >= before(low) && minus(stamp, high.value) <= before(high)
        });
        positions
    }

    fn eastward(&self, west: f64, east: f64) -> Vec<usize> {
        if west.is_infinite() || east.is_infinite() {
            return self.within(Number::Float(west), Number::Float(east));
        }
        let span = if east >= west { east - west } else { (east - west).rem_euclid(TURN) };
        let offset =
            |&position: &usize| ((self.at(position).to_f64() - west + self.slack).rem_euclid(TURN), position);
        let mut cells: Vec<_> =
            self.order.iter().map(offset).filter(|cell| cell.0 <= span + 2.0 * self.slack).collect();
        cells.sort_by(|a, b| a.0.total_cmp(&b.0));
        let [least, greatest] = self.ends().map(Number::to_f64);
        if west - self.slack <= least && greatest <= east + self.slack {
            return self.within(Number::Float(west), Number::Float(east));
        }
        // Some grids hold the same meridian twice, as 0 and as 360.
        cells.dedup_by(|next, kept| next.0 - kept.0 <= self.slack);
        if self.order.first() > self.order.last() {
            cells.reverse();
        }
        cells.into_iter().map(|(_, position)| position).collect()
    }

    /// A number, or the start of a date.
    fn parse(&self, text: &str) -> Result<Number> {
        match self.calendar {
            Some(calendar) => typed::period(text, calendar).map(|(first, ..)| Number::Integer(first)),
            None => typed::number(text, self.role),
        }
    }

    /// The least and the greatest value that an end of a range covers.
    fn parse_end(&self, text: &str) -> Result<[End; 2]> {
        let Some(calendar) = self.calendar else {
            return Ok([End { value: self.parse(text)?, is_of_days: false }; 2]);
        };
        let (first, last, precision) = typed::range_end(text, calendar)?;
        Ok(period_ends(first, last, precision))
    }

    /// A longitude, moved by whole turns to where the grid is.
    fn on_this_turn(&self, value: Number) -> Number {
        let [least, greatest] = self.ends().map(Number::to_f64);
        let degrees = value.to_f64();
        if self.role != Some(Role::Longitude)
            || (least..=greatest).contains(&degrees)
            || degrees.is_infinite()
        {
            return value;
        }
        Number::Float(degrees + TURN * ((least.midpoint(greatest) - degrees) / TURN).round())
    }

    /// The ranks of the values next below and above `wanted`. Off the grid, both are that of its end.
    fn ranks_around(&self, wanted: Number) -> [usize; 2] {
        let above = self.order.partition_point(|&position| compare(self.at(position), wanted).is_lt());
        [above.saturating_sub(1), above.min(self.order.len() - 1)]
    }

    /// Of two cells that are equally near, the one that comes first in the file.
    fn nearest_rank(&self, wanted: Number) -> usize {
        let [below, above] = self.ranks_around(wanted);
        let key = |rank| (minus(self.ranked(rank), wanted).abs(), self.order[rank]);
        if key(below) <= key(above) { below } else { above }
    }

    fn is_on_multiples_of(&self, length: i128, start: i128) -> bool {
        self.order
            .iter()
            .all(|&position| self.at(position).whole().is_some_and(|time| (time - start) % length == 0))
    }

    /// How far a float may lie from the decimal that it stands for.
    fn rounding(&self, dtype: &DataType) -> f64 {
        let magnitude = self.ends().map(|end| end.to_f64().abs()).into_iter().fold(0.0, f64::max);
        let cell = (0..self.order.len())
            .filter_map(|rank| self.gap(rank))
            .filter(|&gap| gap > 0.0)
            .fold(f64::INFINITY, f64::min);
        let single = f64::from(f32::EPSILON) * magnitude;
        let was_single =
            |&position: &usize| f64::from(self.at(position).to_f64() as f32) == self.at(position).to_f64();
        // Coordinates are often sums of many steps, and so are off by more than their last digit.
        let summed = if self.order.iter().all(was_single) { 4.0 * single } else { 1e-11 * magnitude };
        let last_digit = if *dtype == DataType::Float64 { 0.0 } else { (single / 2.0).min(cell / 2.0) };
        summed.min(cell / 100.0).max(last_digit)
    }

    /// The distance from the value of this rank to the next.
    fn gap(&self, rank: usize) -> Option<f64> {
        (rank + 1 < self.order.len()).then(|| minus(self.ranked(rank + 1), self.ranked(rank)))
    }

    /// The least and the greatest value.
    pub fn ends(&self) -> [Number; 2] {
        [self.ranked(0), self.ranked(self.order.len() - 1)]
    }

    fn ranked(&self, rank: usize) -> Number {
        self.at(self.order[rank])
    }

    fn at(&self, position: usize) -> Number {
        self.value(position).unwrap_or(Number::Float(f64::NAN))
    }

    fn show(&self, value: Number) -> String {
        show(value, self.calendar)
    }

    fn extent(&self) -> String {
        match self.ends().map(|end| self.show(end)) {
            [least, greatest] if least == greatest => format!("whose one value is {least}"),
            [least, greatest] => format!("which runs from {least} to {greatest}"),
        }
    }

    fn has_nothing(&self, place: &str) -> crate::Error {
        error!(Selection, "no cell lies {place} on the grid, {}", self.extent())
    }
}

fn period_ends(first: i128, last: i128, precision: Precision) -> [End; 2] {
    [first, last].map(|time| End { value: Number::Integer(time), is_of_days: precision <= Precision::Day })
}

/// One of some decoded values, unless it is missing. Times are nanoseconds.
pub fn number_at(values: &Values, position: usize, calendar: Option<Calendar>) -> Option<Number> {
    match (values.number(position)?, values.dtype()) {
        (Number::Integer(count), DataType::DateTime(unit) | DataType::TimeDelta(unit)) => match calendar {
            Some(calendar) => calendar.nanoseconds(count as i64, *unit).map(Number::Integer),
            None => (count != i64::MIN.into()).then_some(Number::Integer(count)),
        },
        (number, _) => number.to_f64().is_finite().then_some(number),
    }
}

/// A value of an [`Axis`] as people write it.
pub fn show(value: Number, calendar: Option<Calendar>) -> String {
    match (value, calendar) {
        (Number::Integer(time), Some(calendar)) => {
            calendar.date_at(time).map(|date| date.to_string()).unwrap_or_default()
        }
        (Number::Float(float), _) if f64::from(float as f32) == float => (float as f32).to_string(),
        _ => value.to_string(),
    }
}

/// A slice if the positions are neighbours, and else a list.
pub fn as_index(positions: Vec<usize>) -> Index {
    match positions[..] {
        [first, ..] if positions.iter().copied().eq(first..first + positions.len()) => {
            (first as i64..(first + positions.len()) as i64).into()
        }
        _ => Index::List(positions.into_iter().map(|position| position as i64).collect()),
    }
}

pub fn compare(a: Number, b: Number) -> Ordering {
    minus(a, b).partial_cmp(&0.0).unwrap_or(Ordering::Equal)
}

/// The difference, whose sign is exact for integers.
pub fn minus(a: Number, b: Number) -> f64 {
    match (a, b) {
        (Number::Integer(a), Number::Integer(b)) => a.saturating_sub(b) as f64,
        _ => a.to_f64() - b.to_f64(),
    }
}

/// Longitudes that go on past the date line: 179, -179 becomes 179, 181.
fn without_jumps(longitudes: &Values) -> Result<Values> {
    let mut previous = f64::NAN;
    let follow = |position| {
        let degrees = longitudes.number(position).map_or(f64::NAN, Number::to_f64);
        let step = (previous - degrees).abs();
        // Two alone that are a turn apart span the globe.
        let is_jump = step > TURN / 2.0 && (step != TURN || longitudes.len() > 2);
        let degrees = if is_jump { degrees + TURN * ((previous - degrees) / TURN).round() } else { degrees };
        previous = if degrees.is_finite() { degrees } else { previous };
        degrees
    };
    Values::new(longitudes.shape(), &(0..longitudes.len()).map(follow).collect::<Vec<_>>())
}
