//! One array of a cut, and the values and attributes that the cut gives it.

use std::sync::Arc;

use super::Dim;
use crate::cf::attributes;
use crate::domain::Domain;
use crate::domain::related::{group_of, is_unnamed};
use crate::format::derived::stored_in_memory;
use crate::format::{ArrayNode, Object};
use crate::layout::Stored;
use crate::model::{Attributes, Description, Number, Selection, Values};
use crate::{Array, Result};

pub struct Piece {
    pub array: Array,
    pub domain: Domain,
    pub dims: Vec<Dim>,
    pub attributes: Attributes,
    /// All its stored values, if some differ from the file's.
    pub values: Option<Values>,
    is_amended: bool,
}

impl Piece {
    pub fn new(array: &Array) -> Result<Self> {
        let (domain, stated) = (array.domain()?, array.stated_dims()?);
        let dim = |(axis, (name, length)): (usize, (&String, u64))| {
            let scope = match stated.get(axis) {
                Some(stated) if !is_unnamed(stated) => {
                    array.owner_of(name)?.unwrap_or(group_of(array.path()).to_owned())
                }
                _ => array.path().to_owned(),
            };
            Ok(Dim { scope, name: name.clone(), length })
        };
        let dims = domain.dims.iter().zip(array.shape()).enumerate().map(dim).collect::<Result<_>>()?;
        let array = array.unified()?.unwrap_or_else(|| array.clone());
        Ok(Self { attributes: array.attributes()?, array, domain, dims, values: None, is_amended: false })
    }

    pub fn text(&self, attribute: &str) -> Result<Option<String>> {
        attributes::needed_text(&self.attributes, attribute)
    }

    pub fn has(&self, attribute: &str) -> bool {
        !matches!(self.attributes.get(attribute), Ok(None))
    }

    pub fn amend_attributes(&mut self) -> &mut Attributes {
        self.is_amended = true;
        &mut self.attributes
    }

    /// Its values as counts or positions, less `first`. One that is missing or too small is `None`.
    pub fn indices(&self, first: i64) -> Result<Vec<Option<u64>>> {
        let values = self.array.decoded_quietly()?.read_values(&Selection::all())?;
        let index = |n| u64::try_from(values.number(n)?.whole()? - i128::from(first)).ok();
        Ok((0..values.len()).map(index).collect())
    }

    /// Replaces the stored numbers for which `numbers`, in C order, has one.
    pub fn renumber(&mut self, numbers: impl Iterator<Item = Option<i128>>) -> Result<()> {
        let (mut values, dtype) = (self.array.read_values(&Selection::all())?, self.array.dtype());
        for (element, number) in values.bytes_mut()?.chunks_exact_mut(dtype.size()).zip(numbers) {
            if let Some(number) =
                number.filter(|&number| Number::Integer(number).write(&dtype, element).is_none())
            {
                return Err(self
                    .array
                    .named(error!(Invalid, "after the cut it needs {number}, which is no {dtype}")));
            }
        }
        self.values = Some(values);
        Ok(())
    }

    pub fn amended(self) -> Result<Array> {
        if !self.is_amended && self.values.is_none() {
            return Ok(self.array);
        }
        let stored = self.values.as_ref().map(stored_in_memory).transpose()?;
        let node = Amended { original: self.array.node.clone(), attributes: self.attributes, stored };
        Ok(Array::new(self.array.handle.clone(), self.array.path().to_owned(), Arc::new(node)))
    }
}

struct Amended {
    original: Arc<dyn ArrayNode>,
    attributes: Attributes,
    stored: Option<Arc<Stored>>,
}

impl Object for Amended {
    fn attributes(&self) -> Result<Attributes> {
        Ok(self.attributes.clone())
    }
}

impl ArrayNode for Amended {
    fn description(&self) -> Arc<Description> {
        self.original.description()
    }

    fn dimension_names(&self) -> Result<Vec<Option<String>>> {
        self.original.dimension_names()
    }

    fn stored(&self) -> Result<Arc<Stored>> {
        self.stored.clone().map_or_else(|| self.original.stored(), Ok)
    }
}
