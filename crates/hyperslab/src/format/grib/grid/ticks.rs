//! The coordinates along one axis of a grid.

use std::f64::consts::PI;
use std::sync::{Arc, LazyLock};

use crate::Result;
use crate::limits::MAX_GAUSSIAN_PARALLELS;

/// A number for each position.
pub type Lookup = Arc<dyn Fn(u64) -> f64 + Send + Sync>;

#[derive(Clone, Debug, PartialEq)]
pub enum Ticks {
    Even {
        first: f64,
        step: f64,
    },
    /// Some of the `total` Gaussian latitudes, which count from the north.
    Gaussian {
        total: u64,
        first: u64,
        last: u64,
    },
    Listed(Arc<[f64]>),
}

impl Ticks {
    /// A message rounds its increments, so they are taken from the ends.
    pub fn between(first: f64, last: f64, count: u64) -> Self {
        Self::Even { first, step: (last - first) / (count.max(2) - 1) as f64 }
    }

    /// `parallels` lie between a pole and the equator.
    pub fn gaussian(parallels: u64, ends: [f64; 2], count: u64) -> Result<Self> {
        let is_within = (1..=MAX_GAUSSIAN_PARALLELS).contains(&parallels);
        ensure!(
            is_within,
            Limit,
            "it has {parallels} Gaussian parallels, and the limit is {MAX_GAUSSIAN_PARALLELS}"
        );
        let total = 2 * parallels;
        let [first, last] =
            ends.map(|lat| ((90.0 - lat) / 180.0 * (total as f64 + 0.5) - 0.75).round() as u64);
        let fits = first.max(last) < total && first.abs_diff(last) + 1 == count;
        ensure!(fits, Corrupt, "{count} Gaussian latitudes do not reach from its first to its last");
        Ok(Self::Gaussian { total, first, last })
    }

    pub fn lookup(&self) -> Lookup {
        match self.clone() {
            Self::Even { first, step } => Arc::new(move |position| tidy(first + position as f64 * step)),
            Self::Gaussian { total, first, last } => {
                let latitudes = LazyLock::new(move || -> Vec<f64> {
                    let row = |n| if first <= last { first + n } else { first - n };
                    (0..=first.abs_diff(last)).map(|n| gaussian_latitude(total, row(n))).collect()
                });
                Arc::new(move |position| latitudes[position as usize])
            }
            Self::Listed(values) => Arc::new(move |position| values[position as usize]),
        }
    }
}

/// Rounds away the noise of binary fractions, so that a tenth of a degree prints as one.
pub fn tidy(value: f64) -> f64 {
    (value * 1e9).round() / 1e9 + 0.0
}

/// The arcsine of a root of the Legendre polynomial of degree `total`, by Newton's method.
fn gaussian_latitude(total: u64, row: u64) -> f64 {
    let degree = total as f64;
    let mut sine = (PI * (row as f64 + 0.75) / (degree + 0.5)).cos();
    for _ in 0..8 {
        let next = |(before, last): (f64, f64), n: f64| {
            (last, ((2.0 * n - 1.0) * sine * last - (n - 1.0) * before) / n)
        };
        let (before, value) = (2..=total).map(|n| n as f64).fold((1.0, sine), next);
        let correction = value * (1.0 - sine * sine) / (degree * (before - sine * value));
        sine -= correction;
        if correction.abs() < 1e-14 {
            break;
        }
    }
    sine.asin().to_degrees()
}
