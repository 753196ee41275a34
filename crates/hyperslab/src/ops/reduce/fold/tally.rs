//! The statistics that take one value at a time, and their loops.
//!
//! A state has a few *planes* of `float64`, each with a number for every cell of a tile. The loops
//! are written for the compiler to vectorise. They spell out the order of every addition, so the
//! result is the same on any processor.

use std::array::from_fn;

use super::Real;
use super::rows::Row;
use crate::kernel::with_widest_vectors;

/// The sums that run side by side along a row.
const LANES: usize = 8;
/// The rows that are added to the state in one sweep across it.
const ROWS: usize = 4;

#[derive(Clone, Copy, Debug)]
pub enum Tally {
    /// The weighted sum, and the weight of the values that are there.
    Sum,
    /// The weight of the values that are greater than `limit` when both are multiplied by `sign`,
    /// and of all that are there.
    Beyond { sign: f64, limit: f64 },
    /// The greatest value times `sign`.
    Extreme { sign: f64 },
    /// The first value, the weight, and the weighted sums of the distances from that value and of
    /// their squares. Small distances keep the digits that the squares of the values would lose.
    Spread,
    /// The weight of the values that are there, and of all.
    Presence,
}

trait Rule<const N: usize>: Copy {
    const EMPTY: [f64; N];

    fn add(self, cell: [f64; N], value: f64, weight: f64) -> [f64; N];

    fn merge(self, ours: [f64; N], theirs: [f64; N]) -> [f64; N] {
        from_fn(|plane| ours[plane] + theirs[plane])
    }
}

#[derive(Clone, Copy)]
struct Sum;
#[derive(Clone, Copy)]
struct Beyond(f64, f64);
#[derive(Clone, Copy)]
struct Extreme(f64);
#[derive(Clone, Copy)]
struct Spread;
#[derive(Clone, Copy)]
struct Presence;

#[inline(always)]
fn when(condition: bool, number: f64) -> f64 {
    if condition { number } else { 0.0 }
}

impl Rule<2> for Sum {
    const EMPTY: [f64; 2] = [0.0; 2];

    #[inline(always)]
    fn add(self, [sum, total]: [f64; 2], value: f64, weight: f64) -> [f64; 2] {
        let term = value * weight;
        [sum + when(!term.is_nan(), term), total + when(!term.is_nan(), weight)]
    }
}

impl Rule<2> for Beyond {
    const EMPTY: [f64; 2] = [0.0; 2];

    #[inline(always)]
    fn add(self, [beyond, total]: [f64; 2], value: f64, weight: f64) -> [f64; 2] {
        let Self(sign, limit) = self;
        [beyond + when(sign * value > sign * limit, weight), total + when(!value.is_nan(), weight)]
    }
}

impl Rule<1> for Extreme {
    const EMPTY: [f64; 1] = [f64::NAN];

    #[inline(always)]
    fn add(self, cell: [f64; 1], value: f64, _: f64) -> [f64; 1] {
        self.merge(cell, [self.0 * value])
    }

    #[inline(always)]
    fn merge(self, [ours]: [f64; 1], [theirs]: [f64; 1]) -> [f64; 1] {
        [if (theirs > ours) | ours.is_nan() { theirs } else { ours }]
    }
}

impl Rule<4> for Spread {
    const EMPTY: [f64; 4] = [0.0; 4];

    #[inline(always)]
    fn add(self, [first, total, sum, squares]: [f64; 4], value: f64, weight: f64) -> [f64; 4] {
        let counts = !(value * weight).is_nan();
        let first = if total == 0.0 { value } else { first };
        let distance = when(counts, value - first);
        let term = weight * distance;
        [first, total + when(counts, weight), sum + term, squares + term * distance]
    }

