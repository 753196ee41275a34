//! Number types.

use super::file::{File, Key};
use crate::Result;
use crate::layout::{ByteOrder, Repr};
use crate::model::{DataType, Values};

const UNSIGNED_CHAR: u8 = 3;
const CHAR: u8 = 4;
/// Flags of a type's code: the order of the machine that wrote it, and little-endian.
const NATIVE: u32 = 0x1000;
const LITTLE_ENDIAN: u32 = 0x4000;
/// Classes of a number type element.
const IEEE_CLASS: u8 = 1;
const PC_CLASS: u8 = 4;
/// netCDF's default fill for floats, which HDF4 shares.
const FLOAT_FILL: f64 = 9.969_209_968_386_869e36;

#[derive(Clone, Debug)]
pub struct NumberType {
    code: u8,
    pub dtype: DataType,
    pub order: ByteOrder,
}

impl NumberType {
    pub const UINT8: Self = Self::standard(21, DataType::UInt8);
    pub const INT16: Self = Self::standard(22, DataType::Int16);
    pub const INT32: Self = Self::standard(24, DataType::Int32);
    pub const FLOAT32: Self = Self::standard(5, DataType::Float32);
    pub const FLOAT64: Self = Self::standard(6, DataType::Float64);

    const fn standard(code: u8, dtype: DataType) -> Self {
        Self { code, dtype, order: ByteOrder::Big }
    }

    /// From a code with its flags, as the fields of a Vdata have.
    pub fn from_code(flagged: u32) -> Result<Self> {
        let code = flagged as u8;
        let dtype = match code {
            UNSIGNED_CHAR | 21 => DataType::UInt8,
            CHAR => DataType::FixedBytes(1),
            5 => DataType::Float32,
            6 => DataType::Float64,
            20 => DataType::Int8,
            22 => DataType::Int16,
            23 => DataType::UInt16,
            24 => DataType::Int32,
            25 => DataType::UInt32,
            26 => DataType::Int64,
            27 => DataType::UInt64,
            _ => bail!(Unsupported, "the number type {flagged} is not known"),
        };
        // The file does not say which machine was native. Like the library, we take it to be this one.
        let order = match flagged {
            _ if flagged & LITTLE_ENDIAN != 0 => ByteOrder::Little,
            _ if flagged & NATIVE != 0 => ByteOrder::NATIVE,
            _ => ByteOrder::Big,
        };
        Ok(Self { code, dtype, order })
    }

    /// From a number type element.
    pub fn read(file: &File, key: Key) -> Result<Self> {
        let [_version, code, _bits, class] = file.parse(key, |cursor| cursor.array())?;
        let number = Self::from_code(code.into())?;
        match class {
            _ if number.size() == 1 => Ok(number),
            0 | IEEE_CLASS => Ok(number),
            PC_CLASS => Ok(Self { order: ByteOrder::Little, ..number }),
            _ => bail!(Unsupported, "numbers in machine format {class} (VAX, Cray or the like) are not read"),
        }
    }

    pub fn size(&self) -> usize {
        self.dtype.size()
    }

    pub fn is_text(&self) -> bool {
        self.code == CHAR
    }

    pub fn repr(&self) -> Repr {
        Repr::in_order(&self.dtype, self.order)
    }

    pub fn load(&self, shape: &[u64], stored: &[u8]) -> Result<Values> {
        self.repr().load(&self.dtype, shape, stored)
    }

    /// What the library gives for a data set with no fill value. Unsigned types get the bits of
    /// the signed type's default.
    pub fn default_fill(&self) -> Result<Values> {
        let bits = match (&self.dtype, self.size()) {
            _ if matches!(self.code, CHAR | UNSIGNED_CHAR) => Values::from(0u8),
            (DataType::Float32, _) => Values::from(FLOAT_FILL as f32),
            (DataType::Float64, _) => Values::from(FLOAT_FILL),
            (_, 1) => Values::from(-i8::MAX),
            (_, 2) => Values::from(-i16::MAX),
            (_, 4) => Values::from(-i32::MAX),
            _ => Values::from(-i64::MAX),
        };
        bits.reinterpret(self.dtype.clone())
    }
}
