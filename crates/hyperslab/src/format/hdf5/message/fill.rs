//! The fill value messages, old and new.

use super::{Parse, kind};
use crate::Result;
use crate::format::hdf5::fields::Fields;
use crate::format::hdf5::file::File;
use crate::format::hdf5::header::Header;

const NEVER: u8 = 1;
const HAS_VALUE: u8 = 0x20;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FillValue {
    /// One stored element. Empty stands for the default, which is zeros.
    pub value: Vec<u8>,
    /// The value is never written, and libhdf5 does not give it for unwritten elements either.
    pub is_never_written: bool,
}

impl FillValue {
    /// A data set's fill value, from whichever message it has.
    pub fn of(file: &File, header: &Header) -> Result<Self> {
        if let Some(fill) = header.get(file)? {
            return Ok(fill);
        }
        Ok(header
            .get(file)?
            .map(|OldFillValue(value)| Self { value, is_never_written: false })
            .unwrap_or_default())
    }
}

impl Parse for FillValue {
    const KIND: u16 = kind::FILL_VALUE;
    const NAME: &'static str = "fill value message";

    fn parse(fields: &mut Fields) -> Result<Self> {
        let (write_time, has_value) = if fields.version(1, 3, Self::NAME)? < 3 {
            let [_allocation_time, write_time, defined] = fields.array()?;
            (write_time, defined != 0)
        } else {
            let flags = fields.u8()?;
            (flags >> 2 & 3, flags & HAS_VALUE != 0)
        };
        let value = if has_value { OldFillValue::parse(fields)?.0 } else { Vec::new() };
        Ok(Self { value, is_never_written: write_time == NEVER })
    }
}

struct OldFillValue(Vec<u8>);

impl Parse for OldFillValue {
    const KIND: u16 = kind::OLD_FILL_VALUE;
    const NAME: &'static str = "old fill value message";

    fn parse(fields: &mut Fields) -> Result<Self> {
        // A negative size means that the value is undefined.
        let size = (fields.u32_le()? as i32).max(0);
        Ok(Self(fields.take(size as usize)?.to_vec()))
    }
}
