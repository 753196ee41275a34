//! JSON as Python writes it, where `NaN` and `Infinity` may stand bare.
//!
//! Members of an object are kept as text, so that rewriting a document changes no digit of what we
//! did not touch. In that text a bare constant is a string with its first letter escaped: it
//! parses like the string that Zarr allows in its place, and can still be told from one.

use std::borrow::Cow;
use std::fmt;

use indexmap::IndexMap;
use serde::de::{DeserializeOwned, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::Result;

const CONSTANTS: [(&str, &str); 3] =
    [("NaN", r#""\u004eaN""#), ("Infinity", r#""\u0049nfinity""#), ("-Infinity", r#""\u002dInfinity""#)];

/// Parses a document, which may start with a byte order mark.
pub fn parse<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    serde_json::from_slice(&quote_constants(bytes)).map_err(|cause| error!(Corrupt, "damaged JSON: {cause}"))
}

fn quote_constants(text: &[u8]) -> Cow<'_, [u8]> {
    let (mut quoted, mut copied, mut at, mut in_string) = (Vec::new(), 0, 0, false);
    while let Some(&byte) = text.get(at) {
        match byte {
            b'"' => in_string = !in_string,
            b'\\' => at += 1,
            b'N' | b'I' | b'-' if !in_string => {
                if let Some((bare, string)) =
                    CONSTANTS.iter().find(|(bare, _)| text[at..].starts_with(bare.as_bytes()))
                {
                    quoted.extend_from_slice(&text[copied..at]);
                    quoted.extend_from_slice(string.as_bytes());
                    copied = at + bare.len();
                    at = copied - 1;
                }
            }
            _ => {}
        }
        at += 1;
    }
    if copied == 0 { text.into() } else { [&quoted, &text[copied..]].concat().into() }
}

/// JSON text with its constants bare again.
pub fn spell(text: &str) -> String {
    CONSTANTS.iter().fold(text.to_owned(), |text, (bare, string)| text.replace(string, bare))
}

/// The float that stood bare in the place of `value`.
pub fn constant(value: &RawValue) -> Option<f64> {
    CONSTANTS.iter().find(|(_, string)| *string == value.get())?.0.parse().ok()
}

/// The name of a float that JSON has no number for.
pub fn name_of_float(float: f64) -> Option<&'static str> {
    let index = if float.is_nan() { 0 } else { 1 + usize::from(float < 0.0) };
    (!float.is_finite()).then_some(CONSTANTS[index].0)
}

/// An object whose members are parsed when they are asked for. It keeps their order.
#[derive(Clone, Default)]
pub struct Object(pub IndexMap<String, Box<RawValue>>);

impl Object {
    /// A member, unless it is absent or null.
    pub fn get<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        let Some(text) = self.0.get(name) else { return Ok(None) };
        serde_json::from_str(text.get()).map_err(|cause| {
            // The position counts from the member, and would be taken for one in the document.
            let (position, cause) =
                (format!(" at line {} column {}", cause.line(), cause.column()), cause.to_string());
            error!(Corrupt, "{name:?} is malformed: {}", cause.trim_end_matches(&position))
        })
    }

    pub fn require<T: DeserializeOwned>(&self, name: &str) -> Result<T> {
        self.get(name)?.ok_or_else(|| error!(Corrupt, "{name:?} is missing"))
    }

    /// Adds a member, or replaces it in its place.
    pub fn set(&mut self, name: &str, value: impl Serialize) {
        let text = serde_json::value::to_raw_value(&value).expect("our documents have only text as keys");
        self.0.insert(name.to_owned(), text);
    }

    pub fn with(mut self, name: &str, value: impl Serialize) -> Self {
        self.set(name, value);
        self
    }

    /// Whether both say the same, apart from the members in `ignored`. Libraries that rewrite a
    /// document spell out defaults, so a setting that only one of them has makes no difference.
    pub fn agrees_with(&self, other: &Self, ignored: &[&str]) -> bool {
        let mut names = self.0.keys().chain(other.0.keys()).filter(|name| !ignored.contains(&name.as_str()));
        names.all(|name| {
            let is_default = |value: &Value| match value {
                Value::Array(list) => list.is_empty(),
                Value::Object(members) => members.is_empty(),
                value => name == "dimension_separator" && value == ".",
            };
            let [ours, theirs] = [self, other].map(|object| object.0.get(name).map(|text| text.get()));
            let value = |object: &Self| {
                object.get::<Value>(name).map(|value| value.filter(|value| !is_default(value)))
            };
            ours == theirs
                || match (value(self), value(other)) {
                    (Ok(Some(ours)), Ok(Some(theirs))) if name != "attributes" => {
                        settings_agree(&ours, &theirs)
                    }
                    (Ok(ours), Ok(theirs)) => ours == theirs,
                    _ => false,
                }
        })
    }

    /// The members whose names are wanted.
    pub fn only(&self, is_wanted: impl Fn(&str) -> bool) -> Self {
        let members = self.0.iter().filter(|(name, _)| is_wanted(name));
        Self(members.map(|(name, text)| (name.clone(), text.clone())).collect())
    }

    pub fn to_line(&self) -> String {
        spell(&serde_json::to_string(self).expect("our documents have only text as keys"))
    }

    /// The document, with one member a line.
    pub fn to_text(&self) -> String {
        spell(&serde_json::to_string_pretty(self).expect("our documents have only text as keys"))
    }
}

fn settings_agree(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Object(a), Value::Object(b)) => {
            a.iter().all(|(name, a)| b.get(name).is_none_or(|b| settings_agree(a, b)))
        }
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| settings_agree(a, b))
        }
        (Value::Number(a), Value::Number(b)) if a.is_f64() || b.is_f64() => a.as_f64() == b.as_f64(),
        _ => a == b,
    }
}

impl Serialize for Object {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(&self.0)
    }
}

impl<'de> Deserialize<'de> for Object {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for Object {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut members: A) -> Result<Self, A::Error> {
        while let Some((name, value)) = members.next_entry()? {
            self.0.insert(name, value);
        }
        Ok(self)
    }
}

/// A data type, codec, grid or key encoding, with its settings.
#[derive(Clone)]
pub struct Extension {
    pub name: String,
    pub settings: Object,
    pub must_understand: bool,
}

impl Extension {
    /// Version 2 keeps a codec's settings beside its `id`.
    pub fn numcodecs(settings: Object) -> Result<Self> {
        Ok(Self { name: settings.require("id")?, settings, must_understand: true })
    }

    fn parse(text: &RawValue) -> Result<Self> {
        if let Ok(name) = serde_json::from_str(text.get()) {
            return Ok(Self { name, settings: Object::default(), must_understand: true });
        }
        let object: Object = parse(text.get().as_bytes())?;
        Ok(Self {
            name: object.require("name")?,
            settings: object.get("configuration")?.unwrap_or_default(),
            must_understand: object.get("must_understand")?.unwrap_or(true),
        })
    }
}

impl<'de> Deserialize<'de> for Extension {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::parse(&Box::<RawValue>::deserialize(deserializer)?).map_err(serde::de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rewritten_document_keeps_constants_and_digits() {
        let text =
            r#"{"a": [NaN,-Infinity,-1], "b": "NaN \" Infinity", "c": 123456789012345678901234567890}"#;
        let rewritten = parse::<Object>(text.as_bytes()).unwrap().to_text();
        assert_eq!(rewritten.replace("\n  ", " ").replace('\n', "").replacen(' ', "", 1), text);
    }
}
