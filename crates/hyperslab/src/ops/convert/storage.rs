//! The chunks, shards and compression of a new array: what was asked for, and else the source's.

use super::ConvertOptions;
use crate::Result;
use crate::model::{ArrayOptions, Compression, Format, default_chunks};
use crate::ops::stream::View;

/// Axes that the user did not name are shortened until a chunk is no larger than this, or than the source's.
const AMPLE_CHUNK_BYTES: u64 = 16 << 20;

/// Refuses what is wrong whatever the array.
pub fn check(options: &ConvertOptions, views: &[View], format: Format) -> Result<()> {
    let compression = asked_compression(options).flatten().map(str::parse::<Compression>).transpose()?;
    let is_plain = options.chunks.is_empty() && compression.is_none() && options.shuffle != Some(true);
    ensure!(format != Format::Netcdf3 || is_plain, Invalid, "netCDF-3 has no chunks, compression or shuffle");
    ensure!(
        format == Format::Zarr3 || options.shards.is_empty(),
        Invalid,
        "only zarr3 has shards, and this is {format}"
    );
    let mut dims = Vec::new();
    for view in views {
        dims.extend(view.array.dims()?);
    }
    dims.sort();
    dims.dedup();
    for name in options.chunks.iter().chain(&options.shards).map(|(name, _)| name).chain(&options.append) {
        ensure!(dims.contains(name), Name, "there is no dimension {name:?}; the dimensions are {dims:?}");
    }
    for (name, length) in options.chunks.iter().chain(&options.shards) {
        ensure!(
            *length > 0 || *length == -1,
            Invalid,
            "{name}={length} is no length: give a positive one, or -1 for all"
        );
    }
    Ok(())
}

/// `grows` has a flag for each axis that is unlimited, or meant to be appended along.
pub fn choose(options: &ConvertOptions, view: &View, grows: &[bool], format: Format) -> Result<ArrayOptions> {
    let mut chosen = ArrayOptions::new();
    // HDF5 would filter the pointers to variable-length elements, and netCDF-C refuses that.
    let takes_filters = format.is_zarr() || !view.dtype().is_variable();
    if format == Format::Netcdf3 || view.picks.is_empty() {
        return Ok(chosen);
    }
    // OME-Zarr needs its nested keys. Between the versions, each takes its own default.
    let separator = view.array.separator().filter(|_| format == view.array.handle.opened.format);
    if let Some(separator) = separator {
        chosen = chosen.separator(separator);
    }
    let filters = view.array.filters();
    let (compression, shuffle) = match asked_compression(options) {
        Some(asked) => (asked.map(str::to_owned), false),
        None => (
            without_plugins(like(&filters, format), view, format),
            filters.iter().any(|filter| filter.contains("shuffle")),
        ),
    };
    if takes_filters {
        let by_default = shuffle && compression.is_some() && !view.dtype().is_variable();
        chosen = chosen.shuffle(options.shuffle.unwrap_or(by_default));
        if let Some(compression) = compression {
            chosen = chosen.compression(compression);
        }
    }
    let lengths = Lengths { view, dims: view.array.dims()?, shape: view.shape(), grows, format };
    let Some(chunks) = lengths.chunks(options) else { return Ok(chosen) };
    let shards = lengths.shards(options, &chunks).map_err(|error| view.array.named(error))?;
    Ok(shards.iter().fold(chosen.chunks(&chunks), |chosen, shards| chosen.shards(shards)))
}

fn asked_compression(options: &ConvertOptions) -> Option<Option<&str>> {
    options.compression.as_deref().map(|text| Some(text).filter(|text| !text.eq_ignore_ascii_case("none")))
}

/// The source's compressor where the target has it, and else one that all its readers know.
fn like(filters: &[String], format: Format) -> Option<String> {
    const NOT_COMPRESSORS: [&str; 6] = ["shuffle", "fletcher32", "crc32", "crc32c", "adler32", "jenkins"];
    let filter =
        filters.iter().rfind(|filter| !NOT_COMPRESSORS.iter().any(|name| filter.starts_with(name)))?;
    let bare = filter.trim_end_matches(":shuffle").trim_end_matches(":bitshuffle");
    // What we write as deflate with shuffle in Zarr is deflate inside blosc.
    let same = [bare, bare.trim_start_matches("blosc:")].into_iter().find(|text| match text.parse() {
        Ok(compression) => Compression::suits(compression, format),
        Err(_) => false,
    });
    Some(same.unwrap_or(if format.is_zarr() { "zstd:3" } else { "deflate:4" }).to_owned())
}

