//! A dimension that files are joined along, and the coordinate that orders them on it.

use super::files::array_in;
use crate::Result;
use crate::api::{Array, Dataset, Joining};
use crate::cf::{Role, attributes};
use crate::domain::agreement::{Excerpt, Meaning, is_spelled};
use crate::domain::steps::Steps;
use crate::model::DataType;

#[derive(Clone)]
pub struct Along {
    pub name: String,
    /// The path of its coordinate, if it has one.
    pub coordinate: Option<String>,
    /// The coordinate has no axis, so the dimension is a new first one.
    pub is_new: bool,
    /// The coordinate counts only if every file has it in order, as a time that merely runs along
    /// the dimension does.
    pub is_auxiliary: bool,
    pub are_identities: bool,
}

impl Along {
    /// The dimensions that are stated, or else the one that the files suggest. `None` if one is in
    /// none of the `samples`. With `is_optional`, a choice that is not clear is no error.
    pub fn choose(samples: &[Dataset], joining: &Joining, is_optional: bool) -> Result<Option<Vec<Self>>> {
        let mut names = joining.along.clone();
        if names.is_empty() {
            let suggested =
                samples.iter().map(candidates).find(|found| !matches!(found, Ok(none) if none.is_empty()));
            let Some(suggested) = suggested.transpose()? else { return Ok(None) };
            let last_name = |path: &String| path.rsplit('/').next().map(str::to_owned);
            match suggested.iter().all(|other| last_name(other) == last_name(&suggested[0])) {
                true => names.push(suggested[0].clone()),
                false if is_optional => {}
                false => {
                    bail!(Invalid, "the files could be joined along any of {suggested:?}: state `along`")
                }
            }
        }
        let in_any = |name: &String| {
            samples.iter().find_map(|sample| Self::find(sample, name, joining).transpose()).transpose()
        };
        let Some(found) = names.iter().map(in_any).collect::<Result<Option<Vec<_>>>>()? else {
            return Ok(None);
        };
        for (number, along) in found.iter().enumerate() {
            let is_twice = found[..number].iter().any(|other| other.name == along.name);
            ensure!(!is_twice, Invalid, "`along` names the dimension {:?} twice", along.name);
        }
        Ok(Some(found))
    }

    /// `name` is that of a dimension, or the path of its coordinate.
    pub fn find(sample: &Dataset, name: &str, joining: &Joining) -> Result<Option<Self>> {
        if let Some(array) = array_in(sample, name)?.filter(|array| array.shape().len() <= 1) {
            return Self::of_coordinate(&array).map(Some);
        }
        let (mut on_it, mut scalar) = (Vec::new(), None);
        for array in sample.walk().filter_map(Result::ok) {
            match array.dims()?.iter().position(|dim| dim == name) {
                Some(axis) => match array.dimension_coordinate(axis)? {
                    Some(coordinate) => return Self::of_coordinate(&coordinate).map(Some),
                    None => on_it.push(array),
                },
                None if array.name() == name && array.shape().is_empty() => _ = scalar.get_or_insert(array),
                None => {}
            }
        }
        if on_it.is_empty() {
            return scalar.as_ref().map(Self::of_coordinate).transpose();
        }
        on_it.retain(|array| array.label_shape().len() == 1 && !joining.excludes(array.path()));
        let plain = Self {
            name: name.to_owned(),
            coordinate: None,
            is_new: false,
            is_auxiliary: false,
            are_identities: false,
        };
        plain.with_auxiliary(&on_it).map(Some)
    }

    pub fn of_coordinate(array: &Array) -> Result<Self> {
        Ok(Self {
            name: array.dims()?.into_iter().next().unwrap_or_else(|| array.name().to_owned()),
            coordinate: Some(array.path().to_owned()),
            is_new: array.shape().is_empty(),
            is_auxiliary: matches!(array.dtype(), DataType::Compound(_)),
            are_identities: array.holds_identities()?,
        })
    }

    /// Identities or a time stand in for a coordinate that bears the dimension's name. Observations
    /// that each have a place of their own may share their times.
    fn with_auxiliary(self, arrays: &[Array]) -> Result<Self> {
        let (mut times, mut are_points) = (Vec::new(), false);
        for array in arrays {
            let attributes = array.attributes()?;
            let text = |name| attributes::text(&attributes, name);
            if text("cf_role").is_some_and(|role| role.ends_with("_id")) {
                let coordinate = Some(array.path().to_owned());
                return Ok(Self { coordinate, are_identities: true, ..self });
            }
            are_points |=
                matches!(Role::of(array.name(), &attributes), Some(Role::Latitude | Role::Longitude));
            let has_dates =
                Meaning::new(array, &attributes).is_ok_and(|meaning| meaning.calendar().is_some());
            if has_dates && text("standard_name").is_none_or(|name| name == "time") {
                times.push((
                    text("standard_name").is_none() && text("axis").is_none(),
                    array.path().to_owned(),
                ));
            }
        }
        // WRF and MPAS spell out their dates, and may have no others.
        let spelled = arrays
            .iter()
            .find(|array| matches!(array.name(), "Times" | "xtime") && is_spelled(&array.dtype()));
        let time = times.into_iter().min_by_key(|(is_unmarked, _)| *is_unmarked).map(|(_, path)| path);
        let time = time.or_else(|| Some(spelled?.path().to_owned())).filter(|_| !are_points);
        Ok(Self { is_auxiliary: time.is_some(), coordinate: time, ..self })
    }

    /// The steps of a coordinate, unless it is an auxiliary one that gives no order.
    pub fn steps_in(&self, coordinate: &Excerpt) -> Result<Option<Steps>> {
        match Steps::read(coordinate) {
            Ok(steps) => Ok((!self.is_auxiliary || steps.ascends()).then_some(steps)),
            Err(error) if self.is_auxiliary && !error.is_of_the_machine() => Ok(None),
            Err(error) => Err(error),
        }
    }
}

/// The error for a stated dimension that no file has.
pub fn unknown_dimension(sample: &Dataset, joining: &Joining) -> Result<crate::Error> {
    let mut known = Vec::new();
    for array in sample.walk().filter_map(Result::ok) {
        known.extend(array.dims()?);
    }
    known.sort();
    known.dedup();
    let is_unknown = |name: &&String| matches!(Along::find(sample, name, joining), Ok(None));
    let name = joining.along.iter().find(is_unknown).or(joining.along.first()).cloned().unwrap_or_default();
    Ok(error!(Name, "there is no dimension {name:?} to join along; the dimensions are {known:?}"))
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
