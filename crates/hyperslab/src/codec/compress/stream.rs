//! Runs streaming compressors over whole chunks.

use std::io::Read;

use crate::Result;
use crate::codec::input::damaged;
use crate::codec::overflow;

/// Reads to the very end, where the checksum lies, and returns the decoded length.
pub fn drain(mut decoder: impl Read, out: &mut [u8]) -> Result<usize> {
    let mut read = |buffer: &mut [u8]| decoder.read(buffer).map_err(damaged);
    let mut length = 0;
    while length < out.len() {
        match read(&mut out[length..])? {
            0 => return Ok(length),
            count => length += count,
        }
    }
    if read(&mut [0])? == 0 { Ok(length) } else { Err(overflow()) }
}

/// Replaces the contents of `out` with all that `encoder` gives.
pub fn collect(mut encoder: impl Read, out: &mut Vec<u8>) -> Result<()> {
    out.clear();
    encoder.read_to_end(out)?;
    Ok(())
}
