//! A data set, as h5py presents it. It opens even if its type, filters or layout cannot be read.

use std::sync::Arc;

use bytes::Bytes;

use super::cache::{Fresh, lasting};
use super::element::{Convention, Element};
use super::index::Index;
use super::mapping::{Virtual, Waiting};
use super::message::dataspace::Dataspace;
use super::message::datatype::{Class, Datatype};
use super::message::external::ExternalFiles;
use super::message::fill::FillValue;
use super::message::layout::{DataLayout, Storage};
use super::message::pipeline::FilterPipeline;
use super::object::ObjectRef;
use super::write::{self, dataset::Target};
use super::{attributes, external, scales};
use crate::Result;
use crate::codec::Pipeline;
use crate::format::{ArrayNode, Object};
use crate::layout::{Encoding, Grid, Layout, Order, Repr, Sink, Stored};
use crate::model::{Attribute, Attributes, DataType, Description, Link};
use crate::store::{Blob, Memory};

pub struct Dataset {
    pub object: ObjectRef,
    convention: Convention,
    state: Fresh<State>,
    /// Stands in while a changed header cannot be read, which `stored` then reports.
    as_opened: Arc<Description>,
}

/// What an array is like in one generation of its file.
pub struct State {
    pub description: Arc<Description>,
    pub stored: Result<Arc<Stored>>,
}

impl Dataset {
    pub fn open(object: ObjectRef, convention: Convention) -> Result<Self> {
        let (generation, state) =
            (object.file.generation(), State::load(&object, convention, Waiting::default())?);
        let as_opened = state.description.clone();
        Ok(Self { object, convention, state: Fresh::holding(generation, state.into()), as_opened })
    }

    pub fn state(&self) -> Result<Arc<State>> {
        self.state.get(self.object.file.generation(), || {
            State::load(&self.object, self.convention, Waiting::default())
        })
    }
}

impl State {
    pub fn load(object: &ObjectRef, convention: Convention, waiting: Waiting) -> Result<Self> {
        let Dataspace { shape, max_shape, .. } = scales::dataspace(object)?;
        let mut description = Description { max_shape, ..Description::plain(shape, DataType::Opaque(1)) };
        let stored = lasting(describe(object, convention, waiting, &mut description))?.map(Arc::new);
        Ok(Self { description: description.into(), stored })
    }
}

/// Says how the array is stored, and fills in `description` as far as that gets.
fn describe(
    object: &ObjectRef,
    convention: Convention,
    waiting: Waiting,
    description: &mut Description,
) -> Result<Stored> {
    let (file, header) = (&object.file, object.header()?);
    let datatype: Datatype = header.require(file)?;
    description.dtype = DataType::Opaque(datatype.size);
    let element = Element::new(&datatype, file.widths(), convention)?;
    description.dtype = element.dtype.clone();
    let repr = element.into_repr(file);
    header.check_readable()?;

    let storage = header.require::<DataLayout>(file)?.storage;
    let fill = fill(FillValue::of(file, &header)?, &storage, &repr, description)?;
    let plain = |blob| Layout::single(&description.shape, blob, Encoding::plain(Order::C));
    let layout = match storage {
        Storage::Compact(bytes) => plain(Some(Blob::whole(Memory::source(bytes)))),
        Storage::Contiguous { address, size } => {
            let needed = description
                .shape
                .iter()
                .fold(datatype.size as u64, |size, &length| size.saturating_mul(length));
            plain(match header.get::<ExternalFiles>(file)? {
                Some(files) => Some(external::join(file, &files, needed)?),
                None => address.map(|address| file.blob(address, size.unwrap_or(needed))),
            })
        }
        Storage::Chunked(chunking) => {
            let filters = header.get::<FilterPipeline>(file)?.unwrap_or_default();
            let grid = Grid::regular(&chunking.shape)?;
            let index = Index::new(
                file,
                chunking,
                &description.shape,
                &description.max_shape,
                datatype.size,
                !filters.0.is_empty(),
            )?;
            description.chunks = Some(index.chunking.shape.clone());
            let filters: Pipeline = filters.codecs();
            description.filters = filters.names();
            Layout::Chunks { grid, index: Arc::new(index), encoding: Encoding::filtered(filters) }
        }
        Storage::Virtual { collection, index } => {
            let mosaic = Virtual::load(file, collection, index, &description.shape, waiting)?;
            description.shape = mosaic.shape.clone();
            Layout::Mosaic(Arc::new(mosaic))
        }
    };
    Ok(Stored::new(description.shape.clone(), description.dtype.clone(), repr, fill, layout))
}

