//! The arrays that say which cell is which, and that files must therefore agree on.

use super::related::group_of;
use super::{Coordinate, Kind};
use crate::cf::attributes;
use crate::{Array, Result};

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
        Ok(frame)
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
