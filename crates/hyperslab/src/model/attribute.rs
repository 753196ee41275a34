//! Attributes: typed values in most formats, and JSON in Zarr.

use std::{borrow::Cow, sync::Arc};

use super::{DataType, Element, Number, Values};
use crate::{Error, Result};

/// The value of an attribute. It converts from text, from an [`Element`], and from lists of either.
///
/// ```
/// use hyperslab::Attribute;
///
/// assert_eq!(Attribute::from(String::from("K")).text().as_deref(), Some("K"));
/// assert_eq!(Attribute::from([0f32, 1.0]).values().and_then(|range| range.as_slice()), Some(&[0f32, 1.0][..]));
/// ```
#[derive(Clone, Debug)]
pub struct Attribute {
    values: Option<Values>,
    json: Option<Arc<str>>,
    is_reference: bool,
}

impl Attribute {
    /// An attribute that is stored as JSON, with its typed form where it has one.
    pub(crate) fn with_json(json: impl Into<Arc<str>>, values: Option<Values>) -> Self {
        Self { values, json: Some(json.into()), is_reference: false }
    }

    /// Any JSON value, to set on a Zarr group or array. Other formats refuse it.
    pub fn from_json(json: &str) -> Self {
        Self::with_json(json, None)
    }

    /// An object reference of HDF5 to the group or array at `path`. It reads as that path.
    ///
    /// ```
    /// # let folder = tempfile::tempdir()?;
    /// let dataset = hyperslab::create(folder.path().join("a.h5"))?;
    /// dataset.create_group("probe")?;
    /// dataset.set_attribute("device", hyperslab::Attribute::reference("/probe"))?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn reference(path: &str) -> Self {
        Self { is_reference: true, ..path.into() }
    }

    /// Whether [`Self::reference`] made it.
    pub(crate) fn is_reference(&self) -> bool {
        self.is_reference
    }

    /// The typed values. One text is a string with no axes. Only JSON that is not numbers, truth
    /// values or text has none.
    pub fn values(&self) -> Option<&Values> {
        self.values.as_ref()
    }

    /// The JSON text, for an attribute of a Zarr store. It may spell `NaN` and `Infinity` bare.
    pub fn json(&self) -> Option<&str> {
        self.json.as_deref()
    }

    /// The text, if the attribute is one text.
    pub fn text(&self) -> Option<Cow<'_, str>> {
        let values = self.values().filter(|values| values.len() == 1)?;
        values.items()?.next().map(String::from_utf8_lossy)
    }

    /// The number, if the attribute is one real number and an `f64` holds it exactly. Larger integers
    /// come from [`Self::integer`].
    pub fn number(&self) -> Option<f64> {
        match self.only_number()? {
            Number::Integer(integer) => Some(integer as f64).filter(|&float| float as i128 == integer),
            Number::Float(float) => Some(float),
        }
    }

    /// The number, if the attribute is one number of an integer type.
    ///
    /// ```
    /// let large = hyperslab::Attribute::from((1u64 << 60) + 1);
    /// assert_eq!((large.integer(), large.number()), (Some((1 << 60) + 1), None));
    /// ```
    pub fn integer(&self) -> Option<i128> {
        if let Number::Integer(integer) = self.only_number()? { Some(integer) } else { None }
    }

    pub(crate) fn only_number(&self) -> Option<Number> {
        self.values().filter(|values| values.len() == 1)?.number(0)
    }

    /// Text as a file stores it, which need not be UTF-8.
    pub(crate) fn from_text_bytes(text: &[u8]) -> Self {
        Self {
            values: Values::from_items(DataType::String, &[], [text]).ok(),
            json: None,
            is_reference: false,
        }
    }
}

impl From<Values> for Attribute {
    fn from(values: Values) -> Self {
        Self { values: Some(values), json: None, is_reference: false }
    }
}

impl From<&str> for Attribute {
    fn from(text: &str) -> Self {
        Self::from_text_bytes(text.as_bytes())
    }
}

impl<T: Element> From<T> for Attribute {
    fn from(number: T) -> Self {
        Values::from(number).into()
    }
}

impl From<String> for Attribute {
    fn from(text: String) -> Self {
        text.as_str().into()
    }
}

impl From<&String> for Attribute {
    fn from(text: &String) -> Self {
        text.as_str().into()
    }
}

/// Attributes from each kind of list of `$item`.
macro_rules! from_lists {
    ($item:ty, $values:path $(, $bounded:ident: $bound:path)?) => {
        impl<$($bounded: $bound)?> From<&[$item]> for Attribute {
            fn from(items: &[$item]) -> Self {
                Self { values: $values(&[items.len() as u64], items).ok(), json: None, is_reference: false }
            }
        }

        impl<$($bounded: $bound)?> From<Vec<$item>> for Attribute {
            fn from(items: Vec<$item>) -> Self {
                items[..].into()
            }
        }

        impl<$($bounded: $bound,)? const N: usize> From<[$item; N]> for Attribute {
            fn from(items: [$item; N]) -> Self {
                items[..].into()
            }
        }
    };
}

from_lists!(T, Values::new, T: Element);
from_lists!(&str, Values::from_strings);
from_lists!(String, Values::from_strings);

/// The attributes of a group or an array, in the file's order. One that cannot be read fails
/// alone, when it is asked for.
///
/// ```
/// # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../sample/t2m_2021-06-01.nc");
/// let array = hyperslab::open(path)?.array("t2m")?;
/// let attributes = array.attributes()?;
/// assert_eq!(attributes.get("units")?.and_then(|units| units.text()).as_deref(), Some("K"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Attributes {
    entries: Vec<(String, Result<Attribute>)>,
}

impl Attributes {
    /// The attribute of this name, if there is one.
    ///
    /// # Errors
    ///
    /// An attribute that is there and cannot be read.
    pub fn get(&self, name: &str) -> Result<Option<&Attribute>> {
        self.iter().find(|(found, _)| *found == name).map(|(_, value)| value).transpose()
    }

    /// Each name and its value.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, Result<&Attribute>)> {
        self.entries.iter().map(|(name, value)| (name.as_str(), value.as_ref().map_err(Error::clone)))
    }

    /// Adds an attribute whose name is new.
    pub(crate) fn push(&mut self, name: impl Into<String>, value: Result<Attribute>) {
        self.entries.push((name.into(), value));
    }

    /// Adds an attribute, or replaces it in its place.
    pub(crate) fn set(&mut self, name: &str, value: Attribute) {
        match self.entries.iter_mut().find(|(found, _)| found == name) {
            Some((_, old)) => *old = Ok(value),
            None => self.push(name, Ok(value)),
        }
    }

    pub(crate) fn retain(&mut self, mut keep: impl FnMut(&str) -> bool) {
        self.entries.retain(|(name, _)| keep(name));
    }

    /// Rewrites the errors of unreadable attributes, given their names.
    pub(crate) fn map_errors(mut self, rewrite: impl Fn(&str, Error) -> Error) -> Self {
        for (name, value) in &mut self.entries {
            if let Err(error) = value {
                *error = rewrite(name, error.clone());
            }
        }
        self
    }
}
