//! The consumer that counts what a read would cost. It fetches no values.

use std::sync::{Arc, Mutex};

use super::fetch::plan_reads;
use super::plain::{LOCAL_TILE, REMOTE_TILE, reads_in_place};
use super::walk::{ChunkConsumer, GridWalk, Located, Share, Walk};
use crate::Result;
use crate::layout::{Body, Chunk, Encoding, Grid, Stored};
use crate::model::Region;
use crate::plan::{LoopNest, Projection, Tiles, strides};
use crate::runtime::cache::Cache;
use crate::runtime::lock;
use crate::store::Blob;

/// What a read would touch.
///
/// ```
/// # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../sample/t2m_2021-06-01.nc");
/// let array = hyperslab::open(path)?.array("t2m")?;
/// let plan = array.explain(&hyperslab::select![.., 45, 90])?;
/// println!("{} chunks, {} bytes", plan.chunks(), plan.bytes());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Plan {
    chunks: u64,
    runs: u64,
    bytes: u64,
    requests: u64,
    requested_bytes: u64,
}

impl Plan {
    pub(crate) fn nothing() -> Self {
        Self { chunks: 0, runs: 0, bytes: 0, requests: 0, requested_bytes: 0 }
    }

    /// Counts a further read.
    pub(crate) fn add(&mut self, other: &Self) {
        self.chunks += other.chunks;
        self.runs += other.runs;
        self.bytes = self.bytes.saturating_add(other.bytes);
        self.requests += other.requests;
        self.requested_bytes = self.requested_bytes.saturating_add(other.requested_bytes);
    }

    /// The chunks that the selection touches, written or not. An array without chunks is one.
    pub fn chunks(&self) -> u64 {
        self.chunks
    }

    /// The stretches of stored bytes that it needs, after adjacent ones are merged.
    pub fn runs(&self) -> u64 {
        self.runs
    }

    /// The stored bytes in those stretches.
    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    /// The reads or requests that would fetch them, with nothing cached. Close runs share one.
    pub fn requests(&self) -> u64 {
        self.requests
    }

    /// The bytes in those requests, gaps included.
    pub fn requested_bytes(&self) -> u64 {
        self.requested_bytes
    }
}

pub fn explain(stored: &Stored, region: &Region, cache: &Cache) -> Result<Plan> {
    let plan = Mutex::new(Plan::nothing());
    let count = |grid: &GridWalk| grid.run(&Counter { plan: &plan, size: grid.stored.element_size() });
    Walk::survey(stored, region, cache, &count)?;
    Ok(lock(&plan).clone())
}

struct Counter<'a> {
    plan: &'a Mutex<Plan>,
    /// The bytes of an element.
    size: usize,
}

impl ChunkConsumer for Counter<'_> {
    fn take(&self, batch: &mut Located<'_, '_>, encoding: &Encoding) -> Result<()> {
        let plan = &mut *lock(self.plan);
        let mut count = BatchCount { plan, size: self.size, ends: Vec::new(), reads: Vec::new() };
        for (share, chunk) in batch {
            count.chunk(&share, chunk, encoding)?;
        }
        count.finish()
    }
}

struct BatchCount<'a> {
    plan: &'a mut Plan,
    size: usize,
    /// The source, the first byte and the end of each chunk's runs.
    ends: Vec<(usize, u64, u64)>,
    reads: Vec<(Blob, ())>,
}

impl BatchCount<'_> {
    fn chunk(&mut self, share: &Share, chunk: Option<Chunk>, encoding: &Encoding) -> Result<()> {
        let (cell, part) = (&share.cell, share.window.part());
        // Only a shard that was never written comes whole.
        self.plan.chunks += match encoding.innermost().1 {
            Some(inner) => Projection::new(part, &Grid::regular(inner)?, &cell.inside).len(),
            None => 1,
        };
        let Some(Chunk { blob, skipped_filters }) = chunk else { return Ok(()) };
        let Some(len) = blob.unless_absent(blob.len())? else { return Ok(()) };
        match &encoding.body {
            Body::Elements(order)
                if encoding.filters.skips_all(skipped_filters) && reads_in_place(&blob, len, share.whole) =>
            {
                self.plain(&blob, &LoopNest::new(part, &strides(&cell.shape, order, self.size)?.0));
            }
            _ => {
                self.count_runs(&blob, 0..len, (1, len));
                self.reads.push((blob, ()));
            }
        }
        Ok(())
    }

    fn plain(&mut self, blob: &Blob, nest: &LoopNest) {
        self.count_runs(blob, nest.span(self.size), nest.stretches(self.size));
        let tiles =
            Tiles::new(nest, self.size, if blob.source.is_remote() { REMOTE_TILE } else { LOCAL_TILE });
        for span in (0..tiles.len()).map(|n| tiles.get(n).span(self.size)) {
            if blob.source.is_remote() || tiles.len() == 1 {
                let offset = blob.offset().saturating_add(span.start);
                self.reads.push((Blob::range(&blob.source, offset, span.end - span.start), ()));
            } else {
                self.plan.requests += 1;
                self.plan.requested_bytes += span.end - span.start;
            }
        }
    }

    fn count_runs(&mut self, blob: &Blob, span: std::ops::Range<u64>, (runs, bytes): (u64, u64)) {
        self.plan.runs += runs;
        self.plan.bytes = self.plan.bytes.saturating_add(bytes);
        if let Some((offset, _)) = blob.range {
            let [start, end] = [span.start, span.end].map(|at| offset.saturating_add(at));
            self.ends.push((Arc::as_ptr(&blob.source).addr(), start, end));
        }
    }

    fn finish(mut self) -> Result<()> {
        self.ends.sort_unstable();
        let touching = self.ends.windows(2).filter(|pair| (pair[0].0, pair[0].2) == (pair[1].0, pair[1].1));
        self.plan.runs -= touching.count() as u64;
        for read in plan_reads(&mut self.reads) {
            self.plan.requests += 1;
            self.plan.requested_bytes = self.plan.requested_bytes.saturating_add(read.blob.len()?);
        }
        Ok(())
    }
}
