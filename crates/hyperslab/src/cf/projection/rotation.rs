//! Grids of latitude and longitude about a displaced pole, as regional models use them.

use crate::cf::globe::Place;

pub struct Rotation {
    /// Where the grid's north pole lies on the globe.
    pub pole: Place,
    /// The grid's longitude of the true north pole.
    pub north: f64,
    /// The middle of the grid's longitudes, which may lie on any turn.
    pub middle: f64,
}

impl Rotation {
    /// The longitude and the latitude of a place on the grid.
    pub fn forward(&self, place: Place) -> [f64; 2] {
        let Place { lat, lon } = self.swap_poles(Place { lon: place.lon - self.pole.lon, ..place });
        [self.middle + (lon + self.north - self.middle + 180.0).rem_euclid(360.0) - 180.0, lat]
    }

    pub fn inverse(&self, [lon, lat]: [f64; 2]) -> Place {
        let place = self.swap_poles(Place { lat, lon: lon - self.north });
        Place { lon: place.lon + self.pole.lon, ..place }
    }

    /// The half turn that exchanges the two north poles, with longitudes counted from the other pole.
    fn swap_poles(&self, place: Place) -> Place {
        let ([x, y, z], (sin, cos)) = (place.vector(), self.pole.lat.to_radians().sin_cos());
        let (x, y, z) = (z * cos - x * sin, -y, x * cos + z * sin);
        Place { lat: z.atan2(x.hypot(y)).to_degrees(), lon: y.atan2(x).to_degrees() }
    }
}
