//! A selection made exact for one shape: every position is known and in range.

use super::selection::{Form, SectionRange};
use super::{Index, ResultAxes, Selection};
use crate::Result;

/// The positions that are taken from one axis, in the order of the result.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Pick {
    Steps { start: u64, step: i64, count: u64 },
    List(Vec<u64>),
}

impl Pick {
    pub fn span(start: u64, count: u64) -> Self {
        Self::Steps { start, step: 1, count }
    }

    pub fn len(&self) -> u64 {
        match self {
            Self::Steps { count, .. } => *count,
            Self::List(positions) => positions.len() as u64,
        }
    }

    /// From the lowest position to past the highest, unless there is none.
    pub fn bounds(&self) -> Option<std::ops::Range<u64>> {
        let (low, high) = match self {
            Self::Steps { start, count, .. } => (*start, self.nth(count.checked_sub(1)?)),
            Self::List(positions) => (*positions.iter().min()?, *positions.iter().max()?),
        };
        Some(low.min(high)..low.max(high) + 1)
    }

    /// `count` of its positions, from number `first` on.
    pub fn part(&self, first: u64, count: u64) -> Self {
        match self {
            Self::Steps { step, .. } => Self::Steps { start: self.nth(first), step: *step, count },
            Self::List(positions) => Self::List(positions[first as usize..][..count as usize].to_vec()),
        }
    }

