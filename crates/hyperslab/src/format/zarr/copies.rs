//! Keeps the consolidated copies of a store that exists true.
//!
//! A copy follows each change, after the node's own documents. It is as long as the store has nodes,
//! so in a large store it may lag behind a burst of changes, until a later change or a flush. Closing
//! compares every copy with the store, and so mends what other programs and failures have left.
//!
//! A copy that named an array which is gone would make that read as fill. Before nodes move or go,
//! the copies above them are therefore withdrawn, and a hidden list says where to put them back.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use super::consolidated::Consolidated;
use super::documents::Documents;
use super::hierarchy::{Hierarchy, Mode};
use super::{Version, join, json, prefix_of};
use crate::runtime::lock;
use crate::store::hidden_name;
use crate::{Error, ErrorKind, Result};

/// A copy of no more nodes than this never lags.
const FEW_NODES: usize = 64;
/// A larger one waits so many times as long as its last update took.
const REST: u32 = 10;
const WITHDRAWN: &str = "withdrawn";

/// How far the copies are behind the changes of this handle.
#[derive(Default)]
pub struct Lag {
    paths: BTreeSet<String>,
    has_withdrawn: bool,
    has_changed: bool,
    resting_until: Option<Instant>,
}

impl Lag {
    fn is_due(&self) -> bool {
        self.resting_until.is_none_or(|until| Instant::now() >= until)
    }
}

/// Nodes by path. Those whose documents cannot be understood have `None`.
type Nodes = BTreeMap<String, Option<Documents>>;

/// A copy that is to be stored, and the group that holds it.
struct Revised {
    holder: String,
    group: Documents,
    copy: Consolidated,
}

fn left_behind(error: Error) -> Error {
    error.at("the changes are made, but the consolidated metadata lacks them until the store is next closed")
}

impl Hierarchy {
    /// Runs `put`, which stores `node` at `path`, and then updates the copies if that is due.
    pub fn followed_by_copies<T>(
        &self,
        path: &str,
        node: &Documents,
        put: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let (start, is_due) = (Instant::now(), self.lags_behind([path.to_owned()]));
        if !is_due || lock(&self.lag).has_withdrawn {
            let done = put()?;
            return self.update_copies_if_due().map(|()| done);
        }
        // A copy that cannot be read refuses the change before it is made.
        let revised = self.revise_lagging(Nodes::from([(path.to_owned(), Some(node.clone()))]))?;
        let done = put()?;
        // In version 3 a copy is a part of its holder's document, which may be the one that has changed.
        let is_outdated = revised.iter().any(|one| one.holder == path && node.version == Version::Three);
        let revised = if is_outdated { self.revise_lagging(Nodes::new()) } else { Ok(revised) };
        revised.and_then(|revised| self.store_copies(revised, start)).map_err(left_behind)?;
        Ok(done)
    }

    /// Notes that these nodes are about to change, and returns whether the copies are due.
    pub fn lags_behind(&self, paths: impl IntoIterator<Item = String>) -> bool {
        let mut lag = lock(&self.lag);
        lag.paths.extend(paths);
        lag.has_changed = true;
        self.mode == Mode::Update && lag.is_due()
    }

    /// The caller holds the store's lock.
    pub fn update_copies_if_due(&self) -> Result<()> {
        if self.lags_behind([]) { self.update_copies() } else { Ok(()) }
    }

    pub fn update_lagging_copies(&self) -> Result<()> {
        let lags = |lag: &Lag| lag.has_withdrawn || !lag.paths.is_empty();
        if !lags(&lock(&self.lag)) {
            return Ok(());
        }
        let _lock = self.lock().map_err(left_behind)?;
        self.update_copies()
    }

    fn update_copies(&self) -> Result<()> {
        let (start, has_withdrawn) = (Instant::now(), lock(&self.lag).has_withdrawn);
        let updated = match has_withdrawn {
            true => self.rebuild_copies(),
            false => self.revise_lagging(Nodes::new()).and_then(|revised| self.store_copies(revised, start)),
        };
        updated.map_err(left_behind)
    }

