//! Attributes that say what a file covers in time and space, made true of several files together.

use std::cmp::Ordering;

use super::agreement::has_same;
use crate::cf::{Calendar, attributes, compare, typed};
use crate::model::{Attribute, Attributes, Number};

pub const GEO_TRANSFORM: &str = "GeoTransform";
const DURATION: &str = "time_coverage_duration";
/// ACDD's limits, each with the side on which another file's widens it.
const LIMITS: [(&str, Ordering); 8] = [
    ("time_coverage_start", Ordering::Less),
    ("time_coverage_end", Ordering::Greater),
    ("geospatial_lat_min", Ordering::Less),
    ("geospatial_lat_max", Ordering::Greater),
    ("geospatial_lon_min", Ordering::Less),
    ("geospatial_lon_max", Ordering::Greater),
    ("geospatial_vertical_min", Ordering::Less),
    ("geospatial_vertical_max", Ordering::Greater),
];
/// These hold only where all files have the same.
const OF_ONE_FILE: [&str; 2] = ["geospatial_bounds", GEO_TRANSFORM];

/// Those of the attributes that [`widen`] looks at.
pub fn stated(mut attributes: Attributes) -> Attributes {
    attributes.retain(|name| {
        name == DURATION || OF_ONE_FILE.contains(&name) || LIMITS.iter().any(|(limit, _)| *limit == name)
    });
    attributes
}

/// Makes `ours` true of another file too. What cannot be widened goes.
pub fn widen(ours: &mut Attributes, theirs: &Attributes) {
    let mut untrue = Vec::from_iter(OF_ONE_FILE.into_iter().filter(|name| !has_same(ours, theirs, name)));
    for (name, side) in LIMITS {
        let Some(own) = ours.get(name).ok().flatten().filter(|_| !has_same(ours, theirs, name)) else {
            continue;
        };
        untrue.extend(name.starts_with("time").then_some(DURATION));
        match (limit(own), theirs.get(name).ok().flatten().and_then(|other| Some((limit(other)?, other)))) {
            (Some(own), Some((limit, other))) if compare(limit, own) == side => ours.set(name, other.clone()),
            (Some(_), Some(_)) => {}
            _ => untrue.push(name),
        }
    }
    ours.retain(|name| !untrue.contains(&name));
}

fn limit(attribute: &Attribute) -> Option<Number> {
    let number = attributes::numbers(attribute).and_then(|numbers| numbers.first().copied());
    number.or_else(|| Some(Number::Integer(typed::period(&attribute.text()?, Calendar::AllLeap).ok()?.0)))
}
