//! The outlines of the cells of a horizontal grid.

use super::intervals::{Interval, Measure, around};
use super::picked;
use super::sphere::{self, Vector};
use crate::cf::{Place, Projection, Role, attributes};
use crate::domain::places::{degrees, floats};
use crate::domain::{Coordinate, Domain, Horizontal};
use crate::model::{Index, Pick, Region, Selection};
use crate::{Array, Result};

/// The chosen cells of a grid, in C order.
pub struct Cells {
    /// One or two, ascending.
    pub axes: Vec<usize>,
    pub lengths: Vec<u64>,
    pub shapes: Shapes,
}

pub enum Shapes {
    /// Between parallels and meridians, in degrees.
    Boxes {
        lat: Vec<Interval>,
        lon: Vec<Interval>,
        is_lat_first: bool,
    },
    Polygons(Corners),
}

/// The corners of the cell at a row and a column, in either direction. One without a place has none.
/// Where there is one axis, the row is zero.
type Corners = Box<dyn Fn([usize; 2]) -> Vec<Vector> + Send + Sync>;

impl Cells {
    pub fn len(&self) -> usize {
        self.lengths.iter().product::<u64>() as usize
    }

    pub fn columns(&self) -> usize {
        self.lengths[self.lengths.len() - 1] as usize
    }

    /// The corners of a polygon, counter-clockwise, and its area on the unit sphere.
    pub fn polygon(&self, cell: usize) -> (Vec<Vector>, f64) {
        let Shapes::Polygons(corners) = &self.shapes else { return (Vec::new(), 0.0) };
        let mut corners = corners([cell / self.columns(), cell % self.columns()]);
        let area = sphere::area(&corners);
        if area < 0.0 {
            corners.reverse();
        }
        if area.is_nan() { (Vec::new(), 0.0) } else { (corners, area.abs()) }
    }

    /// From corners whose rows and columns run along `axes`, in whichever order.
    fn of_polygons(axes: &[usize], picks: &[Pick], corners: Corners) -> Self {
        let corners: Corners =
            if axes.is_sorted() { corners } else { Box::new(move |[a, b]: [usize; 2]| corners([b, a])) };
        Self::along(axes, picks, Shapes::Polygons(corners))
    }

    fn along(axes: &[usize], picks: &[Pick], shapes: Shapes) -> Self {
        let mut axes = axes.to_vec();
        axes.sort_unstable();
        Self { lengths: axes.iter().map(|&axis| picks[axis].len()).collect(), axes, shapes }
    }
}

impl Domain {
    /// By their bounds, else by the map, else by the places of their neighbours.
    pub fn cells(&self, picks: &[Pick]) -> Result<Option<Cells>> {
        let (lat, lon) = match self.horizontal() {
            Some(Horizontal::Rectilinear { lat, lon }) => return boxes([lat, lon], picks),
            Some(Horizontal::Cells { lat, lon }) => (lat, lon),
            Some(Horizontal::Map { .. }) => return self.cells_of_map(picks),
            None => return self.faces(picks),
        };
        if let Some(cells) =
            by_corners([lat, lon], picks)?.map_or_else(|| self.faces(picks), |it| Ok(Some(it)))?
        {
            return Ok(Some(cells));
        }
        if self.map().is_some() && self.projection().is_ok() {
            return self.cells_of_map(picks);
        }
        let (leading, axes) = lat.axes.split_at(lat.axes.len().saturating_sub(2));
        let positions = |&axis: &usize| (0..picks[axis].len()).map(move |n| picks[axis].nth(n) as i64);
        let steps: Vec<Index> = leading.iter().map(|axis| Index::List(positions(axis).collect())).collect();
        let places =
            degrees(lat, &steps)?.into_iter().zip(degrees(lon, &steps)?).map(|(lat, lon)| Place { lat, lon });
        let shape = self.array.shape();
        let corners = match *axes {
            [rows, columns] if shape[rows] > 1 && shape[columns] > 1 => {
                note!(
                    lat.array.path(),
                    "the cells have no bounds, so their corners are estimated from their neighbours; \
                     weights= names an array of their areas"
                );
                Some(between_centres(
                    places.collect(),
                    shape[columns] as usize,
                    [&picks[rows], &picks[columns]],
                ))
            }
            [axis] => of_reduced_grid(&places.collect::<Vec<_>>(), &picks[axis]),
            _ => None,
        };
        Ok(corners.map(|corners| Cells::of_polygons(axes, picks, corners)))
    }

