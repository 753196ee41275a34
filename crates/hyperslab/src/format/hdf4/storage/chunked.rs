//! Chunked elements. A Vdata lists the chunks, and each is an element with storage of its own.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use super::{COMPRESSED, Repeated, Storage, coder, head};
use crate::Result;
use crate::codec::{Codec, Pipeline};
use crate::format::hdf4::file::{Descriptor, File, Key};
use crate::format::hdf4::tag;
use crate::format::hdf4::vset::Vdata;
use crate::layout::{Chunk, ChunkCoords, ChunkIndex, Encoding, Grid, Layout};
use crate::limits::{MAX_HDF4_EXTENTS, MAX_RANK};
use crate::model::byte_count;
use crate::runtime::get_or_try_init;
use crate::store::{Blob, Cursor, Extents};

pub struct Chunked {
    file: Arc<File>,
    shape: Vec<u64>,
    pub chunk_shape: Vec<u64>,
    element_size: u64,
    len: u64,
    chunk_len: u64,
    /// One stored element, for chunks that were never written.
    pub fill: Vec<u8>,
    codec: Option<Arc<dyn Codec>>,
    table: Key,
    /// The element of each chunk, by its number in C order.
    elements: OnceLock<HashMap<u64, Key>>,
}

impl Chunked {
    pub fn parse(file: &Arc<File>, cursor: &mut Cursor) -> Result<Self> {
        let (_header_len, _version, flags) = (cursor.u32_be()?, cursor.u8()?, cursor.u32_be()?);
        let (_elements, _chunk_elements, element_size) =
            (cursor.u32_be()?, cursor.u32_be()?, cursor.u32_be()?);
        let (table, _unused, rank) = (Key::parse(cursor)?, Key::parse(cursor)?, cursor.u32_be()?);
        ensure!((1..=MAX_RANK).contains(&(rank as usize)), Corrupt, "its chunks have {rank} axes");
        let (mut shape, mut chunk_shape) = (Vec::new(), Vec::new());
        for _ in 0..rank {
            let _distribution = cursor.u32_be()?;
            shape.push(cursor.u32_be()?.into());
            chunk_shape.push(cursor.u32_be()?.into());
        }
        let len = byte_count(&shape, element_size as usize)? as u64;
        let chunk_len = byte_count(&chunk_shape, element_size as usize)? as u64;
        ensure!(chunk_len > 0, Corrupt, "its chunks of shape {chunk_shape:?} hold nothing");
        let fill_len = cursor.u32_be()?;
        let fill = cursor.take(fill_len as usize)?.to_vec();
        let mut codec = None;
        if flags & 0xff == u32::from(COMPRESSED) {
            let (_kind, _len) = (cursor.u16_be()?, cursor.u32_be()?);
            codec = coder::parse(cursor)?;
        }
        let (file, element_size, elements) = (file.clone(), element_size.into(), OnceLock::new());
        Ok(Self { file, shape, chunk_shape, element_size, len, chunk_len, fill, codec, table, elements })
    }

    pub fn len(&self) -> u64 {
        self.len
    }

    pub fn filters(&self) -> Pipeline {
        Pipeline::new(self.codec.iter().cloned().collect())
    }

    /// Whether the chunks are boxes of an array of this shape, whose further axes lie inside one of
    /// our elements. They are not in an oblong image, because the library swaps its sides.
    pub fn tiles(&self, shape: &[u64]) -> bool {
        shape.starts_with(&self.shape)
    }

    pub fn into_layout(self, shape: &[u64]) -> Result<Layout> {
        let grid = Grid::regular(&[&self.chunk_shape, &shape[self.shape.len()..]].concat())?;
        Ok(Layout::Chunks { grid, encoding: Encoding::filtered(self.filters()), index: Arc::new(self) })
    }

