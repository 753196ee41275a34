//! From an entry of HDF5's filter pipeline message to a codec.

use std::sync::Arc;

use crate::Result;
use crate::codec::{
    Bitshuffle, Blosc, Blosc2, BloscCompressor, BloscShuffle, Bzip2, Checksum, Codec, Deflate, JpegLs, Lz4,
    Lzf, Nbit, PassThrough, ScaleOffset, Shuffle, Szip, Unavailable, Zfp, Zstd,
};

pub const DEFLATE: u16 = 1;
pub const SHUFFLE: u16 = 2;
pub const FLETCHER32: u16 = 3;
pub const SZIP: u16 = 4;
pub const NBIT: u16 = 5;
pub const SCALE_OFFSET: u16 = 6;
pub const BZIP2: u16 = 307;
pub const LZF: u16 = 32000;
pub const BLOSC: u16 = 32001;
pub const LZ4: u16 = 32004;
pub const BITSHUFFLE: u16 = 32008;
pub const ZFP: u16 = 32013;
pub const ZSTD: u16 = 32015;
pub const FCIDECOMP: u16 = 32018;
pub const BITGROOM: u16 = 32022;
pub const GRANULAR_BITROUND: u16 = 32023;
pub const BLOSC2: u16 = 32026;

/// The codec for filter number `id` with its client data. A filter that is unknown, or whose
/// parameters are unusable, gives a codec that fails only when a chunk needs it, because a chunk's
/// mask may skip it, as libhdf5's do with some filters on strings.
pub fn codec(id: u16, name: &str, parameters: &[u32]) -> Arc<dyn Codec> {
    let name = if name.is_empty() { format!("filter {id}") } else { format!("filter {id} ({name})") };
    let reason = match known_codec(id, parameters) {
        Ok(Some(codec)) => return codec,
        Ok(None) => error!(Unsupported, "{name} is not supported"),
        Err(error) => error.at(&name),
    };
    Arc::new(Unavailable::new(name, reason).skipped_in_writing(is_always_skipped(id, parameters)))
}

/// Whether libhdf5 left the filter without what it needs. Chunks are written with it masked out.
pub fn is_always_skipped(id: u16, parameters: &[u32]) -> bool {
    matches!((id, parameters.len()), (SHUFFLE, 0) | (SZIP, 0..4))
}

/// Whether the filter takes any bytes and gives them back exactly, so that it can be applied late.
pub fn is_lossless(id: u16) -> bool {
    matches!(id, DEFLATE | SHUFFLE | FLETCHER32 | SZIP | BZIP2 | LZF | BLOSC | LZ4 | BITSHUFFLE | ZSTD)
}

fn known_codec(id: u16, parameters: &[u32]) -> Result<Option<Arc<dyn Codec>>> {
    let optional = |index: usize, default: u32| parameters.get(index).copied().unwrap_or(default);
    let required = |index: usize| {
        parameters.get(index).copied().ok_or_else(|| error!(Corrupt, "parameter {index} is missing"))
    };
    Ok(Some(match id {
        DEFLATE => Arc::new(Deflate::zlib(optional(0, 6) as i32)),
        SHUFFLE => Arc::new(Shuffle::new(required(0)? as usize)),
        FLETCHER32 => Arc::new(Checksum::fletcher32()),
        SZIP => Arc::new(Szip::bare(required(0)?, required(2)?, required(1)?, required(3)?)?.with_size()),
        NBIT => or_unchanged(Nbit::new(parameters)?, "nbit"),
        SCALE_OFFSET => or_unchanged(ScaleOffset::new(parameters)?, "scaleoffset"),
        BZIP2 => Arc::new(Bzip2::new(optional(0, 9) as i32)),
        LZF => Arc::new(Lzf),
        BLOSC => {
            let compressor = BloscCompressor::from_code(optional(6, 0)).unwrap_or(BloscCompressor::BloscLz);
            let shuffle = match optional(5, 1) {
                0 => BloscShuffle::None,
                2 => BloscShuffle::Bits,
                _ => BloscShuffle::Bytes,
            };
            Arc::new(Blosc::new(compressor, optional(4, 5) as i32, shuffle, optional(2, 1) as usize, 0))
        }
        LZ4 => Arc::new(Lz4::hdf5(optional(0, 0) as usize)),
        BITSHUFFLE => {
            let (width, block) = (required(2)? as usize, optional(3, 0) as usize);
            Arc::new(Bitshuffle::new(width, block, optional(4, 0), optional(5, 0) as i32)?)
        }
        ZFP => Arc::new(Zfp::hdf5(parameters.get(1..).unwrap_or_default())?),
        ZSTD => Arc::new(Zstd::new(optional(0, 3) as i32, false)),
        FCIDECOMP => Arc::new(JpegLs),
        BITGROOM => Arc::new(PassThrough::new("bitgroom")),
        GRANULAR_BITROUND => Arc::new(PassThrough::new("granular bitround")),
        BLOSC2 => Arc::new(Blosc2),
        _ => return Ok(None),
    }))
}

fn or_unchanged(codec: Option<impl Codec + 'static>, name: &'static str) -> Arc<dyn Codec> {
    match codec {
        Some(codec) => Arc::new(codec),
        None => Arc::new(PassThrough::new(name)),
    }
}
