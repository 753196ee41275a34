//! An aggregation variable: its shape, and the grid of its fragments.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::fragment::{FragmentFiles, Fragments};
use super::{CHECKED, CHUNKS, DATA, DIMENSIONS, FILTERS, PACKING};
use crate::Result;
use crate::api::{Array, Group};
use crate::cf::attributes;
use crate::format::derived::combs;
use crate::format::tiled::Tiled;
use crate::format::{ArrayNode, Object};
use crate::layout::{Piece, Stored};
use crate::limits::{MAX_FRAGMENTS, MAX_RANK};
use crate::model::{Attributes, Description, Dimension, Number, Selection};
use crate::runtime::get_or_try_init;

/// What the two attributes of an aggregation variable say.
#[derive(Clone)]
pub struct Instructions {
    pub dimensions: Vec<Dimension>,
    map: Array,
    pub contents: Contents,
}

/// What each fragment is.
#[derive(Clone)]
pub enum Contents {
    InFiles {
        uris: Array,
        identifiers: Array,
    },
    /// One value throughout.
    Uniform(Array),
}

impl Instructions {
    /// `None` for an ordinary variable.
    pub fn of(array: &Array) -> Result<Option<Self>> {
        if !array.shape().is_empty() {
            return Ok(None);
        }
        let attributes = array.attributes()?;
        if attributes.get(DIMENSIONS)?.is_none() {
            return Ok(None);
        }
        Self::parse(array, &attributes).map(Some).map_err(|error| array.named(error))
    }

    fn parse(array: &Array, attributes: &Attributes) -> Result<Self> {
        let [names, data] =
            [DIMENSIONS, DATA].map(|name| attributes::text(attributes, name).unwrap_or_default());
        ensure!(names.split_whitespace().count() <= MAX_RANK, Limit, "it has more than {MAX_RANK} axes");
        let dimensions =
            names.split_whitespace().map(|name| dimension_near(array, name)).collect::<Result<_>>()?;
        let words: Vec<&str> =
            data.split([' ', '\t', '\n', '\r', ':']).filter(|word| !word.is_empty()).collect();
        let feature = |keyword: &str| {
            let Some([_, name]) = words.chunks(2).find(|pair| pair[0] == keyword) else { return Ok(None) };
            array
                .nearby(name)?
                .map(Some)
                .ok_or_else(|| error!(Corrupt, "{DATA} names {name:?}, which is not there"))
        };
        let features =
            (feature("map")?, feature("uris")?, feature("identifiers")?, feature("unique_values")?);
        let (map, contents) = match (features, words.len()) {
            ((Some(map), Some(uris), Some(identifiers), None), 6) => {
                (map, Contents::InFiles { uris, identifiers })
            }
            ((Some(map), None, None, Some(values)), 4) => (map, Contents::Uniform(values)),
            _ => bail!(
                Unsupported,
                "{DATA} is {data:?}, and CF has map with uris and identifiers, or with unique_values"
            ),
        };
        Ok(Self { dimensions, map, contents })
    }

    pub fn arrays(&self) -> impl Iterator<Item = &Array> {
        let others = match &self.contents {
            Contents::InFiles { uris, identifiers } => vec![uris, identifiers],
            Contents::Uniform(values) => vec![values],
        };
        others.into_iter().chain([&self.map])
    }

    /// For each axis, where its fragments start and where the last one ends.
    fn edges(&self) -> Result<Vec<Vec<u64>>> {
        let (shape, rank) = (self.map.shape(), self.dimensions.len() as u64);
        let width = match shape[..] {
            _ if rank == 0 => return Ok(Vec::new()),
            [rows, width] if rows == rank => width,
            _ => bail!(Corrupt, "its map has the shape {shape:?}, and it has {rank} axes"),
        };
        ensure!(
            width <= MAX_FRAGMENTS,
            Limit,
            "its map has more than {MAX_FRAGMENTS} fragments along an axis"
        );
        let sizes = self.map.read_values(&Selection::all())?;
        let edges_of = |(row, dimension): (u64, &Dimension)| {
            let (mut edges, mut end) = (vec![0], 0u64);
            for at in row * width..(row + 1) * width {
                let size = sizes
                    .number(at as usize)
                    .and_then(Number::whole)
                    .and_then(|size| u64::try_from(size).ok());
                // What follows the last fragment is padding.
                let Some(size @ 1..) = size.filter(|_| end < dimension.length()) else { break };
                end = end.saturating_add(size);
                edges.push(end);
            }
            let (name, length) = (dimension.name(), dimension.length());
            ensure!(
                end == length,
                Corrupt,
                "its fragments span {end} along {name:?}, whose length is {length}"
            );
            Ok(edges)
        };
        (0..).zip(&self.dimensions).map(edges_of).collect()
    }
}

