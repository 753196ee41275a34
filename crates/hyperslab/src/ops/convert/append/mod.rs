//! Makes room in a dataset for more steps along one dimension, once it is sure that they belong.
//!
//! Appending is a join whose first file is the target: the domain places the steps and compares
//! the rest, as it does for many files. What is particular here is that the target's types and
//! packing are given, and that its steps cannot move.

mod finer_time;
mod place;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::Transfer;
use super::subset::Subset;
use crate::domain::agreement::{Excerpt, Meaning, OF_RANGE, Reference, has_same, is_spelled, widen_range};
use crate::domain::coverage;
use crate::domain::steps::Repeats;
use crate::format::computed::Computed;
use crate::format::derived::{whole_axes, window_on};
use crate::model::{Attributes, Description, Pick, Values};
use crate::ops::stream::View;
use crate::{Array, Dataset, ErrorKind, Item, Result};

/// An array of the target that has the dimension, and its new steps.
struct Growing {
    view: View,
    array: Array,
    axis: usize,
    /// Where the new steps start.
    start: u64,
}

/// Grows the target's arrays. Each transfer starts where its array used to end, unless it replaces
/// steps.
pub fn append(subset: &Subset, target: &Dataset, dimension: &str, repeats: Repeats) -> Result<Vec<Transfer>> {
    let places = subset.flattening();
    let (mut growing, mut fixed, mut frame) = (Vec::new(), Vec::new(), HashSet::new());
    for view in &subset.views {
        let path = &places.of_array(&view.array);
        let array = if let Some(Item::Array(array)) = target.find(path)? { Some(array) } else { None };
        view.array.check_may_join_along(dimension).map_err(|error| view.array.named(error))?;
        let Some(axis) = view.array.dims()?.iter().position(|name| name == dimension) else {
            fixed.push((view, array));
            continue;
        };
        let lacking =
            || error!(Name, "the target has no such array to append to; choose the arrays that it has");
        let array = array.ok_or_else(|| target.handle.naming(path, lacking()))?;
        view.check_readable()?;
        frame.extend(view.array.frame()?.into_iter().map(|part| part.array.path().to_owned()));
        let view = fitted(view, &array, axis).map_err(|error| array.named(error))?;
        growing.push(Growing { view, start: array.shape()[axis], array, axis });
    }
    if growing.is_empty() {
        let cause = error!(Name, "no array of the source has the dimension {dimension:?}");
        return Err(target.handle.naming("/", cause));
    }
    check_in_step(&growing, target, dimension)?;
    check_frame_is_there(&growing, subset)?;
    for (view, array) in fixed {
        let is_of_the_frame = frame.contains(view.array.path());
        match array {
            Some(array) => {
                compare_fixed(view, &array, is_of_the_frame)?;
                widen_coverage(&Item::Array(array), &view.array.attributes()?)?;
            }
            None if is_of_the_frame && !view.picks.is_empty() => {
                return Err(view.array.named(error!(Invalid, "the grids differ: the target lacks it")));
            }
            None => {
                note!(view.array.path(), "the target lacks it, so it is not written; `exclude` leaves it out")
            }
        }
    }
    if let Some(root) = subset.groups.first() {
        widen_coverage(&target.get("/")?, &subset.true_attributes_of(root)?.0)?;
    }
    place::new_steps(&mut growing, target, dimension, repeats)?;

    let mut transfers = finer_time::rewrite_where_needed(&mut growing)?;
    for one in growing {
        transfers.push(one.transfer()?);
    }
    for transfer in &transfers {
        let hint = |error: crate::Error| match error.kind() {
            ErrorKind::Invalid => error.at(format_args!("{dimension:?} is not unlimited")),
            _ => error,
        };
        transfer.array.make_room(&transfer.shape()).map_err(hint)?;
    }
    Ok(transfers)
}

