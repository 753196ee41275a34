//! How a stored element differs from the same element in a result.

use std::sync::Arc;

use crate::Result;
use crate::model::{Buffer, DataType, Values, byte_count};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ByteOrder {
    Little,
    Big,
}

impl ByteOrder {
    pub const NATIVE: Self = if cfg!(target_endian = "big") { Self::Big } else { Self::Little };
}

/// The stored form of an element. The first two are the tuned path.
#[derive(Clone)]
pub enum Repr {
    Native,
    /// Each word of this many bytes (2, 4 or 8) is reversed.
    Swapped(usize),
    /// Anything else: padding, odd precision, mixed byte order, pointers into heaps.
    Converted(Arc<dyn Convert>),
}

/// Translates between stored elements and those of a result. The engine gathers the stored
/// elements of a whole selection first, and calls this once.
pub trait Convert: Send + Sync {
    /// The bytes that one stored element takes.
    fn stored_size(&self) -> usize;

    /// Fills `out`, which is zeroed, with as many elements as `stored` holds. Variable-length
    /// contents are appended to `heap`, and their elements are `Slot`s.
    fn load(&self, stored: &[u8], out: &mut [u8], heap: &mut Vec<u8>) -> Result<()>;

    /// The reverse of `load`, into a zeroed `stored`.
    fn store(&self, _elements: &[u8], _heap: &[u8], _stored: &mut [u8]) -> Result<()> {
        bail!(Unsupported, "elements of this stored type cannot be written")
    }
}

impl Repr {
    /// The form of a `dtype` whose words are all alike, stored in this byte order.
    pub fn in_order(dtype: &DataType, order: ByteOrder) -> Self {
        match dtype.word_size() {
            Some(word) if word > 1 && order != ByteOrder::NATIVE => Self::Swapped(word),
            _ => Self::Native,
        }
    }

    /// Values from their stored form, for attributes and fill values.
    pub fn load(&self, dtype: &DataType, shape: &[u64], stored: &[u8]) -> Result<Values> {
        let needed = byte_count(shape, self.stored_size(dtype))?;
        let stored = stored
            .get(..needed)
            .ok_or_else(|| error!(Corrupt, "the value needs {needed} bytes and has {}", stored.len()))?;
        let mut elements = Buffer::zeroed(byte_count(shape, dtype.size())?)?;
        let mut heap = Vec::new();
        match self {
            Self::Converted(convert) => convert.load(stored, &mut elements, &mut heap)?,
            plain => copy_words(plain.word(), stored, &mut elements),
        }
        Values::from_parts(dtype.clone(), shape, elements, heap)
    }

    /// The stored form of values, which have the array's type.
    pub fn store(&self, values: &Values) -> Result<Buffer> {
        let mut stored = Buffer::zeroed(byte_count(values.shape(), self.stored_size(values.dtype()))?)?;
        match self {
            Self::Converted(convert) => convert.store(values.bytes(), values.heap(), &mut stored)?,
            plain => copy_words(plain.word(), values.bytes(), &mut stored),
        }
        Ok(stored)
    }

    /// The bytes that one element of `dtype` takes in this form.
    pub fn stored_size(&self, dtype: &DataType) -> usize {
        match self {
            Self::Converted(convert) => convert.stored_size(),
            _ => dtype.size(),
        }
    }

    /// The size of the words whose bytes are reversed, so 1 for none.
    pub fn word(&self) -> usize {
        if let Self::Swapped(word) = *self { word } else { 1 }
    }
}

/// Copies `from`, reversing each `word` bytes.
pub fn copy_words(word: usize, from: &[u8], to: &mut [u8]) {
    to.copy_from_slice(from);
    if word > 1 {
        to.chunks_exact_mut(word).for_each(<[u8]>::reverse);
    }
}
