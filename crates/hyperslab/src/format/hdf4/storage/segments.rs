//! What a codec decodes from one long stream, by position and in bounded memory.
//!
//! The decoded bytes are cut into segments. The decoder's state is saved at the start of each one
//! that it reaches, and the last few segments are kept. So rows cost one pass in all, forwards or
//! backwards, and a jump to a place that was passed before costs one segment. A checksum is
//! verified when the last segment is decoded.

use std::collections::VecDeque;

use bytes::Bytes;

use crate::Result;
use crate::codec::{Opening, Progress, Resumable};
use crate::runtime::check_interrupt;
use crate::store::{Blob, check_range};

const SHORTEST_SEGMENT: u64 = 256 << 10;
/// What the saved states may take. It is enough for 256 inflaters.
const SAVED_BYTES: usize = 11 << 20;
const FEWEST_STATES: usize = 32;
/// A row may lie across two segments.
const KEPT_PER_LANE: usize = 2;
/// How many coded bytes are read at a time.
const LOCAL_WINDOW: u64 = 128 << 10;
const REMOTE_WINDOW: u64 = 8 << 20;

pub struct Segments {
    input: Window,
    len: u64,
    segment_len: u64,
    /// One for each segment that was reached.
    starts: Vec<Place>,
    /// Segments and their numbers, the latest last.
    kept: VecDeque<(u64, Vec<u8>)>,
    most_kept: usize,
}

struct Place {
    decoder: Box<dyn Resumable>,
    consumed: u64,
}

/// The coded bytes, and those of them that were read last.
struct Window {
    coded: Blob,
    least_input: u64,
    start: u64,
    bytes: Bytes,
}

impl Segments {
    /// `lanes` is the number of places, far apart, that a reader moves along together.
    pub fn new(opening: Opening, mut coded: Blob, len: u64, lanes: usize) -> Result<Self> {
        if let Some(part) = opening.coded {
            check_range(part.start, part.end - part.start, coded.len()?)?;
            coded = Blob::range(&coded.source, coded.offset() + part.start, part.end - part.start);
        }
        let states = (SAVED_BYTES / opening.state_size).max(FEWEST_STATES);
        Ok(Self {
            input: Window { coded, least_input: opening.least_input as u64, start: 0, bytes: Bytes::new() },
            len,
            segment_len: len.div_ceil(states as u64).max(1).next_multiple_of(SHORTEST_SEGMENT),
            starts: vec![Place { decoder: opening.decoder, consumed: 0 }],
            kept: VecDeque::new(),
            most_kept: KEPT_PER_LANE * lanes,
        })
    }

    /// Fills `out` from a range that lies inside the decoded bytes.
    pub fn read_at(&mut self, mut offset: u64, mut out: &mut [u8]) -> Result<()> {
        while !out.is_empty() {
            let (number, skipped) = (offset / self.segment_len, offset % self.segment_len);
            let bytes = &self.segment(number)?[skipped as usize..];
            let (part, rest) = out.split_at_mut(bytes.len().min(out.len()));
            part.copy_from_slice(&bytes[..part.len()]);
            (offset, out) = (offset + part.len() as u64, rest);
        }
        Ok(())
    }

    fn segment(&mut self, number: u64) -> Result<&[u8]> {
        let position = self.kept.iter().position(|(kept, _)| *kept == number);
        let segment = match position.and_then(|position| self.kept.remove(position)) {
            Some((_, segment)) => segment,
            None => self.decode_up_to(number)?,
        };
        self.kept.push_back((number, segment));
        Ok(&self.kept[self.kept.len() - 1].1)
    }

    /// Decodes segment `wanted`, after those before it that were never reached.
    fn decode_up_to(&mut self, wanted: u64) -> Result<Vec<u8>> {
        let oldest = if self.kept.len() < self.most_kept { None } else { self.kept.pop_front() };
        let mut segment = oldest.map(|(_, segment)| segment).unwrap_or_default();
        for number in wanted.min(self.starts.len() as u64 - 1)..=wanted {
            check_interrupt()?;
            let (start, left) = (&self.starts[number as usize], self.len - number * self.segment_len);
            let mut place = Place { decoder: start.decoder.fork(), consumed: start.consumed };
            segment.resize(left.min(self.segment_len) as usize, 0);
            place.fill(&mut self.input, &mut segment)?;
            if left <= self.segment_len {
                place.verify_end(&mut self.input)?;
            } else if number + 1 == self.starts.len() as u64 {
                self.starts.push(place);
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
        if position < self.start || (position + self.least_input).min(len) > end {
            let source = &self.coded.source;
            let window = if source.is_remote() { REMOTE_WINDOW } else { LOCAL_WINDOW };
            self.bytes = source
                .read(self.coded.offset() + position, window.max(4 * self.least_input).min(len - position))?;
            self.start = position;
        }
        Ok(&self.bytes[(position - self.start) as usize..])
    }
}
