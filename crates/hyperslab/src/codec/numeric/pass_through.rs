//! Lossy filters that only clear bits on writing, so that reading has nothing to undo.

use crate::Result;
use crate::codec::{Codec, copy_into};

/// Writes values unrounded, which every reader of such a filter accepts.
#[derive(Debug)]
pub struct PassThrough {
    name: &'static str,
}

impl PassThrough {
    pub fn new(name: &'static str) -> Self {
        Self { name }
    }
}

impl Codec for PassThrough {
    fn name(&self) -> String {
        self.name.into()
    }

    fn as_numcodecs(&self) -> Option<serde_json::Value> {
        Some(serde_json::Value::Null)
    }

    fn decode(&self, stored: &[u8], out: &mut [u8]) -> Result<usize> {
        copy_into(stored, out)
    }

    fn can_encode(&self) -> bool {
        true
    }

    fn encode(&self, decoded: &[u8], out: &mut Vec<u8>) -> Result<()> {
        decoded.clone_into(out);
        Ok(())
    }

    fn stored_size(&self, decoded: usize) -> Option<usize> {
        Some(decoded)
    }

    fn strip<'a>(&self, stored: &'a [u8]) -> Result<Option<&'a [u8]>> {
        Ok(Some(stored))
    }
}
