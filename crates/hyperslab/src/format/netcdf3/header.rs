//! What a header defines: dimensions, attributes and variables.

use indexmap::IndexMap;

use crate::Result;
use crate::layout::{ByteOrder, Repr};
use crate::model::{Attribute, Attributes, DataType, Values, without_trailing};

pub const DIMENSION_LIST: u32 = 10;
pub const VARIABLE_LIST: u32 = 11;
pub const ATTRIBUTE_LIST: u32 = 12;
pub const FILL_VALUE: &str = "_FillValue";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Version {
    #[default]
    Cdf1 = 1,
    /// Offsets have 64 bits.
    Cdf2 = 2,
    /// So do counts, and there are five more integer types.
    Cdf5 = 5,
}

impl Version {
    pub fn count_size(self) -> usize {
        if self == Self::Cdf5 { 8 } else { 4 }
    }

    pub fn offset_size(self) -> usize {
        if self == Self::Cdf1 { 4 } else { 8 }
    }
}

/// The types in the order of their numbers, which start at 1.
const TYPES: [DataType; 11] = {
    use DataType::*;
    [Int8, FixedBytes(1), Int16, Int32, Float32, Float64, UInt8, UInt16, UInt32, Int64, UInt64]
};

/// The number of a type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Type(u32);

impl Type {
    pub const CHAR: Self = Self(2);

    pub fn numbered(number: u32) -> Result<Self> {
        ensure!((1..=TYPES.len() as u32).contains(&number), Corrupt, "there is no type number {number}");
        Ok(Self(number))
    }

    pub fn of(dtype: &DataType) -> Option<Self> {
        TYPES.iter().zip(1..).find(|(known, _)| *known == dtype).map(|(_, number)| Self(number))
    }

    pub fn number(self) -> u32 {
        self.0
    }

    pub fn dtype(self) -> DataType {
        TYPES[self.0 as usize - 1].clone()
    }

    pub fn size(self) -> u64 {
        self.dtype().size() as u64
    }

    pub fn repr(self) -> Repr {
        Repr::in_order(&self.dtype(), ByteOrder::Big)
    }

    /// The first version that has this type.
    pub fn version(self) -> Version {
        if self.0 > 6 { Version::Cdf5 } else { Version::Cdf1 }
    }
}

/// An attribute's elements as the file has them.
#[derive(Clone)]
pub struct StoredAttribute {
    pub kind: Type,
    pub bytes: Vec<u8>,
}

impl StoredAttribute {
    pub fn count(&self) -> u64 {
        self.bytes.len() as u64 / self.kind.size()
    }

    fn values(&self) -> Result<Values> {
        let shape = [self.count()];
        self.kind.repr().load(&self.kind.dtype(), if shape == [1] { &[] } else { &shape }, &self.bytes)
    }

    pub fn load(&self) -> Result<Attribute> {
        if self.kind != Type::CHAR {
            return self.values().map(Attribute::from);
        }
        // C programs often count the NUL that ends their text.
        Ok(Attribute::from_text_bytes(without_trailing(0, &self.bytes)))
    }
}

pub type AttributeList = IndexMap<String, StoredAttribute>;

pub fn load_attributes(list: &AttributeList) -> Attributes {
    let mut attributes = Attributes::default();
    list.iter().for_each(|(name, stored)| attributes.push(name, stored.load()));
    attributes
}

pub struct Variable {
    pub kind: Type,
    /// Places in the header's list of dimensions. Only the first can be unlimited.
    pub dimensions: Vec<usize>,
    pub attributes: AttributeList,
}

impl Variable {
    /// The `_FillValue`, if it is one value of the variable's type.
    pub fn stated_fill(&self) -> Option<Values> {
        let stored = self.attributes.get(FILL_VALUE).filter(|stored| stored.count() == 1)?;
        stored.values().ok()?.cast(&self.kind.dtype()).ok()
    }
}

#[derive(Default)]
pub struct Header {
    pub version: Version,
    pub records: u64,
    /// Each name and its length, which is `None` for the unlimited dimension.
    pub dimensions: Vec<(String, Option<u64>)>,
    pub attributes: AttributeList,
    pub variables: IndexMap<String, Variable>,
    /// A name repeats or is not UTF-8, so that writing this header back would lose something.
    pub has_odd_names: bool,
}

impl Header {
    pub fn has_records(&self, variable: &Variable) -> bool {
        variable.dimensions.first().is_some_and(|&first| self.dimensions[first].1.is_none())
    }

    pub fn shape(&self, variable: &Variable) -> Vec<u64> {
        variable.dimensions.iter().map(|&n| self.dimensions[n].1.unwrap_or(self.records)).collect()
    }

    /// The bytes of a variable, or of one record of it, without padding. The size that the header
    /// states is of no use, because it overflows at 4 GiB.
    pub fn slice_size(&self, variable: &Variable) -> Option<u64> {
        let mut lengths = variable.dimensions.iter().filter_map(|&n| self.dimensions[n].1);
        lengths.try_fold(variable.kind.size(), u64::checked_mul).filter(|&size| size < 1 << 62)
    }
}
