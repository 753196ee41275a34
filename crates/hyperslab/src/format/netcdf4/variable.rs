//! A variable: a data set, padded with fill to the length of its unlimited dimensions.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;

use super::dimensions::{Dimensions, Extent};
use super::{shown_attribute, shown_attributes, write};
use crate::Result;
use crate::format::hdf5::cache::Fresh;
use crate::format::hdf5::dataset::{Dataset, State};
use crate::format::hdf5::element::Convention;
use crate::format::hdf5::object::ObjectRef;
use crate::format::hdf5::{self, attributes, scales};
use crate::format::netcdf_rules::default_fill;
use crate::format::{ArrayNode, Object};
use crate::layout::{Comb, Layout, Mosaic, Piece, Pieces, Repr, Sink, Stored};
use crate::model::{Attribute, Attributes, Description, Link};

pub struct Variable {
    pub dataset: Dataset,
    pub dimensions: Arc<Dimensions>,
    state: Fresh<State>,
}

impl Variable {
    pub fn open(object: ObjectRef, dimensions: Arc<Dimensions>) -> Result<Self> {
        let variable =
            Self { dataset: Dataset::open(object, Convention::Netcdf)?, dimensions, state: Fresh::default() };
        variable.state().map(|_| variable)
    }

    fn state(&self) -> Result<Arc<State>> {
        let object = &self.dataset.object;
        self.state.get(object.file.generation(), || {
            let own = self.dataset.state()?;
            let extents = self.dimensions.shape_of(object, &own.description.shape)?;
            let shape: Vec<u64> = extents.iter().map(|extent| extent.length()).collect();
            if shape == own.description.shape {
                return Ok(own);
            }
            let stored = own.stored.clone().and_then(|short| self.padded(short, &extents));
            Ok(Arc::new(State {
                description: Description { shape, ..(*own.description).clone() }.into(),
                stored,
            }))
        })
    }

    fn padded(&self, short: Arc<Stored>, extents: &[Extent]) -> Result<Arc<Stored>> {
        let (repr, fill) = if short.fill.is_empty() {
            netcdf_fill(&self.dataset.object, &short)?
        } else {
            (short.repr.clone(), short.fill.clone())
        };
        let (dtype, shape) = (short.dtype.clone(), extents.iter().map(|extent| extent.length()).collect());
        let layout = Layout::Mosaic(Arc::new(Padded { short, extents: extents.to_vec() }));
        Ok(Arc::new(Stored::new(shape, dtype, repr, fill, layout)))
    }
}

/// The padding of a variable for which HDF5 has no fill value.
pub fn netcdf_fill(object: &ObjectRef, short: &Stored) -> Result<(Repr, Bytes)> {
    if short.dtype.is_variable() {
        return Ok((short.repr.clone(), Bytes::new()));
    }
    let stated = attributes::values(object, "_FillValue", Convention::Netcdf)?;
    let stated = stated.filter(|fill| fill.len() == 1).and_then(|fill| fill.cast(&short.dtype).ok());
    let fill = stated.or_else(|| default_fill(short.dtype.plain()));
    Ok((Repr::Native, fill.map_or_else(Bytes::new, |fill| Bytes::copy_from_slice(fill.bytes()))))
}

/// A data set whose shape is not that of its dimensions.
struct Padded {
    short: Arc<Stored>,
    extents: Vec<Extent>,
}

impl Mosaic for Padded {
    fn pieces(&self, bounds: &[Range<u64>]) -> Result<Pieces> {
        for (axis, ((extent, &stored), bounds)) in
            self.extents.iter().zip(&self.short.shape).zip(bounds).enumerate()
        {
            ensure!(
                bounds.end <= stored || matches!(extent, Extent::Unlimited(_)),
                Corrupt,
                "the dimension of axis {axis} has a length of {}, and the variable stores only {stored}",
                extent.length()
            );
        }
        let all: Vec<_> = self.short.shape.iter().map(|&length| Comb::span(0, length)).collect();
        let short = self.short.clone();
        let source = Arc::new(move || Ok(Some(short.clone())));
        let piece = Piece { place: all.clone(), from: all, source, transform: None, name: "".into() };
        Ok(Pieces { list: vec![piece], ..Pieces::default() })
    }
}

impl Object for Variable {
    fn attributes(&self) -> Result<Attributes> {
        shown_attributes(&self.dataset.object)
    }

    fn attribute(&self, name: &str) -> Result<Option<Attribute>> {
        shown_attribute(&self.dataset.object, name)
    }

    fn serial(&self) -> Option<u64> {
        self.dataset.identity()
    }

    fn set_attribute(&self, name: &str, value: Option<&Attribute>) -> Result<()> {
        write::set_attribute(&self.dataset.object, Some(&self.dataset), name, value)
    }

    fn replace_text(&self, name: &str, text: &str) -> Result<()> {
        let is_done = hdf5::write::attribute::replace_text(&self.dataset.object, name, text, false)?;
        if is_done { Ok(()) } else { self.set_attribute(name, Some(&text.into())) }
    }

    fn rename_attribute(&self, old: &str, new: &str) -> Result<()> {
        write::rename_attribute(&self.dataset.object, Some(&self.dataset), old, new)
    }
}

impl ArrayNode for Variable {
    fn description(&self) -> Arc<Description> {
        self.state().map_or_else(|_| self.dataset.description(), |state| state.description.clone())
    }

    fn dimension_names(&self) -> Result<Vec<Option<String>>> {
        let object = &self.dataset.object;
        let name =
            |scale: Option<u64>| scale.map_or(Ok(None), |address| scales::name_of(&object.at(address)));
        self.dimensions.of(object, self.dataset.description().shape.len())?.into_iter().map(name).collect()
    }

    fn stored(&self) -> Result<Arc<Stored>> {
        self.state()?.stored.clone()
    }

    fn holds_references(&self) -> Result<bool> {
        self.dataset.holds_references()
    }

    fn sources(&self) -> Result<Vec<Link>> {
        self.dataset.sources()
    }

    fn sink(&self) -> Result<Sink> {
        write::catch_up(self).and_then(|()| self.dataset.sink())
    }

    fn sink_for_all(&self) -> Result<Sink> {
        write::catch_up(self).and_then(|()| self.dataset.sink_for_all())
    }

    fn grow(&self, shape: &[u64]) -> Result<()> {
        write::grow(self, shape)
    }

    fn shrink(&self, shape: &[u64]) -> Result<()> {
        write::shrink(self, shape)
    }
}
