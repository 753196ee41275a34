//! Exact percentiles, which need all the values of a group.

use super::Real;
use crate::Result;
use crate::kernel::with_widest_vectors;

/// Up to this depth from either end, keeping the extremes of many groups side by side beats
/// selecting in each.
const SHALLOW: usize = 48;
/// The bytes of extremes, and of the rows on their way there, that stay in the core's own caches.
const EXTREMES_BYTES: usize = 96 << 10;
/// The groups side by side that fill a vector.
const LANES: usize = 8;
/// The rows that pass each level of the extremes together, while it is in a register.
const SINKING: usize = 8;
/// How many groups are copied out of their rows together, while that takes no more values than this.
const COLUMNS: usize = 16;
const MOST_COPIED: usize = 1 << 16;
/// The bits of a value that one pass of [`Narrowing`] settles.
const DIGIT: u32 = 16;

/// Where a percentile lies among sorted values: between two ranks, and how far from the lower.
#[derive(Clone, Copy)]
struct Place {
    ranks: [u64; 2],
    fraction: f64,
}

impl Place {
    fn of(share: f64, count: u64) -> Option<Self> {
        let position = count.checked_sub(1)? as f64 * share;
        Some(Self { ranks: [position.floor() as u64, position.ceil() as u64], fraction: position.fract() })
    }

    /// As numpy does it, from the nearer end.
    fn between(self, [low, high]: [f64; 2]) -> f64 {
        match self.fraction {
            _ if low == high => low,
            _ if low.is_infinite() || high.is_infinite() => low + high,
            fraction @ ..0.5 => low + (high - low) * fraction,
            fraction => high - (high - low) * (1.0 - fraction),
        }
    }
}

/// The percentile of the values of all the rows. `share` is from 0 to 1.
pub fn along<T: Real>(rows: &[&[T]], share: f64) -> f64 {
    let mut values = rows.concat();
    values.retain(|value| !value.is_missing());
    select(&mut values, share)
}

/// The percentile of each column of the rows, from `first` on.
pub fn across<T: Real>(rows: &[&[T]], first: usize, share: f64, out: &mut [f64]) {
    let depth = (rows.len() as f64 * share.min(1.0 - share)) as usize + 2;
    if depth <= SHALLOW && out.len() >= LANES && u32::try_from(rows.len()).is_ok() {
        let width = (EXTREMES_BYTES / size_of::<T>() / (depth + SINKING) / 32).max(1) * 32;
        for (out, first) in out.chunks_mut(width).zip((first..).step_by(width)) {
            from_extremes(rows, first, share, depth, out);
        }
        return;
    }
    let width = (MOST_COPIED / rows.len().max(1)).clamp(1, COLUMNS);
    let mut columns: Vec<Vec<T>> = (0..width).map(|_| Vec::with_capacity(rows.len())).collect();
    for (out, first) in out.chunks_mut(width).zip((first..).step_by(width)) {
        columns.iter_mut().for_each(Vec::clear);
        for row in rows {
            for (column, &value) in columns.iter_mut().zip(&row[first..][..out.len()]) {
                if !value.is_missing() {
                    column.push(value);
                }
            }
        }
        out.iter_mut().zip(&mut columns).for_each(|(out, column)| *out = select(column, share));
    }
}

fn select<T: Real>(values: &mut [T], share: f64) -> f64 {
    let Some(place) = Place::of(share, values.len() as u64) else { return f64::NAN };
    let (_, &mut low, above) =
        values.select_nth_unstable_by_key(place.ranks[0] as usize, |value| value.key());
    let high = above.iter().copied().min_by_key(|value| value.key()).filter(|_| place.fraction > 0.0);
    place.between([low.into(), high.unwrap_or(low).into()])
}

