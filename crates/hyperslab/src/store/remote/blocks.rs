//! The metadata of one remote file, in blocks that are fetched together, read ahead and kept.
//!
//! One call costs at most one round trip, and threads that miss the same block share a request.
//! The blocks count against the process's cache budget. A call never depends on their staying there.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use futures_util::FutureExt;
use futures_util::future::{Shared, WeakShared, try_join_all};
use smallvec::smallvec;

use super::io::{self, Task};
use super::object::Object;
use crate::Result;
use crate::runtime::cache::Cache;
use crate::runtime::{PerProcess, lock};
use crate::store::Span;

/// Small, because the nodes of an index are a few kilobytes each and lie far apart.
const BLOCK: u64 = 8 << 10;

// The rest count blocks.
/// What the first request fetches. It holds the whole header of most files.
const FIRST_FETCH: u64 = 16;
/// Fetching a gap this wide costs less than another request.
const WIDEST_GAP: u64 = 4;
const LEAST_AHEAD: u64 = 8;
const MOST_AHEAD: u64 = 512;
/// About what arrives in the time of one round trip.
const ROUND_TRIP: u64 = 128;
/// The largest file that is fetched whole because it keeps missing.
const LARGEST_HELD: u64 = 4096;

/// Consecutive blocks, by number.
type Run = Range<u64>;

pub struct Blocks {
    pub object: Object,
    cache: Cache,
    fetching: PerProcess<Mutex<Fetching>>,
}

#[derive(Default)]
struct Fetching {
    /// Weak, so that a request ends when nobody waits for it.
    under_way: Vec<(Run, WeakShared<Task<Bytes>>)>,
    ahead: ReadAhead,
}

impl Blocks {
    pub fn new(object: Object) -> Self {
        Self { object, cache: Cache::default(), fetching: PerProcess::new() }
    }

    /// The size of the file, which comes with its first blocks.
    pub fn size(self: &Arc<Self>) -> Result<u64> {
        if self.object.size().is_none() {
            self.gather(BTreeSet::from([0]))?;
        }
        Ok(self.object.size().unwrap_or(0))
    }

    /// Reads ranges that lie inside the file.
    pub fn read(self: &Arc<Self>, ranges: &[Range<u64>]) -> Result<Vec<Bytes>> {
        if let Some(held) = ranges.iter().map(|range| self.held(range)).collect() {
            return Ok(held);
        }
        let blocks = self.gather(ranges.iter().flat_map(blocks_of).collect())?;
        let read = |range| assemble(range, |number| blocks.get(&number).cloned());
        let pieces: Option<_> = ranges.iter().map(read).collect();
        pieces.ok_or_else(|| error!(Io, "the server sent fewer bytes than the file has"))
    }

    /// The bytes of a range, if they need no request.
    pub fn held(&self, range: &Range<u64>) -> Option<Bytes> {
        let span = Span::Range { offset: range.start, len: range.end - range.start };
        self.object.held(span).or_else(|| assemble(range, |number| self.cached(number)))
    }

    pub fn clear(&self) {
        self.cache.clear();
    }

    fn cached(&self, number: u64) -> Option<Bytes> {
        self.cache.get::<Bytes>(&smallvec![number]).map(Arc::unwrap_or_clone)
    }

    /// The `wanted` blocks, from the cache, from requests under way and from new ones.
    fn gather(self: &Arc<Self>, wanted: BTreeSet<u64>) -> Result<BTreeMap<u64, Bytes>> {
        let mut found = BTreeMap::new();
        let (runs, fetches): (Vec<_>, Vec<_>) = self.start_missing(&wanted, &mut found).into_iter().unzip();
        for (run, bytes) in runs.into_iter().zip(io::wait(try_join_all(fetches))?) {
            let blocks = run.zip(bytes.chunks(BLOCK as usize)).filter(|(number, _)| wanted.contains(number));
            found.extend(blocks.map(|(number, block)| (number, bytes.slice_ref(block))));
        }
        Ok(found)
    }

    /// Puts the cached blocks in `found`, and returns the requests that bring the others.
    fn start_missing(
        self: &Arc<Self>,
        wanted: &BTreeSet<u64>,
        found: &mut BTreeMap<u64, Bytes>,
    ) -> Vec<(Run, Shared<Task<Bytes>>)> {
        let mut fetching = lock(self.fetching.get());
        let mut fetches = Vec::new();
        fetching
            .under_way
            .retain(|(run, fetch)| fetch.upgrade().map(|fetch| fetches.push((run.clone(), fetch))).is_some());
        let coming: BTreeSet<u64> = fetches.iter().flat_map(|(run, _)| run.clone()).collect();
        found.extend(wanted.iter().filter_map(|&number| Some((number, self.cached(number)?))));
        fetches.retain(|(run, _)| wanted.range(run.clone()).any(|number| !found.contains_key(number)));

        let missing =
            runs_of(wanted.iter().copied().filter(|n| !found.contains_key(n) && !coming.contains(n)));
        let runs = match self.object.size() {
            _ if missing.is_empty() => missing,
            None => runs_of(0..FIRST_FETCH),
            Some(size) => {
                let lacks = |number| !coming.contains(&number) && self.cached(number).is_none();
                fetching.ahead.widen(&missing, size.div_ceil(BLOCK), lacks)
            }
        };
        for run in runs {
            let fetch = io::spawn(self.clone().fetch(run.clone())).shared();
            fetching.under_way.extend(fetch.downgrade().map(|weak| (run.clone(), weak)));
            fetches.push((run, fetch));
        }
        fetches
    }

