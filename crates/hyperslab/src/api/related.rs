//! Finds the arrays that describe another: its coordinates, their bounds, and its grid mapping.

use super::{Array, Group, Item};
use crate::cf::{Role, attributes, is_in_radians, to_degrees};
use crate::model::{Attributes, DataType, Values};
use crate::{ErrorKind, Result};

/// What latitude and longitude are called where no attribute points to them.
const PLACE_NAMES: [[&str; 2]; 6] = [
    ["lat", "lon"],
    ["latitude", "longitude"],
    ["Latitude", "Longitude"],
    ["Lat", "Lon"],
    ["LAT", "LON"],
    ["LATITUDE", "LONGITUDE"],
];

/// The attributes by which a coordinate names the edges of its cells.
const BOUNDS: [&str; 2] = ["bounds", "climatology"];

/// An array that labels cells of another.
#[derive(Clone, Debug)]
pub struct Coordinate {
    pub array: Array,
    /// The axis of the labelled array that each of its own axes runs along.
    pub axes: Vec<usize>,
    pub role: Option<Role>,
    /// It bears the name of its dimension.
    pub is_dimension: bool,
}

impl Array {
    /// The coordinates of dimensions first, and then the auxiliary ones.
    pub(crate) fn find_coordinates(&self) -> Result<Vec<Coordinate>> {
        let mut found: Vec<Coordinate> = Vec::new();
        for axis in 0..self.shape().len() {
            if let Some(array) = self.dimension_coordinate(axis)? {
                found.push(Coordinate::new(array, vec![axis], true)?);
            }
        }
        for array in self.named_by(&self.attributes()?, "coordinates")? {
            self.add_auxiliary(array, &mut found)?;
        }
        if found.iter().all(|known| !matches!(known.role, Some(Role::Latitude | Role::Longitude))) {
            for array in self.unlinked_places()? {
                self.add_auxiliary(array, &mut found)?;
            }
        }
        Ok(found)
    }

    /// What a copy of this array needs beside it: coordinates, bounds, grid mappings, cell measures
    /// and the terms of a vertical coordinate. The array itself is not among them.
    pub(crate) fn companions(&self) -> Result<Vec<Array>> {
        let mut found = vec![self.clone()];
        let mut next = 0;
        while let Some(array) = found.get(next).cloned() {
            let mut related: Vec<_> =
                array.find_coordinates()?.into_iter().map(|known| known.array).collect();
            let attributes = array.attributes()?;
            for name in
                BOUNDS.into_iter().chain(["coordinates", "grid_mapping", "cell_measures", "formula_terms"])
            {
                related.extend(array.named_by(&attributes, name)?);
            }
            for array in related {
                if found.iter().all(|known| known.path() != array.path()) {
                    found.push(array);
                }
            }
            next += 1;
        }
        Ok(found.split_off(1))
    }

    /// The array whose attributes describe the map projection.
    pub(crate) fn grid_mapping(&self) -> Result<Option<Array>> {
        Ok(self.named_by(&self.attributes()?, "grid_mapping")?.into_iter().next())
    }

    /// The edges of this coordinate's cells.
    pub(crate) fn bounds(&self) -> Result<Option<Array>> {
        Ok(self.named_by(&self.attributes()?, "bounds")?.pop())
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
        Ok((runs_along && array.label_shape() == self.shape()[axis..=axis]).then_some(array))
    }

    /// The shape without the axis along which netCDF spells out a text.
    pub(crate) fn label_shape(&self) -> Vec<u64> {
        let mut shape = self.shape();
        if self.dtype() == DataType::FixedBytes(1) && shape.len() > 1 {
            shape.pop();
        }
        shape
    }

    fn add_auxiliary(&self, array: Array, found: &mut Vec<Coordinate>) -> Result<()> {
        if found.iter().all(|known| known.array.path() != array.path())
            && let Some(axes) = self.axes_of(&array)?
        {
            found.push(Coordinate::new(array, axes, false)?);
        }
        Ok(())
    }

    fn unlinked_places(&self) -> Result<Vec<Array>> {
        if !self.shape().is_empty() {
            for [lat, lon] in PLACE_NAMES {
                if let Some(lat) = self.nearby(lat)?
                    && let Some(lon) = self.nearby(lon)?
                {
                    return Ok(vec![lat, lon]);
                }
            }
        }
        Ok(Vec::new())
    }

    /// The axes of this array that `other` runs along. Axes without names match by their lengths,
    /// where that leaves no doubt.
    fn axes_of(&self, other: &Array) -> Result<Option<Vec<usize>>> {
        let (shape, dims) = (self.shape(), self.stated_dims()?);
        let (their_shape, their_dims) = (other.label_shape(), other.stated_dims()?);
        let is_unnamed = |dim: &Option<String>| {
            dim.as_ref().is_none_or(|name| name.starts_with("fakeDim") || name.starts_with("phony_dim_"))
        };
        if dims.iter().chain(&their_dims).all(is_unnamed) {
            let fits = |start: &usize| shape[*start..].starts_with(&their_shape);
            let starts: Vec<_> = (0..=shape.len()).filter(fits).collect();
            let is_certain = starts.len() == 1 || their_shape.is_empty();
            return Ok(is_certain.then(|| (starts[0]..starts[0] + their_shape.len()).collect()));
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
    fn named_by(&self, attributes: &Attributes, attribute: &str) -> Result<Vec<Array>> {
        let text = attributes::text(attributes, attribute).unwrap_or_default();
        // In `crs: x y` the label is an array, and in `area: cell_area` it is not.
        let words = text
            .split([' ', '\t', '\n', ','])
            .filter(|word| attribute == "grid_mapping" || !word.ends_with(':'));
        let names = words.map(|word| word.trim_end_matches(':')).filter(|name| !name.is_empty());
        names.filter_map(|name| self.nearby(name).transpose()).collect()
    }

    /// The array at a path, which CF looks for in this array's group and then in each one above.
    fn nearby(&self, path: &str) -> Result<Option<Array>> {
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

impl Coordinate {
    /// Values of this coordinate or of its bounds, with a latitude or a longitude in degrees.
    pub(super) fn in_degrees(&self, values: Values) -> Result<Values> {
        let is_place = matches!(self.role, Some(Role::Latitude | Role::Longitude));
        if is_place && is_in_radians(&self.array.attributes()?) { to_degrees(&values) } else { Ok(values) }
    }

    fn new(array: Array, axes: Vec<usize>, is_dimension: bool) -> Result<Self> {
        Ok(Self { role: Role::of(array.name(), &array.attributes()?), array, axes, is_dimension })
    }
}

fn join(folder: &str, path: &str) -> String {
    let mut parts = Vec::new();
    for part in folder.split('/').chain(path.split('/')).filter(|part| !part.is_empty()) {
        if part == ".." { _ = parts.pop() } else { parts.push(part) }
    }
    parts.join("/")
}
