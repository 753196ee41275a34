//! HDF4's IMCOMP coding of 8-bit images. Each square of 4 by 4 pixels has two colours, and one bit
//! a pixel that chooses between them.

use crate::Result;
use crate::codec::input::Input;
use crate::codec::{Codec, Opening};

const SIDE: usize = 4;

#[derive(Clone, Copy, Debug)]
pub struct Imcomp {
    width: usize,
}

impl Imcomp {
    pub fn new(height: u64, width: u64) -> Result<Self> {
        let whole = |length: u64| length > 0 && length.is_multiple_of(SIDE as u64);
        ensure!(
            whole(height) && whole(width),
            Unsupported,
            "IMCOMP needs sides that are multiples of {SIDE}"
        );
        Ok(Self { width: width as usize })
    }
}

impl Codec for Imcomp {
    fn name(&self) -> String {
        "imcomp".into()
    }

    fn decode(&self, stored: &[u8], out: &mut [u8]) -> Result<usize> {
        let (mut input, mut length) = (Input(stored), 0);
        for band in out.chunks_exact_mut(self.width.saturating_mul(SIDE)) {
            for left in (0..self.width).step_by(SIDE) {
                let [upper, lower, set, clear] = input.array()?;
                let choices = u16::from_be_bytes([upper, lower]);
                for pixel in 0..SIDE * SIDE {
                    let is_set = choices << pixel & 0x8000 != 0;
                    band[pixel / SIDE * self.width + left + pixel % SIDE] = if is_set { set } else { clear };
                }
            }
            length += band.len();
        }
        Ok(length)
    }

    /// A band of four rows takes as many bytes as one row has.
    fn resumable(&self, _head: &[u8], len: usize) -> Result<Option<Opening>> {
        let (coding, width) = (*self, self.width);
        let band = move |input: &[u8], out: &mut [u8]| coding.decode(input, out).map(|_| width);
        Opening::by_units(len, width.saturating_mul(SIDE), width, band).map(Some)
    }
}
