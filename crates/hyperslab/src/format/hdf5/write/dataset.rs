//! Writes to a data set that exists, and grows it.

use std::sync::{Arc, Mutex};

use super::chunks::Chunks;
use super::contiguous::Contiguous;
use super::disk::Disk;
use super::encoder::all_ones;
use super::header::{Editor, check_understood};
use super::heap::global;
use super::{elements, orphans};
use crate::Result;
use crate::codec::Pipeline;
use crate::format::hdf5::element::{Convention, Element};
use crate::format::hdf5::file::File;
use crate::format::hdf5::filters::{is_always_skipped, is_lossless};
use crate::format::hdf5::heap::global::HeapId;
use crate::format::hdf5::index::Index;
use crate::format::hdf5::message::dataspace::Dataspace;
use crate::format::hdf5::message::datatype::Datatype;
use crate::format::hdf5::message::kind;
use crate::format::hdf5::message::layout::{Chunking, DataLayout, IndexKind, Storage};
use crate::format::hdf5::message::pipeline::FilterPipeline;
use crate::format::hdf5::object::ObjectRef;
use crate::layout::{ChunkSink, Sink, Stored};
use crate::runtime::lock;

/// A data set that we know how to change.
pub struct Target {
    pub file: Arc<File>,
    pub address: u64,
    pub space: Dataspace,
    pub layout: DataLayout,
    pub filters: Pipeline,
    /// How many filters there are, if all can be applied late.
    pub lossless_filters: Option<usize>,
    /// The filter mask of the chunks that we encode.
    pub skipped_filters: u32,
    pub element: Element,
    /// Objects of the global heap that are dead once the write is live.
    orphans: Mutex<Vec<HeapId>>,
}

impl Target {
    /// Refuses a data set that cannot be written.
    pub fn open(object: &ObjectRef) -> Result<Self> {
        let (file, address) = (&object.file, object.address);
        Disk::of(file)?;
        let header = object.header()?;
        check_understood(&header)?;
        let (layout, datatype) = (header.require::<DataLayout>(file)?, header.require::<Datatype>(file)?);
        let is_elsewhere =
            header.find(kind::EXTERNAL_FILES).is_some() || matches!(layout.storage, Storage::Virtual { .. });
        ensure!(
            !is_elsewhere,
            Unsupported,
            "an array whose values lie in other files or arrays is not written"
        );
        let element = Element::new(&datatype, file.widths(), Convention::H5py)?;
        elements::check_storable(&element)?;
        let pipeline = header.get::<FilterPipeline>(file)?.unwrap_or_default();
        let filters = pipeline.codecs();
        filters.check_encodable()?;
        Ok(Self {
            file: file.clone(),
            address,
            space: header.require(file)?,
            layout,
            filters,
            lossless_filters: pipeline
                .0
                .iter()
                .all(|filter| is_lossless(filter.id))
                .then_some(pipeline.0.len()),
            skipped_filters: pipeline.0.iter().rev().fold(0, |later, filter| {
                later << 1 | u32::from(is_always_skipped(filter.id, &filter.parameters))
            }),
            element,
            orphans: Mutex::default(),
        })
    }

