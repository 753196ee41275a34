//! What a format offers: a tree of groups and arrays.
//!
//! Nodes are shared between threads. Changes come one at a time, with no read running, and only to
//! a dataset that was opened for writing. Every node of an object sees a change at once. A change
//! that is refused leaves the file untouched, and one that is cut short leaves it readable.

use std::any::Any;
use std::sync::Arc;

use crate::Result;
use crate::layout::{Sink, Stored};
use crate::model::{ArraySpec, Attribute, Attributes, Description, Dimension, Format, Link};
use crate::store::LocalFile;

/// A file or store that is open.
pub struct Opened {
    pub format: Format,
    /// A group, except in a Zarr store whose root is an array.
    pub root: Node,
    pub container: Arc<dyn Container>,
}

/// The file or store as a whole.
pub trait Container: Send + Sync {
    /// What names exactly this state of a dataset that keeps its history.
    fn version(&self) -> Option<&str> {
        None
    }

    /// Writes what is held back, and returns once all of it would survive a power cut.
    fn flush(&self) -> Result<()> {
        Ok(())
    }

    /// The one file that takes the changes, unless this is a store.
    fn writable_file(&self) -> Option<Arc<LocalFile>> {
        None
    }

    /// Refuses the name of a new group or array, where no [`Self::writable_file`] can be tried.
    fn check_name(&self, _name: &str) -> Result<()> {
        Ok(())
    }

    /// The bytes that another program has put before the file proper.
    fn user_block(&self) -> Result<bytes::Bytes> {
        Ok(bytes::Bytes::new())
    }

    /// Takes in what the writer of a live file has added since.
    fn refresh(&self) -> Result<()> {
        bail!(Invalid, "only an HDF5 or netCDF-4 file that was opened as `live` is refreshed; open it again")
    }

    /// Gives up descriptors and locks. A writable dataset is flushed first, unless it is a new one
    /// that is being discarded.
    fn close(&self) -> Result<()>;

    /// Frees parsed metadata that can be read again, since thousands of files may be open.
    fn shed_caches(&self) {}

    /// What should be done in place of `flush` before a new dataset is closed and gets its name.
    fn finish(&self) -> Result<()> {
        self.flush()
    }
}

#[derive(Clone)]
pub enum Node {
    Group(Arc<dyn GroupNode>),
    Array(Arc<dyn ArrayNode>),
}

impl Node {
    pub fn object(&self) -> &dyn Object {
        match self {
            Self::Group(group) => &**group,
            Self::Array(array) => &**array,
        }
    }
}

/// A name in a group.
#[derive(Clone, Debug)]
pub struct Member {
    pub name: String,
    /// A soft or external link, which a walk does not follow.
    pub is_link: bool,
}

impl Member {
    pub fn named(name: impl Into<String>) -> Self {
        Self { name: name.into(), is_link: false }
    }
}

/// What groups and arrays have in common.
pub trait Object: Any + Send + Sync {
    /// One text is a `String` with no axes. Bookkeeping attributes are left out.
    fn attributes(&self) -> Result<Attributes>;

    /// One attribute, found without reading the rest where the format allows.
    fn attribute(&self, name: &str) -> Result<Option<Attribute>> {
        Ok(self.attributes()?.get(name)?.cloned())
    }

    /// Equal for two names of one object, in formats where it can have several.
    fn identity(&self) -> Option<u64> {
        None
    }

    /// Equal for two nodes of one object, whatever was renamed or replaced between their openings.
    fn serial(&self) -> Option<u64> {
        self.identity()
    }

    /// The file's own object, where this one only adds to it.
    fn covered(&self) -> Option<&dyn Object> {
        None
    }

    /// Adds or replaces an attribute, or with `None` removes one that exists.
    fn set_attribute(&self, _name: &str, _value: Option<&Attribute>) -> Result<()> {
        read_only()
    }

    /// Sets an attribute to one text. Where a format has several types of text, and the attribute
    /// has one of them, it keeps that.
    fn replace_text(&self, name: &str, text: &str) -> Result<()> {
        self.set_attribute(name, Some(&text.into()))
    }

    /// An attribute `old` exists, and none is named `new`. It keeps its stored type.
    fn rename_attribute(&self, old: &str, new: &str) -> Result<()> {
        self.set_attribute(new, self.attributes()?.get(old)?)?;
        self.set_attribute(old, None)
    }
}

pub trait GroupNode: Object {
    /// The names of groups and arrays, in the order in which the reference library lists them.
    fn members(&self) -> Result<Vec<Member>>;

    /// How many members there are, without listing them where the format allows.
    fn member_count(&self) -> Result<usize> {
        Ok(self.members()?.len())
    }

    /// The soft and external links among the members.
    fn links(&self) -> Result<Vec<(String, Link)>> {
        Ok(Vec::new())
    }

    /// Opens one member without listing the rest, where the format allows.
    fn member(&self, name: &str) -> Result<Option<Node>>;

    /// Whether the name is taken, even by a member that cannot be opened or a link that leads nowhere.
    fn has_member(&self, name: &str) -> Result<bool> {
        Ok(self.member(name)?.is_some())
    }

    /// Opens several members. A remote store does so at once.
    fn open_members(&self, names: &[&str]) -> Vec<Result<Option<Node>>> {
        names.iter().map(|name| self.member(name)).collect()
    }

