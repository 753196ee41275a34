//! Groups and arrays that no file stores as such: they are put together in memory from other ones.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use indexmap::IndexMap;

use super::{ArrayNode, Container, GroupNode, Member, Node, Object, Opened};
use crate::Result;
use crate::layout::{Comb, Encoding, Layout, Order, Piece, Pieces, Repr, Stored, Transform};
use crate::model::{Attributes, DataType, Description, Dimension, Format, Values};
use crate::store::{Blob, Memory};

pub struct DerivedArray {
    pub description: Arc<Description>,
    pub dims: Vec<Option<String>>,
    pub attributes: Attributes,
    pub stored: Arc<Stored>,
}

impl DerivedArray {
    /// Holds numbers or texts.
    pub fn holding(values: &Values, dims: &[&str], attributes: Attributes) -> Result<Self> {
        Ok(Self {
            description: Arc::new(Description::plain(values.shape().to_vec(), values.dtype().clone())),
            dims: dims.iter().map(|&name| Some(name.to_owned())).collect(),
            attributes,
            stored: stored_in_memory(values)?,
        })
    }
}

impl Object for DerivedArray {
    fn attributes(&self) -> Result<Attributes> {
        Ok(self.attributes.clone())
    }
}

impl ArrayNode for DerivedArray {
    fn description(&self) -> Arc<Description> {
        self.description.clone()
    }

    fn dimension_names(&self) -> Result<Vec<Option<String>>> {
        Ok(self.dims.clone())
    }

    fn stored(&self) -> Result<Arc<Stored>> {
        Ok(self.stored.clone())
    }
}

#[derive(Default)]
pub struct DerivedGroup {
    pub attributes: Attributes,
    pub dimensions: Vec<Dimension>,
    pub members: IndexMap<String, Node>,
}

impl DerivedGroup {
    /// As the root of a dataset whose attributes are read as those of `format`.
    pub fn opened(self, format: Format) -> Opened {
        let root = Arc::new(self);
        Opened { format, root: Node::Group(root.clone()), container: root }
    }
}

impl Object for DerivedGroup {
    fn attributes(&self) -> Result<Attributes> {
        Ok(self.attributes.clone())
    }
}

impl GroupNode for DerivedGroup {
    fn members(&self) -> Result<Vec<Member>> {
        Ok(self.members.keys().map(Member::named).collect())
    }

    fn member(&self, name: &str) -> Result<Option<Node>> {
        Ok(self.members.get(name).cloned())
    }

    fn dimensions(&self) -> Result<Vec<Dimension>> {
        Ok(self.dimensions.clone())
    }
}

impl Container for DerivedGroup {
    fn close(&self) -> Result<()> {
        Ok(())
    }
}

/// The whole of each axis.
pub fn whole_axes(shape: &[u64]) -> Vec<Range<u64>> {
    shape.iter().map(|&length| 0..length).collect()
}

pub fn combs(ranges: &[Range<u64>]) -> Vec<Comb> {
    ranges.iter().map(|range| Comb::span(range.start, range.end - range.start)).collect()
}

/// A box of `source` as an array of as many elements. What passes the source's edge is zeros.
pub fn window_on(source: Arc<Stored>, from: &[Range<u64>], shape: &[u64], dtype: DataType) -> Arc<Stored> {
    named_window("", source, from, shape, dtype, None)
}

/// As [`window_on`], with what errors call the source.
pub fn named_window(
    name: &str,
    source: Arc<Stored>,
    from: &[Range<u64>],
    shape: &[u64],
    dtype: DataType,
    transform: Option<Transform>,
) -> Arc<Stored> {
    let source = Arc::new(move || Ok(Some(source.clone())));
    let piece =
        Piece { place: combs(&whole_axes(shape)), from: combs(from), source, transform, name: name.into() };
    let layout = Layout::Mosaic(Arc::new(Pieces { list: vec![piece], tiled: true, remote: false }));
    Arc::new(Stored::new(shape.to_vec(), dtype, Repr::Native, Bytes::new(), layout))
}

pub fn stored_in_memory(values: &Values) -> Result<Arc<Stored>> {
    let (shape, dtype) = (values.shape(), values.dtype().clone());
    if let Some(texts) = values.items().filter(|_| dtype.is_variable()) {
        let width = texts.map(<[u8]>::len).max().unwrap_or(0).max(1);
        let padded = stored_in_memory(&values.cast(&DataType::FixedBytes(width))?)?;
        return Ok(window_on(padded, &whole_axes(shape), shape, dtype));
    }
    let blob = Blob::whole(Memory::source(values.bytes().to_vec()));
    let layout = Layout::single(shape, Some(blob), Encoding::plain(Order::C));
    Ok(Arc::new(Stored::new(shape.to_vec(), dtype, Repr::Native, Bytes::new(), layout)))
}
