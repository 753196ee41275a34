//! A snapshot: the metadata of every group and array, and which manifest covers which chunks.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::sync::OnceLock;

use bytes::Bytes;
use serde::Deserialize;
use smallvec::SmallVec;

use super::file::{self, Kind};
use super::id::Id;
use super::schema::{self, ManifestRef, NodeSnapshot, required};
use crate::Result;
use crate::format::zarr::documents::NODE;
use crate::format::zarr::{json, prefix_of};
use crate::store::{Cursor, Store};

const ARRAY: u8 = 1;
const GROUP: u8 = 2;

/// A chunk's place in its array's grid.
pub type Coords = SmallVec<[u32; 8]>;

pub struct Snapshot {
    /// Each node's `zarr.json`, by its key.
    pub documents: BTreeMap<String, Bytes>,
    /// By what their keys start with.
    arrays: HashMap<String, Array>,
}

pub struct Array {
    pub node_id: [u8; 8],
    /// Sorted by where they start on the first axis.
    pub splits: Vec<Split>,
    /// The most chunks that one split covers on that axis.
    longest: u32,
    document: Bytes,
    strays: OnceLock<Vec<usize>>,
}

/// A box of an array's chunks, and the manifest that lists those which were written.
pub struct Split {
    pub manifest: Id,
    /// How many chunks the manifest lists, of all arrays.
    pub listed: u32,
    extents: Vec<Range<u32>>,
}

impl Snapshot {
    pub fn load(files: &Store, id: Id) -> Result<Self> {
        file::load(files, Kind::Snapshot, id, |buffer| {
            let table = schema::verify::<schema::Snapshot>(&buffer)?;
            ensure!(table.id() == Some(id.0), Corrupt, "it holds another snapshot");
            let counts = chunk_counts(table)?;
            let mut snapshot = Self { documents: BTreeMap::new(), arrays: HashMap::new() };
            for node in required(table.nodes(), "nodes")? {
                snapshot.add(node, &buffer, &counts)?;
            }
            snapshot.check_splits(counts).map(|()| snapshot)
        })
    }

    /// A chunk that no split covers is fill, so the splits must have room for all that the manifests list.
    fn check_splits(&self, mut uncovered: HashMap<Id, u32>) -> Result<()> {
        for split in self.arrays.values().flat_map(|array| &array.splits) {
            let room = split.extents.iter().fold(1u32, |room, range| room.saturating_mul(range.len() as u32));
            uncovered.entry(split.manifest).and_modify(|count| *count = count.saturating_sub(room));
        }
        match uncovered.iter().find(|(_, count)| **count > 0) {
            Some((manifest, _)) => bail!(Corrupt, "the manifest {manifest} lists chunks that no array has"),
            None => Ok(()),
        }
    }

    fn add(&mut self, node: NodeSnapshot, buffer: &Bytes, counts: &HashMap<Id, u32>) -> Result<()> {
        let path = required(node.path(), "path")?;
        let prefix = path.strip_prefix('/').map(prefix_of);
        let prefix = prefix.ok_or_else(|| error!(Corrupt, "the path {path:?} is not absolute"))?;
        let document = buffer.slice_ref(required(node.user_data(), "user_data")?.bytes());
        let is_new = self.documents.insert(format!("{prefix}{NODE}"), document.clone()).is_none();
        ensure!(is_new, Corrupt, "it holds {path} twice");
        match node.node_data_type().unwrap_or(0) {
            ARRAY => {
                _ = self
                    .arrays
                    .insert(prefix, Array::parse(node, document, counts).map_err(|error| error.at(path))?)
            }
            GROUP => {}
            other => bail!(Unsupported, "{path} is of an unknown kind ({other})"),
        }
        Ok(())
    }

    /// The array and the place of the chunk that has this key, if it is a chunk's.
    pub fn chunk_of(&self, key: &str) -> Result<Option<(&Array, Coords)>> {
        let mut starts = std::iter::once(0).chain(key.match_indices('/').map(|(slash, _)| slash + 1));
        let found = starts.find_map(|start| Some((self.arrays.get(&key[..start])?, &key[start..])));
        let Some((array, name)) = found else {
            let is_chunk =
                key.ends_with(|last: char| last.is_ascii_digit()) || key.rsplit('/').next() == Some("c");
            ensure!(!is_chunk, Corrupt, "the snapshot does not know it as an array");
            return Ok(None);
        };
        // Manifests hold numbers, whichever way the array's metadata spells them.
        let numbers = name.trim_start_matches('c').split(['/', '.']).filter(|number| !number.is_empty());
        Ok(numbers.map(|number| number.parse().ok()).collect::<Option<_>>().map(|coords| (array, coords)))
    }
}

