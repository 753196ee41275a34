//! A compressed element as a source of its decoded bytes.
//!
//! Nothing is read before the first use. A codec that cannot resume is then decoded whole, and held.

use std::sync::{Arc, Mutex};

use super::head;
use super::segments::Segments;
use crate::Result;
use crate::codec::planes::unshuffle;
use crate::codec::{Codec, Pipeline};
use crate::model::zeroed_vec;
use crate::runtime::{Claim, PerProcess, Turns, lock};
use crate::store::{Access, Blob, ByteSource, Source, check_range};

/// How much of its stream a codec is shown before it resumes.
const HEAD: u64 = 16;
/// How many bytes are joined from planes at a time.
const PIECE: usize = 256 << 10;

pub struct Stream {
    codec: Arc<dyn Codec>,
    coded: Blob,
    len: u64,
    lanes: usize,
    /// Decoding takes long, so it is done in turns.
    decoded: PerProcess<(Turns, Mutex<Option<Decoded>>)>,
}

enum Decoded {
    Whole(Vec<u8>),
    Elements(Segments),
    /// With the number of byte planes, each of which runs through all elements.
    Planes(Segments, usize),
}

impl Stream {
    /// The `len` bytes that `coded` decodes to, for a reader who moves along `lanes` places together.
    pub fn blob(codec: Arc<dyn Codec>, coded: Blob, len: u64, lanes: usize) -> Blob {
        let stream = Self { codec, coded, len, lanes, decoded: PerProcess::new() };
        Blob::range(&(Arc::new(stream) as Source), 0, len)
    }

    fn open(&self) -> Result<Decoded> {
        let (coded, len) = (self.coded.clone(), self.len);
        let head = head(Some(&coded), coded.len()?.min(HEAD))?;
        let Some(opening) = self.named(self.codec.resumable(&head, len as usize))? else {
            let (coded, mut whole) = (coded.fetch().wait()?.unwrap_or_default(), zeroed_vec(len as usize)?);
            Pipeline::new(vec![self.codec.clone()]).decode(&coded, 0, &mut whole)?;
            return Ok(Decoded::Whole(whole));
        };
        let planes = opening.planes;
        let segments = self.named(Segments::new(opening, coded, len, self.lanes * planes))?;
        Ok(if planes == 1 { Decoded::Elements(segments) } else { Decoded::Planes(segments, planes) })
    }

    fn join_planes(&self, segments: &mut Segments, width: usize, offset: u64, out: &mut [u8]) -> Result<()> {
        let (mut planes, mut elements) = (Vec::new(), Vec::new());
        for (offset, piece) in (offset..).step_by(PIECE).zip(out.chunks_mut(PIECE)) {
            let (first, skipped) = (offset / width as u64, (offset % width as u64) as usize);
            let count = (skipped + piece.len()).div_ceil(width);
            planes.resize(count * width, 0);
            elements.resize(count * width, 0);
            for (number, plane) in (0..).zip(planes.chunks_mut(count)) {
                segments.read_at(number * (self.len / width as u64) + first, plane)?;
            }
            unshuffle(&planes, width, &mut elements);
            piece.copy_from_slice(&elements[skipped..][..piece.len()]);
        }
        Ok(())
    }

    fn named<T>(&self, result: Result<T>) -> Result<T> {
        result.map_err(|error| error.at(self.codec.name()))
    }
}

impl ByteSource for Stream {
    fn name(&self) -> &str {
        "<compressed stream>"
    }

    fn len(&self) -> Result<u64> {
        Ok(self.len)
    }

    fn confirm(&self) -> Result<()> {
        self.coded.source.confirm()
    }

    fn access(&self) -> Access {
        Access::Sequential
    }

    fn read_at(&self, offset: u64, out: &mut [u8]) -> Result<()> {
        check_range(offset, out.len() as u64, self.len)?;
        let (turns, decoded) = self.decoded.get();
        let _turn = turns.take(Claim::All)?;
        let mut decoded = lock(decoded);
        let decoded = match &mut *decoded {
            Some(decoded) => decoded,
            unopened => unopened.insert(self.open()?),
        };
        match decoded {
            Decoded::Whole(whole) => {
                out.copy_from_slice(&whole[offset as usize..][..out.len()]);
                Ok(())
            }
            Decoded::Elements(segments) => self.named(segments.read_at(offset, out)),
            Decoded::Planes(segments, width) => self.named(self.join_planes(segments, *width, offset, out)),
        }
    }
}
