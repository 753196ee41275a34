//! Deleting and moving nodes, and renaming dimensions.
//!
//! On disk a folder goes or moves by one rename. In a bucket a node is made by its documents, so
//! they are the last to come and the first to go, and a move copies all before it removes anything.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::documents::Documents;
use super::hierarchy::{Hierarchy, Mode, SharedNode};
use super::{attributes, join, prefix_of, target};
use crate::store::{Document, hidden_name, is_metadata, store_documents};
use crate::{Result, runtime};

impl Hierarchy {
    pub fn delete(&self, parent: &SharedNode, name: &str) -> Result<()> {
        let path = join(&parent.path, name);
        self.rearranging(&[parent], &[&path], || {
            if self.store.is_remote() {
                self.forget(&path);
                let erased = target::erase_keys(&self.store, self.store.keys_below(&path)?);
                return erased.map_err(|error| error.at("a part of it may be gone"));
            }
            let hidden = join(&parent.path, &hidden_name(&format!("{:016x}", fastrand::u64(..))));
            self.move_folder(&path, &hidden)?;
            self.forget(&path);
            self.store
                .remove_below(&hidden)
                .map_err(|error| error.at("it is deleted, but its files still take space"))
        })
    }

    pub fn rename(
        &self,
        parent: &SharedNode,
        name: &str,
        new_parent: &SharedNode,
        new_name: &str,
    ) -> Result<()> {
        let (from, to) = (join(&parent.path, name), join(&new_parent.path, new_name));
        self.check_free(&to)?;
        self.rearranging(&[parent, new_parent], &[&from, &to], || {
            let old_keys = match self.store.is_remote() {
                true => self.copy_keys(&from, &to)?,
                false => self.move_folder(&from, &to).map(|()| Vec::new())?,
            };
            // A new store has its documents only here.
            for entry in self.forget(&from).into_iter().filter(|_| self.mode == Mode::Create) {
                let path = [&to, &entry.path[from.len()..]].concat();
                self.remember(&path, self.state_of(&path, entry.state().documents.clone())?);
            }
            let erased = target::erase_keys(&self.store, old_keys);
            erased.map_err(|error| error.at("it is whole under its new name, but not gone from the old one"))
        })
    }

    fn rearranging(
        &self,
        parents: &[&SharedNode],
        paths: &[&str],
        change: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let _lock = self.lock()?;
        parents.iter().try_for_each(|parent| check_plain(&self.present(parent)?.1))?;
        if self.mode == Mode::Create {
            return change();
        }
        self.withdraw_copies(paths)?;
        change().and(self.update_copies_if_due())
    }

    fn move_folder(&self, from: &str, to: &str) -> Result<()> {
        // What is not yet on the disk is known by its old name.
        self.store.sync()?;
        let has_files = self.store.list(from)?.is_some_and(|entries| !entries.is_empty());
        if has_files { self.store.rename(from, to) } else { Ok(()) }
    }

    /// Returns the old keys.
    fn copy_keys(&self, from: &str, to: &str) -> Result<Vec<String>> {
        let keys = self.store.keys_below(from)?;
        let new_key = |key: &String| [to, &key[from.len()..]].concat();
        let (documents, chunks): (Vec<_>, Vec<_>) = keys.iter().partition(|key| is_metadata(key));
        let (attributes, markers) =
            documents.into_iter().partition(|key| key.ends_with(super::documents::ATTRIBUTES));
        let copy = |keys: Vec<&String>| {
            runtime::map_waiting(keys.len(), |n| self.store.rename(keys[n], &new_key(keys[n]))).map(drop)
        };
        if let Err(error) = [chunks, attributes, markers].into_iter().try_for_each(copy) {
            let undone =
                runtime::winding_up(|| target::erase_keys(&self.store, keys.iter().map(new_key).collect()));
            return Err(if undone.is_ok() {
                error
            } else {
                error.at(format_args!("a part was copied to /{to}"))
            });
        }
        Ok(keys)
    }

    /// Renames it in every array that has it, all at once.
    pub fn rename_dimension(&self, group: &SharedNode, old: &str, new: &str) -> Result<()> {
        let _lock = self.lock()?;
        check_plain(&self.present(group)?.1)?;
        let (mut renamed, mut texts) = (Vec::new(), BTreeMap::new());
        for entry in self.arrays_in_scope(&group.path, old)? {
            let (_, before) = self.present(&entry)?;
            let mut names =
                attributes::dimension_names(&before, before.main.require::<Vec<u64>>("shape")?.len())?;
            let has = |wanted: &str| names.iter().flatten().any(|name| name == wanted);
            if !has(old) {
                continue;
            }
            ensure!(!has(new), Exists, "/{} has a dimension {new:?} already", entry.path);
            names.iter_mut().flatten().filter(|name| *name == old).for_each(|name| new.clone_into(name));
            let mut after = before.clone();
            attributes::set_dimension_names(&mut after, &names);
            for (leaf, document) in after.by_leaf()? {
                let key = prefix_of(&entry.path) + leaf;
                let stored = if self.mode == Mode::Create { None } else { self.store.get(&key)? };
                if leaf != super::documents::ARRAY {
                    texts.insert(key, Document { old: stored, new: Some(document.to_text().into()) });
                }
            }
            renamed.push((self.state_of(&entry.path, after)?, entry));
        }
        if self.mode != Mode::Create {
            self.lags_behind(renamed.iter().map(|(_, entry)| entry.path.clone()));
            store_documents(&self.store, &texts, true)?;
        }
        renamed.into_iter().for_each(|(state, entry)| entry.set_state(state));
        self.update_copies_if_due()
    }

    /// The arrays of a group, and of the groups below it that have no coordinate `dimension` of their own.
    fn arrays_in_scope(&self, top: &str, dimension: &str) -> Result<Vec<Arc<SharedNode>>> {
        let (mut arrays, mut groups) = (Vec::new(), vec![top.to_owned()]);
        while let Some(group) = groups.pop() {
            let names = self.folders(&group)?.unwrap_or_default();
            if group != top && names.iter().any(|name| name == dimension) {
                continue;
            }
            for entry in self.entries(&Vec::from_iter(names.iter().map(|name| join(&group, name)))) {
                match entry? {
                    Some(entry) if entry.state().array.is_some() => arrays.push(entry),
                    Some(entry) => groups.push(entry.path.clone()),
                    None => {}
                }
            }
        }
        Ok(arrays)
    }
}

/// netCDF-C goes by lists of its own, which would name what is no longer there.
fn check_plain(group: &Documents) -> Result<()> {
    let objects = [Some(&group.main), group.attributes.as_ref().ok()].into_iter().flatten();
    let is_nczarr =
        objects.flat_map(|object| object.0.keys()).any(|name| name.eq_ignore_ascii_case("_nczarr_group"));
    ensure!(!is_nczarr, Unsupported, "nothing is deleted or renamed in netCDF-C's NCZarr; convert it first");
    Ok(())
}
