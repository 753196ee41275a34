//! CF aggregations (section 2.8 of the conventions): netCDF files whose arrays are made of fragments
//! in other files.
//!
//! Such a file stores each of those arrays as a scalar, with attributes that name the variables
//! which say where its fragments are. This layer shows the whole [`variable`] in the scalar's place,
//! and hides the others. A [`fragment`] is opened when a read first needs it.

mod fragment;
mod variable;

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, OnceLock};

use self::fragment::FragmentFiles;
use self::variable::{Aggregated, Instructions};
use super::{Dataset, Group, Handle, Item, OpenOptions};
use crate::Result;
use crate::format::{Container, GroupNode, Member, Node, Object, Opened};
use crate::model::{Attributes, Dimension, Format};
use crate::runtime::{get_or_try_init, lock};
use crate::store::Origin;

pub const DIMENSIONS: &str = "aggregated_dimensions";
pub const DATA: &str = "aggregated_data";
/// What our own indexes add to an aggregation variable: the chunks and filters of its first fragment,
/// the packing rule that was stated, and the arrays that each fragment must have as the index does.
pub const CHUNKS: &str = "hyperslab_chunks";
pub const FILTERS: &str = "hyperslab_filters";
pub const PACKING: &str = "hyperslab_packing";
pub const CHECKED: &str = "hyperslab_coordinates";

/// Whether a file follows a version of CF that has aggregations. Some writers used them in 1.12.
pub fn may_be_one(dataset: &Dataset) -> Result<bool> {
    if !matches!(dataset.format(), Format::Netcdf3 | Format::Netcdf4) {
        return Ok(false);
    }
    let conventions = match dataset.node.object().attribute("Conventions") {
        Err(error) if error.is_of_the_machine() => return Err(dataset.handle.naming("/", error)),
        found => found.ok().flatten(),
    };
    let text = conventions.as_ref().and_then(|found| found.text()).unwrap_or_default();
    let version = |word: &str| {
        let (major, minor) = word.strip_prefix("CF-")?.split_once('.')?;
        Some((
            major.parse::<u32>().ok()?,
            minor.split(|c: char| !c.is_ascii_digit()).next()?.parse::<u32>().ok()?,
        ))
    };
    Ok(text.split([' ', ',']).filter_map(version).any(|version| version >= (1, 12)))
}

/// `file` with its aggregation variables whole. `options` open the fragments.
pub fn layer(file: Dataset, origin: Origin, options: &OpenOptions) -> Dataset {
    let (name, location, format) = (file.handle.name.clone(), file.handle.location.clone(), file.format());
    let fragments = Arc::new(FragmentFiles::new(origin, options.clone()));
    let whole = Arc::new(Aggregation { file, fragments, hidden: OnceLock::new() });
    let root = Node::Group(Arc::new(AggregatedGroup::new(Group::clone(&whole.file), &whole)));
    Dataset::new(Handle::for_reading(name, location, Opened { format, root, container: whole }))
}

struct Aggregation {
    /// As it is stored.
    file: Dataset,
    fragments: Arc<FragmentFiles>,
    hidden: OnceLock<Hidden>,
}

/// What only says where fragments are.
#[derive(Default)]
struct Hidden {
    paths: HashSet<String>,
    dimensions: HashSet<String>,
}

impl Aggregation {
    fn hidden(&self) -> Result<&Hidden> {
        get_or_try_init(&self.hidden, || {
            let arrays: Vec<_> = self.file.walk().filter_map(Result::ok).collect();
            let (mut hidden, mut needed) = (Hidden::default(), HashSet::new());
            for instructions in arrays.iter().filter_map(|array| Instructions::of(array).ok()?) {
                hidden.paths.extend(instructions.arrays().map(|array| array.path().to_owned()));
                needed.extend(instructions.dimensions.iter().map(|dimension| dimension.name().to_owned()));
            }
            for array in arrays.iter().filter(|_| !hidden.paths.is_empty()) {
                let list =
                    if hidden.paths.contains(array.path()) { &mut hidden.dimensions } else { &mut needed };
                list.extend(array.dims()?);
            }
            hidden.dimensions.retain(|name| !needed.contains(name));
            Ok(hidden)
        })
    }
}

impl Container for Aggregation {
    fn close(&self) -> Result<()> {
        self.fragments.close().and(self.file.close())
    }

    fn shed_caches(&self) {
        self.file.handle.shed_caches();
    }
}

struct AggregatedGroup {
    stored: Group,
    whole: Arc<Aggregation>,
    opened: Mutex<HashMap<String, Node>>,
}

impl AggregatedGroup {
    fn new(stored: Group, whole: &Arc<Aggregation>) -> Self {
        Self { stored, whole: whole.clone(), opened: Mutex::default() }
    }
}

impl Object for AggregatedGroup {
    fn attributes(&self) -> Result<Attributes> {
        self.stored.attributes()
    }

    fn identity(&self) -> Option<u64> {
        self.stored.node.object().identity()
    }
}

impl GroupNode for AggregatedGroup {
    fn members(&self) -> Result<Vec<Member>> {
        let (mut members, hidden) = (self.stored.with_node(|group| group.members())?, self.whole.hidden()?);
        members.retain(|member| !hidden.paths.contains(&self.stored.path_of(&member.name)));
        Ok(members)
    }

    fn member(&self, name: &str) -> Result<Option<Node>> {
        if let Some(known) = lock(&self.opened).get(name) {
            return Ok(Some(known.clone()));
        }
        let node = match self.stored.find(name)? {
            Some(Item::Group(group)) => Node::Group(Arc::new(Self::new(group, &self.whole))),
            Some(Item::Array(array)) => Node::Array(match Instructions::of(&array)? {
                Some(instructions) => Arc::new(Aggregated::new(array, instructions, &self.whole.fragments)?),
                None => array.node,
            }),
            None => return Ok(None),
        };
        Ok(Some(lock(&self.opened).entry(name.to_owned()).or_insert(node).clone()))
    }

    fn dimensions(&self) -> Result<Vec<Dimension>> {
        let (mut dimensions, hidden) = (self.stored.dimensions()?, self.whole.hidden()?);
        dimensions.retain(|dimension| !hidden.dimensions.contains(dimension.name()));
        Ok(dimensions)
    }
}
