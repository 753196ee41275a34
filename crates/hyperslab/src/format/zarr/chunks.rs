//! The grid of an array, and the keys under which its chunks are found and stored.

use std::fmt::Write;

use serde_json::Value;

use super::freshness::Watch;
use super::json::{Extension, Object};
use crate::Result;
use crate::layout::{Body, Chunk, ChunkCoords, ChunkIndex, ChunkSink, Edges, Encoding, Grid};
use crate::limits::MAX_LISTED_CHUNKS;
use crate::store::{Store, unknown_revision};

/// zarr-python 2 gave an empty axis chunks of no length.
pub fn regular_grid(chunks: &[u64], shape: &[u64]) -> Result<Grid> {
    ensure!(chunks.len() == shape.len(), Corrupt, "the chunks {chunks:?} do not fit the shape {shape:?}");
    let lengths = chunks.iter().zip(shape).map(|(&chunk, &length)| chunk.max(u64::from(length == 0)));
    Grid::regular(&lengths.collect::<Vec<_>>())
}

/// From version 3's `chunk_grid`.
pub fn named_grid(grid: &Extension, shape: &[u64]) -> Result<Grid> {
    match grid.name.as_str() {
        "regular" => regular_grid(&grid.settings.require::<Vec<u64>>("chunk_shape")?, shape),
        "rectilinear" => {
            let axes: Vec<Value> = grid.settings.require("chunk_shapes")?;
            ensure!(axes.len() == shape.len(), Corrupt, "the chunk grid does not fit the shape {shape:?}");
            axes.iter()
                .zip(shape)
                .map(|(axis, &length)| listed_edges(axis, length))
                .collect::<Result<_>>()
                .map(Grid)
        }
        other => bail!(Unsupported, "the chunk grid {other:?} is not supported"),
    }
}

/// From one length, or a list of lengths and of pairs of a length and a count.
fn listed_edges(axis: &Value, axis_length: u64) -> Result<Edges> {
    let positive = |value: &Value| {
        let number = value.as_u64().filter(|&number| number > 0);
        number.ok_or_else(|| error!(Corrupt, "{value} is no length or count of chunks"))
    };
    let Value::Array(runs) = axis else { return positive(axis).map(Edges::Regular) };
    let (mut ends, mut end) = (Vec::new(), 0u64);
    for run in runs {
        let (length, count) =
            if run.is_array() { (positive(&run[0])?, positive(&run[1])?) } else { (positive(run)?, 1) };
        let fits = count <= MAX_LISTED_CHUNKS - ends.len() as u64;
        ensure!(fits, Limit, "an axis lists more than {MAX_LISTED_CHUNKS} chunks");
        for _ in 0..count {
            end = end
                .checked_add(length)
                .ok_or_else(|| error!(Corrupt, "the chunks pass the largest position"))?;
            ends.push(end);
        }
    }
    ensure!(
        end >= axis_length.max(1),
        Corrupt,
        "the chunks cover {end} positions of an axis of {axis_length}"
    );
    Ok(Edges::Listed(ends.into()))
}

/// Fails unless inner chunks divide their shards, at every level.
pub fn check_shards(grid: &Grid, encoding: &Encoding) -> Result<()> {
    let Body::Shard(shard) = &encoding.body else { return Ok(()) };
    let divides = |(edges, inner): (&Edges, &u64)| match edges {
        Edges::Regular(length) => length % inner == 0,
        Edges::Listed(ends) => ends.iter().all(|end| end % inner == 0),
    };
    let inner = &shard.chunk_shape;
    ensure!(
        grid.0.iter().zip(inner).all(divides),
        Corrupt,
        "the inner chunks {inner:?} do not divide the shards"
    );
    check_shards(&Grid::regular(inner)?, &shard.inner)
}

/// How grid coordinates become a key.
#[derive(Clone, Copy)]
pub struct KeyEncoding {
    starts_with_c: bool,
    pub separator: char,
}