    /// Position number `n`, which is less than [`Self::len`].
    pub fn nth(&self, n: u64) -> u64 {
        match self {
            Self::Steps { start, step, .. } => start.wrapping_add(n.wrapping_mul(*step as u64)),
            Self::List(positions) => positions[n as usize],
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Picks {
    /// The outer product of one pick an axis.
    Outer(Vec<Pick>),
    /// One list of positions an axis, all equally long and in the result's C order. There is at least one axis.
    Points(Vec<Vec<u64>>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Region {
    pub picks: Picks,
    /// The shape of the result, without dropped axes and with new ones.
    pub shape: Vec<u64>,
}

impl Region {
    pub fn outer(picks: Vec<Pick>) -> Self {
        Self { shape: picks.iter().map(Pick::len).collect(), picks: Picks::Outer(picks) }
    }

    pub fn is_empty(&self) -> bool {
        self.shape.contains(&0)
    }
}

impl Selection {
    /// The shape of what this selects from an array of shape `array`.
    ///
    /// # Errors
    ///
    /// A selection that does not fit the shape.
    pub fn shape(&self, array: &[u64]) -> Result<Vec<u64>> {
        Ok(self.result_axes(array)?.shape)
    }

    /// The same elements as one index for each axis of an array of shape `array`: a position, a list,
    /// or a slice with its start. None counts from the end, and new axes are left out. Points and
    /// blocks have no such form.
    ///
    /// # Errors
    ///
    /// A selection that does not fit the shape, or is of points or a block.
    pub fn indices(&self, array: &[u64]) -> Result<Vec<Index>> {
        let refusal = || error!(Selection, "points and blocks are not one index an axis");
        let Picks::Outer(picks) = self.region(array)?.picks else { return Err(refusal()) };
        let kept = match &self.0 {
            Form::Key(indices) | Form::Outer(indices) => result_axes(indices, array.len()),
            Form::Section(_) => (0..array.len()).map(Some).collect(),
            _ => return Err(refusal()),
        };
        let index = |(axis, pick): (usize, Pick)| match pick {
            _ if !kept.contains(&Some(axis)) => Index::At(pick.nth(0) as i64),
            Pick::List(positions) => Index::List(positions.into_iter().map(|at| at as i64).collect()),
            Pick::Steps { start, step, count } => {
                let stop = if count == 0 { start as i64 } else { pick.nth(count - 1) as i64 + step.signum() };
                Index::Slice { start: Some(start as i64), stop: (stop >= 0).then_some(stop), step }
            }
        };
        Ok(picks.into_iter().enumerate().map(index).collect())
    }

    /// For a key of integers and slices: the pick on each axis of the array, and for each axis of the
    /// result the axis that it comes from, or `None` if it is new.
    pub(crate) fn slices(&self, shape: &[u64]) -> Result<(Vec<Pick>, Vec<Option<usize>>)> {
        let refusal = || error!(Selection, "the planner takes integers and slices only");
        let Picks::Outer(picks) = self.region(shape)?.picks else { return Err(refusal()) };
        let (Form::Key(indices) | Form::Outer(indices)) = &self.0 else { return Err(refusal()) };
        if indices.iter().any(|index| matches!(index, Index::List(_) | Index::Mask(_))) {
            return Err(refusal());
        }
        Ok((picks, result_axes(indices, shape.len())))
    }

    pub(crate) fn region(&self, shape: &[u64]) -> Result<Region> {
        match &self.0 {
            Form::Key(indices) => {
                let lists = indices.iter().filter(|index| matches!(index, Index::List(_) | Index::Mask(_)));
                ensure!(
                    lists.count() <= 1,
                    Selection,
                    "a key takes one list or mask: use oindex for their outer product, or vindex for points"
                );
                key_region(indices, shape)
            }
            Form::Outer(indices) => key_region(indices, shape),
            Form::Points(lists) => point_region(lists, shape),
            Form::Section(ranges) => section_region(ranges, shape),
            Form::Block(block) => block.region(shape),
        }
    }
}

/// For each axis of the result, the axis of the array that it comes from, or `None` if it is new.
fn result_axes(indices: &[Index], rank: usize) -> Vec<Option<usize>> {
    let given = indices.iter().filter(|index| !matches!(index, Index::Ellipsis | Index::NewAxis)).count();
    let (mut axes, mut result) = (0..rank, Vec::new());
    for index in indices {
        match index {
            Index::At(_) => _ = axes.next(),
            Index::Ellipsis => result.extend(axes.by_ref().take(rank.saturating_sub(given)).map(Some)),
            Index::NewAxis => result.push(None),
            _ => result.push(axes.next()),
        }
    }
    result.extend(axes.map(Some));
    result
}

fn key_region(indices: &[Index], shape: &[u64]) -> Result<Region> {
    let (region, point_axes) = outer_region(indices, shape)?;
    if point_axes.is_empty() { Ok(region) } else { ResultAxes::with_points(region, &point_axes)?.whole() }
}

/// The picks of a key, and the axes that hold points. The region's shape leaves those out.
pub(super) fn outer_region(indices: &[Index], shape: &[u64]) -> Result<(Region, Vec<usize>)> {
    let mut point_axes = Vec::new();
    let count = |wanted: &Index| indices.iter().filter(|index| *index == wanted).count();
    let (rank, ellipses) = (shape.len(), count(&Index::Ellipsis));
    let given = indices.len() - ellipses - count(&Index::NewAxis);
    ensure!(ellipses <= 1, Selection, "a key takes one ellipsis");
    ensure!(given <= rank, Selection, "{given} indices were given for {rank} axes");
    let (mut picks, mut result) = (Vec::with_capacity(rank), Vec::with_capacity(rank));
    let implied = (ellipses == 0).then_some(&Index::Ellipsis);
    for index in indices.iter().chain(implied) {
        let axis = picks.len();
        let pick = match index {
            Index::NewAxis => {
                result.push(1);
                continue;
            }
            Index::Ellipsis => {
                let lengths = &shape[axis..][..rank - given];
                picks.extend(lengths.iter().map(|&length| Pick::span(0, length)));
                result.extend(lengths);
                continue;
            }
            Index::At(index) => {
                picks.push(Pick::span(position(*index, axis, shape[axis])?, 1));
                continue;
            }
            Index::Points(list) => {
                picks.push(Pick::List(positions(list, axis, shape[axis])?));
                point_axes.push(axis);
                continue;
            }
            Index::Slice { start, stop, step } => slice_pick(*start, *stop, *step, shape[axis])?,
            Index::List(list) => Pick::List(positions(list, axis, shape[axis])?),
            Index::Mask(mask) => mask_pick(mask, axis, shape[axis])?,
        };
        result.push(pick.len());
        picks.push(pick);
    }
    Ok((Region { picks: Picks::Outer(picks), shape: result }, point_axes))
}

fn position(index: i64, axis: usize, length: u64) -> Result<u64> {
    let from_start = if index < 0 { length.checked_add_signed(index) } else { Some(index as u64) };
    from_start
        .filter(|&position| position < length)
        .ok_or_else(|| error!(Selection, "index {index} is out of range for axis {axis} of length {length}"))
}

fn positions(indices: &[i64], axis: usize, length: u64) -> Result<Vec<u64>> {
    indices.iter().map(|&index| position(index, axis, length)).collect()
}

fn slice_pick(start: Option<i64>, stop: Option<i64>, step: i64, length: u64) -> Result<Pick> {
    ensure!(step != 0, Selection, "the step of a slice cannot be zero");
    let length = i128::from(length);
    let (lowest, highest) = if step > 0 { (0, length) } else { (-1, length - 1) };
    let clip = |bound: i64| (i128::from(bound) + if bound < 0 { length } else { 0 }).clamp(lowest, highest);
    let (near, far) = if step > 0 { (lowest, highest) } else { (highest, lowest) };
    let (start, stop) = (start.map_or(near, clip), stop.map_or(far, clip));
    let distance = ((stop - start) * i128::from(step.signum())).max(0) as u64;
    let count = distance.div_ceil(step.unsigned_abs());
    Ok(Pick::Steps { start: start.max(0) as u64, step: if count > 1 { step } else { 1 }, count })
}

fn mask_pick(mask: &[bool], axis: usize, length: u64) -> Result<Pick> {
    let given = mask.len();
    ensure!(
        given as u64 == length,
        Selection,
        "a mask of length {given} does not fit axis {axis} of length {length}"
    );
    Ok(Pick::List((0..length).filter(|&position| mask[position as usize]).collect()))
}

fn point_region(lists: &[Vec<i64>], shape: &[u64]) -> Result<Region> {
    let (given, rank) = (lists.len(), shape.len());
    ensure!(
        given == rank && rank > 0,
        Selection,
        "points need one list an axis: {given} were given for {rank}"
    );
    let count = lists[0].len();
    ensure!(lists.iter().all(|list| list.len() == count), Selection, "the lists of points differ in length");
    let lists = lists.iter().enumerate().map(|(axis, list)| positions(list, axis, shape[axis]));
    Ok(Region { picks: Picks::Points(lists.collect::<Result<_>>()?), shape: vec![count as u64] })
}

fn section_region(ranges: &[Option<SectionRange>], shape: &[u64]) -> Result<Region> {
    let (given, rank) = (ranges.len(), shape.len());
    ensure!(given == rank, Selection, "the section has {given} axes, and the array has {rank}");
    let pick = |(axis, range): (usize, &Option<SectionRange>)| {
        let Some(SectionRange { first, last, step }) = *range else { return Ok(Pick::span(0, shape[axis])) };
        position(last as i64, axis, shape[axis])?;
        Ok(Pick::Steps { start: first, step, count: (last - first) / step as u64 + 1 })
    };
    Ok(Region::outer(ranges.iter().enumerate().map(pick).collect::<Result<_>>()?))
}
