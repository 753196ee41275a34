//! Counts a target's times in a finer unit where the new ones need it. xarray stores a lone time as
//! 0 whole days since itself, which leaves no room for the next hour.

use std::sync::Arc;

use super::{Growing, excerpt_of};
use crate::cf::attributes;
use crate::domain::agreement::{Excerpt, Meaning, OF_RANGE};
use crate::format::computed::Computed;
use crate::model::{Attributes, Values};
use crate::ops::convert::Transfer;
use crate::ops::stream::View;
use crate::{Array, Result};

/// In the order in which they are tried. Seconds leave most room, where the type holds them.
const UNITS: [&str; 6] = ["seconds", "minutes", "hours", "milliseconds", "microseconds", "nanoseconds"];
/// The most times of one array that are rewritten.
const MOST_TIMES: u64 = 1 << 24;

/// An array of times, with its old and its new steps decoded.
struct Times {
    attributes: Attributes,
    stored: Values,
    old: Values,
    new: Values,
}

/// Takes the arrays whose units must change out of `growing`, and gives transfers of all their steps.
/// A time and its bounds change together.
pub fn rewrite_where_needed(growing: &mut Vec<Growing>) -> Result<Vec<Transfer>> {
    let mut transfers = Vec::new();
    while let Some(units) = growing.iter().find_map(|one| too_coarse(one).transpose()).transpose()? {
        let has_units = |one: &Growing| units_of(&one.array).is_ok_and(|own| own.as_ref() == Some(&units));
        let (family, others): (Vec<_>, Vec<_>) = std::mem::take(growing).into_iter().partition(has_units);
        *growing = others;
        let times = family.iter().map(Times::read).collect::<Result<Vec<_>>>()?;
        let origin = units.split_once(char::is_whitespace).map_or("", |(_, origin)| origin);
        let in_units = |unit| {
            let finer = format!("{unit} {origin}");
            let stored = family.iter().zip(&times).map(|(one, times)| times.stored_in(one, &finer));
            stored.collect::<Option<Vec<_>>>().map(|stored| (finer, stored))
        };
        let Some((finer, stored)) = UNITS.into_iter().find_map(in_units) else {
            let cause = error!(
                Invalid,
                "a new time does not fit its units, {units:?}: convert the target and the source to a new one"
            );
            return Err(family[0].array.named(cause));
        };
        for (one, stored) in family.into_iter().zip(stored) {
            note!(one.array.path(), "it is counted in {finer:?}, since the new times do not fit {units:?}");
            transfers.push(rewritten(one, &finer, &stored)?);
        }
    }
    Ok(transfers)
}

/// The units of the target's array, if they cannot hold its new times.
fn too_coarse(one: &Growing) -> Result<Option<String>> {
    let to = Meaning::of(&one.array)?;
    if to.calendar().is_none() || !is_small(&one.view.shape()) {
        return Ok(None);
    }
    let new = Meaning::of(&one.view.array)?.decode(excerpt_of(&one.view).read()?)?;
    if to.rules.encode(&new).is_ok() { Ok(None) } else { units_of(&one.array) }
}

fn units_of(array: &Array) -> Result<Option<String>> {
    Ok(attributes::text(&array.attributes_with_inherited()?, "units"))
}

fn is_small(shape: &[u64]) -> bool {
    shape.iter().copied().fold(1, u64::saturating_mul) <= MOST_TIMES
}

impl Times {
    fn read(one: &Growing) -> Result<Self> {
        if !is_small(&one.array.shape()) || !is_small(&one.view.shape()) {
            return Err(one
                .array
                .named(error!(Limit, "it needs finer units, and has too many times to rewrite")));
        }
        let (attributes, stored) =
            (one.array.attributes_with_inherited()?, Excerpt::whole(one.array.clone())?.read()?);
        let old = Meaning::new(&one.array, &attributes)?.decode(stored.clone())?;
        let new = Meaning::of(&one.view.array)?.decode(excerpt_of(&one.view).read()?)?;
        Ok(Self { attributes, stored, old, new })
    }

    /// All steps as the array would store them under other units, if it can.
    fn stored_in(&self, one: &Growing, units: &str) -> Option<Values> {
        let mut attributes = self.attributes.clone();
        attributes.set("units", units.into());
        let rules = Meaning::new(&one.array, &attributes).ok()?.rules;
        let (old, new) = (rules.encode(&self.old).ok()?, rules.encode(&self.new).ok()?);
        // A store's chunks change before its metadata does, and old steps must read rightly meanwhile.
        let is_safe = !one.array.handle.opened.format.is_zarr() || old.bytes() == self.stored.bytes();
        let (mut bytes, mut shape) = (old.bytes().to_vec(), old.shape().to_vec());
        let start = bytes.len().checked_div(shape[0] as usize).unwrap_or(0) * one.start as usize;
        bytes.splice(start..bytes.len().min(start + new.bytes().len()), new.bytes().iter().copied());
        shape[0] = shape[0].max(one.start + new.shape()[0]);
        Values::from_bytes(old.dtype().clone(), &shape, bytes).ok().filter(|_| is_safe && one.axis == 0)
    }
}

fn rewritten(Growing { view, array, .. }: Growing, units: &str, stored: &Values) -> Result<Transfer> {
    for (name, _) in array.attributes()?.iter() {
        match name {
            "units" => array.set_attribute(name, units)?,
            _ if name == "actual_range" || OF_RANGE.contains(&name) => array.remove_attribute(name)?,
            _ => {}
        }
    }
    let dims = array.dims()?;
    let mut attributes = array.attributes_with_inherited()?;
    attributes.set("units", units.into());
    let node = Computed::holding(stored, &dims.iter().map(String::as_str).collect::<Vec<_>>(), attributes)?;
    let source = Array::new(view.array.handle.clone(), view.array.path().to_owned(), Arc::new(node));
    Ok(Transfer { is_new: false, view: View::whole(source), array, offset: vec![0; dims.len()] })
}
