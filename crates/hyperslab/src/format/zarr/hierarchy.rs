//! The nodes of a store, found by path, and parsed again only when they change.
//!
//! A path has no slash at either end, and the store's root is the empty one. A folder without
//! documents is a group if some node lies below it.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError, RwLock};

use super::chunks::Chunks;
use super::consolidated::Consolidated;
use super::copies::Lag;
use super::documents::Documents;
use super::freshness::{continues, decodes_alike, repacked, replaced};
use super::metadata::{ArrayMetadata, check_group};
use super::{Version, join, prefix_of};
use crate::layout::Stored;
use crate::limits::MAX_FOLDERS_SEARCHED;
use crate::runtime::{self, fork, lock};
use crate::store::{Store, marks_node};
use crate::{ErrorKind, Result};

/// A node at one moment.
#[derive(Clone)]
pub struct State {
    pub documents: Documents,
    /// The documents are not in the store: they stand for a folder without any.
    pub is_implicit: bool,
    pub array: Option<ArrayMetadata>,
}

impl State {
    pub fn storage(&self) -> Result<(Arc<Stored>, Arc<Chunks>)> {
        self.array.as_ref().expect("an edit keeps an array an array").storage.clone()
    }

    pub fn shape(&self) -> Option<&Vec<u64>> {
        self.array.as_ref().map(|array| &array.description.shape)
    }

    /// Whether the documents are those of a longer array than the one that is open.
    fn has_outgrown_its_shape(&self) -> bool {
        self.array.is_some() && self.documents.main.get("shape").ok().flatten().as_ref() != self.shape()
    }
}

/// What all handles of one node share.
pub struct SharedNode {
    pub path: String,
    state: RwLock<Arc<State>>,
    /// It was deleted, moved or replaced. What has its path now is another node.
    is_gone: AtomicBool,
}

impl SharedNode {
    pub fn state(&self) -> Arc<State> {
        fork::deferring_forks(|| self.state.read().unwrap_or_else(PoisonError::into_inner).clone())
    }

    pub fn live_state(&self) -> Result<Arc<State>> {
        ensure!(
            !self.is_gone.load(Ordering::Relaxed),
            Changed,
            "it was deleted, moved or replaced; open it again"
        );
        Ok(self.state())
    }

    pub fn set_state(&self, state: State) {
        *self.state.write().unwrap_or_else(PoisonError::into_inner) = Arc::new(state);
    }

    /// For a change of nothing that was parsed.
    pub fn edit_in_place(&self, edit: impl FnOnce(&mut Documents) -> Result<()>) -> Result<()> {
        self.live_state()?;
        edit(&mut Arc::make_mut(&mut self.state.write().unwrap_or_else(PoisonError::into_inner)).documents)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Read,
    Update,
    /// An update that nobody else sees until it is committed.
    Draft,
    /// The documents are held back until the dataset is finished.
    Create,
}

pub struct Hierarchy {
    pub store: Store,
    pub version: Version,
    pub mode: Mode,
    /// Whether an array is another one once the attributes that decode it have changed.
    pub pins_decoding: bool,
    pub lag: Mutex<Lag>,
    /// Whether this handle has made any array shorter.
    pub has_shrunk: AtomicBool,
    /// `None` is kept for what is absent, if another look would cost a reader round trips.
    entries: Mutex<BTreeMap<String, Option<Arc<SharedNode>>>>,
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
    pub fn new(store: Store, version: Version, mode: Mode, is_part: bool) -> Self {
        Self {
            pins_decoding: mode == Mode::Read && (is_part || store.is_remote()),
            store,
            version,
            mode,
            lag: Mutex::default(),
            has_shrunk: false.into(),
            entries: Mutex::default(),
            consolidated: OnceLock::new(),
        }
    }

