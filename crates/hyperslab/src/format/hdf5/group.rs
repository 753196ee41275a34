//! A group, as h5py presents it. Committed types are not among its members.

use std::sync::Arc;

use hashlink::LinkedHashMap;
use indexmap::IndexMap;

use super::cache::{Fresh, Guarded};
use super::dataset::Dataset;
use super::element::Convention;
use super::header::{Header, ObjectKind};
use super::message::link::Target;
use super::object::ObjectRef;
use super::write;
use super::{attributes, links, scales};
use crate::Result;
use crate::format::{ArrayNode, GroupNode, Member, Node, Object};
use crate::model::{ArraySpec, Attribute, Attributes, Dimension};

/// How many members a group keeps open. An array that is asked for again finds its decoded chunks.
const KEPT_OPEN: usize = 256;

pub type Listing = IndexMap<String, Target>;

pub struct Group {
    pub object: ObjectRef,
    listing: Fresh<Listing>,
    kept: Guarded<LinkedHashMap<String, Node>>,
}

impl Group {
    pub fn new(object: ObjectRef) -> Self {
        Self { object, listing: Fresh::default(), kept: Guarded::default() }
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
        if let Some(node) = self.kept.lock().to_back(name) {
            return Ok(Some(node.clone()));
        }
        let Some(node) = open()? else { return Ok(None) };
        let mut kept = self.kept.lock();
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

    fn identity(&self) -> Option<u64> {
        Some(self.object.identity())
    }

    fn set_attribute(&self, name: &str, value: Option<&Attribute>) -> Result<()> {
        write::set_attribute(&self.object, name, value)
    }
}

impl GroupNode for Group {
    fn members(&self) -> Result<Vec<Member>> {
        self.filter_links(|name, target| {
            // A member that cannot be read is listed, and fails when it is opened.
            let kind = target.address().and_then(|address| self.object.at(address).kind().ok());
            let member = Member { name: name.to_owned(), is_link: target.address().is_none() };
            Ok((kind != Some(ObjectKind::Datatype)).then_some(member))
        })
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
}
