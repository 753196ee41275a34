//! Reads chunks without filters, taking only the bytes that are needed and, where the result has
//! them in the same order, putting them straight there.

use std::sync::Mutex;

use super::fetch::{are_cold_and_scattered, fetch_each, run};
use super::table;
use crate::codec::Scratch;
use crate::kernel::{Form, Strip, swap_in_place};
use crate::plan::{LoopNest, Reach, Tiles};
use crate::runtime::cache::{Cache, Key};
use crate::runtime::{check_interrupt, lock, threads};
use crate::store::{Access, Blob};
use crate::{Error, ErrorKind, Result};

/// What a system call costs, in bytes that could be copied meanwhile.
const CALL: u64 = 4 << 10;
/// A tile stays in the processor's own cache between the read and the gather or swap.
pub const LOCAL_TILE: Reach = Reach { gap: CALL, size: 256 << 10 };
pub const REMOTE_TILE: Reach = Reach { gap: 16 << 10, size: 2 << 20 };
/// A local chunk up to this size is read together with its neighbours.
const SMALL: u64 = 16 << 10;
/// Less than this is read before another thread could wake.
const SMALLEST_LOT: u64 = 128 << 10;
/// Threads take tiles in lots of at most this size, so that each faults in huge pages of its own.
const LARGEST_LOT: u64 = 8 << 20;
/// The system reads ahead badly where threads take lots in turns. So what must come from the disk
/// is read as at most so many long streams.
const COLD_STREAMS: usize = 4;
/// A slow disk delivers this before Ctrl-C seems to be ignored.
const LONGEST_READ: u64 = 64 << 20;

/// Whether to read parts of a blob. One whose size is not yet known is cheaper to fetch whole,
/// unless it is large.
pub fn reads_in_place(blob: &Blob, chunk_bytes: u64, whole: bool) -> bool {
    let large =
        if blob.source.is_remote() { !whole && chunk_bytes > 4 << 20 } else { chunk_bytes > 4 * SMALL };
    blob.range.is_some() || large && !(whole && blob.source.has_checksum())
}

pub struct Job<'w> {
    pub blob: Blob,
    /// How long the blob should be.
    pub len: u64,
    pub strip: Strip<'w>,
}

pub struct PlainReader<'a> {
    pub cache: &'a Cache,
    pub word: usize,
    pub fill: &'a [u8],
    pub allows_slack: bool,
}

