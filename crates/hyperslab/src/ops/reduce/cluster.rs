//! A reduction as numbered tasks, for other processes to run.
//!
//! Every process makes the same plan from the same options. A task is one lot of one tile. It writes
//! nothing and always gives the same bytes, so it may run twice, and its state is merged where one
//! process would merge it. Processes share no temporary files, so copies that only save reads are left out.

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::sync::{Arc, Mutex};

use super::Reduction;
use super::fold::{Field, Held, InOrder, volume};
use super::memory::Purpose;
use crate::runtime::{self, lock};
use crate::{Array, Dataset, Result};

/// The scheduler runs tasks side by side.
const THREADS: usize = 1;

/// A reduction as numbered tasks in stages, for a scheduler to hand to other processes.
///
/// A worker must [`accept`](Self::accept) what all earlier stages gave before it runs a task. The
/// process that wants the result accepts the last stage. That result equals the one of [`Reduction::run`].
///
/// ```
/// # let files = concat!(env!("CARGO_MANIFEST_DIR"), "/../../sample/t2m_*.nc");
/// let source = hyperslab::open_many([files], None)?;
/// let options = hyperslab::ReduceOptions::new(["anomaly:hour-of-day"]);
/// let (starter, worker) = (options.start(&source)?.tasks(), options.start(&source)?.tasks());
/// assert_eq!(starter.fingerprint(), worker.fingerprint());
/// let counts = starter.counts();
/// for (stage, &count) in counts.iter().enumerate() {
///     let taker = if stage + 1 == counts.len() { &starter } else { &worker };
///     (0..count).try_for_each(|task| taker.accept(stage, task, &worker.run(stage, task)?))?;
/// }
/// assert!(hyperslab::diff(&starter.finish()?, &source.reduce(&options)?)?.is_empty());
/// # Ok::<(), hyperslab::Error>(())
/// ```
pub struct ReductionTasks {
    result: Dataset,
    stages: Vec<Vec<Job>>,
}

/// One field to be filled.
struct Job {
    array: Array,
    held: Arc<Held>,
    /// For each tile, how many of the stage's tasks there are up to its end.
    ends: Vec<u64>,
    arrived: Mutex<Arrived>,
}

#[derive(Default)]
struct Arrived {
    whole: HashSet<u64>,
    in_part: HashMap<u64, InOrder>,
}

impl Reduction {
    /// Divides the work into tasks.
    pub fn tasks(self) -> ReductionTasks {
        let mut stages: Vec<Vec<Job>> = Vec::new();
        for output in self.outputs {
            let needed = output.stages.into_iter().filter(|stage| stage.purpose == Purpose::Values);
            // They are counted from the last, so that one stage has all the results.
            for (number, held) in needed.rev().map(|stage| stage.held).enumerate() {
                stages.resize_with(stages.len().max(number + 1), Vec::new);
                let mut count = count_of(&stages[number]);
                let end = |tile| {
                    count += held.field().as_reduced().map_or(1, |step| step.lots(&held.tile(tile)));
                    count
                };
                let ends = (0..held.tiles()).map(end).collect();
                stages[number].push(Job {
                    array: output.array.clone(),
                    held,
                    ends,
                    arrived: Mutex::default(),
                });
            }
        }
        stages.reverse();
        ReductionTasks { result: self.result, stages }
    }
}

impl ReductionTasks {
    /// How many tasks each stage has.
    pub fn counts(&self) -> Vec<u64> {
        self.stages.iter().map(|jobs| count_of(jobs)).collect()
    }

    /// Equal in processes that have made the same plan.
    pub fn fingerprint(&self) -> u32 {
        self.stages.iter().flatten().fold(0, |sum, job| {
            let facts = (
                env!("CARGO_PKG_VERSION"),
                job.array.path(),
                job.array.shape(),
                job.held.outline(),
                &job.ends,
            );
            crc32c::crc32c_append(sum, format!("{facts:?}").as_bytes())
        })
    }

