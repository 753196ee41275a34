//! Puts changed documents into the store, in an order that a kill cannot spoil.
//!
//! In a store that exists, a node's own documents go first and the consolidated copies after them.
//! In a new one, all documents wait for the chunks, and the root's for all the others.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::consolidated::Consolidated;
use super::documents::Documents;
use super::hierarchy::{Entry, Hierarchy, Mode};
use super::{Version, prefix_of, target};
use crate::format::Container;
use crate::{Result, runtime};

impl Hierarchy {
    pub fn add(&self, path: &str, documents: Documents) -> Result<Arc<Entry>> {
        if self.mode == Mode::Update {
            // Chunks that were left there would read as the new array's values.
            let is_free = self.store.list(path)?.is_none_or(|entries| entries.is_empty());
            ensure!(is_free, Exists, "the store holds other files under this name");
        }
        self.save(path, documents, None)
    }

    /// Edits the documents as they are in the store now, so that other writers lose nothing.
    pub fn edit(&self, entry: &Entry, edit: impl FnOnce(&mut Documents) -> Result<()>) -> Result<()> {
        let state = entry.state();
        let old = match self.mode {
            Mode::Create => None,
            _ => self.fetch(&entry.path)?,
        };
        let is_same = match &old {
            Some(old) => old.is_array == state.documents.is_array,
            None => self.mode == Mode::Create || state.is_implicit,
        };
        ensure!(is_same, Changed, "it was removed from the store, or replaced");
        let mut documents = old.clone().unwrap_or_else(|| state.documents.clone());
        edit(&mut documents)?;
        self.save(&entry.path, documents, old.as_ref()).map(drop)
    }

    /// Takes in what another writer has made of an array. Under a stale shape, a write of a last
    /// chunk would put fill over what was appended to it.
    pub fn refresh(&self, entry: &Entry) -> Result<()> {
        let (old, replaced) =
            (entry.state(), || error!(Changed, "it was removed, replaced or shrunk; open it again"));
        let documents = self.fetch(&entry.path)?.ok_or_else(replaced)?;
        if documents.main.to_line() == old.documents.main.to_line() {
            return Ok(());
        }
        let new = self.state_of(&entry.path, documents)?;
        let is_same = old.array.as_ref().zip(new.array.as_ref()).is_some_and(|(old, new)| {
            let (old, new) = (&old.description, &new.description);
            (&old.dtype, old.shape.len()) == (&new.dtype, new.shape.len())
                && old.shape.iter().zip(&new.shape).all(|(old, new)| old <= new)
        });
        is_same.then(|| self.remember(&entry.path, new)).map(drop).ok_or_else(replaced)
    }

    fn save(&self, path: &str, documents: Documents, old: Option<&Documents>) -> Result<Arc<Entry>> {
        let state = self.state_of(path, documents)?;
        if self.mode == Mode::Create {
            return Ok(self.remember(path, state));
        }
        let copies = self.copies_with(path, &state.documents)?;
        state.documents.put(&self.store, path, old)?;
        let entry = self.remember(path, state);
        for (holder, old, copy) in copies {
            let mut group = old.clone();
            copy.attach(&self.store, &holder, &mut group)?;
            if group.version == Version::Three {
                group.put(&self.store, &holder, Some(&old))?;
            }
        }
        Ok(entry)
    }

    /// Each group whose consolidated copy covers `path`, and that copy with `node` in it.
    fn copies_with(&self, path: &str, node: &Documents) -> Result<Vec<(String, Documents, Consolidated)>> {
        let mut holders: Vec<&str> = path.rmatch_indices('/').map(|(slash, _)| &path[..slash]).collect();
        holders.extend((!path.is_empty()).then_some(""));
        holders.extend((node.version == Version::Two && !node.is_array).then_some(path));
        let mut copies = Vec::new();
        for holder in holders {
            let Some(group) = Documents::fetch(&self.store, holder, node.version).wait()? else { continue };
            let Some(mut copy) = Consolidated::fetch(&self.store, holder, &group)? else { continue };
            copy.record(path.strip_prefix(&prefix_of(holder)).unwrap_or_default(), node)?;
            copies.push((holder.to_owned(), group, copy));
        }
        Ok(copies)
    }

    fn put_members(&self) -> Result<()> {
        self.store.settle()?;
        let members: Vec<_> = self.known().into_iter().filter(|entry| !entry.path.is_empty()).collect();
        let put = |n: usize| members[n].state().documents.put(&self.store, &members[n].path, None);
        if self.store.is_remote() {
            runtime::map_waiting(members.len(), put).map(drop)
        } else {
            runtime::for_each(members.len(), put)
        }
    }

    fn put_root(&self) -> Result<()> {
        let (entries, mut copy) = (self.known(), Consolidated::empty(self.version));
        entries.iter().try_for_each(|entry| copy.record(&entry.path, &entry.state().documents))?;
        let mut root = entries[0].state().documents.clone();
        copy.attach(&self.store, "", &mut root)?;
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
    fn flush(&self) -> Result<()> {
        if self.hierarchy.mode == Mode::Create {
            self.hierarchy.put_members()?;
        }
        self.hierarchy.store.sync()
    }

    fn finish(&self) -> Result<()> {
        self.hierarchy.put_members()?;
        self.hierarchy.put_root()?;
        if self.must_erase.swap(false, Ordering::Relaxed) {
            target::release(&self.hierarchy.store)?;
        }
        self.hierarchy.store.sync()
    }

    fn close(&self) -> Result<()> {
        let store = &self.hierarchy.store;
        let erased = if self.must_erase.load(Ordering::Relaxed) {
            target::erase(store, None).and_then(|()| target::release(store))
        } else {
            Ok(())
        };
        store.close();
        erased
    }
}
