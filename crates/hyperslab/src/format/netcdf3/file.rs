//! An open file: its header, where its data lies now, and what the engine was told about it.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};

use bytes::Bytes;

use super::define::Definer;
use super::header::Header;
use super::placement::Placement;
use super::settle::Disk;
use super::tail::Tail;
use crate::Result;
use crate::format::Container;
use crate::layout::{Encoding, InPlaceSink, Layout, Order, Sink, Stored};
use crate::model::Description;
use crate::plan::strides;
use crate::runtime::lock;
use crate::store::{Blob, LocalFile, Source};

/// In a new file with this many variables, writing the header anew for each further one would show.
const MANY: usize = 32;

pub struct File(Mutex<State>);

pub struct State {
    pub header: Header,
    placement: Placement,
    source: Source,
    disk: Option<Disk>,
    /// The header has changes that the file lacks.
    is_ahead: bool,
    /// There for as long as it has all those changes.
    tail: Option<Tail>,
    /// As in [`Definer`].
    room: u64,
    /// What tells each variable from all others that the file has had. They ascend.
    serials: Vec<usize>,
    /// What the variables that were deleted were like, by those.
    deleted: HashMap<usize, Arc<Description>>,
    /// By the variable's number. A change forgets them.
    descriptions: HashMap<usize, Arc<Description>>,
    stored: HashMap<usize, Arc<Stored>>,
}

impl File {
    pub fn new(source: Source, header: Header, placement: Placement, disk: Option<Disk>) -> Arc<Self> {
        let is_ahead = disk.as_ref().is_some_and(|disk| disk.is_new);
        let (serials, (deleted, descriptions, stored)) =
            ((0..header.variables.len()).collect(), Default::default());
        let room = disk.as_ref().map_or(0, Disk::room);
        let state = State {
            header,
            placement,
            source,
            disk,
            is_ahead,
            tail: None,
            room,
            serials,
            deleted,
            descriptions,
            stored,
        };
        Arc::new(Self(Mutex::new(state)))
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.0)
    }
}

impl Container for File {
    fn flush(&self) -> Result<()> {
        let mut state = self.state();
        state.settle()?;
        state.disk.as_ref().map_or(Ok(()), |disk| disk.file.sync())
    }

    fn writable_file(&self) -> Option<Arc<LocalFile>> {
        self.state().disk.as_ref().map(|disk| disk.file.clone())
    }

    fn close(&self) -> Result<()> {
        self.state().source.close();
        Ok(())
    }
}

impl State {
    /// As [`Self::define`], for a change to the variable with this number, or one that adds it.
    pub fn define_variable(
        &mut self,
        number: usize,
        change: impl FnOnce(&mut Definer) -> Result<()>,
    ) -> Result<()> {
        let rest = |header: &Header| (header.version, header.records, header.dimensions.len());
        let (tail, before) = (self.tail, rest(&self.header));
        self.define(change)?;
        self.tail = tail.filter(|tail| tail.first <= number && rest(&self.header) == before);
        Ok(())
    }

    pub fn define(&mut self, change: impl FnOnce(&mut Definer) -> Result<()>) -> Result<()> {
        let disk = self.disk.as_ref().ok_or_else(|| error!(Invalid, "it is open for reading only"))?;
        change(&mut Definer { header: &mut self.header, disk, room: &mut self.room })?;
        (self.is_ahead, self.tail) = (true, None);
        self.descriptions.clear();
        if self.serials.len() < self.header.variables.len() {
            self.serials.push(self.serials.len() + self.deleted.len());
        }
        Ok(())
    }

    pub fn serial_of(&self, name: &str) -> Option<usize> {
        self.header.variables.get_index_of(name).map(|number| self.serials[number])
    }

    /// The place of a variable in the header.
    pub fn number_of(&self, serial: usize) -> Result<usize> {
        self.serials.binary_search(&serial).map_err(|_| error!(Name, "it has been deleted"))
    }

    /// The data stays where it is until the file is rewritten.
    pub fn delete(&mut self, serial: usize) -> Result<()> {
        let (number, description) = (self.number_of(serial)?, self.description(serial));
        self.define(|definer| {
            definer.header.variables.shift_remove_index(number);
            Ok(())
        })?;
        self.serials.remove(number);
        self.deleted.insert(serial, description);
        if number < self.placement.slots.len() {
            self.placement.slots.remove(number);
            self.placement.is_loose = true;
        }
        self.stored.clear();
        Ok(())
    }

