//! A local file whose metadata is read in stretches. Small structures lie close together, so one
//! system call serves many.
//!
//! The stretches belong to the thread and not to the file. A thousand open files then hold none,
//! and the few that there are stay in the processor's cache.

use std::cell::RefCell;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use bytes::Bytes;

use super::{ByteSource, ReadAt, Source, check_range};
use crate::Result;

const STRETCH: u64 = 16 << 10;
/// A stretch starts on a multiple of this, since the next structure often lies just before.
const ALIGNMENT: u64 = 4 << 10;
/// A longer structure is read by itself, unless a stretch already holds it.
const LONGEST: u64 = 2 << 10;
const KEPT: usize = 4;

thread_local! {
    /// The most recently used first.
    static STRETCHES: RefCell<[Stretch; KEPT]> = RefCell::default();
}

#[derive(Default)]
struct Stretch {
    /// The file and the offset that the bytes come from.
    place: Option<(u64, u64)>,
    bytes: Vec<u8>,
}

impl Stretch {
    fn get(&self, file: u64, offset: u64, len: u64) -> Option<&[u8]> {
        let (_, start) = self.place.filter(|(own, _)| *own == file)?;
        self.bytes.get(usize::try_from(offset.checked_sub(start)?).ok()?..)?.get(..len.try_into().ok()?)
    }
}

pub struct ReadAhead {
    file: Source,
    /// Never used again, so that a file which is opened anew is read anew.
    id: u64,
}

impl ReadAhead {
    /// For a file that this handle does not change.
    pub fn source(file: Source) -> Source {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        Arc::new(Self { file, id: NEXT_ID.fetch_add(1, Ordering::Relaxed) })
    }

    fn load(&self, offset: u64, len: u64, stretch: &mut Stretch) -> Result<()> {
        let (size, start) = (self.len()?, offset - offset % ALIGNMENT);
        check_range(offset, len, size)?;
        stretch.place = None;
        stretch.bytes.resize((size - start).min(STRETCH) as usize, 0);
        self.file.read_at(start, &mut stretch.bytes)?;
        stretch.place = Some((self.id, start));
        Ok(())
    }
}

impl ByteSource for ReadAhead {
    fn is_cold(&self, offset: u64) -> bool {
        self.file.is_cold(offset)
    }

    fn announce(&self, offset: u64, len: u64) {
        self.file.announce(offset, len);
    }

    fn revision(&self) -> Option<u64> {
        self.file.revision()
    }

    fn metadata(&self, offset: u64, len: u64) -> Result<Bytes> {
        STRETCHES.with_borrow_mut(|stretches| {
            let found = stretches.iter().position(|stretch| stretch.get(self.id, offset, len).is_some());
            if found.is_none() && len > LONGEST {
                return self.read(offset, len);
            }
            stretches[..=found.unwrap_or(KEPT - 1)].rotate_right(1);
            if found.is_none() {
                self.load(offset, len, &mut stretches[0])?;
            }
            let bytes = stretches[0].get(self.id, offset, len).expect("it was just found or loaded");
            Ok(Bytes::copy_from_slice(bytes))
        })
    }

    fn metadata_many(&self, ranges: &[Range<u64>]) -> Result<Vec<Bytes>> {
        ranges.iter().map(|range| self.metadata(range.start, range.end.saturating_sub(range.start))).collect()
    }

    fn name(&self) -> &str {
        self.file.name()
    }

    fn location(&self) -> Option<&str> {
        self.file.location()
    }

    fn len(&self) -> Result<u64> {
        self.file.len()
    }

    fn read_at(&self, offset: u64, out: &mut [u8]) -> Result<()> {
        self.file.read_at(offset, out)
    }

    fn with_reader(&self, work: &mut dyn FnMut(&ReadAt) -> Result<()>) -> Result<()> {
        self.file.with_reader(work)
    }

    fn confirm(&self) -> Result<()> {
        self.file.confirm()
    }

    fn close(&self) {
        self.file.close();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::Memory;

    #[test]
    fn files_that_share_the_stretches_each_give_their_own_bytes() {
        let mut random = fastrand::Rng::with_seed(1);
        let plain = [100, 9_000, 200_000]
            .map(|len| Memory::source((0..len).map(|_| random.u8(..)).collect::<Vec<_>>()));
        let ahead = plain.clone().map(ReadAhead::source);
        for _ in 0..5_000 {
            let n = random.usize(..plain.len());
            let (offset, len) =
                (random.u64(..plain[n].len().unwrap() + 9), random.u64(..5_000) >> random.u8(..9));
            assert_eq!(ahead[n].metadata(offset, len).ok(), plain[n].read(offset, len).ok());
        }
    }
}
