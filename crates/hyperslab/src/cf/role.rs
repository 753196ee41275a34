//! Recognises latitude, longitude, time and map coordinates by their attributes and names.

use super::{attributes, is_in_radians};
use crate::model::Attributes;

/// What a coordinate measures.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Latitude,
    Longitude,
    Time,
    /// Along the x axis of a map projection.
    Easting,
    /// Along the y axis of a map projection.
    Northing,
}

impl Role {
    /// The role that a common name stands for.
    pub fn named(name: &str) -> Option<Self> {
        match name.to_lowercase().as_str() {
            "lat" | "latitude" => Some(Self::Latitude),
            "lon" | "long" | "lng" | "longitude" => Some(Self::Longitude),
            "time" => Some(Self::Time),
            _ => None,
        }
    }

    /// Attributes decide before the name does, so that the axes of a rotated grid, or a `lat` in
    /// metres, are not taken for places on the globe.
    pub fn of(name: &str, attributes: &Attributes) -> Option<Self> {
        let lower = |name| attributes::text(attributes, name).unwrap_or_default().to_lowercase();
        let (units, axis) = (lower("units"), lower("axis"));
        match lower("standard_name").as_str() {
            "latitude" => return Some(Self::Latitude),
            "longitude" => return Some(Self::Longitude),
            "time" => return Some(Self::Time),
            "projection_x_coordinate" | "projection_x_angular_coordinate" | "grid_longitude" => {
                return Some(Self::Easting);
            }
            "projection_y_coordinate" | "projection_y_angular_coordinate" | "grid_latitude" => {
                return Some(Self::Northing);
            }
            _ => {}
        }
        let direction = direction_of(&units);
        let is_angle = direction.is_some() || is_in_radians(attributes);
        let is_rotated = matches!(name, "rlat" | "rlon") || lower("long_name").contains("rotated");
        let by_name = match Self::named(name) {
            Some(role) => Some(role).filter(|&role| role == Self::Time || is_angle || units.is_empty()),
            None => Self::hinted_by(name).filter(|&role| role != Self::Time && is_angle),
        };
        match (direction, axis.as_str()) {
            (Some("north" | "n" | "south" | "s" | "latitude"), _) => Some(Self::Latitude),
            (Some("east" | "e" | "west" | "w" | "longitude"), _) => Some(Self::Longitude),
            _ if is_rotated && (axis == "y" || name == "rlat") => Some(Self::Northing),
            _ if is_rotated && (axis == "x" || name == "rlon") => Some(Self::Easting),
            (Some(""), "y") => Some(Self::Latitude),
            (Some(""), "x") => Some(Self::Longitude),
            _ if axis == "t" || units.contains(" since ") => Some(Self::Time),
            _ if by_name.is_some() && !is_rotated => by_name,
            _ if units.is_empty() && is_of_mpas(name) => Self::hinted_by(name),
            _ if axis == "x" || matches!(name, "x" | "X" | "XDim" | "easting") => Some(Self::Easting),
            _ if axis == "y" || matches!(name, "y" | "Y" | "YDim" | "northing") => Some(Self::Northing),
            _ => None,
        }
    }

    /// The role that a word in the name suggests, as in `lat_rho`, `XLONG_M` and `latCell`.
    pub fn hinted_by(name: &str) -> Option<Self> {
        let name = if is_of_mpas(name) { &name[..3] } else { name };
        let role = |word: &str| Self::named(word).or_else(|| Self::named(word.strip_prefix(['x', 'X'])?));
        name.split(|c: char| !c.is_alphabetic()).find_map(role)
    }

    /// What a latitude or a longitude is on a rotated globe.
    pub fn on_a_map(self) -> Self {
        match self {
            Self::Latitude => Self::Northing,
            Self::Longitude => Self::Easting,
            other => other,
        }
    }

    /// What a user calls it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Latitude => "lat",
            Self::Longitude => "lon",
            Self::Time => "time",
            Self::Easting => "x",
            Self::Northing => "y",
        }
    }
}

/// What turns a latitude or a longitude with these attributes into degrees north or east.
pub fn degrees_per_unit(name: &str, attributes: &Attributes) -> f64 {
    let units = attributes::text(attributes, "units").unwrap_or_default().to_lowercase();
    match direction_of(&units) {
        Some("west" | "w" | "south" | "s") => -1.0,
        _ if is_in_radians(attributes) || units.is_empty() && is_of_mpas(name) => 1f64.to_degrees(),
        _ => 1.0,
    }
}

/// What follows the word for degrees.
fn direction_of(units: &str) -> Option<&str> {
    let rest = ["degrees", "degree", "deg"].iter().find_map(|word| units.strip_prefix(word))?;
    Some(rest.trim_start_matches(['_', ' ', '-']))
}

/// The mesh specification of MPAS fixes these names, in radians, so its files may state no units.
fn is_of_mpas(name: &str) -> bool {
    let rest = name.strip_prefix("lat").or_else(|| name.strip_prefix("lon"));
    matches!(rest, Some("Cell" | "Edge" | "Vertex"))
}
