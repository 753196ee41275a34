//! LZ4 blocks in two framings, neither of them LZ4's own frame format.

use super::block::{Block, size_field};
use super::side_by_side::{decode_blocks, sized_blocks};
use crate::Result;
use crate::codec::input::Input;
use crate::codec::{Codec, room};

const DEFAULT_HDF5_BLOCK: usize = 1 << 30;

#[derive(Debug)]
enum Framing {
    /// The little-endian size, then one block.
    Numcodecs { acceleration: i32 },
    /// The big-endian sizes of the whole and of a block, then each block behind its stored size.
    Hdf5 { block_size: usize },
}

#[derive(Debug)]
pub struct Lz4(Framing);

impl Lz4 {
    pub fn numcodecs(acceleration: i32) -> Self {
        Self(Framing::Numcodecs { acceleration })
    }

    /// A `block_size` of 0 means the default.
    pub fn hdf5(block_size: usize) -> Self {
        Self(Framing::Hdf5 { block_size: if block_size == 0 { DEFAULT_HDF5_BLOCK } else { block_size } })
    }

    fn read_size(&self, input: &mut Input) -> Result<usize> {
        match self.0 {
            Framing::Numcodecs { .. } => input.size_le(),
            Framing::Hdf5 { .. } => input.size_be(8),
        }
    }
}

impl Codec for Lz4 {
    fn name(&self) -> String {
        "lz4".into()
    }

    fn decode(&self, stored: &[u8], out: &mut [u8]) -> Result<usize> {
        let mut input = Input(stored);
        let out = room(out, self.read_size(&mut input)?)?;
        match self.0 {
            _ if out.is_empty() => {}
            Framing::Numcodecs { .. } => Block::LZ4.decompress(input.0, out)?,
            Framing::Hdf5 { .. } => {
                let block_size = input.size_be(4)?;
                ensure!(block_size > 0, Corrupt, "the block size is zero");
                let blocks = sized_blocks(&mut input, out.len().div_ceil(block_size))?;
                decode_blocks(out, block_size, &|number, block| {
                    Block::LZ4.read_or_copy(blocks[number], block)
                })?;
            }
        }
        Ok(out.len())
    }

    fn can_encode(&self) -> bool {
        true
    }

    fn encode(&self, decoded: &[u8], out: &mut Vec<u8>) -> Result<()> {
        let size = size_field(decoded.len())?;
        out.clear();
        match self.0 {
            Framing::Numcodecs { acceleration } => {
                out.extend(size.to_le_bytes());
                out.extend_from_slice(&Block::Lz4 { acceleration }.compress(decoded)?);
            }
            Framing::Hdf5 { block_size } => {
                out.extend(u64::from(size).to_be_bytes());
                out.extend(size_field(block_size.min(decoded.len()))?.to_be_bytes());
                for block in decoded.chunks(block_size) {
                    Block::LZ4.write_or_copy(block, u32::to_be_bytes, out)?;
                }
            }
        }
        Ok(())
    }

    fn decoded_size(&self, stored: &[u8]) -> Option<usize> {
        self.read_size(&mut Input(stored)).ok()
    }

    fn decoding_key(&self) -> String {
        match self.0 {
            Framing::Numcodecs { .. } => "numcodecs lz4".into(),
            Framing::Hdf5 { .. } => "hdf5 lz4".into(),
        }
    }
}
