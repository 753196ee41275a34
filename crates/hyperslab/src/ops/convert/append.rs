//! Makes room in a dataset for more steps along one dimension, once it is sure that they belong.

use std::cmp::Ordering;
use std::collections::{HashMap, HashSet};

use super::Transfer;
use super::subset::Subset;
use crate::cf::{attributes, compare, number_at, show};
use crate::model::{Region, Selection};
use crate::ops::diff::{Comparison, compare_all};
use crate::ops::stream::{Stream, View};
use crate::{Array, Dataset, Decoded, ErrorKind, Item, Result};

/// Grows the target's arrays. Each transfer starts where its array used to end.
pub fn append(subset: &Subset, target: &Dataset, dimension: &str, stream: Stream) -> Result<Vec<Transfer>> {
    let places = subset.flattening();
    let (mut transfers, mut fixed, mut grid) = (Vec::new(), Vec::new(), HashSet::new());
    for view in &subset.views {
        let path = &places.of_array(&view.array);
        let array = if let Some(Item::Array(array)) = target.find(path)? { Some(array) } else { None };
        let Some(axis) = view.array.dims()?.iter().position(|name| name == dimension) else {
            fixed.extend(array.map(|array| (view, array)));
            continue;
        };
        let lacking =
            || error!(Name, "the target has no such array to append to; choose the arrays that it has");
        let array = array.ok_or_else(|| target.handle.naming(path, lacking()))?;
        transfers.push(continuing(view, &array, axis).map_err(|error| array.named(error))?);
        view.check_readable()?;
        grid.extend(view.array.domain()?.coordinates().iter().map(|found| found.array.path().to_owned()));
    }
    let refusal = |error| target.handle.naming("/", error);
    if transfers.is_empty() {
        return Err(refusal(error!(Name, "no array of the source has the dimension {dimension:?}")));
    }
    check_in_step(&transfers, dimension)?;
    let appended: HashSet<&str> = transfers.iter().map(|transfer| transfer.array.path()).collect();
    for array in target.walk() {
        let array = array?;
        if !appended.contains(array.path()) && array.dims()?.iter().any(|name| name == dimension) {
            return Err(array.named(error!(Invalid, "the source has no new steps for it")));
        }
    }
    for (view, array) in &fixed {
        let ours = array.attributes()?;
        if ours.get("grid_mapping_name")?.is_some()
            && !attributes::is_same_map(&ours, &view.array.attributes()?)
        {
            return Err(
                array.named(error!(Invalid, "the grids differ: the source has another map projection"))
            );
        }
    }
    fixed.retain(|(view, _)| grid.contains(view.array.path()));
    check_grid(fixed, stream).map_err(refusal)?;
    for transfer in &transfers {
        let hint = |error: crate::Error| match error.kind() {
            ErrorKind::Invalid => error.at(format_args!("{dimension:?} is not unlimited")),
            _ => error,
        };
        transfer.array.make_room(&transfer.shape()).map_err(hint)?;
    }
    Ok(transfers)
}

/// Only netCDF keeps the arrays of a group equally long. Elsewhere, new values could come to stand
/// beside the wrong steps.
fn check_in_step(transfers: &[Transfer], dimension: &str) -> Result<()> {
    let mut first_in_group = HashMap::new();
    for Transfer { array, offset, .. } in transfers {
        let axis = array.stated_dims()?.iter().position(|name| name.as_deref() == Some(dimension));
        let (Some(axis), Some((group, _))) = (axis, array.path().rsplit_once('/')) else { continue };
        let (steps, (other, theirs)) =
            (offset[axis], *first_in_group.entry(group).or_insert((array.path(), offset[axis])));
        if steps != theirs {
            return Err(array.named(error!(
                Invalid,
                "it has {steps} steps along {dimension:?}, and {other} has {theirs}"
            )));
        }
    }
    Ok(())
}

