//! One array as a Zarr 2 document and a reference for each chunk. Whatever does not lie in the file
//! as Zarr would store it goes inline, up to a limit.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::api::Array;
use crate::codec::{Codec, Deflate, Pipeline};
use crate::format::references::BASE64_MARK;
use crate::format::zarr::json::Object;
use crate::format::zarr::{KeyEncoding, Version2Array};
use crate::layout::{
    Body, ByteOrder, Chunk, ChunkCoords, ChunkIndex, Edges, Layout, Order, Repr, Stored, join_items,
};
use crate::limits::{MAX_CHUNK_BYTES, MAX_INLINE_BYTES, MAX_REFERENCES};
use crate::model::{Attributes, Buffer, DataType, Selection, Values, byte_count};
use crate::plan::strides;
use crate::store::Blob;
use crate::{ErrorKind, Result, engine};

/// An array that is stored in one piece is cut into chunks of at most this size, if its length
/// allows, so that other readers need not fetch all of it.
const PLAIN_CHUNK_BYTES: u64 = 4 << 20;

/// The array's document, and its chunks by key.
pub fn describe(array: &Array, attributes: &Attributes, prefix: &str) -> Result<(Object, Object)> {
    let stored = array.with_stored(Ok)?;
    // xarray takes Zarr 2's fill value for `_FillValue`, so nothing else may become it.
    let marker = attributes.get("_FillValue").ok().flatten().and_then(|marker| marker.values());
    let marker = marker.and_then(|marker| marker.cast(&stored.dtype).ok()?.reshape(&[]).ok());
    let mut listing = Listing::new(&stored, marker.as_ref(), prefix);
    let listed = array.handle.reading(array.path(), || {
        Ok(match stored.layout {
            Layout::Mosaic(_) => super::joined::list(&stored, marker.as_ref(), prefix),
            Layout::Chunks { .. } => {
                listing.by_ranges(false).map(|form| (form, std::mem::take(&mut listing.chunks)))
            }
        })
    })?;
    match listed.and_then(|(form, chunks)| Ok((listing.document(form)?, chunks))) {
        Err(reason) if reason.kind() == ErrorKind::Unsupported => {
            let is_small =
                byte_count(&stored.shape, stored.dtype.size()).is_ok_and(|len| len <= MAX_INLINE_BYTES);
            let listing = Listing::new(&stored, marker.as_ref(), prefix);
            if is_small { listing.by_value(&array.read_values(&Selection::all())?) } else { Err(reason) }
        }
        described => described,
    }
}

/// How the chunks of an array are stored.
#[derive(Clone, PartialEq)]
pub struct Form {
    pub chunks: Vec<u64>,
    pub byte_order: ByteOrder,
    pub filters: Vec<Value>,
}

pub struct Listing<'a> {
    stored: &'a Stored,
    marker: Option<&'a Values>,
    prefix: &'a str,
    pub chunks: Object,
    pub inlined: usize,
}

impl<'a> Listing<'a> {
    pub fn new(stored: &'a Stored, marker: Option<&'a Values>, prefix: &'a str) -> Self {
        Self { stored, marker, prefix, chunks: Object::default(), inlined: 0 }
    }

    fn by_value(mut self, values: &Values) -> Result<(Object, Object)> {
        let (dtype, mut filters) = (values.dtype(), Vec::new());
        let mut packed = Vec::new();
        match values.items().filter(|_| dtype.is_variable()) {
            Some(items) => {
                let items: Vec<_> = items.collect();
                let is_text =
                    *dtype == DataType::String && items.iter().all(|item| str::from_utf8(item).is_ok());
                filters.push(json!({"id": if is_text { "vlen-utf8" } else { "vlen-bytes" }}));
                Deflate::zlib(6).encode(&join_items(&items)?, &mut packed)?;
            }
            None => Deflate::zlib(6).encode(values.bytes(), &mut packed)?,
        }
        filters.push(json!({"id": "zlib", "level": 6}));
        let chunks: Vec<u64> = values.shape().iter().map(|&length| length.max(1)).collect();
        let document =
            self.document(Form { chunks: chunks.clone(), byte_order: ByteOrder::NATIVE, filters })?;
        if !values.is_empty() {
            self.inline(&vec![0; chunks.len()], &packed)?;
        }
        Ok((document, self.chunks))
    }

