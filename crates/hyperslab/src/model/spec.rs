//! What an array is like: as a file describes it, and as a user asks for a new one.

use std::{fmt, str::FromStr};

use super::{DataType, Format, Values, byte_count};
use crate::limits::{MAX_CHUNK_BYTES, MAX_RANK};
use crate::{Error, Result};

/// What can be said of an array even when its values cannot be read.
#[derive(Clone, Debug)]
pub struct Description {
    pub shape: Vec<u64>,
    /// `Opaque` stands for a type that we do not know.
    pub dtype: DataType,
    /// How long each axis may grow; `None` is without limit.
    pub max_shape: Vec<Option<u64>>,
    /// The shape of the smallest part that decodes on its own, so an inner chunk where there are shards.
    pub chunks: Option<Vec<u64>>,
    pub shards: Option<Vec<u64>>,
    /// Zarr only: what stands between the coordinates in the key of a chunk.
    pub separator: Option<char>,
    /// What unwritten elements read as, with no axes, where the file says.
    pub fill_value: Option<Values>,
    /// As `Pipeline::names` gives them.
    pub filters: Vec<String>,
}

impl Description {
    /// An array that cannot grow, with no chunks, fill value or filters.
    pub fn plain(shape: Vec<u64>, dtype: DataType) -> Self {
        let max_shape = shape.iter().copied().map(Some).collect();
        Self {
            shape,
            dtype,
            max_shape,
            chunks: None,
            shards: None,
            separator: None,
            fill_value: None,
            filters: Vec::new(),
        }
    }
}

/// The compressor inside blosc.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BloscInner {
    Lz4,
    Zstd,
}

/// A compressor for new arrays, and its level.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compression {
    Deflate(u8),
    Zstd(i32),
    Blosc(BloscInner, u8),
    Lzf,
    BitshuffleLz4,
    BitshuffleZstd(i32),
}

impl FromStr for Compression {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let lower = text.to_lowercase();
        let parts: Vec<&str> = lower.split(':').map(str::trim).collect();
        let (names, level) = match parts.split_last() {
            Some((last, names)) if last.parse::<i32>().is_ok() => (names, last.parse::<i32>().ok()),
            _ => (&parts[..], None),
        };
        let level = |default: i32, lowest: i32, highest: i32| match level.unwrap_or(default) {
            level if (lowest..=highest).contains(&level) => Ok(level),
            level => Err(error!(Invalid, "the level in {text:?} is {level}, not from {lowest} to {highest}")),
        };
        Ok(match names {
            ["deflate" | "gzip" | "zlib"] => Self::Deflate(level(4, 0, 9)? as u8),
            ["zstd"] => Self::Zstd(level(3, -99, 22)?),
            ["blosc"] | ["blosc", "lz4"] => Self::Blosc(BloscInner::Lz4, level(5, 0, 9)? as u8),
            ["blosc", "zstd"] => Self::Blosc(BloscInner::Zstd, level(5, 0, 9)? as u8),
            ["lzf"] if names.len() == parts.len() => Self::Lzf,
            ["bitshuffle"] | ["bitshuffle", "lz4"] if names.len() == parts.len() => Self::BitshuffleLz4,
            ["bitshuffle", "zstd"] => Self::BitshuffleZstd(level(3, 1, 22)?),
            _ => bail!(
                Invalid,
                "unknown compression {text:?}: try deflate:4, zstd:3, blosc:lz4:5, blosc:zstd:5, lzf or bitshuffle:lz4"
            ),
        })
    }
}

impl fmt::Display for Compression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Deflate(level) => write!(f, "deflate:{level}"),
            Self::Zstd(level) => write!(f, "zstd:{level}"),
            Self::Blosc(BloscInner::Lz4, level) => write!(f, "blosc:lz4:{level}"),
            Self::Blosc(BloscInner::Zstd, level) => write!(f, "blosc:zstd:{level}"),
            Self::Lzf => write!(f, "lzf"),
            Self::BitshuffleLz4 => write!(f, "bitshuffle:lz4"),
            Self::BitshuffleZstd(level) => write!(f, "bitshuffle:zstd:{level}"),
        }
    }
}

