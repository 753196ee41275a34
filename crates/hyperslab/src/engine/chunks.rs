//! Reads an array that is a grid of chunks, and of shards.

use std::sync::Arc;

use super::fetch::fetch_each;
use super::read::Reading;
use super::shard::{Table, load_tables};
use super::{chunk_len, items, plain, stored_fill};
use crate::codec::{Arrangement, Scratch};
use crate::kernel::{Cells, Form, Strip, Window, swap_in_place};
use crate::layout::{Body, Chunk, ChunkCoords, ChunkIndex, Edges, Encoding, Grid, Order, Shard, Stored};
use crate::model::{Buffer, Slot};
use crate::plan::{Cell, Dims, Projection, strides};
use crate::runtime::cache::Key;
use crate::runtime::{self, lock};
use crate::store::Blob;
use crate::{Error, Result};

/// How many chunks are located together. Locally, batches also share the work among threads.
const LOCAL_BATCH: u64 = 512;
/// A read of more chunks than this is a large one, however small they are.
const MANY_CHUNKS: u64 = 128;
pub const REMOTE_BATCH: u64 = 16384;
/// A chunk of so few bytes, with rows of so few elements, is unshuffled sooner whole than row by row.
const SMALL_CHUNK: usize = 256 << 10;
const SHORT_ROW: u64 = 48;

/// A chunk that the read touches, and its share of the result.
struct Wanted<'w> {
    key: Key,
    cell: Cell,
    window: Window<'w>,
    whole: bool,
}

/// A decoded chunk in the cache.
struct Decoded {
    bytes: Buffer,
    arrangement: Arrangement,
}

/// Stands in the cache for a chunk that was used in part, and is kept if that happens again.
struct SeenOnce;

/// Which partly used chunks to keep. Keeping one costs page faults, about as much as decoding it,
/// so a large read does that only once it is seen to be repeated.
#[derive(Clone, Copy, PartialEq)]
enum Keep {
    Always,
    WhenSeenBefore,
    Never,
}

struct Reader<'a> {
    stored: &'a Stored,
    index: &'a dyn ChunkIndex,
    reading: Reading<'a>,
    /// One element as the window takes it.
    fill: Vec<u8>,
    word: usize,
    keep: Keep,
}

pub fn read(
    stored: &Stored,
    grid: &Grid,
    index: &dyn ChunkIndex,
    encoding: &Encoding,
    window: Window,
    reading: Reading,
) -> Result<()> {
    let (leaf, leaf_shape) = encoding.innermost();
    let leaf_grid = leaf_shape.map(Grid::regular).transpose()?;
    let leaves = leaf_grid.as_ref().map(|grid| Projection::new(window.part(), grid, &stored.shape).len());
    let cells = window.split(grid, &stored.shape);
    let leaves = leaves.unwrap_or(cells.len());

    let word = stored.repr.word();
    let fill = if let Body::Items(_) = leaf.body {
        Slot::push(&mut lock(reading.heap), &stored.fill).to_bytes().to_vec()
    } else {
        let mut fill = stored_fill(stored)?;
        swap_in_place(&mut fill, word);
        fill
    };
    let in_all = leaves.saturating_mul(reading.nesting.arrays());
    let keep = Keep::choose(in_all, leaf_grid.as_ref().unwrap_or(grid), fill.len(), reading.cache.budget());
    let reader = Reader { stored, index, reading, fill, word, keep };

    let (count, remote) = (cells.len(), index.is_remote());
    let shares = if leaves > 64 { count.div_ceil(4 * runtime::threads() as u64) } else { count };
    let most = if remote { REMOTE_BATCH } else { LOCAL_BATCH } / leaves.div_ceil(count);
    let batch = if remote { most } else { most.min(shares) }.max(1);
    let read_batch = |n: usize| {
        runtime::check_interrupt()?;
        reader.read_batch(&cells, n as u64 * batch..count.min((n as u64 + 1) * batch), encoding)
    };
    super::fetch::run(count.div_ceil(batch) as usize, remote, read_batch)
}

impl Keep {
    fn choose(count: u64, grid: &Grid, element_size: usize, budget: usize) -> Self {
        let first_length = |edges: &Edges| edges.extent(0).1;
        let bytes = grid.0.iter().map(first_length).fold(element_size as u64, u64::saturating_mul);
        match bytes.saturating_mul(count) {
            total if total > budget as u64 => Self::Never,
            total if total > budget as u64 / 8 && count > 1 => Self::WhenSeenBefore,
            _ if count > MANY_CHUNKS => Self::WhenSeenBefore,
            _ => Self::Always,
        }
    }
}

