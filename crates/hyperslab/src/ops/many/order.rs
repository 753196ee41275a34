//! The dimension that files are joined along, and their order on it.

use super::files::{File, array_in};
use crate::api::{Array, Dataset};
use crate::cf::{Calendar, Role, attributes, compare, number_at, show};
use crate::model::{Number, Selection};
use crate::{ErrorKind, Result};

#[derive(Default)]
pub struct Along {
    /// The dimension. It is empty for a lone file that has nothing to be joined along.
    pub name: String,
    /// The path of its coordinate, if it has one.
    coordinate: Option<String>,
    /// The coordinate has no axis, so the dimension is a new first one.
    pub is_new: bool,
}

/// What one file holds of the dimension.
#[derive(Default)]
pub struct Steps {
    /// Files without named dimensions do not say.
    pub length: Option<u64>,
    /// The coordinate, if it is one of numbers or times.
    values: Vec<Number>,
    calendar: Option<Calendar>,
    /// The units of a coordinate that is not decoded to dates.
    units: Option<String>,
}

impl Along {
    pub fn choose(sample: &Dataset, stated: Option<&str>, is_alone: bool) -> Result<Self> {
        let name = match stated {
            Some(name) => name.trim().to_owned(),
            None => match &candidates(sample)?[..] {
                [only] => only.clone(),
                _ if is_alone => return Ok(Self::default()),
                [] => bail!(Invalid, "there is no unlimited dimension and no time coordinate: state `along`"),
                several => {
                    bail!(Invalid, "the files could be joined along any of {several:?}: state `along`")
                }
            },
        };
        if let Some(array) = array_in(sample, &name)?.filter(|array| array.shape().len() <= 1) {
            let name = array.dims()?.pop().unwrap_or_else(|| array.name().to_owned());
            return Ok(Self {
                name,
                coordinate: Some(array.path().to_owned()),
                is_new: array.shape().is_empty(),
            });
        }
        let mut known = Vec::new();
        for array in sample.walk().filter_map(Result::ok) {
            let dims = array.dims()?;
            if dims.contains(&name) {
                let coordinate =
                    dims.iter().position(|dim| *dim == name).map(|axis| array.dimension_coordinate(axis));
                let coordinate = coordinate.transpose()?.flatten().map(|array| array.path().to_owned());
                return Ok(Self { name, coordinate, is_new: false });
            }
            known.extend(dims);
        }
        known.sort();
        known.dedup();
        bail!(Name, "there is no dimension {name:?} to join along; the dimensions are {known:?}")
    }

    /// The axis on which an array is joined, unless every file holds the whole of it.
    pub fn axis_in(&self, array: &Array) -> Result<Option<usize>> {
        if !self.is_new {
            return Ok(array.dims()?.iter().position(|dim| *dim == self.name));
        }
        let subject = array.bounded_coordinate()?.unwrap_or_else(|| array.clone());
        let attributes = subject.attributes()?;
        let is_grid = subject.dims()? == [subject.name()]
            || Role::of(subject.name(), &attributes).is_some_and(|role| role != Role::Time)
            || attributes.get("grid_mapping_name")?.is_some();
        Ok((!is_grid || Some(subject.path()) == self.coordinate.as_deref()).then_some(0))
    }

    pub fn steps(&self, dataset: &Dataset) -> Result<Steps> {
        let Some(path) = &self.coordinate else {
            let dimension = dataset.dimensions()?.into_iter().find(|dimension| dimension.name() == self.name);
            return Ok(Steps { length: dimension.map(|dimension| dimension.length()), ..Steps::default() });
        };
        let array = dataset.array(path)?;
        let (values, calendar) = match array.decoded() {
            Ok(decoded) => (decoded.read_values(&Selection::all())?, decoded.calendar()),
            // Such as months since a date, which can be ordered though they are not dates.
            Err(error) if matches!(error.kind(), ErrorKind::Invalid | ErrorKind::Unsupported) => {
                (array.read_values(&Selection::all())?, None)
            }
            Err(error) => return Err(error),
        };
        let count = if values.is_empty() || values.number(0).is_none() { 0 } else { values.len() };
        let value = |position| {
            let missing = || {
                array.named(error!(
                    Invalid,
                    "the value at index {position} is missing, so the files have no order"
                ))
            };
            number_at(&values, position, calendar).ok_or_else(missing)
        };
        let units = if calendar.is_none() { attributes::text(&array.attributes()?, "units") } else { None };
        let numbers = (0..count).map(value).collect::<Result<_>>()?;
        Ok(Steps { length: Some(values.len() as u64), values: numbers, calendar, units })
    }
}

