//! Places on the globe, and searches among cells that each have their own latitude and longitude.

use std::ops::Range;

use super::axis::as_index;
use crate::Result;
use crate::model::Index;
use crate::runtime::check_interrupt;

/// Degrees by which a centre may miss a box: the rounding of a `float32`.
const SLACK: f64 = 1e-5;

/// Degrees north and east.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Place {
    pub lat: f64,
    pub lon: f64,
}

type Vector = [f64; 3];

impl Place {
    /// Swaths often mark cells without a place by a number such as -999, and by no attribute.
    pub fn is_valid(self) -> bool {
        self.lat.abs() <= 90.0 && self.lon.abs() <= 720.0
    }

    pub fn vector(self) -> Vector {
        let ((sin_lat, cos_lat), (sin_lon, cos_lon)) =
            (self.lat.to_radians().sin_cos(), self.lon.to_radians().sin_cos());
        [cos_lat * cos_lon, cos_lat * sin_lon, sin_lat]
    }
}

/// The distance through the unit sphere.
fn chord(a: Vector, b: Vector) -> f64 {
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

/// Cells with a place each: a swath or a curvilinear grid on two axes, or stations on one.
pub struct Mesh<'a> {
    pub latitudes: &'a [f64],
    pub longitudes: &'a [f64],
    /// The length of the second axis, if there is one.
    pub columns: Option<usize>,
}

impl Mesh<'_> {
    pub fn place(&self, cell: usize) -> Option<Place> {
        Some(Place { lat: *self.latitudes.get(cell)?, lon: *self.longitudes.get(cell)? })
            .filter(|place| place.is_valid())
    }

    /// The cell nearest to a place, unless the place is off the grid.
    pub fn nearest(&self, wanted: Place) -> Option<usize> {
        let (cell, distance) = self.closest(wanted, None)?;
        let centre = self.place(cell)?;
        let is_on_grid = match self.columns {
            _ if distance <= SLACK.to_radians() => true,
            Some(columns) => self.covers(cell, columns, wanted.vector())?,
            None => self.closest(centre, Some(cell)).is_some_and(|(_, spacing)| distance <= spacing),
        };
        is_on_grid.then_some(cell)
    }

    /// One index an axis: the cells in the area, or on two axes the smallest window that has them.
    pub fn within(&self, area: &Area) -> Result<Option<Vec<Index>>> {
        let is_inside = |cell| self.place(cell).is_some_and(|place| area.holds(place));
        let Some(columns) = self.columns else {
            let cells: Vec<_> = (0..self.latitudes.len()).filter(|&cell| is_inside(cell)).collect();
            return Ok((!cells.is_empty()).then(|| vec![as_index(cells)]));
        };
        let all = [0..self.latitudes.len().checked_div(columns).unwrap_or(0), 0..columns];
        smallest_window(all, |row, column| is_inside(row * columns + column))
    }

    /// A coarse pass finds a good cell. Latitude alone then rules out most others, with no trigonometry.
    fn closest(&self, wanted: Place, except: Option<usize>) -> Option<(usize, f64)> {
        let (target, count) = (wanted.vector(), self.latitudes.len());
        let (mut best, mut degrees) = (None::<(f64, usize)>, f64::INFINITY);
        for cell in (0..count).step_by(101).chain(0..count) {
            if (self.latitudes[cell] - wanted.lat).abs() > degrees || Some(cell) == except {
                continue;
            }
            let Some(distance) = self.place(cell).map(|place| chord(place.vector(), target)) else {
                continue;
            };
            if best.is_none_or(|best| (distance, cell) < best) {
                best = Some((distance, cell));
                degrees = 2.0 * (distance / 2.0).min(1.0).asin().to_degrees() + SLACK;
            }
        }
        best.map(|(distance, cell)| (cell, distance))
    }

    /// Whether the nearest cell covers the target. Where the cell has no neighbour, one is imagined
    /// opposite the other, and a target that is nearer to that is more than half a cell off the grid.
    fn covers(&self, cell: usize, columns: usize, target: Vector) -> Option<bool> {
        let centre = self.place(cell)?.vector();
        let distance = chord(centre, target);
        let beside = |other: usize| (other / columns == cell / columns).then_some(other);
        let pairs = [
            [cell.checked_sub(columns), Some(cell + columns)],
            [cell.checked_sub(1).and_then(beside), beside(cell + 1)],
        ];
        let mut spacing: f64 = 0.0;
        for pair in pairs {
            let neighbours: Vec<_> =
                pair.into_iter().filter_map(|other| Some(self.place(other?)?.vector())).collect();
            spacing = neighbours.iter().fold(spacing, |most, &other| most.max(chord(centre, other)));
            if let [only] = neighbours[..] {
                let along: f64 = (0..3).map(|axis| centre[axis] * only[axis]).sum();
                let imagined = std::array::from_fn(|axis| 2.0 * along * centre[axis] - only[axis]);
                if chord(imagined, target) < 0.99 * distance {
                    return Some(false);
                }
            }
        }
        Some(distance <= spacing)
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
