//! Brings stored bytes to the jobs that want them: neighbours in one read, jobs in parallel, and
//! from a remote source with many requests in flight while earlier ones are decoded.

use std::collections::VecDeque;
use std::ops::{Range, RangeInclusive};
use std::sync::{Arc, Mutex};

use bytes::Bytes;

use super::chunk_len;
use crate::Result;
use crate::codec::Scratch;
use crate::plan::{Reach, coalesce};
use crate::runtime::{self, Pending, lock};
use crate::store::{Access, Blob, Source, check_range};

/// A system call costs about as much as copying 4 KiB, and matters only beside small chunks.
const LOCAL: Reach = Reach { gap: 2 << 10, size: 32 << 10 };
/// The gaps that a remote read may bridge. It takes the one that costs least.
const REMOTE_GAPS: [u64; 5] = [16 << 10, 64 << 10, 128 << 10, 256 << 10, 1 << 20];
/// What a request and a round trip cost, in bytes that could arrive meanwhile.
const REQUEST_COST: u64 = 32 << 10;
const ROUND_TRIP_COST: u64 = 8 << 20;
/// One connection is slower than the network, so requests grow only once all connections are busy.
const REMOTE_SIZES: RangeInclusive<u64> = 1 << 20..=2 << 20;
const MOST_REQUESTS: usize = 64;
const MOST_BYTES_IN_FLIGHT: u64 = 128 << 20;

/// Fewer reads than this are not worth the system call that asks whether they are cold.
const FEWEST_ANNOUNCED: u64 = 8;

/// Less work than this, in decoded bytes, is done before another thread could take its share.
pub const WORTH_SHARING: u64 = 48 << 10;

/// One read, and the jobs that it serves.
pub struct Read {
    pub blob: Blob,
    members: Range<usize>,
}

impl Read {
    /// The part of this read's `bytes` that a member with this range asked for.
    fn share<'a>(&self, bytes: &'a [u8], range: Option<(u64, u64)>) -> &'a [u8] {
        range.map_or(bytes, |(offset, len)| &bytes[(offset - self.blob.offset()) as usize..][..len as usize])
    }
}

/// Sorts jobs into the order of their bytes, and plans the reads.
pub fn plan_reads<J>(jobs: &mut [(Blob, J)]) -> Vec<Read> {
    let identity = |blob: &Blob| Arc::as_ptr(&blob.source).addr();
    if jobs.iter().any(|(blob, _)| blob.range.is_some()) {
        jobs.sort_by_cached_key(|(blob, _)| (identity(blob), blob.offset()));
    }
    let range = |(blob, _): &(Blob, J)| {
        let (offset, len) = blob.range?;
        Some((identity(blob), offset..offset.checked_add(len)?))
    };
    let group = |reach| coalesce(jobs.iter().map(range), reach);
    let groups = if jobs.iter().any(|(blob, _)| blob.source.is_remote()) {
        let wanted = jobs.iter().filter_map(|(blob, _)| Some(blob.range?.1)).fold(0, u64::saturating_add);
        let size = (wanted / (MOST_REQUESTS as u64 / 2)).clamp(*REMOTE_SIZES.start(), *REMOTE_SIZES.end());
        let plans = REMOTE_GAPS.into_iter().map(|gap| group(Reach { gap, size }));
        plans.min_by_key(|groups| remote_cost(groups)).unwrap_or_default()
    } else {
        group(LOCAL)
    };
    let read = |(members, bytes): (Range<usize>, Range<u64>)| {
        let first = &jobs[members.start].0;
        let range =
            if members.len() == 1 { first.range } else { Some((bytes.start, bytes.end - bytes.start)) };
        Read { blob: Blob { range, ..first.clone() }, members }
    };
    groups.into_iter().map(read).collect()
}

fn remote_cost(groups: &[(Range<usize>, Range<u64>)]) -> u64 {
    let round_trips = groups.len().div_ceil(MOST_REQUESTS) as u64;
    let requests = groups.iter().map(|(_, bytes)| (bytes.end - bytes.start).saturating_add(REQUEST_COST));
    requests.fold(round_trips * ROUND_TRIP_COST, u64::saturating_add)
}