    /// With `by_rows`, an array that is stored in one piece gets a chunk for each step of its first axis.
    pub fn by_ranges(&mut self, by_rows: bool) -> Result<Form> {
        let Stored { shape, repr, layout, .. } = self.stored;
        let Layout::Chunks { grid, index, encoding } = layout else {
            bail!(Unsupported, "it is virtual, or shorter than its dimensions");
        };
        let byte_order = match repr {
            Repr::Native => ByteOrder::NATIVE,
            Repr::Swapped(_) if ByteOrder::NATIVE == ByteOrder::Little => ByteOrder::Big,
            Repr::Swapped(_) => ByteOrder::Little,
            Repr::Converted(_) => bail!(Unsupported, "its elements are not stored as Zarr stores them"),
        };
        let regular = |edges: &Edges| if let Edges::Regular(length) = edges { Some(*length) } else { None };
        let (Some(mut chunks), Body::Elements(order)) =
            (grid.0.iter().map(regular).collect::<Option<Vec<_>>>(), &encoding.body)
        else {
            bail!(Unsupported, "its chunks are not stored as Zarr stores them");
        };
        let len = byte_count(&chunks, self.stored.element_size())?;
        let filters = encoding.filters.as_numcodecs(len)?;
        if shape.contains(&0) {
            // There is no chunk to refer to.
        } else if chunks == *shape && encoding.filters.is_empty() {
            chunks = self.list_rows(&**index, order, by_rows)?;
        } else {
            ensure!(*order == Order::C, Unsupported, "its elements are not in C order");
            self.list_chunks(&chunks, &encoding.filters)?;
        }
        Ok(Form { chunks, byte_order, filters })
    }

    fn document(&self, Form { chunks, byte_order, filters }: Form) -> Result<Object> {
        let Stored { shape, dtype, .. } = self.stored;
        Version2Array {
            shape,
            chunks: &chunks,
            dtype,
            byte_order,
            fill_value: self.marker,
            filters,
            compressor: None,
        }
        .document()
    }

    /// Cuts an array that is stored in one piece along its first axis, and returns the chunks' shape.
    fn list_rows(&mut self, index: &dyn ChunkIndex, order: &Order, by_rows: bool) -> Result<Vec<u64>> {
        let (mut chunks, size) = (self.stored.shape.clone(), self.stored.element_size());
        let mut coords = ChunkCoords::new(chunks.len());
        let mut place = vec![0; chunks.len()];
        coords.push(&place);
        let Some(Chunk { blob, .. }) = index.locate(&coords)?.pop().flatten() else {
            ensure!(self.absent_means_fill()?, Unsupported, "it was never written, and has no _FillValue");
            return Ok(chunks);
        };
        let ((steps, span), (dense, total)) =
            (strides(&chunks, order, size)?, strides(&chunks, &Order::C, size)?);
        ensure!(
            steps.iter().skip(1).eq(dense.iter().skip(1)),
            Unsupported,
            "its elements are not in C order"
        );
        ensure!(span <= blob.len()?, Corrupt, "it has {} bytes, and should have {span}", blob.len()?);
        let rows = chunks.first().copied().unwrap_or(1);
        let row = total / rows;
        let fitting = (1..=rows.min(PLAIN_CHUNK_BYTES / row).max(1)).rev().find(|count| rows % count == 0);
        let is_worth_a_request = |count: &u64| count * row >= PLAIN_CHUNK_BYTES / 64;
        let together =
            if steps == dense && !by_rows { fitting.filter(is_worth_a_request).unwrap_or(rows) } else { 1 };
        check_count(rows / together)?;
        for number in 0..rows / together {
            if let Some(first) = place.first_mut() {
                (*first, chunks[0]) = (number, together);
            }
            let offset = blob.offset().saturating_add(number * together * steps.first().unwrap_or(&0));
            let is_in_file = self.refer(&place, &Blob::range(&blob.source, offset, together * row))?;
            ensure!(is_in_file, Unsupported, "its data does not lie in the file as one piece");
        }
        Ok(chunks)
    }

