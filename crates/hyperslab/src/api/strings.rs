//! Reading and writing text as Rust's strings.

use super::{Array, Slab};
use crate::Result;
use crate::model::{DataType, Selection, Values};

impl Array {
    /// Reads text of fixed or variable length.
    ///
    /// ```
    /// use hyperslab::{ArrayOptions, DataType, Selection};
    ///
    /// # let folder = tempfile::tempdir()?;
    /// let dataset = hyperslab::create(folder.path().join("sites.nc"))?;
    /// let names = dataset.create_array("name", &[2], DataType::String, &ArrayOptions::new())?;
    /// names.write_strings(&Selection::all(), &["Zürich", "Oslo"])?;
    /// assert_eq!(names.read_strings(&hyperslab::select![..;-1])?.into_vec(), ["Oslo", "Zürich"]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Those of [`Self::read_values`], an array that does not hold text, and text that is not UTF-8.
    /// [`Values::items`] gives the bytes of that.
    pub fn read_strings(&self, selection: &Selection) -> Result<Slab<String>> {
        let texts =
            self.read_values(selection)?.cast(&DataType::String).map_err(|error| self.named(error))?;
        let string = |(index, text): (usize, &[u8])| {
            String::from_utf8(text.to_vec())
                .map_err(|_| self.named(error!(Invalid, "text {index} is not UTF-8")))
        };
        let values = texts.items().into_iter().flatten().enumerate().map(string).collect::<Result<_>>()?;
        Ok(Slab { shape: texts.shape().to_vec(), values })
    }

    /// Writes one string for each element of the selection, in C order.
    ///
    /// # Errors
    ///
    /// Those of [`Self::write_values`], and another number of strings.
    pub fn write_strings(&self, selection: &Selection, strings: &[impl AsRef<str>]) -> Result<()> {
        let texts = strings.iter().map(AsRef::<str>::as_ref);
        let values = selection.shape(&self.shape()).and_then(|shape| Values::from_strings(&shape, texts));
        self.write_values(selection, &values.map_err(|error| self.named(error))?)
    }
}
