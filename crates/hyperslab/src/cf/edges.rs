//! Where the cells of an axis end: by their bounds, or else by the spacing of their neighbours.

use super::axis::{TURN, compare, minus};
use crate::model::Number;

/// The share of a cell's width by which bounds that were rounded may miss each other.
const ROUNDING: f64 = 1e-4;
/// How many steps on each side of a step show what is usual there.
const NEIGHBOURS: usize = 8;
/// Months differ in length by this share.
const EVEN: f64 = 0.12;

/// The lower and the upper bound of each cell that has a value.
pub struct Edges {
    cells: Vec<Option<[Number; 2]>>,
    is_longitude: bool,
    slack: f64,
}

impl Edges {
    /// From each cell's value and bounds. `None` if some bounds do not hold their value.
    pub fn new(
        cells: impl Iterator<Item = Option<(Number, [Number; 2])>>,
        is_longitude: bool,
        slack: f64,
    ) -> Option<Self> {
        let mut edges = Self { cells: Vec::new(), is_longitude, slack };
        for (position, cell) in cells.enumerate() {
            edges.cells.push(cell.map(|(value, bounds)| {
                // The cell at 0 may have the bounds 359.5 and 0.5.
                let [a, b] = bounds.map(|edge| edges.near(edge, value));
                if compare(a, b).is_le() { [a, b] } else { [b, a] }
            }));
            if cell.is_some_and(|(value, _)| !edges.holds(position, value, true)) {
                return None;
            }
        }
        Some(edges)
    }

    /// Instants have bounds too, at which nothing but the instant lies.
    pub fn have_width(&self) -> bool {
        self.cells.iter().flatten().any(|&[low, high]| compare(low, high).is_lt())
    }

    /// The first of `candidates` that holds `wanted`. A time on the edge of two belongs to the later.
    pub fn holder(&self, candidates: [usize; 2], wanted: Number, is_time: bool) -> Option<usize> {
        let strictly = |&position: &usize| {
            self.holds(position, wanted, false) && !(is_time && self.ends_at(position, wanted))
        };
        let nearly = |&position: &usize| {
            self.holds(position, wanted, true) && !(is_time && self.ends_at(position, wanted))
        };
        candidates.into_iter().find(strictly).or_else(|| candidates.into_iter().find(nearly))
    }

    /// Whether `value` is the upper bound of a cell that has a width.
    pub fn ends_at(&self, position: usize, value: Number) -> bool {
        self.cells[position]
            .is_some_and(|[low, high]| compare(high, value).is_eq() && compare(low, high).is_lt())
    }

    fn holds(&self, position: usize, value: Number, allows_rounding: bool) -> bool {
        self.cells[position].is_some_and(|[low, high]| {
            let value = self.near(value, Number::Float(low.to_f64().midpoint(high.to_f64())));
            let slack = match low {
                _ if !allows_rounding => 0.0,
                // Times are exact, but a month may be said to end at 23:59:59.
                Number::Integer(_) => (ROUNDING * minus(high, low)).min(1e9).floor(),
                Number::Float(_) => self.slack + ROUNDING * minus(high, low),
            };
            minus(low, value) <= slack && minus(value, high) <= slack
        })
    }

    /// A longitude, moved by whole turns to lie within half a turn of `other`.
    fn near(&self, value: Number, other: Number) -> Number {
        let distance = minus(other, value);
        if self.is_longitude && distance.abs() > TURN / 2.0 + self.slack {
            Number::Float(value.to_f64() + TURN * (distance / TURN).round())
        } else {
            value
        }
    }
}

/// How far the cells on both sides of step `rank` reach into it: without limit, unless it is a gap.
/// `step` gives the distance from the value of a rank to the next.
///
/// Among even steps, one missing cell makes a gap. Among uneven ones, only ten times the usual step
/// does. The longer side counts, since a forecast may go on with longer steps.
pub fn reach_beside_gap(rank: usize, step: impl Fn(usize) -> Option<f64>) -> f64 {
    let steps = |ranks: std::ops::Range<usize>| {
        let mut steps: Vec<f64> = ranks.filter_map(&step).filter(|&step| step > 0.0).collect();
        steps.sort_by(f64::total_cmp);
        steps
    };
    let sides = [steps(rank.saturating_sub(NEIGHBOURS)..rank), steps(rank + 1..rank + 1 + NEIGHBOURS)];
    let usual = sides.iter().filter_map(|side| side.get(side.len() / 2).copied()).fold(0.0, f64::max);
    let all = sides.concat();
    let like_usual = all.iter().filter(|&&step| (step - usual).abs() <= EVEN * usual).count();
    let is_even = like_usual >= 2 && 2 * like_usual >= all.len();
    match step(rank) {
        Some(step) if is_even && step > 1.5 * usual => usual / 2.0,
        Some(step) if !all.is_empty() && step > 10.0 * usual => usual,
        _ => f64::INFINITY,
    }
}
