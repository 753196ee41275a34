//! The filters of an array, applied to one chunk at a time, in whatever order they come.
//!
//! The last step of decoding writes straight into the caller's buffer, and the steps before it
//! into scratch. A checksum is verified where it lies.

use std::sync::Arc;

use smallvec::SmallVec;

use super::scratch::Scratch;
use super::{Arrangement, Codec, Wanted, copy_into, overflow};
use crate::limits::MAX_FILTERS;
use crate::{Error, ErrorKind, Result};

/// The least room tried for output of unknown size, and the factor by which a guess grows.
const FIRST_GUESS: usize = 1 << 20;
const GROWTH: usize = 8;
/// Room for a compressor's headers and tables, however small its input.
const HEADER_ALLOWANCE: usize = 1 << 16;

/// Filters in the order in which a writer applies them.
#[derive(Clone, Debug, Default)]
pub struct Pipeline {
    codecs: Arc<[Arc<dyn Codec>]>,
}

type Steps<'a> = SmallVec<[&'a dyn Codec; 4]>;

/// What is known in advance of the size that a step decodes to.
#[derive(Clone, Copy)]
enum Size {
    Exactly(usize),
    AtMost(usize),
}

impl Size {
    fn bound(self) -> usize {
        let (Self::Exactly(bound) | Self::AtMost(bound)) = self;
        bound
    }

    fn with_slack(size: usize, slack: usize) -> Self {
        Self::AtMost(size.saturating_add(slack).saturating_add(HEADER_ALLOWANCE))
    }

    fn encoded_by(self, codec: &dyn Codec) -> Self {
        match (self, codec.stored_size(self.bound())) {
            (Self::Exactly(_), Some(size)) => Self::Exactly(size),
            (Self::Exactly(size), None) => Self::with_slack(size, size),
            // Less slack each time, so that a long chain cannot ask for exponential room.
            (Self::AtMost(bound), size) => Self::with_slack(size.unwrap_or(bound), bound / 8),
        }
    }
}

impl Pipeline {
    pub fn new(codecs: Vec<Arc<dyn Codec>>) -> Self {
        Self { codecs: codecs.into() }
    }

    pub fn is_empty(&self) -> bool {
        self.codecs.is_empty()
    }

    /// Whether every filter is absent or has its bit set in `skipped`.
    pub fn skips_all(&self, skipped: u32) -> bool {
        self.steps(skipped).next().is_none()
    }

    /// The stored size of `decoded` bytes, where it does not depend on their values.
    pub fn stored_size(&self, decoded: usize) -> Option<usize> {
        self.codecs.iter().try_fold(decoded, |size, codec| codec.stored_size(size))
    }

    /// Decodes a chunk that must fill `out` exactly. Bit `i` of `skipped` passes over filter `i`.
    pub fn decode(&self, stored: &[u8], skipped: u32, out: &mut [u8]) -> Result<()> {
        decode_steps(&self.steps(skipped).collect::<Steps>(), stored, None, out).map(drop)
    }

    /// As [`Self::decode`], but the closing step may leave undone what is not `wanted`. The caller
    /// then fuses an unshuffle with the copy into the result.
    pub fn decode_deferring(
        &self,
        stored: &[u8],
        skipped: u32,
        mut wanted: Wanted,
        out: &mut [u8],
    ) -> Result<Arrangement> {
        let steps: Steps = self.steps(skipped).collect();
        wanted.planes =
            wanted.planes.filter(|&width| width > 1 && !out.is_empty() && out.len().is_multiple_of(width));
        match (steps.split_first(), wanted.planes) {
            (Some((last, earlier)), Some(width)) if last.shuffle_width() == Some(width) => {
                decode_steps(earlier, stored, None, out)?;
                Ok(Arrangement::Planes { block: out.len() / width })
            }
            _ => decode_steps(&steps, stored, Some(&wanted), out),
        }
    }

    /// Whether [`Self::decode_deferring`] is likely to leave planes.
    pub fn defers_shuffle(&self, skipped: u32, width: usize) -> bool {
        let defers = |codec: &dyn Codec| codec.shuffle_width() == Some(width) || codec.defers_shuffle(width);
        width > 1 && self.steps(skipped).next().is_some_and(defers)
    }

    /// Decodes a chunk whose size is not known in advance, and is at most `limit`.
    pub fn decode_unsized(&self, stored: &[u8], limit: usize) -> Result<Vec<u8>> {
        let steps: Steps = self.steps(0).collect();
        with_decoded(&steps, stored, Size::AtMost(limit), &mut |decoded| {
            if decoded.len() <= limit { Ok(decoded.to_vec()) } else { Err(overflow()) }
        })
        .map_err(|error| match error.kind() {
            ErrorKind::Limit => error.at(format_args!("the limit for a chunk is {limit} bytes")),
            _ => error,
        })
    }

    /// Fails, naming the filter, if one that is not `skipped` cannot run.
    pub fn check_decodable(&self, skipped: u32) -> Result<()> {
        self.steps(skipped).try_for_each(Codec::check_decodable)
    }

    /// Fails, naming the filter, unless every filter can encode.
    pub fn check_encodable(&self) -> Result<()> {
        for codec in self.steps(0) {
            ensure!(codec.can_encode(), Unsupported, "writing with {} is not supported", codec.name());
        }
        Ok(())
    }

