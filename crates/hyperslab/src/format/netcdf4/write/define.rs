//! New dimensions and variables. Everything is checked before the first of them is written.

use super::attribute::{FILL_VALUE, list};
use super::{check_name, is_classic, scale, scope, types, variable};
use crate::Result;
use crate::format::GroupNode;
use crate::format::hdf5::header::ObjectKind;
use crate::format::hdf5::message::kind;
use crate::format::hdf5::object::ObjectRef;
use crate::format::hdf5::write::create::Plan;
use crate::format::hdf5::write::disk::Disk;
use crate::format::hdf5::write::header::{Editor, check_unshared};
use crate::format::hdf5::write::{attribute, group};
use crate::format::hdf5::{links, scales};
use crate::format::netcdf_rules::default_fill;
use crate::format::netcdf4::dimensions::id_of;
use crate::format::netcdf4::group::Group;
use crate::format::netcdf4::{NON_COORDINATE, PLACEHOLDER};
use crate::model::{ArraySpec, DataType, Dimension};

/// The count of links to an object, where it has several.
const REFERENCE_COUNT: u16 = 0x16;

/// A dimension of a new variable.
#[derive(Clone)]
struct Axis {
    dimension: Dimension,
    /// `None` until the dimension is made.
    scale: Option<ObjectRef>,
    /// It belongs to the variable's own group.
    is_local: bool,
}

pub fn create_dimension(group: &Group, dimension: &Dimension) -> Result<()> {
    check_new_dimensions(group, &[dimension])?;
    let id = scale::pin_numbers(&group.inner.object, &group.dimensions)?;
    add_placeholder(&group.inner.object, dimension, id).map(drop)
}

