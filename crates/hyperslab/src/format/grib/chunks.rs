//! Says where the field at each place of an array is.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;

use super::message::Storage;
use super::{File, index};
use crate::Result;
use crate::codec::Scratch;
use crate::codec::grib::{Packing, Precision};
use crate::layout::{Chunk, ChunkCoords, ChunkIndex};
use crate::model::zeroed_vec;
use crate::runtime::Pending;
use crate::store::{Access, Blob, ByteSource, Extents, Source, Span, check_range};

pub struct Fields {
    pub file: Arc<File>,
    /// The number of the field at each place along the axes that are not horizontal.
    pub places: HashMap<Vec<u64>, usize>,
    /// How many such axes there are.
    pub rank: usize,
    pub precision: Precision,
}

impl Fields {
    fn number_at(&self, coords: &[u64]) -> Option<usize> {
        self.places.get(&coords[..self.rank]).copied()
    }

    fn chunk(&self, number: usize) -> Result<Chunk> {
        let (source, field) = (&self.file.source, &self.file.fields[number]);
        let Storage { packing, bitmap, data, parts } = field.storage.get().expect("its header was read");
        if packing.precision() > self.precision {
            note!(
                source.name(),
                "a field has more than 24 bits, which the index did not tell, and is rounded to float32"
            );
        }
        let points = field.grid.points();
        // A field that is damaged goes to the codec, which says how.
        let is_direct = bitmap.is_none()
            && field.grid.alternating().is_none()
            && packing.fixed_width().is_some()
            && packing.check_count(points).is_ok()
            && packing.bytes_of(&(0..points)).end <= data.end - data.start;
        if is_direct {
            let (source, packing, precision) = (source.clone(), packing.clone(), self.precision);
            let len = points * precision.size() as u64;
            let values: Source = Arc::new(Unpacked { source, offset: data.start, packing, precision, len });
            return Ok(Chunk { skipped_filters: 1, ..Blob::range(&values, 0, len).into() });
        }
        let blob = |range: &Range<u64>| Blob::range(source, range.start, range.end - range.start);
        Ok(match &parts[..] {
            [whole] => blob(whole).into(),
            parts => Blob::whole(Extents::join(parts.iter().map(blob).collect())?).into(),
        })
    }
}

impl ChunkIndex for Fields {
    fn locate(&self, batch: &ChunkCoords) -> Result<Vec<Option<Chunk>>> {
        let numbers: Vec<_> = batch.iter().map(|coords| self.number_at(coords)).collect();
        index::verify(&self.file, numbers.iter().flatten().copied())?;
        numbers.into_iter().map(|number| number.map(|number| self.chunk(number)).transpose()).collect()
    }

    fn is_remote(&self) -> bool {
        self.file.source.is_remote()
    }

    fn confirm(&self) -> Result<()> {
        self.file.source.confirm()
    }

    fn chunk_name(&self, coords: &[u64]) -> String {
        match self.number_at(coords) {
            Some(number) => format!("the message at offset {}", self.file.fields[number].place.0),
            None => format!("chunk {coords:?}"),
        }
    }
}

/// The values of a field of fixed width, as if they were stored unpacked. The engine takes them for a
/// chunk without filters, so it asks only for those that it needs, and has them put straight into the result.
#[derive(Clone)]
struct Unpacked {
    source: Source,
    /// Where the packed values start.
    offset: u64,
    packing: Packing,
    precision: Precision,
    len: u64,
}

impl Unpacked {
    /// The number of the first value in some unpacked bytes, and where all of them are packed.
    fn packed(&self, offset: u64, len: u64) -> Result<(u64, Blob)> {
        check_range(offset, len, self.len)?;
        let size = self.precision.size() as u64;
        let is_whole = offset.is_multiple_of(size) && len.is_multiple_of(size);
        ensure!(is_whole, Unsupported, "packed values are read by whole elements");
        let bytes = self.packing.bytes_of(&(offset / size..(offset + len) / size));
        Ok((offset / size, Blob::range(&self.source, self.offset + bytes.start, bytes.end - bytes.start)))
    }
}

impl ByteSource for Unpacked {
    fn name(&self) -> &str {
        self.source.name()
    }

    fn len(&self) -> Result<u64> {
        Ok(self.len)
    }

    fn access(&self) -> Access {
        self.source.access()
    }

    fn read_at(&self, offset: u64, out: &mut [u8]) -> Result<()> {
        let (first, blob) = self.packed(offset, out.len() as u64)?;
        let mut packed = Scratch::new(blob.len()? as usize)?;
        if !packed.is_empty() {
            self.source.read_at(blob.offset(), &mut packed)?;
        }
        self.packing.unpack_from(first, &packed, self.precision, out)
    }

    fn request(&self, span: Span) -> Option<Pending<Bytes>> {
        let Span::Range { offset, len } = span else { return None };
        let (first, blob) = self.packed(offset, len).ok()?;
        let packed = self.source.request(blob.range.filter(|&(_, len)| len > 0).map(|_| blob.span())?)?;
        let this = self.clone();
        Some(Pending::new(move || {
            let mut values = zeroed_vec(len as usize)?;
            this.packing.unpack_from(first, &packed.wait()?, this.precision, &mut values)?;
            Ok(values.into())
        }))
    }
}
