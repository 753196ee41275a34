//! The link message: one name in a group.

use super::{Parse, kind};
use crate::Result;
use crate::format::hdf5::fields::{Fields, text};

const HAS_ORDER: u8 = 0x04;
const HAS_TYPE: u8 = 0x08;
const HAS_CHARACTER_SET: u8 = 0x10;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Link {
    pub name: String,
    pub creation_order: Option<u64>,
    pub target: Target,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Target {
    /// The address of an object header.
    Hard(u64),
    Soft(String),
    External {
        file: String,
        path: String,
    },
    /// A type of link that an application defined.
    Unknown(u8),
}

impl Target {
    /// The address of the object, if the link is hard.
    pub fn address(&self) -> Option<u64> {
        if let Self::Hard(address) = *self { Some(address) } else { None }
    }
}

impl Link {
    /// The name as it is stored, the creation order, and the type of link.
    pub fn head<'a>(fields: &mut Fields<'a>) -> Result<(&'a [u8], Option<u64>, u8)> {
        fields.version(1, 1, Self::NAME)?;
        let flags = fields.u8()?;
        let link_type = if flags & HAS_TYPE != 0 { fields.u8()? } else { 0 };
        let creation_order = (flags & HAS_ORDER != 0).then(|| fields.u64_le()).transpose()?;
        fields.skip(usize::from(flags & HAS_CHARACTER_SET != 0))?;
        let name_size = fields.uint(1 << (flags & 3))?;
        Ok((fields.bytes(name_size)?, creation_order, link_type))
    }
}

impl Parse for Link {
    const KIND: u16 = kind::LINK;
    const NAME: &'static str = "link message";

    fn parse(fields: &mut Fields) -> Result<Self> {
        let (name, creation_order, link_type) = Self::head(fields)?;
        let name = text(name);
        let target = match link_type {
            0 => Target::Hard(fields.defined_address()?),
            1 => {
                let size = fields.u16_le()?;
                Target::Soft(text(fields.take(size.into())?))
            }
            64 => {
                fields.skip(2)?;
                fields.version(0, 0, "external link")?;
                Target::External { file: fields.terminated(1)?, path: fields.terminated(1)? }
            }
            other => Target::Unknown(other),
        };
        Ok(Self { name, creation_order, target })
    }
}
