//! HDF5's blosc2 filter. Each HDF5 chunk is a contiguous frame: a msgpack header, blosc chunks, and
//! one more chunk that holds their offsets. With a `b2nd` metalayer, the chunks and their blocks
//! are n-dimensional tiles, padded at the edges.

use super::chunk::{Chunk, fill_special};
use crate::Result;
use crate::codec::input::Input;
use crate::codec::scratch::Scratch;
use crate::codec::{Codec, room};

const MAGIC: &[u8] = b"\xa8b2frame\0";
// The header's fields have fixed msgpack types, and so fixed places.
const HEADER_SIZE_AT: usize = 11;
const DECODED_SIZE_AT: usize = 30;
const CHUNKS_SIZE_AT: usize = 39;
const WIDTH_AT: usize = 48;
const METALAYER_COUNT_AT: usize = 92;

const OFFSET_SIZE: usize = 8;
/// Tiles may hold this many times the array's bytes, beyond a fixed allowance.
const MOST_PADDING: usize = 256;
const PADDING_ALLOWANCE: usize = 1 << 20;

#[derive(Debug)]
pub struct Blosc2;

impl Codec for Blosc2 {
    fn name(&self) -> String {
        "blosc2".into()
    }

    fn decode(&self, stored: &[u8], out: &mut [u8]) -> Result<usize> {
        ensure!(stored.get(1..=MAGIC.len()) == Some(MAGIC), Corrupt, "the frame has no signature");
        let frame = Frame(stored);
        if let Some(layer) = frame.metalayer(&[b"b2nd", b"caterva"])? {
            return Tiling::parse(layer, frame.field(WIDTH_AT, 4)?)?.decode(&frame, out);
        }
        let out = room(out, frame.field(DECODED_SIZE_AT, 8)?)?;
        frame.decode_chunk(&frame.offsets(1)?, out)?;
        Ok(out.len())
    }
}

struct Frame<'a>(&'a [u8]);

impl Frame<'_> {
    fn field(&self, offset: usize, width: usize) -> Result<usize> {
        Input::at(self.0, offset)?.size_be(width)
    }

    fn body(&self, offset: usize) -> Result<&[u8]> {
        Ok(Input::at(self.0, self.field(HEADER_SIZE_AT, 4)?.saturating_add(offset))?.0)
    }

    fn metalayer(&self, names: &[&[u8]]) -> Result<Option<Input<'_>>> {
        let mut index = Input::at(self.0, METALAYER_COUNT_AT)?;
        for _ in 0..index.size_be(2)? {
            let length = index.byte()? & 31;
            let (name, offset) = (index.take(length.into())?, tagged(&mut index, 4)?);
            if names.contains(&name) {
                let mut layer = Input::at(self.0, offset)?;
                let size = tagged(&mut layer, 4)?;
                return Ok(Some(Input(layer.take(size)?)));
            }
        }
        Ok(None)
    }

    fn offsets(&self, count: usize) -> Result<Scratch> {
        let chunk = Chunk::parse(self.body(self.field(CHUNKS_SIZE_AT, 8)?)?)?;
        let expected = count.saturating_mul(OFFSET_SIZE);
        ensure!(chunk.decoded_size() == expected, Corrupt, "the frame does not hold {count} chunks");
        let mut offsets = Scratch::new(expected)?;
        chunk.decode(&mut offsets)?;
        Ok(offsets)
    }

    /// Fills `out` exactly. A negative offset holds a special code in its top byte.
    fn decode_chunk(&self, offset: &[u8], out: &mut [u8]) -> Result<()> {
        let offset = i64::from_le_bytes(Input(offset).array()?);
        let Ok(start) = usize::try_from(offset) else {
            return fill_special((offset >> 56) as u8 & 7, self.field(WIDTH_AT, 4)?, &[], out);
        };
        let chunk = Chunk::parse(self.body(start)?)?;
        ensure!(chunk.decoded_size() == out.len(), Corrupt, "a chunk in the frame has the wrong size");
        chunk.decode(out).map(drop)
    }
}

