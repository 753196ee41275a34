//! LZMA in the three containers of Python's `lzma` module, which numcodecs calls.

use liblzma::bufread::{XzDecoder, XzEncoder};
use liblzma::stream::{CONCATENATED, Check, Error as LzmaError, Filters, LzmaOptions, Stream};

use super::stream;
use crate::codec::Codec;
use crate::{Error, Result};

const DEFAULT_PRESET: u32 = 6;
/// Covers the largest dictionary that an encoder accepts, 1.5 GiB.
const MEMORY_LIMIT: u64 = 2 << 30;

const FORMAT_ALONE: u64 = 2;
const FORMAT_RAW: u64 = 3;
const FILTER_LZMA1: u64 = 0x4000_0000_0000_0001;
const FILTER_LZMA2: u64 = 0x21;
const FILTER_DELTA: u64 = 3;

/// One link of a filter chain, with Python's names and numbers.
#[derive(Clone, Debug, Default)]
pub struct LzmaFilter {
    pub id: u64,
    pub preset: Option<u32>,
    pub dict_size: Option<u32>,
    pub lc: Option<u32>,
    pub lp: Option<u32>,
    pub pb: Option<u32>,
    pub dist: Option<u32>,
    pub start_offset: Option<u32>,
}

impl LzmaFilter {
    fn options(&self) -> Result<LzmaOptions, LzmaError> {
        let mut options = LzmaOptions::new_preset(self.preset.unwrap_or(DEFAULT_PRESET))?;
        self.dict_size.map(|size| options.dict_size(size));
        self.lc.map(|bits| options.literal_context_bits(bits));
        self.lp.map(|bits| options.literal_position_bits(bits));
        self.pb.map(|bits| options.position_bits(bits));
        Ok(options)
    }

    fn dictionary_bytes(&self) -> usize {
        const LOG_BY_PRESET: [u32; 10] = [18, 20, 21, 22, 22, 23, 23, 24, 25, 26];
        // The high bits of a preset are flags.
        let level = (self.preset.unwrap_or(DEFAULT_PRESET) & 0x1f).min(9);
        self.dict_size.unwrap_or(1 << LOG_BY_PRESET[level as usize]) as usize
    }

    fn append_to<'a>(&self, chain: &'a mut Filters) -> Result<&'a mut Filters, LzmaError> {
        let start = self.start_offset.unwrap_or(0).to_le_bytes();
        match self.id {
            FILTER_LZMA1 => Ok(chain.lzma1(&self.options()?)),
            FILTER_LZMA2 => Ok(chain.lzma2(&self.options()?)),
            FILTER_DELTA => {
                let code = u8::try_from(self.dist.unwrap_or(1).wrapping_sub(1));
                chain.delta_properties(&[code.map_err(|_| LzmaError::Options)?])
            }
            4 => chain.x86_properties(&start),
            5 => chain.powerpc_properties(&start),
            6 => chain.ia64_properties(&start),
            7 => chain.arm_properties(&start),
            8 => chain.arm_thumb_properties(&start),
            9 => chain.sparc_properties(&start),
            _ => Err(LzmaError::Options),
        }
    }
}

#[derive(Debug)]
pub struct Lzma {
    format: u64,
    filters: Vec<LzmaFilter>,
}

impl Lzma {
    /// `format` is Python's: 1 for xz, 2 for the older `.lzma`, 3 for a raw stream. `preset` serves
    /// where there are no `filters`.
    pub fn new(format: u64, preset: Option<u32>, mut filters: Vec<LzmaFilter>) -> Self {
        if filters.is_empty() && format != FORMAT_RAW {
            filters.push(LzmaFilter { id: FILTER_LZMA2, preset, ..LzmaFilter::default() });
        }
        Self { format, filters }
    }

    fn chain(&self) -> Result<Filters, LzmaError> {
        let mut chain = Filters::new();
        self.filters.iter().try_for_each(|filter| filter.append_to(&mut chain).map(drop))?;
        Ok(chain)
    }

    fn decoder(&self) -> Result<Stream, LzmaError> {
        match self.format {
            FORMAT_RAW => Stream::new_raw_decoder(&self.chain()?),
            _ => Stream::new_auto_decoder(MEMORY_LIMIT, CONCATENATED),
        }
    }

    fn encoder(&self) -> Result<Stream, LzmaError> {
        match (self.format, &self.filters[..]) {
            (FORMAT_RAW, _) => Stream::new_raw_encoder(&self.chain()?),
            (FORMAT_ALONE, [only]) => Stream::new_lzma_encoder(&only.options()?),
            (FORMAT_ALONE, _) => Err(LzmaError::Options),
            _ => Stream::new_stream_encoder(&self.chain()?, Check::Crc64),
        }
    }
}

impl Codec for Lzma {
    fn name(&self) -> String {
        "lzma".into()
    }

    fn decode(&self, stored: &[u8], out: &mut [u8]) -> Result<usize> {
        stream::drain(XzDecoder::new_stream(stored, self.decoder().map_err(refused)?), out)
    }

    fn can_encode(&self) -> bool {
        true
    }

    fn encode(&self, decoded: &[u8], out: &mut Vec<u8>) -> Result<()> {
        stream::collect(XzEncoder::new_stream(decoded, self.encoder().map_err(refused)?), out)
    }

    /// A table of hashes, and a tree with two links for each byte that the dictionary holds.
    fn encoder_bytes(&self, decoded: usize) -> usize {
        let dictionary = self.filters.last().map_or(0, LzmaFilter::dictionary_bytes);
        dictionary.saturating_mul(2).min(64 << 20) + dictionary.min(decoded).saturating_mul(9)
    }
}

fn refused(cause: LzmaError) -> Error {
    error!(Unsupported, "lzma cannot run with these settings ({cause})")
}
