//! Virtual data sets, whose elements are mapped from other data sets.
//!
//! A source is opened when a read first touches it. One that does not exist reads as fill, as the
//! format defines, with a note; any other failure is an error. An unlimited mapping reaches as far as its source
//! does, or with `%b` in its names, takes one block from each of a numbered series of sources.

mod selection;

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock};

use indexmap::IndexSet;

use super::dataset::State;
use super::element::Convention;
use super::fields::{Fields, verify};
use super::file::File;
use super::header::ObjectKind;
use super::heap::global::HeapId;
use super::object::ObjectRef;
use crate::layout::{Comb, Mosaic, Piece, Pieces, Stored};
use crate::limits::{MAX_MOSAIC_DEPTH, MAX_VIRTUAL_SOURCES};
use crate::model::Link;
use crate::{ErrorKind, Result, runtime};
use selection::{Selection, Slab, comb, end_of, pair};

const WHAT: &str = "list of mappings";
const THIS_FILE: &str = ".";

// From version 1 on, a mapping may give the number of an earlier one in place of a name.
const SHARED_FILE: u8 = 0x01;
const SHARED_DATASET: u8 = 0x02;
const SAME_FILE: u8 = 0x04;

pub struct Virtual {
    file: Arc<File>,
    pub shape: Vec<u64>,
    /// None of them is unlimited.
    mappings: Vec<Mapping>,
}

#[derive(Clone)]
struct Mapping {
    file: Arc<str>,
    dataset: Arc<str>,
    from: Selection,
    place: Selection,
    /// Which of a series of sources this is.
    number: u64,
    /// How far the elements that exist reach along an unlimited axis.
    reach: Option<(usize, u64)>,
    /// Mappings of one source share it, and so its decoded chunks.
    source: Arc<OnceLock<Option<Arc<Stored>>>>,
}

/// The virtual data sets that wait for a source, to learn their own shapes.
#[derive(Clone, Copy, Default)]
pub struct Waiting<'a> {
    depth: usize,
    /// Their sources so far, by file and address. Levels that share sources would multiply otherwise.
    opened: Option<&'a Opened>,
}

type Opened = Mutex<HashMap<(String, u64), Arc<Stored>>>;

impl Waiting<'_> {
    fn open(self, object: &ObjectRef) -> Result<Arc<Stored>> {
        let load = || State::load(object, Convention::H5py, Self { depth: self.depth + 1, ..self })?.stored;
        let Some(opened) = self.opened else { return load() };
        let key = (object.file.input.origin.location.name(), object.address);
        if let Some(source) = runtime::lock(opened).get(&key) {
            return Ok(source.clone());
        }
        load().inspect(|source| _ = runtime::lock(opened).insert(key, source.clone()))
    }
}

impl Virtual {
    /// Opens the sources of unlimited mappings, which decide the shape.
    pub fn load(
        file: &Arc<File>,
        collection: Option<u64>,
        index: u32,
        shape: &[u64],
        waiting: Waiting,
    ) -> Result<Self> {
        let mappings = stored_mappings(file, collection, index)?;
        let fits = mappings.iter().all(|mapping| mapping.place.rank().is_none_or(|rank| rank == shape.len()));
        ensure!(fits, Corrupt, "a mapping does not fit the shape {shape:?}");
        let mut mosaic = Self { file: file.clone(), shape: shape.to_vec(), mappings };
        let open_axes: Vec<usize> =
            mosaic.mappings.iter().filter_map(|mapping| mapping.place.open_axis()).collect();
        if !open_axes.is_empty() {
            ensure!(
                waiting.depth < MAX_MOSAIC_DEPTH,
                Limit,
                "virtual arrays read from each other more than {MAX_MOSAIC_DEPTH} deep"
            );
            let first = Opened::default();
            let waiting = Waiting { opened: waiting.opened.or(Some(&first)), ..waiting };
            mosaic.mappings = file.each(&mosaic.mappings, |mapping| mapping.bounded(file, waiting))?.concat();
        }
        for axis in (0..shape.len()).filter(|axis| open_axes.contains(axis)) {
            mosaic.shape[axis] = mosaic.mappings.iter().map(|mapping| mapping.end(axis)).max().unwrap_or(0);
        }
        Ok(mosaic)
    }
}

