//! The datatype message, versions 1 to 5: how one element is stored.

use super::{Parse, kind};
use crate::Result;
use crate::format::hdf5::fields::{Fields, text, until_nul, width_of};
use crate::layout::ByteOrder;
use crate::limits::{MAX_ELEMENT_BYTES, MAX_RANK, MAX_TYPE_DEPTH};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Datatype {
    /// The bytes of one stored element, which is at least one.
    pub size: usize,
    pub class: Class,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Class {
    Integer(Integer),
    Float(Float),
    Time,
    String {
        padding: Padding,
        is_utf8: bool,
    },
    BitField(Integer),
    Opaque {
        tag: String,
    },
    /// Each member lies inside the element.
    Compound(Vec<Member>),
    Reference(Reference),
    /// The base type, and each name with its stored value.
    Enum(Box<Datatype>, Vec<(String, Vec<u8>)>),
    Sequence(Box<Datatype>),
    VariableString {
        is_utf8: bool,
    },
    /// The elements fill the array's size exactly.
    Array(Box<Datatype>, Vec<u64>),
    /// A real and an imaginary part of this type.
    Complex(Box<Datatype>),
}

/// `precision` bits, from bit `offset` on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Integer {
    pub order: ByteOrder,
    pub is_signed: bool,
    pub offset: u16,
    pub precision: u16,
}

