//! Conversion between types. A value that does not fit is an error, never wrapped or cut short.

use std::fmt;

use half::f16;

use super::{Buffer, DataType, Values, byte_count};
use crate::Result;

/// Any real number of any element type, held exactly.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Integer(i128),
    Float(f64),
}

impl Number {
    /// One element of a real type. Times count as their integers.
    #[inline]
    pub fn read(dtype: &DataType, element: &[u8]) -> Option<Self> {
        use bytemuck::pod_read_unaligned as get;
        Some(match dtype.plain() {
            DataType::Int8 => Self::Integer(get::<i8>(element).into()),
            DataType::Int16 => Self::Integer(get::<i16>(element).into()),
            DataType::Int32 => Self::Integer(get::<i32>(element).into()),
            DataType::Int64 | DataType::DateTime(_) | DataType::TimeDelta(_) => {
                Self::Integer(get::<i64>(element).into())
            }
            DataType::Bool | DataType::UInt8 => Self::Integer(get::<u8>(element).into()),
            DataType::UInt16 => Self::Integer(get::<u16>(element).into()),
            DataType::UInt32 => Self::Integer(get::<u32>(element).into()),
            DataType::UInt64 => Self::Integer(get::<u64>(element).into()),
            DataType::Float16 => Self::Float(get::<f16>(element).into()),
            DataType::Float32 => Self::Float(get::<f32>(element).into()),
            DataType::Float64 => Self::Float(get::<f64>(element)),
            _ => return None,
        })
    }

    /// Stores the number as one element of `dtype`, or returns `None` if it does not fit. Floats
    /// round to the nearest value of a float type, but do not overflow.
    #[inline]
    pub fn write(self, dtype: &DataType, element: &mut [u8]) -> Option<()> {
        fn put<T: bytemuck::Pod>(value: T, element: &mut [u8]) {
            element[..size_of::<T>()].copy_from_slice(bytemuck::bytes_of(&value));
        }
        let float = self.to_f64();
        let unless_overflow = |finite: bool| (finite || !float.is_finite()).then_some(());
        match dtype.plain() {
            DataType::Bool => put(u8::try_from(self.whole()?).ok().filter(|&bit| bit <= 1)?, element),
            DataType::Int8 => put(i8::try_from(self.whole()?).ok()?, element),
            DataType::Int16 => put(i16::try_from(self.whole()?).ok()?, element),
            DataType::Int32 => put(i32::try_from(self.whole()?).ok()?, element),
            DataType::Int64 => put(i64::try_from(self.whole()?).ok()?, element),
            DataType::UInt8 => put(u8::try_from(self.whole()?).ok()?, element),
            DataType::UInt16 => put(u16::try_from(self.whole()?).ok()?, element),
            DataType::UInt32 => put(u32::try_from(self.whole()?).ok()?, element),
            DataType::UInt64 => put(u64::try_from(self.whole()?).ok()?, element),
            DataType::Float16 => {
                unless_overflow(f16::from_f64(float).is_finite())?;
                put(f16::from_f64(float), element);
            }
            DataType::Float32 | DataType::Complex64 => {
                unless_overflow((float as f32).is_finite())?;
                put(float as f32, element);
            }
            DataType::Float64 | DataType::Complex128 => put(float, element),
            _ => return None,
        }
        Some(())
    }

    #[inline]
    pub fn to_f64(self) -> f64 {
        match self {
            // The 64-bit conversion is one instruction, and the 128-bit one a call.
            Self::Integer(integer) => {
                i64::try_from(integer).map_or_else(|_| integer as f64, |small| small as f64)
            }
            Self::Float(float) => float,
        }
    }

    /// The number as an integer, if it is one.
    pub fn whole(self) -> Option<i128> {
        match self {
            Self::Integer(integer) => Some(integer),
            Self::Float(float) => (float.fract() == 0.0).then_some(float as i128),
        }
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Integer(integer) => write!(f, "{integer}"),
            Self::Float(float) => write!(f, "{float:?}"),
        }
    }
}

impl Values {
    /// The same values as another type. Floats may round, but a value that would wrap, overflow,
    /// lose a fraction or be cut short is an error.
    ///
    /// # Errors
    ///
    /// A value that does not fit, and types that do not convert.
    pub fn cast(&self, to: &DataType) -> Result<Self> {
        use DataType::{Array, Complex64, Complex128, Compound, FixedBytes, FixedUnicode};
        let from = self.dtype();
        match (from, to) {
            _ if from == to => Ok(self.clone()),
            _ if from.plain() == to.plain() => self.clone().reinterpret(to.clone()),
            _ if is_real(from) && (is_real(to) || matches!(to, Complex64 | Complex128)) => {
                self.cast_numbers(to)
            }
            (Complex64 | Complex128, Complex64 | Complex128) => {
                let pair = |dtype: &DataType| match dtype {
                    Complex64 => Array(DataType::Float32.into(), [2].into()),
                    _ => Array(DataType::Float64.into(), [2].into()),
                };
                self.clone().reinterpret(pair(from))?.cast(&pair(to))?.reinterpret(to.clone())
            }
            (Array(_, ours), Array(base, theirs)) if ours == theirs => {
                let flat = self.clone().flatten_array_type().cast(base)?;
                Self::from_parts(
                    to.clone(),
                    self.shape(),
                    Buffer::copy_of(flat.bytes())?,
                    flat.heap().to_vec(),
                )
            }
            (Compound(ours), Compound(theirs)) if ours.len() == theirs.len() => self.cast_fields(theirs),
            (FixedBytes(_), Array(base, shape)) if **base == FixedBytes(1) && shape.len() == 1 => {
                self.cast(&FixedBytes(to.size()))?.reinterpret(to.clone())
            }
            (DataType::Bytes, DataType::Sequence(base)) if **base == DataType::UInt8 => {
                self.clone().reinterpret(to.clone())
            }
            (DataType::Sequence(_), DataType::Sequence(item)) => {
                let sequences = (0..self.len()).map(|index| self.sequence(index));
                Self::from_sequences((**item).clone(), self.shape(), sequences.collect::<Result<Vec<_>>>()?)
            }
            (_, DataType::String | DataType::Bytes) => {
                Self::from_items(to.clone(), self.shape(), self.texts(to)?)
            }
            (_, FixedBytes(_)) => self.pad_texts(to, self.texts(to)?),
            (_, FixedUnicode(_)) => {
                self.pad_texts(to, self.texts(to)?.iter().map(|text| utf32(text)).collect())
            }
            _ => bail!(Invalid, "values of type {from} cannot become {to}"),
        }
    }

