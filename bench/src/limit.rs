//! The limit of a whole read or write: the codec alone, or the copy alone, on all threads.
//!
//! It parses no metadata, and neither unshuffles, swaps nor rearranges. `data.py` lists where the
//! chunks lie, and each is decoded to its own stretch of fresh memory with huge pages.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::{Context, Result, bail};
use libdeflater::{CompressionLvl, Compressor, Decompressor};
use memmap2::{Advice, MmapMut};
use rayon::prelude::*;
use zstd::zstd_safe::CParameter;

pub const DEFLATE_LEVEL: i32 = 4;
pub const ZSTD_LEVEL: i32 = 3;
/// How hyperslab's `codec/` sets up the libraries for those levels. Their defaults would flatter it.
const LIBDEFLATE_LEVEL: i32 = 3;
const ZSTD_HASH_LOG: u32 = 15;

#[derive(Clone, Copy)]
enum Codec {
    None,
    Deflate,
    Zstd,
}

pub struct Chunks {
    codec: Codec,
    decoded_size: usize,
    files: Vec<File>,
    /// The number of the file, the offset and the length of each chunk.
    extents: Vec<(usize, u64, usize)>,
}

impl Chunks {
    /// Reads `PATH.chunks`: the codec and the decoded size, then `OFFSET LENGTH FILE` a line.
    pub fn of(path: &str) -> Result<Self> {
        let list = fs::read_to_string(format!("{path}.chunks"))?;
        let mut lines = list.lines();
        let (codec, size) = lines.next().and_then(|line| line.split_once(' ')).context("no first line")?;
        let codec = match codec {
            "none" => Codec::None,
            "deflate" => Codec::Deflate,
            "zstd" => Codec::Zstd,
            _ => bail!("unknown codec {codec}"),
        };
        let (mut files, mut extents, mut last_name) = (Vec::new(), Vec::new(), "");
        for line in lines {
            let [offset, len, name] = line.splitn(3, ' ').collect::<Vec<_>>()[..] else {
                bail!("bad line {line}")
            };
            if std::mem::replace(&mut last_name, name) != name {
                files.push(File::open(name)?);
            }
            extents.push((files.len() - 1, offset.parse()?, len.parse()?));
        }
        Ok(Self { codec, decoded_size: size.parse()?, files, extents })
    }

    pub fn decode(&self) -> Result<MmapMut> {
        let mut result = MmapMut::map_anon(self.decoded_size * self.extents.len())?;
        #[cfg(target_os = "linux")]
        result.advise(Advice::HugePage)?;
        let tools = || (Vec::new(), Decompressor::new(), zstd::bulk::Decompressor::default());
        let jobs = result.par_chunks_mut(self.decoded_size).zip(&self.extents);
        jobs.try_for_each_init(tools, |(stored, deflate, zstd), (out, &(file, offset, len))| {
            let mut load = || {
                stored.resize(stored.len().max(len), 0);
                self.files[file].read_exact_at(&mut stored[..len], offset)
            };
            match self.codec {
                Codec::None => self.files[file].read_exact_at(out, offset)?,
                Codec::Deflate => _ = load().map(|()| deflate.zlib_decompress(&stored[..len], out))??,
                Codec::Zstd => _ = load().and_then(|()| zstd.decompress_to_buffer(&stored[..len], out))?,
            }
            anyhow::Ok(())
        })?;
        Ok(result)
    }

    /// Compresses what [`Self::decode`] gave, into one file.
    pub fn encode(&self, decoded: &[u8], target: &Path) -> Result<()> {
        let (file, end) = (File::create(target)?, AtomicU64::new(0));
        let level = CompressionLvl::new(LIBDEFLATE_LEVEL).unwrap_or_default();
        let tools = || {
            let mut zstd = zstd::bulk::Compressor::new(ZSTD_LEVEL).expect("the level exists");
            zstd.set_parameter(CParameter::HashLog(ZSTD_HASH_LOG)).expect("the size is allowed");
            (vec![0; 2 * self.decoded_size], Compressor::new(level), zstd)
        };
        decoded.par_chunks(self.decoded_size).try_for_each_init(tools, |(stored, deflate, zstd), chunk| {
            let len = match self.codec {
                Codec::None => bail!("the source is not compressed"),
                Codec::Deflate => deflate.zlib_compress(chunk, stored)?,
                Codec::Zstd => zstd.compress_to_buffer(chunk, &mut stored[..])?,
            };
            Ok(file.write_all_at(&stored[..len], end.fetch_add(len as u64, Ordering::Relaxed))?)
        })
    }
}
