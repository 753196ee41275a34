//! Deleting, moving, renaming and shrinking. Each checks all that it can before the format sees
//! anything, so that a refusal leaves the file untouched.

use super::write::check_name;
use super::{Array, Group, Handle};
use crate::format::Node;
use crate::{ErrorKind, Result};

impl Group {
    /// Removes the array, group or link at `path`, with all below it. Handles of what is gone fail
    /// from then on. An object stays for as long as another hard link leads to it.
    ///
    /// In netCDF the dimension of a coordinate stays. Where no array has its name, this removes it.
    ///
    /// ```
    /// # let folder = tempfile::tempdir()?;
    /// let dataset = hyperslab::create(folder.path().join("a.h5"))?;
    /// dataset.create_group("draft")?;
    /// dataset.delete("draft")?;
    /// assert!(!dataset.contains("draft")?);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// If nothing is at `path`, or if something that stays uses a dimension or a type that would go.
    pub fn delete(&self, path: &str) -> Result<()> {
        let (parent, name) = self.holder_of(path)?;
        let is_member = parent.with_node(|node| node.has_member(name))?;
        if !is_member && !parent.with_node(|node| node.has_dimension(name))? {
            return Err(parent.no_such_member(name));
        }
        parent.changing(&parent.path_of(name), |node| {
            self.handle.store_backlog()?;
            if is_member { node.delete(name) } else { node.delete_dimension(name) }
        })
    }

    /// Renames the array, group or link at `from`, or moves it to another group, which is made if
    /// need be. No values are copied, except in Zarr on S3. Open it again under its new path.
    ///
    /// ```
    /// # let folder = tempfile::tempdir()?;
    /// let dataset = hyperslab::create(folder.path().join("a.h5"))?;
    /// dataset.create_group("draft")?;
    /// dataset.r#move("draft", "results/final")?;
    /// assert_eq!(dataset.names()?, ["results"]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// If nothing is at `from`, something is at `to`, or `to` lies inside `from`.
    #[doc(alias = "rename")]
    pub fn r#move(&self, from: &str, to: &str) -> Result<()> {
        let (parent, name) = self.holder_of(from)?;
        if !parent.with_node(|node| node.has_member(name))? {
            return Err(parent.no_such_member(name));
        }
        let path = parent.path_of(name);
        if let Ok(moved) = parent.group(name) {
            let start = if to.starts_with('/') { to.to_owned() } else { self.path_of(to) };
            let mut above = start.match_indices('/').map(|(slash, _)| self.group(&start[..=slash]));
            if above.any(|group| group.is_ok_and(|group| group == moved)) {
                return Err(self
                    .handle
                    .naming(&path, error!(Invalid, "it cannot move into itself, to {to:?}")));
            }
        }
        self.making_way_to(to, |target, new_name| {
            parent.changing(&path, |node| {
                let Node::Group(target) = &target.node else { unreachable!("only a lone root is no group") };
                ensure!(!target.has_member(new_name)?, Exists, "{to:?} exists already");
                self.handle.stop_backlog()?;
                node.move_member(name, &**target, new_name)
            })
        })
    }

    /// Renames a dimension of this group, for every array that has it. A coordinate keeps its own
    /// name: [move](Self::move) it as well.
    ///
    /// ```
    /// # let folder = tempfile::tempdir()?;
    /// let dataset = hyperslab::create(folder.path().join("a.nc"))?;
    /// dataset.create_dimension("x", Some(4))?;
    /// dataset.rename_dimension("x", "station")?;
    /// assert_eq!(dataset.dimensions()?[0].name(), "station");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// If the group has no dimension `old`, or has one named `new`.
    pub fn rename_dimension(&self, old: &str, new: &str) -> Result<()> {
        self.changing(self.path(), |node| {
            check_name(new)?;
            ensure!(node.has_dimension(old)?, Name, "there is no dimension {old:?}");
            ensure!(!node.has_dimension(new)?, Exists, "the dimension {new:?} exists already");
            self.handle.store_backlog()?;
            node.rename_dimension(old, new)
        })
    }

    /// The group that holds what `path` names, and the last name of the path.
    pub(crate) fn holder_of<'a>(&self, path: &'a str) -> Result<(Group, &'a str)> {
        let path = path.trim_end_matches('/');
        let (above, name) = path.split_at(path.rfind('/').map_or(0, |slash| slash + 1));
        if matches!(name, "" | ".") {
            return Err(self
                .handle
                .naming(self.path(), error!(Invalid, "a group cannot delete or move itself")));
        }
        Ok((self.group(above)?, name))
    }

    /// Runs `add` with the group that is to hold `path`, and the last name of the path. Groups that
    /// were made for it go again if it fails.
    pub(super) fn making_way_to<T>(
        &self,
        path: &str,
        add: impl FnOnce(&Group, &str) -> Result<T>,
    ) -> Result<T> {
        let mut above = path.match_indices('/').map(|(slash, _)| &path[..slash]);
        let first_new = above.find(|above| matches!(self.contains(above), Ok(false)));
        self.parent_for(path).and_then(|(parent, name)| add(&parent, name)).inspect_err(|_| {
            // The first failure is the one to report.
            _ = first_new.map(|path| self.delete(path));
        })
    }
}

impl Array {
    /// As [`Self::resize`], but axes may get shorter too. What is cut off is lost, in netCDF
    /// in every array that shares the dimension.
    ///
    /// ```
    /// use hyperslab::{ArrayOptions, DataType};
    ///
    /// # let folder = tempfile::tempdir()?;
    /// let dataset = hyperslab::create(folder.path().join("a.nc"))?;
    /// let options = ArrayOptions::new().dims(["time"]).unlimited(["time"]);
    /// let array = dataset.create_array("t", &[6], DataType::Float32, &options)?;
    /// array.shrink(&[2])?;
    /// assert_eq!(array.shape(), [2]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// If an axis cannot change its length: a fixed dimension of netCDF, or HDF5 without chunks.
    pub fn shrink(&self, shape: &[u64]) -> Result<()> {
        self.handle.changing(self.path(), || {
            let now = self.shape();
            ensure!(
                shape.len() == now.len(),
                Invalid,
                "the shape {shape:?} does not have {} axes",
                now.len()
            );
            let each = |pick: fn(u64, u64) -> u64| -> Vec<u64> {
                shape.iter().zip(&now).map(|(&new, &now)| pick(new, now)).collect()
            };
            self.would_grow(&each(u64::max), ErrorKind::Invalid)?;
            if each(u64::min) != now {
                self.handle.store_backlog()?;
                self.node.shrink(&each(u64::min))?;
                if self.node.has_independent_chunks() {
                    // Zarr's other libraries would bring back what is left in the last chunks.
                    let (sink, stored) = (self.node.sink()?, self.node.stored()?);
                    let reach: Vec<u64> =
                        now.iter().zip(&stored.shape).map(|(old, new)| *old.max(new)).collect();
                    let cleared = crate::engine::clear_margins(&stored, &sink, &reach);
                    cleared
                        .map_err(|error| error.at("it has shrunk, but old values are left past its edge"))?;
                }
            }
            self.grow(shape, ErrorKind::Invalid)
        })
    }
}

impl Handle {
    /// Held chunks go by the path and the shape of their array, so they are stored before those change.
    pub(super) fn store_backlog(&self) -> Result<()> {
        self.backlog().map_or(Ok(()), |mut backlog| backlog.store_all())
    }

    /// For a change after which two handles of one array may have different paths.
    pub(super) fn stop_backlog(&self) -> Result<()> {
        self.backlog().map_or(Ok(()), |mut backlog| backlog.stop())
    }
}
