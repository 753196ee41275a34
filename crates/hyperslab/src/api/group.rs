//! Groups, and finding things in them by path.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use super::walk::Traversal;
use super::{Array, Handle};
use crate::format::{GroupNode, Node, Object};
use crate::model::{Attribute, Attributes, Dimension};
use crate::{Error, ErrorKind, Result};

/// A group or an array.
///
/// ```
/// # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../sample/t2m_2021-06-01.nc");
/// if let hyperslab::Item::Array(array) = hyperslab::open(path)?.get("lat")? {
///     assert_eq!(array.shape(), [91]);
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Item {
    /// A group.
    Group(Group),
    /// An array.
    Array(Array),
}

/// Holds groups, arrays, named dimensions and attributes. Clones are cheap, and threads share them.
///
/// ```
/// # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../sample/t2m_2021-06-01.nc");
/// for array in hyperslab::open(path)?.walk() {
///     println!("{}", array?.path());
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Group {
    pub(crate) handle: Arc<Handle>,
    path: String,
    /// An array only at the root of a Zarr store that is one array.
    pub(crate) node: Node,
}

impl Group {
    pub(crate) fn root(handle: Arc<Handle>) -> Self {
        Self { path: "/".to_owned(), node: handle.opened.root.clone(), handle }
    }

    /// The path from the root, such as `/forecast/surface`.
    pub fn path(&self) -> &str {
        &self.path
    }

    /// What messages call the dataset: as it was named when opened, without secrets.
    pub fn source_name(&self) -> &str {
        &self.handle.name
    }

    /// Whether the dataset was created, or opened for changes.
    pub fn is_writable(&self) -> bool {
        self.handle.is_writable()
    }

    /// The group's attributes.
    ///
    /// # Errors
    ///
    /// Those of [`Array::attributes`](crate::Array::attributes).
    pub fn attributes(&self) -> Result<Attributes> {
        self.handle.attributes(&self.path, self.node.object())
    }

    /// The attribute of this name, if there is one. It is found without reading the others.
    ///
    /// ```no_run
    /// let found = hyperslab::open("era5.nc")?.attribute("title")?;
    /// # Ok::<(), hyperslab::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the attribute cannot be read.
    pub fn attribute(&self, name: &str) -> Result<Option<Attribute>> {
        self.handle.attribute(&self.path, self.node.object(), name)
    }

    /// The dimensions that this group defines.
    ///
    /// # Errors
    ///
    /// Metadata that is damaged or not supported, a closed dataset, and failures of the storage.
    pub fn dimensions(&self) -> Result<Vec<Dimension>> {
        self.with_node(|node| node.dimensions())
    }

    /// The names of the groups and arrays directly inside.
    ///
    /// # Errors
    ///
    /// Metadata that is damaged or not supported, a closed dataset, and failures of the storage.
    pub fn names(&self) -> Result<Vec<String>> {
        self.with_node(|node| Ok(node.members()?.into_iter().map(|member| member.name).collect()))
    }

    /// How many groups and arrays are directly inside. It is quicker than listing them.
    ///
    /// # Errors
    /// If the group cannot be read.
    pub fn member_count(&self) -> Result<usize> {
        self.with_node(|node| node.member_count())
    }

    /// Whether something is at `path`.
    ///
    /// # Errors
    ///
    /// Metadata that is damaged or not supported, a closed dataset, and failures of the storage.
    pub fn contains(&self, path: &str) -> Result<bool> {
        match self.lookup(path) {
            Err(error) if error.kind() == ErrorKind::Name => Ok(false),
            found => Ok(found?.is_ok()),
        }
    }

    /// The group or array at `path`, which starts here or, with a leading `/`, at the root.
    ///
    /// # Errors
    ///
    /// Nothing at `path`, which the message answers with similar names, and those of [`Self::names`].
    pub fn get(&self, path: &str) -> Result<Item> {
        self.lookup(path)?.map_err(|(group, name)| group.no_such_member(&name))
    }

    /// The array at `path`.
    ///
    /// # Errors
    ///
    /// Those of [`Self::get`], and a group at `path`.
    pub fn array(&self, path: &str) -> Result<Array> {
        match self.get(path)? {
            Item::Array(array) => Ok(array),
            Item::Group(group) => {
                Err(self.handle.naming(&group.path, error!(Name, "this is a group, not an array")))
            }
        }
    }

    /// The group at `path`.
    ///
    /// # Errors
    ///
    /// Those of [`Self::get`], and an array at `path`.
    pub fn group(&self, path: &str) -> Result<Group> {
        match self.get(path)? {
            Item::Group(group) => Ok(group),
            Item::Array(array) => {
                Err(self.handle.naming(array.path(), error!(Name, "this is an array, not a group")))
            }
        }
    }

