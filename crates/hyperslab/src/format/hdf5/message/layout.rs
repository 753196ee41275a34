//! The data layout message, versions 1 to 5: where a data set's elements are.

use bytes::Bytes;

use super::{Parse, kind};
use crate::Result;
use crate::format::hdf5::fields::Fields;

const UNFILTERED_EDGES: u8 = 0x01;
const SINGLE_IS_FILTERED: u8 = 0x02;

#[derive(Clone, Debug)]
pub struct DataLayout {
    pub version: u8,
    pub storage: Storage,
    /// Where the message has the address of the data or its index, or else the compact data.
    pub position: usize,
}

#[derive(Clone, Debug)]
pub enum Storage {
    /// The elements, which lie in the message itself.
    Compact(Bytes),
    /// Versions 1 and 2 give no size.
    Contiguous {
        address: Option<u64>,
        size: Option<u64>,
    },
    Chunked(Chunking),
    /// The global heap object that holds the mappings.
    Virtual {
        collection: Option<u64>,
        index: u32,
    },
}

#[derive(Clone, Debug)]
pub struct Chunking {
    pub shape: Vec<u64>,
    pub element_size: u64,
    /// Chunks that pass the edge of the array skip every filter.
    pub has_unfiltered_edges: bool,
    pub index: IndexKind,
    /// The address of the index, or of the chunks where they need none.
    pub address: Option<u64>,
}

/// The parameters are those with which an index is made. One that exists repeats them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IndexKind {
    BTree1,
    /// With its stored size and filter mask, if it is filtered.
    Single(Option<(u64, u32)>),
    Implicit,
    FixedArray {
        page_bits: u8,
    },
    ExtensibleArray {
        max_bits: u8,
        index_elements: u8,
        min_pointers: u8,
        min_elements: u8,
        page_bits: u8,
    },
    BTree2 {
        node_size: u32,
        split_percent: u8,
        merge_percent: u8,
    },
}

impl Parse for DataLayout {
    const KIND: u16 = kind::LAYOUT;
    const NAME: &'static str = "data layout message";

    fn parse(fields: &mut Fields) -> Result<Self> {
        let version = fields.version(1, 5, Self::NAME)?;
        let storage = if version < 3 { old_storage(fields)? } else { storage(fields, version)? };
        let position = match (&storage, version) {
            (Storage::Compact(data), _) => fields.position() - data.len(),
            (_, ..3) => 8,
            (Storage::Chunked(_), 3) => 3,
            (Storage::Chunked(_), _) => fields.position() - fields.widths.address,
            _ => 2,
        };
        Ok(Self { version, storage, position })
    }
}

fn old_storage(fields: &mut Fields) -> Result<Storage> {
    let [count, class, ..] = fields.array::<7>()?;
    Ok(match class {
        0 => {
            fields.skip(4 * usize::from(count))?;
            compact(fields, 4)?
        }
        1 => Storage::Contiguous { address: fields.address()?, size: None },
        2 => Storage::Chunked(btree_chunking(fields, count)?),
        _ => return Err(unknown("class", class)),
    })
}

fn storage(fields: &mut Fields, version: u8) -> Result<Storage> {
    Ok(match fields.u8()? {
        0 => compact(fields, 2)?,
        1 => Storage::Contiguous { address: fields.address()?, size: Some(fields.length()?) },
        2 if version == 3 => {
            let count = fields.u8()?;
            Storage::Chunked(btree_chunking(fields, count)?)
        }
        2 => Storage::Chunked(chunking(fields)?),
        3 => Storage::Virtual { collection: fields.address()?, index: fields.u32_le()? },
        class => return Err(unknown("class", class)),
    })
}

fn compact(fields: &mut Fields, size_width: usize) -> Result<Storage> {
    let size = fields.uint(size_width)?;
    Ok(Storage::Compact(Bytes::copy_from_slice(fields.bytes(size)?)))
}

fn btree_chunking(fields: &mut Fields, count: u8) -> Result<Chunking> {
    let address = fields.address()?;
    let (shape, element_size) = chunk_shape(fields, count, 4)?;
    Ok(Chunking { shape, element_size, has_unfiltered_edges: false, index: IndexKind::BTree1, address })
}

fn chunking(fields: &mut Fields) -> Result<Chunking> {
    let [flags, count, width] = fields.array()?;
    let (shape, element_size) = chunk_shape(fields, count, width.into())?;
    let index = match fields.u8()? {
        1 if flags & SINGLE_IS_FILTERED != 0 => IndexKind::Single(Some((fields.length()?, fields.u32_le()?))),
        1 => IndexKind::Single(None),
        2 => IndexKind::Implicit,
        3 => IndexKind::FixedArray { page_bits: fields.u8()? },
        4 => {
            let [max_bits, index_elements, min_pointers, min_elements, page_bits] = fields.array()?;
            IndexKind::ExtensibleArray { max_bits, index_elements, min_pointers, min_elements, page_bits }
        }
        5 => IndexKind::BTree2 {
            node_size: fields.u32_le()?,
            split_percent: fields.u8()?,
            merge_percent: fields.u8()?,
        },
        other => return Err(unknown("chunk index", other)),
    };
    let has_unfiltered_edges = flags & UNFILTERED_EDGES != 0;
    Ok(Chunking { shape, element_size, has_unfiltered_edges, index, address: fields.address()? })
}

/// The size of an element is stored as one more axis.
fn chunk_shape(fields: &mut Fields, count: u8, width: usize) -> Result<(Vec<u64>, u64)> {
    let mut shape = (0..count).map(|_| fields.uint(width)).collect::<Result<Vec<_>>>()?;
    let element_size = shape.pop().filter(|_| !shape.contains(&0));
    let empty = || error!(Corrupt, "the chunk shape before offset {} is empty", fields.offset());
    Ok((shape, element_size.ok_or_else(empty)?))
}

fn unknown(what: &str, number: u8) -> crate::Error {
    error!(Unsupported, "the data layout has the unknown {what} {number}")
}
