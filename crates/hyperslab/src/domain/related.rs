//! Finds the arrays that another's attributes and dimensions point to, by CF's rules for groups.

use crate::cf::attributes;
use crate::model::{Attributes, DataType, Format};
use crate::{Array, ErrorKind, Group, Item, Result};

/// The attributes by which a coordinate names the edges of its cells.
const BOUNDS: [&str; 2] = ["bounds", "climatology"];

/// The attributes that name arrays without which another means less.
const POINTERS: [&str; 13] = [
    "coordinates",
    "grid_mapping",
    "cell_measures",
    "formula_terms",
    "compress",
    "mesh",
    "grid",
    "geometry",
    "node_coordinates",
    "edge_coordinates",
    "face_coordinates",
    "node_count",
    "part_node_count",
];

impl Array {
    /// What a copy of this array needs beside it: coordinates, bounds, grid mappings, cell measures, the
    /// terms of a vertical coordinate, its mesh, and what ties samples to stations. It is not among them.
    pub(crate) fn companions(&self) -> Result<Vec<Array>> {
        let mut found = vec![self.clone()];
        let mut next = 0;
        while let Some(array) = found.get(next).cloned() {
            let mut related: Vec<_> = array.frame()?.into_iter().map(|part| part.array).collect();
            let attributes = array.attributes()?;
            let of_mesh =
                attributes.iter().map(|(name, _)| name).filter(|name| name.ends_with("_connectivity"));
            for name in BOUNDS.into_iter().chain(POINTERS).chain(of_mesh) {
                related.extend(array.named_by(&attributes, name)?);
            }
            related.extend(array.ragged_ties()?);
            for array in related {
                if found.iter().all(|known| known.path() != array.path()) {
                    found.push(array);
                }
            }
            next += 1;
        }
        Ok(found.split_off(1))
    }

    /// The counts or indices that say whose samples this array holds.
    pub(super) fn ragged_ties(&self) -> Result<Vec<Array>> {
        let mut ties = Vec::new();
        if self.label_shape().len() != 1 {
            return Ok(ties);
        }
        let dims = self.dims()?;
        for path in &self.survey(group_of(self.path()))?.of_ragged_arrays {
            let Some(tie) = self.nearby(path)? else { continue };
            let samples = match attributes::text(&tie.attributes()?, "sample_dimension") {
                Some(name) => vec![name],
                None => tie.dims()?,
            };
            ties.extend(Some(tie).filter(|_| samples == dims[..1]));
        }
        Ok(ties)
    }

    /// The coordinate that names this array as its bounds.
    pub(crate) fn bounded_coordinate(&self) -> Result<Option<Array>> {
        let by_name = self.name().rsplit_once('_').map(|(stem, _)| self.nearby(stem)).transpose()?.flatten();
        for parent in self.dimension_coordinate(0)?.into_iter().chain(by_name) {
            let attributes = parent.attributes()?;
            for name in BOUNDS {
                if parent.named_by(&attributes, name)?.iter().any(|bounds| bounds.path() == self.path()) {
                    return Ok(Some(parent));
                }
            }
        }
        Ok(None)
    }

    pub(crate) fn dimension_coordinate(&self, axis: usize) -> Result<Option<Array>> {
        let Some(Some(name)) = self.stated_dims()?.into_iter().nth(axis) else { return Ok(None) };
        let Some(array) = self.nearby(&name)? else { return Ok(None) };
        let runs_along =
            array.stated_dims()?.first().is_some_and(|own| own.as_ref().is_none_or(|own| *own == name));
        let fits = runs_along && array.label_shape() == self.shape()[axis..=axis];
        Ok((fits && self.shares(&name, &array)?).then_some(array))
    }

    /// The shape without the axis along which netCDF spells out a text.
    pub(crate) fn label_shape(&self) -> Vec<u64> {
        let mut shape = self.shape();
        if self.dtype() == DataType::FixedBytes(1) && shape.len() > 1 {
            shape.pop();
        }
        shape
    }

    /// The group that defines one of this array's dimensions. Only netCDF-4 can have two of one name
    /// in sight, and elsewhere the answer is `None`.
    pub(super) fn owner_of(&self, dimension: &str) -> Result<Option<String>> {
        if self.handle.opened.format != Format::Netcdf4 {
            return Ok(None);
        }
        for path in groups_above(self.path()) {
            if let Some(Item::Group(group)) = Group::root(self.handle.clone()).find(path)?
                && (path == "/" || group.with_node(|node| node.dimension(dimension))?.is_some())
            {
                return Ok(Some(path.to_owned()));
            }
        }
        Ok(None)
    }

