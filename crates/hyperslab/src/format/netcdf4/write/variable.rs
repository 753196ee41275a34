//! Grows a variable together with those that share its unlimited dimensions.

use crate::format::ArrayNode;
use crate::format::hdf5::message::fill::FillValue;
use crate::format::hdf5::object::ObjectRef;
use crate::format::hdf5::scales;
use crate::format::hdf5::write::dataset::Target;
use crate::format::netcdf4::dimensions::Dimensions;
use crate::format::netcdf4::is_placeholder;
use crate::format::netcdf4::variable::Variable;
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
    dimensions.forget_lengths();
    let space = scales::dataspace(variable)?;
    let (own, mut short) = (dimensions.of(variable, space.shape.len())?, Vec::new());
    for (sibling, space) in &dimensions.growable()?.datasets {
        let axes =
            dimensions.shape_of(sibling, &space.shape)?.into_iter().zip(&space.shape).zip(&space.max_shape);
        let shape: Vec<u64> = axes
            .map(|((extent, &own), most)| if most.is_none() { extent.length().max(own) } else { own })
            .collect();
        if shape != space.shape
            && dimensions.of(sibling, shape.len())?.iter().any(|scale| scale.is_some() && own.contains(scale))
            && keeps_its_padding(sibling)?
        {
            short.push((sibling.clone(), shape));
        }
    }
    short.iter().try_for_each(|(sibling, shape)| {
        match Target::open(sibling).and_then(|target| target.grow(shape)) {
            Err(error) if error.kind() == ErrorKind::Unsupported => Ok(()),
            grown => grown,
        }
    })
}

/// Without a fill value of HDF5's, what netCDF shows as fill would turn to zeros.
fn keeps_its_padding(dataset: &ObjectRef) -> Result<bool> {
    let fill = FillValue::of(&dataset.file, &*dataset.header()?)?;
    Ok(!fill.value.is_empty() && !fill.is_never_written || is_placeholder(dataset)?)
}