    fn merge(self, ours: [f64; 4], theirs: [f64; 4]) -> [f64; 4] {
        let ([first, total, sum, squares], [_, weight, their_sum, their_squares]) = (ours, theirs);
        if total == 0.0 || weight == 0.0 {
            return if total == 0.0 { theirs } else { ours };
        }
        let gap = theirs[0] - first;
        let moved = their_sum + weight * gap;
        [first, total + weight, sum + moved, squares + their_squares + gap * (their_sum + moved)]
    }
}

impl Rule<2> for Presence {
    const EMPTY: [f64; 2] = [0.0; 2];

    #[inline(always)]
    fn add(self, [present, total]: [f64; 2], value: f64, weight: f64) -> [f64; 2] {
        [present + when(!value.is_nan(), weight), total + weight]
    }
}

/// Calls a function with the rule of a tally as its first argument.
macro_rules! by_rule {
    ($tally:expr, $function:ident($($argument:expr),*)) => {
        match $tally {
            Tally::Sum => $function(Sum, $($argument),*),
            Tally::Beyond { sign, limit } => $function(Beyond(sign, limit), $($argument),*),
            Tally::Extreme { sign } => $function(Extreme(sign), $($argument),*),
            Tally::Spread => $function(Spread, $($argument),*),
            Tally::Presence => $function(Presence, $($argument),*),
        }
    };
}

impl Tally {
    /// What each plane holds before any value is added.
    pub fn empty(self) -> Vec<f64> {
        fn empty<const N: usize, R: Rule<N>>(_: R) -> Vec<f64> {
            R::EMPTY.into()
        }
        by_rule!(self, empty())
    }

    pub(super) fn add<T: Real>(self, state: &mut [f64], values: &[T], rows: &[Row], is_across: bool) {
        if is_across {
            by_rule!(self, across(state, values, rows));
        } else {
            by_rule!(self, along(state, values, rows));
        }
    }

    pub fn merge(self, ours: &mut [f64], theirs: &[f64]) {
        fn merge<const N: usize>(rule: impl Rule<N>, ours: &mut [f64], theirs: &[f64]) {
            let cells = ours.len() / N;
            for cell in 0..cells {
                merge_cell(rule, ours, cell, from_fn(|plane| theirs[plane * cells + cell]));
            }
        }
        by_rule!(self, merge(ours, theirs));
    }
}

#[inline(always)]
fn merge_cell<const N: usize>(rule: impl Rule<N>, state: &mut [f64], cell: usize, theirs: [f64; N]) {
    let cells = state.len() / N;
    let merged = rule.merge(from_fn(|plane| state[plane * cells + cell]), theirs);
    (0..N).for_each(|plane| state[plane * cells + cell] = merged[plane]);
}

fn across<T: Real, const N: usize>(rule: impl Rule<N>, state: &mut [f64], values: &[T], rows: &[Row]) {
    let cells = state.len() / N;
    for layers in rows.chunk_by(|a, b| a.cell == b.cell) {
        let Row { cell, len, .. } = layers[0];
        let mut planes = state.chunks_exact_mut(cells).map(|plane| &mut plane[cell..][..len]);
        let mut planes: [&mut [f64]; N] = from_fn(|_| planes.next().unwrap_or_default());
        let of = |row: &Row| &values[row.at..][..len];
        let (together, rest) =
            if layers[0].weights.is_empty() { layers.as_chunks() } else { (&[][..], layers) };
        for rows in together {
            let scales: [f64; ROWS] = rows.each_ref().map(|row: &Row| row.scale);
            sweep(rule, &mut planes, rows.each_ref().map(of), move |row, _| scales[row]);
        }
        for row @ &Row { scale, weights, .. } in rest {
            if weights.is_empty() {
                sweep(rule, &mut planes, [of(row)], move |_, _| scale);
            } else {
                sweep(rule, &mut planes, [of(row)], move |_, column| scale * weights[column]);
            }
        }
    }
}

