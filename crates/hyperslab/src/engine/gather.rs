//! The consumer that reads: it fetches and decodes each chunk, and gathers its share into the result.

use std::sync::{Arc, Mutex};

use super::fetch::fetch_each;
use super::read::{needs_conversion, read_nested};
use super::walk::{ChunkConsumer, Consumer, GridWalk, Located, Share, Walk};
use super::{chunk_len, items, plain, spare, stored_fill};
use crate::Result;
use crate::codec::{Arrangement, Scratch, Wanted};
use crate::kernel::{Form, Window, swap_in_place};
use crate::layout::{Body, Encoding, Order, Piece, Stored};
use crate::model::{Buffer, Slot};
use crate::plan::{LoopNest, strides};
use crate::runtime::cache::{Cache, Key};
use crate::runtime::lock;
use crate::store::Blob;

/// A read of more chunks than this is a large one, however small they are.
const MANY_CHUNKS: u64 = 128;
/// A chunk of so few bytes, with rows of so few elements, is unshuffled sooner whole than row by row.
const SMALL_CHUNK: usize = 256 << 10;
const SHORT_ROW: u64 = 48;
/// A chunk of this size leaves the processor's cache before it is gathered, so its codec unshuffles it.
const LARGE_CHUNK: usize = 4 << 20;

#[derive(Default)]
pub struct Gather {
    /// The contents of the result's variable-length elements.
    pub heap: Mutex<Vec<u8>>,
}

impl Consumer for Gather {
    fn grid(&self, grid: &GridWalk) -> Result<()> {
        let (stored, word) = (grid.stored, grid.stored.repr.word());
        let fill = if let Body::Items(_) = grid.encoding.innermost().0.body {
            Slot::push(&mut lock(&self.heap), &stored.fill).to_bytes().to_vec()
        } else {
            let mut fill = stored_fill(stored)?;
            swap_in_place(&mut fill, word);
            fill
        };
        let keep = Keep::choose(grid, fill.len());
        grid.run(&ChunkGather { grid, cache: grid.walk.cache, heap: &self.heap, fill, word, keep })
    }

    fn piece(
        &self,
        walk: Walk,
        mosaic: &Stored,
        piece: &Piece,
        source: &Stored,
        window: Window,
    ) -> Result<()> {
        let dtype = &mosaic.dtype;
        if piece.transform.is_none() && source.dtype == *dtype && !needs_conversion(source) {
            return walk.array(source, window);
        }
        let values = read_nested(source, &window.part().region(), walk.cache, walk.nesting)?;
        let values = match &piece.transform {
            Some(transform) => transform(values)?.cast(dtype)?,
            None => values.cast(dtype)?,
        };
        assert_eq!(values.len() as u64, window.part().len(), "a transform keeps the number of elements");
        let elements = values.elements_on(&mut lock(&self.heap));
        window.dense_strip().gather(&elements, 0, Form::elements(1));
        Ok(())
    }

    fn gap(&self, mosaic: &Stored, window: Window) -> Result<()> {
        let fill = mosaic.repr.load(&mosaic.dtype, &[], &stored_fill(mosaic)?)?;
        let fill = fill.elements_on(&mut lock(&self.heap));
        window.dense_strip().fill(&fill);
        Ok(())
    }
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

impl Keep {
    fn choose(grid: &GridWalk, element_size: usize) -> Self {
        let count = grid.touched.saturating_mul(grid.walk.nesting.arrays());
        let bytes = match grid.encoding.innermost().1 {
            Some(shape) => shape.iter().copied().fold(element_size as u64, u64::saturating_mul),
            None => grid
                .grid
                .0
                .iter()
                .map(|edges| edges.extent(0).1)
                .fold(element_size as u64, u64::saturating_mul),
        };
        let budget = grid.walk.cache.budget_for_chunks() as u64;
        match bytes.saturating_mul(count) {
            total if total > budget => Self::Never,
            total if total > budget / 8 && count > 1 => Self::WhenSeenBefore,
            _ if count > MANY_CHUNKS => Self::WhenSeenBefore,
            _ => Self::Always,
        }
    }
}

/// Gathers the chunks of one array.
struct ChunkGather<'a> {
    grid: &'a GridWalk<'a>,
    cache: &'a Cache,
    heap: &'a Mutex<Vec<u8>>,
    /// One element as the window takes it.
    fill: Vec<u8>,
    word: usize,
    keep: Keep,
}

