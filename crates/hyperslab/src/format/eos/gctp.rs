//! Projections, from the codes and parameter lists of the GCTP library to CF grid mappings.

use proj4rs::Proj;
use proj4rs::adaptors::transform_xy;

use super::odl::Block;
use crate::format::computed::Notes;
use crate::model::Values;

pub const GEOGRAPHIC: &str = "GCTP_GEO";
/// The first EASE grid, whose corners are given in degrees.
pub const EASE: &str = "GCTP_BCEA";

/// The axes of the ellipsoids, by `SphereCode`.
const ELLIPSOIDS: [[f64; 2]; 23] = [
    [6_378_206.4, 6_356_583.8],
    [6_378_249.145, 6_356_514.869_55],
    [6_377_397.155, 6_356_078.962_84],
    [6_378_157.5, 6_356_772.2],
    [6_378_388.0, 6_356_911.946_13],
    [6_378_135.0, 6_356_750.519_915],
    [6_377_276.345_2, 6_356_075.413_3],
    [6_378_145.0, 6_356_759.769_356],
    [6_378_137.0, 6_356_752.314_14],
    [6_377_563.396, 6_356_256.91],
    [6_377_304.063, 6_356_103.039],
    [6_377_340.189, 6_356_034.448],
    [6_378_137.0, 6_356_752.314_245],
    [6_378_155.0, 6_356_773.320_5],
    [6_378_160.0, 6_356_774.719],
    [6_378_245.0, 6_356_863.018_8],
    [6_378_270.0, 6_356_794.343_479],
    [6_378_166.0, 6_356_784.283_666],
    [6_378_150.0, 6_356_768.337_303],
    [6_370_997.0; 2],
    [6_371_228.0; 2],
    [6_371_007.181; 2],
    [6_378_273.0, 6_356_889.448_5],
];
const CLARKE_1866: usize = 0;
const NORMAL_SPHERE: usize = 19;
const EASE_SPHERE: usize = 20;

const CENTRAL_MERIDIAN: &str = "longitude_of_central_meridian";
const ORIGIN_LONGITUDE: &str = "longitude_of_projection_origin";
const ORIGIN_LATITUDE: &str = "latitude_of_projection_origin";
const PARALLEL: &str = "standard_parallel";
const SCALE: &str = "scale_factor_at_central_meridian";

/// An angle that is written as DDDMMMSSS.SS, in degrees.
pub fn degrees(packed: f64) -> f64 {
    let (whole, minutes) = ((packed / 1e6).trunc(), (packed % 1e6 / 1e3).trunc());
    whole + minutes / 60.0 + packed % 1e3 / 3600.0
}

pub fn projection(grid: &Block) -> &str {
    grid.constant("Projection").unwrap_or("unstated")
}

/// The x and y of a corner of an EASE grid. Its longitude is not wrapped, since a global grid has
/// both -180 and 180.
pub fn on_cylinder(grid: &Block, [lon, lat]: [f64; 2]) -> Option<[f64; 2]> {
    let [.., middle, parallel, easting, northing] = parameters(grid)?;
    let [major, minor] = ellipsoid(grid)?;
    let on_earth = |text: String| Proj::from_proj_string(&format!("{text} +a={major} +b={minor}")).ok();
    let globe = on_earth("+proj=longlat".into())?;
    let map = on_earth(format!("+proj=cea +lat_ts={}", degrees(parallel)))?;
    let (one_radian, y) = transform_xy(&globe, &map, 1.0, lat.to_radians()).ok()?;
    Some([easting + one_radian * (lon - degrees(middle)).to_radians(), northing + y])
}

/// A projection that CF lacks keeps its GCTP name, which an error can then give.
pub fn grid_mapping(grid: &Block) -> Notes {
    let code = projection(grid);
    if code == GEOGRAPHIC {
        return vec![("grid_mapping_name", "latitude_longitude".into())];
    }
    parameters(grid)
        .and_then(|parameters| mapping(grid, code, parameters))
        .unwrap_or_else(|| vec![("grid_mapping_name", code.into())])
}

/// The first eight, which are all that these projections use.
fn parameters(grid: &Block) -> Option<[f64; 8]> {
    let stated = grid.numbers("ProjParams")?;
    Some(std::array::from_fn(|index| stated.get(index).copied().unwrap_or(0.0)))
}

