//! Deletes and moves variables and groups, and deletes and renames dimensions. Each is checked first,
//! and is then one transaction.

use std::collections::HashSet;

use super::axes::linked;
use super::{aside, check_link_name, roles, scale, scope, types, variable};
use crate::Result;
use crate::format::hdf5::dataset::State;
use crate::format::hdf5::element::Convention;
use crate::format::hdf5::header::ObjectKind;
use crate::format::hdf5::object::ObjectRef;
use crate::format::hdf5::write::attribute::{Value, set_at};
use crate::format::hdf5::write::disk::Disk;
use crate::format::hdf5::write::{group, lifetime, users};
use crate::format::hdf5::{self, attributes, links, paths, scales};
use crate::format::netcdf4::dimensions::id_of;
use crate::format::netcdf4::group::{Group, shown_kind};
use crate::format::netcdf4::{COORDINATES, DIMENSION_ID, NON_COORDINATE};
use crate::model::Values;
use crate::runtime::lock;

/// The name of the link to the variable or the group `name`.
pub fn link_name(parent: &ObjectRef, name: &str) -> Result<Option<String>> {
    for candidate in [name.to_owned(), aside(name)] {
        let Some(link) = links::find(&parent.file, &*parent.header()?, &candidate)? else { continue };
        let kind = link.target.address().map(|address| shown_kind(&parent.at(address)));
        if !matches!(kind, Some(Ok(None))) {
            return Ok(Some(candidate));
        }
    }
    Ok(None)
}

/// The dimension of a coordinate stays.
pub fn delete(holder: &Group, name: &str) -> Result<()> {
    let parent = &holder.inner.object;
    check_one_name(parent, &present_name(parent, name)?)?;
    let datasets = datasets_in(parent, name)?;
    let gone: HashSet<u64> = datasets.iter().map(|dataset| dataset.address).collect();
    let is_variable = member(parent, name)?.is_some_and(|object| gone.contains(&object.address));
    if !is_variable {
        check_unused(holder, &gone, &gone)?;
    }
    changing(holder, || {
        if is_variable {
            // An unlimited dimension keeps its length through the variables that stay.
            datasets.iter().try_for_each(|dataset| variable::grow_siblings(dataset, &holder.dimensions))?;
            roles::demote(holder, name)?;
        }
        for dataset in &datasets {
            let own = holder.dimensions.of(dataset, scales::dataspace(dataset)?.shape.len())?;
            let staying = own.into_iter().filter(|scale| scale.is_some_and(|scale| !gone.contains(&scale)));
            roles::detach(dataset, &staying.collect::<Vec<_>>())?;
        }
        group::unlink(parent, &present_name(parent, name)?)
    })
}

pub fn delete_dimension(holder: &Group, name: &str) -> Result<()> {
    let parent = &holder.inner.object;
    let scale = scales::named(parent, name)?.ok_or_else(|| error!(Name, "there is no dimension {name:?}"))?;
    check_one_name(parent, name)?;
    check_unused(holder, &HashSet::from([scale.address]), &HashSet::new())?;
    changing(holder, || {
        let id = id_of(&scale)?.unwrap_or_default();
        group::unlink(parent, name)?;
        *lock(&holder.dimensions.next_id) = None;
        close_gap(holder, id)
    })
}

pub fn move_member(from: &Group, name: &str, to: &Group, new_name: &str) -> Result<()> {
    let (source, target) = (&from.inner.object, &to.inner.object);
    check_link_name(new_name)?;
    check_one_name(source, &present_name(source, name)?)?;
    check_one_name(target, new_name)?;
    ensure!(from.dimensions.covers(target), Unsupported, "nothing is moved to another file");
    let (moved, datasets) = (member(source, name)?, datasets_in(source, name)?);
    let is_variable = moved.map(|object| object.kind()).transpose()? == Some(ObjectKind::Dataset);
    let is_free =
        linked(target, new_name)?.is_none() || is_variable && scales::named(target, new_name)?.is_some();
    ensure!(is_free, Exists, "a type or a dimension has the name {new_name:?}");
    if source.address != target.address {
        // The dimensions inside a group go with it. That of a coordinate stays.
        let going = datasets.iter().filter(|_| !is_variable).map(|dataset| dataset.address).collect();
        datasets.iter().try_for_each(|dataset| check_visible(to, dataset, &going))?;
    }
    changing(from, || {
        if source.address != target.address {
            for dataset in &datasets {
                let dtype =
                    State::load(dataset, Convention::Netcdf, Default::default())?.description.dtype.clone();
                types::define(target, &dtype, new_name)?;
            }
        }
        if !is_variable {
            return group::relink(source, &present_name(source, name)?, target, new_name);
        }
        roles::demote(from, name)?;
        group::relink(source, &present_name(source, name)?, target, &aside(new_name))?;
        roles::settle(to, new_name)
    })
}

