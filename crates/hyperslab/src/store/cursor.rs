//! Bounds-checked parsing of metadata that is in memory.

use crate::Result;

/// Reads fields one after another. Running out of bytes is an error that gives the place.
#[derive(Clone, Debug)]
pub struct Cursor<'a> {
    bytes: &'a [u8],
    position: usize,
    /// Where `bytes` start in the file, for messages.
    origin: u64,
}

macro_rules! integers {
    ($($type:ty: $little:ident $($big:ident)?),+) => {$(
        #[inline]
        pub fn $little(&mut self) -> Result<$type> {
            self.array().map(<$type>::from_le_bytes)
        }

        $(
            #[inline]
            pub fn $big(&mut self) -> Result<$type> {
                self.array().map(<$type>::from_be_bytes)
            }
        )?
    )+};
}

impl<'a> Cursor<'a> {
    pub fn new(bytes: &'a [u8], origin: u64) -> Self {
        Self { bytes, position: 0, origin }
    }

    /// How many bytes were consumed.
    pub fn position(&self) -> usize {
        self.position
    }

    /// Where the next byte lies in the file.
    pub fn offset(&self) -> u64 {
        self.origin.saturating_add(self.position as u64)
    }

    /// The bytes that are left, without consuming them.
    #[inline]
    pub fn rest(&self) -> &'a [u8] {
        &self.bytes[self.position..]
    }

    #[inline]
    pub fn take(&mut self, len: usize) -> Result<&'a [u8]> {
        let taken = self.rest().get(..len).ok_or_else(|| self.too_short(len))?;
        self.position += len;
        Ok(taken)
    }

    #[inline]
    pub fn skip(&mut self, len: usize) -> Result<()> {
        self.take(len).map(drop)
    }

    #[inline]
    pub fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        let array = *self.rest().first_chunk().ok_or_else(|| self.too_short(N))?;
        self.position += N;
        Ok(array)
    }

    #[inline]
    pub fn u8(&mut self) -> Result<u8> {
        self.array().map(u8::from_le_bytes)
    }

    integers!(u16: u16_le u16_be, u32: u32_le u32_be, u64: u64_le);

    #[cold]
    fn too_short(&self, len: usize) -> crate::Error {
        let left = self.rest().len();
        error!(Corrupt, "a field at offset {} needs {len} bytes, and {left} are left", self.offset())
    }
}
