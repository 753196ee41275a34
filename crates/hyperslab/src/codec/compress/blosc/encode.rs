//! Writes blosc 1 chunks, with the block sizes and levels that c-blosc would choose.

use super::header::{self, BIT_SHUFFLE, BYTE_SHUFFLE, COMPRESSOR_SHIFT, COPIED, UNSPLIT};
use super::{Blosc, BloscCompressor, BloscShuffle};
use crate::Result;
use crate::codec::compress::bitshuffle::{GROUP, shuffle_bits};
use crate::codec::compress::block::{Block, size_field};
use crate::codec::planes::shuffle;
use crate::codec::scratch::Scratch;
use crate::codec::{Codec, Zstd};

const KIB: usize = 1024;
/// A smaller chunk is stored as it is.
const SMALLEST_COMPRESSED: usize = 128;
const BLOCK_KIB_BY_LEVEL: [usize; 10] = [8, 16, 32, 64, 128, 128, 256, 256, 256, 256];
const FLAGS_AT: usize = 2;
const STORED_SIZE_AT: usize = 12;

pub fn encode(blosc: &Blosc, data: &[u8], out: &mut Vec<u8>) -> Result<()> {
    let block_size = block_size(blosc, data.len());
    let split = splits(blosc, block_size);
    let shuffle = match blosc.shuffle {
        BloscShuffle::None => 0,
        BloscShuffle::Bytes => BYTE_SHUFFLE,
        BloscShuffle::Bits => BIT_SHUFFLE,
    };
    let flags = compressor(blosc).0 << COMPRESSOR_SHIFT | shuffle | if split { 0 } else { UNSPLIT };
    out.clear();
    out.extend([header::BLOSC1_FORMAT, 1, flags, blosc.width]);
    for size in [data.len(), block_size, 0] {
        out.extend(size_field(size)?.to_le_bytes());
    }
    let worth_trying = blosc.level > 0 && data.len() >= SMALLEST_COMPRESSED;
    if worth_trying {
        out.resize(header::SIZE + 4 * data.len().div_ceil(block_size), 0);
        for (index, block) in data.chunks(block_size).enumerate() {
            record_end(out, header::SIZE + 4 * index)?;
            write_block(blosc, block, split && block.len() == block_size, out)?;
        }
    }
    if !worth_trying || out.len() > header::SIZE + data.len() {
        out[FLAGS_AT] |= COPIED;
        out.truncate(header::SIZE);
        out.extend_from_slice(data);
    }
    record_end(out, STORED_SIZE_AT)
}

pub fn encoder_bytes(blosc: &Blosc, length: usize) -> usize {
    let block = block_size(blosc, length);
    let tables = match compressor(blosc).1 {
        Block::Zstd { level } => Zstd::new(level, false).encoder_bytes(block),
        _ => 0,
    };
    2 * block + tables
}

/// Writes the length so far into the field at `offset`.
fn record_end(out: &mut [u8], offset: usize) -> Result<()> {
    let end = size_field(out.len())?;
    out[offset..offset + 4].copy_from_slice(&end.to_le_bytes());
    Ok(())
}

fn write_block(blosc: &Blosc, block: &[u8], split: bool, out: &mut Vec<u8>) -> Result<()> {
    let width = usize::from(blosc.width);
    let mut shuffled = Scratch::new(block.len())?;
    let block = match blosc.shuffle {
        BloscShuffle::Bytes if width > 1 => {
            shuffle(block, width, &mut shuffled);
            &shuffled
        }
        BloscShuffle::Bits if (block.len() / width).is_multiple_of(GROUP) => {
            shuffle_bits(block, width, &mut shuffled)?;
            &shuffled
        }
        _ => block,
    };
    let mut streams = block.chunks(if split { block.len() / width } else { block.len() });
    streams.try_for_each(|stream| compressor(blosc).1.write_or_copy(stream, u32::to_le_bytes, out))
}

/// The compressor's number in the header, and its settings.
fn compressor(blosc: &Blosc) -> (u8, Block) {
    let level = i32::from(blosc.level);
    match blosc.compressor {
        BloscCompressor::BloscLz => (0, Block::BloscLz),
        BloscCompressor::Lz4 => (1, Block::Lz4 { acceleration: 10 - level }),
        BloscCompressor::Lz4Hc => (1, Block::Lz4Hc { level }),
        BloscCompressor::Snappy => (2, Block::Snappy),
        BloscCompressor::Zlib => (3, Block::Zlib { level }),
        BloscCompressor::Zstd => (4, Block::Zstd { level: if level < 9 { 2 * level - 1 } else { 22 } }),
    }
}

fn splits(blosc: &Blosc, block_size: usize) -> bool {
    blosc.compressor != BloscCompressor::Zstd && header::splittable(blosc.width.into(), block_size)
}

fn block_size(blosc: &Blosc, length: usize) -> usize {
    use BloscCompressor::{Lz4Hc, Zlib, Zstd};
    let width = usize::from(blosc.width);
    if length < width {
        return 1;
    }
    let usual = BLOCK_KIB_BY_LEVEL[usize::from(blosc.level)] * KIB;
    let mut size = match (blosc.block_size, blosc.compressor) {
        (asked @ 1.., _) => asked.clamp(SMALLEST_COMPRESSED.max(width), 512 * KIB * KIB),
        _ if length < 32 * KIB => length,
        (_, Lz4Hc | Zlib | Zstd) => usual * if blosc.level == 9 { 4 } else { 2 },
        _ => usual,
    };
    if splits(blosc, size) {
        size = (size.min(256 * KIB) * width).clamp(64 * KIB, KIB * KIB);
    }
    size.min(length) / width * width
}
