//! A conversion as numbered tasks, for other processes to run.
//!
//! One process starts it and hands out a ticket. The others make the same plan from the same
//! options, and check it against the ticket. A task owns whole chunks and always writes the same
//! bytes, so it may run twice. No task writes metadata: the starter does, when all have ended.

use std::fmt;
use std::path::Path;
use std::sync::Mutex;

use serde::{Deserialize, Serialize};

use super::target::{Site, Target};
use super::{Conversion, ConvertOptions, require_none};
use crate::ops::stream::{Flow, Spill};
use crate::plan::rechunk::{Extent, Pass};
use crate::runtime::{self, lock};
use crate::{Dataset, Result};

/// The scheduler runs tasks side by side, and the plan must not depend on the machine.
const THREADS: usize = 1;

#[derive(Clone, Copy)]
enum Stage {
    Spill,
    Write,
    CheckSpill,
    CheckWrite,
}

#[derive(Serialize, Deserialize)]
struct Ticket {
    site: Site,
    fingerprint: u32,
}

/// A conversion to Zarr as numbered tasks, for a scheduler to hand to other processes.
///
/// ```
/// use hyperslab::{ArrayOptions, ConvertOptions, DataType, Selection};
///
/// # let folder = tempfile::tempdir()?;
/// # let (path, target) = (folder.path().join("in.nc"), folder.path().join("out.zarr"));
/// # let dataset = hyperslab::create(&path)?;
/// # dataset.create_array("t", &[3], DataType::Int8, &ArrayOptions::new())?.write(&Selection::all(), &[1i8, 2, 3])?;
/// # dataset.close()?;
/// let (options, source) = (ConvertOptions::new(), hyperslab::open(&path)?);
/// let starter = options.tasks(&source, &target, None)?;
/// let worker = options.tasks(&source, &target, Some(&starter.ticket()?))?;
/// for (stage, count) in starter.counts().into_iter().enumerate() {
///     (0..count).try_for_each(|task| worker.run(stage, task))?;
/// }
/// starter.finish()?;
/// assert!(hyperslab::diff(&source, &hyperslab::open(&target)?)?.is_empty());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Tasks {
    conversion: Conversion,
    /// For each stage, how many tasks there are up to the end of each job.
    stages: Vec<(Stage, Vec<u64>)>,
    written: Mutex<Option<Dataset>>,
}

impl ConvertOptions {
    /// As [`Self::start`], for a cluster. Without a ticket it starts a conversion. With the starter's
    /// ticket, and the same options, source and target, it joins that one.
    ///
    /// # Errors
    ///
    /// Those of [`Self::start`], a target that is not Zarr, and a ticket of another version.
    pub fn tasks(&self, source: &Dataset, target: impl AsRef<Path>, ticket: Option<&str>) -> Result<Tasks> {
        let target = target.as_ref();
        let ticket = ticket.map(serde_json::from_str::<Ticket>).transpose();
        let ticket = ticket.map_err(|_| error!(Invalid, "the workers have another version of hyperslab"))?;
        let conversion = self.plan(source, THREADS, || {
            let target = match &ticket {
                Some(ticket) => Target::join(target, ticket.site.clone(), self)?,
                None => Target::begin(source, target, self)?,
            };
            let format = target.dataset.format();
            let refusal = || error!(Unsupported, "only Zarr is written by a cluster, and this is {format}");
            if format.is_zarr() { Ok(target) } else { Err(target.dataset.handle.naming("/", refusal())) }
        })?;
        let ends = |stage: Stage| {
            let count = |(_, flow): &(_, Flow)| pass(flow, stage).map_or(0, |pass| pass.blocks.len());
            let add = |sum: &mut u64, count| {
                *sum = sum.saturating_add(count);
                Some(*sum)
            };
            (stage, conversion.jobs.iter().map(count).scan(0, add).collect())
        };
        let all = [Stage::Spill, Stage::Write, Stage::CheckSpill, Stage::CheckWrite];
        let stages = all.into_iter().take(if conversion.verify { 4 } else { 2 }).map(ends).collect();
        let tasks = Tasks { conversion, stages, written: Mutex::default() };
        if ticket.is_some_and(|ticket| ticket.fingerprint != tasks.fingerprint()) {
            let cause =
                "a worker finds it different; it has changed, or the worker has another version of hyperslab";
            return Err(source.handle.naming("/", error!(Changed, "{cause}")));
        }
        Ok(tasks)
    }
}

