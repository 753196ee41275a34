//! Bit planes, and the HDF5 filter that stores them block by block, plain or compressed.

use super::block::{Block, size_field};
use super::side_by_side::{decode_blocks, sized_blocks};
use crate::Result;
use crate::codec::input::Input;
use crate::codec::planes::{join_bits, shuffle, split_bits, unshuffle};
use crate::codec::scratch::Scratch;
use crate::codec::{Codec, room};

/// Bit planes are whole bytes, so elements are taken in eights.
pub const GROUP: usize = 8;
/// The default block is part of the format, since plain chunks do not record theirs.
const DEFAULT_BLOCK_BYTES: usize = 8192;
const LEAST_DEFAULT_BLOCK: usize = 128;

/// Splits elements into bit planes. Bytes past the last whole group stay as they are.
pub fn shuffle_bits(elements: &[u8], width: usize, out: &mut [u8]) -> Result<()> {
    let Some((elements, out)) = whole_groups(elements, width, out) else { return Ok(()) };
    let count = elements.len() / width;
    let mut planes = Scratch::new(elements.len())?;
    shuffle(elements, width, &mut planes);
    planes.chunks_mut(count).zip(out.chunks_mut(count)).for_each(|(plane, bits)| split_bits(plane, bits));
    Ok(())
}

/// Undoes [`shuffle_bits`].
pub fn unshuffle_bits(bits: &[u8], width: usize, out: &mut [u8]) -> Result<()> {
    let Some((bits, out)) = whole_groups(bits, width, out) else { return Ok(()) };
    let count = bits.len() / width;
    let mut planes = Scratch::new(bits.len())?;
    bits.chunks(count).zip(planes.chunks_mut(count)).for_each(|(bits, plane)| join_bits(bits, plane));
    unshuffle(&planes, width, out);
    Ok(())
}

/// Copies the leftover bytes, and gives the rest of both buffers unless that is nothing.
fn whole_groups<'a>(source: &'a [u8], width: usize, out: &'a mut [u8]) -> Option<(&'a [u8], &'a mut [u8])> {
    let length = grouped_length(source.len(), width);
    out[length..].copy_from_slice(&source[length..]);
    (length > 0).then(|| (&source[..length], &mut out[..length]))
}

fn grouped_length(length: usize, width: usize) -> usize {
    length / width / GROUP * GROUP * width
}

#[derive(Debug)]
pub struct Bitshuffle {
    width: usize,
    /// In bytes.
    block_size: usize,
    compressor: Option<Block>,
}

impl Bitshuffle {
    /// `block` counts elements, and is 0 for the default. `compressor` is the filter's own code.
    pub fn new(width: usize, block: usize, compressor: u32, level: i32) -> Result<Self> {
        ensure!(width > 0, Corrupt, "the element size is zero");
        let default = (DEFAULT_BLOCK_BYTES / width / GROUP * GROUP).max(LEAST_DEFAULT_BLOCK);
        let block_size = if block == 0 { default } else { block }.saturating_mul(width);
        let compressor = match compressor {
            0 => None,
            2 => Some(Block::LZ4),
            3 => Some(Block::Zstd { level }),
            _ => bail!(Unsupported, "bitshuffle's compressor {compressor} is not supported"),
        };
        Ok(Self { width, block_size, compressor })
    }

    fn checked(&self, block_size: usize) -> Result<usize> {
        let valid = block_size > 0 && grouped_length(block_size, self.width) == block_size;
        ensure!(valid, Corrupt, "a block of {block_size} bytes is not a multiple of {GROUP} elements");
        Ok(block_size)
    }
}

impl Codec for Bitshuffle {
    fn name(&self) -> String {
        match self.compressor {
            None => "bitshuffle".into(),
            Some(Block::Zstd { level }) => format!("bitshuffle:zstd:{level}"),
            Some(_) => "bitshuffle:lz4".into(),
        }
    }

    fn decode(&self, stored: &[u8], out: &mut [u8]) -> Result<usize> {
        let mut input = Input(stored);
        let (length, block_size) = match self.compressor {
            None => (stored.len(), self.block_size),
            Some(_) => (input.size_be(8)?, input.size_be(4)?),
        };
        // Some detectors leave the block size at zero in the chunks that they write directly.
        let block_size = self.checked(if block_size == 0 { self.block_size } else { block_size })?;
        let (grouped, leftover) = room(out, length)?.split_at_mut(grouped_length(length, self.width));
        if let Some(compressor) = self.compressor {
            let blocks = sized_blocks(&mut input, grouped.len().div_ceil(block_size))?;
            decode_blocks(grouped, block_size, &|number, block| {
                let mut bits = Scratch::new(block.len())?;
                compressor.decompress(blocks[number], &mut bits)?;
                unshuffle_bits(&bits, self.width, block)
            })?;
        } else {
            let bits = input.take(grouped.len())?;
            decode_blocks(grouped, block_size, &|number, block| {
                unshuffle_bits(&bits[number * block_size..][..block.len()], self.width, block)
            })?;
        }
        leftover.copy_from_slice(input.take(leftover.len())?);
        Ok(length)
    }

    fn can_encode(&self) -> bool {
        true
    }

    fn encode(&self, decoded: &[u8], out: &mut Vec<u8>) -> Result<()> {
        out.clear();
        if self.compressor.is_some() {
            out.extend((decoded.len() as u64).to_be_bytes());
            out.extend(size_field(self.block_size)?.to_be_bytes());
        }
        let (grouped, leftover) = decoded.split_at(grouped_length(decoded.len(), self.width));
        for block in grouped.chunks(self.checked(self.block_size)?) {
            let mut bytes = Scratch::new(block.len())?;
            shuffle_bits(block, self.width, &mut bytes)?;
            if let Some(compressor) = self.compressor {
                bytes = compressor.compress(&bytes)?;
                out.extend(size_field(bytes.len())?.to_be_bytes());
            }
            out.extend_from_slice(&bytes);
        }
        out.extend_from_slice(leftover);
        Ok(())
    }

    fn stored_size(&self, decoded: usize) -> Option<usize> {
        self.compressor.is_none().then_some(decoded)
    }
}
