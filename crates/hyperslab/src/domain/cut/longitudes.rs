//! Longitudes across the seam of a grid. CF wants a coordinate to be monotonic, so 350 to 10
//! becomes -10 to 10, and its bounds move with it.

use super::{Cutter, Piece};
use crate::Result;
use crate::cf::{Role, TURN};
use crate::domain::{Horizontal, places};
use crate::model::{Selection, Values};

const LIMITS: [&str; 3] = ["valid_range", "valid_min", "valid_max"];

impl Cutter {
    pub(super) fn unwrap_longitudes(&mut self) -> Result<()> {
        for number in 0..self.pieces.len() {
            let piece = &self.pieces[number];
            let own =
                piece.domain.with_role(Role::Longitude).filter(|own| own.array.path() == piece.array.path());
            let (Some(own), [dim]) = (
                own.filter(|_| {
                    matches!(piece.domain.horizontal(), None | Some(Horizontal::Rectilinear { .. }))
                }),
                &piece.dims[..],
            ) else {
                continue;
            };
            if !self.is_cut(dim) {
                continue;
            }
            let (turn, mut values) = (TURN / own.degrees_per_unit.abs(), floats(piece)?);
            let positions = self.positions(dim);
            let Some(unwrapped) = unwrapped(&values, &positions, turn) else { continue };
            // Unsigned numbers cannot go below zero.
            let greatest = unwrapped.iter().copied().fold(f64::MIN, f64::max);
            let least = unwrapped.iter().copied().fold(f64::MAX, f64::min);
            let may_be_negative =
                !piece.array.dtype().is_integer() || piece.array.dtype().is_signed_integer();
            let turns = f64::from(least < -turn / 2.0 || least < 0.0 && !may_be_negative)
                - f64::from(greatest >= turn && may_be_negative);
            for (&position, longitude) in positions.iter().zip(unwrapped) {
                values[position as usize] = longitude + turns * turn;
            }
            if let Some(bounds) = self.piece_named_by(number, "bounds")? {
                let mut edges = floats(&self.pieces[bounds])?;
                let count = (edges.len() / values.len()).max(1);
                for (edges, centre) in edges.chunks_mut(count).zip(&values) {
                    edges.iter_mut().for_each(|edge| *edge += turn * ((centre - *edge) / turn).round());
                }
                replace(&mut self.pieces[bounds], &edges)?;
            }
            replace(&mut self.pieces[number], &values)?;
        }
        Ok(())
    }
}

/// The longitudes at `positions` without a jump, if they are neighbours round the globe and have one.
fn unwrapped(longitudes: &[f64], positions: &[u64], turn: f64) -> Option<Vec<f64>> {
    let last = (longitudes.len() as u64).checked_sub(1)?;
    // A meridian that the grid has twice is left out at the seam.
    let is_next =
        |pair: &[u64]| pair[0] + 1 == pair[1] || pair[1] <= 1 && pair[0] + 1 >= last && pair[1] < pair[0];
    let is_run = positions.len() >= 2 && positions.windows(2).all(is_next);
    let mut values: Vec<f64> = positions.iter().map(|&position| longitudes[position as usize]).collect();
    let step = longitudes.get(1)? - longitudes[0];
    let (ascends, mut has_jump) = ((step > 0.0) == (step.abs() <= turn / 2.0), false);
    for next in 1..values.len() {
        // A regional grid that is cut at both its ends goes on round the far side of the globe.
        let behind = (values[next - 1] - values[next]) / turn;
        let turns = if ascends { behind.ceil() } else { behind.floor() };
        values[next] += turns * turn;
        has_jump |= turns != 0.0;
    }
    let is_monotonic = values.is_sorted_by(|a, b| a < b) || values.is_sorted_by(|a, b| a > b);
    (is_run && has_jump && is_monotonic).then_some(values)
}

fn floats(piece: &Piece) -> Result<Vec<f64>> {
    places::floats(&piece.array.decoded_quietly()?.read_values(&Selection::all())?)
}

/// The limits go, since readers would mask what now lies beyond them.
fn replace(piece: &mut Piece, longitudes: &[f64]) -> Result<()> {
    let values = Values::new(&piece.array.shape(), longitudes)?;
    piece.values = Some(piece.array.decoded_quietly()?.encode(&values)?);
    if LIMITS.iter().any(|name| piece.has(name)) {
        note!(piece.array.path(), "it runs on across the seam of the grid, so its valid range is left out");
        piece.amend_attributes().retain(|name| !LIMITS.contains(&name));
    }
    Ok(())
}