impl Compression {
    /// Whether arrays of this format can have it.
    pub fn suits(self, format: Format) -> bool {
        match self {
            Self::Deflate(_) | Self::Zstd(_) => true,
            Self::Blosc(..) => format.is_zarr(),
            Self::Lzf | Self::BitshuffleLz4 | Self::BitshuffleZstd(_) => format == Format::Hdf5,
        }
    }
}

/// How HDF5 is to store elements, where their type leaves that open.
#[derive(Clone, Debug)]
pub enum StoredType {
    /// Texts are the paths of objects.
    Reference,
    /// The body of another file's datatype message.
    Message(bytes::Bytes),
}

/// A new array, checked and with its defaults chosen. A format refuses what it cannot hold.
#[derive(Clone, Debug)]
pub struct ArraySpec {
    pub shape: Vec<u64>,
    pub dtype: DataType,
    pub stored_type: Option<StoredType>,
    /// One name an axis, if the user gave names.
    pub dims: Option<Vec<String>>,
    /// One flag an axis.
    pub unlimited: Vec<bool>,
    /// Set for Zarr, and wherever filters or an unlimited axis need chunks. No length is zero.
    pub chunks: Option<Vec<u64>>,
    /// Zarr 3 only: a multiple of `chunks`.
    pub shards: Option<Vec<u64>>,
    /// Zarr only: `.` or `/`, if the user chose.
    pub separator: Option<char>,
    pub compression: Option<Compression>,
    pub shuffle: bool,
    /// One element of `dtype`, with no axes.
    pub fill_value: Option<Values>,
}

/// How to lay out a new array.
///
/// ```
/// use hyperslab::{ArrayOptions, DataType};
///
/// # let folder = tempfile::tempdir()?;
/// let options = ArrayOptions::new().dims(["y", "x"]).chunks(&[100, 100]).compression("zstd:3");
/// hyperslab::create(folder.path().join("a.zarr"))?.create_array("t", &[400, 800], DataType::Float32, &options)?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct ArrayOptions {
    pub(crate) stored_type: Option<StoredType>,
    dims: Option<Vec<String>>,
    unlimited: Vec<String>,
    is_chunked: bool,
    chunks: Option<Vec<u64>>,
    shards: Option<Vec<u64>>,
    separator: Option<char>,
    compression: Option<String>,
    shuffle: bool,
    pub(crate) fill_value: Option<Values>,
}

/// Large enough to compress well and to be worth a request, small enough for a quick point read.
const DEFAULT_CHUNK_BYTES: u64 = 1 << 20;

impl ArrayOptions {
    /// No names, no compression, and chunks only where the format needs them.
    pub fn new() -> Self {
        Self::default()
    }

    /// Names the axes. Dimensions that do not exist yet are made.
    pub fn dims<S: Into<String>>(mut self, names: impl IntoIterator<Item = S>) -> Self {
        self.dims = Some(names.into_iter().map(Into::into).collect());
        self
    }

    /// Lets the axes of these names grow. Unnamed axes are `dim_0`, `dim_1` and so on.
    pub fn unlimited<S: Into<String>>(mut self, names: impl IntoIterator<Item = S>) -> Self {
        self.unlimited = names.into_iter().map(Into::into).collect();
        self
    }

    /// Sets the shape of a chunk. By default a chunk holds about 1 MiB.
    pub fn chunks(mut self, shape: &[u64]) -> Self {
        self.chunks = Some(shape.to_vec());
        self
    }

    /// Gives the array chunks of the default shape, even where nothing else needs any.
    pub fn chunked(mut self, chunked: bool) -> Self {
        self.is_chunked = chunked;
        self
    }

    /// Packs chunks into shards of this shape, in Zarr 3.
    pub fn shards(mut self, shape: &[u64]) -> Self {
        self.shards = Some(shape.to_vec());
        self
    }

