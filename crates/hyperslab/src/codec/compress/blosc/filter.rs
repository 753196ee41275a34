//! What blosc does to each block before it compresses it, undone.

use crate::Result;
use crate::codec::compress::bitshuffle::{GROUP, unshuffle_bits};
use crate::codec::planes::unshuffle;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Filter {
    Shuffle {
        width: usize,
    },
    /// Blosc 1 leaves a whole block alone unless its elements come in eights.
    BitShuffle {
        whole_groups_only: bool,
    },
    /// Exclusive or: with the element before in the first block, and with the first block after it.
    Delta,
    /// Differences between neighbouring bytes within each plane.
    ByteDelta {
        planes: usize,
    },
}

impl Filter {
    /// `None` for an empty slot, and for the filters that only clear low bits.
    pub fn from_code(code: u8, argument: u8, width: usize) -> Result<Option<Self>> {
        let width = if argument == 0 { width } else { argument.into() };
        Ok(Some(match code {
            0 | 4 | 36 => return Ok(None),
            1 => Self::Shuffle { width },
            2 => Self::BitShuffle { whole_groups_only: false },
            3 => Self::Delta,
            35 => Self::ByteDelta { planes: width },
            _ => bail!(Unsupported, "blosc2's filter {code} is not supported"),
        }))
    }

    /// `earlier` is the first block, decoded, unless this is it.
    pub fn undo(self, source: &[u8], width: usize, earlier: &[u8], out: &mut [u8]) -> Result<()> {
        match self {
            Self::Shuffle { width } => unshuffle(source, width, out),
            Self::BitShuffle { whole_groups_only: true } if !(source.len() / width).is_multiple_of(GROUP) => {
                out.copy_from_slice(source);
            }
            Self::BitShuffle { .. } => unshuffle_bits(source, width, out)?,
            Self::Delta => {
                out.copy_from_slice(source);
                undo_delta(width, earlier, out);
            }
            Self::ByteDelta { planes } => {
                out.copy_from_slice(source);
                let length = out.len() / planes;
                out.chunks_exact_mut(length.max(1)).take(planes).for_each(accumulate);
            }
        }
        Ok(())
    }
}

fn undo_delta(width: usize, earlier: &[u8], block: &mut [u8]) {
    let unit = match width {
        2 | 4 => width,
        _ if width.is_multiple_of(8) => 8,
        _ => 1,
    };
    let length = block.len() / unit * unit;
    if earlier.is_empty() {
        (unit..length).for_each(|index| block[index] ^= block[index - unit]);
    } else {
        block[..length].iter_mut().zip(earlier).for_each(|(byte, reference)| *byte ^= reference);
    }
}

fn accumulate(plane: &mut [u8]) {
    let mut sum = 0_u8;
    for byte in plane {
        sum = sum.wrapping_add(*byte);
        *byte = sum;
    }
}
