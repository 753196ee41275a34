//! What a read would cost. It plans and locates as a read does, and fetches no values.

use std::sync::Arc;

use super::chunks::REMOTE_BATCH;
use super::fetch::plan_reads;
use super::mosaic::{Nesting, open_piece, touched_pieces};
use super::plain::{LOCAL_TILE, REMOTE_TILE, reads_in_place};
use super::shard::load_tables;
use crate::Result;
use crate::layout::{Body, Chunk, ChunkCoords, Encoding, Grid, Layout, Stored};
use crate::model::Region;
use crate::plan::{Cell, Part, Projection, Tiles, Walk, strides};
use crate::runtime::cache::{Cache, Key};
use crate::runtime::check_interrupt;
use crate::store::Blob;

/// What a read would touch.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Plan {
    chunks: u64,
    runs: u64,
    bytes: u64,
    requests: u64,
    requested_bytes: u64,
}

impl Plan {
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
    let mut counter = Counter {
        plan: Plan { chunks: 0, runs: 0, bytes: 0, requests: 0, requested_bytes: 0 },
        cache,
        size: 0,
        ends: Vec::new(),
        reads: Vec::new(),
    };
    counter.array(stored, &Part::of(region)?, Nesting::default())?;
    Ok(counter.plan)
}

struct Counter<'a> {
    plan: Plan,
    cache: &'a Cache,
    /// The bytes of an element of the array at hand.
    size: usize,
    /// The source, the first byte and the end of each chunk's runs in the batch at hand.
    ends: Vec<(usize, u64, u64)>,
    reads: Vec<(Blob, ())>,
}

impl Counter<'_> {
    fn array(&mut self, stored: &Stored, part: &Part, nesting: Nesting) -> Result<()> {
        match &stored.layout {
            _ if part.is_empty() => {}
            Layout::Mosaic(mosaic) => {
                let (pieces, nesting) = touched_pieces(&**mosaic, &part.bounds(), nesting)?;
                for piece in pieces.list {
                    let Some(source) = open_piece(&piece)? else { continue };
                    let share =
                        part.through(&vec![0; stored.shape.len()], &piece.place, &piece.from, &source.shape);
                    self.array(&source, &share, nesting)?;
                }
            }
            Layout::Chunks { grid, index, encoding } => {
                self.size = stored.element_size();
                let projection = Projection::new(part, grid, &stored.shape);
                for first in (0..projection.len()).step_by(REMOTE_BATCH as usize) {
                    check_interrupt()?;
                    let batch = first..projection.len().min(first.saturating_add(REMOTE_BATCH));
                    let cells: Vec<_> = batch.map(|n| projection.get(n)).collect();
                    let mut coords = ChunkCoords::new(stored.shape.len());
                    cells.iter().for_each(|(cell, _)| coords.push(&cell.coords));
                    for ((cell, share), chunk) in cells.iter().zip(index.locate(&coords)?) {
                        self.chunk(&[stored.id()], cell, share, chunk, encoding)?;
                    }
                    self.end_batch()?;
                }
            }
        }
        Ok(())
    }

    fn chunk(
        &mut self,
        parent: &[u64],
        cell: &Cell,
        part: &Part,
        chunk: Option<Chunk>,
        encoding: &Encoding,
    ) -> Result<()> {
        if let Body::Shard(shard) = &encoding.body {
            let key: Key = parent.iter().chain(&cell.coords).copied().collect();
            let wanted = chunk.iter().map(|chunk| (&key, &chunk.blob, &cell.shape[..]));
            let table = load_tables(wanted, encoding, shard, self.cache, |_, error| error)?.pop().flatten();
            let projection = Projection::new(part, &Grid::regular(&shard.chunk_shape)?, &cell.inside);
            return (0..projection.len()).map(|n| projection.get(n)).try_for_each(|(cell, share)| {
                let blob = table.as_ref().map(|table| table.blob(&cell.coords)).transpose()?.flatten();
                self.chunk(&key, &cell, &share, blob.map(Chunk::from), &shard.inner)
            });
        }
        self.plan.chunks += 1;
        let Some(Chunk { blob, skipped_filters }) = chunk else { return Ok(()) };
        let Some(len) = blob.unless_absent(blob.len())? else { return Ok(()) };
        match &encoding.body {
            Body::Elements(order)
                if encoding.filters.skips_all(skipped_filters)
                    && reads_in_place(&blob, len, part.covers(&cell.inside)) =>
            {
                self.plain(&blob, &Walk::new(part, &strides(&cell.shape, order, self.size)?.0));
            }
            _ => {
                self.count_runs(&blob, 0..len, (1, len));
                self.reads.push((blob, ()));
            }
        }
        Ok(())
    }

    fn plain(&mut self, blob: &Blob, walk: &Walk) {
        self.count_runs(blob, walk.span(self.size), walk.stretches(self.size));
        let tiles =
            Tiles::new(walk, self.size, if blob.source.is_remote() { REMOTE_TILE } else { LOCAL_TILE });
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

    fn end_batch(&mut self) -> Result<()> {
        self.ends.sort_unstable();
        let touching = self.ends.windows(2).filter(|pair| (pair[0].0, pair[0].2) == (pair[1].0, pair[1].1));
        self.plan.runs -= touching.count() as u64;
        for read in plan_reads(&mut self.reads) {
            self.plan.requests += 1;
            self.plan.requested_bytes = self.plan.requested_bytes.saturating_add(read.blob.len()?);
        }
        self.ends.clear();
        self.reads.clear();
        Ok(())
    }
}
