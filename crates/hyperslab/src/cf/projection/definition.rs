//! A projection in PROJ's terms, from the attributes of CF's appendix F, from WKT, or from both.

use std::fmt;

use indexmap::IndexMap;

use super::parameters::Parameters;
use super::{earth, wkt};
use crate::Result;

const ORIGIN_LON: [&str; 2] = ["longitude_of_projection_origin", "longitude_of_central_meridian"];
const MERIDIAN: [&str; 2] = ["longitude_of_central_meridian", "longitude_of_projection_origin"];
const POLAR_LON: [&str; 3] = [
    "straight_vertical_longitude_from_pole",
    "longitude_of_projection_origin",
    "longitude_of_central_meridian",
];
const ORIGIN_LAT: [&str; 1] = ["latitude_of_projection_origin"];
const PARALLEL: [&str; 3] = ["standard_parallel", "standard_parallel_1", "standard_parallel1"];
const SECOND_PARALLEL: [&str; 2] = ["standard_parallel_2", "standard_parallel2"];
const SCALE: [&str; 2] = ["scale_factor_at_projection_origin", "scale_factor_at_central_meridian"];
const HEIGHT: [&str; 2] = ["perspective_point_height", "height_above_earth"];

/// PROJ's names and values.
#[derive(Clone, Default)]
pub struct Definition {
    terms: IndexMap<String, String>,
    /// The false easting and northing are in the units of the axes, as CF has them, and not in metres.
    pub shifts_in_axis_units: bool,
}

impl Definition {
    /// WKT can say what CF's attributes cannot, such as that a Mercator map is spherical, and then it
    /// counts. Where the two contradict each other, CF lets the attributes win.
    pub fn of(parameters: &mut Parameters) -> Result<Self> {
        let by_attributes = parameters.name()?.map(|name| Self::from_attributes(&name, parameters));
        let chosen = match (by_attributes, wkt::read(parameters)?) {
            (None, None) => bail!(Unsupported, "the grid mapping has neither grid_mapping_name nor crs_wkt"),
            (Some(only), None) => return only,
            (None, Some(only)) => only?.definition,
            (Some(Err(error)), Some(Err(_))) => return Err(error),
            (Some(Err(error)), Some(Ok(text))) if text.definition.is_geographic() => return Err(error),
            (Some(Err(_)), Some(Ok(text))) => text.definition,
            (Some(Ok(ours)), Some(Err(error))) => {
                // The attributes of these can say all that there is.
                if !matches!(ours.text("proj"), "geos" | "nsper" | "longlat") {
                    parameters.remarks.push(format!("{error}, so the other attributes alone are used"));
                }
                return Ok(ours);
            }
            (Some(Ok(ours)), Some(Ok(text))) => match ours.contradiction(&text.definition) {
                Some(term) if !text.has_grads => {
                    parameters.remarks.push(format!(
                        "its WKT and its other attributes differ in {term}, and the attributes are used; remove \
                         grid_mapping_name to use the WKT"
                    ));
                    return Ok(ours);
                }
                _ => text.definition,
            },
        };
        parameters.remarks.clear();
        Ok(chosen)
    }

    /// From text such as `+proj=merc +R=6378137`.
    pub fn parse(text: &str) -> Self {
        let terms = text.split_whitespace().map(|term| {
            let (name, value) = term.split_once('=').unwrap_or((term, ""));
            let name = name.trim_start_matches('+');
            (if name == "k" { "k_0" } else { name }.to_owned(), value.to_owned())
        });
        Self { terms: terms.collect(), shifts_in_axis_units: false }
    }

    pub fn set(&mut self, name: &str, value: impl ToString) {
        self.terms.insert(name.to_owned(), value.to_string());
    }

    pub fn text(&self, name: &str) -> &str {
        self.terms.get(name).map_or("", String::as_str)
    }

    pub fn number(&self, name: &str) -> Option<f64> {
        self.text(name).parse().ok()
    }

