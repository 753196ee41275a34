//! The nodes of a store, found by path and parsed once.
//!
//! A path has no slash at either end, and the store's root is the empty one. A folder without
//! documents is a group if some node lies below it.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::{Arc, Mutex, OnceLock, PoisonError, RwLock};

use super::consolidated::Consolidated;
use super::documents::Documents;
use super::metadata::{ArrayMetadata, check_group};
use super::{Version, join, prefix_of};
use crate::limits::MAX_FOLDERS_SEARCHED;
use crate::runtime::{self, lock};
use crate::store::{Store, marks_node};
use crate::{ErrorKind, Result};

/// A node at one moment.
pub struct State {
    pub documents: Documents,
    /// The documents are not in the store: they stand for a folder without any.
    pub is_implicit: bool,
    pub array: Option<ArrayMetadata>,
}

/// What all handles of one node share.
pub struct Entry {
    pub path: String,
    state: RwLock<Arc<State>>,
}

impl Entry {
    pub fn state(&self) -> Arc<State> {
        self.state.read().unwrap_or_else(PoisonError::into_inner).clone()
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Read,
    Update,
    /// The documents are held back until the dataset is finished.
    Create,
}

pub struct Hierarchy {
    pub store: Store,
    pub version: Version,
    pub mode: Mode,
    /// `None` is kept for what is absent, unless another writer could be adding it.
    entries: Mutex<BTreeMap<String, Option<Arc<Entry>>>>,
    /// The paths in the root's consolidated copy.
    consolidated: OnceLock<Option<BTreeSet<String>>>,
}

/// The documents at `path`, of version 3 if there are both. It takes one round trip.
pub fn fetch_either(store: &Store, path: &str) -> Result<Option<Documents>> {
    let [three, two] = [Version::Three, Version::Two].map(|version| Documents::fetch(store, path, version));
    match three.wait() {
        Ok(None) => two.wait(),
        Err(error) if error.kind() == ErrorKind::Permission => two.wait()?.ok_or(error).map(Some),
        found => found,
    }
}

/// The version of the nearest node below `path`.
pub fn search_below(store: &Store, path: &str) -> Result<Option<Version>> {
    let mut folders = VecDeque::from([path.to_owned()]);
    for _ in 0..MAX_FOLDERS_SEARCHED {
        let Some(folder) = folders.pop_front() else { break };
        runtime::check_interrupt()?;
        let entries = match store.list(&folder) {
            Err(error) if error.kind() == ErrorKind::NotFound => continue,
            listing => listing?.unwrap_or_default(),
        };
        if let Some(marker) = entries.iter().rfind(|entry| !entry.is_prefix && marks_node(&entry.name)) {
            return Ok(Some(if marker.name.starts_with('.') { Version::Two } else { Version::Three }));
        }
        folders
            .extend(entries.iter().filter(|entry| entry.is_prefix).map(|entry| join(&folder, &entry.name)));
    }
    ensure!(
        folders.is_empty(),
        Limit,
        "the first {MAX_FOLDERS_SEARCHED} folders of this directory hold no Zarr group or array, and no more are searched"
    );
    Ok(None)
}

impl Hierarchy {
    pub fn new(store: Store, version: Version, mode: Mode) -> Self {
        Self { store, version, mode, entries: Mutex::default(), consolidated: OnceLock::new() }
    }

    pub fn state_of(&self, path: &str, documents: Documents) -> Result<State> {
        let array = match (documents.is_array, documents.version) {
            (true, version) => ArrayMetadata::parse(&documents.main, version, &self.store, path).map(Some),
            (false, Version::Three) => check_group(&documents.main).map(|()| None),
            (false, Version::Two) => Ok(None),
        };
        let array = array
            .map_err(|error| if path.is_empty() { error } else { error.in_object(&format!("/{path}")) })?;
        Ok(State { array, documents, is_implicit: false })
    }

    pub fn implicit_group(&self) -> State {
        State { documents: Documents::group(self.version), is_implicit: true, array: None }
    }

