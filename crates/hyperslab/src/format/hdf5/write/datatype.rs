//! The datatype message for a type of ours, as h5py would store it but packed and in native byte
//! order, so that elements without variable-length parts need no conversion.

use super::disk::Disk;
use super::encoder::Encoder;
use crate::Result;
use crate::format::hdf5::fields::width_of;
use crate::format::hdf5::message::Parse;
use crate::format::hdf5::message::datatype::Datatype;
use crate::layout::ByteOrder;
use crate::model::{DataType, Field};

const INTEGER: u8 = 0;
const FLOAT: u8 = 1;
const STRING: u8 = 3;
const OPAQUE: u8 = 5;
const COMPOUND: u8 = 6;
const ENUM: u8 = 8;
const VARIABLE: u8 = 9;
const ARRAY: u8 = 10;

const ORDER: u32 = matches!(ByteOrder::NATIVE, ByteOrder::Big) as u32;
const SIGNED: u32 = 1 << 3;
const IMPLIED_LEADING_ONE: u32 = 2 << 4;
const NUL_PADDED: u32 = 1;
const UTF8_STRING: u32 = 1 | 1 << 8;

/// The most axes that libhdf5 accepts.
const MAX_RANK: usize = 32;

pub fn check_rank(rank: usize) -> Result<()> {
    ensure!(rank <= MAX_RANK, Limit, "{rank} axes pass HDF5's limit of {MAX_RANK}");
    Ok(())
}

/// The type that stands for `dtype` where HDF5 has no class for it.
pub fn conventional(dtype: &DataType) -> DataType {
    let pair =
        |part: DataType| DataType::Compound([Field::new("r", part.clone()), Field::new("i", part)].into());
    match dtype {
        DataType::Bool => {
            DataType::Enum(DataType::Int8.into(), [("FALSE".to_owned(), 0), ("TRUE".to_owned(), 1)].into())
        }
        DataType::Complex64 => pair(DataType::Float32),
        DataType::Complex128 => pair(DataType::Float64),
        DataType::Bytes => DataType::Sequence(DataType::UInt8.into()),
        other => other.clone(),
    }
}

/// The same type with strings in place of UTF-32 text, which HDF5 lacks.
pub fn with_utf8(dtype: &DataType) -> DataType {
    match dtype {
        DataType::FixedUnicode(_) => DataType::String,
        DataType::Array(item, shape) => DataType::Array(with_utf8(item).into(), shape.clone()),
        DataType::Compound(fields) => DataType::Compound(
            fields.iter().map(|field| Field::new(field.name(), with_utf8(field.dtype()))).collect(),
        ),
        other => other.clone(),
    }
}

/// Text of `size` bytes that ends at a NUL, which is how netCDF and dimension scales store theirs.
pub fn encode_text(out: &mut Encoder, size: usize) -> Result<()> {
    begin(out, STRING, 0, size)
}

pub fn encode_reference(out: &mut Encoder) -> Result<()> {
    const REFERENCE: u8 = 7;
    begin(out, REFERENCE, 0, out.widths.address)
}

/// To be followed by the type of the items.
pub fn begin_sequence(out: &mut Encoder) -> Result<()> {
    begin(out, VARIABLE, 0, out.descriptor_size())
}

/// To be followed by [`begin_field`] and a type for each of `fields`.
pub fn begin_compound(out: &mut Encoder, fields: usize, size: usize) -> Result<()> {
    begin(out, COMPOUND, member_count(fields)?, size)
}

pub fn begin_field(out: &mut Encoder, name: &str, offset: usize, compound_size: usize) -> Result<()> {
    member_name(out, name)?.uint(offset as u64, width_of(compound_size as u64));
    Ok(())
}

pub fn encode(out: &mut Encoder, dtype: &DataType) -> Result<()> {
    let size = stored_size(dtype, out.descriptor_size());
    match &conventional(dtype) {
        integer if integer.is_integer() => {
            begin(out, INTEGER, ORDER | if integer.is_signed_integer() { SIGNED } else { 0 }, size)?;
            out.u16(0).u16(size as u16 * 8);
        }
        DataType::Float16 => encode_float(out, 5, 10)?,
        DataType::Float32 => encode_float(out, 8, 23)?,
        DataType::Float64 => encode_float(out, 11, 52)?,
        DataType::FixedBytes(_) => begin(out, STRING, NUL_PADDED, size)?,
        DataType::Opaque(_) => begin(out, OPAQUE, 0, size)?,
        DataType::String => {
            begin(out, VARIABLE, UTF8_STRING, size)?;
            encode(out, &DataType::UInt8)?;
        }
        DataType::Sequence(item) => {
            begin_sequence(out)?;
            encode(out, item)?;
        }
        DataType::Enum(base, members) => encode_enum(out, base, members)?,
        DataType::Compound(fields) => encode_compound(out, fields, size)?,
        DataType::Array(item, shape) => {
            let rank = shape.len();
            ensure!((1..=MAX_RANK).contains(&rank), Unsupported, "HDF5 has no array type of {rank} axes");
            begin(out, ARRAY, 0, size)?;
            out.u8(rank as u8);
            for &length in shape.iter() {
                out.u32(length as u32);
            }
            encode(out, item)?;
        }
        _ => bail!(Unsupported, "HDF5 has no type for {dtype}"),
    }
    Ok(())
}

