//! The attribute message, versions 1 to 3.

use bytes::Bytes;

use super::dataspace::Dataspace;
use super::datatype::Datatype;
use super::{kind, shared};
use crate::Result;
use crate::format::hdf5::fields::until_nul;
use crate::format::hdf5::file::File;

const SHARED_DATATYPE: u8 = 0x01;
const SHARED_DATASPACE: u8 = 0x02;

/// An attribute cut into its parts. Only the name is parsed, so that a search by name is cheap and
/// an unknown type fails its own attribute alone.
pub struct AttributeMessage<'a> {
    pub name: &'a [u8],
    /// The stored elements, and perhaps padding.
    pub data: &'a [u8],
    address: u64,
    flags: u8,
    datatype: &'a [u8],
    dataspace: &'a [u8],
}

impl<'a> AttributeMessage<'a> {
    pub fn parse(file: &File, body: &'a [u8], address: u64) -> Result<Self> {
        let mut fields = file.fields(body, address);
        let (version, flags) = (fields.version(1, 3, "attribute message")?, fields.u8()?);
        let (flags, alignment) = if version == 1 { (0, 8) } else { (flags, 1) };
        let sizes = [fields.u16_le()?, fields.u16_le()?, fields.u16_le()?];
        // The character set of the name.
        fields.skip(usize::from(version == 3))?;
        let [name, datatype, dataspace] = sizes.map(|size| fields.padded(size.into(), alignment));
        let (name, datatype, dataspace) = (until_nul(name?), datatype?, dataspace?);
        Ok(Self { name, data: fields.rest(), address, flags, datatype, dataspace })
    }

    pub fn datatype(&self, file: &File) -> Result<Datatype> {
        super::parse(file, self.flags & SHARED_DATATYPE != 0, self.datatype, self.address)
    }

    /// The body of the datatype message, from wherever that lies.
    pub fn datatype_body(&self, file: &File) -> Result<Bytes> {
        match self.flags & SHARED_DATATYPE {
            0 => Ok(Bytes::copy_from_slice(self.datatype)),
            _ => shared::resolve(file, kind::DATATYPE, file.fields(self.datatype, self.address)),
        }
    }

    pub fn dataspace(&self, file: &File) -> Result<Dataspace> {
        super::parse(file, self.flags & SHARED_DATASPACE != 0, self.dataspace, self.address)
    }
}