    /// Makes `state` what every handle of the node sees.
    pub fn remember(&self, path: &str, state: State) -> Arc<Entry> {
        let state = Arc::new(state);
        let mut entries = lock(&self.entries);
        let new = || Arc::new(Entry { path: path.to_owned(), state: RwLock::new(state.clone()) });
        let entry = entries.entry(path.to_owned()).or_default().get_or_insert_with(new);
        *entry.state.write().unwrap_or_else(PoisonError::into_inner) = state;
        entry.clone()
    }

    /// The nodes that are known, parents first.
    pub fn known(&self) -> Vec<Arc<Entry>> {
        lock(&self.entries).values().flatten().cloned().collect()
    }

    /// The documents that the store has at `path` now. Those of the root's version are tried first.
    pub fn fetch(&self, path: &str) -> Result<Option<Documents>> {
        let other = if self.version == Version::Two { Version::Three } else { Version::Two };
        match Documents::fetch(&self.store, path, self.version).wait()? {
            None => Documents::fetch(&self.store, path, other).wait(),
            found => Ok(found),
        }
    }

    pub fn entry(&self, path: &str) -> Result<Option<Arc<Entry>>> {
        match lock(&self.entries).get(path) {
            Some(known) => return Ok(known.clone()),
            None if self.mode == Mode::Create => return Ok(None),
            None => {}
        }
        let state = match self.fetch(path)? {
            Some(documents) => self.state_of(path, documents)?,
            None if search_below(&self.store, path)?.is_some() => self.implicit_group(),
            None => {
                if self.mode == Mode::Read {
                    lock(&self.entries).insert(path.to_owned(), None);
                }
                return Ok(None);
            }
        };
        Ok(Some(self.remember(path, state)))
    }

    /// Looks several paths up, side by side if that costs round trips.
    pub fn entries(&self, paths: &[String]) -> Vec<Result<Option<Arc<Entry>>>> {
        let is_known = |path: &String| lock(&self.entries).contains_key(path);
        if !self.store.is_remote() || paths.iter().all(is_known) {
            return paths.iter().map(|path| self.entry(path)).collect();
        }
        runtime::map_waiting(paths.len(), |n| Ok(self.entry(&paths[n])))
            .unwrap_or_else(|error| vec![Err(error); paths.len()])
    }

    /// The names of the folders in a group, of which some may hold no node. `None` means that
    /// there is no way to know.
    pub fn folders(&self, path: &str) -> Result<Option<Vec<String>>> {
        let prefix = prefix_of(path);
        if self.mode == Mode::Create {
            return Ok(Some(names_below(
                &prefix,
                lock(&self.entries).range(prefix.clone()..).map(|(path, _)| path),
            )));
        }
        let refusal = match self.store.list(path) {
            Ok(Some(entries)) => {
                return Ok(Some(
                    entries.into_iter().filter(|entry| entry.is_prefix).map(|entry| entry.name).collect(),
                ));
            }
            Err(error) if error.kind() != ErrorKind::Permission => return Err(error),
            unlisted => unlisted.map(|_| None),
        };
        let paths = self.consolidated_paths()?;
        paths.map_or(refusal, |paths| Ok(Some(names_below(&prefix, paths.range(prefix.clone()..)))))
    }

    fn consolidated_paths(&self) -> Result<Option<&BTreeSet<String>>> {
        if self.consolidated.get().is_none() {
            let Some(root) = self.entry("")? else { return Ok(None) };
            let copy = Consolidated::fetch(&self.store, "", &root.state().documents)?;
            _ = self.consolidated.set(copy.map(|copy| copy.paths().map(str::to_owned).collect()));
        }
        Ok(self.consolidated.get().and_then(Option::as_ref))
    }
}

/// The names that follow `prefix` in `sorted`, which starts at or after it.
fn names_below<'a>(prefix: &str, sorted: impl Iterator<Item = &'a String>) -> Vec<String> {
    let names = sorted.map_while(|path| path.strip_prefix(prefix)?.split('/').next());
    names
        .filter(|name| super::is_plain_name(name))
        .collect::<BTreeSet<_>>()
        .into_iter()
        .map(Into::into)
        .collect()
}