impl PlainReader<'_> {
    pub fn read(&self, jobs: Vec<(Key, Job)>, naming: impl Fn(&Key, Error) -> Error + Sync) -> Result<()> {
        let (mut tiles, mut large, mut largest) = (Vec::new(), Vec::new(), 0);
        for (key, job) in jobs {
            let remote = job.blob.source.is_remote();
            if job.blob.range.is_none() || !remote && job.len > SMALL {
                large.push(Mutex::new(Some((key, job))));
                continue;
            }
            self.check_len(&job).map_err(|error| naming(&key, error))?;
            largest = largest.max(job.len.min(REMOTE_TILE.size));
            tiles.extend(
                cut(job, if remote { REMOTE_TILE } else { LOCAL_TILE })
                    .into_iter()
                    .map(|(blob, strip)| (blob, (key.clone(), strip))),
            );
        }
        fetch_each(tiles, largest, |(key, strip), bytes| {
            self.gather(strip, bytes).map_err(|error| naming(&key, error))
        })?;
        run(large.len(), false, |n| match lock(&large[n]).take() {
            Some((key, job)) => self.read_large(job).map_err(|error| naming(&key, error)),
            None => Ok(()),
        })
    }

    fn check_len(&self, job: &Job) -> Result<()> {
        let (len, needed) = (job.blob.len()?, job.len);
        let fits = len == needed || len > needed && self.allows_slack;
        ensure!(fits, Corrupt, "it has {len} bytes, and should have {needed}");
        ensure!(job.blob.offset().checked_add(len).is_some(), Corrupt, "it passes the largest offset");
        Ok(())
    }

    fn read_large(&self, mut job: Job) -> Result<()> {
        match self.check_len(&job) {
            Err(error) if job.blob.may_be_absent && error.kind() == ErrorKind::NotFound => {
                job.strip.fill(self.fill);
                return Ok(());
            }
            checked => checked?,
        }
        if job.blob.source.is_remote() {
            return fetch_each(cut(job, REMOTE_TILE), REMOTE_TILE.size, |strip, bytes| {
                self.gather(strip, bytes)
            });
        }
        let (blob, size) = (job.blob, job.strip.gathered_size());
        let in_file =
            |nest: &LoopNest| blob.offset() + nest.span(size).start..blob.offset() + nest.span(size).end;
        let span = in_file(job.strip.nest());
        let (length, (stretches, wanted)) = (span.end - span.start, job.strip.nest().stretches(size));
        // Gaps this short are read through.
        let is_dense = length <= stretches.saturating_mul(LOCAL_TILE.gap).saturating_add(wanted);
        if is_dense
            && wanted <= length / table::NARROW
            && length >= SMALLEST_LOT
            && let Some(table) = table::kept(self.cache, &blob.source, span.clone())?
        {
            let bytes = &table.bytes[(span.start - table.offset) as usize..];
            job.strip.gather(bytes, (span.start - blob.offset()) as usize, Form::elements(self.word));
            return Ok(());
        }
        let streams = is_dense && length > 2 * LARGEST_LOT && blob.source.is_cold(span.end - 1);
        // Bytes that go straight into the result need not fit a cache, and a disk serves long reads faster.
        let reach = match self.word == 1 && job.strip.is_unchanged_run() {
            true if streams => {
                Reach { size: length.div_ceil(stream_count()).min(LONGEST_READ), ..LOCAL_TILE }
            }
            true => Reach { size: lot_bytes(length).max(LOCAL_TILE.size), ..LOCAL_TILE },
            false => LOCAL_TILE,
        };
        let tiles = job.strip.tiles(reach, if streams { tiles_in_a_stream } else { tiles_in_a_lot });
        let (count, largest) = (tiles.plan().len(), tiles.plan().largest());
        let announces = are_cold_and_scattered(&blob.source, count, count.saturating_mul(largest), span);
        run(tiles.lots() as usize, blob.source.access() == Access::Sequential, |n| {
            check_interrupt()?;
            if announces {
                for bytes in tiles.numbers(n as u64).map(|tile| in_file(&tiles.plan().get(tile))) {
                    blob.source.announce(bytes.start, bytes.end - bytes.start);
                }
            }
            let mut scratch = None;
            blob.source.with_reader(&mut |read_at| {
                let read_at = |offset, out: &mut [u8]| read_at(blob.offset() + offset, out);
                let mut lot = tiles.take(n as u64);
                lot.try_for_each(|tile| {
                    if streams {
                        check_interrupt()?;
                    }
                    self.read_tile(read_at, tile, &mut scratch, largest)
                })
            })
        })
    }

    fn read_tile(
        &self,
        read_at: impl Fn(u64, &mut [u8]) -> Result<()>,
        mut strip: Strip,
        scratch: &mut Option<Scratch>,
        largest: u64,
    ) -> Result<()> {
        let span = strip.nest().span(strip.gathered_size());
        let read = |out: &mut [u8]| read_at(span.start, out).map(|()| swap_in_place(out, self.word));
        if strip.write_run((span.end - span.start) as usize, read)? {
            return Ok(());
        }
        let scratch = match scratch {
            Some(scratch) => scratch,
            None => scratch.insert(Scratch::new(largest as usize)?),
        };
        let bytes = &mut scratch[..(span.end - span.start) as usize];
        read_at(span.start, bytes)?;
        strip.gather(bytes, span.start as usize, Form::elements(self.word));
        Ok(())
    }

    fn gather(&self, mut strip: Strip, bytes: Result<Option<&[u8]>>) -> Result<()> {
        let bytes = bytes?.ok_or_else(|| error!(Changed, "it was removed while it was being read"))?;
        let origin = strip.nest().from as usize;
        strip.gather(bytes, origin, Form::elements(self.word));
        Ok(())
    }
}

fn tiles_in_a_lot(tiles: &Tiles) -> u64 {
    let cost = tiles.largest() + CALL;
    lot_bytes(tiles.len().saturating_mul(cost)) / cost
}

fn tiles_in_a_stream(tiles: &Tiles) -> u64 {
    tiles.len().div_ceil(stream_count())
}

fn stream_count() -> u64 {
    threads().min(COLD_STREAMS) as u64
}

/// Each thread gets several lots, so that all finish together.
fn lot_bytes(total: u64) -> u64 {
    (total / (8 * threads() as u64)).clamp(SMALLEST_LOT, LARGEST_LOT)
}

/// The tiles of a job, each with its bytes.
fn cut(job: Job<'_>, reach: Reach) -> Vec<(Blob, Strip<'_>)> {
    let (blob, tiles) = (job.blob, job.strip.tiles(reach, Tiles::len));
    let with_bytes = |strip: &Strip| {
        let span = strip.nest().span(strip.gathered_size());
        Blob::range(&blob.source, blob.offset() + span.start, span.end - span.start)
    };
    tiles.take(0).map(|strip| (with_bytes(&strip), strip)).collect()
}
