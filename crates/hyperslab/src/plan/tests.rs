//! The planner against the oracle.

use std::collections::BTreeSet;

use proptest::prelude::*;

use super::oracle::{Chosen, flat, positions, product, seeded, selections, shapes, slices};
use super::{LoopNest, Part, Projection, Reach, Tiles, strides};
use crate::layout::{Grid, Order};
use crate::model::Selection;

/// A shape, a chunk shape and a selection.
fn cases(choose: fn(&[u64]) -> BoxedStrategy<Chosen>) -> impl Strategy<Value = (Vec<u64>, Vec<u64>, Chosen)> {
    shapes().prop_flat_map(move |shape| {
        let chunks: Vec<_> = shape.iter().map(|&length| 1..length + 3).collect();
        (Just(shape.clone()), chunks, choose(&shape))
    })
}

fn chunk_of(coords: &[u64], chunks: &[u64]) -> Vec<u64> {
    coords.iter().zip(chunks).map(|(position, length)| position / length).collect()
}

fn pairs(nest: &LoopNest) -> Vec<(u64, i64)> {
    let mut pairs = Vec::new();
    nest.for_each_start(nest.loops.len(), |from, to| pairs.push((from, to)));
    pairs
}

proptest! {
    #![proptest_config(seeded(1500))]

    #[test]
    fn chunks_share_out_every_element_once((shape, chunks, chosen) in cases(selections)) {
        let part = Part::of(&chosen.selection.region(&shape)?)?;
        let projection = Projection::new(&part, &Grid::regular(&chunks)?, &shape);
        let (mut found, mut touched) = (Vec::new(), Vec::new());
        for (cell, share) in (0..projection.len()).map(|n| projection.get(n)) {
            let corner: Vec<u64> = cell.coords.iter().zip(&chunks).map(|(chunk, length)| chunk * length).collect();
            for (inside, to) in share.elements() {
                found.push((to, inside.iter().zip(&corner).map(|(a, b)| a + b).collect::<Vec<_>>()));
            }
            let distinct: BTreeSet<_> = share.elements().map(|(inside, _)| inside).collect();
            prop_assert_eq!(share.covers(&cell.inside), distinct.len() as u64 == cell.inside.iter().product::<u64>());
            touched.push(cell.coords.to_vec());
        }
        found.sort();
        prop_assert_eq!(found, (0..).zip(chosen.elements.clone()).collect::<Vec<_>>());
        let expected: BTreeSet<_> = chosen.elements.iter().map(|coords| chunk_of(coords, &chunks)).collect();
        prop_assert_eq!(touched, Vec::from_iter(expected));
    }

    #[test]
    fn tiles_make_up_their_walk((shape, _, chosen) in cases(selections), gap in 0..40u64, size in 4..300u64) {
        prop_assume!(!chosen.elements.is_empty());
        let nest = LoopNest::new(&Part::of(&chosen.selection.region(&shape)?)?, &strides(&shape, &Order::C, 4)?.0);
        let tiles = Tiles::new(&nest, 4, Reach { gap, size });
        let mut found = Vec::new();
        for tile in (0..tiles.len()).map(|n| tiles.get(n)) {
            prop_assert!(tile.span(4).end - tile.span(4).start <= tiles.largest().min(size));
            found.extend(pairs(&tile));
        }
        found.sort_by_key(|&(_, to)| to);
        let offsets: Vec<u64> = chosen.elements.iter().map(|coords| 4 * flat(coords, &shape) as u64).collect();
        prop_assert_eq!(found, offsets.iter().copied().zip(0..).collect::<Vec<_>>());
        let distinct = BTreeSet::from_iter(offsets);
        let stretches = distinct.iter().filter(|&&offset| !distinct.contains(&(offset + 4))).count();
        prop_assert_eq!(nest.stretches(4), (stretches as u64, 4 * distinct.len() as u64));
    }

    #[test]
    fn runs_are_the_longest((shape, _, chosen) in cases(slices)) {
        let mut elements: Vec<_> = chosen.elements.iter().map(|at| flat(at, &shape) as u64).zip(0u64..).collect();
        elements.sort();
        let expected = elements.chunk_by(|a, b| (a.0 + 1, a.1 + 1) == *b).map(|run| (run[0], run.len() as u64));
        let found = crate::runs(&shape, &chosen.selection)?.map(|(from, to, length)| ((from, to), length));
        prop_assert_eq!(found.collect::<Vec<_>>(), expected.collect::<Vec<_>>());
    }

    #[test]
    fn projections_assemble_the_result((shape, chunks, chosen) in cases(slices)) {
        let result_shape = chosen.selection.shape(&shape)?;
        let mut result = vec![Vec::new(); chosen.elements.len()];
        for chunk in crate::project(&shape, &chunks, &chosen.selection)? {
            let from = (0..shape.len()).map(|axis| {
                let inside = positions(&chunk.in_chunk()[axis], chunks[axis]);
                inside.iter().map(|at| at + chunk.coords()[axis] * chunks[axis]).collect()
            });
            let to = chunk.in_result().iter().zip(&result_shape).map(|(index, &length)| positions(index, length));
            for (from, to) in product(from).into_iter().zip(product(to)) {
                result[flat(&to, &result_shape)] = from;
            }
        }
        prop_assert_eq!(result, chosen.elements);
    }
}

#[test]
fn memory_follows_the_selection_and_not_the_grid() {
    let (shape, grid) = ([10_000_000; 2], Grid::regular(&[1, 1]).unwrap());
    let project = |selection: Selection| {
        Projection::new(&Part::of(&selection.region(&shape).unwrap()).unwrap(), &grid, &shape)
    };
    assert_eq!(project(Selection::points([vec![0, -1, 5], vec![7, -1, 5]])).len(), 3);
    let all = project(Selection::all());
    assert_eq!(all.get(all.len() - 1).0.coords[..], [9_999_999; 2]);
}
