//! CF grid mappings: between places on the globe and the cells of a projected grid.

use std::fmt::Write;
use std::ops::Range;

use proj4rs::Proj;
use proj4rs::adaptors::transform_xy;

use super::attributes;
use super::axis::Axis;
use super::globe::{Area, Place, smallest_window};
use super::rotation::Rotation;
use crate::Result;
use crate::model::{Attributes, Index, Number};

/// CF's names of projections, and PROJ's.
const PROJECTIONS: [(&str, &str); 11] = [
    ("sinusoidal", "sinu"),
    ("polar_stereographic", "stere"),
    ("stereographic", "stere"),
    ("lambert_azimuthal_equal_area", "laea"),
    ("lambert_cylindrical_equal_area", "cea"),
    ("lambert_conformal_conic", "lcc"),
    ("albers_conical_equal_area", "aea"),
    ("transverse_mercator", "tmerc"),
    ("mercator", "merc"),
    ("orthographic", "ortho"),
    ("geostationary", "geos"),
];

/// CF's names of parameters, and PROJ's.
const PARAMETERS: [(&str, &str); 7] = [
    ("longitude_of_central_meridian", "lon_0"),
    ("straight_vertical_longitude_from_pole", "lon_0"),
    ("longitude_of_projection_origin", "lon_0"),
    ("latitude_of_projection_origin", "lat_0"),
    ("scale_factor_at_central_meridian", "k_0"),
    ("scale_factor_at_projection_origin", "k_0"),
    ("perspective_point_height", "h"),
];

/// How many steps across a box are projected to bound it on the map.
const LATTICE: usize = 64;

/// A grid mapping whose coordinates are in the units of a grid's axes.
pub enum Projection {
    Flat(Box<Map>),
    Rotated(Rotation),
}

impl Projection {
    /// From the attributes of a grid mapping, and the x axis with its units.
    pub fn new(mapping: &Attributes, x: &Axis, units: Option<&str>) -> Result<Self> {
        let name = attributes::text(mapping, "grid_mapping_name");
        let name = name.ok_or_else(|| error!(Unsupported, "the grid mapping has no grid_mapping_name"))?;
        let number = |name| numbers(mapping, name).first().copied();
        let pole = match name.as_str() {
            "latitude_longitude" => Some((90.0, 180.0)),
            "rotated_latitude_longitude" => {
                number("grid_north_pole_latitude").zip(number("grid_north_pole_longitude"))
            }
            _ => return Ok(Self::Flat(Map::new(&name, mapping, units)?.into())),
        };
        let (lat, lon) =
            pole.ok_or_else(|| error!(Invalid, "the rotated grid does not say where its pole is"))?;
        let (north, [west, east]) =
            (number("north_pole_grid_longitude").unwrap_or(0.0), x.ends().map(Number::to_f64));
        Ok(Self::Rotated(Rotation { pole: Place { lat, lon }, north, middle: west.midpoint(east) }))
    }

    /// The x and y of a place, if the map shows it.
    pub fn forward(&self, place: Place) -> Option<[f64; 2]> {
        match self {
            Self::Flat(map) => map.forward(place),
            Self::Rotated(rotation) => Some(rotation.forward(place)),
        }
    }

    fn inverse(&self, point: [f64; 2]) -> Option<Place> {
        match self {
            Self::Flat(map) => map.inverse(point),
            Self::Rotated(rotation) => Some(rotation.inverse(point)),
        }
    }

    /// The rows and columns of the smallest window that holds every cell whose centre is in `area`.
    pub fn window(&self, area: &Area, [x, y]: [&Axis; 2]) -> Result<Option<Vec<Index>>> {
        let bounds = self.bounds(area).unwrap_or([[f64::NEG_INFINITY, f64::INFINITY]; 2]);
        let candidates = |axis: &Axis, [low, high]: [f64; 2]| -> Range<usize> {
            let positions = axis.within(Number::Float(low), Number::Float(high));
            positions.first().zip(positions.last()).map_or(0..0, |(&first, &last)| first..last + 1)
        };
        let centre = |row, column| self.inverse([x.value(column)?.to_f64(), y.value(row)?.to_f64()]);
        let is_inside = |row, column| centre(row, column).is_some_and(|place| area.holds(place));
        smallest_window([candidates(y, bounds[1]), candidates(x, bounds[0])], is_inside)
    }

    /// Ranges of x and y that hold the area, with room for what bulges between the sampled places.
    fn bounds(&self, area: &Area) -> Option<[[f64; 2]; 2]> {
        let sample = |index: usize| {
            let [north, east] =
                [index / (LATTICE + 1), index % (LATTICE + 1)].map(|step| step as f64 / LATTICE as f64);
            self.forward(Place {
                lat: area.south_west.lat + north * area.size[0],
                lon: area.south_west.lon + east * area.size[1],
            })
        };
        let points: Vec<_> = (0..(LATTICE + 1).pow(2)).map(sample).collect::<Option<_>>()?;
        let eastward = points.chunks(LATTICE + 1).flat_map(|row| row.iter().zip(&row[1..]));
        let steps = eastward.chain(points.iter().zip(&points[LATTICE + 1..]));
        let room = steps.map(|(&a, &b)| distance(a, b)).fold(0.0, f64::max);
        Some([0, 1].map(|axis| {
            let values = || points.iter().map(|point| point[axis]);
            [values().fold(f64::INFINITY, f64::min) - room, values().fold(f64::NEG_INFINITY, f64::max) + room]
        }))
    }
}

