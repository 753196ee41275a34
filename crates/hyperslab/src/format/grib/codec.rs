//! Decodes a chunk that carries its own packing: the stored parts of one field.

use std::ops::Range;

use super::message::{self, Storage};
use crate::Result;
use crate::codec::Codec;
use crate::codec::grib::Precision;
use crate::codec::grib::points::{Bitmap, turn_alternate_rows};

/// For the fields of one array. A chunk is what [`Storage::parts`] names.
#[derive(Debug)]
pub struct FieldCodec {
    pub precision: Precision,
    /// The length of a stored row, if every other one runs backwards.
    pub alternating: Option<usize>,
}

impl Codec for FieldCodec {
    fn name(&self) -> String {
        "grib".into()
    }

    fn decode(&self, stored: &[u8], out: &mut [u8]) -> Result<usize> {
        decode(&message::reparse(stored)?, stored, self.precision, out)?;
        if let Some(row) = self.alternating {
            turn_alternate_rows(self.precision, row, out);
        }
        Ok(out.len())
    }
}

/// Fills `out` with a value for each point. The ranges of `storage` lie inside `bytes`.
pub fn decode(storage: &Storage, bytes: &[u8], precision: Precision, out: &mut [u8]) -> Result<()> {
    let part = |range: &Range<u64>| &bytes[range.start as usize..range.end as usize];
    let (packing, data) = (&storage.packing, part(&storage.data));
    packing.check_supported()?;
    let Some(bitmap) = &storage.bitmap else { return packing.unpack(data, precision, out) };
    let bitmap = Bitmap::new(part(bitmap), out.len() / precision.size())?;
    packing.unpack(data, precision, &mut out[..bitmap.count() * precision.size()])?;
    bitmap.spread(precision, out);
    Ok(())
}
