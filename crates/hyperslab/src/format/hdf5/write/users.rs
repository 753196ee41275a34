//! The list that a dimension scale keeps of the data sets and axes which are attached to it.

use super::attribute::{self, Value};
use super::datatype;
use super::disk::Disk;
use crate::Result;
use crate::format::hdf5::attributes;
use crate::format::hdf5::element::number::read_integer;
use crate::format::hdf5::fields::little_endian;
use crate::format::hdf5::message::datatype::{Class, Datatype, Reference};
use crate::format::hdf5::object::ObjectRef;
use crate::format::hdf5::scales::REFERENCE_LIST;
use crate::model::DataType;
use crate::runtime::lock;

/// The address of a data set, and one of its axes.
pub type User = (u64, usize);

/// The list is written whole, so in a new file additions wait for [`catch_up`].
pub fn add(scale: &ObjectRef, user: User) -> Result<()> {
    let disk = Disk::of(&scale.file)?;
    if !disk.is_new() {
        return change(scale, |users| users.push(user));
    }
    lock(&disk.session.new_users).entry(scale.address).or_default().push(user);
    Ok(())
}

/// Writes the additions that wait in the file of `object`.
pub fn catch_up(object: &ObjectRef) -> Result<()> {
    let waiting = std::mem::take(&mut *lock(&Disk::of(&object.file)?.session.new_users));
    waiting.into_iter().try_for_each(|(scale, new)| change(&object.at(scale), |users| users.extend(new)))
}

/// netCDF-C needs the list only to rename or redefine the dimension. One of an odd type is left alone.
pub fn change(scale: &ObjectRef, change: impl FnOnce(&mut Vec<User>)) -> Result<()> {
    let disk = Disk::of(&scale.file)?;
    let width = disk.file.widths().address;
    let mut users = Vec::new();
    if let Some(raw) = attributes::find(scale, REFERENCE_LIST)? {
        let old = raw.parse(disk.file)?;
        let (Datatype { size, class }, count) =
            (old.datatype(disk.file)?, old.dataspace(disk.file)?.shape.iter().product::<u64>());
        let Class::Compound(members) = class else { return Ok(()) };
        let [user, number] = &members[..] else { return Ok(()) };
        let Class::Integer(integer) = number.datatype.class else { return Ok(()) };
        if user.datatype.class != Class::Reference(Reference::Object) || user.datatype.size < width {
            return Ok(());
        }
        for entry in old.data.chunks_exact(size).take(count as usize) {
            let axis = read_integer(integer, &entry[number.offset..][..number.datatype.size]);
            users.push((little_endian(&entry[user.offset..][..width]), axis as usize));
        }
    }
    change(&mut users);
    if users.is_empty() {
        return attribute::set_at(scale, REFERENCE_LIST, None);
    }
    let mut data = disk.encoder();
    users.iter().for_each(|&(user, axis)| _ = data.address(user).bytes(&(axis as u32).to_ne_bytes()));
    let data = data.finish();
    let (mut out, size) = (disk.encoder(), width + 4);
    datatype::begin_compound(&mut out, 2, size)?;
    datatype::begin_field(&mut out, "dataset", 0, size)?;
    datatype::encode_reference(&mut out)?;
    datatype::begin_field(&mut out, "dimension", width, size)?;
    datatype::encode(&mut out, &DataType::UInt32)?;
    let value = Value::new(
        disk,
        out.finish(),
        Some(&[(data.len() / size) as u64]),
        data.len(),
        Box::new(|| Ok(data.clone())),
    );
    attribute::set_at(scale, REFERENCE_LIST, Some(&value))
}