/// The type as a reader will find it.
pub fn parsed(disk: Disk, dtype: &DataType) -> Result<Datatype> {
    let mut out = disk.encoder();
    encode(&mut out, dtype)?;
    Datatype::parse(&mut disk.file.fields(&out.finish(), 0))
}

/// The bytes of an element, where a variable-length part takes `descriptor` of them.
pub fn stored_size(dtype: &DataType, descriptor: usize) -> usize {
    match dtype {
        DataType::String | DataType::Bytes | DataType::Sequence(_) => descriptor,
        DataType::Compound(fields) => {
            fields.iter().fold(0, |sum, field| sum.saturating_add(stored_size(field.dtype(), descriptor)))
        }
        DataType::Array(item, _) => {
            (dtype.size() / item.size().max(1)).saturating_mul(stored_size(item, descriptor))
        }
        _ => dtype.size(),
    }
}

fn begin(out: &mut Encoder, class: u8, flags: u32, size: usize) -> Result<()> {
    let size = u32::try_from(size).ok().filter(|&size| size > 0);
    let size = size.ok_or_else(|| error!(Unsupported, "an HDF5 type takes from 1 byte to 4 GiB"))?;
    // A type may be no older than those inside it, and version 3 packs names and offsets.
    let version = if matches!((class, flags), (COMPOUND | ENUM | ARRAY, _) | (VARIABLE, 0)) { 3 } else { 1 };
    out.u8(version << 4 | class).uint(flags.into(), 3).u32(size);
    Ok(())
}

fn encode_float(out: &mut Encoder, exponent_bits: u8, mantissa_bits: u8) -> Result<()> {
    let sign_bit = exponent_bits + mantissa_bits;
    let flags = ORDER | IMPLIED_LEADING_ONE | u32::from(sign_bit) << 8;
    begin(out, FLOAT, flags, usize::from(sign_bit + 1) / 8)?;
    out.u16(0).u16(u16::from(sign_bit) + 1).u8(mantissa_bits).u8(exponent_bits).u8(0).u8(mantissa_bits);
    out.u32((1 << (exponent_bits - 1)) - 1);
    Ok(())
}

fn encode_enum(out: &mut Encoder, base: &DataType, members: &[(String, i128)]) -> Result<()> {
    ensure!(base.is_integer(), Invalid, "an enumeration holds integers, not {base}");
    begin(out, ENUM, member_count(members.len())?, base.size())?;
    encode(out, base)?;
    for (name, _) in members {
        member_name(out, name)?;
    }
    for (name, value) in members {
        let mut element = vec![0; base.size()];
        let fits = crate::model::Number::Integer(*value).write(base, &mut element);
        fits.ok_or_else(|| error!(Invalid, "the value {value} of {name:?} does not fit {base}"))?;
        out.bytes(&element);
    }
    Ok(())
}

fn encode_compound(out: &mut Encoder, fields: &[Field], size: usize) -> Result<()> {
    begin_compound(out, fields.len(), size)?;
    let mut names = std::collections::HashSet::new();
    let mut offset = 0;
    for field in fields {
        ensure!(names.insert(field.name()), Invalid, "two fields are named {:?}", field.name());
        begin_field(out, field.name(), offset, size)?;
        encode(out, field.dtype())?;
        offset += stored_size(field.dtype(), out.descriptor_size());
    }
    Ok(())
}

fn member_count(count: usize) -> Result<u32> {
    ensure!((1..=0xffff).contains(&count), Unsupported, "an HDF5 type has 1 to 65535 members, not {count}");
    Ok(count as u32)
}

fn member_name<'a>(out: &'a mut Encoder, name: &str) -> Result<&'a mut Encoder> {
    ensure!(!name.is_empty() && !name.contains('\0'), Invalid, "a member of a type cannot be named {name:?}");
    Ok(out.bytes(name.as_bytes()).u8(0))
}
