//! Chunk grids, and how a format says where a chunk lies.

use std::sync::Arc;

use crate::Result;
use crate::store::Blob;

/// Where chunks begin and end along one axis.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Edges {
    /// Every chunk has this length, which is not zero.
    Regular(u64),
    /// The end of each chunk, strictly ascending. The last is at or past the end of the axis.
    Listed(Arc<[u64]>),
}

impl Edges {
    /// The number of the chunk that holds `position`.
    pub fn chunk_of(&self, position: u64) -> u64 {
        match self {
            Self::Regular(length) => position / length,
            Self::Listed(ends) => ends.partition_point(|&end| end <= position) as u64,
        }
    }

    /// The first position and the length of a chunk that holds some position of the axis.
    pub fn extent(&self, chunk: u64) -> (u64, u64) {
        match self {
            Self::Regular(length) => (chunk * length, *length),
            Self::Listed(ends) => {
                let start = chunk.checked_sub(1).map_or(0, |before| ends[before as usize]);
                (start, ends[chunk as usize] - start)
            }
        }
    }
}

/// The chunk edges of every axis.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Grid(pub Vec<Edges>);

impl Grid {
    pub fn regular(chunk_shape: &[u64]) -> Result<Self> {
        ensure!(!chunk_shape.contains(&0), Corrupt, "the chunk shape {chunk_shape:?} has a length of zero");
        Ok(Self(chunk_shape.iter().copied().map(Edges::Regular).collect()))
    }
}

/// The grid coordinates of some chunks, in C order and without repeats.
#[derive(Clone, Debug)]
pub struct ChunkCoords {
    rank: usize,
    len: usize,
    flat: Vec<u64>,
}

impl ChunkCoords {
    pub fn new(rank: usize) -> Self {
        Self { rank, len: 0, flat: Vec::new() }
    }

    pub fn push(&mut self, coords: &[u64]) {
        debug_assert_eq!(coords.len(), self.rank);
        self.flat.extend_from_slice(coords);
        self.len += 1;
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn get(&self, index: usize) -> &[u64] {
        &self.flat[index * self.rank..][..self.rank]
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[u64]> {
        (0..self.len).map(|index| self.get(index))
    }
}

/// A chunk that was written.
#[derive(Clone)]
pub struct Chunk {
    pub blob: Blob,
    /// Bit `i` is set if filter `i` was not applied to this chunk.
    pub skipped_filters: u32,
}

impl From<Blob> for Chunk {
    fn from(blob: Blob) -> Self {
        Self { blob, skipped_filters: 0 }
    }
}

/// Finds chunks, lazily. Several threads call it at once, each with a batch of its own.
pub trait ChunkIndex: Send + Sync {
    /// One entry for each of `batch`, with `None` for a chunk that was never written.
    fn locate(&self, batch: &ChunkCoords) -> Result<Vec<Option<Chunk>>>;

    /// Whether looking up or reading chunks costs round trips. If so, batches are large.
    fn is_remote(&self) -> bool;

    /// A number that differs once the chunk at `coords` may have been rewritten, where chunks are
    /// replaced one by one. What is cached of a chunk is found only under the same number.
    fn revision(&self, _coords: &[u64]) -> u64 {
        0
    }

    /// Brings the revisions of these chunks up to date. Only a remote index is asked to.
    fn review(&self, _chunks: &mut dyn Iterator<Item = &[u64]>) -> Result<()> {
        Ok(())
    }

    /// Fails with `Changed` if another program has made this index untrue. Every read ends with it,
    /// even one that has failed, so on disk it costs at most one system call.
    fn confirm(&self) -> Result<()> {
        Ok(())
    }

    /// Whether a chunk without filters may be longer than its elements.
    fn allows_slack(&self) -> bool {
        false
    }

    /// What an error calls the chunk at `coords`.
    fn chunk_name(&self, coords: &[u64]) -> String {
        format!("chunk {coords:?}")
    }
}

pub(super) struct OneChunk(pub Option<Blob>);

impl ChunkIndex for OneChunk {
    fn locate(&self, batch: &ChunkCoords) -> Result<Vec<Option<Chunk>>> {
        Ok(vec![self.0.clone().map(Chunk::from); batch.len()])
    }

    fn is_remote(&self) -> bool {
        self.0.as_ref().is_some_and(|blob| blob.source.is_remote())
    }

    fn confirm(&self) -> Result<()> {
        self.0.as_ref().map_or(Ok(()), |blob| blob.source.confirm())
    }

    fn allows_slack(&self) -> bool {
        true
    }

    fn chunk_name(&self, _: &[u64]) -> String {
        "data".to_owned()
    }
}
