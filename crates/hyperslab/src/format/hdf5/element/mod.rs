//! From a stored type to the type of a result, and what it takes to turn one into the other.

pub mod convert;
pub mod number;
mod variable;

use std::collections::HashSet;
use std::sync::Arc;

use super::fields::Widths;
use super::file::File;
use super::message::datatype::{Class, Datatype, Float, Integer, Member, Padding, Reference};
use crate::Result;
use crate::layout::{ByteOrder, Repr};
use crate::limits::MAX_ELEMENT_BYTES;
use crate::model::{DataType, Field};

/// Whose habits to follow where the two libraries present a stored type differently.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Convention {
    /// Some enumerations are truth values, some compounds are complex numbers, and text ends at a NUL.
    H5py,
    Netcdf,
}

pub struct Element {
    pub dtype: DataType,
    /// The size of `dtype`, which is never zero.
    pub size: usize,
    pub stored_size: usize,
    pub form: Form,
}

pub enum Form {
    /// The same bytes, with each word of this size reversed.
    Words(usize),
    /// An integer of odd size or precision, or a wide truth value.
    Integer(Integer),
    /// A float that the machine does not have.
    Float(Float),
    /// Text whose padding becomes NULs.
    Text(Padding),
    /// Each part with its offset in the stored element. In a result they follow one another.
    Parts(Vec<(usize, Element)>),
    Repeated(Box<Element>),
    /// Text in the global heap.
    String,
    /// Elements in the global heap.
    Sequence(Box<Element>),
    Reference(Reference),
}

impl Element {
    pub fn new(datatype: &Datatype, widths: Widths, convention: Convention) -> Result<Self> {
        let (stored_size, is_h5py) = (datatype.size, convention == Convention::H5py);
        let inner = |datatype: &Datatype| Self::new(datatype, widths, convention);
        let (dtype, form) = match &datatype.class {
            Class::Integer(integer) | Class::BitField(integer) => number::integer(*integer, stored_size)?,
            Class::Float(float) => number::float(*float, stored_size)?,
            Class::Time => bail!(Unsupported, "HDF5's time type is not supported"),
            Class::String { padding, .. } => {
                let is_clean = match padding {
                    Padding::NulTerminated => stored_size == 1 || !is_h5py,
                    padding => *padding == Padding::Nuls,
                };
                (
                    DataType::FixedBytes(stored_size),
                    if is_clean { Form::Words(1) } else { Form::Text(*padding) },
                )
            }
            Class::Opaque { tag } => {
                numpy_type(tag, stored_size).unwrap_or((DataType::Opaque(stored_size), Form::Words(1)))
            }
            Class::Compound(members) if is_h5py && is_complex(members) => {
                complex(&members[0].datatype, members[0].offset, members[1].offset)?
            }
            Class::Compound(members) => compound(members, inner)?,
            Class::Complex(part) => complex(part, 0, part.size)?,
            Class::Enum(base, members) => enumeration(base, members, convention)?,
            Class::Array(base, shape) => {
                let base = inner(base)?;
                let dtype = DataType::Array(base.dtype.clone().into(), shape[..].into());
                (
                    dtype,
                    if let Form::Words(word) = base.form {
                        Form::Words(word)
                    } else {
                        Form::Repeated(base.into())
                    },
                )
            }
            Class::Sequence(base) => {
                let base = inner(base)?;
                (DataType::Sequence(base.dtype.clone().into()), Form::Sequence(base.into()))
            }
            Class::VariableString { .. } => (DataType::String, Form::String),
            Class::Reference(reference) => (DataType::String, Form::Reference(*reference)),
        };
        let fits = !matches!(form, Form::String | Form::Sequence(_)) || stored_size >= 8 + widths.address;
        ensure!(fits, Corrupt, "a variable-length type has only {stored_size} bytes");
        Self::of(dtype, stored_size, form)
    }

    fn of(dtype: DataType, stored_size: usize, mut form: Form) -> Result<Self> {
        let size = dtype.size();
        ensure!(size <= MAX_ELEMENT_BYTES, Limit, "an element passes the limit of {MAX_ELEMENT_BYTES} bytes");
        if let Form::Parts(parts) = &form
            && size == stored_size
            && let Some(word) =
                common_word(parts).filter(|&word| word == 1 || dtype.word_size() == Some(word))
        {
            form = Form::Words(word);
        }
        Ok(Self { dtype, size, stored_size, form })
    }

    pub fn into_repr(self, file: &Arc<File>) -> Repr {
        match self.form {
            Form::Words(1) => Repr::Native,
            Form::Words(word) => Repr::Swapped(word),
            _ => Repr::Converted(Arc::new(convert::Converter { file: file.clone(), element: self })),
        }
    }
}