    /// The terms for which `keep` holds.
    pub fn only(&self, keep: impl Fn(&str) -> bool) -> Self {
        let mut kept = self.clone();
        kept.terms.retain(|name, _| keep(name));
        kept
    }

    /// In degrees east of Greenwich. A PROJ string may give it by the name of a city.
    pub fn prime_meridian(&self) -> f64 {
        let named = || {
            proj4rs::Proj::from_proj_string(&format!(
                "+proj=longlat +ellps=WGS84 +pm={}",
                self.terms.get("pm")?
            ))
            .ok()
        };
        self.number("pm").or_else(|| Some(named()?.from_greenwich().to_degrees())).unwrap_or(0.0)
    }

    pub fn is_geographic(&self) -> bool {
        matches!(self.text("proj"), "longlat" | "latlong" | "lonlat" | "latlon")
    }

    /// Whether both have the same terms, within the rounding of a `float32`.
    pub fn is_like(&self, other: &Self) -> bool {
        let value = |side: &Self, name: &str| {
            if side.terms.contains_key(name) { side.number(name) } else { Some(f64::from(name == "k_0")) }
        };
        self.terms.keys().chain(other.terms.keys()).filter(|name| *name != "towgs84").all(|name| match value(
            self, name,
        )
        .zip(value(other, name))
        {
            Some((ours, theirs)) => (ours - theirs).abs() <= f64::from(f32::EPSILON) * ours.abs(),
            None => self.terms.get(name) == other.terms.get(name),
        })
    }

