//! The arrays that say which cell is which, and that files must therefore agree on.

use super::related::group_of;
use super::{Coordinate, Kind};
use crate::cf::{Role, attributes};
use crate::{Array, Result};

/// The attributes by which an array of indices names the dimensions that it points along.
const INDICES: [&str; 2] = ["instance_dimension", "compress"];

/// One array of another's frame.
pub struct FramePart {
    pub array: Array,
    /// Values under another one are of another thing. That is not so of a scalar that only says when,
    /// where or how a file was made, such as a forecast's start.
    pub is_binding: bool,
}

impl Array {
    /// Its coordinates, its grid mapping, and the identities of its stations or profiles, to which no
    /// attribute need point.
    pub(crate) fn frame(&self) -> Result<Vec<FramePart>> {
        let domain = self.domain()?;
        let part = |coordinate: &Coordinate| {
            let is_binding = !coordinate.axes.is_empty() || coordinate.array.is_level_or_name()?;
            Ok(FramePart { array: coordinate.array.clone(), is_binding })
        };
        let mut frame = domain.coordinates().iter().map(part).collect::<Result<Vec<_>>>()?;
        frame.extend(domain.grid_mapping().map(|array| FramePart { array: array.clone(), is_binding: true }));
        let is_explained = |axis| {
            domain.coordinates().iter().any(|it| it.is_dimension && it.axes == [axis] && it.role.is_some())
        };
        // A lone station's series may have no axis but time.
        let is_gridded = self.shape().len() > 1 && (0..self.shape().len()).all(is_explained);
        if !is_gridded && !self.shape().is_empty() {
            for path in &self.survey(group_of(self.path()))?.of_identities {
                if let Some(array) =
                    self.nearby(path)?.filter(|_| frame.iter().all(|part| part.array.path() != path))
                    && (array.is_one_text() || self.axes_of(&array)?.is_some())
                {
                    frame.push(FramePart { array, is_binding: true });
                }
            }
        }
        for array in self.pointed_to(domain.coordinates())? {
            if frame.iter().all(|part| part.array.path() != array.path()) {
                frame.push(FramePart { array, is_binding: true });
            }
        }
        Ok(frame)
    }

    /// What says which station, gathered cell or node is which, where this array has only their numbers.
    fn pointed_to(&self, coordinates: &[Coordinate]) -> Result<Vec<Array>> {
        let mut found = Vec::new();
        for mesh in self.named_by(&self.attributes()?, "mesh")? {
            for name in ["node_coordinates", "face_node_connectivity"] {
                found.extend(mesh.named_by(&mesh.attributes()?, name)?);
            }
        }
        let lists = coordinates
            .iter()
            .filter(|known| known.is_dimension && known.role.is_none())
            .map(|known| known.array.clone());
        for pointer in lists.chain(self.ragged_ties()?) {
            for dimension in pointer.dimensions_named_by(&INDICES)? {
                let survey = self.survey(group_of(pointer.path()))?;
                let places =
                    survey.with_roles.iter().filter(|(_, role)| *role != Role::Time).map(|(path, _)| path);
                for path in places.chain(&survey.of_identities).chain([&dimension]) {
                    if let Some(array) = pointer.nearby(path)?
                        && array.label_shape().len() == 1
                        && array.dims()?[0] == dimension
                    {
                        found.push(array);
                    }
                }
            }
        }
        Ok(found)
    }

    /// Fails if its counts or indices would be untrue once other files' cells follow along `dimension`.
    pub(crate) fn check_may_join_along(&self, dimension: &str) -> Result<()> {
        let mut pointed = self.dimensions_named_by(&["sample_dimension"])?;
        if !pointed.is_empty() {
            pointed.extend(self.dims()?);
        }
        pointed.extend(self.dimensions_named_by(&INDICES)?);
        ensure!(
            pointed.iter().all(|name| name != dimension),
            Unsupported,
            "its counts or indices hold within one file, so they cannot be joined along {dimension:?}; `exclude` leaves it out"
        );
        Ok(())
    }

    fn dimensions_named_by(&self, names: &[&str]) -> Result<Vec<String>> {
        let attributes = self.attributes()?;
        let text = names.iter().find_map(|name| attributes::text(&attributes, name)).unwrap_or_default();
        Ok(text.split_whitespace().map(str::to_owned).collect())
    }

    /// Whether this coordinate's values have no order to keep. Bare integers may well have one.
    pub(crate) fn holds_identities(&self) -> Result<bool> {
        let attributes = self.attributes()?;
        let is_marked =
            ["cf_role", "standard_name"].iter().any(|name| attributes::text(&attributes, name).is_some());
        let kind = Coordinate::new(self.clone(), Vec::new(), false)?.kind;
        Ok(kind == Kind::Identities && (is_marked || !self.dtype().is_integer()))
    }

    fn is_one_text(&self) -> bool {
        super::agreement::is_spelled(&self.dtype()) && self.shape().len() == 1
    }

    /// Whether this scalar says at which level, or of which station or member, the values are.
    pub(crate) fn is_level_or_name(&self) -> Result<bool> {
        let attributes = self.attributes()?;
        let text = |name| attributes::text(&attributes, name).unwrap_or_default();
        Ok(text("axis").eq_ignore_ascii_case("z")
            || !text("positive").is_empty()
            || text("cf_role").ends_with("_id")
            || matches!(text("standard_name").as_str(), "height" | "depth" | "air_pressure" | "realization"))
    }
}
