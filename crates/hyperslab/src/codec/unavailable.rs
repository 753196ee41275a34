//! Stands for a filter that cannot run. Its array still opens, and chunks that skip it still read.

use super::Codec;
use crate::{Error, Result};

/// Fails whenever a chunk needs it.
#[derive(Debug)]
pub struct Unavailable {
    name: String,
    reason: Error,
    is_skipped_in_writing: bool,
}

impl Unavailable {
    pub fn new(name: String, reason: Error) -> Self {
        Self { name, reason, is_skipped_in_writing: false }
    }

    /// Lets encoding pass it over, for a writer that marks it as skipped in each chunk.
    pub fn skipped_in_writing(self, is_skipped_in_writing: bool) -> Self {
        Self { is_skipped_in_writing, ..self }
    }
}

impl Codec for Unavailable {
    fn can_encode(&self) -> bool {
        self.is_skipped_in_writing
    }

    fn encode(&self, decoded: &[u8], out: &mut Vec<u8>) -> Result<()> {
        if !self.is_skipped_in_writing {
            return Err(self.reason.clone());
        }
        decoded.clone_into(out);
        Ok(())
    }

    fn name(&self) -> String {
        self.name.clone()
    }

    fn check_decodable(&self) -> Result<()> {
        Err(self.reason.clone())
    }

    fn decode(&self, _stored: &[u8], _out: &mut [u8]) -> Result<usize> {
        Err(self.reason.clone())
    }
}