/// Adds rows to as many cells as they are long, one row after the other.
fn sweep<T: Real, const N: usize, const R: usize>(
    rule: impl Rule<N>,
    planes: &mut [&mut [f64]; N],
    rows: [&[T]; R],
    weight: impl Fn(usize, usize) -> f64,
) {
    with_widest_vectors(
        #[inline(always)]
        move || {
            let len = rows[0].len();
            let (planes, rows) =
                (planes.each_mut().map(|plane| &mut plane[..len]), rows.map(|row| &row[..len]));
            #[expect(clippy::needless_range_loop, reason = "one index runs along all the slices")]
            for column in 0..len {
                let mut cell = [0.0; N];
                for plane in 0..N {
                    cell[plane] = planes[plane][column];
                }
                for row in 0..R {
                    cell = rule.add(cell, rows[row][column].into(), weight(row, column));
                }
                for plane in 0..N {
                    planes[plane][column] = cell[plane];
                }
            }
        },
    );
}

fn along<T: Real, const N: usize, R: Rule<N>>(rule: R, state: &mut [f64], values: &[T], rows: &[Row]) {
    with_widest_vectors(
        #[inline(always)]
        move || {
            for rows in rows.chunk_by(|a, b| a.cell == b.cell) {
                let mut lanes = R::EMPTY.map(|empty| [empty; LANES]);
                for row in rows {
                    let (whole, rest) = values[row.at..][..row.len].as_chunks();
                    if row.weights.is_empty() {
                        for values in whole {
                            add_to_lanes(rule, &mut lanes, values, &[1.0; LANES], row.scale);
                        }
                    } else {
                        for (values, weights) in whole.iter().zip(row.weights.as_chunks().0) {
                            add_to_lanes(rule, &mut lanes, values, weights, row.scale);
                        }
                    }
                    if !rest.is_empty() {
                        let (values, weights) =
                            last_lanes(&values[row.at..][..row.len], row.weights, rest.len());
                        add_to_lanes(rule, &mut lanes, &values, &weights, row.scale);
                    }
                }
                merge_lanes(rule, state, rows[0].cell, lanes);
            }
        },
    );
}

/// The last `count` values of a row and their weights, with missing ones in the other lanes.
#[inline(always)]
fn last_lanes<T: Real>(row: &[T], row_weights: &[f64], count: usize) -> ([T; LANES], [f64; LANES]) {
    let (mut values, mut weights) = ([T::NAN; LANES], [0.0; LANES]);
    // Regions make many short rows. Loading whole lanes and blanking some is quicker than a loop.
    if let Some(last) = row.last_chunk::<LANES>() {
        let last_weights = row_weights.last_chunk().unwrap_or(&[1.0; LANES]);
        for lane in 0..LANES {
            let is_new = lane as u32 >= (LANES - count) as u32;
            values[lane] = if is_new { last[lane] } else { T::NAN };
            weights[lane] = when(is_new, last_weights[lane]);
        }
    } else {
        for (lane, &value) in row.iter().enumerate() {
            (values[lane], weights[lane]) = (value, *row_weights.get(lane).unwrap_or(&1.0));
        }
    }
    (values, weights)
}

#[inline(always)]
fn add_to_lanes<T: Real, const N: usize>(
    rule: impl Rule<N>,
    lanes: &mut [[f64; LANES]; N],
    values: &[T; LANES],
    weights: &[f64; LANES],
    scale: f64,
) {
    for lane in 0..LANES {
        let cell = rule.add(from_fn(|plane| lanes[plane][lane]), values[lane].into(), scale * weights[lane]);
        for plane in 0..N {
            lanes[plane][lane] = cell[plane];
        }
    }
}

/// Out of line, since the compiler otherwise lays the lanes out for this and not for the loop.
#[inline(never)]
fn merge_lanes<const N: usize>(rule: impl Rule<N>, state: &mut [f64], cell: usize, lanes: [[f64; LANES]; N]) {
    let lane = |lane: usize| from_fn(|plane| lanes[plane][lane]);
    merge_cell(
        rule,
        state,
        cell,
        (1..LANES).map(lane).fold(lane(0), |ours, theirs| rule.merge(ours, theirs)),
    );
}
