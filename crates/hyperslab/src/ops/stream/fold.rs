//! Folds a view chunk by chunk, and never builds it in memory.
//!
//! A worker decodes one share, unpacks it in the same pass, and folds it while it is in its cache.

use super::{Grain, View};
use crate::codec::Scratch;
use crate::model::{Values, byte_count};
use crate::plan::rechunk::Extent;
use crate::plan::{Partition, Sections};
use crate::runtime::cache::Cache;
use crate::{Result, engine, runtime};

/// Smaller chunks are joined into shares of about this size, which fit the processor's own cache.
const LOCAL_SHARE_BYTES: u64 = 512 << 10;
/// A remote share is worth a round trip.
const REMOTE_SHARE_BYTES: u64 = 4 << 20;

/// A view in boxes of whole chunks, numbered in C order. They depend on the view alone, and so do
/// not change with the number of threads.
pub struct Shares {
    view: View,
    boxes: Partition,
    grain: Grain,
    tables: Cache,
}

impl Shares {
    pub fn of(view: View) -> Result<Self> {
        let grain = view.grain()?;
        let bytes = if grain.is_remote { REMOTE_SHARE_BYTES } else { LOCAL_SHARE_BYTES };
        let boxes = view.by_chunks(&grain)?.widened(bytes / view.dtype().size().max(1) as u64);
        Ok(Self { view, boxes, grain, tables: Cache::for_tables() })
    }

    pub fn len(&self) -> u64 {
        self.boxes.len()
    }

    /// How each axis of the view is cut.
    pub fn sections(&self) -> &[Sections] {
        &self.boxes.0
    }

    /// Where share `n` lies in the view.
    pub fn extent(&self, n: u64) -> Extent {
        self.boxes.get(n)
    }

    /// The memory that a worker needs for one share.
    pub fn bytes_a_thread(&self) -> u64 {
        self.boxes
            .largest()
            .saturating_mul(self.view.element_bytes(&self.grain))
            .saturating_add(self.grain.scratch)
    }

    /// Reads a share, or any other box, into memory that this thread uses again once it is dropped.
    pub fn read(&self, extent: &Extent) -> Result<Values> {
        let (region, dtype) = (self.view.region(extent), self.view.dtype());
        let Some(conversion) = self.view.in_one_pass() else {
            let read =
                self.view.array.with_stored(|stored| engine::read_values(&stored, &region, &self.tables));
            return self.view.change(read?);
        };
        let mut bytes = Scratch::new(byte_count(&region.shape, dtype.size())?)?;
        self.view.array.with_stored(|stored| {
            engine::read_into(&stored, &region, &self.tables, conversion, &mut bytes)
        })?;
        Values::from_bytes(dtype, &region.shape, bytes)
    }

    /// Calls `task` with each number below `count`, starting them in order, on as many threads as
    /// suit tasks that [`Self::read`].
    pub fn in_parallel(&self, count: u64, task: impl Fn(u64) -> Result<()> + Sync) -> Result<()> {
        let task = |n: usize| task(n as u64);
        match (self.grain.is_sequential, self.grain.is_remote) {
            (true, _) => runtime::with_threads(1, || runtime::for_each(count as usize, task)),
            (false, true) => runtime::map_waiting(count as usize, task).map(drop),
            (false, false) => runtime::for_each(count as usize, task),
        }
    }

    /// Calls `fold` with the number, the place and the values of each share, on the worker that read it.
    pub fn fold(&self, fold: impl Fn(u64, &Extent, &Values) -> Result<()> + Sync) -> Result<()> {
        self.in_parallel(self.len(), |n| {
            let extent = self.extent(n);
            fold(n, &extent, &self.read(&extent)?)
        })
    }
}
