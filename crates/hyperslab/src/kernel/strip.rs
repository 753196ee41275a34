//! The rows of one chunk's share of a result, and the ways in which they reach memory.

use super::target::{Claims, Conversion, Target};
use super::uncached::{self, Streamer};
use crate::Result;
use crate::plan::{Loop, LoopNest, Reach, Tiles};

/// A result of this size does not stay in the processor's caches. In tests every result is large.
const LARGE_RESULT: usize = if cfg!(test) { 1 } else { 32 << 20 };
/// A shorter row has too few whole cache lines to be worth streaming.
const WIDE_ROW: usize = if cfg!(test) { 16 } else { 320 };
/// How much of a row is put together before it is streamed.
const STAGE: usize = if cfg!(test) { 48 } else { 4 << 10 };
/// How many rows ahead cache lines are asked for.
const NARROW_ROWS_AHEAD: i64 = 4;
const WIDE_ROWS_AHEAD: i64 = 8;
/// How many numbers are converted at a time.
const CONVERTED: usize = if cfg!(test) { 5 } else { 1 << 10 };
/// A row of so many numbers is worth a conversion of its own.
const CONVERTED_ALONE: usize = if cfg!(test) { 3 } else { 64 };

/// A window whose elements are paired with stored offsets.
pub struct Strip<'a> {
    target: Target<'a>,
    nest: LoopNest,
    is_uncached: bool,
}

impl<'a> Strip<'a> {
    pub(super) fn new(target: Target<'a>, nest: LoopNest) -> Self {
        Self { target, nest, is_uncached: false }
    }

    /// For one of many chunks that interleave. In a large result, its rows are then in no cache.
    pub fn interleaved(self) -> Self {
        let is_large = self.target.len * self.target.size >= LARGE_RESULT;
        Self { is_uncached: uncached::AVAILABLE && is_large, ..self }
    }

    pub fn nest(&self) -> &LoopNest {
        &self.nest
    }

    /// The bytes of one element as it is gathered.
    pub fn gathered_size(&self) -> usize {
        self.target.gathered_size
    }

