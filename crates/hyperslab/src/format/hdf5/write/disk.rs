//! The only code that changes the file.
//!
//! [`Disk::write`] fills space that nothing points to yet. [`Disk::patch`] changes a structure that
//! is live, as a whole or not at all, after the end-of-file address has come to cover all new space.
//! [`Disk::release`] follows the patch that made the space dead.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};

use super::encoder::{Encoder, all_ones};
use super::heap::{fractal, global};
use super::ledger;
use super::space::{Extent, Placement, Space};
use super::superblock::{self, EndOfFile};
use super::transaction::Transaction;
use super::{unfinished, users};
use crate::Result;
use crate::format::hdf5::file::File;
use crate::runtime::lock;
use crate::store::{ByteSource, LocalFile};

/// A new file lists its holes only if they are worth it.
const NEGLIGIBLE_HOLES: u64 = 64 << 10;

/// What a writable file keeps from one change to the next.
pub struct Session {
    local: Arc<LocalFile>,
    /// The file has no name yet, so nobody sees what a kill leaves of it.
    is_new: bool,
    page_size: u64,
    /// `None` until something changes, and again after a flush.
    state: Mutex<Option<State>>,
    /// The collection of the global heap that has room.
    pub(super) collection: Mutex<Option<global::Collection>>,
    /// The fractal heaps that this session built, by address.
    pub(super) heaps: Mutex<HashMap<u64, fractal::Heap>>,
    pub(super) transaction: Mutex<Option<Transaction>>,
    /// The data sets that were written in part since the last flush, by address.
    pub(super) unfinished: Mutex<HashMap<u64, unfinished::List>>,
    /// By the address of the scale whose list lacks them.
    pub(super) new_users: Mutex<BTreeMap<u64, Vec<users::User>>>,
}

struct State {
    space: Space,
    end_of_file: EndOfFile,
}

impl Session {
    /// Refuses a file whose space cannot be managed safely.
    pub fn begin(file: &File, local: Arc<LocalFile>, is_new: bool) -> Result<Self> {
        superblock::check_writable(file)?;
        Ok(Self {
            local,
            is_new,
            page_size: superblock::page_size(file)?,
            state: Mutex::default(),
            collection: Mutex::default(),
            heaps: Mutex::default(),
            transaction: Mutex::default(),
            unfinished: Mutex::default(),
            new_users: Mutex::default(),
        })
    }
}

#[derive(Clone, Copy)]
pub struct Disk<'a> {
    pub file: &'a File,
    pub(super) session: &'a Session,
}

impl<'a> Disk<'a> {
    pub fn of(file: &'a File) -> Result<Self> {
        let session = file.session.as_ref();
        let session =
            session.ok_or_else(|| error!(Unsupported, "it lies in a file that is open for reading only"))?;
        Ok(Self { file, session })
    }

    pub fn is_new(self) -> bool {
        self.session.is_new
    }

    pub fn encoder(self) -> Encoder {
        Encoder::new(self.file.widths())
    }

    pub fn allocate(self, len: u64, placement: Placement) -> Result<u64> {
        let widths = self.file.widths();
        let limit = all_ones(widths.address.min(widths.length)).min(i64::MAX as u64) - 1;
        let limit = limit.saturating_sub(self.file.offset(0));
        let address = self.with_state(|state| Ok(state.space.take(len, placement, limit)))?;
        let address =
            address.ok_or_else(|| error!(Limit, "the file's addresses cannot reach past {limit} bytes"))?;
        self.pending(|open| open.allocated.insert(address, address + len));
        Ok(address)
    }

    /// Writes to space that is not live yet.
    pub fn write(self, address: u64, bytes: &[u8]) -> Result<()> {
        self.session.local.write_at(self.file.offset(address), bytes)
    }

    /// Writes a structure to new space.
    pub fn append(self, bytes: &[u8]) -> Result<u64> {
        self.append_as(bytes, Placement::InOnePage).map(|extent| extent.address)
    }

    pub fn append_as(self, bytes: &[u8], placement: Placement) -> Result<Extent> {
        let len = bytes.len() as u64;
        let extent = Extent { address: self.allocate(len, placement)?, len };
        self.write(extent.address, bytes).inspect_err(|_| self.release([extent]))?;
        Ok(extent)
    }

    /// Overwrites live elements of `size` bytes, so that a kill leaves each old or new.
    pub fn overwrite(self, address: u64, bytes: &[u8], size: usize) -> Result<()> {
        if self.is_new() {
            return self.write(address, bytes);
        }
        self.session.local.write_elements(self.file.offset(address), bytes, size)
    }