pub struct Map {
    globe: Proj,
    map: Proj,
    metres_per_unit: f64,
    /// The false easting and northing.
    shift: [f64; 2],
}

impl Map {
    fn new(name: &str, mapping: &Attributes, units: Option<&str>) -> Result<Self> {
        let number = |name: &str| numbers(mapping, name).first().copied();
        let known = PROJECTIONS.into_iter().find(|(known, _)| name.eq_ignore_ascii_case(known));
        let (_, code) =
            known.ok_or_else(|| error!(Unsupported, "places cannot be found in the projection {name:?}"))?;

        let earth = earth(number);
        let mut definition = format!("+proj={code} {earth}");
        for (parameter, value) in PARAMETERS.into_iter().filter_map(|(cf, proj)| Some((proj, number(cf)?))) {
            if !definition.contains(&format!("+{parameter}=")) {
                _ = write!(definition, " +{parameter}={value}");
            }
        }
        let parallels = if matches!(code, "lcc" | "aea") { &["lat_1", "lat_2"][..] } else { &["lat_ts"] };
        let standard = numbers(mapping, "standard_parallel");
        for (parameter, value) in parallels.iter().zip(standard.iter().cycle()) {
            _ = write!(definition, " +{parameter}={value}");
        }
        let axis = |name| attributes::text(mapping, name).unwrap_or_default().to_lowercase();
        if axis("sweep_angle_axis") == "x" || axis("fixed_angle_axis") == "y" {
            definition += " +sweep=x";
        }

        let parse = |text: &str| {
            Proj::from_proj_string(text)
                .map_err(|cause| error!(Invalid, "the projection {name:?} is not usable: {cause}"))
        };
        let metres_per_unit = metres_per(units.unwrap_or("m"), number("perspective_point_height"))?;
        let shift = ["false_easting", "false_northing"].map(|name| number(name).unwrap_or(0.0));
        Ok(Self {
            globe: parse(&format!("+proj=longlat {earth}"))?,
            map: parse(&definition)?,
            metres_per_unit,
            shift,
        })
    }

    fn forward(&self, place: Place) -> Option<[f64; 2]> {
        let lon = (place.lon + 180.0).rem_euclid(360.0) - 180.0;
        let (x, y) = transform_xy(&self.globe, &self.map, lon.to_radians(), place.lat.to_radians()).ok()?;
        let point = [x / self.metres_per_unit + self.shift[0], y / self.metres_per_unit + self.shift[1]];
        point.iter().all(|value| value.is_finite()).then_some(point)
    }

    /// The place at an x and y. The corners of some maps show none.
    fn inverse(&self, point: [f64; 2]) -> Option<Place> {
        let [x, y] = [0, 1].map(|axis| (point[axis] - self.shift[axis]) * self.metres_per_unit);
        let (lon, lat) = transform_xy(&self.map, &self.globe, x, y).ok()?;
        let place = Place { lat: lat.to_degrees(), lon: lon.to_degrees() };
        (distance(self.forward(place)?, point) * self.metres_per_unit < 100.0).then_some(place)
    }
}

fn numbers(mapping: &Attributes, name: &str) -> Vec<f64> {
    let numbers = mapping.get(name).ok().flatten().and_then(attributes::numbers);
    numbers.unwrap_or_default().into_iter().map(Number::to_f64).collect()
}

fn distance(a: [f64; 2], b: [f64; 2]) -> f64 {
    (a[0] - b[0]).hypot(a[1] - b[1])
}

/// The figure of the earth in PROJ's terms. Where none is stated, it is WGS 84.
fn earth(number: impl Fn(&str) -> Option<f64>) -> String {
    let Some(major) = number("semi_major_axis").or_else(|| number("earth_radius")) else {
        return "+ellps=WGS84".into();
    };
    let flattened =
        number("inverse_flattening").filter(|&inverse| inverse > 0.0).map(|inverse| major - major / inverse);
    format!("+a={major} +b={}", number("semi_minor_axis").or(flattened).unwrap_or(major))
}

fn metres_per(units: &str, satellite_height: Option<f64>) -> Result<f64> {
    Ok(match (units.to_lowercase().trim_end_matches('s'), satellite_height) {
        ("m" | "meter" | "metre", _) => 1.0,
        ("km" | "kilometer" | "kilometre", _) => 1_000.0,
        ("rad" | "radian", Some(height)) => height,
        _ => bail!(Unsupported, "places cannot be found on a map whose axes are in {units:?}"),
    })
}
