//! The stored selections of a mapping, and how two of them pair up.

use std::collections::BTreeSet;

use crate::Result;
use crate::format::hdf5::fields::Fields;
use crate::layout::Comb;
use crate::limits::{MAX_MAPPED_RUNS, MAX_RANK};

const REGULAR: u8 = 0x01;

/// One comb an axis.
pub type Slab = Vec<Comb>;

#[derive(Clone)]
pub enum Selection {
    All,
    /// Slabs that do not overlap. Their elements count in C order over all of them.
    Slabs(Vec<Slab>),
    /// A slab that goes on for ever along this axis, where its comb has one block so far.
    Unlimited(Slab, usize),
}

impl Selection {
    pub fn parse(fields: &mut Fields) -> Result<Self> {
        let (kind, version) = (fields.u32_le()?, fields.u32_le()?);
        let (flags, width) = match (kind, version) {
            (0, 1) => return fields.skip(8).map(|()| Self::Slabs(Vec::new())),
            (3, 1) => return fields.skip(8).map(|()| Self::All),
            (2, 1) => fields.skip(8).map(|()| (0, 4))?,
            (2, 2) => (fields.array::<5>()?[0], 8),
            (2, 3) => (fields.u8()?, fields.u8()?.into()),
            _ => bail!(Unsupported, "a mapping has a selection of type {kind} and version {version}"),
        };
        let rank = fields.u32_le()? as usize;
        ensure!(
            (1..=MAX_RANK).contains(&rank) && matches!(width, 2 | 4 | 8),
            Corrupt,
            "a mapping has an impossible selection"
        );
        if flags & REGULAR != 0 {
            return regular(fields, rank, width);
        }
        let count = fields.uint(width)?;
        let block = |_| {
            let corners = (0..2 * rank).map(|_| fields.uint(width)).collect::<Result<Vec<_>>>()?;
            let side = |(&first, &last): (&u64, &u64)| {
                comb(first, 1, last.saturating_add(1).saturating_sub(first), 1)
            };
            corners.iter().zip(&corners[rank..]).map(side).collect()
        };
        let blocks: Vec<Slab> = (0..count).map(block).collect::<Result<_>>()?;
        Ok(Self::Slabs(as_one_slab(&blocks).map_or(blocks, |slab| vec![slab])))
    }

    pub fn rank(&self) -> Option<usize> {
        match self {
            Self::All => None,
            Self::Slabs(slabs) => slabs.first().map(Vec::len),
            Self::Unlimited(slab, _) => Some(slab.len()),
        }
    }

    pub fn open_axis(&self) -> Option<usize> {
        if let Self::Unlimited(_, axis) = self { Some(*axis) } else { None }
    }

    /// The slabs in an array of this shape. An unlimited one has its first block.
    pub fn slabs(&self, shape: &[u64]) -> Vec<Slab> {
        match self {
            Self::All => vec![shape.iter().map(|&length| Comb::span(0, length)).collect()],
            Self::Slabs(slabs) => slabs.clone(),
            Self::Unlimited(slab, _) => vec![slab.clone()],
        }
    }
}

fn regular(fields: &mut Fields, rank: usize, width: usize) -> Result<Selection> {
    let (mut slab, mut unlimited) = (Vec::new(), None);
    for axis in 0..rank {
        let (start, stride) = (fields.uint(width)?, fields.uint(width)?);
        let (count, block) = (fields.optional(width)?, fields.optional(width)?);
        slab.push(match (count, block) {
            (Some(count), Some(block)) => comb(start, stride, count, block)?,
            (_, block) => {
                unlimited = Some(axis);
                let (stride, block) = block.map_or((1, 1), |block| (stride, block));
                ensure!(block > 0 && stride >= block, Corrupt, "a mapping has blocks that overlap");
                Comb { stride, ..comb(start, stride, 1, block)? }
            }
        });
    }
    Ok(if let Some(axis) = unlimited {
        Selection::Unlimited(slab, axis)
    } else {
        Selection::Slabs(vec![slab])
    })
}

