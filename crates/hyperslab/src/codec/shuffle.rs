//! The shuffle filter of HDF5 and numcodecs: the whole chunk as byte planes.

use super::planes::{shuffle, unshuffle};
use super::{Codec, room};
use crate::Result;

/// Bytes past the last whole element stay as they are.
#[derive(Debug)]
pub struct Shuffle {
    width: usize,
}

impl Shuffle {
    /// Widths 0 and 1 change nothing.
    pub fn new(width: usize) -> Self {
        Self { width: width.max(1) }
    }
}

impl Codec for Shuffle {
    fn name(&self) -> String {
        "shuffle".into()
    }

    fn as_numcodecs(&self) -> Option<serde_json::Value> {
        Some(serde_json::json!({"id": "shuffle", "elementsize": self.width}))
    }

    fn decode(&self, stored: &[u8], out: &mut [u8]) -> Result<usize> {
        unshuffle(stored, self.width, room(out, stored.len())?);
        Ok(stored.len())
    }

    fn can_encode(&self) -> bool {
        true
    }

    fn encode(&self, decoded: &[u8], out: &mut Vec<u8>) -> Result<()> {
        out.resize(decoded.len(), 0);
        shuffle(decoded, self.width, out);
        Ok(())
    }

    fn stored_size(&self, decoded: usize) -> Option<usize> {
        Some(decoded)
    }

    fn decoded_size(&self, stored: &[u8]) -> Option<usize> {
        Some(stored.len())
    }

    fn shuffle_width(&self) -> Option<usize> {
        Some(self.width)
    }
}
