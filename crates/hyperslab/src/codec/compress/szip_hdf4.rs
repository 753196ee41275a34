//! HDF4's framing of szip. Since HDF 4.2r1 a stream opens with a byte that says whether coding was
//! given up, and the length of what follows.

use crate::Result;
use crate::codec::input::Input;
use crate::codec::{Codec, Opening, Szip, copy_into};

const FRAMED_OPTION: u32 = 1 << 16;
const NOT_CODED: u8 = 1;
const FRAME_HEADER: u64 = 5;
/// How many bytes that were not coded are copied at a time.
const PLAIN_UNIT: usize = 4096;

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
        let (is_coded, length) = read_frame(&mut input)?;
        let contents = input.take(length)?;
        if is_coded { self.coder.decode(contents, out) } else { copy_into(contents, out) }
    }

    fn resumable(&self, head: &[u8], len: usize) -> Result<Option<Opening>> {
        if !self.framed {
            return self.coder.resumable(head, len);
        }
        let (is_coded, length) = read_frame(&mut Input(head))?;
        let copy = |input: &[u8], out: &mut [u8]| copy_into(Input(input).take(out.len())?, out);
        let opening = match is_coded {
            true => self.coder.resumable(&[], len)?,
            false => Some(Opening::by_units(len, PLAIN_UNIT, PLAIN_UNIT, copy)?),
        };
        Ok(opening
            .map(|opening| Opening { coded: Some(FRAME_HEADER..FRAME_HEADER + length as u64), ..opening }))
    }
}

/// Whether what follows is coded, and its length.
fn read_frame(input: &mut Input) -> Result<(bool, usize)> {
    Ok((input.byte()? != NOT_CODED, input.size_be(4)?))
}
