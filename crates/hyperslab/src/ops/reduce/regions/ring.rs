//! Closed rings whose edges are straight in longitude and latitude, as GeoJSON has them.

use robust::{Coord, orient2d};

use crate::Result;

/// Longitude and latitude, in degrees.
pub type Point = [f64; 2];
/// The least and the greatest longitude, and the same of latitude.
pub type Bounds = [[f64; 2]; 2];

/// Degrees within which two longitudes are one meridian.
const SAME: f64 = 1e-6;

/// An edge of more degrees than this is seldom meant the long way round the globe.
const LONG: f64 = 270.0;
/// One of more than this is meant so only in a box that stops just short of the sides of the map.
const NEARLY_ROUND: f64 = 359.0;

/// How a ring's edges of more than 180 degrees were taken, where either way might be meant.
pub enum Doubt {
    ShortWay,
    AsWritten,
}

/// Its longitudes run on past the date line, and its last point joins its first.
#[derive(Clone)]
pub struct Ring(pub Vec<Point>);

impl Ring {
    /// A ring that runs counter-clockwise unless it is a hole. One round the globe holds the nearer pole.
    pub fn on_globe(mut points: Vec<Point>, is_hole: bool) -> Result<(Self, Option<Doubt>)> {
        points.dedup();
        if points.first() == points.last() {
            points.pop();
        }
        let count = points.len();
        ensure!(count >= 3, Invalid, "the polygon is invalid, since a ring has fewer than three corners");
        let (mut ring, mut turns, mut is_doubtful) = (Vec::with_capacity(count), 0.0, false);
        for n in 0..count {
            let [before, from, to, after] = [count - 1, 0, 1, 2].map(|step| points[(n + step) % count]);
            ring.push([from[0] + 360.0 * turns, from[1]]);
            let span = (to[0] - from[0]).abs();
            let is_meridian = |a: Point, b: Point| (a[0] - b[0]).abs() < SAME;
            let is_side_of_map = |a: Point, b| is_meridian(a, b) && (a[0].abs() - 180.0).abs() < SAME;
            // A long edge from a side of the map is meant so if the ring follows that side.
            let is_as_written = match span {
                _ if span <= 180.0 || from[1].abs() == 90.0 && to[1].abs() == 90.0 => true,
                _ if (span - 360.0).abs() < SAME => is_meridian(before, from) || is_meridian(to, after),
                _ => span <= LONG && (is_side_of_map(before, from) || is_side_of_map(to, after)),
            };
            if !is_as_written {
                turns -= ((to[0] - from[0]) / 360.0).round();
                is_doubtful |= span < NEARLY_ROUND;
            }
        }
        let longest = edges(&points).map(|[from, to]| (to[0] - from[0]).abs()).fold(0.0, f64::max);
        let is_world = count == 4 && longest > NEARLY_ROUND && longest < 360.0 - SAME;
        if turns == 0.0 && (is_doubtful && longest <= LONG || is_world) {
            // Taken the other way it would run the other way round, so GeoJSON's winding tells which is meant.
            let as_written = Self(points);
            if (as_written.area() < 0.0) == is_hole && crossing(std::slice::from_ref(&as_written)).is_none() {
                return Ok((as_written, Some(Doubt::AsWritten)));
            }
            is_doubtful = true;
        }
        if turns != 0.0 {
            let ([start, lat], end) = (ring[0], ring[0][0] + 360.0 * turns);
            let pole = 90f64.copysign(ring.iter().map(|point| point[1]).sum());
            ring.extend([[end, lat], [end, pole], [start, pole]]);
        }
        let mut ring = Self(ring);
        let area = ring.area();
        ensure!(
            area != 0.0 || crossing(std::slice::from_ref(&ring)).is_some(),
            Invalid,
            "the polygon is invalid, since a ring has no area"
        );
        if (area < 0.0) != is_hole {
            ring.0.reverse();
        }
        Ok((ring, (is_doubtful && turns == 0.0).then_some(Doubt::ShortWay)))
    }

