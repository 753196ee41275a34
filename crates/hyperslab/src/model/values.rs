//! Elements in memory, with their type and shape.
//!
//! Elements have a fixed size. One of variable length is a [`Slot`] that points into a heap of
//! bytes, and a sequence's own elements may hold slots into the same heap.

use std::{borrow::Cow, fmt, sync::Arc};

use super::{Buffer, DataType, Element, SLOT_SIZE};
use crate::Result;

/// Where the contents of a variable-length element lie in a heap, in bytes. Zeros mean empty.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Slot {
    pub offset: usize,
    pub len: usize,
}

impl Slot {
    /// Appends `contents` to `heap`.
    pub fn push(heap: &mut Vec<u8>, contents: &[u8]) -> Self {
        heap.extend_from_slice(contents);
        Self { offset: heap.len() - contents.len(), len: contents.len() }
    }

    pub fn read(element: &[u8]) -> Self {
        let [offset, len] = bytemuck::pod_read_unaligned::<[u64; 2]>(&element[..SLOT_SIZE]);
        Self { offset: offset as usize, len: len as usize }
    }

    pub fn to_bytes(self) -> [u8; SLOT_SIZE] {
        bytemuck::cast([self.offset as u64, self.len as u64])
    }

    pub fn contents(self, heap: &[u8]) -> &[u8] {
        &heap[self.offset..][..self.len]
    }
}

/// The number of elements in `shape`, if a buffer could hold as many.
pub fn element_count(shape: &[u64]) -> Result<usize> {
    if shape.contains(&0) {
        return Ok(0);
    }
    let count = shape.iter().try_fold(1usize, |count, &length| count.checked_mul(length.try_into().ok()?));
    count.ok_or_else(|| error!(Limit, "the shape {shape:?} does not fit in memory"))
}

/// The bytes that `shape` elements of `size` bytes take, if a buffer could hold as many.
pub fn byte_count(shape: &[u64], size: usize) -> Result<usize> {
    let bytes = element_count(shape)?.checked_mul(size).filter(|&bytes| isize::try_from(bytes).is_ok());
    bytes.ok_or_else(|| error!(Limit, "the shape {shape:?} does not fit in memory"))
}

#[derive(Clone)]
enum Storage {
    Owned(Arc<Buffer>),
    Lent(Arc<dyn AsRef<[u8]> + Send + Sync>),
}

/// Elements of any type, in C order and native byte order. Clones share their memory.
///
/// ```
/// use hyperslab::{DataType, Values};
///
/// let values = Values::new(&[2], &[1i32, 300])?;
/// assert_eq!(values.cast(&DataType::Float64)?.as_slice(), Some(&[1.0f64, 300.0][..]));
/// assert!(values.cast(&DataType::UInt8).is_err());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Values {
    dtype: DataType,
    shape: Vec<u64>,
    storage: Storage,
    heap: Option<Arc<Vec<u8>>>,
}

impl Values {
    /// Numbers of this shape.
    ///
    /// # Errors
    ///
    /// Another count of numbers than `shape` holds.
    pub fn new<T: Element>(shape: &[u64], numbers: &[T]) -> Result<Self> {
        Self::from_parts(T::DTYPE, shape, Buffer::copy_of(T::as_bytes(numbers))?, Vec::new())
    }

