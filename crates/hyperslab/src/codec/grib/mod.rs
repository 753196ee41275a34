//! GRIB's packings: from the data section of one field to its values.
//!
//! Most hold whole numbers, each in its own way, which one [`Scale`] turns into values. They are
//! unpacked a batch at a time, so that the values are written once, to where they stay.

mod complex;
#[cfg(feature = "grib-images")]
mod image;
mod octets;
mod output;
pub mod points;
mod run_length;

use std::ops::Range;

pub use octets::{Octets, decimal};
pub use output::Precision;

use self::complex::Groups;
use self::output::{BATCH, Output, Scale};
use self::run_length::Levels;
use super::Ccsds;
use super::bits::BitReader;
use super::input::cut_off;
use crate::Result;

/// The bits of a whole number that single precision holds exactly.
const SINGLE_BITS: u32 = 24;

/// How the values of one field are packed.
#[derive(Clone, Debug)]
pub struct Packing {
    method: Method,
    /// The width of a whole number, or of an IEEE value.
    bits: u32,
    scale: Scale,
    /// How many values there are, where the message says.
    count: Option<u64>,
}

#[derive(Clone, Debug)]
enum Method {
    Simple,
    Ieee,
    Complex(Groups),
    Ccsds(Ccsds),
    Png,
    Jpeg2000,
    RunLength(Levels),
    /// What the packing is called.
    Unsupported(String),
}

impl Packing {
    /// From the first 12 octets of GRIB 1's data section, and the decimal scale factor. It also gives
    /// how many octets come before the values.
    pub fn of_edition_1(section: Octets, decimal_exponent: i64) -> Result<(Self, u64)> {
        let method = match section.byte(4)? >> 4 {
            0b0000 | 0b0010 => Method::Simple,
            // ECMWF's extension.
            0b0011 => return Ok((Self::ieee(section.byte(12)?, None), 12)),
            0b0001 => Method::Unsupported("matrices of values".into()),
            0b1000.. => Method::Unsupported("spherical harmonics".into()),
            _ => Method::Unsupported("second-order packing".into()),
        };
        let scale = Scale::new(section.ibm(7)?, section.signed(5, 2)?, decimal_exponent);
        Ok((Self::new(method, section.byte(11)?.into(), scale, None), 11))
    }

    /// From section 5 of GRIB 2.
    pub fn of_edition_2(section: Octets) -> Result<Self> {
        let (count, template) = (Some(section.unsigned(6, 4)?), section.unsigned(10, 2)?);
        let method = match template {
            0 => Method::Simple,
            2 | 3 => Method::Complex(Groups::parse(section, template == 3)?),
            40 | 40000 => Method::Jpeg2000,
            41 | 40010 => Method::Png,
            42 => Method::Ccsds(Ccsds {
                bits: section.byte(20)?.into(),
                options: section.byte(22)?,
                block: section.byte(23)?.into(),
                interval: section.unsigned(24, 2)? as usize,
            }),
            4 => return Ok(Self::ieee(section.byte(12)?, count)),
            200 => {
                let method = Method::RunLength(Levels::parse(section)?);
                return Ok(Self::new(method, section.byte(12)?.into(), Scale::default(), count));
            }
            other => {
                let name = match other {
                    1 => "matrices of values",
                    50 | 51 | 50000 => "spherical harmonics",
                    53 => "bi-Fourier coefficients",
                    61 => "logarithmic packing",
                    50001 | 50002 => "second-order packing",
                    _ => "an unknown packing",
                };
                return Ok(Self::unsupported(format!("{name} (template 5.{other})")));
            }
        };
        let scale = Scale::new(section.ieee(12)?, section.signed(16, 2)?, section.signed(18, 2)?);
        Ok(Self::new(method, section.byte(20)?.into(), scale, count))
    }

    /// `precision` is a code of table 5.7.
    fn ieee(precision: u8, count: Option<u64>) -> Self {
        Self::new(Method::Ieee, 16 << precision.min(3), Scale::default(), count)
    }

    /// A packing that fails every read, with its name.
    pub fn unsupported(name: String) -> Self {
        Self::new(Method::Unsupported(name), 0, Scale::default(), None)
    }

    fn new(method: Method, bits: u32, scale: Scale, count: Option<u64>) -> Self {
        match &method {
            Method::Complex(groups) if !groups.is_empty() => Self { method, bits, scale, count },
            Method::Complex(_) => Self::new(Method::Simple, 0, scale, count),
            Method::Simple | Method::Ccsds(_) | Method::Png | Method::Jpeg2000 if bits == 0 => {
                Self { method: Method::Simple, bits, scale: scale.constant(), count }
            }
            _ => Self { method, bits, scale, count },
        }
    }