    async fn fetch(self: Arc<Self>, run: Run) -> Result<Bytes> {
        let (offset, end) = (run.start * BLOCK, run.end.saturating_mul(BLOCK));
        let bytes = match self.object.size() {
            Some(size) => self.object.read(Span::Range { offset, len: end.min(size) - offset }).await?,
            None => self.object.read_clipped(Span::Range { offset, len: end - offset }).await?,
        };
        // Copies, so that evicting one block frees its memory.
        for (number, block) in run.zip(bytes.chunks(BLOCK as usize)) {
            self.cache.insert(smallvec![number], Arc::new(Bytes::copy_from_slice(block)), block.len());
        }
        Ok(bytes)
    }
}

/// Decides how much more to fetch than was missed.
#[derive(Default)]
struct ReadAhead {
    /// How many calls have missed.
    misses: u64,
    window: u64,
    /// The last block that the previous call missed.
    last: u64,
}

impl ReadAhead {
    /// The runs to fetch for the `missing` ones, in a file of `count` blocks.
    fn widen(&mut self, missing: &[Run], count: u64, lacks: impl Fn(u64) -> bool) -> Vec<Run> {
        self.misses += 1;
        // The round trips so far have cost as much as the whole file would have.
        let wants_all = count <= (self.misses * ROUND_TRIP).min(LARGEST_HELD);
        // Misses close together suggest more metadata there. Scattered ones lie among data.
        let is_near = missing.iter().any(|run| run.start.abs_diff(self.last) <= 2 * self.window);
        self.window = if is_near { self.window * 4 } else { 0 }.clamp(LEAST_AHEAD, MOST_AHEAD);
        self.last = missing.last().map_or(0, |run| run.end - 1);

        let mut blocks: BTreeSet<u64> = missing.iter().cloned().flatten().collect();
        if wants_all {
            blocks.extend((0..count).filter(|&number| lacks(number)));
        }
        for run in missing {
            let end = count.min(run.end + self.window / missing.len() as u64);
            blocks.extend((run.end..end).take_while(|&number| lacks(number)));
        }
        runs_of(blocks)
    }
}

/// Joins ascending block numbers into runs, across small gaps.
fn runs_of(numbers: impl IntoIterator<Item = u64>) -> Vec<Run> {
    let mut runs: Vec<Run> = Vec::new();
    for number in numbers {
        match runs.last_mut() {
            Some(run) if number <= run.end + WIDEST_GAP => run.end = number + 1,
            _ => runs.push(number..number + 1),
        }
    }
    runs
}

fn blocks_of(range: &Range<u64>) -> Run {
    if range.is_empty() { 0..0 } else { range.start / BLOCK..range.end.div_ceil(BLOCK) }
}

/// The bytes of `range`, if `block` has all that it touches.
fn assemble(range: &Range<u64>, block: impl Fn(u64) -> Option<Bytes>) -> Option<Bytes> {
    let part = |number: u64| {
        let (bytes, origin) = (block(number)?, number * BLOCK);
        let (start, end) = (range.start.saturating_sub(origin), BLOCK.min(range.end - origin));
        bytes.get(start as usize..end as usize).map(|part| bytes.slice_ref(part))
    };
    let run = blocks_of(range);
    if run.end - run.start == 1 {
        return part(run.start);
    }
    Some(run.map(part).collect::<Option<Vec<_>>>()?.concat().into())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fetched(ahead: &mut ReadAhead, missing: impl IntoIterator<Item = u64>, count: u64) -> Vec<Run> {
        ahead.widen(&runs_of(missing), count, |_| true)
    }

    #[test]
    fn read_ahead_grows_while_misses_are_near_and_falls_back_when_they_scatter() {
        let (mut ahead, mut next, mut lengths) = (ReadAhead::default(), 1000, Vec::new());
        for _ in 0..5 {
            let run = fetched(&mut ahead, [next], 1 << 20).remove(0);
            lengths.push(run.end - run.start - 1);
            next = run.end;
        }
        assert_eq!(lengths, [8, 32, 128, 512, 512]);
        assert_eq!(fetched(&mut ahead, [500_000], 1 << 20), runs_of(500_000..500_009));
    }

    #[test]
    fn a_level_of_an_index_is_fetched_without_read_ahead() {
        let nodes = (1..=20).map(|node| node * 1000);
        assert_eq!(fetched(&mut ReadAhead::default(), nodes.clone(), 1 << 20), runs_of(nodes));
    }

    #[test]
    fn a_small_file_is_soon_fetched_whole() {
        let mut ahead = ReadAhead::default();
        assert_ne!(fetched(&mut ahead, [200], 256), runs_of(0..256));
        assert_eq!(fetched(&mut ahead, [50], 256), runs_of(0..256));
    }

    #[test]
    fn assembled_ranges_equal_plain_slices() {
        let file: Bytes = (0..3 * BLOCK + 5).map(|at| (at % 251) as u8).collect();
        let block = |number| file.chunks(BLOCK as usize).nth(number as usize).map(Bytes::copy_from_slice);
        let edges = [0, 1, BLOCK - 1, BLOCK, BLOCK + 1, 3 * BLOCK, 3 * BLOCK + 5];
        for (start, end) in edges.iter().flat_map(|&start| edges.map(|end| (start, end.max(start)))) {
            assert_eq!(assemble(&(start..end), block).unwrap(), file[start as usize..end as usize]);
        }
        assert_eq!(assemble(&(0..3 * BLOCK + 6), block), None);
    }
}
