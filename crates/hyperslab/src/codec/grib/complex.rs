//! Complex packing: groups of numbers, each with a reference and a width of its own. With spatial
//! differencing, the numbers are first or second differences along the scan.

use super::Octets;
use super::output::{BATCH, MISSING, Output};
use crate::Result;
use crate::codec::bits::{BitReader, low_bits};
use crate::codec::input::cut_off;

/// The entries of templates 5.2 and 5.3.
#[derive(Clone, Debug)]
pub struct Groups {
    count: u64,
    /// How many of the largest numbers of a width stand for missing values.
    missing_codes: u32,
    least_width: u32,
    width_bits: u32,
    least_length: u64,
    length_step: u64,
    last_length: u64,
    length_bits: u32,
    /// The order of differencing, and the octets of each number that undoing it starts from.
    order: usize,
    start_octets: usize,
}

impl Groups {
    pub fn parse(section: Octets, is_differenced: bool) -> Result<Self> {
        let (order, start_octets) =
            if is_differenced { (section.byte(48)?, section.byte(49)?) } else { (0, 0) };
        Ok(Self {
            missing_codes: section.byte(23)?.into(),
            count: section.unsigned(32, 4)?,
            least_width: section.byte(36)?.into(),
            width_bits: section.byte(37)?.into(),
            least_length: section.unsigned(38, 4)?,
            length_step: section.unsigned(42, 1)?,
            last_length: section.unsigned(43, 4)?,
            length_bits: section.byte(47)?.into(),
            order: order.into(),
            start_octets: start_octets.into(),
        })
    }

    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    pub fn unpack(&self, mut data: &[u8], reference_bits: u32, output: &mut Output) -> Result<()> {
        let fits = self.missing_codes <= 2 && self.order <= 2 && self.start_octets <= 8;
        ensure!(
            fits && self.width_bits.max(self.length_bits) <= 32,
            Corrupt,
            "its groups cannot be as stated"
        );
        ensure!(self.count <= output.remaining() as u64 + 1, Corrupt, "it has more groups than values");
        let mut sums = Sums::parse(&mut data, self.order, self.start_octets)?;
        let mut list = |bits: u32| {
            let bytes = data.split_off(..(self.count * u64::from(bits)).div_ceil(8) as usize);
            bytes.map(BitReader::new).ok_or_else(cut_off)
        };
        let (mut references, mut widths, mut lengths) =
            (list(reference_bits)?, list(self.width_bits)?, list(self.length_bits)?);

        let (mut reader, mut batch, mut filled) = (BitReader::new(data), [0; BATCH], 0);
        let mut finish = |numbers: &mut [u32]| {
            sums.add_up(numbers, self.missing_codes > 0);
            if self.missing_codes > 0 { output.push_with_missing(numbers) } else { output.push(numbers) }
        };
        for group in 1..=self.count {
            let reference = references.read(reference_bits)? as u32;
            let width = widths.read(self.width_bits)? + u64::from(self.least_width);
            ensure!(width <= 32, Corrupt, "a group has numbers of {width} bits");
            let length = self.least_length + lengths.read(self.length_bits)? * self.length_step;
            let mut left = if group == self.count { self.last_length } else { length };
            while left > 0 {
                let numbers = &mut batch[filled..][..left.min((BATCH - filled) as u64) as usize];
                reader.read_many(width as u32, numbers)?;
                self.add_reference(numbers, width as u32, reference, reference_bits);
                (filled, left) = (filled + numbers.len(), left - numbers.len() as u64);
                if filled == BATCH {
                    finish(&mut batch)?;
                    filled = 0;
                }
            }
        }
        finish(&mut batch[..filled])
    }

    /// A group without width is missing as a whole, if its reference says so.
    fn add_reference(&self, numbers: &mut [u32], width: u32, reference: u32, reference_bits: u32) {
        let is_missing = |number: u32, bits: u32| low_bits(bits) as u32 - number < self.missing_codes;
        if self.missing_codes == 0 {
            numbers.iter_mut().for_each(|number| *number = number.wrapping_add(reference));
        } else if width == 0 {
            numbers.fill(if is_missing(reference, reference_bits) { MISSING } else { reference });
        } else {
            for number in numbers {
                *number = if is_missing(*number, width) { MISSING } else { number.wrapping_add(reference) };
            }
        }
    }
}

/// Undoes differencing. The sums wrap, since only the last of them need be positive.
#[derive(Default)]
struct Sums {
    order: usize,
    /// The first numbers, which are given whole, and how many of them were handed out.
    firsts: [u32; 2],
    started: usize,
    least_difference: u32,
    last: u32,
    slope: u32,
}

impl Sums {
    fn parse(data: &mut &[u8], order: usize, octets: usize) -> Result<Self> {
        if order == 0 || octets == 0 {
            return Ok(Self { order, ..Self::default() });
        }
        let head = Octets(data.split_off(..(order + 1) * octets).ok_or_else(cut_off)?);
        let firsts =
            [head.unsigned(1, octets)? as u32, head.unsigned(1 + (order - 1) * octets, octets)? as u32];
        let least_difference = head.signed(1 + order * octets, octets)? as u32;
        let (last, slope) = (firsts[1], firsts[1].wrapping_sub(firsts[0]));
        Ok(Self { order, firsts, started: 0, least_difference, last, slope })
    }

    fn add_up(&mut self, numbers: &mut [u32], may_be_missing: bool) {
        if may_be_missing {
            self.add_up_each(numbers.iter_mut().filter(|number| **number != MISSING));
        } else {
            self.add_up_each(numbers.iter_mut());
        }
    }

    fn add_up_each<'a>(&mut self, mut numbers: impl Iterator<Item = &'a mut u32>) {
        for number in numbers.by_ref().take(self.order - self.started) {
            *number = self.firsts[self.started];
            self.started += 1;
        }
        let Self { least_difference, mut last, mut slope, .. } = *self;
        match self.order {
            0 => {}
            1 => numbers.for_each(|number| {
                last = last.wrapping_add(number.wrapping_add(least_difference));
                *number = last;
            }),
            _ => numbers.for_each(|number| {
                slope = slope.wrapping_add(number.wrapping_add(least_difference));
                last = last.wrapping_add(slope);
                *number = last;
            }),
        }
        (self.last, self.slope) = (last, slope);
    }
}
