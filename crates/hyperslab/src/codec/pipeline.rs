//! The filters of an array, applied to one chunk at a time.

use crate::Result;

/// How the bytes of a decoded chunk lie.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arrangement {
    /// One element after another.
    Elements,
    /// Still shuffled. Each `block` elements (fewer in the last block) form their own byte planes.
    Planes { block: usize },
}

/// Filters in the order in which a writer applies them.
#[derive(Clone, Debug, Default)]
pub struct Pipeline {}

impl Pipeline {
    pub fn is_empty(&self) -> bool {
        true
    }

    /// Whether every filter is absent or has its bit set in `skipped`.
    pub fn skips_all(&self, _skipped: u32) -> bool {
        true
    }

    /// The stored size of `decoded` bytes, where it does not depend on their values.
    pub fn stored_size(&self, decoded: usize) -> Option<usize> {
        Some(decoded)
    }

    /// Decodes a chunk that must fill `out` exactly. Bit `i` of `skipped` passes over filter `i`.
    pub fn decode(&self, _stored: &[u8], _skipped: u32, _out: &mut [u8]) -> Result<()> {
        bail!(Unsupported, "filters")
    }

    /// As [`Self::decode`], but a closing unshuffle of `width`-byte elements may be left to the
    /// caller, who fuses it with the copy into the result.
    pub fn decode_deferring(
        &self,
        stored: &[u8],
        skipped: u32,
        _width: usize,
        out: &mut [u8],
    ) -> Result<Arrangement> {
        self.decode(stored, skipped, out).map(|()| Arrangement::Elements)
    }

    /// Whether [`Self::decode_deferring`] is likely to leave planes.
    pub fn defers_shuffle(&self, _skipped: u32, _width: usize) -> bool {
        false
    }

    /// Decodes a chunk whose size is not known in advance, and is at most `limit`.
    pub fn decode_unsized(&self, _stored: &[u8], _limit: usize) -> Result<Vec<u8>> {
        bail!(Unsupported, "filters")
    }

    /// Fails, naming the filter, unless every filter can encode.
    pub fn check_encodable(&self) -> Result<()> {
        Ok(())
    }

    /// Replaces the contents of `out` with the stored form of a chunk.
    pub fn encode(&self, _decoded: &[u8], _out: &mut Vec<u8>) -> Result<()> {
        bail!(Unsupported, "filters")
    }

    /// The filters as users know them, such as `["shuffle", "deflate:4"]`.
    pub fn names(&self) -> Vec<String> {
        Vec::new()
    }

    /// Whether chunks stored under `other` decode to the same bytes under this pipeline.
    pub fn reads_same_as(&self, _other: &Self) -> bool {
        true
    }
}