/// Every HDF5 library has deflate, and few have the others.
fn without_plugins(compression: Option<String>, view: &View, format: Format) -> Option<String> {
    let compression = compression?;
    if format.is_zarr() || matches!(compression.parse(), Ok(Compression::Deflate(_))) {
        return Some(compression);
    }
    if matches!(view.array.handle.opened.format, Format::Hdf5 | Format::Netcdf4) {
        note!("/", "{compression} becomes deflate:4, which needs no plugin; name the compression to keep it");
    }
    Some("deflate:4".to_owned())
}

struct Lengths<'a> {
    view: &'a View,
    dims: Vec<String>,
    shape: Vec<u64>,
    grows: &'a [bool],
    format: Format,
}

impl Lengths<'_> {
    /// `None` leaves it to the format.
    fn chunks(&self, options: &ConvertOptions) -> Option<Vec<u64>> {
        let size = self.view.dtype().size().max(1) as u64;
        let bytes = |lengths: &[u64]| lengths.iter().copied().fold(size, u64::saturating_mul);
        let is_cut = self.shape != self.view.array.shape();
        let fit = |(axis, length): (usize, u64)| match self.grows[axis] || self.format.is_zarr() && !is_cut {
            true => length,
            false => length.min(self.shape[axis].max(1)),
        };
        let old =
            self.view.array.chunks().map(|old| old.into_iter().enumerate().map(fit).collect::<Vec<_>>());
        let usual = || default_chunks(&self.shape, self.grows, size as usize);
        // Readers take a coordinate whole, so small chunks would only slow them down.
        if self.is_coordinate() {
            return old.map(|old| old.max(usual()));
        }
        let asked = self.asked(&options.chunks);
        if asked.iter().all(Option::is_none) {
            return old.or_else(|| (!options.shards.is_empty()).then(usual));
        }
        let most = old.as_deref().map_or(0, bytes).max(AMPLE_CHUNK_BYTES);
        let whole = || (0..self.shape.len()).map(|axis| self.shape[axis].max(1)).collect();
        let mut lengths: Vec<u64> = old.unwrap_or_else(whole);
        for (axis, asked) in asked.iter().enumerate() {
            let limit =
                if self.grows[axis] || self.format.is_zarr() { u64::MAX } else { self.shape[axis].max(1) };
            lengths[axis] = asked.map_or(lengths[axis], |asked| asked.min(limit));
        }
        while bytes(&lengths) > most {
            let free = (0..lengths.len()).rev().filter(|&axis| asked[axis].is_none() && lengths[axis] > 1);
            let Some(longest) = free.max_by_key(|&axis| lengths[axis]) else { break };
            lengths[longest] = lengths[longest].div_ceil(2);
        }
        Some(lengths)
    }

    /// A shard is one chunk long on the axes that the user did not name. Where none is named, the
    /// source's shards grow to hold whole chunks.
    fn shards(&self, options: &ConvertOptions, chunks: &[u64]) -> Result<Option<Vec<u64>>> {
        let asked = self.asked(&options.shards);
        if self.is_coordinate() || asked.iter().all(Option::is_none) {
            let old = self.view.array.shards().filter(|_| self.format == Format::Zarr3);
            let fit = |(shard, chunk): (u64, &u64)| shard.next_multiple_of(*chunk);
            return Ok(old.map(|old| old.into_iter().zip(chunks).map(fit).collect()));
        }
        let length = |axis: usize| match (asked[axis], chunks[axis]) {
            (Some(shard), chunk) if shard >= self.shape[axis] => Ok(shard.next_multiple_of(chunk)),
            (Some(shard), chunk) if !shard.is_multiple_of(chunk) => {
                bail!(
                    Invalid,
                    "along {:?}, a shard of {shard} is not a multiple of the chunk of {chunk}",
                    self.dims[axis]
                )
            }
            (shard, chunk) => Ok(shard.unwrap_or(chunk)),
        };
        (0..chunks.len()).map(length).collect::<Result<_>>().map(Some)
    }

    fn asked(&self, lengths: &[(String, i64)]) -> Vec<Option<u64>> {
        let length = |(dim, whole): (&String, &u64)| {
            let (_, length) = lengths.iter().rfind(|(name, _)| name == dim)?;
            Some(u64::try_from(*length).unwrap_or(*whole).max(1))
        };
        self.dims.iter().zip(&self.shape).map(length).collect()
    }

    fn is_coordinate(&self) -> bool {
        self.dims == [self.view.array.name()]
    }
}
