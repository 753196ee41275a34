//! One array that labels the cells of another.

use crate::cf::{Role, attributes, degrees_per_unit, rescale};
use crate::model::{Attributes, DataType, Selection, Values};
use crate::{Array, Result};

#[derive(Clone, Debug)]
pub struct Coordinate {
    pub array: Array,
    /// The axis of the labelled array that each of its own axes runs along.
    pub axes: Vec<usize>,
    pub role: Option<Role>,
    pub kind: Kind,
    /// It bears the name of its dimension, or the user gave it that place.
    pub is_dimension: bool,
    pub(super) is_forecast_start: bool,
    /// Turns a latitude or a longitude into degrees north or east.
    pub(super) degrees_per_unit: f64,
    /// Where a longitude of 0 lies.
    pub(super) prime_meridian: f64,
}

/// What it means that one value of a coordinate is near another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Places and times: the nearest cell is an approximation.
    Continuous,
    /// Pressures, depths, wavelengths: they have an order, but the nearest is another thing.
    Levels,
    /// Members and stations: they are equal or not.
    Identities,
}

impl Coordinate {
    pub(super) fn new(array: Array, axes: Vec<usize>, is_dimension: bool) -> Result<Self> {
        let attributes = array.attributes()?;
        crate::cf::attributes::require_readable(&attributes, &["units", "standard_name", "axis", "cf_role"])?;
        let role = Role::of(array.name(), &attributes);
        Ok(Self {
            kind: Kind::of(&array.dtype(), role, &attributes),
            degrees_per_unit: degrees_per_unit(array.name(), &attributes),
            prime_meridian: 0.0,
            is_forecast_start: attributes::text(&attributes, "standard_name")
                .is_some_and(|name| name == "forecast_reference_time"),
            role,
            array,
            axes,
            is_dimension,
        })
    }

    pub fn is_text(&self) -> bool {
        is_text(&self.array.dtype())
    }

    pub fn is_place(&self) -> bool {
        matches!(self.role, Some(Role::Latitude | Role::Longitude))
    }

    /// The edges or corners of its cells.
    pub fn bounds(&self) -> Result<Option<Array>> {
        Ok(self.array.named_by(&self.array.attributes()?, "bounds")?.pop())
    }

    /// Decoded values, with a latitude or a longitude in degrees north or east.
    pub fn read(&self, selection: &Selection) -> Result<Values> {
        self.in_degrees(self.array.decoded_quietly()?.read_labels(selection)?)
    }

    /// Values of this coordinate or of its bounds, as [`Self::read`] gives them.
    pub fn in_degrees(&self, values: Values) -> Result<Values> {
        if self.is_place() { rescale(values, self.degrees_per_unit, self.prime_meridian) } else { Ok(values) }
    }
}

impl Kind {
    fn of(dtype: &DataType, role: Option<Role>, attributes: &Attributes) -> Self {
        let text = |name| attributes::text(attributes, name).unwrap_or_default();
        let is_count = dtype.is_integer() && matches!(text("units").as_str(), "" | "1");
        let is_vertical = text("axis").eq_ignore_ascii_case("z") || !text("positive").is_empty();
        match role {
            _ if is_text(dtype) || text("cf_role").ends_with("_id") => Self::Identities,
            // A section may have its levels along y, and a forecast its steps along t.
            Some(Role::Easting | Role::Northing)
                if is_vertical
                    || matches!(text("units").as_str(), "Pa" | "hPa" | "mb" | "mbar" | "millibar") =>
            {
                Self::Levels
            }
            Some(Role::Time) if text("standard_name") == "forecast_period" => Self::Levels,
            Some(_) => Self::Continuous,
            None if matches!(dtype, DataType::DateTime(_)) => Self::Continuous,
            None if text("standard_name") == "realization" || is_count && !is_vertical => Self::Identities,
            None => Self::Levels,
        }
    }
}

fn is_text(dtype: &DataType) -> bool {
    matches!(dtype, DataType::String | DataType::FixedBytes(_) | DataType::FixedUnicode(_))
}
