//! One step over a field: its plan, and the work on one tile.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use bytemuck::{cast_slice, cast_slice_mut};

use super::grouping::Grouping;
use super::order::{self, Narrowing};
use super::rows::{Row, Weights};
use super::tally::Tally;
use super::tiling::{Boxes, Split, Tiling};
use super::{Field, Meter, Outline, Real, Rehearsal, as_real, volume, with_block};
use crate::Result;
use crate::model::{Buffer, DataType, byte_count, zeroed_vec};
use crate::ops::reduce::step::Statistic;
use crate::plan::rechunk::Extent;
use crate::runtime::{self, lock};

/// How many lots a step would like to have in all, and how many values of the array a lot must then
/// read for each cell of its state. The first keeps a few threads busy, and the second a cluster.
const LOTS: [(u64, u64); 2] = [(8, 8), (256, 64)];
/// Fewer values than this are folded before another thread could take its share.
const SMALLEST_LOT: u64 = 1 << 17;
/// Writing a field to a temporary file and reading it back costs about one more read of it.
const MOST_READS_A_PIECE: f64 = 2.5;

/// What a step computes.
pub struct Recipe {
    pub statistic: Statistic,
    pub grouping: Grouping,
    pub weights: Weights,
    pub validity: Option<Validity>,
    pub dtype: DataType,
}

/// Makes a result missing where too little of its group has values.
pub struct Validity {
    pub least: f64,
    pub weights: Weights,
    /// An axis of the result, and the share of each of its periods or regions that the array reaches.
    pub reached: Option<(usize, Vec<f64>)>,
}

/// The planes of the statistic, and then those of the validity.
pub type State = Vec<f64>;

#[derive(Clone, Copy)]
enum Method {
    Fold(Tally),
    /// A percentile, from the whole input of a tile.
    Gather(f64),
    /// A percentile, for tiles of one cell whose input does not fit.
    Narrow(f64),
}

pub struct Reduced {
    input: Arc<dyn Field>,
    recipe: Recipe,
    method: Method,
    outline: Outline,
}

/// Merges the states of lots in their order, whichever comes first.
#[derive(Default)]
pub struct InOrder {
    pub merged: State,
    pub count: u64,
    early: BTreeMap<u64, State>,
}

impl Reduced {
    /// Plans tiles that take at most `room` bytes. If those would read the input too often, it is
    /// passed through `hold`.
    pub fn new(
        input: Arc<dyn Field>,
        recipe: Recipe,
        room: u64,
        hold: impl FnOnce(Arc<dyn Field>) -> Result<Arc<dyn Field>>,
    ) -> Result<Self> {
        let mut method = Method::of(recipe.statistic);
        let from = input.outline();
        let bytes =
            |method: Method, splits: &[Split]| method.bytes(&recipe, splits, from.dtype.size() as u64);
        let tiling = Tiling::plan(from, &recipe.grouping, |splits| bytes(method, splits) <= room);
        let mut reads = tiling.reads_a_piece;
        if let Method::Gather(share) = method
            && bytes(method, &tiling.splits) > room
        {
            method = Method::Narrow(share);
            reads *= f64::from(Narrowing::passes(from.dtype.size()));
        }
        let mut outline = Outline {
            dtype: recipe.dtype.clone(),
            ends: tiling.ends(),
            ample: 0,
            block: 0,
            bytes: from.bytes.saturating_add(bytes(method, &tiling.splits)),
            cost: from.cost * volume(&from.shape()) as f64,
            is_divisible: false,
        };
        outline.cost /= volume(&outline.shape()) as f64;
        let input = if reads > MOST_READS_A_PIECE && !from.is_divisible { hold(input)? } else { input };
        Ok(Self { input, recipe, method, outline })
    }

    /// Into how many lots the blocks of a tile are dealt. A power of two divides among most machines' threads.
    pub fn lots(&self, tile: &Extent) -> u64 {
        self.lots_of(tile, &self.blocks(tile))
    }

    /// The state of one lot of a tile.
    pub fn fold_lot(&self, tile: &Extent, lot: u64, meter: Meter) -> Result<State> {
        self.fold(tile, &self.blocks(tile), lot, meter)
    }

    /// Whether this could be a state of a tile.
    pub fn is_state_of(&self, tile: &Extent, state: &[f64]) -> bool {
        state.len() as u64 == volume(&tile.counts) * self.method.planes(&self.recipe).len() as u64
    }

