//! The paths that groups and arrays get in a copy, which are those that xarray sees.
//!
//! In HDF4, a grid or swath holds its fields directly, and so does a root that has just one.

use std::collections::HashSet;

use crate::{Array, Format};

const FIELDS: [&str; 2] = ["Data Fields", "Geolocation Fields"];
/// A Zarr store that is one array has no name for it.
const ROOT_ARRAY: &str = "/array";

#[derive(Default)]
pub struct Flattening {
    /// The paths of the groups whose members move up.
    dissolved: HashSet<String>,
}

impl Flattening {
    /// Nothing moves if two of these arrays would then meet.
    pub fn of(arrays: &[Array]) -> Self {
        let (mut dissolved, mut holders) = (HashSet::new(), HashSet::new());
        for array in arrays.iter().filter(|array| array.handle.opened.format == Format::Hdf4) {
            if let ["", holder, fields, _] = array.path().split('/').collect::<Vec<_>>()[..]
                && FIELDS.contains(&fields)
            {
                dissolved.insert(format!("/{holder}/{fields}"));
                holders.insert(format!("/{holder}"));
            }
        }
        if holders.len() == 1 {
            dissolved.extend(holders);
        }
        let (flattening, mut paths) = (Self { dissolved }, HashSet::new());
        if arrays.iter().all(|array| paths.insert(flattening.of_array(array))) {
            flattening
        } else {
            Self::default()
        }
    }

    pub fn dissolves_any(&self) -> bool {
        !self.dissolved.is_empty()
    }

    pub fn of_array(&self, array: &Array) -> String {
        if array.path() == "/" { ROOT_ARRAY.to_owned() } else { self.of_group(array.path()) }
    }

    pub fn of_group(&self, path: &str) -> String {
        let (mut end, mut kept) = (0, Vec::new());
        for name in path.split('/').skip(1) {
            end += 1 + name.len();
            kept.extend(Some(name).filter(|_| !self.dissolved.contains(&path[..end])));
        }
        format!("/{}", kept.join("/"))
    }
}