    /// Whether the axes of the map are angles about a displaced pole.
    pub(super) fn is_rotated(&self) -> Result<bool> {
        self.mapping.as_ref().map_or(Ok(false), |mapping| Projection::is_rotated(&mapping.attributes()?))
    }

    fn cells_of_map(&self, picks: &[Pick]) -> Result<Option<Cells>> {
        let Some(Horizontal::Map { x, y, .. }) = self.map() else { return Ok(None) };
        let (projection, is_rotated) = (self.projection()?, self.is_rotated()?);
        let chosen = |axis: &Coordinate| -> Result<_> {
            Ok(axis.intervals(Measure::of(axis, is_rotated))?.map(|all| picked(&all, &picks[axis.axes[0]])))
        };
        let Some((xs, ys)) = chosen(x)?.zip(chosen(y)?) else { return Ok(None) };
        let corners = move |[row, column]: [usize; 2]| {
            let ([left, right], [low, high]) = (xs[column], ys[row]);
            let points = [[left, low], [right, low], [right, high], [left, high]];
            let corners: Option<_> =
                points.into_iter().map(|at| Some(projection.inverse(at)?.vector())).collect();
            corners.unwrap_or_default()
        };
        Ok(Some(Cells::of_polygons(&[y.axes[0], x.axes[0]], picks, Box::new(corners))))
    }

    /// The faces of a UGRID mesh, if the array lies on them, with the table of their nodes.
    pub(super) fn face_table(&self) -> Result<Option<(usize, Array, Array)>> {
        let own = self.array.attributes()?;
        let on_faces = attributes::text(&own, "location").is_some_and(|location| location == "face");
        let Some(mesh) = self.array.named_by(&own, "mesh")?.pop().filter(|_| on_faces) else {
            return Ok(None);
        };
        let Some(table) = mesh.named_by(&mesh.attributes()?, "face_node_connectivity")?.pop() else {
            return Ok(None);
        };
        let dims = table.dims()?;
        let axis = self.dims.iter().position(|dim| dims.len() == 2 && dims.contains(dim));
        Ok(axis.map(|axis| (axis, mesh, table)))
    }

    fn faces(&self, picks: &[Pick]) -> Result<Option<Cells>> {
        let Some((axis, mesh, table)) = self.face_table()? else { return Ok(None) };
        let nodes = mesh.named_by(&mesh.attributes()?, "node_coordinates")?;
        let nodes = nodes.into_iter().map(|array| Coordinate::new(array, Vec::new(), false));
        let nodes = nodes.collect::<Result<Vec<_>>>()?;
        let read = |role| {
            let found = nodes.iter().find(|node| node.role == Some(role));
            found.map(|node| floats(&node.read(&Selection::all())?)).transpose()
        };
        let Some((lat, lon)) = read(Role::Latitude)?.zip(read(Role::Longitude)?) else { return Ok(None) };
        let first = table.attributes()?.get("start_index")?.and_then(|index| index.number()).unwrap_or(0.0);
        let (numbers, shape) =
            (floats(&table.decoded_quietly()?.read_values(&Selection::all())?)?, table.shape());
        // The table may have a row for each face, or a column.
        let (strides, count) = if table.dims()?[0] == self.dims[axis] {
            ([shape[1], 1], shape[1])
        } else {
            ([1, shape[1]], shape[0])
        };
        let pick = picks[axis].clone();
        let corners = move |[_, face]: [usize; 2]| {
            let node = |corner| {
                let number =
                    numbers.get((pick.nth(face as u64) * strides[0] + corner * strides[1]) as usize)? - first;
                let node = (number >= 0.0).then_some(number as usize)?;
                Some(Place { lat: *lat.get(node)?, lon: *lon.get(node)? }.vector())
            };
            (0..count).filter_map(node).collect()
        };
        Ok(Some(Cells::of_polygons(&[axis], picks, Box::new(corners))))
    }
}

fn boxes([lat, lon]: [&Coordinate; 2], picks: &[Pick]) -> Result<Option<Cells>> {
    let (&[rows], &[columns]) = (&lat.axes[..], &lon.axes[..]) else { return Ok(None) };
    let all = lat.intervals(Measure::Latitude)?.zip(lon.intervals(Measure::Longitude)?);
    Ok(all.map(|(lat, lon)| {
        let (lat, lon) = (picked(&lat, &picks[rows]), picked(&lon, &picks[columns]));
        Cells::along(&[rows, columns], picks, Shapes::Boxes { lat, lon, is_lat_first: rows < columns })
    }))
}

