//! What a user asks of a conversion.

use crate::model::Format;
use crate::ops::stream::Budget;
use crate::{Query, Repeats, Result, StorageOptions};

/// How to copy a dataset, or a part of it, into another format or layout.
///
/// ```no_run
/// use hyperslab::{ConvertOptions, Query};
///
/// let source = hyperslab::open_many(["daily/*.nc"], None)?;
/// let options = ConvertOptions::new()
///     .arrays(["t2m"])
///     .select(Query::new().bbox(-10.0, 35.0, 30.0, 60.0))
///     .chunks([("time", -1), ("lat", 16), ("lon", 16)])
///     .compression("zstd:3");
/// options.start(&source, "europe.zarr")?.run(|_done, _total| ())?;
/// # Ok::<(), hyperslab::Error>(())
/// ```
#[derive(Clone, Default)]
pub struct ConvertOptions {
    format: Option<Format>,
    pub(super) arrays: Option<Vec<String>>,
    pub(super) query: Query,
    pub(super) reduce: Option<crate::ReduceOptions>,
    pub(super) chunks: Vec<(String, i64)>,
    pub(super) shards: Vec<(String, i64)>,
    pub(super) compression: Option<String>,
    pub(super) shuffle: Option<bool>,
    pub(super) max_memory: Option<String>,
    pub(super) append: Option<String>,
    pub(super) repeats: Repeats,
    pub(super) verify: bool,
    pub(super) overwrite: bool,
    pub(super) storage: StorageOptions,
}

impl ConvertOptions {
    /// Everything, in the format that the target's suffix names, with the source's chunks and compression.
    pub fn new() -> Self {
        Self::default()
    }

    /// Chooses the format. Otherwise `.nc` is netCDF-4, `.h5` is HDF5 and `.zarr` is Zarr 3.
    pub fn format(mut self, format: Format) -> Self {
        self.format = Some(format);
        self
    }

    /// Copies only these arrays or groups, with the coordinates, bounds and grid mappings that they need.
    pub fn arrays<S: Into<String>>(mut self, paths: impl IntoIterator<Item = S>) -> Self {
        self.arrays = Some(paths.into_iter().map(Into::into).collect());
        self
    }

    /// Copies only these cells. A dimension that is cut to one cell stays, with a length of one.
    pub fn select(mut self, query: Query) -> Self {
        self.query = query;
        self
    }

    /// Sets the length of a chunk along dimensions, where -1 is the whole.
    pub fn chunks<S: Into<String>>(mut self, lengths: impl IntoIterator<Item = (S, i64)>) -> Self {
        self.chunks = lengths.into_iter().map(|(name, length)| (name.into(), length)).collect();
        self
    }

    /// As [`Self::chunks`], for the shards of Zarr 3.
    pub fn shards<S: Into<String>>(mut self, lengths: impl IntoIterator<Item = (S, i64)>) -> Self {
        self.shards = lengths.into_iter().map(|(name, length)| (name.into(), length)).collect();
        self
    }

    /// Compresses as [`ArrayOptions::compression`](crate::ArrayOptions::compression) does, or with `none`.
    pub fn compression(mut self, name_and_level: impl Into<String>) -> Self {
        self.compression = Some(name_and_level.into());
        self
    }

    /// Shuffles bytes before compressing. By default that is kept along with the source's compression.
    pub fn shuffle(mut self, shuffle: bool) -> Self {
        self.shuffle = Some(shuffle);
        self
    }

    /// Bounds the memory for values, as in `64MB`, `1.5 GiB` or a number of bytes. The default is 1 GiB.
    pub fn max_memory(mut self, size: impl ToString) -> Self {
        self.max_memory = Some(size.to_string());
        self
    }

    /// Adds the source's steps to the target along this dimension. A target that does not exist is made.
    pub fn append(mut self, dimension: impl Into<String>) -> Self {
        self.append = Some(dimension.into());
        self
    }

    /// Says what becomes of appended steps that the target has already: [`Repeats::First`] keeps its
    /// own, and [`Repeats::Last`] replaces them.
    ///
    /// ```
    /// use hyperslab::{ConvertOptions, Repeats};
    ///
    /// let safe_to_run_twice = ConvertOptions::new().append("time").repeats(Repeats::First);
    /// ```
    pub fn repeats(mut self, rule: Repeats) -> Self {
        self.repeats = rule;
        self
    }

    /// Reads the result back and compares it with the source, before it appears.
    pub fn verify(mut self, verify: bool) -> Self {
        self.verify = verify;
        self
    }

    /// Replaces a file or Zarr store that exists. It stays until the new one is complete.
    pub fn overwrite(mut self, overwrite: bool) -> Self {
        self.overwrite = overwrite;
        self
    }

    /// Sets how a target on S3 is reached.
    pub fn storage(mut self, storage: StorageOptions) -> Self {
        self.storage = storage;
        self
    }

    pub(super) fn format_for(&self, target: &str) -> Result<Format> {
        self.format.map_or_else(|| Format::for_target(target), Ok)
    }

    pub(super) fn budget(&self) -> Result<Budget> {
        Budget::of(self.max_memory.as_deref())
    }
}
