//! CF grid mappings: between places on the globe and the cells of a projected grid.
//!
//! A mapping's attributes, and its WKT, each become a [`Definition`] in PROJ's terms. What has to be
//! assumed on the way is kept as a remark, for whoever uses the projection to announce.

mod definition;
mod earth;
mod map;
mod parameters;
mod rotation;
mod wkt;

use std::ops::Range;

use self::definition::Definition;
use self::map::Map;
use self::parameters::Parameters;
use self::rotation::Rotation;
use super::attributes;
use super::axis::Axis;
use super::globe::{Area, Place, smallest_window};
use crate::Result;
use crate::model::{Attributes, Index, Number};

/// How many steps across a box are projected to bound it on the map.
const LATTICE: usize = 64;

/// A grid mapping whose coordinates are in the units of a grid's axes.
pub struct Projection {
    form: Form,
    remarks: Vec<String>,
}

enum Form {
    Flat(Box<Map>),
    Rotated(Rotation),
}

impl Projection {
    /// From the attributes of a grid mapping, and the x axis with its units.
    pub fn new(mapping: &Attributes, x: &Axis, units: Option<&str>) -> Result<Self> {
        let mut parameters = Parameters::new(mapping);
        let [west, east] = x.ends().map(Number::to_f64);
        let rotated = |pole, north| Form::Rotated(Rotation { pole, north, middle: west.midpoint(east) });
        let form = if parameters.is_rotated()? {
            let (pole, north) = parameters.pole()?;
            rotated(pole, north)
        } else {
            let definition = Definition::of(&mut parameters)?;
            if definition.is_geographic() {
                rotated(Place { lat: 90.0, lon: 180.0 + definition.prime_meridian() }, 0.0)
            } else {
                let reach = west.abs().max(east.abs());
                Form::Flat(Map::new(&definition, units, reach, &mut parameters.remarks)?.into())
            }
        };
        Ok(Self { form, remarks: parameters.remarks })
    }

    /// Whether a mapping's axes are angles about a displaced pole.
    pub fn is_rotated(mapping: &Attributes) -> Result<bool> {
        Parameters::new(mapping).is_rotated()
    }

    /// The meridian from which the longitudes under a mapping count, if it has no projection.
    pub fn prime_meridian(mapping: &Attributes) -> f64 {
        let definition = Definition::of(&mut Parameters::new(mapping)).ok();
        definition.filter(Definition::is_geographic).map_or(0.0, |found| found.prime_meridian())
    }

    /// Whether two mappings are of one map, however they are spelled. Those that cannot be understood
    /// must have the same attributes.
    pub fn is_same(ours: &Attributes, theirs: &Attributes) -> bool {
        let [a, b] = [ours, theirs].map(|mapping| Definition::of(&mut Parameters::new(mapping)).ok());
        let has_same_text = |name| attributes::text(ours, name) == attributes::text(theirs, name);
        let has_same_numbers = attributes::is_same_map(ours, theirs) && attributes::is_same_map(theirs, ours);
        match a.zip(b) {
            Some((a, b)) if a.shifts_in_axis_units == b.shifts_in_axis_units => a.is_like(&b),
            _ if attributes::text(ours, "grid_mapping_name").is_some() => has_same_numbers,
            _ => has_same_text("crs_wkt") && has_same_text("spatial_ref"),
        }
    }

    /// Gives a note of each thing that was assumed about the grid mapping at `path`.
    pub fn announce(&self, path: &str) {
        self.remarks.iter().for_each(|remark| note!(path, "{remark}"));
    }

    /// The x and y of a place, if the map shows it.
    pub fn forward(&self, place: Place) -> Option<[f64; 2]> {
        match &self.form {
            Form::Flat(map) => map.forward(place),
            Form::Rotated(rotation) => Some(rotation.forward(place)),
        }
    }

    /// The place at an x and y. The corners of some maps show none.
    pub fn inverse(&self, point: [f64; 2]) -> Option<Place> {
        match &self.form {
            Form::Flat(map) => map.inverse(point),
            Form::Rotated(rotation) => Some(rotation.inverse(point)),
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

fn distance(a: [f64; 2], b: [f64; 2]) -> f64 {
    (a[0] - b[0]).hypot(a[1] - b[1])
}
