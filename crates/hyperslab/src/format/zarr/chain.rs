//! Turns an array's list of codecs into an [`Encoding`].

use std::sync::Arc;

use serde_json::Value;

use super::codecs::{self, Flowing, Role, short_name};
use super::json::{Extension, Object};
use crate::Result;
use crate::codec::{Arithmetic, Codec, Pipeline};
use crate::layout::{Body, ByteOrder, Encoding, Order, Shard};
use crate::limits::{MAX_FILTERS, MAX_ZARR_NESTING};
use crate::model::DataType;

/// The type of the items that a codec frames, if it is one that does.
pub fn item_type(codec: &Extension) -> Option<DataType> {
    match short_name(codec) {
        "vlen-utf8" => Some(DataType::String),
        "vlen-bytes" => Some(DataType::Bytes),
        _ => None,
    }
}

/// Version 2's filters and then its compressor.
pub fn listed_in_version_2(array: &Object) -> Result<Vec<Extension>> {
    let filters: Vec<Object> = array.get("filters")?.unwrap_or_default();
    filters.into_iter().chain(array.get("compressor")?).map(Extension::numcodecs).collect()
}

pub fn version_2(array: &Object, mut flowing: Flowing, rank: usize) -> Result<Encoding> {
    let order = match array.get::<String>("order")?.as_deref() {
        None | Some("C") => Order::C,
        Some("F") => order_of((0..rank).rev().collect()),
        Some(other) => bail!(Corrupt, "{other:?} is not an order"),
    };
    let has_items = flowing.0.is_variable();
    if has_items {
        flowing.0 = DataType::UInt8;
    }
    let build =
        |codec: &Extension| Ok(codecs::build(codec, &mut flowing)?.ok_or_else(|| codecs::refusal(codec))?.0);
    let filters =
        listed_in_version_2(array)?.iter().skip(has_items.into()).map(build).collect::<Result<_>>()?;
    Ok(Encoding {
        filters: pipeline(filters)?,
        body: if has_items { Body::Items(order) } else { Body::Elements(order) },
    })
}

fn pipeline(filters: Vec<Arc<dyn Codec>>) -> Result<Pipeline> {
    ensure!(filters.len() <= MAX_FILTERS, Limit, "the array has more than {MAX_FILTERS} codecs");
    Ok(Pipeline::new(filters))
}

fn order_of(axes: Vec<usize>) -> Order {
    if axes.is_sorted() { Order::C } else { Order::Axes(axes) }
}

/// A chunk on its way through version 3's codecs, while it is still an array.
#[derive(Clone)]
pub struct Chain {
    /// The array's axis behind each axis of the chunk.
    axes: Vec<usize>,
    flowing: Flowing,
    /// Filters on elements. A shard hands them down to its inner chunks.
    filters: Vec<Arc<dyn Codec>>,
    /// A filter depends on the order of elements, so that order can no longer change.
    is_ordered: bool,
    depth: usize,
}

impl Chain {
    pub fn new(dtype: DataType, rank: usize) -> Self {
        let flowing = (dtype, ByteOrder::Little);
        Self { axes: (0..rank).collect(), flowing, filters: Vec::new(), is_ordered: false, depth: 0 }
    }

    /// The encoding, and the byte order of the elements that it decodes to.
    pub fn follow(mut self, listed: &[Extension]) -> Result<(Encoding, ByteOrder)> {
        let mut serialized = None;
        let has_bytes = listed.iter().any(|codec| codec.name == "bytes");
        for codec in listed {
            let is_array = serialized.is_none();
            match short_name(codec) {
                // In the place of `bytes`, this is not numcodecs' filter of the same name.
                _ if codec.name == "packbits" && !has_bytes => return Err(codecs::refusal(codec)),
                "transpose" if is_array => self.transpose(&codec.settings)?,
                "bytes" | "endian" if is_array => serialized = Some(self.bytes(&codec.settings)?),
                "sharding_indexed" if is_array => serialized = Some(self.shard(&codec.settings)?),
                _ if is_array && item_type(codec).is_some() => serialized = Some(self.items()?),
                _ => match (codecs::build(codec, &mut self.flowing)?, is_array) {
                    (None, _) if !codec.must_understand => {}
                    (None, _) => return Err(codecs::refusal(codec)),
                    (Some((filter, Role::Bytes)), false) => self.filters.push(filter),
                    (Some((filter, role)), true) if role != Role::Bytes => {
                        self.filters.push(filter);
                        self.is_ordered |= role == Role::Sequential;
                        if role == Role::Serializer {
                            serialized = Some((self.elements()?, ByteOrder::Little));
                        }
                    }
                    _ => bail!(Corrupt, "the codec {:?} is out of place", codec.name),
                },
            }
        }
        let (body, order) =
            serialized.ok_or_else(|| error!(Corrupt, "no codec turns the elements into bytes"))?;
        Ok((Encoding { filters: pipeline(self.filters)?, body }, order))
    }

