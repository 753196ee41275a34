//! Moves arrays block by block within a memory budget, which converting and comparing share.
//!
//! A [`View`] says what is read, and a [`Flow`] adds the plan. [`Stream::run`] carries out flows:
//! it reads each block while the one before it is consumed, and spills where the plan says so.

mod blocks;
mod budget;
mod buffers;
mod direct;
mod grain;
mod readable;
mod spill;
mod texts;
mod view;

use std::path::Path;
use std::sync::Mutex;

pub use blocks::BlockStream;
pub use budget::{Budget, memory_in};
use buffers::BlockBuffers;
pub use grain::{Grain, encoder_bytes};
pub use spill::Spill;
pub use view::View;

use crate::Result;
use crate::model::Values;
use crate::plan::rechunk::{Extent, Pass, Problem, Rechunking, Side};
use crate::runtime::{self, lock};

/// Arrays that are one block of at most this size are read side by side.
const SMALL_BYTES: u64 = 1 << 20;
const MOST_IN_A_LOT: usize = 64;

/// A view that has elements, and the plan that moves it.
pub struct Flow {
    pub view: View,
    pub plan: Rechunking,
    /// What the largest block takes, with the copies made of it.
    block_bytes: u64,
    is_remote: bool,
}

/// The flows of some views, or else the memory that they need.
pub enum Planned {
    Flow(Box<Flow>),
    Needs(u64),
}

impl Flow {
    /// `target` is how the consumer is chunked, and it holds `held` bytes for each element of a block.
    pub fn plan(view: View, target: Side, held: u64, budget: Budget, threads: usize) -> Result<Planned> {
        let grain = view.grain()?;
        let mut problem = Problem {
            shape: view.shape(),
            source: view.side(&grain),
            target,
            element_bytes: view.element_bytes(&grain) + held,
            can_spill: !view.dtype().is_variable(),
        };
        let bytes = match budget {
            Budget::Strict(bytes) if view.dtype().is_variable() && problem.least_memory() <= bytes => {
                texts::allow_for_length(&mut problem, &view, bytes)?
            }
            Budget::Strict(bytes) => bytes,
            Budget::Usual(bytes) => bytes.max(problem.least_memory()),
        };
        let Some(plan) = problem.plan(bytes, threads) else {
            return Ok(Planned::Needs(problem.least_memory()));
        };
        let block_bytes = plan.last.blocks.largest().saturating_mul(problem.element_bytes);
        Ok(Planned::Flow(Box::new(Self { view, plan, block_bytes, is_remote: grain.is_remote })))
    }

    /// The bytes of values that [`Stream::run`] reports for this flow.
    pub fn work(&self) -> u64 {
        let bytes = self.view.shape().into_iter().fold(self.view.dtype().size() as u64, u64::saturating_mul);
        bytes.saturating_mul(if self.plan.spill.is_some() { 2 } else { 1 })
    }

    fn is_small(&self) -> bool {
        self.plan.last.overlaps && self.plan.last.blocks.len() == 1 && self.block_bytes <= SMALL_BYTES
    }
}

/// What runs of flows share.
#[derive(Clone, Copy)]
pub struct Stream<'a> {
    pub budget: Budget,
    /// Where a spill goes.
    pub folder: &'a Path,
    /// Is told the bytes of each block that has been moved.
    pub advance: &'a (dyn Fn(u64) + Sync),
}

/// Blocks that are read together, each with the number of its flow.
struct Step {
    blocks: Vec<(usize, Extent)>,
    buffers: BlockBuffers,
    threads: usize,
    overlaps: bool,
    is_remote: bool,
    side_by_side: bool,
}