/// The view as the next steps of `array`, in its packing and time units.
fn continuing(view: &View, array: &Array, axis: usize) -> Result<Transfer> {
    let (ours, theirs) = (array.dims()?, view.array.dims()?);
    ensure!(ours == theirs, Invalid, "its dimensions are {ours:?}, and in the source {theirs:?}");
    let (old, new) = (array.shape(), view.shape());
    let fits = (0..old.len()).all(|other| other == axis || old[other] == new[other]);
    ensure!(fits, Invalid, "the grids differ: its shape is {old:?}, and that of the new steps {new:?}");
    let mut offset = vec![0; old.len()];
    offset[axis] = old[axis];

    let (from, to) = (view.array.decoded()?, array.decoded()?);
    let calendars =
        [&to, &from].map(|side| side.calendar().map_or("none".to_owned(), |calendar| calendar.to_string()));
    ensure!(
        to.rules.timeline() == from.rules.timeline(),
        Invalid,
        "its calendar is {}, and the source's {}",
        calendars[0],
        calendars[1]
    );
    let units = |array: &Array| array.attributes().map(|all| attributes::text(&all, "units"));
    if let (None, Some(ours), Some(theirs)) = (to.calendar(), units(array)?, units(&view.array)?) {
        ensure!(ours == theirs, Invalid, "its units are {ours:?}, and the source's {theirs:?}");
    }
    if ours == [array.name()] {
        check_steps(view, &from, &to)?;
    }
    let view = match from.rules.nearly_agrees_with(&to.rules) {
        true => view.clone(),
        false => view.clone().changed(array.dtype(), move |stored| to.encode(&from.rules.decode(stored)?)),
    };
    Ok(Transfer { view, array: array.clone(), offset })
}

/// No step may repeat, and a coordinate that is in order must stay so.
fn check_steps(view: &View, from: &Decoded, to: &Decoded) -> Result<()> {
    let calendar = to.calendar();
    let both = [to.read_values(&Selection::all())?, from.read_region(&Region::outer(view.picks.clone()))?];
    if let [Some(old), Some(mut new)] = both.each_ref().map(|values| values.items()) {
        let mut seen: HashSet<&[u8]> = old.collect();
        let repeat = new.find(|label| !seen.insert(label)).map(String::from_utf8_lossy);
        return repeat.map_or(Ok(()), |label| Err(error!(Invalid, "the step {label:?} is there already")));
    }
    // The new steps count as the target will hold them, which may be more coarsely.
    let held = to.rules.decode(to.encode(&both[1])?)?;
    let [old, new] = [&both[0], &held]
        .map(|values| (0..values.len()).filter_map(|n| number_at(values, n, calendar)).collect::<Vec<_>>());
    let all = [&old[..], &new].concat();
    let mut sorted = all.clone();
    sorted.sort_by(|a, b| compare(*a, *b));
    let is_new = |pair: &&[_]| compare(pair[0], pair[1]) == Ordering::Equal && new.contains(&pair[0]);
    if let Some(pair) = sorted.windows(2).find(is_new) {
        bail!(Invalid, "the step {} is there already", show(pair[0], calendar));
    }
    let order = |pair: &[_]| compare(pair[0], pair[1]);
    // Time runs forwards, even where one step alone does not show it.
    let direction = old.windows(2).next().map(order).or(calendar.map(|_| Ordering::Less));
    let turn = all.windows(2).position(|pair| direction.is_some_and(|direction| order(pair) != direction));
    if let Some(turn) = turn.filter(|&turn| turn + 1 >= old.len()) {
        let [before, after] = [all[turn], all[turn + 1]].map(|step| show(step, calendar));
        bail!(Invalid, "the step {after} would come after {before}, which is out of order");
    }
    Ok(())
}

fn check_grid(coordinates: Vec<(&View, Array)>, stream: Stream) -> Result<()> {
    let mut comparisons = Vec::new();
    for (view, array) in coordinates {
        let (old, new, path) = (array.shape(), view.shape(), array.path());
        ensure!(
            old == new,
            Invalid,
            "the grids differ: the shape of {path} is {old:?}, and in the source {new:?}"
        );
        comparisons.push(Comparison::by_meaning([view.clone(), View::whole(array)])?);
    }
    let difference = compare_all(comparisons, stream)?.into_iter().next();
    difference.map_or(Ok(()), |difference| Err(error!(Invalid, "the grids differ: {difference}")))
}
