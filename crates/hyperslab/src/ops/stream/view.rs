//! A cut of an array, with its values changed on the way if need be, that reads box by box.

use std::sync::Arc;

use super::buffers::BlockBuffers;
use super::grain::{Grain, bytes_of};
use crate::kernel::Conversion;
use crate::layout::{Stored, Transform};
use crate::model::{DataType, Pick, Region, Values};
use crate::plan::Partition;
use crate::plan::rechunk::{Extent, Ruler, Side};
use crate::{Array, Decoded, Result};

#[derive(Clone)]
pub struct View {
    pub array: Array,
    /// One for each axis. None is dropped.
    pub picks: Vec<Pick>,
    change: Option<(DataType, Transform)>,
    /// Does what `change` does, within the gather.
    conversion: Option<Arc<dyn Conversion + Send>>,
}

impl View {
    pub fn new(array: Array, picks: Vec<Pick>) -> Self {
        Self { array, picks, change: None, conversion: None }
    }

    /// The decoded values.
    pub fn decoded(decoded: &Decoded, picks: Vec<Pick>) -> Self {
        let (rules, dtype) = (decoded.rules.clone(), decoded.dtype());
        let conversion = rules.unpacker(&dtype).map(|unpacker| Arc::new(unpacker) as _);
        Self {
            conversion,
            ..Self::new(decoded.array.clone(), picks).changed(dtype, move |stored| rules.decode(stored))
        }
    }

    pub fn whole(array: Array) -> Self {
        let picks = array.shape().into_iter().map(|length| Pick::span(0, length)).collect();
        Self::new(array, picks)
    }

    /// Passes the stored values through `change`, which gives `dtype`.
    pub fn changed(
        self,
        dtype: DataType,
        change: impl Fn(Values) -> Result<Values> + Send + Sync + 'static,
    ) -> Self {
        Self { change: Some((dtype, Arc::new(change))), conversion: None, ..self }
    }

    pub fn shape(&self) -> Vec<u64> {
        self.picks.iter().map(Pick::len).collect()
    }

    pub fn is_empty(&self) -> bool {
        self.shape().contains(&0)
    }

    pub fn is_changed(&self) -> bool {
        self.change.is_some()
    }

    pub fn dtype(&self) -> DataType {
        self.change.as_ref().map_or_else(|| self.array.dtype(), |(dtype, _)| dtype.clone())
    }

    /// Changes values that did not come through [`Self::read`], such as the fill value.
    pub fn change(&self, stored: Values) -> Result<Values> {
        match &self.change {
            Some((_, change)) => change(stored).map_err(|error| self.array.named(error)),
            None => Ok(stored),
        }
    }

    pub fn read(&self, extent: &Extent) -> Result<Values> {
        self.read_in(extent, &BlockBuffers::default())
    }

    /// Where a box starts in the array, if the view is a plain window on it.
    pub fn start_of(&self, extent: &Extent) -> Option<Vec<u64>> {
        let start = |(pick, origin): (&Pick, &u64)| match pick {
            Pick::Steps { start, step: 1, .. } if self.change.is_none() => Some(start + origin),
            _ => None,
        };
        self.picks.iter().zip(&extent.origin).map(start).collect()
    }

    pub fn stored(&self) -> Result<Arc<Stored>> {
        self.array.with_stored(Ok)
    }

    pub fn grain(&self) -> Result<Grain> {
        Grain::of_reads(&*self.stored()?).map_err(|error| self.array.named(error))
    }

    /// The view in boxes that each lie in one chunk.
    pub fn by_chunks(&self, grain: &Grain) -> Result<Partition> {
        self.array.with_stored(|stored| grain.sections(&stored, &self.picks)).map(Partition)
    }

    /// If a gather alone gives the view's values, the conversion that it needs for that.
    pub(super) fn in_one_pass(&self) -> Option<Option<&dyn Conversion>> {
        match &self.conversion {
            Some(conversion) => Some(Some(&**conversion)),
            None => (self.change.is_none() && !self.dtype().is_variable()).then_some(None),
        }
    }

    /// Where the array's chunks fall in the view. That is a guess for steps and lists.
    pub fn side(&self, grain: &Grain) -> Side {
        let ruler = |(pick, &length): (&Pick, &u64)| match *pick {
            Pick::Steps { start, step, .. } => {
                let (length, stride) = (length.max(1), step.unsigned_abs());
                let before = if step > 0 { start % length } else { length - 1 - start % length };
                Ruler::new(length.div_ceil(stride), before / stride)
            }
            Pick::List(ref positions) => Ruler::new(length, positions.first().copied().unwrap_or(0)),
        };
        Side { rulers: self.picks.iter().zip(&grain.lengths).map(ruler).collect(), scratch: grain.scratch }
    }

    /// The bytes that one element takes while it is read. A change may pass through `float64`.
    pub fn element_bytes(&self, grain: &Grain) -> u64 {
        let changed = self.change.as_ref().map_or(0, |(dtype, _)| bytes_of(dtype) + 8);
        grain.copies * bytes_of(&self.array.dtype()) + changed
    }

    /// The size of the elements that are read, from the array or from a spill.
    pub(super) fn stored_size(&self) -> usize {
        self.array.dtype().size().max(self.dtype().size())
    }

    pub(super) fn read_in(&self, extent: &Extent, buffers: &BlockBuffers) -> Result<Values> {
        self.change(self.array.with_stored(|stored| buffers.read(&stored, &self.region(extent)))?)
    }

    /// The elements of the array that a box of the view holds.
    pub(super) fn region(&self, extent: &Extent) -> Region {
        let part = |axis: usize| self.picks[axis].part(extent.origin[axis], extent.counts[axis]);
        Region::outer((0..self.picks.len()).map(part).collect())
    }
}