/// Positions and sizes are in bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Float {
    pub order: ByteOrder,
    /// Little-endian 16-bit words, the most significant first.
    pub is_vax: bool,
    /// The mantissa's leading one is not stored.
    pub is_implied: bool,
    pub sign: u8,
    pub exponent: u8,
    pub exponent_size: u8,
    pub mantissa: u8,
    pub mantissa_size: u8,
    pub bias: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Padding {
    NulTerminated,
    Nuls,
    Spaces,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Member {
    pub name: String,
    pub offset: usize,
    pub datatype: Datatype,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reference {
    Object,
    Region,
    /// Any of the references that HDF5 1.12 added. Each element says which.
    Revised,
}

impl Parse for Datatype {
    const KIND: u16 = kind::DATATYPE;
    const NAME: &'static str = "datatype message";

    fn parse(fields: &mut Fields) -> Result<Self> {
        parse(fields, 0)
    }
}

/// What every class starts with.
#[derive(Clone, Copy)]
struct Prefix {
    address: u64,
    version: u8,
    bits: u32,
    size: usize,
    depth: usize,
}

impl Prefix {
    fn order(self) -> ByteOrder {
        if self.bits & 1 == 0 { ByteOrder::Little } else { ByteOrder::Big }
    }

    fn name_alignment(self) -> usize {
        if self.version < 3 { 8 } else { 1 }
    }

    fn member_count(self) -> u32 {
        self.bits & 0xffff
    }

    fn inner(self, fields: &mut Fields) -> Result<Box<Datatype>> {
        parse(fields, self.depth + 1).map(Box::new)
    }

    fn check(self, holds: bool, fault: &str) -> Result<()> {
        ensure!(holds, Corrupt, "the type at offset {} {fault}", self.address);
        Ok(())
    }
}

fn parse(fields: &mut Fields, depth: usize) -> Result<Datatype> {
    ensure!(depth <= MAX_TYPE_DEPTH, Limit, "types nest deeper than the limit of {MAX_TYPE_DEPTH}");
    let (address, first, size) = (fields.offset(), fields.u32_le()?, fields.u32_le()? as usize);
    let (class, version, bits) = (first & 0x0f, first as u8 >> 4, first >> 8);
    let prefix = Prefix { address, version, bits, size, depth };
    ensure!(
        (1..=5).contains(&version),
        Unsupported,
        "the type at offset {address} has the unknown version {version}"
    );
    ensure!(
        size <= MAX_ELEMENT_BYTES,
        Limit,
        "an element of {size} bytes passes the limit of {MAX_ELEMENT_BYTES}"
    );
    prefix.check(size > 0, "has no size")?;
    let class = match class {
        0 => Class::Integer(integer(fields, prefix)?),
        1 => Class::Float(float(fields, prefix)?),
        2 => fields.skip(2).map(|()| Class::Time)?,
        3 => Class::String { padding: padding(prefix)?, is_utf8: bits >> 4 & 0x0f == 1 },
        4 => Class::BitField(Integer { is_signed: false, ..integer(fields, prefix)? }),
        5 => Class::Opaque { tag: text(until_nul(fields.take(bits as usize & 0xff)?)) },
        6 => Class::Compound(
            (0..prefix.member_count()).map(|_| member(fields, prefix)).collect::<Result<_>>()?,
        ),
        7 => Class::Reference(reference(prefix)?),
        8 => enumeration(fields, prefix)?,
        9 => variable(fields, prefix)?,
        10 => array(fields, prefix)?,
        11 => complex(fields, prefix)?,
        _ => bail!(Unsupported, "the type at offset {address} has the unknown class {class}"),
    };
    Ok(Datatype { size, class })
}

fn integer(fields: &mut Fields, prefix: Prefix) -> Result<Integer> {
    let (offset, precision) = (fields.u16_le()?, fields.u16_le()?);
    let end = usize::from(offset) + usize::from(precision);
    prefix.check(precision > 0 && end.div_ceil(8) <= prefix.size, "has bits outside its bytes")?;
    Ok(Integer { order: prefix.order(), is_signed: prefix.bits & 0x08 != 0, offset, precision })
}

fn float(fields: &mut Fields, prefix: Prefix) -> Result<Float> {
    // The offset and precision add nothing to the positions that follow.
    fields.skip(4)?;
    let [exponent, exponent_size, mantissa, mantissa_size] = fields.array()?;
    let sign = (prefix.bits >> 8) as u8;
    for (start, size) in [(sign, 1), (exponent, exponent_size), (mantissa, mantissa_size)] {
        let end = usize::from(start) + usize::from(size);
        prefix.check(size > 0 && end.div_ceil(8) <= prefix.size, "has bits outside its bytes")?;
    }
    Ok(Float {
        order: prefix.order(),
        is_vax: prefix.version >= 3 && prefix.bits & 0x40 != 0,
        is_implied: prefix.bits >> 4 & 3 == 2,
        sign,
        exponent,
        exponent_size,
        mantissa,
        mantissa_size,
        bias: fields.u32_le()?,
    })
}

fn padding(prefix: Prefix) -> Result<Padding> {
    Ok(match prefix.bits & 0x0f {
        0 => Padding::NulTerminated,
        1 => Padding::Nuls,
        2 => Padding::Spaces,
        other => bail!(Unsupported, "the type at offset {} has the unknown padding {other}", prefix.address),
    })
}

fn member(fields: &mut Fields, prefix: Prefix) -> Result<Member> {
    let name = fields.terminated(prefix.name_alignment())?;
    let offset = fields.uint(if prefix.version < 3 { 4 } else { width_of(prefix.size as u64) })? as usize;
    let mut shape = Vec::new();
    if prefix.version == 1 {
        // Before there was an array class, a member could have up to four axes.
        let rank = fields.u8()?;
        prefix.check(rank <= 4, "has a member with more than four axes")?;
        fields.skip(11)?;
        shape.extend(fields.take(16)?.as_chunks().0.iter().take(rank.into()).map(length));
    }
    let mut datatype = *prefix.inner(fields)?;
    if !shape.is_empty() {
        datatype = array_of(datatype, shape, prefix)?;
    }
    let inside = offset.checked_add(datatype.size).is_some_and(|end| end <= prefix.size);
    prefix.check(inside, "has a member outside its bytes")?;
    Ok(Member { name, offset, datatype })
}

fn reference(prefix: Prefix) -> Result<Reference> {
    Ok(match prefix.bits & 0x0f {
        0 => Reference::Object,
        1 => Reference::Region,
        2..=4 => Reference::Revised,
        other => bail!(Unsupported, "the type at offset {} is the unknown reference {other}", prefix.address),
    })
}

fn enumeration(fields: &mut Fields, prefix: Prefix) -> Result<Class> {
    let base = prefix.inner(fields)?;
    prefix.check(base.size == prefix.size, "differs in size from its base")?;
    let names = (0..prefix.member_count()).map(|_| fields.terminated(prefix.name_alignment()));
    let names = names.collect::<Result<Vec<_>>>()?;
    let members = names.into_iter().map(|name| Ok((name, fields.take(base.size)?.to_vec())));
    let members = members.collect::<Result<_>>()?;
    Ok(Class::Enum(base, members))
}

fn variable(fields: &mut Fields, prefix: Prefix) -> Result<Class> {
    let base = prefix.inner(fields)?;
    Ok(match prefix.bits & 0x0f {
        0 => Class::Sequence(base),
        1 => Class::VariableString { is_utf8: prefix.bits >> 8 & 0x0f == 1 },
        other => {
            bail!(Unsupported, "the type at offset {} has the unknown variable form {other}", prefix.address)
        }
    })
}

fn array(fields: &mut Fields, prefix: Prefix) -> Result<Class> {
    let rank = usize::from(fields.u8()?);
    prefix.check(rank <= MAX_RANK, "has too many axes")?;
    let is_old = prefix.version < 3;
    fields.skip(if is_old { 3 } else { 0 })?;
    let shape = fields.take(4 * rank)?.as_chunks().0.iter().map(length).collect();
    fields.skip(if is_old { 4 * rank } else { 0 })?;
    let array = array_of(*prefix.inner(fields)?, shape, prefix)?;
    prefix.check(array.size == prefix.size, "differs in size from its elements")?;
    Ok(array.class)
}

fn array_of(base: Datatype, shape: Vec<u64>, prefix: Prefix) -> Result<Datatype> {
    let size = shape.iter().fold(base.size, |size, &length| size.saturating_mul(length as usize));
    prefix.check((1..=prefix.size).contains(&size), "has an array that does not fit it")?;
    Ok(Datatype { size, class: Class::Array(Box::new(base), shape) })
}

fn length(bytes: &[u8; 4]) -> u64 {
    u32::from_le_bytes(*bytes).into()
}

fn complex(fields: &mut Fields, prefix: Prefix) -> Result<Class> {
    let is_rectangular = prefix.bits & 0x07 == 1;
    ensure!(
        is_rectangular,
        Unsupported,
        "complex numbers in polar form or of unlike parts are not supported"
    );
    let base = prefix.inner(fields)?;
    prefix.check(2 * base.size == prefix.size, "differs in size from its parts")?;
    Ok(Class::Complex(base))
}