impl Mosaic for Virtual {
    fn pieces(&self, bounds: &[Range<u64>]) -> Result<Pieces> {
        let overlaps =
            |(comb, bounds): (&Comb, &Range<u64>)| comb.start < bounds.end && end_of(comb) > bounds.start;
        let is_touched = |mapping: &&Mapping| match &mapping.place {
            Selection::Slabs(slabs) => slabs.iter().any(|slab| slab.iter().zip(bounds).all(overlaps)),
            _ => true,
        };
        let touched: Vec<&Mapping> = self.mappings.iter().filter(is_touched).collect();
        let lists = self.file.each(&touched, |mapping| mapping.pieces(&self.file, &self.shape))?;
        Ok(Pieces { list: lists.concat(), tiled: false, remote: self.file.is_remote() })
    }
}

/// What the mappings name, once each. A numbered series keeps its `%b`.
pub fn sources(file: &File, collection: Option<u64>, index: u32) -> Result<Vec<Link>> {
    let mappings = stored_mappings(file, collection, index)?;
    let names: IndexSet<_> = mappings.iter().map(|mapping| (&*mapping.file, &*mapping.dataset)).collect();
    let link = |(file, path)| if file == THIS_FILE { Link::soft(path) } else { Link::external(file, path) };
    Ok(names.into_iter().map(link).collect())
}

fn stored_mappings(file: &File, collection: Option<u64>, index: u32) -> Result<Vec<Mapping>> {
    let Some(collection) = collection else { return Ok(Vec::new()) };
    let block = HeapId { collection, index }.read(file)?;
    verify(&block, collection, WHAT)?;
    parse(file.fields(&block, collection))
}

fn parse(mut fields: Fields) -> Result<Vec<Mapping>> {
    let (version, count) = (fields.version(0, 1, WHAT)?, fields.length()?);
    let mut mappings: Vec<Mapping> = Vec::new();
    let mut sources = HashMap::new();
    for _ in 0..count {
        let flags = if version > 0 { fields.u8()? } else { 0 };
        let mut name = |shared: u8, of: fn(&Mapping) -> &Arc<str>| -> Result<Arc<str>> {
            if flags & shared == 0 {
                return Ok(fields.terminated(1)?.into());
            }
            let earlier = mappings.get(fields.length()? as usize).map(|mapping| of(mapping).clone());
            earlier.ok_or_else(|| error!(Corrupt, "a mapping shares a name with one that follows it"))
        };
        let file = if flags & SAME_FILE != 0 {
            THIS_FILE.into()
        } else {
            name(SHARED_FILE, |mapping| &mapping.file)?
        };
        let dataset = name(SHARED_DATASET, |mapping| &mapping.dataset)?;
        let (from, place) = (Selection::parse(&mut fields)?, Selection::parse(&mut fields)?);
        let source = Arc::clone(sources.entry((file.clone(), dataset.clone())).or_default());
        mappings.push(Mapping { file, dataset, from, place, number: 0, reach: None, source });
    }
    Ok(mappings)
}

impl Mapping {
    /// A stored name with `%b` replaced by the number, and `%%` by `%`.
    fn expand(&self, pattern: &str) -> String {
        let parts: Vec<_> =
            pattern.split("%%").map(|part| part.replace("%b", &self.number.to_string())).collect();
        parts.join("%")
    }

    fn name(&self) -> String {
        format!("source {:?} in {:?}", self.expand(&self.dataset), self.expand(&self.file))
    }