    /// Compares every copy with the store. One that is true is not written.
    pub fn make_copies_true(&self) -> Result<()> {
        let mend = || {
            if self.mode == Mode::Update && self.withdrawn()?.is_empty() && self.revise_all(&[])?.is_empty() {
                return Ok(());
            }
            let _lock = self.lock()?;
            self.rebuild_copies()
        };
        let has_changed = lock(&self.lag).has_changed;
        match mend() {
            // Whoever only writes chunks may have no right to more.
            Err(error) if !has_changed && error.kind() == ErrorKind::Permission => Ok(()),
            mended => {
                mended.map_err(|error| error.at("all is written, but the consolidated metadata may be stale"))
            }
        }
    }

    /// Takes away the copies that cover any of `paths`. The caller holds the store's lock.
    pub fn withdraw_copies(&self, paths: &[&str]) -> Result<()> {
        let holders = BTreeSet::from_iter(paths.iter().flat_map(|path| above(path)));
        let copies = self.copies_in(holders)?;
        if copies.is_empty() {
            return Ok(());
        }
        let mut listed = self.withdrawn()?;
        listed.extend(copies.iter().map(|one| one.holder.clone()));
        self.store.put(&hidden_name(WITHDRAWN), serde_json::Value::from(listed).to_string().as_bytes())?;
        lock(&self.lag).has_withdrawn = true;
        copies.iter().try_for_each(|one| Consolidated::detach(&self.store, &one.holder, &one.group))
    }

    fn withdrawn(&self) -> Result<Vec<String>> {
        let list = self.store.get(&hidden_name(WITHDRAWN))?;
        Ok(list.and_then(|list| json::parse(&list).ok()).unwrap_or_default())
    }

    fn rebuild_copies(&self) -> Result<()> {
        let start = Instant::now();
        let withdrawn = if self.mode == Mode::Update { self.withdrawn()? } else { Vec::new() };
        self.store_copies(self.revise_all(&withdrawn)?, start)?;
        if !withdrawn.is_empty() {
            self.store.delete(&hidden_name(WITHDRAWN))?;
        }
        lock(&self.lag).has_withdrawn = false;
        Ok(())
    }

    fn store_copies(&self, revised: Vec<Revised>, start: Instant) -> Result<()> {
        let is_large = revised.iter().any(|one| one.copy.paths().len() > FEW_NODES);
        for Revised { holder, group, copy } in revised.into_iter().rev() {
            let mut new = group.clone();
            copy.attach(&self.store, &holder, &mut new)?;
            if new.version == Version::Three {
                new.put(&self.store, &holder, Some(&group))?;
            }
        }
        let mut lag = lock(&self.lag);
        lag.paths.clear();
        lag.resting_until = is_large.then(|| Instant::now() + start.elapsed() * REST);
        Ok(())
    }

    /// The copies that the lagging nodes change. Those that are not in `nodes` are fetched.
    fn revise_lagging(&self, mut nodes: Nodes) -> Result<Vec<Revised>> {
        let paths = Vec::from_iter(lock(&self.lag).paths.iter().cloned());
        let mut holders = BTreeSet::from_iter(paths.iter().flat_map(|path| above(path)));
        // In version 2 a group's copy has its own attributes too.
        let own =
            |path: &&String| nodes.get(*path).and_then(Option::as_ref).is_none_or(|node| !node.is_array);
        holders.extend(paths.iter().filter(own).filter(|_| self.version == Version::Two).map(String::as_str));
        let copies = self.copies_in(holders)?;
        if !copies.is_empty() {
            nodes.extend(
                self.fetch_nodes(paths.iter().filter(|path| !nodes.contains_key(*path)).cloned().collect())?,
            );
        }
        let mut revised = Vec::new();
        for mut one in copies {
            if one.take_in(&nodes)? {
                revised.push(one);
            }
        }
        Ok(revised)
    }

