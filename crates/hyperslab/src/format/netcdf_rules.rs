//! What netCDF-3 and netCDF-4 have in common: default fill values, and which names are allowed.

use crate::Result;
use crate::model::{DataType, Values};

/// What netCDF puts in unwritten elements of a variable that has no `_FillValue`, unless it is zeros.
pub fn default_fill(dtype: &DataType) -> Option<Values> {
    Some(match dtype.plain() {
        DataType::Int8 => (-127i8).into(),
        DataType::Int16 => (-32767i16).into(),
        DataType::Int32 => (-i32::MAX).into(),
        DataType::Int64 => (1 - i64::MAX).into(),
        DataType::UInt8 => u8::MAX.into(),
        DataType::UInt16 => u16::MAX.into(),
        DataType::UInt32 => u32::MAX.into(),
        DataType::UInt64 => (u64::MAX - 1).into(),
        DataType::Float32 => 9.969_21e36_f32.into(),
        DataType::Float64 => 9.969_209_968_386_869e36_f64.into(),
        _ => return None,
    })
}

/// Refuses a name that netCDF-C would refuse.
pub fn check_name(name: &str) -> Result<()> {
    const LONGEST: usize = 256;
    let fault = if !name.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_' || !c.is_ascii()) {
        "starts with a letter, a digit or an underscore"
    } else if name.contains(|c: char| c.is_ascii_control() || c == '/') {
        "has no slash and no control character"
    } else if name.ends_with(' ') {
        "does not end in a space"
    } else if name.len() > LONGEST {
        "has at most 256 bytes"
    } else if !icu_normalizer::ComposingNormalizerBorrowed::new_nfc().is_normalized(name) {
        "has its accents composed, as Unicode's form NFC does"
    } else {
        return Ok(());
    };
    bail!(Invalid, "{name:?} cannot be a name in netCDF, where a name {fault}")
}