    /// The length of a dimension that is in sight of this array.
    pub(super) fn length_of(&self, dimension: &str) -> Result<u64> {
        for path in groups_above(self.path()) {
            if let Some(Item::Group(group)) = Group::root(self.handle.clone()).find(path)?
                && let Some(found) = group.with_node(|node| node.dimension(dimension))?
            {
                return Ok(found.length());
            }
        }
        Err(self.named(error!(Name, "it points along the dimension {dimension:?}, which is not there")))
    }

    /// Whether both arrays mean one dimension by this name.
    fn shares(&self, dimension: &str, other: &Array) -> Result<bool> {
        Ok(group_of(self.path()) == group_of(other.path())
            || self.owner_of(dimension)? == other.owner_of(dimension)?)
    }

    pub(super) fn has_named_dims(&self) -> Result<bool> {
        Ok(!self.stated_dims()?.iter().all(is_unnamed))
    }

    /// The axes of this array that `other` runs along. Axes without names match by their lengths,
    /// where that leaves no doubt.
    pub(super) fn axes_of(&self, other: &Array) -> Result<Option<Vec<usize>>> {
        let (shape, dims) = (self.shape(), self.stated_dims()?);
        let (their_shape, their_dims) = (other.label_shape(), other.stated_dims()?);
        if dims.iter().chain(&their_dims).all(is_unnamed) {
            let fits = |start: &usize| shape[*start..].starts_with(&their_shape);
            let starts: Vec<_> = (0..=shape.len()).filter(fits).collect();
            let is_certain = starts.len() == 1 || their_shape.is_empty();
            return Ok(is_certain.then(|| (starts[0]..starts[0] + their_shape.len()).collect()));
        }
        for name in their_dims.iter().take(their_shape.len()).flatten() {
            if !is_unnamed(&Some(name.clone())) && !self.shares(name, other)? {
                return Ok(None);
            }
        }
        let axis = |(length, name): (&u64, &Option<String>)| {
            (0..shape.len())
                .find(|&axis| name.is_some() && dims.get(axis) == Some(name) && shape[axis] == *length)
        };
        Ok(their_shape.iter().zip(&their_dims).map(axis).collect())
    }

    pub(crate) fn stated_dims(&self) -> Result<Vec<Option<String>>> {
        self.handle.reading(self.path(), || self.node.dimension_names())
    }

    /// The arrays that an attribute lists and that exist.
    pub(crate) fn named_by(&self, attributes: &Attributes, attribute: &str) -> Result<Vec<Array>> {
        let text = attributes::needed_text(attributes, attribute)?.unwrap_or_default();
        // In `crs: x y` the label is an array, and in `area: cell_area` it is not.
        let words = text
            .split([' ', '\t', '\n', ','])
            .filter(|word| attribute == "grid_mapping" || !word.ends_with(':'));
        let names = words.map(|word| word.trim_end_matches(':')).filter(|name| !name.is_empty());
        names.filter_map(|name| self.nearby(name).transpose()).collect()
    }

    /// The array at a path, which CF looks for in this array's group and then in each one above.
    pub(crate) fn nearby(&self, path: &str) -> Result<Option<Array>> {
        let root = Group::root(self.handle.clone());
        let mut folder = if path.starts_with('/') { "/" } else { self.path() };
        while let Some((above, _)) = folder.rsplit_once('/') {
            match root.find(&join(above, path)) {
                Ok(Some(Item::Array(array))) => return Ok(Some(array)),
                Err(error) if error.kind() != ErrorKind::Name => return Err(error),
                _ => folder = above,
            }
        }
        Ok(None)
    }
}

pub(super) fn is_unnamed(dim: &Option<String>) -> bool {
    dim.as_ref().is_none_or(|name| name.starts_with("fakeDim") || name.starts_with("phony_dim_"))
}

pub(super) fn group_of(path: &str) -> &str {
    groups_above(path).next().unwrap_or("/")
}

/// The groups that hold the object at `path`, from its own to the root.
pub(super) fn groups_above(path: &str) -> impl Iterator<Item = &str> {
    path.rmatch_indices('/').map(|(slash, _)| &path[..slash.max(1)])
}

fn join(folder: &str, path: &str) -> String {
    let mut parts = Vec::new();
    for part in folder.split('/').chain(path.split('/')).filter(|part| !part.is_empty()) {
        if part == ".." { _ = parts.pop() } else { parts.push(part) }
    }
    parts.join("/")
}
