//! CF attributes as files really hold them: padded text, and numbers written as text.

use crate::model::{Attribute, Attributes, DataType, Number};

/// An attribute's text without padding. An empty or unreadable one counts as absent.
pub fn text(attributes: &Attributes, name: &str) -> Option<String> {
    let text = attributes.get(name).ok()??.text()?;
    let text = text.trim_matches(|c: char| c.is_whitespace() || c == '\0');
    (!text.is_empty()).then(|| text.to_owned())
}

/// As [`text`], for an attribute on which a result depends: one that cannot be read is an error.
pub fn needed_text(attributes: &Attributes, name: &str) -> crate::Result<Option<String>> {
    attributes.get(name).map(|_| text(attributes, name))
}

/// Fails if one of these attributes is there and cannot be read, which must not pass for absent.
pub fn require_readable(attributes: &Attributes, names: &[&str]) -> crate::Result<()> {
    names.iter().try_for_each(|name| attributes.get(name).map(drop))
}

/// GFDL's models may state the calendar only as `calendar_type`.
pub fn with_calendar(mut attributes: Attributes) -> Attributes {
    if let Some(name) =
        text(&attributes, "calendar_type").filter(|_| matches!(attributes.get("calendar"), Ok(None)))
    {
        attributes.set("calendar", name.as_str().into());
    }
    attributes
}

/// The numbers of an attribute, or `None` if it holds something else.
pub fn numbers(attribute: &Attribute) -> Option<Vec<Number>> {
    if let Some(text) = attribute.text() {
        let words = text.split([' ', '\t', '\n', '\0']).map(|word| word.trim_end_matches(','));
        return words.filter(|word| !word.is_empty()).map(parse_number).collect();
    }
    let values = attribute.values()?;
    (0..values.len()).map(|index| values.number(index)).collect()
}

pub fn is_float32(attribute: &Attribute) -> bool {
    attribute.values().is_some_and(|values| *values.dtype() == DataType::Float32)
}

/// Whether `theirs` has the grid mapping of `ours`: its name and each of its numbers. A `float32`
/// equals the decimal that JSON makes of it.
pub fn is_same_map(ours: &Attributes, theirs: &Attributes) -> bool {
    let agrees = |name: &str, a: &Attribute| {
        let Some(b) = theirs.get(name).ok().flatten() else { return false };
        let is_single = is_float32(a) || is_float32(b);
        let rounded =
            |number: Number| if is_single { f64::from(number.to_f64() as f32) } else { number.to_f64() };
        let [a, b] = [a, b].map(|side| numbers(side).unwrap_or_default().into_iter().map(rounded));
        a.len() == b.len() && a.zip(b).all(|(a, b)| a == b || a.is_nan() && b.is_nan())
    };
    let mut parameters = (ours.iter().filter_map(|(name, value)| Some((name, value.ok()?))))
        .filter(|(name, value)| !name.starts_with('_') && value.text().is_none());
    text(ours, "grid_mapping_name") == text(theirs, "grid_mapping_name")
        && parameters.all(|(name, value)| agrees(name, value))
}

/// A number as text, perhaps with the suffix that CDL gives its type.
pub fn parse_number(text: &str) -> Option<Number> {
    let parse = |text: &str| {
        let integer = text.parse().ok().map(Number::Integer);
        integer.or_else(|| text.parse().ok().map(Number::Float))
    };
    parse(text).or_else(|| parse(text.strip_suffix(['f', 'F'])?))
}

/// The decimal that a `f32` was made from, such as 0.1 for 0.10000000149.
pub fn as_typed(number: f32) -> f64 {
    number.to_string().parse().unwrap_or(number.into())
}