    pub fn disk(&self) -> Result<Disk<'_>> {
        Disk::of(&self.file)
    }

    /// What finds the chunks as they are now.
    pub fn reader(&self, chunking: Chunking) -> Result<Index> {
        let (Dataspace { shape, max_shape, .. }, size) = (&self.space, self.element.stored_size);
        Index::new(&self.file, chunking, shape, max_shape, size, !self.filters.is_empty())
    }

    /// Begins a write to the array that `stored` describes, which `is_all` of it or a part.
    pub fn sink(self, stored: &Stored, is_all: bool) -> Result<Sink> {
        Ok(match self.layout.storage.clone() {
            Storage::Contiguous { address: Some(address), size } => {
                Sink::InPlace(Arc::new(Contiguous::open(self, address, size)?))
            }
            Storage::Contiguous { address: None, .. } => {
                Sink::InPlace(Arc::new(Contiguous::allocate(self, stored, is_all)?))
            }
            Storage::Chunked(chunking) => Sink::Chunks(Arc::new(Chunks::new(chunking, self)?)),
            Storage::Compact(_) | Storage::Virtual { .. } => Sink::Chunks(Arc::new(Compact(self))),
        })
    }

    /// `shape` is within the maximum shape. Chunk indexes count on that, so they stay as they are.
    pub fn grow(&self, shape: &[u64]) -> Result<()> {
        let Storage::Chunked(chunking) = &self.layout.storage else {
            bail!(Unsupported, "an array without chunks cannot grow");
        };
        ensure!(
            chunking.index != IndexKind::Implicit,
            Unsupported,
            "an array whose chunks have no index is not grown"
        );
        let axes = || self.space.shape.iter().zip(shape).zip(&chunking.shape);
        let fills_edge = axes().any(|((now, new), chunk)| now % chunk != 0 && new / chunk > now / chunk);
        ensure!(
            !(fills_edge
                && chunking.has_unfiltered_edges
                && !self.filters.is_empty()
                && chunking.address.is_some()),
            Unsupported,
            "an array that leaves the chunks at its edge unfiltered is not grown past them"
        );
        let (disk, most) = (self.disk()?, all_ones(self.file.widths().length));
        let count = shape
            .iter()
            .try_fold(self.element.stored_size as u64, |count, &length| count.checked_mul(length.max(1)));
        let fits = count.is_some() && shape.iter().all(|&length| length < most);
        ensure!(fits, Limit, "the shape {shape:?} passes what the file can describe");
        let mut editor = Editor::open(disk, self.address)?;
        let is_old = editor.find(kind::DATASPACE).is_some_and(|message| message.body.first() == Some(&1));
        let lengths = shape.iter().fold(&mut disk.encoder(), |out, &length| out.length(length)).finish();
        editor.overwrite(kind::DATASPACE, if is_old { 8 } else { 4 }, &lengths)?;
        editor.commit(disk).map(drop)
    }

    /// The bytes of so many elements, which saturate.
    pub fn bytes(&self, shape: &[u64]) -> u64 {
        shape.iter().fold(self.element.stored_size as u64, |bytes, &length| bytes.saturating_mul(length))
    }

    /// Fails unless live data that is to be overwritten lies in the file.
    pub fn check_inside(&self, address: u64, len: u64) -> Result<()> {
        crate::store::check_range(address, len, self.file.end()?)
    }

    /// Notes the variable-length contents that die when `new` replaces the elements that `old` gives.
    pub fn note_orphans<B: AsRef<[u8]>>(&self, old: impl FnOnce() -> Result<B>, new: &[u8]) -> Result<()> {
        if !self.element.dtype.is_variable() {
            return Ok(());
        }
        // Elements that cannot be read can still be overwritten.
        let Ok(old) = old() else { return Ok(()) };
        orphans::find(&self.file, &self.element, old.as_ref(), new, &mut lock(&self.orphans))
    }

    pub fn delete_orphans(&self) -> Result<()> {
        global::delete(self.disk()?, std::mem::take(&mut lock(&self.orphans)))
    }

    /// Overwrites live elements in their place.
    pub fn overwrite(&self, address: u64, elements: &[u8]) -> Result<()> {
        self.note_orphans(|| self.file.read(address, elements.len() as u64), elements)?;
        self.disk()?.overwrite(address, elements, self.element.stored_size)
    }

    /// Overwrites a part of the layout message.
    pub fn set_layout(&self, position: usize, bytes: &[u8]) -> Result<()> {
        let mut editor = Editor::open(self.disk()?, self.address)?;
        editor.overwrite(kind::LAYOUT, position, bytes)?;
        editor.commit(self.disk()?).map(drop)
    }
}

/// Elements that lie in the layout message are one chunk.
struct Compact(Target);

impl ChunkSink for Compact {
    fn put(&self, _: &[u64], stored: &[u8]) -> Result<()> {
        let old =
            if let Storage::Compact(old) = &self.0.layout.storage { old.get(..stored.len()) } else { None };
        let old = old.ok_or_else(|| error!(Corrupt, "the array has less space than its shape needs"))?;
        self.0.note_orphans(|| Ok(old), stored)?;
        self.0.set_layout(self.0.layout.position, stored)
    }

    fn commit(&self) -> Result<()> {
        self.0.delete_orphans()
    }
}
