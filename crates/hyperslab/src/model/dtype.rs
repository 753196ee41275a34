//! The types of elements as results hold them: native byte order, and no padding.

use std::{fmt, sync::Arc};

/// The bytes that a variable-length element takes in a result: where its contents lie in the heap.
pub const SLOT_SIZE: usize = 16;

/// The type of an array's elements.
///
/// ```
/// # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../sample/t2m_2021-06-01.nc");
/// let array = hyperslab::open(path)?.array("t2m")?;
/// assert_eq!((array.dtype(), array.dtype().size()), (hyperslab::DataType::Int16, 2));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DataType {
    /// One byte, 0 or 1.
    Bool,
    /// `i8`.
    Int8,
    /// `i16`.
    Int16,
    /// `i32`.
    Int32,
    /// `i64`.
    Int64,
    /// `u8`.
    UInt8,
    /// `u16`.
    UInt16,
    /// `u32`.
    UInt32,
    /// `u64`.
    UInt64,
    /// IEEE half precision.
    Float16,
    /// `f32`.
    Float32,
    /// `f64`.
    Float64,
    /// Two `f32`: real, then imaginary.
    Complex64,
    /// Two `f64`: real, then imaginary.
    Complex128,
    /// Text of this many bytes, padded with NULs. netCDF's `char` has one.
    FixedBytes(usize),
    /// Text of this many UTF-32 code units, padded with NULs.
    FixedUnicode(usize),
    /// This many bytes without a meaning.
    Opaque(usize),
    /// An `i64` count of units since 1970. `i64::MIN` is missing.
    DateTime(TimeUnit),
    /// An `i64` count of units. `i64::MIN` is missing.
    TimeDelta(TimeUnit),
    /// Text of any length, normally UTF-8.
    String,
    /// Bytes of any length.
    Bytes,
    /// Any number of elements of one type.
    Sequence(Arc<DataType>),
    /// An integer type, and the names of its values.
    Enum(Arc<DataType>, Arc<[(String, i128)]>),
    /// Named fields, packed in this order.
    Compound(Arc<[Field]>),
    /// A small array of this type and shape, in C order.
    Array(Arc<DataType>, Arc<[u64]>),
}

impl DataType {
    /// The bytes that one element takes in a result. For a part of variable length it is unspecified.
    pub fn size(&self) -> usize {
        match self {
            Self::Bool | Self::Int8 | Self::UInt8 => 1,
            Self::Int16 | Self::UInt16 | Self::Float16 => 2,
            Self::Int32 | Self::UInt32 | Self::Float32 => 4,
            Self::Int64 | Self::UInt64 | Self::Float64 | Self::Complex64 => 8,
            Self::DateTime(_) | Self::TimeDelta(_) => 8,
            Self::Complex128 => 16,
            Self::FixedBytes(size) | Self::Opaque(size) => *size,
            Self::FixedUnicode(length) => length.saturating_mul(4),
            Self::String | Self::Bytes | Self::Sequence(_) => SLOT_SIZE,
            Self::Enum(base, _) => base.size(),
            Self::Compound(fields) => {
                fields.iter().fold(0, |sum, field| sum.saturating_add(field.dtype.size()))
            }
            Self::Array(base, shape) => shape.iter().fold(base.size(), |size, &length| {
                size.saturating_mul(usize::try_from(length).unwrap_or(usize::MAX))
            }),
        }
    }

    /// Whether this is one of the eight integer types.
    pub fn is_integer(&self) -> bool {
        self.is_signed_integer() || matches!(self, Self::UInt8 | Self::UInt16 | Self::UInt32 | Self::UInt64)
    }

    /// Whether this is one of the three real floating-point types.
    pub fn is_float(&self) -> bool {
        matches!(self, Self::Float16 | Self::Float32 | Self::Float64)
    }

    /// Whether an element has a part of variable length.
    pub fn is_variable(&self) -> bool {
        match self {
            Self::String | Self::Bytes | Self::Sequence(_) => true,
            Self::Compound(fields) => fields.iter().any(|field| field.dtype.is_variable()),
            Self::Array(base, _) => base.is_variable(),
            _ => false,
        }
    }

    pub(crate) fn is_signed_integer(&self) -> bool {
        matches!(self, Self::Int8 | Self::Int16 | Self::Int32 | Self::Int64)
    }

    /// Whether `other` is a number type that holds every value of this one exactly.
    pub(crate) fn widens_to(&self, other: &Self) -> bool {
        let is_wider = other.size() > self.size();
        match self {
            Self::Bool => other.is_integer() || other.is_float(),
            _ if self.is_signed_integer() => is_wider && (other.is_signed_integer() || other.is_float()),
            _ if self.is_integer() => is_wider && (other.is_integer() || other.is_float()),
            _ => is_wider && self.is_float() && other.is_float(),
        }
    }

