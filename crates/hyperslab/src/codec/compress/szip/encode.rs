//! Writes one scanline, each block in its shortest form.

use super::{Coding, REST_OF_SEGMENT, SEGMENT};
use crate::codec::bits::BitWriter;

enum Form {
    Pairs,
    Split { low: u32 },
    Uncompressed,
}

/// `samples` is whole blocks, and is left scrambled.
pub fn line(coding: Coding, samples: &mut [u32], writer: &mut BitWriter) {
    let mut reference = coding.predicts.then(|| predict(coding.largest(), samples));
    for mut segment in samples.chunks(SEGMENT * coding.block) {
        while !segment.is_empty() {
            let zero_blocks = segment.iter().take_while(|&&code| code == 0).count() / coding.block;
            let (blocks, rest) = segment.split_at(zero_blocks.max(1) * coding.block);
            match zero_blocks as u64 {
                0 => block(coding, blocks, reference.take(), writer),
                count => zero_run(coding, count, rest.is_empty(), reference.take(), writer),
            }
            segment = rest;
        }
    }
}

/// Replaces each sample by the code of its difference from the one before. The first becomes zero,
/// and is returned.
fn predict(largest: u32, samples: &mut [u32]) -> u32 {
    let reference = samples[0];
    let mut previous = reference;
    for sample in samples {
        let (value, leeway) = (*sample, previous.min(largest - previous));
        *sample = match value.abs_diff(previous) {
            distance if distance > leeway => leeway + distance,
            distance => 2 * distance - u32::from(value < previous),
        };
        previous = value;
    }
    reference
}

fn start(coding: Coding, option: u64, extra_bits: u32, reference: Option<u32>, writer: &mut BitWriter) {
    writer.write(option, coding.option_bits() + extra_bits);
    if let Some(reference) = reference {
        writer.write(reference.into(), coding.bits);
    }
}

fn zero_run(coding: Coding, count: u64, ends_segment: bool, reference: Option<u32>, writer: &mut BitWriter) {
    start(coding, 0, 1, reference, writer);
    writer.write_unary(match count {
        ..=REST_OF_SEGMENT => count - 1,
        _ if ends_segment => REST_OF_SEGMENT,
        _ => count,
    });
}

fn block(coding: Coding, block: &[u32], reference: Option<u32>, writer: &mut BitWriter) {
    let coded = &block[usize::from(reference.is_some())..];
    let codes = || coded.iter().map(|&code| u64::from(code));
    match shortest_form(coding, block, coded) {
        Form::Pairs => {
            start(coding, 1, 1, reference, writer);
            pair_codes(block).for_each(|code| writer.write_unary(code));
        }
        Form::Split { low } => {
            start(coding, u64::from(low) + 1, 0, reference, writer);
            codes().for_each(|code| writer.write_unary(code >> low));
            codes().for_each(|code| writer.write(code, low));
        }
        Form::Uncompressed => {
            start(coding, coding.uncompressed_option(), 0, reference, writer);
            codes().for_each(|code| writer.write(code, coding.bits));
        }
    }
}

fn shortest_form(coding: Coding, block: &[u32], coded: &[u32]) -> Form {
    /// Decoders look pairs up in a table that ends with this code.
    const LARGEST_PAIR_CODE: u64 = 90;
    let count = coded.len() as u64;
    let mut best = (count * u64::from(coding.bits), Form::Uncompressed);
    let mut previous = u64::MAX;
    for low in 0..coding.uncompressed_option() as u32 - 1 {
        let size = count * u64::from(low + 1) + coded.iter().map(|&code| u64::from(code >> low)).sum::<u64>();
        if size >= previous {
            break;
        }
        previous = size;
        if size < best.0 {
            best = (size, Form::Split { low });
        }
    }
    let pairs_pay = pair_codes(block).all(|code| code <= LARGEST_PAIR_CODE)
        && 1 + pair_codes(block).map(|code| code + 1).sum::<u64>() < best.0;
    if pairs_pay { Form::Pairs } else { best.1 }
}

fn pair_codes(block: &[u32]) -> impl Iterator<Item = u64> {
    block.as_chunks().0.iter().map(|&[first, second]| {
        let sum = u64::from(first) + u64::from(second);
        sum.saturating_mul(sum + 1) / 2 + u64::from(second)
    })
}