    /// Turns the live structure `old` into `new`, which is as long.
    pub fn patch(self, address: u64, old: &[u8], new: &[u8]) -> Result<()> {
        let differences = || old.iter().zip(new).map(|(old, new)| old != new);
        let (Some(first), Some(last)) = (differences().position(|is| is), differences().rposition(|is| is))
        else {
            return Ok(());
        };
        let (address, bytes) = (address + first as u64, &new[first..=last]);
        let written = match self.pending(|open| open.is_fresh(address)) {
            Some(true) => self.write(address, bytes),
            Some(false) => {
                self.pending(|open| open.patches.push((address, bytes.to_vec())));
                Ok(())
            }
            None => self.cover_new_space().and_then(|()| self.overwrite(address, bytes, bytes.len())),
        };
        self.file.changed();
        written
    }

    /// As [`Self::patch`], for a caller that has not read the old bytes.
    pub fn replace(self, address: u64, new: &[u8]) -> Result<()> {
        self.patch(address, &self.file.read(address, new.len() as u64)?, new)
    }

    pub(super) fn patch_together(self, patches: &[(u64, Vec<u8>)]) -> Result<()> {
        if self.is_new() {
            return patches.iter().try_for_each(|(address, bytes)| self.write(*address, bytes));
        }
        let places = patches.iter().map(|(address, bytes)| (self.file.offset(*address), &bytes[..]));
        self.session.local.write_together(&places.collect::<Vec<_>>())
    }

    /// Makes all space that was handed out a part of the file, so that live structures may point to it.
    pub fn cover_new_space(self) -> Result<()> {
        let mut state = lock(&self.session.state);
        let Some(State { space, end_of_file }) = state.as_mut() else { return Ok(()) };
        let end = space.end().next_multiple_of(self.session.page_size);
        if self.file.end()? < end {
            self.session.local.set_len(self.file.offset(end))?;
        }
        if end_of_file.address() < end && !self.is_new() {
            end_of_file.set(&self.session.local, end)?;
        }
        Ok(())
    }

    /// Frees space to which nothing points any more.
    pub fn release(self, extents: impl IntoIterator<Item = Extent>) {
        let mut extents = extents.into_iter();
        if self.pending(|open| open.remains.extents.extend(&mut extents)).is_none() {
            // Space that cannot be recorded as free is merely lost.
            _ = self.with_state(|state| {
                extents.for_each(|extent| state.space.release(extent));
                Ok(())
            });
        }
        self.file.changed();
    }

    /// Lists the holes, cuts the file to its size, and waits for the disk.
    pub fn flush(self) -> Result<()> {
        let local = &self.session.local;
        let state = lock(&self.session.state).take();
        if let Some(State { space, mut end_of_file }) = state {
            let mut end = space.end().next_multiple_of(self.session.page_size);
            let waste = space.holes().map(|hole| hole.len).sum::<u64>() + (end - space.end());
            if waste > if self.is_new() { NEGLIGIBLE_HOLES } else { 0 } {
                let list = ledger::encode(space.end(), space.holes(), self.session.page_size);
                // On a full disk the holes are lost, and nothing else.
                end = self.write(space.end(), &list).map_or(end, |()| space.end() + list.len() as u64);
            }
            if local.len()? < self.file.offset(end) {
                local.set_len(self.file.offset(end))?;
            }
            end_of_file.set(local, end)?;
            local.set_len(self.file.offset(end))?;
        }
        local.sync()
    }

    fn with_state<T>(self, action: impl FnOnce(&mut State) -> Result<T>) -> Result<T> {
        let mut state = lock(&self.session.state);
        match state.as_mut() {
            Some(state) => action(state),
            None => action(state.insert(self.load_state()?)),
        }
    }

    /// Bytes past the end-of-file address are not ours to overwrite, so they count as in use.
    fn load_state(self) -> Result<State> {
        let (end_of_file, end) = (EndOfFile::read(self.file)?, self.file.end()?);
        let mut space = Space::new(self.file.offset(0), end, self.session.page_size);
        if end_of_file.address() == end
            && let Some((place, holes)) = ledger::find(self.file)?
        {
            // The list must be gone for good before a hole is filled.
            self.overwrite(end - ledger::SEAL_SIZE as u64, &[0; ledger::SEAL_SIZE], ledger::SEAL_SIZE)?;
            self.session.local.sync()?;
            holes.into_iter().chain([place]).for_each(|hole| space.add_hole(hole));
        }
        Ok(State { space, end_of_file })
    }
}