    fn source(&self, file: &Arc<File>, waiting: Waiting) -> Result<Option<Arc<Stored>>> {
        if let Some(source) = self.source.get() {
            return Ok(source.clone());
        }
        runtime::check_interrupt()?;
        let find = || {
            let file =
                if &*self.file == THIS_FILE { file.clone() } else { file.linked(&self.expand(&self.file))? };
            ObjectRef::root(&file).descend(&self.expand(&self.dataset))
        };
        let open = || match find() {
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::Name) => Ok(None),
            found => {
                let object = found?;
                ensure!(object.kind()? == ObjectKind::Dataset, Corrupt, "it is not a data set");
                waiting.open(&object).map(Some)
            }
        };
        let source = open().map_err(|error| error.at(self.name()))?;
        Ok(self.source.get_or_init(|| source).clone())
    }

    fn pieces(&self, file: &Arc<File>, shape: &[u64]) -> Result<Vec<Piece>> {
        let Some(source) = self.source(file, Waiting::default())? else {
            let (place, missing) = (file.input.origin.location.name(), self.name());
            note!(place, "the {missing} is not there, so its part reads as fill; put it beside this file");
            return Ok(Vec::new());
        };
        let name: Arc<str> = self.name().into();
        let pairs =
            pair(self.place.slabs(shape), self.from.slabs(&source.shape)).map_err(|error| error.at(&name))?;
        let source = Arc::new(move || Ok(Some(source.clone())));
        let piece = |(place, from)| Piece {
            place,
            from,
            source: source.clone(),
            transform: None,
            name: name.clone(),
        };
        Ok(pairs.into_iter().map(piece).collect())
    }

    /// How far the mapped elements reach along an axis.
    fn end(&self, axis: usize) -> u64 {
        match (self.reach, &self.place) {
            (Some((open, end)), _) if open == axis => end,
            (_, Selection::Slabs(slabs)) => slabs.iter().map(|slab| end_of(&slab[axis])).max().unwrap_or(0),
            _ => 0,
        }
    }

    /// The same elements as far as they exist now, with no unlimited selection.
    fn bounded(&self, file: &Arc<File>, waiting: Waiting) -> Result<Vec<Self>> {
        match (&self.place, &self.from) {
            (Selection::Unlimited(place, axis), Selection::Unlimited(from, source_axis)) => {
                Ok(vec![self.following(file, waiting, (place, *axis), (from, *source_axis))?])
            }
            (Selection::Unlimited(place, axis), _) => self.series(file, waiting, place, *axis),
            _ => Ok(vec![self.clone()]),
        }
    }

    /// This mapping, cut to the length of its source.
    fn following(
        &self,
        file: &Arc<File>,
        waiting: Waiting,
        place: (&Slab, usize),
        from: (&Slab, usize),
    ) -> Result<Self> {
        let (ours, theirs) = (place.0[place.1], from.0[from.1]);
        let length =
            self.source(file, waiting)?.and_then(|source| source.shape.get(from.1).copied()).unwrap_or(0);
        let span = length.saturating_sub(theirs.start);
        let count = span / theirs.stride * theirs.block + (span % theirs.stride).min(theirs.block);
        // Both sides get whole blocks. What then passes the end of the source is left as fill.
        let step =
            if ours.block == theirs.block { ours.block } else { ours.block.saturating_mul(theirs.block) };
        let cut = |(slab, axis): (&Slab, usize)| -> Result<_> {
            let (mut slab, Comb { start, stride, block, .. }) = (slab.clone(), slab[axis]);
            slab[axis] = comb(start, stride, count.next_multiple_of(step) / block, block)?;
            Ok(Selection::Slabs(vec![slab]))
        };
        let (axis, place, from) = (place.1, cut(place)?, cut(from)?);
        let end = count
            .checked_sub(1)
            .map_or(0, |last| ours.start + last / ours.block * ours.stride + last % ours.block + 1);
        Ok(Self { place, from, reach: Some((axis, end)), ..self.clone() })
    }

    /// One mapping for each source of a series, up to the first that is missing.
    fn series(&self, file: &Arc<File>, waiting: Waiting, place: &Slab, axis: usize) -> Result<Vec<Self>> {
        let (Comb { start, stride, block, .. }, mut found) = (place[axis], Vec::new());
        let numbered = |number: u64| -> Result<_> {
            let mut slab = place.clone();
            slab[axis] = comb(start.saturating_add(number.saturating_mul(stride)), stride, 1, block)?;
            Ok(Self { place: Selection::Slabs(vec![slab]), number, source: Arc::default(), ..self.clone() })
        };
        ensure!(
            numbered(1)?.name() != self.name(),
            Corrupt,
            "an unlimited mapping has a single, bounded source"
        );
        for number in 0..MAX_VIRTUAL_SOURCES {
            let mapping = numbered(number)?;
            if mapping.source(file, waiting)?.is_none() {
                return Ok(found);
            }
            found.push(mapping);
            // Opening every source of an endless series would make the refusal slow.
            if number == MAX_VIRTUAL_SOURCES.isqrt()
                && numbered(MAX_VIRTUAL_SOURCES)?.source(file, waiting)?.is_some()
            {
                break;
            }
        }
        bail!(Limit, "a series passes the limit of {MAX_VIRTUAL_SOURCES} sources")
    }
}
