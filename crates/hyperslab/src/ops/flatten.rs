//! HDF-EOS as xarray and copies see it: a grid or swath holds its fields directly, and so does a root
//! that has just one.

use std::collections::{BTreeSet, HashMap, HashSet};

use crate::{Array, Format, Group, Item, Result};

/// The groups in which a grid or swath keeps its arrays.
const FIELDS: [&str; 2] = ["Data Fields", "Geolocation Fields"];
/// A Zarr store that is one array has no name for it.
const ROOT_ARRAY: &str = "/array";

/// The names in the group at a path, if that is a group. The root's path is empty.
type Names<'a> = &'a dyn Fn(&str) -> Result<Option<Vec<String>>>;

impl Group {
    /// The HDF-EOS grids and swaths of this group's dataset.
    ///
    /// # Errors
    ///
    /// Failures of the storage.
    pub fn grids_and_swaths(&self) -> Result<Vec<Group>> {
        grids_and_swaths(&|path| self.names_at(path))?.iter().map(|path| self.group(path)).collect()
    }

    /// The groups whose members count as this one's own in xarray and in a conversion: those with the
    /// fields of an HDF-EOS grid or swath, and for a root its only grid or swath. A group is left out
    /// if one of its names is taken.
    ///
    /// ```
    /// # let folder = tempfile::tempdir()?;
    /// let dataset = hyperslab::create(folder.path().join("tile.h5"))?;
    /// dataset.create_group("Grid/Data Fields")?;
    /// let merged = dataset.merged_groups()?;
    /// assert_eq!(merged.iter().map(|group| group.path()).collect::<Vec<_>>(), ["/Grid", "/Grid/Data Fields"]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Failures of the storage.
    pub fn merged_groups(&self) -> Result<Vec<Group>> {
        let (paths, _) = merged(self.path().trim_end_matches('/'), &|path| self.names_at(path))?;
        paths.iter().map(|path| self.group(path)).collect()
    }

    fn names_at(&self, path: &str) -> Result<Option<Vec<String>>> {
        match self.find(&format!("{path}/")) {
            Ok(Some(Item::Group(group))) => group.names().map(Some),
            Err(error) if error.is_of_the_machine() => Err(error),
            _ => Ok(None),
        }
    }
}

/// HDF-EOS 2 keeps them in the root, and HDF-EOS 5 two levels below `/HDFEOS`.
fn grids_and_swaths(names: Names) -> Result<Vec<String>> {
    let below = |path: &str| -> Result<Vec<String>> {
        Ok(names(path)?.iter().flatten().map(|name| format!("{path}/{name}")).collect())
    };
    let (mut candidates, mut found) = (below("")?, Vec::new());
    for kind in below("/HDFEOS")? {
        candidates.extend(below(&kind)?);
    }
    for path in candidates {
        if names(&path)?.iter().flatten().any(|name| FIELDS.contains(&name.as_str())) {
            found.push(path);
        }
    }
    Ok(found)
}

/// The groups that merge into the one at `path`, and the names that it then has.
fn merged(path: &str, names: Names) -> Result<(Vec<String>, HashSet<String>)> {
    let (mut groups, mut own) = (Vec::new(), HashSet::<String>::from_iter(names(path)?.unwrap_or_default()));
    let mut merge = |member: &str, inner_groups: Vec<String>, inner_names: HashSet<String>| {
        if own.contains(member) && inner_names.iter().all(|name| name == member || !own.contains(name)) {
            own.remove(member);
            own.extend(inner_names);
            groups.extend(inner_groups);
        }
    };
    if path.is_empty()
        && let [only] = &grids_and_swaths(names)?[..]
    {
        let (fields, inner_names) = merged(only, names)?;
        merge(only.split('/').nth(1).unwrap_or_default(), [vec![only.clone()], fields].concat(), inner_names);
    }
    for name in FIELDS {
        let fields = format!("{path}/{name}");
        if let Some(inner_names) = names(&fields)? {
            merge(name, vec![fields], HashSet::from_iter(inner_names));
        }
    }
    Ok((groups, own))
}

/// The paths that the groups and arrays of an HDF4 file get in a copy.
#[derive(Default)]
pub struct Flattening {
    /// The paths of the groups whose members move up.
    dissolved: HashSet<String>,
}

impl Flattening {
    /// For a copy of these arrays alone.
    pub fn of(arrays: &[Array]) -> Self {
        let mut tree = HashMap::<&str, BTreeSet<&str>>::new();
        for array in arrays.iter().filter(|array| array.handle.opened.format == Format::Hdf4) {
            let mut path = array.path();
            while let Some((parent, name)) = path.rsplit_once('/') {
                tree.entry(parent).or_default().insert(name);
                path = parent;
            }
        }
        let names =
            |path: &str| Ok(tree.get(path).map(|names| names.iter().map(|&name| name.to_owned()).collect()));
        let merging = tree.keys().filter_map(|path| merged(path, &names).ok());
        Self { dissolved: merging.flat_map(|(groups, _)| groups).collect() }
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
