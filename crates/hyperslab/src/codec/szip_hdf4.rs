//! HDF4's framing of szip. Since HDF 4.2r1 a stream opens with a byte that says whether coding was
//! given up, and the length of what follows.

use super::input::Input;
use super::{Codec, Szip, copy_into};
use crate::Result;

const FRAMED_OPTION: u32 = 1 << 16;
const NOT_CODED: u8 = 1;

#[derive(Debug)]
pub struct SzipHdf4 {
    coder: Szip,
    framed: bool,
}

impl SzipHdf4 {
    pub fn new(
        options: u32,
        bits_per_pixel: u32,
        pixels_per_block: u32,
        pixels_per_line: u32,
    ) -> Result<Self> {
        let coder = Szip::bare(options, bits_per_pixel, pixels_per_block, pixels_per_line)?;
        Ok(Self { coder, framed: options & FRAMED_OPTION != 0 })
    }
}

impl Codec for SzipHdf4 {
    fn name(&self) -> String {
        self.coder.name()
    }

    fn decode(&self, stored: &[u8], out: &mut [u8]) -> Result<usize> {
        if !self.framed {
            return self.coder.decode(stored, out);
        }
        let mut input = Input(stored);
        let (form, length) = (input.byte()?, input.size_be(4)?);
        let contents = input.take(length)?;
        if form == NOT_CODED { copy_into(contents, out) } else { self.coder.decode(contents, out) }
    }
}
