//! What an array's cells mean: the coordinates of its axes, and its horizontal grid.
//!
//! A [`Domain`] is resolved from metadata alone. Selecting, cutting, joining and reducing all ask it,
//! and none of them guesses from names. Values of coordinates are read when they are first needed.

pub mod agreement;
mod coordinate;
pub mod coverage;
mod cut;
mod discover;
mod extents;
mod following;
mod frame;
mod line;
mod locate;
mod places;
mod query;
mod related;
pub mod steps;
mod survey;

use std::sync::{Arc, Mutex, OnceLock};

pub use self::coordinate::{Coordinate, Kind};
pub use self::extents::{Areas, Cells, Factor, Lengths, Moment, Shapes, Timeline, sphere};
pub use self::frame::FramePart;
use self::line::Line;
pub use self::locate::Coordinates;
use self::places::Places;
pub use self::query::Query;
pub use self::survey::Surveys;
use crate::cf::{Axis, Projection, Role, attributes};
use crate::model::{Index, Pick, Picks, Selection};
use crate::runtime::get_or_try_init;
use crate::{Array, Result};

pub struct Domain {
    array: Array,
    dims: Vec<String>,

    list: Vec<Coordinate>,
    mapping: Option<Array>,
    /// For a role that several arrays might have, their paths.
    rivals: Vec<(Role, Vec<String>)>,
    lines: Vec<OnceLock<Line>>,
    /// Those of the latest search. A grid that moves has others at another step.
    places: Mutex<Option<Arc<Places>>>,
}

/// How an array's cells lie on the globe.
#[derive(Clone, Copy)]
pub enum Horizontal<'a> {
    /// Latitude runs along one axis, and longitude along another. Either may be a scalar.
    Rectilinear { lat: &'a Coordinate, lon: &'a Coordinate },
    /// Each cell has its own latitude and longitude: a swath, a curvilinear grid, a mesh or stations.
    Cells { lat: &'a Coordinate, lon: &'a Coordinate },
    /// The axes are those of a map or of a rotated globe, and [`Domain::projection`] gives their places.
    Map { x: &'a Coordinate, y: &'a Coordinate, mapping: &'a Array },
}

/// The positions that each of `indices` takes from its axis.
pub fn picks_of(indices: Vec<Index>, shape: &[u64]) -> Result<Vec<Pick>> {
    let Picks::Outer(picks) = Selection::outer(indices).region(shape)?.picks else {
        unreachable!("the selection is an outer product")
    };
    Ok(picks)
}

impl Array {
    pub(crate) fn domain(&self) -> Result<Domain> {
        let discover::Found { list, mapping, rivals } = discover::discover(self)?;
        let lines = list.iter().map(|_| OnceLock::new()).collect();
        Ok(Domain {
            array: self.clone(),
            dims: self.dims()?,
            list,
            mapping,
            rivals,
            lines,
            places: Mutex::default(),
        })
    }
}

impl Domain {
    /// Those of dimensions, auxiliary ones and scalars.
    pub fn coordinates(&self) -> &[Coordinate] {
        &self.list
    }

    pub fn time(&self) -> Option<&Coordinate> {
        self.with_role(Role::Time)
    }

    pub fn with_role(&self, role: Role) -> Option<&Coordinate> {
        self.position_of(role).map(|line| &self.list[line])
    }

    /// The array whose attributes describe the projection of this array's axes.
    pub fn grid_mapping(&self) -> Option<&Array> {
        self.mapping.as_ref()
    }

