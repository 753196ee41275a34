//! Random selections for tests, and what they mean, worked out element by element.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::model::{Index, Selection};

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// A selection, and the coordinates of its elements in the order of the result.
#[derive(Clone, Debug)]
pub struct Chosen {
    pub selection: Selection,
    pub elements: Vec<Vec<u64>>,
}

pub fn shapes() -> impl Strategy<Value = Vec<u64>> {
    prop_oneof![prop::collection::vec(1..9u64, 0..5), prop::collection::vec(1..90u64, 1..3)]
}

/// The place of an element in C order.
pub fn flat(coords: &[u64], shape: &[u64]) -> usize {
    coords.iter().zip(shape).fold(0, |flat, (position, length)| flat * length + position) as usize
}

/// Every way to take one position from each list, in C order.
pub fn product(axes: impl IntoIterator<Item = Vec<u64>>) -> Vec<Vec<u64>> {
    axes.into_iter().fold(vec![Vec::new()], |starts, axis| {
        starts.iter().flat_map(|start| axis.iter().map(move |&at| [&start[..], &[at]].concat())).collect()
    })
}

/// The positions that an index takes from an axis, by Python's rules.
pub fn positions(index: &Index, length: u64) -> Vec<u64> {
    let length = length as i64;
    let wrap = |at: i64| if at < 0 { at + length } else { at };
    let positions: Vec<i64> = match *index {
        Index::At(at) => vec![wrap(at)],
        Index::List(ref list) | Index::Points(ref list) => list.iter().copied().map(wrap).collect(),
        Index::Mask(ref mask) => (0..length).filter(|&at| mask[at as usize]).collect(),
        Index::Slice { start, stop, step } => {
            let all: Vec<i64> = if step > 0 { (0..length).collect() } else { (0..length).rev().collect() };
            let reached = |at: i64, bound: i64| (at - wrap(bound)) * step.signum() >= 0;
            let inside = |&at: &i64| {
                start.is_none_or(|start| reached(at, start)) && stop.is_none_or(|stop| !reached(at, stop))
            };
            all.into_iter().filter(inside).step_by(step.unsigned_abs() as usize).collect()
        }
        Index::Ellipsis | Index::NewAxis => unreachable!("they stand for no single axis"),
    };
    positions.into_iter().map(|at| at as u64).collect()
}

fn basic_index(length: u64) -> BoxedStrategy<Index> {
    let length = length as i64;
    let bound = || prop::option::of(-length - 2..length + 2);
    let step = prop::sample::select(&[1, 1, 1, 1, 2, 3, 7, -1, -2, -5]);
    prop_oneof![
        1 => (-length..length).prop_map(Index::At),
        2 => Just(Index::from(..)),
        2 => (0..length, 1..=length).prop_map(|(start, count)| Index::from(start..start + count)),
        2 => (bound(), bound(), step).prop_map(|(start, stop, step)| Index::Slice { start, stop, step }),
    ]
    .boxed()
}

fn outer(shape: &[u64], index: fn(u64) -> BoxedStrategy<Index>) -> BoxedStrategy<Chosen> {
    let shape = shape.to_vec();
    let indices: Vec<_> = shape.iter().copied().map(index).collect();
    let choose = move |indices: Vec<Index>| Chosen {
        elements: product(indices.iter().zip(&shape).map(|(index, &length)| positions(index, length))),
        selection: Selection::outer(indices),
    };
    indices.prop_map(choose).boxed()
}

/// Integers and slices.
pub fn slices(shape: &[u64]) -> BoxedStrategy<Chosen> {
    outer(shape, basic_index)
}

/// Those, and lists, masks and points.
pub fn selections(shape: &[u64]) -> BoxedStrategy<Chosen> {
    let any_index = |length: u64| {
        prop_oneof![
            3 => basic_index(length),
            1 => prop::collection::vec(-(length as i64)..length as i64, 0..12).prop_map(Index::List),
            1 => prop::collection::vec(any::<bool>(), length as usize).prop_map(Index::Mask),
        ]
        .boxed()
    };
    if shape.is_empty() {
        return slices(shape);
    }
    let (rank, point) = (shape.len(), shape.iter().map(|&length| 0..length).collect::<Vec<_>>());
    let points = prop::collection::vec(point, 0..40).prop_map(move |elements| Chosen {
        selection: Selection::points(
            (0..rank).map(|axis| elements.iter().map(|at| at[axis] as i64).collect()),
        ),
        elements,
    });
    prop_oneof![2 => slices(shape), 2 => outer(shape, any_index), 1 => points].boxed()
}
