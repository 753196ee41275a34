//! The attributes that make a data set a dimension, and that tie variables to it.

use super::attribute::list;
use crate::Result;
use crate::format::hdf5::attributes;
use crate::format::hdf5::object::ObjectRef;
use crate::format::hdf5::scales::{CLASS, DIMENSION_LIST, DIMENSION_SCALE, NAME};
use crate::format::hdf5::write::attribute::{self, Value};
use crate::format::hdf5::write::datatype;
use crate::format::hdf5::write::disk::Disk;
use crate::format::hdf5::write::header::Editor;
use crate::format::hdf5::write::heap::global::Collector;
use crate::format::netcdf4::dimensions::Dimensions;
use crate::format::netcdf4::{COORDINATES, DIMENSION_ID};
use crate::model::Values;
use crate::runtime::lock;

/// Makes a data set the scale of the dimension `id`. `label` is its name, unless it is a placeholder.
pub fn mark(disk: Disk, scale: &mut Editor, label: &str, id: i32) -> Result<()> {
    for (name, text) in [(CLASS, DIMENSION_SCALE), (NAME, label)] {
        attribute::set(disk, scale, name, Some(&Value::text(disk, &[text.as_bytes(), &[0]].concat())?))?;
    }
    attribute::set(disk, scale, DIMENSION_ID, Some(&Value::of(disk, id.into())?))
}

/// Stores the number of each dimension that has one only by its place in the file, so that new
/// objects change no number. Then takes `count` new numbers, and returns the first.
pub fn take_numbers(group: &ObjectRef, dimensions: &Dimensions, count: usize) -> Result<i32> {
    let mut known = lock(&dimensions.next_id);
    let first = known.map_or_else(|| pin_numbers(group, dimensions), Ok)?;
    *known = Some(first + count as i32);
    Ok(first)
}

fn pin_numbers(group: &ObjectRef, dimensions: &Dimensions) -> Result<i32> {
    let (disk, mut next) = (Disk::of(&group.file)?, 0);
    for (id, scale) in dimensions.numbered()? {
        let id = i32::try_from(id).ok().filter(|&id| id < i32::MAX / 2);
        let id = id.ok_or_else(|| error!(Corrupt, "a dimension has an impossible number"))?;
        if attributes::find(&group.at(scale), DIMENSION_ID)?.is_none() {
            attribute::set_at(&group.at(scale), DIMENSION_ID, Some(&Value::of(disk, id.into())?))?;
        }
        next = next.max(id + 1);
    }
    Ok(next)
}

pub fn set_numbers(disk: Disk, variable: &mut Editor, ids: &[i32]) -> Result<()> {
    attribute::set(disk, variable, COORDINATES, Some(&list(disk, Values::new(&[ids.len() as u64], ids)?)?))
}

/// Names the scale of each axis that has one.
pub fn attach(disk: Disk, variable: &mut Editor, scales: &[Option<u64>]) -> Result<()> {
    let mut out = disk.encoder();
    datatype::begin_sequence(&mut out)?;
    datatype::encode_reference(&mut out)?;
    let size = out.descriptor_size();
    let data = || {
        let (mut data, mut collector) = (vec![0; scales.len() * size], Collector::new(disk));
        for (&scale, descriptor) in scales.iter().zip(data.chunks_exact_mut(size)) {
            if scale.is_some() {
                collector.add(1, &disk.encoder().address(scale).finish(), descriptor)?;
            }
        }
        collector.finish().map(|()| data)
    };
    let value =
        Value::new(disk, out.finish(), Some(&[scales.len() as u64]), scales.len() * size, Box::new(data));
    attribute::set(disk, variable, DIMENSION_LIST, Some(&value))
}
