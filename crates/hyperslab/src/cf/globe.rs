//! Places and boxes on the globe.

use std::ops::Range;

use crate::Result;
use crate::model::Index;
use crate::runtime::check_interrupt;

/// Degrees by which a centre may miss a box: the rounding of a `float32`.
pub const SLACK: f64 = 1e-5;

/// Degrees north and east.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Place {
    pub lat: f64,
    pub lon: f64,
}

pub type Vector = [f64; 3];

impl Place {
    /// Swaths often mark cells without a place by a number such as -999, and by no attribute.
    pub fn is_valid(self) -> bool {
        self.lat.abs() <= 90.0 && self.lon.abs() <= 720.0
    }

    /// Along a great circle, on a sphere of 6371 km.
    pub fn kilometres_to(self, other: Self) -> f64 {
        2.0 * 6371.0 * (chord(self.vector(), other.vector()) / 2.0).min(1.0).asin()
    }

    pub fn vector(self) -> Vector {
        let ((sin_lat, cos_lat), (sin_lon, cos_lon)) =
            (self.lat.to_radians().sin_cos(), self.lon.to_radians().sin_cos());
        [cos_lat * cos_lon, cos_lat * sin_lon, sin_lat]
    }
}

/// The distance through the unit sphere.
pub fn chord(a: Vector, b: Vector) -> f64 {
    (0..3).map(|axis| (a[axis] - b[axis]).powi(2)).sum::<f64>().sqrt()
}

/// A box on the globe, which may lie across the date line.
#[derive(Clone, Copy, Debug)]
pub struct Area {
    pub south_west: Place,
    /// Degrees of latitude and longitude from that corner to the opposite one.
    pub size: [f64; 2],
}

impl Area {
    /// The longitudes run east from the first to the second.
    pub fn new(latitudes: [f64; 2], [west, east]: [f64; 2]) -> Self {
        let [south, north] =
            [latitudes[0].min(latitudes[1]).max(-90.0), latitudes[0].max(latitudes[1]).min(90.0)];
        let width = if east >= west { (east - west).min(360.0) } else { (east - west).rem_euclid(360.0) };
        let lon = if west.is_finite() { west } else { -180.0 };
        Self { south_west: Place { lat: south, lon }, size: [north - south, width] }
    }

    pub fn holds(&self, place: Place) -> bool {
        let north = place.lat - self.south_west.lat + SLACK;
        (0.0..=self.size[0] + 2.0 * SLACK).contains(&north)
            && (place.lon - self.south_west.lon + SLACK).rem_euclid(360.0) <= self.size[1] + 2.0 * SLACK
    }
}

/// Shrinks a window of rows and columns from each side until every side touches a cell that is inside.
pub fn smallest_window(
    [mut rows, mut columns]: [Range<usize>; 2],
    is_inside: impl Fn(usize, usize) -> bool,
) -> Result<Option<Vec<Index>>> {
    shrink(&mut rows, |row| columns.clone().any(|column| is_inside(row, column)))?;
    shrink(&mut columns, |column| rows.clone().any(|row| is_inside(row, column)))?;
    let index = |range: &Range<usize>| Index::from(range.start as i64..range.end as i64);
    Ok((!rows.is_empty()).then(|| vec![index(&rows), index(&columns)]))
}

fn shrink(lines: &mut Range<usize>, is_needed: impl Fn(usize) -> bool) -> Result<()> {
    while lines.start < lines.end && !is_needed(lines.start) {
        check_interrupt()?;
        lines.start += 1;
    }
    while lines.start < lines.end && !is_needed(lines.end - 1) {
        check_interrupt()?;
        lines.end -= 1;
    }
    Ok(())
}
