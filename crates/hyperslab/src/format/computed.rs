//! Arrays that no file stores, such as coordinates whose values are worked out when they are read.

use std::sync::Arc;

use bytes::Bytes;

use crate::Result;
use crate::format::derived::stored_in_memory;
use crate::format::{ArrayNode, Object};
use crate::layout::{Encoding, Layout, Order, Repr, Stored};
use crate::model::{Attribute, Attributes, DataType, Description, Dimension, Element, Values, byte_count};
use crate::store::{Blob, ByteSource, Source, check_range};

pub type Notes = Vec<(&'static str, Attribute)>;

pub struct Computed {
    pub dims: Vec<Option<String>>,
    pub attributes: Attributes,
    pub description: Arc<Description>,
    pub stored: Arc<Stored>,
}

impl Computed {
    pub fn new(axes: &[Dimension], stored: Stored, attributes: Attributes) -> Self {
        Self {
            dims: axes.iter().map(|axis| Some(axis.name().to_owned())).collect(),
            attributes,
            description: Arc::new(Description::plain(stored.shape.clone(), stored.dtype.clone())),
            stored: Arc::new(stored),
        }
    }

    /// Holds numbers or texts in memory.
    pub fn holding(values: &Values, dims: &[&str], attributes: Attributes) -> Result<Self> {
        Self::of(values, dims.iter().map(|&name| Some(name.to_owned())).collect(), attributes)
    }

    /// As [`Self::holding`], where axes may lack names.
    pub fn of(values: &Values, dims: Vec<Option<String>>, attributes: Attributes) -> Result<Self> {
        Ok(Self {
            dims,
            attributes,
            description: Arc::new(Description::plain(values.shape().to_vec(), values.dtype().clone())),
            stored: stored_in_memory(values)?,
        })
    }

    /// Says more of how the array is stored.
    pub fn described(mut self, amend: impl FnOnce(&mut Description)) -> Self {
        amend(Arc::make_mut(&mut self.description));
        self
    }

    /// `formula` gives the element at a position in C order.
    pub fn by_formula<T: Element>(
        axes: &[Dimension],
        notes: Notes,
        formula: impl Fn(u64) -> Result<T> + Send + Sync + 'static,
    ) -> Result<Self> {
        let shape: Vec<u64> = axes.iter().map(Dimension::length).collect();
        let len = byte_count(&shape, size_of::<T>())? as u64;
        let source: Source = Arc::new(Formula { formula, len });
        let layout = Layout::single(&shape, Some(Blob::range(&source, 0, len)), Encoding::plain(Order::C));
        Ok(Self::new(
            axes,
            Stored::new(shape, T::DTYPE, Repr::Native, Bytes::new(), layout),
            attributes(notes),
        ))
    }

    /// An array that only carries attributes, as a grid mapping does.
    pub fn marker(notes: Notes) -> Self {
        let layout = Layout::single(&[], None, Encoding::plain(Order::C));
        Self::new(
            &[],
            Stored::new(Vec::new(), DataType::Int32, Repr::Native, Bytes::new(), layout),
            attributes(notes),
        )
    }
}

fn attributes(notes: Notes) -> Attributes {
    let mut attributes = Attributes::default();
    notes.into_iter().for_each(|(name, value)| attributes.push(name, Ok(value)));
    attributes
}

/// CF's attributes of a latitude or a longitude.
pub fn angle_notes(is_latitude: bool) -> Notes {
    let (name, units) =
        if is_latitude { ("latitude", "degrees_north") } else { ("longitude", "degrees_east") };
    vec![("standard_name", name.into()), ("units", units.into())]
}

impl Object for Computed {
    fn attributes(&self) -> Result<Attributes> {
        Ok(self.attributes.clone())
    }
}

impl ArrayNode for Computed {
    fn description(&self) -> Arc<Description> {
        self.description.clone()
    }

    fn dimension_names(&self) -> Result<Vec<Option<String>>> {
        Ok(self.dims.clone())
    }

    fn stored(&self) -> Result<Arc<Stored>> {
        Ok(self.stored.clone())
    }
}

struct Formula<F> {
    formula: F,
    len: u64,
}

impl<T: Element, F: Fn(u64) -> Result<T> + Send + Sync> ByteSource for Formula<F> {
    fn name(&self) -> &str {
        "<computed>"
    }

    fn len(&self) -> Result<u64> {
        Ok(self.len)
    }

    fn read_at(&self, offset: u64, out: &mut [u8]) -> Result<()> {
        check_range(offset, out.len() as u64, self.len)?;
        let size = size_of::<T>();
        let is_whole = offset.is_multiple_of(size as u64) && out.len().is_multiple_of(size);
        ensure!(is_whole, Unsupported, "computed values are read by whole elements");
        for (position, element) in (offset / size as u64..).zip(out.chunks_exact_mut(size)) {
            element.copy_from_slice(T::as_bytes(&[(self.formula)(position)?]));
        }
        Ok(())
    }
}
