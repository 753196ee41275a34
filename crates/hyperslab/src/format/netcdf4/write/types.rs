//! The types that netCDF has, and the committed types that stand for those a user defines.

use super::{is_classic, scope};
use crate::Result;
use crate::format::hdf5::header::ObjectKind;
use crate::format::hdf5::links;
use crate::format::hdf5::message::datatype::Datatype;
use crate::format::hdf5::object::ObjectRef;
use crate::format::hdf5::write::create::datatype_message;
use crate::format::hdf5::write::disk::Disk;
use crate::format::hdf5::write::header::Editor;
use crate::format::hdf5::write::{datatype, group};
use crate::format::netcdf_rules::{self, check_name};
use crate::model::{DataType, Field, Values};

const CHAR: DataType = DataType::FixedBytes(1);

/// The type that holds values of `dtype` in the file of `object`.
pub fn stored_type(object: &ObjectRef, dtype: &DataType) -> Result<DataType> {
    use DataType::{Float32, Float64, Int8, Int16, Int32};
    let stored = element_type(dtype)?;
    let is_allowed =
        matches!(stored, CHAR | Int8 | Int16 | Int32 | Float32 | Float64) || !is_classic(object)?;
    ensure!(is_allowed, Unsupported, "a file of the classic model has no type for {dtype}");
    Ok(stored)
}

/// netCDF has none for the types that a user defines.
pub fn default_fill(dtype: &DataType) -> Option<Values> {
    netcdf_rules::default_fill(dtype).filter(|fill| fill.dtype() == dtype)
}

fn element_type(dtype: &DataType) -> Result<DataType> {
    Ok(match dtype {
        &CHAR | DataType::Float32 | DataType::Float64 | DataType::Opaque(_) => dtype.clone(),
        _ if dtype.is_integer() => dtype.clone(),
        DataType::String | DataType::FixedBytes(_) | DataType::FixedUnicode(_) => DataType::String,
        DataType::Bool | DataType::Bytes => datatype::conventional(dtype),
        DataType::Enum(_, members) => {
            members.iter().try_for_each(|(name, _)| check_name(name)).map(|()| dtype.clone())?
        }
        DataType::Sequence(item) => DataType::Sequence(element_type(item)?.into()),
        DataType::Compound(fields) => DataType::Compound(fields.iter().map(field).collect::<Result<_>>()?),
        _ => bail!(Unsupported, "netCDF-4 has no type for {dtype}"),
    })
}

fn field(field: &Field) -> Result<Field> {
    check_name(field.name())?;
    let dtype = match field.dtype() {
        DataType::FixedBytes(len @ 2..) => DataType::Array(CHAR.into(), [*len as u64].into()),
        DataType::Array(item, shape) => DataType::Array(element_type(item)?.into(), shape.clone()),
        other => element_type(other)?,
    };
    Ok(Field::new(field.name(), dtype))
}

/// netCDF-C skips what has a type that no group defines. This defines `dtype` and the types inside
/// it, under names made from `user`, unless `group` sees them already.
pub fn define(group: &ObjectRef, dtype: &DataType, user: &str) -> Result<()> {
    match dtype {
        DataType::Array(item, _) => return define(group, item, user),
        DataType::Sequence(item) => define(group, item, user)?,
        DataType::Compound(fields) => {
            fields.iter().try_for_each(|field| define(group, field.dtype(), field.name()))?
        }
        DataType::Enum(..) | DataType::Opaque(_) => {}
        _ => return Ok(()),
    }
    let disk = Disk::of(&group.file)?;
    let wanted = Some(datatype::parsed(disk, dtype)?);
    for holder in scope(group)? {
        for address in
            links::list(disk.file, &*holder.header()?)?.iter().filter_map(|link| link.target.address())
        {
            let header = holder.at(address).header()?;
            if header.object_kind()? == ObjectKind::Datatype && header.get::<Datatype>(disk.file)? == wanted {
                return Ok(());
            }
        }
    }
    let mut name = format!("{}_t", &user[..user.floor_char_boundary(200)]);
    while links::find(disk.file, &*group.header()?, &name)?.is_some() {
        name.push('_');
    }
    group::add(group, &name, || Ok(Editor::new(disk.file.widths(), vec![datatype_message(disk, dtype)?])))
        .map(drop)
}