impl Tasks {
    /// As [`Conversion::notes`].
    pub fn notes(&self) -> &[String] {
        self.conversion.notes()
    }

    /// What workers join with. It holds no secret, and suits only this version of hyperslab.
    ///
    /// # Errors
    ///
    /// A target whose path cannot be written as text.
    pub fn ticket(&self) -> Result<String> {
        let ticket = Ticket { site: self.conversion.target.site.clone(), fingerprint: self.fingerprint() };
        serde_json::to_string(&ticket).map_err(|cause| error!(Invalid, "{cause}"))
    }

    /// How many tasks each stage has. A stage starts when all tasks of the one before have ended.
    pub fn counts(&self) -> Vec<u64> {
        self.stages.iter().map(|(_, ends)| ends.last().copied().unwrap_or(0)).collect()
    }

    /// Runs one task, which may have run before. When it returns, what it wrote is safely stored.
    ///
    /// # Errors
    ///
    /// A task that does not exist, and failures to read the source or to write the target.
    pub fn run(&self, stage: usize, task: u64) -> Result<()> {
        let found = self.stages.get(stage).and_then(|(stage, ends)| {
            let job = ends.partition_point(|&end| end <= task);
            let blocks = &pass(&self.conversion.jobs.get(job)?.1, *stage)?.blocks;
            Some((*stage, job, blocks.get(task - (ends[job] - blocks.len()))))
        });
        let (stage, job, extent) =
            found.ok_or_else(|| error!(Invalid, "stage {stage} has no task {task}"))?;
        runtime::with_threads(THREADS, || self.run_block(stage, job, &extent))
    }

    /// Makes the target appear. The starter calls it once every task has succeeded, since what was
    /// not written reads as fill. Dropping the starter without this removes what the tasks wrote.
    ///
    /// # Errors
    ///
    /// Failures of the storage.
    pub fn finish(mut self) -> Result<()> {
        self.conversion.target.sweep()?;
        self.conversion.target.publish()
    }

    fn run_block(&self, stage: Stage, job: usize, extent: &Extent) -> Result<()> {
        let Conversion { jobs, target, .. } = &self.conversion;
        let ((transfer, flow), Some((_, store))) = (&jobs[job], &target.draft) else {
            unreachable!("the target is Zarr")
        };
        let spill = || Spill::in_store(flow, store.clone(), format!("{}/spill/{job}", target.site.hidden));
        let is_spilled = flow.plan.spill.is_some();
        let values = match stage {
            Stage::Spill => return spill().write(extent, &flow.view.read(extent)?),
            Stage::Write if is_spilled => {
                return transfer.write(extent, &spill().read(extent)?).and_then(|()| store.sync());
            }
            Stage::Write => return transfer.copy(extent).and_then(|()| store.sync()),
            // The source equals the spill, and the spill the target. Each is read in its own chunks.
            Stage::CheckSpill => [Some(flow.view.read(extent)?), Some(spill().read(extent)?)],
            Stage::CheckWrite if is_spilled => [Some(spill().read(extent)?), None],
            Stage::CheckWrite => [Some(flow.view.read(extent)?), None],
        };
        let written = self.written()?;
        let check = transfer.check_in(&written)?;
        let [expected, found] = values.map(|values| values.map_or_else(|| check.views[1].read(extent), Ok));
        require_none(check.of_block(extent, [expected?, found?])?.into_iter().collect(), &written)
    }

    fn written(&self) -> Result<Dataset> {
        let mut written = lock(&self.written);
        let dataset = written.take().map_or_else(|| self.conversion.target.reopen(), Ok)?;
        Ok(written.insert(dataset).clone())
    }

    fn fingerprint(&self) -> u32 {
        self.conversion.jobs.iter().fold(0, |sum, (transfer, flow)| {
            let (view, array) = (&transfer.view, &transfer.array);
            let facts =
                (array.path(), array.shape(), array.dtype(), view.array.shape(), &view.picks, &flow.plan);
            crc32c::crc32c_append(sum, format!("{facts:?}").as_bytes())
        })
    }
}

impl fmt::Debug for Tasks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Tasks({:?} of {:?})", self.counts(), self.conversion)
    }
}

fn pass(flow: &Flow, stage: Stage) -> Option<&Pass> {
    match stage {
        Stage::Spill | Stage::CheckSpill => flow.plan.spill.as_ref(),
        Stage::Write | Stage::CheckWrite => Some(&flow.plan.last),
    }
}
