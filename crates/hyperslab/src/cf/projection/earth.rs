//! The figure of the earth, as a grid mapping's attributes state it.

use super::definition::Definition;
use super::parameters::Parameters;
use crate::Result;

/// EPSG's names of ellipsoids, in lower case and without separators, and PROJ's.
const ELLIPSOIDS: [(&str, &str); 9] = [
    ("wgs84", "WGS84"),
    ("wgs1984", "WGS84"),
    ("grs80", "GRS80"),
    ("grs1980", "GRS80"),
    ("clarke1866", "clrk66"),
    ("airy1830", "airy"),
    ("bessel1841", "bessel"),
    ("international1924", "intl"),
    ("krassowsky1940", "krass"),
];

const MAJOR: [&str; 6] = [
    "semi_major_axis",
    "earth_radius",
    "semimajor_axis",
    "semi_major",
    "spherical_earth_radius_meters",
    "radius",
];
const MINOR: [&str; 3] = ["semi_minor_axis", "semiminor_axis", "semi_minor"];

pub fn define(parameters: &mut Parameters, definition: &mut Definition) -> Result<()> {
    let Some(major) = parameters.number(&MAJOR)? else {
        return by_name(parameters, definition);
    };
    let major = in_metres(parameters, major)?;
    let minor = match (parameters.number(&MINOR)?, parameters.number(&["inverse_flattening"])?) {
        (Some(minor), _) if minor > 0.0 => in_metres(parameters, minor)?,
        (_, Some(inverse)) if inverse > 0.0 => major - major / inverse,
        _ => major,
    };
    ensure!(
        (0.9 * major..=major).contains(&minor),
        Invalid,
        "an earth with axes of {major} and {minor} metres is not plausible"
    );
    definition.set("a", major);
    definition.set("b", minor);
    Ok(())
}

fn by_name(parameters: &mut Parameters, definition: &mut Definition) -> Result<()> {
    let name = parameters.text(&["reference_ellipsoid_name", "ellipsoid"])?;
    let plain = name.as_ref().map(|name| name.to_lowercase().replace(|c: char| !c.is_alphanumeric(), ""));
    let known = ELLIPSOIDS.into_iter().find(|(known, _)| plain.as_deref() == Some(*known));
    if known.is_none() {
        let unknown = name.map_or(String::new(), |name| format!("the ellipsoid {name:?} is not known, and "));
        parameters.remark(format!(
            "{unknown}earth_radius or semi_major_axis is not stated, so the earth is WGS 84"
        ));
    }
    definition.set("ellps", known.map_or("WGS84", |(_, code)| code));
    Ok(())
}

/// netCDF-Java writes the earth's radius in kilometres.
fn in_metres(parameters: &mut Parameters, radius: f64) -> Result<f64> {
    if (6_300.0..6_400.0).contains(&radius) {
        parameters.remark(format!("the earth's radius of {radius} is taken as kilometres"));
        return Ok(radius * 1_000.0);
    }
    ensure!(
        (1e5..1e8).contains(&radius),
        Invalid,
        "an earth with a radius of {radius} metres is not plausible"
    );
    Ok(radius)
}