impl ChunkConsumer for ChunkGather<'_> {
    fn screen<'w>(&self, share: Share<'w>, encoding: &Encoding) -> Result<Option<Share<'w>>> {
        if let (Body::Elements(order), false) = (&encoding.body, share.whole)
            && let Some(decoded) = self.cache.get::<Decoded>(&share.key)
        {
            return self.gather(share, order, &decoded.bytes, decoded.arrangement).map(|()| None);
        }
        Ok(Some(share))
    }

    fn take(&self, batch: &mut Located<'_, '_>, encoding: &Encoding) -> Result<()> {
        let mut present = Vec::with_capacity(batch.size_hint().0);
        for (share, chunk) in batch {
            match chunk {
                Some(chunk) => present.push((chunk.blob, (share, chunk.skipped_filters))),
                None => self.fill(share),
            }
        }
        let Some((_, (first, _))) = present.first() else { return Ok(()) };
        let chunk_bytes = first.cell.shape.iter().copied().fold(self.fill.len() as u64, u64::saturating_mul);
        let order = match &encoding.body {
            Body::Shard(_) => unreachable!("the walk enters every shard that was written"),
            Body::Elements(order) => {
                let in_place = |(blob, (share, skipped)): &mut (Blob, (Share, u32))| {
                    encoding.filters.skips_all(*skipped)
                        && plain::reads_in_place(blob, chunk_bytes, share.whole)
                };
                self.read_plain(present.extract_if(.., in_place), order)?;
                order
            }
            Body::Items(order) => order,
        };
        fetch_each(present, chunk_bytes, |(share, skipped), bytes| {
            let key = share.key.clone();
            let decode = || match bytes? {
                None => {
                    self.fill(share);
                    Ok(())
                }
                Some(bytes) if matches!(encoding.body, Body::Items(_)) => {
                    items::read(bytes, &encoding.filters, order, &share.cell.shape, share.window, self.heap)
                }
                Some(bytes) => self.decode(share, bytes, encoding, skipped, order),
            };
            decode().map_err(|error| self.grid.naming(&key, error))
        })
    }
}

impl ChunkGather<'_> {
    fn read_plain<'w>(
        &self,
        chunks: impl Iterator<Item = (Blob, (Share<'w>, u32))>,
        order: &Order,
    ) -> Result<()> {
        let mut jobs = Vec::new();
        for (blob, (Share { key, cell, window, .. }, _)) in chunks {
            let (strides, len) = strides(&cell.shape, order, self.fill.len())?;
            jobs.push((key, plain::Job { blob, len, strip: window.strip(&strides) }));
        }
        let reader = plain::PlainReader {
            cache: self.cache,
            word: self.word,
            fill: &self.fill,
            allows_slack: self.grid.index.allows_slack(),
        };
        reader.read(jobs, |key, error| self.grid.naming(key, error))
    }

    fn decode(
        &self,
        mut share: Share,
        stored: &[u8],
        encoding: &Encoding,
        skipped: u32,
        order: &Order,
    ) -> Result<()> {
        let (size, filters) = (self.fill.len(), &encoding.filters);
        let (strides, len) = strides(&share.cell.shape, order, size)?;
        let len = chunk_len(len)?;
        if filters.skips_all(skipped) {
            ensure!(stored.len() == len, Corrupt, "it has {} bytes, and should have {len}", stored.len());
            return self.gather(share, order, stored, Arrangement::Elements);
        }
        let has_short_rows = share.cell.shape.last().is_some_and(|&length| length <= SHORT_ROW);
        let fuses = (self.word == 1 || self.word == size)
            && !matches!(order, Order::Strided(_))
            && !(share.whole && has_short_rows && len <= SMALL_CHUNK);
        let decode = |bytes, out: &mut [u8]| {
            filters.decode_deferring(stored, skipped, Wanted { planes: fuses.then_some(size), bytes }, out)
        };
        if !share.whole && self.keeps(&share.key) {
            let (bytes, arrangement) = spare::filled(len, &|out| decode(0..len, out))?;
            let decoded = Arc::new(Decoded { bytes, arrangement });
            self.cache.insert(share.key.clone(), decoded.clone(), len);
            return self.gather(share, order, &decoded.bytes, decoded.arrangement);
        }
        let is_fused = fuses && filters.defers_shuffle(skipped, size) && (len < LARGE_CHUNK || self.word > 1);
        if share.whole && !is_fused {
            let decode =
                |out: &mut [u8]| filters.decode(stored, skipped, out).map(|()| swap_in_place(out, self.word));
            if share.window.reborrow().strip(&strides).write_run(len, decode)? {
                return Ok(());
            }
        }
        let mut bytes = Scratch::new(len)?;
        let needed =
            if share.whole { 0..len as u64 } else { LoopNest::new(share.window.part(), &strides).span(size) };
        let arrangement = decode(needed.start as usize..needed.end as usize, &mut bytes)?;
        self.gather(share, order, &bytes, arrangement)
    }

    fn keeps(&self, key: &Key) -> bool {
        let cache = self.cache;
        if self.keep == Keep::WhenSeenBefore && cache.get::<SeenOnce>(key).is_none() {
            cache.insert(key.clone(), Arc::new(SeenOnce), 0);
            return false;
        }
        self.keep != Keep::Never
    }

    fn gather(&self, share: Share, order: &Order, decoded: &[u8], arrangement: Arrangement) -> Result<()> {
        let form = Form { arrangement, word: self.word };
        let (strides, _) = strides(&share.cell.shape, order, form.unit(self.fill.len()))?;
        share.window.strip(&strides).interleaved().gather(decoded, 0, form);
        Ok(())
    }

    fn fill(&self, share: Share) {
        share.window.dense_strip().fill(&self.fill);
    }
}
