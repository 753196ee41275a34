//! From where to where the cells along one axis reach.

use crate::Result;
use crate::cf::{Role, reach_beside_gap};
use crate::domain::Coordinate;
use crate::domain::places::floats;
use crate::model::Selection;

/// The lower and the upper edge.
pub type Interval = [f64; 2];

/// What an axis measures.
#[derive(Clone, Copy, PartialEq)]
pub enum Measure {
    Latitude,
    Longitude,
    Length,
}

impl Measure {
    pub fn of(coordinate: &Coordinate, is_rotated: bool) -> Self {
        match (coordinate.role, is_rotated) {
            (Some(Role::Latitude), _) | (Some(Role::Northing), true) => Self::Latitude,
            (Some(Role::Longitude), _) | (Some(Role::Easting), true) => Self::Longitude,
            _ => Self::Length,
        }
    }

    /// The product of those of a latitude and a longitude is an area on the unit sphere.
    pub fn width(self, [low, high]: Interval) -> f64 {
        match self {
            Self::Latitude => high.to_radians().sin() - low.to_radians().sin(),
            Self::Longitude => (high - low).to_radians(),
            Self::Length => high - low,
        }
    }
}

impl Coordinate {
    /// By the bounds, or else by the neighbours. One cell without bounds has none.
    pub(super) fn intervals(&self, measure: Measure) -> Result<Option<Vec<Interval>>> {
        let centres = floats(&self.read(&Selection::all())?)?;
        let limit = if measure == Measure::Latitude { 90.001 } else { f64::MAX };
        if let Some(wrong) = centres.iter().find(|centre| !(..=limit).contains(&centre.abs())) {
            return Err(self.array.named(error!(Invalid, "it holds {wrong}, where no cell can lie")));
        }
        let intervals = self.stated_intervals(measure)?.or_else(|| around(&centres, measure));
        let on_globe = |edges: Interval| edges.map(|edge| edge.clamp(-90.0, 90.0));
        Ok(intervals.map(|all| {
            if measure == Measure::Latitude { all.into_iter().map(on_globe).collect() } else { all }
        }))
    }

    /// By the bounds alone.
    pub(super) fn stated_intervals(&self, measure: Measure) -> Result<Option<Vec<Interval>>> {
        let Some(bounds) = self.bounds()? else { return Ok(None) };
        let edges = floats(&self.in_degrees(bounds.decoded_quietly()?.read_values(&Selection::all())?)?)?;
        let centres = floats(&self.read(&Selection::all())?)?;
        let interval = |(&[mut a, mut b], &centre): (&Interval, &f64)| {
            // The cell at 0 may have the bounds 359.5 and 0.5.
            if measure == Measure::Longitude && (a - b).abs() != 360.0 {
                [a, b] = [a, b].map(|edge| edge + 360.0 * ((centre - edge) / 360.001).round());
            }
            let slack = (a - b).abs() / 100.0;
            (a != b && (a.min(b) - slack..=a.max(b) + slack).contains(&centre)).then(|| [a.min(b), a.max(b)])
        };
        let intervals: Option<Vec<_>> = edges.as_chunks().0.iter().zip(&centres).map(interval).collect();
        let intervals = intervals.filter(|_| edges.len() == 2 * centres.len());
        if intervals.is_none() {
            note!(
                bounds.path(),
                "these bounds do not hold their cells, and are not used; weights= gives others"
            );
        }
        Ok(intervals)
    }
}

/// Cells that reach half way to their neighbours, but not across a gap. On a Gaussian grid they
/// have the areas that its model gives them.
pub fn around(centres: &[f64], measure: Measure) -> Option<Vec<Interval>> {
    let is_longitude = measure == Measure::Longitude;
    let place = |&centre: &f64| if is_longitude { centre.rem_euclid(360.0) } else { centre };
    let mut sorted: Vec<(f64, usize)> = centres.iter().map(place).zip(0..).collect();
    sorted.sort_by(|a, b| a.0.total_cmp(&b.0));
    let count = sorted.len();
    if is_longitude {
        // The line starts after the widest gap in the circle.
        let gap = |&rank: &usize| (sorted[rank].0 - sorted[(rank + count - 1) % count].0).rem_euclid(360.0);
        let first = (0..count).max_by(|a, b| gap(a).total_cmp(&gap(b)))?;
        sorted[..first].iter_mut().for_each(|(place, _)| *place += 360.0);
        sorted.rotate_left(first);
    }
    let steps: Vec<f64> = sorted.windows(2).map(|pair| pair[1].0 - pair[0].0).collect();
    let reach = |rank: usize| reach_beside_gap(rank, |rank| steps.get(rank).copied()).min(steps[rank] / 2.0);
    let mut reaches: Vec<f64> = (0..steps.len()).map(reach).collect();
    let mut ends =
        [*reaches.iter().find(|&&reach| reach > 0.0)?, *reaches.iter().rfind(|&&reach| reach > 0.0)?];
    let closing = 360.0 - (sorted[count - 1].0 - sorted[0].0);
    if is_longitude && closing < 1.5 * (ends[0] + ends[1]) {
        ends = [closing / 2.0; 2];
    }
    reaches.insert(0, ends[0]);
    reaches.push(ends[1]);
    let gaussian =
        (measure == Measure::Latitude).then(|| gaussian_edges(sorted.iter().map(|cell| cell.0))).flatten();
    let mut intervals = vec![[0.0; 2]; count];
    for (rank, &(_, cell)) in sorted.iter().enumerate() {
        intervals[cell] = match &gaussian {
            Some(edges) => [edges[rank], edges[rank + 1]],
            None => [centres[cell] - reaches[rank], centres[cell] + reaches[rank + 1]],
        };
    }
    Some(intervals)
}

/// If ascending latitudes are the roots of a Legendre polynomial: the parallels between which lie
/// the weights of Gauss's quadrature.
fn gaussian_edges(latitudes: impl ExactSizeIterator<Item = f64>) -> Option<Vec<f64>> {
    let degree = latitudes.len() as f64;
    let value_and_slope = |x: f64| {
        let next =
            |(value, last): (f64, f64), n: f64| (((2.0 * n - 1.0) * x * value - (n - 1.0) * last) / n, value);
        let (value, last) = (2..=degree as u32).map(f64::from).fold((x, 1.0), next);
        (value, degree * (x * value - last) / (x * x - 1.0))
    };
    let (mut edges, mut sine) = (vec![-90.0], -1.0);
    for latitude in latitudes {
        let newton = |x: f64, _| {
            let (value, slope) = value_and_slope(x);
            x - value / slope
        };
        let root = (0..3).fold(latitude.to_radians().sin(), newton);
        let is_root = (root.asin().to_degrees() - latitude).abs() < 0.01 * 180.0 / degree;
        sine += is_root.then(|| 2.0 / ((1.0 - root * root) * value_and_slope(root).1.powi(2)))?;
        edges.push(sine.min(1.0).asin().to_degrees());
    }
    *edges.last_mut()? = 90.0;
    (degree >= 4.0 && (sine - 1.0).abs() < 1e-6).then_some(edges)
}
