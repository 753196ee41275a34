//! The three rules that go by the names `scale_factor` and `add_offset`.

use std::{fmt, str::FromStr};

use super::attributes;
use crate::model::{Attributes, Format};
use crate::{Error, Result};

/// From this size on, an HDF4 scale is a divisor in some products and a factor in others.
const AMBIGUOUS_SCALE: f64 = 100.0;

/// How `scale_factor` and `add_offset` turn a stored number into a value.
///
/// ```
/// # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../sample/t2m_2021-06-01.nc");
/// let array = hyperslab::open(path)?.array("t2m")?;
/// assert_eq!(array.decoded()?.packing(), Some(hyperslab::Packing::Cf));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Packing {
    /// `stored * scale + offset`, the rule in every format but HDF4.
    Cf,
    /// `scale * (stored - offset)`, the rule in HDF4.
    Hdf4,
    /// `(stored - offset) / scale`, as in the MODIS vegetation indices.
    Divide,
}

impl fmt::Display for Packing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Cf => "cf",
            Self::Hdf4 => "hdf4",
            Self::Divide => "divide",
        })
    }
}

/// Parses `cf`, `hdf4` or `divide`.
impl FromStr for Packing {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let named = |rule: &Self| text.trim().eq_ignore_ascii_case(&rule.to_string());
        let rule = [Self::Cf, Self::Hdf4, Self::Divide].into_iter().find(named);
        rule.ok_or_else(|| error!(Invalid, "{text:?} is not a packing rule: choose cf, hdf4 or divide"))
    }
}

/// The packing of one array.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scale {
    pub rule: Packing,
    pub factor: f64,
    pub offset: f64,
    /// The attributes are `float32`, which is how CF asks for values of that type.
    pub is_single: bool,
}

impl Scale {
    /// `None` if the array is not packed.
    pub fn read(attributes: &Attributes, format: Format, stated: Option<Packing>) -> Result<Option<Self>> {
        let (factor, offset) = (term(attributes, "scale_factor")?, term(attributes, "add_offset")?);
        if factor.is_none() && offset.is_none() {
            return Ok(None);
        }
        let is_single = [factor, offset].iter().flatten().all(|&(_, is_single)| is_single);
        let (factor, offset) = (factor.map_or(1.0, |term| term.0), offset.map_or(0.0, |term| term.0));
        let rule = stated.unwrap_or(if format == Format::Hdf4 { Packing::Hdf4 } else { Packing::Cf });
        ensure!(
            stated.is_some() || rule == Packing::Cf || factor.abs() < AMBIGUOUS_SCALE,
            Invalid,
            "a scale_factor of {factor} divides in some HDF4 products and multiplies in others, so state the \
             packing as ARRAY=RULE, with the rule divide, hdf4 or cf"
        );
        ensure!(factor != 0.0 || rule != Packing::Divide, Invalid, "a scale_factor of 0 cannot divide");
        Ok(Some(Self { rule, factor, offset, is_single }))
    }

    #[inline(always)]
    pub fn unpack(&self, stored: f64) -> f64 {
        match self.rule {
            Packing::Cf => stored * self.factor + self.offset,
            Packing::Hdf4 => (stored - self.offset) * self.factor,
            Packing::Divide => (stored - self.offset) / self.factor,
        }
    }

    pub fn pack(&self, value: f64) -> f64 {
        match self.rule {
            Packing::Cf if value == self.offset => 0.0,
            Packing::Cf => (value - self.offset) / self.factor,
            Packing::Hdf4 => value / self.factor + self.offset,
            Packing::Divide => value * self.factor + self.offset,
        }
    }

    /// The `scale_factor` and `add_offset` that give the same values under CF's rule.
    pub fn in_cf_terms(&self) -> (f64, f64) {
        let factor = if self.rule == Packing::Divide { self.factor.recip() } else { self.factor };
        (factor, self.unpack(0.0))
    }
}

/// An attribute's one number, and whether it is a `float32`.
fn term(attributes: &Attributes, name: &str) -> Result<Option<(f64, bool)>> {
    let Some(attribute) = attributes.get(name)? else { return Ok(None) };
    let numbers = attributes::numbers(attribute).ok_or_else(|| error!(Invalid, "{name} is not a number"))?;
    let Some(first) = numbers.first() else { return Ok(None) };
    ensure!(first.to_f64().is_finite(), Invalid, "{name} is {first}");
    ensure!(numbers.iter().all(|other| other == first), Unsupported, "{name} holds several numbers");
    Ok(Some((first.to_f64(), attributes::is_float32(attribute))))
}
