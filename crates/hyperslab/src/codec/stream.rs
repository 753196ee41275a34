//! Drains a streaming decompressor into a buffer of fixed size.

use std::io::Read;

use super::overflow;
use crate::Result;

/// Reads to the very end, where the checksum lies, and returns the decoded length.
pub fn drain(mut decoder: impl Read, out: &mut [u8]) -> Result<usize> {
    let mut read = |buffer: &mut [u8]| {
        decoder.read(buffer).map_err(|cause| error!(Corrupt, "the compressed data is damaged ({cause})"))
    };
    let mut length = 0;
    while length < out.len() {
        match read(&mut out[length..])? {
            0 => return Ok(length),
            count => length += count,
        }
    }
    if read(&mut [0])? == 0 { Ok(length) } else { Err(overflow()) }
}