impl Growing {
    /// The new steps in the target's packing and time units.
    fn transfer(self) -> Result<Transfer> {
        let (from, to) = (Meaning::of(&self.view.array)?, Meaning::of(&self.array)?);
        self.keep_ranges_true(from.rules.counts_like(&to.rules))?;
        let Self { view, array, axis, start } = self;
        let mut offset = vec![0; view.picks.len()];
        offset[axis] = start;
        let (source, target) = (view.clone(), array.clone());
        let view = match from.rules.nearly_agrees_with(&to.rules) {
            true if start == array.shape()[axis] => view,
            // Copying stored chunks would pass over absent ones, and so leave old steps in place.
            true => view.changed(source.dtype(), move |stored| source.change(stored)),
            false => view.changed(array.dtype(), move |stored| {
                let values = from.decode(source.change(stored)?)?;
                let stored = to.rules.encode(&values).map_err(|error| target.named(error))?;
                if to.rules.packing().is_some() && is_rounded(&values, &to.decode(stored.clone())?) {
                    let remedy = "convert all the files together to keep them";
                    note!(target.path(), "the new values are rounded to its packing; {remedy}");
                }
                Ok(stored)
            }),
        };
        Ok(Transfer { is_new: false, view, array, offset })
    }

    /// Other readers would mask new values that lie outside the target's valid range.
    fn keep_ranges_true(&self, count_alike: bool) -> Result<()> {
        let (old, mut theirs) = (self.array.attributes()?, self.view.array.attributes()?);
        if self.view.shape() != self.view.array.shape() || self.start < self.array.shape()[self.axis] {
            theirs.retain(|name| name != "actual_range");
        }
        let mut new = old.clone();
        for name in OF_RANGE.into_iter().chain(["actual_range"]).filter(|_| !self.view.is_empty()) {
            widen_range(&mut new, name, &theirs, count_alike);
            match new.get(name)? {
                _ if has_same(&old, &new, name) => {}
                Some(wider) => self.array.set_attribute(name, wider.clone())?,
                None => {
                    note!(
                        self.array.path(),
                        "the attribute {name:?} is removed, since it may not hold for the new steps"
                    );
                    self.array.remove_attribute(name)?;
                }
            }
        }
        Ok(())
    }
}

/// Whether some value has changed by more than a `float32` rounds it.
fn is_rounded(values: &Values, read_back: &Values) -> bool {
    let pairs = (0..values.len()).filter_map(|at| values.number(at).zip(read_back.number(at)));
    pairs
        .map(|(a, b)| (a.to_f64(), b.to_f64()))
        .any(|(a, b)| (a - b).abs() > 2.0 * f64::from(f32::EPSILON) * a.abs())
}

/// The view, once it is known to continue `array`. Narrower text is padded.
fn fitted(view: &View, array: &Array, axis: usize) -> Result<View> {
    let (ours, theirs) = (array.dims()?, view.array.dims()?);
    let (old, new) = (array.shape(), view.shape());
    let is_text = is_spelled(&array.dtype()) && is_spelled(&view.dtype()) && axis + 1 < new.len();
    let compared = new.len() - usize::from(is_text);
    let has_same_dims = ours.len() == theirs.len() && ours[..compared] == theirs[..compared];
    ensure!(has_same_dims, Invalid, "its dimensions are {ours:?}, and in the source {theirs:?}");
    let fits = (0..compared).all(|other| other == axis || old[other] == new[other]);
    ensure!(fits, Invalid, "the grids differ: its shape is {old:?}, and that of the new steps {new:?}");
    if let Some(clash) = Meaning::of(array)?.clash(&Meaning::of(&view.array)?) {
        bail!(Invalid, "{clash} in the target and the source");
    }
    match (old.get(compared), new.get(compared)) {
        (Some(room), Some(width)) if width > room => {
            bail!(Invalid, "its texts have room for {room} characters, and the new ones have {width}")
        }
        (Some(&room), Some(&width)) if width < room => padded(view, room),
        _ => Ok(view.clone()),
    }
}

fn padded(view: &View, width: u64) -> Result<View> {
    let (array, mut shape, mut picks) = (&view.array, view.array.shape(), view.picks.clone());
    let last = shape.len() - 1;
    (shape[last], picks[last]) = (width, Pick::span(0, width));
    let node = Computed {
        stored: window_on(view.stored()?, &whole_axes(&shape), &shape, array.dtype()),
        description: Arc::new(Description::plain(shape, array.dtype())),
        dims: array.stated_dims()?,
        attributes: array.attributes()?,
    };
    Ok(View::new(Array::new(array.handle.clone(), array.path().to_owned(), Arc::new(node)), picks))
}