    /// Writes the values of a tile, from its state with every lot merged.
    pub fn finish(&self, tile: &Extent, mut state: State, out: &mut [u8]) {
        let cells = volume(&tile.counts) as usize;
        let (values, rest) = state.split_at_mut(cells);
        if let Method::Fold(_) = self.method {
            conclude(self.recipe.statistic, values, rest);
        }
        if let Some(Validity { least, reached, .. }) = &self.recipe.validity {
            let (present, all) = rest[rest.len() - 2 * cells..].split_at(cells);
            let reached = |cell: usize| {
                reached.as_ref().map_or(1.0, |(axis, shares)| {
                    let position = cell as u64 / volume(&tile.counts[axis + 1..]) % tile.counts[*axis];
                    shares[(tile.origin[*axis] + position) as usize]
                })
            };
            for (cell, value) in values.iter_mut().enumerate() {
                let share = if all[cell] > 0.0 { present[cell] / all[cell] * reached(cell) } else { 0.0 };
                // Rounding must not drop a group that has exactly the share.
                *value = if share < least - 1e-9 { f64::NAN } else { *value };
            }
        }
        as_real!(self.outline.dtype, T => {
            cast_slice_mut::<u8, T>(out).iter_mut().zip(values).for_each(|(out, value)| *out = T::nearest(*value));
        });
    }

    fn blocks(&self, tile: &Extent) -> Boxes {
        Boxes::of_tile(tile, self.input.outline(), &self.recipe.grouping)
    }

