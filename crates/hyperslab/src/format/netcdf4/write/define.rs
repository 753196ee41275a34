//! New dimensions and variables. Everything is checked before the first of them is written.

use super::attribute::{FILL_VALUE, list};
use super::axes::{self, Axis, check_new_dimensions, linked};
use super::{aside, check_aside, check_link_name, scale, types, variable};
use crate::Result;
use crate::format::hdf5::message::kind;
use crate::format::hdf5::object::ObjectRef;
use crate::format::hdf5::scales;
use crate::format::hdf5::write::create::Plan;
use crate::format::hdf5::write::disk::Disk;
use crate::format::hdf5::write::header::{Editor, check_unshared};
use crate::format::hdf5::write::{attribute, group, users};
use crate::format::netcdf4::PLACEHOLDER;
use crate::format::netcdf4::dimensions::id_of;
use crate::format::netcdf4::group::Group;
use crate::model::{ArraySpec, DataType, Dimension};

pub fn create_dimension(group: &Group, dimension: &Dimension) -> Result<()> {
    check_new_dimensions(group, &[dimension])?;
    let id = scale::take_numbers(&group.inner.object, &group.dimensions, 1)?;
    add_placeholder(&group.inner.object, dimension, id).map(drop)
}

pub fn create_variable(group: &Group, name: &str, spec: &ArraySpec) -> Result<ObjectRef> {
    check_link_name(name)?;
    let (parent, mut axes) = (&group.inner.object, axes::of(group, name, spec)?);
    let (disk, dtype) = (Disk::of(&parent.file)?, types::stored_type(parent, &spec.dtype)?);
    let stated_fill = spec.fill_value.as_ref().map(|fill| fill.cast(&dtype)).transpose()?;
    let fill_value = stated_fill.clone().or_else(|| types::default_fill(&dtype));
    let shape: Vec<u64> = axes.iter().map(|axis| axis.dimension.length()).collect();
    let plan = Plan::new(disk, &ArraySpec { shape, dtype: dtype.clone(), fill_value, ..spec.clone() })?;
    let is_own = |axis: &Axis| axis.is_local && axis.dimension.name() == name;
    let (is_scale, namesake) = (axes.first().is_some_and(is_own), linked(parent, name)?);
    ensure!(namesake.as_ref().map_or(Ok(true), scales::is_scale)?, Exists, "a type has the name {name:?}");
    let is_shadowed = !is_scale && (namesake.is_some() || axes.iter().any(is_own));
    if is_shadowed {
        check_aside(name)?;
    }

    let ids = make_dimensions(group, &mut axes, is_scale)?;
    types::define(parent, &dtype, name)?;
    let scales: Vec<u64> = axes.iter().filter_map(|axis| Some(axis.scale.as_ref()?.address)).collect();
    let complete = |mut dataset: Editor| {
        dataset.messages.splice(..0, plan.into_messages(disk)?);
        if let Some(&first) = ids.first() {
            scale::set_numbers(disk, &mut dataset, &ids)?;
            match is_scale {
                true => scale::mark(disk, &mut dataset, name, first)?,
                false => {
                    scale::attach(disk, &mut dataset, &scales.iter().copied().map(Some).collect::<Vec<_>>())?
                }
            }
        }
        if let Some(fill) = stated_fill {
            attribute::set(disk, &mut dataset, FILL_VALUE, Some(&list(disk, fill)?))?;
        }
        Ok(dataset)
    };
    let dataset = match namesake {
        Some(placeholder) if is_scale => {
            // The variable takes over the placeholder's address, which others refer to.
            complete(without_data(disk, &placeholder)?)?.commit(disk)?;
            group::put_last(parent, name).map(|()| placeholder)?
        }
        _ => {
            let link = if is_shadowed { aside(name) } else { name.to_owned() };
            group::add(parent, &link, || complete(Editor::new(disk.file.widths(), Vec::new())))?
        }
    };
    if axes.iter().any(|axis| axis.lengthens) {
        variable::grow_siblings(&dataset, &group.dimensions)?;
    } else {
        group.dimensions.note_shape(&dataset)?;
    }
    if !is_scale {
        for (axis, &scale) in scales.iter().enumerate() {
            users::add(&parent.at(scale), (dataset.address, axis))?;
        }
    }
    Ok(dataset)
}

/// Makes the dimensions that are new, but for the first if the variable `is_scale` of it. Returns the
/// number of each axis's dimension.
fn make_dimensions(group: &Group, axes: &mut [Axis], is_scale: bool) -> Result<Vec<i32>> {
    let (parent, mut ids) = (&group.inner.object, Vec::new());
    let take = |count| scale::take_numbers(parent, &group.dimensions, count);
    for index in 0..axes.len() {
        let Axis { dimension, scale, .. } = axes[index].clone();
        let is_taken_over = is_scale && index == 0;
        if let Some(twin) = axes[..index].iter().position(|other| other.dimension.name() == dimension.name())
        {
            axes[index].scale = axes[twin].scale.clone();
            ids.push(ids[twin]);
        } else if let Some(scale) = scale {
            if is_taken_over || id_of(&scale)?.is_none() {
                take(0)?;
            }
            ids.push(id_of(&scale)?.unwrap_or_default() as i32);
        } else {
            ids.push(take(1)?);
            axes[index].scale =
                (!is_taken_over).then(|| add_placeholder(parent, &dimension, ids[index])).transpose()?;
        }
    }
    Ok(ids)
}

/// Writes the scale of a dimension that has no variable. A variable that has its name steps aside.
pub fn add_placeholder(parent: &ObjectRef, dimension: &Dimension, id: i32) -> Result<ObjectRef> {
    let (disk, name, length) = (Disk::of(&parent.file)?, dimension.name(), dimension.length());
    let spec = ArraySpec {
        shape: vec![length],
        dtype: DataType::Float32,
        stored_type: None,
        dims: None,
        unlimited: vec![dimension.is_unlimited()],
        chunks: dimension.is_unlimited().then(|| vec![1]),
        shards: None,
        separator: None,
        compression: None,
        shuffle: false,
        fill_value: None,
    };
    let plan = Plan::new(disk, &spec)?;
    if linked(parent, name)?.is_some() {
        group::relink(parent, name, parent, &aside(name))?;
    }
    group::add(parent, name, || {
        let mut scale = Editor::new(disk.file.widths(), plan.into_messages(disk)?);
        scale::mark(disk, &mut scale, &format!("{PLACEHOLDER}{length:10}"), id).map(|()| scale)
    })
}

/// A placeholder's header, with all taken out that says what and where its elements are.
fn without_data(disk: Disk, placeholder: &ObjectRef) -> Result<Editor> {
    let mut editor = Editor::open(disk, placeholder.address)?;
    let stays = |kind| matches!(kind, kind::ATTRIBUTE | kind::ATTRIBUTE_INFO | kind::REFERENCE_COUNT);
    editor
        .messages
        .extract_if(.., |message| !stays(message.kind))
        .try_for_each(|message| check_unshared(message.flags))?;
    Ok(editor)
}
