//! The bytes of a file as they would be after some writes, which stay in memory.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use super::{ByteSource, LocalFile, PAGE};
use crate::Result;
use crate::runtime::lock;

pub(super) struct Trial {
    original: Arc<LocalFile>,
    /// The pages that were written to, by number.
    pages: Mutex<HashMap<u64, Vec<u8>>>,
}

impl Trial {
    pub fn new(original: Arc<LocalFile>) -> Self {
        Self { original, pages: Mutex::default() }
    }

    pub fn read_at(&self, offset: u64, out: &mut [u8]) -> Result<()> {
        self.read_original(offset, out)?;
        let pages = lock(&self.pages);
        for (number, in_page, in_run) in pieces(offset, out.len()) {
            if let Some(page) = pages.get(&number) {
                out[in_run].copy_from_slice(&page[in_page]);
            }
        }
        Ok(())
    }

    pub fn write_at(&self, offset: u64, bytes: &[u8]) -> Result<()> {
        for (number, in_page, in_run) in pieces(offset, bytes.len()) {
            let mut page = vec![0; PAGE as usize];
            self.read_at(number * PAGE, &mut page)?;
            page[in_page].copy_from_slice(&bytes[in_run]);
            lock(&self.pages).insert(number, page);
        }
        Ok(())
    }

    /// What lies past its end is zeros.
    fn read_original(&self, offset: u64, out: &mut [u8]) -> Result<()> {
        let present = self.original.len()?.saturating_sub(offset).min(out.len() as u64);
        let (inside, past) = out.split_at_mut(present as usize);
        past.fill(0);
        if inside.is_empty() { Ok(()) } else { self.original.read_at(offset, inside) }
    }
}

/// For each page that a run of bytes touches: its number, and their common part in each of the two.
fn pieces(offset: u64, len: usize) -> impl Iterator<Item = (u64, Range<usize>, Range<usize>)> {
    let end = offset + len as u64;
    (offset / PAGE..end.div_ceil(PAGE)).map(move |number| {
        let (from, to) = (offset.max(number * PAGE), end.min((number + 1) * PAGE));
        let within = |start: u64| (from - start) as usize..(to - start) as usize;
        (number, within(number * PAGE), within(offset))
    })
}
