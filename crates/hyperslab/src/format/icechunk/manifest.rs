//! A manifest: where each written chunk of a part of an array lies.
//!
//! It has no checksum, and a chunk that damage took from it would read as fill. So it is checked
//! against all that the snapshot says about it.

use std::borrow::Cow;
use std::sync::Mutex;

use flatbuffers::{ForwardsUOffset, Vector};
use zstd::bulk::Decompressor;

use super::file::{self, Kind};
use super::id::Id;
use super::schema::{ChunkRef, ManifestBuffer, required};
use super::snapshot::{Array, Split};
use crate::Result;
use crate::limits::MAX_REFERENCED_NAME_BYTES;
use crate::runtime::{PerProcess, lock};
use crate::store::{Precondition, Store};

const ZSTD_DICTIONARY: u8 = 1;

/// What a manifest says about one array.
pub struct Manifest {
    buffer: ManifestBuffer,
    /// The array's position among those of the manifest.
    position: usize,
    /// Loading the dictionary costs more than many locations do.
    locations: PerProcess<Mutex<Option<Decompressor<'static>>>>,
}

pub enum Place<'a> {
    Inline(&'a [u8]),
    Native { id: Id, offset: u64, len: u64 },
    Virtual { url: Cow<'a, str>, offset: u64, len: u64, precondition: Option<Precondition> },
}

impl Manifest {
    pub fn load(files: &Store, array: &Array, split: &Split) -> Result<Self> {
        file::load(files, Kind::Manifest, split.manifest, |buffer| {
            let buffer = ManifestBuffer::new(buffer)?;
            ensure!(buffer.root().id() == Some(split.manifest.0), Corrupt, "it holds another manifest");
            let arrays = required(buffer.root().arrays(), "arrays")?;
            let listed: usize = arrays.iter().filter_map(|array| array.refs()).map(|refs| refs.len()).sum();
            let expected = split.listed as usize;
            ensure!(listed == expected, Corrupt, "it lists {listed} chunks, and should list {expected}");
            let position = arrays.iter().position(|other| other.node_id() == Some(array.node_id));
            let position = position.ok_or_else(|| error!(Corrupt, "it lists no chunk of this array"))?;
            let manifest = Self { buffer, position, locations: PerProcess::new() };
            let splits = Vec::from_iter(array.splits.iter().filter(|other| other.manifest == split.manifest));
            manifest.check_indices(&splits).map(|()| manifest)
        })
    }

    pub fn size(&self) -> usize {
        self.buffer.size()
    }

    fn refs(&self) -> Result<Vector<'_, ForwardsUOffset<ChunkRef<'_>>>> {
        required(self.buffer.root().arrays().and_then(|arrays| arrays.get(self.position).refs()), "refs")
    }

    fn check_indices(&self, splits: &[&Split]) -> Result<()> {
        let mut previous: Option<Vector<u32>> = None;
        for chunk in self.refs()? {
            let index = required(chunk.index(), "index")?;
            let is_in_order = previous.is_none_or(|previous| previous.iter().lt(index.iter()));
            ensure!(is_in_order, Corrupt, "the chunk {index:?} is out of order");
            let is_covered = splits.iter().any(|split| split.covers(index.iter()));
            ensure!(is_covered, Corrupt, "the chunk {index:?} lies outside the part that it covers");
            previous = Some(index);
        }
        Ok(())
    }

    /// `None` means that the chunk was never written.
    pub fn place_of(&self, coords: &[u32]) -> Result<Option<Place<'_>>> {
        let found = self.refs()?.lookup_by_key(coords, |chunk, coords| {
            chunk.index().into_iter().flatten().cmp(coords.iter().copied())
        });
        found.map(|chunk| self.place(chunk)).transpose()
    }

    fn place<'a>(&self, chunk: ChunkRef<'a>) -> Result<Place<'a>> {
        let (offset, len) = (chunk.offset().unwrap_or(0), chunk.length().unwrap_or(0));
        let url = match (chunk.inline(), chunk.chunk_id(), chunk.location(), chunk.compressed_location()) {
            (Some(bytes), None, None, None) => return Ok(Place::Inline(bytes.bytes())),
            (None, Some(id), None, None) => return Ok(Place::Native { id: Id(id), offset, len }),
            (None, None, _, Some(compressed)) => self.expand(compressed.bytes())?.into(),
            (None, None, Some(url), None) => url.into(),
            _ => bail!(Corrupt, "its manifest gives it no place, or several"),
        };
        let etag = chunk.checksum_etag().map(|etag| Precondition::Etag(etag.to_owned()));
        let date = chunk.checksum_last_modified().filter(|&seconds| seconds > 0);
        let precondition = etag.or(date.map(Precondition::UnmodifiedSince));
        Ok(Place::Virtual { url, offset, len, precondition })
    }

    fn expand(&self, compressed: &[u8]) -> Result<String> {
        let root = self.buffer.root();
        let algorithm = root.compression_algorithm().unwrap_or(ZSTD_DICTIONARY);
        ensure!(algorithm == ZSTD_DICTIONARY, Unsupported, "locations of kind {algorithm} are not supported");
        let dictionary = root.location_dictionary().map_or(&[][..], |dictionary| dictionary.bytes());
        let damaged = |cause| {
            error!(Corrupt, "its location is damaged, or passes {MAX_REFERENCED_NAME_BYTES} bytes: {cause}")
        };
        let mut held = lock(self.locations.get());
        let decompressor = match &mut *held {
            Some(decompressor) => decompressor,
            empty => empty.insert(Decompressor::with_dictionary(dictionary).map_err(damaged)?),
        };
        let url = decompressor.decompress(compressed, MAX_REFERENCED_NAME_BYTES).map_err(damaged)?;
        String::from_utf8(url).map_err(|_| error!(Corrupt, "its location is not text"))
    }
}
