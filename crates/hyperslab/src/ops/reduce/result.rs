//! The dataset that a reduction gives: a read-only tree of groups and arrays that need no file.

use std::collections::HashSet;
use std::sync::Arc;

use indexmap::IndexMap;

use crate::api::Handle;
use crate::format::computed::Computed;
use crate::format::{Container, GroupNode, Member, Node, Object, Opened};
use crate::model::{Attributes, Dimension, Format};
use crate::{Dataset, Result};

#[derive(Default)]
pub struct ResultGroup {
    pub attributes: Attributes,
    dimensions: IndexMap<String, Dimension>,
    members: IndexMap<String, Entry>,
}

enum Entry {
    /// It is shared only once the tree is finished.
    Group(Arc<ResultGroup>),
    Array(Arc<Computed>),
}

struct NoFile;

impl ResultGroup {
    /// The group at a path from here, which is made if need be.
    pub fn group(&mut self, path: &str) -> Result<&mut Self> {
        path.split('/').filter(|name| !name.is_empty()).try_fold(self, |group, name| {
            match group.members.entry(name.to_owned()).or_insert_with(|| Entry::Group(Arc::default())) {
                Entry::Group(inner) => Ok(Arc::get_mut(inner).expect("the tree is not finished")),
                Entry::Array(_) => bail!(Exists, "the result would have an array and a group named {name:?}"),
            }
        })
    }

    /// Adds an array. Each of its dimensions is defined as near to the root as others of its name allow.
    /// If that fails for one that `may_be_unnamed`, the axis has no name.
    pub fn add(
        &mut self,
        path: &str,
        mut array: Computed,
        may_be_unnamed: bool,
        unlimited: &HashSet<String>,
    ) -> Result<()> {
        let (folder, name) = path.rsplit_once('/').unwrap_or_default();
        let folders: Vec<&str> = path.match_indices('/').map(|(slash, _)| &path[..slash]).collect();
        for (dim, &length) in array.dims.iter_mut().zip(&array.description.shape) {
            let Some(name) = dim.clone() else { continue };
            let mut nearest = None;
            for folder in &folders {
                nearest = self.group(folder)?.dimensions.get(&name).map(Dimension::length).or(nearest);
            }
            if nearest != Some(length) {
                let owner = &mut self.group(if nearest.is_none() { "" } else { folder })?.dimensions;
                if owner.contains_key(&name) {
                    ensure!(
                        may_be_unnamed,
                        Invalid,
                        "its {name:?} would differ in length from that of other arrays, so reduce them apart"
                    );
                    *dim = None;
                } else {
                    owner.insert(name.clone(), Dimension::new(&name, length, unlimited.contains(&name)));
                }
            }
        }
        let earlier = self.group(folder)?.members.insert(name.to_owned(), Entry::Array(Arc::new(array)));
        ensure!(
            earlier.is_none(),
            Exists,
            "the result would have two arrays named {name:?}, so leave one out with arrays="
        );
        Ok(())
    }

    pub fn into_dataset(self, name: &str) -> Dataset {
        // The root of a Zarr store may be an array.
        let root = self.members.get("").map(Entry::node).unwrap_or_else(|| Node::Group(Arc::new(self)));
        let opened = Opened { format: Format::Netcdf4, root, container: Arc::new(NoFile) };
        Dataset::new(Handle::for_reading(name.to_owned(), None, opened))
    }
}

impl Entry {
    fn node(&self) -> Node {
        match self {
            Self::Group(group) => Node::Group(group.clone()),
            Self::Array(array) => Node::Array(array.clone()),
        }
    }
}

impl Container for NoFile {
    fn close(&self) -> Result<()> {
        Ok(())
    }
}

impl Object for ResultGroup {
    fn attributes(&self) -> Result<Attributes> {
        Ok(self.attributes.clone())
    }
}

impl GroupNode for ResultGroup {
    fn members(&self) -> Result<Vec<Member>> {
        Ok(self.members.keys().map(Member::named).collect())
    }

    fn member(&self, name: &str) -> Result<Option<Node>> {
        Ok(self.members.get(name).map(Entry::node))
    }

    fn dimensions(&self) -> Result<Vec<Dimension>> {
        Ok(self.dimensions.values().cloned().collect())
    }
}
