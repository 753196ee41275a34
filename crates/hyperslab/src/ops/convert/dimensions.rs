//! The dimensions of a new dataset: their names, their lengths once cut, and which of them grow.

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;

use super::subset::Subset;
use crate::Result;
use crate::model::Format;
use crate::ops::stream::View;

/// The path of the group that defines a dimension, and its name.
type Key = (String, String);

pub struct Planned {
    pub length: u64,
    pub grows: bool,
    is_used: bool,
    source_length: u64,
}

/// The axes of one array.
pub struct Axes {
    /// `None` leaves them without names.
    pub names: Option<Vec<String>>,
    pub grows: Vec<bool>,
}

pub struct Dimensions {
    /// In the source's order.
    pub defined: IndexMap<Key, Planned>,
    /// One for each view.
    pub axes: Vec<Axes>,
}

impl Dimensions {
    pub fn plan(subset: &Subset, format: Format, append: Option<&str>) -> Result<Self> {
        let mut defined = IndexMap::new();
        for group in &subset.groups {
            // In Zarr every axis can grow, so that says nothing.
            let says_growth = !group.handle.opened.format.is_zarr();
            for dimension in group.dimensions()? {
                let (length, grows) = (dimension.length(), says_growth && dimension.is_unlimited());
                let planned = Planned { length, grows, is_used: false, source_length: length };
                defined.insert((group.path().to_owned(), dimension.name().to_owned()), planned);
            }
        }
        let mut inventor = Inventor::new(defined.keys().map(|(_, name)| name.clone()).collect());
        let (mut axes, mut not_first) = (Vec::new(), HashSet::new());
        for view in &subset.views {
            let (stated, shown, shape) = (view.array.stated_dims()?, view.array.dims()?, view.shape());
            let (mut names, mut grows) = (Vec::new(), Vec::new());
            for (axis, max) in view.array.max_shape().into_iter().enumerate() {
                let stated = stated.get(axis).cloned().flatten();
                let owner = stated.as_ref().and_then(|name| owner_of(&defined, view, name, axis));
                let is_unlimited = max.is_none() && view.array.handle.opened.format == Format::Hdf5;
                // netCDF has no fixed dimension of length zero.
                let must_grow = append == Some(&shown[axis]) || shape[axis] == 0;
                grows.push(must_grow || owner.map_or(is_unlimited, |owner| defined[owner].grows));
                if let Some(planned) = owner.map(|owner| &mut defined[owner]) {
                    (planned.length, planned.grows, planned.is_used) = (shape[axis], grows[axis], true);
                }
                let renamed =
                    stated.as_ref().filter(|name| is_netcdf(format) && is_hidden(&defined, view, name, axis));
                let renamed = renamed.map(|name| format!("{name}_{}", shape[axis]));
                if let Some(name) = &renamed {
                    note!(
                        view.array.path(),
                        "a nearer dimension hides that of axis {axis}, so it is called {name:?}"
                    );
                }
                names.push(
                    renamed
                        .or(stated)
                        .unwrap_or_else(|| inventor.name(axis, shape[axis], grows[axis], &names)),
                );
            }
            not_first.extend(names.iter().skip(1).cloned());
            let is_named = format != Format::Hdf5 || stated.iter().any(Option::is_some);
            axes.push(Axes { names: is_named.then_some(names), grows });
        }
        defined.retain(|(group, name), planned| {
            planned.grows |= planned.length == 0;
            let is_lost = !planned.is_used && !is_netcdf(format);
            if is_lost && subset.is_everything {
                note!(group, "the dimension {name:?}, which no array uses, is left out");
            }
            planned.is_used || subset.is_everything && !is_lost
        });
        let mut dimensions = Self { defined, axes };
        if format == Format::Netcdf3 {
            dimensions.keep_one_unlimited(append, &not_first);
        }
        Ok(dimensions)
    }

    /// netCDF-3 lets one dimension grow, which must come first in every array.
    fn keep_one_unlimited(&mut self, append: Option<&str>, not_first: &HashSet<String>) {
        let of_arrays = self.axes.iter().flat_map(|axes| axes.names.iter().flatten().zip(&axes.grows));
        let of_groups = self.defined.iter().map(|((_, name), planned)| (name, &planned.grows));
        let growing: IndexMap<String, ()> = of_groups
            .chain(of_arrays)
            .filter(|(_, grows)| **grows)
            .map(|(name, _)| (name.clone(), ()))
            .collect();
        let empty =
            self.defined.iter().find(|(_, planned)| planned.length == 0).map(|((_, name), _)| name.as_str());
        let first = growing.keys().map(String::as_str).find(|name| !not_first.contains(*name));
        let kept = append.or(empty).or(first).map(str::to_owned);
        for name in growing.keys().filter(|name| Some(*name) != kept.as_ref()) {
            note!("/", "the dimension {name:?} is no longer unlimited, since netCDF-3 cannot have it so");
        }
        self.defined.iter_mut().for_each(|((_, name), planned)| planned.grows = Some(name) == kept.as_ref());
        for Axes { names, grows } in &mut self.axes {
            *grows = names.iter().flatten().map(|name| Some(name) == kept.as_ref()).collect();
        }
    }
}

pub fn is_netcdf(format: Format) -> bool {
    matches!(format, Format::Netcdf3 | Format::Netcdf4)
}

/// The number of the nearest dimension of this name and length, from the array's group upwards.
fn owner_of(defined: &IndexMap<Key, Planned>, view: &View, name: &str, axis: usize) -> Option<usize> {
    let (path, length) = (view.array.path(), view.array.shape()[axis]);
    path.rmatch_indices('/').find_map(|(slash, _)| {
        let (number, _, planned) = defined.get_full(&(path[..slash.max(1)].to_owned(), name.to_owned()))?;
        (planned.source_length == length).then_some(number)
    })
}

/// Whether the nearest dimension of this name is not the one that the axis runs along.
fn is_hidden(defined: &IndexMap<Key, Planned>, view: &View, name: &str, axis: usize) -> bool {
    let path = view.array.path();
    let defined_in =
        |(slash, _): (usize, _)| defined.get(&(path[..slash.max(1)].to_owned(), name.to_owned()));
    let nearest = path.rmatch_indices('/').find_map(defined_in);
    nearest.is_some_and(|planned| planned.source_length != view.array.shape()[axis])
}

/// Names axes that have none, which netCDF and xarray need. Those of one length share a name.
struct Inventor {
    taken: HashSet<String>,
    by_kind: HashMap<(u64, bool), Vec<String>>,
}

impl Inventor {
    fn new(taken: HashSet<String>) -> Self {
        Self { taken, by_kind: HashMap::new() }
    }

    fn name(&mut self, axis: usize, length: u64, grows: bool, earlier_axes: &[String]) -> String {
        let known = self.by_kind.entry((length, grows)).or_default();
        // Sharing a dimension that grows would make unrelated arrays grow together.
        if let Some(name) = known.iter().find(|name| !grows && !earlier_axes.contains(name)) {
            return name.clone();
        }
        let mut names = [axis].into_iter().chain(self.taken.len()..).map(|n| format!("dim_{n}"));
        let name = names.find(|name| self.taken.insert(name.clone())).unwrap_or_default();
        known.push(name.clone());
        name
    }
}
