//! Arrays: what they are like, and reading them.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use super::group::key_of;
use super::slab::{copy_as, fill_buffer};
use super::{Handle, Slab};
use crate::Result;
use crate::cf::Unpacker;
use crate::engine::{self, Plan};
use crate::format::ArrayNode;
use crate::layout::Stored;
use crate::model::{Attribute, Attributes, DataType, Element, Region, Selection, Values};

/// An n-dimensional array in a dataset. Clones are cheap, and threads share them.
///
/// ```
/// # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../sample/t2m_2021-06-01.nc");
/// let array = hyperslab::open(path)?.array("t2m")?;
/// assert_eq!(array.shape(), [4, 91, 180]);
/// assert_eq!(array.dims()?, ["time", "lat", "lon"]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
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
    ///
    /// # Errors
    ///
    /// Metadata that is damaged or not supported, a closed dataset, and failures of the storage.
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

    /// The attribute of this name, if there is one. It is found without reading the others.
    ///
    /// ```no_run
    /// let found = hyperslab::open("era5.nc")?.array("t")?.attribute("units")?;
    /// # Ok::<(), hyperslab::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the attribute cannot be read.
    pub fn attribute(&self, name: &str) -> Result<Option<Attribute>> {
        self.handle.attribute(&self.path, &*self.node, name)
    }

    /// The array's attributes.
    ///
    /// # Errors
    ///
    /// Metadata that is damaged or not supported, a closed dataset, and failures of the storage. An attribute
    /// that cannot be read fails alone, when it is asked for.
    pub fn attributes(&self) -> Result<Attributes> {
        self.handle.attributes(&self.path, &*self.node)
    }

    /// Reads elements of any type, as they are stored.
    ///
    /// # Errors
    ///
    /// A selection that does not fit the array, chunks that are damaged or need a filter that is not
    /// supported, and failures of the storage.
    pub fn read_values(&self, selection: &Selection) -> Result<Values> {
        self.with_region(selection, |stored, region| engine::read_values(stored, region, &self.handle.cache))
    }

    /// Reads numbers. `T` is the stored type, or one that holds all its values exactly.
    ///
    /// ```
    /// # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../sample/t2m_2021-06-01.nc");
    /// let array = hyperslab::open(path)?.array("t2m")?;
    /// let row = array.read::<i32>(&hyperslab::select![0, 10, ..;2])?;
    /// assert_eq!(row.shape(), [90]);
    /// # Ok::<(), hyperslab::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Those of [`Self::read_values`], and a `T` that would lose values.
    pub fn read<T: Element>(&self, selection: &Selection) -> Result<Slab<T>> {
        self.with_region(selection, |stored, region| {
            Slab::filled(&region.shape, |out| self.read_as(stored, region, &T::DTYPE, out))
        })
    }

    /// As [`Self::read`], into a buffer that is exactly as long as the selection.
    ///
    /// # Errors
    ///
    /// Those of [`Self::read`], and a buffer of another length. The buffer may then be partly written.
    pub fn read_into<T: Element>(&self, selection: &Selection, buffer: &mut [T]) -> Result<()> {
        self.with_region(selection, |stored, region| {
            fill_buffer(&region.shape, buffer, |out| self.read_as(stored, region, &T::DTYPE, out))
        })
    }

    /// As [`Self::read_into`] for a type that is known only at run time: `buffer` takes the bytes
    /// that [`Values::bytes`] would have.
    ///
    /// # Errors
    ///
    /// Those of [`Self::read_values`], a buffer of another length, and elements of variable length.
    pub fn read_bytes_into(&self, selection: &Selection, buffer: &mut [u8]) -> Result<()> {
        self.with_region(selection, |stored, region| {
            self.read_as(stored, region, stored.dtype.plain(), buffer)
        })
    }

    /// What reading a selection would touch. It reads indexes, but no values.
    ///
    /// # Errors
    ///
    /// A selection that does not fit the array, a damaged index, and failures of the storage.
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

    pub(super) fn with_region<T>(
        &self,
        selection: &Selection,
        read: impl FnOnce(&Stored, &Region) -> Result<T>,
    ) -> Result<T> {
        self.with_stored(|stored| read(&stored, &selection.region(&stored.shape)?))
    }

    pub(super) fn read_as(
        &self,
        stored: &Stored,
        region: &Region,
        to: &DataType,
        out: &mut [u8],
    ) -> Result<()> {
        let (from, cache) = (stored.dtype.plain(), &self.handle.cache);
        ensure!(!to.is_variable(), Invalid, "its type is {from}, whose elements have no fixed size");
        ensure!(from.reads_as(to), Invalid, "its type is {from}, which cannot be read as {to} exactly");
        if from.size() == to.size() && *from != DataType::Bool || from == to {
            return engine::read_into(stored, region, cache, None, out);
        }
        match Unpacker::widening(from, to) {
            Some(widening) => engine::read_into(stored, region, cache, Some(&widening), out),
            None => copy_as(&engine::read_values(stored, region, cache)?, to, out),
        }
    }
}

/// Whether both are the same array of one open dataset, though links may give it several paths.
impl PartialEq for Array {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.handle, &other.handle)
            && key_of(&*self.node, &self.path) == key_of(&*other.node, &other.path)
    }
}

impl Eq for Array {}

impl Hash for Array {
    fn hash<H: Hasher>(&self, state: &mut H) {
        key_of(&*self.node, &self.path).hash(state);
    }
}

impl fmt::Debug for Array {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Array({:?} {} {:?} in {:?})", self.path, self.dtype(), self.shape(), self.handle.name)
    }
}