pub fn rename_dimension(holder: &Group, old: &str, new: &str) -> Result<()> {
    let parent = &holder.inner.object;
    check_link_name(new)?;
    [old, new].into_iter().try_for_each(|name| check_one_name(parent, name))?;
    let namesake = linked(parent, new)?.map(|object| object.kind()).transpose()?;
    ensure!(
        namesake.is_none_or(|kind| kind == ObjectKind::Dataset),
        Exists,
        "a group or a type has the name {new:?}"
    );
    // Below this group, the dimension would hide another of its new name, or be hidden by one.
    for dataset in holder.inner.datasets_below()? {
        for scale in
            holder.dimensions.of(&dataset, scales::dataspace(&dataset)?.shape.len())?.into_iter().flatten()
        {
            let is_taken = scales::name_of(&parent.at(scale))?.is_some_and(|name| name == new);
            ensure!(!is_taken, Exists, "{} has another dimension named {new:?}", path(&dataset)?);
        }
    }
    changing(holder, || {
        roles::demote(holder, old)?;
        if namesake.is_some() {
            group::relink(parent, new, parent, &aside(new))?;
        }
        group::relink(parent, old, parent, new)?;
        roles::settle(holder, old)?;
        roles::settle(holder, new)
    })
}

/// Dimensions without stored numbers get theirs first, since those rest on the order of the file.
fn changing(holder: &Group, change: impl FnOnce() -> Result<()>) -> Result<()> {
    let parent = &holder.inner.object;
    users::catch_up(parent)?;
    let changed = Disk::of(&parent.file)?.together(|| {
        scale::take_numbers(parent, &holder.dimensions, 0)?;
        change()
    });
    changed.inspect_err(|_| *lock(&holder.dimensions.next_id) = None)
}

/// netCDF-C takes each name of an object for a variable or a dimension of its own, and opens no file
/// with a link that leads nowhere. So what HDF5's links lead to is left as it is.
fn check_one_name(parent: &ObjectRef, link: &str) -> Result<()> {
    let all = links::list(&parent.file, &*parent.header()?)?;
    let Some(address) = all.iter().find(|own| own.name == link).and_then(|own| own.target.address()) else {
        return Ok(());
    };
    let mut soft = all.iter().filter(|other| other.target.address().is_none());
    let is_alone = lifetime::count(&*parent.at(address).header()?) == 1
        && !soft.any(|other| {
            parent.follow(&other.target).is_ok_and(|found| found.identity() == parent.at(address).identity())
        });
    ensure!(
        is_alone,
        Unsupported,
        "links give {link:?} other names too; `convert` makes a copy without links"
    );
    Ok(())
}

fn present_name(parent: &ObjectRef, name: &str) -> Result<String> {
    link_name(parent, name)?.ok_or_else(|| error!(Name, "there is no variable or group {name:?}"))
}

/// The variable or the group `name`, unless a soft or an external link leads to it.
fn member(parent: &ObjectRef, name: &str) -> Result<Option<ObjectRef>> {
    let link = links::find(&parent.file, &*parent.header()?, &present_name(parent, name)?)?;
    Ok(link.and_then(|link| link.target.address()).map(|address| parent.at(address)))
}

/// The member itself if it is a variable, and else the data sets below it.
fn datasets_in(parent: &ObjectRef, name: &str) -> Result<Vec<ObjectRef>> {
    member(parent, name)?.map_or(Ok(Vec::new()), |object| hdf5::group::Group::new(object).datasets_below())
}

fn path(object: &ObjectRef) -> Result<String> {
    let path = paths::path_of(&object.file, object.address)?.unwrap_or_default();
    Ok(path.replace(NON_COORDINATE, ""))
}

/// Refuses to let `scales` go while a variable has one of them and is not `going` itself.
fn check_unused(holder: &Group, scales: &HashSet<u64>, going: &HashSet<u64>) -> Result<()> {
    for (variable, own) in holder.dimensions.variables()? {
        if let Some(&scale) = own.iter().flatten().find(|scale| scales.contains(scale)) {
            let is_going = going.contains(&variable.address);
            ensure!(
                is_going,
                Invalid,
                "the dimension {} is in use by {}",
                path(&variable.at(scale))?,
                path(&variable)?
            );
        }
    }
    Ok(())
}

/// Refuses to move a data set below `to` unless the names of its dimensions mean the same there.
fn check_visible(to: &Group, dataset: &ObjectRef, going: &HashSet<u64>) -> Result<()> {
    let own = to.dimensions.of(dataset, scales::dataspace(dataset)?.shape.len())?;
    for scale in own.into_iter().flatten().filter(|scale| !going.contains(scale)) {
        let name = scales::name_of(&dataset.at(scale))?.unwrap_or_default();
        let scope = scope(&to.inner.object)?;
        let nearest = scope.iter().find_map(|holder| scales::named(holder, &name).transpose()).transpose()?;
        ensure!(
            nearest.is_some_and(|nearest| nearest.address == scale),
            Invalid,
            "{} has the dimension {}, which cannot be seen from {}",
            path(dataset)?,
            path(&dataset.at(scale))?,
            path(&to.inner.object)?
        );
    }
    Ok(())
}

/// Lowers the numbers above that of a dimension which is gone, since programs count through them.
fn close_gap(holder: &Group, gone: i128) -> Result<()> {
    let disk = Disk::of(&holder.inner.object.file)?;
    for dataset in holder.dimensions.filter_datasets(|dataset| Ok(Some(dataset)))? {
        for name in [DIMENSION_ID, COORDINATES] {
            let Some(stored) = attributes::values(&dataset, name, Convention::Netcdf)? else { continue };
            let old: Vec<i128> = (0..stored.len()).filter_map(|n| stored.number(n)?.whole()).collect();
            if old.iter().any(|&id| id > gone) {
                let new: Vec<i32> = old.iter().map(|&id| (id - i128::from(id > gone)) as i32).collect();
                set_at(&dataset, name, Some(&Value::of(disk, Values::new(stored.shape(), &new)?)?))?;
            }
        }
    }
    Ok(())
}
