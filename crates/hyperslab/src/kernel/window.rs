//! The result of a read, shared out among threads.
//!
//! Chunks interleave in the result, so slices cannot divide it. A [`Window`] is instead the sole
//! right to write the elements of one part. The first window of a result has each element once,
//! and every way to split one consumes it and hands out each share once, which is checked.

use std::marker::PhantomData;
use std::sync::atomic::{AtomicU64, Ordering};

use super::uncached::{self, Streamer};
use crate::Result;
use crate::layout::{Comb, Grid};
use crate::model::{Region, byte_count};
use crate::plan::{Cell, Loop, Part, Projection, Reach, Tiles, Walk};

/// A result of this size does not stay in the processor's caches. In tests every result is large.
const LARGE_RESULT: usize = if cfg!(test) { 1 } else { 32 << 20 };
/// A shorter row has too few whole cache lines to be worth streaming.
const WIDE_ROW: usize = if cfg!(test) { 16 } else { 320 };
/// How much of a row is put together before it is streamed.
const STAGE: usize = if cfg!(test) { 48 } else { 4 << 10 };
/// How many rows ahead cache lines are asked for.
const NARROW_ROWS_AHEAD: i64 = 4;
const WIDE_ROWS_AHEAD: i64 = 8;

#[derive(Clone, Copy)]
struct Target<'a> {
    start: *mut u8,
    /// In elements.
    len: usize,
    size: usize,
    borrowed: PhantomData<&'a mut [u8]>,
}

// SAFETY: it stands for a `&mut [u8]`, and is written only through windows that do not overlap.
unsafe impl Send for Target<'_> {}
// SAFETY: as for `Send`; a shared reference to it gives no access to the bytes.
unsafe impl Sync for Target<'_> {}

/// Which of a number of shares were handed out.
struct Claims(smallvec::SmallVec<[AtomicU64; 1]>);

impl Claims {
    fn new(count: u64) -> Self {
        Self((0..count.div_ceil(64)).map(|_| AtomicU64::new(0)).collect())
    }

    fn take(&self, n: u64) {
        let bit = 1 << (n % 64);
        let before = self.0[(n / 64) as usize].fetch_or(bit, Ordering::Relaxed);
        assert!(before & bit == 0, "a share of the result was handed out twice");
    }
}

pub struct Window<'a> {
    target: Target<'a>,
    part: Part,
}

impl<'a> Window<'a> {
    /// All of `out`, which holds the result of `region` in elements of `size` bytes.
    pub fn new(out: &'a mut [u8], size: usize, region: &Region) -> Result<Self> {
        let (needed, given) = (byte_count(&region.shape, size)?, out.len());
        ensure!(needed == given, Invalid, "the selection needs a buffer of {needed} bytes, not {given}");
        let len = given.checked_div(size).unwrap_or(0);
        Ok(Self {
            target: Target { start: out.as_mut_ptr(), len, size, borrowed: PhantomData },
            part: Part::of(region)?,
        })
    }

    pub fn part(&self) -> &Part {
        &self.part
    }

    /// The same window, for a while.
    pub fn reborrow(&mut self) -> Window<'_> {
        Window { target: self.target, part: self.part.clone() }
    }

    /// The share of one piece of a mosaic: see `Part::through`.
    pub fn through(&mut self, origin: &[u64], place: &[Comb], from: &[Comb], source: &[u64]) -> Window<'_> {
        Window { target: self.target, part: self.part.through(origin, place, from, source) }
    }

    /// One window for each chunk that this one touches, in an array of this shape.
    pub fn split(self, grid: &Grid, shape: &[u64]) -> Cells<'a> {
        let projection = Projection::new(&self.part, grid, shape);
        Cells { target: self.target, claims: Claims::new(projection.len()), projection }
    }

    /// The window with its place in a chunk of these strides. It must not be empty.
    pub fn strip(self, strides: &[u64]) -> Strip<'a> {
        Strip::new(self.target, Walk::new(&self.part, strides))
    }

    /// The window with its place in a dense result of `Part::region`. It must not be empty.
    pub fn dense_strip(self) -> Strip<'a> {
        Strip::new(self.target, Walk::from_dense(&self.part, self.target.size))
    }
}

pub struct Cells<'a> {
    target: Target<'a>,
    projection: Projection,
    claims: Claims,
}

impl<'a> Cells<'a> {
    pub fn len(&self) -> u64 {
        self.projection.len()
    }

    pub fn take(&self, n: u64) -> (Cell, Window<'a>) {
        assert!(n < self.len());
        self.claims.take(n);
        let (cell, part) = self.projection.get(n);
        (cell, Window { target: self.target, part })
    }
}

/// A window whose elements are paired with stored offsets.
pub struct Strip<'a> {
    target: Target<'a>,
    walk: Walk,
    is_uncached: bool,
}

impl<'a> Strip<'a> {
    fn new(target: Target<'a>, walk: Walk) -> Self {
        Self { target, walk, is_uncached: false }
    }

    /// For one of many chunks that interleave. In a large result, its rows are then in no cache.
    pub fn interleaved(self) -> Self {
        let is_large = self.target.len * self.target.size >= LARGE_RESULT;
        Self { is_uncached: uncached::AVAILABLE && is_large, ..self }
    }

    pub fn walk(&self) -> &Walk {
        &self.walk
    }

    /// The bytes of one element.
    pub fn size(&self) -> usize {
        self.target.size
    }

