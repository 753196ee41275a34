//! A group of an index before it is written, with the variables that say where fragments are.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;

use super::record::RECORD;
use crate::Result;
use crate::format::Node;
use crate::format::computed::Computed;
use crate::format::derived::DerivedGroup;
use crate::model::{Attributes, Dimension, Values};

/// The part of its array that a fragment is, unless it is the whole.
pub type Part = Option<Vec<Range<u64>>>;

#[derive(Default)]
pub struct Draft {
    pub attributes: Attributes,
    pub dimensions: Vec<Dimension>,
    pub arrays: Vec<(String, Node)>,
    pub groups: Vec<(String, Draft)>,
    /// Arrays that come from the same files in the same way share one.
    grids: Vec<FragmentGrid>,
}

/// How fragments lie side by side.
#[derive(PartialEq)]
pub struct FragmentGrid {
    /// The lengths of the fragments along each axis.
    pub sizes: Vec<Vec<u64>>,
    /// In C order.
    pub uris: Vec<String>,
}

impl Draft {
    pub fn new(attributes: Attributes, dimensions: Vec<Dimension>) -> Self {
        Self { attributes, dimensions, ..Self::default() }
    }

    /// The name of a visible dimension of this length, which is defined here if need be.
    pub fn dimension(&mut self, name: &str, length: u64, above: &[Dimension]) -> String {
        let mut name = name.replace(char::is_whitespace, "_");
        loop {
            match above.iter().chain(&self.dimensions).rfind(|known| known.name() == name) {
                Some(known) if known.length() == length => return name,
                Some(_) => name = format!("{name}_{length}"),
                None => self.dimensions.push(Dimension::new(&name, length, false)),
            }
        }
    }

    /// Returns the array's `aggregated_data`.
    pub fn add_fragments(&mut self, grid: FragmentGrid, path: &str, boxes: &[Part]) -> Result<String> {
        let number = self.grids.iter().position(|known| *known == grid).unwrap_or(self.grids.len());
        let identifiers = match boxes.iter().all(Option::is_none) {
            true => Computed::holding(&Values::from_strings(&[], [path])?, &[], Attributes::default())?,
            false => {
                note!(
                    path,
                    "some files count only in part, which CF cannot say, so only hyperslab reads those from the index"
                );
                let identifier = |part: &Part| {
                    let ranges: Vec<_> =
                        part.iter().flatten().map(|range| format!("{}:{}", range.start, range.end)).collect();
                    if ranges.is_empty() { path.to_owned() } else { format!("{path}[{}]", ranges.join(",")) }
                };
                grid.texts(number, boxes.iter().map(identifier), Attributes::default())?
            }
        };
        let name = format!("fragment_identifiers_{}", self.arrays.len());
        self.arrays.push((name.clone(), Node::Array(Arc::new(identifiers))));
        self.grids.extend((number == self.grids.len()).then_some(grid));
        Ok(format!("map: fragment_map_{number} uris: fragment_uris_{number} identifiers: {name}"))
    }

    /// The first list of URIs takes the `record`, so that opening the index does not read it.
    pub fn finished(
        self,
        copied_dims: &HashSet<String>,
        record: &mut Option<String>,
    ) -> Result<DerivedGroup> {
        // An unlimited dimension is only as long as the arrays that are stored along it.
        let settled = |old: &Dimension| {
            Dimension::new(old.name(), old.length(), old.is_unlimited() && copied_dims.contains(old.name()))
        };
        let dimensions = self.dimensions.iter().map(settled).collect();
        let mut group = DerivedGroup {
            attributes: self.attributes,
            dimensions,
            members: self.arrays.into_iter().collect(),
        };
        for (number, grid) in self.grids.iter().enumerate() {
            let mut attributes = Attributes::default();
            record.take().into_iter().for_each(|record| attributes.set(RECORD, record.as_str().into()));
            for (name, array) in [
                ("map", grid.map(number)?),
                ("uris", grid.texts(number, grid.uris.iter().cloned(), attributes)?),
            ] {
                let axes = array.dims.iter().flatten().zip(&array.description.shape);
                group.dimensions.extend(axes.map(|(name, &length)| Dimension::new(name, length, false)));
                let old =
                    group.members.insert(format!("fragment_{name}_{number}"), Node::Array(Arc::new(array)));
                ensure!(
                    old.is_none(),
                    Exists,
                    "the files have an array fragment_{name}_{number}: leave it out with `exclude`"
                );
            }
        }
        for (name, inner) in self.groups {
            group.members.insert(name, Node::Group(Arc::new(inner.finished(copied_dims, record)?)));
        }
        Ok(group)
    }
}

impl FragmentGrid {
    fn map(&self, number: usize) -> Result<Computed> {
        const PADDING: i64 = -1;
        let width = self.sizes.iter().map(Vec::len).max().unwrap_or(0);
        let row = |sizes: &Vec<u64>| {
            (0..width).map(|n| sizes.get(n).map_or(PADDING, |&size| size as i64)).collect::<Vec<_>>()
        };
        let values = Values::new(
            &[self.sizes.len() as u64, width as u64],
            &self.sizes.iter().flat_map(row).collect::<Vec<_>>(),
        )?;
        let mut attributes = Attributes::default();
        attributes.set("_FillValue", PADDING.into());
        Computed::holding(
            &values,
            &[&format!("fragment_axes_{number}"), &format!("fragment_sizes_{number}")],
            attributes,
        )
    }

    /// An array with a text for each fragment.
    fn texts(
        &self,
        number: usize,
        texts: impl Iterator<Item = String>,
        attributes: Attributes,
    ) -> Result<Computed> {
        let shape: Vec<u64> = self.sizes.iter().map(|sizes| sizes.len() as u64).collect();
        let dims: Vec<String> = (0..shape.len()).map(|axis| format!("fragments_{number}_{axis}")).collect();
        Computed::holding(
            &Values::from_strings(&shape, texts)?,
            &dims.iter().map(String::as_str).collect::<Vec<_>>(),
            attributes,
        )
    }
}