    /// Every array below, once each and depth first. Soft and external links are not followed. What
    /// cannot be opened gives an error, and the walk goes on.
    pub fn walk(&self) -> impl Iterator<Item = Result<Array>> + Send + Sync + use<> {
        self.walk_items().filter_map(|item| match item {
            Ok(Item::Array(array)) => Some(Ok(array)),
            Ok(Item::Group(_)) => None,
            Err(error) => Some(Err(error)),
        })
    }

    /// As [`Self::walk`], with the groups too: this one first, and each before what it holds.
    pub fn walk_items(&self) -> impl Iterator<Item = Result<Item>> + Send + Sync + use<> {
        Traversal::new(self)
    }

    /// As [`Self::get`], but a name that is not there costs no listing and is no error.
    pub(crate) fn find(&self, path: &str) -> Result<Option<Item>> {
        Ok(self.lookup(path)?.ok())
    }

    /// The item, or else the last group on the way and the name that it lacks.
    fn lookup(&self, path: &str) -> Result<Result<Item, (Group, String)>> {
        let start = if path.starts_with('/') { Self::root(self.handle.clone()) } else { self.clone() };
        let names: Vec<&str> = path.split('/').filter(|name| !matches!(*name, "" | ".")).collect();
        if !names.is_empty()
            && let Some((below, node)) = start.with_node(|node| node.find(&names))?
        {
            return Ok(Ok(start.item(below.trim_start_matches('/'), node)));
        }
        let mut item = start.item("", start.node.clone());
        let mut group = start;
        for name in names {
            let found = match item {
                Item::Group(inner) => {
                    group = inner;
                    group.member(name)?
                }
                Item::Array(_) => None,
            };
            let Some(found) = found else { return Ok(Err((group, name.to_owned()))) };
            item = found;
        }
        Ok(Ok(item))
    }

    fn member(&self, name: &str) -> Result<Option<Item>> {
        let Node::Group(node) = &self.node else { return Ok(None) };
        Ok(self.handle.reading(&self.path_of(name), || node.member(name))?.map(|node| self.item(name, node)))
    }

    pub(crate) fn path_of(&self, name: &str) -> String {
        if name.is_empty() {
            self.path.clone()
        } else {
            [self.path.trim_end_matches('/'), "/", name].concat()
        }
    }

    pub(crate) fn item(&self, name: &str, node: Node) -> Item {
        let (handle, path) = (self.handle.clone(), self.path_of(name));
        let turned = if let (Node::Group(root), "/") = (&node, &*path) { root.as_array() } else { None };
        match turned.map_or(node, Node::Array) {
            Node::Array(node) => Item::Array(Array::new(handle, path, node)),
            node => Item::Group(Group { handle, path, node }),
        }
    }

    /// Reads from the group. A root that is an array has nothing inside.
    pub(crate) fn with_node<T: Default>(&self, read: impl FnOnce(&dyn GroupNode) -> Result<T>) -> Result<T> {
        self.handle.reading(&self.path, || match &self.node {
            Node::Group(node) => read(&**node),
            Node::Array(_) => Ok(T::default()),
        })
    }

    pub(super) fn no_such_member(&self, name: &str) -> Error {
        let mut names = self.names().unwrap_or_default();
        let wanted = name.to_lowercase();
        names.sort_by_cached_key(|other| {
            (-1000.0 * strsim::jaro_winkler(&wanted, &other.to_lowercase())) as i64
        });
        let hint = match &self.node {
            Node::Array(_) => "; this store is one array, at \"/\"".to_owned(),
            Node::Group(_) if names.is_empty() => String::new(),
            Node::Group(_) => format!("; the nearest names are {:?}", &names[..names.len().min(5)]),
        };
        self.handle.naming(&self.path, error!(Name, "there is no array or group {name:?}{hint}"))
    }
}

impl Handle {
    pub(super) fn attribute(&self, path: &str, object: &dyn Object, name: &str) -> Result<Option<Attribute>> {
        self.reading(path, || object.attribute(name).map_err(|error| error.at(format!("attribute {name:?}"))))
    }

    pub(super) fn attributes(&self, path: &str, object: &dyn Object) -> Result<Attributes> {
        let attributes = self.reading(path, || object.attributes())?;
        Ok(attributes.map_errors(|name, error| self.naming(path, error.at(format!("attribute {name:?}")))))
    }
}

/// Whether both are the same group of one open dataset, though links may give it several paths.
impl PartialEq for Group {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.handle, &other.handle)
            && key_of(self.node.object(), &self.path) == key_of(other.node.object(), &other.path)
    }
}

impl Eq for Group {}

impl Hash for Group {
    fn hash<H: Hasher>(&self, state: &mut H) {
        key_of(self.node.object(), &self.path).hash(state);
    }
}

/// What tells an object from the others of its dataset: its serial if it has one, or else its path.
pub(super) fn key_of<'a>(object: &dyn Object, path: &'a str) -> Result<u64, &'a str> {
    object.serial().ok_or(path)
}

impl fmt::Debug for Group {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Group({:?} in {:?})", self.path, self.handle.name)
    }
}
