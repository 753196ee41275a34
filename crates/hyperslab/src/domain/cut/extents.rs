//! Attributes that say how far the data reaches. After a cut each is true, or left out with a note.

use super::{Cutter, Piece};
use crate::Result;
use crate::cf::{Role, attributes};
use crate::domain::coverage::GEO_TRANSFORM;
use crate::domain::{Coordinate, Kind};
use crate::model::{Attribute, Number, Pick, Selection, Values};

/// How the names start by which ACDD, ERDDAP, GHRSST, GeoZarr and WRF say where a grid lies.
#[rustfmt::skip]
const OF_THE_AREA: [&str; 21] = [
    "geospatial_lat_m", "geospatial_lon_m", "geospatial_bounds",
    "Northernmost_", "Southernmost_", "Easternmost_", "Westernmost_",
    "northernmost_", "southernmost_", "easternmost_", "westernmost_",
    "spatial:transform", "spatial:bbox", "spatial:shape", "proj:transform", "proj:bbox", "proj:shape",
    "CEN_LAT", "CEN_LON", "WEST-EAST_", "SOUTH-NORTH_",
];
/// xarray's old reader of rasters left this on arrays, and rioxarray still goes by it.
const TRANSFORM: &str = "transform";
const ACTUAL_RANGE: &str = "actual_range";

