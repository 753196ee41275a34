//! Which addresses of a file are free. It does no I/O.

use std::collections::{BTreeMap, BTreeSet};

use crate::store::PAGE;

/// How many holes are tried for a block that cannot start just anywhere.
const HOLES_TRIED: usize = 16;
/// The widest number, so that no element of plain data lies across a page boundary.
const ELEMENT_ALIGNMENT: u64 = 16;

/// A hole of this size was probably left by an array, and its successor may need all of it. So
/// metadata lengthens the file by as much, before it takes from such a hole.
const LARGE_HOLE: u64 = 64 << 10;

/// A run of bytes in the file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Extent {
    pub address: u64,
    pub len: u64,
}

/// What a block asks of its address.
#[derive(Clone, Copy, Debug)]
pub enum Placement {
    /// For a chunk, which is never overwritten.
    Anywhere,
    /// For elements that are overwritten in place.
    Aligned,
    /// For metadata, which a plain write can then change as a whole.
    InOnePage,
}

impl Placement {
    /// The first address from `start` on that suits a block. Pages count from `base` bytes earlier.
    fn first_fit(self, start: u64, len: u64, base: u64) -> u64 {
        let left_in_page = PAGE - (base + start) % PAGE;
        match self {
            Self::Aligned => start.next_multiple_of(ELEMENT_ALIGNMENT),
            Self::InOnePage if len <= PAGE && len > left_in_page => start + left_in_page,
            _ => start,
        }
    }
}

/// The holes of a file, none of which touches another or the end.
pub struct Space {
    base: u64,
    end: u64,
    /// In a file with pages, a block lies inside one or has whole ones to itself. Else it is 1.
    page_size: u64,
    by_address: BTreeMap<u64, u64>,
    by_len: BTreeSet<(u64, u64)>,
    /// The bytes of metadata that went past a large hole.
    diverted: u64,
}

impl Space {
    /// A file without holes, whose address 0 lies at offset `base`.
    pub fn new(base: u64, end: u64, page_size: u64) -> Self {
        Self { base, end, page_size, by_address: BTreeMap::new(), by_len: BTreeSet::new(), diverted: 0 }
    }

    /// The address after the last byte in use.
    pub fn end(&self) -> u64 {
        self.end
    }

    pub fn holes(&self) -> impl ExactSizeIterator<Item = Extent> {
        self.by_address.iter().map(|(&address, &len)| Extent { address, len })
    }

    /// Takes the smallest hole that will do, or else lengthens the file, but not past `limit`.
    pub fn take(&mut self, len: u64, placement: Placement, limit: u64) -> Option<u64> {
        let (len, page) = (self.padded(len)?, self.page_size);
        let fit = |start| {
            let start = placement.first_fit(start, len, self.base);
            if (start % page).saturating_add(len) > page { start.next_multiple_of(page) } else { start }
        };
        let mut holes = self.by_len.range((len, 0)..).take(HOLES_TRIED);
        let mut hole = holes.find(|&&(room, start)| fit(start) - start <= room - len).copied();
        let is_spared = matches!(placement, Placement::InOnePage) && self.diverted + len <= LARGE_HOLE;
        if hole.take_if(|&mut (room, _)| is_spared && room >= LARGE_HOLE).is_some() {
            self.diverted += len;
        }
        let (start, address, end) = match hole {
            Some((room, start)) => (start, fit(start), start + room),
            None => (self.end, fit(self.end), fit(self.end).checked_add(len).filter(|&end| end <= limit)?),
        };
        self.remove(start);
        self.end = self.end.max(end);
        self.add_hole(Extent { address: start, len: address - start });
        self.add_hole(Extent { address: address + len, len: end - (address + len) });
        Some(address)
    }

    /// Frees a block.
    pub fn release(&mut self, Extent { address, len }: Extent) {
        let has_whole_pages = address.is_multiple_of(self.page_size);
        self.add_hole(Extent { address, len: self.padded(len).filter(|_| has_whole_pages).unwrap_or(len) });
    }

    fn padded(&self, len: u64) -> Option<u64> {
        if len > self.page_size { len.checked_next_multiple_of(self.page_size) } else { Some(len) }
    }

    /// An extent that is not wholly in use comes from a damaged file, and is left alone.
    pub fn add_hole(&mut self, Extent { mut address, len }: Extent) {
        let Some(mut end) = address.checked_add(len).filter(|&end| len > 0 && end <= self.end) else {
            return;
        };
        match self.by_address.range(..end).next_back() {
            Some((&before, &room)) if before + room > address => return,
            Some((&before, &room)) if before + room == address => address -= self.remove(before),
            _ => {}
        }
        end += self.remove(end);
        if end == self.end {
            self.end = address;
        } else {
            self.by_address.insert(address, end - address);
            self.by_len.insert((end - address, address));
        }
    }

    /// Forgets the hole at `address`, if there is one, and returns its length.
    fn remove(&mut self, address: u64) -> u64 {
        let len = self.by_address.remove(&address).unwrap_or(0);
        self.by_len.remove(&(len, address));
        len
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn blocks_never_overlap_and_all_space_returns(
            steps in prop::collection::vec((1..6000u64, 0..5usize), 1..200),
            page in prop::sample::select(vec![1, 2048]),
        ) {
            let mut space = Space::new(512, 48, page);
            let mut used: Vec<Extent> = Vec::new();
            for (len, action) in steps {
                let placements = [Placement::Anywhere, Placement::Aligned, Placement::InOnePage];
                let Some(&placement) = placements.get(action) else {
                    if !used.is_empty() {
                        space.release(used.swap_remove(len as usize % used.len()));
                    }
                    continue;
                };
                let address = space.take(len, placement, u64::MAX).unwrap();
                prop_assert!(page > 1 || placement.first_fit(address, len, 512) == address);
                prop_assert!(address.is_multiple_of(page) || address % page + len <= page);
                prop_assert!(address >= 48 && address + len <= space.end());
                let apart = |other: &Extent| address + len <= other.address || other.address + other.len <= address;
                prop_assert!(used.iter().all(apart));
                used.push(Extent { address, len });
            }
            used.into_iter().for_each(|extent| space.release(extent));
            prop_assert_eq!((space.end(), space.holes().len()), (48, 0));
        }
    }

    #[test]
    fn ignores_what_is_not_in_use() {
        let mut space = Space::new(0, 1000, 1);
        for (address, len) in [(100, 50), (120, 50), (90, 20), (990, 20), (u64::MAX, 2)] {
            space.release(Extent { address, len });
        }
        assert_eq!(space.holes().collect::<Vec<_>>(), [Extent { address: 100, len: 50 }]);
        assert_eq!(space.take(60, Placement::Anywhere, 1050), None);
    }
}
