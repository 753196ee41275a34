//! Grids on a map. A message gives the place of its first point, and CF wants that point's x and y.

use std::fmt::Write;
use std::sync::Arc;

use proj4rs::Proj;
use proj4rs::adaptors::transform_xy;

use super::{Earth, Grid, Locator, Places, Ticks, check_place, wrapped};
use crate::{Error, Result};

/// A projection and its parameters, in CF's terms and in PROJ's.
#[derive(Debug, PartialEq)]
pub struct Projection {
    pub name: &'static str,
    pub parameters: Vec<(&'static str, Vec<f64>)>,
    definition: String,
}

impl Projection {
    fn new(name: &'static str, code: &str) -> Self {
        Self { name, parameters: Vec::new(), definition: format!("+proj={code}") }
    }

    /// Parameters that follow each other under one name make a list.
    fn with(mut self, name: &'static str, code: &str, value: f64) -> Self {
        match self.parameters.last_mut().filter(|last| last.0 == name) {
            Some((_, values)) => values.push(value),
            None => self.parameters.push((name, vec![value])),
        }
        _ = write!(self.definition, " +{code}={value}");
        self
    }

    fn shifted(self, [east, north]: [f64; 2]) -> Self {
        self.with("false_easting", "x_0", east).with("false_northing", "y_0", north)
    }

    /// A whole grid, from its first and last places. The central meridian is put in its middle, so that
    /// no row crosses the edge of the map.
    pub fn mercator(
        true_at: f64,
        [first, last]: [[f64; 2]; 2],
        steps: [f64; 2],
        grid: &mut Grid,
    ) -> Result<Places> {
        let ([eastward, northward], [columns, _]) = (grid.scanning.signs(), grid.rectangle()?);
        ensure!(
            (last[0] - first[0]) * northward >= 0.0,
            Corrupt,
            "its scanning mode contradicts its corners"
        );
        let width = steps[0] * columns as f64 * eastward;
        let middle = first[1] + (width / 2.0 / grid.earth.major / true_at.to_radians().cos()).to_degrees();
        Self::new("mercator", "merc")
            .with("standard_parallel", "lat_ts", true_at)
            .with("longitude_of_projection_origin", "lon_0", wrapped(middle.round()))
            .shifted([0.0; 2])
            .starting_at(first, steps, grid)
    }

    /// The first bit of `centre` is set for the south pole.
    pub fn polar_stereographic(true_at: f64, meridian: f64, centre: u8) -> Self {
        let sign = if centre & 0x80 == 0 && true_at >= 0.0 { 1.0 } else { -1.0 };
        Self::new("polar_stereographic", "stere")
            .with("latitude_of_projection_origin", "lat_0", 90.0 * sign)
            .with("standard_parallel", "lat_ts", true_at.abs() * sign)
            .with("straight_vertical_longitude_from_pole", "lon_0", wrapped(meridian))
            .shifted([0.0; 2])
    }

    pub fn conic(is_equal_area: bool, [lat, lon]: [f64; 2], parallels: [f64; 2]) -> Self {
        let (name, code) = if is_equal_area {
            ("albers_conical_equal_area", "aea")
        } else {
            ("lambert_conformal_conic", "lcc")
        };
        Self::new(name, code)
            .with("standard_parallel", "lat_1", parallels[0])
            .with("standard_parallel", "lat_2", parallels[1])
            .with("latitude_of_projection_origin", "lat_0", lat)
            .with("longitude_of_central_meridian", "lon_0", wrapped(lon))
            .shifted([0.0; 2])
    }

    pub fn azimuthal([lat, lon]: [f64; 2]) -> Self {
        Self::new("lambert_azimuthal_equal_area", "laea")
            .with("latitude_of_projection_origin", "lat_0", lat)
            .with("longitude_of_projection_origin", "lon_0", wrapped(lon))
            .shifted([0.0; 2])
    }

    pub fn transverse_mercator([lat, lon]: [f64; 2], scale: f64, shift: [f64; 2]) -> Self {
        Self::new("transverse_mercator", "tmerc")
            .with("latitude_of_projection_origin", "lat_0", lat)
            .with("longitude_of_central_meridian", "lon_0", wrapped(lon))
            .with("scale_factor_at_central_meridian", "k_0", scale)
            .shifted(shift)
    }

    pub fn geostationary(lon: f64, height: f64) -> Self {
        Self::new("geostationary", "geos")
            .with("latitude_of_projection_origin", "lat_0", 0.0)
            .with("longitude_of_projection_origin", "lon_0", wrapped(lon))
            .with("perspective_point_height", "h", height)
            .shifted([0.0; 2])
    }

    /// The globe and the map.
    fn open(&self, earth: Earth) -> Result<[Proj; 2]> {
        let open = |definition: &str| {
            Proj::from_proj_string(&format!("{definition} +a={} +b={}", earth.major, earth.minor))
        };
        Ok([open("+proj=longlat").map_err(unusable)?, open(&self.definition).map_err(unusable)?])
    }

    /// The grid that starts at a latitude and longitude, and has these steps in metres.
    pub fn starting_at(self, [lat, lon]: [f64; 2], steps: [f64; 2], grid: &mut Grid) -> Result<Places> {
        check_place([lat, lon])?;
        let [globe, map] = self.open(grid.earth)?;
        let (x, y) =
            transform_xy(&globe, &map, wrapped(lon).to_radians(), lat.to_radians()).map_err(unusable)?;
        let signs = grid.scanning.signs();
        // To the millimetre, so that every machine gives files that join.
        let ticks = |first: f64, axis: usize| Ticks::Even {
            first: (first * 1e3).round() / 1e3,
            step: steps[axis] * signs[axis],
        };
        self.with_axes([ticks(x, 0), ticks(y, 1)], grid)
    }

    pub fn with_axes(self, [x, y]: [Ticks; 2], grid: &mut Grid) -> Result<Places> {
        grid.rectangle()?;
        self.open(grid.earth)?;
        let is_sound = |ticks: &Ticks| matches!(ticks, Ticks::Even { first, step } if first.is_finite() && step.is_normal());
        ensure!(is_sound(&x) && is_sound(&y), Corrupt, "it has no first point or no spacing");
        if grid.earth.is_assumed {
            let radius = grid.earth.major;
            grid.doubt =
                Some(format!("the grid states no figure of the earth, so a sphere of {radius} m is assumed"));
        }
        Ok(Places::Projected(Map { projection: self, earth: grid.earth, x, y }))
    }
}

fn unusable(cause: proj4rs::errors::Error) -> Error {
    error!(Corrupt, "its projection is not usable ({cause})")
}

/// A grid whose axes are in metres.
#[derive(Debug, PartialEq)]
pub struct Map {
    pub projection: Projection,
    earth: Earth,
    pub x: Ticks,
    pub y: Ticks,
}

impl Map {
    /// Points that show no place, as in the corners of a satellite's view, get NaN.
    pub fn locator(&self, width: u64) -> Result<Locator> {
        let ([globe, map], x, y) = (self.projection.open(self.earth)?, self.x.lookup(), self.y.lookup());
        Ok(Arc::new(move |position| {
            let place = transform_xy(&map, &globe, x(position % width), y(position / width));
            place.map_or([f64::NAN; 2], |(lon, lat)| [lat.to_degrees(), lon.to_degrees()])
        }))
    }
}