    /// Sets what stands between the coordinates in the keys of Zarr's chunks: `.`, which is the
    /// default in Zarr 2, or `/`, which makes folders and is the default in Zarr 3.
    ///
    /// ```
    /// use hyperslab::{ArrayOptions, DataType};
    ///
    /// # let folder = tempfile::tempdir()?;
    /// let dataset = hyperslab::create(folder.path().join("a.zarr"))?;
    /// let array = dataset.create_array("t", &[4, 4], DataType::UInt8, &ArrayOptions::new().separator('.'))?;
    /// assert_eq!(array.separator(), Some('.'));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn separator(mut self, separator: char) -> Self {
        self.separator = Some(separator);
        self
    }

    /// Stores an array of strings as HDF5's object references. It takes and gives absolute paths,
    /// and an empty one is the null reference.
    ///
    /// ```
    /// use hyperslab::{ArrayOptions, DataType};
    ///
    /// # let folder = tempfile::tempdir()?;
    /// let dataset = hyperslab::create(folder.path().join("a.h5"))?;
    /// let array = dataset.create_array("r", &[2], DataType::String, &ArrayOptions::new().references(true))?;
    /// assert!(array.holds_references()?);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn references(mut self, references: bool) -> Self {
        self.stored_type = references.then_some(StoredType::Reference);
        self
    }

    /// Compresses with `deflate:LEVEL` or `zstd:LEVEL`; in Zarr also with `blosc:lz4:LEVEL` or
    /// `blosc:zstd:LEVEL`, and in HDF5 with `lzf`, `bitshuffle:lz4` or `bitshuffle:zstd:LEVEL`.
    pub fn compression(mut self, name_and_level: impl Into<String>) -> Self {
        self.compression = Some(name_and_level.into());
        self
    }

    /// Shuffles bytes before compressing. In Zarr this is blosc's shuffle.
    pub fn shuffle(mut self, shuffle: bool) -> Self {
        self.shuffle = shuffle;
        self
    }

    /// Sets what unwritten elements read as.
    pub fn fill_value(mut self, value: impl Into<Values>) -> Self {
        self.fill_value = Some(value.into());
        self
    }

    pub(crate) fn dimension_names(&self) -> &[String] {
        self.dims.as_deref().unwrap_or_default()
    }

    /// `existing_unlimited` tells whether a dimension of some name exists already and can grow.
    pub(crate) fn resolve(
        &self,
        format: Format,
        shape: &[u64],
        dtype: &DataType,
        existing_unlimited: impl Fn(&str) -> bool,
    ) -> Result<ArraySpec> {
        let rank = shape.len();
        ensure!(rank <= MAX_RANK, Limit, "{rank} axes pass the limit of {MAX_RANK}");
        ensure!(dtype.size() > 0, Invalid, "the type {dtype} has no size");
        let names =
            self.dims.clone().unwrap_or_else(|| (0..rank).map(|axis| format!("dim_{axis}")).collect());
        ensure!(names.len() == rank, Invalid, "{} dimension names were given for {rank} axes", names.len());
        if let Some(stranger) = self.unlimited.iter().find(|name| !names.contains(name)) {
            bail!(Invalid, "the unlimited dimension {stranger:?} is not among {names:?}");
        }
        let grows =
            |name: &String| self.unlimited.contains(name) || self.dims.is_some() && existing_unlimited(name);
        let unlimited: Vec<bool> = names.iter().map(grows).collect();
        let compression = self.compression.as_deref().filter(|text| !text.eq_ignore_ascii_case("none"));
        let compression: Option<Compression> = compression.map(str::parse).transpose()?;
        if let Some(other) = compression.filter(|compression| !compression.suits(format)) {
            let home = if other.suits(Format::Hdf5) { "HDF5" } else { "Zarr" };
            ensure!(
                format == Format::Netcdf3,
                Unsupported,
                "{other} is for {home}; {format} takes deflate or zstd"
            );
        }
        if let Some(StoredType::Reference) = self.stored_type {
            ensure!(format == Format::Hdf5, Unsupported, "only HDF5 has references, and this is {format}");
            ensure!(*dtype == DataType::String, Invalid, "references are paths, not {dtype}");
            ensure!(self.fill_value.is_none(), Invalid, "references have no fill value but the null one");
        }
        if let Some(separator) = self.separator {
            ensure!(format.is_zarr(), Invalid, "only Zarr has a separator, and this is {format}");
            ensure!(
                matches!(separator, '.' | '/'),
                Invalid,
                "the separator is '.' or '/', not {separator:?}"
            );
        }
        let filtered = compression.is_some() || self.shuffle;
        let needs_chunks =
            format.is_zarr() || rank > 0 && (filtered || self.is_chunked || unlimited.contains(&true));
        let chunks = match &self.chunks {
            _ if format == Format::Netcdf3 => {
                let plain = !filtered && !self.is_chunked && self.chunks.is_none();
                ensure!(plain, Invalid, "netCDF-3 has no chunks, compression or shuffle");
                None
            }
            Some(chunks) => Some(checked_chunks("chunks", chunks, rank, dtype)?),
            None if self.shards.is_some() => bail!(Invalid, "shards need chunks as well"),
            None => needs_chunks.then(|| default_chunks(shape, &unlimited, dtype.size())),
        };
        Ok(ArraySpec {
            shape: shape.to_vec(),
            dtype: dtype.clone(),
            stored_type: self.stored_type.clone(),
            dims: self.dims.clone(),
            unlimited,
            shards: self.checked_shards(format, chunks.as_deref().unwrap_or_default(), dtype)?,
            chunks,
            separator: self.separator,
            compression,
            shuffle: self.shuffle,
            fill_value: self.fill_value.as_ref().map(|value| checked_fill(value, dtype)).transpose()?,
        })
    }

    fn checked_shards(&self, format: Format, chunks: &[u64], dtype: &DataType) -> Result<Option<Vec<u64>>> {
        let Some(shards) = &self.shards else { return Ok(None) };
        ensure!(format == Format::Zarr3, Invalid, "only zarr3 has shards, and this is {format}");
        let shards = checked_chunks("shards", shards, chunks.len(), dtype)?;
        let divides = shards.iter().zip(chunks).all(|(shard, chunk)| shard % chunk == 0);
        ensure!(divides, Invalid, "the shards {shards:?} are not a multiple of the chunks {chunks:?}");
        Ok(Some(shards))
    }
}