    pub fn edges(&self) -> impl Iterator<Item = [Point; 2]> + '_ {
        edges(&self.0)
    }

    fn is_round_a_pole(&self) -> bool {
        self.edges().any(|[from, to]| from[1].abs() == 90.0 && (to[0] - from[0]).abs() > 360.0 - SAME)
    }

    pub fn bounds(&self) -> Bounds {
        [0, 1].map(|axis| {
            let widen = |[low, high]: [f64; 2], point: &Point| [low.min(point[axis]), high.max(point[axis])];
            self.0.iter().fold([f64::INFINITY, f64::NEG_INFINITY], widen)
        })
    }

    /// On the unit sphere, and negative for a ring that runs clockwise.
    pub fn area(&self) -> f64 {
        let base = self.0.first().map_or(0.0, |point| point[1].to_radians().sin());
        self.edges().map(|edge| area_under(edge, base)).sum()
    }

    /// The part between two meridians, or for axis 1 between two parallels.
    pub fn between(&self, axis: usize, [low, high]: [f64; 2]) -> Self {
        Self(clip(&clip(&self.0, |point| point[axis] - low), |point| high - point[axis]))
    }

    pub fn moved_east(&self, degrees: f64) -> Self {
        Self(self.0.iter().map(|&[lon, lat]| [lon + degrees, lat]).collect())
    }
}

/// The area of the unit sphere between an edge and the parallel whose sine is `base`, which is
/// positive where the edge runs west and lies north of it.
pub fn area_under([from, to]: [Point; 2], base: f64) -> f64 {
    let (middle, half) = (from[1].midpoint(to[1]).to_radians(), ((to[1] - from[1]) / 2.0).to_radians());
    let mean_sine =
        middle.sin() * if half.abs() < 1e-3 { 1.0 - half * half / 6.0 } else { half.sin() / half };
    (from[0] - to[0]).to_radians() * (mean_sine - base)
}

pub fn edges<P: Copy>(points: &[P]) -> impl Iterator<Item = [P; 2]> + '_ {
    points.last().into_iter().chain(points).zip(points).map(|(&from, &to)| [from, to])
}

/// The part of a ring where a linear function is not negative. Parts that the cut separates stay
/// joined by edges that enclose nothing.
pub fn clip<const N: usize>(points: &[[f64; N]], height: impl Fn([f64; N]) -> f64) -> Vec<[f64; N]> {
    let mut kept = Vec::new();
    for [from, to] in edges(points) {
        let (before, after) = (height(from), height(to));
        if (before < 0.0) != (after < 0.0) {
            kept.push(std::array::from_fn(|n| from[n] + (to[n] - from[n]) * (before / (before - after))));
        }
        if after >= 0.0 {
            kept.push(to);
        }
    }
    kept
}

/// A corner of an edge that crosses another, if there is one. Edges may touch.
pub fn crossing(rings: &[Ring]) -> Option<Point> {
    let west_first = |[from, to]: [Point; 2]| if from[0] <= to[0] { [from, to] } else { [to, from] };
    // A ring round the globe is closed by a meridian to its pole and back, which bounds nothing.
    let is_seam = |ring: &Ring, [from, to]: [Point; 2]| {
        from[0] == to[0] && from[1].abs().max(to[1].abs()) == 90.0 && ring.is_round_a_pole()
    };
    let edges = rings.iter().flat_map(|ring| ring.edges().filter(move |&edge| !is_seam(ring, edge)));
    let mut edges: Vec<[Point; 2]> = edges.map(west_first).collect();
    edges.sort_unstable_by(|a, b| a[0][0].total_cmp(&b[0][0]));
    let separates = |line: &[Point; 2], ends: &[Point; 2]| {
        let coord = |[x, y]: Point| Coord { x, y };
        let [one, other] = ends.map(|end| orient2d(coord(line[0]), coord(line[1]), coord(end)));
        one < 0.0 && other > 0.0 || one > 0.0 && other < 0.0
    };
    let is_south_of = |a: &[Point; 2], b: &[Point; 2]| a[0][1].max(a[1][1]) <= b[0][1].min(b[1][1]);
    edges.iter().enumerate().find_map(|(n, edge)| {
        let beside = edges[n + 1..].iter().take_while(|other| other[0][0] < edge[1][0]);
        let mut near = beside.filter(|other| !is_south_of(edge, other) && !is_south_of(other, edge));
        near.find(|other| separates(edge, other) && separates(other, edge)).map(|other| other[0])
    })
}
