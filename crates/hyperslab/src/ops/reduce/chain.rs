//! What the steps mean for one array: the axes that each runs over, its groups and its weights.

use std::collections::HashMap;
use std::sync::Arc;

use super::ReduceOptions;
use super::fold::{Grouping, Groups, Recipe, Target, Validity};
use super::periods::Periods;
use super::regions::{Coverage, Region};
use super::step::{Statistic, Step, Word};
use super::weighing::Weighing;
use crate::cf::{Role, typed};
use crate::domain::{Areas, Coordinate, Domain, Horizontal, Timeline};
use crate::model::{DataType, Pick, Values};
use crate::ops::stream::View;
use crate::{Array, Decoded, Result};

/// What the arrays of one reduction have in common.
pub struct Shared<'a> {
    pub options: &'a ReduceOptions,
    /// With what messages call them.
    pub regions: Option<(Vec<Region>, String)>,
    pub weights: Option<Array>,
    /// By [`Chain::grid_key`], so that each is worked out once.
    pub coverages: HashMap<String, Arc<Coverage>>,
    pub areas: HashMap<String, Option<Areas>>,
    pub uses_baseline: bool,
    pub uses_weights: bool,
}

/// One axis of an array, after the steps so far.
pub struct Axis {
    pub name: String,
    pub length: u64,
    pub fate: Fate,
}

pub enum Fate {
    Kept,
    Gone,
    /// It stands for periods of this time coordinate.
    Periods(Array, Arc<Periods>),
    /// It is new, with these labels and this `long_name`.
    Labelled(Values, &'static str),
}

/// A step, ready for the arithmetic.
pub struct Link {
    pub recipe: Recipe,
    /// For an anomaly, where each value's mean lies. The recipe is that of the means.
    pub means_of: Option<Grouping>,
}

/// What one step runs over.
pub struct Over {
    /// Ascending.
    pub axes: Vec<usize>,
    /// `None` for dimensions.
    pub word: Option<Word>,
}

/// The groups of a step, and what they make of the first axis that it runs over.
struct Grouped {
    grouping: Grouping,
    coverage: Option<Arc<Coverage>>,
    /// The share of each period or region that the array reaches.
    reached: Option<Vec<f64>>,
    axis: Option<Axis>,
}

pub struct Chain {
    pub array: Array,
    pub decoded: Decoded,
    pub picks: Vec<Pick>,
    pub domain: Domain,
    pub axes: Vec<Axis>,
    pub links: Vec<Link>,
    /// What each step did, for the attributes.
    pub history: Vec<super::attributes::Entry>,
    /// The type of the result.
    pub dtype: DataType,
    pub(super) weighing: Weighing,
}

impl Chain {
    pub fn new(view: &View, shared: &Shared) -> Result<Self> {
        let (array, picks) = (view.array.clone(), view.picks.clone());
        let (decoded, domain) = (array.decoded()?, array.domain()?);
        let axis = |(name, pick): (String, &Pick)| Axis { name, length: pick.len(), fate: Fate::Kept };
        Ok(Self {
            axes: array.dims()?.into_iter().zip(&picks).map(axis).collect(),
            dtype: if decoded.dtype() == DataType::Float32 { DataType::Float32 } else { DataType::Float64 },
            weighing: Weighing::new(&domain, &picks, shared)?,
            links: Vec::new(),
            history: Vec::new(),
            array,
            decoded,
            picks,
            domain,
        })
    }

    /// Adds a step, over those of its names that mean something to this array. It says which those are.
    pub fn apply(&mut self, step: &Step, shared: &mut Shared) -> Result<Vec<bool>> {
        let meanings = step.over.iter().map(|name| self.meaning(name)).collect::<Result<Vec<_>>>()?;
        let known = meanings.iter().map(Option::is_some).collect();
        let meanings: Vec<Over> = meanings.into_iter().flatten().collect();
        let mut axes: Vec<usize> = meanings.iter().flat_map(|over| &over.axes).copied().collect();
        axes.sort_unstable();
        axes.dedup();
        let word = meanings.iter().find_map(|over| over.word);
        let is_alone =
            step.over.len() == 1 || meanings.iter().all(|over| matches!(over.word, None | Some(Word::Area)));
        ensure!(is_alone, Invalid, "a period, a cycle or regions take a step of their own");
        if !axes.is_empty() {
            ensure!(self.axes.iter().all(|axis| axis.length > 0), Selection, "the selection is empty");
            self.add(step.statistic, &Over { axes, word }, shared)?;
        }
        Ok(known)
    }

