//! An array, read as it is stored or decoded.

use hyperslab::{Array, BlockStream, Calendar, DataType, Decoded, Selection, Values};

use crate::cell::Cells;
use crate::failure::Result;

/// The memory that a block of values takes as they stream in or out.
pub const BLOCK_BYTES: u64 = 64 << 20;

#[derive(Clone)]
pub struct Reader {
    pub array: Array,
    decoded: Option<Decoded>,
}

impl Reader {
    pub fn raw(array: &Array) -> Self {
        Self { array: array.clone(), decoded: None }
    }

    pub fn decoding(array: &Array) -> hyperslab::Result<Self> {
        Ok(Self { array: array.clone(), decoded: Some(array.decoded()?) })
    }

    pub fn dtype(&self) -> DataType {
        self.decoded.as_ref().map_or_else(|| self.array.dtype(), Decoded::dtype)
    }

    pub fn calendar(&self) -> Option<Calendar> {
        self.decoded.as_ref()?.calendar()
    }

    /// The units of the values as they are read. Dates have none.
    pub fn units(&self) -> Option<String> {
        text_attribute(&self.array, "units").filter(|_| self.calendar().is_none())
    }

    pub fn values(&self, selection: &Selection) -> Result<Values> {
        Ok(match &self.decoded {
            Some(decoded) => decoded.read_values(selection)?,
            None => self.array.read_values(selection)?,
        })
    }

    pub fn blocks(&self, selection: &Selection, bytes: u64) -> Result<BlockStream> {
        Ok(match &self.decoded {
            Some(decoded) => decoded.blocks(selection, bytes)?,
            None => self.array.blocks(selection, bytes)?,
        })
    }

    pub fn cells(&self, selection: &Selection) -> Result<Cells> {
        self.cells_of(self.values(selection)?)
    }

    pub fn cells_of(&self, values: Values) -> Result<Cells> {
        Ok(Cells::new(values, self.calendar())?)
    }
}

/// An attribute that only adorns the output, so that failing to read it fails nothing.
pub fn text_attribute(array: &Array, name: &str) -> Option<String> {
    let text = array.attributes().ok()?.get(name).ok()??.text()?.trim_matches([' ', '\0']).to_owned();
    (!text.is_empty()).then_some(text)
}