    fn transpose(&mut self, settings: &Object) -> Result<()> {
        let (rank, stated) = (self.axes.len(), settings.require::<Value>("order")?);
        let order: Vec<usize> = match stated.as_str() {
            Some("C") => (0..rank).collect(),
            Some("F") => (0..rank).rev().collect(),
            _ => settings.require("order")?,
        };
        let permutes = order.len() == rank && (0..rank).all(|axis| order.contains(&axis));
        ensure!(permutes, Corrupt, "the order {stated} is no permutation of {rank} axes");
        ensure!(
            !self.is_ordered || order.is_sorted(),
            Unsupported,
            "transposing after delta or packbits is not supported"
        );
        self.axes = order.iter().map(|&axis| self.axes[axis]).collect();
        Ok(())
    }

    fn elements(&self) -> Result<Body> {
        ensure!(!self.flowing.0.is_variable(), Corrupt, "elements of variable length need a vlen codec");
        Ok(Body::Elements(order_of(self.axes.clone())))
    }

    fn items(&mut self) -> Result<(Body, ByteOrder)> {
        let dtype = std::mem::replace(&mut self.flowing.0, DataType::UInt8);
        ensure!(dtype.is_variable(), Unsupported, "a vlen codec on the type {dtype} is not supported");
        Ok((Body::Items(order_of(self.axes.clone())), ByteOrder::NATIVE))
    }

    fn bytes(&mut self, settings: &Object) -> Result<(Body, ByteOrder)> {
        let order = match settings.get::<String>("endian")?.as_deref() {
            None | Some("little") => ByteOrder::Little,
            Some("big") => ByteOrder::Big,
            Some(other) => bail!(Corrupt, "{other:?} is not a byte order"),
        };
        if self.filters.is_empty() {
            return Ok((self.elements()?, order));
        }
        // The byte order is that of what the filters give, and not of the array's own elements.
        if order != self.flowing.1 {
            let stored = codecs::number_type(&(self.flowing.0.clone(), order))?;
            self.filters.push(Arc::new(Arithmetic::astype(codecs::number_type(&self.flowing)?, stored)));
        }
        Ok((self.elements()?, ByteOrder::Little))
    }

    fn shard(&mut self, settings: &Object) -> Result<(Body, ByteOrder)> {
        ensure!(self.depth < MAX_ZARR_NESTING, Limit, "shards are nested more than {MAX_ZARR_NESTING} deep");
        ensure!(!self.is_ordered, Unsupported, "sharding after delta or packbits is not supported");
        let (rank, stated) = (self.axes.len(), settings.require::<Vec<u64>>("chunk_shape")?);
        ensure!(
            stated.len() == rank && !stated.contains(&0),
            Corrupt,
            "{stated:?} is no shape for inner chunks"
        );
        let mut chunk_shape = vec![0; rank];
        self.axes.iter().zip(stated).for_each(|(&axis, length)| chunk_shape[axis] = length);

        let below =
            Self { filters: std::mem::take(&mut self.filters), depth: self.depth + 1, ..self.clone() };
        let (inner, order) = below.follow(&settings.require::<Vec<Extension>>("codecs")?)?;

        // The table is an array with one more axis, for the offset and the length.
        let axes = self.axes.iter().copied().chain([rank]).collect();
        let table = Self { axes, depth: self.depth + 1, ..Self::new(DataType::UInt64, 0) };
        let (table, table_byte_order) = table.follow(&settings.require::<Vec<Extension>>("index_codecs")?)?;
        let table_order = match table.body {
            Body::Elements(Order::C) => Order::C,
            Body::Elements(Order::Axes(axes)) if axes[rank] == rank => Order::Axes(axes[..rank].to_vec()),
            _ => bail!(Unsupported, "these codecs of a shard's index are not supported"),
        };
        let table_at_end = match settings.get::<String>("index_location")?.as_deref() {
            None | Some("end") => true,
            Some("start") => false,
            Some(other) => bail!(Corrupt, "{other:?} is not a location for a shard's index"),
        };
        let table_filters = table.filters;
        let shard = Shard { chunk_shape, inner, table_order, table_byte_order, table_filters, table_at_end };
        Ok((Body::Shard(Arc::new(shard)), order))
    }
}