impl Cutter {
    /// Gives the starts of the names of the groups' attributes that no longer hold.
    pub(super) fn restate_extents(&mut self) -> Result<Vec<&'static str>> {
        let mut outdated = Vec::new();
        for number in 0..self.pieces.len() {
            let piece = &self.pieces[number];
            for coordinate in piece.domain.coordinates() {
                if coordinate.axes.iter().any(|&axis| self.is_cut(&piece.dims[axis])) {
                    outdated.extend(attributes_about(coordinate));
                }
            }
            if piece.has(ACTUAL_RANGE) && piece.dims.iter().any(|dim| self.is_cut(dim)) {
                let range = self.actual_range(piece)?;
                self.restate(number, ACTUAL_RANGE, range);
            }
            if self.pieces[number].has(GEO_TRANSFORM) {
                self.restate_geo_transform(number)?;
            }
        }
        outdated.sort_unstable();
        outdated.dedup();
        if outdated.contains(&OF_THE_AREA[0]) {
            for piece in 0..self.pieces.len() {
                let is_untrue = |(name, value): &(&str, Result<&Attribute>)| {
                    OF_THE_AREA.iter().any(|start| name.starts_with(start))
                        || *name == TRANSFORM && value.as_ref().is_ok_and(|value| value.text().is_none())
                };
                let untrue =
                    self.pieces[piece].attributes.iter().filter(is_untrue).map(|(name, _)| name.to_owned());
                Vec::from_iter(untrue).iter().for_each(|name| self.restate(piece, name, None));
            }
        }
        Ok(outdated)
    }

    fn restate(&mut self, piece: usize, name: &str, value: Option<Attribute>) {
        let piece = &mut self.pieces[piece];
        if let Some(value) = value {
            return piece.amend_attributes().set(name, value);
        }
        note!(piece.array.path(), "the attribute {name:?} is not true of the cut, and is left out");
        piece.amend_attributes().retain(|other| other != name);
    }

    /// That of a coordinate, whose values are few. Other arrays would have to be read twice.
    fn actual_range(&self, piece: &Piece) -> Result<Option<Attribute>> {
        let is_coordinate = matches!(&piece.dims[..], [dim] if dim.name == piece.array.name());
        let stated = piece.attributes.get(ACTUAL_RANGE).ok().flatten().and_then(Attribute::values);
        let Some(stated) = stated.filter(|_| is_coordinate) else { return Ok(None) };
        let stored = piece.values.clone().map_or_else(|| piece.array.read_values(&Selection::all()), Ok)?;
        let values = piece.array.number_rules(&piece.attributes)?.decode(stored)?;
        let kept = self.positions(&piece.dims[0]).into_iter().filter_map(|at| values.number(at as usize));
        let kept: Vec<f64> = kept.map(Number::to_f64).filter(|value| !value.is_nan()).collect();
        let ends = [f64::min, f64::max].map(|better| kept.iter().copied().reduce(better));
        let [Some(least), Some(greatest)] = ends else { return Ok(None) };
        let range = Values::new(&[2], &[least, greatest])?.cast(stated.dtype());
        Ok(range.ok().filter(|range| range.number(0).is_some()).map(Attribute::from))
    }

    /// GDAL trusts this attribute of a grid mapping over the coordinates.
    fn restate_geo_transform(&mut self, mapping: usize) -> Result<()> {
        let path = self.pieces[mapping].array.path();
        let uses_it = |piece: &&Piece| piece.domain.grid_mapping().is_some_and(|own| own.path() == path);
        let is_cut = |piece: &&Piece| match piece.domain.place_axes() {
            axes if axes.is_empty() => piece.dims.iter().rev().take(2).any(|dim| self.is_cut(dim)),
            axes => axes.iter().any(|&axis| self.is_cut(&piece.dims[axis])),
        };
        // rioxarray finds a mapping by its usual name, where no array points to it.
        let is_unused = !self.pieces.iter().any(|piece| piece.array.path() != path && uses_it(&piece));
        let may_use_it = |piece: &&Piece| {
            uses_it(piece)
                || is_unused
                    && piece.dims.len() >= 2
                    && piece.domain.coordinates().iter().filter(|it| it.is_dimension).count() >= 2
        };
        let Some(piece) = self.pieces.iter().filter(may_use_it).find(is_cut) else { return Ok(()) };
        let stated =
            self.pieces[mapping].attributes.get(GEO_TRANSFORM).ok().flatten().and_then(attributes::numbers);
        let stated: Vec<f64> = stated.unwrap_or_default().into_iter().map(Number::to_f64).collect();
        let mut restated = None;
        if let [x, width, 0.0, y, 0.0, height] = stated[..]
            && let Some([x, width]) = self.edge_and_step(piece, [Role::Easting, Role::Longitude], x, width)?
            && let Some([y, height]) =
                self.edge_and_step(piece, [Role::Northing, Role::Latitude], y, height)?
        {
            restated = Some(format!("{x} {width} 0 {y} 0 {height}").as_str().into());
        }
        self.restate(mapping, GEO_TRANSFORM, restated);
        Ok(())
    }

    /// The first edge and the step of an axis after the cut, if it is still even.
    fn edge_and_step(
        &self,
        piece: &Piece,
        roles: [Role; 2],
        edge: f64,
        step: f64,
    ) -> Result<Option<[f64; 2]>> {
        let mut along = roles.into_iter().filter_map(|role| piece.domain.with_role(role));
        let Some(coordinate) = along.find(|found| found.axes.len() == 1) else { return Ok(None) };
        let dim = &piece.dims[coordinate.axes[0]];
        let Pick::Steps { start, step: stride @ 1.., count: count @ 1.. } = self.pick(dim) else {
            return Ok(None);
        };
        let values = coordinate.read(&Selection::all())?;
        let [first, last] =
            [0, values.len() - 1].map(|at| values.number(at).map_or(f64::NAN, Number::to_f64));
        // GDAL stores rows from the south, and still counts them from the north.
        let is_reversed = (last - first) * step < 0.0;
        let skipped =
            if is_reversed { dim.length - 1 - (start + (count - 1) * stride as u64) } else { start };
        Ok(Some([edge + step * (skipped as f64 - (stride - 1) as f64 / 2.0), step * stride as f64]))
    }
}

fn attributes_about(coordinate: &Coordinate) -> &'static [&'static str] {
    match coordinate.role {
        Some(Role::Time) => &["time_coverage_start", "time_coverage_end", "time_coverage_duration"],
        Some(_) => &OF_THE_AREA,
        None if coordinate.kind == Kind::Levels => &["geospatial_vertical_m"],
        None => &[],
    }
}
