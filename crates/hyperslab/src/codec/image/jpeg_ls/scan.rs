//! The samples of one component, row by row. A sample is predicted from its neighbours, and the
//! error is Golomb-coded with statistics kept for each pattern of gradients. Flat areas are runs.

use crate::Result;
use crate::codec::bits::BitReader;
use crate::codec::input::{Input, damaged};

const CONTEXTS: usize = 365;
/// The bits of a run's length at each step of adaptation: the standard's table J.
const RUN_ORDERS: [u32; 32] =
    [0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 2, 2, 3, 3, 3, 3, 4, 4, 5, 5, 6, 6, 7, 7, 8, 9, 10, 11, 12, 13, 14, 15];

/// Coding parameters. Zero stands for the default.
#[derive(Clone, Copy, Default)]
pub struct Presets {
    largest: i64,
    thresholds: [i64; 3],
    reset: i64,
}

impl Presets {
    pub fn parse(mut segment: Input) -> Result<Self> {
        ensure!(
            segment.byte()? == 1,
            Unsupported,
            "JPEG-LS with palettes or oversize frames is not supported"
        );
        let mut next = || segment.size_be(2).map(|value| value as i64);
        Ok(Self { largest: next()?, thresholds: [next()?, next()?, next()?], reset: next()? })
    }

    fn with_defaults(self, bits: u8) -> Self {
        let or = |value, default| if value == 0 { default } else { value };
        let largest = or(self.largest, (1 << bits) - 1);
        let (mut thresholds, mut floor) = (self.thresholds, 1);
        for (threshold, (basic, least)) in thresholds.iter_mut().zip([(3, 2), (7, 3), (21, 4)]) {
            let scaled = match largest {
                128.. => (largest.min(4095) + 128) / 256 * (basic - least) + least,
                _ => (basic / (256 / (largest + 1))).max(least),
            };
            floor = if (floor..=largest).contains(&scaled) { scaled } else { floor };
            *threshold = or(*threshold, floor);
        }
        Self { largest, thresholds, reset: or(self.reset, 64) }
    }
}

/// Statistics of the errors seen in one context.
#[derive(Clone, Copy)]
struct Context {
    count: i64,
    magnitude: i64,
    /// The sum of the errors; at the end of a run, the number of negative ones.
    bias: i64,
    correction: i64,
}

impl Context {
    /// The Golomb parameter.
    fn order(self, extra_magnitude: i64) -> u32 {
        (0..32).find(|order| self.count << order >= self.magnitude + extra_magnitude).unwrap_or(32)
    }

    fn record(&mut self, magnitude: i64, bias: i64, reset: i64) {
        let halve = u32::from(self.count == reset);
        self.magnitude = (self.magnitude + magnitude) >> halve;
        self.bias = (self.bias + bias) >> halve;
        self.count = (self.count >> halve) + 1;
    }

    fn correct_bias(&mut self) {
        if self.bias <= -self.count {
            self.bias = (self.bias + self.count).max(1 - self.count);
            self.correction = (self.correction - 1).max(-128);
        } else if self.bias > 0 {
            self.bias = (self.bias - self.count).min(0);
            self.correction = (self.correction + 1).min(127);
        }
    }
}

pub struct Scan<'a> {
    reader: BitReader<'a>,
    presets: Presets,
    /// The regular contexts, then the two for the sample that ends a run.
    contexts: [Context; CONTEXTS + 2],
    run_step: usize,
    /// Rows have a margin of one sample at each end.
    above: Vec<i64>,
    row: Vec<i64>,
}

impl<'a> Scan<'a> {
    pub fn new(reader: BitReader<'a>, bits: u8, presets: Presets, columns: usize) -> Result<Self> {
        let presets = presets.with_defaults(bits);
        if presets.largest >> bits != 0 {
            return Err(damaged("its largest value passes its precision"));
        }
        let context =
            Context { count: 1, magnitude: ((presets.largest + 33) / 64).max(2), bias: 0, correction: 0 };
        let row = vec![0; columns + 2];
        Ok(Self { reader, presets, contexts: [context; _], run_step: 0, above: row.clone(), row })
    }

