//! The external data files message: contiguous elements that lie in other files.

use super::{Parse, kind};
use crate::Result;
use crate::format::hdf5::fields::Fields;

pub struct ExternalFiles {
    /// The address of the local heap with the files' names.
    pub heap: u64,
    pub slots: Vec<ExternalSlot>,
}

pub struct ExternalSlot {
    /// Where the name lies in the heap.
    pub name: u64,
    pub offset: u64,
    /// `None` is unlimited.
    pub size: Option<u64>,
}

impl Parse for ExternalFiles {
    const KIND: u16 = kind::EXTERNAL_FILES;
    const NAME: &'static str = "external data files message";

    fn parse(fields: &mut Fields) -> Result<Self> {
        fields.version(1, 1, Self::NAME)?;
        // Reserved bytes, and the number of slots allocated.
        fields.skip(5)?;
        let (used, heap, width) = (fields.u16_le()?, fields.defined_address()?, fields.widths.length);
        let slot = |_| {
            Ok(ExternalSlot {
                name: fields.length()?,
                offset: fields.length()?,
                size: fields.optional(width)?,
            })
        };
        Ok(Self { heap, slots: (0..used).map(slot).collect::<Result<_>>()? })
    }
}
