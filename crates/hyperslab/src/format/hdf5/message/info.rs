//! The messages that say where an object keeps its links and its attributes.

use super::{Parse, kind};
use crate::Result;
use crate::format::hdf5::fields::Fields;

const ORDER_TRACKED: u8 = 0x01;
const ORDER_INDEXED: u8 = 0x02;

/// What the link info and attribute info messages both say.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Info {
    /// The creation order that the next entry gets, where order is tracked.
    pub next_order: Option<u64>,
    pub is_order_indexed: bool,
    /// `None` while the entries are messages in the header.
    pub dense: Option<Dense>,
}

/// The addresses of a fractal heap of messages, and of the version 2 B-trees that index it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dense {
    pub heap: u64,
    pub by_name: u64,
    pub by_order: Option<u64>,
}

impl Info {
    fn parse(fields: &mut Fields, order_width: usize, what: &str) -> Result<Self> {
        fields.version(0, 0, what)?;
        let flags = fields.u8()?;
        let next_order = (flags & ORDER_TRACKED != 0).then(|| fields.uint(order_width)).transpose()?;
        let is_order_indexed = flags & ORDER_INDEXED != 0;
        let Some(heap) = fields.address()? else {
            return Ok(Self { next_order, is_order_indexed, dense: None });
        };
        let by_name = fields.defined_address()?;
        let by_order = if is_order_indexed { fields.address()? } else { None };
        Ok(Self { next_order, is_order_indexed, dense: Some(Dense { heap, by_name, by_order }) })
    }
}

pub struct LinkInfo(pub Info);

impl Parse for LinkInfo {
    const KIND: u16 = kind::LINK_INFO;
    const NAME: &'static str = "link info message";

    fn parse(fields: &mut Fields) -> Result<Self> {
        Info::parse(fields, 8, Self::NAME).map(Self)
    }
}

pub struct AttributeInfo(pub Info);

impl Parse for AttributeInfo {
    const KIND: u16 = kind::ATTRIBUTE_INFO;
    const NAME: &'static str = "attribute info message";

    fn parse(fields: &mut Fields) -> Result<Self> {
        Info::parse(fields, 2, Self::NAME).map(Self)
    }
}

/// The addresses of an old group's version 1 B-tree, and of the local heap with its names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SymbolTable {
    pub btree: u64,
    pub heap: u64,
}

impl Parse for SymbolTable {
    const KIND: u16 = kind::SYMBOL_TABLE;
    const NAME: &'static str = "symbol table message";

    fn parse(fields: &mut Fields) -> Result<Self> {
        Ok(Self { btree: fields.defined_address()?, heap: fields.defined_address()? })
    }
}