fn mapping(grid: &Block, code: &str, parameters: [f64; 8]) -> Option<Notes> {
    let [_, _, third, fourth, lon, lat, mut easting, mut northing] = parameters;
    let (lon, lat) = (degrees(lon), degrees(lat));
    let conic = || {
        vec![
            (PARALLEL, vec![degrees(third), degrees(fourth)]),
            (CENTRAL_MERIDIAN, vec![lon]),
            (ORIGIN_LATITUDE, vec![lat]),
        ]
    };
    let each = |numbers: &[(&'static str, f64)]| {
        numbers.iter().map(|&(name, number)| (name, vec![number])).collect()
    };
    let (name, mut numbers): (_, Vec<_>) = match code {
        // CF names the first, and GDAL reads the second.
        "GCTP_SNSOID" => ("sinusoidal", each(&[(ORIGIN_LONGITUDE, lon), (CENTRAL_MERIDIAN, lon)])),
        "GCTP_PS" => {
            let pole = if lat < 0.0 { -90.0 } else { 90.0 };
            (
                "polar_stereographic",
                each(&[
                    ("straight_vertical_longitude_from_pole", lon),
                    (ORIGIN_LATITUDE, pole),
                    (PARALLEL, lat),
                ]),
            )
        }
        "GCTP_LAMAZ" => {
            ("lambert_azimuthal_equal_area", each(&[(ORIGIN_LONGITUDE, lon), (ORIGIN_LATITUDE, lat)]))
        }
        "GCTP_CEA" | EASE => {
            ("lambert_cylindrical_equal_area", each(&[(CENTRAL_MERIDIAN, lon), (PARALLEL, lat)]))
        }
        "GCTP_MERCAT" => ("mercator", each(&[(ORIGIN_LONGITUDE, lon), (PARALLEL, lat)])),
        "GCTP_LAMCC" => ("lambert_conformal_conic", conic()),
        "GCTP_ALBERS" => ("albers_conical_equal_area", conic()),
        "GCTP_TM" => {
            ("transverse_mercator", each(&[(SCALE, third), (CENTRAL_MERIDIAN, lon), (ORIGIN_LATITUDE, lat)]))
        }
        "GCTP_UTM" => {
            // Southern zones are negative.
            let zone = grid.number("ZoneCode").filter(|zone| (1.0..=60.0).contains(&zone.abs()))?;
            (easting, northing) = (500_000.0, if zone < 0.0 { 10_000_000.0 } else { 0.0 });
            (
                "transverse_mercator",
                each(&[
                    (SCALE, 0.9996),
                    (CENTRAL_MERIDIAN, 6.0 * zone.abs() - 183.0),
                    (ORIGIN_LATITUDE, 0.0),
                ]),
            )
        }
        _ => return None,
    };
    numbers.extend(each(&[("false_easting", easting), ("false_northing", northing)]));
    numbers.extend(match ellipsoid(grid)? {
        [major, minor] if major == minor => each(&[("earth_radius", major)]),
        [major, minor] => each(&[("semi_major_axis", major), ("semi_minor_axis", minor)]),
    });
    let mut notes = vec![("grid_mapping_name", name.into())];
    for (name, numbers) in numbers {
        let shape = if numbers.len() == 1 { &[][..] } else { &[2] };
        notes.push((name, Values::new(shape, &numbers).ok()?.into()));
    }
    Some(notes)
}

/// A negative code leaves the figure of the earth to the parameters: the major axis, and then the
/// minor one or the square of the eccentricity.
fn ellipsoid(grid: &Block) -> Option<[f64; 2]> {
    let [major, minor, ..] = parameters(grid)?.map(f64::abs);
    let code = match (projection(grid), grid.number("SphereCode").unwrap_or(0.0)) {
        ("GCTP_CEA" | EASE, _) if major > 0.0 => -1.0,
        (EASE, _) => return Some(ELLIPSOIDS[EASE_SPHERE]),
        // Zero is also the code of a writer that set none, when GCTP had these two on a sphere only.
        ("GCTP_SNSOID" | "GCTP_LAMAZ", 0.0) => -1.0,
        // Here the parameters hold a place.
        ("GCTP_UTM", code) => code.max(0.0),
        (_, code) => code,
    };
    Some(match (major > 0.0, minor) {
        _ if code >= 0.0 => *ELLIPSOIDS.get(code as usize)?,
        (false, 0.0) => ELLIPSOIDS[NORMAL_SPHERE],
        (false, _) => ELLIPSOIDS[CLARKE_1866],
        (true, ..=1.0) => [major, major * (1.0 - minor).sqrt()],
        (true, _) => [major, minor],
    })
}
