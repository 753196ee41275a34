//! How much of time and of the globe each cell stands for.
//!
//! Extents are worked out on the whole array and then cut, since a cell that has no bounds reaches
//! half way to neighbours that a selection may leave out.

mod areas;
mod cells;
mod intervals;
pub mod sphere;
mod timeline;

use std::sync::Arc;

pub use self::areas::Areas;
pub use self::cells::{Cells, Shapes};
pub use self::timeline::{Lengths, Moment, Timeline};
use super::Domain;
use super::places::floats;
use crate::model::{Pick, Region};
use crate::{Array, Result};

/// A number for each cell along some axes of an array, in C order.
#[derive(Clone)]
pub struct Factor {
    /// Ascending.
    pub axes: Vec<usize>,
    pub lengths: Vec<u64>,
    pub values: Arc<[f64]>,
}

impl Factor {
    pub fn line(axis: usize, values: impl IntoIterator<Item = f64>) -> Self {
        let values: Arc<[f64]> = values.into_iter().collect();
        Self { axes: vec![axis], lengths: vec![values.len() as u64], values }
    }

    /// The number of the cell that has these positions on the array's axes.
    pub fn at(&self, position: impl Fn(usize) -> u64) -> f64 {
        let index =
            self.axes.iter().zip(&self.lengths).fold(0, |index, (&axis, n)| index * n + position(axis));
        self.values[index as usize]
    }

    /// Adds up the numbers whose positions along `axis` go to the same one of `count` groups.
    pub fn summed(&self, axis: usize, count: u64, group_of: impl Fn(usize) -> Option<u32>) -> Self {
        let Some(own) = self.axes.iter().position(|&known| known == axis) else { return self.clone() };
        let (length, inner) =
            (self.lengths[own] as usize, self.lengths[own + 1..].iter().product::<u64>() as usize);
        let mut sums = vec![0.0; self.values.len() / length * count as usize];
        for (number, row) in self.values.chunks_exact(inner).enumerate() {
            if let Some(group) = group_of(number % length) {
                let start = (number / length * count as usize + group as usize) * inner;
                sums[start..].iter_mut().zip(row).for_each(|(sum, value)| *sum += value);
            }
        }
        let mut lengths = self.lengths.clone();
        lengths[own] = count;
        Self { axes: self.axes.clone(), lengths, values: sums.into() }
    }

    /// From numbers whose axes come in any order.
    fn transposed(axes: &[usize], lengths: &[u64], values: Vec<f64>) -> Self {
        let mut order: Vec<usize> = (0..axes.len()).collect();
        order.sort_by_key(|&own| axes[own]);
        let source = |mut index: u64| {
            order.iter().rev().fold(0, |source, &own| {
                let position = index % lengths[own];
                index /= lengths[own];
                source + position * lengths[own + 1..].iter().product::<u64>()
            })
        };
        let values = match axes.is_sorted() {
            true => values.into(),
            false => (0..values.len() as u64).map(|index| values[source(index) as usize]).collect(),
        };
        Self {
            axes: order.iter().map(|&own| axes[own]).collect(),
            lengths: order.iter().map(|&own| lengths[own]).collect(),
            values,
        }
    }
}

impl Domain {
    /// The chosen cells of an array of weights, if it runs along this array's axes. A missing weight is zero.
    pub fn weights(&self, weights: &Array, picks: &[Pick]) -> Result<Option<Factor>> {
        let Some(axes) = self.array.axes_of(weights)?.filter(|axes| !axes.is_empty()) else {
            return Ok(None);
        };
        let region = Region::outer(axes.iter().map(|&axis| picks[axis].clone()).collect());
        let values = weights.decoded_quietly()?.read_region(&region)?;
        let mut values = floats(&values).map_err(|error| weights.named(error))?;
        if let Some(wrong) = values.iter().find(|value| **value < 0.0 || value.is_infinite()) {
            return Err(weights.named(error!(Invalid, "it holds {wrong}, which cannot be a weight")));
        }
        values.iter_mut().for_each(|value| *value = value.max(0.0));
        Ok(Some(Factor::transposed(&axes, &region.shape, values)))
    }
}

fn picked<T: Copy>(all: &[T], pick: &Pick) -> Vec<T> {
    (0..pick.len()).map(|n| all[pick.nth(n) as usize]).collect()
}