/// The unlimited dimension if there is just one, and else the time coordinates.
fn candidates(sample: &Dataset) -> Result<Vec<String>> {
    let dimensions = sample.dimensions()?.into_iter().filter(|dimension| dimension.is_unlimited());
    let unlimited: Vec<_> = dimensions.map(|dimension| dimension.name().to_owned()).collect();
    if unlimited.len() == 1 {
        return Ok(unlimited);
    }
    let (mut axes, mut others) = (Vec::new(), Vec::new());
    for array in sample.walk().filter_map(Result::ok).filter(|array| array.shape().len() <= 1) {
        if Role::of(array.name(), &array.attributes()?) == Some(Role::Time) {
            let list = if array.dims()? == [array.name()] { &mut axes } else { &mut others };
            list.push(array.path().trim_start_matches('/').to_owned());
        }
    }
    Ok([axes, others].into_iter().find(|list| !list.is_empty()).unwrap_or(unlimited))
}

/// Orders files as the coordinate runs inside them. Without a coordinate they stay as they are.
pub fn sort(files: &mut [File], along: &Along) -> Result<()> {
    let (name, first) = (&along.name, &files[0]);
    let kind = |file: &File| match (file.steps.calendar, &file.steps.units) {
        (Some(calendar), _) => format!("the {calendar} calendar"),
        (None, Some(units)) => format!("{units:?}"),
        (None, None) => "plain numbers".to_owned(),
    };
    let is_comparable = |file: &&File| {
        file.steps.calendar.map(Calendar::timeline) == first.steps.calendar.map(Calendar::timeline)
            && file.steps.units == first.steps.units
    };
    if let Some(other) = files.iter().find(|file| !is_comparable(file)) {
        bail!(
            Invalid,
            "{name} is in {} in {}, and in {} in {}",
            kind(first),
            first.name(),
            kind(other),
            other.name()
        );
    }
    let descends =
        |values: &[Number]| values.len() > 1 && compare(values[0], values[values.len() - 1]).is_gt();
    let is_descending = files.iter().any(|file| descends(&file.steps.values));
    let order = |a: Number, b: Number| if is_descending { compare(b, a) } else { compare(a, b) };
    files.sort_by(|a, b| match (a.steps.values.first(), b.steps.values.first()) {
        (Some(&a), Some(&b)) => order(a, b),
        (a, b) => a.is_none().cmp(&b.is_none()),
    });

    let mut steps: Vec<(Number, usize)> = (files.iter().enumerate())
        .flat_map(|(index, file)| file.steps.values.iter().map(move |&value| (value, index)))
        .collect();
    steps.sort_by(|a, b| order(a.0, b.0));
    let pairs = || steps.iter().zip(steps.iter().skip(1));
    let shown = |value| show(value, files[0].steps.calendar);
    if let Some((&(value, a), &(_, b))) = pairs().find(|(a, b)| compare(a.0, b.0).is_eq() && files.len() > 1)
    {
        ensure!(a != b, Invalid, "{name} {} is in {} twice", shown(value), files[a].name());
        bail!(Invalid, "{name} {} is in both {} and {}", shown(value), files[a].name(), files[b].name());
    }
    if let Some((&(_, a), &(value, b))) = pairs().find(|(a, b)| a.1 > b.1) {
        bail!(Invalid, "{} and {} overlap in {name}, at {}", files[b].name(), files[a].name(), shown(value));
    }
    Ok(())
}
