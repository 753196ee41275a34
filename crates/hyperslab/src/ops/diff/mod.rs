//! Compares the values of two datasets, whatever their formats and chunks, in bounded memory.

mod elements;
mod report;
mod tally;

use std::collections::HashSet;

use indexmap::IndexMap;
pub use report::Difference;
use report::Finding;
pub use tally::{Comparison, compare_all};

use super::flatten::Flattening;
use super::stream::{Budget, Stream, View};
use crate::{Array, Dataset, Result};

const BUDGET: Budget = Budget::Usual(256 << 20);

/// The arrays whose values differ between two datasets, or that only one of them has.
///
/// Values are compared decoded, so packing, time units and types may differ. Missing values equal
/// each other. Attributes are not compared.
///
/// ```
/// # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../sample/t2m_2021-06-01.nc");
/// assert!(hyperslab::diff(&hyperslab::open(path)?, &hyperslab::open(path)?)?.is_empty());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
///
/// An array that cannot be read. A difference is no error.
pub fn diff(a: &Dataset, b: &Dataset) -> Result<Vec<Difference>> {
    let (mut differences, mut comparisons) = (Vec::new(), Vec::new());
    for pair in pairs(a, b)? {
        let (path, finding) = match pair {
            [Some(ours), Some(theirs)] if ours.shape() != theirs.shape() => {
                (ours.path().to_owned(), Finding::Shapes(ours.shape(), theirs.shape()))
            }
            [Some(ours), Some(theirs)] => {
                comparisons.push(Comparison::by_meaning([whole(ours)?, whole(theirs)?])?);
                continue;
            }
            [Some(only), None] | [None, Some(only)] => {
                (only.path().to_owned(), Finding::OnlyIn(only.source_name().to_owned()))
            }
            [None, None] => continue,
        };
        differences.push(Difference::new(path, finding));
    }
    let stream = Stream { budget: BUDGET, folder: &std::env::temp_dir(), advance: &|_| () };
    differences.extend(compare_all(comparisons, stream)?);
    differences.sort_by(|a, b| a.path().cmp(b.path()));
    Ok(differences)
}

/// Arrays pair up by path, or else by the path that a conversion would give them.
fn pairs(a: &Dataset, b: &Dataset) -> Result<Vec<[Option<Array>; 2]>> {
    let mut pairs: IndexMap<(bool, String), [Option<Array>; 2]> = IndexMap::new();
    let sides = [a.walk().collect::<Result<Vec<_>>>()?, b.walk().collect::<Result<Vec<_>>>()?];
    let [ours, theirs] =
        sides.each_ref().map(|arrays| arrays.iter().map(Array::path).collect::<HashSet<_>>());
    for (side, arrays) in sides.iter().enumerate() {
        let flattening = Flattening::of(arrays);
        for array in arrays {
            let is_shared = ours.contains(array.path()) && theirs.contains(array.path());
            let path = if is_shared { array.path().to_owned() } else { flattening.of_array(array) };
            pairs.entry((is_shared, path)).or_default()[side] = Some(array.clone());
        }
    }
    // A walk gives an array of several names once, and the other side may hold it under each.
    let named = |dataset: &Dataset, like: &Array| {
        dataset.array(like.path()).ok().filter(|found| found.path() == like.path())
    };
    let complete = |pair: [Option<Array>; 2]| match pair {
        [Some(ours), None] => [Some(ours.clone()), named(b, &ours)],
        [None, Some(theirs)] => [named(a, &theirs), Some(theirs)],
        pair => pair,
    };
    Ok(pairs.into_values().map(complete).collect())
}

fn whole(array: Array) -> Result<View> {
    Ok(View::whole(array.unified()?.unwrap_or(array)))
}
