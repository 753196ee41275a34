//! Groups and layouts that no file stores as such: they are put together in memory from other ones.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use indexmap::IndexMap;

use super::{Container, GroupNode, Member, Node, Object, Opened};
use crate::Result;
use crate::layout::{
    Body, Comb, Encoding, Layout, Order, Piece, Pieces, Repr, Stored, Transform, join_items,
};
use crate::model::{Attributes, DataType, Dimension, Format, Values};
use crate::store::{Blob, Memory};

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

/// Numbers or texts as an array that the engine reads.
pub fn stored_in_memory(values: &Values) -> Result<Arc<Stored>> {
    let (shape, dtype) = (values.shape(), values.dtype().clone());
    let (bytes, body) = match values.items().filter(|_| dtype.is_variable()) {
        Some(items) => (join_items(&items.collect::<Vec<_>>())?, Body::Items(Order::C)),
        None => (values.bytes().to_vec(), Body::Elements(Order::C)),
    };
    let len = bytes.len() as u64;
    let blob = Blob::range(&Memory::source(bytes), 0, len);
    let layout = Layout::single(shape, Some(blob), Encoding { body, ..Encoding::plain(Order::C) });
    Ok(Arc::new(Stored::new(shape.to_vec(), dtype, Repr::Native, Bytes::new(), layout)))
}
