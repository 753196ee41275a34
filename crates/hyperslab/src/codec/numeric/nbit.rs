//! HDF5's n-bit filter: only the significant bits of each element, packed end to end.
//!
//! The parameters describe the element's type, recursively. Padding decodes as zeros, and what the
//! bits mean is left to the datatype.

use crate::Result;
use crate::codec::bits::{BitReader, BitWriter};
use crate::codec::{Codec, room};

const ATOMIC: usize = 1;
const ARRAY: usize = 2;
const COMPOUND: usize = 3;
const VERBATIM: usize = 4;
const DEEPEST_TYPE: usize = 64;

/// The significant bits within one byte of an element.
#[derive(Clone, Copy)]
struct Piece {
    byte: u32,
    shift: u8,
    bits: u8,
}

#[derive(Debug)]
pub struct Nbit {
    count: usize,
    width: usize,
    description: Vec<u32>,
}

impl Nbit {
    /// `None` where the parameters say that every bit is significant, and nothing was packed.
    pub fn new(parameters: &[u32]) -> Result<Option<Self>> {
        match *parameters {
            [_, (1..), ..] => Ok(None),
            [_, 0, count, _, width @ (1..), ..] => Ok(Some(Self {
                count: count as usize,
                width: width as usize,
                description: parameters[3..].to_vec(),
            })),
            _ => bail!(Corrupt, "the parameters describe no type"),
        }
    }

    /// Takes memory in proportion to an element, so it waits until one is known to exist.
    fn pieces(&self) -> Result<Vec<Piece>> {
        let mut parser = Parser { words: &self.description, pieces: Vec::new(), most: self.width };
        parser.datatype(0, self.width, 0)?;
        Ok(parser.pieces)
    }
}

impl Codec for Nbit {
    fn name(&self) -> String {
        "nbit".into()
    }

    fn decode(&self, stored: &[u8], out: &mut [u8]) -> Result<usize> {
        let out = room(out, self.count.max(1).saturating_mul(self.width))?;
        let (pieces, mut reader) = (self.pieces()?, BitReader::new(stored));
        out.fill(0);
        for element in out.chunks_mut(self.width) {
            for piece in &pieces {
                element[piece.byte as usize] = (reader.read(piece.bits.into())? as u8) << piece.shift;
            }
        }
        Ok(out.len())
    }

    fn can_encode(&self) -> bool {
        true
    }

    fn encode(&self, decoded: &[u8], out: &mut Vec<u8>) -> Result<()> {
        let expected = self.count.max(1).saturating_mul(self.width);
        ensure!(decoded.len() == expected, Corrupt, "the parameters do not match the size of a chunk");
        let pieces = self.pieces()?;
        out.clear();
        let mut writer = BitWriter::new(out);
        for element in decoded.chunks(self.width) {
            for piece in &pieces {
                writer.write((element[piece.byte as usize] >> piece.shift).into(), piece.bits.into());
            }
        }
        writer.finish();
        Ok(())
    }
}

/// Flattens a type into pieces, in the order in which they are stored.
struct Parser<'a> {
    words: &'a [u32],
    pieces: Vec<Piece>,
    /// No byte has two pieces.
    most: usize,
}

impl Parser<'_> {
    fn word(&mut self) -> Result<usize> {
        let word = self.words.split_off_first().ok_or_else(|| error!(Corrupt, "the parameters end early"))?;
        Ok(*word as usize)
    }

    /// Reads a type that lies at `start` and may reach to `end`, and gives its size.
    fn datatype(&mut self, start: usize, end: usize, depth: usize) -> Result<usize> {
        ensure!(depth < DEEPEST_TYPE, Corrupt, "the type is nested more than {DEEPEST_TYPE} deep");
        let (class, size) = (self.word()?, self.word()?);
        ensure!(size > 0 && size <= end.saturating_sub(start), Corrupt, "a member lies outside its type");
        match class {
            ATOMIC => self.atomic(start, size)?,
            ARRAY => {
                let first = self.pieces.len();
                let step = self.datatype(start, start + size, depth + 1)?;
                let base = first..self.pieces.len();
                for (repeat, index) in
                    (1..size / step).flat_map(|n| base.clone().map(move |index| (n, index)))
                {
                    let piece = self.pieces[index];
                    self.push(piece.byte as usize + repeat * step, piece.shift, piece.bits)?;
                }
            }
            COMPOUND => {
                for _ in 0..self.word()? {
                    let member = start.saturating_add(self.word()?);
                    self.datatype(member, start + size, depth + 1)?;
                }
            }
            VERBATIM => (start..start + size).try_for_each(|byte| self.push(byte, 0, 8))?,
            _ => bail!(Corrupt, "the parameters hold the unknown class {class}"),
        }
        Ok(size)
    }

    fn atomic(&mut self, start: usize, size: usize) -> Result<()> {
        let (big_endian, precision, low) = (self.word()? == 1, self.word()?, self.word()?);
        let high = low.saturating_add(precision);
        ensure!(precision > 0 && high.div_ceil(8) <= size, Corrupt, "a precision does not fit its type");
        for rank in (low / 8..high.div_ceil(8)).rev() {
            let (from, to) = (low.saturating_sub(8 * rank), (high - 8 * rank).min(8));
            self.push(
                start + if big_endian { size - 1 - rank } else { rank },
                from as u8,
                (to - from) as u8,
            )?;
        }
        Ok(())
    }

    fn push(&mut self, byte: usize, shift: u8, bits: u8) -> Result<()> {
        ensure!(self.pieces.len() < self.most, Corrupt, "the members of the type overlap");
        self.pieces.push(Piece { byte: byte as u32, shift, bits });
        Ok(())
    }
}
