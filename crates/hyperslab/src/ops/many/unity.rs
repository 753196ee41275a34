//! How an array is read as one where its files differ in packing, type or time units.

use std::sync::Arc;

use super::tiling::Tiling;
use crate::Result;
use crate::api::Array;
use crate::cf::{Calendar, describe_times, number_at, recount, tick_of, whole_tick};
use crate::domain::agreement::{Meaning, OF_RANGE, is_alike, widen_range};
use crate::layout::Transform;
use crate::model::{Attributes, DataType, Number, Selection, Values};

/// The most times that are read to choose their unit.
const MOST_TIMES_SEEN: u64 = 1 << 22;

/// How a file has an array that it does not store just as the first one does.
pub struct Variant {
    meaning: Result<Meaning>,
    range: Attributes,
}

impl Variant {
    pub fn of(array: &Array, lead: (&Array, &Attributes)) -> Result<Option<Box<Self>>> {
        let mut attributes = array.attributes_with_inherited()?;
        if is_alike(lead, (array, &attributes)) {
            return Ok(None);
        }
        let meaning = Meaning::for_user(array, &attributes);
        attributes.retain(|name| OF_RANGE.contains(&name));
        Ok(Some(Box::new(Self { meaning, range: attributes })))
    }
}

/// The decoded values of files that differ.
pub struct Unity {
    pub dtype: DataType,
    pub attributes: Attributes,
    /// One for each holder.
    pub transforms: Vec<Transform>,
    /// Why stored numbers cannot be read, unless they can.
    pub conflict: Option<String>,
}

/// Makes the first holder's `attributes` true of all. `None` if they then decode every file, when
/// they are read in the format of the whole. `variants` has one entry for each holder.
pub fn unify(
    tiling: &Tiling,
    variants: &[Option<Box<Variant>>],
    attributes: &mut Attributes,
) -> Result<Option<Unity>> {
    let first = &tiling.holders[0].array;
    let is_in_format = first.handle.opened.format == tiling.files.first().dataset.format();
    if is_in_format && variants.iter().all(Option::is_none) {
        return Ok(None);
    }
    let lead = Meaning::for_user(first, attributes)?;
    let files =
        |number: usize| format!("{} and {}", first.source_name(), tiling.holders[number].array.source_name());
    let mut all = Vec::new();
    for (number, variant) in variants.iter().enumerate() {
        let Some(Variant { meaning, range }) = variant.as_deref() else {
            all.push(&lead);
            continue;
        };
        let meaning = meaning.as_ref().map_err(Clone::clone)?;
        if let Some(clash) = lead.clash(meaning) {
            bail!(Invalid, "{clash} in {}", files(number));
        }
        for name in OF_RANGE {
            widen_range(attributes, name, range, lead.rules.counts_like(&meaning.rules));
        }
        all.push(meaning);
    }
    if is_in_format && all.iter().all(|other| lead.rules.agrees_with(&other.rules)) {
        return Ok(None);
    }
    let calendar = lead.calendar();
    let conflict = all.iter().position(|other| !lead.rules.stores_like(&other.rules)).map(|number| {
        let what = if calendar.is_some() { "time units" } else { "packing, type or missing value" };
        format!("{} differ in its {what}, so stored numbers cannot be joined: read it decoded", files(number))
    });

    // Times that all files count alike keep their units, which their bounds share.
    // A float could not hold every count of microseconds.
    let is_coarse = |meaning: &&Meaning| meaning.rules.counts_in_seconds_or_more();
    let keeps_units = all.iter().all(is_coarse)
        && lead.rules.packing().is_none()
        && all.iter().all(|other| lead.rules.counts_like(&other.rules));
    let numbers: Vec<Meaning> =
        all.iter().filter(|_| keeps_units).map(|meaning| meaning.without_dates()).collect();
    let (all, calendar) = if keeps_units { (numbers.iter().collect(), None) } else { (all, calendar) };
    let mut attributes = attributes.clone();
    all[0].rules.strip(&mut attributes);
    let counting = calendar
        .map(|calendar| common_tick(tiling, &all, calendar).map(|tick| (calendar, tick)))
        .transpose()?;
    let dtype = match counting {
        Some((calendar, tick)) => {
            describe_times(&mut attributes, calendar, tick);
            if lead.is_atomic {
                attributes.set("calendar", "tai".into());
            }
            DataType::Int64
        }
        None => common_type(&all).ok_or_else(|| error!(Invalid, "its type differs between the files"))?,
    };
    if dtype.is_float() {
        attributes.set("_FillValue", Values::from(f64::NAN).cast(&dtype)?.into());
    }
    let transform = |meaning: &Meaning| -> Transform {
        let meaning = meaning.clone();
        Arc::new(move |stored| match (meaning.decode(stored)?, counting) {
            (times, Some((calendar, tick))) => recount(&times, calendar, tick),
            (values, None) => Ok(values),
        })
    };
    Ok(Some(Unity { dtype, attributes, transforms: all.into_iter().map(transform).collect(), conflict }))
}

/// The coarsest unit that holds every time. CDO and NCO read none that is finer than seconds.
fn common_tick(tiling: &Tiling, all: &[&Meaning], calendar: Calendar) -> Result<i128> {
    let is_small = tiling.shape.iter().copied().fold(1, u64::saturating_mul) <= MOST_TIMES_SEEN;
    let of_holder = |number: usize| {
        let (holder, mut rules) = (&tiling.holders[number], all[number].rules.clone());
        if !is_small && rules.unit_depends_on_values() {
            rules.fit_unit(None);
        }
        let of_type = tick_of(&rules.dtype(), calendar);
        if !is_small || of_type == whole_tick(0) {
            return Ok(of_type);
        }
        let stored = tiling.files.visit(holder.file, |_| holder.array.read_values(&Selection::all()))?;
        let times = all[number].decode(stored)?;
        let nanoseconds =
            (0..times.len()).filter_map(|at| number_at(&times, at, Some(calendar)).and_then(Number::whole));
        Ok(nanoseconds.map(whole_tick).fold(whole_tick(0), i128::min))
    };
    Ok(tiling.files.visitor.map(all.len(), of_holder)?.into_iter().fold(whole_tick(0), i128::min))
}

/// The narrowest type that holds the values of every file.
fn common_type(all: &[&Meaning]) -> Option<DataType> {
    use DataType::*;
    let mut types: Vec<DataType> = Vec::new();
    for dtype in all.iter().map(|meaning| meaning.rules.dtype()) {
        if !types.contains(&dtype) {
            types.push(dtype);
        }
    }
    let holds_all = |wide: &&DataType| types.iter().all(|own| own == *wide || own.widens_to(wide));
    let are_text = types.iter().all(|own| matches!(own, FixedBytes(_) | FixedUnicode(_) | String));
    let are_real = types.iter().all(|own| own.is_integer() || own.is_float());
    let widest = types.iter().chain(&[Int16, Int32, Int64]).find(holds_all).cloned();
    widest.or(are_real.then_some(Float64)).or(are_text.then_some(String))
}
