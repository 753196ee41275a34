//! The table of a shard: reading it, and putting a shard together.

use std::sync::Arc;

use bytes::Bytes;

use super::{chunk_len, items};
use crate::layout::{ByteOrder, Encoding, Shard};
use crate::model::zeroed_vec;
use crate::plan::{Dims, strides};
use crate::runtime::cache::{Cache, Key};
use crate::runtime::{self, Pending};
use crate::store::{Blob, Memory, Span, check_range};
use crate::{Error, Result};

const ENTRY: usize = 16;
const EMPTY: [u64; 2] = [u64::MAX; 2];
/// How many tables are asked for at once.
const MOST_IN_FLIGHT: usize = 64;

/// The layout of the table in shards of one shape.
pub struct TableShape {
    /// In entries.
    strides: Dims,
    entries: usize,
    stored_len: u64,
}

impl TableShape {
    pub fn new(shard: &Shard, shape: &[u64]) -> Result<Self> {
        let counts: Dims =
            shape.iter().zip(&shard.chunk_shape).map(|(outer, inner)| outer.div_ceil(*inner)).collect();
        let (strides, entries) = strides(&counts, &shard.table_order, 1)?;
        let len = chunk_len(entries.saturating_mul(ENTRY as u64))?;
        let stored_len = shard.table_filters.stored_size(len);
        let stored_len =
            stored_len.ok_or_else(|| error!(Unsupported, "the shard's index has no fixed size"))?;
        Ok(Self { strides, entries: len / ENTRY, stored_len: stored_len as u64 })
    }

    pub fn entries(&self) -> usize {
        self.entries
    }

    pub fn entry_of(&self, coords: &[u64]) -> usize {
        coords.iter().zip(&self.strides).map(|(chunk, stride)| chunk * stride).sum::<u64>() as usize
    }
}

/// Where the inner chunks of one shard lie.
pub struct Table {
    shard: Blob,
    shape: TableShape,
    entries: Vec<[u64; 2]>,
}

impl Table {
    /// The table of a shard that was fetched whole.
    pub fn of_stored(stored: Bytes, encoding: &Encoding, shard: &Shard, shape: &[u64]) -> Result<Self> {
        let bytes = if encoding.filters.is_empty() {
            stored
        } else {
            items::decode(&stored, &encoding.filters)?.into()
        };
        Self::start(Blob::whole(Memory::source(bytes)), shard, shape)?.wait()
    }

    /// Starts to read the table of a shard without filters.
    fn start(blob: Blob, shard: &Shard, shape: &[u64]) -> Result<Pending<Self>> {
        let (shape, shard) = (TableShape::new(shard, shape)?, shard.clone());
        let len = shape.stored_len;
        let offset = move |blob: &Blob, at_end: bool| {
            let size = blob.len()?;
            ensure!(size >= len, Corrupt, "the shard has {size} bytes, and its index alone takes {len}");
            Ok(blob.offset().saturating_add(if at_end { size - len } else { 0 }))
        };
        let started = blob.source.request(match (blob.range, shard.table_at_end) {
            (None, true) => Span::Suffix(len),
            (None, false) => Span::Range { offset: 0, len },
            (Some(_), at_end) => Span::Range { offset: offset(&blob, at_end)?, len },
        });
        Ok(Pending::new(move || {
            let read_here = || blob.source.read(offset(&blob, shard.table_at_end)?, len);
            let stored = started.map_or_else(read_here, Pending::wait)?;
            ensure!(
                stored.len() as u64 == len,
                Corrupt,
                "the shard is shorter than its index of {len} bytes"
            );
            let mut entries = zeroed_vec::<[u64; 2]>(shape.entries)?;
            let decoded = shard.table_filters.decode(&stored, 0, bytemuck::cast_slice_mut(&mut entries));
            decoded.map_err(|error| error.at("the shard's index"))?;
            reorder(&mut entries, shard.table_byte_order);
            Ok(Self { shard: blob, shape, entries })
        }))
    }

