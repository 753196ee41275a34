//! The one walk over an array's layout.
//!
//! It follows a selection through mosaics and shards, cuts it at the edges of chunks, and locates
//! those in batches. What then happens to a chunk is up to a consumer: a read gathers it, and others
//! count, copy, check or refer to it.

use std::ops::Range;
use std::sync::Mutex;

use super::fetch::run;
use super::mosaic::{self, Nesting};
use super::shard::load_tables;
use crate::kernel::{Cells, Window};
use crate::layout::{Body, Chunk, ChunkCoords, ChunkIndex, Encoding, Grid, Layout, Piece, Shard, Stored};
use crate::model::{Pick, Region};
use crate::plan::{Cell, Dims, Projection};
use crate::runtime::cache::{Cache, Key};
use crate::runtime::{self, lock};
use crate::{Error, ErrorKind, Result};

/// How many chunks are located together. Locally, batches also share the work among threads.
const LOCAL_BATCH: u64 = 512;
pub const REMOTE_BATCH: u64 = 16384;

/// What a walk does with the arrays that it reaches.
pub trait Consumer: Sync {
    /// Takes an array that has chunks of its own. [`GridWalk::run`] goes on to those.
    fn grid(&self, grid: &GridWalk) -> Result<()>;

    /// Takes the share of a mosaic that lies in `source`, at its positions there.
    fn piece(
        &self,
        walk: Walk,
        _mosaic: &Stored,
        _piece: &Piece,
        source: &Stored,
        window: Window,
    ) -> Result<()> {
        walk.array(source, window)
    }

    /// Takes a share of a mosaic that the pieces which follow may not cover.
    fn gap(&self, _mosaic: &Stored, _window: Window) -> Result<()> {
        Ok(())
    }
}

/// What a walk does with the chunks of one array.
pub trait ChunkConsumer: Sync {
    /// Whether it takes the chunks inside shards, or else the shards themselves.
    fn enters_shards(&self) -> bool {
        true
    }

    /// Sees a share before its chunk is located, and hands it back if that is still needed.
    fn screen<'w>(&self, share: Share<'w>, _encoding: &Encoding) -> Result<Option<Share<'w>>> {
        Ok(Some(share))
    }

    /// Takes a batch of shares, each with its chunk unless that was never written.
    fn take(&self, batch: &mut Located<'_, '_>, encoding: &Encoding) -> Result<()>;
}

pub type Located<'a, 'w> = dyn Iterator<Item = (Share<'w>, Option<Chunk>)> + 'a;

/// A chunk that the selection touches, and its share of the result.
pub struct Share<'w> {
    pub key: Key,
    pub cell: Cell,
    pub window: Window<'w>,
    /// It needs every element of the chunk that lies inside the array.
    pub whole: bool,
}

impl<'w> Share<'w> {
    fn new(parent: &Key, (cell, window): (Cell, Window<'w>)) -> Self {
        let mut key = parent.clone();
        key.extend_from_slice(&cell.coords);
        Self { key, whole: window.part().covers(&cell.inside), cell, window }
    }
}

#[derive(Clone, Copy)]
pub struct Walk<'a> {
    pub consumer: &'a dyn Consumer,
    pub cache: &'a Cache,
    pub nesting: Nesting,
    /// Otherwise pieces and batches reach the consumer one at a time, in order.
    pub is_parallel: bool,
}