/// The stored element that stands in where nothing was written.
fn fill(fill: FillValue, storage: &Storage, repr: &Repr, description: &mut Description) -> Result<Bytes> {
    if fill.value.is_empty() || fill.is_never_written && !matches!(storage, Storage::Virtual { .. }) {
        return Ok(Bytes::new());
    }
    let (size, given) = (repr.stored_size(&description.dtype), fill.value.len());
    ensure!(size == given, Corrupt, "the fill value has {given} bytes, and an element has {size}");
    description.fill_value = repr.load(&description.dtype, &[], &fill.value).ok();
    Ok(fill.value.into())
}

fn is_shown(attribute: &str) -> bool {
    !matches!(attribute, scales::DIMENSION_LIST | scales::REFERENCE_LIST)
}

impl Object for Dataset {
    fn attributes(&self) -> Result<Attributes> {
        attributes::read(&self.object, self.convention, is_shown)
    }

    fn attribute(&self, name: &str) -> Result<Option<Attribute>> {
        attributes::one(&self.object, name, self.convention, is_shown)
    }

    fn identity(&self) -> Option<u64> {
        Some(self.object.identity())
    }

    fn set_attribute(&self, name: &str, value: Option<&Attribute>) -> Result<()> {
        write::set_attribute(&self.object, name, value)
    }

    fn replace_text(&self, name: &str, text: &str) -> Result<()> {
        let is_done = write::attribute::replace_text(&self.object, name, text, true)?;
        if is_done { Ok(()) } else { self.set_attribute(name, Some(&text.into())) }
    }

    fn rename_attribute(&self, old: &str, new: &str) -> Result<()> {
        write::attribute::rename(&self.object, old, new)
    }
}

impl ArrayNode for Dataset {
    fn description(&self) -> Arc<Description> {
        self.state().map_or_else(|_| self.as_opened.clone(), |state| state.description.clone())
    }

    fn dimension_names(&self) -> Result<Vec<Option<String>>> {
        scales::axis_names(&self.object, &self.description().shape)
    }

    fn stored(&self) -> Result<Arc<Stored>> {
        self.state()?.stored.clone()
    }

    fn holds_references(&self) -> Result<bool> {
        let datatype = lasting(self.object.header()?.require::<Datatype>(&self.object.file))?;
        Ok(datatype.is_ok_and(|datatype| matches!(datatype.class, Class::Reference(_))))
    }

    fn sources(&self) -> Result<Vec<Link>> {
        let file = &self.object.file;
        match self.object.header()?.require::<DataLayout>(file)?.storage {
            Storage::Virtual { collection, index } => super::mapping::sources(file, collection, index),
            _ => Ok(Vec::new()),
        }
    }

    fn sink(&self) -> Result<Sink> {
        Target::open(&self.object)?.sink(&*self.stored()?, false)
    }

    fn sink_for_all(&self) -> Result<Sink> {
        Target::open(&self.object)?.sink(&*self.stored()?, true)
    }

    fn grow(&self, shape: &[u64]) -> Result<()> {
        Target::open(&self.object)?.grow(shape)
    }

    fn shrink(&self, shape: &[u64]) -> Result<()> {
        write::shrink::shrink(&self.object, shape)
    }
}
