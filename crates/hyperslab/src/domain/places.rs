//! Latitude and longitude on grids whose axes follow neither: swaths, curvilinear grids, stations
//! and map projections.

use std::sync::Arc;

use super::query::Wanted;
use super::related::group_of;
use super::{Coordinate, Domain, Horizontal, Kind};
use crate::cf::{Area, Mesh, Place, Projection, Role, typed};
use crate::model::{DataType, Index, Number, Selection, Values};
use crate::runtime::lock;
use crate::{Decoded, Result};

/// A station within this many kilometres of a place is at it.
const SAME_STATION: f64 = 1.0;

pub struct Places {
    /// The axes of the array that are searched: rows and columns, or stations.
    axes: Vec<usize>,
    /// What was chosen of the axes, such as time, that the coordinates have before those.
    steps: Vec<Index>,
    grid: Grid,
    /// If the cells are stations, how else one is chosen.
    of_stations: Option<String>,
}

enum Grid {
    /// With the bounds of latitude and longitude, if they are the cells' corners.
    Cells(Mesh, Option<Box<[Decoded; 2]>>),
    Map(Box<Projection>),
}

impl Domain {
    /// The axes and their indices, for what is wanted of latitude and of longitude. `chosen` has the
    /// indices of other axes.
    pub(super) fn find_place(
        &self,
        wanted: [Option<&Wanted>; 2],
        chosen: &[(usize, Index)],
    ) -> Result<Vec<(usize, Index)>> {
        let places = self.places(chosen)?;
        let indices = match wanted {
            [Some(Wanted::One(lat)), Some(Wanted::One(lon))] => {
                let place = Place { lat: angle(lat, Role::Latitude)?, lon: angle(lon, Role::Longitude)? };
                let cell = if place.is_valid() { self.cell_at(&places, place)? } else { None };
                let cell =
                    cell.ok_or_else(|| error!(Selection, "latitude {lat}, longitude {lon} is off the grid"))?;
                cell.into_iter().map(Index::At).collect()
            }
            [lat, lon] => {
                let (lat, lon) = (span(lat, Role::Latitude, 90.0)?, span(lon, Role::Longitude, 180.0)?);
                let area = Area::new(lat, lon);
                let window = match &places.grid {
                    Grid::Cells(mesh, _) => mesh.within(&area)?,
                    Grid::Map(map) => {
                        map.window(&area, [self.numbers(Role::Easting)?, self.numbers(Role::Northing)?])?
                    }
                };
                let ([south, north], [west, east]) = (lat, lon);
                window.ok_or_else(|| {
                    error!(
                        Selection,
                        "no cell lies in latitudes {south}..{north} and longitudes {west}..{east}"
                    )
                })?
            }
        };
        Ok(places.axes.iter().copied().zip(indices).collect())
    }

    fn places(&self, chosen: &[(usize, Index)]) -> Result<Arc<Places>> {
        let cells = match self.horizontal() {
            Some(Horizontal::Cells { lat, lon }) => Some([lat, lon]),
            _ => None,
        };
        let leading = cells.map_or(&[][..], |[lat, _]| &lat.axes[..lat.axes.len().saturating_sub(2)]);
        let step =
            |axis| chosen.iter().find(|(own, _)| own == axis).map_or((..).into(), |(_, index)| index.clone());
        let steps: Vec<Index> = leading.iter().map(step).collect();
        let known = lock(&self.places).clone().filter(|known| known.steps == steps);
        let places = match (known, cells) {
            (Some(known), _) => known,
            (None, Some(cells)) => {
                Arc::new(Places { of_stations: self.way_to_stations()?, ..load_cells(cells, steps)? })
            }
            (None, None) => {
                let grid = Grid::Map(Box::new(self.projection()?));
                Arc::new(Places { axes: self.place_axes(), steps, grid, of_stations: None })
            }
        };
        if let (Grid::Map(projection), Some(mapping)) = (&places.grid, &self.mapping) {
            projection.announce(mapping.path());
        }
        *lock(&self.places) = Some(places.clone());
        Ok(places)
    }

    /// Stations have names, or a dimension that says what they are. The cells of a mesh have neither.
    fn way_to_stations(&self) -> Result<Option<String>> {
        let [axis] = self.place_axes()[..] else { return Ok(None) };
        let is_name = |it: &&Coordinate| {
            it.kind == Kind::Identities && (!it.is_dimension || it.is_text()) && it.axes == [axis]
        };
        if let Some(names) = self.list.iter().find(is_name) {
            return Ok(Some(format!("{} selects one by name", names.array.name())));
        }
        let dimension = self.dims[axis].to_lowercase();
        let are_stations = ["station", "site", "prof"].iter().any(|word| dimension.contains(word))
            || !self.array.survey(group_of(self.array.path()))?.of_identities.is_empty();
        Ok(are_stations.then(|| "a range takes only those inside it".to_owned()))
    }

