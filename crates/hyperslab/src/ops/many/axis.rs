//! An axis that files are joined along, with the place of each file on it.

use std::collections::HashMap;
use std::sync::Arc;

use indexmap::IndexSet;

use super::along::Along;
use super::files::{File, array_in};
use super::sources::counting_order;
use crate::Result;
use crate::api::{Array, Dataset};
use crate::cf::{Role, attributes};
use crate::domain::agreement::{Excerpt, is_map};
use crate::domain::steps::{Overlap, Placement, Sequence, Steps};

pub struct JoinedAxis {
    pub name: String,
    pub nature: Nature,
    /// The path of its coordinate in the files, if it has one.
    pub coordinate: Option<String>,
    pub placement: Placement,
}

#[derive(PartialEq)]
pub enum Nature {
    /// A named part of the pattern, with what it matched.
    Named(Vec<String>),
    /// A coordinate that has no axis in the files.
    Scalar,
    Dimension,
    /// A dimension that the root does not define, so that each array's own lengths count.
    Undefined,
}

/// What one file holds of a dimension.
#[derive(Default)]
pub struct Holding {
    pub steps: Option<Steps>,
    /// `None` if the file has no coordinate for it, and its root does not define it.
    pub length: Option<u64>,
}

impl Holding {
    pub fn of(dataset: &Dataset, along: &Along) -> Result<Self> {
        let coordinate = along.coordinate.as_ref().map(|path| array_in(dataset, path)).transpose()?.flatten();
        if let Some(coordinate) = coordinate {
            let length = coordinate.shape().first().copied().or(Some(1));
            return Ok(Self { steps: along.steps_in(&Excerpt::whole(coordinate)?)?, length });
        }
        let dimension = dataset.with_node(|root| root.dimension(&along.name))?;
        Ok(Self { steps: None, length: dimension.map(|dimension| dimension.length()) })
    }
}

/// How the steps follow one another, or `None` if the files must stay in their order.
pub fn sequence_of(along: &Along, files: &[File], holdings: &[Holding]) -> Result<Option<Sequence>> {
    let Some(path) = &along.coordinate else { return Ok(None) };
    let each = || files.iter().zip(holdings);
    if let Some((file, _)) = each().find(|(_, own)| own.steps.is_none() && own.length.is_some_and(|n| n > 0))
    {
        ensure!(
            along.is_auxiliary,
            Name,
            "{} has the dimension {:?}, but not its coordinate {path}",
            file.name(),
            along.name
        );
        return Ok(None);
    }
    let named: Vec<_> = each().filter_map(|(file, own)| Some((file.name(), own.steps.as_ref()?))).collect();
    Sequence::of(&named, along.are_identities).map(Some).map_err(|error| error.at(&along.name))
}

impl JoinedAxis {
    /// `files` are in their final order.
    pub fn new(
        along: &Along,
        sequence: Option<Sequence>,
        files: &[File],
        holdings: &[Holding],
    ) -> Result<Self> {
        let name = along.name.clone();
        let Some(sequence) = sequence else {
            let is_defined = holdings.iter().any(|own| own.length.is_some());
            let nature = if is_defined { Nature::Dimension } else { Nature::Undefined };
            return Ok(Self {
                nature,
                ..Self::counted(name, files, holdings.iter().map(|own| own.length.unwrap_or(0)))?
            });
        };
        let steps: Vec<_> = holdings.iter().map(|own| own.steps.as_ref()).collect();
        let nature = if along.is_new { Nature::Scalar } else { Nature::Dimension };
        Ok(Self {
            name,
            nature,
            coordinate: along.coordinate.clone(),
            placement: Placement::of_steps(&steps, sequence),
        })
    }

    /// Without a coordinate, the files that have the same labels follow one another.
    pub fn counted(name: String, files: &[File], lengths: impl IntoIterator<Item = u64>) -> Result<Self> {
        let mut ends: HashMap<_, u64> = HashMap::new();
        let mut ranges = Vec::new();
        for (file, length) in files.iter().zip(lengths) {
            let end = ends.entry(&file.labels).or_default();
            let start = *end;
            *end =
                start.checked_add(length).ok_or_else(|| error!(Limit, "the joined dimension is too long"))?;
            ranges.push(start..*end);
        }
        Ok(Self {
            name,
            nature: Nature::Dimension,
            coordinate: None,
            placement: Placement::of_ranges(ranges),
        })
    }

