//! Finds out, from metadata alone, whether a view needs a type, a layout or a filter that we lack.

use super::View;
use crate::Result;
use crate::engine::{GridWalk, Walk};
use crate::model::{Pick, Region};
use crate::runtime::cache::Cache;

impl View {
    pub fn check_readable(&self) -> Result<()> {
        if self.is_empty() {
            return Ok(());
        }
        let (stored, cache) = (self.stored()?, Cache::none());
        // The pieces of a mosaic are taken to be like the first, since opening them all may take long.
        let corner = Region::outer(self.picks.iter().map(|pick| Pick::span(pick.nth(0), 1)).collect());
        if Walk::survey(&stored, &corner, &cache, &|grid: &GridWalk| grid.encoding.filters.check_decodable(0))
            .is_ok()
        {
            return Ok(());
        }
        // A writer that lacked the filter too has marked each chunk as skipping it.
        let check_chunks = |grid: &GridWalk| {
            let filters = &grid.encoding.filters;
            grid.for_each_outer(&mut |_, chunk| {
                chunk.map_or(Ok(()), |chunk| filters.check_decodable(chunk.skipped_filters))
            })
        };
        Walk::survey(&stored, &Region::outer(self.picks.clone()), &cache, &check_chunks)
            .map_err(|error| self.array.named(error))
    }
}