/// The dimension of this name in the array's group or the nearest one above, or at this path.
fn dimension_near(array: &Array, name: &str) -> Result<Dimension> {
    let (mut folder, bare) = match name.rsplit_once('/') {
        Some((_, bare)) if name.starts_with('/') => (name, bare),
        _ => (array.path(), name),
    };
    while let Some((above, _)) = folder.rsplit_once('/') {
        let group = Group::root(array.handle.clone()).group(above)?;
        if let Some(dimension) = group.with_node(|node| node.dimension(bare))? {
            return Ok(dimension);
        }
        folder = above;
    }
    bail!(Corrupt, "{DIMENSIONS} names {name:?}, which is no dimension")
}

pub struct Aggregated {
    scalar: Array,
    instructions: Instructions,
    description: Arc<Description>,
    files: Arc<FragmentFiles>,
    stored: OnceLock<Arc<Stored>>,
}

impl Aggregated {
    pub fn new(scalar: Array, instructions: Instructions, files: &Arc<FragmentFiles>) -> Result<Self> {
        let (attributes, dimensions) = (scalar.attributes()?, &instructions.dimensions);
        let length = |number: Number| u64::try_from(number.whole()?).ok().filter(|&length| length > 0);
        let chunks = attributes.get(CHUNKS)?.and_then(attributes::numbers);
        let chunks = chunks.and_then(|lengths| lengths.into_iter().map(length).collect::<Option<Vec<_>>>());
        let filters = attributes::text(&attributes, FILTERS).unwrap_or_default();
        let description = Description {
            max_shape: dimensions.iter().map(|one| (!one.is_unlimited()).then_some(one.length())).collect(),
            chunks: chunks.filter(|chunks| chunks.len() == dimensions.len()),
            filters: filters.split_whitespace().map(str::to_owned).collect(),
            fill_value: scalar.fill_value(),
            ..Description::plain(dimensions.iter().map(Dimension::length).collect(), scalar.dtype())
        };
        Ok(Self {
            scalar,
            instructions,
            description: description.into(),
            files: files.clone(),
            stored: OnceLock::new(),
        })
    }

    fn tiled(&self) -> Result<Tiled> {
        let edges = self.instructions.edges()?;
        let counts: Vec<u64> = edges.iter().map(|edges| edges.len() as u64 - 1).collect();
        let fragments = Arc::new(Fragments::new(&self.scalar, &self.instructions, &counts, &self.files)?);
        let cuts: Vec<_> = edges.into_iter().enumerate().filter(|(_, edges)| edges.len() != 2).collect();
        let (axes, is_remote) =
            (cuts.iter().map(|(axis, _)| *axis).collect::<Vec<_>>(), fragments.is_remote());
        let piece_of = move |tile: &[usize], place: &[Range<u64>]| {
            let mut position = vec![0; counts.len()];
            axes.iter().zip(tile).for_each(|(&axis, &n)| position[axis] = n as u64);
            let from: Vec<_> = place.iter().map(|range| 0..range.end - range.start).collect();
            let (fragments, range) = (fragments.clone(), place.to_vec());
            let source = Arc::new(move || fragments.open(&position, &range).map(Some));
            Piece { place: combs(place), from: combs(&from), source, transform: None, name: "".into() }
        };
        let Description { shape, dtype, .. } = (*self.description).clone();
        Ok(Tiled { shape, dtype, cuts, is_remote, piece_of: Box::new(piece_of) })
    }
}

impl Object for Aggregated {
    fn attributes(&self) -> Result<Attributes> {
        let mut attributes = self.scalar.attributes()?;
        attributes.retain(|name| ![DIMENSIONS, DATA, CHUNKS, FILTERS, PACKING, CHECKED].contains(&name));
        Ok(attributes)
    }
}

impl ArrayNode for Aggregated {
    fn description(&self) -> Arc<Description> {
        self.description.clone()
    }

    fn dimension_names(&self) -> Result<Vec<Option<String>>> {
        Ok(self.instructions.dimensions.iter().map(|dimension| Some(dimension.name().to_owned())).collect())
    }

    fn stored(&self) -> Result<Arc<Stored>> {
        get_or_try_init(&self.stored, || self.tiled().map(Tiled::stored)).cloned()
    }
}
