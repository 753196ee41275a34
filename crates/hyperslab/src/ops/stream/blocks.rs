//! A selection as a stream of blocks that follow the chunks, to read or to write.

use std::fmt;
use std::ops::Range;

use super::grain::{Grain, bytes_of};
use super::memory_in;
use crate::model::{Pick, ResultAxes, Selection, Values};
use crate::plan::rechunk::Extent;
use crate::plan::{Partition, Sections};
use crate::runtime::cache::Cache;
use crate::{Array, Decoded, Error, Result, engine, runtime};

/// While points are read, each element's position is held this many times.
const COPIES_OF_POINTS: u64 = 3;

/// The blocks of a selection, each with its place in the result. Together they hold every element
/// once. [`Array::blocks`] has an example.
pub struct BlockStream {
    array: Array,
    decoded: Option<Decoded>,
    axes: ResultAxes,
    /// The result in boxes that each lie in one chunk.
    chunks: Partition,
    /// The most elements of a block.
    room: u64,
    /// Blocks cut chunks apart, so those are worth keeping for the next block.
    splits_chunks: bool,
    places: Box<dyn Iterator<Item = Extent> + Send + Sync>,
}

impl Array {
    /// Reads a selection of any size block by block, with at most `max_memory` in a block: bytes, or
    /// text such as `"64MB"`. Blocks are made of whole chunks if one fits, so each is decoded once.
    ///
    /// ```
    /// # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../sample/t2m_2021-06-01.nc");
    /// let array = hyperslab::open(path)?.array("t2m")?;
    /// let mut count = 0;
    /// for block in array.blocks(&hyperslab::select![.., 10..], "50kB")? {
    ///     let (place, values) = block?;
    ///     assert_eq!(place[0].end - place[0].start, values.shape()[0]);
    ///     count += values.len();
    /// }
    /// assert_eq!(count, 4 * 81 * 180);
    /// # Ok::<(), hyperslab::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// A selection that does not fit the array, or an amount of memory that is malformed or too
    /// small for one element. Each block may fail as [`Self::read_values`] does.
    pub fn blocks(&self, selection: &Selection, max_memory: impl ToString) -> Result<BlockStream> {
        BlockStream::new(self, None, selection, &max_memory.to_string())
    }

    /// Writes a selection of any size block by block. `values` gives those for each place in the
    /// selection. Blocks are made of whole chunks, so each is written once. They take at most
    /// `max_memory`, unless one chunk takes more.
    ///
    /// ```
    /// use hyperslab::{ArrayOptions, DataType, Selection, Values};
    ///
    /// # let folder = tempfile::tempdir()?;
    /// let dataset = hyperslab::create(folder.path().join("ramp.zarr"))?;
    /// let ramp = dataset.create_array("v", &[100_000], DataType::UInt64, &ArrayOptions::new())?;
    /// ramp.write_blocks(&Selection::all(), "64kB", |place| {
    ///     let numbers: Vec<u64> = place[0].clone().collect();
    ///     Values::new(&[numbers.len() as u64], &numbers)
    /// })?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Those of `values` and of [`Self::write_values`]. The blocks before it stay written.
    pub fn write_blocks<E: From<Error>>(
        &self,
        selection: &Selection,
        max_memory: impl ToString,
        mut values: impl FnMut(&[Range<u64>]) -> Result<Values, E>,
    ) -> Result<(), E> {
        let (axes, boxes) =
            self.boxes_to_write(selection, &max_memory.to_string()).map_err(|error| self.named(error))?;
        for extent in boxes.into_boxes() {
            runtime::check_interrupt()?;
            let given = values(&extent.ranges())?;
            let region = |shape: &[u64]| {
                axes.check_inside(shape).and_then(|()| axes.region(&extent.origin, &extent.counts))
            };
            self.write_at(&region, &given)?;
        }
        Ok(())
    }

    fn boxes_to_write(&self, selection: &Selection, max_memory: &str) -> Result<(ResultAxes, Partition)> {
        let description = self.node.description();
        let (axes, grain) = (selection.result_axes(&description.shape)?, Grain::of_writes(&description));
        let sections =
            axes.picks.iter().zip(grain.lengths).map(|(pick, length)| Sections::of_chunks(pick, length, &[]));
        let room = memory_in(max_memory)? / (bytes_of(&description.dtype) + position_bytes(&axes));
        let boxes = of_whole_chunks(&axes, in_result(&axes, sections), room);
        Ok((axes, boxes))
    }
}

