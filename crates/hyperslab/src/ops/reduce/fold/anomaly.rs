//! Each value less the mean of its group.

use std::sync::Arc;

use bytemuck::{cast_slice, cast_slice_mut};

use super::grouping::{Grouping, Target, range};
use super::rows::{Row, Weights};
use super::tiling::Boxes;
use super::{Field, Meter, Outline, Real, Rehearsal, as_real, with_block};
use crate::Result;
use crate::model::DataType;
use crate::plan::rechunk::Extent;

pub struct Anomaly {
    input: Arc<dyn Field>,
    /// In `float64`.
    means: Arc<dyn Field>,
    grouping: Grouping,
    outline: Outline,
}

impl Anomaly {
    /// `grouping` gives every position a group.
    pub fn new(input: Arc<dyn Field>, means: Arc<dyn Field>, grouping: Grouping, dtype: DataType) -> Self {
        let from = input.outline();
        // A block is there three times: as it is read, as its means, and as the result.
        let bytes = from.bytes.saturating_add(from.block_len().saturating_mul(3 * 8));
        let outline = Outline { dtype, bytes, is_divisible: false, ..from.clone() };
        Self { input, means, grouping, outline }
    }

    /// The boxes of means that a block needs. A block from December to January needs two.
    fn boxes_of_means(&self, block: &Extent) -> Boxes {
        let along = |(axis, target): (usize, &Target)| match target {
            Target::Kept => Vec::from([range(block, axis)]),
            Target::One => Vec::from_iter(Some(0..1)),
            Target::Groups(groups) => {
                let mut met: Vec<u32> = range(block, axis).filter_map(|at| groups.of[at as usize]).collect();
                met.sort_unstable();
                let neighbours = met.chunk_by(|a, b| b - a <= 1);
                neighbours.map(|run| run[0].into()..u64::from(run[run.len() - 1]) + 1).collect()
            }
        };
        Boxes(self.grouping.targets.iter().enumerate().map(along).collect())
    }

    fn subtract<T: Real, U: Real>(&self, rows: &[Row], values: &[T], means: &[f64], out: &mut [U]) {
        for row in rows {
            let pairs = out[row.at..][..row.len].iter_mut().zip(&values[row.at..]);
            let less = |((out, &value), mean): ((&mut U, &T), &f64)| *out = U::nearest(value.into() - mean);
            if self.grouping.is_across() {
                pairs.zip(&means[row.cell..]).for_each(less);
            } else {
                pairs.zip(std::iter::repeat(&means[row.cell])).for_each(less);
            }
        }
    }
}

impl Field for Anomaly {
    fn outline(&self) -> &Outline {
        &self.outline
    }

    fn read(&self, block: &Extent, out: &mut [u8], meter: Meter) -> Result<()> {
        let (boxes, no_weights) = (self.boxes_of_means(block), Weights::default());
        with_block(&*self.input, block, meter, |values| {
            (0..boxes.len()).map(|n| boxes.get(n)).try_for_each(|tile| {
                with_block(&*self.means, &tile, meter, |means| {
                    self.grouping.rows([block, &tile], &no_weights, &mut |rows| {
                        as_real!(self.input.outline().dtype, T => as_real!(self.outline.dtype, U => {
                            self.subtract::<T, U>(rows, cast_slice(values), cast_slice(means), cast_slice_mut(out));
                        }));
                    });
                    Ok(())
                })
            })
        })
    }

    fn rehearse(&self, block: &Extent, show: Rehearsal) -> Result<()> {
        let boxes = self.boxes_of_means(block);
        (0..boxes.len()).try_for_each(|n| self.means.rehearse(&boxes.get(n), show))?;
        self.input.rehearse(block, show)
    }
}
