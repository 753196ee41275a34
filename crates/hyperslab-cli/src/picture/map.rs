//! Values on two axes, as colours, with the scale beside them.

use super::canvas::{Canvas, Colour, FAINT_INK, INK, TEXT_HEIGHT};
use super::frame::{Frame, MARGIN, Scale, TICK_LENGTH};
use super::ticks::round_numbers;
use super::{Captions, PlotAxis, range_of, share};

const WIDEST: f64 = 900.0;
const TALLEST: f64 = 640.0;
const BAR_WIDTH: i32 = 16;
const MISSING: Colour = [222, 222, 222];

/// `value` takes a row and a column. With `is_upright`, greater `y` lies higher, as on a map, and
/// otherwise lower, as in an image. With `is_square`, a step is as long on both axes.
pub fn draw_map(
    captions: &Captions,
    [x, y]: [&PlotAxis; 2],
    (is_upright, is_square): (bool, bool),
    value: impl Fn(usize, usize) -> f64,
) -> Canvas {
    let ([left, right], [low, high]) = (x.edges(), y.edges());
    let aspect = Some((right - left) / (high - low)).filter(|aspect| is_square && aspect.is_finite());
    let aspect = aspect.map_or(1.7, |aspect| aspect.clamp(0.4, 4.0));
    let width = WIDEST.min(TALLEST * aspect);
    let scale = |axis: &PlotAxis, range, pixels: f64, room: f64| Scale {
        title: axis.title.clone(),
        range,
        ticks: axis.ticks((pixels / room) as usize),
        pixels: pixels as i32,
    };
    let across = scale(x, [left, right], width, 100.0);
    let down = scale(y, if is_upright { [high, low] } else { [low, high] }, width / aspect, 60.0);

    let cells =
        (0..y.positions.len()).flat_map(|row| (0..x.positions.len()).map(move |column| (row, column)));
    let range = range_of(cells.map(|(row, column)| value(row, column)));
    let colour = colours(range.unwrap_or([0.0, 1.0]));
    let bar = Scale {
        title: if range.is_some() { captions.values.clone() } else { "no values".to_owned() },
        range: range.map_or([1.0, 0.0], |[least, greatest]| [greatest, least]),
        ticks: range.map_or(Vec::new(), |range| round_numbers(range, down.pixels as usize / 60)),
        pixels: down.pixels,
    };
    let title_at = MARGIN + BAR_WIDTH + 2 * TICK_LENGTH + bar.widest_tick() + 10;
    let mut frame = Frame::new(captions, &across, &down, title_at + TEXT_HEIGHT);

    let columns: Vec<usize> = (0..across.pixels).map(|pixel| x.nearest(across.value(pixel))).collect();
    let bar_left = frame.left + across.pixels + MARGIN;
    for (pixel, at) in (0..down.pixels).zip(frame.top..) {
        let row = y.nearest(down.value(pixel));
        for (&column, left) in columns.iter().zip(frame.left..) {
            frame.canvas.blend(left, at, colour(value(row, column)), 1.0);
        }
        let shown = range.map_or(MISSING, |_| colour(bar.value(pixel)));
        frame.canvas.fill(bar_left..bar_left + BAR_WIDTH, at..at + 1, shown);
    }
    for (pixel, text) in bar.spaced_ticks(TEXT_HEIGHT + 2) {
        let (edge, at) = (bar_left + BAR_WIDTH, frame.top + pixel);
        frame.canvas.fill(edge..edge + TICK_LENGTH, at..at + 1, FAINT_INK);
        frame.canvas.text(edge + 2 * TICK_LENGTH, at - TEXT_HEIGHT / 2, text, INK);
    }
    frame.side_title(frame.left + across.pixels + title_at, &bar);
    frame.canvas
}

/// Values that lie well on both sides of zero go from blue through white to red.
fn colours([low, high]: [f64; 2]) -> impl Fn(f64) -> Colour {
    let reach = high.max(-low);
    let diverges = high.min(-low) > 0.6 * reach;
    let (gradient, range) =
        if diverges { (colorous::RED_BLUE, [reach, -reach]) } else { (colorous::VIRIDIS, [low, high]) };
    move |value| {
        if value.is_nan() {
            MISSING
        } else {
            gradient.eval_continuous(share(value, range).clamp(0.0, 1.0)).as_array()
        }
    }
}
