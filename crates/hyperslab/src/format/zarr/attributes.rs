//! Attributes between JSON and typed values, and the conventions that xarray and NCZarr keep in them.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;
use serde_json::value::RawValue;

use super::Version;
use super::documents::Documents;
use super::json::{self, Object};
use crate::Result;
use crate::limits::MAX_ZARR_NESTING;
use crate::model::{Attribute, Attributes, DataType, Description, Number, Values};

pub const DIMENSIONS: &str = "_ARRAY_DIMENSIONS";
const FILL_VALUE: &str = "_FillValue";

pub fn is_bookkeeping(name: &str) -> bool {
    name == DIMENSIONS || name == "_NCProperties" || name.to_ascii_lowercase().starts_with("_nczarr")
}

/// The attributes of a group, or of an array whose elements have the type `dtype`.
pub fn read(attributes: &Object, dtype: Option<&DataType>) -> Attributes {
    let mut all = Attributes::default();
    for (name, text) in attributes.0.iter().filter(|(name, _)| !is_bookkeeping(name)) {
        let attribute = Attribute::with_json(json::spell(text.get()), typed(text));
        let fill = dtype.filter(|_| name == FILL_VALUE).and_then(|dtype| typed_fill(&attribute, dtype));
        all.push(
            name,
            Ok(fill.map_or(attribute, |fill| Attribute::with_json(json::spell(text.get()), Some(fill)))),
        );
    }
    all
}

/// `_FillValue` has its array's type. xarray spells a float as the base64 of a double.
fn typed_fill(attribute: &Attribute, dtype: &DataType) -> Option<Values> {
    let values = match attribute.text().filter(|_| dtype.is_float()) {
        Some(text) => f64::from_le_bytes(BASE64_STANDARD.decode(&*text).ok()?.try_into().ok()?).into(),
        None => attribute.only_number().and(attribute.values())?.clone(),
    };
    values.cast(dtype).ok()
}

/// Numbers, truth values or texts, alone or in lists of one shape.
fn typed(text: &RawValue) -> Option<Values> {
    let (mut shape, mut leaves) = (Vec::new(), vec![text]);
    while leaves.first().is_some_and(|leaf| leaf.get().starts_with('[')) {
        let lists: Vec<Vec<&RawValue>> = parse_each(&leaves)?;
        let length = lists[0].len();
        if shape.len() == MAX_ZARR_NESTING || lists.iter().any(|list| list.len() != length) {
            return None;
        }
        shape.push(length as u64);
        leaves = lists.concat();
    }
    let float = |leaf: &&RawValue| {
        // An integer that a float would round is left to JSON.
        let is_rounded = leaf.get().parse::<i128>().is_ok_and(|integer| integer as f64 as i128 != integer);
        json::constant(leaf).or_else(|| serde_json::from_str(leaf.get()).ok()).filter(|_| !is_rounded)
    };
    let integers = || Values::new(&shape, &parse_each::<i64>(&leaves).filter(|all| !all.is_empty())?).ok();
    let large = || Values::new(&shape, &parse_each::<u64>(&leaves).filter(|all| !all.is_empty())?).ok();
    let floats = || Values::new(&shape, &leaves.iter().map(float).collect::<Option<Vec<f64>>>()?).ok();
    let truths = || {
        let bytes: Vec<u8> = parse_each::<bool>(&leaves)?.into_iter().map(u8::from).collect();
        Values::from_bytes(DataType::Bool, &shape, bytes).ok()
    };
    let texts = || Values::from_strings(&shape, parse_each::<String>(&leaves)?).ok();
    integers().or_else(large).or_else(floats).or_else(truths).or_else(texts)
}