impl Walk<'_> {
    /// Walks a region in order, for a consumer that moves no elements into a result.
    pub fn survey(stored: &Stored, region: &Region, cache: &Cache, consumer: &dyn Consumer) -> Result<()> {
        let walk = Walk { consumer, cache, nesting: Nesting::default(), is_parallel: false };
        walk.array(stored, Window::without_result(region)?)
    }

    pub fn array(self, stored: &Stored, window: Window) -> Result<()> {
        let (grid, index, encoding) = match &stored.layout {
            _ if window.part().is_empty() => return Ok(()),
            Layout::Mosaic(pieces) => return mosaic::walk(self, stored, &**pieces, window),
            Layout::Chunks { grid, index, encoding } => (grid, &**index, encoding),
        };
        let inner_grid = encoding.innermost().1.map(Grid::regular).transpose()?;
        let inner = inner_grid.as_ref().map(|grid| Projection::new(window.part(), grid, &stored.shape).len());
        let cells = window.split(grid, &stored.shape);
        let touched = inner.unwrap_or(cells.len());
        let walked =
            self.consumer.grid(&GridWalk { walk: self, stored, grid, index, encoding, touched, cells });
        match walked {
            // A server that has failed is not waited for again.
            Err(error) if error.kind() == ErrorKind::Io && index.is_remote() => Err(error),
            walked => index.confirm().and(walked),
        }
    }
}

/// A walk that has reached an array with chunks.
pub struct GridWalk<'a> {
    pub walk: Walk<'a>,
    pub stored: &'a Stored,
    pub grid: &'a Grid,
    pub index: &'a dyn ChunkIndex,
    pub encoding: &'a Encoding,
    /// How many chunks the selection touches, counting those inside shards.
    pub touched: u64,
    cells: Cells<'a>,
}