    /// The axis of time while there is one, with its coordinate in the source.
    pub fn time_axis(&self) -> Option<(&Coordinate, usize)> {
        self.domain
            .time_axis(&self.picks)
            .filter(|(_, axis)| matches!(self.axes[*axis].fate, Fate::Kept | Fate::Periods(..)))
    }

    /// The steps of the time axis, if they are dates.
    pub fn timeline(&self) -> Result<Option<Timeline>> {
        let Some((time, axis)) = self.time_axis() else { return Ok(None) };
        match &self.axes[axis].fate {
            Fate::Periods(_, periods) => Ok(Some(periods.timeline())),
            _ => time.timeline(axis, &self.picks),
        }
    }

    /// Those that no step has run over.
    pub fn horizontal_axes(&self) -> Result<Vec<usize>> {
        let mut axes = self.domain.horizontal_axes()?;
        axes.retain(|&axis| matches!(self.axes[axis].fate, Fate::Kept));
        Ok(axes)
    }

    /// Equal for arrays whose chosen cells have the same places and areas.
    pub fn grid_key(&self) -> Result<String> {
        let places =
            self.domain.coordinates().iter().filter(|it| it.role.is_some_and(|role| role != Role::Time));
        let places: Vec<_> = places.map(|it| (it.array.path(), &it.axes)).collect();
        let others = [self.domain.cell_measure()?, self.domain.grid_mapping().cloned()];
        let axes = self
            .domain
            .horizontal_axes()?
            .into_iter()
            .map(|axis| (axis, &self.axes[axis].name, &self.picks[axis]));
        Ok(format!("{places:?} {others:?} {:?}", axes.collect::<Vec<_>>()))
    }

    /// A dimension's name wins over the words, and those over what a name stands for.
    fn meaning(&self, name: &str) -> Result<Option<Over>> {
        let is_there = |axis: &usize| !matches!(self.axes[*axis].fate, Fate::Gone);
        let called = |is_called: &dyn Fn(&str) -> bool| -> Vec<usize> {
            (0..self.axes.len()).filter(is_there).filter(|&axis| is_called(&self.axes[axis].name)).collect()
        };
        let (exact, time) = (called(&|own| own == name), self.time_axis().map(|(_, axis)| axis));
        let word = Word::named(name).filter(|_| exact.is_empty());
        let axes = match (word, Role::named(name)) {
            _ if !exact.is_empty() => exact,
            (Some(Word::Area), _) if self.domain.horizontal_axes()?.is_empty() => {
                let is_kept = |axis: &usize| matches!(self.axes[*axis].fate, Fate::Kept);
                self.weighing.named_axes().filter(is_kept).filter(|&axis| Some(axis) != time).collect()
            }
            (Some(Word::Area | Word::Regions), _) => self.horizontal_axes()?,
            (Some(_), _) | (None, Some(Role::Time)) => Vec::from_iter(time),
            (None, Some(role)) => {
                let line =
                    self.domain.with_role(role).filter(|line| line.is_dimension).map(|line| line.axes[0]);
                Vec::from_iter(line.filter(|&axis| matches!(self.axes[axis].fate, Fate::Kept)))
            }
            (None, None) => called(&|own| own.eq_ignore_ascii_case(name)),
        };
        Ok((!axes.is_empty()).then_some(Over { axes, word }))
    }

