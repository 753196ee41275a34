//! The engines against the oracle, over every mix of layout, order, byte order and filters.
//!
//! The stored chunks are put together here, element by element and without the kernels.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use proptest::prelude::*;

use super::{Held, read_values, write};
use crate::Result;
use crate::codec::{Checksum, Codec, Deflate, Pipeline, Shuffle};
use crate::layout::{
    Body, ByteOrder, Chunk, ChunkCoords, ChunkIndex, ChunkSink, Encoding, Grid, Layout, Order, Repr, Shard,
    Sink, Stored,
};
use crate::model::{DataType, Selection, Values};
use crate::plan::oracle::{Chosen, flat, product, seeded, selections, shapes};
use crate::runtime::cache::Cache;
use crate::runtime::lock;
use crate::store::{Blob, Memory};

#[derive(Default)]
struct Chunks {
    stored: Mutex<HashMap<Vec<u64>, Bytes>>,
    located: AtomicUsize,
}

impl ChunkIndex for Chunks {
    fn locate(&self, batch: &ChunkCoords) -> Result<Vec<Option<Chunk>>> {
        self.located.fetch_add(batch.len(), Ordering::Relaxed);
        let chunk = |bytes: &Bytes| Blob::range(&Memory::source(bytes.clone()), 0, bytes.len() as u64).into();
        Ok(batch.iter().map(|coords| lock(&self.stored).get(coords).map(chunk)).collect())
    }

    fn is_remote(&self) -> bool {
        false
    }
}

impl ChunkSink for Chunks {
    fn put(&self, coords: &[u64], stored: &[u8]) -> Result<()> {
        lock(&self.stored).insert(coords.to_vec(), Bytes::copy_from_slice(stored));
        Ok(())
    }

    fn commit(&self) -> Result<()> {
        Ok(())
    }
}

#[derive(Clone, Debug)]
struct Case {
    shape: Vec<u64>,
    chunks: Vec<u64>,
    /// How many chunks a shard has on each axis.
    shard: Option<u64>,
    size: usize,
    word: usize,
    fortran: bool,
    /// One bit each for shuffle, deflate and fletcher32.
    filters: u8,
}

fn cases() -> impl Strategy<Value = (Case, Vec<Chosen>)> {
    shapes().prop_flat_map(|shape| {
        let chunks: Vec<_> = shape.iter().map(|&length| 1..length + 3).collect();
        let elements = prop::sample::select(&[
            (1, 1),
            (2, 1),
            (2, 2),
            (3, 1),
            (4, 1),
            (4, 4),
            (8, 1),
            (8, 4),
            (8, 8),
            (16, 8),
        ]);
        let chosen = prop::collection::vec(selections(&shape), 3);
        let parts = (chunks, prop::option::weighted(0.3, 1..4u64), elements, any::<bool>(), 0..8u8);
        let case = parts.prop_map(move |(chunks, shard, (size, word), fortran, filters)| Case {
            shape: shape.clone(),
            chunks,
            shard,
            size,
            word,
            fortran,
            filters,
        });
        (case, chosen)
    })
}

fn all_of(shape: impl IntoIterator<Item = u64>) -> Vec<Vec<u64>> {
    product(shape.into_iter().map(|length| (0..length).collect()))
}

impl Case {
    /// A distinct element for each number.
    fn element(&self, number: usize) -> Vec<u8> {
        let mixed = (number as u128 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15_f39c_c060_5ced_c835);
        mixed.to_be_bytes()[..self.size].to_vec()
    }

    fn as_stored(&self, mut elements: Vec<u8>) -> Vec<u8> {
        elements.chunks_mut(self.word).for_each(<[u8]>::reverse);
        elements
    }

    fn pipeline(&self) -> Pipeline {
        let codecs: [Arc<dyn Codec>; 3] =
            [Arc::new(Shuffle::new(self.size)), Arc::new(Deflate::zlib(1)), Arc::new(Checksum::fletcher32())];
        Pipeline::new(
            (0..3).filter(|bit| self.filters >> bit & 1 == 1).map(|bit| codecs[bit].clone()).collect(),
        )
    }

    /// The stored chunk at `coords`, whose elements also go into `model`. Some chunks are missing.
    fn chunk(&self, coords: &[u64], model: &mut [Vec<u8>]) -> Option<Vec<u8>> {
        if coords.iter().sum::<u64>() % 4 == 3 {
            return None;
        }
        let mut places = all_of(self.chunks.clone());
        if self.fortran {
            places.sort_by_key(|place| place.iter().rev().copied().collect::<Vec<_>>());
        }
        let mut elements = Vec::new();
        for place in places {
            let at: Vec<u64> = (0..place.len()).map(|n| coords[n] * self.chunks[n] + place[n]).collect();
            let element = self.element(1 + flat(&at, &self.shape));
            elements.extend(&element);
            if at.iter().zip(&self.shape).all(|(position, length)| position < length) {
                model[flat(&at, &self.shape)] = element;
            }
        }
        let mut stored = Vec::new();
        self.pipeline().encode(&self.as_stored(elements), &mut stored).unwrap();
        Some(stored)
    }

