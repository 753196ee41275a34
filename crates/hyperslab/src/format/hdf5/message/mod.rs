//! The messages of an object header, one file each, under the names of the specification.

pub mod attribute;
pub mod dataspace;
pub mod datatype;
pub mod external;
pub mod fill;
pub mod info;
pub mod layout;
pub mod link;
pub mod pipeline;
pub mod shared;

use super::fields::Fields;
use super::file::File;
use crate::Result;

/// The types of messages.
pub mod kind {
    pub const DATASPACE: u16 = 0x01;
    pub const LINK_INFO: u16 = 0x02;
    pub const DATATYPE: u16 = 0x03;
    pub const OLD_FILL_VALUE: u16 = 0x04;
    pub const FILL_VALUE: u16 = 0x05;
    pub const LINK: u16 = 0x06;
    pub const EXTERNAL_FILES: u16 = 0x07;
    pub const LAYOUT: u16 = 0x08;
    pub const FILTER_PIPELINE: u16 = 0x0b;
    pub const ATTRIBUTE: u16 = 0x0c;
    pub const SHARED_MESSAGE_TABLE: u16 = 0x0f;
    pub const CONTINUATION: u16 = 0x10;
    pub const SYMBOL_TABLE: u16 = 0x11;
    pub const BTREE_K: u16 = 0x13;
    pub const DRIVER_INFO: u16 = 0x14;
    pub const ATTRIBUTE_INFO: u16 = 0x15;
    /// The count of hard links to an object, where it has several.
    pub const REFERENCE_COUNT: u16 = 0x16;
    pub const CACHE_IMAGE: u16 = 0x18;
    /// The last type that the specification defines.
    pub const NEWEST: u16 = CACHE_IMAGE;
}

/// The flags of a message.
pub mod flag {
    /// The body says where the message really is.
    pub const SHARED: u8 = 0x02;
    pub const FAIL_IF_UNKNOWN: u8 = 0x80;
}

/// A message that can be parsed from its body alone.
pub trait Parse: Sized {
    const KIND: u16;
    const NAME: &'static str;

    fn parse(fields: &mut Fields) -> Result<Self>;
}

/// Parses the message in `body`, or if `is_shared`, the one that `body` points to.
pub fn parse<M: Parse>(file: &File, is_shared: bool, body: &[u8], address: u64) -> Result<M> {
    let mut fields = file.fields(body, address);
    if is_shared {
        return M::parse(&mut file.fields(&shared::resolve(file, M::KIND, fields)?, address));
    }
    M::parse(&mut fields)
}