    /// Some of a tile's blocks, without those that no region touches.
    fn touched<'a>(
        &'a self,
        tile: &'a Extent,
        blocks: &'a Boxes,
        numbers: std::ops::Range<u64>,
    ) -> impl Iterator<Item = Extent> + 'a {
        let cover = self.recipe.grouping.cover.as_deref();
        let is_touched = move |block: &Extent| cover.is_none_or(|c| c.runs_in(block, tile).next().is_some());
        numbers.map(|n| blocks.get(n)).filter(is_touched)
    }

    fn lots_of(&self, tile: &Extent, blocks: &Boxes) -> u64 {
        let Method::Fold(_) = self.method else { return 1 };
        let tiles = self.outline.ends.iter().map(|ends| ends.len() as u64).fold(1, u64::saturating_mul);
        let work = (blocks.volume() as f64 * self.input.outline().cost) as u64;
        let worth =
            |(wanted, depth): (u64, u64)| wanted.div_ceil(tiles).min(work / depth / volume(&tile.counts));
        let lots = LOTS.into_iter().map(worth).fold(0, u64::max).min(work / SMALLEST_LOT).min(blocks.len());
        1 << lots.max(1).ilog2()
    }

    fn empty_state(&self, tile: &Extent) -> Result<State> {
        let (planes, cells) = (self.method.planes(&self.recipe), byte_count(&tile.counts, 1)?);
        let mut state = zeroed_vec(cells * planes.len())?;
        // Zeros are written too: a fresh page that is read first faults twice, and stalls every core.
        for (plane, empty) in state.chunks_exact_mut(cells).zip(planes) {
            plane.fill(empty);
        }
        Ok(state)
    }

    /// Each tally, with its weights and its part of a state.
    fn tallies(&self, state_len: usize) -> impl Iterator<Item = (Tally, &Weights, std::ops::Range<usize>)> {
        let planes = self.method.planes(&self.recipe).len();
        let validity = self.recipe.validity.as_ref();
        let own = validity.map_or(state_len, |_| state_len / planes * (planes - 2));
        let tally = if let Method::Fold(tally) = self.method { Some(tally) } else { None };
        let statistic = tally.map(|tally| (tally, &self.recipe.weights, 0..own));
        statistic
            .into_iter()
            .chain(validity.map(|validity| (Tally::Presence, &validity.weights, own..state_len)))
    }

    fn add(&self, state: &mut State, extents: [&Extent; 2], block: &[u8]) {
        let grouping = &self.recipe.grouping;
        for (tally, weights, planes) in self.tallies(state.len()) {
            let planes = &mut state[planes];
            grouping.rows(extents, weights, &mut |rows| {
                as_real!(self.input.outline().dtype, T => {
                    tally.add::<T>(planes, cast_slice(block), rows, grouping.is_across());
                });
            });
        }
    }

    fn fold(&self, tile: &Extent, blocks: &Boxes, lot: u64, meter: Meter) -> Result<State> {
        let (mut state, lots) = (self.empty_state(tile)?, self.lots_of(tile, blocks));
        for block in self.touched(tile, blocks, blocks.len() * lot / lots..blocks.len() * (lot + 1) / lots) {
            runtime::check_interrupt()?;
            with_block(&*self.input, &block, meter, |values| {
                self.add(&mut state, [&block, tile], values);
                Ok(())
            })?;
        }
        Ok(state)
    }

    /// Lots run a few at a time, so that a slow one keeps few states waiting.
    fn fold_all(&self, tile: &Extent, blocks: &Boxes, meter: Meter) -> Result<State> {
        let (lots, in_order) = (self.lots_of(tile, blocks), Mutex::new(InOrder::default()));
        let is_small = volume(&tile.counts) < SMALLEST_LOT / lots;
        let together = if is_small { lots } else { runtime::threads() as u64 };
        for first in (0..lots).step_by(together as usize) {
            runtime::for_each(together.min(lots - first) as usize, |n| {
                let state = self.fold(tile, blocks, first + n as u64, meter)?;
                lock(&in_order).push(self, first + n as u64, state);
                Ok(())
            })?;
        }
        Ok(std::mem::take(&mut lock(&in_order).merged))
    }

    fn gather<T: Real>(&self, tile: &Extent, blocks: &Boxes, share: f64, meter: Meter) -> Result<State> {
        let blocks: Vec<Extent> = self.touched(tile, blocks, 0..blocks.len()).collect();
        let lengths = blocks.iter().map(|block| volume(&block.counts) as usize * size_of::<T>());
        let mut buffer = Buffer::zeroed(lengths.clone().sum())?;
        let mut rest = &mut buffer[..];
        let parts: Vec<_> =
            lengths.map(|len| Mutex::new(rest.split_off_mut(..len).unwrap_or_default())).collect();
        runtime::for_each(blocks.len(), |n| self.input.read(&blocks[n], &mut lock(&parts[n]), meter))?;

        let (grouping, mut state) = (&self.recipe.grouping, self.empty_state(tile)?);
        let (cells, width) = (volume(&tile.counts) as usize, row_len(grouping, &tile.counts) as usize);
        let mut groups = vec![Vec::<&[T]>::new(); cells / width];
        for (block, part) in blocks.iter().zip(parts) {
            let bytes: &[u8] = part.into_inner().unwrap_or_default();
            self.add(&mut state, [block, tile], bytes);
            let values: &[T] = cast_slice(bytes);
            let mut keep = |row: &Row| groups[row.cell / width].push(&values[row.at..][..row.len]);
            grouping.rows([block, tile], &self.recipe.weights, &mut |rows| rows.iter().for_each(&mut keep));
        }
        let depth = blocks.iter().map(|block| volume(&block.counts)).sum::<u64>() / cells as u64;
        let each = (4 * SMALLEST_LOT / depth.max(1)).max(1) as usize;
        runtime::for_each_part(&mut state[..cells], each, |mut cell, mut part| {
            while !part.is_empty() {
                let len = part.len().min(width - cell % width);
                let out = part.split_off_mut(..len).unwrap_or_default();
                if grouping.is_across() {
                    order::across(&groups[cell / width], cell % width, share, out);
                } else {
                    out[0] = order::along(&groups[cell], share);
                }
                cell += len;
            }
            Ok(())
        })?;
        Ok(state)
    }

    fn narrow<T: Real>(&self, tile: &Extent, blocks: &Boxes, share: f64, meter: Meter) -> Result<State> {
        // Every pass adds to the validity, which leaves its ratio as it is.
        let mut state = self.empty_state(tile)?;
        state[0] = Narrowing::find::<T>(share, |search| {
            self.touched(tile, blocks, 0..blocks.len()).try_for_each(|block| {
                runtime::check_interrupt()?;
                with_block(&*self.input, &block, meter, |bytes| {
                    self.add(&mut state, [&block, tile], bytes);
                    let values: &[T] = cast_slice(bytes);
                    self.recipe.grouping.rows([&block, tile], &self.recipe.weights, &mut |rows| {
                        rows.iter().for_each(|row| search.count(&values[row.at..][..row.len]));
                    });
                    Ok(())
                })
            })
        })?;
        Ok(state)
    }
}

impl Field for Reduced {
    fn outline(&self) -> &Outline {
        &self.outline
    }

    fn read(&self, tile: &Extent, out: &mut [u8], meter: Meter) -> Result<()> {
        let (blocks, dtype) = (self.blocks(tile), self.input.outline().dtype.clone());
        let state = match self.method {
            Method::Fold(_) => self.fold_all(tile, &blocks, meter),
            Method::Gather(share) => as_real!(dtype, T => self.gather::<T>(tile, &blocks, share, meter)),
            Method::Narrow(share) => as_real!(dtype, T => self.narrow::<T>(tile, &blocks, share, meter)),
        }?;
        self.finish(tile, state, out);
        Ok(())
    }

