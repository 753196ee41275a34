//! What a field is of: its parameter, and its place in time, in an ensemble and in the vertical.
//!
//! Both editions are described in the terms of GRIB 2.

mod edition1;
mod edition2;
mod template;
pub mod time;

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};

pub use edition1::parse as of_edition_1;
pub use edition2::parse as of_edition_2;
pub use template::Templates;

use super::tables::Surface;

pub const WMO: u16 = 0;
pub const NCEP: u16 = 7;
pub const JMA: u16 = 34;
pub const ECMWF: u16 = 98;

// Codes of table 4.5.
pub const ISOBARIC: u8 = 100;
pub const HYBRID: u8 = 105;
pub const NO_SURFACE: u8 = 255;

// Codes of table 4.10.
pub const AVERAGE: u8 = 0;
pub const ACCUMULATION: u8 = 1;
pub const UNSTATED: u8 = 255;

#[derive(Clone, Debug, PartialEq)]
pub struct Product {
    pub centre: u16,
    /// The centre whose local tables apply.
    pub tables: u16,
    pub parameter: Parameter,
    /// The reference time, in seconds since 1970.
    pub time: i64,
    /// Seconds from the reference time to the instant, or to the end of the interval.
    pub step: i64,
    pub statistic: Option<Statistic>,
    /// Seconds from the reference time to the start of the interval.
    pub start: Option<i64>,
    pub member: Option<u32>,
    pub level: Level,
    pub qualifiers: Qualifiers,
}

/// Whatever else tells one quantity from another, such as a threshold or a chemical species, by
/// ecCodes' names.
pub type Qualifiers = Vec<(&'static str, Real)>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Parameter {
    First { table: u8, number: u8 },
    Second { discipline: u8, category: u8, number: u8 },
}

impl fmt::Display for Parameter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::First { table, number } => write!(f, "{table}.{number}"),
            Self::Second { discipline, category, number } => write!(f, "{discipline}.{category}.{number}"),
        }
    }
}

/// What was done to the values over time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Statistic {
    pub code: u8,
    /// It is over several forecasts, and not over the steps of one.
    pub is_over_runs: bool,
}

impl Statistic {
    pub fn over_steps(code: u8) -> Self {
        Self { code, is_over_runs: false }
    }
}

/// A surface, or the layer between two. Pressures of isobaric surfaces are in hPa.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Level {
    pub surfaces: [u8; 2],
    pub values: [Option<Real>; 2],
}

impl Level {
    /// Drops the value of a surface that has none, for which some centres write zero.
    pub fn new(surfaces: [u8; 2], values: [Option<f64>; 2], centre: u16) -> Self {
        let has_value = |side: usize| match surfaces[side] {
            ISOBARIC | HYBRID => true,
            NO_SURFACE => false,
            other => Surface::of(other, centre).has_value,
        };
        Self { surfaces, values: [0, 1].map(|side| values[side].filter(|_| has_value(side)).map(Real)) }
    }

    /// Whether it lies between two surfaces of one kind.
    pub fn is_layer(&self) -> bool {
        self.surfaces[0] == self.surfaces[1] && self.values.iter().all(Option::is_some)
    }
}

/// A number that can be sorted and hashed.
#[derive(Clone, Copy, Debug)]
pub struct Real(pub f64);

impl PartialEq for Real {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Real {}

impl PartialOrd for Real {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Real {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.total_cmp(&other.0)
    }
}

impl Hash for Real {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.to_bits().hash(state);
    }
}
