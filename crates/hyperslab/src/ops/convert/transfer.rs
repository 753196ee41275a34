//! One array's way from the source into the target.
//!
//! Nothing else has the target open, and blocks are whole chunks. So blocks are written without the
//! handle's lock: one at a time, or in Zarr, whose chunks are independent, several at once.

use crate::model::{Format, Pick, Values};
use crate::ops::diff::Comparison;
use crate::ops::stream::{Budget, Flow, Grain, Planned, View, encoder_bytes};
use crate::plan::rechunk::{Extent, Ruler, Side};
use crate::{Array, Dataset, Result, engine};

/// Enough for the usual levels of every codec.
const SMALL_ENCODER_BYTES: u64 = 8 << 20;

pub struct Transfer {
    pub view: View,
    pub array: Array,
    /// Where the view starts in the array.
    pub offset: Vec<u64>,
    /// The conversion made the array, so it has no chunks but those of this transfer.
    pub is_new: bool,
}

impl Transfer {
    /// The shape of the array once the view is in it.
    pub fn shape(&self) -> Vec<u64> {
        let ends = self.view.shape().into_iter().zip(&self.offset).map(|(length, offset)| length + offset);
        ends.zip(self.array.shape()).map(|(end, length)| end.max(length)).collect()
    }

    pub fn plan(&self, budget: Budget, threads: usize) -> Result<Planned> {
        let grain = Grain::of_writes(&self.array.node.description());
        let rulers =
            grain.lengths.iter().zip(&self.offset).map(|(&length, &offset)| Ruler::new(length, offset));
        let encoder =
            if self.array.chunks().is_some() { encoder_bytes(&*self.array.with_stored(Ok)?) } else { 0 };
        // Elements that are not plain numbers may be converted once more on their way into the file.
        let held =
            if self.array.dtype().word_size().is_some() { 0 } else { self.array.dtype().size() as u64 };
        let plan = |scratch, threads| {
            let side = Side { rulers: rulers.clone().collect(), scratch };
            Flow::plan(self.view.clone(), side, held, budget, threads)
        };
        let planned = plan(grain.scratch.saturating_add(encoder), threads)?;
        // A budget that holds the values is not refused for the sake of one small compressor's tables.
        if let (Planned::Needs(_), 1..=SMALL_ENCODER_BYTES) = (&planned, encoder)
            && let flow @ Planned::Flow(_) = plan(grain.scratch, 1)?
        {
            let more = encoder.div_ceil(1000);
            note!(self.array.path(), "its encoder takes up to {more}kB beyond the memory that is allowed");
            return Ok(flow);
        }
        Ok(planned)
    }

    pub fn write(&self, extent: &Extent, values: &Values) -> Result<()> {
        // Zarr 2 does not say what an absent chunk holds, unless there is a fill value.
        let has_fill = self.array.handle.opened.format != Format::Zarr2 || self.array.fill_value().is_some();
        let no_room = if self.is_new && has_fill { engine::Held::sparse() } else { engine::Held::default() };
        let region = self.placed(extent).region();
        let write = || self.array.write_region(&region, &values.cast(&self.array.dtype())?, &no_room);
        write().map_err(|error| self.array.named(error))
    }

    /// Whether [`Self::copy`] is worth trying, by what the two arrays say of themselves.
    pub fn may_copy_stored(&self) -> bool {
        let (from, to) = (&self.view.array, &self.array);
        let origin = Extent { origin: vec![0; self.offset.len()], counts: self.view.shape() };
        let (Some(start), Some(lengths)) = (self.view.start_of(&origin), to.shards().or(to.chunks())) else {
            return false;
        };
        let is_aligned = |corner: &[u64]| corner.iter().zip(&lengths).all(|(at, length)| at % length == 0);
        let is_encoded = !to.filters().is_empty() || to.shards().is_some();
        let is_alike =
            (from.chunks(), from.shards(), from.filters()) == (to.chunks(), to.shards(), to.filters());
        is_encoded && is_alike && is_aligned(&start) && is_aligned(&self.offset)
    }

    /// Copies a block as it is stored if that can be done, and else by its values.
    pub fn copy(&self, extent: &Extent) -> Result<()> {
        if let Some(start) = self.view.start_of(extent).filter(|_| self.may_copy_stored()) {
            let (from, node) = (self.view.stored()?, &self.array.node);
            let (sink, to) = (node.sink(), node.stored());
            let (sink, to) =
                sink.and_then(|sink| Ok((sink, to?))).map_err(|error| self.array.named(error))?;
            // A failure comes again on the other way, which knows whose fault it is.
            if engine::copy_stored((&from, &start), (&to, &self.placed(extent)), &sink, self.is_new)
                .unwrap_or(false)
            {
                return Ok(());
            }
        }
        self.write(extent, &self.view.read(extent)?)
    }

    /// What was to be written, against what `written` holds there.
    pub fn check_in(&self, written: &Dataset) -> Result<Comparison> {
        let picks = self.offset.iter().zip(self.view.shape()).map(|(&at, count)| Pick::span(at, count));
        let array = written.array(self.array.path())?;
        let (found, expected) = (array.shape(), self.shape());
        if found != expected {
            return Err(array.named(error!(Corrupt, "its shape reads back as {found:?}, not {expected:?}")));
        }
        self.check_meaning(&array)?;
        Ok(Comparison { views: [self.view.clone(), View::new(array, picks.collect())], rules: None })
    }

    /// Equal stored numbers are equal values only if the attributes that were written decode them alike.
    fn check_meaning(&self, written: &Array) -> Result<()> {
        let is_copy = self.is_new && !self.view.is_changed() && self.view.dtype() == written.dtype();
        let Some(source) = self.view.array.decoded_quietly().ok().filter(|_| is_copy) else { return Ok(()) };
        let (source, copy) = (source.rules.unmasked(), written.decoded_quietly()?.rules);
        if source.nearly_agrees_with(&copy) || source.stores_like(&copy) {
            return Ok(());
        }
        Err(written.named(error!(
            Corrupt,
            "its packing, missing values or time units read back otherwise than the source's"
        )))
    }

    fn placed(&self, extent: &Extent) -> Extent {
        let origin = extent.origin.iter().zip(&self.offset).map(|(origin, offset)| origin + offset);
        Extent { origin: origin.collect(), counts: extent.counts.clone() }
    }
}