pub fn create_variable(group: &Group, name: &str, spec: &ArraySpec) -> Result<ObjectRef> {
    check_name(name)?;
    let parent = &group.inner.object;
    let disk = Disk::of(&parent.file)?;
    let mut axes = axes_of(group, name, spec)?;
    let dtype = types::stored_type(parent, &spec.dtype)?;
    let stated_fill = spec.fill_value.as_ref().map(|fill| fill.cast(&dtype)).transpose()?;
    let fill_value =
        stated_fill.clone().or_else(|| default_fill(&dtype).filter(|fill| *fill.dtype() == dtype));
    let shape: Vec<u64> = axes.iter().map(|axis| axis.dimension.length()).collect();
    let plan = Plan::new(disk, &ArraySpec { shape, dtype: dtype.clone(), fill_value, ..spec.clone() })?;
    let is_own = |axis: &Axis| axis.is_local && axis.dimension.name() == name;
    let is_scale = axes.first().is_some_and(is_own);
    let namesake = linked(parent, name)?;
    let is_free = namesake.as_ref().map_or(Ok(true), scales::is_scale)?;
    ensure!(is_free, Exists, "a type has the name {name:?}");

    let is_unnumbered =
        |axis: &Axis| axis.scale.as_ref().is_none_or(|scale| !matches!(id_of(scale), Ok(Some(_))));
    let mut next_id = if is_scale || axes.iter().any(is_unnumbered) {
        scale::pin_numbers(parent, &group.dimensions)?
    } else {
        0
    };
    let mut ids = Vec::new();
    for index in 0..axes.len() {
        let Axis { dimension, scale, .. } = axes[index].clone();
        if let Some(twin) =
            axes[..index].iter().position(|earlier| earlier.dimension.name() == dimension.name())
        {
            axes[index].scale = axes[twin].scale.clone();
            ids.push(ids[twin]);
        } else if let Some(scale) = scale {
            ids.push(id_of(&scale)?.unwrap_or_default() as i32);
        } else {
            if !(is_scale && index == 0) {
                axes[index].scale = Some(add_placeholder(parent, &dimension, next_id)?);
            }
            ids.push(next_id);
            next_id += 1;
        }
    }
    types::define(parent, &dtype, name)?;

    let scales: Vec<&ObjectRef> = axes.iter().filter_map(|axis| axis.scale.as_ref()).collect();
    let complete = |mut dataset: Editor| {
        dataset.messages.splice(..0, plan.into_messages(disk)?);
        if !ids.is_empty() {
            scale::set_numbers(disk, &mut dataset, &ids)?;
            match is_scale {
                true => scale::mark(disk, &mut dataset, name, ids[0])?,
                false => scale::attach(
                    disk,
                    &mut dataset,
                    &scales.iter().map(|scale| scale.address).collect::<Vec<_>>(),
                )?,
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
            group::relink(parent, name, name, placeholder.address).map(|()| placeholder)?
        }
        _ => {
            let is_shadowed = !is_scale && (namesake.is_some() || axes.iter().any(is_own));
            let link = if is_shadowed { format!("{NON_COORDINATE}{name}") } else { name.to_owned() };
            group::add(parent, &link, || complete(Editor::new(disk.file.widths(), Vec::new())))?
        }
    };
    if !is_scale {
        scales
            .iter()
            .enumerate()
            .try_for_each(|(axis, scale)| scale::add_user(scale, dataset.address, axis))?;
    }
    variable::grow_siblings(&dataset, &group.dimensions).map(|()| dataset)
}

/// The dimension of each axis, with the length that it will have.
fn axes_of(group: &Group, variable: &str, spec: &ArraySpec) -> Result<Vec<Axis>> {
    let (scope, mut axes) = (scope(&group.inner.object)?, Vec::<Axis>::new());
    for (index, (&length, &grows)) in spec.shape.iter().zip(&spec.unlimited).enumerate() {
        let earlier = |name: &str| axes.iter().find(|axis| axis.dimension.name() == name);
        let find = |name: &str| {
            earlier(name).map_or_else(|| find_axis(group, &scope, name), |axis| Ok(Some(axis.clone())))
        };
        let mut name = spec.dims.as_ref().map(|names| names[index].clone());
        for candidate in (index..).map(|number| format!("dim_{number}")) {
            if name.is_some() {
                break;
            }
            let fits = match find(&candidate)? {
                Some(found) => {
                    earlier(&candidate).is_none()
                        && found.dimension == Dimension::new(&candidate, length, grows)
                }
                None => candidate != variable && linked(&scope[0], &candidate)?.is_none(),
            };
            name = fits.then_some(candidate);
        }
        let name = name.unwrap_or_default();
        let new = Axis { dimension: Dimension::new(&name, length, grows), scale: None, is_local: true };
        let mut axis = find(&name)?.unwrap_or(new);
        let has = axis.dimension.length();
        match axis.dimension.is_unlimited() {
            true => ensure!(grows, Invalid, "the dimension {name:?} exists already, and is unlimited"),
            false => ensure!(
                !grows && has == length,
                Invalid,
                "the dimension {name:?} exists already, with a fixed length of {has}"
            ),
        }
        axis.dimension = Dimension::new(&name, has.max(length), grows);
        axes.push(axis);
    }
    let new = axes.iter().filter(|axis| axis.scale.is_none()).map(|axis| &axis.dimension);
    check_new_dimensions(group, &new.collect::<Vec<_>>()).map(|()| axes)
}

fn find_axis(group: &Group, scope: &[ObjectRef], name: &str) -> Result<Option<Axis>> {
    for (depth, holder) in scope.iter().enumerate() {
        if let Some(scale) = linked(holder, name)?
            && scales::is_scale(&scale)?
            && let Some(dimension) = group.dimensions.describe(name, &scale)?
        {
            return Ok(Some(Axis { dimension, scale: Some(scale), is_local: depth == 0 }));
        }
    }
    Ok(None)
}

/// What a name in `group` leads to.
fn linked(group: &ObjectRef, name: &str) -> Result<Option<ObjectRef>> {
    let Some(link) = links::find(&group.file, &*group.header()?, name)? else { return Ok(None) };
    let address =
        link.target.address().ok_or_else(|| error!(Unsupported, "{name:?} is a soft or external link"))?;
    Ok(Some(group.at(address)))
}

fn check_new_dimensions(group: &Group, dimensions: &[&Dimension]) -> Result<()> {
    for dimension in dimensions {
        let name = dimension.name();
        check_name(name)?;
        let is_allowed = dimension.length() > 0 || dimension.is_unlimited();
        ensure!(is_allowed, Invalid, "in netCDF the dimension {name:?} can be empty only if it is unlimited");
        let namesake = linked(&group.inner.object, name)?.map(|object| object.kind()).transpose()?;
        ensure!(
            namesake.is_none_or(|kind| kind == ObjectKind::Dataset),
            Exists,
            "a group or a type has the name {name:?}"
        );
    }
    let unlimited = dimensions.iter().filter(|dimension| dimension.is_unlimited()).count();
    if unlimited > 0 && is_classic(&group.inner.object)? {
        let is_first = unlimited == 1 && !group.dimensions()?.iter().any(Dimension::is_unlimited);
        ensure!(is_first, Unsupported, "a file of the classic model has one unlimited dimension");
    }
    Ok(())
}

/// Writes the scale of a dimension that has no variable. A variable that has its name steps aside.
fn add_placeholder(parent: &ObjectRef, dimension: &Dimension, id: i32) -> Result<ObjectRef> {
    let (disk, name, length) = (Disk::of(&parent.file)?, dimension.name(), dimension.length());
    let spec = ArraySpec {
        shape: vec![length],
        dtype: DataType::Float32,
        dims: None,
        unlimited: vec![dimension.is_unlimited()],
        chunks: dimension.is_unlimited().then(|| vec![1]),
        shards: None,
        compression: None,
        shuffle: false,
        fill_value: None,
    };
    let plan = Plan::new(disk, &spec)?;
    if let Some(variable) = linked(parent, name)? {
        group::relink(parent, name, &format!("{NON_COORDINATE}{name}"), variable.address)?;
    }
    group::add(parent, name, || {
        let mut scale = Editor::new(disk.file.widths(), plan.into_messages(disk)?);
        scale::mark(disk, &mut scale, &format!("{PLACEHOLDER}{length:10}"), id).map(|()| scale)
    })
}

/// A placeholder's header, with all taken out that says what and where its elements are.
fn without_data(disk: Disk, placeholder: &ObjectRef) -> Result<Editor> {
    let mut editor = Editor::open(disk, placeholder.address)?;
    let stays = |kind| matches!(kind, kind::ATTRIBUTE | kind::ATTRIBUTE_INFO | REFERENCE_COUNT);
    editor
        .messages
        .extract_if(.., |message| !stays(message.kind))
        .try_for_each(|message| check_unshared(message.flags))?;
    Ok(editor)
}
