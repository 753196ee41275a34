//! Blosc: a chunk cut into blocks, each shuffled and compressed by itself. Version 1 is read and
//! written; the chunks and frames of version 2 are read.

mod chunk;
mod encode;
mod filter;
mod frame;
mod header;

use crate::Result;
use crate::codec::{Arrangement, Codec, Wanted};
use chunk::Chunk;

pub use frame::Blosc2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BloscCompressor {
    BloscLz,
    Lz4,
    Lz4Hc,
    Snappy,
    Zlib,
    Zstd,
}

impl BloscCompressor {
    /// In the order of blosc's own numbers.
    const ALL: [Self; 6] = [Self::BloscLz, Self::Lz4, Self::Lz4Hc, Self::Snappy, Self::Zlib, Self::Zstd];

    pub fn from_code(code: u32) -> Option<Self> {
        Self::ALL.get(code as usize).copied()
    }

    /// From a `cname`, such as `lz4hc`.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|compressor| compressor.name() == name)
    }

    fn name(self) -> &'static str {
        ["blosclz", "lz4", "lz4hc", "snappy", "zlib", "zstd"][self as usize]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BloscShuffle {
    None,
    Bytes,
    Bits,
}

/// The settings concern writing alone: each chunk describes itself.
#[derive(Debug)]
pub struct Blosc {
    compressor: BloscCompressor,
    level: u8,
    shuffle: BloscShuffle,
    width: u8,
    block_size: usize,
}

impl Blosc {
    /// Levels run from 0 to 9. `width` is the size of an element. A `block_size` of 0 is automatic.
    pub fn new(
        compressor: BloscCompressor,
        level: i32,
        shuffle: BloscShuffle,
        width: usize,
        block_size: usize,
    ) -> Self {
        // Elements too wide for the header are treated as bytes.
        let width = u8::try_from(width).unwrap_or(1).max(1);
        Self { compressor, level: level.clamp(0, 9) as u8, shuffle, width, block_size }
    }
}

impl Codec for Blosc {
    fn name(&self) -> String {
        let shuffle = match self.shuffle {
            BloscShuffle::None => "",
            BloscShuffle::Bytes => ":shuffle",
            BloscShuffle::Bits => ":bitshuffle",
        };
        format!("blosc:{}:{}{shuffle}", self.compressor.name(), self.level)
    }

    fn as_numcodecs(&self) -> Option<serde_json::Value> {
        let (name, shuffle) = (self.compressor.name(), self.shuffle as u8);
        Some(serde_json::json!({"id": "blosc", "cname": name, "clevel": self.level, "shuffle": shuffle}))
    }

    fn decode(&self, stored: &[u8], out: &mut [u8]) -> Result<usize> {
        Chunk::parse(stored)?.decode(out)
    }

    fn can_encode(&self) -> bool {
        true
    }

    fn encode(&self, decoded: &[u8], out: &mut Vec<u8>) -> Result<()> {
        encode::encode(self, decoded, out)
    }

    fn encoder_bytes(&self, decoded: usize) -> usize {
        encode::encoder_bytes(self, decoded)
    }

    fn decoded_size(&self, stored: &[u8]) -> Option<usize> {
        Chunk::parse(stored).ok().map(|chunk| chunk.decoded_size())
    }

    fn defers_shuffle(&self, width: usize) -> bool {
        self.shuffle == BloscShuffle::Bytes && usize::from(self.width) == width
    }

    fn decode_deferring(
        &self,
        stored: &[u8],
        wanted: &Wanted,
        out: &mut [u8],
    ) -> Result<(usize, Arrangement)> {
        let mut chunk = Chunk::parse(stored)?;
        chunk.needed = wanted.bytes.clone();
        let arrangement = wanted.planes.map_or(Arrangement::Elements, |width| chunk.defer_shuffle(width));
        Ok((chunk.decode(out)?, arrangement))
    }

    fn decoding_key(&self) -> String {
        "blosc".into()
    }
}