    pub fn next_row(&mut self) -> Result<&[i64]> {
        std::mem::swap(&mut self.above, &mut self.row);
        let end = self.row.len() - 1;
        (self.row[0], self.above[end]) = (self.above[1], self.above[end - 1]);
        let mut column = 1;
        while column < end {
            let (left, corner, up) = (self.row[column - 1], self.above[column - 1], self.above[column]);
            let gradients = [self.above[column + 1] - up, up - corner, corner - left];
            let pattern =
                gradients.into_iter().fold(0, |pattern, gradient| 9 * pattern + self.quantize(gradient));
            if pattern == 0 {
                column = self.run(column, end)?;
            } else {
                let median = (left + up - corner).clamp(left.min(up), left.max(up));
                self.row[column] = self.regular_sample(pattern, median)?;
                column += 1;
            }
        }
        Ok(&self.row[1..end])
    }

    fn quantize(&self, gradient: i64) -> i64 {
        let passed = self.presets.thresholds.iter().filter(|&&threshold| gradient.abs() >= threshold).count();
        gradient.signum() * (1 + passed as i64)
    }

    fn regular_sample(&mut self, pattern: i64, median: i64) -> Result<i64> {
        let (sign, index) = (pattern.signum(), pattern.unsigned_abs() as usize);
        let mut context = self.contexts[index];
        let predicted = (median + sign * context.correction).clamp(0, self.presets.largest);
        let order = context.order(0);
        let code = self.read_golomb(order, 0)?;
        let flipped = order == 0 && 2 * context.bias <= -context.count;
        let error = if (code & 1 == 1) != flipped { !(code >> 1) } else { code >> 1 };
        context.record(error.abs(), error, self.presets.reset);
        context.correct_bias();
        self.contexts[index] = context;
        Ok(self.wrap(predicted + sign * error))
    }

    /// Decodes a run from `start` and the sample that ends it, and gives the next column.
    fn run(&mut self, start: usize, end: usize) -> Result<usize> {
        let (value, mut column) = (self.row[start - 1], start);
        while column < end && self.reader.read(1)? == 1 {
            column += 1 << RUN_ORDERS[self.run_step];
            if column <= end {
                self.run_step = (self.run_step + 1).min(RUN_ORDERS.len() - 1);
            }
        }
        if column >= end {
            self.row[start..end].fill(value);
            return Ok(end);
        }
        column += self.reader.read(RUN_ORDERS[self.run_step])? as usize;
        if column >= end {
            return Err(damaged("a run passes the end of its row"));
        }
        self.row[start..column].fill(value);
        self.row[column] = self.sample_after_run(value, self.above[column])?;
        self.run_step = self.run_step.saturating_sub(1);
        Ok(column + 1)
    }

    fn sample_after_run(&mut self, left: i64, up: i64) -> Result<i64> {
        let (level, index) = (i64::from(left == up), CONTEXTS + usize::from(left == up));
        let context = self.contexts[index];
        let order = context.order(level * (context.count >> 1));
        let code = self.read_golomb(order, RUN_ORDERS[self.run_step] + 1)?;
        let (magnitude, odd) = ((code + level + 1) >> 1, (code + level) & 1 == 1);
        let error =
            if odd == (order != 0 || 2 * context.bias >= context.count) { -magnitude } else { magnitude };
        self.contexts[index].record((code + 1 - level) >> 1, (error < 0).into(), self.presets.reset);
        Ok(self.wrap(if up < left { up - error } else { up + error }))
    }

    /// A code's length is limited, less the `spent` bits. At the limit it holds its value plainly.
    fn read_golomb(&mut self, order: u32, spent: u32) -> Result<i64> {
        let bits = self.presets.largest.ilog2() + 1;
        let escape = 2 * (bits.max(2) + bits.max(8)) - spent - bits - 1;
        let code = match self.reader.read_unary()? {
            high if high < escape.into() => high << order | self.reader.read(order)?,
            _ => self.reader.read(bits)? + 1,
        } as i64;
        if code > 2 * self.presets.largest + 2 { Err(damaged("an error is out of range")) } else { Ok(code) }
    }

    fn wrap(&self, sample: i64) -> i64 {
        let range = self.presets.largest + 1;
        if (0..range).contains(&sample) { sample } else { sample.rem_euclid(range) }
    }
}
