//! Regions, and the exact part of each cell of a grid that they cover.

mod geojson;
mod overlap;
mod ring;

use std::sync::Arc;

pub use self::geojson::{Region, parse};
use self::overlap::Grid;
use self::ring::Ring;
use super::fold::{Cover, Run};
use super::listed;
use crate::domain::{Cells, Factor};
use crate::{Result, runtime};

/// Less of a cell, or of a region that is smaller, is only the rounding of an edge that both share.
const SLIVER: f64 = 1e-6;
/// Shares of this size may come from following curved edges with straight ones.
const ROUGH: f64 = 1e-3;

/// What some regions cover of one grid.
pub struct Coverage {
    pub cover: Arc<Cover>,
    /// For each cell of the cover, the share that its region takes.
    shares: Vec<f64>,
    /// The share of each region that lies on the grid.
    pub reached: Vec<f64>,
}

impl Coverage {
    /// `source` is what notes call the regions.
    pub fn of(regions: &[Region], cells: &Cells, source: &str) -> Result<Self> {
        let grid = Grid::of(cells)?;
        let taken = runtime::map(regions.len(), |n| {
            take(&regions[n].rings, &grid)
                .map_err(|error| error.at(format_args!("the region {:?}", regions[n].name)))
        })?;
        let (columns, mut runs, mut shares) = (cells.columns(), Vec::new(), Vec::new());
        for (region, (cells, _)) in (0..).zip(&taken) {
            for run in cells.chunk_by(|a, b| a.0 + 1 == b.0 && !b.0.is_multiple_of(columns)) {
                let (row, start) = ((run[0].0 / columns) as u64, (run[0].0 % columns) as u64);
                runs.push(Run { region, row, columns: start..start + run.len() as u64, first: shares.len() });
                shares.extend(run.iter().map(|(_, share)| share));
            }
        }
        let reached: Vec<f64> = taken.into_iter().map(|(_, reached)| reached).collect();
        let named = |is_wanted: fn(f64) -> bool| {
            let wanted = regions.iter().zip(&reached).filter(|(_, share)| is_wanted(**share));
            listed(wanted.map(|(region, _)| format!("{:?}", region.name)))
        };
        if let Some(names) = named(|share| share == 0.0) {
            ensure!(!runs.is_empty(), Invalid, "every region lies off the grid: {names}");
            note!(source, "the results are missing for what lies off the grid: {names}");
        }
        if let Some(names) = named(|share| 0.0 < share && share < 1.0) {
            note!(source, "the grid covers only a part of {names}; min_valid makes such results missing");
        }
        let cover = Cover::new(cells.axes.clone(), regions.len() as u64, runs);
        Ok(Self { cover: Arc::new(cover), shares, reached })
    }

    /// The share of each cell of the cover, times factors that run along its axes.
    pub fn weights(&self, factors: &[Factor]) -> Vec<f64> {
        let (mut weights, columns_axis) = (self.shares.clone(), self.cover.columns_axis());
        for run in &self.cover.runs {
            for (weight, column) in weights[run.first..].iter_mut().zip(run.columns.clone()) {
                let position = |axis| match axis {
                    _ if axis == columns_axis => column,
                    _ if Some(axis) == self.cover.rows_axis() => run.row,
                    _ => 0,
                };
                *weight *= factors.iter().map(|factor| factor.at(position)).product::<f64>();
            }
        }
        weights
    }
}

/// The cells that a region takes with its share of each, and the share of it that they hold.
fn take(rings: &[Ring], grid: &Grid) -> Result<(Vec<(usize, f64)>, f64)> {
    let invalid =
        || error!(Invalid, "the polygon is invalid, since its parts overlap or a hole lies outside it");
    let whole: f64 = rings.iter().map(Ring::area).sum();
    let mut overlaps = grid.overlaps(rings);
    overlaps.sort_by_key(|overlap| overlap.cell);
    let (mut cells, mut on_grid) = (Vec::new(), 0.0);
    for same in overlaps.chunk_by(|a, b| a.cell == b.cell) {
        let (area, of_cell) = (same.iter().map(|overlap| overlap.area).sum::<f64>(), same[0].of_cell);
        if whole <= 0.0 || area < -ROUGH * of_cell.min(whole) || area > (1.0 + ROUGH) * of_cell {
            return Err(invalid());
        }
        if area > SLIVER * of_cell.min(whole) {
            cells.push((same[0].cell, if area > (1.0 - SLIVER) * of_cell { 1.0 } else { area / of_cell }));
            on_grid += area / whole;
        }
    }
    Ok((cells, if on_grid > 1.0 - ROUGH { 1.0 } else { on_grid }))
}
