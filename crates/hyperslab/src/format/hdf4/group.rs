//! The node of the root or of a Vgroup.

use std::sync::Arc;

use super::array::Array;
use super::catalog::{Catalog, ROOT};
use super::tree::Tree;
use crate::Result;
use crate::format::{GroupNode, Member, Node, Object};
use crate::model::{Attributes, Dimension};

/// How many paths the message about an ambiguous name gives.
const PATHS_SHOWN: usize = 8;

#[derive(Clone)]
pub struct Group {
    catalog: Arc<Catalog>,
    tree: Arc<Tree>,
    entry: usize,
}

impl Group {
    pub fn root(catalog: Catalog) -> Self {
        Self { tree: Arc::new(Tree::of(&catalog)), catalog: Arc::new(catalog), entry: ROOT }
    }

    fn is_group(&self, entry: usize) -> bool {
        self.catalog.entries[entry].is_group()
    }

    fn node(&self, entry: usize) -> Result<Node> {
        if self.is_group(entry) {
            return Ok(Node::Group(Arc::new(Self { entry, ..self.clone() })));
        }
        let contents = self.catalog.contents(entry)?.clone();
        Ok(Node::Array(Arc::new(Array { catalog: self.catalog.clone(), entry, contents })))
    }
}

impl Object for Group {
    fn attributes(&self) -> Result<Attributes> {
        self.catalog.attributes(self.entry)
    }

    fn identity(&self) -> Option<u64> {
        Some(self.entry as u64)
    }
}

impl GroupNode for Group {
    fn members(&self) -> Result<Vec<Member>> {
        let member = |(name, &entry): (&String, &usize)| Member {
            name: name.clone(),
            is_link: self.is_group(entry) && !self.tree.is_home(self.entry, entry),
        };
        Ok(self.tree.members(self.entry).iter().map(member).collect())
    }

    fn member(&self, name: &str) -> Result<Option<Node>> {
        self.tree.members(self.entry).get(name).map(|&entry| self.node(entry)).transpose()
    }

    /// A bare name that is not a member finds the one array of that name at any depth.
    fn find(&self, path: &[&str]) -> Result<Option<(String, Node)>> {
        let &[name] = path else { return Ok(None) };
        if self.tree.members(self.entry).contains_key(name) {
            return Ok(None);
        }
        let mut found = self.tree.search(self.entry, name);
        found.retain(|&(_, entry)| !self.is_group(entry));
        if found.len() > 1 {
            let paths: Vec<&str> = found.iter().take(PATHS_SHOWN).map(|(path, _)| &**path).collect();
            bail!(
                Name,
                "{} arrays are named {name:?}; give a path, such as {}",
                found.len(),
                paths.join(" or ")
            );
        }
        found.pop().map(|(path, entry)| Ok((path, self.node(entry)?))).transpose()
    }

    fn dimensions(&self) -> Result<Vec<Dimension>> {
        if self.entry == ROOT { Ok(self.catalog.dimensions()?.all()) } else { Ok(Vec::new()) }
    }
}