fn parse_each<'a, T: serde::Deserialize<'a>>(leaves: &[&'a RawValue]) -> Option<Vec<T>> {
    leaves.iter().map(|leaf| serde_json::from_str(leaf.get()).ok()).collect()
}

/// The JSON of an attribute, of a group or of the array that is described.
pub fn spell(
    name: &str,
    value: &Attribute,
    array: Option<&Description>,
    version: Version,
) -> Result<Box<RawValue>> {
    let text = match (value.json(), value.values()) {
        (Some(text), _) => text.to_owned(),
        (None, values) => spell_values(values.ok_or_else(|| error!(Invalid, "it has no value"))?)?,
    };
    let text: Box<RawValue> = json::parse(text.as_bytes())?;
    let Some(array) = array.filter(|_| name == FILL_VALUE) else { return Ok(text) };
    let fill = typed_fill(&Attribute::with_json("", typed(&text)), &array.dtype);
    let Some(fill) = fill.map(|fill| fill.reshape(&[])).transpose()? else { return Ok(text) };
    let (marker, own) = (fill.number(0), array.fill_value.as_ref().and_then(|own| own.number(0)));
    let text = match (version, marker, own) {
        (Version::Three, Some(Number::Float(float)), _) => {
            Value::from(BASE64_STANDARD.encode(float.to_le_bytes())).to_string()
        }
        (Version::Two, Some(marker), Some(own)) if marker.to_string() != own.to_string() => bail!(
            Invalid,
            "in Zarr 2 xarray takes the array's fill value for it, and that is {own}, not {marker}"
        ),
        _ => spell_values(&fill)?,
    };
    json::parse(text.as_bytes())
}

fn spell_values(values: &Values) -> Result<String> {
    let values = values.clone().flatten_array_type();
    let dtype = values.dtype().plain();
    let mut parts: Vec<String> = match dtype {
        DataType::String | DataType::Bytes | DataType::FixedBytes(_) | DataType::FixedUnicode(_) => {
            let texts = values.cast(&DataType::String)?;
            let spell = |text| Value::from(String::from_utf8_lossy(text)).to_string();
            texts.items().into_iter().flatten().map(spell).collect()
        }
        _ if *dtype == DataType::Bool || dtype.is_integer() || dtype.is_float() => {
            let spell = |number| match number {
                Number::Integer(truth) if *dtype == DataType::Bool => (truth != 0).to_string(),
                Number::Integer(integer) => integer.to_string(),
                Number::Float(float) => {
                    json::name_of_float(float).map_or(Value::from(float).to_string(), Into::into)
                }
            };
            (0..values.len()).filter_map(|index| values.number(index)).map(spell).collect()
        }
        _ => bail!(Unsupported, "Zarr keeps attributes as JSON, which has no form for {dtype}"),
    };
    for &length in values.shape().iter().rev().filter(|_| !values.is_empty()) {
        parts = parts.chunks(length as usize).map(|list| format!("[{}]", list.join(", "))).collect();
    }
    Ok(parts.pop().unwrap_or_else(|| "[]".to_owned()))
}

/// Puts the names wherever [`dimension_names`] would look first, and wherever xarray does.
pub fn set_dimension_names(array: &mut Documents, names: &[Option<String>]) {
    if array.version == Version::Three {
        array.main.set("dimension_names", names);
    }
    if let Ok(attributes) = &mut array.attributes
        && (array.version == Version::Two || attributes.0.contains_key(DIMENSIONS))
    {
        attributes.set(DIMENSIONS, names);
    }
}

/// From version 3's own names, else xarray's, else NCZarr's paths.
pub fn dimension_names(array: &Documents, rank: usize) -> Result<Vec<Option<String>>> {
    let attributes = array.attributes.as_ref().map_err(Clone::clone)?;
    let names = |object: &Object, member| {
        object.get::<Vec<Option<String>>>(member).ok()?.filter(|names| names.len() == rank)
    };
    let nczarr = |object: &Object| {
        let member =
            ["_nczarr_array", "_NCZARR_ARRAY"].into_iter().find_map(|name| object.get(name).ok()?)?;
        let paths = names(&member, "dimension_references").or_else(|| names(&member, "dimrefs"))?;
        Some(paths.into_iter().map(|path| path?.rsplit('/').next().map(str::to_owned)).collect())
    };
    let found = names(&array.main, "dimension_names")
        .or_else(|| names(attributes, DIMENSIONS))
        .or_else(|| nczarr(attributes))
        .or_else(|| nczarr(&array.main));
    let found = found.unwrap_or_else(|| vec![None; rank]);
    Ok(found.into_iter().map(|name| name.filter(|name| !name.is_empty())).collect())
}
