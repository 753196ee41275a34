//! Selections as users state them, before any array's shape is known.

use super::Block;

/// What to take from one axis. It converts from integers, their ranges, a range with a step, and
/// vectors of integers or of `bool`.
///
/// ```
/// use hyperslab::{Index, Selection};
///
/// let last: usize = 4;
/// let rows = Selection::outer([(1..=last).into(), (.., -2).into(), vec![5, 0].into()]);
/// assert_eq!(rows.shape(&[9, 9, 9])?, [4, 5, 2]);
///
/// // The series at three stations.
/// let series = Selection::new([(..).into(), Index::Points(vec![1, 4, 4]), Index::Points(vec![0, 2, 7])]);
/// assert_eq!(series.shape(&[365, 9, 9])?, [3, 365]);
/// # Ok::<(), hyperslab::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Index {
    /// One position, and the axis is dropped. A negative one counts from the end.
    At(i64),
    /// A slice as in numpy: it excludes `stop`, and clips to the axis.
    Slice {
        /// The first position, or the end at which `step` starts.
        start: Option<i64>,
        /// The position that ends the slice, or the far end.
        stop: Option<i64>,
        /// The distance between positions. A negative one goes backwards.
        step: i64,
    },
    /// These positions, in any order and with repeats.
    List(Vec<i64>),
    /// The positions where the mask, which is as long as the axis, is true.
    Mask(Vec<bool>),
    /// All of as many axes as the other indices leave.
    Ellipsis,
    /// A new axis of length one in the result.
    NewAxis,
    /// The positions of some points on this axis. All such lists of a selection are equally long,
    /// and together make one axis, which comes first in the result.
    Points(Vec<i64>),
}

/// Which elements of an array to read or write.
///
/// It parses from numpy's notation:
///
/// ```
/// use hyperslab::{Index, Selection};
///
/// let parsed: Selection = "0, 10:20, ...".parse()?;
/// assert_eq!(parsed, Selection::new([0.into(), (10..20).into(), Index::Ellipsis]));
/// assert_eq!(parsed.shape(&[5, 15, 7])?, [5, 7]);
/// # Ok::<(), hyperslab::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Selection(pub(super) Form);

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Form {
    Key(Vec<Index>),
    Outer(Vec<Index>),
    Points(Vec<Vec<i64>>),
    Section(Vec<Option<SectionRange>>),
    Block(Block),
}

/// One axis of a section. `last` is included.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct SectionRange {
    pub first: u64,
    pub last: u64,
    pub step: i64,
}

impl Selection {
    /// Every element.
    pub fn all() -> Self {
        Self::new([])
    }

    /// One index an axis, as in numpy; axes left over are taken whole. There may be one list or
    /// mask, and it keeps its axis in place.
    pub fn new(indices: impl IntoIterator<Item = Index>) -> Self {
        Self(Form::Key(indices.into_iter().collect()))
    }

    /// As [`Self::new`], with any number of lists and masks: their outer product.
    pub fn outer(indices: impl IntoIterator<Item = Index>) -> Self {
        Self(Form::Outer(indices.into_iter().collect()))
    }

    /// Single points, given as one list of positions an axis. The result has one axis.
    pub fn points(positions: impl IntoIterator<Item = Vec<i64>>) -> Self {
        Self(Form::Points(positions.into_iter().collect()))
    }

    /// A block, as in JHDF5.
    pub fn block(block: Block) -> Self {
        Self(Form::Block(block))
    }
}
