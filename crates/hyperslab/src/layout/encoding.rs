//! What the bytes of a chunk mean.

use std::sync::Arc;

use super::ByteOrder;
use crate::Result;
use crate::codec::Pipeline;

/// The filters of a chunk, and what they decode to.
#[derive(Clone, Debug)]
pub struct Encoding {
    pub filters: Pipeline,
    pub body: Body,
}

impl Encoding {
    /// The encoding below all shards and, if there are any, the shape of the chunks that have it.
    pub fn innermost(&self) -> (&Self, Option<&[u64]>) {
        let Body::Shard(shard) = &self.body else { return (self, None) };
        let (encoding, shape) = shard.inner.innermost();
        (encoding, shape.or(Some(&shard.chunk_shape)))
    }

    /// Fails, naming the filter, unless every filter can encode.
    pub fn check_encodable(&self) -> crate::Result<()> {
        self.filters.check_encodable()?;
        if let Body::Shard(shard) = &self.body { shard.inner.check_encodable() } else { Ok(()) }
    }

    /// Elements in C order behind these filters.
    pub fn filtered(filters: Pipeline) -> Self {
        Self { filters, body: Body::Elements(Order::C) }
    }

    /// Elements in this order, with no filters.
    pub fn plain(order: Order) -> Self {
        Self { filters: Pipeline::default(), body: Body::Elements(order) }
    }
}

/// The contents of a chunk once its filters are undone.
#[derive(Clone, Debug)]
pub enum Body {
    /// Elements of a fixed size.
    Elements(Order),
    /// Strings or byte strings as numcodecs frames them: a count, then a length and the contents
    /// of each, all little-endian `u32`.
    Items(Order),
    /// Smaller chunks, and a table of where they lie.
    Shard(Arc<Shard>),
}

/// The order of the elements inside a chunk.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Order {
    C,
    /// A permutation of the axes, from the slowest to the fastest. Fortran order is `[2, 1, 0]`.
    Axes(Vec<usize>),
    /// The distance in bytes between neighbours on each axis, as netCDF-3's records need.
    Strided(Vec<u64>),
}

/// A chunk that holds a regular grid of inner chunks.
#[derive(Clone, Debug)]
pub struct Shard {
    /// The shape of an inner chunk, on the array's own axes. It divides the shard's shape.
    pub chunk_shape: Vec<u64>,
    pub inner: Encoding,
    /// The table holds a `u64` offset and length for each inner chunk, both all ones where it is
    /// empty. This is the order of its entries over the inner grid.
    pub table_order: Order,
    pub table_byte_order: ByteOrder,
    /// Filters whose stored size is fixed, so checksums.
    pub table_filters: Pipeline,
    pub table_at_end: bool,
}

/// Frames the items of a chunk as [`Body::Items`] describes.
pub fn join_items(items: &[&[u8]]) -> Result<Vec<u8>> {
    let length =
        |len: usize| u32::try_from(len).map_err(|_| error!(Limit, "an item of a chunk passes 4 GiB"));
    let mut framed = length(items.len())?.to_le_bytes().to_vec();
    for item in items {
        framed.extend(length(item.len())?.to_le_bytes());
        framed.extend_from_slice(item);
    }
    Ok(framed)
}
