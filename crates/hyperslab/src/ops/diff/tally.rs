//! Streams pairs of views side by side, and counts where they differ.

use std::sync::Mutex;

use super::elements::{are_comparable, describe, distance, is_time, unequal};
use super::report::{Difference, Finding, Unequal};
use crate::cf::{Calendar, Decoding};
use crate::model::{DataType, Values};
use crate::ops::stream::{Budget, Flow, Planned, Stream, View};
use crate::plan::rechunk::Extent;
use crate::runtime::{self, lock};
use crate::{Array, Result};

/// So many elements are decoded and compared at a time, which keeps the copies small.
const SLICE: usize = 1 << 15;

/// Two views of one shape. The second is read in whole chunks, and the first is rechunked to it.
pub struct Comparison {
    pub views: [View; 2],
    /// Without rules, the values are compared as they are read.
    pub rules: Option<[Decoding; 2]>,
}

pub fn compare_all(comparisons: Vec<Comparison>, stream: Stream) -> Result<Vec<Difference>> {
    let (mut differences, mut running) = (Vec::new(), Vec::new());
    for comparison in comparisons.into_iter().filter(|comparison| !comparison.views[0].is_empty()) {
        match comparison.clash() {
            Some(finding) => differences.push(comparison.difference(finding)),
            None => running.push((comparison.flow(stream.budget)?, comparison, Mutex::new(None))),
        }
    }
    let flows: Vec<&Flow> = running.iter().map(|(flow, ..)| flow).collect();
    stream.run(&flows, true, |n, extent, ours| {
        let (_, comparison, tally) = &running[n];
        let found = comparison.block(extent, [ours.clone(), comparison.views[1].read(extent)?])?;
        let mut tally = lock(tally);
        *tally = found.into_iter().chain(tally.take()).reduce(Unequal::merged);
        Ok(())
    })?;
    for (_, comparison, tally) in running {
        differences.extend(lock(&tally).take().map(|unequal| comparison.counted(unequal)));
    }
    Ok(differences)
}

impl Comparison {
    /// Compares decoded values.
    pub fn by_meaning(views: [View; 2]) -> Result<Self> {
        let with_times = |array: &Array| array.decoded().map(|decoded| decoded.rules);
        let numbers = |array: &Array| array.number_rules(&array.attributes()?);
        let both = |rules: &dyn Fn(&Array) -> Result<Decoding>| match views
            .each_ref()
            .map(|view| rules(&view.array))
        {
            // What neither side can decode is compared one step nearer to how it is stored.
            [Err(ours), Err(_)] if !ours.is_of_the_machine() => Ok(None),
            [ours, theirs] => Ok::<_, crate::Error>(Some([ours?, theirs?])),
        };
        let rules = both(&with_times)?.map_or_else(|| both(&numbers), |rules| Ok(Some(rules)))?;
        Ok(Self { views, rules })
    }

    /// Compares one block, whose values the caller has read.
    pub fn of_block(&self, extent: &Extent, values: [Values; 2]) -> Result<Option<Difference>> {
        Ok(self.block(extent, values)?.map(|unequal| self.counted(unequal)))
    }

    /// A chunk that needs more than the budget gets it, since the work has been done or asked for.
    fn flow(&self, budget: Budget) -> Result<Flow> {
        let ([ours, theirs], Budget::Strict(bytes) | Budget::Usual(bytes)) = (&self.views, budget);
        let grain = theirs.grain()?;
        let (side, held) = (theirs.side(&grain), theirs.element_bytes(&grain));
        match Flow::plan(ours.clone(), side, held, budget, runtime::threads())? {
            Planned::Flow(flow) => Ok(*flow),
            Planned::Needs(_) => self.flow(Budget::Usual(bytes)),
        }
    }

    fn difference(&self, finding: Finding) -> Difference {
        Difference::new(self.views[0].array.path().to_owned(), finding)
    }

    fn counted(&self, unequal: Unequal) -> Difference {
        let total = self.views[0].shape().into_iter().fold(1, u64::saturating_mul);
        self.difference(Finding::Elements { unequal, total })
    }

    fn meaning(&self, side: usize) -> (DataType, Option<Calendar>) {
        let rules = self.rules.as_ref().map(|rules| &rules[side]);
        rules.map_or_else(|| (self.views[side].dtype(), None), |rules| (rules.dtype(), rules.calendar()))
    }

    fn clash(&self) -> Option<Finding> {
        let [ours, theirs] = [0, 1].map(|side| self.meaning(side));
        let name = |(dtype, calendar): (DataType, Option<Calendar>)| {
            calendar.map_or_else(|| dtype.to_string(), |calendar| format!("dates of the {calendar} calendar"))
        };
        (ours.1.map(Calendar::timeline) != theirs.1.map(Calendar::timeline)
            || !are_comparable(&ours.0, &theirs.0))
        .then(|| Finding::Types(name(ours), name(theirs)))
    }

    fn block(&self, extent: &Extent, values: [Values; 2]) -> Result<Option<Unequal>> {
        if values.iter().any(|values| values.dtype().is_variable()) {
            return self.slice(extent, 0, values);
        }
        let agree = self.rules.as_ref().is_none_or(|[ours, theirs]| ours.nearly_agrees_with(theirs));
        let same_bytes_suffice = agree && values[0].dtype() == values[1].dtype();
        let count = values[0].len();
        let found = runtime::map(count.div_ceil(SLICE), |n| {
            let (start, len) = (n * SLICE, SLICE.min(count - n * SLICE));
            let bytes = |side: usize| {
                let size = values[side].dtype().size();
                &values[side].bytes()[start * size..][..len * size]
            };
            if same_bytes_suffice && bytes(0) == bytes(1) {
                return Ok(None);
            }
            let part = |side: usize| {
                Values::from_bytes(values[side].dtype().clone(), &[len as u64], bytes(side).to_vec())
            };
            self.slice(extent, start, [part(0)?, part(1)?])
        })?;
        Ok(found.into_iter().flatten().reduce(Unequal::merged))
    }

    /// Compares the elements of a block from number `start` on.
    fn slice(
        &self,
        extent: &Extent,
        start: usize,
        [mut ours, mut theirs]: [Values; 2],
    ) -> Result<Option<Unequal>> {
        if let Some([our_rules, their_rules]) = &self.rules {
            let their_rules = if our_rules.nearly_agrees_with(their_rules) { our_rules } else { their_rules };
            ours = our_rules.decode(ours).map_err(|error| self.views[0].array.named(error))?;
            theirs = their_rules.decode(theirs).map_err(|error| self.views[1].array.named(error))?;
        }
        let mask = unequal(&ours, &theirs)?;
        let indices = || (0..mask.len()).filter(|&index| mask[index]);
        let Some(index) = indices().next() else { return Ok(None) };
        let (mut first, mut rest) = (extent.origin.clone(), (start + index) as u64);
        for (position, count) in first.iter_mut().zip(&extent.counts).rev() {
            *position += rest % count;
            rest /= count;
        }
        let calendar = self.meaning(0).1;
        Ok(Some(Unequal {
            count: indices().count() as u64,
            first,
            values: describe(&ours, index, calendar).zip(describe(&theirs, index, calendar)).map(Into::into),
            largest: indices().filter_map(|index| distance(&ours, &theirs, index)).reduce(f64::max),
            is_time: is_time(ours.dtype()),
        }))
    }
}
