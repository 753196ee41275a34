//! Selections by name: coordinate values as people type them, and positions along named dimensions.

use crate::cf::Role;
use crate::model::Index;

/// Which cells to take, by the names of coordinates and dimensions.
/// [`Coordinates::locate`](crate::Coordinates::locate) turns it into indices.
///
/// Values are text: `40.01`, `105.27W`, `2021-06` or `2021-06-03T12:00`. The names `lat`, `lon` and
/// `time` also find coordinates that a file calls otherwise, and places on a projected grid.
///
/// ```
/// use hyperslab::{ArrayOptions, DataType, Query, Selection};
///
/// # let folder = tempfile::tempdir().unwrap();
/// let dataset = hyperslab::create(folder.path().join("t.nc"))?;
/// let along = ArrayOptions::new().dims(["lon"]);
/// let lon = dataset.create_array("lon", &[4], DataType::Int16, &along)?;
/// lon.write(&Selection::all(), &[0i16, 90, 180, 270])?;
/// let t = dataset.create_array("t", &[4], DataType::Int16, &along)?;
/// t.write(&Selection::all(), &[10i16, 20, 30, 41])?;
/// t.set_attribute("scale_factor", 0.5f32)?;
///
/// let indices = t.coordinates()?.locate(&Query::new().at("lon", "105.27W"))?;
/// assert_eq!(*t.decoded()?.read::<f64>(&Selection::outer(indices))?, [20.5]);
/// # Ok::<(), hyperslab::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Query {
    pub(super) terms: Vec<Term>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Term {
    pub name: String,
    pub wanted: Wanted,
    /// It means a true latitude or longitude, whatever bears that name.
    pub role: Option<Role>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Wanted {
    One(String),
    Each(Vec<String>),
    Range(Option<String>, Option<String>),
    Positions(Index),
}

impl Query {
    /// Every cell.
    pub fn new() -> Self {
        Self::default()
    }

    /// The cell whose bounds hold the value, or else the nearest, and its axis is dropped. A partial date takes its whole period.
    pub fn at(self, coordinate: &str, value: impl ToString) -> Self {
        self.and(coordinate, Wanted::One(value.to_string()))
    }

    /// What [`Self::at`] takes for each value, in this order.
    pub fn each(self, coordinate: &str, values: impl IntoIterator<Item = impl ToString>) -> Self {
        self.and(coordinate, Wanted::Each(values.into_iter().map(|value| value.to_string()).collect()))
    }

    /// The cells between two values, both included. Longitudes run east from the first.
    pub fn range(self, coordinate: &str, from: Option<&str>, to: Option<&str>) -> Self {
        self.and(coordinate, Wanted::Range(from.map(str::to_owned), to.map(str::to_owned)))
    }

    /// The cells whose centres lie in a box of degrees, which may cross the date line. Where rows
    /// do not follow latitude, it is the smallest window that holds them.
    pub fn bbox(self, west: f64, south: f64, east: f64, north: f64) -> Self {
        let range = |from: f64, to: f64| Wanted::Range(Some(from.to_string()), Some(to.to_string()));
        self.on_globe([range(south, north), range(west, east)])
    }

    /// The cell that holds a place, in degrees north and east, whatever the grid's axes are called.
    pub fn place(self, latitude: f64, longitude: f64) -> Self {
        self.on_globe([latitude, longitude].map(|angle| Wanted::One(angle.to_string())))
    }

    /// Positions along a dimension.
    pub fn index(self, dimension: &str, index: impl Into<Index>) -> Self {
        self.and(dimension, Wanted::Positions(index.into()))
    }

    /// Whether it asks for a range of latitude or of longitude.
    pub(crate) fn has_box(&self) -> bool {
        let is_place =
            |term: &Term| matches!(Role::named(&term.name), Some(Role::Latitude | Role::Longitude));
        self.terms.iter().any(|term| is_place(term) && matches!(term.wanted, Wanted::Range(..)))
    }

    fn on_globe(mut self, [lat, lon]: [Wanted; 2]) -> Self {
        self.terms.push(Term { name: "latitude".to_owned(), wanted: lat, role: Some(Role::Latitude) });
        self.terms.push(Term { name: "longitude".to_owned(), wanted: lon, role: Some(Role::Longitude) });
        self
    }

    fn and(mut self, name: &str, wanted: Wanted) -> Self {
        self.terms.push(Term { name: name.trim().to_owned(), wanted, role: None });
        self
    }
}
