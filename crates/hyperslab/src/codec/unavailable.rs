//! Stands for a filter that cannot run. Its array still opens, and chunks that skip it still read.

use super::Codec;
use crate::{Error, Result};

/// Fails whenever a chunk needs it.
#[derive(Debug)]
pub struct Unavailable {
    name: String,
    reason: Error,
}

impl Unavailable {
    pub fn new(name: String, reason: Error) -> Self {
        Self { name, reason }
    }
}

impl Codec for Unavailable {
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