    /// A term that both state, and differently.
    fn contradiction(&self, other: &Self) -> Option<&'static str> {
        fn family(definition: &Definition) -> &str {
            match definition.text("proj") {
                "webmerc" => "merc",
                "sterea" => "stere",
                "utm" | "etmerc" => "tmerc",
                "somerc" => "omerc",
                code => code,
            }
        }
        let differs = |name: &&str| {
            self.number(name).zip(other.number(name)).is_some_and(|(ours, theirs)| match *name {
                "lon_0" | "lonc" => ((ours - theirs + 180.0).rem_euclid(360.0) - 180.0).abs() > 1e-4,
                // The order of two parallels is free.
                "lat_1" | "lat_2" => ["lat_1", "lat_2"]
                    .iter()
                    .all(|name| other.number(name).is_none_or(|theirs| (ours - theirs).abs() > 1e-4)),
                _ => (ours - theirs).abs() > 1e-4 + 1e-6 * ours.abs(),
            })
        };
        if family(self) != family(other) {
            return Some("the projection");
        }
        // WKT 1 has no word for the sweep.
        if self.text("sweep") == "x" && other.text("sweep") != "x" {
            return Some("the sweep");
        }
        ["lon_0", "lonc", "lat_0", "lat_1", "lat_2", "lat_ts", "h", "a"].into_iter().find(differs)
    }

    fn from_attributes(name: &str, parameters: &mut Parameters) -> Result<Self> {
        let mut own = Self { shifts_in_axis_units: true, ..Self::default() };
        own.set("pm", parameters.number(&["longitude_of_prime_meridian"])?.unwrap_or(0.0));
        let code = match name.to_lowercase().as_str() {
            "latitude_longitude" => {
                own.set("proj", "longlat");
                return Ok(own);
            }
            "albers_conical_equal_area" => own.conic(parameters, "aea")?,
            "lambert_conformal_conic" => own.conic(parameters, "lcc")?,
            "azimuthal_equidistant" => own.centred(parameters, "aeqd")?,
            "lambert_azimuthal_equal_area" => own.centred(parameters, "laea")?,
            "orthographic" => own.centred(parameters, "ortho")?,
            "stereographic" => own.stereographic(parameters)?,
            "polar_stereographic" => own.polar(parameters)?,
            "lambert_cylindrical_equal_area" => own.cylindrical(parameters, "cea", &MERIDIAN)?,
            "mercator" => own.cylindrical(parameters, "merc", &ORIGIN_LON)?,
            "transverse_mercator" => own.transverse(parameters)?,
            "universal_transverse_mercator" => own.utm(parameters)?,
            "oblique_mercator" => own.oblique(parameters)?,
            "geostationary" => own.geostationary(parameters)?,
            "vertical_perspective" => {
                own.set("h", height(parameters)?);
                own.centred(parameters, "nsper")?
            }
            "sinusoidal" => {
                own.set("lon_0", parameters.or_assumed(&ORIGIN_LON, 0.0)?);
                "sinu"
            }
            _ => bail!(Unsupported, "places cannot be found in the projection {name:?}"),
        };
        own.set("proj", code);
        for (term, name) in [("x_0", "false_easting"), ("y_0", "false_northing")] {
            if let Some(shift) = parameters.number(&[name])? {
                own.set(term, shift);
            }
        }
        earth::define(parameters, &mut own)?;
        parameters.remark_on_the_rest();
        for latitude in ["lat_0", "lat_1", "lat_2", "lat_ts"].into_iter().filter_map(|name| own.number(name))
        {
            ensure!(latitude.abs() <= 90.0, Invalid, "the grid mapping has a latitude of {latitude}");
        }
        Ok(own)
    }

    fn centred(&mut self, parameters: &mut Parameters, code: &'static str) -> Result<&'static str> {
        self.set("lon_0", parameters.or_assumed(&ORIGIN_LON, 0.0)?);
        self.set("lat_0", parameters.or_assumed(&ORIGIN_LAT, 0.0)?);
        Ok(code)
    }

    fn conic(&mut self, parameters: &mut Parameters, code: &'static str) -> Result<&'static str> {
        let first = parameters.required(&PARALLEL)?;
        let second = parameters.numbers(&PARALLEL)?.get(1).copied().or(parameters.number(&SECOND_PARALLEL)?);
        let origin = match second {
            // pyproj leaves out an origin that lies on the one parallel.
            None => parameters.number(&ORIGIN_LAT)?.unwrap_or(first),
            Some(_) => parameters.required(&ORIGIN_LAT)?,
        };
        self.set("lon_0", parameters.required(&MERIDIAN)?);
        self.set("lat_0", origin);
        self.set("lat_1", first);
        self.set("lat_2", second.unwrap_or(first));
        if code == "lcc" {
            self.set("k_0", parameters.number(&SCALE)?.unwrap_or(1.0));
        }
        Ok(code)
    }

    fn stereographic(&mut self, parameters: &mut Parameters) -> Result<&'static str> {
        if parameters.number(&ORIGIN_LAT)?.is_some_and(|origin| origin.abs() == 90.0) {
            return self.polar(parameters);
        }
        self.set("k_0", parameters.or_assumed(&SCALE, 1.0)?);
        self.centred(parameters, "stere")
    }

    fn polar(&mut self, parameters: &mut Parameters) -> Result<&'static str> {
        let (origin, mut parallel) = (parameters.number(&ORIGIN_LAT)?, parameters.number(&PARALLEL)?);
        if let Some(origin) = origin.filter(|origin| origin.abs() != 90.0 && parallel.is_none()) {
            parameters.remark(format!("{} is {origin}, which is taken as standard_parallel", ORIGIN_LAT[0]));
            parallel = Some(origin);
        }
        // pyproj leaves the pole to the sign of the parallel.
        let side = origin.filter(|origin| origin.abs() == 90.0).or(parallel).filter(|&side| side != 0.0);
        let side =
            side.ok_or_else(|| error!(Invalid, "the grid mapping does not say at which pole it lies"))?;
        self.set("lat_0", 90f64.copysign(side));
        self.set("lon_0", parameters.or_assumed(&POLAR_LON, 0.0)?);
        match (parallel, parameters.number(&SCALE)?) {
            (Some(parallel), scale) if parallel.abs() != 90.0 || scale.is_none() => {
                self.set("lat_ts", parallel.copysign(side));
            }
            _ => self.set("k_0", parameters.or_assumed(&SCALE, 1.0)?),
        }
        Ok("stere")
    }

    fn cylindrical(
        &mut self,
        parameters: &mut Parameters,
        code: &'static str,
        meridian: &[&'static str],
    ) -> Result<&'static str> {
        self.set("lon_0", parameters.or_assumed(meridian, 0.0)?);
        match (parameters.number(&PARALLEL)?, parameters.number(&SCALE)?) {
            // pyproj writes the equator beside a scale.
            (None | Some(0.0), Some(scale)) => self.set("k_0", scale),
            _ => self.set("lat_ts", parameters.or_assumed(&PARALLEL, 0.0)?),
        }
        Ok(code)
    }

    fn transverse(&mut self, parameters: &mut Parameters) -> Result<&'static str> {
        self.set("lon_0", parameters.required(&MERIDIAN)?);
        self.set("lat_0", parameters.or_assumed(&ORIGIN_LAT, 0.0)?);
        self.set("k_0", parameters.or_assumed(&[SCALE[1], SCALE[0]], 1.0)?);
        Ok("tmerc")
    }

    /// netCDF-Java's mapping, in which southern zones are negative.
    fn utm(&mut self, parameters: &mut Parameters) -> Result<&'static str> {
        let zone = parameters.required(&["utm_zone_number"])?;
        ensure!((1.0..=60.0).contains(&zone.abs()), Invalid, "there is no UTM zone {zone}");
        self.set("lon_0", 6.0 * zone.abs() - 183.0);
        self.set("k_0", 0.9996);
        self.set("x_0", 500_000.0);
        self.set("y_0", if zone < 0.0 { 10_000_000.0 } else { 0.0 });
        self.shifts_in_axis_units = parameters.number(&["false_easting"])?.is_some();
        Ok("tmerc")
    }

    fn oblique(&mut self, parameters: &mut Parameters) -> Result<&'static str> {
        self.set("lonc", parameters.required(&ORIGIN_LON)?);
        self.set("lat_0", parameters.required(&ORIGIN_LAT)?);
        let azimuth = parameters.required(&["azimuth_of_central_line"])?;
        self.set("alpha", azimuth);
        // CF has no name for this angle, and writers differ in what they mean without it.
        self.set("gamma", parameters.or_assumed(&["rectified_grid_angle"], azimuth)?);
        self.set("k_0", parameters.or_assumed(&SCALE, 1.0)?);
        Ok("omerc")
    }

    fn geostationary(&mut self, parameters: &mut Parameters) -> Result<&'static str> {
        let latitude = parameters.number(&ORIGIN_LAT)?.unwrap_or(0.0);
        ensure!(latitude == 0.0, Unsupported, "the geostationary satellite is not over the equator");
        self.set("lon_0", parameters.required(&ORIGIN_LON)?);
        self.set("h", height(parameters)?);
        let axis = |name| Ok::<_, crate::Error>(parameters.text(&[name])?.map(|axis| axis.to_lowercase()));
        let sweep = match (axis("sweep_angle_axis")?.as_deref(), axis("fixed_angle_axis")?.as_deref()) {
            (Some("x"), _) | (None, Some("y")) => "x",
            (Some("y"), _) | (None, Some("x")) => "y",
            (None, None) => {
                parameters.remark("sweep_angle_axis is not stated, and is taken as y".to_owned());
                "y"
            }
            _ => bail!(Invalid, "the grid mapping's sweep_angle_axis is neither x nor y"),
        };
        self.set("sweep", sweep);
        Ok("geos")
    }
}

/// No satellite flies below 100 km, so a smaller number counts kilometres.
fn height(parameters: &mut Parameters) -> Result<f64> {
    let height = parameters.required(&HEIGHT)?;
    ensure!(height >= 100.0, Invalid, "a {} of {height} is not plausible", HEIGHT[0]);
    if height < 100_000.0 {
        parameters.remark(format!("the {} of {height} is taken as kilometres", HEIGHT[0]));
        return Ok(height * 1_000.0);
    }
    Ok(height)
}

impl fmt::Display for Definition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.terms.iter().try_for_each(|(name, value)| match value.as_str() {
            "" => write!(f, "+{name} "),
            _ => write!(f, "+{name}={value} "),
        })
    }
}