    pub fn set_records(&mut self, records: u64) -> Result<()> {
        let is_modest = records.max(self.placement.record_size) <= i32::MAX as u64;
        if let Some(disk) = self.disk.as_ref().filter(|_| is_modest && !self.is_ahead) {
            self.header.records = records;
            self.descriptions.clear();
            self.stored.clear();
            let set = disk.set_records(&self.header, &mut self.placement);
            self.room = disk.room();
            return set.inspect_err(|_| self.header.records = self.placement.records);
        }
        let shrinks = records < self.header.records;
        self.define(|definer| definer.records(records))?;
        // Records that were cut off must not come back if the dimension grows before the next flush.
        if shrinks { self.settle() } else { Ok(()) }
    }

    /// Gives every variable a place in the file.
    fn place_all(&mut self) -> Result<()> {
        let Placement { slots, records, record_size, is_loose, .. } = &self.placement;
        let is_dear = *is_loose || slots.len() >= MANY || *records > 0 && *record_size > 0;
        match self.disk.as_ref().filter(|disk| disk.is_new && is_dear && *records == self.header.records) {
            Some(disk) => disk.put_apart(&self.header, &mut self.placement),
            None => self.settle(),
        }
    }

    fn settle(&mut self) -> Result<()> {
        if let Some(disk) = self.disk.as_mut().filter(|_| self.is_ahead) {
            let tail = self.tail.as_mut().filter(|_| !self.placement.is_loose);
            if !tail.map_or(Ok(false), |tail| tail.settle(disk, &self.header, &mut self.placement))? {
                self.tail = None;
                self.placement = disk.settle(&mut self.header, &self.placement)?;
                self.tail = Tail::of(&self.header, &self.placement);
            }
            (self.source, self.is_ahead, self.room) = (disk.file.clone(), false, disk.room());
            self.stored.clear();
        }
        Ok(())
    }

    pub fn description(&mut self, serial: usize) -> Arc<Description> {
        let Ok(number) = self.number_of(serial) else { return self.deleted[&serial].clone() };
        let (header, variable) = (&self.header, &self.header.variables[number]);
        let describe = || {
            let mut description = Description::plain(header.shape(variable), variable.kind.dtype());
            description.fill_value = variable.stated_fill();
            if header.has_records(variable) {
                description.max_shape[0] = None;
            }
            Arc::new(description)
        };
        self.descriptions.entry(number).or_insert_with(describe).clone()
    }

    pub fn stored(&mut self, serial: usize) -> Result<Arc<Stored>> {
        let number = self.number_of(serial)?;
        if number >= self.placement.slots.len() || self.placement.records != self.header.records {
            self.place_all()?;
        }
        if let Some(stored) = self.stored.get(&number) {
            return Ok(stored.clone());
        }
        let (variable, slot) = (&self.header.variables[number], self.placement.slots[number]);
        let (shape, span, kind) = (self.header.shape(variable), self.placement.span(&slot), variable.kind);
        let is_in_header = span > 0 && slot.begin < self.placement.header_len;
        ensure!(!is_in_header, Corrupt, "its data starts at offset {}, inside the header", slot.begin);
        let order = if slot.has_records {
            let (within_record, _) = strides(&shape[1..], &Order::C, kind.size() as usize)?;
            Order::Strided([self.placement.stride(&slot)].into_iter().chain(within_record).collect())
        } else {
            Order::C
        };
        let blob = Blob::range(&self.source, slot.begin, span);
        let layout = Layout::single(&shape, Some(blob), Encoding::plain(order));
        let stored = Stored::new(shape, kind.dtype(), kind.repr(), Bytes::new(), layout);
        Ok(self.stored.entry(number).or_insert(Arc::new(stored)).clone())
    }

    pub fn sink(&mut self, serial: usize) -> Result<Sink> {
        self.stored(serial)?;
        let number = self.number_of(serial)?;
        let disk = self.disk.as_ref().ok_or_else(|| error!(Invalid, "it is open for reading only"))?;
        // Nobody sees a new file that a kill cuts short, so its elements need no care.
        let size = if disk.is_new { 1 } else { self.header.variables[number].kind.size() as usize };
        let begin = self.placement.slots[number].begin;
        Ok(Sink::InPlace(Arc::new(Elements { file: disk.file.clone(), begin, size })))
    }
}

struct Elements {
    file: Arc<LocalFile>,
    begin: u64,
    size: usize,
}

impl InPlaceSink for Elements {
    fn write_at(&self, offset: u64, bytes: &[u8]) -> Result<()> {
        self.file.write_elements(self.begin + offset, bytes, self.size)
    }
}