impl Reader<'_> {
    fn read_batch(&self, cells: &Cells, batch: std::ops::Range<u64>, encoding: &Encoding) -> Result<()> {
        let root = Key::from_slice(&[self.stored.id()]);
        let mut wanted = Vec::with_capacity((batch.end - batch.start) as usize);
        let mut coords = ChunkCoords::new(self.stored.shape.len());
        for n in batch {
            if let Some(chunk) = self.unless_cached(&root, cells.take(n), encoding)? {
                coords.push(&chunk.cell.coords);
                wanted.push(chunk);
            }
        }
        if wanted.is_empty() {
            return Ok(());
        }
        let located = self.index.locate(&coords)?;
        assert_eq!(located.len(), wanted.len(), "the index answers for each chunk");
        self.read_located(wanted.into_iter().zip(located), encoding)
    }

    /// Serves a chunk from the cache, or else says that it is still wanted.
    fn unless_cached<'w>(
        &self,
        parent: &Key,
        (cell, window): (Cell, Window<'w>),
        encoding: &Encoding,
    ) -> Result<Option<Wanted<'w>>> {
        let mut key = parent.clone();
        key.extend_from_slice(&cell.coords);
        let wanted = Wanted { key, whole: window.part().covers(&cell.inside), cell, window };
        if let (Body::Elements(order), false) = (&encoding.body, wanted.whole)
            && let Some(decoded) = self.reading.cache.get::<Decoded>(&wanted.key)
        {
            return self.gather(wanted, order, &decoded.bytes, decoded.arrangement).map(|()| None);
        }
        Ok(Some(wanted))
    }

    fn read_located<'w>(
        &self,
        located: impl Iterator<Item = (Wanted<'w>, Option<Chunk>)>,
        encoding: &Encoding,
    ) -> Result<()> {
        let mut present = Vec::with_capacity(located.size_hint().0);
        for (wanted, chunk) in located {
            match chunk {
                Some(chunk) => present.push((chunk.blob, (wanted, chunk.skipped_filters))),
                None => self.fill(wanted),
            }
        }
        let Some((_, (first, _))) = present.first() else { return Ok(()) };
        let chunk_bytes = first.cell.shape.iter().copied().fold(self.fill.len() as u64, u64::saturating_mul);
        let order = match &encoding.body {
            Body::Shard(shard) => return self.read_shards(present, encoding, shard),
            Body::Elements(order) => {
                let in_place = |(blob, (wanted, skipped)): &mut (Blob, (Wanted, u32))| {
                    encoding.filters.skips_all(*skipped)
                        && plain::reads_in_place(blob, chunk_bytes, wanted.whole)
                };
                self.read_plain(present.extract_if(.., in_place), order)?;
                order
            }
            Body::Items(order) => order,
        };
        fetch_each(present, chunk_bytes, |(wanted, skipped), bytes| {
            let key = wanted.key.clone();
            let decode = || match bytes? {
                None => {
                    self.fill(wanted);
                    Ok(())
                }
                Some(bytes) if matches!(encoding.body, Body::Items(_)) => items::read(
                    bytes,
                    &encoding.filters,
                    order,
                    &wanted.cell.shape,
                    wanted.window,
                    self.reading.heap,
                ),
                Some(bytes) => self.decode(wanted, bytes, encoding, skipped, order),
            };
            decode().map_err(|error| self.naming(&key, error))
        })
    }

    fn read_plain<'w>(
        &self,
        chunks: impl Iterator<Item = (Blob, (Wanted<'w>, u32))>,
        order: &Order,
    ) -> Result<()> {
        let mut jobs = Vec::new();
        for (blob, (Wanted { key, cell, window, .. }, _)) in chunks {
            let (strides, len) = strides(&cell.shape, order, self.fill.len())?;
            jobs.push((key, plain::Job { blob, len, strip: window.strip(&strides) }));
        }
        let reader =
            plain::Reader { word: self.word, fill: &self.fill, allows_slack: self.index.allows_slack() };
        reader.read(jobs, |key, error| self.naming(key, error))
    }

    fn read_shards(
        &self,
        shards: Vec<(Blob, (Wanted, u32))>,
        encoding: &Encoding,
        shard: &Shard,
    ) -> Result<()> {
        let requests = shards.iter().map(|(blob, (wanted, _))| (&wanted.key, blob, &wanted.cell.shape[..]));
        let tables =
            load_tables(requests, encoding, shard, self.reading.cache, |key, error| self.naming(key, error))?;
        let grid = Grid::regular(&shard.chunk_shape)?;
        let mut located = Vec::new();
        for ((_, (outer, _)), table) in shards.into_iter().zip(&tables) {
            let Some::<&Arc<Table>>(table) = table.as_ref() else {
                self.fill(outer);
                continue;
            };
            let cells = outer.window.split(&grid, &outer.cell.inside);
            for n in 0..cells.len() {
                if let Some(inner) = self.unless_cached(&outer.key, cells.take(n), &shard.inner)? {
                    let blob =
                        table.blob(&inner.cell.coords).map_err(|error| self.naming(&inner.key, error))?;
                    located.push((inner, blob.map(Chunk::from)));
                }
            }
        }
        self.read_located(located.into_iter(), &shard.inner)
    }

    fn decode(
        &self,
        wanted: Wanted,
        stored: &[u8],
        encoding: &Encoding,
        skipped: u32,
        order: &Order,
    ) -> Result<()> {
        let (size, filters) = (self.fill.len(), &encoding.filters);
        let (strides, len) = strides(&wanted.cell.shape, order, size)?;
        let len = chunk_len(len)?;
        if filters.skips_all(skipped) {
            ensure!(stored.len() == len, Corrupt, "it has {} bytes, and should have {len}", stored.len());
            return self.gather(wanted, order, stored, Arrangement::Elements);
        }
        let has_short_rows = wanted.cell.shape.last().is_some_and(|&length| length <= SHORT_ROW);
        let fuses = (self.word == 1 || self.word == size)
            && !matches!(order, Order::Strided(_))
            && !(wanted.whole && has_short_rows && len <= SMALL_CHUNK);
        let decode = |out: &mut [u8]| match fuses {
            true => filters.decode_deferring(stored, skipped, size, out),
            false => filters.decode(stored, skipped, out).map(|()| Arrangement::Elements),
        };
        if !wanted.whole && self.keeps(&wanted.key) {
            let mut bytes = Buffer::zeroed(len)?;
            let decoded = Arc::new(Decoded { arrangement: decode(&mut bytes)?, bytes });
            self.reading.cache.insert(wanted.key.clone(), decoded.clone(), len);
            return self.gather(wanted, order, &decoded.bytes, decoded.arrangement);
        }
        let mut wanted = wanted;
        if wanted.whole && !(fuses && filters.defers_shuffle(skipped, size)) {
            let mut strip: Strip = wanted.window.reborrow().strip(&strides);
            if let Some(out) = strip.as_run().filter(|out| out.len() == len) {
                return filters.decode(stored, skipped, out).map(|()| swap_in_place(out, self.word));
            }
        }
        let mut bytes = Scratch::new(len)?;
        let arrangement = decode(&mut bytes)?;
        self.gather(wanted, order, &bytes, arrangement)
    }

    fn keeps(&self, key: &Key) -> bool {
        let cache = self.reading.cache;
        if self.keep == Keep::WhenSeenBefore && cache.get::<SeenOnce>(key).is_none() {
            cache.insert(key.clone(), Arc::new(SeenOnce), 0);
            return false;
        }
        self.keep != Keep::Never
    }

    fn gather(&self, wanted: Wanted, order: &Order, decoded: &[u8], arrangement: Arrangement) -> Result<()> {
        let form = Form { arrangement, word: self.word };
        let (strides, _) = strides(&wanted.cell.shape, order, form.unit(self.fill.len()))?;
        wanted.window.strip(&strides).interleaved().gather(decoded, 0, form);
        Ok(())
    }

    fn fill(&self, wanted: Wanted) {
        wanted.window.dense_strip().fill(&self.fill);
    }

    /// Says which chunk an error is about.
    fn naming(&self, key: &Key, error: Error) -> Error {
        let rank = self.stored.shape.len();
        let (outer, inner) = key[1..].split_at(rank);
        let inner = inner.chunks(rank.max(1)).rev().map(Dims::from_slice);
        inner
            .fold(error, |error, coords| error.at(format!("inner chunk {coords:?}")))
            .at(self.index.chunk_name(outer))
    }
}
