//! Values along one axis, as lines that break where values are missing.

use super::canvas::{Canvas, INK, TEXT_HEIGHT, fitted, text_width};
use super::frame::{Frame, MARGIN, Scale};
use super::ticks::round_numbers;
use super::{Captions, PlotAxis, range_of};

const SWATCH_WIDTH: i32 = 28;

/// Lines of at most this many points show each as a dot.
const MOST_DOTS: usize = 60;

pub struct Line {
    pub name: Option<String>,
    /// For each cell of the axis, the least and the greatest value that it stands for.
    pub spans: Vec<[f64; 2]>,
}

pub fn draw_lines(captions: &Captions, x: &PlotAxis, lines: &[Line]) -> Canvas {
    let [low, high] =
        range_of(lines.iter().flat_map(|line| line.spans.as_flattened()).copied()).unwrap_or([0.0, 1.0]);
    let margin = high / 20.0 - low / 20.0;
    let range = [(high + margin).min(f64::MAX), (low - margin).max(f64::MIN)];
    let across = Scale { title: x.title.clone(), range: x.edges(), ticks: x.ticks(8), pixels: 860 };
    let down = Scale { title: captions.values.clone(), range, ticks: round_numbers(range, 7), pixels: 420 };
    let names: Vec<String> = lines.iter().filter_map(|line| Some(fitted(line.name.as_ref()?, 24))).collect();
    let legend = names.iter().map(|name| MARGIN + SWATCH_WIDTH + text_width(name)).max();
    let Frame { mut canvas, left, top } = Frame::new(captions, &across, &down, legend.unwrap_or(0));

    let colours = colorous::CATEGORY10.iter().map(colorous::Color::as_array).cycle();
    for (line, colour) in lines.iter().zip(colours.clone()) {
        let mut last = None;
        for (&position, span) in x.positions.iter().zip(&line.spans) {
            let [from, to] = span
                .map(|value| [f64::from(left) + across.place(position), f64::from(top) + down.place(value)]);
            if !from.iter().chain(&to).all(|part| part.is_finite()) {
                last = None;
                continue;
            }
            canvas.stroke(last.unwrap_or(from), from, 0.8, colour);
            canvas.stroke(from, to, if line.spans.len() <= MOST_DOTS { 2.8 } else { 0.8 }, colour);
            last = Some(to);
        }
    }
    let legend_left = left + across.pixels + MARGIN;
    for ((name, colour), at) in names.iter().zip(colours).zip((top..).step_by(TEXT_HEIGHT as usize + 6)) {
        let middle = at + TEXT_HEIGHT / 2;
        canvas.fill(legend_left..legend_left + SWATCH_WIDTH - 8, middle - 1..middle + 2, colour);
        canvas.text(legend_left + SWATCH_WIDTH, at, name, INK);
    }
    canvas
}
