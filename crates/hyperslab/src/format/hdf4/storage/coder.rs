//! The header that says how an element is compressed.

use std::sync::Arc;

use crate::Result;
use crate::codec::{BitField, Codec, Deflate, RunLength, SkippingHuffman, SzipHdf4, Unavailable};
use crate::format::hdf4::number::NumberType;
use crate::store::Cursor;

/// Gives `None` for the coder that changes nothing. One that we lack fails when it is used.
pub fn parse(cursor: &mut Cursor) -> Result<Option<Arc<dyn Codec>>> {
    let (_model, coder) = (cursor.u16_be()?, cursor.u16_be()?);
    Ok(Some(match coder {
        0 => return Ok(None),
        1 => Arc::new(RunLength::ELEMENTS),
        2 => {
            let width = NumberType::from_code(cursor.u32_be()?)?.size();
            let (extends_sign, fills_with_ones) = (cursor.u16_be()? != 0, cursor.u16_be()? != 0);
            let (highest, bits) = (cursor.u32_be()?, cursor.u32_be()?);
            Arc::new(BitField::new(width, highest, bits, extends_sign, fills_with_ones)?)
        }
        3 => Arc::new(SkippingHuffman::new(cursor.u32_be()?)?),
        4 => Arc::new(Deflate::zlib(cursor.u16_be()?.into())),
        5 => {
            let (_pixels, per_line, options) = (cursor.u32_be()?, cursor.u32_be()?, cursor.u32_be()?);
            let (bits, per_block) = (cursor.u8()?, cursor.u8()?);
            Arc::new(SzipHdf4::new(options, bits.into(), per_block.into(), per_line)?)
        }
        _ => {
            let reason = error!(Unsupported, "the HDF4 coder {coder} is not known");
            Arc::new(Unavailable::new(format!("coder {coder}"), reason))
        }
    }))
}
