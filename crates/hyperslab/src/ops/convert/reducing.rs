//! A conversion of the result of a reduction.

use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};

use super::target::Target;
use super::{Conversion, ConvertOptions};
use crate::ops::stream::Budget;
use crate::{Dataset, Query, ReduceOptions, Reduction, Result, runtime};

impl ConvertOptions {
    /// Converts the result of a reduction. The arrays, the selection and the memory that are set here
    /// apply to the reduction, in place of its own.
    ///
    /// ```no_run
    /// use hyperslab::{ConvertOptions, ReduceOptions};
    ///
    /// let source = hyperslab::open_many(["daily/*.nc"], None)?;
    /// let options = ConvertOptions::new().reduce(ReduceOptions::new(["mean:month"]));
    /// options.start(&source, "monthly.zarr")?.run(|_done, _total| ())?;
    /// # Ok::<(), hyperslab::Error>(())
    /// ```
    pub fn reduce(mut self, steps: ReduceOptions) -> Self {
        self.reduce = Some(steps);
        self
    }

    /// The target is laid out before the reduction runs, so that what it refuses costs no time.
    pub(super) fn plan_reduced(
        &self,
        mut steps: ReduceOptions,
        source: &Dataset,
        target: &Path,
    ) -> Result<Conversion> {
        let mut rest = self.clone();
        rest.reduce = None;
        steps.arrays = rest.arrays.take().or(steps.arrays);
        steps.max_memory = rest.max_memory.take().or(steps.max_memory);
        if rest.query != Query::new() {
            steps.query = std::mem::take(&mut rest.query);
        }
        let target = Target::begin(source, target, self)?;
        let reduction = steps.start_in(source, target.spill_folder(), target.dataset.format())?;
        if let Budget::Strict(bytes) = Budget::of(steps.max_memory.as_deref())? {
            rest = rest.max_memory(bytes - reduction.held_bytes);
        }
        // Appending compares values with those of the target.
        let (result, reduction) = match target.site.appends {
            true => (reduction.run(|_, _| ())?, None),
            false => (reduction.result.clone(), Some(reduction)),
        };
        Ok(Conversion { reduction, ..rest.plan_jobs(&result, runtime::threads(), || Ok(target))? })
    }
}

/// Runs the reduction as the first part of a conversion that goes on with `rest` bytes. It gives the
/// progress so far.
pub fn run(reduction: Reduction, rest: u64, progress: &(impl Fn(u64, u64) + Sync)) -> Result<u64> {
    // A value that is read counts as a `float32`.
    let (bytes, read) = (|values: u64| values.saturating_mul(4), AtomicU64::new(0));
    reduction.run(|done, total| {
        read.store(bytes(total), Ordering::Relaxed);
        progress(bytes(done), bytes(total).saturating_add(rest));
    })?;
    Ok(read.into_inner())
}
