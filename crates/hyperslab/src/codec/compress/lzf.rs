//! h5py's LZF filter: a bare stream, with no size or checksum.

use super::fastlz::{self, Dialect};
use crate::Result;
use crate::codec::Codec;

#[derive(Debug)]
pub struct Lzf;

impl Codec for Lzf {
    fn name(&self) -> String {
        "lzf".into()
    }

    fn decode(&self, stored: &[u8], out: &mut [u8]) -> Result<usize> {
        fastlz::decompress(Dialect::Lzf, stored, out)
    }

    fn can_encode(&self) -> bool {
        true
    }

    fn encode(&self, decoded: &[u8], out: &mut Vec<u8>) -> Result<()> {
        fastlz::compress(Dialect::Lzf, decoded, out);
        Ok(())
    }
}
