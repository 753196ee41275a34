//! CF attributes as files really hold them: padded text, and numbers written as text.

use crate::model::{Attribute, Attributes, DataType, Number};

/// An attribute's text without padding. An empty or unreadable one counts as absent.
pub fn text(attributes: &Attributes, name: &str) -> Option<String> {
    let text = attributes.get(name).ok()??.text()?;
    let text = text.trim_matches(|c: char| c.is_whitespace() || c == '\0');
    (!text.is_empty()).then(|| text.to_owned())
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
