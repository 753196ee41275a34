//! The bare compressors inside the containers of blosc, bitshuffle and LZ4, where the size of each
//! block is known.

use super::fastlz::{self, Dialect};
use crate::codec::scratch::Scratch;
use crate::codec::{Codec, Deflate, Zstd};
use crate::{ErrorKind, Result};

/// liblz4 counts in signed 32 bits.
const LARGEST_LZ4_BLOCK: usize = 0x7e00_0000;

/// The numbers concern compression alone.
#[derive(Clone, Copy, Debug)]
pub enum Block {
    BloscLz,
    Lz4 { acceleration: i32 },
    Lz4Hc { level: i32 },
    Snappy,
    Zlib { level: i32 },
    Zstd { level: i32 },
}

impl Block {
    pub const LZ4: Self = Self::Lz4 { acceleration: 1 };

    /// Fills `out` exactly.
    pub fn decompress(self, stored: &[u8], out: &mut [u8]) -> Result<()> {
        let length = match self {
            Self::BloscLz => fastlz::decompress(Dialect::BloscLz, stored, out).ok(),
            Self::Lz4 { .. } | Self::Lz4Hc { .. } => {
                check_lz4_size(stored.len().max(out.len()))?;
                lzzzz::lz4::decompress(stored, out).ok()
            }
            Self::Snappy => snap::raw::Decoder::new().decompress(stored, out).ok(),
            Self::Zlib { level } => Deflate::zlib(level).decode(stored, out).ok(),
            Self::Zstd { level } => Zstd::new(level, false).decode(stored, out).ok(),
        };
        ensure!(length == Some(out.len()), Corrupt, "a compressed block of {} bytes is damaged", out.len());
        Ok(())
    }

    pub fn compress(self, data: &[u8]) -> Result<Scratch> {
        let lz4_bound = || check_lz4_size(data.len()).map(|()| lzzzz::lz4::max_compressed_size(data.len()));
        match self {
            Self::BloscLz => Scratch::filled_by(|out| {
                fastlz::compress(Dialect::BloscLz, data, out);
                Ok(())
            }),
            Self::Lz4 { acceleration } => {
                bounded(lz4_bound()?, |out| lzzzz::lz4::compress(data, out, acceleration))
            }
            Self::Lz4Hc { level } => bounded(lz4_bound()?, |out| lzzzz::lz4_hc::compress(data, out, level)),
            Self::Snappy => bounded(snap::raw::max_compress_len(data.len()), |out| {
                snap::raw::Encoder::new().compress(data, out)
            }),
            Self::Zlib { level } => Scratch::filled_by(|out| Deflate::zlib(level).encode(data, out)),
            Self::Zstd { level } => Scratch::filled_by(|out| Zstd::new(level, false).encode(data, out)),
        }
    }

    /// Reads a block, which is uncompressed if it has its full size.
    pub fn read_or_copy(self, stored: &[u8], out: &mut [u8]) -> Result<()> {
        if stored.len() != out.len() {
            return self.decompress(stored, out);
        }
        out.copy_from_slice(stored);
        Ok(())
    }

    /// Appends what [`Self::read_or_copy`] reads, after its size as `spell` gives it.
    pub fn write_or_copy(self, data: &[u8], spell: fn(u32) -> [u8; 4], out: &mut Vec<u8>) -> Result<()> {
        let compressed = self.compress(data)?;
        let stored = if compressed.len() < data.len() { &compressed } else { data };
        out.extend(spell(size_field(stored.len())?));
        out.extend_from_slice(stored);
        Ok(())
    }
}

/// A size for a header. Other readers take these fields as signed.
pub fn size_field(size: usize) -> Result<u32> {
    ensure!(
        i32::try_from(size).is_ok(),
        Limit,
        "{size} bytes are too many for one chunk; the limit is 2 GiB"
    );
    Ok(size as u32)
}

fn check_lz4_size(size: usize) -> Result<()> {
    ensure!(size <= LARGEST_LZ4_BLOCK, Limit, "{size} bytes are too many for one LZ4 block");
    Ok(())
}

fn bounded<E: ToString>(
    bound: usize,
    compress: impl FnOnce(&mut [u8]) -> Result<usize, E>,
) -> Result<Scratch> {
    let mut scratch = Scratch::new(bound)?;
    let length =
        compress(&mut scratch).map_err(|cause| crate::Error::new(ErrorKind::Limit, cause.to_string()))?;
    scratch.truncate(length);
    Ok(scratch)
}
