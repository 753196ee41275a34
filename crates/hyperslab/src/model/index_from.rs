//! Indices from Rust's integers, ranges and vectors.

use std::ops::{Range, RangeFrom, RangeFull, RangeInclusive, RangeTo, RangeToInclusive};

use super::Index;

/// A [`Selection`](crate::Selection) of one index an axis, each of which converts into an [`Index`].
///
/// A range may be followed by `;step`. As in numpy, a negative step goes backwards from the range's
/// start, and negative positions count from the end. Several lists select their outer product.
///
/// ```
/// use hyperslab::{Selection, select};
///
/// let day: usize = 3;
/// assert_eq!(select![day, 10..=19, ..;-2].shape(&[7, 90, 180])?, [10, 90]);
/// assert_eq!(select![-1, vec![4, 0]].indices(&[7, 9])?, "6, [4, 0]".parse::<Selection>()?.indices(&[7, 9])?);
/// # Ok::<(), hyperslab::Error>(())
/// ```
#[macro_export]
macro_rules! select {
    (@one $index:expr) => { $crate::Index::from($index) };
    (@one $range:expr; $step:expr) => { $crate::Index::from(($range, ::core::convert::identity::<i64>($step))) };
    ($($index:expr $(; $step:expr)?),* $(,)?) => {
        $crate::Selection::outer([$($crate::select!(@one $index $(; $step)?)),*])
    };
}

/// No axis is so long that a larger number would differ from the largest.
fn position(number: impl TryInto<i64>) -> i64 {
    number.try_into().unwrap_or(i64::MAX)
}

/// Where a slice stops if it includes `last`. Past either end of the axis there is no such position.
fn stop_after(last: i64, step: i64) -> Option<i64> {
    let stop = last.saturating_add(step.signum());
    ((stop < 0) == (last < 0)).then_some(stop)
}

macro_rules! from_range {
    ($range:ty, |$bounds:pat_param, $step:ident| $start:expr, $stop:expr) => {
        impl From<$range> for Index {
            fn from(range: $range) -> Self {
                (range, 1).into()
            }
        }

        impl From<($range, i64)> for Index {
            fn from(($bounds, $step): ($range, i64)) -> Self {
                Self::Slice { start: $start, stop: $stop, step: $step }
            }
        }
    };
}

// With several integer types to choose from, a bare literal is an `i32`.
macro_rules! from_integers {
    ($($integer:ty),+) => {$(
        impl From<$integer> for Index {
            fn from(number: $integer) -> Self {
                Self::At(position(number))
            }
        }

        impl From<Vec<$integer>> for Index {
            fn from(numbers: Vec<$integer>) -> Self {
                Self::List(numbers.into_iter().map(position).collect())
            }
        }

        from_range!(Range<$integer>, |range, step| Some(position(range.start)), Some(position(range.end)));
        from_range!(RangeFrom<$integer>, |range, step| Some(position(range.start)), None);
        from_range!(RangeTo<$integer>, |range, step| None, Some(position(range.end)));
        from_range!(RangeToInclusive<$integer>, |range, step| None, stop_after(position(range.end), step));
        from_range!(
            RangeInclusive<$integer>,
            |range, step| Some(position(*range.start())),
            stop_after(position(*range.end()), step)
        );
    )+};
}

from_integers!(i32, i64, u64, usize);
from_range!(RangeFull, |_, step| None, None);

impl From<Vec<bool>> for Index {
    fn from(mask: Vec<bool>) -> Self {
        Self::Mask(mask)
    }
}
