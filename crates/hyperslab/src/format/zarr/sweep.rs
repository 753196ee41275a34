//! Removes the chunks that lie past the edge of an array. Shrinking leaves them, and so does an
//! append that is killed. They would come back as values when the array grows.

use super::chunks::Chunks;
use super::join;
use crate::layout::{Layout, Stored};
use crate::{Result, runtime};

/// How many names a listing of a bucket gives in the time that one more deletion takes.
const NAMES_FOR_A_REQUEST: u128 = 32;

/// Removes the chunks that an array of the shape `large` has, and one of the shape `small` lacks.
pub fn between(stored: &Stored, chunks: &Chunks, small: &[u64], large: &[u64]) -> Result<()> {
    let Layout::Chunks { grid, .. } = &stored.layout else { return Ok(()) };
    let counts = |shape: &[u64]| -> Vec<u64> {
        let axes = grid.0.iter().zip(shape);
        axes.map(|(edges, length)| length.checked_sub(1).map_or(0, |last| edges.chunk_of(last) + 1)).collect()
    };
    let (kept, all) = (counts(small), counts(large));
    let product =
        |counts: &[u64]| counts.iter().fold(1u128, |product, &count| product.saturating_mul(count.into()));
    let doomed = product(&all) - product(&kept);
    if kept == all {
        return Ok(());
    }
    // Trying each key suits a few chunks beside many, and a listing many beside few. In a sparse
    // array, neither count says how many exist.
    const MOST_TRIED: u128 = 1 << 16;
    let is_first_axis_only = chunks.keys.separator == '/' && kept[1..] == all[1..];
    let listed = product(if is_first_axis_only { &kept[..1] } else { &kept });
    let cost = doomed.saturating_mul(if chunks.store.is_remote() { NAMES_FOR_A_REQUEST } else { 1 });
    let keys = if cost <= listed && doomed <= MOST_TRIED && product(&all) < u128::MAX {
        outside(&kept, &all).map(|coords| chunks.keys.key(&chunks.prefix, &coords)).collect()
    } else {
        found_outside(chunks, &kept, &all)?
    };
    let delete = |n: usize| chunks.store.delete(&keys[n]);
    if chunks.store.is_remote() {
        runtime::map_waiting(keys.len(), delete).map(drop)
    } else {
        runtime::for_each(keys.len(), delete)
    }
}

/// The coordinates below `all` that are not below `kept`, each once.
fn outside<'a>(kept: &'a [u64], all: &'a [u64]) -> impl Iterator<Item = Vec<u64>> + 'a {
    (0..kept.len()).flat_map(move |first_past| {
        let range = |axis: usize| match axis.cmp(&first_past) {
            std::cmp::Ordering::Less => 0..kept[axis],
            std::cmp::Ordering::Equal => kept[axis]..all[axis],
            std::cmp::Ordering::Greater => 0..all[axis],
        };
        let ranges: Vec<_> = (0..kept.len()).map(range).collect();
        let count = ranges.iter().fold(1u64, |count, range| count.saturating_mul(range.end - range.start));
        (0..count).map(move |mut rest| {
            let position = |range: &std::ops::Range<u64>| {
                let position = range.start + rest % (range.end - range.start);
                rest /= range.end - range.start;
                position
            };
            ranges.iter().map(position).collect()
        })
    })
}

/// The keys in the store that are not below `kept`. Only folders that can hold one are listed.
fn found_outside(chunks: &Chunks, kept: &[u64], all: &[u64]) -> Result<Vec<String>> {
    let (mut keys, mut folders) = (Vec::new(), vec![chunks.prefix.trim_end_matches('/').to_owned()]);
    while let Some(folder) = folders.pop() {
        runtime::check_interrupt()?;
        for entry in chunks.store.list(&folder)?.into_iter().flatten() {
            let key = join(&folder, &entry.name);
            let coords = chunks.keys.coords(&key[chunks.prefix.len()..]);
            let Some(coords) = coords.filter(|coords| coords.len() <= kept.len()) else { continue };
            let (is_past, depth) = (coords.iter().zip(kept).any(|(at, count)| at >= count), coords.len());
            if entry.is_prefix && depth < kept.len() && (is_past || kept[depth..] != all[depth..]) {
                folders.push(key);
            } else if !entry.is_prefix && depth == kept.len() && is_past {
                keys.push(key);
            }
        }
    }
    Ok(keys)
}