impl KeyEncoding {
    pub const DOTTED: Self = Self { starts_with_c: false, separator: '.' };

    pub fn version_2(array: &Object) -> Result<Self> {
        Self::DOTTED.with_separator(array.get("dimension_separator")?)
    }

    pub fn named(encoding: &Extension) -> Result<Self> {
        let usual = match encoding.name.as_str() {
            "default" => Self { starts_with_c: true, separator: '/' },
            "v2" => Self::DOTTED,
            other => bail!(Unsupported, "the chunk key encoding {other:?} is not supported"),
        };
        usual.with_separator(encoding.settings.get("separator")?)
    }

    fn with_separator(self, separator: Option<char>) -> Result<Self> {
        let separator = separator.unwrap_or(self.separator);
        ensure!(matches!(separator, '.' | '/'), Corrupt, "{separator:?} is not a separator of chunk keys");
        Ok(Self { separator, ..self })
    }

    /// The key of a chunk of the array whose keys start with `prefix`.
    pub fn key(self, prefix: &str, coords: &[u64]) -> String {
        let mut key = String::with_capacity(prefix.len() + 4 * coords.len() + 1);
        key.push_str(prefix);
        if self.starts_with_c || coords.is_empty() {
            key.push(if self.starts_with_c { 'c' } else { '0' });
        }
        for coord in coords {
            if key.len() > prefix.len() {
                key.push(self.separator);
            }
            _ = write!(key, "{coord}");
        }
        key
    }

    /// The coordinates that a key spells, without its array's prefix. A folder spells the first few.
    pub fn coords(self, key: &str) -> Option<Vec<u64>> {
        let mut parts = key.split(self.separator);
        if self.starts_with_c && parts.next() != Some("c") {
            return None;
        }
        parts.map(|part| part.parse().ok()).collect()
    }
}

/// The chunks of one array in a store.
pub struct Chunks {
    pub store: Store,
    pub prefix: String,
    pub keys: KeyEncoding,
    /// A new array has none, since its documents are not yet in the store.
    pub watch: Option<Watch>,
    /// What is read may be written back, so it must not come from the cache unchecked.
    pub is_updated: bool,
    pub are_gzip_files: bool,
}

impl ChunkIndex for Chunks {
    fn locate(&self, batch: &ChunkCoords) -> Result<Vec<Option<Chunk>>> {
        self.store.expect(&mut batch.iter().map(|coords| self.keys.key(&self.prefix, coords)))?;
        let locate = |coords| {
            let key = self.keys.key(&self.prefix, coords);
            let blob = if self.are_gzip_files { self.store.gzip_blob(&key) } else { self.store.blob(&key) };
            Ok(blob.map_err(|error| error.at(self.chunk_name(coords)))?.map(Chunk::from))
        };
        batch.iter().map(locate).collect()
    }

    fn is_remote(&self) -> bool {
        self.store.is_remote()
    }

    fn revision(&self, coords: &[u64]) -> u64 {
        if self.is_updated && self.store.is_remote() {
            return unknown_revision();
        }
        self.store.revision(&self.keys.key(&self.prefix, coords))
    }

    fn review(&self, chunks: &mut dyn Iterator<Item = &[u64]>) -> Result<()> {
        self.store.review(&mut chunks.map(|coords| self.keys.key(&self.prefix, coords)))
    }

    fn confirm(&self) -> Result<()> {
        self.store.confirm()?;
        self.watch.as_ref().map_or(Ok(()), |watch| watch.confirm(&self.store))
    }

    fn chunk_name(&self, coords: &[u64]) -> String {
        format!("chunk {}", self.keys.key(&self.prefix, coords))
    }
}

impl ChunkSink for Chunks {
    fn put(&self, coords: &[u64], stored: &[u8]) -> Result<()> {
        self.store.put_behind(&self.keys.key(&self.prefix, coords), stored)
    }

    fn commit(&self) -> Result<()> {
        self.store.settle().and_then(|()| self.confirm())
    }
}