    fn add(&mut self, statistic: Statistic, over: &Over, shared: &mut Shared) -> Result<()> {
        let Grouped { mut grouping, coverage, reached, axis } = self.group(statistic, over, shared)?;
        let weighed = |chain: &Self, is_weighted, shared: &mut Shared| {
            chain.weigh(over, is_weighted, coverage.as_deref(), shared)
        };
        let (weights, units) = weighed(self, statistic.is_weighted(), shared)?;
        let units =
            if statistic == Statistic::Integral { self.units_of_integral(over, units)? } else { None };
        let least = shared.options.min_valid.filter(|&least| least > 0.0);
        let weights_of_validity = least.map(|_| weighed(self, true, shared)).transpose()?;
        let reached = reached.map(|shares| (over.axes[0], shares));
        let validity =
            least.zip(weights_of_validity).map(|(least, (weights, _))| Validity { least, weights, reached });
        self.announce_window(over, shared)?;
        self.announce_times(statistic, over)?;
        self.history.push(self.entry(statistic, over, units)?);

        // A value that reads as 0.1 is not above 0.1, though its `float32` is.
        let rounded =
            |limit: f64| if self.dtype == DataType::Float32 { f64::from(limit as f32) } else { limit };
        let statistic = match statistic {
            Statistic::Above(limit) => Statistic::Above(rounded(limit)),
            Statistic::Below(limit) => Statistic::Below(rounded(limit)),
            other => other,
        };
        let means_of = (statistic == Statistic::Anomaly).then(|| grouping.clone());
        if means_of.is_some() {
            self.keep_to_baseline(&mut grouping, shared)?;
        } else {
            self.weighing.follow(&grouping, statistic, over, &self.domain.horizontal_axes()?);
            for &axis in &over.axes {
                (self.axes[axis].length, self.axes[axis].fate) = (1, Fate::Gone);
            }
            if let Some(axis) = axis {
                self.axes[over.axes[0]] = axis;
            }
        }
        if statistic.is_count() {
            self.dtype = DataType::Float64;
        }
        let recipe = Recipe { statistic, grouping, weights, validity, dtype: DataType::Float64 };
        self.links.push(Link { recipe, means_of });
        Ok(())
    }

    fn group(&self, statistic: Statistic, over: &Over, shared: &mut Shared) -> Result<Grouped> {
        let target = |axis| if over.axes.contains(&axis) { Target::One } else { Target::Kept };
        let grouping = Grouping { targets: (0..self.axes.len()).map(target).collect(), cover: None };
        let mut grouped = Grouped { grouping, coverage: None, reached: None, axis: None };
        let labelled = |[name, long_name]: [&'static str; 2], labels: Values| Axis {
            name: name.to_owned(),
            length: labels.len() as u64,
            fate: Fate::Labelled(labels, long_name),
        };
        match over.word {
            None | Some(Word::Area) => {}
            Some(Word::Period(period)) => {
                let (time, timeline) = self.dates()?;
                let periods = Arc::new(Periods::of(&timeline, period)?);
                periods.announce(time.path());
                grouped.grouping.targets[over.axes[0]] = Target::Groups(periods.groups.clone());
                grouped.reached = Some(periods.covered.iter().map(|share| share.min(1.0)).collect());
                let (name, length) = (time.name().to_owned(), periods.groups.count());
                grouped.axis = Some(Axis { name, length, fate: Fate::Periods(time, periods) });
            }
            Some(Word::Cycle(cycle)) => {
                let (groups, labels) = cycle.groups(&self.dates()?.1)?;
                grouped.grouping.targets[over.axes[0]] = Target::Groups(groups);
                grouped.axis = Some(labelled(cycle.names(), labels));
            }
            Some(Word::Regions) => {
                ensure!(
                    statistic != Statistic::Anomaly,
                    Invalid,
                    "a cell may lie in several regions, or in none"
                );
                let coverage = self.coverage(&over.axes, shared)?;
                let names = shared.regions.iter().flat_map(|(regions, _)| regions).map(|region| &region.name);
                let labels = Values::from_strings(&[coverage.cover.regions], names)?;
                grouped.axis = Some(labelled(["region", "region"], labels));
                (grouped.grouping.cover, grouped.reached) =
                    (Some(coverage.cover.clone()), Some(coverage.reached.clone()));
                grouped.coverage = Some(coverage);
            }
        }
        Ok(grouped)
    }

    /// Where rows do not follow latitude, a box selects cells that lie outside it too.
    fn announce_window(&self, over: &Over, shared: &Shared) -> Result<()> {
        let is_askew =
            matches!(self.domain.horizontal(), Some(Horizontal::Cells { .. } | Horizontal::Map { .. }));
        let axes = self.domain.horizontal_axes()?;
        let is_window = is_askew && axes.len() == 2 && shared.options.query.has_box();
        if is_window && over.word != Some(Word::Regions) && axes.iter().any(|axis| over.axes.contains(axis)) {
            note!(
                self.array.path(),
                "the result is that of the smallest window of rows and columns that holds the box; \
                 for the box alone, give it as one of the regions"
            );
        }
        Ok(())
    }

