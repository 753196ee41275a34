//! Bytes that were never written, inside an element that was.

use std::sync::Arc;

use crate::Result;
use crate::store::{Blob, ByteSource, Source, check_range};

pub struct Repeated {
    pattern: Vec<u8>,
    len: u64,
}

impl Repeated {
    /// `len` bytes of `pattern`, over and over.
    pub fn blob(pattern: &[u8], len: u64) -> Blob {
        let pattern = if pattern.is_empty() { vec![0] } else { pattern.to_vec() };
        Blob::range(&(Arc::new(Self { pattern, len }) as Source), 0, len)
    }
}

impl ByteSource for Repeated {
    fn name(&self) -> &str {
        "<fill>"
    }

    fn len(&self) -> Result<u64> {
        Ok(self.len)
    }

    fn read_at(&self, offset: u64, out: &mut [u8]) -> Result<()> {
        check_range(offset, out.len() as u64, self.len)?;
        let phase = (offset % self.pattern.len() as u64) as usize;
        out.iter_mut().zip(self.pattern.iter().cycle().skip(phase)).for_each(|(byte, fill)| *byte = *fill);
        Ok(())
    }
}