impl Decoded {
    /// As [`Array::blocks`], with decoded values.
    ///
    /// # Errors
    ///
    /// Those of [`Array::blocks`].
    pub fn blocks(&self, selection: &Selection, max_memory: impl ToString) -> Result<BlockStream> {
        BlockStream::new(&self.array, Some(self), selection, &max_memory.to_string())
    }
}

impl BlockStream {
    fn new(
        array: &Array,
        decoded: Option<&Decoded>,
        selection: &Selection,
        max_memory: &str,
    ) -> Result<Self> {
        array.with_stored(|stored| {
            let (axes, grain) = (selection.result_axes(&stored.shape)?, Grain::of_reads(&stored)?);
            let chunks = in_result(&axes, grain.sections(&stored, &axes.picks)?);
            let stored_bytes = grain.copies * bytes_of(&stored.dtype);
            let value_bytes = match decoded.map(|decoded| (&decoded.rules, decoded.dtype())) {
                Some((rules, dtype)) if rules.unpacker(&dtype).is_some() => {
                    stored_bytes - bytes_of(&stored.dtype) + bytes_of(&dtype)
                }
                Some((rules, dtype)) if !rules.changes_nothing() => stored_bytes + bytes_of(&dtype),
                _ => stored_bytes,
            };
            let element_bytes = value_bytes + position_bytes(&axes);
            let room = memory_in(max_memory)? / element_bytes;
            ensure!(
                room > 0,
                Limit,
                "{max_memory} is too little memory, since one element takes {element_bytes} bytes"
            );
            let boxes = of_whole_chunks(&axes, chunks.clone(), room);
            let splits_chunks = boxes.largest() > room;
            let places = Box::new(boxes.into_boxes().flat_map(move |whole| parts_of(whole, room)));
            Ok(Self {
                array: array.clone(),
                decoded: decoded.cloned(),
                axes,
                chunks,
                room,
                splits_chunks,
                places,
            })
        })
    }

    /// Starts again, with blocks that follow each other in the result's C order. A chunk is then
    /// decoded for each block that reaches into it, unless the cache still holds it.
    pub fn in_order(self) -> Self {
        let places = Box::new(self.chunks.clone().in_order(self.room).into_boxes());
        Self { places, splits_chunks: true, ..self }
    }

    fn read(&self, extent: &Extent) -> Result<Values> {
        let none = Cache::none();
        let cache = if self.splits_chunks { &self.array.handle.cache } else { &none };
        self.array.with_stored(|stored| {
            self.axes.check_inside(&stored.shape)?;
            let region = self.axes.region(&extent.origin, &extent.counts)?;
            match &self.decoded {
                Some(decoded) => decoded.values(&stored, &region, cache),
                None => engine::read_values(&stored, &region, cache),
            }
        })
    }
}

impl Iterator for BlockStream {
    type Item = Result<(Vec<Range<u64>>, Values)>;

    fn next(&mut self) -> Option<Self::Item> {
        let extent = self.places.next()?;
        Some(self.read(&extent).map(|values| (extent.ranges(), values)))
    }
}

impl fmt::Debug for BlockStream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "BlockStream({:?} of {:?})", self.axes.shape, self.array)
    }
}

/// Takes the sections of the array's axes over to those of the result.
fn in_result(axes: &ResultAxes, sections: impl IntoIterator<Item = Sections>) -> Partition {
    let mut result: Vec<_> = axes.shape.iter().copied().map(Sections::singles).collect();
    for (sections, along) in sections.into_iter().zip(&axes.along) {
        if let Some(axis) = along.filter(|&axis| axis > 0 || !axes.has_points) {
            result[axis] = sections;
        }
    }
    Partition(result)
}

/// A list may come back to a chunk at any time, so its axis is the first to be kept in one piece.
fn of_whole_chunks(axes: &ResultAxes, mut chunks: Partition, room: u64) -> Partition {
    for (pick, along) in axes.picks.iter().zip(&axes.along) {
        if let (Pick::List(_), Some(axis)) = (pick, along) {
            chunks.widen_along(*axis, room);
        }
    }
    chunks.widened(room)
}

/// A box in parts of at most `room` elements.
fn parts_of(whole: Extent, room: u64) -> impl Iterator<Item = Extent> {
    Partition::of_shape(&whole.counts, room).into_boxes().map(move |part| Extent {
        origin: part.origin.iter().zip(&whole.origin).map(|(inner, outer)| inner + outer).collect(),
        counts: part.counts,
    })
}

fn position_bytes(axes: &ResultAxes) -> u64 {
    if axes.has_points { COPIES_OF_POINTS * 8 * (axes.picks.len() as u64 + 1) } else { 0 }
}
