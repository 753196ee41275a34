//! An unchanged file as an earlier index knows it. It takes part in the join like any other, and
//! what is asked of it comes from that index.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use super::record::{RECORD, Record};
use crate::api::aggregation::DIMENSIONS;
use crate::api::{Array, Dataset, Group, Handle, Item, OpenOptions};
use crate::cf::attributes;
use crate::format::derived::{DerivedGroup, window_on};
use crate::format::{ArrayNode, GroupNode, Member, Node, Object, Opened};
use crate::layout::Stored;
use crate::model::{Attributes, DataType, Description, Dimension};
use crate::ops::many::files::array_in;
use crate::store::Location;
use crate::{ErrorKind, Result};

pub struct OldIndex {
    dataset: Dataset,
    /// Empty unless it can be relied on.
    record: Record,
    /// For each kind of file, the paths of its arrays and of the groups above them.
    kinds: Vec<Arc<HashSet<String>>>,
    new_axes: Arc<[String]>,
}

impl OldIndex {
    /// `None` if nothing is at `path`. A file that is no aggregation is an error.
    pub fn open(options: &OpenOptions, path: &Path) -> Result<Option<Self>> {
        if !path.exists() {
            return Ok(None);
        }
        let (name, location) = (path.display().to_string(), Location::Local(path.to_owned()));
        let is_other = |error: crate::Error| match error.kind() {
            ErrorKind::Corrupt | ErrorKind::Unsupported => {
                error!(Exists, "it exists already, and cannot be read as an index")
            }
            _ => error,
        };
        let mut origin = options.origin(location.clone())?;
        origin.lazy = true;
        let (mut is_index, mut text) = (false, None);
        let stored = options.open_as_stored(name.clone(), origin).map_err(is_other)?;
        for array in stored.walk().filter_map(Result::ok) {
            if array.shape().is_empty() || array.dtype() == DataType::String {
                let attributes = array.attributes()?;
                is_index |= attributes.get(DIMENSIONS)?.is_some();
                text = text.or_else(|| attributes::text(&attributes, RECORD));
            }
        }
        let text = text.or(attributes::text(&stored.attributes()?, RECORD));
        ensure!(is_index || text.is_some(), Exists, "it exists already, and is no index");
        let dataset = options.open_lazily(name, location)?;
        let is_there = |path: &String| matches!(array_in(&dataset, path), Ok(Some(_)));
        let record = text.and_then(|text| serde_json::from_str::<Record>(&text).ok());
        let record = record
            .filter(|record| {
                record.options == options.as_they_join() && record.kinds.iter().flatten().all(is_there)
            })
            .unwrap_or_default();
        let with_groups = |path: &String| {
            let groups = path.match_indices('/').map(|(slash, _)| path[..slash].to_owned());
            groups.chain([path.clone()]).collect::<Vec<_>>()
        };
        let kinds =
            record.kinds.iter().map(|paths| Arc::new(paths.iter().flat_map(with_groups).collect())).collect();
        Ok(Some(Self { dataset, kinds, new_axes: record.new_axes.clone().into(), record }))
    }

    pub fn along(&self) -> Vec<String> {
        self.record.along.clone()
    }

    /// The file at `uri`, if it still has the stamp that it had.
    pub fn remembered(&self, name: &str, uri: &str, stamp: &str) -> Option<Dataset> {
        let recorded = self.record.files.get(uri).filter(|recorded| recorded.stamp == stamp)?;
        let file = Arc::new(Share {
            paths: self.kinds.get(recorded.kind)?.clone(),
            spans: recorded
                .spans
                .iter()
                .map(|(name, &(start, end))| (name.clone(), start..end.max(start)))
                .collect(),
            new_axes: self.new_axes.clone(),
        });
        let root = Node::Group(Arc::new(RememberedGroup { whole: Group::clone(&self.dataset), file }));
        let opened = Opened { root, ..DerivedGroup::default().opened(self.dataset.format()) };
        Some(Dataset::new(Handle::for_reading(name.to_owned(), None, opened)))
    }
}

/// What one file has of the index.
struct Share {
    paths: Arc<HashSet<String>>,
    spans: BTreeMap<String, Range<u64>>,
    new_axes: Arc<[String]>,
}

struct RememberedGroup {
    whole: Group,
    file: Arc<Share>,
}

impl Object for RememberedGroup {
    fn attributes(&self) -> Result<Attributes> {
        self.whole.attributes()
    }
}

impl GroupNode for RememberedGroup {
    fn members(&self) -> Result<Vec<Member>> {
        let held = self
            .whole
            .names()?
            .into_iter()
            .filter(|name| self.file.paths.contains(&self.whole.path_of(name)));
        Ok(held.map(Member::named).collect())
    }

    fn member(&self, name: &str) -> Result<Option<Node>> {
        if !self.file.paths.contains(&self.whole.path_of(name)) {
            return Ok(None);
        }
        Ok(Some(match self.whole.get(name)? {
            Item::Group(whole) => Node::Group(Arc::new(Self { whole, file: self.file.clone() })),
            Item::Array(whole) => Node::Array(RememberedArray::node(whole, &self.file)?),
        }))
    }

    fn dimensions(&self) -> Result<Vec<Dimension>> {
        let mut dimensions = self.whole.dimensions()?;
        dimensions.retain(|dimension| !self.file.new_axes.iter().any(|name| name == dimension.name()));
        for dimension in &mut dimensions {
            if let Some(span) = self.file.spans.get(dimension.name()) {
                *dimension =
                    Dimension::new(dimension.name(), span.end - span.start, dimension.is_unlimited());
            }
        }
        Ok(dimensions)
    }
}

struct RememberedArray {
    whole: Array,
    from: Vec<Range<u64>>,
    description: Arc<Description>,
}

impl RememberedArray {
    fn node(whole: Array, file: &Share) -> Result<Arc<dyn ArrayNode>> {
        let (dims, mut description) = (whole.dims()?, (*whole.node.description()).clone());
        if !dims.iter().any(|dim| file.spans.contains_key(dim)) {
            return Ok(whole.node);
        }
        let range = |(dim, &length): (&String, &u64)| file.spans.get(dim).cloned().unwrap_or(0..length);
        let from: Vec<_> = dims.iter().zip(&description.shape).map(range).collect();
        let is_inside = from.iter().zip(&description.shape).all(|(range, length)| range.end <= *length);
        ensure!(is_inside, Corrupt, "the index's record of its files is damaged: remove the index");
        let new_axes = dims.iter().take_while(|dim| file.new_axes.contains(dim)).count();
        description.shape = from[new_axes..].iter().map(|range| range.end - range.start).collect();
        description.max_shape.drain(..new_axes);
        description.chunks = description.chunks.map(|chunks| chunks[new_axes..].to_vec());
        Ok(Arc::new(Self { whole, from, description: description.into() }))
    }
}

impl Object for RememberedArray {
    fn attributes(&self) -> Result<Attributes> {
        self.whole.attributes()
    }
}

impl ArrayNode for RememberedArray {
    fn description(&self) -> Arc<Description> {
        self.description.clone()
    }

    fn dimension_names(&self) -> Result<Vec<Option<String>>> {
        Ok(self.whole.stated_dims()?.split_off(self.from.len() - self.description.shape.len()))
    }

    fn stored(&self) -> Result<Arc<Stored>> {
        let Description { shape, dtype, .. } = &*self.description;
        Ok(window_on(self.whole.with_stored(Ok)?, &self.from, shape, dtype.clone()))
    }
}
