//! A group, without its placeholders and its types.

use std::sync::Arc;

use super::dimensions::{Dimensions, id_of};
use super::variable::Variable;
use super::write;
use super::{NON_COORDINATE, is_placeholder, shown_attribute, shown_attributes};
use crate::Result;
use crate::format::hdf5::header::ObjectKind;
use crate::format::hdf5::object::ObjectRef;
use crate::format::hdf5::{self, scales};
use crate::format::{ArrayNode, GroupNode, Member, Node, Object, same_kind};
use crate::model::{ArraySpec, Attribute, Attributes, Dimension, Link};
use crate::runtime::lock;

pub struct Group {
    pub inner: hdf5::group::Group,
    pub dimensions: Arc<Dimensions>,
}

impl Group {
    pub fn new(object: ObjectRef, dimensions: Arc<Dimensions>) -> Self {
        Self { inner: hdf5::group::Group::new(object), dimensions }
    }

    /// Runs what adds one member, and spares the next count a listing.
    fn adding(&self, add: impl FnOnce(&ObjectRef) -> Result<ObjectRef>) -> Result<ObjectRef> {
        let (counts, object) = (self.dimensions.member_counts()?, &self.inner.object);
        let known = lock(&counts).remove(&object.address);
        add(object).inspect(|_| lock(&counts).extend(known.map(|count| (object.address, count + 1))))
    }

    fn open(&self, name: &str) -> Result<Option<Node>> {
        self.open_link(name)?
            .map_or_else(|| self.open_link(&format!("{NON_COORDINATE}{name}")), |node| Ok(Some(node)))
    }

    fn open_link(&self, name: &str) -> Result<Option<Node>> {
        let Some(object) = self.inner.resolve(name)? else { return Ok(None) };
        let is_here = self.dimensions.covers(&object);
        let dimensions = if is_here { self.dimensions.clone() } else { Dimensions::new(&object.file).into() };
        Ok(match shown_kind(&object)? {
            Some(ObjectKind::Group) => Some(Node::Group(Arc::new(Self::new(object, dimensions)))),
            Some(_) => Some(Node::Array(Arc::new(Variable::open(object, dimensions)?))),
            None => None,
        })
    }
}

/// The kind of a group or a variable.
pub fn shown_kind(object: &ObjectRef) -> Result<Option<ObjectKind>> {
    Ok(match object.kind()? {
        ObjectKind::Datatype => None,
        ObjectKind::Dataset if is_placeholder(object)? => None,
        kind => Some(kind),
    })
}

impl Object for Group {
    fn attributes(&self) -> Result<Attributes> {
        shown_attributes(&self.inner.object)
    }

    fn attribute(&self, name: &str) -> Result<Option<Attribute>> {
        shown_attribute(&self.inner.object, name)
    }

    fn identity(&self) -> Option<u64> {
        self.inner.identity()
    }

    fn set_attribute(&self, name: &str, value: Option<&Attribute>) -> Result<()> {
        write::set_attribute(&self.inner.object, None, name, value)
    }

    fn replace_text(&self, name: &str, text: &str) -> Result<()> {
        let is_done = hdf5::write::attribute::replace_text(&self.inner.object, name, text, false)?;
        if is_done { Ok(()) } else { self.set_attribute(name, Some(&text.into())) }
    }

    fn rename_attribute(&self, old: &str, new: &str) -> Result<()> {
        write::rename_attribute(&self.inner.object, None, old, new)
    }
}

impl GroupNode for Group {
    fn shed_members(&self) {
        self.inner.shed_members();
    }

    fn members(&self) -> Result<Vec<Member>> {
        self.inner.filter_links(|name, target| {
            // A member that cannot be read is listed, and fails when it is opened.
            let kind = self.inner.object.follow(target).and_then(|object| shown_kind(&object));
            // netCDF has no links, so each name of a data set is a variable of its own.
            let is_link = target.address().is_none() && !matches!(kind, Ok(Some(ObjectKind::Dataset)));
            let name = name.strip_prefix(NON_COORDINATE).unwrap_or(name).to_owned();
            Ok((!matches!(kind, Ok(None))).then_some(Member { name, is_link }))
        })
    }

    fn member_count(&self) -> Result<usize> {
        let (counts, address) = (self.dimensions.member_counts()?, self.inner.object.address);
        let known = lock(&counts).get(&address).copied();
        known
            .map_or_else(|| Ok(self.members()?.len()), Ok)
            .inspect(|&count| _ = lock(&counts).insert(address, count))
    }

    fn links(&self) -> Result<Vec<(String, Link)>> {
        self.inner.links()
    }

    fn has_member(&self, name: &str) -> Result<bool> {
        Ok(write::link_name(&self.inner.object, name)?.is_some())
    }

    fn member(&self, name: &str) -> Result<Option<Node>> {
        self.inner.keeping(name, || self.open(name))
    }

    fn open_members(&self, names: &[&str]) -> Vec<Result<Option<Node>>> {
        self.inner.open_each(names, |name| self.open(name))
    }

    fn dimensions(&self) -> Result<Vec<Dimension>> {
        let mut dimensions = self.inner.map_scales(|name, scale| {
            if scales::name_of(scale)?.is_some_and(|known| known != name) {
                return Ok(None);
            }
            let id = id_of(scale)?;
            Ok(self.dimensions.describe(name, scale)?.map(|dimension| (id, dimension)))
        })?;
        dimensions.sort_by_key(|(id, _)| *id);
        Ok(dimensions.into_iter().map(|(_, dimension)| dimension).collect())
    }

    fn dimension(&self, name: &str) -> Result<Option<Dimension>> {
        let scale = hdf5::scales::named(&self.inner.object, name)?;
        scale.map_or(Ok(None), |scale| self.dimensions.describe(name, &scale))
    }

    fn create_group(&self, name: &str) -> Result<Arc<dyn GroupNode>> {
        Ok(Arc::new(Self::new(
            self.adding(|parent| write::create_group(parent, name))?,
            self.dimensions.clone(),
        )))
    }

    fn create_array(&self, name: &str, spec: &ArraySpec) -> Result<Arc<dyn ArrayNode>> {
        Ok(Arc::new(Variable::open(
            self.adding(|_| write::create_variable(self, name, spec))?,
            self.dimensions.clone(),
        )?))
    }

    fn create_dimension(&self, dimension: &Dimension) -> Result<()> {
        write::create_dimension(self, dimension)
    }

    fn delete(&self, name: &str) -> Result<()> {
        write::delete(self, name)
    }

    fn delete_dimension(&self, name: &str) -> Result<()> {
        write::delete_dimension(self, name)
    }

    fn move_member(&self, name: &str, to: &dyn GroupNode, new_name: &str) -> Result<()> {
        write::move_member(self, name, same_kind(to)?, new_name)
    }

    fn rename_dimension(&self, old: &str, new: &str) -> Result<()> {
        write::rename_dimension(self, old, new)
    }
}
