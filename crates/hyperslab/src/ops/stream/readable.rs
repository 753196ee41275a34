//! Finds out, from metadata alone, whether a view needs a type, a layout or a filter that we lack.

use super::View;
use crate::engine::{Nesting, open_piece, touched_pieces};
use crate::layout::{ChunkCoords, Layout, Stored};
use crate::model::Region;
use crate::plan::{Part, Projection};
use crate::{Result, runtime};

/// How many chunks are located together.
const BATCH: u64 = 4096;

impl View {
    pub fn check_readable(&self) -> Result<()> {
        if self.is_empty() {
            return Ok(());
        }
        let stored = self.stored()?;
        let part = Part::of(&Region::outer(self.picks.clone()));
        part.and_then(|part| check(&stored, &part, Nesting::default()))
            .map_err(|error| self.array.named(error))
    }
}

fn check(stored: &Stored, part: &Part, nesting: Nesting) -> Result<()> {
    match &stored.layout {
        _ if part.is_empty() => Ok(()),
        // The other pieces are taken to be like the first, since opening them all may take long.
        Layout::Mosaic(mosaic) => {
            let corner: Vec<_> = part.bounds().iter().map(|range| range.start..range.start + 1).collect();
            let (pieces, nesting) = touched_pieces(&**mosaic, &corner, nesting)?;
            let Some(piece) = pieces.list.first() else { return Ok(()) };
            let Some(source) = open_piece(piece)? else { return Ok(()) };
            let share = part.through(&vec![0; stored.shape.len()], &piece.place, &piece.from, &source.shape);
            check(&source, &share, nesting)
        }
        Layout::Chunks { encoding, .. } if encoding.filters.check_decodable(0).is_ok() => Ok(()),
        // A writer that lacked the filter too has marked each chunk as skipping it.
        Layout::Chunks { grid, index, encoding } => {
            let projection = Projection::new(part, grid, &stored.shape);
            for first in (0..projection.len()).step_by(BATCH as usize) {
                runtime::check_interrupt()?;
                let mut coords = ChunkCoords::new(stored.shape.len());
                let batch = first..projection.len().min(first.saturating_add(BATCH));
                batch.for_each(|n| coords.push(&projection.get(n).0.coords));
                for chunk in index.locate(&coords)?.into_iter().flatten() {
                    encoding.filters.check_decodable(chunk.skipped_filters)?;
                }
            }
            Ok(())
        }
    }
}
