//! Attributes as netCDF-C stores them: one text as characters, and anything else as a list.

use super::{check_name, is_classic, types};
use crate::Result;
use crate::format::ArrayNode;
use crate::format::hdf5::dataset::Dataset;
use crate::format::hdf5::message::kind;
use crate::format::hdf5::message::layout::{Chunking, DataLayout, Storage};
use crate::format::hdf5::object::ObjectRef;
use crate::format::hdf5::write::attribute::{self, Value};
use crate::format::hdf5::write::disk::Disk;
use crate::format::hdf5::write::header::{Editor, check_unshared};
use crate::format::hdf5::write::message;
use crate::format::netcdf4::{BOOKKEEPING, shown_attribute};
use crate::model::{Attribute, DataType, Values};

pub const FILL_VALUE: &str = "_FillValue";

/// `variable` is the data set of `object`, unless that is a group.
pub fn set_attribute(
    object: &ObjectRef,
    variable: Option<&Dataset>,
    name: &str,
    value: Option<&Attribute>,
) -> Result<()> {
    let disk = Disk::of(&object.file)?;
    check_shown(name)?;
    let values =
        value.map(|value| check_name(name).and_then(|()| attribute::values_of(value))).transpose()?;
    if let Some(variable) = variable.filter(|_| name == FILL_VALUE) {
        return set_fill_value(disk, variable, values);
    }
    let values = values.map(|values| in_stored_type(object, name, &values)).transpose()?;
    let value = values.map(|values| match values.items().and_then(|mut items| items.next()) {
        Some(text) if values.shape().is_empty() => Value::text(disk, text),
        _ => list(disk, values.clone()),
    });
    attribute::set_at(object, name, value.transpose()?.as_ref())
}

/// Only a new `_FillValue` changes its type, to that of its `variable`.
pub fn rename_attribute(object: &ObjectRef, variable: Option<&Dataset>, old: &str, new: &str) -> Result<()> {
    check_shown(new).and_then(|()| check_name(new))?;
    if variable.is_none() || new != FILL_VALUE {
        return attribute::rename(object, old, new);
    }
    Disk::of(&object.file)?.together(|| {
        set_attribute(object, variable, new, shown_attribute(object, old)?.as_ref())?;
        set_attribute(object, variable, old, None)
    })
}

fn check_shown(name: &str) -> Result<()> {
    ensure!(!BOOKKEEPING.contains(&name), Invalid, "netCDF-4 keeps this name for itself");
    Ok(())
}

pub fn list(disk: Disk, values: Values) -> Result<Value> {
    if *values.dtype() == DataType::FixedBytes(1) {
        return Value::text(disk, values.bytes());
    }
    let len = values.len() as u64;
    Value::of(disk, values.reshape(&[len])?)
}

fn in_stored_type(object: &ObjectRef, name: &str, values: &Values) -> Result<Values> {
    ensure!(
        values.shape().len() <= 1,
        Unsupported,
        "netCDF holds a text or a list, not {:?} values",
        values.shape()
    );
    let is_classic = is_classic(object)?;
    let dtype = match values.dtype() {
        DataType::String | DataType::FixedBytes(_) | DataType::FixedUnicode(_)
            if values.len() == 1 && (is_classic || values.shape().is_empty()) =>
        {
            return values.cast(&DataType::String)?.reshape(&[]);
        }
        DataType::Bool => &DataType::Int8,
        DataType::Float16 => &DataType::Float32,
        // Python's integers come as 64 bits wide.
        DataType::Int64 if is_classic => &DataType::Int32,
        dtype => dtype,
    };
    let values = values.cast(&types::stored_type(object, dtype)?)?;
    types::define(&ObjectRef::root(&object.file), values.dtype(), name).map(|()| values)
}

/// Until a variable is written, its `_FillValue` is also what HDF5 fills it with. After that it
/// only marks missing values, since elements that were never written must not change.
fn set_fill_value(disk: Disk, variable: &Dataset, values: Option<Values>) -> Result<()> {
    let (object, stored) = (&variable.object, variable.stored()?);
    let count = values.as_ref().map_or(1, Values::len);
    ensure!(count == 1, Invalid, "a fill value is one element, not {count}");
    let values = values.map(|values| values.cast(&stored.dtype)?.reshape(&[])).transpose()?;
    let mut editor = Editor::open(disk, object.address)?;
    let is_chunked = match object.header()?.require::<DataLayout>(disk.file)?.storage {
        Storage::Chunked(Chunking { address: None, .. }) => Some(true),
        Storage::Contiguous { address: None, .. } => Some(false),
        _ => None,
    };
    if let Some(is_chunked) = is_chunked {
        editor
            .messages
            .extract_if(.., |old| old.kind == kind::OLD_FILL_VALUE)
            .try_for_each(|old| check_unshared(old.flags))?;
        let default = || types::default_fill(&stored.dtype);
        let fill = values.clone().or_else(default).map(|fill| stored.repr.store(&fill)).transpose()?;
        editor.set(kind::FILL_VALUE, message::fill_value(disk.encoder(), is_chunked, fill.as_deref()))?;
    }
    attribute::set(
        disk,
        &mut editor,
        FILL_VALUE,
        values.map(|values| list(disk, values)).transpose()?.as_ref(),
    )?;
    editor.commit(disk).map(drop)
}