    /// The element as one run of bytes, joined from the rows of its chunks.
    pub fn flatten(&self) -> Result<Blob> {
        let last = self.shape.len() - 1;
        let (width, chunk_width) = (self.shape[last], self.chunk_shape[last]);
        let rows = self.len.checked_div(width * self.element_size).unwrap_or(0);
        let count = rows * width.div_ceil(chunk_width);
        ensure!(count <= MAX_HDF4_EXTENTS, Limit, "its chunks have more than {MAX_HDF4_EXTENTS} rows");
        let unwritten = Repeated::blob(&self.fill, self.chunk_len);
        let mut chunks = HashMap::new();
        for (&number, &key) in self.elements()? {
            chunks.extend(Storage::of(&self.file, key)?.unchunked()?.map(|blob| (number, blob)));
        }
        let (mut parts, mut coords) = (Vec::new(), vec![0; last + 1]);
        for mut row in 0..rows {
            let (mut offset, mut stride) = (0, chunk_width * self.element_size);
            for axis in (0..last).rev() {
                let (position, edge) = (row % self.shape[axis], self.chunk_shape[axis]);
                (coords[axis], offset) = (position / edge, offset + position % edge * stride);
                (row, stride) = (row / self.shape[axis], stride * edge);
            }
            for column in 0..width.div_ceil(chunk_width) {
                coords[last] = column;
                let chunk = self.number(&coords).and_then(|number| chunks.get(&number)).unwrap_or(&unwritten);
                ensure!(chunk.len()? >= self.chunk_len, Corrupt, "chunk {coords:?} is too short");
                let len = chunk_width.min(width - column * chunk_width) * self.element_size;
                parts.push(Blob::range(&chunk.source, chunk.offset() + offset, len));
            }
        }
        Ok(Blob::range(&Extents::join(parts)?, 0, self.len))
    }

    fn number(&self, coords: &[u64]) -> Option<u64> {
        let counts = self.shape.iter().zip(&self.chunk_shape).map(|(length, edge)| length.div_ceil(*edge));
        counts.zip(coords).try_fold(0u64, |number, (count, &coord)| {
            number.checked_mul(count)?.checked_add(coord).filter(|_| coord < count)
        })
    }

    fn elements(&self) -> Result<&HashMap<u64, Key>> {
        get_or_try_init(&self.elements, || self.read_table().map_err(|error| error.at("the table of chunks")))
    }

    /// A record holds the coordinates of a chunk on the grid, and its key.
    fn read_table(&self) -> Result<HashMap<u64, Key>> {
        let (rank, reference) = (self.shape.len(), self.table.reference);
        let table = self.file.parse(self.table, |cursor| Vdata::parse(reference, cursor))?;
        let fits = table.fields.iter().map(|field| usize::from(field.size)).eq([4 * rank, 2, 2]);
        ensure!(fits && !table.is_by_field, Corrupt, "it does not have the usual fields");
        let records = Storage::of(&self.file, Key::new(tag::RECORDS, reference))?.unchunked()?;
        let records = head(records.as_ref(), table.records * (4 * rank as u64 + 4))?;
        let (mut cursor, mut coords) = (Cursor::new(&records, 0), vec![0; rank]);
        let mut elements = HashMap::new();
        for _ in 0..table.records {
            for coord in &mut coords {
                *coord = cursor.u32_be()?.into();
            }
            let number =
                self.number(&coords).ok_or_else(|| error!(Corrupt, "chunk {coords:?} is off the grid"))?;
            let key = Key::parse(&mut cursor)?;
            if key.tag != tag::UNUSED {
                elements.insert(number, key);
            }
        }
        Ok(elements)
    }

    /// A chunk that is coded like the array goes through the engine's filter, and any other past it.
    fn chunk(&self, descriptor: &Descriptor, header: &[u8], usual: Option<&str>) -> Result<Option<Chunk>> {
        Ok(match Storage::with_header(&self.file, descriptor, header)? {
            Storage::Coded { codec, coded, len }
                if len == self.chunk_len && usual == Some(&codec.decoding_key()) =>
            {
                Some(coded.into())
            }
            other => {
                other.unchunked()?.map(|blob| Chunk { blob, skipped_filters: self.codec.is_some().into() })
            }
        })
    }
}

impl ChunkIndex for Chunked {
    fn locate(&self, batch: &ChunkCoords) -> Result<Vec<Option<Chunk>>> {
        let elements = self.elements()?;
        let find = |coords| {
            let key = self.number(coords).and_then(|number| elements.get(&number));
            key.map(|&key| self.file.require(key).copied()).transpose()
        };
        let found = batch.iter().map(find).collect::<Result<Vec<_>>>()?;
        let special: Vec<_> = found.iter().flatten().copied().filter(|each| each.is_special).collect();
        let mut headers = self.file.read_each(&special)?.into_iter();
        let usual = self.codec.as_ref().map(|codec| codec.decoding_key());
        let chunk = |descriptor: Option<Descriptor>| {
            let Some(descriptor) = descriptor else { return Ok(None) };
            let header = if descriptor.is_special { headers.next() } else { None };
            self.chunk(&descriptor, &header.unwrap_or_default(), usual.as_deref())
        };
        found.into_iter().map(chunk).collect()
    }

    fn is_remote(&self) -> bool {
        self.file.source.is_remote()
    }

    fn confirm(&self) -> Result<()> {
        self.file.source.confirm()
    }

    fn allows_slack(&self) -> bool {
        true
    }
}