    /// Runs one task, and gives the bytes for [`Self::accept`].
    ///
    /// # Errors
    ///
    /// There is no such task, an earlier stage has not been accepted, or the source cannot be read.
    pub fn run(&self, stage: usize, task: u64) -> Result<Vec<u8>> {
        let (job, tile, lots) = self.find(stage, task)?;
        let is_ready = self.stages[..stage].iter().flatten().all(|job| job.held.is_filled());
        ensure!(is_ready, Invalid, "stage {stage} needs what the stages before it gave");
        let run = || match job.held.field().as_reduced().filter(|_| lots.end - lots.start > 1) {
            Some(step) => {
                Ok(bytemuck::cast_slice(&step.fold_lot(&job.held.tile(tile), task - lots.start, &|_| ())?)
                    .to_vec())
            }
            None => job.held.with_tile(tile, &|_| (), |values| Ok(values.to_vec())),
        };
        runtime::with_threads(THREADS, run).map_err(|error| job.array.named(error))
    }

    /// Takes what a task gave, in any order. What comes a second time is passed over.
    ///
    /// # Errors
    ///
    /// There is no such task, the bytes are not that task's, or a temporary file cannot be written.
    pub fn accept(&self, stage: usize, task: u64, bytes: &[u8]) -> Result<()> {
        let (job, tile, lots) = self.find(stage, task)?;
        let (extent, arrived) = (job.held.tile(tile), &mut *lock(&job.arrived));
        if arrived.whole.contains(&tile) {
            return Ok(());
        }
        let len = volume(&extent.counts) as usize * job.held.outline().dtype.size();
        let foreign = || error!(Invalid, "these bytes are not those of task {task} of stage {stage}");
        if let Some(step) = job.held.field().as_reduced().filter(|_| lots.end - lots.start > 1) {
            let state =
                Some(bytemuck::pod_collect_to_vec(bytes)).filter(|state| step.is_state_of(&extent, state));
            let in_order = arrived.in_part.entry(tile).or_default();
            in_order.push(step, task - lots.start, state.ok_or_else(foreign)?);
            if in_order.count < lots.end - lots.start {
                return Ok(());
            }
            let mut values = crate::model::Buffer::zeroed(len)?;
            step.finish(&extent, arrived.in_part.remove(&tile).unwrap_or_default().merged, &mut values);
            job.held.put(tile, &values)?;
        } else {
            job.held.put(tile, Some(bytes).filter(|bytes| bytes.len() == len).ok_or_else(foreign)?)?;
        }
        arrived.whole.insert(tile);
        Ok(())
    }

    /// The result.
    ///
    /// # Errors
    ///
    /// A task of the last stage has not been accepted.
    pub fn finish(&self) -> Result<Dataset> {
        let is_whole = self.stages.last().into_iter().flatten().all(|job| job.held.is_filled());
        ensure!(is_whole, Invalid, "some tasks of the last stage have not been accepted");
        Ok(self.result.clone())
    }

    /// The job and the tile of a task, and all the tasks of that tile.
    fn find(&self, stage: usize, task: u64) -> Result<(&Job, u64, std::ops::Range<u64>)> {
        let jobs = self.stages.get(stage).map_or(&[][..], |jobs| jobs);
        let number = jobs.partition_point(|job| job.ends.last().is_some_and(|&end| end <= task));
        let job = jobs.get(number).ok_or_else(|| error!(Invalid, "stage {stage} has no task {task}"))?;
        let tile = job.ends.partition_point(|&end| end <= task);
        let start = tile.checked_sub(1).map_or_else(|| count_of(&jobs[..number]), |before| job.ends[before]);
        Ok((job, tile as u64, start..job.ends[tile]))
    }
}

impl fmt::Debug for ReductionTasks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ReductionTasks({:?} of {:?})", self.counts(), self.result.source_name())
    }
}

fn count_of(jobs: &[Job]) -> u64 {
    jobs.last().and_then(|job| job.ends.last()).copied().unwrap_or(0)
}