fn checked_fill(value: &Values, dtype: &DataType) -> Result<Values> {
    ensure!(value.len() == 1, Invalid, "a fill value is one element, not {}", value.len());
    value.cast(dtype).map_err(|error| error.at("the fill value"))?.reshape(&[])
}

fn checked_chunks(what: &str, chunks: &[u64], rank: usize, dtype: &DataType) -> Result<Vec<u64>> {
    ensure!(chunks.len() == rank, Invalid, "the {what} {chunks:?} do not have {rank} axes");
    ensure!(!chunks.contains(&0), Invalid, "the {what} {chunks:?} have a length of zero");
    let fits = byte_count(chunks, dtype.size()).is_ok_and(|bytes| (bytes as u64) < MAX_CHUNK_BYTES);
    ensure!(fits, Limit, "the {what} {chunks:?} pass the limit of {MAX_CHUNK_BYTES} bytes");
    Ok(chunks.to_vec())
}

/// Halves the longest axis until a chunk is small enough. An unlimited axis gets one step a chunk,
/// since appending rewrites the chunks that it touches, unless chunks would then be tiny.
pub fn default_chunks(shape: &[u64], unlimited: &[bool], element_size: usize) -> Vec<u64> {
    const SMALLEST_CHUNK_BYTES: u64 = 8 << 10;
    let bytes = |chunks: &[u64]| chunks.iter().fold(element_size as u64, |bytes, &n| bytes.saturating_mul(n));
    let mut chunks: Vec<u64> =
        shape.iter().zip(unlimited).map(|(&n, &grows)| if grows { 1 } else { n.max(1) }).collect();
    while bytes(&chunks) > DEFAULT_CHUNK_BYTES {
        let Some(longest) = chunks.iter_mut().rev().filter(|length| **length > 1).max() else { break };
        *longest = longest.div_ceil(2);
    }
    for axis in (0..shape.len()).filter(|&axis| unlimited[axis]).cycle() {
        if bytes(&chunks) >= SMALLEST_CHUNK_BYTES {
            break;
        }
        chunks[axis] *= 2;
    }
    chunks
}
