//! Copies a dataset, or a part of it, into another format or layout, within a memory budget.
//!
//! Starting chooses the [`subset`], lays out the target or makes room in it, and plans each array.
//! Whatever can be refused is refused by then. Running moves the values, here or as the tasks of a
//! [`cluster`], and the [`target`] changes only at the end.

mod append;
mod cluster;
mod define;
mod dimensions;
mod options;
mod reducing;
mod stand_in;
mod storage;
mod structure;
mod subset;
mod target;
mod transfer;

use std::fmt;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};

pub use cluster::Tasks;
pub use options::ConvertOptions;
pub(super) use subset::Subset;
use target::Target;
use transfer::Transfer;

use super::diff::{Difference, compare_all};
use super::many;
use super::stream::{Budget, Flow, Planned, Stream};
use crate::{Dataset, Result, runtime};

/// A conversion that is planned and has not run. Dropping it leaves the target as it was.
///
/// ```
/// # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../sample/t2m_2021-06-01.nc");
/// # let folder = tempfile::tempdir()?;
/// let conversion = hyperslab::ConvertOptions::new().start(&hyperslab::open(path)?, folder.path().join("a.zarr"))?;
/// conversion.run(|done, total| eprintln!("{done} of {total} bytes"))?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Conversion {
    /// The arrays that have elements.
    jobs: Vec<(Transfer, Flow)>,
    target: Target,
    /// It gives the source its values.
    reduction: Option<crate::Reduction>,
    notes: Vec<String>,
    budget: Budget,
    verify: bool,
}

impl ConvertOptions {
    /// Plans a conversion. It fails, before any values move, if the target cannot hold an array or
    /// the memory cannot hold a chunk.
    ///
    /// # Errors
    ///
    /// Options that are malformed or select nothing, a target that exists or cannot hold an array, and too
    /// little memory.
    pub fn start(&self, source: &Dataset, target: impl AsRef<Path>) -> Result<Conversion> {
        let target = target.as_ref();
        match self.reduce.clone() {
            Some(steps) => Self::keeping_notes(|| self.plan_reduced(steps, source, target)),
            None => self.plan(source, runtime::threads(), || Target::begin(source, target, self)),
        }
    }

    fn plan(
        &self,
        source: &Dataset,
        threads: usize,
        target: impl FnOnce() -> Result<Target>,
    ) -> Result<Conversion> {
        ensure!(
            self.reduce.is_none(),
            Unsupported,
            "a reduction has tasks of its own, and its result is converted"
        );
        Self::keeping_notes(|| self.plan_jobs(source, threads, target))
    }

    fn keeping_notes(plan: impl FnOnce() -> Result<Conversion>) -> Result<Conversion> {
        let mut notes = Vec::new();
        let planned = runtime::with_notes(|note| notes.push(note.to_string()), plan)?;
        notes.iter().cloned().for_each(runtime::give_note);
        Ok(Conversion { notes, ..planned })
    }

    fn plan_jobs(
        &self,
        source: &Dataset,
        threads: usize,
        target: impl FnOnce() -> Result<Target>,
    ) -> Result<Conversion> {
        let budget = self.budget()?;
        let with_axis = self.append.as_deref().map(|dimension| many::with_scalar_as_axis(source, dimension));
        let subset = Subset::choose(with_axis.transpose()?.flatten().as_ref().unwrap_or(source), self)?;
        let target = target()?;
        let transfers = match self.append.as_deref().filter(|_| target.site.appends) {
            Some(dimension) => append::append(&subset, &target.dataset, dimension, self.repeats)?,
            None => {
                let transfers = define::define(&subset, &target.dataset, self)?;
                structure::keep(source, &subset, &transfers, &target.dataset).map(|()| transfers)?
            }
        };
        let (mut jobs, mut wants) = (Vec::new(), Vec::new());
        for transfer in transfers.into_iter().filter(|transfer| !transfer.view.is_empty()) {
            match transfer.plan(budget, threads)? {
                Planned::Flow(flow) => jobs.push((transfer, *flow)),
                Planned::Needs(bytes) => wants.push((bytes, transfer.view.array)),
            }
        }
        if let Some((bytes, array)) = wants.into_iter().max_by_key(|(bytes, _)| *bytes) {
            let needed = if bytes < 1_000_000 {
                format!("{}kB", bytes.div_ceil(1000))
            } else {
                format!("{}MB", bytes.div_ceil(1_000_000))
            };
            let cause = error!(
                Limit,
                "moving one chunk takes {needed} of memory; allow that much, or choose smaller chunks"
            );
            return Err(array.named(cause));
        }
        Ok(Conversion { jobs, target, reduction: None, notes: Vec::new(), budget, verify: self.verify })
    }
}

impl Conversion {
    /// What the target holds in another form, or not at all, one line each. It is never an array's
    /// values. [`with_notes`](crate::with_notes) is given the same lines.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// Moves the values, and makes the target appear. `progress` is told, from any thread, how many
    /// bytes are done and how many there are.
    ///
    /// # Errors
    ///
    /// Failures to read the source or to write the target, and values that do not verify.
    pub fn run(mut self, progress: impl Fn(u64, u64) + Sync) -> Result<()> {
        let (copied, streamed): (Vec<_>, Vec<_>) = self
            .jobs
            .iter()
            .partition(|(transfer, flow)| flow.plan.spill.is_none() && transfer.may_copy_stored());
        let work = self.jobs.iter().map(|(_, flow)| flow.work()).fold(0, u64::saturating_add);
        let work = work.saturating_mul(1 + u64::from(self.verify));
        let read =
            self.reduction.take().map_or(Ok(0), |reduction| reducing::run(reduction, work, &progress))?;
        let (done, total) = (AtomicU64::new(read), work.saturating_add(read));
        let advance = |bytes| progress(total.min(done.fetch_add(bytes, Ordering::Relaxed) + bytes), total);
        let stream = Stream { budget: self.budget, folder: &self.target.spill_folder(), advance: &advance };

        for (transfer, Flow { plan, .. }) in copied {
            for extent in (0..plan.last.blocks.len()).map(|n| plan.last.blocks.get(n)) {
                runtime::with_threads(plan.threads, || {
                    runtime::check_interrupt().and_then(|()| transfer.copy(&extent))
                })?;
                advance(extent.counts.iter().product::<u64>() * transfer.view.dtype().size() as u64);
            }
        }
        let flows: Vec<&Flow> = streamed.iter().map(|(_, flow)| flow).collect();
        let is_zarr = self.target.draft.is_some();
        stream.run(&flows, is_zarr, |n, extent, values| streamed[n].0.write(extent, values))?;
        if self.verify {
            let written = self.target.reopen()?;
            let checks = self.jobs.iter().map(|(transfer, _)| transfer.check_in(&written));
            require_none(compare_all(checks.collect::<Result<_>>()?, stream)?, &written)?;
            written.close()?;
        }
        progress(total, total);
        self.target.publish()
    }
}

fn require_none(differences: Vec<Difference>, written: &Dataset) -> Result<()> {
    let failure = |found| error!(Corrupt, "what was written does not read back as the source: {found}");
    differences.first().map_or(Ok(()), |found| Err(written.handle.naming("/", failure(found))))
}

impl fmt::Debug for Conversion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Conversion({} arrays to {:?})", self.jobs.len(), self.target.dataset.source_name())
    }
}
