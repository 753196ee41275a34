//! What each cell counts for in a step: its extent, or what the user gave in its place.

use super::chain::{Chain, Fate, Over, Shared};
use super::fold::{Grouping, Target, Weights};
use super::regions::Coverage;
use super::step::{Statistic, Word};
use crate::Result;
use crate::cf::{Role, SECOND};
use crate::domain::{Domain, Factor, Lengths};
use crate::model::Pick;

/// What the weights of an array's next step depend on.
pub struct Weighing {
    /// The user's array, added up as the steps so far have joined its cells.
    named: Option<Factor>,
    /// An integral has multiplied the values by their areas already.
    has_spent_areas: bool,
}

/// The units of the extents along some axes. They are `None` for what is only relative.
type Units = Vec<(Vec<usize>, Option<String>)>;

impl Weighing {
    pub fn new(domain: &Domain, picks: &[Pick], shared: &Shared) -> Result<Self> {
        let named = shared.weights.as_ref().map(|weights| domain.weights(weights, picks)).transpose()?;
        Ok(Self { named: named.flatten(), has_spent_areas: false })
    }

    /// On a mesh without coordinates, they are the only sign of which axes are horizontal.
    pub fn named_axes(&self) -> impl Iterator<Item = usize> {
        self.named.iter().flat_map(|named| named.axes.iter().copied())
    }

    /// Takes account of a step.
    pub fn follow(&mut self, grouping: &Grouping, statistic: Statistic, over: &Over, horizontal: &[usize]) {
        let is_integral = statistic == Statistic::Integral;
        self.has_spent_areas |= is_integral && meet(&over.axes, horizontal);
        self.named
            .take_if(|named| (is_integral || grouping.cover.is_some()) && meet(&named.axes, &over.axes));
        for &axis in &over.axes {
            self.named = self.named.take().map(|named| match &grouping.targets[axis] {
                Target::Groups(groups) => named.summed(axis, groups.count(), |position| groups.of[position]),
                _ => named.summed(axis, 1, |_| Some(0)),
            });
        }
    }
}

impl Chain {
    /// The weights of a step, and the units of its extents. A region takes its share of a cell in any case.
    pub(super) fn weigh(
        &self,
        over: &Over,
        is_weighted: bool,
        coverage: Option<&Coverage>,
        shared: &mut Shared,
    ) -> Result<(Weights, Units)> {
        let is_off = shared.weights.is_none() && shared.options.weights.is_some();
        let (factors, units) = match (is_weighted, is_off) {
            (true, false) => self.extents(over, shared)?,
            _ => (Vec::new(), vec![(over.axes.clone(), Some(String::new()))]),
        };
        let Some(coverage) = coverage else {
            let joint = factors.iter().filter(|factor| factor.axes.len() > 1).count();
            ensure!(
                joint <= 1,
                Unsupported,
                "its areas and the weights run along different axes, so take two steps"
            );
            return Ok((Weights { factors, of_cover: Vec::new() }, units));
        };
        let is_horizontal = |factor: &Factor| {
            factor
                .axes
                .iter()
                .zip(&factor.lengths)
                .all(|(axis, &length)| length == 1 || over.axes.contains(axis))
        };
        ensure!(
            factors.iter().all(is_horizontal),
            Unsupported,
            "the weights of regions must be horizontal alone"
        );
        Ok((Weights { factors: Vec::new(), of_cover: coverage.weights(&factors) }, units))
    }

    /// What an integral multiplies the units by, if anything.
    pub(super) fn units_of_integral(&self, over: &Over, units: Units) -> Result<Option<String>> {
        for &axis in &over.axes {
            let name = &self.axes[axis].name;
            ensure!(
                units.iter().any(|(axes, units)| axes.contains(&axis) && units.is_some()),
                Invalid,
                "the extents along {name:?} are not known: give its coordinate bounds, or name an array of them with weights="
            );
        }
        let words: Vec<String> = units
            .into_iter()
            .filter_map(|(_, units)| units)
            .filter(|it| !matches!(&it[..], "" | "1"))
            .collect();
        Ok((!words.is_empty()).then(|| words.join(" ")))
    }

