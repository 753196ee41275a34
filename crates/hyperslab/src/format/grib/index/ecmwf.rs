//! ECMWF's `.index`, which has the keys of its archive for each message as a line of JSON.

use serde_json::{Map, Value};

use super::{Claim, IndexLine, lines};
use crate::format::grib::product::Real;
use crate::format::grib::product::time::HOUR;

pub fn parse(text: &str) -> Option<Vec<IndexLine>> {
    let mut end = None;
    let entry = |line: &str| {
        let mut keys: Map<String, Value> = serde_json::from_str(line).ok()?;
        let (offset, len) =
            (keys.shift_remove("_offset")?.as_u64()?, keys.shift_remove("_length")?.as_u64()?);
        // The index of a whole file leaves no gap.
        end.replace(offset.checked_add(len)?).is_none_or(|end| end == offset).then_some(())?;
        let has_numbered_levels = matches!(keys.get("levtype").and_then(Value::as_str), Some("pl" | "ml"));
        let mut take = |key: &str| {
            let number = keys.get(key)?.as_str()?.parse::<u32>().ok()?;
            keys.insert(key.to_owned(), Value::Null).and(Some(number))
        };
        let claim = Claim {
            step: take("step").map(|hours| i64::from(hours) * HOUR),
            member: take("number").map(Some),
            level_value: has_numbered_levels
                .then(|| take("levelist"))
                .flatten()
                .map(|level| Real(level.into())),
            ..Claim::default()
        };
        Some(IndexLine { place: (offset, 0), class: Some(Value::Object(keys).to_string()), claim })
    };
    lines(text).map(entry).collect()
}
