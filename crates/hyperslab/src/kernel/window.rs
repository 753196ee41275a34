//! The result of a read, shared out among threads.
//!
//! Chunks interleave in the result, so slices cannot divide it. A [`Window`] is instead the sole
//! right to write the elements of one part. The first window of a result has each element once,
//! and every way to split one consumes it and hands out each share once, which is checked.

use super::strip::Strip;
use super::target::{Claims, Conversion, Target};
use crate::Result;
use crate::layout::{Comb, Grid};
use crate::model::{Region, byte_count};
use crate::plan::{Cell, LoopNest, Part, Projection};

/// Debug builds look at every element of a window this small when it is split.
const MOST_ELEMENTS_CHECKED: u64 = 512;

pub struct Window<'a> {
    target: Target<'a>,
    part: Part,
}

impl<'a> Window<'a> {
    /// All of `out`, which holds the result of `region` in elements of `size` bytes. Whatever is
    /// written through the window passes through `conversion`.
    pub fn new(
        out: &'a mut [u8],
        size: usize,
        region: &Region,
        conversion: Option<&'a dyn Conversion>,
    ) -> Result<Self> {
        let (needed, given) = (byte_count(&region.shape, size)?, out.len());
        ensure!(needed == given, Invalid, "the selection needs a buffer of {needed} bytes, not {given}");
        let (target, part) = (Target::new(out, size, conversion), Part::of(region)?);
        assert!(size == 0 || part.len() == target.len as u64, "the picks of a region fill its shape");
        Ok(Self { target, part })
    }

    /// A window with no result behind it, for a walk that moves no elements.
    pub fn without_result(region: &Region) -> Result<Self> {
        Ok(Self { target: Target::new(&mut [], 0, None), part: Part::of(region)? })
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
        debug_assert!(self.part.len() > MOST_ELEMENTS_CHECKED || is_divided(&self.part, &projection));
        let claims = (self.target.len > 0).then(|| Claims::new(projection.len()));
        Cells { target: self.target, claims, projection }
    }

    /// The window with its place in a chunk of these strides. It must not be empty.
    pub fn strip(self, strides: &[u64]) -> Strip<'a> {
        Strip::new(self.target, LoopNest::new(&self.part, strides))
    }

    /// The window with its place in a dense result of `Part::region`. It must not be empty.
    pub fn dense_strip(self) -> Strip<'a> {
        Strip::new(self.target, LoopNest::from_dense(&self.part, self.target.gathered_size))
    }
}

/// Whether the shares of `projection` hold each place of `part` in the result once.
fn is_divided(part: &Part, projection: &Projection) -> bool {
    let places = |part: &Part| part.elements().map(|(_, to)| to).collect::<Vec<_>>();
    let mut shared: Vec<_> = (0..projection.len()).flat_map(|n| places(&projection.get(n).1)).collect();
    let mut whole = places(part);
    shared.sort_unstable();
    whole.sort_unstable();
    shared == whole && shared.windows(2).all(|pair| pair[0] != pair[1])
}

/// The shares of a window, one for each chunk that it touches.
pub struct Cells<'a> {
    target: Target<'a>,
    projection: Projection,
    /// Without a result there is nothing to claim.
    claims: Option<Claims>,
}

impl<'a> Cells<'a> {
    pub fn len(&self) -> u64 {
        self.projection.len()
    }

    pub fn take(&self, n: u64) -> (Cell, Window<'a>) {
        assert!(n < self.len());
        if let Some(claims) = &self.claims {
            claims.take(n);
        }
        let (cell, part) = self.projection.get(n);
        (cell, Window { target: self.target, part })
    }
}
