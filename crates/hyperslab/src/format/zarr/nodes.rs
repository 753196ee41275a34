//! Groups and arrays, as the rest of the library sees them.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use indexmap::IndexMap;

use super::documents::Documents;
use super::hierarchy::{Hierarchy, Mode, SharedNode};
use super::{Version, attributes, is_plain_name, join, new_array};
use crate::format::{ArrayNode, GroupNode, Member, Node, Object, same_kind};
use crate::layout::{Sink, Stored};
use crate::model::{ArraySpec, Attribute, Attributes, Description, Dimension};
use crate::{ErrorKind, Result};

/// A group or an array, whichever its entry is.
pub struct ZarrNode {
    hierarchy: Arc<Hierarchy>,
    entry: Arc<SharedNode>,
}

pub fn node(hierarchy: &Arc<Hierarchy>, entry: Arc<SharedNode>) -> Node {
    let is_array = entry.state().array.is_some();
    let node = Arc::new(ZarrNode { hierarchy: hierarchy.clone(), entry });
    if is_array { Node::Array(node) } else { Node::Group(node) }
}

impl ZarrNode {
    /// The names of a group's folders, unless there is no way to know them.
    fn folders(&self) -> Result<Option<Vec<String>>> {
        self.entry.live_state()?;
        self.hierarchy.folders(&self.entry.path)
    }

    fn found(&self, entry: Result<Option<Arc<SharedNode>>>) -> Result<Option<Node>> {
        Ok(entry?.map(|entry| node(&self.hierarchy, entry)))
    }

    fn entries(&self, names: &[impl AsRef<str>]) -> Vec<Result<Option<Arc<SharedNode>>>> {
        let paths: Vec<_> = names.iter().map(|name| join(&self.entry.path, name.as_ref())).collect();
        self.hierarchy.entries(&paths)
    }

    fn add(&self, name: &str, documents: Documents) -> Result<Arc<Self>> {
        super::check_name(name, documents.version)?;
        ensure!(
            self.entry.state().array.is_none(),
            Unsupported,
            "this store is one array, and holds nothing else"
        );
        let entry = self.hierarchy.add(&self.entry, &join(&self.entry.path, name), documents)?;
        Ok(Arc::new(Self { hierarchy: self.hierarchy.clone(), entry }))
    }

    fn version(&self) -> Version {
        self.entry.state().documents.version
    }
}

impl Object for ZarrNode {
    fn attributes(&self) -> Result<Attributes> {
        let state = self.hierarchy.revalidate(&self.entry)?;
        let dtype = state.array.as_ref().map(|array| &array.description.dtype);
        Ok(attributes::read(state.documents.attributes.as_ref().map_err(Clone::clone)?, dtype))
    }

    fn set_attribute(&self, name: &str, value: Option<&Attribute>) -> Result<()> {
        ensure!(!attributes::is_bookkeeping(name), Invalid, "this name is reserved");
        let state = self.entry.state();
        let array = state.array.as_ref().map(|array| &*array.description);
        let text = value.map(|value| attributes::spell(name, value, array, self.version())).transpose()?;
        drop(state);
        self.hierarchy.edit_attributes(&self.entry, |attributes| {
            match text {
                Some(text) => attributes.0.insert(name.to_owned(), text),
                None => attributes.0.shift_remove(name),
            };
        })
    }
}

impl GroupNode for ZarrNode {
    fn members(&self) -> Result<Vec<Member>> {
        let names = self.folders()?.ok_or_else(|| {
            error!(
                Unsupported,
                "this store cannot be listed and has no consolidated metadata; open its arrays by path"
            )
        })?;
        let mut members = Vec::new();
        for (entry, name) in self.entries(&names).into_iter().zip(names) {
            match entry {
                Ok(None) => {}
                Err(error) if error.kind() == ErrorKind::Interrupted => return Err(error),
                // A member that is damaged fails alone, when it is opened.
                _ => members.push(Member::named(name)),
            }
        }
        Ok(members)
    }

    fn member(&self, name: &str) -> Result<Option<Node>> {
        Ok(self.find(&[name])?.map(|(_, node)| node))
    }

    fn has_member(&self, name: &str) -> Result<bool> {
        match self.member(name) {
            Err(error) if matches!(error.kind(), ErrorKind::Corrupt | ErrorKind::Unsupported) => Ok(true),
            found => Ok(found?.is_some()),
        }
    }

    fn open_members(&self, names: &[&str]) -> Vec<Result<Option<Node>>> {
        self.entries(names).into_iter().map(|entry| self.found(entry)).collect()
    }

    fn find(&self, path: &[&str]) -> Result<Option<(String, Node)>> {
        if !path.iter().all(|name| is_plain_name(name)) {
            return Ok(None);
        }
        self.entry.live_state()?;
        let below = path.join("/");
        let entry = self.hierarchy.entry(&join(&self.entry.path, &below));
        Ok(self.found(entry)?.map(|node| (below, node)))
    }

