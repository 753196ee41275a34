//! Szip: the adaptive Rice coding of CCSDS 121.0-B, arranged as the szip library does it.
//!
//! Pixels of 32 and 64 bits are split into byte planes and coded as bytes. Each scanline is padded
//! to whole blocks and coded by itself, with one reference sample if there is a predictor.

mod ccsds;
mod decode;
mod encode;

pub use ccsds::Ccsds;

use super::block::size_field;
use crate::Result;
use crate::codec::bits::{BitReader, BitWriter, low_bits};
use crate::codec::input::Input;
use crate::codec::planes::{shuffle, unshuffle};
use crate::codec::scratch::Scratch;
use crate::codec::{Codec, Opening, room};

const BIG_ENDIAN_OPTION: u32 = 16;
const PREDICTOR_OPTION: u32 = 32;
const LARGEST_BLOCK: u32 = 256;
const MOST_BLOCKS_PER_LINE: u32 = 4096;

/// A run of zero blocks ends with its segment of this many blocks.
const SEGMENT: usize = 64;
/// The count that stands for a run to the end of the segment or line.
const REST_OF_SEGMENT: u64 = 4;

/// The parameters of the Rice coder.
#[derive(Clone, Copy, Debug)]
struct Coding {
    /// Bits in a sample: 1 to 32.
    bits: u32,
    /// Samples in a block: even, and not zero.
    block: usize,
    predicts: bool,
}

impl Coding {
    /// The width of the code that starts each block.
    fn option_bits(self) -> u32 {
        self.bits.next_power_of_two().ilog2().max(3)
    }

    fn uncompressed_option(self) -> u64 {
        low_bits(self.option_bits())
    }