    fn extents(&self, over: &Over, shared: &mut Shared) -> Result<(Vec<Factor>, Units)> {
        let (mut factors, mut units, mut rest) = (Vec::new(), Units::new(), over.axes.clone());
        let is_of_time = matches!(over.word, Some(Word::Period(_) | Word::Cycle(_)));
        let horizontal = if is_of_time { Vec::new() } else { self.horizontal_axes()? };
        let mut take = |rest: &mut Vec<usize>, axes: Vec<usize>, own: Vec<Factor>, own_units| {
            rest.retain(|axis| !axes.contains(axis));
            factors.extend(own);
            units.push((axes, own_units));
        };
        if let Some((named, array)) = self.weighing.named.as_ref().zip(shared.weights.as_ref())
            && meet(&named.axes, &rest)
        {
            shared.uses_weights = true;
            let others = if meet(&named.axes, &horizontal) { &horizontal[..] } else { &[] };
            let own_units = crate::cf::attributes::text(&array.attributes()?, "units").unwrap_or_default();
            take(&mut rest, [&named.axes, others].concat(), vec![named.clone()], Some(own_units));
        }
        let are_stations = match horizontal[..] {
            [axis] if over.word.is_none() && self.domain.cell_measure()?.is_none() => {
                self.domain.has_stations(axis)?
            }
            _ => false,
        };
        if meet(&horizontal, &rest) && !are_stations {
            let (areas, are_square_metres) = self.areas(shared)?;
            take(&mut rest, horizontal, areas, are_square_metres.then(|| "m2".to_owned()));
        }
        if let Some((_, axis)) = self.time_axis().filter(|(_, axis)| rest.contains(axis)) {
            let seconds = self.seconds(axis)?;
            let own_units = seconds.as_ref().map(|_| "s".to_owned());
            take(&mut rest, vec![axis], Vec::from_iter(seconds), own_units);
        }
        for axis in rest.clone().into_iter().filter(|&axis| matches!(self.axes[axis].fate, Fate::Kept)) {
            if let Some((thicknesses, own_units)) = self.domain.thicknesses(axis, &self.picks[axis])? {
                take(&mut rest, vec![axis], vec![thicknesses], Some(own_units.unwrap_or_default()));
            } else if names_places(&self.axes[axis].name) && !are_stations {
                note!(
                    self.array.path(),
                    "the cells along {:?} have no known places, and count alike; weights= names their areas",
                    self.axes[axis].name
                );
            }
        }
        Ok((factors, units))
    }

    /// With the cells added up along the horizontal axes that earlier steps removed.
    fn areas(&self, shared: &mut Shared) -> Result<(Vec<Factor>, bool)> {
        ensure!(
            !self.weighing.has_spent_areas,
            Invalid,
            "an integral has weighed its cells already, so go on with sum"
        );
        let key = self.grid_key()?;
        if !shared.areas.contains_key(&key) {
            shared.areas.insert(key.clone(), self.domain.areas(&self.picks)?);
        }
        let areas = shared.areas[&key].clone().ok_or_else(|| {
            error!(
                Invalid,
                "the areas of its cells are not known, since it has neither cell_measures nor bounds: \
                 name an array of them with weights= or --weights, or count all alike with \"none\""
            )
        })?;
        let mut factors = areas.factors;
        for factor in &mut factors {
            for axis in
                factor.axes.clone().into_iter().filter(|&axis| !matches!(self.axes[axis].fate, Fate::Kept))
            {
                ensure!(
                    self.axes[axis].length == 1,
                    Unsupported,
                    "its areas change in time, so take the step over them first"
                );
                *factor = factor.summed(axis, 1, |_| Some(0));
            }
        }
        Ok((factors, areas.are_square_metres))
    }

    /// The length of each step, if that is known.
    fn seconds(&self, axis: usize) -> Result<Option<Factor>> {
        let path = self.time_axis().map_or(self.array.path(), |(time, _)| time.array.path());
        let timeline = match self.timeline() {
            Err(error) if error.kind() == crate::ErrorKind::Invalid => {
                note!(
                    path,
                    "its steps count alike, unless weights= names their lengths, because of this: {error}"
                );
                None
            }
            timeline => timeline?.filter(|timeline| timeline.lengths != Lengths::Unknown),
        };
        Ok(timeline.map(|timeline| {
            if timeline.lengths == (Lengths::Usual { is_even: false }) {
                note!(path, "the steps are uneven and have no bounds, so each counts as the usual one; weights= names others");
            }
            Factor::line(axis, timeline.steps.iter().map(|step| step.length as f64 / SECOND as f64))
        }))
    }
}

/// Whether a dimension is called as those are whose cells differ in area.
fn names_places(dim: &str) -> bool {
    Role::named(dim) == Some(Role::Latitude) || matches!(&dim.to_lowercase()[..], "cell" | "ncells")
}

fn meet(ours: &[usize], theirs: &[usize]) -> bool {
    ours.iter().any(|axis| theirs.contains(axis))
}