    /// Cuts the strip into tiles, which are handed out so many at a time as `lot` says.
    pub fn tiles(self, reach: Reach, lot: impl FnOnce(&Tiles) -> u64) -> StripTiles<'a> {
        let tiles = Tiles::new(&self.nest, self.gathered_size(), reach);
        let lot = lot(&tiles).max(1);
        StripTiles { target: self.target, claims: Claims::new(tiles.len().div_ceil(lot)), tiles, lot }
    }

    /// Whether it is one run in the chunk and in the result, with no conversion on the way.
    pub fn is_unchanged_run(&self) -> bool {
        self.target.conversion.is_none() && self.nest.as_run(self.gathered_size()).is_some()
    }

    /// If the strip is one run of `len` bytes in the chunk and in the result, has `produce` write it
    /// in place. Says whether it is.
    pub fn write_run(&mut self, len: usize, produce: impl FnOnce(&mut [u8]) -> Result<()>) -> Result<bool> {
        let (size, keeps_size) = (self.gathered_size(), self.gathered_size() == self.target.size);
        let Some(count) = self.nest.as_run(size).filter(|&count| keeps_size && count as usize * size == len)
        else {
            return Ok(false);
        };
        // SAFETY: these are the strip's own elements, borrowed for as long as the strip is.
        let run = unsafe { self.target.elements(self.nest.to, count as usize) };
        produce(run)?;
        if let Some(conversion) = self.target.conversion {
            let mut stages = Stages::new();
            run.chunks_mut(CONVERTED * size).for_each(|piece| stages.convert_in_place(conversion, piece));
        }
        Ok(true)
    }

    /// Calls `visit` with the stored offset, the stored step and the bytes of each row of elements
    /// that are adjacent in the result. It must set every byte, and a row may come in pieces.
    /// `unit` is the stored step of adjacent elements.
    #[inline(always)]
    pub(super) fn for_each_row(&mut self, unit: usize, mut visit: impl FnMut(usize, usize, &mut [u8])) {
        let (depth, count, step) = self.rows(unit);
        let row_len = count * self.gathered_size();
        if let Some(conversion) = self.target.conversion {
            let keeps_size = self.gathered_size() == self.target.size;
            if keeps_size && count >= CONVERTED_ALONE && !self.is_uncached {
                return self.convert_in_rows(conversion, depth, count, step, &mut visit);
            }
            return self.convert_through_stage(conversion, depth, count, step, &mut visit);
        }
        if self.streams(count) {
            return self.stream_through_stage(depth, count, step, &mut visit);
        }
        let ahead = self.rows_ahead(depth, NARROW_ROWS_AHEAD).filter(|_| self.is_uncached && count > 1);
        self.nest.for_each_start(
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
        let (inner, depth) = self.nest.row(unit);
        match *inner {
            Loop::Steps { count, from, to: 1 } => (depth, count as usize, from as usize),
            _ => (self.nest.loops.len(), 1, unit),
        }
    }

    /// How many bytes further on in the result the row after so many others lies, if rows are regular.
    fn rows_ahead(&self, depth: usize, rows: i64) -> Option<isize> {
        let &Loop::Steps { to, .. } = self.nest.loops[..depth].last()? else { return None };
        Some(((to * rows) as isize).wrapping_mul(self.target.size as isize))
    }

    fn streams(&self, count: usize) -> bool {
        self.is_uncached && count * self.target.size >= WIDE_ROW && self.gathered_size() <= STAGE
    }

    /// Streams rows that are stored just as the result has them, and says whether they are such.
    pub(super) fn stream_unchanged(&mut self, stored: &[u8], origin: usize) -> bool {
        let (depth, count, step) = self.rows(self.gathered_size());
        let applies = self.target.conversion.is_none() && step == self.gathered_size() && self.streams(count);
        if applies {
            self.stream_rows(depth, count, |streamer, from, row| {
                streamer.copy(&stored[from - origin..][..row.len()], row);
            });
        }
        applies
    }

    /// Gathers straight into the result and converts there, since masking seldom changes a number.
    fn convert_in_rows(
        &mut self,
        conversion: &dyn Conversion,
        depth: usize,
        count: usize,
        step: usize,
        visit: &mut dyn FnMut(usize, usize, &mut [u8]),
    ) {
        let (target, mut stages) = (self.target, Stages::new());
        self.nest.for_each_start(depth, |from, to| {
            // SAFETY: these are the strip's own elements, and each row is visited once.
            let row = unsafe { target.elements(to, count) };
            for (n, piece) in row.chunks_mut(CONVERTED * target.size).enumerate() {
                visit(from as usize + n * CONVERTED * step, step, piece);
                stages.convert_in_place(conversion, piece);
            }
        });
    }

    /// Collects rows until the stage is full, so that short ones too are converted many at a time.
    fn convert_through_stage(
        &mut self,
        conversion: &dyn Conversion,
        depth: usize,
        count: usize,
        step: usize,
        visit: &mut dyn FnMut(usize, usize, &mut [u8]),
    ) {
        let (target, streamer) = (self.target, if self.streams(count) { Some(Streamer) } else { None });
        let ahead = self.rows_ahead(depth, WIDE_ROWS_AHEAD).filter(|_| self.is_uncached);
        let mut stages = Stages::new();
        let (gathered, converted) = stages.bytes();
        // The place in the result and the number of elements of each row that is staged.
        let (mut rows, mut staged) = (smallvec::SmallVec::<[(i64, usize); 32]>::new(), 0);
        let mut flush = |gathered: &[u8], rows: &[(i64, usize)]| {
            let converted = &mut converted[..gathered.len() / target.gathered_size * target.size];
            let mut rest = if conversion.apply(gathered, converted) { &*converted } else { gathered };
            for &(to, count) in rows {
                // SAFETY: these are the strip's own elements, and each row is staged once.
                let row = unsafe { target.elements(to, count) };
                let values = rest.split_off(..row.len()).expect("the stage holds its rows");
                match (&streamer, ahead) {
                    (Some(streamer), _) => {
                        prefetch_ends(row, ahead.unwrap_or(0));
                        streamer.copy(values, row);
                        continue;
                    }
                    (None, Some(ahead)) => uncached::prefetch(row.as_ptr().wrapping_offset(ahead), row.len()),
                    (None, None) => {}
                }
                row.copy_from_slice(values);
            }
        };
        let size = target.gathered_size;
        self.nest.for_each_start(depth, |from, to| {
            for first in (0..count).step_by(CONVERTED) {
                let piece = CONVERTED.min(count - first);
                if staged + piece > CONVERTED {
                    flush(&gathered[..staged * size], &rows);
                    rows.clear();
                    staged = 0;
                }
                visit(from as usize + first * step, step, &mut gathered[staged * size..][..piece * size]);
                rows.push((to + first as i64, piece));
                staged += piece;
            }
        });
        flush(&gathered[..staged * size], &rows);
    }

    fn stream_through_stage(
        &mut self,
        depth: usize,
        count: usize,
        step: usize,
        visit: &mut dyn FnMut(usize, usize, &mut [u8]),
    ) {
        let (mut stage, size) = ([0; STAGE], self.gathered_size());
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
        self.nest.for_each_start(depth, |from, to| {
            // SAFETY: these are the strip's own elements, and each row is visited once.
            let row = unsafe { self.target.elements(to, count) };
            prefetch_ends(row, ahead);
            visit(&streamer, from as usize, row);
        });
    }
}

/// Aligned room for numbers before and after their conversion.
struct Stages([[u64; CONVERTED]; 2]);

impl Stages {
    fn new() -> Self {
        Self([[0; CONVERTED]; 2])
    }

    fn bytes(&mut self) -> (&mut [u8], &mut [u8]) {
        let [before, after] = &mut self.0;
        (bytemuck::cast_slice_mut(before), bytemuck::cast_slice_mut(after))
    }

    /// For a conversion that keeps the size of numbers.
    fn convert_in_place(&mut self, conversion: &dyn Conversion, numbers: &mut [u8]) {
        let (before, after) = self.bytes();
        let (before, after) = (&mut before[..numbers.len()], &mut after[..numbers.len()]);
        let is_aligned = numbers.as_ptr().addr() & (conversion.sizes().0 - 1) == 0;
        if !is_aligned {
            before.copy_from_slice(numbers);
        }
        if conversion.apply(if is_aligned { numbers } else { before }, after) {
            numbers.copy_from_slice(after);
        }
    }
}

/// The cache lines at a row's ends are shared with its neighbours, and so stored the ordinary way.
/// This asks for those of the row that lies `ahead` bytes further on.
#[inline]
fn prefetch_ends(row: &[u8], ahead: isize) {
    for end in [0, row.len() - 1] {
        uncached::prefetch(row.as_ptr().wrapping_add(end).wrapping_offset(ahead), 1);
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

    /// The numbers in the plan of the tiles of one lot.
    pub fn numbers(&self, lot: u64) -> std::ops::Range<u64> {
        lot * self.lot..self.tiles.len().min((lot + 1).saturating_mul(self.lot))
    }

    /// The tiles of one lot.
    pub fn take(&self, n: u64) -> impl Iterator<Item = Strip<'a>> + use<'a, '_> {
        assert!(n < self.lots());
        self.claims.take(n);
        self.numbers(n).map(|n| Strip::new(self.target, self.tiles.get(n)))
    }
}
