//! Searches among cells that each have their own latitude and longitude: a swath or a curvilinear
//! grid on two axes, or stations or an unstructured grid on one.

use std::collections::HashSet;
use std::f64::consts::PI;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use rstar::primitives::{GeomWithData, Rectangle};
use rstar::{AABB, RTree};

use super::axis::as_index;
use super::globe::{Area, Place, SLACK, Vector, chord, smallest_window};
use crate::Result;
use crate::model::Index;

/// Building the index costs about as much as this many scans.
const SCANS_BEFORE_INDEX: usize = 16;
/// So many neighbours in a row share one box of the index.
const RUN: usize = 32;
/// The corners of so many cells are tried, from the nearest on, before a place is off the grid.
const CANDIDATES: usize = 16;
/// A neighbour that is so many times as far as the others lies beyond a break in the grid.
const BREAK: f64 = 10.0;

/// The rows and columns to each neighbour.
const STEPS: [[isize; 2]; 4] = [[-1, 0], [1, 0], [0, -1], [0, 1]];

/// Boxes in space, each with the first of the cells that it holds.
type Boxes = RTree<GeomWithData<Rectangle<Vector>, usize>>;

pub struct Mesh {
    /// NaN for a cell that has no place.
    latitudes: Vec<f64>,
    longitudes: Vec<f64>,
    /// The length of the second axis, if there is one.
    columns: Option<usize>,
    scans: AtomicUsize,
    index: OnceLock<Boxes>,
}

impl Mesh {
    pub fn new(latitudes: Vec<f64>, longitudes: Vec<f64>, columns: Option<usize>) -> Self {
        let mut mesh = Self { latitudes, longitudes, columns, scans: 0.into(), index: OnceLock::new() };
        mesh.blank_holes();
        mesh
    }

    /// Where a model left out a block of land, every cell of it has one made-up place, such as
    /// (-1, -1). No true place is shared with neighbours along both axes.
    fn blank_holes(&mut self) {
        let Some(columns) = self.columns.filter(|&columns| columns > 0) else { return };
        let key =
            |mesh: &Self, cell: usize| (mesh.latitudes[cell].to_bits(), mesh.longitudes[cell].to_bits());
        let is_same = |a, b| b < self.latitudes.len() && key(self, a) == key(self, b);
        let is_filler = |&cell: &usize| {
            let (beside, below) = (is_same(cell, cell + 1), is_same(cell, cell + columns));
            let is_round = self.latitudes[cell] == self.longitudes[cell];
            beside && below || is_round && (beside || below || self.is_astray(cell, columns))
        };
        let fillers: HashSet<_> =
            (0..self.latitudes.len()).filter(is_filler).map(|cell| key(self, cell)).collect();
        // A fixed instrument has one place for all its cells.
        let is_hole = |cell: &usize| fillers.contains(&key(self, *cell));
        if fillers.is_empty() || (0..self.latitudes.len()).all(|cell| is_hole(&cell)) {
            return;
        }
        for cell in (0..self.latitudes.len()).filter(is_hole).collect::<Vec<_>>() {
            self.latitudes[cell] = f64::NAN;
        }
    }

    /// Whether a cell lies far from all its neighbours, by the spacing that the grid has beyond them.
    fn is_astray(&self, cell: usize, columns: usize) -> bool {
        let is_far = |step: [isize; 2]| {
            let [own, other, next] = [0, 1, 2].map(|n| self.beside(cell, columns, step.map(|step| n * step)));
            Some(chord(own?, other?) > BREAK * chord(other?, next?))
        };
        let mut sides = STEPS.into_iter().filter_map(is_far).peekable();
        sides.peek().is_some() && sides.all(|is_far| is_far)
    }

    /// The place of the cell that lies some rows and columns from another.
    fn beside(&self, cell: usize, columns: usize, [down, right]: [isize; 2]) -> Option<Vector> {
        let row = (cell / columns).checked_add_signed(down)?;
        let column = (cell % columns).checked_add_signed(right).filter(|&column| column < columns)?;
        Some(self.place(row * columns + column)?.vector())
    }

    pub fn place(&self, cell: usize) -> Option<Place> {
        Some(Place { lat: *self.latitudes.get(cell)?, lon: *self.longitudes.get(cell)? })
            .filter(|place| place.is_valid())
    }

