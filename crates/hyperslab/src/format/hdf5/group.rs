//! A group, as h5py presents it. Committed types are not among its members.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use hashlink::LinkedHashMap;
use indexmap::IndexMap;

use super::cache::Fresh;
use super::dataset::Dataset;
use super::element::Convention;
use super::header::{Header, ObjectKind};
use super::message::link::Target;
use super::object::ObjectRef;
use super::write;
use super::{attributes, links, scales};
use crate::Result;
use crate::format::{ArrayNode, GroupNode, Member, Node, Object, same_kind};
use crate::model::{ArraySpec, Attribute, Attributes, Dimension, Link};
use crate::runtime::lock;

/// How many members a group keeps open. An array that is asked for again finds its decoded chunks.
const KEPT_OPEN: usize = 256;

pub type Listing = IndexMap<String, Target>;

pub struct Group {
    pub object: ObjectRef,
    listing: Fresh<Listing>,
    kept: Fresh<Mutex<LinkedHashMap<String, Node>>>,
    /// The count of links in some generation, and how many of them lead to committed types.
    link_count: Fresh<usize>,
    type_count: Fresh<usize>,
}

impl Group {
    pub fn new(object: ObjectRef) -> Self {
        Self {
            object,
            listing: Fresh::default(),
            kept: Fresh::default(),
            link_count: Fresh::default(),
            type_count: Fresh::default(),
        }
    }

    /// Every link by name.
    pub fn listing(&self) -> Result<Arc<Listing>> {
        let file = &self.object.file;
        self.listing.get(file.generation(), || {
            let header = self.object.header()?;
            header.check_readable()?;
            let links = links::list(file, &header)?;
            let mut listing = Listing::with_capacity(links.len());
            for link in links {
                // Names that are not UTF-8 can turn into the same text.
                let is_repeat = listing.contains_key(&link.name);
                let name = if is_repeat { format!("{}~{}", link.name, listing.len()) } else { link.name };
                listing.insert(name, link.target);
            }
            Ok(listing)
        })
    }

    /// The object that a name leads to.
    pub fn resolve(&self, name: &str) -> Result<Option<ObjectRef>> {
        let file = &self.object.file;
        let target = match self.listing.peek(file.generation()) {
            Some(listing) => listing.get(name).cloned(),
            None if name.contains(char::REPLACEMENT_CHARACTER) => self.listing()?.get(name).cloned(),
            None => links::find(file, &*self.object.header()?, name)?.map(|link| link.target),
        };
        target.map(|target| self.object.follow(&target)).transpose()
    }

    /// What `task` makes of each link. A remote file fetches the headers together.
    pub fn filter_links<T: Send>(
        &self,
        task: impl Fn(&str, &Target) -> Result<Option<T>> + Sync,
    ) -> Result<Vec<T>> {
        let (file, listing) = (&self.object.file, self.listing()?);
        Header::prefetch(file, &listing.values().filter_map(Target::address).collect::<Vec<_>>())?;
        let links: Vec<_> = listing.iter().collect();
        Ok(file.each(&links, |(name, target)| task(name, target))?.into_iter().flatten().collect())
    }

    /// What `task` makes of each dimension scale of this group.
    pub fn map_scales<T: Send>(
        &self,
        task: impl Fn(&str, &ObjectRef) -> Result<Option<T>> + Sync,
    ) -> Result<Vec<T>> {
        self.filter_links(|name, target| match target.address().map(|address| self.object.at(address)) {
            Some(object) if scales::is_scale(&object)? => task(name, &object),
            _ => Ok(None),
        })
    }

    /// The node that was opened under this name lately, or else what `open` gives.
    pub fn keeping(&self, name: &str, open: impl FnOnce() -> Result<Option<Node>>) -> Result<Option<Node>> {
        let kept = self.kept.get(self.object.file.link_generation(), || Ok(Mutex::default()))?;
        if let Some(node) = lock(&kept).to_back(name) {
            return Ok(Some(node.clone()));
        }
        let Some(node) = open()? else { return Ok(None) };
        let mut kept = lock(&kept);
        kept.insert(name.to_owned(), node.clone());
        if kept.len() > KEPT_OPEN {
            kept.pop_front();
        }
        Ok(Some(node))
    }

    /// Runs `open` on each name, all at once if the file is remote.
    pub fn open_each(
        &self,
        names: &[&str],
        open: impl Fn(&str) -> Result<Option<Node>> + Sync,
    ) -> Vec<Result<Option<Node>>> {
        self.object
            .file
            .each(names, |name| Ok(open(name)))
            .unwrap_or_else(|error| vec![Err(error); names.len()])
    }

    /// Every data set that hard links lead to from here, once each.
    pub fn datasets_below(&self) -> Result<Vec<ObjectRef>> {
        let (mut seen, mut pending) = (HashSet::from([self.object.address]), vec![self.object.clone()]);
        let mut datasets = Vec::new();
        while let Some(object) = pending.pop() {
            if object.kind()? == ObjectKind::Dataset {
                datasets.push(object);
                continue;
            }
            let links = links::list(&object.file, &*object.header()?)?;
            let unseen = links.iter().filter_map(|link| link.target.address()).filter(|&at| seen.insert(at));
            pending.extend(unseen.map(|address| object.at(address)));
        }
        Ok(datasets)
    }

    /// The data sets below that have an axis of this name, and the names of all their axes.
    fn having_axis(&self, name: &str) -> Result<Vec<(ObjectRef, Vec<Option<String>>)>> {
        let mut found = Vec::new();
        for dataset in self.datasets_below()? {
            let names = scales::axis_names(&dataset, &scales::dataspace(&dataset)?.shape)?;
            if names.iter().flatten().any(|own| own == name) {
                found.push((dataset, names));
            }
        }
        Ok(found)
    }

