//! The node of a data set, an image, a palette or a Vdata.

use std::sync::Arc;

use bytes::Bytes;

use super::catalog::Catalog;
use super::storage::Storage;
use crate::Result;
use crate::format::{ArrayNode, Object};
use crate::layout::{Order, Repr, Stored};
use crate::model::{Attributes, DataType, Description, Values, byte_count};

/// What an array is and where it lies. One whose type or storage cannot be read still has a shape.
#[derive(Clone)]
pub struct Contents {
    pub description: Arc<Description>,
    pub stored: Result<Arc<Stored>>,
}

/// What the header of an array says.
pub struct Parts {
    pub shape: Vec<u64>,
    pub dtype: DataType,
    pub repr: Repr,
    pub order: Order,
    pub is_unlimited: bool,
    /// What unwritten elements read as, and whether the file states it.
    pub fill: Option<Values>,
    pub states_fill: bool,
}

impl Parts {
    pub fn new(shape: Vec<u64>, dtype: DataType, repr: Repr) -> Self {
        Self { shape, dtype, repr, order: Order::C, is_unlimited: false, fill: None, states_fill: false }
    }

    pub fn stored_in(self, storage: Result<Storage>) -> Contents {
        let mut description = Description::plain(self.shape.clone(), self.dtype.clone());
        if let (true, Some(first)) = (self.is_unlimited, description.max_shape.first_mut()) {
            *first = None;
        }
        description.fill_value = self.fill.clone().filter(|_| self.states_fill);
        description.filters = storage.as_ref().map(Storage::filters).unwrap_or_default();
        if let Ok(Storage::Chunked(chunked)) = &storage
            && chunked.tiles(&self.shape)
        {
            description.chunks =
                Some([&chunked.chunk_shape, &self.shape[chunked.chunk_shape.len()..]].concat());
        }
        Contents {
            description: Arc::new(description),
            stored: storage.and_then(|storage| self.stored(storage)),
        }
    }

    fn stored(self, mut storage: Storage) -> Result<Arc<Stored>> {
        let size = self.dtype.size();
        let len = byte_count(&self.shape, size)? as u64;
        let fill = match (&storage, &self.fill) {
            (Storage::Chunked(chunked), _)
                if chunked.fill.chunks(size).all(|part| chunked.fill.get(..size) == Some(part)) =>
            {
                chunked.fill.iter().copied().take(size).collect()
            }
            // The components of a pixel differ in their fill, and the engine's fill is one number.
            (Storage::Chunked(chunked), _) => {
                storage = Storage::Plain(chunked.flatten()?);
                Bytes::new()
            }
            (_, Some(fill)) => Bytes::copy_from_slice(&self.repr.store(fill)?),
            (_, None) => Bytes::new(),
        };
        let layout = storage.into_layout(&self.shape, len, self.order)?;
        Ok(Arc::new(Stored::new(self.shape, self.dtype, self.repr, fill, layout)))
    }
}

impl Contents {
    pub fn of_unknown_type(shape: Vec<u64>, reason: crate::Error) -> Self {
        Self { description: Arc::new(Description::plain(shape, DataType::Opaque(1))), stored: Err(reason) }
    }
}

pub struct Array {
    pub catalog: Arc<Catalog>,
    pub entry: usize,
    pub contents: Contents,
}

impl Object for Array {
    fn attributes(&self) -> Result<Attributes> {
        self.catalog.attributes(self.entry)
    }

    fn identity(&self) -> Option<u64> {
        Some(self.entry as u64)
    }
}

impl ArrayNode for Array {
    fn description(&self) -> Arc<Description> {
        self.contents.description.clone()
    }

    fn dimension_names(&self) -> Result<Vec<Option<String>>> {
        let names = self.catalog.dimensions()?.of(self.entry);
        Ok((0..self.contents.description.shape.len()).map(|axis| names.get(axis).cloned()).collect())
    }

    fn stored(&self) -> Result<Arc<Stored>> {
        self.contents.stored.clone()
    }
}
