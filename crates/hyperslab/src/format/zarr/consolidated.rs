//! A group's copy of the documents below it. Other writers leave it stale, so we read only names
//! from it, and only where the store cannot be listed.

use std::collections::BTreeSet;

use super::documents::{self, CONSOLIDATED, Documents};
use super::json::Object;
use super::{Version, prefix_of};
use crate::Result;
use crate::store::Store;

const INLINE: &str = "consolidated_metadata";

pub struct Consolidated {
    version: Version,
    /// By path from the group in version 3, and by key in version 2.
    copies: Object,
}

impl Consolidated {
    pub fn empty(version: Version) -> Self {
        Self { version, copies: Object::default() }
    }

    /// The copy that the group at `path` holds, if any.
    pub fn fetch(store: &Store, path: &str, group: &Documents) -> Result<Option<Self>> {
        let holder = match group.version {
            Version::Two => documents::fetch(store, prefix_of(path) + CONSOLIDATED).wait()?,
            Version::Three => group.main.get::<Object>(INLINE)?,
        };
        holder
            .map(|holder| Ok(Self { version: group.version, copies: holder.require("metadata")? }))
            .transpose()
    }

    /// The path of each node, from the group.
    pub fn paths(&self) -> BTreeSet<&str> {
        self.copies.0.keys().map(|key| path_of(key, self.version)).filter(|path| !path.is_empty()).collect()
    }

    /// Drops the nodes whose paths are not wanted, and returns whether there were any.
    pub fn retain(&mut self, is_wanted: impl Fn(&str) -> bool) -> bool {
        let (count, version) = (self.copies.0.len(), self.version);
        self.copies.0.retain(|key, _| is_wanted(path_of(key, version)));
        self.copies.0.len() < count
    }

    /// Takes in the node at `path` from the group, unless neither it nor its parent is in the copy.
    /// Returns whether that changes what the copy says.
    pub fn record(&mut self, path: &str, node: &Documents) -> Result<bool> {
        let key_of = |path: &str, leaf: &str| match self.version {
            Version::Two => prefix_of(path) + leaf,
            Version::Three => path.to_owned(),
        };
        let has = |path, leaf| self.copies.0.contains_key(&key_of(path, leaf));
        let has_parent = path.rsplit_once('/').is_none_or(|(parent, _)| has(parent, documents::GROUP));
        let is_holder = path.is_empty() && self.version == Version::Three;
        if !has_parent && !has(path, node.main_leaf()) || node.version != self.version || is_holder {
            return Ok(false);
        }
        let mut has_changed = false;
        if self.version == Version::Two {
            let other_kind = if node.is_array { documents::GROUP } else { documents::ARRAY };
            has_changed = self.copies.0.swap_remove(&key_of(path, other_kind)).is_some();
        }
        for (leaf, document) in node.by_leaf()? {
            let key = key_of(path, leaf);
            let is_same = match (leaf, self.copies.get::<Object>(&key)) {
                (documents::ATTRIBUTES, Ok(old)) => {
                    let wrapped = |attributes: &Object| Object::default().with("attributes", attributes);
                    wrapped(&old.unwrap_or_default()).agrees_with(&wrapped(&document), &[])
                }
                (_, Ok(Some(old))) => old.agrees_with(&document, &[INLINE]),
                _ => false,
            };
            if !is_same {
                let is_inner_group = self.version == Version::Three && !node.is_array;
                let document =
                    if is_inner_group { document.with(INLINE, inline(&Object::default())) } else { document };
                self.copies.set(&key, document);
                has_changed = true;
            }
        }
        Ok(has_changed)
    }

    /// Removes the copy that the group at `path` holds.
    pub fn detach(store: &Store, path: &str, group: &Documents) -> Result<()> {
        if group.version == Version::Two {
            return store.delete(&(prefix_of(path) + CONSOLIDATED));
        }
        let mut bare = group.clone();
        bare.main.0.shift_remove(INLINE);
        bare.put(store, path, None)
    }

    /// Stores the copy in version 2. In version 3 it goes into the group's document.
    pub fn attach(mut self, store: &Store, path: &str, group: &mut Documents) -> Result<()> {
        // zarr-python expects the members of one group to be neighbours.
        self.copies.0.sort_by_cached_key(|key, _| (key.matches('/').count(), key.clone()));
        if self.version == Version::Three {
            group.main.set(INLINE, inline(&self.copies));
            return Ok(());
        }
        let holder = Object::default().with("metadata", self.copies).with("zarr_consolidated_format", 1);
        store.put(&(prefix_of(path) + CONSOLIDATED), holder.to_text().as_bytes())
    }
}

fn path_of(key: &str, version: Version) -> &str {
    if version == Version::Two { key.rsplit_once('/').map_or("", |(path, _)| path) } else { key }
}

fn inline(copies: &Object) -> Object {
    Object::default().with("kind", "inline").with("must_understand", false).with("metadata", copies)
}
