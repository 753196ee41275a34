//! The areas that rings and cells have in common, on the unit sphere.

use super::ring::{Bounds, Point, Ring, area_under, clip};
use crate::cf::Place;
use crate::domain::sphere::{self, Vector};
use crate::domain::{Cells, Shapes};
use crate::{Result, runtime};

/// How many cells a thread bounds at a time.
const PART: usize = 1 << 12;
/// Near a cell, a ring's edges are followed by so many great circles across it, of at most so many degrees.
const ARCS: f64 = 16.0;
const LONGEST_ARC: f64 = 0.25;
/// A ring is first cut down to so many rows of cells, so that each row looks at few of its edges.
const BELT: usize = 8;

/// What one ring has of one cell. It is negative for a hole.
pub struct Overlap {
    pub cell: usize,
    pub area: f64,
    pub of_cell: f64,
}

pub struct Grid<'a> {
    cells: &'a Cells,
    /// For polygons, the number of each cell that has a place, and a box that holds it.
    bounds: Vec<(usize, Bounds)>,
}

impl<'a> Grid<'a> {
    pub fn of(cells: &'a Cells) -> Result<Self> {
        let count = if let Shapes::Polygons(_) = cells.shapes { cells.len() } else { 0 };
        let parts = runtime::map(count.div_ceil(PART), |part| {
            let bounded =
                |cell| Some((cell, box_around(&Some(cells.polygon(cell)).filter(|it| it.1 > 0.0)?.0)));
            Ok((part * PART..count.min((part + 1) * PART)).filter_map(bounded).collect::<Vec<_>>())
        })?;
        Ok(Self { cells, bounds: parts.concat() })
    }

    /// A cell may come several times.
    pub fn overlaps(&self, rings: &[Ring]) -> Vec<Overlap> {
        let mut found = Vec::new();
        if let Shapes::Boxes { lat, lon, is_lat_first } = &self.cells.shapes {
            let strides = if *is_lat_first { [lon.len(), 1] } else { [1, lat.len()] };
            rings.iter().for_each(|ring| with_boxes(ring, [lat, lon], strides, &mut found));
            return found;
        }
        let latitudes = union(rings.iter().map(Ring::bounds))[1];
        let near: Vec<_> = self.bounds.iter().filter(|(_, cell)| meet(cell[1], latitudes)).collect();
        for ring in rings {
            // No cell's box passes a whole turn either way.
            for turns in turns_to_meet(ring.bounds()[0], [-360.0, 360.0]) {
                let ring = ring.moved_east(turns);
                let [lon, lat] = ring.bounds();
                let touched = near.iter().filter(|(_, cell)| meet(cell[0], lon) && meet(cell[1], lat));
                self.with_polygons(&ring, &mut touched.copied().collect::<Vec<_>>(), &mut found);
            }
        }
        found
    }

    /// Halves the cells, and cuts the ring down to each half, until it misses them or holds them all.
    fn with_polygons(&self, ring: &Ring, cells: &mut [&(usize, Bounds)], found: &mut Vec<Overlap>) {
        if cells.is_empty() {
            return;
        }
        let [lon, lat] = union(cells.iter().map(|(_, bounds)| *bounds));
        let ring = ring.between(0, lon).between(1, lat);
        if ring.0.is_empty() {
            return;
        }
        let filled =
            ring.area() / area_under([[lon[1], lat[1]], [lon[0], lat[1]]], lat[0].to_radians().sin());
        if filled.abs() > 1.0 - 1e-11 {
            found.extend(cells.iter().map(|&&(cell, _)| {
                let of_cell = self.cells.polygon(cell).1;
                Overlap { cell, area: of_cell.copysign(filled), of_cell }
            }));
        } else if let [&(cell, _)] = *cells {
            let (corners, of_cell) = self.cells.polygon(cell);
            let outline = as_arcs(&ring, ((lon[1] - lon[0]) / ARCS).min(LONGEST_ARC));
            let area = sphere::triangles(&corners).map(|triangle| in_triangle(&outline, triangle)).sum();
            found.push(Overlap { cell, area, of_cell });
        } else {
            let (axis, half) = (usize::from(lat[1] - lat[0] > lon[1] - lon[0]), cells.len() / 2);
            cells.select_nth_unstable_by(half, |a, b| a.1[axis][0].total_cmp(&b.1[axis][0]));
            let (first, second) = cells.split_at_mut(half);
            self.with_polygons(&ring, first, found);
            self.with_polygons(&ring, second, found);
        }
    }
}

