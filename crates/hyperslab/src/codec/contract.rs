//! What a codec promises. Only `name` and `decode` are required; the rest lets a pipeline write,
//! or spare a copy.

use std::fmt::Debug;
use std::ops::Range;

use super::Opening;
use crate::{Error, Result};

/// How the bytes of a decoded chunk lie.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arrangement {
    /// One element after another.
    Elements,
    /// Still shuffled. Each `block` elements (fewer in the last block) form their own byte planes.
    Planes { block: usize },
}

/// How much of a chunk's decoding a gather needs.
pub struct Wanted {
    /// It takes byte planes of elements of this width as well as it takes elements.
    pub planes: Option<usize>,
    /// It looks at no element outside these bytes. No checksum may go unverified for that.
    pub bytes: Range<usize>,
}

/// One reversible step between bytes and bytes.
pub trait Codec: Debug + Send + Sync {
    /// The filter as users know it, such as `deflate:4`.
    fn name(&self) -> String;

    /// Decodes into the start of `out` and returns the length. `out` holds stale bytes and may be
    /// longer than needed; if it is too short, the error is [`overflow`].
    fn decode(&self, stored: &[u8], out: &mut [u8]) -> Result<usize>;

    /// Fails if [`Self::decode`] would, whatever the bytes.
    fn check_decodable(&self) -> Result<()> {
        Ok(())
    }

    /// Whether [`Self::encode`] is implemented.
    fn can_encode(&self) -> bool {
        false
    }

    /// Replaces the contents of `out` with the stored form of `decoded`.
    fn encode(&self, _decoded: &[u8], _out: &mut Vec<u8>) -> Result<()> {
        bail!(Unsupported, "{} cannot be written", self.name())
    }

    /// About how much memory encoding so many bytes takes, besides its input and output.
    fn encoder_bytes(&self, _decoded: usize) -> usize {
        0
    }

    /// The stored size of `decoded` bytes, where it does not depend on their values.
    fn stored_size(&self, _decoded: usize) -> Option<usize> {
        None
    }

    /// The decoded size that `stored` announces: an unchecked hint for sizing a buffer.
    fn decoded_size(&self, _stored: &[u8]) -> Option<usize> {
        None
    }

    /// The decoded bytes, for a codec that stores them unchanged.
    fn strip<'a>(&self, _stored: &'a [u8]) -> Result<Option<&'a [u8]>> {
        Ok(None)
    }

    /// The element width, if decoding is an unshuffle of the whole chunk and nothing else.
    fn shuffle_width(&self) -> Option<usize> {
        None
    }

    /// Whether [`Self::decode_deferring`] is likely to leave planes.
    fn defers_shuffle(&self, _width: usize) -> bool {
        false
    }

    /// As [`Self::decode`], but it may leave undone what is not `wanted`.
    fn decode_deferring(
        &self,
        stored: &[u8],
        _wanted: &Wanted,
        out: &mut [u8],
    ) -> Result<(usize, Arrangement)> {
        Ok((self.decode(stored, out)?, Arrangement::Elements))
    }

    /// How to work piece by piece through one long stream, which starts with `head` and decodes to
    /// `len` bytes. `head` has 16 bytes, unless the stream is shorter.
    fn resumable(&self, _head: &[u8], _len: usize) -> Result<Option<Opening>> {
        Ok(None)
    }

    /// The same filter as numcodecs configures it, for those of HDF's filters that it has.
    /// Null stands for a filter that changes nothing.
    fn as_numcodecs(&self) -> Option<serde_json::Value> {
        None
    }

    /// Everything that decoding depends on: codecs with equal keys read each other's chunks.
    fn decoding_key(&self) -> String {
        format!("{self:?}")
    }
}

/// The error for output that needs more room. A pipeline that had to guess the size tries again.
pub fn overflow() -> Error {
    error!(Limit, "the data decodes to more bytes than expected")
}

/// The first `length` bytes of `out`, or [`overflow`].
pub fn room(out: &mut [u8], length: usize) -> Result<&mut [u8]> {
    out.get_mut(..length).ok_or_else(overflow)
}

/// Copies `bytes` to the start of `out` and returns their length.
pub fn copy_into(bytes: &[u8], out: &mut [u8]) -> Result<usize> {
    room(out, bytes.len())?.copy_from_slice(bytes);
    Ok(bytes.len())
}
