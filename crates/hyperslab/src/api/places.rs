//! Latitude and longitude on grids whose axes follow neither: swaths, curvilinear grids, stations
//! and map projections.

use super::coordinates::{Coordinates, Line};
use super::query::Wanted;
use super::related::Coordinate;
use crate::Result;
use crate::cf::{Area, Axis, Mesh, Place, Projection, Role, attributes, typed};
use crate::model::{DataType, Index, Number, Selection, Values};

pub(super) struct Places {
    /// The axes of the array that are searched: rows and columns, or stations.
    axes: Vec<usize>,
    grid: Grid,
}

enum Grid {
    Cells {
        latitudes: Values,
        longitudes: Values,
        columns: Option<usize>,
    },
    /// With the positions of x and y among the coordinates.
    Map(Projection, [usize; 2]),
}

impl Places {
    pub fn load(coordinates: &Coordinates) -> Result<Self> {
        let list = &coordinates.list;
        if let Some([lat, lon]) = coordinates.mesh() {
            let axes = list[lat].axes[list[lat].axes.len().saturating_sub(2)..].to_vec();
            let columns = axes.get(1).map(|&axis| coordinates.array.shape()[axis] as usize);
            let grid =
                Grid::Cells { latitudes: degrees(&list[lat])?, longitudes: degrees(&list[lon])?, columns };
            return Ok(Self { axes, grid });
        }
        let along = |role| coordinates.with_role(role).filter(|&line| list[line].axes.len() == 1);
        let Some(mapping) = coordinates.array.grid_mapping()? else {
            bail!(Selection, "it has neither a latitude and a longitude, nor x and y coordinates on its map")
        };
        let (Some(x), Some(y)) = (along(Role::Easting), along(Role::Northing)) else {
            let name = attributes::text(&mapping.attributes()?, "grid_mapping_name").unwrap_or_default();
            bail!(Selection, "it has no x and y coordinates on its map, whose projection is {name:?}")
        };
        let units = attributes::text(&list[x].array.attributes()?, "units");
        let projection =
            Projection::new(&mapping.attributes()?, map_axes(coordinates, [x, y])?[0], units.as_deref())?;
        Ok(Self { axes: vec![list[y].axes[0], list[x].axes[0]], grid: Grid::Map(projection, [x, y]) })
    }

    /// The axes and their indices, for what is wanted of latitude and of longitude.
    pub fn find(
        &self,
        coordinates: &Coordinates,
        wanted: [Option<&Wanted>; 2],
    ) -> Result<Vec<(usize, Index)>> {
        let indices = match wanted {
            [Some(Wanted::One(lat)), Some(Wanted::One(lon))] => {
                let place = Place { lat: angle(lat, Role::Latitude)?, lon: angle(lon, Role::Longitude)? };
                let cell = if place.is_valid() { self.nearest(coordinates, place)? } else { None };
                let cell =
                    cell.ok_or_else(|| error!(Selection, "latitude {lat}, longitude {lon} is off the grid"))?;
                cell.into_iter().map(Index::At).collect()
            }
            [lat, lon] => {
                let (lat, lon) = (span(lat, Role::Latitude, 90.0)?, span(lon, Role::Longitude, 180.0)?);
                self.within(coordinates, &Area::new(lat, lon))?.ok_or_else(|| {
                    error!(
                        Selection,
                        "no cell lies in latitudes {}..{} and longitudes {}..{}",
                        lat[0],
                        lat[1],
                        lon[0],
                        lon[1]
                    )
                })?
            }
        };
        Ok(self.axes.iter().copied().zip(indices).collect())
    }

    fn nearest(&self, coordinates: &Coordinates, place: Place) -> Result<Option<Vec<i64>>> {
        Ok(match &self.grid {
            Grid::Cells { latitudes, longitudes, columns } => {
                let cell = mesh(latitudes, longitudes, *columns).nearest(place).map(|cell| cell as i64);
                cell.map(|cell| {
                    columns.map_or(vec![cell], |columns| vec![cell / columns as i64, cell % columns as i64])
                })
            }
            Grid::Map(projection, lines) => {
                let [columns, rows] = map_axes(coordinates, *lines)?;
                let cell = |[x, y]: [f64; 2]| {
                    Some(vec![rows.nearest(Number::Float(y))?, columns.nearest(Number::Float(x))?])
                };
                projection.forward(place).and_then(cell)
            }
        })
    }

    fn within(&self, coordinates: &Coordinates, area: &Area) -> Result<Option<Vec<Index>>> {
        match &self.grid {
            Grid::Cells { latitudes, longitudes, columns } => {
                mesh(latitudes, longitudes, *columns).within(area)
            }
            Grid::Map(projection, lines) => projection.window(area, map_axes(coordinates, *lines)?),
        }
    }
}

fn mesh<'a>(latitudes: &'a Values, longitudes: &'a Values, columns: Option<usize>) -> Mesh<'a> {
    let numbers = |values: &'a Values| values.as_slice().unwrap_or_default();
    Mesh { latitudes: numbers(latitudes), longitudes: numbers(longitudes), columns }
}

fn map_axes(coordinates: &Coordinates, [x, y]: [usize; 2]) -> Result<[&Axis; 2]> {
    match (coordinates.line(x)?, coordinates.line(y)?) {
        (Line::Numbers(x), Line::Numbers(y)) => Ok([x, y]),
        _ => bail!(Selection, "the x and y coordinates of its map are not numbers"),
    }
}

/// Some models repeat their grid at every time step. One that moves has no single answer.
fn degrees(coordinate: &Coordinate) -> Result<Values> {
    let (decoded, shape) = (coordinate.array.decoded()?, coordinate.array.shape());
    let leading = shape.len().saturating_sub(2);
    let plane = |position| decoded.read_labels(&Selection::new(vec![Index::At(position); leading]));
    let first = plane(0)?;
    let is_fixed = leading == 0 || first.bytes() == plane(-1)?.bytes();
    ensure!(
        is_fixed,
        Unsupported,
        "places cannot be found on a grid that moves, as {} does",
        coordinate.array.name()
    );
    coordinate.in_degrees(first)?.cast(&DataType::Float64)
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