/// Every array with the dimension must get new steps, from where the others of its group do. Only
/// netCDF keeps them equally long, and elsewhere new values could come to stand beside the wrong steps.
fn check_in_step(growing: &[Growing], target: &Dataset, dimension: &str) -> Result<()> {
    let mut first_in_group = HashMap::new();
    for Growing { array, axis, start: steps, .. } in growing {
        let is_named = array.stated_dims()?.get(*axis).is_some_and(Option::is_some);
        let Some((group, _)) = array.path().rsplit_once('/').filter(|_| is_named) else { continue };
        let (other, theirs) = *first_in_group.entry(group).or_insert((array.path(), steps));
        if steps != theirs {
            return Err(array.named(error!(
                Invalid,
                "it has {steps} steps along {dimension:?}, and {other} has {theirs}"
            )));
        }
    }
    let appended: HashSet<&str> = growing.iter().map(|one| one.array.path()).collect();
    for array in target.walk() {
        let array = array?;
        if !appended.contains(array.path()) && array.dims()?.iter().any(|name| name == dimension) {
            return Err(array.named(error!(Invalid, "the source has no new steps for it")));
        }
    }
    Ok(())
}

/// Steps without the target's coordinates or station names might be of any grid.
fn check_frame_is_there(growing: &[Growing], subset: &Subset) -> Result<()> {
    let places = subset.flattening();
    let paths: HashSet<String> = subset.views.iter().map(|view| places.of_array(&view.array)).collect();
    let mut seen = HashSet::new();
    for one in growing {
        if !seen.insert(one.array.dims()?) {
            continue;
        }
        for part in one.array.frame()?.into_iter().filter(|part| part.is_binding) {
            if !paths.contains(part.array.path()) && !part.array.shape().is_empty() {
                return Err(part.array.named(error!(Invalid, "the grids differ: the source lacks it")));
            }
        }
    }
    Ok(())
}

fn widen_coverage(target: &Item, theirs: &Attributes) -> Result<()> {
    let old = coverage::stated(match target {
        Item::Array(array) => array.attributes()?,
        Item::Group(group) => group.attributes()?,
    });
    let mut new = old.clone();
    coverage::widen(&mut new, theirs);
    for (name, _) in old.iter().filter(|(name, _)| !has_same(&old, &new, name)) {
        match (target, new.get(name)?) {
            (Item::Array(array), Some(wider)) => array.set_attribute(name, wider.clone())?,
            (Item::Group(group), Some(wider)) => group.set_attribute(name, wider.clone())?,
            (Item::Array(array), None) => array.remove_attribute(name)?,
            (Item::Group(group), None) => group.remove_attribute(name)?,
        }
    }
    Ok(())
}

/// An array without the dimension stays as the target has it, so it must be the same in the source if
/// the new steps rest on it.
fn compare_fixed(view: &View, array: &Array, is_of_the_frame: bool) -> Result<()> {
    let compare = || Reference::new(Excerpt::whole(array.clone())?)?.difference(&excerpt_of(view));
    let path = array.path();
    match compare()
        .or_else(|error| if error.is_of_the_machine() { Err(error) } else { Ok(Some(error.to_string())) })?
    {
        Some(difference) if is_of_the_frame => {
            let cause =
                error!(Invalid, "the grids differ: {path}: {difference} in the target and the source");
            return Err(array.handle.naming("/", cause));
        }
        Some(difference) => note!(
            path,
            "it stays as the target has it, though the source's differs: {difference}; `exclude` leaves it out"
        ),
        None => {}
    }
    Ok(())
}

fn excerpt_of(view: &View) -> Excerpt {
    let changing = view.clone();
    let change = Arc::new(move |stored| changing.change(stored));
    Excerpt { array: view.array.clone(), picks: view.picks.clone(), change: Some(change) }
}