    /// Gives a note of steps that count twice, and of forecasts that go by the time at which they were made.
    fn announce_times(&self, statistic: Statistic, over: &Over) -> Result<()> {
        let Some((time, axis)) = self.time_axis() else { return Ok(()) };
        if !over.axes.contains(&axis) || !matches!(self.axes[axis].fate, Fate::Kept) {
            return Ok(());
        }
        let is_extreme = matches!(statistic, Statistic::Min | Statistic::Max);
        // A step over a dimension needs no dates.
        if !is_extreme && self.timeline().is_ok_and(|timeline| timeline.is_some_and(|it| it.overlaps())) {
            note!(
                time.array.path(),
                "some steps repeat or overlap, and each counts wholly; isel= leaves some out"
            );
        }
        if matches!(over.word, Some(Word::Period(_) | Word::Cycle(_)))
            && let Some(valid) = self.domain.other_valid_time(time)?
        {
            note!(
                time.array.path(),
                "forecasts are grouped by when they were made, and not by {:?}; for that, select one of them",
                valid.array.name()
            );
        }
        Ok(())
    }

    fn dates(&self) -> Result<(Array, Timeline)> {
        let dates = self.time_axis().map(|(time, _)| time.array.clone()).zip(self.timeline()?);
        dates.ok_or_else(|| {
            error!(Invalid, "its times are not dates, which have units such as \"days since 2000-01-01\"")
        })
    }

    fn coverage(&self, axes: &[usize], shared: &mut Shared) -> Result<Arc<Coverage>> {
        let Some((regions, source)) = &shared.regions else {
            bail!(Invalid, "give a GeoJSON file of polygons with regions= or --regions")
        };
        ensure!(
            axes == self.domain.horizontal_axes()?,
            Invalid,
            "an earlier step has removed a horizontal axis"
        );
        let key = self.grid_key()?;
        if let Some(known) = shared.coverages.get(&key) {
            return Ok(known.clone());
        }
        let cells = self.domain.cells(&self.picks)?.filter(|cells| cells.axes == axes).ok_or_else(|| {
            error!(
                Invalid,
                "regions need the outlines of its cells, but its latitude and longitude have no bounds"
            )
        })?;
        let coverage = Arc::new(Coverage::of(regions, &cells, source).map_err(|error| error.at(source))?);
        shared.coverages.insert(key, coverage.clone());
        Ok(coverage)
    }

    /// Leaves the steps outside the baseline without a group.
    fn keep_to_baseline(&self, grouping: &mut Grouping, shared: &mut Shared) -> Result<()> {
        let axis = self.time_axis().map(|(_, axis)| axis).filter(|&axis| !grouping.is_kept(axis));
        let Some((ends, axis)) = shared.options.baseline.as_ref().zip(axis) else { return Ok(()) };
        shared.uses_baseline = true;
        let (time, Timeline { calendar, steps, .. }) = self.dates()?;
        let [from, to] =
            ends.each_ref().map(|end| end.as_ref().map(|text| typed::range_end(text, calendar)).transpose());
        let (from, to) = (from?.map(|(first, ..)| first), to?.map(|(_, last, _)| last));
        let (count, all) = match &grouping.targets[axis] {
            Target::Groups(groups) => (groups.count() as usize, groups.of.clone()),
            _ => (1, vec![Some(0); steps.len()]),
        };
        let baseline = from.unwrap_or(i128::MIN)..=to.unwrap_or(i128::MAX);
        let of = steps.iter().zip(all).map(|(step, group)| group.filter(|_| baseline.contains(&step.at)));
        let groups = Groups::new(of.collect(), count);
        let empty = groups.empty_ones();
        ensure!(empty < count, Selection, "no step lies in the baseline");
        let reaches = |end: Option<i128>| {
            end.is_none_or(|end| steps.iter().any(|step| (step.at - end).abs() <= step.length))
        };
        if empty > 0 {
            note!(time.path(), "{empty} groups have no step in the baseline, so their anomalies are missing");
        } else if !reaches(from) || !reaches(to) {
            note!(time.path(), "the steps cover only a part of the baseline; choose one inside them");
        }
        grouping.targets[axis] = Target::Groups(Arc::new(groups));
        Ok(())
    }
}
