//! The header of a blosc chunk: 16 bytes in version 1, and 32 in version 2.

use smallvec::SmallVec;

use super::filter::Filter;
use crate::Result;
use crate::codec::compress::block::Block;
use crate::codec::input::Input;

pub const SIZE: usize = 16;
const EXTENDED_SIZE: usize = 32;
/// The format number that blosc 1 writes. Blosc 2 writes higher ones.
pub const BLOSC1_FORMAT: u8 = 2;
const ALPHA_FORMAT: u8 = 3;
const NEWEST_FORMAT: u8 = 6;

pub const BYTE_SHUFFLE: u8 = 1;
pub const COPIED: u8 = 2;
pub const BIT_SHUFFLE: u8 = 4;
const DELTA: u8 = 8;
pub const UNSPLIT: u8 = 16;
pub const COMPRESSOR_SHIFT: u8 = 5;
/// Both shuffles at once announce the longer header.
const EXTENDED: u8 = BYTE_SHUFFLE | BIT_SHUFFLE;
/// The bits of the last header byte that mark a dictionary, a lazy chunk or instrumentation.
const UNSUPPORTED_FEATURES: u8 = 0x89;

/// Whether blosc 1 may store each byte plane of a block as a stream of its own.
pub fn splittable(width: usize, block_size: usize) -> bool {
    width <= 16 && block_size / width >= 128
}

pub struct Header {
    pub size: usize,
    pub blosc2: bool,
    pub flags: u8,
    pub width: usize,
    pub decoded_size: usize,
    pub block_size: usize,
    pub stored_size: usize,
    /// In the order in which the writer applied them.
    pub filters: SmallVec<[Filter; 2]>,
    /// The code of a chunk that repeats one value, or 0.
    pub special: u8,
}

impl Header {
    pub fn parse(stored: &[u8]) -> Result<Self> {
        let mut input = Input(stored);
        let [format, _, flags, width] = input.array()?;
        ensure!(
            (1..=NEWEST_FORMAT).contains(&format),
            Corrupt,
            "the header has the unknown version {format}"
        );
        ensure!(width > 0, Corrupt, "the header's element size is zero");
        let mut header = Self {
            size: SIZE,
            blosc2: format > BLOSC1_FORMAT,
            flags,
            width: width.into(),
            decoded_size: input.size_le()?,
            block_size: input.size_le()?,
            stored_size: input.size_le()?,
            filters: SmallVec::new(),
            special: 0,
        };
        if header.blosc2 && flags & EXTENDED == EXTENDED {
            header.extend(format, input)?;
        } else {
            ensure!(
                flags & EXTENDED != EXTENDED && flags & DELTA == 0,
                Corrupt,
                "the header has unknown flags"
            );
            if flags & BYTE_SHUFFLE != 0 && width > 1 {
                header.filters.push(Filter::Shuffle { width: header.width });
            } else if flags & BIT_SHUFFLE != 0 {
                header.filters.push(Filter::BitShuffle { whole_groups_only: !header.blosc2 });
            }
        }
        Ok(header)
    }

    fn extend(&mut self, format: u8, mut input: Input) -> Result<()> {
        let (codes, _, arguments) = (input.array::<6>()?, input.take(2)?, input.array::<6>()?);
        let [layout, features] = input.array()?;
        ensure!(
            layout == 0 && features & UNSUPPORTED_FEATURES == 0,
            Unsupported,
            "blosc2 chunks with dictionaries or blocks of varying length are not supported"
        );
        self.size = EXTENDED_SIZE;
        self.special = features >> 4 & 7;
        // Early releases left the sixth slot uninitialised.
        let slots = if format == ALPHA_FORMAT { 5 } else { 6 };
        for (code, argument) in codes.into_iter().zip(arguments).take(slots) {
            self.filters.extend(Filter::from_code(code, argument, self.width)?);
        }
        let late_delta = self.filters.iter().skip(1).any(|filter| *filter == Filter::Delta);
        ensure!(!late_delta, Unsupported, "blosc2's delta filter is supported only as the first filter");
        Ok(())
    }

    pub fn compressor(&self) -> Result<Block> {
        Ok(match self.flags >> COMPRESSOR_SHIFT {
            0 => Block::BloscLz,
            1 => Block::LZ4,
            2 => Block::Snappy,
            3 => Block::Zlib { level: 0 },
            4 => Block::Zstd { level: 0 },
            other => bail!(Unsupported, "blosc's compressor {other}, a plug-in, is not supported"),
        })
    }

    /// The streams in a block of `length` bytes. A short last block is never split.
    pub fn streams(&self, length: usize) -> usize {
        let split = self.flags & UNSPLIT == 0 && length == self.block_size;
        if split && (self.blosc2 || splittable(self.width, length)) { self.width } else { 1 }
    }
}
