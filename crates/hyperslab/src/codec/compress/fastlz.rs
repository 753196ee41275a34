//! LZF and BloscLZ, two dialects of one byte code.
//!
//! A control byte below 32 starts that many literals and one more. Any other holds three bits of a
//! match's length and the five high bits of its distance. BloscLZ adds matches of any length, and
//! a far distance behind the largest near one.

use crate::Result;
use crate::codec::input::Input;
use crate::codec::overflow;

const LONGEST_LITERAL: usize = 32;
const SHORTEST_MATCH: usize = 3;
/// The length code that announces further length bytes.
const EXTENDED: usize = 7;
/// The largest 13-bit distance code; a code is the distance less one.
const NEAR: usize = 8191;
/// A far match takes two more bytes, so a shorter one gains nothing.
const SHORTEST_FAR_MATCH: usize = 6;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    Lzf,
    BloscLz,
}

pub fn decompress(dialect: Dialect, stored: &[u8], out: &mut [u8]) -> Result<usize> {
    let mut input = Input(stored);
    let mut position = 0;
    while let Some(&control) = input.0.split_off_first() {
        // BloscLZ keeps a version in the top of its first byte.
        let versioned = position == 0 && dialect == Dialect::BloscLz;
        let control = usize::from(if versioned { control & 31 } else { control });
        position += if control < LONGEST_LITERAL {
            copy_literals(&mut input, control + 1, &mut out[position..])?
        } else {
            let (length, distance) = read_match(dialect, control, &mut input)?;
            copy_match(out, position, length, distance)?
        };
    }
    Ok(position)
}

#[inline]
fn copy_literals(input: &mut Input, length: usize, out: &mut [u8]) -> Result<usize> {
    // Copying a fixed length is quicker than an exact one. The excess is overwritten later.
    if let (Some(source), Some(target)) = (input.0.first_chunk::<LONGEST_LITERAL>(), out.first_chunk_mut()) {
        *target = *source;
        input.take(length)?;
    } else {
        out.get_mut(..length).ok_or_else(overflow)?.copy_from_slice(input.take(length)?);
    }
    Ok(length)
}

#[inline]
fn read_match(dialect: Dialect, control: usize, input: &mut Input) -> Result<(usize, usize)> {
    let mut length = (control >> 5) + SHORTEST_MATCH - 1;
    let mut extended = control >> 5 == EXTENDED;
    while extended {
        let more = input.byte()?;
        length = length.saturating_add(more.into());
        extended = more == u8::MAX && dialect == Dialect::BloscLz;
    }
    let mut code = (control & 31) << 8 | usize::from(input.byte()?);
    if code == NEAR && dialect == Dialect::BloscLz {
        code += input.size_be(2)?;
    }
    Ok((length, code + 1))
}

#[inline]
fn copy_match(out: &mut [u8], position: usize, length: usize, distance: usize) -> Result<usize> {
    const STRIDE: usize = 16;
    ensure!(distance <= position, Corrupt, "the compressed data refers to bytes before its start");
    let (start, left) = (position - distance, out.len() - position);
    if length > left {
        return Err(overflow());
    }
    if length <= distance.min(STRIDE) && left >= STRIDE {
        out.copy_within(start..start + STRIDE, position);
        return Ok(length);
    }
    // A match may overlap itself. Each pass doubles the pattern.
    let mut done = 0;
    while done < length {
        let count = (distance + done).min(length - done);
        out.copy_within(start..start + count, position + done);
        done += count;
    }
    Ok(length)
}

/// Replaces the contents of `out`. Takes the most recent match at each position.
pub fn compress(dialect: Dialect, data: &[u8], out: &mut Vec<u8>) {
    out.clear();
    let (farthest, longest) = match dialect {
        Dialect::Lzf => (NEAR + 1, SHORTEST_MATCH - 1 + EXTENDED + 255),
        Dialect::BloscLz => (NEAR + (1 << 16), usize::MAX),
    };
    // BloscLZ must end with a literal.
    let matchable = &data[..data.len().saturating_sub(usize::from(dialect == Dialect::BloscLz))];
    let mut recent = Recent::new(matchable, dialect);
    let (mut position, mut written) = (0, 0);
    while let Some(earlier) = recent.replace(position) {
        let distance = position - earlier;
        let length = if (1..=farthest).contains(&distance) {
            let pairs = matchable[earlier..].iter().zip(&matchable[position..]);
            pairs.take(longest).take_while(|(a, b)| a == b).count()
        } else {
            0
        };
        let far = distance > NEAR && dialect == Dialect::BloscLz;
        if length < if far { SHORTEST_FAR_MATCH } else { SHORTEST_MATCH } {
            position += 1;
            continue;
        }
        write_literals(&data[written..position], out);
        write_match(dialect, length, distance - 1, out);
        position += length;
        written = position;
        recent.replace(position - 2);
        recent.replace(position - 1);
    }
    write_literals(&data[written..], out);
}

/// Where each short sequence of bytes was last seen.
struct Recent<'a> {
    data: &'a [u8],
    positions: Vec<u32>,
    key_mask: u32,
}

impl<'a> Recent<'a> {
    fn new(data: &'a [u8], dialect: Dialect) -> Self {
        let slots = (data.len().clamp(128, 1 << 15) * 2).next_power_of_two();
        let key_mask = if dialect == Dialect::Lzf { 0x00ff_ffff } else { u32::MAX };
        Self { data, positions: vec![0; slots], key_mask }
    }

    /// Records `position`, and gives the one that it displaces; `None` near the end of the data.
    #[inline]
    fn replace(&mut self, position: usize) -> Option<usize> {
        let key = u32::from_le_bytes(*self.data.get(position..)?.first_chunk()?) & self.key_mask;
        let slot = (key.wrapping_mul(2_654_435_761) >> 16) as usize & (self.positions.len() - 1);
        Some(std::mem::replace(&mut self.positions[slot], position as u32) as usize)
    }
}

fn write_literals(literals: &[u8], out: &mut Vec<u8>) {
    for run in literals.chunks(LONGEST_LITERAL) {
        out.push(run.len() as u8 - 1);
        out.extend_from_slice(run);
    }
}

fn write_match(dialect: Dialect, length: usize, code: usize, out: &mut Vec<u8>) {
    let length = length + 1 - SHORTEST_MATCH;
    let near = code.min(NEAR);
    out.push((length.min(EXTENDED) << 5 | near >> 8) as u8);
    match (length.checked_sub(EXTENDED), dialect) {
        (None, _) => {}
        (Some(more), Dialect::Lzf) => out.push(more as u8),
        (Some(more), Dialect::BloscLz) => {
            out.resize(out.len() + more / 255, u8::MAX);
            out.push((more % 255) as u8);
        }
    }
    out.push(near as u8);
    if near == NEAR && dialect == Dialect::BloscLz {
        out.extend(((code - NEAR) as u16).to_be_bytes());
    }
}
