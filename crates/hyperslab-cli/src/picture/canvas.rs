//! Pixels, and the few things that are drawn on them. Whatever falls outside is dropped.

use std::io::{self, Write};
use std::ops::Range;

use noto_sans_mono_bitmap::{FontWeight, RasterHeight, get_raster, get_raster_width};

pub type Colour = [u8; 3];

pub const INK: Colour = [32, 36, 42];
pub const FAINT_INK: Colour = [104, 110, 120];
pub const RULE: Colour = [228, 230, 234];

pub const TEXT_HEIGHT: i32 = RasterHeight::Size16.val() as i32;
pub const LETTER_WIDTH: i32 = get_raster_width(FontWeight::Regular, RasterHeight::Size16) as i32;

pub fn text_width(text: &str) -> i32 {
    text.chars().count() as i32 * LETTER_WIDTH
}

pub struct Canvas {
    width: i32,
    height: i32,
    pixels: Vec<Colour>,
}

impl Canvas {
    pub(super) fn new(width: i32, height: i32) -> Self {
        Self { width, height, pixels: vec![[255; 3]; (width * height) as usize] }
    }

    /// Lays `colour` over a pixel, with an opacity from 0 to 1.
    pub(super) fn blend(&mut self, x: i32, y: i32, colour: Colour, opacity: f64) {
        if (0..self.width).contains(&x) && (0..self.height).contains(&y) {
            for (old, new) in self.pixels[(y * self.width + x) as usize].iter_mut().zip(colour) {
                *old = (f64::from(*old) * (1.0 - opacity) + f64::from(new) * opacity).round() as u8;
            }
        }
    }

    pub(super) fn fill(&mut self, xs: Range<i32>, ys: Range<i32>, colour: Colour) {
        ys.for_each(|y| xs.clone().for_each(|x| self.blend(x, y, colour, 1.0)));
    }

    /// A smooth line with round ends.
    pub(super) fn stroke(&mut self, [x0, y0]: [f64; 2], [x1, y1]: [f64; 2], radius: f64, colour: Colour) {
        let span = |a: f64, b: f64| (a.min(b) - radius - 1.0) as i32..=(a.max(b) + radius + 1.0) as i32;
        let (dx, dy) = (x1 - x0, y1 - y0);
        for y in span(y0, y1) {
            for x in span(x0, x1) {
                let (px, py) = (f64::from(x) - x0, f64::from(y) - y0);
                let along = ((px * dx + py * dy) / (dx * dx + dy * dy).max(1e-9)).clamp(0.0, 1.0);
                let opacity = radius + 0.5 - (px - along * dx).hypot(py - along * dy);
                if opacity > 0.0 {
                    self.blend(x, y, colour, opacity.min(1.0));
                }
            }
        }
    }

    /// Text whose top left corner is at `x`, `y`.
    pub(super) fn text(&mut self, x: i32, y: i32, text: &str, colour: Colour) {
        for_each_dot(text, |across, down, opacity| self.blend(x + across, y + down, colour, opacity));
    }

    /// Text that reads upwards, centred on `y`.
    pub(super) fn text_upwards(&mut self, x: i32, y: i32, text: &str, colour: Colour) {
        let bottom = y + text_width(text) / 2;
        for_each_dot(text, |across, down, opacity| self.blend(x + down, bottom - across, colour, opacity));
    }

    pub fn write_png(&self, out: impl Write) -> io::Result<()> {
        let mut encoder = png::Encoder::new(out, self.width as u32, self.height as u32);
        encoder.set_color(png::ColorType::Rgb);
        let mut writer = encoder.write_header()?;
        writer.write_image_data(self.pixels.as_flattened())?;
        Ok(writer.finish()?)
    }
}

/// The font has the Latin alphabets. Other characters are drawn as question marks.
fn for_each_dot(text: &str, mut visit: impl FnMut(i32, i32, f64)) {
    let glyph = |character| get_raster(character, FontWeight::Regular, RasterHeight::Size16);
    for (left, character) in (0..).step_by(LETTER_WIDTH as usize).zip(text.chars()) {
        let Some(glyph) = glyph(character).or_else(|| glyph('?')) else { continue };
        for (y, x) in (0..glyph.height()).flat_map(|y| (0..glyph.width()).map(move |x| (y, x))) {
            visit(left + x as i32, y as i32, f64::from(glyph.pixel(x, y).unwrap_or(0)) / 255.0);
        }
    }
}

/// `text` in at most `letters` letters.
pub fn fitted(text: &str, letters: i32) -> String {
    crate::terminal::shortened(text, letters as usize).replace('…', "..")
}
