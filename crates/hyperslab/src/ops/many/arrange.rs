//! Opens the files, puts them in order, and places each on the axes.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use indexmap::IndexMap;

use super::along::{Along, unknown_dimension};
use super::axis::{Holding, JoinedAxis, first_overlap, sequence_of};
use super::files::{File, Files, Likeness, Visitor, array_in};
use crate::Result;
use crate::api::{Dataset, Joining};
use crate::cf::attributes;
use crate::domain::agreement::{Excerpt, Reference};
use crate::domain::steps::{Overlap, Repeats};

/// A file before it is opened.
pub struct Entrant {
    pub labels: Vec<(String, String)>,
    pub source: String,
}

impl Files {
    /// `open` opens the entrant with a number. Without `guesses_axis`, only stated dimensions are joined.
    pub fn arrange(
        entrants: Vec<Entrant>,
        open: &(dyn Fn(usize) -> Result<Dataset> + Sync),
        visitor: Visitor,
        joining: Joining,
        guesses_axis: bool,
    ) -> Result<Self> {
        let is_guessed = joining.along.is_empty();
        let mut files = Self::place(entrants, open, visitor, joining, guesses_axis)?;
        while let Some((pair, overlap)) = files.find_overlap()? {
            match files.forecast_axis_between(pair)?.filter(|_| is_guessed) {
                Some(coordinate) => files = files.also_along(coordinate)?,
                None => return Err(files.overlap_error(pair, overlap)),
            }
        }
        Ok(files)
    }

    fn place(
        entrants: Vec<Entrant>,
        open: &(dyn Fn(usize) -> Result<Dataset> + Sync),
        visitor: Visitor,
        joining: Joining,
        guesses_axis: bool,
    ) -> Result<Self> {
        let mut samples = vec![open(0)?];
        let alongs = match guesses_axis || !joining.along.is_empty() {
            true => choose_alongs(&mut samples, &entrants, open, visitor, &joining)?,
            false => Vec::new(),
        };
        // Nearly every array needs the grid, which is cheapest to compare while its file is at hand.
        let grid = grid_of(&samples[0], &alongs)?;
        let opened = visitor.map(visitor.count, |index| {
            let dataset = samples.get(index).cloned().map_or_else(|| open(index), Ok)?;
            let holdings =
                alongs.iter().map(|along| Holding::of(&dataset, along)).collect::<Result<Vec<_>>>()?;
            let likeness =
                grid.iter().map(|reference| Likeness::of(reference, &dataset)).collect::<Result<Vec<_>>>()?;
            visitor.leave(&dataset);
            Ok((dataset, holdings, likeness))
        })?;

        let (mut list, mut likeness) = (Vec::new(), Vec::new());
        let mut holdings: Vec<Vec<Holding>> = alongs.iter().map(|_| Vec::new()).collect();
        for (Entrant { labels, source }, (dataset, held, alike)) in entrants.into_iter().zip(opened) {
            list.push(File { dataset, labels, source, number: list.len() });
            holdings.iter_mut().zip(held).for_each(|(of_axis, held)| of_axis.push(held));
            likeness.push(alike);
        }
        let sequence = |(along, holdings): (&Along, &Vec<Holding>)| sequence_of(along, &list, holdings);
        let sequences = alongs.iter().zip(&holdings).map(sequence).collect::<Result<Vec<_>>>()?;
        if let Some(number) = sequences.iter().position(Option::is_none).filter(|_| alongs.len() > 1) {
            bail!(
                Invalid,
                "files are joined along several dimensions by their coordinates, and {:?} has none",
                alongs[number].name
            );
        }

        let (named, mut order) = (JoinedAxis::named(&list), Vec::from_iter(0..list.len()));
        order.sort_by(|&a, &b| {
            let label = |axis: &JoinedAxis, file: usize| {
                axis.placement.runs[file].first().map_or(u64::MAX, |run| run.start)
            };
            let by_labels = named.iter().map(|axis| label(axis, a).cmp(&label(axis, b)));
            let by_steps = sequences.iter().zip(&holdings).filter_map(|(sequence, own)| {
                Some(sequence.as_ref()?.order_of_files(own[a].steps.as_ref(), own[b].steps.as_ref()))
            });
            by_labels.chain(by_steps).find(|order| order.is_ne()).unwrap_or(std::cmp::Ordering::Equal)
        });
        let list = in_order(list, &order);
        let mut axes = JoinedAxis::named(&list);
        for ((along, sequence), holdings) in alongs.iter().zip(sequences).zip(holdings) {
            axes.push(JoinedAxis::new(along, sequence, &list, &in_order(holdings, &order))?);
        }
        let compared = grid.iter().enumerate().map(|(number, reference)| {
            (reference.array().path().to_owned(), order.iter().map(|&file| likeness[file][number]).collect())
        });
        let files = Self {
            list,
            axes: axes.into_iter().map(Arc::new).collect(),
            joining,
            visitor,
            compared: Mutex::new(compared.collect()),
            inner_axes: Mutex::default(),
        };
        files.check_named_parts()?;
        Ok(files)
    }

    fn check_named_parts(&self) -> Result<()> {
        let first = &self.first().dataset;
        for JoinedAxis { name, .. } in self.axes.iter().filter(|axis| axis.is_named()).map(Arc::as_ref) {
            let is_taken = first.contains(name)? || first.with_node(|root| root.dimension(name))?.is_some();
            ensure!(
                !is_taken,
                Invalid,
                "the files have their own {name:?}: call the part {{{name}}} otherwise, or write * and state `along`"
            );
        }
        Ok(())
    }

