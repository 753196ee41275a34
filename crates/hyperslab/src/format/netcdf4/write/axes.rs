//! Which dimension each axis of a new variable gets. Nothing is written here.

use super::{check_aside, check_link_name, is_classic, scope};
use crate::Result;
use crate::format::GroupNode;
use crate::format::hdf5::header::ObjectKind;
use crate::format::hdf5::object::ObjectRef;
use crate::format::hdf5::{links, scales};
use crate::format::netcdf4::group::Group;
use crate::model::{ArraySpec, Dimension};
use crate::runtime::lock;

#[derive(Clone)]
pub struct Axis {
    pub dimension: Dimension,
    /// `None` until the dimension is made.
    pub scale: Option<ObjectRef>,
    /// The dimension belongs to the variable's own group.
    pub is_local: bool,
    /// The variable makes an unlimited dimension longer.
    pub lengthens: bool,
}

/// The dimension of each axis, with the length that it will have.
pub fn of(group: &Group, variable: &str, spec: &ArraySpec) -> Result<Vec<Axis>> {
    let (scope, mut axes) = (scope(&group.inner.object)?, Vec::<Axis>::new());
    for (index, (&length, &grows)) in spec.shape.iter().zip(&spec.unlimited).enumerate() {
        let earlier = |name: &str| axes.iter().find(|axis| axis.dimension.name() == name);
        let find = |name: &str| {
            earlier(name).map_or_else(|| find_axis(group, &scope, name), |axis| Ok(Some(axis.clone())))
        };
        let fits =
            |candidate: &str, found: Option<Axis>| match found {
                Some(found) => Ok(earlier(candidate).is_none()
                    && found.dimension == Dimension::new(candidate, length, grows)),
                None => Ok(candidate != variable && linked(&scope[0], candidate)?.is_none()),
            };
        let name = match &spec.dims {
            Some(names) => names[index].clone(),
            None => default_name(group, index, length, find, fits)?,
        };
        let new = Axis {
            dimension: Dimension::new(&name, length, grows),
            scale: None,
            is_local: true,
            lengthens: grows,
        };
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
        axis.lengthens |= length > has;
        axis.dimension = Dimension::new(&name, has.max(length), grows);
        axes.push(axis);
    }
    let new = axes.iter().filter(|axis| axis.scale.is_none()).map(|axis| &axis.dimension);
    check_new_dimensions(group, &new.collect::<Vec<_>>()).map(|()| axes)
}

/// The first `dim_N` from `first` on that `fits`. Those known to have another length are passed over.
fn default_name(
    group: &Group,
    first: usize,
    length: u64,
    find: impl Fn(&str) -> Result<Option<Axis>>,
    fits: impl Fn(&str, Option<Axis>) -> Result<bool>,
) -> Result<String> {
    let unnamed = group.dimensions.unnamed()?;
    let mut unnamed = lock(&unnamed);
    let (known, mut number) = (unnamed.entry(group.inner.object.address).or_default(), first);
    loop {
        known.resize(known.len().max(number + 1), None);
        if known[number].is_none_or(|known| known == length) {
            let name = format!("dim_{number}");
            let found = find(&name)?;
            let fixed = found.as_ref().filter(|axis| axis.scale.is_some() && !axis.dimension.is_unlimited());
            known[number] = fixed.map(|axis| axis.dimension.length());
            if fits(&name, found)? {
                return Ok(name);
            }
        }
        number += 1;
    }
}

fn find_axis(group: &Group, scope: &[ObjectRef], name: &str) -> Result<Option<Axis>> {
    for (depth, holder) in scope.iter().enumerate() {
        if let Some(scale) = scales::named(holder, name)?
            && let Some(dimension) = group.dimensions.describe(name, &scale)?
        {
            return Ok(Some(Axis { dimension, scale: Some(scale), is_local: depth == 0, lengthens: false }));
        }
    }
    Ok(None)
}

/// What a name in `group` leads to.
pub fn linked(group: &ObjectRef, name: &str) -> Result<Option<ObjectRef>> {
    let Some(link) = links::find(&group.file, &*group.header()?, name)? else { return Ok(None) };
    let address =
        link.target.address().ok_or_else(|| error!(Unsupported, "{name:?} is a soft or external link"))?;
    Ok(Some(group.at(address)))
}

pub fn check_new_dimensions(group: &Group, dimensions: &[&Dimension]) -> Result<()> {
    for dimension in dimensions {
        let name = dimension.name();
        check_link_name(name)?;
        let is_allowed = dimension.length() > 0 || dimension.is_unlimited();
        ensure!(is_allowed, Invalid, "in netCDF the dimension {name:?} can be empty only if it is unlimited");
        let namesake = linked(&group.inner.object, name)?.map(|object| object.kind()).transpose()?;
        ensure!(
            namesake.is_none_or(|kind| kind == ObjectKind::Dataset),
            Exists,
            "a group or a type has the name {name:?}"
        );
        if namesake.is_some() {
            check_aside(name)?;
        }
    }
    let unlimited = dimensions.iter().filter(|dimension| dimension.is_unlimited()).count();
    if unlimited > 0 && is_classic(&group.inner.object)? {
        let is_first = unlimited == 1 && !group.dimensions()?.iter().any(Dimension::is_unlimited);
        ensure!(is_first, Unsupported, "a file of the classic model has one unlimited dimension");
    }
    Ok(())
}