/// A msgpack integer behind its one-byte tag.
fn tagged(input: &mut Input, width: usize) -> Result<usize> {
    input.byte()?;
    input.size_be(width)
}

#[derive(Clone, Copy)]
struct FrameAxis {
    length: usize,
    chunk: usize,
    block: usize,
}

impl FrameAxis {
    fn chunks(self) -> usize {
        self.length.div_ceil(self.chunk)
    }

    fn blocks(self) -> usize {
        self.chunk.div_ceil(self.block)
    }
}

struct Tiling {
    /// At least one, and none with a zero.
    axes: Vec<FrameAxis>,
    width: usize,
}

impl Tiling {
    fn parse(mut layer: Input, width: usize) -> Result<Self> {
        let [_, _version, rank] = layer.array()?;
        let mut list = |width| -> Result<Vec<usize>> {
            layer.byte()?;
            (0..rank).map(|_| tagged(&mut layer, width)).collect()
        };
        let (lengths, chunks, blocks) = (list(8)?, list(4)?, list(4)?);
        let empty =
            rank == 0 || width == 0 || [&lengths, &chunks, &blocks].iter().any(|list| list.contains(&0));
        ensure!(!empty, Corrupt, "the frame describes an empty array");
        let axis =
            |index: usize| FrameAxis { length: lengths[index], chunk: chunks[index], block: blocks[index] };
        Ok(Self { axes: (0..rank.into()).map(axis).collect(), width })
    }

    fn product(&self, first: usize, factor: impl Fn(FrameAxis) -> usize) -> usize {
        self.axes.iter().copied().map(factor).fold(first, usize::saturating_mul)
    }

    fn decode(&self, frame: &Frame, out: &mut [u8]) -> Result<usize> {
        let out = room(out, self.product(self.width, |axis| axis.length))?;
        let block_size = self.product(self.width, |axis| axis.block);
        let chunk_size = self.product(block_size, FrameAxis::blocks);
        let most = out.len().saturating_mul(MOST_PADDING).saturating_add(PADDING_ALLOWANCE);
        ensure!(
            self.product(chunk_size, FrameAxis::chunks) < most,
            Corrupt,
            "the frame's tiles dwarf its array"
        );
        let mut decoded = Scratch::new(chunk_size)?;
        for (chunk, offset) in
            frame.offsets(self.product(1, FrameAxis::chunks))?.chunks(OFFSET_SIZE).enumerate()
        {
            frame.decode_chunk(offset, &mut decoded)?;
            for (block, bytes) in decoded.chunks(block_size).enumerate() {
                self.place_block(chunk, block, bytes, out);
            }
        }
        Ok(out.len())
    }

    /// Copies the rows of a block, less their padding. Chunks and blocks are numbered in C order.
    fn place_block(&self, mut chunk: usize, mut block: usize, bytes: &[u8], out: &mut [u8]) {
        // For each axis from the last: where the block starts, and how much of it is real.
        let mut spans = Vec::with_capacity(self.axes.len());
        for axis in self.axes.iter().rev() {
            let corner = chunk % axis.chunks() * axis.chunk;
            let start = corner + block % axis.blocks() * axis.block;
            let end = (start + axis.block).min(corner + axis.chunk).min(axis.length);
            if start >= end {
                return;
            }
            spans.push((axis, start, end - start));
            (chunk, block) = (chunk / axis.chunks(), block / axis.blocks());
        }
        let (row, outer) = (spans[0].2 * self.width, &spans[1..]);
        for mut index in 0..outer.iter().map(|&(_, _, count)| count).product() {
            let (last, start, _) = spans[0];
            let (mut source, mut target) = (0, start);
            let (mut source_stride, mut target_stride) = (last.block, last.length);
            for &(axis, start, count) in outer {
                source += index % count * source_stride;
                target += (start + index % count) * target_stride;
                (source_stride, target_stride) = (source_stride * axis.block, target_stride * axis.length);
                index /= count;
            }
            out[target * self.width..][..row].copy_from_slice(&bytes[source * self.width..][..row]);
        }
    }
}
