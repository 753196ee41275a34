//! Statistics over time, areas, regions and any dimensions, within a memory budget.
//!
//! Starting [`choose`]s the arrays, asks each one's domain what the steps mean for it ([`chain`]),
//! and [`assemble`]s the dataset of the result. Whatever can be refused is refused by then. Running
//! [`fold`]s the values into that dataset, here or as the tasks of a [`cluster`].

mod assemble;
mod attributes;
mod chain;
mod choose;
mod cluster;
mod fold;
mod memory;
mod options;
mod periods;
mod regions;
mod result;
mod step;
mod weighing;

use std::fmt;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};

pub use cluster::ReductionTasks;
use fold::{Rehearsal, volume};
use memory::{Memory, Output, Purpose};
pub use options::ReduceOptions;

use super::stream::Budget;
use crate::runtime::cache::Cache;
use crate::{Dataset, Format, Plan, Result, runtime};

/// How many names a note lists.
const MOST_LISTED: usize = 4;

/// A reduction that is planned and has not run.
///
/// ```
/// # let files = concat!(env!("CARGO_MANIFEST_DIR"), "/../../sample/t2m_*.nc");
/// let source = hyperslab::open_many([files], None)?;
/// let reduction = hyperslab::ReduceOptions::new(["p95:time"]).start(&source)?;
/// println!("it decodes {} chunks", reduction.explain()?.chunks());
/// let result = reduction.run(|done, total| eprintln!("{done} of {total}"))?;
/// # Ok::<(), hyperslab::Error>(())
/// ```
pub struct Reduction {
    /// Its reduced arrays have no values yet.
    pub(crate) result: Dataset,
    /// The memory that it holds once it has run.
    pub(crate) held_bytes: u64,
    outputs: Vec<Output>,
}

impl Dataset {
    /// Reduces arrays to a read-only dataset that needs this one no longer. [`ReduceOptions`] has an example.
    ///
    /// # Errors
    ///
    /// Those of [`ReduceOptions::start`] and [`Reduction::run`].
    pub fn reduce(&self, options: &ReduceOptions) -> Result<Dataset> {
        options.start(self)?.run(|_, _| ())
    }
}

impl ReduceOptions {
    /// Plans a reduction, and reads only coordinates. [`Reduction`] has an example.
    ///
    /// # Errors
    ///
    /// A step that is malformed or applies to no array, extents that cannot be known, invalid
    /// regions, an option that no step uses, or too little memory for one chunk.
    pub fn start(&self, source: &Dataset) -> Result<Reduction> {
        self.start_in(source, std::env::temp_dir(), Format::Netcdf4)
    }

    /// `folder` takes what does not fit in memory. The result can be written in `format`.
    pub(crate) fn start_in(&self, source: &Dataset, folder: PathBuf, format: Format) -> Result<Reduction> {
        let mut memory = Memory::new(Budget::of(self.max_memory.as_deref())?, folder);
        let (root, outputs) = assemble::assemble(choose::choose(source, self)?, &mut memory, format)?;
        Ok(Reduction { result: root.into_dataset(source.source_name()), held_bytes: memory.held, outputs })
    }
}

impl Reduction {
    /// What running it would read of the source. A chunk counts each time that it is decoded.
    ///
    /// # Errors
    ///
    /// Those of [`Array::explain`](crate::Array::explain).
    pub fn explain(&self) -> Result<Plan> {
        let (mut plan, tables) = (Plan::nothing(), Cache::for_tables());
        self.rehearse(&mut |view, extent| {
            view.map_or(Ok(()), |view| view.explain(extent, &tables).map(|part| plan.add(&part)))
        })?;
        Ok(plan)
    }

    /// The shape that an array will have in the result.
    ///
    /// # Errors
    ///
    /// The result has no such array.
    pub fn shape_of(&self, path: &str) -> Result<Vec<u64>> {
        Ok(self.result.array(path)?.shape())
    }

    /// Works out the result. `progress` is told, from any thread, how many values have been read and
    /// how many there are to read.
    ///
    /// # Errors
    ///
    /// The source cannot be read, or a temporary file cannot be written.
    pub fn run(self, progress: impl Fn(u64, u64) + Sync) -> Result<Dataset> {
        let (done, mut total) = (AtomicU64::new(0), 0u64);
        self.rehearse(&mut |_, extent| {
            total = total.saturating_add(volume(&extent.counts));
            runtime::check_interrupt()
        })?;
        let meter = |count| progress(total.min(done.fetch_add(count, Ordering::Relaxed) + count), total);
        for Output { array, stages, threads } in self.outputs {
            for stage in stages {
                let threads = if stage.purpose == Purpose::CopyInOrder { 1 } else { threads };
                runtime::with_threads(threads, || stage.held.fill(&meter))
                    .map_err(|error| array.named(error))?;
            }
        }
        Ok(self.result)
    }

    fn rehearse(&self, show: Rehearsal) -> Result<()> {
        self.outputs
            .iter()
            .flat_map(|output| &output.stages)
            .try_for_each(|stage| stage.held.rehearse_filling(show))
    }
}

impl fmt::Debug for Reduction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Reduction({} arrays of {:?})", self.outputs.len(), self.result.source_name())
    }
}

/// The first few of some names, if there are any.
fn listed(mut names: impl Iterator<Item = String>) -> Option<String> {
    let first = names.by_ref().take(MOST_LISTED).reduce(|list, name| format!("{list}, {name}"))?;
    Some(match names.count() {
        0 => first,
        more => format!("{first} and {more} more"),
    })
}

/// Gives `text` to the parsers of steps and of regions.
#[cfg(fuzzing)]
pub fn parse_text(text: &str) {
    for name in text.parse().iter().flat_map(|step: &step::Step| &step.over) {
        _ = step::Word::named(name);
    }
    _ = regions::parse(text.as_bytes(), "regions");
}
