//! The groups and the arrays that users see.

mod axes;
mod horizontal;

use std::sync::Arc;

use indexmap::IndexMap;

use self::axes::{Axes, Placed};
use self::horizontal::Horizontal;
use super::arrange::{self, Kind, Names, Series};
use super::chunks::Fields;
use super::codec::FieldCodec;
use super::{File, describe};
use crate::Result;
use crate::codec::Pipeline;
use crate::codec::grib::Precision;
use crate::format::computed::{Computed, Notes};
use crate::format::{GroupNode, Member, Node, Object};
use crate::layout::{Body, Encoding, Grid, Layout, Order, Repr, Stored};
use crate::model::{Attributes, Dimension, Element, Values};

/// A file of one kind is flat. Otherwise each kind is a group, with all its coordinates.
pub fn root(file: &Arc<File>) -> Result<Group> {
    let kinds = arrange::kinds(&file.fields);
    let mut root = Group::default();
    if let [only] = &kinds[..] {
        root = Group::of(only, file)?;
    } else {
        for kind in kinds {
            root.members.insert(kind.name.clone(), Node::Group(Arc::new(Group::of(&kind, file)?)));
        }
    }
    root.attributes.set("Conventions", "CF-1.11".into());
    Ok(root)
}

#[derive(Default)]
pub struct Group {
    members: IndexMap<String, Node>,
    dimensions: Vec<Dimension>,
    attributes: Attributes,
    names: Names,
}

impl Group {
    fn of(kind: &Kind, file: &Arc<File>) -> Result<Self> {
        let mut group = Self::default();
        let names = describe::names(kind, &file.fields);
        let axes = Axes::add(&mut group, kind, &file.fields, &names)?;
        let horizontal = Horizontal::add(&mut group, &kind.grid)?;
        for (n, (series, name)) in kind.series.iter().zip(names).enumerate() {
            let array = fields_array(kind, series, axes.place(n, series, &file.fields), &horizontal, file)?;
            group.add(&name, array);
        }
        Ok(group)
    }

    /// The dimension of this name, which is made if it is new.
    fn axis(&mut self, name: &str, length: u64) -> Dimension {
        let dimension = Dimension::new(name, length, false);
        if !self.dimensions.iter().any(|known| known.name() == name) {
            self.dimensions.push(dimension.clone());
        }
        dimension
    }

    /// Gives the name that the array got.
    fn add(&mut self, name: &str, array: Computed) -> String {
        let name = self.names.unique(name);
        self.members.insert(name.clone(), Node::Array(Arc::new(array)));
        name
    }

    /// As [`Self::add`]. `value` gives the element at a position in C order.
    fn add_computed<T: Element>(
        &mut self,
        name: &str,
        axes: &[Dimension],
        notes: Notes,
        value: impl Fn(u64) -> T + Send + Sync + 'static,
    ) -> Result<String> {
        Ok(self.add(name, Computed::by_formula(axes, notes, move |position| Ok(value(position)))?))
    }
}

/// Attributes that are texts, less those that are empty.
fn texts(pairs: &[(&'static str, &str)]) -> Notes {
    pairs.iter().filter(|(_, text)| !text.is_empty()).map(|&(name, text)| (name, text.into())).collect()
}

fn fields_array(
    kind: &Kind,
    series: &Series,
    placed: Placed,
    horizontal: &Horizontal,
    file: &Arc<File>,
) -> Result<Computed> {
    let storages = || series.fields.iter().filter_map(|&number| file.fields[number].storage.get());
    let precision = storages().map(|storage| storage.packing.precision()).max().unwrap_or(Precision::Single);
    let missing: Values = if precision == Precision::Single { f32::NAN.into() } else { f64::NAN.into() };

    let mut attributes = describe::attributes(kind, series, &file.fields[series.fields[0]], &placed.step)?;
    attributes.set("_FillValue", missing.clone().into());
    attributes.set(
        "coordinates",
        [&placed.coordinates[..], &horizontal.coordinates].concat().join(" ").as_str().into(),
    );
    horizontal.notes.iter().for_each(|(name, value)| attributes.set(name, value.clone()));

    let (rank, axes) = (placed.axes.len(), [&placed.axes[..], &horizontal.axes].concat());
    let chunks = [&vec![1; rank][..], &kind.grid.shape].concat();
    let order = if kind.grid.is_transposed() {
        Order::Axes((0..rank).chain([rank + 1, rank]).collect())
    } else {
        Order::C
    };
    let filters =
        Pipeline::new(vec![Arc::new(FieldCodec { precision, alternating: kind.grid.alternating() })]);
    let layout = Layout::Chunks {
        grid: Grid::regular(&chunks)?,
        index: Arc::new(Fields { file: file.clone(), places: placed.places, rank, precision }),
        encoding: Encoding { filters, body: Body::Elements(order) },
    };
    let (shape, fill) = (axes.iter().map(Dimension::length).collect(), missing.bytes().to_vec().into());
    let stored = Stored::new(shape, missing.dtype().clone(), Repr::Native, fill, layout);
    let filter =
        storages().next().map_or("grib".into(), |storage| format!("grib:{}", storage.packing.name()));
    Ok(Computed::new(&axes, stored, attributes).described(|description| {
        (description.chunks, description.fill_value, description.filters) =
            (Some(chunks), Some(missing), vec![filter]);
    }))
}

impl Object for Group {
    fn attributes(&self) -> Result<Attributes> {
        Ok(self.attributes.clone())
    }
}

impl GroupNode for Group {
    fn members(&self) -> Result<Vec<Member>> {
        Ok(self.members.keys().map(Member::named).collect())
    }

    fn member(&self, name: &str) -> Result<Option<Node>> {
        Ok(self.members.get(name).cloned())
    }

    fn dimensions(&self) -> Result<Vec<Dimension>> {
        Ok(self.dimensions.clone())
    }
}