fn words(size: usize, order: ByteOrder) -> Form {
    Form::Words(if order == ByteOrder::NATIVE { 1 } else { size })
}

/// The size of the words of parts that lie as they do in a result, if it is the same for all.
fn common_word(parts: &[(usize, Element)]) -> Option<usize> {
    let Form::Words(first) = parts.first()?.1.form else { return None };
    let follow = |end: usize, (offset, part): &(usize, Element)| {
        (*offset == end && matches!(part.form, Form::Words(word) if word == first)).then(|| end + part.size)
    };
    parts.iter().try_fold(0, follow).map(|_| first)
}

fn compound(members: &[Member], inner: impl Fn(&Datatype) -> Result<Element>) -> Result<(DataType, Form)> {
    let names: HashSet<&str> = members.iter().map(|member| member.name.as_str()).collect();
    ensure!(!members.is_empty(), Corrupt, "a compound type has no members");
    ensure!(names.len() == members.len(), Corrupt, "a compound type has two members of one name");
    let stored = members.iter().map(|member| (member.offset, member.datatype.size));
    let mut stored: Vec<_> = stored.collect();
    stored.sort_unstable();
    let is_disjoint = stored.windows(2).all(|pair| pair[0].0 + pair[0].1 <= pair[1].0);
    ensure!(is_disjoint, Corrupt, "a compound type has members that overlap");
    let parts = members.iter().map(|member| Ok((member.offset, inner(&member.datatype)?)));
    let parts = parts.collect::<Result<Vec<_>>>()?;
    let fields =
        members.iter().zip(&parts).map(|(member, (_, part))| Field::new(&member.name, part.dtype.clone()));
    Ok((DataType::Compound(fields.collect()), Form::Parts(parts)))
}

fn is_complex(members: &[Member]) -> bool {
    let [real, imaginary] = members else { return false };
    (real.name == "r" && imaginary.name == "i")
        && real.datatype == imaginary.datatype
        && matches!(real.datatype.class, Class::Float(_))
        && real.datatype.size >= 4
}

fn complex(part: &Datatype, real: usize, imaginary: usize) -> Result<(DataType, Form)> {
    let Class::Float(float) = part.class else {
        bail!(Unsupported, "a complex type has parts that are not floats")
    };
    let element = || match number::float(float, part.size)? {
        (DataType::Float16, _) => Element::of(DataType::Float32, part.size, Form::Float(float)),
        (dtype, form) => Element::of(dtype, part.size, form),
    };
    let dtype = if element()?.size == 4 { DataType::Complex64 } else { DataType::Complex128 };
    Ok((dtype, Form::Parts(vec![(real, element()?), (imaginary, element()?)])))
}

fn enumeration(
    base: &Datatype,
    members: &[(String, Vec<u8>)],
    convention: Convention,
) -> Result<(DataType, Form)> {
    let (Class::Integer(integer) | Class::BitField(integer)) = base.class else {
        bail!(Unsupported, "an enumeration has values that are not integers")
    };
    let (dtype, form) = number::integer(integer, base.size)?;
    let members: Arc<[_]> =
        members.iter().map(|(name, value)| (name.clone(), number::read_integer(integer, value))).collect();
    let has = |wanted: &str, number| members.iter().any(|(name, value)| name == wanted && *value == number);
    if convention == Convention::H5py && members.len() == 2 && has("FALSE", 0) && has("TRUE", 1) {
        return Ok((DataType::Bool, if base.size == 1 { form } else { Form::Integer(integer) }));
    }
    Ok((DataType::Enum(dtype.into(), members), form))
}

/// h5py stores the types that HDF5 lacks as opaque, with a tag such as `NUMPY:<M8[s]`.
fn numpy_type(tag: &str, size: usize) -> Option<(DataType, Form)> {
    let (order, code) = tag.strip_prefix("NUMPY:")?.split_at_checked(1)?;
    let unit =
        |rest: &str| if rest.is_empty() { "generic" } else { rest.trim_matches(['[', ']']) }.parse().ok();
    let dtype = match code.split_at_checked(1)? {
        ("M", rest) => DataType::DateTime(unit(rest.strip_prefix('8')?)?),
        ("m", rest) => DataType::TimeDelta(unit(rest.strip_prefix('8')?)?),
        ("U", length) => DataType::FixedUnicode(length.parse().ok()?),
        ("S", length) => DataType::FixedBytes(length.parse().ok()?),
        _ => return None,
    };
    let form = words(dtype.word_size()?, if order == ">" { ByteOrder::Big } else { ByteOrder::Little });
    (dtype.size() == size).then_some((dtype, form))
}
