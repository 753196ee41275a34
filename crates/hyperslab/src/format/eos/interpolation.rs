//! Places between the points at which a swath is geolocated.
//!
//! Directions from the centre of the earth are interpolated, not angles, so the date line and the
//! poles need no care. Past the outermost points, the last interval is extended.

use std::sync::{Arc, OnceLock};

use super::ReadWhole;
use super::structure::{Field, FieldAxis};
use crate::Result;
use crate::format::ArrayNode;
use crate::limits::MAX_TIE_POINTS;
use crate::model::DataType;
use crate::runtime::get_or_try_init;

/// A dimension map, from positions in the data to positions in the geolocation.
#[derive(Clone, Copy)]
pub struct AxisMap {
    offset: f64,
    increment: f64,
}

impl AxisMap {
    pub fn new(offset: f64, increment: f64) -> Option<Self> {
        (increment != 0.0).then_some(Self { offset, increment })
    }

    /// A negative increment says that the geolocation is the finer of the two.
    pub fn locate(self, position: u64) -> f64 {
        if self.increment > 0.0 {
            (position as f64 - self.offset) / self.increment
        } else {
            self.offset.abs() - self.increment * position as f64
        }
    }
}

pub struct TiePoints {
    pub axes: [FieldAxis; 2],
    /// Latitude and longitude.
    arrays: [Arc<dyn ArrayNode>; 2],
    read: ReadWhole,
    /// Unit vectors, which are NaN where the place is missing.
    directions: OnceLock<Vec<[f64; 3]>>,
}

impl TiePoints {
    /// Gives `None` unless both are floats on the same two axes, each with room for an interval.
    pub fn new(lat: &Field, lon: &Field, read: ReadWhole) -> Option<Arc<Self>> {
        let axes = <[FieldAxis; 2]>::try_from(lat.axes.clone()).ok()?;
        let [first, second] = [lat, lon].map(|field| field.node.description());
        let fits = first.shape == second.shape && first.dtype.is_float() && second.dtype.is_float();
        let arrays = [lat.node.clone(), lon.node.clone()];
        (fits && axes.iter().all(|axis| axis.length > 1))
            .then(|| Arc::new(Self { axes, arrays, read, directions: OnceLock::new() }))
    }

    /// The direction at a fractional row and column. Its length is about one.
    pub fn direction(&self, at: [f64; 2]) -> Result<[f64; 3]> {
        let directions = get_or_try_init(&self.directions, || self.load())?;
        let [(row, down), (column, across)] = [0, 1].map(|axis| {
            let before = (at[axis] as usize).min(self.axes[axis].length as usize - 2);
            (before, at[axis] - before as f64)
        });
        let mut sum = [0.0; 3];
        for (row, height) in [(row, 1.0 - down), (row + 1, down)] {
            for (column, width) in [(column, 1.0 - across), (column + 1, across)] {
                // A missing neighbour does not spoil a place that lies on a tie point.
                if height * width != 0.0 {
                    let tie = directions[row * self.axes[1].length as usize + column];
                    sum = [0, 1, 2].map(|part| sum[part] + height * width * tie[part]);
                }
            }
        }
        Ok(sum)
    }

    fn load(&self) -> Result<Vec<[f64; 3]>> {
        let count = self.axes[0].length.saturating_mul(self.axes[1].length);
        ensure!(count <= MAX_TIE_POINTS, Limit, "the swath has more than {MAX_TIE_POINTS} geolocated points");
        let (lat, lon) = (self.radians(0, 90.0)?, self.radians(1, 360.0)?);
        Ok(lat
            .into_iter()
            .zip(lon)
            .map(|(lat, lon)| [lat.cos() * lon.cos(), lat.cos() * lon.sin(), lat.sin()])
            .collect())
    }

    fn radians(&self, array: usize, largest: f64) -> Result<Vec<f64>> {
        let array = &self.arrays[array];
        let fill = array.attributes()?.get("_FillValue")?.and_then(|fill| fill.number());
        let values = (self.read)(&*array.stored()?)?.cast(&DataType::Float64)?;
        let angle = |&angle: &f64| {
            if angle.abs() <= largest && Some(angle) != fill { angle.to_radians() } else { f64::NAN }
        };
        Ok(values.as_slice().unwrap_or_default().iter().map(angle).collect())
    }
}
