//! A field that is worked out once and kept, in memory or in a temporary file.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::grouping::{Grouping, Target};
use super::tiling::{Boxes, Tiling};
use super::{Field, Meter, Outline, Rehearsal, volume, with_block};
use crate::layout::{Edges, Grid, Stored};
use crate::ops::stream::Spill;
use crate::plan::rechunk::Extent;
use crate::{Result, runtime};

/// Until all its tiles are there, it passes reads on to the field.
pub struct Held {
    field: Arc<dyn Field>,
    outline: Outline,
    tiles: Boxes,
    /// The axes that the spill has. The others have a length of one.
    axes: Vec<usize>,
    spill: Spill,
    lacking: AtomicU64,
}

impl Held {
    /// Without a folder, it is held in memory.
    pub fn new(field: Arc<dyn Field>, axes: Vec<usize>, folder: Option<&Path>) -> Result<Self> {
        let from = field.outline();
        let unchanged = Grouping { targets: vec![Target::Kept; from.ends.len()], cover: None };
        let ends = Tiling::plan(&Outline { ample: from.block, ..from.clone() }, &unchanged, |_| true).ends();
        let grid = Grid(axes.iter().map(|&axis| Edges::Listed(ends[axis][..].into())).collect());
        let spill = Spill::of_tiles(along(&axes, &from.shape()), from.dtype.clone(), grid, folder)?;
        let (tiles, outline) = (Boxes::ending_at(&ends), Outline { is_divisible: true, ..from.clone() });
        Ok(Self { lacking: tiles.len().into(), field, outline, tiles, axes, spill })
    }

    pub fn field(&self) -> &dyn Field {
        &*self.field
    }

    pub fn stored(&self) -> Arc<Stored> {
        self.spill.stored()
    }

    pub fn tiles(&self) -> u64 {
        self.tiles.len()
    }

    pub fn tile(&self, n: u64) -> Extent {
        self.tiles.get(n)
    }

    pub fn is_filled(&self) -> bool {
        self.lacking.load(Ordering::Acquire) == 0
    }

    /// Takes the values of a tile, once.
    pub fn put(&self, n: u64, values: &[u8]) -> Result<()> {
        self.spill.put(&along(&self.axes, &self.tiles.coords(n)), values)?;
        self.lacking.fetch_sub(1, Ordering::AcqRel);
        Ok(())
    }

    /// Lends `work` the values of a tile.
    pub fn with_tile<T>(&self, n: u64, meter: Meter, work: impl FnOnce(&[u8]) -> Result<T>) -> Result<T> {
        with_block(self.field(), &self.tile(n), meter, work)
    }

    pub fn fill(&self, meter: Meter) -> Result<()> {
        runtime::for_each(self.tiles() as usize, |n| {
            self.with_tile(n as u64, meter, |values| self.put(n as u64, values))
        })
    }

    /// Shows what [`Self::fill`] would read.
    pub fn rehearse_filling(&self, show: Rehearsal) -> Result<()> {
        (0..self.tiles()).try_for_each(|n| self.field.rehearse(&self.tile(n), show))
    }
}

impl Field for Held {
    fn outline(&self) -> &Outline {
        &self.outline
    }

    fn read(&self, extent: &Extent, out: &mut [u8], meter: Meter) -> Result<()> {
        if !self.is_filled() {
            return self.field.read(extent, out, meter);
        }
        let own =
            Extent { origin: along(&self.axes, &extent.origin), counts: along(&self.axes, &extent.counts) };
        self.spill.read_into(&own, out).map(|()| meter(volume(&extent.counts)))
    }

    fn rehearse(&self, extent: &Extent, show: Rehearsal) -> Result<()> {
        show(None, extent)
    }
}

fn along(axes: &[usize], numbers: &[u64]) -> Vec<u64> {
    axes.iter().map(|&axis| numbers[axis]).collect()
}
