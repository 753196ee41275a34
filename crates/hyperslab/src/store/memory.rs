//! Bytes in memory as a source.

use std::sync::Arc;

use bytes::Bytes;

use super::{ByteSource, Source, check_range};
use crate::Result;

pub struct Memory(Bytes);

impl Memory {
    pub fn source(bytes: impl Into<Bytes>) -> Source {
        Arc::new(Self(bytes.into()))
    }
}

impl ByteSource for Memory {
    fn name(&self) -> &str {
        "<bytes>"
    }

    fn len(&self) -> Result<u64> {
        Ok(self.0.len() as u64)
    }

    fn read_at(&self, offset: u64, out: &mut [u8]) -> Result<()> {
        check_range(offset, out.len() as u64, self.0.len() as u64)?;
        out.copy_from_slice(&self.0[offset as usize..][..out.len()]);
        Ok(())
    }

    fn read(&self, offset: u64, len: u64) -> Result<Bytes> {
        check_range(offset, len, self.0.len() as u64)?;
        Ok(self.0.slice(offset as usize..(offset + len) as usize))
    }
}
