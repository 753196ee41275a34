//! The nodes of a file, with the additions laid over them.

use std::sync::{Arc, OnceLock};

use super::additions::{ForArray, ForGroup};
use super::{Additions, ReadWhole, Version};
use crate::Result;
use crate::format::{ArrayNode, GroupNode, Member, Node, Object};
use crate::layout::Stored;
use crate::model::{Attributes, Description, Dimension, Link};
use crate::runtime::get_or_try_init;

/// Reading values by a name that the file has never needs the additions.
struct Layer {
    root: Arc<dyn GroupNode>,
    version: Version,
    read: ReadWhole,
    additions: OnceLock<Additions>,
}

impl Layer {
    fn additions(&self) -> Result<&Additions> {
        get_or_try_init(&self.additions, || Additions::of(&self.root, self.version, self.read))
    }

    fn cover(self: &Arc<Self>, node: Node) -> Node {
        let layer = self.clone();
        match node {
            Node::Group(inner) => Node::Group(Arc::new(Group { inner, layer })),
            Node::Array(inner) => Node::Array(Arc::new(Array { inner, layer })),
        }
    }
}

pub struct Group {
    inner: Arc<dyn GroupNode>,
    layer: Arc<Layer>,
}

impl Group {
    pub fn root(root: Arc<dyn GroupNode>, version: Version, read: ReadWhole) -> Self {
        Self {
            inner: root.clone(),
            layer: Arc::new(Layer { root, version, read, additions: OnceLock::new() }),
        }
    }

    fn added(&self) -> Result<Option<&ForGroup>> {
        Ok(self.layer.additions()?.groups.get(&self.identity()))
    }

    fn or_added(&self, name: &str, own: Option<Node>) -> Result<Option<Node>> {
        match own {
            Some(node) => Ok(Some(self.layer.cover(node))),
            None => Ok(self.added()?.and_then(|added| added.arrays.get(name)).cloned().map(Node::Array)),
        }
    }

    fn has_path(&self, path: &[&str]) -> Result<bool> {
        let mut node = Some(Node::Group(self.inner.clone()));
        for name in path {
            let Some(Node::Group(group)) = node else { return Ok(false) };
            node = group.member(name)?;
        }
        Ok(node.is_some())
    }
}

impl Object for Group {
    fn attributes(&self) -> Result<Attributes> {
        self.inner.attributes()
    }

    fn identity(&self) -> Option<u64> {
        self.inner.identity()
    }

    fn covered(&self) -> Option<&dyn Object> {
        Some(&*self.inner)
    }
}

impl GroupNode for Group {
    fn members(&self) -> Result<Vec<Member>> {
        let mut members = self.inner.members()?;
        members.extend(self.added()?.into_iter().flat_map(|added| added.arrays.keys()).map(Member::named));
        Ok(members)
    }

    fn links(&self) -> Result<Vec<(String, Link)>> {
        self.inner.links()
    }

    fn member(&self, name: &str) -> Result<Option<Node>> {
        self.or_added(name, self.inner.member(name)?)
    }

    fn open_members(&self, names: &[&str]) -> Vec<Result<Option<Node>>> {
        names
            .iter()
            .zip(self.inner.open_members(names))
            .map(|(name, own)| self.or_added(name, own?))
            .collect()
    }

    fn find(&self, path: &[&str]) -> Result<Option<(String, Node)>> {
        if let Some((path, node)) = self.inner.find(path)? {
            return Ok(Some((path, self.layer.cover(node))));
        }
        // A failure on the way is met again, and named, when the path is followed member by member.
        if self.identity() != self.layer.root.identity() || self.has_path(path).unwrap_or(true) {
            return Ok(None);
        }
        let target = self.layer.additions()?.aliases.get(&path.join("/")).cloned().flatten();
        Ok(target.map(|(path, array)| (path, self.layer.cover(Node::Array(array)))))
    }

    fn dimensions(&self) -> Result<Vec<Dimension>> {
        let mut dimensions = self.inner.dimensions()?;
        let mut added = self.added()?.map(|added| added.dimensions.clone()).unwrap_or_default();
        dimensions.iter().for_each(|own| _ = added.shift_remove(own.name()));
        dimensions.extend(added.into_values());
        Ok(dimensions)
    }
}

struct Array {
    inner: Arc<dyn ArrayNode>,
    layer: Arc<Layer>,
}

impl Array {
    fn added(&self) -> Result<Option<&ForArray>> {
        Ok(self.layer.additions()?.arrays.get(&self.identity()).filter(|_| self.identity().is_some()))
    }
}

impl Object for Array {
    fn attributes(&self) -> Result<Attributes> {
        let mut attributes = self.inner.attributes()?;
        for (name, text) in self.added()?.into_iter().flat_map(|added| &added.attributes) {
            if matches!(attributes.get(name), Ok(None)) {
                attributes.push(*name, Ok(text.as_str().into()));
            }
        }
        Ok(attributes)
    }

    fn identity(&self) -> Option<u64> {
        self.inner.identity()
    }

    fn covered(&self) -> Option<&dyn Object> {
        Some(&*self.inner)
    }
}

impl ArrayNode for Array {
    fn description(&self) -> Arc<Description> {
        self.inner.description()
    }

    fn dimension_names(&self) -> Result<Vec<Option<String>>> {
        match self.added()?.filter(|added| !added.dimension_names.is_empty()) {
            Some(added) => Ok(added.dimension_names.iter().cloned().map(Some).collect()),
            None => self.inner.dimension_names(),
        }
    }

    fn stored(&self) -> Result<Arc<Stored>> {
        self.inner.stored()
    }

    fn holds_references(&self) -> Result<bool> {
        self.inner.holds_references()
    }

    fn sources(&self) -> Result<Vec<Link>> {
        self.inner.sources()
    }
}
