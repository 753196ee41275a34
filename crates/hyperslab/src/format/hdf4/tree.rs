//! Arranges the catalog as a tree of names.
//!
//! Vgroups form any graph. The root holds what no Vgroup lists, and one group of each ring that
//! would otherwise be out of reach. A group is at home where it is first met, and a link elsewhere.

use std::collections::{HashSet, VecDeque};

use indexmap::IndexMap;

use super::catalog::{Catalog, ROOT};
use super::names::{Names, path_step};

pub struct Tree {
    /// For each entry, its members by name.
    members: Vec<IndexMap<String, usize>>,
    /// For each entry, the group where it is at home.
    homes: Vec<Option<usize>>,
}

impl Tree {
    pub fn of(catalog: &Catalog) -> Self {
        let count = catalog.entries.len();
        let mut lists: Vec<Vec<usize>> = (0..count).map(|entry| catalog.members(entry).collect()).collect();
        let listed: HashSet<usize> = lists.iter().flatten().copied().collect();
        let mut homes = vec![None; count];
        homes[ROOT] = Some(ROOT);
        let unlisted = (0..count).filter(|entry| !listed.contains(entry));
        for top in unlisted.chain((0..count).filter(|&entry| catalog.entries[entry].is_group())) {
            if homes[top].is_some() {
                continue;
            }
            lists[ROOT].push(top);
            let mut waiting = VecDeque::from([(top, ROOT)]);
            while let Some((entry, group)) = waiting.pop_front() {
                if homes[entry].is_none() {
                    homes[entry] = Some(group);
                    waiting.extend(lists[entry].iter().map(|&member| (member, entry)));
                }
            }
        }
        let named = |list: Vec<usize>| {
            let (mut names, mut seen) = (Names::default(), HashSet::new());
            let once = list.into_iter().filter(|&entry| seen.insert(entry));
            once.map(|entry| (names.claim(&path_step(&catalog.entries[entry].name)), entry)).collect()
        };
        Self { members: lists.into_iter().map(named).collect(), homes }
    }

    pub fn members(&self, group: usize) -> &IndexMap<String, usize> {
        &self.members[group]
    }

    pub fn is_home(&self, group: usize, member: usize) -> bool {
        self.homes[member] == Some(group)
    }

    /// Each entry of this name at any depth below `group`, once, with its path from there.
    pub fn search(&self, group: usize, name: &str) -> Vec<(String, usize)> {
        let (mut found, mut seen) = (Vec::new(), HashSet::new());
        let mut waiting = VecDeque::from([(String::new(), group)]);
        while let Some((path, group)) = waiting.pop_front() {
            if let Some(&entry) = self.members[group].get(name).filter(|&&entry| seen.insert(entry)) {
                found.push((format!("{path}{name}"), entry));
            }
            for (step, &member) in &self.members[group] {
                if !self.members[member].is_empty() && self.is_home(group, member) {
                    waiting.push_back((format!("{path}{step}/"), member));
                }
            }
        }
        found
    }
}