    fn largest(self) -> u32 {
        low_bits(self.bits) as u32
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Szip {
    coding: Coding,
    line: usize,
    /// The byte planes that a pixel is split into.
    planes: usize,
    big_endian: bool,
    sized: bool,
}

impl Szip {
    /// A bare stream, which does not know its size: decoding fills all the room it is given.
    pub fn bare(
        options: u32,
        bits_per_pixel: u32,
        pixels_per_block: u32,
        pixels_per_line: u32,
    ) -> Result<Self> {
        ensure!(
            matches!(bits_per_pixel, 1..=32 | 64)
                && (2..=LARGEST_BLOCK).contains(&pixels_per_block)
                && pixels_per_block.is_multiple_of(2)
                && (1..=MOST_BLOCKS_PER_LINE * pixels_per_block).contains(&pixels_per_line),
            Corrupt,
            "szip cannot have {bits_per_pixel}-bit pixels in blocks of {pixels_per_block} and lines of \
             {pixels_per_line}"
        );
        let (bits, planes) = if bits_per_pixel < 32 { (bits_per_pixel, 1) } else { (8, bits_per_pixel / 8) };
        Ok(Self {
            coding: Coding {
                bits,
                block: pixels_per_block as usize,
                predicts: options & PREDICTOR_OPTION != 0,
            },
            line: pixels_per_line as usize,
            planes: planes as usize,
            big_endian: options & BIG_ENDIAN_OPTION != 0,
            sized: false,
        })
    }

    /// HDF5's framing, which puts the decoded size before the stream.
    pub fn with_size(self) -> Self {
        Self { sized: true, ..self }
    }

    fn sample_width(&self) -> usize {
        self.coding.bits.div_ceil(8).next_power_of_two() as usize
    }

    fn check_length(&self, length: usize) -> Result<()> {
        ensure!(length.is_multiple_of(self.sample_width()), Corrupt, "{length} bytes are not whole pixels");
        Ok(())
    }

    /// Room for the samples of a line and its padding.
    fn samples(&self) -> Vec<u32> {
        vec![0; self.line.next_multiple_of(self.coding.block)]
    }

    fn decode_lines(&self, stream: &[u8], out: &mut [u8]) -> Result<()> {
        let (mut reader, mut samples) = (BitReader::new(stream), self.samples());
        let mut lines = out.chunks_mut(self.line * self.sample_width());
        lines.try_for_each(|line| self.decode_line(&mut reader, &mut samples, line))
    }

    fn decode_line(&self, reader: &mut BitReader, samples: &mut [u32], line: &mut [u8]) -> Result<()> {
        let width = self.sample_width();
        decode::line(self.coding, reader, line.len() / width, samples)?;
        match (width, self.big_endian) {
            (1, _) => store(samples, line, |sample| [sample as u8]),
            (2, false) => store(samples, line, |sample| (sample as u16).to_le_bytes()),
            (2, true) => store(samples, line, |sample| (sample as u16).to_be_bytes()),
            (_, false) => store(samples, line, u32::to_le_bytes),
            (_, true) => store(samples, line, u32::to_be_bytes),
        }
        Ok(())
    }

    fn load(&self, bytes: &[u8]) -> u32 {
        let append = |sample: u32, &byte: &u8| sample << 8 | u32::from(byte);
        if self.big_endian { bytes.iter().fold(0, append) } else { bytes.iter().rfold(0, append) }
    }
}

fn store<const N: usize>(samples: &[u32], out: &mut [u8], spell: impl Fn(u32) -> [u8; N]) {
    out.as_chunks_mut().0.iter_mut().zip(samples).for_each(|(bytes, &sample)| *bytes = spell(sample));
}

impl Codec for Szip {
    fn name(&self) -> String {
        "szip".into()
    }

    fn decode(&self, stored: &[u8], out: &mut [u8]) -> Result<usize> {
        let mut input = Input(stored);
        let out = if self.sized { room(out, input.size_le()?)? } else { out };
        self.check_length(out.len())?;
        if self.planes == 1 {
            self.decode_lines(input.0, out)?;
        } else {
            let mut planes = Scratch::new(out.len())?;
            self.decode_lines(input.0, &mut planes)?;
            unshuffle(&planes, self.planes, out);
        }
        Ok(out.len())
    }

    fn resumable(&self, _head: &[u8], len: usize) -> Result<Option<Opening>> {
        if self.sized || !len.is_multiple_of(self.planes * self.sample_width()) {
            return Ok(None);
        }
        // Lines do not end at whole bytes.
        let (coder, mut samples, mut used_bits) = (*self, self.samples(), 0);
        // An encoder stores a block plainly where nothing else is shorter, so this is ample.
        let (longest_code, heap) = (2 * samples.len() * self.sample_width() + 16, size_of_val(&samples[..]));
        let line = move |input: &[u8], out: &mut [u8]| {
            let mut reader = BitReader::new(input);
            reader.read(used_bits)?;
            coder.decode_line(&mut reader, &mut samples, out)?;
            used_bits = (reader.position() % 8) as u32;
            Ok((reader.position() / 8) as usize)
        };
        let opening = Opening::by_units(len, self.line * self.sample_width(), longest_code, line)?;
        Ok(Some(Opening { planes: self.planes, state_size: opening.state_size + heap, ..opening }))
    }

    fn can_encode(&self) -> bool {
        true
    }

    fn encode(&self, decoded: &[u8], out: &mut Vec<u8>) -> Result<()> {
        self.check_length(decoded.len())?;
        out.clear();
        if self.sized {
            out.extend(size_field(decoded.len())?.to_le_bytes());
        }
        let mut planes = Scratch::new(decoded.len())?;
        shuffle(decoded, self.planes, &mut planes);
        let (mut writer, mut samples) = (BitWriter::new(out), Vec::new());
        for line in planes.chunks(self.line * self.sample_width()) {
            samples.clear();
            samples.extend(line.chunks(self.sample_width()).map(|bytes| self.load(bytes)));
            let fits = samples.iter().all(|&sample| sample <= self.coding.largest());
            ensure!(fits, Invalid, "a value does not fit in {} bits", self.coding.bits);
            let padding = samples.last().copied().filter(|_| self.coding.predicts).unwrap_or(0);
            samples.resize(self.line.next_multiple_of(self.coding.block), padding);
            encode::line(self.coding, &mut samples, &mut writer);
        }
        writer.finish();
        Ok(())
    }

    fn decoded_size(&self, stored: &[u8]) -> Option<usize> {
        Input(stored).size_le().ok().filter(|_| self.sized)
    }
}
