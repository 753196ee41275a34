//! What `info` finds out, apart from how it is shown.

use hyperslab::{
    Array, Attribute, Attributes, Dataset, Dimension, ErrorKind, Format, Group, Index, Item, Link, Selection,
    Values,
};

use crate::cell::{self, Cell};
use crate::failure::{Failure, Result};
use crate::interrupt;
use crate::reader::Reader;

pub struct Contents {
    pub source: String,
    pub format: Format,
    /// Each follows the group that holds it.
    pub groups: Vec<GroupFacts>,
    pub arrays: Vec<ArrayFacts>,
    /// What could not be opened. The rest is shown all the same.
    pub errors: Vec<String>,
}

pub struct GroupFacts {
    pub path: String,
    pub dimensions: Vec<Dimension>,
    pub links: Vec<(String, Link)>,
    pub attributes: Vec<(String, Cell)>,
}

pub struct ArrayFacts {
    pub array: Array,
    pub dims: Vec<String>,
    pub attributes: Vec<(String, Cell)>,
    /// The rule in force, or why there is none.
    pub packing: Option<Result<String, String>>,
    /// The first and the last value of a coordinate.
    pub range: Option<[Cell; 2]>,
    pub holds_references: bool,
    /// What a virtual array is made of.
    pub sources: Vec<Link>,
    /// Only for an array that is shown alone.
    pub coordinates: Vec<ArrayFacts>,
}

impl Contents {
    pub fn new(dataset: &Dataset) -> Self {
        let (source, format) = (dataset.source_name().to_owned(), dataset.format());
        Self { source, format, groups: Vec::new(), arrays: Vec::new(), errors: Vec::new() }
    }

    pub fn add_all_below(&mut self, group: &Group) -> Result<()> {
        for item in group.walk_items() {
            interrupt::check()?;
            let added = item.and_then(|item| match item {
                Item::Group(group) => GroupFacts::of(&group).map(|facts| self.groups.push(facts)),
                Item::Array(array) => ArrayFacts::of(&array, false).map(|facts| self.arrays.push(facts)),
                _ => Ok(()),
            });
            self.errors.extend(added.err().map(|error| error.to_string()));
        }
        match self.errors.first() {
            Some(error) if self.groups.is_empty() && self.arrays.is_empty() => Err(Failure::error(error)),
            _ => Ok(()),
        }
    }
}

impl GroupFacts {
    fn of(group: &Group) -> hyperslab::Result<Self> {
        let (dimensions, attributes) = (group.dimensions()?, attribute_cells(&group.attributes()?));
        Ok(Self { path: group.path().to_owned(), dimensions, links: group.links()?, attributes })
    }
}

impl ArrayFacts {
    pub fn with_coordinates(array: &Array) -> hyperslab::Result<Self> {
        let mut facts = Self::of(array, false)?;
        for (coordinate, _) in array.coordinates()?.iter().filter(|(other, _)| other.path() != array.path()) {
            facts.coordinates.push(Self::of(coordinate, true)?);
        }
        Ok(facts)
    }

    fn of(array: &Array, is_coordinate: bool) -> hyperslab::Result<Self> {
        let (dims, attributes) = (array.dims()?, attribute_cells(&array.attributes()?));
        let is_packed =
            attributes.iter().any(|(name, _)| matches!(name.as_str(), "scale_factor" | "add_offset"));
        let packing = match is_packed.then(|| array.decoded()) {
            Some(Ok(decoded)) => decoded.packing().map(|rule| Ok(rule.to_string())),
            Some(Err(error)) if error.kind() != ErrorKind::Io => Some(Err(error.to_string())),
            other => other.transpose()?.and(None),
        };
        let range =
            (dims == [array.name()] || is_coordinate && dims.len() == 1).then(|| ends(array)).flatten();
        // An array whose layout is damaged is listed all the same.
        let (holds_references, sources) = (array.holds_references()?, array.sources().unwrap_or_default());
        Ok(Self {
            array: array.clone(),
            dims,
            attributes,
            packing,
            range,
            holds_references,
            sources,
            coordinates: Vec::new(),
        })
    }

    /// What the values take in memory. A float holds the size of any shape.
    pub fn bytes(&self) -> f64 {
        self.array
            .shape()
            .iter()
            .fold(self.array.dtype().size() as f64, |bytes, &length| bytes * length as f64)
    }

    pub fn type_name(&self) -> String {
        if self.holds_references { "reference".to_owned() } else { self.array.dtype().to_string() }
    }

    pub fn fill_value(&self) -> Option<Cell> {
        self.array.fill_value().and_then(|fill| values_cell(&fill).ok())
    }
}

fn ends(array: &Array) -> Option<[Cell; 2]> {
    let reader = Reader::decoding(array).unwrap_or_else(|_| Reader::raw(array));
    let cells = reader.cells(&Selection::new([Index::List(vec![0, -1])])).ok()?;
    Some([cells.get(0), cells.get(1)])
}

/// An attribute that cannot be read is a record that holds its error.
fn attribute_cells(attributes: &Attributes) -> Vec<(String, Cell)> {
    let failed = |error: hyperslab::Error| Cell::record([("error", error.to_string().into())]);
    let entry = |(name, value): (&str, hyperslab::Result<&Attribute>)| {
        (name.to_owned(), value.and_then(attribute_cell).unwrap_or_else(failed))
    };
    attributes.iter().map(entry).collect()
}

fn attribute_cell(attribute: &Attribute) -> hyperslab::Result<Cell> {
    // Zarr's JSON may spell NaN bare, and then it is not JSON to anyone else.
    match (attribute.json().and_then(|json| serde_json::from_str(json).ok()), attribute.values()) {
        (Some(json), _) => Ok(json_cell(json)),
        (None, Some(values)) => values_cell(values),
        (None, None) => Ok(attribute.json().into()),
    }
}

fn json_cell(json: serde_json::Value) -> Cell {
    use serde_json::Value;
    match json {
        Value::String(text) => text.into(),
        Value::Array(items) => Cell::list(items.into_iter().map(json_cell)),
        Value::Object(members) => {
            Cell::Record(members.into_iter().map(|(name, value)| (name, json_cell(value))).collect())
        }
        plain => Cell::Json(plain.to_string()),
    }
}

/// Here NaN is a value like any other, and not the lack of one.
fn values_cell(values: &Values) -> hyperslab::Result<Cell> {
    let mut cells = cell::all(values)?;
    if values.dtype().is_float() {
        cells
            .iter_mut()
            .filter(|cell| **cell == Cell::Missing)
            .for_each(|cell| *cell = Cell::Spelled("NaN".to_owned()));
    }
    Ok(cell::nested(&cells, values.shape()))
}
