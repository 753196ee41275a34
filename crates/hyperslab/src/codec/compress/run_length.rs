//! HDF4's two run-length codings. A control byte with its top bit set repeats the next byte, and
//! any other is followed by plain bytes. The codings differ only in what they add to the count.

use crate::Result;
use crate::codec::{Codec, Opening, Progress, Resumable, resumable};

const REPEATS: u8 = 0x80;

#[derive(Clone, Copy, Debug)]
pub struct RunLength {
    shortest_run: usize,
    shortest_literal: usize,
}

impl RunLength {
    /// The coding of compressed elements.
    pub const ELEMENTS: Self = Self { shortest_run: 3, shortest_literal: 1 };
    /// The older coding of 8-bit raster images.
    pub const IMAGES: Self = Self { shortest_run: 0, shortest_literal: 0 };

    fn decoder(self) -> Decoder {
        Decoder { coding: self, left: 0, repeated: None }
    }
}

impl Codec for RunLength {
    fn name(&self) -> String {
        "rle".into()
    }

    fn decode(&self, stored: &[u8], out: &mut [u8]) -> Result<usize> {
        resumable::fill(self.decoder(), stored, out)
    }

    fn resumable(&self, _head: &[u8], _len: usize) -> Result<Option<Opening>> {
        Ok(Some(Opening::new(self.decoder(), 0)))
    }
}

#[derive(Clone)]
struct Decoder {
    coding: RunLength,
    /// The bytes that the present run or literal still has to give.
    left: usize,
    repeated: Option<u8>,
}

impl Resumable for Decoder {
    fn step(&mut self, input: &[u8], out: &mut [u8]) -> Result<Progress> {
        let (mut rest, mut produced) = (input, 0);
        while produced < out.len() {
            let room = &mut out[produced..];
            let mut count = self.left.min(room.len());
            match (self.repeated, rest) {
                (_, &[control @ REPEATS..=u8::MAX, byte, ref tail @ ..]) if count == 0 => {
                    self.left = usize::from(control - REPEATS) + self.coding.shortest_run;
                    (self.repeated, rest) = (Some(byte), tail);
                }
                (_, &[control @ 0..REPEATS, ref tail @ ..]) if count == 0 => {
                    self.left = usize::from(control) + self.coding.shortest_literal;
                    (self.repeated, rest) = (None, tail);
                }
                (Some(byte), _) if count > 0 => room[..count].fill(byte),
                (None, [_, ..]) if count > 0 => {
                    count = count.min(rest.len());
                    room[..count].copy_from_slice(&rest[..count]);
                    rest = &rest[count..];
                }
                _ => break,
            }
            self.left -= count;
            produced += count;
        }
        Ok(Progress { consumed: input.len() - rest.len(), produced })
    }

    fn fork(&self) -> Box<dyn Resumable> {
        Box::new(self.clone())
    }
}
