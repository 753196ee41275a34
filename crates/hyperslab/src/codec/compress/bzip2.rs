//! bzip2: one stream, or several in a row.

use bzip2::Compression;
use bzip2::bufread::{BzEncoder, MultiBzDecoder};

use super::stream;
use crate::Result;
use crate::codec::Codec;

#[derive(Debug)]
pub struct Bzip2 {
    level: u32,
}

impl Bzip2 {
    /// Levels run from 1 to 9.
    pub fn new(level: i32) -> Self {
        Self { level: level.clamp(1, 9).unsigned_abs() }
    }
}

impl Codec for Bzip2 {
    fn name(&self) -> String {
        format!("bzip2:{}", self.level)
    }

    fn as_numcodecs(&self) -> Option<serde_json::Value> {
        Some(serde_json::json!({"id": "bz2", "level": self.level}))
    }

    fn decode(&self, stored: &[u8], out: &mut [u8]) -> Result<usize> {
        stream::drain(MultiBzDecoder::new(stored), out)
    }

    fn can_encode(&self) -> bool {
        true
    }

    fn encode(&self, decoded: &[u8], out: &mut Vec<u8>) -> Result<()> {
        stream::collect(BzEncoder::new(decoded, Compression::new(self.level)), out)
    }

    /// The level counts hundreds of kilobytes in a block, and sorting takes eight bytes for each.
    fn encoder_bytes(&self, decoded: usize) -> usize {
        400_000 + 8 * decoded.min(100_000 * self.level as usize)
    }

    fn decoding_key(&self) -> String {
        "bzip2".into()
    }
}
