//! Where the variables lie in a file: as its header states, and as a changed header needs.

use super::encode::encode;
use super::header::{Header, Version};
use crate::Result;

/// The place of one variable.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Slot {
    pub begin: u64,
    /// The bytes of the variable, or of one record of it, without padding.
    pub size: u64,
    pub has_records: bool,
    /// Its records follow each other, outside those of the file.
    pub is_apart: bool,
}

impl Slot {
    /// The variable with this number, at `begin`.
    pub fn of(header: &Header, number: usize, begin: u64) -> Result<Self> {
        let (name, variable) = header.variables.get_index(number).expect("it is one of the header's");
        let size = header.slice_size(variable);
        let size = size.ok_or_else(|| error!(Limit, "the variable {name:?} passes the largest offset"))?;
        Ok(Self { begin, size, has_records: header.has_records(variable), is_apart: false })
    }

    pub fn padded_end(&self) -> u64 {
        self.begin.saturating_add(self.size.next_multiple_of(4))
    }
}

#[derive(Clone, Debug, Default)]
pub struct Placement {
    pub header_len: u64,
    /// One for each variable, in the header's order.
    pub slots: Vec<Slot>,
    pub record_size: u64,
    pub records: u64,
    /// Variables were deleted or put apart, so no header can state it. The file is to be rewritten.
    pub is_loose: bool,
}

impl Placement {
    /// The variables at these offsets, and at zero where there are too few.
    pub fn stated(header: &Header, header_len: u64, begins: &[u64]) -> Result<Self> {
        let slot = |n| Slot::of(header, n, begins.get(n).copied().unwrap_or(0));
        let slots = (0..header.variables.len()).map(slot).collect::<Result<_>>()?;
        let mut placement =
            Self { header_len, slots, record_size: 0, records: header.records, is_loose: false };
        let sizes: Vec<u64> = placement.recorded().map(|slot| slot.size).collect();
        placement.record_size = match sizes[..] {
            // The records of a lone variable are not padded.
            [size] => size,
            _ => sizes.iter().fold(0, |sum: u64, size| sum.saturating_add(size.next_multiple_of(4))),
        };
        Ok(placement)
    }

    /// The variables back to back, after room for the header to grow.
    pub fn packed(header: &Header) -> Result<Self> {
        let mut placement = Self::stated(header, encode(header, &[]).len() as u64, &[])?;
        let start = (placement.header_len * 5 / 4 + 1024).next_multiple_of(512);
        placement.place_from(start, |_, _| true);
        Ok(placement)
    }

    /// A placement for `header` that leaves all present data where it is, if there is one.
    pub fn extended(&self, header: &Header) -> Result<Option<Self>> {
        let begins: Vec<u64> = self.slots.iter().map(|slot| slot.begin).collect();
        let mut new = Self::stated(header, encode(header, &[]).len() as u64, &begins)?;
        let Some(start) = begins.iter().copied().min().filter(|_| !self.is_loose) else { return Ok(None) };
        let has_record_data = self.records > 0 && self.record_size > 0;
        if new.header_len > start || has_record_data && new.slots.len() > self.slots.len() {
            return Ok(None);
        }
        let fixed_end = self.fixed().map(Slot::padded_end).max().unwrap_or(start);
        new.place_from(fixed_end, |n, slot| n >= self.slots.len() || slot.has_records && !has_record_data);
        Ok(Some(new))
    }

    /// Puts the chosen slots back to back, those with records last.
    fn place_from(&mut self, mut offset: u64, chosen: impl Fn(usize, &Slot) -> bool) {
        for has_records in [false, true] {
            for (n, slot) in self.slots.iter_mut().enumerate() {
                if slot.has_records == has_records && chosen(n, slot) {
                    slot.begin = offset;
                    offset = slot.padded_end();
                }
            }
        }
    }

    fn fixed(&self) -> impl Iterator<Item = &Slot> {
        self.slots.iter().filter(|slot| !slot.has_records)
    }

    fn recorded(&self) -> impl Iterator<Item = &Slot> {
        self.slots.iter().filter(|slot| slot.has_records)
    }

    /// The bytes from one record of a slot to the next.
    pub fn stride(&self, slot: &Slot) -> u64 {
        if slot.is_apart { slot.size } else { self.record_size }
    }

    /// Where the last record ends, if there are record variables.
    pub fn records_end(&self) -> Option<u64> {
        Some(self.recorded().next()?.begin + self.records * self.record_size)
    }

    /// The bytes from a slot's first element to the end of its last.
    pub fn span(&self, slot: &Slot) -> u64 {
        match (slot.has_records, self.records.checked_sub(1)) {
            (false, _) => slot.size,
            (true, Some(before)) => before.saturating_mul(self.stride(slot)).saturating_add(slot.size),
            (true, None) => 0,
        }
    }

    /// Where the last element of any variable ends.
    pub fn end(&self) -> u64 {
        let written = self.slots.iter().filter(|slot| self.span(slot) > 0);
        written.map(|slot| slot.begin.saturating_add(self.span(slot))).fold(self.header_len, u64::max)
    }

    /// How many whole records a file of `len` bytes holds.
    pub fn records_within(&self, len: u64) -> u64 {
        let first_end = self.recorded().map(|slot| slot.begin.saturating_add(slot.size)).max();
        first_end.and_then(|end| len.checked_sub(end)).map_or(0, |rest| rest / self.record_size + 1)
    }

    /// Whether the header and the variables follow each other without overlap, as netCDF-C has them.
    pub fn is_orderly(&self) -> bool {
        let mut end = self.header_len;
        let ascends = self.fixed().chain(self.recorded()).all(|slot| {
            let before = std::mem::replace(&mut end, slot.padded_end());
            slot.begin >= before
        });
        let records_are_tight =
            self.recorded().zip(self.recorded().skip(1)).all(|(a, b)| a.padded_end() == b.begin);
        ascends && records_are_tight
    }

    /// The first version whose fields can state this placement of `header`.
    pub fn version(&self, header: &Header) -> Result<Version> {
        const LARGEST_INT: u64 = i32::MAX as u64;
        ensure!(self.end() < 1 << 62, Limit, "the file would pass the largest offset");
        let lengths = header.dimensions.iter().map(|(_, length)| length.unwrap_or(header.records));
        // Nothing follows the last variable, so its size need not be stated.
        let mut sizes: Vec<u64> = self.fixed().chain(self.recorded()).map(|slot| slot.size).collect();
        sizes.pop();
        let largest = sizes.into_iter().max().unwrap_or(0);
        Ok(if lengths.max().unwrap_or(0) > LARGEST_INT || largest > u64::from(u32::MAX) - 3 {
            Version::Cdf5
        } else if self.slots.iter().any(|slot| slot.begin > LARGEST_INT) {
            Version::Cdf2
        } else {
            Version::Cdf1
        })
    }
}
