//! Grids along parallels: regular or Gaussian, full or reduced, about the true pole or another.

use std::sync::Arc;

use super::ticks::tidy;
use super::{Grid, Locator, Lookup, Places, Scanning, Ticks, check_place, wrapped};
use crate::Result;

/// GRIB 1 states angles in thousandths of a degree, and writers round or cut them.
const ROUNDING: f64 = 0.002;

/// Where the north pole of a rotated grid lies on the globe.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pole {
    pub lat: f64,
    pub lon: f64,
}

impl Pole {
    /// From the south pole, and the angle by which the grid is then turned about its axis.
    pub fn opposite([lat, lon]: [f64; 2], angle: f64) -> Result<Self> {
        check_place([lat, lon])?;
        ensure!(
            angle == 0.0 || angle.is_nan(),
            Unsupported,
            "programs disagree on what its angle of rotation means"
        );
        Ok(Self { lat: tidy(-lat), lon: wrapped(lon + 180.0) })
    }

    /// The latitude and the longitude on the globe, from those on the grid.
    pub fn on_globe(pole: Option<Self>, place: [f64; 2]) -> [f64; 2] {
        let Some(pole) = pole else { return place };
        let [lat, lon] = pole.exchange(place);
        [lat, wrapped(lon + pole.lon)]
    }

    /// The reverse of [`Self::on_globe`].
    pub fn on_grid(self, [lat, lon]: [f64; 2]) -> [f64; 2] {
        self.exchange([lat, lon - self.lon])
    }

    /// The half turn that takes either north pole to the other.
    fn exchange(self, place: [f64; 2]) -> [f64; 2] {
        let [(z, radius), (east, ahead), (sin, cos)] =
            [place[0], place[1], self.lat].map(|angle| angle.to_radians().sin_cos());
        let (x, y, z) = (z * cos - radius * ahead * sin, -radius * east, radius * ahead * cos + z * sin);
        [z.atan2(x.hypot(y)).to_degrees(), y.atan2(x).to_degrees()]
    }
}

/// What both editions state of such a grid.
pub struct Extent {
    /// Latitude and longitude.
    pub first: [f64; 2],
    pub last: [f64; 2],
    /// The number of parallels between a pole and the equator, if they are Gaussian.
    pub gaussian: Option<u64>,
    pub pole: Option<Pole>,
}

impl Extent {
    /// ecCodes' name for a grid.
    pub fn kind(is_gaussian: bool, is_rotated: bool, is_reduced: bool) -> String {
        let form = match (is_reduced, is_rotated) {
            (false, false) => "regular",
            (false, true) => "rotated",
            (true, false) => "reduced",
            (true, true) => "reduced_rotated",
        };
        format!("{form}_{}", if is_gaussian { "gg" } else { "ll" })
    }

    fn latitudes(&self, count: u64) -> Result<Ticks> {
        check_place(self.first).and(check_place(self.last))?;
        let [first, last] = [self.first[0], self.last[0]];
        ensure!(count == 1 || first != last, Corrupt, "its first and last latitudes are the same");
        self.gaussian
            .map_or(Ok(Ticks::between(first, last, count)), |n| Ticks::gaussian(n, [first, last], count))
    }

    /// The first longitude, and the signed way to the last. Where that crosses 0, the west is negative.
    fn longitudes(&self, scanning: Scanning) -> (f64, f64) {
        let ([sign, _], first) = (scanning.signs(), self.first[1]);
        let way = (self.last[1] - first) * sign;
        if way > 0.0 {
            return (first, way * sign);
        }
        let way = (360.0 - (-way).rem_euclid(360.0)) * sign;
        (if sign > 0.0 && first >= 180.0 { first - 360.0 } else { first }, way)
    }

