//! Filters that store a chunk unchanged beside a 32-bit little-endian checksum.

mod fletcher;
mod jenkins;

use super::{Codec, copy_into};
use crate::Result;

pub use jenkins::lookup3;

const WIDTH: usize = 4;

/// Which side of the data a checksum lies on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Location {
    Start,
    End,
}

#[derive(Debug)]
enum Algorithm {
    Adler32,
    Crc32,
    Crc32c,
    Fletcher32,
    Lookup3 { seed: u32, prefix: Vec<u8> },
}

/// Verifies on reading, and adds on writing.
#[derive(Debug)]
pub struct Checksum {
    algorithm: Algorithm,
    location: Location,
}

impl Checksum {
    pub fn adler32(location: Location) -> Self {
        Self { algorithm: Algorithm::Adler32, location }
    }

    pub fn crc32(location: Location) -> Self {
        Self { algorithm: Algorithm::Crc32, location }
    }

    pub fn crc32c(location: Location) -> Self {
        Self { algorithm: Algorithm::Crc32c, location }
    }

    pub fn fletcher32() -> Self {
        Self { algorithm: Algorithm::Fletcher32, location: Location::End }
    }

    /// numcodecs' `jenkins_lookup3`. The hash covers `prefix`, which is not stored, then the data.
    pub fn jenkins_lookup3(seed: u32, prefix: Vec<u8>) -> Self {
        Self { algorithm: Algorithm::Lookup3 { seed, prefix }, location: Location::End }
    }

    fn compute(&self, data: &[u8]) -> u32 {
        match &self.algorithm {
            Algorithm::Adler32 => libdeflater::adler32(data),
            Algorithm::Crc32 => libdeflater::crc32(data),
            Algorithm::Crc32c => crc32c::crc32c(data),
            Algorithm::Fletcher32 => fletcher::fletcher32(data),
            Algorithm::Lookup3 { seed, prefix } if prefix.is_empty() => jenkins::seeded(data, *seed),
            Algorithm::Lookup3 { seed, prefix } => jenkins::seeded(&[prefix, data].concat(), *seed),
        }
    }

    fn verify<'a>(&self, stored: &'a [u8]) -> Result<&'a [u8]> {
        let parts = match self.location {
            Location::Start => stored.split_first_chunk::<WIDTH>(),
            Location::End => stored.split_last_chunk().map(|(data, sum)| (sum, data)),
        };
        let Some((&sum, data)) = parts else { bail!(Corrupt, "the data is too short to have a checksum") };
        let (recorded, computed) = (u32::from_le_bytes(sum), self.compute(data));
        // Before version 1.6.3, libhdf5 on little-endian machines swapped the bytes of each half.
        let historic = matches!(self.algorithm, Algorithm::Fletcher32)
            && recorded == computed.swap_bytes().rotate_left(16);
        ensure!(
            recorded == computed || historic,
            Corrupt,
            "the data fails its checksum (stored {recorded:08x}, computed {computed:08x})"
        );
        Ok(data)
    }
}

impl Codec for Checksum {
    fn name(&self) -> String {
        match self.algorithm {
            Algorithm::Adler32 => "adler32",
            Algorithm::Crc32 => "crc32",
            Algorithm::Crc32c => "crc32c",
            Algorithm::Fletcher32 => "fletcher32",
            Algorithm::Lookup3 { .. } => "jenkins_lookup3",
        }
        .into()
    }

    fn as_numcodecs(&self) -> Option<serde_json::Value> {
        matches!(self.algorithm, Algorithm::Fletcher32).then(|| serde_json::json!({"id": "fletcher32"}))
    }

    fn decode(&self, stored: &[u8], out: &mut [u8]) -> Result<usize> {
        copy_into(self.verify(stored)?, out)
    }

    fn can_encode(&self) -> bool {
        true
    }

    fn encode(&self, decoded: &[u8], out: &mut Vec<u8>) -> Result<()> {
        let sum = self.compute(decoded).to_le_bytes();
        let parts = match self.location {
            Location::Start => [&sum, decoded],
            Location::End => [decoded, &sum],
        };
        out.clear();
        out.reserve(decoded.len() + WIDTH);
        parts.iter().for_each(|part| out.extend_from_slice(part));
        Ok(())
    }

    fn stored_size(&self, decoded: usize) -> Option<usize> {
        decoded.checked_add(WIDTH)
    }

    fn strip<'a>(&self, stored: &'a [u8]) -> Result<Option<&'a [u8]>> {
        self.verify(stored).map(Some)
    }
}
