//! Decoding that can stop and go on, for streams that are too long to hold.

use std::ops::Range;

use super::input::cut_off;
use crate::Result;
use crate::model::zeroed_vec;

/// How a stream is decoded piece by piece.
pub struct Opening {
    pub decoder: Box<dyn Resumable>,
    /// The part of the stream that the decoder reads, if there is a frame around it.
    pub coded: Option<Range<u64>>,
    /// If more than one, the decoder gives the first byte of every element, then the second, and so on.
    pub planes: usize,
    /// A step is offered at least this much input, or all that is left.
    pub least_input: usize,
    /// The memory that a fork takes.
    pub state_size: usize,
}

impl Opening {
    /// For a decoder that needs only a few bytes to make a step, and holds `heap` bytes beside its own.
    pub fn new<D: Resumable + 'static>(decoder: D, heap: usize) -> Self {
        let state_size = size_of::<D>() + heap;
        Self { decoder: Box::new(decoder), coded: None, planes: 1, least_input: 16, state_size }
    }

    /// For `len` bytes that are coded in units, such as scanlines, of which only the last may be shorter
    /// than `unit`. `decode` fills one from at most `longest_code` bytes, and says how many it consumed.
    pub fn by_units(
        len: usize,
        unit: usize,
        longest_code: usize,
        decode: impl FnMut(&[u8], &mut [u8]) -> Result<usize> + Clone + Send + 'static,
    ) -> Result<Self> {
        let unit = zeroed_vec(unit.min(len))?;
        let heap = unit.len();
        let decoder = Units { decode, longest_code, left: len, given: unit.len(), unit };
        Ok(Self { least_input: longest_code, ..Self::new(decoder, heap) })
    }
}

/// What one step did, in bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Progress {
    pub consumed: usize,
    pub produced: usize,
}

/// A decoder and its place in a stream.
pub trait Resumable: Send {
    /// Decodes until `out` is full or `input` gives no more. Input that was not consumed is offered
    /// again. Pieces of `out` end at multiples of eight bytes, or at the end of the stream.
    fn step(&mut self, input: &[u8], out: &mut [u8]) -> Result<Progress>;

    /// Whether a checksum follows the last byte of output, and has not been verified yet.
    fn awaits_checksum(&self) -> bool {
        false
    }

    /// A decoder that goes on from the same place.
    fn fork(&self) -> Box<dyn Resumable>;
}

/// Fills `out` from a stream that does not mark its own end.
pub fn fill(mut decoder: impl Resumable, stored: &[u8], out: &mut [u8]) -> Result<usize> {
    let produced = decoder.step(stored, out)?.produced;
    if produced == out.len() { Ok(produced) } else { Err(cut_off()) }
}

#[derive(Clone)]
struct Units<F> {
    decode: F,
    longest_code: usize,
    /// The bytes of the units that are still to be decoded.
    left: usize,
    /// The last one, and how much of it was handed out.
    unit: Vec<u8>,
    given: usize,
}

impl<F: FnMut(&[u8], &mut [u8]) -> Result<usize> + Clone + Send + 'static> Resumable for Units<F> {
    fn step(&mut self, input: &[u8], out: &mut [u8]) -> Result<Progress> {
        let (mut consumed, mut produced) = (0, 0);
        loop {
            let count = (self.unit.len() - self.given).min(out.len() - produced);
            out[produced..][..count].copy_from_slice(&self.unit[self.given..][..count]);
            (self.given, produced) = (self.given + count, produced + count);
            let may_run_short = consumed > 0 && input.len() - consumed < self.longest_code;
            if produced == out.len() || self.left == 0 || may_run_short {
                return Ok(Progress { consumed, produced });
            }
            self.unit.truncate(self.left);
            consumed += (self.decode)(&input[consumed..], &mut self.unit)?;
            (self.left, self.given) = (self.left - self.unit.len(), 0);
        }
    }

    fn fork(&self) -> Box<dyn Resumable> {
        Box::new(self.clone())
    }
}

#[cfg(test)]
mod tests {
    use super::super::{BitField, Codec, Deflate, Imcomp, RunLength, SkippingHuffman, Szip, planes};
    use super::Opening;

    /// Any bytes are a valid stream for most of these coders, so noise tries all of their paths.
    #[test]
    fn small_steps_and_forks_give_what_one_step_gives() {
        let mut rng = fastrand::Rng::with_seed(1);
        let noise: Vec<u8> = (0..20_000).map(|_| rng.u8(..)).collect();
        let coded = |codec: &dyn Codec| {
            let plain: Vec<u8> = (0..8000).map(|at| noise[at % 500] & [0, 3, 255][at / 700 % 3]).collect();
            let mut stored = Vec::new();
            codec.encode(&plain, &mut stored).unwrap();
            stored
        };
        let szip = [(16, 16, 70), (32, 32, 64), (32, 64, 9)]
            .map(|(options, bits, line)| Szip::bare(options, bits, 8, line).unwrap());
        let cases: [(&dyn Codec, &[u8]); 9] = [
            (&RunLength::ELEMENTS, &noise),
            (&RunLength::IMAGES, &noise),
            (&SkippingHuffman::new(3).unwrap(), &noise),
            (&BitField::new(8, 61, 59, true, true).unwrap(), &noise),
            (&Imcomp::new(80, 100).unwrap(), &noise),
            (&Deflate::zlib(6), &coded(&Deflate::zlib(6))),
            (&szip[0], &coded(&szip[0])),
            (&szip[1], &coded(&szip[1])),
            (&szip[2], &coded(&szip[2])),
        ];
        for (codec, stored) in cases {
            let (mut whole, mut pieces, mut joined) = (vec![0; 8000], vec![0; 8000], vec![0; 8000]);
            codec.decode(stored, &mut whole).unwrap();
            let Opening { mut decoder, planes, least_input, .. } =
                codec.resumable(stored, 8000).unwrap().unwrap();
            let mut consumed = 0;
            for mut piece in pieces.chunks_mut(40) {
                decoder = decoder.fork();
                while !piece.is_empty() {
                    let input = &stored[consumed..stored.len().min(consumed + least_input + rng.usize(..20))];
                    let progress = decoder.step(input, piece).unwrap();
                    consumed += progress.consumed;
                    piece = &mut piece[progress.produced..];
                }
            }
            planes::unshuffle(&pieces, planes, &mut joined);
            assert!(joined == whole, "{codec:?}");
            assert!(codec.decode(&stored[..20], &mut whole).is_err(), "{codec:?}");
        }
    }
}