    fn shard(&self, coords: &[u64], side: u64, model: &mut [Vec<u8>]) -> Vec<u8> {
        let (mut body, mut table) = (Vec::new(), Vec::new());
        for inner in all_of(vec![side; coords.len()]) {
            let at: Vec<u64> = coords.iter().zip(inner).map(|(outer, inner)| outer * side + inner).collect();
            let chunk = self.chunk(&at, model);
            let entry = chunk.as_ref().map_or([u64::MAX; 2], |chunk| [body.len() as u64, chunk.len() as u64]);
            table.extend(entry.into_iter().flat_map(u64::to_le_bytes));
            body.extend(chunk.unwrap_or_default());
        }
        [body, table].concat()
    }

    /// The array, its chunks, and its elements in C order.
    fn build(&self) -> (Stored, Arc<Chunks>, Vec<Vec<u8>>) {
        let outer: Vec<u64> = self.chunks.iter().map(|length| length * self.shard.unwrap_or(1)).collect();
        let mut model = vec![self.element(0); self.shape.iter().product::<u64>() as usize];
        let chunks = Arc::new(Chunks::default());
        for coords in all_of(self.shape.iter().zip(&outer).map(|(length, outer)| length.div_ceil(*outer))) {
            let stored = match self.shard {
                Some(side) => Some(self.shard(&coords, side, &mut model)),
                None => self.chunk(&coords, &mut model),
            };
            stored.inspect(|stored| chunks.put(&coords, stored).unwrap());
        }
        let order = if self.fortran { Order::Axes((0..outer.len()).rev().collect()) } else { Order::C };
        let mut encoding = Encoding { filters: self.pipeline(), body: Body::Elements(order) };
        if self.shard.is_some() {
            let shard = Shard {
                chunk_shape: self.chunks.clone(),
                inner: encoding,
                table_order: Order::C,
                table_byte_order: ByteOrder::Little,
                table_filters: Pipeline::default(),
                table_at_end: true,
            };
            encoding = Encoding { filters: Pipeline::default(), body: Body::Shard(Arc::new(shard)) };
        }
        let layout = Layout::Chunks { grid: Grid::regular(&outer).unwrap(), index: chunks.clone(), encoding };
        let repr = if self.word == 1 { Repr::Native } else { Repr::Swapped(self.word) };
        let fill = self.as_stored(self.element(0)).into();
        (Stored::new(self.shape.clone(), DataType::Opaque(self.size), repr, fill, layout), chunks, model)
    }

    /// Writes new elements to a selection, and returns them.
    fn write(
        &self,
        stored: &Stored,
        chunks: &Arc<Chunks>,
        selection: &Selection,
        held: &Held,
    ) -> Result<Vec<Vec<u8>>> {
        let region = selection.region(&self.shape)?;
        let elements: Vec<_> =
            (0..region.shape.iter().product()).map(|n: u64| self.element(!n as usize)).collect();
        if !region.is_empty() {
            let values = Values::from_bytes(stored.dtype.clone(), &region.shape, elements.concat())?;
            write(stored, &Sink::Chunks(chunks.clone()), &region, &values, held)?;
        }
        Ok(elements)
    }
}

fn read(stored: &Stored, selection: &Selection, cache: &Cache) -> Result<Vec<u8>> {
    Ok(read_values(stored, &selection.region(&stored.shape)?, cache)?.bytes().to_vec())
}

proptest! {
    #![proptest_config(seeded(400))]

    /// The reads share a cache, so that later ones find chunks that earlier ones kept.
    #[test]
    fn reads_give_the_selected_elements((case, chosen) in cases()) {
        let ((stored, _, model), cache) = (case.build(), Cache::default());
        for Chosen { selection, elements } in chosen {
            let expected: Vec<u8> = elements.iter().flat_map(|at| model[flat(at, &case.shape)].clone()).collect();
            prop_assert_eq!(read(&stored, &selection, &cache)?, expected);
        }
    }

    /// There is room to hold back no chunk, a few, or all.
    #[test]
    fn writes_change_the_selected_elements_alone(
        (case, chosen) in cases(),
        room in prop::sample::select(&[0, 2_000, usize::MAX]),
    ) {
        let ((stored, chunks, mut model), mut held) = (case.build(), Held::default());
        held.set_room(room);
        for Chosen { selection, elements } in chosen {
            for (at, element) in elements.iter().zip(case.write(&stored, &chunks, &selection, &held)?) {
                model[flat(at, &case.shape)] = element;
            }
        }
        held.release(&stored, &Sink::Chunks(chunks))?;
        prop_assert_eq!(held.bytes(), 0);
        prop_assert_eq!(read(&stored, &Selection::all(), &Cache::default())?, model.concat());
    }

    #[test]
    fn a_write_that_covers_its_chunks_reads_none((case, _) in cases()) {
        let (stored, chunks, _) = case.build();
        case.write(&stored, &chunks, &Selection::all(), &Held::default())?;
        prop_assert_eq!(chunks.located.load(Ordering::Relaxed), 0);
    }
}