    fn rehearse(&self, tile: &Extent, show: Rehearsal) -> Result<()> {
        let size = self.input.outline().dtype.size();
        let passes = if let Method::Narrow(_) = self.method { Narrowing::passes(size) } else { 1 };
        let blocks = self.blocks(tile);
        let mut reads = (0..passes).flat_map(|_| self.touched(tile, &blocks, 0..blocks.len()));
        reads.try_for_each(|block| self.input.rehearse(&block, show))
    }

    fn as_reduced(&self) -> Option<&Reduced> {
        Some(self)
    }
}

impl InOrder {
    /// A lot that has come before is passed over.
    pub fn push(&mut self, step: &Reduced, lot: u64, state: State) {
        if lot >= self.count {
            self.early.insert(lot, state);
        }
        while let Some(next) = self.early.remove(&self.count) {
            if self.count == 0 {
                self.merged = next;
            } else {
                for (tally, _, planes) in step.tallies(next.len()) {
                    tally.merge(&mut self.merged[planes.clone()], &next[planes]);
                }
            }
            self.count += 1;
        }
    }
}

impl Method {
    fn of(statistic: Statistic) -> Self {
        Self::Fold(match statistic {
            Statistic::Percentile(percent) => return Self::Gather(percent / 100.0),
            Statistic::Mean | Statistic::Anomaly | Statistic::Sum | Statistic::Integral => Tally::Sum,
            Statistic::Std | Statistic::Var => Tally::Spread,
            Statistic::Min => Tally::Extreme { sign: -1.0 },
            Statistic::Max => Tally::Extreme { sign: 1.0 },
            Statistic::Count => Tally::Presence,
            Statistic::Above(limit) => Tally::Beyond { sign: 1.0, limit },
            Statistic::Below(limit) => Tally::Beyond { sign: -1.0, limit },
        })
    }

    /// What each plane of a state starts with.
    fn planes(self, recipe: &Recipe) -> Vec<f64> {
        let mut planes = if let Self::Fold(tally) = self { tally.empty() } else { vec![0.0] };
        planes.extend(recipe.validity.iter().flat_map(|_| Tally::Presence.empty()));
        planes
    }

    /// The memory that a thread needs for a tile, with its values.
    fn bytes(self, recipe: &Recipe, splits: &[Split], element_size: u64) -> u64 {
        let (outputs, inputs): (Vec<u64>, Vec<u64>) = splits.iter().map(|s| (s.outputs, s.inputs)).unzip();
        let (cells, planes) = (volume(&outputs), self.planes(recipe).len() as u64);
        // Two states are merged at a time, and the values are copied once to where they are held.
        let states = cells.saturating_mul(8 * (2 * planes + 2));
        let Self::Gather(_) = self else { return states };
        let (values, width) = (volume(&inputs), row_len(&recipe.grouping, &outputs));
        let row = if recipe.grouping.is_across() {
            width
        } else {
            inputs[inputs.len() - 1] / outputs[outputs.len() - 1]
        };
        // A list of rows may have room for twice its length. A group is copied to be selected in.
        let lists = (values / row.max(1)).saturating_add(cells / width).saturating_mul(32);
        let copies = values.saturating_add(values / cells).saturating_mul(element_size);
        states.saturating_add(lists).saturating_add(copies)
    }
}

/// How many cells of a tile one row without weights goes to.
fn row_len(grouping: &Grouping, tile: &[u64]) -> u64 {
    (0..tile.len()).rev().take_while(|&axis| grouping.is_kept(axis)).map(|axis| tile[axis]).product()
}

/// Turns the first plane of a state into the statistic.
fn conclude(statistic: Statistic, first: &mut [f64], others: &[f64]) {
    let cells = first.len();
    let weighed = first.iter_mut().zip(others);
    match statistic {
        Statistic::Count | Statistic::Max | Statistic::Percentile(_) => {}
        Statistic::Min => first.iter_mut().for_each(|value| *value = -*value),
        Statistic::Mean | Statistic::Anomaly => weighed.for_each(|(sum, weight)| *sum /= weight),
        Statistic::Sum | Statistic::Integral | Statistic::Above(_) | Statistic::Below(_) => {
            weighed.for_each(|(sum, &weight)| *sum = if weight > 0.0 { *sum } else { f64::NAN });
        }
        Statistic::Std | Statistic::Var => {
            for ((value, weight), (sum, squares)) in
                weighed.zip(others[cells..].iter().zip(&others[2 * cells..]))
            {
                let variance = (squares - sum * sum / weight) / weight;
                let variance = if variance < 0.0 { 0.0 } else { variance };
                *value = if statistic == Statistic::Std { variance.sqrt() } else { variance };
            }
        }
    }
}
