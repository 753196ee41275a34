//! Shares out the budget, and builds the fields of each array within it.
//!
//! A quarter is for what is held, and the rest for the threads. Tiles are sized for two threads
//! whatever the machine, and as many threads run as there is room for.

use std::path::PathBuf;
use std::sync::Arc;

use super::chain::Link;
use super::fold::{Anomaly, Field, Held, Recipe, Reduced, Source, volume};
use crate::model::DataType;
use crate::ops::stream::{Budget, View};
use crate::{Array, Result, runtime};

pub struct Memory {
    budget: Budget,
    /// Where what does not fit is held.
    folder: PathBuf,
    /// The bytes that are held in memory.
    pub held: u64,
}

/// All that is worked out for one array of the result.
pub struct Output {
    pub array: Array,
    /// In the order in which they are filled. The last is the result.
    pub stages: Vec<Stage>,
    /// The most that the budget allows.
    pub threads: usize,
}

pub struct Stage {
    pub held: Arc<Held>,
    pub purpose: Purpose,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    /// Later stages need its values.
    Values,
    /// It only saves reading its field too often.
    Copy,
    /// The same, of a field that one thread must read in order.
    CopyInOrder,
}

impl Memory {
    pub fn new(budget: Budget, folder: PathBuf) -> Self {
        Self { budget, folder, held: 0 }
    }

    /// The fields that take a view through `links` to a result of type `dtype` with these `axes`.
    pub fn build(
        &mut self,
        view: View,
        links: Vec<Link>,
        dtype: &DataType,
        axes: Vec<usize>,
    ) -> Result<Output> {
        let (Budget::Strict(bytes) | Budget::Usual(bytes)) = self.budget;
        let (working, array, count) = (bytes - bytes / 4, view.array.clone(), links.len());
        let source = Source::new(view, working / 2)?;
        let room =
            (working / 2).saturating_sub(source.outline().bytes).max(working / 8) / count.max(1) as u64;
        let (is_sequential, mut stages) = (source.is_sequential, Vec::new());
        let mut field: Arc<dyn Field> = Arc::new(source);
        if is_sequential {
            field = self.stage(field, Purpose::CopyInOrder, &mut stages)?;
        }
        for (number, Link { recipe, means_of }) in links.into_iter().enumerate() {
            let dtype = if number + 1 == count { dtype.clone() } else { DataType::Float64 };
            let recipe = if means_of.is_some() { recipe } else { Recipe { dtype: dtype.clone(), ..recipe } };
            let hold = |input| self.stage(input, Purpose::Copy, &mut stages);
            let reduced: Arc<dyn Field> = Arc::new(Reduced::new(field.clone(), recipe, room, hold)?);
            field = match means_of {
                None => reduced,
                Some(grouping) => {
                    let means = self.stage(reduced, Purpose::Values, &mut stages)?;
                    Arc::new(Anomaly::new(field, means, grouping, dtype))
                }
            };
        }
        stages.push(Stage { held: self.hold(field, axes)?, purpose: Purpose::Values });
        let needed = stages.iter().map(|stage| stage.held.outline().bytes).fold(1, u64::max);
        ensure!(
            needed <= working || matches!(self.budget, Budget::Usual(_)),
            Limit,
            "reducing one chunk takes {}kB of memory; allow that much",
            (needed / 3 * 4).div_ceil(1000) + 1
        );
        Ok(Output { array, stages, threads: (working / needed).clamp(1, runtime::threads() as u64) as usize })
    }

    fn stage(
        &mut self,
        field: Arc<dyn Field>,
        purpose: Purpose,
        stages: &mut Vec<Stage>,
    ) -> Result<Arc<dyn Field>> {
        let axes = (0..field.outline().ends.len()).collect();
        let held = self.hold(field, axes)?;
        stages.push(Stage { held: held.clone(), purpose });
        Ok(held)
    }

    fn hold(&mut self, field: Arc<dyn Field>, axes: Vec<usize>) -> Result<Arc<Held>> {
        let (Budget::Strict(budget) | Budget::Usual(budget)) = self.budget;
        let bytes = volume(&field.outline().shape()).saturating_mul(field.outline().dtype.size() as u64);
        let fits = bytes <= budget / 4 - self.held;
        self.held += if fits { bytes } else { 0 };
        Held::new(field, axes, (!fits).then_some(&self.folder)).map(Arc::new)
    }
}