    fn open(&self, name: &str) -> Result<Option<Node>> {
        let Some(object) = self.resolve(name)? else { return Ok(None) };
        Ok(match object.kind()? {
            ObjectKind::Group => Some(Node::Group(Arc::new(Self::new(object)))),
            ObjectKind::Dataset => Some(Node::Array(Arc::new(Dataset::open(object, Convention::H5py)?))),
            ObjectKind::Datatype => None,
        })
    }
}

/// The dimension that a scale with one axis stands for.
fn describe(name: &str, scale: &ObjectRef) -> Result<Option<Dimension>> {
    let space = scales::dataspace(scale)?;
    Ok((space.shape.len() == 1).then(|| Dimension::new(name, space.shape[0], space.max_shape[0].is_none())))
}

impl Object for Group {
    fn attributes(&self) -> Result<Attributes> {
        attributes::read(&self.object, Convention::H5py, |_| true)
    }

    fn attribute(&self, name: &str) -> Result<Option<Attribute>> {
        attributes::one(&self.object, name, Convention::H5py, |_| true)
    }

    fn identity(&self) -> Option<u64> {
        Some(self.object.identity())
    }

    fn set_attribute(&self, name: &str, value: Option<&Attribute>) -> Result<()> {
        write::set_attribute(&self.object, name, value)
    }

    fn replace_text(&self, name: &str, text: &str) -> Result<()> {
        let is_done = write::attribute::replace_text(&self.object, name, text, true)?;
        if is_done { Ok(()) } else { self.set_attribute(name, Some(&text.into())) }
    }

    fn rename_attribute(&self, old: &str, new: &str) -> Result<()> {
        write::attribute::rename(&self.object, old, new)
    }
}

impl GroupNode for Group {
    fn shed_members(&self) {
        self.kept.forget();
        self.listing.forget();
    }

    fn members(&self) -> Result<Vec<Member>> {
        self.filter_links(|name, target| {
            // A member that cannot be read is listed, and fails when it is opened.
            let kind = target.address().and_then(|address| self.object.at(address).kind().ok());
            let member = Member { name: name.to_owned(), is_link: target.address().is_none() };
            Ok((kind != Some(ObjectKind::Datatype)).then_some(member))
        })
    }

    fn member_count(&self) -> Result<usize> {
        let file = &self.object.file;
        let links =
            *self.link_count.get(file.generation(), || links::count(file, &*self.object.header()?))?;
        let types = || Ok(links.saturating_sub(self.members()?.len()));
        Ok(links.saturating_sub(*self.type_count.get(file.link_generation(), types)?))
    }

    fn links(&self) -> Result<Vec<(String, Link)>> {
        let link = |(name, target): (&String, &Target)| match target {
            Target::Soft(path) => Some((name.clone(), Link::soft(path))),
            Target::External { file, path } => Some((name.clone(), Link::external(file, path))),
            Target::Hard(_) | Target::Unknown(_) => None,
        };
        Ok(self.listing()?.iter().filter_map(link).collect())
    }

    fn has_member(&self, name: &str) -> Result<bool> {
        Ok(links::find(&self.object.file, &*self.object.header()?, name)?.is_some())
    }

    fn has_dimension(&self, name: &str) -> Result<bool> {
        Ok(!self.having_axis(name)?.is_empty())
    }

    fn member(&self, name: &str) -> Result<Option<Node>> {
        self.keeping(name, || self.open(name))
    }

    fn open_members(&self, names: &[&str]) -> Vec<Result<Option<Node>>> {
        self.open_each(names, |name| self.open(name))
    }

    fn dimensions(&self) -> Result<Vec<Dimension>> {
        self.map_scales(describe)
    }

    fn dimension(&self, name: &str) -> Result<Option<Dimension>> {
        scales::named(&self.object, name)?.map_or(Ok(None), |scale| describe(name, &scale))
    }

    fn create_group(&self, name: &str) -> Result<Arc<dyn GroupNode>> {
        Ok(Arc::new(Self::new(write::group::create(&self.object, name)?)))
    }

    fn create_array(&self, name: &str, spec: &ArraySpec) -> Result<Arc<dyn ArrayNode>> {
        Ok(Arc::new(Dataset::open(write::create_dataset(&self.object, name, spec)?, Convention::H5py)?))
    }

    fn create_dimension(&self, _: &Dimension) -> Result<()> {
        bail!(Unsupported, "HDF5 has names only on the axes of arrays; netCDF-4 has dimensions")
    }

    fn create_link(&self, name: &str, link: &Link) -> Result<()> {
        let path = link.path().to_owned();
        let target = match link.file() {
            Some(file) => Target::External { file: file.to_owned(), path },
            None if link.is_hard() => Target::Hard(write::group::address_of(&self.object.file, &path)?),
            None => Target::Soft(path),
        };
        write::group::link(&self.object, name, &target)
    }

    fn delete(&self, name: &str) -> Result<()> {
        write::group::unlink(&self.object, name)
    }

    fn move_member(&self, name: &str, to: &dyn GroupNode, new_name: &str) -> Result<()> {
        write::group::relink(&self.object, name, &same_kind::<Self>(to)?.object, new_name)
    }

    /// The name becomes the label of each axis, which counts before the name of a scale.
    fn rename_dimension(&self, old: &str, new: &str) -> Result<()> {
        let datasets = self.having_axis(old)?;
        write::disk::Disk::of(&self.object.file)?.together(|| {
            datasets.iter().try_for_each(|(dataset, names)| {
                let names = names.iter().map(|name| name.as_deref().unwrap_or_default());
                write::set_labels(
                    dataset,
                    &names.map(|name| if name == old { new } else { name }).collect::<Vec<_>>(),
                )
            })
        })
    }
}
