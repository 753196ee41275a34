//! What maps and lines share: a box with scales on its left and below, and captions above.

use super::canvas::{Canvas, FAINT_INK, INK, LETTER_WIDTH, RULE, TEXT_HEIGHT, fitted, text_width};
use super::ticks::Tick;
use super::{Captions, share};

pub const MARGIN: i32 = 20;
pub const TICK_LENGTH: i32 = 5;
const TOP: i32 = MARGIN + 3 * TEXT_HEIGHT + 6;
const LEAST_WIDTH: i32 = 640;

/// One side of the box. `range` runs from left to right, or from the top down.
pub struct Scale {
    pub title: String,
    pub range: [f64; 2],
    pub ticks: Vec<Tick>,
    pub pixels: i32,
}

impl Scale {
    /// How many pixels from its start a value lies.
    pub fn place(&self, value: f64) -> f64 {
        share(value, self.range) * f64::from(self.pixels) - 0.5
    }

    /// The value in the middle of a pixel.
    pub fn value(&self, pixel: i32) -> f64 {
        let share = (f64::from(pixel) + 0.5) / f64::from(self.pixels);
        self.range[0] * (1.0 - share) + self.range[1] * share
    }

    pub fn widest_tick(&self) -> i32 {
        self.ticks.iter().map(|(_, text)| text_width(text)).max().unwrap_or(0)
    }

    /// The ticks at their pixels, without those that would run into the one before.
    pub fn spaced_ticks(&self, room: i32) -> Vec<(i32, &str)> {
        let placed =
            self.ticks.iter().map(|(value, text)| (self.place(*value).round() as i32, text.as_str()));
        let mut placed: Vec<_> = placed.collect();
        placed.dedup_by(|later, earlier| (later.0 - earlier.0).abs() < room);
        placed
    }
}

pub struct Frame {
    pub canvas: Canvas,
    /// The box's top left corner.
    pub left: i32,
    pub top: i32,
}

impl Frame {
    /// Draws all but the box's contents, and leaves `spare` pixels to its right.
    pub fn new(captions: &Captions, x: &Scale, y: &Scale, spare: i32) -> Self {
        let left =
            (MARGIN + TEXT_HEIGHT + 10 + y.widest_tick() + 2 * TICK_LENGTH).max(x.widest_tick() / 2 + 4);
        let (right, bottom) = (left + x.pixels, TOP + y.pixels);
        let width = (right + spare.max(x.widest_tick() / 2) + MARGIN).max(LEAST_WIDTH);
        let mut canvas = Canvas::new(width, bottom + 2 * TEXT_HEIGHT + 18 + MARGIN);
        let letters = (width - left - MARGIN) / LETTER_WIDTH;
        // Drawn twice, a pixel apart, it is bold.
        (0..2).for_each(|shift| canvas.text(left + shift, MARGIN, &fitted(&captions.title, letters), INK));
        canvas.text(left, MARGIN + TEXT_HEIGHT + 6, &fitted(&captions.subtitle, letters), FAINT_INK);
        canvas.fill(left - 1..right + 1, TOP - 1..bottom + 1, FAINT_INK);
        canvas.fill(left..right, TOP..bottom, [255; 3]);
        for (across, text) in x.spaced_ticks(x.widest_tick() + 2 * LETTER_WIDTH) {
            let at = left + across;
            canvas.fill(at..at + 1, TOP..bottom, RULE);
            canvas.fill(at..at + 1, bottom..bottom + TICK_LENGTH, FAINT_INK);
            canvas.text(at - text_width(text) / 2, bottom + 2 * TICK_LENGTH, text, INK);
        }
        for (down, text) in y.spaced_ticks(TEXT_HEIGHT + 2) {
            let at = TOP + down;
            canvas.fill(left..right, at..at + 1, RULE);
            canvas.fill(left - TICK_LENGTH..left, at..at + 1, FAINT_INK);
            canvas.text(left - 2 * TICK_LENGTH - text_width(text), at - TEXT_HEIGHT / 2, text, INK);
        }
        let title = fitted(&x.title, letters);
        canvas.text(
            (left + (x.pixels - text_width(&title)) / 2).max(0),
            bottom + TEXT_HEIGHT + 18,
            &title,
            FAINT_INK,
        );
        let mut frame = Self { canvas, left, top: TOP };
        frame.side_title(MARGIN, y);
        frame
    }

    /// Writes the title of an upright scale.
    pub fn side_title(&mut self, x: i32, scale: &Scale) {
        let title = fitted(&scale.title, (scale.pixels + TOP) / LETTER_WIDTH);
        self.canvas.text_upwards(x, self.top + scale.pixels / 2, &title, FAINT_INK);
    }
}