/// A comb that keeps its promises, as one block where its blocks touch.
pub fn comb(start: u64, stride: u64, count: u64, block: u64) -> Result<Comb> {
    let end =
        u128::from(start) + u128::from(stride) * u128::from(count.saturating_sub(1)) + u128::from(block);
    ensure!(
        end <= i64::MAX as u128 && (count <= 1 || stride >= block),
        Corrupt,
        "a mapping has an impossible selection"
    );
    Ok(if count <= 1 || stride == block {
        Comb::span(start, count * block)
    } else {
        Comb { start, stride, count, block }
    })
}

/// One past the last position.
pub fn end_of(comb: &Comb) -> u64 {
    comb.len().checked_sub(1).map_or(0, |last| comb.nth(last) + 1)
}

/// Old files list every block, even of a regular selection.
fn as_one_slab(blocks: &[Slab]) -> Option<Slab> {
    let axis = |axis: usize| {
        let sides: BTreeSet<_> = blocks.iter().map(|block| (block[axis].start, block[axis].block)).collect();
        let &(start, block) = sides.first()?;
        let stride = sides.iter().nth(1).map_or(block, |second| second.0 - start);
        let is_even = sides
            .iter()
            .zip(0u64..)
            .all(|(&side, n)| side == (n.saturating_mul(stride).saturating_add(start), block));
        let count = sides.len() as u64;
        Some((comb(start, stride, count, block).ok().filter(|_| is_even)?, count))
    };
    let (slab, counts): (Slab, Vec<u64>) = (0..blocks.first()?.len()).map(axis).collect::<Option<_>>()?;
    (counts.into_iter().try_fold(1, u64::checked_mul)? == blocks.len() as u64).then_some(slab)
}

/// Cuts two selections into pairs of slabs with as many elements each.
pub fn pair(place: Vec<Slab>, from: Vec<Slab>) -> Result<Vec<(Slab, Slab)>> {
    let size = |slab: &Slab| slab.iter().map(Comb::len).fold(1, u64::saturating_mul);
    let [wanted, given] = [&place, &from].map(|slabs| slabs.iter().map(size).fold(0, u64::saturating_add));
    ensure!(wanted == given, Corrupt, "a mapping takes {given} elements of its source for {wanted}");
    if place.len() <= 1 && from.len() <= 1 || wanted == 0 {
        return Ok(place.into_iter().zip(from).filter(|_| wanted > 0).collect());
    }
    let (mut place, mut from, mut pairs) = (runs(&place)?, runs(&from)?, Vec::new());
    while let (Some(ours), Some(theirs)) = (place.last(), from.last()) {
        let len = size(ours).min(size(theirs));
        pairs.extend(take(&mut place, len).zip(take(&mut from, len)));
    }
    Ok(pairs)
}

/// The runs of neighbours along the last axis, in the reverse of C order.
fn runs(slabs: &[Slab]) -> Result<Vec<Slab>> {
    let mut all = Vec::new();
    for slab in slabs.iter().filter(|slab| slab.iter().all(|comb| comb.len() > 0)) {
        let mut runs = vec![Slab::new()];
        for (axis, comb) in slab.iter().enumerate() {
            let length = if axis + 1 == slab.len() { comb.block } else { 1 };
            let count = comb.len() / length;
            let fits =
                count.saturating_mul(runs.len() as u64).saturating_add(all.len() as u64) <= MAX_MAPPED_RUNS;
            ensure!(fits, Limit, "an irregular mapping passes the limit of {MAX_MAPPED_RUNS} runs");
            let longer = |run: Slab| {
                (0..count).map(move |n| [&run[..], &[Comb::span(comb.nth(n * length), length)]].concat())
            };
            runs = runs.into_iter().flat_map(longer).collect();
        }
        all.extend(runs);
    }
    all.sort_by(|a, b| b.iter().map(|comb| comb.start).cmp(a.iter().map(|comb| comb.start)));
    Ok(all)
}

/// Takes the first `len` elements off the last of `runs`.
fn take(runs: &mut Vec<Slab>, len: u64) -> Option<Slab> {
    let mut run = runs.pop()?;
    if let Some((&last, outer)) = run.split_last().filter(|(last, _)| last.block > len) {
        runs.push([outer, &[Comb::span(last.start + len, last.block - len)]].concat());
        run = [outer, &[Comb::span(last.start, len)]].concat();
    }
    Some(run)
}
