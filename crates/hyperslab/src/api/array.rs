//! Arrays: what they are like, and reading them.

use std::fmt;
use std::sync::Arc;

use super::{Handle, Slab};
use crate::Result;
use crate::cf::Unpacker;
use crate::engine::{self, Plan};
use crate::format::ArrayNode;
use crate::layout::Stored;
use crate::model::{Attributes, DataType, Element, Region, Selection, Values, element_count};

/// An n-dimensional array in a dataset. Clones are cheap, and threads share them.
#[derive(Clone)]
pub struct Array {
    pub(crate) handle: Arc<Handle>,
    path: String,
    pub(crate) node: Arc<dyn ArrayNode>,
}

impl Array {
    pub(crate) fn new(handle: Arc<Handle>, path: String, node: Arc<dyn ArrayNode>) -> Self {
        Self { handle, path, node }
    }

    /// The path from the root, such as `/forecast/t`.
    pub fn path(&self) -> &str {
        &self.path
    }

    /// The last part of the path.
    pub fn name(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }

    /// What messages call the dataset: as it was named when opened, without secrets.
    pub fn source_name(&self) -> &str {
        &self.handle.name
    }

    /// Whether the dataset was created, or opened for changes.
    pub fn is_writable(&self) -> bool {
        self.handle.is_writable()
    }

    /// The length of each axis.
    pub fn shape(&self) -> Vec<u64> {
        self.node.description().shape.clone()
    }

    /// The type of the elements, as they are stored.
    pub fn dtype(&self) -> DataType {
        self.node.description().dtype.clone()
    }

    /// The name of each axis. Where the file has none, it is `dim_0`, `dim_1` and so on.
    pub fn dims(&self) -> Result<Vec<String>> {
        let mut names = self.handle.reading(&self.path, || self.node.dimension_names())?.into_iter();
        let name = |axis| names.next().flatten().unwrap_or_else(|| format!("dim_{axis}"));
        Ok((0..self.node.description().shape.len()).map(name).collect())
    }

    /// How long each axis may grow. `None` is without limit.
    pub fn max_shape(&self) -> Vec<Option<u64>> {
        self.node.description().max_shape.clone()
    }

    /// The shape of a chunk, if the array has chunks.
    pub fn chunks(&self) -> Option<Vec<u64>> {
        self.node.description().chunks.clone()
    }

    /// The shape of a shard, if chunks are packed into shards.
    pub fn shards(&self) -> Option<Vec<u64>> {
        self.node.description().shards.clone()
    }

    /// In Zarr, what stands between the coordinates in the key of a chunk: `.` or `/`.
    /// [`ArrayOptions::separator`](crate::ArrayOptions::separator) has an example.
    pub fn separator(&self) -> Option<char> {
        self.node.description().separator
    }

    /// What elements that were never written read as, if the file says.
    pub fn fill_value(&self) -> Option<Values> {
        self.node.description().fill_value.clone()
    }

    /// The filters in the order in which a writer applies them, such as `["shuffle", "deflate:4"]`.
    pub fn filters(&self) -> Vec<String> {
        self.node.description().filters.clone()
    }

    /// The array's attributes.
    pub fn attributes(&self) -> Result<Attributes> {
        self.handle.attributes(&self.path, &*self.node)
    }

    /// Reads elements of any type, as they are stored.
    pub fn read_values(&self, selection: &Selection) -> Result<Values> {
        self.with_region(selection, |stored, region| engine::read_values(stored, region, &self.handle.cache))
    }

    /// Reads numbers. `T` is the stored type, or one that holds all its values exactly.
    pub fn read<T: Element>(&self, selection: &Selection) -> Result<Slab<T>> {
        self.with_region(selection, |stored, region| {
            let mut values = T::zeros(element_count(&region.shape)?)?;
            self.read_numbers(stored, region, &mut values)?;
            Ok(Slab { shape: region.shape.clone(), values })
        })
    }

    /// As [`Self::read`], into a buffer that is exactly as long as the selection.
    pub fn read_into<T: Element>(&self, selection: &Selection, buffer: &mut [T]) -> Result<()> {
        self.with_region(selection, |stored, region| {
            let (needed, given) = (element_count(&region.shape)?, buffer.len());
            ensure!(needed == given, Invalid, "the selection has {needed} elements, and the buffer {given}");
            self.read_numbers(stored, region, buffer)
        })
    }

    /// What reading a selection would touch. It reads indexes, but no values.
    pub fn explain(&self, selection: &Selection) -> Result<Plan> {
        self.with_region(selection, |stored, region| engine::explain(stored, region, &self.handle.cache))
    }

    pub(crate) fn read_region(&self, region: &Region) -> Result<Values> {
        self.with_stored(|stored| engine::read_values(&stored, region, &self.handle.cache))
    }

    /// Every look at the array's chunks goes through here, and so finds all that was written.
    pub(crate) fn with_stored<T>(&self, read: impl FnOnce(Arc<Stored>) -> Result<T>) -> Result<T> {
        self.handle.catch_up(&self.path)?;
        self.handle.reading(&self.path, || read(self.node.stored()?))
    }

    fn with_region<T>(
        &self,
        selection: &Selection,
        read: impl FnOnce(&Stored, &Region) -> Result<T>,
    ) -> Result<T> {
        self.with_stored(|stored| read(&stored, &selection.region(&stored.shape)?))
    }

    fn read_numbers<T: Element>(&self, stored: &Stored, region: &Region, buffer: &mut [T]) -> Result<()> {
        let (from, to, out) = (stored.dtype.plain(), &T::DTYPE, T::as_bytes_mut(buffer));
        let is_time = matches!(from, DataType::DateTime(_) | DataType::TimeDelta(_));
        if from == to || is_time && *to == DataType::Int64 {
            return engine::read_into(stored, region, &self.handle.cache, None, out);
        }
        ensure!(from.widens_to(to), Invalid, "its type is {from}, which cannot be read as {to} exactly");
        if let Some(widening) = Unpacker::widening(from, to) {
            return engine::read_into(stored, region, &self.handle.cache, Some(&widening), out);
        }
        out.copy_from_slice(engine::read_values(stored, region, &self.handle.cache)?.cast(to)?.bytes());
        Ok(())
    }
}

impl fmt::Debug for Array {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Array({:?} {} {:?} in {:?})", self.path, self.dtype(), self.shape(), self.handle.name)
    }
}
