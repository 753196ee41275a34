//! Regions from GeoJSON as people save it, made into rings on a plane of longitude and latitude.

use std::collections::HashSet;

use geojson::{Feature, Geometry, GeometryValue, Position};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::ring::{Doubt, Point, Ring, crossing};
use crate::{Result, runtime};

/// The properties that name a feature where it has no `name`, in any letter case, best first.
const OTHER_NAMES: [&str; 7] = ["name_en", "admin", "shapename", "country", "region", "title", "label"];
/// Degrees by which rounding may carry a coordinate past its range.
const SLACK: f64 = 1e-6;

pub struct Region {
    pub name: String,
    /// Outlines run counter-clockwise, and holes clockwise.
    pub rings: Vec<Ring>,
}

/// Features are left as text here, so that they are parsed side by side.
#[derive(Deserialize)]
struct Document<'a> {
    #[serde(rename = "type")]
    kind: String,
    #[serde(borrow)]
    features: Option<Vec<&'a RawValue>>,
}

/// `source` is what notes call the text.
pub fn parse(bytes: &[u8], source: &str) -> Result<Vec<Region>> {
    let (text, _, is_damaged) = encoding_rs::UTF_8.decode(bytes);
    ensure!(!is_damaged, Invalid, "it is not GeoJSON, which is text in UTF-8");
    let malformed = |cause: serde_json::Error| error!(Invalid, "it is not GeoJSON: {cause}");
    let document: Document = serde_json::from_str(&text).map_err(malformed)?;
    let features: Vec<Feature> = match (document.kind.as_str(), document.features) {
        ("FeatureCollection", Some(features)) => runtime::map(features.len(), |n| {
            serde_json::from_str(features[n].get()).map_err(|cause| malformed(cause).at(numbered(n)))
        })?,
        ("Feature", _) => vec![serde_json::from_str(&text).map_err(malformed)?],
        _ => vec![serde_json::from_str::<Geometry>(&text).map_err(malformed)?.into()],
    };
    ensure!(!features.is_empty(), Invalid, "it has no features");
    let names = names(&features, source);
    runtime::map(features.len(), |n| {
        let (name, mut rings) = (names[n].clone(), Vec::new());
        let subject = format!("{source}: {name}");
        let mut read = || {
            let geometry =
                features[n].geometry.as_ref().ok_or_else(|| error!(Invalid, "it has no geometry"))?;
            add_rings(geometry, &subject, &mut rings)?;
            ensure!(!rings.is_empty(), Invalid, "it has no polygon");
            match crossing(&rings) {
                Some([lon, lat]) => bail!(
                    Invalid,
                    "the polygon is invalid, since its edges cross near longitude {lon:.4}, latitude {lat:.4}; \
                     repair it, as with ogr2ogr -makevalid"
                ),
                None => Ok(()),
            }
        };
        read().map_err(|error| error.at(format_args!("the region {name:?}")))?;
        Ok(Region { name, rings })
    })
}

fn numbered(n: usize) -> String {
    format!("feature {}", n + 1)
}

/// One distinct name for each feature.
fn names(features: &[Feature], source: &str) -> Vec<String> {
    let text_of = |feature: &Feature, key: &str| {
        let text = match feature.property(key)? {
            serde_json::Value::String(text) => text.trim().to_owned(),
            serde_json::Value::Number(number) => number.to_string(),
            _ => return None,
        };
        (!text.is_empty()).then_some(text)
    };
    let keys: indexmap::IndexSet<&String> =
        features.iter().flat_map(Feature::properties_iter).map(|p| p.0).collect();
    let usable = || keys.iter().filter(|key| features.iter().any(|feature| text_of(feature, key).is_some()));
    let called = |name: &str| {
        usable().find(|key| **key == name).or(usable().find(|key| key.eq_ignore_ascii_case(name)))
    };
    let tells_apart = |key: &&&String| {
        let texts = features.iter().filter_map(|feature| feature.property(key)?.as_str());
        texts.collect::<HashSet<_>>().len() == features.len()
    };
    let key = called("name").or_else(|| {
        let other = (OTHER_NAMES.into_iter().find_map(called))
            .or_else(|| usable().filter(tells_apart).find(|key| key.to_lowercase().contains("name")))
            .or_else(|| usable().find(tells_apart))?;
        note!(
            source,
            "the regions are named by their property {other:?}; give them a \"name\" to choose otherwise"
        );
        Some(other)
    });
    let mut taken = HashSet::new();
    let name = |(n, feature): (usize, &Feature)| {
        let id = || match feature.id.as_ref()? {
            geojson::feature::Id::String(text) => Some(text.clone()),
            geojson::feature::Id::Number(number) => Some(number.to_string()),
        };
        let stem = key.and_then(|key| text_of(feature, key)).or_else(id).unwrap_or_else(|| {
            if features.len() > 1 {
                note!(source, "features without a \"name\" are named by their number, as in \"region 1\"");
            }
            format!("region {}", n + 1)
        });
        let mut name = stem.clone();
        for number in 2.. {
            if taken.insert(name.clone()) {
                break;
            }
            note!(
                source,
                "several features are named {stem:?}, so the later ones get a number; a MultiPolygon joins them"
            );
            name = format!("{stem} ({number})");
        }
        name
    };
    features.iter().enumerate().map(name).collect()
}

fn add_rings(geometry: &Geometry, subject: &str, rings: &mut Vec<Ring>) -> Result<()> {
    let polygons = match &geometry.value {
        GeometryValue::Polygon { coordinates } => std::slice::from_ref(coordinates),
        GeometryValue::MultiPolygon { coordinates } => coordinates,
        GeometryValue::GeometryCollection { geometries } => {
            return geometries.iter().try_for_each(|geometry| add_rings(geometry, subject, rings));
        }
        other => bail!(Invalid, "it is a {}, and a region is made of polygons", other.type_name()),
    };
    for (number, positions) in polygons.iter().flat_map(|polygon| polygon.iter().enumerate()) {
        let points = positions.iter().map(point).collect::<Result<Vec<_>>>()?;
        let (ring, doubt) = Ring::on_globe(points, number > 0)?;
        if let Some(doubt) = doubt {
            let [taken, other] = match doubt {
                Doubt::ShortWay => ["short", "long"],
                Doubt::AsWritten => ["long", "short"],
            };
            note!(
                subject,
                "an edge of more than 180 degrees is taken the {taken} way round the globe; \
                 for the {other} way, add a corner along it"
            );
        }
        rings.push(ring);
    }
    Ok(())
}

fn point(position: &Position) -> Result<Point> {
    let &[lon, lat, ..] = position.as_slice() else { bail!(Invalid, "a corner has fewer than two numbers") };
    let advice = if lon.abs() <= 90.0 && lat.abs() <= 360.0 {
        "longitude comes first"
    } else {
        "reproject the file to EPSG:4326"
    };
    ensure!(
        lon.abs() <= 360.0 + SLACK && lat.abs() <= 90.0 + SLACK,
        Invalid,
        "the corner [{lon}, {lat}] is not in degrees of longitude and latitude: {advice}"
    );
    Ok([lon, lat.clamp(-90.0, 90.0)])
}
