//! The plan against counting by hand.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::search::WORTH_MEMORY;
use super::*;

/// The length, then the spacing and the offset of the source and of the target.
type AxisCase = (u64, (u64, u64), (u64, u64));

fn axes() -> impl Strategy<Value = Vec<AxisCase>> {
    prop::collection::vec((1..30u64, (1..35u64, 0..9u64), (1..35u64, 0..3u64)), 0..4)
}

fn problem(axes: &[AxisCase], scratch: u64, can_spill: bool) -> Problem {
    let side = |of: fn(&AxisCase) -> (u64, u64)| Side {
        rulers: axes.iter().map(of).map(|(spacing, offset)| Ruler::new(spacing, offset)).collect(),
        scratch,
    };
    let shape = axes.iter().map(|axis| axis.0).collect();
    Problem { shape, source: side(|axis| axis.1), target: side(|axis| axis.2), element_bytes: 4, can_spill }
}

/// How many chunks the blocks touch, summed over the blocks.
fn touches(blocks: &Blocks, chunks: &[(u64, u64)]) -> u64 {
    let of_block = |Extent { origin, counts }: Extent| {
        let along = |axis: usize| {
            let chunk = |position: u64| (position + chunks[axis].1) / chunks[axis].0;
            chunk(origin[axis] + counts[axis] - 1) - chunk(origin[axis]) + 1
        };
        (0..origin.len()).map(along).product::<u64>()
    };
    (0..blocks.len()).map(|n| of_block(blocks.get(n))).sum()
}

fn every_blocking(chunks: &Blocks) -> Vec<Blocks> {
    let mut all = vec![chunks.clone()];
    for (axis, (ruler, length)) in chunks.axes().enumerate() {
        let scaled = |blocks: &Blocks, factor| {
            let mut blocks = blocks.clone();
            blocks.rulers[axis] = ruler.times(factor);
            blocks
        };
        all = all.iter().flat_map(|blocks| (1..=ruler.cells(length)).map(|n| scaled(blocks, n))).collect();
    }
    all
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(9), failure_persistence: None, ..Default::default() })]

    #[test]
    fn no_blocks_that_fit_decode_fewer_chunks(axes in axes(), extra in 0..3000u64) {
        let problem = problem(&axes, 0, false);
        let budget = problem.least_memory() + extra;
        let source: Vec<_> = axes.iter().map(|axis| axis.1).collect();
        let fitting = every_blocking(&problem.chunks(&problem.target));
        let fitting = fitting.iter().filter(|blocks| blocks.largest() * 4 <= budget);
        let fewest = fitting.map(|blocks| touches(blocks, &source)).min().unwrap();
        let planned = touches(&problem.plan(budget, 1).unwrap().last.blocks, &source);
        prop_assert!(planned as f64 <= fewest as f64 * (1.0 + WORTH_MEMORY), "{planned} against {fewest}");
    }

    #[test]
    fn passes_cover_the_array_in_whole_chunks_within_the_budget(
        axes in axes(), scratch in 0..200u64, extra in 0..3000u64, threads in 1..5usize,
    ) {
        let problem = problem(&axes, scratch, true);
        prop_assert!(problem.plan(problem.least_memory() - 1, threads).is_none());
        let budget = problem.least_memory() + extra;
        let plan = problem.plan(budget, threads).unwrap();
        for Pass { blocks, overlaps } in plan.spill.iter().chain([&plan.last]) {
            let sizes: Vec<u64> = (0..blocks.len()).map(|n| blocks.get(n).counts.iter().product()).collect();
            prop_assert_eq!(sizes.iter().sum::<u64>(), problem.shape.iter().product::<u64>());
            let held = sizes.iter().max().unwrap() * 4 * if *overlaps { 2 } else { 1 };
            prop_assert!(held + plan.threads as u64 * 2 * scratch <= budget);
        }
        let (source, target): (Vec<_>, Vec<_>) = axes.iter().map(|axis| (axis.1, axis.2)).unzip();
        prop_assert_eq!(touches(&plan.last.blocks, &target), problem.chunks(&problem.target).len());
        let (reading, most) = plan.spill.as_ref().map_or((&plan.last, 2), |spill| (spill, 1));
        prop_assert!(touches(&reading.blocks, &source) <= most * problem.chunks(&problem.source).len());
    }

    #[test]
    fn tiles_are_small_and_lie_in_one_block_of_either_pass(axes in axes(), most in 1..500u64) {
        let problem = problem(&axes, 0, true);
        let passes = [problem.chunks(&problem.source), problem.chunks(&problem.target)];
        let mut largest = 1;
        for (axis, edges) in spill_tiles(&passes[0], &passes[1], most).0.iter().enumerate() {
            let Edges::Listed(ends) = edges else { panic!("tiles are listed") };
            prop_assert!(ends.is_sorted_by(|a, b| a < b));
            for (ruler, length) in passes.iter().map(|blocks| (blocks.rulers[axis], blocks.shape[axis])) {
                prop_assert!((0..ruler.cells(length)).all(|cell| ends.contains(&ruler.end(cell, length))));
            }
            largest *= (0..ends.len() as u64).map(|tile| edges.extent(tile).1).max().unwrap();
        }
        prop_assert!(largest <= most);
    }
}

#[test]
fn maps_become_series_in_one_pass_if_they_fit_and_through_a_spill_if_not() {
    let maps = problem(
        &[(240, (1, 0), (240, 0)), (361, (361, 0), (32, 0)), (720, (720, 0), (32, 0))],
        2 << 20,
        true,
    );
    let roomy = maps.plan(1 << 30, 2).unwrap();
    assert!(roomy.spill.is_none());
    assert_eq!(roomy.last.blocks.len(), 1);
    assert!(maps.plan(64 << 20, 2).unwrap().spill.is_some());
}

#[test]
fn a_vast_grid_is_planned_without_listing_it() {
    let vast = problem(&[(1 << 40, (1000, 7), (999, 0)), (1 << 40, (10, 0), (4096, 0))], 0, false);
    assert!(vast.plan(1 << 30, 64).unwrap().last.blocks.largest() <= 1 << 28);
}
