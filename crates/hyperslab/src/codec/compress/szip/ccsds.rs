//! The Rice coder as CCSDS defines it and GRIB uses it: one stream of samples, without szip's planes.

use super::{Coding, LARGEST_BLOCK, MOST_BLOCKS_PER_LINE, decode};
use crate::Result;
use crate::codec::bits::BitReader;

// The options, as libaec numbers them. The others only say how samples lie in memory.
const SIGNED: u8 = 1;
const PREDICTS: u8 = 8;
const RESTRICTED: u8 = 16;
const PADDED: u8 = 32;

#[derive(Clone, Copy, Debug)]
pub struct Ccsds {
    pub bits: u32,
    pub options: u8,
    /// The samples of a block, and the blocks from one reference sample to the next.
    pub block: usize,
    pub interval: usize,
}

impl Ccsds {
    /// Hands `count` samples to `consume`, an interval at a time.
    pub fn decode(
        self,
        stream: &[u8],
        count: usize,
        mut consume: impl FnMut(&[u32]) -> Result<()>,
    ) -> Result<()> {
        let Self { bits, options, block, interval } = self;
        ensure!(
            (1..=32).contains(&bits)
                && (2..=LARGEST_BLOCK as usize).contains(&block)
                && block.is_multiple_of(2)
                && (1..=MOST_BLOCKS_PER_LINE as usize).contains(&interval),
            Corrupt,
            "CCSDS cannot have {bits}-bit samples in blocks of {block} and intervals of {interval}"
        );
        let is_usual = options & SIGNED == 0 && (options & RESTRICTED == 0 || bits > 4);
        ensure!(is_usual, Unsupported, "CCSDS with signed samples or restricted options is not supported");
        let coding = Coding { bits, block, predicts: options & PREDICTS != 0 };
        let (mut reader, mut samples) = (BitReader::new(stream), vec![0; block * interval]);
        for done in (0..count).step_by(samples.len()) {
            let wanted = samples.len().min(count - done);
            decode::line(coding, &mut reader, wanted, &mut samples)?;
            consume(&samples[..wanted])?;
            if options & PADDED != 0 {
                reader.read((reader.position().wrapping_neg() % 8) as u32)?;
            }
        }
        Ok(())
    }
}
