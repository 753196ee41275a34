//! The Rust types that arrays are read as.

use super::{DataType, zeroed_vec};
use crate::Result;

/// The casts that numbers need. A supertrait from `bytemuck` would become a part of the public API.
pub(crate) trait Sealed: Sized {
    fn zeros(count: usize) -> Result<Vec<Self>>;
    fn as_bytes(numbers: &[Self]) -> &[u8];
    fn as_bytes_mut(numbers: &mut [Self]) -> &mut [u8];
    /// `bytes` are aligned, unless there are none.
    fn in_bytes(bytes: &[u8]) -> &[Self];
}

/// A Rust number type that matches a [`DataType`]. It cannot be implemented outside this crate.
#[expect(private_bounds, reason = "that seals the trait, and keeps the casts private")]
pub trait Element: Sealed + Copy + Send + Sync + 'static {
    /// The matching type.
    const DTYPE: DataType;
}

macro_rules! elements {
    ($($rust:ty => $dtype:ident),+) => {$(
        impl Sealed for $rust {
            fn zeros(count: usize) -> Result<Vec<Self>> {
                zeroed_vec(count)
            }

            fn as_bytes(numbers: &[Self]) -> &[u8] {
                bytemuck::cast_slice(numbers)
            }

            fn as_bytes_mut(numbers: &mut [Self]) -> &mut [u8] {
                bytemuck::cast_slice_mut(numbers)
            }

            fn in_bytes(bytes: &[u8]) -> &[Self] {
                bytemuck::try_cast_slice(bytes).unwrap_or_default()
            }
        }

        impl Element for $rust {
            const DTYPE: DataType = DataType::$dtype;
        }
    )+};
}

elements!(i8 => Int8, i16 => Int16, i32 => Int32, i64 => Int64, f32 => Float32, f64 => Float64);
elements!(u8 => UInt8, u16 => UInt16, u32 => UInt32, u64 => UInt64);