/// In a band of latitude, what a ring has of a column is the sum of the areas under its edges there.
fn with_boxes(ring: &Ring, [rows, columns]: [&[[f64; 2]]; 2], strides: [usize; 2], found: &mut Vec<Overlap>) {
    let [lon, lat] = ring.bounds();
    let mut near = Vec::new();
    for turn in turns_to_meet(union(columns.iter().map(|&column| [column; 2]))[0], lon) {
        let moved = columns.iter().map(|column| column.map(|edge| edge + turn)).zip(0..);
        near.extend(moved.filter(|(column, _): &(_, usize)| meet(*column, lon)));
    }
    near.sort_by(|a, b| a.0[1].total_cmp(&b.0[1]));
    let bands: Vec<_> =
        rows.iter().enumerate().filter(|(_, band)| !near.is_empty() && meet(**band, lat)).collect();
    let mut in_belt = Ring(Vec::new());
    for (number, &(row, &band)) in bands.iter().enumerate() {
        if number % BELT == 0 {
            let belt = bands[number..].iter().take(BELT).map(|&(_, &band)| [band; 2]);
            in_belt = ring.between(1, union(belt)[1]);
        }
        let ([base, top], mut areas) = (band.map(|lat| lat.to_radians().sin()), vec![0.0; near.len()]);
        for [from, to] in in_belt.between(1, band).edges().filter(|[from, to]| from[0] != to[0]) {
            let (west, east) = (from[0].min(to[0]), from[0].max(to[0]));
            let at = |lon: f64| [lon, from[1] + (to[1] - from[1]) * (lon - from[0]) / (to[0] - from[0])];
            let each_degree = (from[1] == to[1]).then(|| area_under([from, to], base) / (east - west));
            let first = near.partition_point(|(column, _)| column[1] <= west);
            let crossed = near[first..].iter().take_while(|(column, _)| column[0] < east);
            for (&([low, high], _), area) in crossed.zip(&mut areas[first..]) {
                let ends = [from[0], to[0]].map(|lon| lon.clamp(low, high));
                *area += each_degree
                    .map_or_else(|| area_under(ends.map(at), base), |it| it * (ends[1] - ends[0]).abs());
            }
        }
        found.extend(near.iter().zip(areas).map(|(&([low, high], column), area)| Overlap {
            cell: row * strides[0] + column * strides[1],
            area,
            of_cell: (top - base) * (high - low).to_radians(),
        }));
    }
}

fn as_arcs(ring: &Ring, longest: f64) -> Vec<Vector> {
    let along = |[from, to]: [Point; 2]| {
        let parts = ((to[0] - from[0]).abs() / longest).ceil().max(1.0);
        (0..parts as u32).map(move |part| {
            let [lon, lat] =
                [0, 1].map(|axis| from[axis] + (to[axis] - from[axis]) * f64::from(part) / parts);
            Place { lat, lon }.vector()
        })
    };
    ring.edges().flat_map(along).collect()
}

/// The area of an outline inside a triangle, negated if that runs clockwise.
fn in_triangle(outline: &[Vector], [a, b, c]: [Vector; 3]) -> f64 {
    let area = sphere::area(&[a, b, c]);
    if area == 0.0 {
        return 0.0;
    }
    let inside = [[a, b], [b, c], [c, a]].into_iter().fold(outline.to_vec(), |kept, [from, to]| {
        let normal = sphere::cross(from, sphere::minus(to, from));
        clip(&kept, |point| area.signum() * sphere::dot(point, normal))
    });
    area.signum() * sphere::area(&inside.iter().map(|&point| sphere::middle(&[point])).collect::<Vec<_>>())
}

/// The box of the circle that holds the corners. Where that holds a pole, it goes round the globe.
fn box_around(corners: &[Vector]) -> Bounds {
    let middle = sphere::middle(corners);
    let chord = corners.iter().map(|&corner| crate::cf::chord(corner, middle)).fold(0.0, f64::max);
    let (radius, lat) = (2.0 * (chord / 2.0).asin(), middle[2].atan2(middle[0].hypot(middle[1])));
    let sine = radius.sin() / lat.cos();
    let (lon, reach) =
        (middle[1].atan2(middle[0]), if sine < 1.0 { sine.asin() } else { std::f64::consts::PI });
    [
        [lon - reach, lon + reach].map(f64::to_degrees),
        [lat - radius, lat + radius].map(|lat| lat.to_degrees().clamp(-90.0, 90.0)),
    ]
}

/// The degrees, in whole turns, by which longitudes can be moved east to meet others.
fn turns_to_meet(moved: [f64; 2], fixed: [f64; 2]) -> impl Iterator<Item = f64> {
    let [first, last] = [fixed[0] - moved[1], fixed[1] - moved[0]].map(|degrees| degrees / 360.0);
    (first.ceil() as i32..=last.floor() as i32).map(|turns| 360.0 * f64::from(turns))
}

fn meet(a: [f64; 2], b: [f64; 2]) -> bool {
    a[0] < b[1] && b[0] < a[1]
}

fn union(all: impl Iterator<Item = Bounds>) -> Bounds {
    let join =
        |a: Bounds, b: Bounds| [0, 1].map(|axis| [a[axis][0].min(b[axis][0]), a[axis][1].max(b[axis][1])]);
    all.fold([[f64::INFINITY, f64::NEG_INFINITY]; 2], join)
}