    /// Whether every element can be read as `other` exactly. Times are their integers.
    pub(crate) fn reads_as(&self, other: &Self) -> bool {
        match (self.plain(), other) {
            (Self::DateTime(_) | Self::TimeDelta(_), Self::Int64) | (Self::Complex64, Self::Complex128) => {
                true
            }
            (plain, _) => plain == other || plain.widens_to(other),
        }
    }

    /// The integer type behind an enumeration, and any other type itself.
    pub(crate) fn plain(&self) -> &Self {
        if let Self::Enum(base, _) = self { base } else { self }
    }

    /// The size of the words whose bytes reverse with the byte order, where all are alike.
    pub(crate) fn word_size(&self) -> Option<usize> {
        match self {
            Self::Complex64 | Self::FixedUnicode(_) => Some(4),
            Self::Complex128 => Some(8),
            Self::FixedBytes(_) | Self::Opaque(_) => Some(1),
            Self::Enum(base, _) | Self::Array(base, _) => base.word_size(),
            Self::String | Self::Bytes | Self::Sequence(_) | Self::Compound(_) => None,
            _ => Some(self.size()),
        }
    }
}

/// numpy's name for the type where it has one, such as `float32` or `S8`.
impl fmt::Display for DataType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let bits = self.size().saturating_mul(8);
        match self {
            Self::Bool => write!(f, "bool"),
            Self::Int8 | Self::Int16 | Self::Int32 | Self::Int64 => write!(f, "int{bits}"),
            Self::UInt8 | Self::UInt16 | Self::UInt32 | Self::UInt64 => write!(f, "uint{bits}"),
            Self::Float16 | Self::Float32 | Self::Float64 => write!(f, "float{bits}"),
            Self::Complex64 | Self::Complex128 => write!(f, "complex{bits}"),
            Self::FixedBytes(size) => write!(f, "S{size}"),
            Self::FixedUnicode(length) => write!(f, "U{length}"),
            Self::Opaque(size) => write!(f, "V{size}"),
            Self::DateTime(unit) => write!(f, "datetime64[{unit}]"),
            Self::TimeDelta(unit) => write!(f, "timedelta64[{unit}]"),
            Self::String => write!(f, "string"),
            Self::Bytes => write!(f, "bytes"),
            Self::Sequence(base) => write!(f, "sequence<{base}>"),
            Self::Enum(base, _) => write!(f, "enum<{base}>"),
            Self::Array(base, shape) => write!(f, "{base}{shape:?}"),
            Self::Compound(fields) => {
                let fields: Vec<_> =
                    fields.iter().map(|field| format!("{}: {}", field.name, field.dtype)).collect();
                write!(f, "{{{}}}", fields.join(", "))
            }
        }
    }
}

/// One member of a compound type.
///
/// ```
/// use hyperslab::{DataType, Field};
///
/// let pair = DataType::Compound(vec![Field::new("x", DataType::Float32), Field::new("n", DataType::UInt8)].into());
/// assert_eq!(pair.size(), 5);
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Field {
    name: String,
    dtype: DataType,
}

impl Field {
    /// A field of this name and type.
    pub fn new(name: impl Into<String>, dtype: DataType) -> Self {
        Self { name: name.into(), dtype }
    }

    /// The field's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The field's type.
    pub fn dtype(&self) -> &DataType {
        &self.dtype
    }
}

/// The unit of a date or a duration, spelled as numpy spells it: `s`, `ns`, `D`, `10ms`.
///
/// ```
/// let dates = hyperslab::DataType::DateTime("10ms".parse()?);
/// assert_eq!(dates.size(), 8);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TimeUnit {
    code: &'static str,
    multiple: u32,
}

impl TimeUnit {
    const CODES: [&str; 14] =
        ["Y", "M", "W", "D", "h", "m", "s", "ms", "us", "ns", "ps", "fs", "as", "generic"];

    /// The unit without its multiple, such as `ms`.
    pub fn code(self) -> &'static str {
        self.code
    }

    /// How many of [`Self::code`] make one step. It is nearly always 1.
    pub fn multiple(self) -> u32 {
        self.multiple
    }
}

impl fmt::Display for TimeUnit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.multiple != 1 {
            write!(f, "{}", self.multiple)?;
        }
        f.write_str(self.code)
    }
}

impl std::str::FromStr for TimeUnit {
    type Err = crate::Error;

    fn from_str(text: &str) -> crate::Result<Self> {
        let name = text.trim_start_matches(|c: char| c.is_ascii_digit());
        let digits = &text[..text.len() - name.len()];
        let multiple = if digits.is_empty() { Some(1) } else { digits.parse().ok().filter(|&n| n > 0) };
        let code = Self::CODES.into_iter().find(|&code| code == name || (code, name) == ("us", "μs"));
        let (code, multiple) =
            code.zip(multiple).ok_or_else(|| error!(Invalid, "{text:?} is not a unit of time"))?;
        Ok(Self { code, multiple })
    }
}