/// Cells with fewer corners than others repeat one, or leave the rest missing.
fn by_corners([lat, lon]: [&Coordinate; 2], picks: &[Pick]) -> Result<Option<Cells>> {
    let read = |coordinate: &Coordinate| -> Result<_> {
        let Some(bounds) = coordinate.bounds()?.filter(|_| lat.axes.len() <= 2) else { return Ok(None) };
        let shape = bounds.shape();
        let Some((&count, _)) =
            shape.split_last().filter(|(count, cells)| **count >= 3 && *cells == lat.array.shape())
        else {
            return Ok(None);
        };
        let chosen = lat.axes.iter().map(|&axis| picks[axis].clone()).chain([Pick::span(0, count)]);
        let corners = bounds.decoded_quietly()?.read_region(&Region::outer(chosen.collect()))?;
        Ok(Some((floats(&coordinate.in_degrees(corners)?)?, count as usize)))
    };
    let Some(((lats, count), (lons, _))) = read(lat)?.zip(read(lon)?).filter(|(a, b)| a.1 == b.1) else {
        return Ok(None);
    };
    let columns = picks[lat.axes[lat.axes.len() - 1]].len() as usize;
    let corners = move |[row, column]: [usize; 2]| {
        let first = (row * columns + column) * count;
        let places = (first..first + count).map(|corner| Place { lat: lats[corner], lon: lons[corner] });
        places.filter(|place| place.is_valid()).map(Place::vector).collect()
    };
    Ok(Some(Cells::of_polygons(&lat.axes, picks, Box::new(corners))))
}

/// Each corner lies amid four centres. Those past the edge of the grid mirror their neighbours.
fn between_centres(places: Vec<Place>, columns: usize, picks: [&Pick; 2]) -> Corners {
    fn extended(at: i64, count: usize, inside: impl Fn(usize) -> Vector) -> Vector {
        let edge = at.clamp(0, count as i64 - 1);
        let near = inside(edge as usize);
        if at == edge {
            near
        } else {
            sphere::minus(near.map(|part| 2.0 * part), inside((2 * edge - at) as usize))
        }
    }
    let vector = |place: Place| if place.is_valid() { place.vector() } else { [f64::NAN; 3] };
    let (centres, picks): (Vec<Vector>, _) =
        (places.into_iter().map(vector).collect(), picks.map(Pick::clone));
    Box::new(move |cell| {
        let [row, column] = [0, 1].map(|axis| picks[axis].nth(cell[axis] as u64) as i64);
        let centre = |down: i64, right: i64| {
            let in_row = |row| extended(column + right, columns, |column| centres[row * columns + column]);
            extended(row + down, centres.len() / columns, in_row)
        };
        let corner = |(y, x)| sphere::middle(&[centre(0, 0), centre(y, 0), centre(0, x), centre(y, x)]);
        [(-1, -1), (-1, 1), (1, 1), (1, -1)].map(corner).into()
    })
}

/// The cells of a list of places that is whole circles of latitude, each divided evenly.
fn of_reduced_grid(places: &[Place], pick: &Pick) -> Option<Corners> {
    let circles: Vec<&[Place]> = places.chunk_by(|a, b| a.lat == b.lat).collect();
    let latitudes: Vec<f64> = circles.iter().map(|circle| circle[0].lat).collect();
    let is_whole = |circle: &&[Place]| {
        let step = 360.0 / circle.len() as f64;
        let is_even =
            |pair: &[Place]| ((pair[1].lon - pair[0].lon).rem_euclid(360.0) - step).abs() < step / 20.0;
        circle.len() >= 3 && circle[0].is_valid() && circle.windows(2).all(is_even)
    };
    let is_ordered = latitudes.is_sorted() || latitudes.iter().rev().is_sorted();
    let bands =
        around(&latitudes, Measure::Latitude).filter(|_| is_ordered && circles.iter().all(is_whole))?;
    let cells = circles.iter().zip(bands).flat_map(|(circle, band)| {
        circle.iter().map(move |place| {
            (band.map(|lat| lat.clamp(-90.0, 90.0)), place.lon, 360.0 / circle.len() as f64)
        })
    });
    let cells = picked(&cells.collect::<Vec<_>>(), pick);
    Some(Box::new(move |[_, cell]| {
        // Great circles follow a parallel closely if they are short.
        let ([south, north], middle, width) = cells[cell];
        let parts = (2.0 * width).ceil() as u32;
        let along = |lat| {
            let lon = move |part| middle + width * (f64::from(part) / f64::from(parts) - 0.5);
            (0..=parts).map(move |part| Place { lat, lon: lon(part) }.vector())
        };
        along(south).chain(along(north).rev()).collect()
    }))
}