    /// The copies that differ from the store, and those that are to be put back.
    fn revise_all(&self, withdrawn: &[String]) -> Result<Vec<Revised>> {
        let mut nodes = self.fetch_nodes(vec![String::new()])?;
        let copy_of = |holder: &str, group: &Documents| match Consolidated::fetch(&self.store, holder, group)
        {
            Ok(Some(copy)) => Ok(Some((copy, false))),
            Ok(None) if !withdrawn.iter().any(|listed| listed == holder) => Ok(None),
            Err(error) if error.kind() != ErrorKind::Corrupt => Err(error),
            _ => Ok(Some((Consolidated::empty(group.version), true))),
        };
        let Some(Some(root)) = nodes.get("") else { return Ok(Vec::new()) };
        // In a bucket, the search for copies further down is not worth a request for every node.
        let is_bare = || Ok::<_, Error>(withdrawn.is_empty() && copy_of("", root)?.is_none());
        if root.is_array || self.mode == Mode::Update && self.store.is_remote() && is_bare()? {
            return Ok(Vec::new());
        }
        self.survey(&mut nodes)?;
        let groups = nodes
            .iter()
            .filter_map(|(path, node)| Some((path.clone(), node.clone().filter(|node| !node.is_array)?)));
        let mut revised = Vec::new();
        for (holder, group) in groups.collect::<Vec<_>>() {
            let Some((copy, is_new)) = copy_of(&holder, &group)? else { continue };
            // No listing leads to what lies below a folder without documents, or in a bucket that refuses it.
            let listed = copy.paths().into_iter().map(|path| join(&holder, path));
            nodes.extend(self.fetch_nodes(listed.filter(|path| !nodes.contains_key(path)).collect())?);
            let mut one = Revised { holder, group, copy };
            let has_lost = one.copy.retain(|path| nodes.contains_key(&join(&one.holder, path)));
            if one.take_in(&nodes)? || has_lost || is_new {
                revised.push(one);
            }
        }
        Ok(revised)
    }

    /// Adds all that lies below the groups in `nodes`.
    fn survey(&self, nodes: &mut Nodes) -> Result<()> {
        let groups = |nodes: &Nodes| -> Vec<String> {
            let is_group = |node: &Option<Documents>| node.as_ref().is_some_and(|node| !node.is_array);
            nodes.iter().filter(|(_, node)| is_group(node)).map(|(path, _)| path.clone()).collect()
        };
        let mut level = groups(nodes);
        while !level.is_empty() {
            let folders = self.each(&level, |group| match self.store.list(group) {
                Err(error) if error.kind() == ErrorKind::Permission => Ok(Vec::new()),
                entries => {
                    let folders = entries?.into_iter().flatten().filter(|entry| entry.is_prefix);
                    Ok(folders.map(|entry| join(group, &entry.name)).collect())
                }
            })?;
            let found = self.fetch_nodes(folders.concat())?;
            level = groups(&found);
            nodes.extend(found);
        }
        Ok(())
    }

    /// Those of `paths` that are nodes.
    fn fetch_nodes(&self, paths: Vec<String>) -> Result<Nodes> {
        let found = self.each(&paths, |path| {
            let node = Documents::fetch(&self.store, path, self.version).wait();
            match node.and_then(|node| node.map(Documents::intact).transpose()) {
                Err(error) if !error.is_of_the_machine() => Ok(Some(None)),
                node => Ok(node?.map(Some)),
            }
        })?;
        Ok(paths.into_iter().zip(found).filter_map(|(path, node)| Some((path, node?))).collect())
    }

    fn copies_in(&self, holders: BTreeSet<&str>) -> Result<Vec<Revised>> {
        let mut copies = Vec::new();
        for holder in holders {
            let Some(group) = Documents::fetch(&self.store, holder, self.version).wait()? else { continue };
            let Some(copy) = Consolidated::fetch(&self.store, holder, &group)? else { continue };
            copies.push(Revised { holder: holder.to_owned(), group, copy });
        }
        Ok(copies)
    }
}

impl Revised {
    /// Returns whether the copy has changed.
    fn take_in(&mut self, nodes: &Nodes) -> Result<bool> {
        let (prefix, mut has_changed) = (prefix_of(&self.holder), false);
        let below =
            nodes.range(prefix.clone()..).map_while(|(path, node)| Some((path.strip_prefix(&prefix)?, node)));
        for (path, node) in nodes.get(&self.holder).map(|own| ("", own)).into_iter().chain(below) {
            has_changed |= node.as_ref().map_or(Ok(false), |node| self.copy.record(path, node))?;
        }
        Ok(has_changed)
    }
}

/// The paths of the groups around `path`.
fn above(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('/').map(|(slash, _)| &path[..slash]).chain((!path.is_empty()).then_some(""))
}