impl Stream<'_> {
    /// Hands every block of every flow to `consume`, with the number of the flow. It takes one
    /// block at a time, or `side_by_side` several small ones.
    pub fn run(
        &self,
        flows: &[&Flow],
        side_by_side: bool,
        consume: impl Fn(usize, &Extent, &Values) -> Result<()> + Sync,
    ) -> Result<()> {
        let (direct, spilled): (Vec<usize>, _) =
            (0..flows.len()).partition(|&n| flows[n].plan.spill.is_none());
        let (small, large): (Vec<usize>, _) = direct.into_iter().partition(|&n| flows[n].is_small());
        let (Budget::Strict(bytes) | Budget::Usual(bytes)) = self.budget;
        let lots =
            small.chunks((bytes / (16 * SMALL_BYTES)).clamp(1, MOST_IN_A_LOT as u64) as usize).map(|lot| {
                Step {
                    blocks: lot.iter().map(|&n| (n, flows[n].plan.last.blocks.get(0))).collect(),
                    buffers: BlockBuffers::default(),
                    threads: lot.iter().map(|&n| flows[n].plan.threads).min().unwrap_or(1),
                    overlaps: true,
                    is_remote: lot.iter().any(|&n| flows[n].is_remote),
                    side_by_side,
                }
            });
        let blocks = large.into_iter().flat_map(|n| steps(n, flows[n], &flows[n].plan.last));
        let from_source =
            |n: usize, extent: &Extent, buffers: &BlockBuffers| flows[n].view.read_in(extent, buffers);
        self.pump(lots.chain(blocks), from_source, &consume)?;

        for (n, flow) in spilled.into_iter().map(|n| (n, flows[n])) {
            let Some(first) = &flow.plan.spill else { continue };
            let spill = Spill::in_folder(flow, self.folder)?;
            self.pump(steps(n, flow, first), from_source, |_, extent, values| spill.write(extent, values))?;
            self.pump(
                steps(n, flow, &flow.plan.last),
                |_, extent, buffers| spill.read_in(extent, buffers),
                &consume,
            )?;
        }
        Ok(())
    }

    /// Reading and consuming are two tasks of one loop, so threads that finish one help the other.
    fn pump(
        &self,
        steps: impl Iterator<Item = Step>,
        read: impl Fn(usize, &Extent, &BlockBuffers) -> Result<Values> + Sync,
        consume: impl Fn(usize, &Extent, &Values) -> Result<()> + Sync,
    ) -> Result<()> {
        let load = |step: &Step| step.map(true, |n| read(step.blocks[n].0, &step.blocks[n].1, &step.buffers));
        let unload = |held: Option<(Step, Vec<Values>)>| {
            let Some((step, values)) = held else { return Ok(()) };
            let one = |n: usize| {
                consume(step.blocks[n].0, &step.blocks[n].1, &values[n])?;
                (self.advance)(values[n].bytes().len() as u64);
                Ok(())
            };
            step.map(step.side_by_side, one).map(drop)
        };
        let mut held: Option<(Step, Vec<Values>)> = None;
        for step in steps {
            let alone = |(earlier, _): &mut (Step, _)| !(earlier.overlaps && step.overlaps);
            unload(held.take_if(alone))?;
            let threads =
                held.as_ref().map_or(step.threads, |(earlier, _)| earlier.threads.min(step.threads));
            let (earlier, loaded) = (Mutex::new(held), Mutex::new(Vec::new()));
            let task = |task| match task {
                0 => unload(lock(&earlier).take()),
                _ => load(&step).map(|values| *lock(&loaded) = values),
            };
            runtime::with_threads(threads, || runtime::for_each(2, task))?;
            held = Some((step, std::mem::take(&mut *lock(&loaded))));
        }
        unload(held)
    }
}

impl Step {
    fn map<T: Send>(&self, in_parallel: bool, task: impl Fn(usize) -> Result<T> + Sync) -> Result<Vec<T>> {
        let count = self.blocks.len();
        runtime::with_threads(self.threads.min(runtime::threads()), || match (in_parallel, self.is_remote) {
            (false, _) => (0..count).map(|n| runtime::check_interrupt().and_then(|()| task(n))).collect(),
            (true, false) => runtime::map(count, task),
            (true, true) => runtime::map_waiting(count, task),
        })
    }
}

fn steps<'a>(number: usize, flow: &'a Flow, pass: &'a Pass) -> impl Iterator<Item = Step> + 'a {
    let buffers = BlockBuffers::holding(pass.blocks.largest().saturating_mul(flow.view.stored_size() as u64));
    (0..pass.blocks.len()).map(move |n| Step {
        blocks: vec![(number, pass.blocks.get(n))],
        buffers: buffers.clone(),
        threads: flow.plan.threads,
        overlaps: pass.overlaps,
        is_remote: false,
        side_by_side: false,
    })
}