    fn cell_at(&self, places: &Places, place: Place) -> Result<Option<Vec<i64>>> {
        match &places.grid {
            Grid::Map(projection) => {
                let (columns, rows) = (self.numbers(Role::Easting)?, self.numbers(Role::Northing)?);
                let cell = |[x, y]: [f64; 2]| {
                    Some(vec![rows.nearest(Number::Float(y))?, columns.nearest(Number::Float(x))?])
                };
                Ok(projection.forward(place).and_then(cell))
            }
            Grid::Cells(mesh, Some(bounds)) => {
                let cell = mesh.holder(place, |cell| self.corners(bounds, mesh.positions(cell)))?;
                Ok(cell.map(|cell| mesh.positions(cell)))
            }
            Grid::Cells(mesh, None) => {
                let Some(cell) = mesh.nearest(place) else { return Ok(None) };
                let far = mesh.place(cell).map_or(0.0, |centre| centre.kilometres_to(place));
                if far > SAME_STATION
                    && let Some(remedy) = &places.of_stations
                {
                    let Place { lat, lon } = place;
                    note!(
                        self.array.path(),
                        "the station nearest to {lat}, {lon} is {far:.0} km away; {remedy}"
                    );
                }
                Ok(Some(mesh.positions(cell)))
            }
        }
    }

    fn corners(&self, bounds: &[Decoded; 2], positions: Vec<i64>) -> Result<Vec<Place>> {
        let cell = Selection::new(positions.into_iter().map(Index::At));
        let read = |role, bounds: &Decoded| {
            let corners = bounds.read_values(&cell)?;
            floats(&self.with_role(role).map_or(Ok(corners.clone()), |own| own.in_degrees(corners))?)
        };
        let (latitudes, longitudes) = (read(Role::Latitude, &bounds[0])?, read(Role::Longitude, &bounds[1])?);
        Ok(latitudes.into_iter().zip(longitudes).map(|(lat, lon)| Place { lat, lon }).collect())
    }
}

fn load_cells([lat, lon]: [&Coordinate; 2], steps: Vec<Index>) -> Result<Places> {
    let (axes, shape) = (lat.axes[steps.len()..].to_vec(), lat.array.shape());
    let columns = shape.get(steps.len() + 1).map(|&length| length as usize);
    let mesh = Mesh::new(degrees(lat, &steps)?, degrees(lon, &steps)?, columns);
    let corners = |coordinate: &Coordinate| {
        let has_corners = |bounds: &crate::Array| {
            bounds
                .shape()
                .split_last()
                .is_some_and(|(&count, cells)| count >= 3 && cells == shape && steps.is_empty())
        };
        coordinate.bounds()?.filter(has_corners).map(|bounds| bounds.decoded_quietly()).transpose()
    };
    let corners = corners(lat)?.zip(corners(lon)?).map(<[_; 2]>::from);
    Ok(Places { axes, steps, grid: Grid::Cells(mesh, corners.map(Box::new)), of_stations: None })
}

/// Some models repeat their grid at every step. One that moves has an answer only for a single step.
pub(super) fn degrees(coordinate: &Coordinate, steps: &[Index]) -> Result<Vec<f64>> {
    let shape = coordinate.array.shape();
    let picks = super::picks_of(steps.to_vec(), &shape[..steps.len()])?;
    let plane = |nth: fn(u64) -> u64| {
        let at = picks.iter().map(|pick| Index::At(pick.nth(nth(pick.len())) as i64));
        coordinate.read(&Selection::new(at))
    };
    ensure!(
        picks.iter().all(|pick| pick.len() > 0),
        Selection,
        "no step of {} is selected",
        coordinate.array.name()
    );
    let first = plane(|_| 0)?;
    if picks.iter().any(|pick| pick.len() > 1) {
        // A nest may move away and come back, which its corner shows.
        let corner = steps.iter().cloned().chain([Index::At(0), Index::At(0)]);
        let track = floats(&coordinate.read(&Selection::outer(corner))?)?;
        ensure!(
            track.iter().all(|at| at.to_bits() == track[0].to_bits())
                && first.bytes() == plane(|count| count - 1)?.bytes(),
            Unsupported,
            "{} moves, so a place can be found for one step at a time",
            coordinate.array.name()
        );
    }
    floats(&first)
}

pub(super) fn floats(values: &Values) -> Result<Vec<f64>> {
    Ok(values.cast(&DataType::Float64)?.as_slice().unwrap_or_default().to_vec())
}

fn angle(text: &str, role: Role) -> Result<f64> {
    Ok(typed::number(text, Some(role))?.to_f64())
}

/// The ends of a range, which reach to `limit` where they are left open.
fn span(wanted: Option<&Wanted>, role: Role, limit: f64) -> Result<[f64; 2]> {
    let end = |text: &Option<String>, open| text.as_deref().map_or(Ok(open), |text| angle(text, role));
    match wanted {
        None => Ok([-limit, limit]),
        Some(Wanted::Range(from, to)) => {
            // A longitude past 180 shows that they are counted from 0 to 360.
            let is_from_zero = role == Role::Longitude && end(from, 0.0)?.max(end(to, 0.0)?) > limit;
            let shift = if is_from_zero { limit } else { 0.0 };
            Ok([end(from, shift - limit)?, end(to, shift + limit)?])
        }
        _ => bail!(
            Selection,
            "on this grid, latitude and longitude go together: give one value of each, or ranges"
        ),
    }
}
