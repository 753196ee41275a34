//! Ranges of other sources, joined into one: HDF4's linked blocks and HDF5's external storage.

use std::sync::Arc;

use bytes::Bytes;

use super::{Access, Blob, ByteSource, Source, Span, check_range};
use crate::Result;
use crate::runtime::Pending;

pub struct Extents {
    parts: Vec<Blob>,
    /// Where each part ends in the joined bytes.
    ends: Vec<u64>,
}

impl Extents {
    pub fn join(parts: Vec<Blob>) -> Result<Source> {
        let (mut ends, mut end) = (Vec::with_capacity(parts.len()), 0u64);
        for part in &parts {
            let len = part.len()?;
            let sum = end.checked_add(len).filter(|_| part.offset().checked_add(len).is_some());
            end = sum.ok_or_else(|| error!(Corrupt, "an extent of {len} bytes passes the largest offset"))?;
            ends.push(end);
        }
        Ok(Arc::new(Self { parts, ends }))
    }

    fn size(&self) -> u64 {
        self.ends.last().copied().unwrap_or(0)
    }

    /// The source, offset and length of each part of a range that lies inside the joined bytes.
    fn split(&self, offset: u64, len: u64) -> impl Iterator<Item = (&Source, u64, u64)> {
        let first = self.ends.partition_point(|&end| end <= offset);
        (first..self.parts.len()).map_while(move |index| {
            let start = index.checked_sub(1).map_or(0, |before| self.ends[before]);
            let (from, to) = (offset.max(start), (offset + len).min(self.ends[index]));
            let part = &self.parts[index];
            (start < offset + len).then(|| (&part.source, part.offset() + (from - start), to - from))
        })
    }
}

impl ByteSource for Extents {
    fn name(&self) -> &str {
        self.parts.first().map_or("<empty>", |part| part.source.name())
    }

    fn len(&self) -> Result<u64> {
        Ok(self.size())
    }

    fn confirm(&self) -> Result<()> {
        let mut runs = self.parts.chunk_by(|a, b| Arc::ptr_eq(&a.source, &b.source));
        runs.try_for_each(|run| run[0].source.confirm())
    }

    fn access(&self) -> Access {
        self.parts.first().map_or(Access::Random, |part| part.source.access())
    }

    fn read_at(&self, offset: u64, mut out: &mut [u8]) -> Result<()> {
        let len = out.len() as u64;
        check_range(offset, len, self.size())?;
        if let Some(pending) = self.request(Span::Range { offset, len }) {
            out.copy_from_slice(&pending.wait()?);
            return Ok(());
        }
        for (source, offset, len) in self.split(offset, len) {
            let (part, rest) = out.split_at_mut(len as usize);
            source.read_at(offset, part)?;
            out = rest;
        }
        Ok(())
    }

    fn request(&self, span: Span) -> Option<Pending<Bytes>> {
        let size = self.size();
        let (offset, len) = match span {
            Span::Range { offset, len } => (offset, len),
            Span::Suffix(len) => (size.saturating_sub(len), len),
            Span::All => (0, size),
        };
        if !self.is_remote() || check_range(offset, len, size).is_err() {
            return None;
        }
        let fetch = |(source, offset, len)| Blob::range(source, offset, len).fetch();
        let parts: Vec<_> = self.split(offset, len).map(fetch).collect();
        Some(Pending::new(move || {
            let parts = parts.into_iter().map(|part| Ok(part.wait()?.unwrap_or_default()));
            Ok(parts.collect::<Result<Vec<Bytes>>>()?.concat().into())
        }))
    }
}
