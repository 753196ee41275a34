//! Deflate in its zlib and gzip wrappers, a whole chunk at a time through libdeflate.

use std::cell::RefCell;

use libdeflater::{CompressionLvl, Compressor, DecompressionError, Decompressor};

use super::inflater::Inflater;
use super::stream;
use crate::Result;
use crate::codec::{Codec, Opening, Scratch, overflow, room};

const DEFAULT_LEVEL: i32 = 6;
const HIGHEST_LEVEL: i32 = 9;
/// For each of zlib's levels, libdeflate's quickest one whose output is as small, to about 1%, on
/// numeric arrays with and without shuffle.
const EFFORTS: [i32; HIGHEST_LEVEL as usize + 1] = [0, 2, 2, 2, 3, 5, 6, 7, 8, 9];
const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];
/// Near the end of either buffer libdeflate copies matches byte by byte, and shuffled numbers end in
/// long ones. So buffers up to these sizes are swapped for copies that are `SLACK` bytes longer.
const SMALL_INPUT: usize = 64 << 10;
const SMALL_OUTPUT: usize = 16 << 10;
const SLACK: usize = 384;

thread_local! {
    static DECOMPRESSOR: RefCell<Decompressor> = RefCell::new(Decompressor::new());
    static COMPRESSOR: RefCell<Option<(i32, Compressor)>> = const { RefCell::new(None) };
}

#[derive(Clone, Copy, Debug)]
enum Wrapper {
    Zlib,
    Gzip,
}

/// Levels are zlib's: 0 to 9, and negative for the default.
#[derive(Debug)]
pub struct Deflate {
    wrapper: Wrapper,
    level: i32,
}

impl Deflate {
    /// HDF's `deflate`, and numcodecs' `zlib`.
    pub fn zlib(level: i32) -> Self {
        Self::new(Wrapper::Zlib, level)
    }

    pub fn gzip(level: i32) -> Self {
        Self::new(Wrapper::Gzip, level)
    }

    fn new(wrapper: Wrapper, level: i32) -> Self {
        Self { wrapper, level: if level < 0 { DEFAULT_LEVEL } else { level.min(HIGHEST_LEVEL) } }
    }

    /// Decodes the first stream, whatever follows it.
    fn inflate(&self, stored: &[u8], out: &mut [u8]) -> Result<usize> {
        DECOMPRESSOR
            .with_borrow_mut(|decompressor| match self.wrapper {
                Wrapper::Zlib => decompressor.zlib_decompress(stored, out),
                Wrapper::Gzip => decompressor.gzip_decompress(stored, out),
            })
            .map_err(|cause| match cause {
                DecompressionError::InsufficientSpace => overflow(),
                DecompressionError::BadData => {
                    error!(Corrupt, "the compressed data is damaged, or fails its checksum")
                }
            })
    }

    fn inflate_with_slack(&self, stored: &[u8], out: &mut [u8]) -> Result<usize> {
        if stored.len() > SMALL_INPUT {
            return self.inflate(stored, out);
        }
        let output_len = if out.len() <= SMALL_OUTPUT { out.len() + SLACK } else { 0 };
        let mut scratch = Scratch::new(stored.len() + SLACK + output_len)?;
        let (input, output) = scratch.split_at_mut(stored.len() + SLACK);
        input[..stored.len()].copy_from_slice(stored);
        input[stored.len()..].fill(0);
        if output.is_empty() {
            return self.inflate(input, out);
        }
        let length = self.inflate(input, output)?;
        room(out, length)?.copy_from_slice(&output[..length]);
        Ok(length)
    }
}

impl Codec for Deflate {
    fn name(&self) -> String {
        format!("{}:{}", self.decoding_key(), self.level)
    }

    fn as_numcodecs(&self) -> Option<serde_json::Value> {
        matches!(self.wrapper, Wrapper::Zlib).then(|| serde_json::json!({"id": "zlib", "level": self.level}))
    }

    fn decode(&self, stored: &[u8], out: &mut [u8]) -> Result<usize> {
        let length = self.inflate_with_slack(stored, out)?;
        match self.wrapper {
            Wrapper::Gzip if may_have_second_member(stored, length) => {
                stream::drain(flate2::bufread::MultiGzDecoder::new(stored), out)
            }
            _ => Ok(length),
        }
    }

    fn can_encode(&self) -> bool {
        true
    }

    fn encode(&self, decoded: &[u8], out: &mut Vec<u8>) -> Result<()> {
        let effort = EFFORTS[self.level as usize];
        let mut compressor = match COMPRESSOR.take() {
            Some((level, compressor)) if level == effort => compressor,
            _ => Compressor::new(CompressionLvl::new(effort).unwrap_or_default()),
        };
        out.resize(compressor.gzip_compress_bound(decoded.len()), 0);
        let length = match self.wrapper {
            Wrapper::Zlib => compressor.zlib_compress(decoded, out),
            Wrapper::Gzip => compressor.gzip_compress(decoded, out),
        };
        COMPRESSOR.set(Some((effort, compressor)));
        out.truncate(length.map_err(|cause| error!(Limit, "{cause}"))?);
        Ok(())
    }

    fn resumable(&self, _head: &[u8], _len: usize) -> Result<Option<Opening>> {
        Ok(matches!(self.wrapper, Wrapper::Zlib).then(Inflater::opening))
    }

    fn decoding_key(&self) -> String {
        match self.wrapper {
            Wrapper::Zlib => "deflate".into(),
            Wrapper::Gzip => "gzip".into(),
        }
    }
}

/// libdeflate stops after one member. That member ends with its length, and another would start
/// with the magic number.
fn may_have_second_member(stored: &[u8], first_length: usize) -> bool {
    let [a, b, c, d] = (first_length as u32).to_le_bytes();
    memchr::memmem::find(stored, &[a, b, c, d, GZIP_MAGIC[0], GZIP_MAGIC[1]]).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slack_changes_neither_values_nor_refusals() {
        let mut random = fastrand::Rng::with_seed(1);
        for len in [1, 300, 4096, SMALL_OUTPUT, SMALL_OUTPUT + 1, 3 * SMALL_INPUT] {
            let mut data = vec![7; len];
            random.fill(&mut data[..len / 2]);
            for codec in [Deflate::zlib(4), Deflate::gzip(4)] {
                let mut stored = Vec::new();
                codec.encode(&data, &mut stored).unwrap();
                for (cut, room) in [(0, len), (0, len + 9), (0, len - 1), (9, len)] {
                    let stored = &stored[..stored.len() - cut];
                    let (mut fast, mut plain) = (vec![0; room], vec![0; room]);
                    let length = codec.inflate_with_slack(stored, &mut fast).ok();
                    assert_eq!(length, codec.inflate(stored, &mut plain).ok());
                    assert_eq!(length.is_some(), cut == 0 && room >= len);
                    assert!(length.is_none_or(|length| fast[..length] == data));
                }
            }
        }
    }
}
