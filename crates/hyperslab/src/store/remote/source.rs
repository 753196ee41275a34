//! A remote object as a source: metadata through the block cache, and bulk data past it.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;

use super::blocks::Blocks;
use super::object::{Object, locate};
use super::{Remote, io};
use crate::Result;
use crate::runtime::Pending;
use crate::store::source::copy_all;
use crate::store::{Access, ByteSource, Span};

pub struct RemoteSource {
    name: String,
    blocks: Arc<Blocks>,
}

impl RemoteSource {
    pub fn new(object: Object) -> Self {
        Self { name: object.name(), blocks: Arc::new(Blocks::new(object)) }
    }

    fn fetch(&self, span: Span) -> Pending<Bytes> {
        let range = self.blocks.object.size().and_then(|size| locate(span, size).ok());
        if let Some(bytes) = range.and_then(|range| self.blocks.held(&range)) {
            return Pending::new(move || Ok(bytes));
        }
        let blocks = self.blocks.clone();
        let task = io::spawn(async move { blocks.object.read(span).await });
        Pending::new(move || io::wait(task))
    }
}

impl Remote {
    /// What tells this version of the object from the next. It costs a request for one byte.
    pub fn version_mark(&self) -> Result<Option<String>> {
        let source = RemoteSource::new(Object::new(self.clone(), None, Arc::default()));
        source.read(0, 1).map(|_| source.blocks.object.mark())
    }
}

impl ByteSource for RemoteSource {
    fn location(&self) -> Option<&str> {
        Some(&self.name)
    }

    fn name(&self) -> &str {
        &self.name
    }

    fn len(&self) -> Result<u64> {
        self.blocks.size()
    }

    fn access(&self) -> Access {
        Access::Remote
    }

    fn request(&self, span: Span) -> Option<Pending<Bytes>> {
        Some(self.fetch(span))
    }

    fn read(&self, offset: u64, len: u64) -> Result<Bytes> {
        self.fetch(Span::Range { offset, len }).wait()
    }

    fn read_at(&self, offset: u64, out: &mut [u8]) -> Result<()> {
        out.copy_from_slice(&self.read(offset, out.len() as u64)?);
        Ok(())
    }

    fn read_all(&self, buffer: &mut Vec<u8>) -> Result<usize> {
        copy_all(&self.fetch(Span::All).wait()?, buffer)
    }

    fn metadata_many(&self, ranges: &[Range<u64>]) -> Result<Vec<Bytes>> {
        let size = self.len()?;
        let checked = |range: &Range<u64>| {
            locate(Span::Range { offset: range.start, len: range.end.saturating_sub(range.start) }, size)
        };
        self.blocks.read(&ranges.iter().map(checked).collect::<Result<Vec<_>>>()?)
    }

    fn confirm(&self) -> Result<()> {
        if !self.blocks.object.is_stale() {
            return Ok(());
        }
        let blocks = self.blocks.clone();
        io::run(async move { blocks.object.confirm().await })
    }

    fn close(&self) {
        self.blocks.clear();
    }
}
