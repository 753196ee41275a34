//! What is written in place of a type or an attribute that the target lacks. No value is lost.

use serde_json::Value as Json;

use crate::cf::{Calendar, describe_times, number_at, recount, tick_of};
use crate::model::{Attribute, Attributes, DataType, Number, Values, element_count};
use crate::ops::stream::View;
use crate::plan::rechunk::Extent;

/// The most dates that are read to choose their unit.
const MOST_TIMES_SEEN: usize = 1 << 20;

/// The view in a plainer type, with the attributes by which CF or xarray tell what it was.
pub fn plainer(view: &View, attributes: &mut Attributes) -> Option<View> {
    let dtype = match view.dtype() {
        DataType::Bool => {
            attributes.set("dtype", "bool".into());
            DataType::Int8
        }
        DataType::Float16 => DataType::Float32,
        DataType::FixedBytes(2..) | DataType::FixedUnicode(_) => DataType::String,
        DataType::Enum(base, members) => {
            let mut bytes = vec![0; base.size() * members.len()];
            for (element, (_, number)) in bytes.chunks_exact_mut(base.size()).zip(members.iter()) {
                Number::Integer(*number).write(&base, element)?;
            }
            let words: Vec<_> =
                members.iter().map(|(name, _)| name.replace(char::is_whitespace, "_")).collect();
            let flags = Values::from_bytes((*base).clone(), &[members.len() as u64], bytes).ok()?;
            attributes.set("flag_values", flags.into());
            attributes.set("flag_meanings", words.join(" ").as_str().into());
            (*base).clone()
        }
        DataType::DateTime(unit) if !matches!(unit.code(), "ps" | "fs" | "as" | "generic") => {
            let calendar = Calendar::Gregorian;
            let tick = coarsest_tick(view).unwrap_or_else(|| tick_of(&view.dtype(), calendar));
            describe_times(attributes, calendar, tick);
            return Some(view.clone().changed(DataType::Int64, move |times| recount(&times, calendar, tick)));
        }
        _ => return None,
    };
    Some(view.clone().changed(dtype.clone(), move |values| values.cast(&dtype)))
}

/// CDO and NCO read no unit finer than seconds, and dates in nanoseconds seldom need one.
fn coarsest_tick(view: &View) -> Option<i128> {
    element_count(&view.shape()).ok().filter(|&count| count <= MOST_TIMES_SEEN)?;
    let times = view.read(&Extent { origin: vec![0; view.picks.len()], counts: view.shape() }).ok()?;
    let all = || (0..times.len()).filter_map(|at| number_at(&times, at, Some(Calendar::Gregorian))?.whole());
    [1_000_000_000, 1_000_000, 1_000].into_iter().find(|tick| all().all(|time| time % tick == 0))
}

/// An attribute as JSON: itself in Zarr, and text elsewhere.
pub fn as_json(attribute: &Attribute) -> Option<Attribute> {
    let text =
        attribute.json().map(str::to_owned).or_else(|| Some(list(attribute.values()?)?.to_string()))?;
    Some(Attribute::with_json(text.as_str(), Values::from_strings(&[], [&text]).ok()))
}

/// One element alone, and else a flat list.
fn list(values: &Values) -> Option<Json> {
    let mut elements = elements(&values.clone().flatten_array_type())?;
    if elements.len() == 1 { elements.pop() } else { Some(elements.into()) }
}

fn elements(values: &Values) -> Option<Vec<Json>> {
    let each = 0..values.len();
    match values.dtype() {
        DataType::Compound(fields) => {
            let mut records = vec![serde_json::Map::new(); values.len()];
            for field in fields.iter() {
                for (record, value) in records.iter_mut().zip(elements(&values.field(field.name()).ok()?)?) {
                    record.insert(field.name().to_owned(), value);
                }
            }
            Some(records.into_iter().map(Json::from).collect())
        }
        DataType::Array(..) => {
            let flat = elements(&values.clone().flatten_array_type())?;
            Some(flat.chunks((flat.len() / values.len().max(1)).max(1)).map(Json::from).collect())
        }
        DataType::Sequence(_) => each.map(|n| elements(&values.sequence(n).ok()?).map(Json::from)).collect(),
        DataType::Opaque(_) => Some(each.map(|n| values.element(n).into()).collect()),
        DataType::Complex64 | DataType::Complex128 => {
            let pair = DataType::Array(DataType::Float64.into(), [2].into());
            elements(&values.cast(&DataType::Complex128).ok()?.reinterpret(pair).ok()?)
        }
        _ if values.number(0).is_some() => each.map(|n| values.number(n).map(number)).collect(),
        _ if values.is_empty() => Some(Vec::new()),
        _ => Some(
            values
                .cast(&DataType::String)
                .ok()?
                .items()?
                .map(|text| String::from_utf8_lossy(text).into())
                .collect(),
        ),
    }
}

/// JSON has no NaN, so that is text.
fn number(number: Number) -> Json {
    number.to_string().parse().unwrap_or_else(|_| number.to_string().into())
}
