//! Puts changed documents into the store, in an order that a kill cannot spoil.
//!
//! In a store that exists, a change holds the store's lock and starts from the documents as they
//! are then, so that other writers lose nothing. In a new one, all documents wait for the chunks,
//! and the root's for all the others.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::consolidated::Consolidated;
use super::documents::Documents;
use super::freshness::{continues, replaced};
use super::hierarchy::{Hierarchy, Mode, SharedNode};
use super::json::Object;
use super::{sweep, target};
use crate::format::Container;
use crate::store::{Lock, lock_metadata};
use crate::{Result, runtime};

impl Hierarchy {
    /// Keeps out the changes of other processes.
    pub fn lock(&self) -> Result<Lock> {
        if self.mode == Mode::Update { lock_metadata(&self.store) } else { Ok(Lock::none()) }
    }

    pub fn add(&self, parent: &SharedNode, path: &str, documents: Documents) -> Result<Arc<SharedNode>> {
        let _lock = self.lock()?;
        self.revalidate(parent)?;
        self.check_free(path)?;
        self.save(path, documents, None)
    }

    /// Chunks that were left at `path` would read as a new array's values.
    pub fn check_free(&self, path: &str) -> Result<()> {
        let is_free =
            self.mode == Mode::Create || self.store.list(path)?.is_none_or(|entries| entries.is_empty());
        ensure!(is_free, Exists, "the store holds other files under this name");
        Ok(())
    }

    pub fn edit_attributes(&self, entry: &SharedNode, edit: impl FnOnce(&mut Object)) -> Result<()> {
        let edit = |documents: &mut Documents| {
            documents.attributes.as_mut().map(edit).map_err(|error| error.clone())
        };
        // A copy of the documents for each attribute would take quadratic time.
        if self.mode == Mode::Create { entry.edit_in_place(edit) } else { self.edit(entry, edit) }
    }

    /// Gives an array the shape that `choose` makes of its present one.
    pub fn reshape(&self, entry: &SharedNode, choose: impl FnOnce(&[u64]) -> Vec<u64>) -> Result<()> {
        let _lock = self.lock()?;
        let (old, mut documents) = self.present(entry)?;
        let (stored, chunks) = entry.state().storage()?;
        let before: Vec<u64> = documents.main.require("shape")?;
        let after = choose(&before);
        let grows = before.iter().zip(&after).any(|(before, after)| after > before);
        // Whoever makes a draft longer writes all that is new.
        if grows && self.mode == Mode::Update {
            sweep::between(&stored, &chunks, &before, &after)?;
        }
        documents.main.set("shape", &after);
        self.save(&entry.path, documents, old.as_ref())?;
        if grows {
            return Ok(());
        }
        let swept = sweep::between(&stored, &chunks, &after, &before);
        swept.map_err(|error| error.at("it has shrunk, but the chunks that were cut off still take space"))
    }

    fn edit(&self, entry: &SharedNode, edit: impl FnOnce(&mut Documents) -> Result<()>) -> Result<()> {
        let _lock = self.lock()?;
        let (old, mut documents) = self.present(entry)?;
        edit(&mut documents)?;
        self.save(&entry.path, documents, old.as_ref()).map(drop)
    }

    /// What the store holds of a node now, and the documents that a change starts from.
    pub fn present(&self, entry: &SharedNode) -> Result<(Option<Documents>, Documents)> {
        let state = entry.live_state()?;
        let stored = if self.mode == Mode::Create { None } else { self.fetch(&entry.path)? };
        match &stored {
            Some(now) if continues(&state.documents, now) => Ok((stored.clone(), now.clone())),
            None if self.mode == Mode::Create || state.is_implicit => Ok((None, state.documents.clone())),
            _ => Err(replaced()),
        }
    }

    /// Takes in what another writer has appended to an array. Under a stale shape, a write of a last
    /// chunk would put fill over that.
    pub fn refresh(&self, entry: &SharedNode) -> Result<()> {
        let (before, (_, now)) = (entry.state(), self.present(entry)?);
        if now.main.get("shape")?.as_ref() != before.shape() {
            entry.set_state(self.state_of(&entry.path, now)?);
        }
        Ok(())
    }

    fn save(&self, path: &str, documents: Documents, old: Option<&Documents>) -> Result<Arc<SharedNode>> {
        let state = self.state_of(path, documents)?;
        if self.mode == Mode::Create {
            return Ok(self.remember(path, state));
        }
        let documents = state.documents.clone();
        self.followed_by_copies(path, &documents, || {
            documents.put(&self.store, path, old)?;
            Ok(self.remember(path, state))
        })
    }

    fn put_members(&self) -> Result<()> {
        self.store.settle()?;
        let members: Vec<_> = self.known("").into_iter().filter(|entry| !entry.path.is_empty()).collect();
        let put = |n: usize| members[n].state().documents.put(&self.store, &members[n].path, None);
        if self.store.is_remote() {
            runtime::map_waiting(members.len(), put).map(drop)
        } else {
            runtime::for_each(members.len(), put)
        }
    }

    fn put_root(&self) -> Result<()> {
        let (entries, mut copy) = (self.known(""), Consolidated::empty(self.version));
        let mut root = entries[0].state().documents.clone();
        if !root.is_array {
            entries
                .iter()
                .try_for_each(|entry| copy.record(&entry.path, &entry.state().documents).map(drop))?;
            copy.attach(&self.store, "", &mut root)?;
        }
        root.put(&self.store, "", None)
    }
}

/// An open store.
pub struct Session {
    hierarchy: Arc<Hierarchy>,
    /// A new store in a bucket has no staging, so it is erased unless it is finished.
    must_erase: AtomicBool,
}

impl Session {
    pub fn new(hierarchy: Arc<Hierarchy>, owns_prefix: bool) -> Self {
        Self { hierarchy, must_erase: owns_prefix.into() }
    }
}

impl Container for Session {
    fn check_name(&self, name: &str) -> Result<()> {
        super::check_name(name, self.hierarchy.version)
    }

    fn flush(&self) -> Result<()> {
        match self.hierarchy.mode {
            Mode::Create => self.hierarchy.put_members()?,
            Mode::Update => self.hierarchy.update_lagging_copies()?,
            Mode::Read | Mode::Draft => {}
        }
        self.hierarchy.store.sync()
    }

    fn finish(&self) -> Result<()> {
        self.hierarchy.put_members()?;
        self.hierarchy.put_root()?;
        if self.must_erase.swap(false, Ordering::Relaxed) {
            let released = target::release(&self.hierarchy.store);
            released.map_err(|error| error.at("the store is complete, but still marked as unfinished"))?;
        }
        self.hierarchy.store.sync()
    }

    fn close(&self) -> Result<()> {
        let store = &self.hierarchy.store;
        let ended = match self.hierarchy.mode {
            Mode::Update | Mode::Draft => self.hierarchy.make_copies_true(),
            _ if self.must_erase.load(Ordering::Relaxed) => {
                runtime::winding_up(|| target::erase(store, None).and_then(|()| target::release(store)))
            }
            _ => Ok(()),
        };
        store.close();
        ended
    }
}