    /// Lends `numbers` to `work` as values, without a copy. `work` must keep no clone of them.
    pub(crate) fn lending<T: Element>(
        shape: &[u64],
        numbers: &[T],
        work: impl FnOnce(Result<Self>) -> Result<()>,
    ) -> Result<()> {
        /// Ends the process rather than let a clone outlive the numbers, even in a panic.
        #[expect(clippy::redundant_allocation, reason = "the count of holders is the point")]
        struct Loan(Arc<&'static [u8]>);
        impl Drop for Loan {
            fn drop(&mut self) {
                if Arc::strong_count(&self.0) > 1 {
                    std::process::abort();
                }
            }
        }
        // SAFETY: the bytes are reached only through the `Arc`, and `Loan` sees to it that no other
        // holder is left when this borrow ends.
        let loan =
            Loan(Arc::new(unsafe { std::mem::transmute::<&[u8], &'static [u8]>(T::as_bytes(numbers)) }));
        let storage = Storage::Lent(loan.0.clone());
        work(Self { dtype: T::DTYPE, shape: shape.to_vec(), storage, heap: None }.checked())
    }

    /// Strings of this shape.
    ///
    /// # Errors
    ///
    /// Another count of strings than `shape` holds.
    pub fn from_strings<S: AsRef<[u8]>>(shape: &[u64], strings: impl IntoIterator<Item = S>) -> Result<Self> {
        Self::from_items(DataType::String, shape, strings)
    }

    /// Elements of a type without variable-length parts, from their bytes, which are not copied
    /// if they are aligned.
    ///
    /// # Errors
    ///
    /// A type of variable length, and another count of bytes than `shape` takes.
    pub fn from_bytes(
        dtype: DataType,
        shape: &[u64],
        bytes: impl AsRef<[u8]> + Send + Sync + 'static,
    ) -> Result<Self> {
        ensure!(!dtype.is_variable(), Invalid, "values of type {dtype} cannot be made from bytes");
        let aligned = bytes.as_ref().as_ptr().addr().is_multiple_of(dtype.word_size().unwrap_or(1));
        if !aligned {
            return Self::from_parts(dtype, shape, Buffer::copy_of(bytes.as_ref())?, Vec::new());
        }
        Self { dtype, shape: shape.to_vec(), storage: Storage::Lent(Arc::new(bytes)), heap: None }.checked()
    }

    /// Strings, byte strings or sequences of fixed-size elements, from the contents of each.
    pub(crate) fn from_items<S: AsRef<[u8]>>(
        dtype: DataType,
        shape: &[u64],
        items: impl IntoIterator<Item = S>,
    ) -> Result<Self> {
        let mut heap = Vec::new();
        let slots: Vec<u8> =
            items.into_iter().flat_map(|item| Slot::push(&mut heap, item.as_ref()).to_bytes()).collect();
        Self::from_parts(dtype, shape, Buffer::copy_of(&slots)?, heap)
    }

    /// Every slot in `elements` must lie inside `heap`.
    pub(crate) fn from_parts(
        dtype: DataType,
        shape: &[u64],
        elements: Buffer,
        heap: Vec<u8>,
    ) -> Result<Self> {
        let heap = (!heap.is_empty()).then(|| Arc::new(heap));
        Self { dtype, shape: shape.to_vec(), storage: Storage::Owned(Arc::new(elements)), heap }.checked()
    }

    fn checked(self) -> Result<Self> {
        let (needed, given) = (byte_count(&self.shape, self.dtype.size())?, self.bytes().len());
        let Self { dtype, shape, .. } = &self;
        ensure!(needed == given, Invalid, "{dtype} of shape {shape:?} takes {needed} bytes, not {given}");
        Ok(self)
    }

    /// The type of the elements.
    pub fn dtype(&self) -> &DataType {
        &self.dtype
    }

    /// The length of each axis.
    pub fn shape(&self) -> &[u64] {
        &self.shape
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        element_count(&self.shape).unwrap_or(0)
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.shape.contains(&0)
    }

    /// The same elements under another shape.
    pub(crate) fn reshape(self, shape: &[u64]) -> Result<Self> {
        Self { shape: shape.to_vec(), ..self }.checked()
    }

    /// The bytes of the elements. Those of variable-length parts are unspecified: use [`Self::items`],
    /// [`Self::sequence`] and [`Self::field`].
    pub fn bytes(&self) -> &[u8] {
        match &self.storage {
            Storage::Owned(buffer) => buffer,
            Storage::Lent(owner) => (**owner).as_ref(),
        }
    }

    /// The bytes of elements without variable-length parts, to change. Shared ones are copied first.
    ///
    /// # Errors
    ///
    /// A type of variable length, and too little memory for the copy.
    pub fn bytes_mut(&mut self) -> Result<&mut [u8]> {
        ensure!(
            !self.dtype.is_variable(),
            Invalid,
            "values of type {} cannot be changed as bytes",
            self.dtype
        );
        if !matches!(&self.storage, Storage::Owned(buffer) if Arc::strong_count(buffer) == 1) {
            self.storage = Storage::Owned(Arc::new(Buffer::copy_of(self.bytes())?));
        }
        let Storage::Owned(buffer) = &mut self.storage else { unreachable!("it was made owned above") };
        Ok(Arc::get_mut(buffer).expect("it was made unique above"))
    }

    /// The numbers, if `T` is their type. Enumerations are their integers, and times are `i64`.
    pub fn as_slice<T: Element>(&self) -> Option<&[T]> {
        let is_time = matches!(self.dtype, DataType::DateTime(_) | DataType::TimeDelta(_));
        let matches = if is_time { T::DTYPE == DataType::Int64 } else { *self.dtype.plain() == T::DTYPE };
        matches.then(|| T::in_bytes(self.bytes()))?
    }

    /// The contents of each string or byte string. Fixed-size ones lose their closing NULs.
    pub fn items(&self) -> Option<impl Iterator<Item = &[u8]>> {
        let fixed = matches!(self.dtype, DataType::FixedBytes(_));
        let item = move |index| {
            let element = self.element(index);
            if fixed { without_trailing(0, element) } else { Slot::read(element).contents(self.heap()) }
        };
        (fixed || matches!(self.dtype, DataType::String | DataType::Bytes)).then(|| (0..self.len()).map(item))
    }

    /// The elements of the sequence at flat position `index`.
    ///
    /// # Errors
    ///
    /// Elements that are no sequences, and an index out of range.
    pub fn sequence(&self, index: usize) -> Result<Self> {
        let DataType::Sequence(base) = &self.dtype else {
            bail!(Invalid, "{} is not a sequence", self.dtype)
        };
        ensure!(index < self.len(), Selection, "there is no element {index} among {}", self.len());
        let contents = Slot::read(self.element(index)).contents(self.heap());
        let length = contents.len().checked_div(base.size()).unwrap_or(0);
        self.sharing_heap((**base).clone(), vec![length as u64], Buffer::copy_of(contents)?)
    }

    /// One field of every compound element.
    ///
    /// # Errors
    ///
    /// Elements that are no compounds, or lack the field.
    pub fn field(&self, name: &str) -> Result<Self> {
        let DataType::Compound(fields) = &self.dtype else { bail!(Invalid, "{} has no fields", self.dtype) };
        let position = fields.iter().position(|field| field.name() == name);
        let position = position.ok_or_else(|| error!(Name, "there is no field {name:?}"))?;
        let offset: usize = fields[..position].iter().map(|field| field.dtype().size()).sum();
        let dtype = fields[position].dtype();
        let size = dtype.size();
        let mut column = Buffer::zeroed(self.len() * size)?;
        for (index, cell) in column.chunks_exact_mut(size.max(1)).enumerate() {
            cell.copy_from_slice(&self.element(index)[offset..][..size]);
        }
        self.sharing_heap(dtype.clone(), self.shape.clone(), column)
    }

    /// With elements that are small arrays, moves their axes to the end of the shape.
    pub fn flatten_array_type(mut self) -> Self {
        while let DataType::Array(base, shape) = self.dtype.clone() {
            self.shape.extend_from_slice(&shape);
            self.dtype = (*base).clone();
        }
        self
    }

    /// The same bytes as another type of the same size.
    pub(crate) fn reinterpret(self, dtype: DataType) -> Result<Self> {
        Self { dtype, ..self }.checked()
    }

    /// The same bytes as fewer, larger elements.
    pub(crate) fn regroup(self, dtype: DataType, shape: &[u64]) -> Result<Self> {
        Self { dtype, shape: shape.to_vec(), ..self }.checked()
    }

    /// The elements, with their variable-length contents copied to the end of `heap`.
    pub(crate) fn elements_on(&self, heap: &mut Vec<u8>) -> Cow<'_, [u8]> {
        let mut elements = Cow::Borrowed(self.bytes());
        if self.dtype.is_variable() {
            move_contents(&self.dtype, elements.to_mut(), self.heap(), heap);
        }
        elements
    }

    pub(crate) fn element(&self, index: usize) -> &[u8] {
        let size = self.dtype.size();
        &self.bytes()[index * size..][..size]
    }

    pub(crate) fn heap(&self) -> &[u8] {
        self.heap.as_deref().map_or(&[], Vec::as_slice)
    }

    fn sharing_heap(&self, dtype: DataType, shape: Vec<u64>, elements: Buffer) -> Result<Self> {
        Self { dtype, shape, storage: Storage::Owned(Arc::new(elements)), heap: self.heap.clone() }.checked()
    }
}

/// Copies what the slots in `elements` point to from one heap to another, and repoints them.
fn move_contents(dtype: &DataType, elements: &mut [u8], from: &[u8], to: &mut Vec<u8>) {
    if !dtype.is_variable() {
        return;
    }
    for mut element in elements.chunks_exact_mut(dtype.size().max(1)) {
        match dtype {
            DataType::Array(base, _) => move_contents(base, element, from, to),
            DataType::Compound(fields) => {
                for field in fields.iter() {
                    let (member, rest) = element.split_at_mut(field.dtype().size());
                    move_contents(field.dtype(), member, from, to);
                    element = rest;
                }
            }
            _ => {
                let mut contents = Slot::read(element).contents(from).to_vec();
                if let DataType::Sequence(base) = dtype {
                    move_contents(base, &mut contents, from, to);
                }
                element.copy_from_slice(&Slot::push(to, &contents).to_bytes());
            }
        }
    }
}

impl fmt::Debug for Values {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Values({} {:?})", self.dtype, self.shape)
    }
}

impl<T: Element> From<T> for Values {
    /// One number, with no axes.
    fn from(number: T) -> Self {
        let storage = Storage::Lent(Arc::new(Aligned([number])));
        Self { dtype: T::DTYPE, shape: Vec::new(), storage, heap: None }
    }
}

struct Aligned<T>([T; 1]);

impl<T: Element> AsRef<[u8]> for Aligned<T> {
    fn as_ref(&self) -> &[u8] {
        T::as_bytes(&self.0)
    }
}

/// Text without the padding at its end.
pub fn without_trailing(padding: u8, text: &[u8]) -> &[u8] {
    &text[..text.iter().rposition(|&byte| byte != padding).map_or(0, |last| last + 1)]
}
