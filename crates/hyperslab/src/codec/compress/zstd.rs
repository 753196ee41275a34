//! Zstandard: any number of frames, with or without their sizes and checksums.

use std::cell::RefCell;

use zstd::zstd_safe::zstd_sys::ZSTD_ErrorCode;
use zstd::zstd_safe::{self, CCtx, CParameter, DCtx};

use crate::Result;
use crate::codec::input::damaged;
use crate::codec::{Codec, overflow};

/// The tables of the highest levels take hundreds of megabytes; those are not kept.
const LARGEST_KEPT_CONTEXT: usize = 64 << 20;

const DEFAULT_LEVEL: i32 = 3;
/// The default level's table of long matches has a quarter of its usual size here. It then stays in
/// the processor's cache: numeric arrays take 13% less time, and less than 1% more space.
const DEFAULT_LEVEL_HASH_LOG: u32 = 15;

thread_local! {
    static DECOMPRESSOR: RefCell<DCtx<'static>> = RefCell::new(DCtx::create());
    static COMPRESSOR: RefCell<Option<CCtx<'static>>> = const { RefCell::new(None) };
}

/// Level 0 is the library's default.
#[derive(Debug)]
pub struct Zstd {
    level: i32,
    checksum: bool,
}

impl Zstd {
    /// `checksum` concerns writing: a checksum that a frame has is always verified.
    pub fn new(level: i32, checksum: bool) -> Self {
        Self { level, checksum }
    }
}

impl Codec for Zstd {
    fn name(&self) -> String {
        format!("zstd:{}", self.level)
    }

    fn as_numcodecs(&self) -> Option<serde_json::Value> {
        Some(serde_json::json!({"id": "zstd", "level": self.level}))
    }

    fn decode(&self, stored: &[u8], out: &mut [u8]) -> Result<usize> {
        DECOMPRESSOR.with_borrow_mut(|context| context.decompress(out, stored)).map_err(|code| {
            if code.wrapping_neg() == ZSTD_ErrorCode::ZSTD_error_dstSize_tooSmall as usize {
                return overflow();
            }
            damaged(zstd_safe::get_error_name(code))
        })
    }

    fn can_encode(&self) -> bool {
        true
    }

    fn encode(&self, decoded: &[u8], out: &mut Vec<u8>) -> Result<()> {
        let mut context = COMPRESSOR.take().unwrap_or_default();
        // Zero leaves the choice to the library.
        let hash_log = if matches!(self.level, 0 | DEFAULT_LEVEL) { DEFAULT_LEVEL_HASH_LOG } else { 0 };
        out.clear();
        out.reserve(zstd_safe::compress_bound(decoded.len()));
        context
            .set_parameter(CParameter::CompressionLevel(self.level))
            .and_then(|_| context.set_parameter(CParameter::ChecksumFlag(self.checksum)))
            .and_then(|_| context.set_parameter(CParameter::HashLog(hash_log)))
            .and_then(|_| context.compress2(out, decoded))
            .map_err(|code| error!(Invalid, "{}", zstd_safe::get_error_name(code)))?;
        if context.sizeof() <= LARGEST_KEPT_CONTEXT {
            COMPRESSOR.set(Some(context));
        }
        Ok(())
    }

    /// The tables grow with the level, up to 16 times the input rounded to a power of two.
    fn encoder_bytes(&self, decoded: usize) -> usize {
        let mebibytes = match self.level {
            ..=4 => 2,
            5..=8 => 6,
            9..=11 => 20,
            12..=14 | 16..=18 => 48,
            15 => 64,
            level @ 19.. => 80 << (level.min(22) - 19),
        };
        let tables = decoded.checked_next_power_of_two().unwrap_or(usize::MAX).saturating_mul(16);
        tables.min(mebibytes << 20) + decoded.saturating_mul(8).min(1 << 20)
    }

    fn decoded_size(&self, stored: &[u8]) -> Option<usize> {
        zstd_safe::get_frame_content_size(stored).ok()??.try_into().ok()
    }

    fn decoding_key(&self) -> String {
        "zstd".into()
    }
}
