//! Keeps coordinates that were read from a remote store true to it.
//!
//! Asking about every chunk could cost as much as reading them again. A store that is written anew,
//! such as a forecast, has other values at an end of its coordinates, so only those chunks are asked about.

use std::sync::{Arc, Mutex};

use super::Domain;
use crate::layout::Layout;
use crate::model::Format;
use crate::runtime::{lock, map_waiting};
use crate::{Array, Result};

#[derive(Default)]
pub struct Following(Mutex<Option<Seen>>);

/// The revisions of the coordinates, and the domain that was resolved anew for them, if any was.
type Seen = (Vec<u64>, Option<Arc<Domain>>);

impl Following {
    /// What takes the place of `first`, if its coordinates have changed since they were first asked for.
    pub fn successor(&self, first: &Domain) -> Result<Option<Arc<Domain>>> {
        let opened = &first.array.handle.opened;
        let is_remote = first.array.handle.location.as_ref().is_some_and(|name| name.contains("://"));
        if !is_remote
            || !matches!(opened.format, Format::Zarr2 | Format::Zarr3)
            || opened.container.version().is_some()
        {
            return Ok(None);
        }
        let seen = lock(&self.0).clone();
        let revision = |n: usize| revision_of(&first.list[n].array, seen.is_some());
        let now = map_waiting(first.list.len(), revision)?;
        let successor = match seen {
            Some((before, _)) if before != now => Some(Arc::new(first.array.domain()?)),
            seen => seen.and_then(|(_, successor)| successor),
        };
        *lock(&self.0) = Some((now, successor.clone()));
        Ok(successor)
    }
}

/// Of the first and the last chunk. The server is asked only about what it `has_sent`.
fn revision_of(array: &Array, has_sent: bool) -> Result<u64> {
    array.handle.reading(array.path(), || {
        // One that cannot be read fails if it is used.
        let Ok(stored) = array.node.stored() else { return Ok(0) };
        let Layout::Chunks { grid, index, .. } = &stored.layout else { return Ok(0) };
        let last =
            grid.0.iter().zip(&stored.shape).map(|(edges, length)| edges.chunk_of(length.saturating_sub(1)));
        let ends = [vec![0; stored.shape.len()], last.collect()];
        if has_sent {
            index.review(&mut ends[..1 + usize::from(ends[0] != ends[1])].iter().map(Vec::as_slice))?;
            index.confirm()?;
        }
        Ok(index.revision(&ends[0]).wrapping_add(index.revision(&ends[1])))
    })
}