    /// Latitudes and longitudes come before a map, where an array has both.
    pub fn horizontal(&self) -> Option<Horizontal<'_>> {
        match self.with_role(Role::Latitude).zip(self.with_role(Role::Longitude)) {
            Some((lat, lon)) if lat.axes == lon.axes && !lat.axes.is_empty() => {
                Some(Horizontal::Cells { lat, lon })
            }
            Some((lat, lon)) if lat.axes.len() <= 1 && lon.axes.len() <= 1 => {
                // A scalar place beside a map is that of the satellite, or of the map's middle.
                let map = self.map().filter(|_| lat.axes.is_empty() && lon.axes.is_empty());
                map.or(Some(Horizontal::Rectilinear { lat, lon }))
            }
            _ => self.map(),
        }
    }

    /// The array's axes that a place on the globe chooses along.
    pub fn place_axes(&self) -> Vec<usize> {
        match self.horizontal() {
            Some(Horizontal::Cells { lat, .. }) => lat.axes[lat.axes.len().saturating_sub(2)..].to_vec(),
            Some(Horizontal::Rectilinear { lat: y, lon: x } | Horizontal::Map { x, y, .. }) => {
                [&y.axes[..], &x.axes].concat()
            }
            None => Vec::new(),
        }
    }

    /// The array's map, whether or not it has latitudes and longitudes too.
    pub fn map(&self) -> Option<Horizontal<'_>> {
        let along = |role| self.with_role(role).filter(|found| found.axes.len() == 1);
        Some(Horizontal::Map {
            x: along(Role::Easting)?,
            y: along(Role::Northing)?,
            mapping: self.mapping.as_ref()?,
        })
    }

    /// The projection of [`Self::map`]. What it assumes is announced.
    pub fn projection(&self) -> Result<Projection> {
        let Some(Horizontal::Map { x, y, mapping }) = self.map() else { return Err(self.has_no_places()?) };
        let units = |axis: &Coordinate| attributes::needed_text(&axis.array.attributes()?, "units");
        let (units, of_y, attributes) = (units(x)?, units(y)?, mapping.attributes()?);
        let is_angle = |units: &Option<String>| units.as_ref().is_some_and(|units| units.starts_with("deg"));
        ensure!(
            units == of_y || of_y.is_none() || is_angle(&units) && is_angle(&of_y),
            Unsupported,
            "the x and y coordinates of its map have different units"
        );
        let projection = Projection::new(&attributes, self.numbers(Role::Easting)?, units.as_deref());
        let projection = projection.map_err(|error| error.at(mapping.name()))?;
        projection.announce(mapping.path());
        Ok(projection)
    }

    /// Why places cannot be found.
    fn has_no_places(&self) -> Result<crate::Error> {
        if let Some(doubt) = self.doubt_about(Role::Latitude).or_else(|| self.doubt_about(Role::Longitude)) {
            return Ok(doubt);
        }
        let Some(mapping) = &self.mapping else {
            return Ok(error!(
                Selection,
                "it has neither a latitude and a longitude, nor x and y coordinates on its map"
            ));
        };
        let name = attributes::text(&mapping.attributes()?, "grid_mapping_name").unwrap_or_default();
        Ok(error!(Selection, "it has no x and y coordinates on its map, whose projection is {name:?}"))
    }

    /// The error for a role that several arrays might have.
    pub fn doubt_about(&self, role: Role) -> Option<crate::Error> {
        let ((_, paths), name) = (self.rivals.iter().find(|(known, _)| *known == role)?, role.name());
        Some(error!(
            Name,
            "each of {paths:?} might be its {name}: choose with coordinates= or --coordinate {name}=ARRAY"
        ))
    }

    /// The user's word counts first. A scalar, such as a satellite's own place, and the start of a forecast
    /// give way to others, unless that start is a dimension.
    fn position_of(&self, role: Role) -> Option<usize> {
        let rivals = self.list.iter().enumerate().filter(|(_, known)| known.role == Some(role));
        let rank = |known: &Coordinate| match self.array.is_stated(&known.array) || known.is_dimension {
            true => (false, false),
            false => (known.is_forecast_start, known.axes.is_empty()),
        };
        rivals.min_by_key(|(_, known)| rank(known)).map(|(position, _)| position)
    }

    fn line(&self, position: usize) -> Result<&Line> {
        get_or_try_init(&self.lines[position], || Line::load(&self.list[position]))
    }

    fn numbers(&self, role: Role) -> Result<&Axis> {
        let line = self.position_of(role).map(|position| self.line(position)).transpose()?;
        line.and_then(Line::numbers).ok_or_else(|| error!(Selection, "its {} is not numbers", role.name()))
    }
}
