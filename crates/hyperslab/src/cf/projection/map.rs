//! A projection onto a plane, in the units of a grid's axes.

use proj4rs::Proj;
use proj4rs::adaptors::transform_xy;

use super::definition::Definition;
use super::distance;
use crate::Result;
use crate::cf::globe::{Place, chord};

/// The terms that give the figure of the earth.
const OF_THE_EARTH: [&str; 10] = ["a", "b", "rf", "f", "es", "R", "R_A", "ellps", "datum", "e"];
/// The terms that the axes' units replace, and those of a shift between datums, which is not made.
const LEFT_OUT: [&str; 6] = ["units", "to_meter", "towgs84", "nadgrids", "geoidgrids", "type"];
/// No map is shifted by half the way round the earth and then counted in kilometres.
const LARGEST_SHIFT: f64 = 2e7;
const US_FOOT: f64 = 1200.0 / 3937.0;

pub struct Map {
    globe: Proj,
    map: Proj,
    metres_per_unit: f64,
}

impl Map {
    /// `units` are those of the x axis, and `reach` is its greatest magnitude.
    pub fn new(
        stated: &Definition,
        units: Option<&str>,
        reach: f64,
        remarks: &mut Vec<String>,
    ) -> Result<Self> {
        let parse = |definition: &Definition| {
            Proj::from_proj_string(definition.to_string().trim_end()).map_err(|cause| {
                error!(Unsupported, "the projection {:?} is not usable: {cause}", stated.text("proj"))
            })
        };
        let height = stated.number("h").filter(|_| stated.text("proj") == "geos");
        let metres_per_unit = match units {
            Some(units) => metres_per(units, height)?,
            None if height.is_some() && reach < 1.0 => metres_per("rad", height)?,
            None if stated.text("units").is_empty() && stated.text("to_meter").is_empty() => {
                remarks.push("the x and y coordinates have no units, and are taken as metres".to_owned());
                1.0
            }
            None => parse(stated)?.to_meter(),
        };
        let mut definition = stated.only(|name| !LEFT_OUT.contains(&name));
        if stated.shifts_in_axis_units {
            let shifts = ["x_0", "y_0"].map(|name| (name, stated.number(name).unwrap_or(0.0)));
            let is_in_metres = metres_per_unit > 1.0
                && shifts.iter().any(|(_, shift)| shift.abs() * metres_per_unit > LARGEST_SHIFT);
            if is_in_metres {
                remarks
                    .push("false_easting and false_northing are taken as metres, unlike the axes".to_owned());
            }
            let factor = if is_in_metres { 1.0 } else { metres_per_unit };
            shifts.into_iter().for_each(|(name, shift)| definition.set(name, shift * factor));
        }
        let is_sphere =
            ["rf", "f", "es"].iter().all(|name| stated.number(name).is_none_or(|value| value == 0.0))
                && stated.text("ellps").is_empty()
                && stated.number("b").is_none_or(|b| Some(b) == stated.number("a"));
        if stated.text("proj") == "eqc" && !is_sphere {
            remarks.push("an equidistant cylindrical map is taken as spherical, though some writers use the ellipsoid; select by x and y to be sure".to_owned());
        }
        let mut globe = definition.only(|name| OF_THE_EARTH.contains(&name));
        globe.set("proj", "longlat");
        Ok(Self { globe: parse(&globe)?, map: parse(&definition)?, metres_per_unit })
    }

    /// Formulas also give a point for places that a map cannot show, such as the far side of the
    /// earth. The way back from such a point leads elsewhere.
    pub fn forward(&self, place: Place) -> Option<[f64; 2]> {
        let point = self.project(place)?;
        (chord(self.unproject(point)?.vector(), place.vector()) < 1e-3).then_some(point)
    }

    pub fn inverse(&self, point: [f64; 2]) -> Option<Place> {
        let place = self.unproject(point)?;
        (distance(self.project(place)?, point) * self.metres_per_unit < 100.0).then_some(place)
    }

    fn project(&self, place: Place) -> Option<[f64; 2]> {
        let lon = (place.lon + 180.0).rem_euclid(360.0) - 180.0;
        let (x, y) = transform_xy(&self.globe, &self.map, lon.to_radians(), place.lat.to_radians()).ok()?;
        (x.is_finite() && y.is_finite()).then(|| [x, y].map(|metres| metres / self.metres_per_unit))
    }

    fn unproject(&self, point: [f64; 2]) -> Option<Place> {
        let [x, y] = point.map(|value| value * self.metres_per_unit);
        let (lon, lat) = transform_xy(&self.map, &self.globe, x, y).ok()?;
        Some(Place { lat: lat.to_degrees(), lon: lon.to_degrees() })
    }
}

/// A number may precede the unit, as in rioxarray's `0.3048 metre`. A satellite's axes are angles.
fn metres_per(units: &str, satellite_height: Option<f64>) -> Result<f64> {
    let lower = units.to_lowercase();
    let counted = lower.split_once(' ').and_then(|(count, unit)| Some((count.parse().ok()?, unit)));
    let (count, unit) = counted.filter(|&(count, _): &(f64, _)| count > 0.0).unwrap_or((1.0, &lower));
    let metres = match (unit.replace(['_', ' '], "").trim_end_matches('s'), satellite_height) {
        ("m" | "meter" | "metre", _) => 1.0,
        ("km" | "kilometer" | "kilometre", _) => 1_000.0,
        ("ft" | "foot" | "feet" | "internationalfoot", _) => 0.3048,
        ("ussurveyfoot" | "ussurveyfeet" | "us-ft" | "footu", _) => US_FOOT,
        ("rad" | "radian", Some(height)) => height,
        ("urad" | "microradian", Some(height)) => height * 1e-6,
        ("deg" | "degree", Some(height)) => height.to_radians(),
        _ => bail!(Unsupported, "places cannot be found on a map whose axes are in {units:?}"),
    };
    Ok(count * metres)
}
