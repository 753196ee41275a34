//! Visits a group and everything below it.

use std::collections::HashSet;

use super::{Group, Item};
use crate::Result;
use crate::format::Node;
use crate::limits::MAX_GROUP_DEPTH;

/// How many members are opened together.
const LOT: usize = 256;

enum Step {
    /// Names of a group that are not opened yet, the next one last.
    Open(Group, Vec<String>),
    Visit(Result<Item>),
}

pub struct Traversal {
    /// The next step is the last.
    steps: Vec<Step>,
    seen: HashSet<u64>,
}

impl Traversal {
    pub fn new(group: &Group) -> Self {
        Self { steps: vec![Step::Visit(Ok(group.item("", group.node.clone())))], seen: HashSet::new() }
    }

    fn enter(&mut self, group: Group) -> Result<()> {
        let names = group.with_node(|node| {
            let depth = group.path().matches('/').count();
            ensure!(depth <= MAX_GROUP_DEPTH, Limit, "groups are nested more than {MAX_GROUP_DEPTH} deep");
            Ok(node
                .members()?
                .into_iter()
                .rev()
                .filter(|member| !member.is_link)
                .map(|member| member.name)
                .collect())
        })?;
        self.steps.push(Step::Open(group, names));
        Ok(())
    }

    fn open_lot(&mut self, group: Group, mut names: Vec<String>) -> Result<()> {
        let lot = names.split_off(names.len().saturating_sub(LOT));
        let lot: Vec<&str> = lot.iter().rev().map(String::as_str).collect();
        let nodes = group.with_node(|node| Ok(node.open_members(&lot)))?;
        if !names.is_empty() {
            self.steps.push(Step::Open(group.clone(), names));
        }
        for (name, node) in lot.iter().zip(nodes).rev() {
            let item = node.map_err(|error| group.handle.naming(&group.path_of(name), error)).transpose();
            self.steps.extend(item.map(|node| Step::Visit(node.map(|node| group.item(name, node)))));
        }
        Ok(())
    }

    fn is_new(&mut self, node: &Node) -> bool {
        node.object().identity().is_none_or(|identity| self.seen.insert(identity))
    }
}

impl Iterator for Traversal {
    type Item = Result<Item>;

    fn next(&mut self) -> Option<Result<Item>> {
        loop {
            let stepped = match self.steps.pop()? {
                Step::Open(group, names) => self.open_lot(group, names),
                Step::Visit(Ok(Item::Array(array))) if self.is_new(&Node::Array(array.node.clone())) => {
                    return Some(Ok(Item::Array(array)));
                }
                Step::Visit(Ok(Item::Group(group))) if self.is_new(&group.node) => {
                    return Some(self.enter(group.clone()).map(|()| Item::Group(group)));
                }
                Step::Visit(visit) => visit.map(drop),
            };
            if let Err(error) = stepped {
                return Some(Err(error));
            }
        }
    }
}
