//! Writes that need only their own chunks to themselves, so that threads encode and store at once.

use std::ops::Range;

use super::Array;
use crate::Result;
use crate::engine::Held;
use crate::model::{Description, Pick, Picks, Region, Values};
use crate::runtime::Claim;

impl Array {
    /// Returns whether the write was made. If not, it needs the whole dataset.
    pub(super) fn write_side_by_side(
        &self,
        region: &dyn Fn(&[u64]) -> Result<Region>,
        values: &Values,
    ) -> Result<bool> {
        if !self.node.has_independent_chunks() {
            return Ok(false);
        }
        let description = self.node.description();
        let Ok(region) = region(&description.shape) else { return Ok(false) };
        let Some((chunks, are_whole)) = touched(&region, &description) else { return Ok(false) };
        self.handle.changing_part(self.path(), Claim::Chunks(self.path().to_owned(), chunks), || {
            let would_hold =
                self.handle.backlog().is_some_and(|backlog| !are_whole || backlog.has(self.path()));
            if would_hold || self.node.description().shape != description.shape {
                return Ok(false);
            }
            self.write_region(&region, &values.as_elements(&description.dtype)?, &Held::default())?;
            Ok(true)
        })
    }
}

/// The box of chunks or shards around a region, and whether the region is exactly that box.
fn touched(region: &Region, array: &Description) -> Option<(Vec<Range<u64>>, bool)> {
    let (Picks::Outer(picks), false) = (&region.picks, region.is_empty()) else { return None };
    let lengths = array.shards.as_ref().or(array.chunks.as_ref())?;
    let (mut chunks, mut are_whole) = (Vec::new(), true);
    for ((pick, &length), &end) in picks.iter().zip(lengths).zip(&array.shape) {
        let Pick::Steps { start, count, .. } = *pick else { return None };
        let last = pick.nth(count - 1);
        let numbers = start.min(last) / length..start.max(last) / length + 1;
        are_whole &= count == numbers.end.saturating_mul(length).min(end) - numbers.start * length;
        chunks.push(numbers);
    }
    Some((chunks, are_whole))
}
