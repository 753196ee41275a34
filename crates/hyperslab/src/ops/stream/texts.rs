//! The room for texts and sequences, whose length is not known until they are read.

use super::buffers::BlockBuffers;
use super::grain::bytes_of;
use super::view::View;
use crate::Result;
use crate::plan::rechunk::{Extent, Problem};

/// So many neighbours are read at the start, in the middle and at the end.
const SAMPLE: u64 = 16;

/// Makes `problem` count elements as long as a sample shows them to be, and returns the budget to
/// plan it with. A guess is no reason to refuse, so that is at least what one chunk takes.
pub(super) fn allow_for_length(problem: &mut Problem, view: &View, budget: u64) -> Result<u64> {
    let length = sampled_length(view)?;
    let factor = length.div_ceil(bytes_of(&view.dtype())).max(1);
    for bytes in [&mut problem.element_bytes, &mut problem.source.scratch, &mut problem.target.scratch] {
        *bytes = bytes.saturating_mul(factor);
    }
    if problem.least_memory() > budget {
        note!(
            view.array.path(),
            "its elements take about {length} bytes each, so one chunk may pass max_memory; smaller chunks take less"
        );
    }
    Ok(budget.max(problem.least_memory()))
}

/// The mean length in the sample where that is greatest.
fn sampled_length(view: &View) -> Result<u64> {
    let shape = view.shape();
    let counts = Vec::from_iter(
        shape.iter().enumerate().map(
            |(axis, &length)| {
                if axis + 1 == shape.len() { length.min(SAMPLE) } else { 1 }
            },
        ),
    );
    (0..=2).try_fold(0, |longest: u64, halves| {
        let origin = shape.iter().zip(&counts).map(|(length, count)| (length - count) * halves / 2).collect();
        let values = view.read_in(&Extent { origin, counts: counts.clone() }, &BlockBuffers::default())?;
        let bytes = values.items().map_or(values.heap().len(), |items| items.map(<[u8]>::len).sum());
        Ok(longest.max((bytes / values.len().max(1)) as u64))
    })
}