    /// Replaces the contents of `out` with the stored form of a chunk.
    pub fn encode(&self, decoded: &[u8], out: &mut Vec<u8>) -> Result<()> {
        let Some((last, earlier)) = self.codecs.split_last() else {
            decoded.clone_into(out);
            return Ok(());
        };
        let mut encoded: Option<Scratch> = None;
        for codec in earlier {
            let input = encoded.as_deref().unwrap_or(decoded);
            encoded = Some(Scratch::filled_by(|out| codec.encode(input, out)).map_err(named(&**codec))?);
        }
        last.encode(encoded.as_deref().unwrap_or(decoded), out).map_err(named(&**last))
    }

    /// About how much memory the encoders keep for a chunk of so many bytes.
    pub fn encoder_bytes(&self, decoded: usize) -> usize {
        self.steps(0).map(|codec| codec.encoder_bytes(decoded)).sum()
    }

    /// The filters as users know them, such as `["shuffle", "deflate:4"]`.
    pub fn names(&self) -> Vec<String> {
        self.steps(0).map(Codec::name).collect()
    }

    /// The filters as numcodecs configures them, for chunks that decode to `size` bytes.
    pub fn as_numcodecs(&self, size: usize) -> Result<Vec<serde_json::Value>> {
        let (mut size, mut configured) = (Some(size), Vec::new());
        for codec in self.steps(0) {
            // numcodecs' shuffle takes whole elements only.
            let fits = codec
                .shuffle_width()
                .is_none_or(|width| width == 1 || size.is_some_and(|size| size % width == 0));
            ensure!(
                fits,
                Unsupported,
                "numcodecs cannot undo a shuffle that follows a checksum or a compressor"
            );
            let same = codec.as_numcodecs();
            configured.push(
                same.ok_or_else(|| error!(Unsupported, "numcodecs has no codec for {}", codec.name()))?,
            );
            size = size.and_then(|size| codec.stored_size(size));
        }
        configured.retain(|codec| !codec.is_null());
        Ok(configured)
    }

    /// Whether chunks stored under `other` decode to the same bytes under this pipeline.
    pub fn reads_same_as(&self, other: &Self) -> bool {
        self.steps(0).map(Codec::decoding_key).eq(other.steps(0).map(Codec::decoding_key))
    }

    fn steps(&self, skipped: u32) -> impl Iterator<Item = &dyn Codec> {
        let applies = move |index: usize| index >= 32 || skipped >> index & 1 == 0;
        self.codecs.iter().enumerate().filter(move |(index, _)| applies(*index)).map(|(_, codec)| &**codec)
    }
}

/// Fills `out` exactly. The closing step may leave undone what is not `wanted`.
fn decode_steps(
    steps: &[&dyn Codec],
    stored: &[u8],
    wanted: Option<&Wanted>,
    out: &mut [u8],
) -> Result<Arrangement> {
    let expected = out.len();
    let decoded = match steps.split_first() {
        None if stored.len() == expected => copy_into(stored, out).map(|n| (n, Arrangement::Elements)),
        None => Ok((stored.len(), Arrangement::Elements)),
        Some((&closing, earlier)) => {
            with_decoded(earlier, stored, Size::Exactly(expected).encoded_by(closing), &mut |input| {
                match wanted {
                    Some(wanted) => closing.decode_deferring(input, wanted, out),
                    None => closing.decode(input, out).map(|length| (length, Arrangement::Elements)),
                }
                .map_err(named(closing))
            })
        }
    };
    // Output that passes a size which the metadata fixes is damage, not a limit of ours.
    let (length, arrangement) = decoded.map_err(|error| match error.kind() {
        ErrorKind::Limit => error.with_kind(ErrorKind::Corrupt),
        _ => error,
    })?;
    ensure!(length == expected, Corrupt, "the data decodes to {length} bytes, where {expected} are expected");
    Ok(arrangement)
}

/// Undoes `steps`, which were applied to bytes of `size`, and hands those bytes to `finish`.
fn with_decoded<T>(
    steps: &[&dyn Codec],
    stored: &[u8],
    size: Size,
    finish: &mut dyn FnMut(&[u8]) -> Result<T>,
) -> Result<T> {
    ensure!(steps.len() <= MAX_FILTERS, Unsupported, "the array has more than {MAX_FILTERS} filters");
    let Some((&outermost, inner)) = steps.split_last() else { return finish(stored) };
    if let Some(payload) = outermost.strip(stored).map_err(named(outermost))? {
        return with_decoded(inner, payload, size, finish);
    }
    let own_size = inner.iter().fold(size, |size, &codec| size.encoded_by(codec));
    let decoded = decode_to_scratch(outermost, stored, own_size).map_err(named(outermost))?;
    with_decoded(inner, &decoded, size, finish)
}

fn decode_to_scratch(codec: &dyn Codec, stored: &[u8], size: Size) -> Result<Scratch> {
    let guess = stored.len().saturating_mul(GROWTH).max(FIRST_GUESS);
    let mut room = match size {
        Size::Exactly(size) => size,
        Size::AtMost(bound) => codec.decoded_size(stored).unwrap_or(guess).min(bound),
    };
    loop {
        let mut scratch = Scratch::new(room)?;
        match codec.decode(stored, &mut scratch) {
            Ok(length) => {
                scratch.truncate(length);
                return Ok(scratch);
            }
            Err(error) if error.kind() == ErrorKind::Limit && room < size.bound() => {
                room = room.saturating_mul(GROWTH).max(guess).min(size.bound());
            }
            Err(error) => return Err(error),
        }
    }
}

/// Puts the codec's name before its complaint. A refusal names the codec already.
fn named(codec: &dyn Codec) -> impl FnOnce(Error) -> Error {
    move |error| if error.kind() == ErrorKind::Unsupported { error } else { error.at(codec.name()) }
}
