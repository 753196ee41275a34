//! Decodes one blosc chunk: the header, a table of where blocks start, then each block's streams.

use std::ops::Range;

use super::filter::Filter;
use super::header::{COPIED, Header};
use crate::Result;
use crate::codec::compress::side_by_side::decode_blocks;
use crate::codec::input::Input;
use crate::codec::scratch::Scratch;
use crate::codec::{Arrangement, room};

const ZEROS: u8 = 1;
const NANS: u8 = 2;
const REPEATED: u8 = 3;
const UNINITIALISED: u8 = 4;

pub struct Chunk<'a> {
    header: Header,
    bytes: &'a [u8],
    /// Blocks outside these decoded bytes are passed over.
    pub needed: Range<usize>,
}

impl<'a> Chunk<'a> {
    /// Bytes may follow the chunk.
    pub fn parse(stored: &'a [u8]) -> Result<Self> {
        let header = Header::parse(stored)?;
        Ok(Self { bytes: Input(stored).take(header.stored_size)?, header, needed: 0..usize::MAX })
    }

    pub fn decoded_size(&self) -> usize {
        self.header.decoded_size
    }

    /// Drops a closing unshuffle of `width`-byte elements, and says how that leaves the output.
    pub fn defer_shuffle(&mut self, width: usize) -> Arrangement {
        let header = &mut self.header;
        let deferrable = header.special == 0
            && header.flags & COPIED == 0
            && header.filters.first() == Some(&Filter::Shuffle { width })
            && header.block_size.is_multiple_of(width);
        if !deferrable {
            return Arrangement::Elements;
        }
        header.filters.remove(0);
        Arrangement::Planes { block: header.block_size.min(header.decoded_size) / width }
    }

    pub fn decode(&self, out: &mut [u8]) -> Result<usize> {
        let header = &self.header;
        let out = room(out, header.decoded_size)?;
        let mut body = Input::at(self.bytes, header.size)?;
        if header.special != 0 {
            fill_special(header.special, header.width, body.0, out)?;
        } else if header.flags & COPIED != 0 {
            ensure!(body.0.len() == out.len(), Corrupt, "an uncompressed chunk has the wrong size");
            out.copy_from_slice(body.0);
        } else {
            ensure!(header.block_size > 0, Corrupt, "the header's block size is zero");
            let block_size = header.block_size;
            let starts = body.take(out.len().div_ceil(block_size).saturating_mul(4))?;
            let stored = |number: usize| Input::at(self.bytes, Input(&starts[4 * number..]).size_le()?);
            // With the delta filter, the other blocks are stored as their difference from the first.
            let leading = usize::from(header.filters.contains(&Filter::Delta) && !out.is_empty());
            let (first, others) = out.split_at_mut((leading * block_size).min(out.len()));
            if leading > 0 {
                self.decode_block(stored(0)?, &[], first)?;
            }
            decode_blocks(others, block_size, &|number, block| {
                let start = (leading + number) * block_size;
                let is_needed = start < self.needed.end && start + block.len() > self.needed.start;
                if is_needed { self.decode_block(stored(leading + number)?, first, block) } else { Ok(()) }
            })?;
        }
        Ok(out.len())
    }

    fn decode_block(&self, input: Input, earlier: &[u8], out: &mut [u8]) -> Result<()> {
        let Some((first, later)) = self.header.filters.split_first() else {
            return self.decode_streams(input, out);
        };
        let mut filtered = Scratch::new(out.len())?;
        self.decode_streams(input, &mut filtered)?;
        for filter in later.iter().rev() {
            let mut next = Scratch::new(out.len())?;
            filter.undo(&filtered, self.header.width, earlier, &mut next)?;
            filtered = next;
        }
        first.undo(&filtered, self.header.width, earlier, out)
    }

    fn decode_streams(&self, mut input: Input, out: &mut [u8]) -> Result<()> {
        let (compressor, streams) = (self.header.compressor()?, self.header.streams(out.len()));
        ensure!(out.len().is_multiple_of(streams), Corrupt, "a split block does not hold whole elements");
        for stream in out.chunks_mut(out.len() / streams) {
            // Blosc 2 stores a run of one byte as that byte negated, and then a token unless it is 0.
            match i32::from_le_bytes(input.array()?) {
                size @ 1.. => compressor.read_or_copy(input.take(size as usize)?, stream)?,
                0 if self.header.blosc2 => stream.fill(0),
                byte @ -255..0 if self.header.blosc2 && input.byte()? & 1 == 1 => stream.fill(-byte as u8),
                size => bail!(Corrupt, "a stream has the size {size}"),
            }
        }
        Ok(())
    }
}

/// Expands a chunk that blosc 2 stores as a code, and perhaps one `value`.
pub fn fill_special(code: u8, width: usize, value: &[u8], out: &mut [u8]) -> Result<()> {
    let value: &[u8] = match (code, width) {
        (ZEROS | UNINITIALISED, _) => &[0],
        (NANS, 4) => &f32::NAN.to_le_bytes(),
        (NANS, 8) => &f64::NAN.to_le_bytes(),
        (REPEATED, _) if !value.is_empty() => value,
        _ => bail!(Corrupt, "a chunk has the unknown special code {code}"),
    };
    ensure!(out.len().is_multiple_of(value.len()), Corrupt, "a repeated value does not fill its chunk");
    out.iter_mut().zip(value.iter().cycle()).for_each(|(byte, value)| *byte = *value);
    Ok(())
}
