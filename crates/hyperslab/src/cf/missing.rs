//! Which stored numbers mean "missing".
//!
//! A marker is turned into the array's type once. One that the type cannot hold marks nothing:
//! casting 1e20 to a short would mask real values.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::attributes;
use crate::Result;
use crate::model::{Attribute, Attributes, DataType, Description, Format, Number};

pub const DEFAULT_FLOAT_FILL: f64 = 9.969_209_968_386_869e36;

/// The markers of an array whose elements are read as `dtype`, with the one to write first.
pub fn markers(
    description: &Description,
    dtype: &DataType,
    attributes: &Attributes,
    format: Format,
    is_packed: bool,
) -> Result<Vec<Number>> {
    let stated = |name| -> Result<Vec<Number>> {
        Ok(attributes.get(name)?.map(|attribute| candidates(attribute, dtype)).unwrap_or_default())
    };
    let mut fills = stated("_FillValue")?;
    fills.extend(zarr2_fill(description, format));
    let others = stated("missing_value")?;
    // A marker of NaN on integers says that every one of them is a value.
    let marks_nothing = dtype.is_integer() && others.iter().any(|marker| marker.to_f64().is_nan());
    let has_default =
        fills.is_empty() && !marks_nothing && *dtype == description.dtype && (is_packed || dtype.is_float());
    let default = default_fill(dtype).filter(|_| has_default);
    let mut markers = Vec::new();
    for number in fills.into_iter().chain(others).chain(default) {
        let marker = held_as(number, dtype)
            .or_else(|| same_bits(number, &description.dtype, dtype).filter(|_| dtype.is_integer()));
        markers.extend(marker.filter(|marker| !markers.contains(marker)));
        ensure!(
            markers.len() <= crate::limits::MAX_MISSING_MARKERS,
            Limit,
            "there are more than {} missing values",
            crate::limits::MAX_MISSING_MARKERS
        );
    }
    Ok(markers)
}

/// xarray keeps `_FillValue` as the fill value of Zarr version 2. But 0 is that format's default.
pub fn zarr2_fill(description: &Description, format: Format) -> Option<Number> {
    let fill =
        description.fill_value.as_ref().filter(|_| matches!(format, Format::Zarr2 | Format::References))?;
    fill.number(0).filter(|fill| fill.to_f64() != 0.0)
}

/// `number` as an element of `dtype`. A float may round, though not to zero.
pub fn held_as(number: Number, dtype: &DataType) -> Option<Number> {
    same_bits(number, dtype, dtype).filter(|held| held.to_f64() != 0.0 || number.to_f64() == 0.0)
}

/// What `number`, stored as `from`, reads as under the type `to` of the same size.
pub fn same_bits(number: Number, from: &DataType, to: &DataType) -> Option<Number> {
    let element = &mut [0; 8][..from.size()];
    number.write(from, element)?;
    Number::read(to, element)
}

/// The numbers that an attribute may mean by its markers.
pub fn candidates(attribute: &Attribute, dtype: &DataType) -> Vec<Number> {
    let mut numbers = attributes::numbers(attribute).or_else(|| base64_float(attribute)).unwrap_or_default();
    if attributes::is_float32(attribute) && *dtype == DataType::Float64 {
        let typed = numbers.iter().map(|number| Number::Float(attributes::as_typed(number.to_f64() as f32)));
        numbers.extend(typed.collect::<Vec<_>>());
    }
    numbers
}

/// How xarray writes the `_FillValue` of floats in Zarr version 3.
fn base64_float(attribute: &Attribute) -> Option<Vec<Number>> {
    let bytes = BASE64_STANDARD.decode(attribute.text()?.as_bytes()).ok()?;
    Some(vec![Number::Float(f64::from_le_bytes(bytes.try_into().ok()?))])
}

/// What netCDF leaves in cells that were never written. A byte has no value to spare for it.
pub fn default_fill(dtype: &DataType) -> Option<Number> {
    crate::format::netcdf_rules::default_fill(dtype).filter(|_| dtype.size() > 1)?.number(0)
}
