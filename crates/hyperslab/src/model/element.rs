//! The Rust types that arrays are read as.

use super::DataType;

mod sealed {
    pub trait Sealed: bytemuck::Pod + Send + Sync {}
}

/// A Rust number type that matches a [`DataType`]. It cannot be implemented outside this crate.
pub trait Element: sealed::Sealed {
    /// The matching type.
    const DTYPE: DataType;
}

macro_rules! elements {
    ($($rust:ty => $dtype:ident),+) => {$(
        impl sealed::Sealed for $rust {}
        impl Element for $rust {
            const DTYPE: DataType = DataType::$dtype;
        }
    )+};
}

elements!(i8 => Int8, i16 => Int16, i32 => Int32, i64 => Int64, f32 => Float32, f64 => Float64);
elements!(u8 => UInt8, u16 => UInt16, u32 => UInt32, u64 => UInt64);
