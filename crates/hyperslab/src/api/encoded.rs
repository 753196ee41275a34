//! Writing what values mean: packed numbers, dates, and elements that are missing.

use super::{Array, Decoded};
use crate::Result;
use crate::model::{DataType, Selection, Values};

impl Decoded {
    /// Packs values by the array's attributes, and writes them. NaN becomes the missing value, and
    /// times are counted in the array's units. They broadcast as in [`Array::write_values`].
    ///
    /// ```
    /// use hyperslab::{ArrayOptions, DataType, Selection, Values};
    ///
    /// # let folder = tempfile::tempdir()?;
    /// let dataset = hyperslab::create(folder.path().join("a.nc"))?;
    /// let array = dataset.create_array("t", &[1], DataType::Int16, &ArrayOptions::new())?;
    /// array.set_attribute("scale_factor", 0.01)?;
    /// array.decoded()?.write_values(&Selection::all(), &Values::from(21.5))?;
    /// assert_eq!(array.read::<i16>(&Selection::all())?[0], 2150);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// If a value would not read back, to within half a step of the packing. Nothing is written then.
    pub fn write_values(&self, selection: &Selection, values: &Values) -> Result<()> {
        let (given, own) = (values.dtype(), self.dtype());
        if let (Some(calendar), DataType::DateTime(_), DataType::TimeDelta(_))
        | (Some(calendar), DataType::TimeDelta(_), DataType::DateTime(_)) = (self.calendar(), given, &own)
        {
            let cause = error!(Invalid, "values of type {given} are no dates of its calendar, {calendar}");
            return Err(self.array.named(cause));
        }
        self.array.write_values(selection, &self.encode(values)?)
    }
}

impl Array {
    /// The stored element to write for a value that is missing. If no attribute names one, the
    /// array's fill value becomes its `_FillValue`, with a note, so that readers know it as missing.
    ///
    /// ```
    /// use hyperslab::{ArrayOptions, DataType, Selection};
    ///
    /// # let folder = tempfile::tempdir()?;
    /// let dataset = hyperslab::create(folder.path().join("a.h5"))?;
    /// let array = dataset.create_array("t", &[1], DataType::Int16, &ArrayOptions::new().fill_value(-999))?;
    /// array.write_values(&Selection::all(), &array.missing_marker()?)?;
    /// assert!(array.decoded()?.read::<f32>(&Selection::all())?[0].is_nan());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// If the array has neither such an attribute nor a fill value other than zero.
    pub fn missing_marker(&self) -> Result<Values> {
        let (attributes, dtype) = (self.attributes()?, self.dtype());
        let is_stated = attributes.iter().any(|(name, _)| matches!(name, "_FillValue" | "missing_value"));
        // HDF5 and Zarr fill with zeros unless told otherwise, and no reader takes those as missing.
        let is_zero = |fill: &Values| match fill.items() {
            Some(mut texts) => texts.all(<[u8]>::is_empty),
            None => fill.bytes().iter().all(|&byte| byte == 0),
        };
        let fill = self.fill_value().filter(|fill| is_stated || !is_zero(fill));
        let lack = || {
            self.named(error!(
                Invalid,
                "the array has no fill value to store masked elements as: fill them first"
            ))
        };
        if !dtype.is_integer() && !dtype.is_float() {
            return fill.ok_or_else(lack);
        }
        let rules = self.number_rules(&attributes)?;
        let is_missing = |fill: &Values| {
            rules
                .decode(fill.clone())
                .is_ok_and(|value| value.number(0).is_some_and(|number| number.to_f64().is_nan()))
        };
        match fill {
            Some(fill) if is_missing(&fill) => Ok(fill),
            _ if is_stated => rules.encode(&f64::NAN.into()).map_err(|error| self.named(error)),
            Some(fill) => {
                self.set_attribute("_FillValue", fill.clone())?;
                note!(
                    self.path(),
                    "its fill value becomes its _FillValue, to mark what is masked; set that yourself to choose another"
                );
                Ok(fill)
            }
            None => Err(lack()),
        }
    }
}
