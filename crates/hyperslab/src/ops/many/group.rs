//! A group as all the files hold it together.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use indexmap::IndexMap;

use super::array;
use super::files::{File, Files};
use crate::Result;
use crate::api::{Group, Item};
use crate::format::{GroupNode, Member, Node, Object};
use crate::model::{Attributes, Dimension};
use crate::runtime::lock;

struct JoinedGroup {
    /// The group in the first file that has it.
    lead: Group,
    /// By the path from here.
    opened: Mutex<HashMap<String, Option<Node>>>,
    files: Arc<Files>,
}

/// What is at `path` in any of the files.
pub fn open(files: &Arc<Files>, path: &str) -> Result<Option<Node>> {
    let items = files.map(|_, file| file.dataset.find(path))?;
    if let Some(Item::Group(lead)) = items.iter().flatten().next() {
        let group = JoinedGroup { files: files.clone(), lead: lead.clone(), opened: Mutex::default() };
        return Ok(Some(Node::Group(Arc::new(group))));
    }
    let as_array = |item| if let Some(Item::Array(array)) = item { Some(array) } else { None };
    Ok(array::join(files, items.into_iter().map(as_array).collect())?.map(Node::Array))
}

impl JoinedGroup {
    fn ask<T: Default>(&self, file: &File, question: impl FnOnce(&dyn GroupNode) -> Result<T>) -> Result<T> {
        match file.dataset.find(self.lead.path())? {
            Some(Item::Group(group)) => group.with_node(question),
            _ => Ok(T::default()),
        }
    }
}

impl Object for JoinedGroup {
    fn attributes(&self) -> Result<Attributes> {
        self.lead.attributes()
    }

    fn identity(&self) -> Option<u64> {
        self.lead
            .node
            .object()
            .identity()
            .filter(|_| Arc::ptr_eq(&self.lead.handle, &self.files.first().dataset.handle))
    }
}

impl GroupNode for JoinedGroup {
    fn members(&self) -> Result<Vec<Member>> {
        let lists = self.files.map(|_, file| self.ask(file, |group| group.members()))?;
        let by_name: IndexMap<_, _> =
            lists.into_iter().flatten().map(|member| (member.name.clone(), member)).collect();
        Ok(by_name.into_values().collect())
    }

    fn member(&self, name: &str) -> Result<Option<Node>> {
        if let Some(known) = lock(&self.opened).get(name) {
            return Ok(known.clone());
        }
        let node = open(&self.files, &self.lead.path_of(name))?;
        Ok(lock(&self.opened).entry(name.to_owned()).or_insert(node).clone())
    }

    fn find(&self, path: &[&str]) -> Result<Option<(String, Node)>> {
        let Some((below, _)) = self.lead.with_node(|group| group.find(path))? else { return Ok(None) };
        Ok(self.member(below.trim_start_matches('/'))?.map(|node| (below, node)))
    }

    fn dimensions(&self) -> Result<Vec<Dimension>> {
        let along = &self.files.along;
        let mut dimensions = self.lead.dimensions()?;
        if along.is_new && self.lead.path() == "/" {
            dimensions.insert(0, Dimension::new(&along.name, self.files.list.len() as u64, false));
        } else if let Some(joined) = dimensions.iter_mut().find(|dimension| dimension.name() == along.name) {
            let lengths = self.files.map(|_, file| {
                let own = self
                    .ask(file, |group| group.dimensions())?
                    .into_iter()
                    .find(|own| own.name() == along.name);
                Ok(own.map(|own| own.length()).or(file.steps.length).unwrap_or(0))
            })?;
            *joined = Dimension::new(
                &along.name,
                lengths.into_iter().fold(0, u64::saturating_add),
                joined.is_unlimited(),
            );
        }
        Ok(dimensions)
    }
}