    /// Zarr has only the names of axes. Where lengths differ, the longest is the dimension's.
    fn dimensions(&self) -> Result<Vec<Dimension>> {
        let names = self.folders()?.unwrap_or_default();
        let mut lengths = IndexMap::<String, u64>::new();
        for entry in self.entries(&names) {
            let state = match entry {
                Ok(Some(entry)) => entry.state(),
                Ok(None) => continue,
                Err(error) if matches!(error.kind(), ErrorKind::Corrupt | ErrorKind::Unsupported) => continue,
                Err(error) => return Err(error),
            };
            let Some(shape) = state.array.as_ref().map(|array| &array.description.shape) else { continue };
            let names = attributes::dimension_names(&state.documents, shape.len()).unwrap_or_default();
            for (name, &length) in
                names.into_iter().zip(shape).filter_map(|(name, length)| Some((name?, length)))
            {
                lengths.entry(name).and_modify(|longest| *longest = length.max(*longest)).or_insert(length);
            }
        }
        Ok(lengths.into_iter().map(|(name, length)| Dimension::new(name, length, false)).collect())
    }

    fn create_group(&self, name: &str) -> Result<Arc<dyn GroupNode>> {
        Ok(self.add(name, Documents::group(self.version()))?)
    }

    fn create_array(&self, name: &str, spec: &ArraySpec) -> Result<Arc<dyn ArrayNode>> {
        Ok(self.add(name, new_array::documents(spec, self.version())?)?)
    }

    fn become_array(&self, spec: &ArraySpec) -> Result<Arc<dyn ArrayNode>> {
        let (hierarchy, entry) = (self.hierarchy.clone(), self.entry.clone());
        let is_blank =
            hierarchy.mode == Mode::Create && entry.state().array.is_none() && hierarchy.known("").len() == 1;
        ensure!(is_blank, Exists, "only the root of a new store that is still empty can become an array");
        let mut documents = new_array::documents(spec, self.version())?;
        if let (Ok(attributes), Ok(earlier)) =
            (&mut documents.attributes, &entry.state().documents.attributes)
        {
            attributes.0.extend(earlier.0.clone());
        }
        entry.set_state(hierarchy.state_of("", documents)?);
        Ok(Arc::new(Self { hierarchy, entry }))
    }

    fn as_array(&self) -> Option<Arc<dyn ArrayNode>> {
        self.entry.state().array.as_ref()?;
        Some(Arc::new(Self { hierarchy: self.hierarchy.clone(), entry: self.entry.clone() }))
    }

    /// There is nothing to store until an array names it.
    fn create_dimension(&self, _: &Dimension) -> Result<()> {
        Ok(())
    }

    fn delete(&self, name: &str) -> Result<()> {
        self.hierarchy.delete(&self.entry, name)
    }

    fn move_member(&self, name: &str, to: &dyn GroupNode, new_name: &str) -> Result<()> {
        super::check_name(new_name, self.version())?;
        self.hierarchy.rename(&self.entry, name, &same_kind::<Self>(to)?.entry, new_name)
    }

    fn rename_dimension(&self, old: &str, new: &str) -> Result<()> {
        self.hierarchy.rename_dimension(&self.entry, old, new)
    }
}

impl ArrayNode for ZarrNode {
    fn description(&self) -> Arc<Description> {
        self.entry.state().array.as_ref().expect("an edit keeps an array an array").description.clone()
    }

    fn dimension_names(&self) -> Result<Vec<Option<String>>> {
        attributes::dimension_names(
            &self.hierarchy.revalidate(&self.entry)?.documents,
            self.description().shape.len(),
        )
    }

    fn stored(&self) -> Result<Arc<Stored>> {
        Ok(self.entry.live_state()?.storage()?.0)
    }

    fn sink(&self) -> Result<Sink> {
        // Only a last chunk with room to spare is worth a round trip.
        let Description { shape, chunks, shards, .. } = &*self.description();
        let is_full = |lengths: &Vec<u64>| shape.iter().zip(lengths).all(|(end, length)| end % length == 0);
        let is_spared =
            self.hierarchy.store.is_remote() && shards.as_ref().or(chunks.as_ref()).is_some_and(is_full);
        if self.hierarchy.mode == Mode::Update && !is_spared {
            self.hierarchy.refresh(&self.entry)?;
        }
        Ok(Sink::Chunks(self.entry.live_state()?.storage()?.1))
    }

    fn has_independent_chunks(&self) -> bool {
        true
    }

    fn may_have_been_shrunk(&self) -> bool {
        self.hierarchy.mode != Mode::Create || self.hierarchy.has_shrunk.load(Ordering::Relaxed)
    }

    /// Another handle may have grown it further.
    fn grow(&self, shape: &[u64]) -> Result<()> {
        self.hierarchy
            .reshape(&self.entry, |now| shape.iter().zip(now).map(|(new, now)| *new.max(now)).collect())
    }

    /// Axes that were not asked to shrink keep what another handle has appended.
    fn shrink(&self, shape: &[u64]) -> Result<()> {
        let known = self.description();
        self.hierarchy.has_shrunk.store(true, Ordering::Relaxed);
        self.hierarchy.reshape(&self.entry, |now| {
            (0..now.len())
                .map(|axis| if shape[axis] < known.shape[axis] { shape[axis] } else { now[axis] })
                .collect()
        })
    }
}
