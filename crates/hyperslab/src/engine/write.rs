//! Writes a selection: chunks are read where they are covered only in part, then changed, encoded
//! and handed to the format, in parallel.

use bytes::Bytes;

use super::fetch::{WORTH_SHARING, fetch_each, run};
use super::held::Held;
use super::shard::{Table, TableShape, assemble};
use super::walk::REMOTE_BATCH;
use super::{chunk_len, in_place, items, stored_fill};
use crate::Result;
use crate::codec::Scratch;
use crate::kernel::{repeat, scatter};
use crate::layout::{
    Body, ChunkCoords, ChunkIndex, ChunkSink, Encoding, Grid, Layout, Order, Repr, Shard, Sink, Stored,
};
use crate::model::{Buffer, Pick, Region, Slot, Values, byte_count};
use crate::plan::{Cell, LoopNest, Part, Projection, strides};
use crate::runtime;

/// Writes `values`, which have the array's type and broadcast to the region.
/// Chunks that are left incomplete stay in `held` while that has room.
pub fn write(stored: &Stored, sink: &Sink, region: &Region, values: &Values, held: &Held) -> Result<()> {
    let values = &if stored.owns_contents() { spread(values, &region.shape)? } else { values.clone() };
    let part = Part::broadcast(region, values.shape())?.without_repeats();
    let Layout::Chunks { grid, index, encoding } = &stored.layout else {
        bail!(Unsupported, "an array that is made of other arrays cannot be written");
    };
    let converted =
        matches!(stored.repr, Repr::Converted(_)).then(|| stored.repr.store(values)).transpose()?;
    let elements = converted.as_deref().unwrap_or(values.bytes());
    match sink {
        Sink::InPlace(sink) => in_place::write(stored, &**index, encoding, &**sink, &part, elements),
        Sink::Chunks(sink) => {
            encoding.check_encodable()?;
            let writer = Writer { stored, elements, heap: values.heap(), held };
            writer.write(&Projection::new(&part, grid, &stored.shape), &**index, encoding, &**sink)?;
            held.commit(stored, &**sink)
        }
    }
}

/// The values with every repeat that broadcasting to `shape` implies.
fn spread(values: &Values, shape: &[u64]) -> Result<Values> {
    if values.shape() == shape {
        return Ok(values.clone());
    }
    let whole = Region::outer(shape.iter().map(|&length| Pick::span(0, length)).collect());
    let (part, size) = (Part::broadcast(&whole, values.shape())?, values.dtype().size());
    let mut elements = Buffer::zeroed(byte_count(shape, size)?)?;
    for (element, (_, from)) in elements.chunks_exact_mut(size).zip(part.elements()) {
        element.copy_from_slice(values.element(from as usize));
    }
    Values::from_parts(values.dtype().clone(), shape, elements, values.heap().to_vec())
}

fn filtered(decoded: Scratch, encoding: &Encoding) -> Result<Scratch> {
    if encoding.filters.is_empty() {
        return Ok(decoded);
    }
    Scratch::filled_by(|stored| encoding.filters.encode(&decoded, stored))
}

/// The stored bytes of a chunk before the write, and the filters that were not applied to them.
type Old<'a> = Option<(&'a [u8], u32)>;

struct Writer<'a> {
    stored: &'a Stored,
    elements: &'a [u8],
    heap: &'a [u8],
    held: &'a Held,
}

