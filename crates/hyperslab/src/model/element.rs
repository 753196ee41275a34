//! The Rust types that arrays are read as.

use half::f16;
use num_complex::Complex;

use super::{DataType, zeroed_vec};
use crate::Result;

/// Writes the bytes of some elements.
type Fill<'a> = &'a dyn Fn(&mut [u8]) -> Result<()>;

/// The casts that elements need. A supertrait from `bytemuck` would become a part of the public API.
pub(crate) trait Sealed: Sized {
    fn zeros(count: usize) -> Result<Vec<Self>>;
    fn as_bytes(elements: &[Self]) -> &[u8];
    fn fill_as_bytes(elements: &mut [Self], fill: Fill) -> Result<()>;
    /// `bytes` are aligned, unless there are none.
    fn in_bytes(bytes: &[u8]) -> Option<&[Self]>;
}

/// A Rust type that matches a [`DataType`]: an integer, a float, `bool`, `half::f16` or
/// `num_complex::Complex`. It cannot be implemented outside this crate.
///
/// ```
/// use hyperslab::{DataType, Element};
///
/// assert_eq!(f32::DTYPE, DataType::Float32);
/// ```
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

            fn as_bytes(elements: &[Self]) -> &[u8] {
                bytemuck::cast_slice(elements)
            }

            fn fill_as_bytes(elements: &mut [Self], fill: Fill) -> Result<()> {
                fill(bytemuck::cast_slice_mut(elements))
            }

            fn in_bytes(bytes: &[u8]) -> Option<&[Self]> {
                Some(bytemuck::try_cast_slice(bytes).unwrap_or_default())
            }
        }

        impl Element for $rust {
            const DTYPE: DataType = DataType::$dtype;
        }
    )+};
}

elements!(i8 => Int8, i16 => Int16, i32 => Int32, i64 => Int64, f32 => Float32, f64 => Float64);
elements!(u8 => UInt8, u16 => UInt16, u32 => UInt32, u64 => UInt64);
elements!(f16 => Float16, Complex<f32> => Complex64, Complex<f64> => Complex128);

/// A file may hold any byte where a `bool` may only be 0 or 1.
impl Sealed for bool {
    fn zeros(count: usize) -> Result<Vec<Self>> {
        Ok(zeroed_vec::<u8>(count)?.into_iter().map(|_| false).collect())
    }

    fn as_bytes(elements: &[Self]) -> &[u8] {
        bytemuck::cast_slice(elements)
    }

    fn fill_as_bytes(elements: &mut [Self], fill: Fill) -> Result<()> {
        let mut bytes = zeroed_vec(elements.len())?;
        fill(&mut bytes)?;
        for (element, byte) in elements.iter_mut().zip(bytes) {
            *element = byte != 0;
        }
        Ok(())
    }

    fn in_bytes(bytes: &[u8]) -> Option<&[Self]> {
        bytemuck::checked::try_cast_slice(bytes).ok()
    }
}

impl Element for bool {
    const DTYPE: DataType = DataType::Bool;
}