    fn list_chunks(&mut self, chunks: &[u64], filters: &Pipeline) -> Result<()> {
        let counts = self.stored.shape.iter().zip(chunks).map(|(length, edge)| length.div_ceil(*edge));
        check_count(counts.fold(1, u64::saturating_mul))?;
        let len = byte_count(chunks, self.stored.element_size())?;
        ensure!(len as u64 <= MAX_CHUNK_BYTES, Limit, "a chunk passes the limit of {MAX_CHUNK_BYTES} bytes");
        let (absent_means_fill, mut filled) = (self.absent_means_fill()?, Vec::new());
        engine::for_each_chunk(self.stored, &mut |coords, chunk| {
            let Some(Chunk { mut blob, skipped_filters }) = chunk else {
                if absent_means_fill {
                    return Ok(());
                }
                if filled.is_empty() {
                    let mut decoded = Buffer::zeroed(len)?;
                    crate::kernel::repeat(&engine::stored_fill(self.stored)?, &mut decoded);
                    filters.encode(&decoded, &mut filled)?;
                }
                return self.inline(coords, &filled);
            };
            // A chunk without filters may be longer than its elements, which Zarr does not allow.
            if let Some((_, stored)) = blob.range.as_mut().filter(|_| filters.is_empty()) {
                *stored = (len as u64).min(*stored);
            }
            if skipped_filters == 0 && self.refer(coords, &blob)? {
                return Ok(());
            }
            let (mut decoded, mut stored) = (Buffer::zeroed(len)?, Vec::new());
            filters.decode(&blob.fetch().wait()?.unwrap_or_default(), skipped_filters, &mut decoded)?;
            filters.encode(&decoded, &mut stored)?;
            self.inline(coords, &stored)
        })
    }

    /// Whether a chunk without a reference reads as one that was never written does in the file.
    fn absent_means_fill(&self) -> Result<bool> {
        let fill = engine::stored_fill(self.stored)?;
        Ok(match self.marker {
            Some(marker) => *self.stored.repr.store(marker)? == *fill,
            None => fill.iter().all(|&byte| byte == 0),
        })
    }

    /// Adds a reference, unless the blob is no range of a file.
    fn refer(&mut self, coords: &[u64], blob: &Blob) -> Result<bool> {
        let Some(file) = blob.source.location() else { return Ok(false) };
        crate::store::check_range(blob.offset(), blob.len()?, blob.source.len()?)?;
        self.chunks.set(&KeyEncoding::DOTTED.key(self.prefix, coords), (file, blob.offset(), blob.len()?));
        Ok(true)
    }

    fn inline(&mut self, coords: &[u64], stored: &[u8]) -> Result<()> {
        self.inlined += stored.len();
        ensure!(
            self.inlined <= MAX_INLINE_BYTES,
            Unsupported,
            "more than {MAX_INLINE_BYTES} bytes of it are unwritten, or not stored as Zarr stores them"
        );
        let text = format!("{BASE64_MARK}{}", BASE64_STANDARD.encode(stored));
        self.chunks.set(&KeyEncoding::DOTTED.key(self.prefix, coords), text);
        Ok(())
    }
}

fn check_count(chunks: u64) -> Result<()> {
    ensure!(chunks <= MAX_REFERENCES, Limit, "it has more than {MAX_REFERENCES} chunks");
    Ok(())
}
