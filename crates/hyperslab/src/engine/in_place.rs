//! Writes into an array that is one chunk without filters.

use super::plain::LOCAL_TILE;
use crate::Result;
use crate::codec::Scratch;
use crate::kernel::scatter;
use crate::layout::{Body, ChunkCoords, ChunkIndex, Encoding, InPlaceSink, Order, Stored};
use crate::plan::{LoopNest, Part, Tiles, strides};
use crate::runtime::check_interrupt;
use crate::store::Blob;

/// `elements` are stored ones, but for their byte order. `part` has no repeats.
pub fn write(
    stored: &Stored,
    index: &dyn ChunkIndex,
    encoding: &Encoding,
    sink: &dyn InPlaceSink,
    part: &Part,
    elements: &[u8],
) -> Result<()> {
    let mut origin = ChunkCoords::new(stored.shape.len());
    origin.push(&vec![0; stored.shape.len()]);
    let (Some(chunk), Body::Elements(order)) = (index.locate(&origin)?.pop().flatten(), &encoding.body)
    else {
        bail!(Unsupported, "the array has no space of its own to write into");
    };
    overwrite(stored, (&stored.shape, order), (&chunk.blob, sink), part, elements)
}

/// Sets a part of one chunk of this shape, which `blob` reads and `sink` writes.
pub fn overwrite(
    stored: &Stored,
    (shape, order): (&[u64], &Order),
    (blob, sink): (&Blob, &dyn InPlaceSink),
    part: &Part,
    elements: &[u8],
) -> Result<()> {
    let (size, word) = (stored.element_size(), stored.repr.word());
    let (strides, len) = strides(shape, order, size)?;
    ensure!(blob.len()? >= len, Corrupt, "the array has {} bytes of space, and needs {len}", blob.len()?);
    let tiles = Tiles::new(&LoopNest::new(part, &strides), size, LOCAL_TILE);
    let mut scratch = Scratch::new(tiles.largest() as usize)?;
    // One thread, because file systems take buffered writes to one file one at a time.
    for tile in (0..tiles.len()).map(|n| tiles.get(n)) {
        check_interrupt()?;
        let span = tile.span(size);
        let len = (span.end - span.start) as usize;
        if word == 1 && tile.as_run(size).is_some() {
            sink.write_at(span.start, &elements[tile.to as usize * size..][..len])?;
            continue;
        }
        let bytes = &mut scratch[..len];
        if tile.stretches(size).0 > 1 {
            // Short gaps are written back as they were, which is cheaper than a call for each run.
            blob.source.read_at(blob.offset() + span.start, bytes)?;
        }
        scatter(&tile, elements, size, word, bytes, span.start as usize);
        sink.write_at(span.start, bytes)?;
    }
    sink.commit()
}
