//! Reads of decoded values. Numbers are unpacked within the gather, so the stored ones are never held.

use super::slab::{copy_as, fill_buffer};
use super::{Decoded, Slab};
use crate::layout::Stored;
use crate::model::{Buffer, DataType, Element, Region, Selection, Values, byte_count};
use crate::runtime::cache::Cache;
use crate::{Result, engine};

impl Decoded {
    /// Reads values of any type.
    ///
    /// # Errors
    ///
    /// Those of [`Array::read_values`](crate::Array::read_values), and a time that its type cannot hold.
    pub fn read_values(&self, selection: &Selection) -> Result<Values> {
        self.array
            .with_region(selection, |stored, region| self.values(stored, region, &self.array.handle.cache))
    }

    /// Reads numbers. `T` is the decoded type, or one that holds all its values exactly.
    ///
    /// # Errors
    ///
    /// Those of [`Self::read_values`], and a `T` that would lose values.
    pub fn read<T: Element>(&self, selection: &Selection) -> Result<Slab<T>> {
        self.array.with_region(selection, |stored, region| {
            Slab::filled(&region.shape, |out| self.read_as(stored, region, &T::DTYPE, out))
        })
    }

    /// As [`Self::read`], into a buffer that is exactly as long as the selection.
    ///
    /// ```
    /// # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../sample/t2m_2021-06-01.nc");
    /// let kelvin = hyperslab::open(path)?.array("t2m")?.decoded()?;
    /// let mut map = vec![0f64; 91 * 180];
    /// for step in 0..4 {
    ///     kelvin.read_into(&hyperslab::select![step], &mut map)?;
    /// }
    /// # Ok::<(), hyperslab::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Those of [`Self::read`], and a buffer of another length. The buffer may then be partly written.
    pub fn read_into<T: Element>(&self, selection: &Selection, buffer: &mut [T]) -> Result<()> {
        self.array.with_region(selection, |stored, region| {
            fill_buffer(&region.shape, buffer, |out| self.read_as(stored, region, &T::DTYPE, out))
        })
    }

    /// As [`Array::read_bytes_into`](crate::Array::read_bytes_into), in the decoded type.
    ///
    /// # Errors
    ///
    /// Those of [`Self::read_values`], a buffer of another length, and elements of variable length.
    pub fn read_bytes_into(&self, selection: &Selection, buffer: &mut [u8]) -> Result<()> {
        self.array.with_region(selection, |stored, region| {
            self.read_as(stored, region, self.dtype().plain(), buffer)
        })
    }

    pub(crate) fn read_region(&self, region: &Region) -> Result<Values> {
        self.array.with_stored(|stored| self.values(&stored, region, &self.array.handle.cache))
    }

    pub(crate) fn values(&self, stored: &Stored, region: &Region, cache: &Cache) -> Result<Values> {
        let dtype = self.dtype();
        let Some(unpacker) = self.rules.unpacker(&dtype) else {
            return self.rules.decode(engine::read_values(stored, region, cache)?);
        };
        let mut values = Buffer::zeroed(byte_count(&region.shape, dtype.size())?)?;
        engine::read_into(stored, region, cache, Some(&unpacker), &mut values)?;
        Values::from_parts(dtype, &region.shape, values, Vec::new())
    }

    fn read_as(&self, stored: &Stored, region: &Region, to: &DataType, out: &mut [u8]) -> Result<()> {
        let (dtype, cache) = (self.dtype(), &self.array.handle.cache);
        ensure!(dtype.reads_as(to), Invalid, "it decodes to {dtype}, which cannot be read as {to} exactly");
        match self.rules.unpacker(to) {
            Some(unpacker) => engine::read_into(stored, region, cache, Some(&unpacker), out),
            None if self.rules.changes_nothing() => self.array.read_as(stored, region, to, out),
            None => copy_as(&self.values(stored, region, cache)?, to, out),
        }
    }
}
