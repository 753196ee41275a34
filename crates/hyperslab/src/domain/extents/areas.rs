//! The areas of the cells of a horizontal grid, and the thickness of levels.

use super::intervals::Measure;
use super::sphere::RADIUS;
use super::{Factor, picked};
use crate::cf::{Role, attributes};
use crate::domain::{Coordinate, Domain, Horizontal, Kind};
use crate::model::Pick;
use crate::{Array, Result, runtime};

/// How many cells a thread takes at a time.
const PART: usize = 1 << 12;

/// The area of a cell is the product of its factors.
#[derive(Clone)]
pub struct Areas {
    pub factors: Vec<Factor>,
    /// Otherwise only their ratios are known.
    pub are_square_metres: bool,
}

impl Domain {
    /// The axes that an area is taken over, ascending.
    pub fn horizontal_axes(&self) -> Result<Vec<usize>> {
        let mut axes: Vec<usize> = match self.horizontal() {
            // The places of a track or of drifting buoys run along time, which has extents of its own.
            Some(Horizontal::Cells { lat, .. }) => {
                let axes = &lat.axes[lat.axes.len().saturating_sub(2)..];
                let is_time = |time: &Coordinate| matches!(time.axes[..], [axis] if axes.contains(&axis) && (time.is_dimension || axes.len() == 1));
                if self.time().is_some_and(is_time) { Vec::new() } else { axes.into() }
            }
            Some(Horizontal::Map { x, y, .. }) => [&x.axes[..], &y.axes].concat(),
            _ => self.separate_axes()?.into_iter().map(|(line, ..)| line.axes[0]).collect(),
        };
        if axes.is_empty() && self.horizontal().is_none() {
            axes.extend(self.face_table()?.map(|(axis, ..)| axis));
        }
        if let Some(measure) = self.cell_measure()?.filter(|_| axes.is_empty()) {
            axes = self.array.axes_of(&measure)?.unwrap_or_default();
        }
        axes.sort_unstable();
        Ok(axes)
    }

    /// Whether an axis lists named stations, which stand for no area.
    pub fn has_stations(&self, axis: usize) -> Result<bool> {
        for names in self.list.iter().filter(|known| known.axes == [axis] && known.kind == Kind::Identities) {
            if names.is_text() || attributes::text(&names.array.attributes()?, "cf_role").is_some() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The array of areas that `cell_measures` names, if the dataset holds it.
    pub fn cell_measure(&self) -> Result<Option<Array>> {
        let text = attributes::needed_text(&self.array.attributes()?, "cell_measures")?.unwrap_or_default();
        let name = text.split_once("area:").and_then(|(_, rest)| rest.split_whitespace().next());
        name.map_or(Ok(None), |name| self.array.nearby(name))
    }

    /// From `cell_measures`, else from the bounds or corners, else from the grid.
    pub fn areas(&self, picks: &[Pick]) -> Result<Option<Areas>> {
        if let Some(measure) = self.cell_measure()?
            && let Some(mut factor) = self.weights(&measure, picks)?
        {
            let units = attributes::text(&measure.attributes()?, "units").unwrap_or_default();
            let length =
                units.strip_suffix('2').or(units.strip_suffix('²')).map(|it| it.trim_end_matches(['^', '*']));
            let metres = length.and_then(metres_in);
            factor.values = factor.values.iter().map(|area| area * metres.unwrap_or(1.0).powi(2)).collect();
            return Ok(Some(Areas { factors: vec![factor], are_square_metres: metres.is_some() }));
        }
        let lines = self.separate_axes()?;
        if !lines.is_empty() {
            let mut areas = Areas { factors: Vec::new(), are_square_metres: lines.len() == 2 };
            for (line, measure, metres) in lines {
                let Some(intervals) = line.intervals(measure)? else {
                    areas.are_square_metres = false;
                    continue;
                };
                let chosen = picked(&intervals, &picks[line.axes[0]]);
                areas
                    .factors
                    .push(Factor::line(line.axes[0], chosen.iter().map(|&it| measure.width(it) * metres)));
            }
            return Ok(Some(areas));
        }
        let Some(cells) = self.cells(picks)? else { return Ok(None) };
        let parts = runtime::map(cells.len().div_ceil(PART), |part| {
            let numbers = part * PART..cells.len().min((part + 1) * PART);
            Ok(numbers.map(|cell| cells.polygon(cell).1 * RADIUS * RADIUS).collect::<Vec<_>>())
        })?;
        let factor = Factor {
            axes: cells.axes,
            lengths: cells.lengths,
            values: parts.into_iter().flatten().collect(),
        };
        let lost = factor.values.iter().filter(|&&area| area == 0.0).count();
        if lost == factor.values.len() {
            return Ok(None);
        } else if lost > 0 {
            note!(
                self.array.path(),
                "{lost} cells have no known area, and do not count; weights= gives them one"
            );
        }
        Ok(Some(Areas { factors: vec![factor], are_square_metres: true }))
    }

    /// The thickness of each level along an axis, if its coordinate has bounds, and their units.
    pub fn thicknesses(&self, axis: usize, pick: &Pick) -> Result<Option<(Factor, Option<String>)>> {
        let is_levels =
            |known: &&Coordinate| known.is_dimension && known.axes == [axis] && known.kind == Kind::Levels;
        let Some(levels) = self.list.iter().find(is_levels) else { return Ok(None) };
        let Some(intervals) = levels.stated_intervals(Measure::Length)? else { return Ok(None) };
        let factor =
            Factor::line(axis, picked(&intervals, pick).into_iter().map(|it| Measure::Length.width(it)));
        Ok(Some((factor, attributes::text(&levels.array.attributes()?, "units"))))
    }

    /// Where an area is the product of a width along each axis: their coordinates, and the metres in a
    /// unit of each width. So it is for latitude and longitude, rotated or not, and on a plane.
    fn separate_axes(&self) -> Result<Vec<(&Coordinate, Measure, f64)>> {
        let with = |roles: [Role; 2]| roles.into_iter().filter_map(|role| self.with_role(role));
        let lines: Vec<&Coordinate> = match (self.horizontal(), self.map()) {
            (_, Some(Horizontal::Map { x, y, .. })) if self.is_rotated()? => vec![y, x],
            (Some(Horizontal::Rectilinear { lat, lon }), _) => vec![lat, lon],
            (None, _) => with([Role::Latitude, Role::Longitude]).filter(|line| line.is_dimension).collect(),
            _ => return Ok(Vec::new()),
        };
        if !lines.is_empty() {
            let along_axes = lines.into_iter().filter(|line| line.axes.len() == 1);
            return Ok(along_axes.map(|line| (line, Measure::of(line, true), RADIUS)).collect());
        }
        let mut plane = Vec::new();
        for line in with([Role::Northing, Role::Easting]).filter(|line| line.is_dimension) {
            let metres = attributes::text(&line.array.attributes()?, "units").as_deref().and_then(metres_in);
            plane.extend(metres.map(|metres| (line, Measure::Length, metres)));
        }
        Ok(if plane.len() == 2 { plane } else { Vec::new() })
    }
}

fn metres_in(unit: &str) -> Option<f64> {
    match unit.trim().trim_end_matches('s') {
        "m" | "meter" | "metre" => Some(1.0),
        "km" | "kilometer" | "kilometre" => Some(1000.0),
        "cm" | "centimeter" | "centimetre" => Some(0.01),
        _ => None,
    }
}