impl Writer<'_> {
    fn write(
        &self,
        chunks: &Projection,
        index: &dyn ChunkIndex,
        encoding: &Encoding,
        sink: &dyn ChunkSink,
    ) -> Result<()> {
        let put = |(cell, part): &(Cell, Part), old: Result<Old>| {
            let put = || {
                let decoded = self.decoded(cell, part, encoding, old?)?;
                if self.is_omitted(&decoded, encoding)? {
                    return Ok(());
                }
                if self.may_hold(encoding)
                    && !part.covers(&cell.inside)
                    && self.held.keep(&cell.coords, &decoded, part.len())?
                {
                    return Ok(());
                }
                if self.held.expects_more
                    && self.may_hold(encoding)
                    && sink.put_unfinished(&cell.coords, &decoded, part.len())?
                {
                    return Ok(());
                }
                sink.put(&cell.coords, &filtered(decoded, encoding)?)
            };
            put().map_err(|error| error.at(index.chunk_name(&cell.coords)))
        };
        for first in (0..chunks.len()).step_by(REMOTE_BATCH as usize) {
            let batch = (first..chunks.len().min(first + REMOTE_BATCH)).map(|n| chunks.get(n));
            let (held, batch): (Vec<_>, Vec<_>) = batch.partition(|(cell, _)| self.held.has(&cell.coords));
            self.change_held(&held, encoding)?;
            let batch = self.change_unfinished(batch, encoding, sink)?;
            let (mut new, partial): (Vec<_>, Vec<_>) =
                batch.into_iter().partition(|(cell, part)| part.covers(&cell.inside));
            let mut coords = ChunkCoords::new(self.stored.shape.len());
            partial.iter().for_each(|(cell, _)| coords.push(&cell.coords));
            let located = if partial.is_empty() { Vec::new() } else { index.locate(&coords)? };
            assert_eq!(located.len(), partial.len(), "the index answers for each chunk");
            let (mut changed, mut chunk_bytes) = (Vec::new(), 0);
            for (share, chunk) in partial.into_iter().zip(located) {
                chunk_bytes = share
                    .0
                    .shape
                    .iter()
                    .copied()
                    .fold(self.stored.element_size() as u64, u64::saturating_mul);
                match chunk {
                    Some(chunk) => changed.push((chunk.blob, (share, chunk.skipped_filters))),
                    None => new.push(share),
                }
            }
            fetch_each(changed, chunk_bytes, |(share, skipped), old| {
                put(&share, old.map(|old| old.zip(Some(skipped))))
            })?;
            runtime::for_each(new.len(), |n| put(&new[n], Ok(None)))?;
        }
        Ok(())
    }

    fn is_omitted(&self, decoded: &[u8], encoding: &Encoding) -> Result<bool> {
        Ok(match encoding.body {
            _ if !self.held.omits_fill || self.stored.owns_contents() => false,
            Body::Elements(_) => {
                let fill = stored_fill(self.stored)?;
                decoded.starts_with(&fill) && decoded[fill.len()..] == decoded[..decoded.len() - fill.len()]
            }
            Body::Shard(_) => decoded.is_empty(),
            Body::Items(_) => false,
        })
    }

    /// Elements that point to a heap must be stored with it, and shards are too large.
    fn may_hold(&self, encoding: &Encoding) -> bool {
        matches!(encoding.body, Body::Elements(_)) && !self.stored.owns_contents()
    }

    fn change_held(&self, shares: &[(Cell, Part)], encoding: &Encoding) -> Result<()> {
        let (Body::Elements(order), size) = (&encoding.body, self.stored.element_size()) else {
            return Ok(());
        };
        let bytes = shares.iter().map(|(_, part)| part.len()).sum::<u64>() * size as u64;
        run(shares.len(), bytes < WORTH_SHARING, |n| {
            let (cell, part) = &shares[n];
            let (strides, _) = strides(&cell.shape, order, size)?;
            let write = |chunk: &mut [u8]| self.scatter(part, &strides, chunk);
            self.held.change(&cell.coords, part.len(), cell.inside.iter().product(), write);
            Ok(())
        })
    }

    /// Writes into the chunks that the format has left unfinished, and returns the other shares.
    fn change_unfinished(
        &self,
        shares: Vec<(Cell, Part)>,
        encoding: &Encoding,
        sink: &dyn ChunkSink,
    ) -> Result<Vec<(Cell, Part)>> {
        let Body::Elements(order) = &encoding.body else { return Ok(shares) };
        let mut others = Vec::new();
        for (cell, part) in shares {
            let Some((blob, place)) = sink.resume(&cell.coords, part.len()) else {
                others.push((cell, part));
                continue;
            };
            in_place::overwrite(self.stored, (&cell.shape, order), (&blob, &*place), &part, self.elements)?;
        }
        Ok(others)
    }

    fn scatter(&self, part: &Part, strides: &[u64], chunk: &mut [u8]) {
        let (size, word) = (self.stored.element_size(), self.stored.repr.word());
        scatter(&LoopNest::new(part, strides), self.elements, size, word, chunk, 0);
    }

    /// A chunk before its filters, with `part` of it taken from the values.
    fn decoded(&self, cell: &Cell, part: &Part, encoding: &Encoding, old: Old) -> Result<Scratch> {
        Ok(match &encoding.body {
            Body::Elements(order) => self.elements(cell, part, encoding, order, old)?,
            Body::Items(order) => self.items(cell, part, encoding, order, old)?.into(),
            Body::Shard(shard) => self.shard(cell, part, encoding, shard, old)?.into(),
        })
    }

    fn elements(
        &self,
        cell: &Cell,
        part: &Part,
        encoding: &Encoding,
        order: &Order,
        old: Old,
    ) -> Result<Scratch> {
        let size = self.stored.element_size();
        let (strides, len) = strides(&cell.shape, order, size)?;
        let mut chunk = Scratch::new(chunk_len(len)?)?;
        match old {
            Some((stored, skipped)) => encoding.filters.decode(stored, skipped, &mut chunk)?,
            None if part.covers(&cell.shape) => {}
            None if self.stored.owns_contents() => self.stored.fill_elements(&mut chunk)?,
            None => repeat(&stored_fill(self.stored)?, &mut chunk),
        }
        self.scatter(part, &strides, &mut chunk);
        Ok(chunk)
    }

    fn items(
        &self,
        cell: &Cell,
        part: &Part,
        encoding: &Encoding,
        order: &Order,
        old: Old,
    ) -> Result<Vec<u8>> {
        let (strides, count) = strides(&cell.shape, order, 1)?;
        let decoded = old.map(|(stored, _)| items::decode(stored, &encoding.filters)).transpose()?;
        let mut contents = match &decoded {
            Some(decoded) => items::split(decoded, count)?,
            None => vec![&self.stored.fill[..]; chunk_len(count.saturating_mul(16))? / 16],
        };
        let (nest, size) = (LoopNest::new(part, &strides), self.stored.element_size());
        nest.for_each_start(nest.loops.len(), |n, value| {
            contents[n as usize] = Slot::read(&self.elements[value as usize * size..]).contents(self.heap);
        });
        crate::layout::join_items(&contents)
    }

    /// Inner chunks that the write does not touch are copied as they are stored. A shard whose chunks
    /// are all omitted has no bytes.
    fn shard(
        &self,
        cell: &Cell,
        part: &Part,
        encoding: &Encoding,
        shard: &Shard,
        old: Old,
    ) -> Result<Vec<u8>> {
        let shape = TableShape::new(shard, &cell.shape)?;
        let mut before = Vec::new();
        if let Some((stored, _)) = old {
            let table = Table::of_stored(Bytes::copy_from_slice(stored), encoding, shard, &cell.shape)?;
            let fetch = |entry| table.entry(entry)?.map_or(Ok(None), |blob| blob.fetch().wait());
            before = (0..shape.entries()).map(fetch).collect::<Result<_>>()?;
        }
        let mut chunks = Vec::from_iter(before.iter().map(Option::as_deref));
        chunks.resize(shape.entries(), None);
        let touched = Projection::new(part, &Grid::regular(&shard.chunk_shape)?, &cell.inside);
        let encode = |n: u64| {
            let (cell, part) = touched.get(n);
            let entry = shape.entry_of(&cell.coords);
            let old = chunks[entry].filter(|_| !part.covers(&cell.inside));
            let decoded = self.decoded(&cell, &part, &shard.inner, old.zip(Some(0)))?;
            if self.is_omitted(&decoded, &shard.inner)? {
                return Ok((entry, None));
            }
            filtered(decoded, &shard.inner).map(|stored| (entry, Some(stored)))
        };
        // Small chunks share a task and a buffer, or their bookkeeping would outweigh them.
        let chunk_bytes = byte_count(&shard.chunk_shape, self.stored.element_size())?;
        let in_a_lot = WORTH_SHARING.div_ceil(chunk_bytes.max(1) as u64);
        let lots = runtime::map(touched.len().div_ceil(in_a_lot) as usize, |lot| {
            let numbers = lot as u64 * in_a_lot..touched.len().min((lot as u64 + 1) * in_a_lot);
            let (mut bytes, mut ends) =
                (Vec::new(), Vec::with_capacity((numbers.end - numbers.start) as usize));
            for n in numbers {
                let (entry, stored) = encode(n)?;
                bytes.extend_from_slice(stored.as_deref().unwrap_or_default());
                ends.push((entry, bytes.len()));
            }
            bytes.shrink_to_fit();
            Ok((bytes, ends))
        })?;
        for (bytes, ends) in &lots {
            let mut start = 0;
            for &(entry, end) in ends {
                // Only a chunk that is omitted has no bytes.
                chunks[entry] = (end > start).then(|| &bytes[start..end]);
                start = end;
            }
        }
        if chunks.iter().all(Option::is_none) {
            return Ok(Vec::new());
        }
        assemble(&chunks, shard, &shape)
    }
}