    /// The inner chunk at `coords`, unless it is empty.
    pub fn blob(&self, coords: &[u64]) -> Result<Option<Blob>> {
        self.entry(self.shape.entry_of(coords))
    }

    pub fn entry(&self, entry: usize) -> Result<Option<Blob>> {
        let entry @ [offset, len] = self.entries[entry];
        if entry == EMPTY {
            return Ok(None);
        }
        check_range(offset, len, self.shard.len()?)?;
        Ok(Some(Blob::range(&self.shard.source, self.shard.offset() + offset, len)))
    }
}

fn reorder(entries: &mut [[u64; 2]], order: ByteOrder) {
    if order != ByteOrder::NATIVE {
        entries.as_flattened_mut().iter_mut().for_each(|number| *number = number.swap_bytes());
    }
}

/// The table of each shard, given its key, blob and shape, or `None` where it is absent. Tables
/// come from the cache, or are fetched together and kept.
pub fn load_tables<'a>(
    shards: impl Iterator<Item = (&'a Key, &'a Blob, &'a [u64])>,
    encoding: &Encoding,
    shard: &Shard,
    cache: &Cache,
    naming: impl Fn(&Key, Error) -> Error,
) -> Result<Vec<Option<Arc<Table>>>> {
    let shards: Vec<_> = shards.collect();
    let mut tables: Vec<_> = shards.iter().map(|(key, ..)| cache.get::<Table>(key)).collect();
    let missing: Vec<usize> = (0..shards.len()).filter(|&n| tables[n].is_none()).collect();
    for lot in missing.chunks(MOST_IN_FLIGHT) {
        runtime::check_interrupt()?;
        let started: Vec<_> =
            lot.iter().map(|&n| start_table(shards[n].1, shards[n].2, encoding, shard)).collect();
        for (&n, started) in lot.iter().zip(started) {
            let (key, blob, _) = shards[n];
            let table =
                blob.unless_absent(started.and_then(Pending::wait)).map_err(|error| naming(key, error))?;
            let Some(table) = table.map(Arc::new) else { continue };
            // Behind filters, the table's source is the whole decoded shard.
            let held = if encoding.filters.is_empty() { 0 } else { table.shard.len()? as usize };
            cache.insert(key.clone(), table.clone(), table.entries.len() * ENTRY + held);
            tables[n] = Some(table);
        }
    }
    Ok(tables)
}

fn start_table(blob: &Blob, shape: &[u64], encoding: &Encoding, shard: &Shard) -> Result<Pending<Table>> {
    if encoding.filters.is_empty() {
        return Table::start(blob.clone(), shard, shape);
    }
    let fetched = Blob { may_be_absent: false, ..blob.clone() }.fetch();
    let (encoding, shard, shape) = (encoding.clone(), shard.clone(), Dims::from(shape));
    Ok(Pending::new(move || Table::of_stored(fetched.wait()?.unwrap_or_default(), &encoding, &shard, &shape)))
}

/// A shard that holds `chunks`, which are in the order of the table, before its own filters.
pub fn assemble(chunks: &[Option<&[u8]>], shard: &Shard, shape: &TableShape) -> Result<Vec<u8>> {
    let mut end = if shard.table_at_end { 0 } else { shape.stored_len };
    let place = |chunk: &[u8]| {
        end += chunk.len() as u64;
        [end - chunk.len() as u64, chunk.len() as u64]
    };
    let mut place = place;
    let mut entries: Vec<_> = chunks.iter().map(|chunk| chunk.map_or(EMPTY, &mut place)).collect();
    reorder(&mut entries, shard.table_byte_order);
    let mut table = Vec::new();
    shard.table_filters.encode(bytemuck::cast_slice(&entries), &mut table)?;
    drop(entries);
    let (head, tail) = if shard.table_at_end { (&[][..], &table[..]) } else { (&table[..], &[][..]) };
    let mut bytes = Vec::with_capacity(end as usize + tail.len());
    for part in [head].iter().chain(chunks.iter().flatten()).chain([&tail]) {
        bytes.extend_from_slice(part);
    }
    Ok(bytes)
}
