//! Decoding that can stop and go on, for streams that are too long to hold.

use super::input::cut_off;
use crate::Result;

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

#[cfg(test)]
mod tests {
    use super::super::{BitField, Codec, Deflate, RunLength, SkippingHuffman};

    /// Any bytes are a valid stream for these coders, so noise tries all of their paths.
    #[test]
    fn small_steps_and_forks_give_what_one_step_gives() {
        let mut rng = fastrand::Rng::with_seed(1);
        let noise: Vec<u8> = (0..20_000).map(|_| rng.u8(..)).collect();
        let mut deflated = Vec::new();
        Deflate::zlib(6).encode(&noise[..500].repeat(16), &mut deflated).unwrap();
        let cases: [(&dyn Codec, &[u8]); 5] = [
            (&RunLength::ELEMENTS, &noise),
            (&RunLength::IMAGES, &noise),
            (&SkippingHuffman::new(3).unwrap(), &noise),
            (&BitField::new(8, 61, 59, true, true).unwrap(), &noise),
            (&Deflate::zlib(6), &deflated),
        ];
        for (codec, stored) in cases {
            let (mut whole, mut pieces) = (vec![0; 8000], vec![0; 8000]);
            codec.decode(stored, &mut whole).unwrap();
            let (mut decoder, mut consumed) = (codec.resumable().unwrap(), 0);
            for mut piece in pieces.chunks_mut(40) {
                decoder = decoder.fork();
                while !piece.is_empty() {
                    let input = &stored[consumed..stored.len().min(consumed + rng.usize(1..20))];
                    let progress = decoder.step(input, piece).unwrap();
                    consumed += progress.consumed;
                    piece = &mut piece[progress.produced..];
                }
            }
            assert!(pieces == whole, "{codec:?}");
            assert!(codec.decode(&stored[..20], &mut whole).is_err(), "{codec:?}");
        }
    }
}
