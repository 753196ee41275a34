//! Whether an array means the same in two files, and how to read it where it does not.

use std::sync::Arc;

use super::files::File;
use super::order::Along;
use crate::Result;
use crate::api::{Array, Decoded};
use crate::cf::{Role, attributes, describe_times, number_at, recount, tick_of};
use crate::layout::Transform;
use crate::model::{Attribute, Attributes, DataType, Format, Number, Selection, Values};

/// The attributes that decoding reads.
const OF_MEANING: [&str; 7] =
    ["scale_factor", "add_offset", "_FillValue", "missing_value", "_Unsigned", "units", "calendar"];

/// An array of one file, which the others must repeat.
pub struct Reference {
    array: Array,
    attributes: Attributes,
    stored: Values,
    /// Its stored numbers are its values, so equal ones need no look at attributes.
    is_plain: bool,
    /// What is wrong if another file differs.
    fault: String,
}

impl Reference {
    pub fn new(array: Array, along: &Along) -> Result<Self> {
        let attributes = array.attributes()?;
        let role = Role::of(array.name(), &attributes);
        let has = |name| attributes.get(name).is_ok_and(|found| found.is_some());
        let is_coordinate = role.is_some() || array.dims()? == [array.name()];
        let is_plain =
            is_coordinate && role != Some(Role::Time) && !has("scale_factor") && !has("add_offset");
        let fault = match is_coordinate || has("grid_mapping_name") {
            true => format!("the grids differ: {} is not the same", array.name()),
            false => format!("{} has no dimension {:?}, and is not the same", array.name(), along.name),
        };
        Ok(Self { stored: array.read_values(&Selection::all())?, array, attributes, is_plain, fault })
    }

    pub fn path(&self) -> &str {
        self.array.path()
    }

    pub fn compare(&self, file: &File) -> Result<()> {
        let is_same = file.array(self.path())?.map(|other| self.is_same(&other)).transpose()?;
        ensure!(
            is_same == Some(true),
            Invalid,
            "{} in {} and {}",
            self.fault,
            self.array.handle.name,
            file.name()
        );
        Ok(())
    }

    fn is_same(&self, other: &Array) -> Result<bool> {
        if other.shape() != self.stored.shape() {
            return Ok(false);
        }
        if self.attributes.get("grid_mapping_name")?.is_some() {
            return Ok(attributes::is_same_map(&self.attributes, &other.attributes()?));
        }
        if is_identical(&self.stored, &other.read_values(&Selection::all())?)
            && (self.is_plain || is_alike((&self.array, &self.attributes), (other, &other.attributes()?)))
        {
            return Ok(true);
        }
        let (ours, theirs) = (self.array.decoded()?, other.decoded()?);
        let (a, b) = (ours.read_values(&Selection::all())?, theirs.read_values(&Selection::all())?);
        // One file may hold as float32 the grid that another holds as float64.
        let is_single = [a.dtype(), b.dtype()].contains(&&DataType::Float32);
        let rounded = |number| match number {
            Number::Float(float) if is_single => Number::Float((float as f32).into()),
            Number::Integer(_) if ours.calendar().is_none() && a.dtype() != b.dtype() => {
                Number::Float(number.to_f64())
            }
            _ => number,
        };
        let agrees = |at| {
            number_at(&a, at, ours.calendar()).map(rounded)
                == number_at(&b, at, theirs.calendar()).map(rounded)
        };
        let are_numbers = a.is_empty() || a.number(0).is_some() && b.number(0).is_some();
        let as_text = |values: &Values| values.cast(&DataType::String).ok();
        Ok(match are_numbers {
            true => ours.rules.timeline() == theirs.rules.timeline() && (0..a.len()).all(agrees),
            false => as_text(&a).zip(as_text(&b)).is_some_and(|(a, b)| is_identical(&a, &b)),
        })
    }
}

fn is_identical(a: &Values, b: &Values) -> bool {
    let (mut our_heap, mut their_heap) = (Vec::new(), Vec::new());
    a.dtype() == b.dtype()
        && a.elements_on(&mut our_heap) == b.elements_on(&mut their_heap)
        && our_heap == their_heap
}

fn has_same(ours: &Attributes, theirs: &Attributes, name: &str) -> bool {
    let is_same = |a: &Attribute, b: &Attribute| {
        a.values().zip(b.values()).is_some_and(|(a, b)| is_identical(a, b))
            || attributes::numbers(a).is_some_and(|numbers| Some(numbers) == attributes::numbers(b))
    };
    match (ours.get(name), theirs.get(name)) {
        (Ok(Some(a)), Ok(Some(b))) => is_same(a, b),
        (a, b) => matches!((a, b), (Ok(None), Ok(None))),
    }
}

