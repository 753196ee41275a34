//! The short way to add variables to a file without records. It writes only the end of the header,
//! so that each of many takes as long as the first.

use super::encode::{encode_variables, variable_count_at};
use super::header::Header;
use super::placement::{Placement, Slot};
use super::settle::{Disk, LONGEST_PATCH};
use crate::Result;

/// The last variables of a header. All before them is in the file as it is in memory.
#[derive(Clone, Copy)]
pub struct Tail {
    /// The number of its first variable, and where the header has that.
    pub first: usize,
    offset: u64,
    /// Where the header counts its variables.
    count_offset: u64,
}

impl Tail {
    /// The last variable of a header that the file has just been given.
    pub fn of(header: &Header, now: &Placement) -> Option<Self> {
        let first = header.variables.len().checked_sub(1).filter(|_| now.record_size == 0)?;
        let offset = now.header_len - encode_variables(header, first, &[]).len() as u64;
        Some(Self { first, offset, count_offset: variable_count_at(header) })
    }

    /// Makes the file agree with a header that has changed only here, unless that takes the long way.
    pub fn settle(&mut self, disk: &Disk, header: &Header, now: &mut Placement) -> Result<bool> {
        let mut slots = now.slots[self.first..].to_vec();
        let mut end = slots.last().map_or(0, Slot::padded_end);
        for number in now.slots.len()..header.variables.len() {
            slots.push(Slot::of(header, number, end)?);
            end = slots[slots.len() - 1].padded_end();
        }
        let mut bytes = encode_variables(header, self.first, &slots);
        let header_len = self.offset + bytes.len() as u64;
        let is_short = header_len <= now.slots[0].begin
            && bytes.len() <= LONGEST_PATCH
            && end <= i32::MAX as u64
            && !slots.iter().any(|slot| slot.has_records);
        if !is_short {
            return Ok(false);
        }
        let added = &slots[now.slots.len() - self.first..];
        for (slot, variable) in added.iter().zip(header.variables[now.slots.len()..].values()) {
            disk.fill(variable, slot.begin, slot.size.next_multiple_of(4))?;
        }
        bytes.resize(bytes.len().max((now.header_len - self.offset) as usize), 0);
        let count = (header.variables.len() as u64).to_be_bytes();
        let count = &count[8 - header.version.count_size()..];
        disk.file.write_together(&[(self.offset, &bytes), (self.count_offset, count)])?;
        now.slots.extend(added);
        now.header_len = header_len;
        self.first = now.slots.len() - 1;
        self.offset = header_len - encode_variables(header, self.first, &[]).len() as u64;
        Ok(true)
    }
}
