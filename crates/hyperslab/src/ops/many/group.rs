//! A group as all the files hold it together.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};

use indexmap::IndexMap;

use super::array::Combined;
use super::axis::{JoinedAxis, Nature};
use super::files::{File, Files};
use crate::Result;
use crate::api::{Group, Item};
use crate::format::computed::Computed;
use crate::format::{GroupNode, Member, Node, Object};
use crate::model::{Attributes, Dimension, Values};
use crate::runtime::{get_or_try_init, lock};

pub struct JoinedGroup {
    /// The group in the first file that has it, and the number of that file.
    lead: Group,
    file: usize,
    /// By the path from here.
    opened: Mutex<HashMap<String, Option<Node>>>,
    attributes: OnceLock<Attributes>,
    members: OnceLock<Vec<Member>>,
    dimensions: OnceLock<Vec<Dimension>>,
    files: Arc<Files>,
}

/// What is at `path` in any of the files.
pub fn open(files: &Arc<Files>, path: &str) -> Result<Option<Node>> {
    if files.joining.excludes(path) {
        return Ok(None);
    }
    if let Some(labels) = labels_at(files, path)? {
        return Ok(Some(labels));
    }
    Ok(match files.lead(path)? {
        Some((file, Item::Group(lead))) => Some(Node::Group(Arc::new(JoinedGroup::new(files, file, lead)))),
        Some((file, Item::Array(lead))) => Some(Node::Array(Combined::new(files, file, lead)?.node())),
        None => None,
    })
}

/// The coordinate of a named part, if `path` is that of one.
pub fn labels_at(files: &Files, path: &str) -> Result<Option<Node>> {
    let axis = files.axes.iter().find(|axis| path.strip_prefix('/') == Some(&axis.name));
    let Some(JoinedAxis { name, nature: Nature::Named(labels), .. }) = axis.map(Arc::as_ref) else {
        return Ok(None);
    };
    let values = Values::from_strings(&[labels.len() as u64], labels)?;
    Ok(Some(Node::Array(Arc::new(Computed::holding(&values, &[name], Attributes::default())?))))
}

impl JoinedGroup {
    pub fn new(files: &Arc<Files>, file: usize, lead: Group) -> Self {
        let (attributes, members, dimensions) = Default::default();
        Self { lead, file, opened: Mutex::default(), attributes, members, dimensions, files: files.clone() }
    }

    fn is_root(&self) -> bool {
        self.lead.path() == "/"
    }

    fn ask<T: Default>(&self, file: &File, question: impl FnOnce(&dyn GroupNode) -> Result<T>) -> Result<T> {
        match file.dataset.find(self.lead.path())? {
            Some(Item::Group(group)) => group.with_node(question),
            _ => Ok(T::default()),
        }
    }

    fn list_members(&self) -> Result<Vec<Member>> {
        let named = self.files.axes.iter().filter(|axis| axis.is_named() && self.is_root());
        let mut by_name: IndexMap<_, _> =
            named.map(|axis| (axis.name.clone(), Member::named(&axis.name))).collect();
        let first = self.lead.with_node(|group| group.members())?;
        // Most files have just what the first has, which need not be held again for each.
        let others = self.files.map(|_, file| {
            let own = self.ask(file, |group| group.members())?;
            let is_same = own.iter().map(|member| &member.name).eq(first.iter().map(|member| &member.name));
            Ok(if is_same { Vec::new() } else { own })
        })?;
        by_name.extend(
            first.into_iter().chain(others.into_iter().flatten()).map(|member| (member.name.clone(), member)),
        );
        by_name.retain(|name, _| !self.files.joining.excludes(&self.lead.path_of(name)));
        Ok(by_name.into_values().collect())
    }

    fn list_dimensions(&self) -> Result<Vec<Dimension>> {
        let axes = self.files.axes_for(self.file, self.lead.path())?;
        let is_here = |axis: &&Arc<JoinedAxis>| match self.is_root() {
            true => axis.is_new(),
            false => axis.is_new() && axis.coordinate == Some(self.lead.path_of(&axis.name)),
        };
        let new =
            axes.iter().filter(is_here).map(|axis| Dimension::new(&axis.name, axis.placement.length, false));
        let mut by_name: IndexMap<_, _> =
            new.map(|dimension| (dimension.name().to_owned(), dimension)).collect();
        let lists = self.files.map(|_, file| self.ask(file, |group| group.dimensions()))?;
        for own in lists.iter().flatten() {
            // Text is as wide as the widest file has it.
            let known = by_name.entry(own.name().to_owned()).or_insert_with(|| own.clone());
            *known = Dimension::new(own.name(), known.length().max(own.length()), known.is_unlimited());
        }
        for axis in axes.iter().filter(|axis| !axis.is_new()) {
            let Some(known) = by_name.get_mut(&axis.name) else { continue };
            let own = |list: &Vec<Dimension>| {
                list.iter().find(|own| own.name() == axis.name).map_or(0, Dimension::length)
            };
            let length = match axis.nature {
                Nature::Undefined => {
                    JoinedAxis::counted(String::new(), &self.files.list, lists.iter().map(own))?
                        .placement
                        .length
                }
                _ => axis.placement.length,
            };
            *known = Dimension::new(&axis.name, length, known.is_unlimited());
        }
        Ok(by_name.into_values().collect())
    }
}

impl Object for JoinedGroup {
    fn attributes(&self) -> Result<Attributes> {
        get_or_try_init(&self.attributes, || {
            self.files.covering_all(self.lead.path(), self.lead.attributes()?)
        })
        .cloned()
    }

    fn identity(&self) -> Option<u64> {
        self.lead.node.object().identity().filter(|_| self.file == 0)
    }
}

impl GroupNode for JoinedGroup {
    fn members(&self) -> Result<Vec<Member>> {
        get_or_try_init(&self.members, || self.list_members()).cloned()
    }

    fn member(&self, name: &str) -> Result<Option<Node>> {
        if let Some(known) = lock(&self.opened).get(name) {
            return Ok(known.clone());
        }
        let node = open(&self.files, &self.lead.path_of(name))?;
        Ok(lock(&self.opened).entry(name.to_owned()).or_insert(node).clone())
    }

    fn preview_members(&self, names: &[&str]) -> Vec<Result<Option<Node>>> {
        let preview = |name: &&str| match self.files.lead(&self.lead.path_of(name))? {
            Some((_, Item::Array(lead))) if lead.shape().len() > 1 => Ok(Some(Node::Array(lead.node))),
            _ => self.member(name),
        };
        names.iter().map(preview).collect()
    }

    fn find(&self, path: &[&str]) -> Result<Option<(String, Node)>> {
        let Some((below, _)) = self.lead.with_node(|group| group.find(path))? else { return Ok(None) };
        Ok(self.member(below.trim_start_matches('/'))?.map(|node| (below, node)))
    }

    fn dimensions(&self) -> Result<Vec<Dimension>> {
        get_or_try_init(&self.dimensions, || self.list_dimensions()).cloned()
    }
}
