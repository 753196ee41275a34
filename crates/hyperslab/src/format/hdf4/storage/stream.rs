//! A compressed element, read by position in bounded memory.
//!
//! The decoded bytes are cut into segments. The decoder's state is saved at the start of each one
//! that it reaches, and the last few segments are kept. So rows cost one pass in all, forwards or
//! backwards, and a jump to a place that was passed before costs one segment. A codec that cannot
//! resume has one segment. A checksum is verified when the last segment is decoded.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use bytes::Bytes;

use crate::Result;
use crate::codec::{Codec, Pipeline, Progress, Resumable};
use crate::model::zeroed_vec;
use crate::runtime::{check_interrupt, lock};
use crate::store::{Access, Blob, ByteSource, Source, check_range};

const SHORTEST_SEGMENT: u64 = 256 << 10;
/// A saved inflater takes 43 KB, and the longest element has 4 GiB.
const MOST_SEGMENTS: u64 = 256;
/// A row may lie across two.
const KEPT_SEGMENTS: usize = 2;
/// How many coded bytes are read at a time.
const LOCAL_WINDOW: u64 = 128 << 10;
const REMOTE_WINDOW: u64 = 8 << 20;
/// More than any decoder needs to make a step.
const LEAST_INPUT: usize = 16;

pub struct Stream {
    codec: Arc<dyn Codec>,
    len: u64,
    state: Mutex<State>,
}

struct State {
    input: Window,
    segment_len: u64,
    /// One for each segment that was reached, or none if the codec cannot resume.
    starts: Vec<Place>,
    /// Segments and their numbers, the latest last.
    kept: VecDeque<(u64, Vec<u8>)>,
}

struct Place {
    decoder: Box<dyn Resumable>,
    consumed: u64,
}

/// The coded bytes, and those of them that were read last.
struct Window {
    coded: Blob,
    start: u64,
    bytes: Bytes,
}

impl Stream {
    /// The `len` bytes that `coded` decodes to.
    pub fn blob(codec: Arc<dyn Codec>, coded: Blob, len: u64) -> Blob {
        let starts = Vec::from_iter(codec.resumable().map(|decoder| Place { decoder, consumed: 0 }));
        let segments = if starts.is_empty() { 1 } else { MOST_SEGMENTS };
        let segment_len = len.div_ceil(segments).max(1).next_multiple_of(SHORTEST_SEGMENT);
        let input = Window { coded, start: 0, bytes: Bytes::new() };
        let state = Mutex::new(State { input, segment_len, starts, kept: VecDeque::new() });
        Blob::range(&(Arc::new(Self { codec, len, state }) as Source), 0, len)
    }

    fn segment<'a>(&self, state: &'a mut State, number: u64) -> Result<&'a [u8]> {
        let position = state.kept.iter().position(|(kept, _)| *kept == number);
        let segment = match position.and_then(|position| state.kept.remove(position)) {
            Some((_, segment)) => segment,
            None if state.starts.is_empty() => self.decode_whole(&state.input.coded)?,
            None => self.decode_up_to(state, number).map_err(|error| error.at(self.codec.name()))?,
        };
        state.kept.push_back((number, segment));
        Ok(&state.kept[state.kept.len() - 1].1)
    }

    fn decode_whole(&self, coded: &Blob) -> Result<Vec<u8>> {
        let coded = coded.fetch().wait()?.unwrap_or_default();
        let mut decoded = zeroed_vec(self.len as usize)?;
        Pipeline::new(vec![self.codec.clone()]).decode(&coded, 0, &mut decoded)?;
        Ok(decoded)
    }

    /// Decodes segment `wanted`, after those before it that were never reached.
    fn decode_up_to(&self, state: &mut State, wanted: u64) -> Result<Vec<u8>> {
        let oldest = if state.kept.len() < KEPT_SEGMENTS { None } else { state.kept.pop_front() };
        let mut segment = oldest.map(|(_, segment)| segment).unwrap_or_default();
        for number in wanted.min(state.starts.len() as u64 - 1)..=wanted {
            check_interrupt()?;
            let (start, left) = (&state.starts[number as usize], self.len - number * state.segment_len);
            let mut place = Place { decoder: start.decoder.fork(), consumed: start.consumed };
            segment.resize(left.min(state.segment_len) as usize, 0);
            place.fill(&mut state.input, &mut segment)?;
            if left <= state.segment_len {
                place.verify_end(&mut state.input)?;
            } else if number + 1 == state.starts.len() as u64 {
                state.starts.push(place);
            }
        }
        Ok(segment)
    }
}

impl Place {
    fn fill(&mut self, input: &mut Window, mut out: &mut [u8]) -> Result<()> {
        while !out.is_empty() {
            let produced = self.step(input, out)?;
            out = &mut out[produced..];
        }
        Ok(())
    }

    fn verify_end(&mut self, input: &mut Window) -> Result<()> {
        while self.decoder.awaits_checksum() {
            ensure!(
                self.step(input, &mut [0])? == 0,
                Corrupt,
                "the data decodes to more bytes than expected"
            );
        }
        Ok(())
    }

    fn step(&mut self, input: &mut Window, out: &mut [u8]) -> Result<usize> {
        let awaited = self.decoder.awaits_checksum();
        let progress = self.decoder.step(input.from(self.consumed)?, out)?;
        let moved = progress != Progress::default() || awaited != self.decoder.awaits_checksum();
        ensure!(moved, Corrupt, "the compressed data ends early");
        self.consumed += progress.consumed as u64;
        Ok(progress.produced)
    }
}

impl Window {
    fn from(&mut self, position: u64) -> Result<&[u8]> {
        let (end, len) = (self.start + self.bytes.len() as u64, self.coded.len()?);
        if position < self.start || (position + LEAST_INPUT as u64).min(len) > end {
            let source = &self.coded.source;
            let window = if source.is_remote() { REMOTE_WINDOW } else { LOCAL_WINDOW };
            self.bytes = source.read(self.coded.offset() + position, window.min(len - position))?;
            self.start = position;
        }
        Ok(&self.bytes[(position - self.start) as usize..])
    }
}

impl ByteSource for Stream {
    fn name(&self) -> &str {
        "<compressed stream>"
    }

    fn len(&self) -> Result<u64> {
        Ok(self.len)
    }

    fn access(&self) -> Access {
        Access::Sequential
    }

    fn read_at(&self, mut offset: u64, mut out: &mut [u8]) -> Result<()> {
        check_range(offset, out.len() as u64, self.len)?;
        let mut state = lock(&self.state);
        while !out.is_empty() {
            let (number, skipped) = (offset / state.segment_len, offset % state.segment_len);
            let bytes = &self.segment(&mut state, number)?[skipped as usize..];
            let (part, rest) = out.split_at_mut(bytes.len().min(out.len()));
            part.copy_from_slice(&bytes[..part.len()]);
            (offset, out) = (offset + part.len() as u64, rest);
        }
        Ok(())
    }
}
