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
