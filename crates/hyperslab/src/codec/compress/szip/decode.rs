//! Reads one scanline of Rice-coded blocks.

use super::{Coding, LARGEST_BLOCK, REST_OF_SEGMENT, SEGMENT};
use crate::Result;
use crate::codec::bits::BitReader;

/// The samples whose prediction is undone together.
const STRETCH: usize = 32;

/// Decodes the first `count` samples, at least one, of a line as long as `samples`.
pub fn line(coding: Coding, reader: &mut BitReader, count: usize, samples: &mut [u32]) -> Result<()> {
    let (mut position, mut highs) = (0, [0; LARGEST_BLOCK as usize]);
    while position < count {
        position += blocks(coding, reader, position / coding.block, &mut samples[position..], &mut highs)?;
    }
    if coding.predicts {
        undo_prediction(coding.largest(), &mut samples[..count]);
    }
    Ok(())
}

/// Decodes block `index`, or a run of zero blocks from there, and gives the number of samples.
fn blocks(
    coding: Coding,
    reader: &mut BitReader,
    index: usize,
    rest: &mut [u32],
    highs: &mut [u32],
) -> Result<usize> {
    let option = reader.read(coding.option_bits())?;
    let paired = option == 0 && reader.read(1)? == 1;
    let first = usize::from(coding.predicts && index == 0);
    if first == 1 {
        rest[0] = reader.read(coding.bits)? as u32;
    }
    let block = &mut rest[first..coding.block];
    match option {
        0 if paired => pairs(coding, reader, block)?,
        0 => {
            let length = zero_run(reader, index, rest.len() / coding.block)? * coding.block;
            rest[first..length].fill(0);
            return Ok(length);
        }
        _ if option == coding.uncompressed_option() => reader.read_many(coding.bits, block)?,
        _ => split_samples(coding, reader, option as u32 - 1, block, highs)?,
    }
    Ok(coding.block)
}

fn zero_run(reader: &mut BitReader, index: usize, left: usize) -> Result<usize> {
    let blocks = match reader.read_unary()? {
        REST_OF_SEGMENT => left.min(SEGMENT - index % SEGMENT) as u64,
        short @ ..REST_OF_SEGMENT => short + 1,
        long => long,
    };
    ensure!(blocks <= left as u64, Corrupt, "a run of zeros passes the end of its scanline");
    Ok(blocks as usize)
}

/// The high parts of all samples in unary, then the `low` bits of each.
fn split_samples(
    coding: Coding,
    reader: &mut BitReader,
    low: u32,
    block: &mut [u32],
    highs: &mut [u32],
) -> Result<()> {
    let highs = &mut highs[..block.len()];
    reader.read_many_unary(highs)?;
    check_range(coding, u64::from(highs.iter().fold(0, |seen, high| seen | high)) << low)?;
    reader.read_many(low, block)?;
    block.iter_mut().zip(highs).for_each(|(sample, high)| *sample |= *high << low);
    Ok(())
}

/// Each unary number counts along the diagonals of a table of pairs. A reference sample takes the
/// place of the first half of the first pair.
fn pairs(coding: Coding, reader: &mut BitReader, block: &mut [u32]) -> Result<()> {
    for pair in block.rchunks_mut(2).rev() {
        let code = reader.read_unary()?;
        let sum = ((8 * code + 1).isqrt() - 1) / 2;
        let second = code - sum * (sum + 1) / 2;
        check_range(coding, second.max(sum - second))?;
        pair.copy_from_slice(&[(sum - second) as u32, second as u32][2 - pair.len()..]);
    }
    Ok(())
}

fn check_range(coding: Coding, value: u64) -> Result<()> {
    ensure!(value <= coding.largest().into(), Corrupt, "a sample has more than {} bits", coding.bits);
    Ok(())
}

/// Codes alternate below and above the sample before, until one side runs out of range.
fn undo_prediction(largest: u32, samples: &mut [u32]) {
    let difference = |code: u32| code >> 1 ^ (code & 1).wrapping_neg();
    let mut previous = samples[0];
    for stretch in samples[1..].chunks_mut(STRETCH) {
        // Where all the steps together cannot reach the end of the range, none needs checking.
        let reach: u64 = stretch.iter().map(|&code| u64::from(code - code / 2)).sum();
        if reach <= previous.min(largest.wrapping_sub(previous)).into() {
            for sample in stretch {
                previous = previous.wrapping_add(difference(*sample));
                *sample = previous;
            }
            continue;
        }
        for sample in stretch {
            let flip = if previous > largest / 2 { largest } else { 0 };
            let fits = sample.div_ceil(2) <= previous ^ flip;
            previous = if fits { previous.wrapping_add(difference(*sample)) } else { *sample ^ flip };
            *sample = previous;
        }
    }
}
