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
        let direction = ["degrees", "degree", "deg"].iter().find_map(|word| units.strip_prefix(word));
        let direction = direction.map(|rest| rest.trim_start_matches(['_', ' ']));
        if matches!(direction, Some("west" | "w" | "south" | "s")) {
            return None;
        }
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
        let may_be_angle = units.is_empty() || direction.is_some() || is_in_radians(attributes);
        let by_name = Self::named(name).filter(|&role| role == Self::Time || may_be_angle);
        match (direction, axis.as_str()) {
            (Some("north" | "n"), _) | (Some(""), "y") => Some(Self::Latitude),
            (Some("east" | "e"), _) | (Some(""), "x") => Some(Self::Longitude),
            _ if axis == "t" || units.contains(" since ") => Some(Self::Time),
            _ if by_name.is_some() => by_name,
            _ if axis == "x" || matches!(name, "x" | "X" | "XDim") => Some(Self::Easting),
            _ if axis == "y" || matches!(name, "y" | "Y" | "YDim") => Some(Self::Northing),
            _ => None,
        }
    }
}
