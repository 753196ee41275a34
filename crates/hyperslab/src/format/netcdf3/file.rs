//! An open file: its header, where its data lies now, and what the engine was told about it.

use std::sync::{Arc, Mutex, MutexGuard};

use bytes::Bytes;

use super::define::Definer;
use super::header::Header;
use super::placement::Placement;
use super::settle::Disk;
use crate::Result;
use crate::format::Container;
use crate::layout::{Encoding, InPlaceSink, Layout, Order, Sink, Stored};
use crate::model::Description;
use crate::plan::strides;
use crate::runtime::lock;
use crate::store::{Blob, LocalFile, Source};

pub struct File(Mutex<State>);

pub struct State {
    pub header: Header,
    placement: Placement,
    source: Source,
    disk: Option<Disk>,
    /// The header has changes that the file lacks.
    is_ahead: bool,
    /// By the variable's number. A change forgets them.
    descriptions: Vec<Option<Arc<Description>>>,
    stored: Vec<Option<Arc<Stored>>>,
}

impl File {
    pub fn new(source: Source, header: Header, placement: Placement, disk: Option<Disk>) -> Arc<Self> {
        let is_ahead = disk.as_ref().is_some_and(|disk| disk.is_new);
        let (descriptions, stored) = Default::default();
        Arc::new(Self(Mutex::new(State { header, placement, source, disk, is_ahead, descriptions, stored })))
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

    fn close(&self) -> Result<()> {
        self.state().source.close();
        Ok(())
    }
}

impl State {
    pub fn define(&mut self, change: impl FnOnce(&mut Definer) -> Result<()>) -> Result<()> {
        let disk = self.disk.as_ref().ok_or_else(|| error!(Invalid, "it is open for reading only"))?;
        change(&mut Definer { header: &mut self.header, disk })?;
        self.is_ahead = true;
        self.descriptions.clear();
        Ok(())
    }

    fn settle(&mut self) -> Result<()> {
        if let Some(disk) = self.disk.as_mut().filter(|_| self.is_ahead) {
            self.placement = disk.settle(&mut self.header, &self.placement)?;
            (self.source, self.is_ahead) = (disk.file.clone(), false);
            self.stored.clear();
        }
        Ok(())
    }

    pub fn description(&mut self, number: usize) -> Arc<Description> {
        let (header, variable) = (&self.header, &self.header.variables[number]);
        let describe = || {
            let mut description = Description::plain(header.shape(variable), variable.kind.dtype());
            description.fill_value = variable.stated_fill();
            if header.has_records(variable) {
                description.max_shape[0] = None;
            }
            Arc::new(description)
        };
        entry(&mut self.descriptions, number).get_or_insert_with(describe).clone()
    }

    pub fn stored(&mut self, number: usize) -> Result<Arc<Stored>> {
        if number >= self.placement.slots.len() || self.placement.records != self.header.records {
            self.settle()?;
        }
        if let Some(stored) = entry(&mut self.stored, number) {
            return Ok(stored.clone());
        }
        let (variable, slot) = (&self.header.variables[number], self.placement.slots[number]);
        let (shape, span, kind) = (self.header.shape(variable), self.placement.span(&slot), variable.kind);
        let is_in_header = span > 0 && slot.begin < self.placement.header_len;
        ensure!(!is_in_header, Corrupt, "its data starts at offset {}, inside the header", slot.begin);
        let order = if slot.has_records {
            let (within_record, _) = strides(&shape[1..], &Order::C, kind.size() as usize)?;
            Order::Strided([self.placement.record_size].into_iter().chain(within_record).collect())
        } else {
            Order::C
        };
        let blob = Blob::range(&self.source, slot.begin, span);
        let layout = Layout::single(&shape, Some(blob), Encoding::plain(order));
        let stored = Stored::new(shape, kind.dtype(), kind.repr(), Bytes::new(), layout);
        Ok(entry(&mut self.stored, number).insert(Arc::new(stored)).clone())
    }

    pub fn sink(&mut self, number: usize) -> Result<Sink> {
        self.stored(number)?;
        let disk = self.disk.as_ref().ok_or_else(|| error!(Invalid, "it is open for reading only"))?;
        // Nobody sees a new file that a kill cuts short, so its elements need no care.
        let size = if disk.is_new { 1 } else { self.header.variables[number].kind.size() as usize };
        let begin = self.placement.slots[number].begin;
        Ok(Sink::InPlace(Arc::new(Elements { file: disk.file.clone(), begin, size })))
    }
}

fn entry<T>(list: &mut Vec<Option<T>>, number: usize) -> &mut Option<T> {
    list.resize_with(list.len().max(number + 1), || None);
    &mut list[number]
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
