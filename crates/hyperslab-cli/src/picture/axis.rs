//! One side of a picture: where its cells lie along it.

use super::canvas::fitted;
use super::ticks::{Tick, evenly, round_dates, round_numbers};
use crate::cell::Cell;

pub struct PlotAxis {
    pub(super) title: String,
    cells: Vec<Cell>,
    /// They rise or fall throughout.
    pub(super) positions: Vec<f64>,
    /// Whether the positions are the cells' values. Text, and numbers in no order, are just counted.
    is_to_scale: bool,
}

impl PlotAxis {
    /// There must be a cell. Longitudes may pass the seam of their grid.
    pub fn new(title: String, cells: Vec<Cell>, is_longitude: bool) -> Self {
        let mut positions: Vec<f64> = cells.iter().map(|cell| cell.number().unwrap_or(f64::NAN)).collect();
        if is_longitude && let Some(seam) = positions.windows(2).position(|pair| pair[1] < pair[0] - 180.0) {
            let (west, east) = positions.split_at_mut(seam + 1);
            let (moved, turn) = if west[0] >= 180.0 { (west, -360.0) } else { (east, 360.0) };
            moved.iter_mut().for_each(|position| *position += turn);
        }
        let is_to_scale = positions.iter().all(|position| position.is_finite())
            && (positions.is_sorted_by(|a, b| a < b) || positions.is_sorted_by(|a, b| a > b));
        if !is_to_scale {
            positions = (0..cells.len()).map(|index| index as f64).collect();
        }
        Self { title, cells, positions, is_to_scale }
    }

    /// The outer edges of the first and the last cell, the lesser first.
    pub(super) fn edges(&self) -> [f64; 2] {
        let edge = |end: usize, inner: usize| match self.positions.get(inner) {
            Some(next) => self.positions[end] + (self.positions[end] - next) / 2.0,
            None => self.positions[end] + if inner == 1 { -0.5 } else { 0.5 },
        };
        let last = self.positions.len() - 1;
        let (one, other) = (edge(0, 1), edge(last, last.wrapping_sub(1)));
        [one.min(other), one.max(other)]
    }

    pub(super) fn nearest(&self, position: f64) -> usize {
        let rises = self.positions.first() < self.positions.last();
        let after = self.positions.partition_point(|&known| (known < position) == rises);
        let distance = |&index: &usize| (self.positions[index] - position).abs();
        let candidates = after.saturating_sub(1)..=after.min(self.positions.len() - 1);
        candidates.min_by(|a, b| distance(a).total_cmp(&distance(b))).unwrap_or(0)
    }

    pub(super) fn ticks(&self, most: usize) -> Vec<Tick> {
        let placed = self.positions.iter().copied().zip(&self.cells);
        let date = |(at, cell): (f64, &Cell)| {
            if let Cell::Instant(date, _) = cell { Some((at, *date)) } else { None }
        };
        match self.cells[0] {
            Cell::Instant(..) if self.is_to_scale => {
                round_dates(&placed.filter_map(date).collect::<Vec<_>>(), most)
            }
            _ if self.is_to_scale && self.cells.len() > most => round_numbers(self.edges(), most),
            _ => evenly(placed.map(|(at, cell)| (at, fitted(&cell.to_text(), 20))).collect(), most),
        }
    }
}