/// Keeps the `depth` greatest values of each column in order, or for a low percentile those of the
/// negated values. Each value sinks through them without a branch.
fn from_extremes<T: Real>(rows: &[&[T]], first: usize, share: f64, depth: usize, out: &mut [f64]) {
    let (width, is_low) = (out.len(), share < 0.5);
    let bundles = width.div_ceil(LANES);
    let (mut extremes, mut counts) = (vec![[T::LEAST; LANES]; bundles * depth], vec![[0u32; LANES]; bundles]);
    // Rows lie far apart, so they are copied one by one, which the processor can read ahead of.
    let mut staged = vec![[T::NAN; LANES]; SINKING * bundles];
    for rows in rows.chunks(SINKING) {
        for (n, stage) in staged.chunks_exact_mut(bundles).enumerate() {
            let stage = &mut stage.as_flattened_mut()[..width];
            match rows.get(n) {
                Some(row) => stage.copy_from_slice(&row[first..][..width]),
                None => stage.fill(T::NAN),
            }
        }
        if is_low {
            staged.as_flattened_mut().iter_mut().for_each(|value| *value = -*value);
        }
        with_widest_vectors(
            #[inline(always)]
            || sink(&staged, &mut extremes, &mut counts),
        );
    }
    for (column, (out, &count)) in out.iter_mut().zip(counts.as_flattened()).enumerate() {
        let count = u64::from(count);
        let at_depth = |level: u64| extremes[column / LANES * depth + level as usize][column % LANES];
        let value = |rank| if is_low { -at_depth(rank) } else { at_depth(count - 1 - rank) }.into();
        *out = Place::of(share, count).map_or(f64::NAN, |place| place.between(place.ranks.map(value)));
    }
}

/// Lets [`SINKING`] rows sink through the extremes, a bundle of columns at a time.
#[inline(always)]
#[expect(clippy::needless_range_loop, reason = "one index runs along several arrays")]
fn sink<T: Real>(rows: &[[T; LANES]], extremes: &mut [[T; LANES]], counts: &mut [[u32; LANES]]) {
    let (bundles, depth) = (counts.len(), extremes.len() / counts.len());
    for (bundle, (levels, count)) in extremes.chunks_exact_mut(depth).zip(counts).enumerate() {
        let (mut sinking, mut counted) = ([[T::LEAST; LANES]; SINKING], *count);
        for row in 0..SINKING {
            let values = rows[row * bundles + bundle];
            for lane in 0..LANES {
                counted[lane] += u32::from(!values[lane].is_missing());
                sinking[row][lane] = if values[lane] > T::LEAST { values[lane] } else { T::LEAST };
            }
        }
        *count = counted;
        for level in levels {
            let mut kept = *level;
            for row in 0..SINKING {
                for lane in 0..LANES {
                    let (old, new) = (kept[lane], sinking[row][lane]);
                    kept[lane] = if new > old { new } else { old };
                    sinking[row][lane] = if new < old { new } else { old };
                }
            }
            *level = kept;
        }
    }
}

/// Finds the percentile of a group that does not fit in memory. Each pass over the values counts
/// their next digits, and so settles that digit of the two values between which it lies.
pub struct Narrowing {
    settled: u32,
    /// For each of the two values: its digits so far, and how often each digit follows them.
    keys: [u64; 2],
    counts: [Vec<u64>; 2],
}

impl Narrowing {
    pub fn passes(element_size: usize) -> u32 {
        element_size as u32 * u8::BITS / DIGIT
    }

    /// `pass` must give every value of the group to [`Self::count`].
    pub fn find<T: Real>(share: f64, mut pass: impl FnMut(&mut Self) -> Result<()>) -> Result<f64> {
        let mut search = Self { settled: 0, keys: [0; 2], counts: [0; 2].map(|_| vec![0; 1 << DIGIT]) };
        pass(&mut search)?;
        let Some(place) = Place::of(share, search.counts[0].iter().sum()) else { return Ok(f64::NAN) };
        let mut ranks = place.ranks;
        loop {
            search.settled += DIGIT;
            for ((key, counts), rank) in search.keys.iter_mut().zip(&mut search.counts).zip(&mut ranks) {
                let digit =
                    counts.iter().position(|&count| rank.checked_sub(count).map(|r| *rank = r).is_none());
                let digit =
                    digit.ok_or_else(|| error!(Changed, "its values changed while they were read"))?;
                *key |= (digit as u64) << (u64::BITS - search.settled);
                counts.fill(0);
            }
            if search.settled == Self::passes(size_of::<T>()) * DIGIT {
                return Ok(place.between(search.keys.map(|key| T::of_key(key).into())));
            }
            pass(&mut search)?;
        }
    }

    pub fn count<T: Real>(&mut self, values: &[T]) {
        let (settled, shift) = (!(u64::MAX >> self.settled), u64::BITS - self.settled - DIGIT);
        for key in values.iter().filter(|value| !value.is_missing()).map(|value| value.key()) {
            for (known, counts) in self.keys.iter().zip(&mut self.counts) {
                counts[usize::from((key >> shift) as u16)] += u64::from(key & settled == *known);
            }
        }
    }
}