    /// A cell's position on each axis.
    pub fn positions(&self, cell: usize) -> Vec<i64> {
        let positions = self.columns.map_or(vec![cell], |columns| vec![cell / columns, cell % columns]);
        positions.into_iter().map(|position| position as i64).collect()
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

    /// The cell whose `corners` surround a place. Where those of the nearest cell do not even surround
    /// its centre, they are of no use, and [`Self::nearest`] decides.
    pub fn holder(
        &self,
        wanted: Place,
        corners: impl Fn(usize) -> Result<Vec<Place>>,
    ) -> Result<Option<usize>> {
        let Some((first, _)) = self.closest(wanted, None) else { return Ok(None) };
        let own = corners(first)?;
        if surround(&own, wanted) {
            return Ok(Some(first));
        }
        if !self.place(first).is_some_and(|centre| surround(&own, centre)) {
            return Ok(self.nearest(wanted));
        }
        for (_, cell) in self.search(wanted.vector(), CANDIDATES, Some(first)) {
            if surround(&corners(cell)?, wanted) {
                return Ok(Some(cell));
            }
        }
        Ok(None)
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

    /// The nearest cell and its distance. One place is found soonest by a scan, and many by an index.
    fn closest(&self, wanted: Place, except: Option<usize>) -> Option<(usize, f64)> {
        if self.index.get().is_none() && self.scans.fetch_add(1, Ordering::Relaxed) < SCANS_BEFORE_INDEX {
            return self.scan(wanted, except);
        }
        self.search(wanted.vector(), 1, except).pop().map(|(distance, cell)| (cell, distance))
    }

    /// A coarse pass finds a good cell. Latitude alone then rules out most others, with no trigonometry.
    fn scan(&self, wanted: Place, except: Option<usize>) -> Option<(usize, f64)> {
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

    /// The distances and numbers of the `count` nearest cells, from the nearest on.
    fn search(&self, target: Vector, count: usize, except: Option<usize>) -> Vec<(f64, usize)> {
        let run = if self.columns.is_some() { RUN } else { 1 };
        let cells =
            |first: usize| (first..first + run).filter_map(|cell| Some((self.place(cell)?.vector(), cell)));
        let boxed = |first| {
            let points: Vec<_> = cells(first).map(|(point, _)| point).collect();
            (!points.is_empty()).then(|| GeomWithData::new(AABB::from_points(&points).into(), first))
        };
        let build = || RTree::bulk_load((0..self.latitudes.len()).step_by(run).filter_map(boxed).collect());
        let mut best: Vec<(f64, usize)> = Vec::new();
        for (found, squared) in self.index.get_or_init(build).nearest_neighbor_iter_with_distance_2(target) {
            if best.get(count - 1).is_some_and(|&(distance, _)| distance < squared.sqrt()) {
                break;
            }
            let others = cells(found.data).filter(|&(_, cell)| Some(cell) != except);
            best.extend(others.map(|(point, cell)| (chord(point, target), cell)));
            best.sort_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
            best.truncate(count);
        }
        best
    }

    /// Whether the nearest cell covers the target. Where the cell has no neighbour, one is imagined
    /// opposite the other, and a target that is nearer to that is more than half a cell off the grid.
    fn covers(&self, cell: usize, columns: usize, target: Vector) -> Option<bool> {
        let centre = self.place(cell)?.vector();
        let at = |step| self.beside(cell, columns, step);
        let distances = STEPS.map(|step| at(step).map(|other| chord(centre, other)));
        let neighbour = |side: usize| {
            let other = at(STEPS[side])?;
            let onward = at(STEPS[side].map(|step| 2 * step)).map(|next| chord(other, next));
            let rest = (0..4).filter(|&rest| rest != side).filter_map(|rest| distances[rest]);
            let usual = rest.chain(onward).reduce(f64::max).filter(|&usual| usual > 0.0);
            usual.is_none_or(|usual| chord(centre, other) <= BREAK * usual).then_some(other)
        };
        let (distance, mut spacing) = (chord(centre, target), 0f64);
        for sides in [[0, 1], [2, 3]] {
            let neighbours: Vec<_> = sides.into_iter().filter_map(neighbour).collect();
            spacing = neighbours.iter().fold(spacing, |most, &other| most.max(chord(centre, other)));
            if let [only] = neighbours[..] {
                let imagined =
                    std::array::from_fn(|axis| 2.0 * dot(centre, only) * centre[axis] - only[axis]);
                if chord(imagined, target) < 0.99 * distance {
                    return Some(false);
                }
            }
        }
        Some(distance <= spacing)
    }
}

fn dot(a: Vector, b: Vector) -> f64 {
    (0..3).map(|axis| a[axis] * b[axis]).sum()
}

/// Whether a place lies among the corners of a cell, whatever their order: seen from the place, they
/// leave no half of the horizon empty.
fn surround(corners: &[Place], place: Place) -> bool {
    let here = place.vector();
    let north = Place { lat: place.lat + 90.0, ..place }.vector();
    let east = Place { lat: 0.0, lon: place.lon + 90.0 }.vector();
    let corners: Vec<_> =
        corners.iter().filter(|corner| corner.is_valid()).map(|corner| corner.vector()).collect();
    let mut bearings: Vec<_> =
        corners.iter().map(|&corner| dot(corner, east).atan2(dot(corner, north))).collect();
    bearings.sort_by(f64::total_cmp);
    bearings.extend(bearings.first().map(|first| first + 2.0 * PI));
    let is_corner = corners.iter().any(|&corner| chord(corner, here) <= SLACK.to_radians());
    let is_near = corners.len() >= 3 && corners.iter().all(|&corner| dot(corner, here) > 0.0);
    is_near && (is_corner || bearings.windows(2).all(|pair| pair[1] - pair[0] <= PI + 1e-4))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_index_finds_what_a_scan_finds() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut place = || Place { lat: random.f64() * 200.0 - 100.0, lon: random.f64() * 360.0 };
        for columns in [None, Some(50)] {
            let (latitudes, longitudes) = (0..1000).map(|_| place()).map(|at| (at.lat, at.lon)).unzip();
            let mesh = Mesh::new(latitudes, longitudes, columns);
            for wanted in (0..100).map(|_| place()).filter(|place| place.is_valid()) {
                assert_eq!(mesh.search(wanted.vector(), 1, None)[0].1, mesh.scan(wanted, None).unwrap().0);
            }
        }
    }
}