impl GridWalk<'_> {
    /// Hands each share to `consumer`, once.
    pub fn run(&self, consumer: &dyn ChunkConsumer) -> Result<()> {
        let (count, alone) = (self.cells.len(), self.index.is_remote() || !self.walk.is_parallel);
        let fair = if self.touched > 64 { count.div_ceil(4 * runtime::threads() as u64) } else { count };
        let most = if alone { REMOTE_BATCH } else { LOCAL_BATCH } / self.touched.div_ceil(count);
        let batch = if alone { most } else { most.min(fair) }.max(1);
        run(count.div_ceil(batch) as usize, alone, |n| {
            runtime::check_interrupt()?;
            self.batch(n as u64 * batch..count.min((n as u64 + 1).saturating_mul(batch)), consumer)
        })
    }

    /// Calls `visit` with each chunk or whole shard. In a survey, they come in C order.
    pub fn for_each_outer(
        &self,
        visit: &mut (dyn FnMut(Share, Option<Chunk>) -> Result<()> + Send),
    ) -> Result<()> {
        struct Outer<F>(Mutex<F>);
        impl<F: FnMut(Share, Option<Chunk>) -> Result<()> + Send> ChunkConsumer for Outer<F> {
            fn enters_shards(&self) -> bool {
                false
            }

            fn take(&self, batch: &mut Located<'_, '_>, _: &Encoding) -> Result<()> {
                let mut visit = lock(&self.0);
                for (share, chunk) in batch {
                    visit(share, chunk)?;
                }
                Ok(())
            }
        }
        self.run(&Outer(Mutex::new(visit)))
    }

    /// Says which chunk an error is about.
    pub fn naming(&self, key: &Key, error: Error) -> Error {
        let rank = self.stored.shape.len();
        let (outer, inner) = key[1..].split_at(rank);
        let inner = inner.chunks(rank.max(1)).rev().map(Dims::from_slice);
        inner
            .fold(error, |error, coords| error.at(format!("inner chunk {coords:?}")))
            .at(self.index.chunk_name(outer))
    }

    fn batch(&self, numbers: Range<u64>, consumer: &dyn ChunkConsumer) -> Result<()> {
        let root = Key::from_slice(&[self.stored.id()]);
        let mut shares = Vec::with_capacity((numbers.end - numbers.start) as usize);
        let mut coords = ChunkCoords::new(self.stored.shape.len());
        let (caches, is_sharded) =
            (self.walk.cache.budget() > 0, matches!(self.encoding.body, Body::Shard(_)));
        // The keys of inner chunks start with that of their shard.
        let may_be_cached = |share: &Share| caches && (is_sharded || !share.whole);
        let mut wanted = numbers.map(|n| Share::new(&root, self.cells.take(n)));
        let mut reviewed = Vec::new();
        if self.index.is_remote() {
            reviewed.extend(&mut wanted);
            let cached = reviewed.iter().filter(|share| may_be_cached(share));
            self.index.review(&mut cached.map(|share| &share.cell.coords[..]))?;
        }
        for mut share in reviewed.into_iter().chain(wanted) {
            if may_be_cached(&share) {
                share.key[0] = share.key[0].wrapping_add(self.index.revision(&share.cell.coords));
            }
            if let Some(share) = consumer.screen(share, self.encoding)? {
                coords.push(&share.cell.coords);
                shares.push(share);
            }
        }
        if shares.is_empty() {
            return Ok(());
        }
        let located = self.index.locate(&coords)?;
        assert_eq!(located.len(), shares.len(), "the index answers for each chunk");
        self.deliver(&mut shares.into_iter().zip(located), self.encoding, consumer)
    }

    fn deliver(
        &self,
        batch: &mut Located<'_, '_>,
        encoding: &Encoding,
        consumer: &dyn ChunkConsumer,
    ) -> Result<()> {
        match &encoding.body {
            Body::Shard(shard) if consumer.enters_shards() => self.enter(batch, encoding, shard, consumer),
            _ => consumer.take(batch, encoding),
        }
    }

    /// Goes on into shards. One that was never written reaches the consumer whole, as absent.
    fn enter(
        &self,
        shards: &mut Located<'_, '_>,
        encoding: &Encoding,
        shard: &Shard,
        consumer: &dyn ChunkConsumer,
    ) -> Result<()> {
        let (mut present, mut absent, mut located) = (Vec::new(), Vec::new(), Vec::new());
        for (share, chunk) in shards {
            match chunk {
                Some(chunk) => present.push((share, chunk.blob)),
                None => absent.push((share, None)),
            }
        }
        let requests = present.iter().map(|(share, blob)| (&share.key, blob, &share.cell.shape[..]));
        let tables =
            load_tables(requests, encoding, shard, self.walk.cache, |key, error| self.naming(key, error))?;
        let grid = Grid::regular(&shard.chunk_shape)?;
        for ((outer, _), table) in present.into_iter().zip(&tables) {
            let Some(table) = table else {
                absent.push((outer, None));
                continue;
            };
            let cells = outer.window.split(&grid, &outer.cell.inside);
            for n in 0..cells.len() {
                if let Some(inner) = consumer.screen(Share::new(&outer.key, cells.take(n)), &shard.inner)? {
                    let blob =
                        table.blob(&inner.cell.coords).map_err(|error| self.naming(&inner.key, error))?;
                    located.push((inner, blob.map(Chunk::from)));
                }
                // One shard may hold so many chunks that their shares would outweigh their values.
                if located.len() as u64 == REMOTE_BATCH {
                    self.deliver(&mut located.drain(..), &shard.inner, consumer)?;
                }
            }
        }
        if !absent.is_empty() {
            consumer.take(&mut absent.into_iter(), encoding)?;
        }
        self.deliver(&mut located.into_iter(), &shard.inner, consumer)
    }
}

type ChunkVisitor<'a> = dyn FnMut(&[u64], Option<Chunk>) -> Result<()> + Send + 'a;

/// Calls `visit` with the coordinates of each chunk or shard of an array that is no mosaic, in C order.
pub fn for_each_chunk(stored: &Stored, visit: &mut ChunkVisitor<'_>) -> Result<()> {
    let (all, visit) = (
        Region::outer(stored.shape.iter().map(|&length| Pick::span(0, length)).collect()),
        Mutex::new(visit),
    );
    let each =
        |grid: &GridWalk| grid.for_each_outer(&mut |share, chunk| lock(&visit)(&share.cell.coords, chunk));
    Walk::survey(stored, &all, &Cache::none(), &each)
}

/// A consumer that is one function of each array with chunks.
impl<F: Fn(&GridWalk) -> Result<()> + Sync> Consumer for F {
    fn grid(&self, grid: &GridWalk) -> Result<()> {
        self(grid)
    }
}