/// Whether all that decoding looks at is the same. It holds even where decoding would fail.
fn is_alike((a, ours): (&Array, &Attributes), (b, theirs): (&Array, &Attributes)) -> bool {
    let (first, second) = (a.node.description(), b.node.description());
    let fills = [&first, &second].map(|description| description.fill_value.as_ref().map(Values::bytes));
    (a.handle.opened.format, &first.dtype, fills[0]) == (b.handle.opened.format, &second.dtype, fills[1])
        && OF_MEANING.iter().all(|name| has_same(ours, theirs, name))
}

/// How the files of an array that differ are read as one.
pub struct Unity {
    pub dtype: DataType,
    pub attributes: Attributes,
    /// One for each file that has the array.
    pub transforms: Vec<Transform>,
    /// Why stored numbers cannot be read, unless they can.
    pub conflict: Option<String>,
}

/// `None` if the first part's attributes decode them all, when they are read as those of `format`.
pub fn unify(parts: &[(&Array, Attributes)], format: Format) -> Result<Option<Unity>> {
    let (first, attributes) = (parts[0].0, &parts[0].1);
    let is_in_format = first.handle.opened.format == format;
    if is_in_format && parts.iter().all(|(array, theirs)| is_alike((first, attributes), (array, theirs))) {
        return Ok(None);
    }
    let all = parts.iter().map(|(array, _)| array.decoded()).collect::<Result<Vec<_>>>()?;
    let files = |other: &Decoded| format!("{} and {}", first.handle.name, other.array.handle.name);
    let (lead, calendar) = (&all[0], all[0].calendar());
    if let Some(other) = all.iter().find(|other| other.rules.timeline() != lead.rules.timeline()) {
        bail!(Invalid, "its calendar differs between {}", files(other));
    }
    let units =
        parts.iter().zip(&all).filter_map(|((_, own), part)| Some((attributes::text(own, "units")?, part)));
    if let Some((ours, _)) = units.clone().next().filter(|_| calendar.is_none())
        && let Some((theirs, other)) =
            units.into_iter().find(|(theirs, _)| spelling(theirs) != spelling(&ours))
    {
        bail!(Invalid, "its units are {ours:?} and {theirs:?} in {}", files(other));
    }
    if is_in_format && all.iter().all(|other| lead.rules.agrees_with(&other.rules)) {
        return Ok(None);
    }
    let conflict = all.iter().find(|other| !lead.rules.stores_like(&other.rules)).map(|other| {
        let what = if calendar.is_some() { "time units" } else { "packing, type or missing value" };
        format!("{} differ in its {what}, so stored numbers cannot be joined: read it decoded", files(other))
    });

    let mut attributes = attributes.clone();
    lead.rules.strip(&mut attributes);
    let tick = calendar.and_then(|calendar| all.iter().map(|part| tick_of(&part.dtype(), calendar)).min());
    let dtype = match calendar.zip(tick) {
        Some((calendar, tick)) => {
            describe_times(&mut attributes, calendar, tick);
            DataType::Int64
        }
        None => common_type(&all).ok_or_else(|| error!(Invalid, "its type differs between the files"))?,
    };
    if dtype.is_float() {
        attributes.set("_FillValue", Values::from(f64::NAN).cast(&dtype)?.into());
    }
    let transform = |part: Decoded| -> Transform {
        Arc::new(move |stored| match (part.rules.decode(stored)?, calendar.zip(tick)) {
            (times, Some((calendar, tick))) => recount(&times, calendar, tick),
            (values, None) => Ok(values),
        })
    };
    Ok(Some(Unity { dtype, attributes, transforms: all.into_iter().map(transform).collect(), conflict }))
}

/// The narrowest type that holds the values of every file.
fn common_type(all: &[Decoded]) -> Option<DataType> {
    use DataType::*;
    let types: Vec<_> = all.iter().map(Decoded::dtype).collect();
    let holds_all = |wide: &&DataType| types.iter().all(|own| own == *wide || own.widens_to(wide));
    let are_text = types.iter().all(|own| matches!(own, FixedBytes(_) | FixedUnicode(_) | String));
    let are_real = types.iter().all(|own| own.is_integer() || own.is_float());
    let widest = types.iter().chain(&[Int16, Int32, Int64]).find(holds_all).cloned();
    widest.or(are_real.then_some(Float64)).or(are_text.then_some(String))
}

/// Units without the marks that writers differ in: `m s**-1` is `m s-1`.
fn spelling(units: &str) -> String {
    let plain = units.replace([' ', '*', '^', '_'], "");
    if plain.eq_ignore_ascii_case("kelvin") { "K".to_owned() } else { plain.replace("degrees", "degree") }
}