    /// Files that hold the same arrays must keep out of each other's way. An array that files of
    /// different kinds both hold at one place is compared when it is read.
    fn find_overlap(&self) -> Result<Option<([usize; 2], Option<Overlap>)>> {
        let mut by_labels: IndexMap<_, Vec<usize>> = IndexMap::new();
        for (number, file) in self.list.iter().enumerate() {
            by_labels.entry(&file.labels).or_default().push(number);
        }
        let has_rule = self.joining.repeats != Repeats::Error;
        for numbers in
            by_labels.values().filter(|numbers| !has_rule && first_overlap(&self.axes, numbers).is_some())
        {
            let names =
                self.visitor.map(numbers.len(), |n| self.visit(numbers[n], |file| file.dataset.names()))?;
            let mut by_names: IndexMap<_, Vec<usize>> = IndexMap::new();
            for (mut names, &number) in names.into_iter().zip(numbers) {
                names.sort();
                by_names.entry(names).or_default().push(number);
            }
            for (pair, overlap) in by_names.values().filter_map(|alike| first_overlap(&self.axes, alike)) {
                let [ours, theirs] = pair.map(|number| {
                    let arrays = self.list[number].dataset.walk().filter_map(Result::ok);
                    arrays.map(|array| array.path().to_owned()).collect::<HashSet<_>>()
                });
                if ours == theirs {
                    return Ok(Some((pair, overlap)));
                }
            }
        }
        Ok(None)
    }

    /// Forecasts that start together are no repeats if they differ in their step or their member. This
    /// is the path of that coordinate.
    fn forecast_axis_between(&self, [a, b]: [usize; 2]) -> Result<Option<String>> {
        for array in self.list[a].dataset.walk().filter_map(Result::ok) {
            let name = attributes::text(&array.attributes()?, "standard_name").unwrap_or_default();
            let is_axis = array.shape().is_empty() || array.dims()? == [array.name()];
            if matches!(name.as_str(), "forecast_period" | "realization")
                && is_axis
                && self.axes.iter().all(|axis| axis.name != array.name())
                && Likeness::of(&Reference::new(Excerpt::whole(array.clone())?)?, &self.list[b].dataset)?
                    == Likeness::Other
            {
                return Ok(Some(array.path().to_owned()));
            }
        }
        Ok(None)
    }

    fn also_along(&self, coordinate: String) -> Result<Self> {
        let mut as_found: Vec<&File> = self.list.iter().collect();
        as_found.sort_by_key(|file| file.number);
        let entrants =
            as_found.iter().map(|file| Entrant { labels: file.labels.clone(), source: file.source.clone() });
        let known = self.axes.iter().filter(|axis| !axis.is_named());
        let along = known
            .map(|axis| axis.coordinate.as_ref().unwrap_or(&axis.name).clone())
            .chain([coordinate])
            .collect();
        let open = |number: usize| Ok(as_found[number].dataset.clone());
        Self::place(entrants.collect(), &open, self.visitor, Joining { along, ..self.joining.clone() }, true)
    }

    fn overlap_error(&self, pair: [usize; 2], overlap: Option<Overlap>) -> crate::Error {
        let [a, b] = pair.map(|number| self.list[number].name());
        let remedy = "choose one with `repeats`, \"first\" or \"last\"";
        match self.axes.iter().find(|axis| !axis.is_named()).zip(overlap) {
            Some((axis, Overlap::Repeat(at))) => error!(
                Invalid,
                "{} {} is in both {a} and {b}: {remedy}, or state with `along` what else tells them apart",
                axis.name,
                axis.placement.show(at)
            ),
            Some((axis, Overlap::Interleave(at))) => error!(
                Invalid,
                "{a} and {b} overlap in {}, at {}: with `repeats`, their steps are merged",
                axis.name,
                axis.placement.show(at)
            ),
            None => error!(
                Invalid,
                "{a} and {b} hold the same arrays, with no one unlimited dimension or time coordinate: state `along`"
            ),
        }
    }
}

/// The first file may be one without the dimension, such as a land mask. Then all become `samples`.
fn choose_alongs(
    samples: &mut Vec<Dataset>,
    entrants: &[Entrant],
    open: &(dyn Fn(usize) -> Result<Dataset> + Sync),
    visitor: Visitor,
    joining: &Joining,
) -> Result<Vec<Along>> {
    let kinds: HashSet<_> = entrants.iter().map(|entrant| &entrant.labels).collect();
    let is_optional = kinds.len() == entrants.len();
    if let Some(alongs) = Along::choose(samples, joining, is_optional)? {
        return Ok(alongs);
    }
    let others =
        visitor.map(visitor.count - 1, |index| open(index + 1).inspect(|dataset| visitor.leave(dataset)))?;
    samples.extend(others);
    match Along::choose(samples, joining, is_optional)? {
        None if !joining.along.is_empty() => Err(unknown_dimension(&samples[0], joining)?),
        alongs => Ok(alongs.unwrap_or_default()),
    }
}

/// The coordinates of the root's other dimensions, as far as they can be read.
fn grid_of(sample: &Dataset, alongs: &[Along]) -> Result<Vec<Reference>> {
    let mut grid = Vec::new();
    for dimension in sample.dimensions()? {
        if alongs.iter().all(|along| along.name != dimension.name())
            && let Some(array) = array_in(sample, dimension.name())?.filter(|array| array.shape().len() == 1)
        {
            grid.extend(Excerpt::whole(array).and_then(Reference::new).ok());
        }
    }
    Ok(grid)
}

fn in_order<T>(items: Vec<T>, order: &[usize]) -> Vec<T> {
    let mut items: Vec<_> = items.into_iter().map(Some).collect();
    order.iter().filter_map(|&number| items[number].take()).collect()
}
