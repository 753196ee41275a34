//! Finds the blocks of whole target chunks that decode the fewest source chunks.
//!
//! Both the size of a block and the number of decodes are products over the axes. So the axes are
//! taken one at a time, keeping only the choices that no smaller block matches.

use super::{Blocks, Ruler};

/// Up to this many chunks a block, and blocks an axis, every choice is tried.
const EXHAUSTIVE: u64 = 32;
/// A larger block must save at least this share of the decodes.
pub const WORTH_MEMORY: f64 = 0.02;

#[derive(Clone)]
struct Choice {
    elements: u64,
    decodes: f64,
    rulers: Vec<Ruler>,
}

/// Blocks of at most `room` elements, which is enough for one of `chunks`, and their decodes.
pub fn fewest_decodes(chunks: &Blocks, source: &[Ruler], room: u64) -> (Blocks, f64) {
    let mut best = vec![Choice { elements: 1, decodes: 1.0, rulers: Vec::new() }];
    for ((target, length), &source) in chunks.axes().zip(source) {
        let along = |factor| {
            let ruler = target.times(factor);
            (ruler.longest(length), ruler.overlaps(source, length) as f64, ruler)
        };
        let options = unbeaten(factors(target, source, length).map(along).collect());
        let mut extended = Vec::new();
        for (earlier, choice) in best.iter().enumerate() {
            let extend = |&(elements, decodes, ruler): &(u64, f64, Ruler)| {
                (choice.elements.saturating_mul(elements), choice.decodes * decodes, (earlier, ruler))
            };
            extended.extend(options.iter().map(extend).take_while(|(elements, ..)| *elements <= room));
        }
        let choose = |(elements, decodes, (earlier, ruler)): (u64, f64, (usize, Ruler))| Choice {
            elements,
            decodes,
            rulers: [&best[earlier].rulers[..], &[ruler]].concat(),
        };
        best = unbeaten(extended).into_iter().map(choose).collect();
    }
    let good_enough = best.last().map_or(0.0, |fewest| fewest.decodes) * (1.0 + WORTH_MEMORY);
    let choice = best.into_iter().find(|choice| choice.decodes <= good_enough).expect("one chunk fits");
    (Blocks { shape: chunks.shape.clone(), rulers: choice.rulers }, choice.decodes)
}

/// How many target chunks a block might span along one axis.
fn factors(target: Ruler, source: Ruler, length: u64) -> impl Iterator<Item = u64> {
    let cells = target.cells(length);
    let rising = std::iter::successors(Some(1u64), |factor| factor.checked_add(1 + factor / EXHAUSTIVE));
    let even = (1..=EXHAUSTIVE.min(cells)).map(move |blocks| cells.div_ceil(blocks));
    rising.take_while(move |&factor| factor < cells).chain(even).chain([target.period(source).min(cells)])
}

/// In order of size, those that decode less than every smaller one.
fn unbeaten<T>(mut choices: Vec<(u64, f64, T)>) -> Vec<(u64, f64, T)> {
    choices.sort_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
    let mut fewest = f64::INFINITY;
    choices.retain(|&(_, decodes, _)| {
        let is_better = decodes < fewest;
        fewest = fewest.min(decodes);
        is_better
    });
    choices
}

/// Joins neighbouring blocks, last axis first, up to `room` elements. That never adds a decode.
pub fn widen(mut blocks: Blocks, room: u64) -> Blocks {
    for axis in (0..blocks.shape.len()).rev() {
        let (ruler, length) = (blocks.rulers[axis], blocks.shape[axis]);
        let (cells, longest) = (ruler.cells(length), room / (blocks.largest() / ruler.longest(length)));
        let most = if longest >= length { cells } else { (longest / ruler.longest(length)).max(1) };
        // Equal blocks, rather than full ones and a sliver.
        blocks.rulers[axis] = ruler.times(cells.div_ceil(cells.div_ceil(most)));
    }
    blocks
}
