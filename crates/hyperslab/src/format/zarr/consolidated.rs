//! A group's copy of the documents below it. Other writers leave it stale, so we read only names
//! from it, and only where the store cannot be listed.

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
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.copies.0.keys().filter_map(|key| match self.version {
            Version::Two => Some(key.rsplit_once('/')?.0),
            Version::Three => Some(key),
        })
    }

    /// Takes in the node at `path` from the group, unless its parent is not in the copy.
    pub fn record(&mut self, path: &str, node: &Documents) -> Result<()> {
        let has_parent = path.rsplit_once('/').is_none_or(|(parent, _)| match self.version {
            Version::Two => self.copies.0.contains_key(&(prefix_of(parent) + documents::GROUP)),
            Version::Three => self.copies.0.contains_key(parent),
        });
        if !has_parent || node.version != self.version {
            return Ok(());
        }
        for (leaf, document) in node.by_leaf()? {
            match self.version {
                Version::Two => self.copies.set(&(prefix_of(path) + leaf), document),
                Version::Three if path.is_empty() => {}
                Version::Three if node.is_array => self.copies.set(path, document),
                Version::Three => self.copies.set(path, document.with(INLINE, inline(&Object::default()))),
            }
        }
        Ok(())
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

fn inline(copies: &Object) -> Object {
    Object::default().with("kind", "inline").with("must_understand", false).with("metadata", copies)
}
