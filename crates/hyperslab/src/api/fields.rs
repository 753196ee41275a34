//! Some fields of an array of records.

use super::Array;
use crate::Result;
use crate::model::{DataType, Field, Selection, Values};

impl Array {
    /// Reads records that have only these fields, in this order. [`Values::field`] takes one out.
    ///
    /// ```no_run
    /// let table = hyperslab::open("a.h5")?.array("table")?;
    /// let x = table.fields(&["x"], &"::2".parse()?)?.field("x")?;
    /// # Ok::<(), hyperslab::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the elements are no records, or a name is not that of a field or is given twice.
    pub fn fields(&self, names: &[&str], selection: &Selection) -> Result<Values> {
        let check = || {
            let DataType::Compound(fields) = self.dtype() else {
                bail!(Invalid, "its type, {}, has no fields", self.dtype())
            };
            let known: Vec<&str> = fields.iter().map(Field::name).collect();
            ensure!(!names.is_empty(), Invalid, "no field is named; it has {known:?}");
            names.iter().enumerate().try_for_each(|(n, name)| {
                ensure!(known.contains(name), Name, "there is no field {name:?}; it has {known:?}");
                ensure!(!names[..n].contains(name), Invalid, "the field {name:?} is named twice");
                Ok(())
            })
        };
        check().map_err(|error| self.named(error))?;
        let records = self.read_values(selection)?;
        let columns = names.iter().map(|&name| Ok((name, records.field(name)?))).collect::<Result<Vec<_>>>();
        columns
            .and_then(|columns| Values::from_fields(records.shape(), columns))
            .map_err(|error| self.named(error))
    }
}
