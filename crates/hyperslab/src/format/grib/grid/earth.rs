//! The figure of the earth.

use crate::Result;
use crate::codec::grib::{Octets, decimal};

const FIRST_SPHERE: [f64; 2] = [6_367_470.0; 2];
const USUAL_SPHERE: [f64; 2] = [6_371_229.0; 2];
const IAU_1965: [f64; 2] = [6_378_160.0, 6_356_775.0];

/// Its two half axes, in metres.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Earth {
    pub major: f64,
    pub minor: f64,
    /// The message does not state a figure that can be.
    pub is_assumed: bool,
}

impl Earth {
    fn new(axes: Option<[f64; 2]>) -> Self {
        let axes = axes.filter(|[major, minor]| (6.3e6..=*major).contains(minor) && *major < 6.5e6);
        let [major, minor] = axes.unwrap_or(USUAL_SPHERE);
        Self { major, minor, is_assumed: axes.is_none() }
    }

    pub fn unstated() -> Self {
        Self::new(None)
    }

    /// From the resolution and component flags.
    pub fn of_edition_1(flags: u8) -> Self {
        Self::new(Some(if flags & 0x40 == 0 { FIRST_SPHERE } else { IAU_1965 }))
    }

    /// From octets 15 to 30 of section 3, by code table 3.2.
    pub fn of_edition_2(section: Octets) -> Result<Self> {
        // Writers confuse metres and kilometres, and only one of the two can be meant.
        let length = |octet: usize| -> Result<f64> {
            let exponent = if section.is_missing(octet, 1)? { 0 } else { -section.signed(octet, 1)? };
            let scaled = section.unsigned(octet + 1, 4)? as i64;
            Ok(decimal(scaled, if decimal(scaled, exponent) < 1e4 { exponent + 3 } else { exponent }))
        };
        Ok(Self::new(match section.byte(15)? {
            0 => Some(FIRST_SPHERE),
            1 => Some([length(16)?; 2]),
            2 => Some(IAU_1965),
            3 | 7 => Some([length(21)?, length(26)?]),
            4 => Some([6_378_137.0, 6_356_752.314_140]),
            5 => Some([6_378_137.0, 6_356_752.314_245]),
            6 => Some(USUAL_SPHERE),
            8 => Some([6_371_200.0; 2]),
            9 => Some([6_377_563.396, 6_356_256.909]),
            10 | 11 => bail!(Unsupported, "its coordinates are geomagnetic or solar"),
            _ => None,
        }))
    }

    /// CF's attributes.
    pub fn parameters(self) -> Vec<(&'static str, f64)> {
        if self.major == self.minor {
            vec![("earth_radius", self.major)]
        } else {
            vec![("semi_major_axis", self.major), ("semi_minor_axis", self.minor)]
        }
    }

    /// That of the sphere of the same mean radius, in square metres.
    pub fn area(self) -> f64 {
        4.0 * std::f64::consts::PI * ((2.0 * self.major + self.minor) / 3.0).powi(2)
    }
}
