//! Horizontal grids: the shape of a field, the order of its points, and where they lie.
//!
//! A grid whose places cannot be worked out still gives its values. It has a doubt, which says why.

mod angular;
mod earth;
mod edition1;
mod edition2;
mod healpix;
mod map;
mod ticks;

use std::sync::Arc;

pub use angular::{Pole, Reduced};
pub use earth::Earth;
pub use edition1::{parse as of_edition_1, predefined};
pub use edition2::parse as of_edition_2;
pub use map::Map;
pub use ticks::{Lookup, Ticks};

use self::healpix::Healpix;
use crate::Result;

/// The latitude and the longitude of a point, by its position in C order.
pub type Locator = Arc<dyn Fn(u64) -> [f64; 2] + Send + Sync>;

#[derive(Debug, PartialEq)]
pub struct Grid {
    /// As ecCodes calls it, such as `regular_ll`.
    pub kind: String,
    /// Rows and columns, or one axis where there is no rectangle.
    pub shape: Vec<u64>,
    pub scanning: Scanning,
    pub earth: Earth,
    pub places: Places,
    /// What had to be assumed or left out.
    pub doubt: Option<String>,
}

#[derive(Debug, PartialEq)]
pub enum Places {
    /// Along parallels and meridians, of the globe or about a displaced pole.
    Angular {
        rows: Ticks,
        columns: Ticks,
        pole: Option<Pole>,
    },
    Reduced(Arc<Reduced>),
    Projected(Map),
    Healpix(Healpix),
    /// The message does not hold them. It may name a mesh that is published apart.
    Unknown {
        mesh: Option<String>,
    },
}

/// The flags of the scanning mode.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Scanning(u8);

impl Scanning {
    /// 1 or -1, for the way along a row and the way from row to row.
    fn signs(self) -> [f64; 2] {
        [if self.0 & 0x80 == 0 { 1.0 } else { -1.0 }, if self.0 & 0x40 == 0 { -1.0 } else { 1.0 }]
    }

    fn is_staggered(self) -> bool {
        self.0 & 0x0e != 0
    }
}

impl Grid {
    /// A grid whose places are still unknown. It is a rectangle if `columns` and `rows` make its points.
    fn new(kind: &str, points: u64, [columns, rows]: [u64; 2], earth: Earth) -> Result<Self> {
        ensure!((1..=u32::MAX.into()).contains(&points), Corrupt, "its grid has {points} points");
        let shape = if columns * rows == points { vec![rows, columns] } else { vec![points] };
        let places = Places::Unknown { mesh: None };
        Ok(Self { kind: kind.into(), shape, scanning: Scanning::default(), earth, places, doubt: None })
    }

    /// Takes the places, or makes a doubt of what is wrong with them.
    fn placed(mut self, work_out: impl FnOnce(&mut Self) -> Result<Places>) -> Self {
        let places = work_out(&mut self).and_then(|places| {
            ensure!(!self.scanning.is_staggered(), Unsupported, "its rows are staggered");
            Ok(places)
        });
        match places {
            Ok(places) => self.places = places,
            Err(cause) => self.doubt = Some(format!("the {} grid gets no coordinates: {cause}", self.kind)),
        }
        self
    }

    /// The columns and the rows.
    fn rectangle(&self) -> Result<[u64; 2]> {
        let &[rows, columns] = &self.shape[..] else {
            bail!(Corrupt, "its rows and columns do not make its points")
        };
        Ok([columns, rows])
    }

    pub fn points(&self) -> u64 {
        self.shape.iter().product()
    }

    pub fn runs_northwards(&self) -> bool {
        self.scanning.signs()[1] > 0.0
    }

    /// Whether the points are stored column by column.
    pub fn is_transposed(&self) -> bool {
        self.shape.len() == 2 && self.scanning.0 & 0x20 != 0
    }

    /// The length of a stored row or column, if every other one runs backwards.
    pub fn alternating(&self) -> Option<usize> {
        let alternates = self.shape.len() == 2 && self.scanning.0 & 0x10 != 0;
        alternates.then(|| self.shape[usize::from(!self.is_transposed())] as usize)
    }

    /// The position in C order of the point that is stored as number `stored`.
    pub fn position_of(&self, stored: u64) -> u64 {
        let &[rows, columns] = &self.shape[..] else { return stored };
        let run = if self.is_transposed() { rows } else { columns };
        let (outer, inner) = (stored / run, stored % run);
        let inner = if self.alternating().is_some() && outer % 2 == 1 { run - 1 - inner } else { inner };
        if self.is_transposed() { inner * columns + outer } else { outer * columns + inner }
    }

    /// Whether the grid's axes run other ways than east and north.
    fn is_turned(&self) -> bool {
        match &self.places {
            Places::Angular { pole, .. } => pole.is_some(),
            Places::Reduced(reduced) => reduced.pole.is_some(),
            Places::Healpix(_) => false,
            Places::Projected(_) | Places::Unknown { .. } => true,
        }
    }

    pub fn locator(&self) -> Result<Option<Locator>> {
        let width = self.shape[self.shape.len() - 1];
        Ok(Some(match &self.places {
            Places::Angular { rows, columns, pole } => {
                let (rows, columns, pole) = (rows.lookup(), columns.lookup(), *pole);
                Arc::new(move |position| {
                    Pole::on_globe(pole, [rows(position / width), columns(position % width)])
                })
            }
            Places::Reduced(reduced) => reduced.clone().locator(),
            Places::Projected(map) => map.locator(width)?,
            &Places::Healpix(healpix) => Arc::new(move |pixel| healpix.centre(pixel)),
            Places::Unknown { .. } => return Ok(None),
        }))
    }

    /// The share of the globe that each point stands for, on the grids whose coordinates do not tell.
    pub fn shares(&self) -> Option<Lookup> {
        match &self.places {
            Places::Reduced(reduced) => reduced.clone().shares(),
            Places::Healpix(_) => {
                let share = 1.0 / self.points() as f64;
                Some(Arc::new(move |_| share))
            }
            _ => None,
        }
    }
}

/// Fails unless a latitude and a longitude can be such.
fn check_place([lat, lon]: [f64; 2]) -> Result<()> {
    ensure!(
        lat.abs() <= 90.001 && lon.abs() <= 720.0,
        Corrupt,
        "it states latitude {lat} and longitude {lon}"
    );
    Ok(())
}

/// The same longitude, from -180 up to 180.
fn wrapped(lon: f64) -> f64 {
    ticks::tidy((lon + 180.0).rem_euclid(360.0) - 180.0)
}
