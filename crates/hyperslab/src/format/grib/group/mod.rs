//! The groups and the arrays that users see.

mod axes;
mod horizontal;

use std::sync::Arc;

use self::axes::{Axes, Placed};
use self::horizontal::Horizontal;
use super::arrange::{self, Kind, Names, Series};
use super::chunks::Fields;
use super::codec::FieldCodec;
use super::{File, describe};
use crate::Result;
use crate::codec::Pipeline;
use crate::codec::grib::Precision;
use crate::format::Node;
use crate::format::computed::Notes;
use crate::format::derived::{DerivedArray, DerivedGroup};
use crate::layout::{Body, Encoding, Grid, Layout, Order, Repr, Stored};
use crate::model::{Dimension, Element, Values};

/// A file of one kind is flat. Otherwise each kind is a group, with all its coordinates.
pub fn root(file: &Arc<File>) -> Result<DerivedGroup> {
    let kinds = arrange::kinds(&file.fields);
    let mut root = DerivedGroup::default();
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

/// A group that is being filled.
#[derive(Default)]
pub struct Group {
    node: DerivedGroup,
    names: Names,
}

impl Group {
    fn of(kind: &Kind, file: &Arc<File>) -> Result<DerivedGroup> {
        let mut group = Self::default();
        let names = describe::names(kind, &file.fields);
        let axes = Axes::add(&mut group, kind, &file.fields, &names)?;
        let horizontal = Horizontal::add(&mut group, &kind.grid)?;
        for (n, (series, name)) in kind.series.iter().zip(names).enumerate() {
            let array = fields_array(kind, series, axes.place(n, series, &file.fields), &horizontal, file)?;
            group.add(&name, array);
        }
        Ok(group.node)
    }

    /// The dimension of this name, which is made if it is new.
    fn axis(&mut self, name: &str, length: u64) -> Dimension {
        let dimension = Dimension::new(name, length, false);
        if !self.node.dimensions.iter().any(|known| known.name() == name) {
            self.node.dimensions.push(dimension.clone());
        }
        dimension
    }

    /// Gives the name that the array got.
    fn add(&mut self, name: &str, array: DerivedArray) -> String {
        let name = self.names.unique(name);
        self.node.members.insert(name.clone(), Node::Array(Arc::new(array)));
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
        Ok(self.add(name, DerivedArray::by_formula(axes, notes, move |position| Ok(value(position)))?))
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
) -> Result<DerivedArray> {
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
    Ok(DerivedArray::on_axes(&axes, stored, attributes).described(|description| {
        (description.chunks, description.fill_value, description.filters) =
            (Some(chunks), Some(missing), vec![filter]);
    }))
}
