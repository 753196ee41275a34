//! Groups and arrays, as the rest of the library sees them.

use std::sync::Arc;

use indexmap::IndexMap;

use super::documents::Documents;
use super::hierarchy::{Entry, Hierarchy, Mode};
use super::metadata::ArrayMetadata;
use super::{Version, attributes, is_plain_name, join, new_array};
use crate::format::{ArrayNode, GroupNode, Member, Node, Object};
use crate::layout::{Sink, Stored};
use crate::model::{ArraySpec, Attribute, Attributes, Description, Dimension};
use crate::{ErrorKind, Result};

/// A group or an array, whichever its entry is.
pub struct ZarrNode {
    hierarchy: Arc<Hierarchy>,
    entry: Arc<Entry>,
}

pub fn node(hierarchy: &Arc<Hierarchy>, entry: Arc<Entry>) -> Node {
    let is_array = entry.state().array.is_some();
    let node = Arc::new(ZarrNode { hierarchy: hierarchy.clone(), entry });
    if is_array { Node::Array(node) } else { Node::Group(node) }
}

impl ZarrNode {
    fn with_array<T>(&self, read: impl FnOnce(&ArrayMetadata) -> T) -> T {
        read(self.entry.state().array.as_ref().expect("an edit keeps an array an array"))
    }

    fn found(&self, entry: Result<Option<Arc<Entry>>>) -> Result<Option<Node>> {
        Ok(entry?.map(|entry| node(&self.hierarchy, entry)))
    }

    fn entries(&self, names: &[impl AsRef<str>]) -> Vec<Result<Option<Arc<Entry>>>> {
        let paths: Vec<_> = names.iter().map(|name| join(&self.entry.path, name.as_ref())).collect();
        self.hierarchy.entries(&paths)
    }

    fn add(&self, name: &str, documents: Documents) -> Result<Arc<Self>> {
        super::check_name(name, documents.version)?;
        let entry = self.hierarchy.add(&join(&self.entry.path, name), documents)?;
        Ok(Arc::new(Self { hierarchy: self.hierarchy.clone(), entry }))
    }

    fn version(&self) -> Version {
        self.entry.state().documents.version
    }
}

impl Object for ZarrNode {
    fn attributes(&self) -> Result<Attributes> {
        let state = self.entry.state();
        let dtype = state.array.as_ref().map(|array| &array.description.dtype);
        Ok(attributes::read(state.documents.attributes.as_ref().map_err(Clone::clone)?, dtype))
    }

    fn set_attribute(&self, name: &str, value: Option<&Attribute>) -> Result<()> {
        ensure!(!attributes::is_bookkeeping(name), Invalid, "this name is reserved");
        let state = self.entry.state();
        let array = state.array.as_ref().map(|array| &*array.description);
        let text = value.map(|value| attributes::spell(name, value, array, self.version())).transpose()?;
        self.hierarchy.edit(&self.entry, |documents| {
            let members = &mut documents.attributes.as_mut().map_err(|error| error.clone())?.0;
            match text {
                Some(text) => members.insert(name.to_owned(), text),
                None => members.shift_remove(name),
            };
            Ok(())
        })
    }
}

impl GroupNode for ZarrNode {
    fn members(&self) -> Result<Vec<Member>> {
        let names = self.hierarchy.folders(&self.entry.path)?.ok_or_else(|| {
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

    fn open_members(&self, names: &[&str]) -> Vec<Result<Option<Node>>> {
        self.entries(names).into_iter().map(|entry| self.found(entry)).collect()
    }

    fn find(&self, path: &[&str]) -> Result<Option<(String, Node)>> {
        if !path.iter().all(|name| is_plain_name(name)) {
            return Ok(None);
        }
        let below = path.join("/");
        let entry = self.hierarchy.entry(&join(&self.entry.path, &below));
        Ok(self.found(entry)?.map(|node| (below, node)))
    }

    /// Zarr has only the names of axes. Where lengths differ, the longest is the dimension's.
    fn dimensions(&self) -> Result<Vec<Dimension>> {
        let names = self.hierarchy.folders(&self.entry.path)?.unwrap_or_default();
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

    /// There is nothing to store until an array names it.
    fn create_dimension(&self, _: &Dimension) -> Result<()> {
        Ok(())
    }
}

impl ArrayNode for ZarrNode {
    fn description(&self) -> Arc<Description> {
        self.with_array(|array| array.description.clone())
    }

    fn dimension_names(&self) -> Result<Vec<Option<String>>> {
        attributes::dimension_names(&self.entry.state().documents, self.description().shape.len())
    }

    fn stored(&self) -> Result<Arc<Stored>> {
        self.with_array(|array| Ok(array.storage.clone()?.0))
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
        self.with_array(|array| Ok(Sink::Chunks(array.storage.clone()?.1)))
    }

    fn may_have_been_shrunk(&self) -> bool {
        self.hierarchy.mode != Mode::Create
    }

    fn grow(&self, shape: &[u64]) -> Result<()> {
        self.stored()?;
        self.hierarchy.edit(&self.entry, |documents| {
            // Another handle may have grown it further.
            let now: Vec<u64> = documents.main.require("shape")?;
            documents
                .main
                .set("shape", shape.iter().zip(&now).map(|(new, now)| new.max(now)).collect::<Vec<_>>());
            Ok(())
        })
    }
}