    /// Cuts the strip into tiles, which are handed out so many at a time as `lot` says.
    pub fn tiles(self, reach: Reach, lot: impl FnOnce(&Tiles) -> u64) -> StripTiles<'a> {
        let tiles = Tiles::new(&self.walk, self.size(), reach);
        let lot = lot(&tiles).max(1);
        StripTiles { target: self.target, claims: Claims::new(tiles.len().div_ceil(lot)), tiles, lot }
    }

    /// The strip as a slice, if it is one run in the chunk and in the result.
    pub fn as_run(&mut self) -> Option<&mut [u8]> {
        let count = self.walk.as_run(self.size())?;
        // SAFETY: these are the strip's own elements, borrowed for as long as the strip is.
        Some(unsafe { self.target.elements(self.walk.to, count as usize) })
    }

    /// Calls `visit` with the stored offset, the stored step and the bytes of each row of elements
    /// that are adjacent in the result. It must set every byte, and a row may come in pieces.
    /// `unit` is the stored step of adjacent elements.
    #[inline(always)]
    pub(super) fn for_each_row(&mut self, unit: usize, mut visit: impl FnMut(usize, usize, &mut [u8])) {
        let (depth, count, step) = self.rows(unit);
        let row_len = count * self.size();
        if self.streams(count) {
            return self.stream_through_stage(depth, count, step, &mut visit);
        }
        let ahead = self.rows_ahead(depth, NARROW_ROWS_AHEAD).filter(|_| self.is_uncached && count > 1);
        self.walk.for_each_start(
            depth,
            #[inline(always)]
            |from, to| {
                // SAFETY: these are the strip's own elements, and each row is lent for one call.
                let row = unsafe { self.target.elements(to, count) };
                if let Some(ahead) = ahead {
                    uncached::prefetch(row.as_ptr().wrapping_offset(ahead), row_len);
                }
                visit(from as usize, step, row);
            },
        );
    }

    /// How many loops enclose a row, its number of elements, and their stored step.
    #[inline(always)]
    fn rows(&self, unit: usize) -> (usize, usize, usize) {
        let (inner, depth) = self.walk.row(unit);
        match *inner {
            Loop::Steps { count, from, to: 1 } => (depth, count as usize, from as usize),
            _ => (self.walk.loops.len(), 1, unit),
        }
    }

    /// How many bytes further on in the result the row after so many others lies, if rows are regular.
    fn rows_ahead(&self, depth: usize, rows: i64) -> Option<isize> {
        let &Loop::Steps { to, .. } = self.walk.loops[..depth].last()? else { return None };
        Some(((to * rows) as isize).wrapping_mul(self.size() as isize))
    }

    fn streams(&self, count: usize) -> bool {
        self.is_uncached && count * self.size() >= WIDE_ROW && self.size() <= STAGE
    }

    /// Streams rows that are stored just as the result has them, and says whether they are such.
    pub(super) fn stream_unchanged(&mut self, stored: &[u8], origin: usize) -> bool {
        let (depth, count, step) = self.rows(self.size());
        let applies = step == self.size() && self.streams(count);
        if applies {
            self.stream_rows(depth, count, |streamer, from, row| {
                streamer.copy(&stored[from - origin..][..row.len()], row);
            });
        }
        applies
    }

    fn stream_through_stage(
        &mut self,
        depth: usize,
        count: usize,
        step: usize,
        visit: &mut dyn FnMut(usize, usize, &mut [u8]),
    ) {
        let (mut stage, size) = ([0; STAGE], self.size());
        let per_piece = STAGE / size;
        self.stream_rows(depth, count, |streamer, from, row| {
            for (n, piece) in row.chunks_mut(per_piece * size).enumerate() {
                let staged = &mut stage[..piece.len()];
                visit(from + n * per_piece * step, step, staged);
                streamer.copy(staged, piece);
            }
        });
    }

    fn stream_rows(
        &mut self,
        depth: usize,
        count: usize,
        mut visit: impl FnMut(&Streamer, usize, &mut [u8]),
    ) {
        let (streamer, ahead) = (Streamer, self.rows_ahead(depth, WIDE_ROWS_AHEAD).unwrap_or(0));
        self.walk.for_each_start(depth, |from, to| {
            // SAFETY: these are the strip's own elements, and each row is visited once.
            let row = unsafe { self.target.elements(to, count) };
            // The lines at a row's ends are shared with its neighbours, and so stored the ordinary way.
            for end in [0, row.len() - 1] {
                uncached::prefetch(row.as_ptr().wrapping_add(end).wrapping_offset(ahead), 1);
            }
            visit(&streamer, from as usize, row);
        });
    }
}

impl Target<'_> {
    /// # Safety
    ///
    /// No other reference to these elements may exist while the result does.
    #[inline(always)]
    unsafe fn elements<'b>(&self, first: i64, count: usize) -> &'b mut [u8] {
        assert!((first as usize) < self.len && count <= self.len - first as usize);
        // SAFETY: the range was just checked to be inside the buffer, and the caller owns it.
        unsafe {
            std::slice::from_raw_parts_mut(self.start.add(first as usize * self.size), count * self.size)
        }
    }
}

pub struct StripTiles<'a> {
    target: Target<'a>,
    tiles: Tiles,
    lot: u64,
    claims: Claims,
}

impl<'a> StripTiles<'a> {
    pub fn plan(&self) -> &Tiles {
        &self.tiles
    }

    pub fn lots(&self) -> u64 {
        self.tiles.len().div_ceil(self.lot)
    }

    /// The tiles of one lot.
    pub fn take(&self, n: u64) -> impl Iterator<Item = Strip<'a>> + use<'a, '_> {
        assert!(n < self.lots());
        self.claims.take(n);
        let lot = n * self.lot..self.tiles.len().min((n + 1).saturating_mul(self.lot));
        lot.map(|n| Strip::new(self.target, self.tiles.get(n)))
    }
}