    pub fn state_of(&self, path: &str, documents: Documents) -> Result<State> {
        let array = match (documents.is_array, documents.version) {
            (true, _) => ArrayMetadata::parse(&documents, self, path).map(Some),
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
    pub fn remember(&self, path: &str, state: State) -> Arc<SharedNode> {
        let mut entries = lock(&self.entries);
        let slot = entries.entry(path.to_owned()).or_default();
        if let Some(entry) = slot {
            entry.set_state(state);
            return entry.clone();
        }
        let state = RwLock::new(Arc::new(state));
        slot.insert(Arc::new(SharedNode { path: path.to_owned(), state, is_gone: false.into() })).clone()
    }

    /// The nodes that are known at `path` and below it, parents first.
    pub fn known(&self, path: &str) -> Vec<Arc<SharedNode>> {
        let (entries, prefix) = (lock(&self.entries), prefix_of(path));
        let below = entries.range(prefix.clone()..).take_while(|(other, _)| other.starts_with(&prefix));
        let own = entries.get(path).filter(|_| !path.is_empty());
        own.into_iter().chain(below.map(|(_, entry)| entry)).flatten().cloned().collect()
    }

    /// Ends the use of the nodes at `path` and below it, and returns them.
    pub fn forget(&self, path: &str) -> Vec<Arc<SharedNode>> {
        let gone = self.known(path);
        for entry in &gone {
            entry.is_gone.store(true, Ordering::Relaxed);
            lock(&self.entries).remove(&entry.path);
        }
        gone
    }

    /// The state of a node with its present attributes and names. Its shape stays as it was opened.
    pub fn revalidate(&self, entry: &SharedNode) -> Result<Arc<State>> {
        let state = entry.live_state()?;
        if self.mode == Mode::Create
            || state.is_implicit
            || state.documents.are_current(&self.store, &entry.path)
        {
            return Ok(state);
        }
        let now = self.fetch(&entry.path)?.filter(|now| continues(&state.documents, now));
        let documents = now.ok_or_else(replaced)?;
        if !self.keeps_meaning(&state.documents, &documents) {
            return Err(repacked());
        }
        entry.set_state(State { documents, is_implicit: false, array: state.array.clone() });
        Ok(entry.state())
    }

    fn keeps_meaning(&self, old: &Documents, new: &Documents) -> bool {
        !self.pins_decoding || decodes_alike(old, new)
    }

    /// The documents that the store has at `path` now. Those of the root's version are tried first.
    pub fn fetch(&self, path: &str) -> Result<Option<Documents>> {
        let other = if self.version == Version::Two { Version::Three } else { Version::Two };
        match Documents::fetch(&self.store, path, self.version).wait()? {
            None => Documents::fetch(&self.store, path, other).wait(),
            found => Ok(found),
        }
    }

    /// The node that is at `path` now.
    pub fn entry(&self, path: &str) -> Result<Option<Arc<SharedNode>>> {
        let known = lock(&self.entries).get(path).cloned();
        let known = match known {
            Some(None) => return Ok(None),
            known if self.mode == Mode::Create => return Ok(known.flatten()),
            known => known.flatten().map(|entry| (entry.state(), entry)),
        };
        if let Some((state, entry)) = &known
            && !state.has_outgrown_its_shape()
            && (state.is_implicit || state.documents.are_current(&self.store, path))
        {
            return Ok(Some(entry.clone()));
        }
        let found = match self.fetch(path)? {
            Some(documents) => Some(self.state_of(path, documents)?),
            None => search_below(&self.store, path)?.map(|_| self.implicit_group()),
        };
        if let Some((old, entry)) = known {
            let is_same =
                |new: &Documents| continues(&old.documents, new) && self.keeps_meaning(&old.documents, new);
            match found.as_ref().filter(|new| is_same(&new.documents)) {
                None => drop(self.forget(path)),
                // The same description keeps what is cached of the array.
                Some(new) if new.shape() == old.shape() => {
                    entry.set_state(State { array: old.array.clone(), ..new.clone() });
                    return Ok(Some(entry));
                }
                // The handles of a reader keep their shape, and a new one gets the new shape.
                Some(_) if self.mode == Mode::Read => drop(lock(&self.entries).remove(path)),
                Some(_) => {}
            }
        }
        if found.is_none() && self.mode == Mode::Read && self.store.is_remote() {
            lock(&self.entries).insert(path.to_owned(), None);
        }
        Ok(found.map(|state| self.remember(path, state)))
    }

    /// Runs `task` on each path: in turn, or all at once where each costs round trips.
    pub fn each<T: Send>(&self, paths: &[String], task: impl Fn(&str) -> Result<T> + Sync) -> Result<Vec<T>> {
        if self.store.is_remote() {
            return runtime::map_waiting(paths.len(), |n| task(&paths[n]));
        }
        paths.iter().map(|path| runtime::check_interrupt().and_then(|()| task(path))).collect()
    }

    /// Looks several paths up, side by side if that costs round trips.
    pub fn entries(&self, paths: &[String]) -> Vec<Result<Option<Arc<SharedNode>>>> {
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
            _ = self.consolidated.set(copy.map(|copy| copy.paths().into_iter().map(str::to_owned).collect()));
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