    pub fn name(&self) -> &str {
        match &self.method {
            Method::Simple => "simple",
            Method::Ieee => "ieee",
            Method::Complex(_) => "complex",
            Method::Ccsds(_) => "ccsds",
            Method::Png => "png",
            Method::Jpeg2000 => "jpeg2000",
            Method::RunLength(_) => "run-length",
            Method::Unsupported(name) => name,
        }
    }

    /// The least precision that keeps what was packed.
    pub fn precision(&self) -> Precision {
        let most = if matches!(self.method, Method::Ieee) { 32 } else { SINGLE_BITS };
        if self.bits > most { Precision::Double } else { Precision::Single }
    }

    /// The bits of each value, if all have the same, so that any can be read alone.
    pub fn fixed_width(&self) -> Option<u64> {
        match (&self.method, self.bits) {
            (Method::Simple, ..=64) | (Method::Ieee, 32 | 64) => Some(self.bits.into()),
            _ => None,
        }
    }

    /// The bytes that hold some values of a fixed width.
    pub fn bytes_of(&self, values: &Range<u64>) -> Range<u64> {
        values.start * u64::from(self.bits) / 8..(values.end * u64::from(self.bits)).div_ceil(8)
    }

    /// Fails, naming the packing, if it is none of ours.
    pub fn check_supported(&self) -> Result<()> {
        let Method::Unsupported(name) = &self.method else { return Ok(()) };
        bail!(Unsupported, "its values are stored as {name}, which is not supported")
    }

    /// Fails unless the field has `count` values, as far as its header tells.
    pub fn check_count(&self, count: u64) -> Result<()> {
        let stated = self.count.unwrap_or(count);
        ensure!(stated == count, Corrupt, "the field has {stated} values for {count} points");
        Ok(())
    }

    /// Fills `out` with values of a fixed width, from number `first` on. `data` is what
    /// [`Self::bytes_of`] names.
    pub fn unpack_from(&self, first: u64, data: &[u8], precision: Precision, out: &mut [u8]) -> Result<()> {
        let mut output = Output::new(out, precision, self.scale);
        let (mut reader, count) = (BitReader::new(data), output.remaining());
        reader.read((first * u64::from(self.bits) % 8) as u32)?;
        match (&self.method, self.bits) {
            (Method::Ieee, 32) => push_ieee(data, &mut output, |bytes| f32::from_be_bytes(bytes).into()),
            (Method::Ieee, _) => push_ieee(data, &mut output, f64::from_be_bytes),
            (_, 0) => output.repeat(self.scale.apply(0.0), count),
            (_, ..=32) => push_packed(&mut reader, self.bits, count, &mut output),
            _ => (0..count)
                .try_for_each(|_| output.repeat(self.scale.apply(reader.read(self.bits)? as f64), 1)),
        }
    }

    /// Fills `out` with all the values of a field.
    pub fn unpack(&self, data: &[u8], precision: Precision, out: &mut [u8]) -> Result<()> {
        let count = out.len() / precision.size();
        self.check_count(count as u64)?;
        if count == 0 {
            return Ok(());
        }
        if self.fixed_width().is_some() {
            return self.unpack_from(0, data, precision, out);
        }
        let mut output = Output::new(out, precision, self.scale);
        match &self.method {
            Method::Complex(groups) if self.bits <= 32 => groups.unpack(data, self.bits, &mut output)?,
            Method::RunLength(levels) if self.bits <= 32 => levels.unpack(data, self.bits, &mut output)?,
            Method::Ccsds(coder) => coder.decode(data, count, |numbers| output.push(numbers))?,
            #[cfg(feature = "grib-images")]
            Method::Png => image::unpack_png(data, &mut output)?,
            #[cfg(feature = "grib-images")]
            Method::Jpeg2000 => image::unpack_jpeg2000(data, &mut output)?,
            #[cfg(not(feature = "grib-images"))]
            Method::Png | Method::Jpeg2000 => {
                bail!(Unsupported, "{} packing needs the cargo feature grib-images", self.name())
            }
            _ => bail!(Unsupported, "{} packing in {} bits is not supported", self.name(), self.bits),
        }
        let lacking = output.remaining();
        ensure!(lacking == 0, Corrupt, "the packed data lacks {lacking} of its {count} values");
        Ok(())
    }
}

/// Scales the next `count` whole numbers of a width of at most 32.
fn push_packed(reader: &mut BitReader, width: u32, count: usize, output: &mut Output) -> Result<()> {
    let mut batch = vec![0; count.min(BATCH)];
    for done in (0..count).step_by(BATCH) {
        let numbers = &mut batch[..BATCH.min(count - done)];
        reader.read_many(width, numbers)?;
        output.push(numbers)?;
    }
    Ok(())
}

fn push_ieee<const N: usize>(data: &[u8], output: &mut Output, load: impl Fn([u8; N]) -> f64) -> Result<()> {
    let words = data.as_chunks().0.get(..output.remaining()).ok_or_else(cut_off)?;
    output.push_values(words.iter().map(|&word| load(word)))
}