    pub fn full(&self, grid: &mut Grid) -> Result<Places> {
        let [columns, rows] = grid.rectangle()?;
        if rows > 1 && (self.last[0] - self.first[0]) * grid.scanning.signs()[1] < 0.0 {
            grid.doubt =
                Some("the scanning mode contradicts the first and last latitudes, which are believed".into());
        }
        let (first, way) = if columns == 1 { (self.first[1], 0.0) } else { self.longitudes(grid.scanning) };
        let around = 360.0 / columns as f64;
        let columns = if (way.abs() + around - 360.0).abs() < ROUNDING.min(around / 4.0) {
            Ticks::Even { first, step: around.copysign(way) }
        } else {
            Ticks::between(first, first + way, columns)
        };
        Ok(Places::Angular { rows: self.latitudes(rows)?, columns, pole: self.pole })
    }

    /// `counts` are the points of each row. On a Gaussian grid they may count whole parallels, of which
    /// the grid is a part. `points` tells, where the message states it.
    pub fn reduced(&self, counts: &[u64], points: Option<u64>, scanning: Scanning) -> Result<Reduced> {
        ensure!(scanning.0 & 0xb0 == 0, Unsupported, "its rows do not all run eastwards");
        let (first, way) = self.longitudes(scanning);
        let finest = 360.0 / counts.iter().copied().max().unwrap_or(1) as f64;
        let is_global = way + 1.5 * finest + ROUNDING > 360.0;
        let is_cut = !is_global
            && points.map_or(self.gaussian.is_some(), |points| points != counts.iter().sum::<u64>());
        let mut end = 0;
        let row = |&count: &u64| {
            let around = 360.0 / count as f64;
            let (first, step, count) = if is_cut && count > 0 {
                let (west, east) =
                    (((first - ROUNDING) / around).ceil(), ((first + way + ROUNDING) / around).floor());
                (west * around, around, (east - west + 1.0) as u64)
            } else {
                (first, if is_global { around } else { way / (count.max(2) - 1) as f64 }, count)
            };
            end += count;
            Row { start: end - count, count, first, step }
        };
        let rows = counts.iter().map(row).collect();
        ensure!(points.is_none_or(|points| points == end), Corrupt, "its rows do not make its points");
        Ok(Reduced { latitudes: self.latitudes(counts.len() as u64)?, rows, pole: self.pole })
    }
}

/// Rows that differ in their number of points.
#[derive(Debug, PartialEq)]
pub struct Reduced {
    latitudes: Ticks,
    rows: Vec<Row>,
    pub pole: Option<Pole>,
}

#[derive(Debug, PartialEq)]
struct Row {
    /// The position of its first point.
    start: u64,
    count: u64,
    /// Longitudes.
    first: f64,
    step: f64,
}

impl Reduced {
    pub fn points(&self) -> u64 {
        self.rows.last().map_or(0, |row| row.start + row.count)
    }

    fn row_of(&self, position: u64) -> (u64, &Row) {
        let number = self.rows.partition_point(|row| row.start <= position) - 1;
        (number as u64, &self.rows[number])
    }

    pub fn locator(self: Arc<Self>) -> Locator {
        let latitudes = self.latitudes.lookup();
        Arc::new(move |position| {
            let (number, row) = self.row_of(position);
            Pole::on_globe(
                self.pole,
                [latitudes(number), tidy(row.first + (position - row.start) as f64 * row.step)],
            )
        })
    }

    /// A cell reaches half way to the next row, or to a pole that is nearer than that row would be.
    pub fn shares(self: Arc<Self>) -> Option<Lookup> {
        let (latitudes, last) = (self.latitudes.lookup(), (self.rows.len() as u64).checked_sub(2)? + 1);
        Some(Arc::new(move |position| {
            let (number, row) = self.row_of(position);
            let lat = latitudes(number);
            let outer = |inner: u64| match lat - latitudes(inner) {
                step if (lat + step).abs() > 90.0 => 90f64.copysign(step),
                step => lat + step / 2.0,
            };
            let before = if number == 0 { outer(1) } else { lat.midpoint(latitudes(number - 1)) };
            let after = if number == last { outer(last - 1) } else { lat.midpoint(latitudes(number + 1)) };
            (before.to_radians().sin() - after.to_radians().sin()).abs() / 2.0 * row.step / 360.0
        }))
    }
}
