//! Makes a variable the coordinate of a dimension, or an ordinary variable again. A coordinate is
//! its dimension's scale, so every variable of the dimension is then tied to another data set.
//! All of this is done inside a transaction.

use super::define::add_placeholder;
use super::{aside, axes, check_aside, scale};
use crate::Result;
use crate::format::hdf5::object::ObjectRef;
use crate::format::hdf5::scales::{self, CLASS, DIMENSION_LIST, NAME, REFERENCE_LIST};
use crate::format::hdf5::write::disk::Disk;
use crate::format::hdf5::write::header::Editor;
use crate::format::hdf5::write::{attribute, group, users};
use crate::format::netcdf4::dimensions::id_of;
use crate::format::netcdf4::group::Group;
use crate::format::netcdf4::{DIMENSION_ID, is_placeholder};

type Variables = Vec<(ObjectRef, Vec<Option<u64>>)>;

/// If the variable `name` is a coordinate, a placeholder takes over its dimension and it steps aside.
pub fn demote(holder: &Group, name: &str) -> Result<()> {
    let (parent, dimensions) = (&holder.inner.object, &holder.dimensions);
    let Some(coordinate) = scales::named(parent, name)? else { return Ok(()) };
    if is_placeholder(&coordinate)? {
        return Ok(());
    }
    let Some(dimension) = dimensions.describe(name, &coordinate)? else { return Ok(()) };
    let (disk, id, variables) =
        (Disk::of(&parent.file)?, number_of(holder, &coordinate)?, dimensions.variables()?);
    let placeholder = add_placeholder(parent, &dimension, id)?;
    let mut editor = Editor::open(disk, coordinate.address)?;
    for mark in [CLASS, NAME, REFERENCE_LIST, DIMENSION_ID] {
        attribute::set(disk, &mut editor, mark, None)?;
    }
    editor.commit(disk)?;
    hand_over(&variables, &coordinate, &placeholder)?;
    for (axis, &other) in scales_of(&variables, &coordinate).iter().enumerate() {
        if let Some(other) = other.filter(|&other| other != coordinate.address) {
            users::change(&parent.at(other), |users| users.push((coordinate.address, axis)))?;
        }
    }
    Ok(())
}

/// Puts the variable that stands aside under `name` where it belongs: under that name if no dimension
/// has it, and in the placeholder's stead if its first axis is that dimension.
pub fn settle(holder: &Group, name: &str) -> Result<()> {
    let parent = &holder.inner.object;
    let Some(variable) = axes::linked(parent, &aside(name))? else { return Ok(()) };
    if let Some(placeholder) = axes::linked(parent, name)? {
        let own = holder.dimensions.of(&variable, scales::dataspace(&variable)?.shape.len())?;
        if own.first() != Some(&Some(placeholder.address)) {
            return check_aside(name);
        }
        promote(holder, name, &variable, &placeholder)?;
        group::unlink(parent, name)?;
    }
    group::relink(parent, &aside(name), parent, name)
}

fn promote(holder: &Group, name: &str, variable: &ObjectRef, placeholder: &ObjectRef) -> Result<()> {
    let (disk, variables) = (Disk::of(&variable.file)?, holder.dimensions.variables()?);
    let number = |scale: &Option<u64>| {
        let scale =
            scale.ok_or_else(|| error!(Unsupported, "a coordinate needs a dimension for each axis"))?;
        number_of(holder, &variable.at(scale))
    };
    let own = scales_of(&variables, variable);
    let ids = own.iter().map(number).collect::<Result<Vec<_>>>()?;
    detach(variable, own)?;
    // No scale can be attached to another, so its axes are known by their numbers alone.
    let mut editor = Editor::open(disk, variable.address)?;
    attribute::set(disk, &mut editor, DIMENSION_LIST, None)?;
    scale::set_numbers(disk, &mut editor, &ids)?;
    scale::mark(disk, &mut editor, name, ids[0])?;
    editor.commit(disk)?;
    hand_over(&variables, placeholder, variable)
}

/// Takes a variable off the lists of its scales.
pub fn detach(variable: &ObjectRef, scales: &[Option<u64>]) -> Result<()> {
    let forget = |users: &mut Vec<users::User>| users.retain(|(user, _)| *user != variable.address);
    scales.iter().flatten().try_for_each(|&scale| users::change(&variable.at(scale), forget))
}

/// Ties the variables of the scale `old` to `new`.
fn hand_over(variables: &Variables, old: &ObjectRef, new: &ObjectRef) -> Result<()> {
    let (disk, mut attached) = (Disk::of(&old.file)?, Vec::new());
    for (variable, own) in variables.iter().filter(|(_, own)| own.contains(&Some(old.address))) {
        if scales::is_scale(variable)? {
            continue;
        }
        let mut own = own.clone();
        for (axis, scale) in own.iter_mut().enumerate().filter(|(_, scale)| **scale == Some(old.address)) {
            *scale = Some(new.address);
            attached.push((variable.address, axis));
        }
        let mut editor = Editor::open(disk, variable.address)?;
        scale::attach(disk, &mut editor, &own)?;
        editor.commit(disk)?;
    }
    users::change(new, |list| *list = attached)
}

fn scales_of<'a>(variables: &'a Variables, variable: &ObjectRef) -> &'a [Option<u64>] {
    variables.iter().find(|(other, _)| other.address == variable.address).map_or(&[], |(_, scales)| scales)
}

/// The number of a dimension, which is stored first if it rests on the order of the file.
fn number_of(holder: &Group, scale: &ObjectRef) -> Result<i32> {
    scale::take_numbers(scale, &holder.dimensions, 0)?;
    Ok(id_of(scale)?.unwrap_or_default() as i32)
}