    /// One axis for each named part of the patterns.
    pub fn named(files: &[File]) -> Vec<Self> {
        let names: IndexSet<_> = files.iter().flat_map(|file| &file.labels).map(|(name, _)| name).collect();
        let axis = |name: &String| {
            let mut labels: IndexSet<&str> = files.iter().filter_map(|file| file.label(name)).collect();
            labels.sort_by_cached_key(|&label| (counting_order(label), label));
            let positions = files.iter().map(|file| labels.get_index_of(file.label(name)?));
            let texts: Vec<String> = labels.iter().map(|&label| label.to_owned()).collect();
            let placement = Placement::of_labels(&texts, positions);
            Self { name: name.clone(), nature: Nature::Named(texts), coordinate: None, placement }
        };
        names.into_iter().map(axis).collect()
    }

    /// Whether no file has it as an axis.
    pub fn is_new(&self) -> bool {
        matches!(self.nature, Nature::Named(_) | Nature::Scalar)
    }

    pub fn is_named(&self) -> bool {
        matches!(self.nature, Nature::Named(_))
    }

    /// How many of its steps a file holds.
    pub fn length_in(&self, file: usize) -> u64 {
        self.placement.runs[file].iter().map(|run| run.count).sum()
    }
}

/// The axes along which an array of the file with this number is joined, each with its position in
/// the joined array. New axes come first, and what describes the grid gets none.
pub fn axes_in(
    axes: &[Arc<JoinedAxis>],
    file: usize,
    array: &Array,
) -> Result<Vec<(usize, Arc<JoinedAxis>)>> {
    let mut new: Vec<_> =
        axes.iter().filter(|axis| axis.is_new() && axis.length_in(file) > 0).cloned().collect();
    if !new.is_empty() {
        let subject = array.bounded_coordinate()?.unwrap_or_else(|| array.clone());
        let is_its = |axis: &Arc<JoinedAxis>| axis.coordinate.as_deref() == Some(subject.path());
        if axes.iter().any(is_its) || describes_grid(&subject)? {
            new.retain(is_its);
        }
    }
    let (dims, count) = (array.dims()?, new.len());
    let own =
        |axis: &Arc<JoinedAxis>| Some((count + dims.iter().position(|dim| *dim == axis.name)?, axis.clone()));
    Ok(new.into_iter().enumerate().chain(axes.iter().filter(|axis| !axis.is_new()).filter_map(own)).collect())
}

fn describes_grid(array: &Array) -> Result<bool> {
    let attributes = array.attributes()?;
    let dims = array.dims()?;
    Ok(dims.first().is_some_and(|dim| dim == array.name()) && array.label_shape().len() == 1
        || Role::of(array.name(), &attributes).is_some_and(|role| role != Role::Time)
        || is_map(&attributes)
        || !dims.is_empty() && attributes::text(&attributes, "cf_role").is_some())
}

/// Two of the `candidates` that get in each other's way on every axis, and how they do on the first.
/// All of them have the same labels.
pub fn first_overlap(
    axes: &[Arc<JoinedAxis>],
    candidates: &[usize],
) -> Option<([usize; 2], Option<Overlap>)> {
    let mut axes = axes.iter().filter(|axis| !axis.is_named()).map(|axis| &axis.placement);
    let Some(first) = axes.next() else { return Some(([*candidates.first()?, *candidates.get(1)?], None)) };
    let mut sorted: Vec<_> = candidates.iter().map(|&file| (first.reach(file), file)).collect();
    sorted.retain(|(reach, _)| !reach.is_empty());
    sorted.sort_by_key(|(reach, _)| reach.start);
    for (number, (reach, a)) in sorted.iter().enumerate() {
        // A file that is not in order itself may interleave with the next that it does not reach.
        let later = &sorted[number + 1..];
        for (_, b) in later.iter().take(1 + later.partition_point(|(other, _)| other.start < reach.end)) {
            if let Some(overlap) = first.overlap(*a, *b)
                && axes.clone().all(|placement| placement.overlap(*a, *b).is_some())
            {
                return Some(([*a, *b], Some(overlap)));
            }
        }
    }
    None
}
