//! Quick looks as PNG: a map with a colour scale, or lines. Nothing here reads a file.

mod axis;
mod canvas;
mod frame;
mod lines;
mod map;
mod ticks;

pub use axis::PlotAxis;
pub use canvas::Canvas;
pub use lines::{Line, draw_lines};
pub use map::draw_map;

/// The words on a picture.
pub struct Captions {
    pub title: String,
    pub subtitle: String,
    /// What the values are, with their units.
    pub values: String,
}

/// The least and the greatest finite number, moved apart if they are equal.
fn range_of(numbers: impl Iterator<Item = f64>) -> Option<[f64; 2]> {
    let finite = numbers.filter(|number| number.is_finite()).map(|number| [number; 2]);
    let [low, high] = finite.reduce(|[low, high], [number, _]| [low.min(number), high.max(number)])?;
    let margin = if low < high { 0.0 } else { (low.abs() / 100.0).max(0.5) };
    Some([low - margin, high + margin])
}

/// Where `value` lies between two ends, as 0 to 1. Halving keeps the widest ranges finite.
fn share(value: f64, [from, to]: [f64; 2]) -> f64 {
    (value / 2.0 - from / 2.0) / (to / 2.0 - from / 2.0)
}
