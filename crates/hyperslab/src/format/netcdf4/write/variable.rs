//! Grows or shrinks a variable together with those that share its unlimited dimensions.

use std::collections::{BTreeSet, HashMap};

use crate::format::ArrayNode;
use crate::format::hdf5::dataset::State;
use crate::format::hdf5::element::Convention;
use crate::format::hdf5::message::fill::FillValue;
use crate::format::hdf5::object::ObjectRef;
use crate::format::hdf5::scales;
use crate::format::hdf5::write::{self as hdf5, dataset::Target, disk::Disk};
use crate::format::netcdf4::dimensions::Dimensions;
use crate::format::netcdf4::is_placeholder;
use crate::format::netcdf4::variable::{Variable, netcdf_fill};
use crate::{ErrorKind, Result};

/// Makes a variable as long as its dimensions, which it must be before it is written.
pub fn catch_up(variable: &Variable) -> Result<()> {
    let shape = &variable.description().shape;
    if *shape == variable.dataset.description().shape { Ok(()) } else { variable.dataset.grow(shape) }
}

pub fn grow(variable: &Variable, shape: &[u64]) -> Result<()> {
    let (object, now) = (&variable.dataset.object, variable.description());
    let scales = variable.dimensions.of(object, shape.len())?;
    for (axis, scale) in scales.iter().enumerate().filter(|&(axis, _)| shape[axis] > now.shape[axis]) {
        let Some(scale) = scale else { continue };
        let is_unlimited = scales::dataspace(&object.at(*scale))?.max_shape.first() == Some(&None);
        ensure!(is_unlimited, Invalid, "axis {axis} cannot grow, since its dimension has a fixed length");
    }
    variable.dataset.grow(shape)?;
    grow_siblings(object, &variable.dimensions)
}

/// A dimension is as long as its longest variable, so it has grown already. But readers other than
/// netCDF-C expect all its variables to be as long.
pub fn grow_siblings(variable: &ObjectRef, dimensions: &Dimensions) -> Result<()> {
    dimensions.note_shape(variable)?;
    let (space, mut siblings, mut short) = (scales::dataspace(variable)?, BTreeSet::new(), Vec::new());
    for (scale, most) in dimensions.of(variable, space.shape.len())?.into_iter().zip(&space.max_shape) {
        if let (Some(scale), None) = (scale, most) {
            siblings.append(&mut dimensions.sharing(scale)?);
        }
    }
    for sibling in siblings.into_iter().map(|address| variable.at(address)) {
        let space = scales::dataspace(&sibling)?;
        let axes =
            dimensions.shape_of(&sibling, &space.shape)?.into_iter().zip(&space.shape).zip(&space.max_shape);
        let shape: Vec<u64> = axes
            .map(|((extent, &own), most)| if most.is_none() { extent.length().max(own) } else { own })
            .collect();
        if shape != space.shape && keeps_its_padding(&sibling)? {
            short.push((sibling, shape));
        }
    }
    short.iter().try_for_each(|(sibling, shape)| {
        match Target::open(sibling).and_then(|target| target.grow(shape)) {
            Err(error) if error.kind() == ErrorKind::Unsupported => Ok(()),
            grown => grown,
        }
    })
}

/// Without a fill value of HDF5's, what netCDF shows as fill turns to zeros, unless it is zeros.
fn keeps_its_padding(dataset: &ObjectRef) -> Result<bool> {
    let fill = FillValue::of(&dataset.file, &*dataset.header()?)?;
    if !fill.value.is_empty() && !fill.is_never_written || is_placeholder(dataset)? {
        return Ok(true);
    }
    let Ok(stored) = State::load(dataset, Convention::Netcdf, Default::default())?.stored else {
        return Ok(false);
    };
    Ok(netcdf_fill(dataset, &stored)?.1.iter().all(|&byte| byte == 0))
}

/// Shortens unlimited dimensions, and so each of their variables.
pub fn shrink(variable: &Variable, shape: &[u64]) -> Result<()> {
    let (object, dimensions, now) = (&variable.dataset.object, &variable.dimensions, variable.description());
    let (mut lengths, mut affected) = (HashMap::new(), BTreeSet::new());
    for (axis, scale) in dimensions.of(object, shape.len())?.into_iter().enumerate() {
        let length = shape[axis];
        let is_consistent = scale.is_none_or(|scale| *lengths.entry(scale).or_insert(length) == length);
        ensure!(is_consistent, Invalid, "axis {axis} has the dimension of another, and not its length");
        if let Some(scale) = scale.filter(|_| length < now.shape[axis]) {
            let is_unlimited = scales::dataspace(&object.at(scale))?.max_shape.first() == Some(&None);
            ensure!(
                is_unlimited,
                Invalid,
                "axis {axis} cannot shrink, since its dimension has a fixed length; `convert` copies a part of it"
            );
            affected.append(&mut dimensions.sharing(scale)?);
        }
    }
    let mut cuts = vec![(object.clone(), shape.to_vec())];
    for sibling in
        affected.into_iter().filter(|&address| address != object.address).map(|address| object.at(address))
    {
        let own = scales::dataspace(&sibling)?.shape;
        let cut = |(scale, &own): (Option<u64>, &u64)| {
            scale.and_then(|scale| lengths.get(&scale)).map_or(own, |&length| own.min(length))
        };
        let shape: Vec<u64> = dimensions.of(&sibling, own.len())?.into_iter().zip(&own).map(cut).collect();
        cuts.extend((shape != own).then_some((sibling, shape)));
    }
    cuts.iter().try_for_each(|(dataset, _)| hdf5::shrink::check(dataset).map(drop))?;
    let shrunk = Disk::of(&object.file)?.together(|| {
        catch_up(variable)?;
        cuts.iter().try_for_each(|(dataset, shape)| hdf5::shrink::shrink(dataset, shape))
    });
    object.file.relinked();
    shrunk
}