    /// As [`Self::open_members`], for a caller that asks arrays of several axes only for their
    /// attributes. Many files can then answer from one.
    fn preview_members(&self, names: &[&str]) -> Vec<Result<Option<Node>>> {
        self.open_members(names)
    }

    /// A format's own way to find a path below this group, tried before going member by member.
    /// It gives the node's true path from here, too.
    fn find(&self, _path: &[&str]) -> Result<Option<(String, Node)>> {
        Ok(None)
    }

    /// As [`Container::shed_caches`], for the members that it keeps open.
    fn shed_members(&self) {}

    /// The dimensions that this group defines.
    fn dimensions(&self) -> Result<Vec<Dimension>>;

    /// One of those dimensions, found without listing the rest where the format allows.
    fn dimension(&self, name: &str) -> Result<Option<Dimension>> {
        Ok(self.dimensions()?.into_iter().find(|dimension| dimension.name() == name))
    }

    /// Whether [`Self::rename_dimension`] finds something of this name.
    fn has_dimension(&self, name: &str) -> Result<bool> {
        Ok(self.dimension(name)?.is_some())
    }

    /// No member has this name yet.
    fn create_group(&self, _name: &str) -> Result<Arc<dyn GroupNode>> {
        read_only()
    }

    /// No member has this name yet. Dimensions that the array names and that are not visible from
    /// here are made; one that exists with another fixed length is an error.
    fn create_array(&self, _name: &str, _spec: &ArraySpec) -> Result<Arc<dyn ArrayNode>> {
        read_only()
    }

    /// Turns the root of a new dataset into an array.
    fn become_array(&self, _spec: &ArraySpec) -> Result<Arc<dyn ArrayNode>> {
        bail!(Invalid, "an array needs a name, except as the root of a new Zarr store")
    }

    /// The array that this root has become.
    fn as_array(&self) -> Option<Arc<dyn ArrayNode>> {
        None
    }

    fn create_dimension(&self, _dimension: &Dimension) -> Result<()> {
        read_only()
    }

    /// No member has this name yet. The path of a hard link is absolute.
    fn create_link(&self, _name: &str, _link: &Link) -> Result<()> {
        bail!(Unsupported, "only HDF5 has links")
    }

    /// Removes a dimension of this group that no member is named after, unless an array has it.
    fn delete_dimension(&self, _name: &str) -> Result<()> {
        bail!(Invalid, "it is a dimension, which goes with the last array that has it")
    }

    /// Removes a member that exists, with all below it. Nodes of what is gone fail from then on,
    /// even once something else has the name.
    fn delete(&self, _name: &str) -> Result<()> {
        read_only()
    }

    /// Moves a member that exists into `to`, where no member has `new_name`. `to` is this group or
    /// another of the dataset, outside the member; [`same_kind`] gives its type. Nodes of the
    /// member either follow it or fail.
    fn move_member(&self, _name: &str, _to: &dyn GroupNode, _new_name: &str) -> Result<()> {
        read_only()
    }

    /// This group has a dimension `old` and none named `new`. Arrays keep their names.
    fn rename_dimension(&self, _old: &str, _new: &str) -> Result<()> {
        read_only()
    }
}

pub trait ArrayNode: Object {
    /// Called often, so it is kept ready.
    fn description(&self) -> Arc<Description>;

    /// One name an axis, where the file has one.
    fn dimension_names(&self) -> Result<Vec<Option<String>>>;

    /// Fails if the type or the layout is unknown.
    fn stored(&self) -> Result<Arc<Stored>>;

    /// Whether the elements are references, which read as paths.
    fn holds_references(&self) -> Result<bool> {
        Ok(false)
    }

    /// The arrays that a virtual array takes its values from, once each.
    fn sources(&self) -> Result<Vec<Link>> {
        Ok(Vec::new())
    }

    /// For an array whose files differ in packing or time units: one that holds its decoded values.
    fn unified(&self) -> Result<Option<Arc<dyn ArrayNode>>> {
        Ok(None)
    }

    /// Begins a write, or refuses it. The engine asks for `stored` afterwards, so this may give
    /// the array its space.
    fn sink(&self) -> Result<Sink> {
        read_only()
    }

    /// As [`Self::sink`], for a write of every element, so that new space need not be filled first.
    fn sink_for_all(&self) -> Result<Sink> {
        self.sink()
    }

    /// Whether threads may write different chunks at once, each through a sink of its own.
    fn has_independent_chunks(&self) -> bool {
        false
    }

    /// Whether old values may lie past the edge in the last chunks. They are cleared before `grow`.
    fn may_have_been_shrunk(&self) -> bool {
        false
    }

    /// Grows the array, within its maximum shape. New elements read as fill. Arrays that share an
    /// unlimited dimension grow together.
    fn grow(&self, _shape: &[u64]) -> Result<()> {
        read_only()
    }

    /// Cuts the array to `shape`, which is shorter on some axis and longer on none. What is cut off
    /// reads as fill if the array grows again. In netCDF, arrays that share a dimension shrink together.
    fn shrink(&self, _shape: &[u64]) -> Result<()> {
        read_only()
    }
}

/// Another group of the same dataset, as the format's own type.
pub fn same_kind<T: GroupNode>(group: &dyn GroupNode) -> Result<&T> {
    let group: &dyn Any = group;
    group.downcast_ref().ok_or_else(|| error!(Unsupported, "nothing is moved into this kind of group"))
}

fn read_only<T>() -> Result<T> {
    bail!(Unsupported, "this format cannot be changed in this way")
}
