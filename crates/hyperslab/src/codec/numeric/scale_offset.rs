//! HDF5's scale-offset filter: each value as its distance above the chunk's minimum, in as few bits
//! as the chunk needs. Floats count that distance in units of a power of ten. Where the array has a
//! fill value, the code of all ones stands for it.

use super::number::{Number, NumberKind, Value};
use crate::Result;
use crate::codec::bits::{BitReader, BitWriter, low_bits};
use crate::codec::input::Input;
use crate::codec::{Codec, room};

const HEADER_SIZE: usize = 21;
const DECIMAL_SCALING: u32 = 0;
const INTEGER_SCALING: u32 = 2;

#[derive(Debug)]
pub struct ScaleOffset {
    number: Number,
    count: usize,
    /// Ten to the decimal scale factor, for floats.
    scale: f64,
    fill: Option<u64>,
}

impl ScaleOffset {
    /// `None` where the parameters ask for every bit, and nothing was packed.
    pub fn new(parameters: &[u32]) -> Result<Option<Self>> {
        let [scaling, factor, count, class, width, signed, order, has_fill, low, high, ..] = *parameters
        else {
            bail!(Corrupt, "the parameters end early")
        };
        let kind = match (scaling, class, signed) {
            (INTEGER_SCALING, 0, 0) => NumberKind::Unsigned,
            (INTEGER_SCALING, 0, _) => NumberKind::Signed,
            (DECIMAL_SCALING, 1, _) if width > 2 => NumberKind::Float,
            _ => bail!(Unsupported, "scale-offset's method {scaling} is not supported for this type"),
        };
        let number = Number::new(kind, width as usize, order == 1)?;
        if scaling == INTEGER_SCALING && factor == number.bits() {
            return Ok(None);
        }
        let fill =
            (has_fill == 1).then(|| (u64::from(high) << 32 | u64::from(low)) & low_bits(number.bits()));
        let scale = number.round(10_f64.powf(f64::from(factor as i32)));
        Ok(Some(Self { number, count: count as usize, scale, fill }))
    }

    /// The bit pattern that `code` stands for. Floats are rounded at each step, as in libhdf5.
    fn restore(&self, code: u64, minimum: u64) -> u64 {
        let number = self.number;
        if !number.is_float() {
            return code.wrapping_add(minimum);
        }
        let distance = number.round(number.round(code as f64) / self.scale);
        number.pattern(Value::Float(distance + number.value(minimum).to_f64()))
    }

    /// The inverse of [`Self::restore`], for integers.
    fn reduce(value: Value, minimum: Value) -> u64 {
        match (value, minimum) {
            (Value::Integer(value), Value::Integer(minimum)) => (value - minimum) as u64,
            _ => u64::MAX,
        }
    }

    fn size(&self) -> usize {
        self.count.saturating_mul(self.number.width())
    }
}

impl Codec for ScaleOffset {
    fn name(&self) -> String {
        "scaleoffset".into()
    }

    fn decode(&self, stored: &[u8], out: &mut [u8]) -> Result<usize> {
        let (mut header, mut body) = (Input(stored), Input::at(stored, HEADER_SIZE)?);
        let (bits, minimum_size) = (u32::from_le_bytes(header.array()?), header.byte()?.min(8));
        let minimum = u64::from_le_bytes(header.array()?) & low_bits(8 * u32::from(minimum_size));
        ensure!(bits <= self.number.bits(), Corrupt, "codes of {bits} bits are wider than the values");
        let out = room(out, self.size())?;
        let mut reader = BitReader::new(body.0);
        for element in out.chunks_mut(self.number.width()) {
            let pattern = if bits == self.number.bits() {
                self.number.little_endian().load(body.take(element.len())?)
            } else {
                let code = reader.read(bits)?;
                self.fill.filter(|_| code == low_bits(bits)).unwrap_or_else(|| self.restore(code, minimum))
            };
            self.number.store(pattern, element);
        }
        Ok(out.len())
    }

    /// Floats count from the minimum, so rewriting part of a chunk would change the values around it.
    fn can_encode(&self) -> bool {
        !self.number.is_float()
    }

    /// Takes the bits that the chunk needs even where the parameters fix fewer, so nothing wraps.
    fn encode(&self, decoded: &[u8], out: &mut Vec<u8>) -> Result<()> {
        ensure!(decoded.len() == self.size(), Corrupt, "the parameters do not match the size of a chunk");
        let number = self.number;
        let patterns = || decoded.chunks(number.width()).map(|element| number.load(element));
        let value = |pattern| (Some(pattern) != self.fill).then(|| number.value(pattern));
        let values = || patterns().filter_map(value);
        let minimum = values().min_by_key(|value| value.to_integer()).unwrap_or(number.value(0));
        let largest = values().map(|value| Self::reduce(value, minimum)).max().unwrap_or(0);
        let needed = u64::BITS - largest.saturating_add(self.fill.is_some().into()).leading_zeros();
        let bits = needed.min(number.bits());
        out.clear();
        out.extend(bits.to_le_bytes());
        out.push(8);
        out.extend(number.pattern(minimum).to_le_bytes());
        out.resize(HEADER_SIZE, 0);
        if bits == number.bits() {
            patterns().for_each(|pattern| out.extend(&pattern.to_le_bytes()[..number.width()]));
            return Ok(());
        }
        let mut writer = BitWriter::new(out);
        for pattern in patterns() {
            writer.write(value(pattern).map_or(u64::MAX, |value| Self::reduce(value, minimum)), bits);
        }
        writer.finish();
        Ok(())
    }
}