impl Array {
    fn parse(node: NodeSnapshot, document: Bytes, counts: &HashMap<Id, u32>) -> Result<Self> {
        let manifests = required(required(node.node_data(), "node_data")?.manifests(), "manifests")?;
        let mut splits =
            manifests.iter().map(|split| Split::parse(split, counts)).collect::<Result<Vec<_>>>()?;
        splits.sort_by(|a, b| a.starts().cmp(b.starts()));
        ensure!(
            !splits.windows(2).any(|pair| pair[0].overlaps(&pair[1])),
            Corrupt,
            "two manifests cover one chunk"
        );
        let longest = splits.iter().map(|split| split.first_axis().len() as u32).max().unwrap_or(0);
        Ok(Self { node_id: required(node.id(), "id")?, splits, longest, document, strays: OnceLock::new() })
    }

    /// The splits that reach past the array's chunks. Either it has shrunk, or damage has moved them.
    pub fn strays(&self) -> impl Iterator<Item = &Split> {
        let find = || {
            let counts = grid_in(&self.document).unwrap_or_default();
            let strays = |split: &Split| {
                split.extents.iter().zip(&counts).any(|(range, &count)| u64::from(range.end) > count)
            };
            (0..self.splits.len()).filter(|&n| strays(&self.splits[n])).collect()
        };
        self.strays.get_or_init(find).iter().map(|&n| &self.splits[n])
    }

    pub fn split_of(&self, coords: &[u32]) -> Result<Option<&Split>> {
        let has_rank = self.splits.first().is_none_or(|split| split.extents.len() == coords.len());
        ensure!(has_rank, Corrupt, "the snapshot and the array's metadata differ in the number of axes");
        let first = coords.first().copied().unwrap_or(0);
        let before = &self.splits[..self.splits.partition_point(|split| split.first_axis().start <= first)];
        let mut near =
            before.iter().rev().take_while(|split| first - split.first_axis().start < self.longest);
        Ok(near.find(|split| split.covers(coords.iter().copied())))
    }
}

impl Split {
    fn parse(table: ManifestRef, counts: &HashMap<Id, u32>) -> Result<Self> {
        let manifest = Id(required(table.object_id(), "object_id")?);
        let listed =
            *counts.get(&manifest).ok_or_else(|| error!(Corrupt, "{manifest} is no known manifest"))?;
        let range = |bytes: [u8; 8]| {
            let mut fields = Cursor::new(&bytes, 0);
            let range = fields.u32_le()?..fields.u32_le()?;
            ensure!(!range.is_empty(), Corrupt, "the manifest {manifest} covers no chunk");
            Ok(range)
        };
        let extents = required(table.extents(), "extents")?.iter().map(range).collect::<Result<_>>()?;
        Ok(Self { manifest, listed, extents })
    }

    fn starts(&self) -> impl Iterator<Item = u32> {
        self.extents.iter().map(|range| range.start)
    }

    fn overlaps(&self, other: &Self) -> bool {
        self.extents.iter().zip(&other.extents).all(|(a, b)| a.start < b.end && b.start < a.end)
    }

    fn first_axis(&self) -> Range<u32> {
        self.extents.first().cloned().unwrap_or(0..1)
    }

    pub fn covers(&self, coords: impl ExactSizeIterator<Item = u32>) -> bool {
        coords.len() == self.extents.len() && coords.zip(&self.extents).all(|(at, range)| range.contains(&at))
    }
}

/// How many chunks an array has along each axis, if its grid is regular.
fn grid_in(document: &[u8]) -> Option<Vec<u64>> {
    #[derive(Deserialize)]
    struct Regular {
        chunk_shape: Vec<u64>,
    }
    let array: json::Object = json::parse(document).ok()?;
    let grid: Regular = array.require::<json::Object>("chunk_grid").ok()?.require("configuration").ok()?;
    let shape: Vec<u64> = array.require("shape").ok()?;
    Some(shape.iter().zip(grid.chunk_shape).map(|(length, chunk)| length.div_ceil(chunk.max(1))).collect())
}

/// How many chunks each manifest lists.
fn chunk_counts(snapshot: schema::Snapshot) -> Result<HashMap<Id, u32>> {
    let mut counts = HashMap::new();
    for info in snapshot.manifest_files().into_iter().flatten() {
        let mut fields = Cursor::new(&info, 0);
        let id = Id(fields.array()?);
        // Padding, and the file's size.
        fields.skip(12)?;
        counts.insert(id, fields.u32_le()?);
    }
    for info in snapshot.manifest_files_v2().into_iter().flatten() {
        counts.insert(Id(required(info.id(), "id")?), info.num_chunk_refs().unwrap_or(0));
    }
    Ok(counts)
}