    /// The element at flat position `index`, if it is a real number.
    pub(crate) fn number(&self, index: usize) -> Option<Number> {
        (index < self.len()).then(|| Number::read(self.dtype(), self.element(index)))?
    }

    fn cast_numbers(&self, to: &DataType) -> Result<Self> {
        let from = self.dtype();
        let mut out = Buffer::zeroed(byte_count(self.shape(), to.size())?)?;
        for (source, target) in self.bytes().chunks_exact(from.size()).zip(out.chunks_exact_mut(to.size())) {
            let number =
                Number::read(from, source).ok_or_else(|| error!(Invalid, "{from} is not a number"))?;
            number
                .write(to, target)
                .ok_or_else(|| error!(Invalid, "the value {number} does not fit {to}"))?;
        }
        Self::from_parts(to.clone(), self.shape(), out, Vec::new())
    }

    fn cast_fields(&self, fields: &[super::Field]) -> Result<Self> {
        let column = |field: &super::Field| {
            let column = self.field(field.name()).and_then(|column| column.cast(field.dtype()));
            column.map_err(|error| error.with_kind(crate::ErrorKind::Invalid).at(field.name()))
        };
        let columns = fields.iter().map(column).collect::<Result<Vec<_>>>()?;
        Self::from_fields(self.shape(), fields.iter().map(super::Field::name).zip(columns))
    }

    /// Each text as UTF-8, on the way to type `to`.
    fn texts(&self, to: &DataType) -> Result<Vec<Vec<u8>>> {
        if let DataType::FixedUnicode(_) = self.dtype() {
            return Ok((0..self.len()).map(|index| utf8(self.element(index))).collect());
        }
        let items = self
            .items()
            .ok_or_else(|| error!(Invalid, "values of type {} cannot become {to}", self.dtype()))?;
        Ok(items.map(<[u8]>::to_vec).collect())
    }

    fn pad_texts(&self, to: &DataType, texts: Vec<Vec<u8>>) -> Result<Self> {
        let size = to.size();
        let mut out = Buffer::zeroed(byte_count(self.shape(), size)?)?;
        for (index, text) in texts.iter().enumerate() {
            ensure!(
                text.len() <= size,
                Invalid,
                "text {index} takes {} bytes and does not fit {to}",
                text.len()
            );
            out[index * size..][..text.len()].copy_from_slice(text);
        }
        Self::from_parts(to.clone(), self.shape(), out, Vec::new())
    }
}

fn is_real(dtype: &DataType) -> bool {
    dtype.plain().is_integer() || dtype.is_float() || *dtype == DataType::Bool
}

fn utf32(text: &[u8]) -> Vec<u8> {
    String::from_utf8_lossy(text).chars().flat_map(|character| u32::from(character).to_ne_bytes()).collect()
}

fn utf8(element: &[u8]) -> Vec<u8> {
    let units = element.as_chunks().0.iter().map(|unit| u32::from_ne_bytes(*unit));
    let text: String =
        units.map(|unit| char::from_u32(unit).unwrap_or(char::REPLACEMENT_CHARACTER)).collect();
    text.trim_end_matches('\0').into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_that_do_not_fit_are_refused() {
        let refused = |values: Values, to| assert!(values.cast(&to).is_err(), "{values:?} became {to}");
        refused(300i32.into(), DataType::UInt8);
        refused((-1i8).into(), DataType::UInt64);
        refused(1.5f64.into(), DataType::Int32);
        refused(f32::NAN.into(), DataType::Int32);
        refused(9_223_372_036_854_775_808f64.into(), DataType::Int64);
        refused(1e39f64.into(), DataType::Float32);
        refused(Values::from_strings(&[], ["Zürich"]).unwrap(), DataType::FixedBytes(6));
    }

    #[test]
    fn values_that_fit_are_kept() {
        let cast = Values::new(&[2], &[-3.0f64, 127.0]).unwrap().cast(&DataType::Int8).unwrap();
        assert_eq!(cast.as_slice::<i8>().unwrap(), [-3, 127]);
        let wide = Values::from_strings(&[], ["Zürich"]).unwrap().cast(&DataType::FixedUnicode(7)).unwrap();
        assert_eq!(
            wide.cast(&DataType::String).unwrap().items().unwrap().next().unwrap(),
            "Zürich".as_bytes()
        );
    }
}