/// Calls `consume` with each job and its bytes, which are `None` where the blob is absent.
/// `job_bytes` is about how many decoded bytes one job works on.
pub fn fetch_each<J: Send>(
    mut jobs: Vec<(Blob, J)>,
    job_bytes: u64,
    consume: impl Fn(J, Result<Option<&[u8]>>) -> Result<()> + Sync,
) -> Result<()> {
    let reads = plan_reads(&mut jobs);
    let sequential = reads.iter().any(|read| read.blob.source.access() == Access::Sequential);
    let alone = sequential || job_bytes.saturating_mul(jobs.len() as u64) < WORTH_SHARING;
    let ahead = reads.iter().any(|read| read.blob.source.is_remote()).then(|| Ahead::new(&reads, job_bytes));
    announce_if_cold(&reads);
    let jobs: Vec<_> = jobs.into_iter().map(|(blob, job)| Mutex::new(Some((blob.range, job)))).collect();
    let deliver = |read: &Read, bytes: Result<Option<&[u8]>>| {
        let serve = |n: usize| {
            let Some((range, job)) = lock(&jobs[n]).take() else { return Ok(()) };
            let bytes = bytes.clone().map(|bytes| bytes.map(|bytes| read.share(bytes, range)));
            if ahead.is_some() { runtime::at_work(|| consume(job, bytes)) } else { consume(job, bytes) }
        };
        // A remote read can serve many jobs, and the last one to arrive should not fall to one thread.
        let members = read.members.clone();
        run(members.len(), alone || ahead.is_none(), |n| serve(members.start + n))
    };
    run(reads.len(), alone, |n| match &ahead {
        Some(ahead) => deliver(&reads[n], borrowed(&ahead.take(n).wait())),
        None => deliver(&reads[n], borrowed(&read_local(&reads[n].blob))),
    })
}

/// Whether `count` reads of `wanted` bytes in all, spread over `span`, should be announced. The system
/// reads ahead by itself where they leave few gaps, and does that more cheaply.
pub fn are_cold_and_scattered(source: &Source, count: u64, wanted: u64, span: Range<u64>) -> bool {
    count >= FEWEST_ANNOUNCED
        && wanted < span.end.saturating_sub(span.start) / 4
        && source.is_cold(span.end - 1)
}

fn announce_if_cold(reads: &[Read]) {
    let (Some(Read { blob: first, .. }), Some(Read { blob: last, .. })) = (reads.first(), reads.last())
    else {
        return;
    };
    let Some((offset, len)) = last.range.filter(|_| Arc::ptr_eq(&first.source, &last.source)) else { return };
    let ranges = reads.iter().filter_map(|read| read.blob.range).filter(|&(_, len)| len > 0);
    let wanted = ranges.clone().map(|(_, len)| len).fold(0, u64::saturating_add);
    if are_cold_and_scattered(
        &last.source,
        reads.len() as u64,
        wanted,
        first.offset()..offset.saturating_add(len),
    ) {
        ranges.for_each(|(offset, len)| last.source.announce(offset, len));
    }
}

/// Runs tasks in parallel, or `alone` and in order.
pub fn run(count: usize, alone: bool, task: impl Fn(usize) -> Result<()> + Sync) -> Result<()> {
    if alone { (0..count).try_for_each(task) } else { runtime::for_each(count, task) }
}

fn borrowed<B: std::ops::Deref<Target = [u8]>>(fetched: &Result<Option<B>>) -> Result<Option<&[u8]>> {
    fetched.as_ref().map(Option::as_deref).map_err(Clone::clone)
}

fn read_local(blob: &Blob) -> Result<Option<Scratch>> {
    let read = || {
        let Some((offset, len)) = blob.range else {
            let mut len = 0;
            let mut bytes = Scratch::filled_by(|buffer| blob.source.read_all(buffer).map(|read| len = read))?;
            bytes.truncate(len);
            return Ok(bytes);
        };
        check_range(offset, len, blob.source.len()?)?;
        let mut bytes = Scratch::new(chunk_len(len)?)?;
        blob.source.read_at(offset, &mut bytes)?;
        Ok(bytes)
    };
    blob.unless_absent(read())
}

/// Keeps the reads after the one that is being waited for in flight, within a bound.
struct Ahead<'a> {
    reads: &'a [Read],
    /// Stands for the size of a blob whose range is not known.
    usual_size: u64,
    state: Mutex<InFlight>,
}

#[derive(Default)]
struct InFlight {
    started: usize,
    bytes: u64,
    requests: VecDeque<(usize, Pending<Option<Bytes>>)>,
}

impl<'a> Ahead<'a> {
    fn new(reads: &'a [Read], usual_size: u64) -> Self {
        Self { reads, usual_size, state: Mutex::default() }
    }

    fn size(&self, n: usize) -> u64 {
        self.reads[n].blob.range.map_or(self.usual_size, |(_, len)| len).min(MOST_BYTES_IN_FLIGHT)
    }

    fn take(&self, wanted: usize) -> Pending<Option<Bytes>> {
        let mut state = lock(&self.state);
        while let Some(read) = self.reads.get(state.started) {
            let n = state.started;
            let has_room =
                state.requests.len() < MOST_REQUESTS && state.bytes + self.size(n) <= MOST_BYTES_IN_FLIGHT;
            if n > wanted && !has_room {
                break;
            }
            state.requests.push_back((n, read.blob.fetch()));
            state.bytes += self.size(n);
            state.started += 1;
        }
        state.bytes -= self.size(wanted);
        let position = state.requests.iter().position(|(n, _)| *n == wanted);
        position.and_then(|position| state.requests.remove(position)).expect("each read is taken once").1
    }
}
