//! The headers of Vgroups and Vdata.

use std::collections::{BTreeMap, HashSet};

use super::file::{File, Key};
use super::tag;
use crate::Result;
use crate::store::Cursor;

/// The classes of the Vgroups and Vdata that the library makes for its own use.
pub mod class {
    pub const DATA_SETS: &str = "CDF0.0";
    pub const DATA_SET: &str = "Var0.0";
    pub const DIMENSION: &str = "Dim0.0";
    pub const UNLIMITED_DIMENSION: &str = "UDim0.0";
    pub const IMAGES: &str = "RIG0.0";
    pub const IMAGE: &str = "RI0.0";

    pub const ATTRIBUTE: &str = "Attr0.0";
    pub const IMAGE_ATTRIBUTE: &str = "RIATTR0.0C";
    /// A dimension's length as the number of records, and as the value of the one record.
    pub const LENGTH_AS_COUNT: &str = "DimVal0.0";
    pub const LENGTH_AS_VALUE: &str = "DimVal0.1";
    pub const IS_DATA_SET: &str = "SDSVar";
    pub const IS_SCALE: &str = "CoordVar";
    pub const CHUNK_TABLE_PREFIX: &str = "_HDF_CHK_TBL_";
}

/// A header ends with its version, two spare bytes and a NUL.
const TRAILER: usize = 5;
const LAST_VERSION_WITH_OLD_TYPES: u16 = 2;
const VERSION_WITH_ATTRIBUTES: u16 = 4;
const HAS_ATTRIBUTES: u32 = 1;
const BY_FIELD: u16 = 1;

pub struct Vgroup {
    pub name: String,
    pub class: String,
    pub members: Vec<Key>,
    pub attributes: Vec<Key>,
}

pub struct Vdata {
    pub reference: u16,
    pub name: String,
    pub class: String,
    pub records: u64,
    pub fields: Vec<VdataField>,
    /// All values of the first field come first, in place of one record after another.
    pub is_by_field: bool,
    /// Each with the number of the field that it describes, which is past the last for the whole table.
    pub attributes: Vec<(u32, Key)>,
}

pub struct VdataField {
    pub name: String,
    pub type_code: u16,
    /// How many numbers a record holds, and the bytes that they take.
    pub order: u16,
    pub size: u16,
}

/// Every Vgroup and Vdata of a file, by reference number.
pub struct Vsets {
    pub groups: BTreeMap<u16, Vgroup>,
    pub tables: BTreeMap<u16, Vdata>,
}

impl Vsets {
    pub fn read(file: &File) -> Result<Self> {
        let mut sets = Self { groups: BTreeMap::new(), tables: BTreeMap::new() };
        let mut headers = [file.with_tag(tag::VGROUP), file.with_tag(tag::VDATA)].concat();
        headers.retain(|header| header.len > 0);
        for (header, bytes) in headers.iter().zip(file.read_each(&headers)?) {
            let (Key { tag, reference }, cursor) = (header.key, &mut Cursor::new(&bytes, header.offset));
            if tag == tag::VGROUP {
                let group =
                    Vgroup::parse(cursor).map_err(|error| error.at(format_args!("Vgroup {reference}")));
                sets.groups.insert(reference, group?);
            } else {
                sets.tables.insert(reference, Vdata::parse(reference, cursor)?);
            }
        }
        Ok(sets)
    }

    pub fn group(&self, key: Key) -> Option<&Vgroup> {
        self.groups.get(&key.reference).filter(|_| key.tag == tag::VGROUP)
    }

    pub fn table(&self, key: Key) -> Option<&Vdata> {
        self.tables.get(&key.reference).filter(|_| key.tag == tag::VDATA)
    }

    pub fn tables_in<'a>(&'a self, keys: &'a [Key]) -> impl Iterator<Item = &'a Vdata> {
        keys.iter().filter_map(|&key| self.table(key))
    }

    pub fn first_of_class(&self, class: &str) -> Option<&Vgroup> {
        self.groups.values().find(|group| group.class == class)
    }

    /// The Vgroups of class `inner` that the first one of class `outer` lists, each once.
    pub fn listed_by(&self, outer: &str, inner: &'static str) -> impl Iterator<Item = (Key, &Vgroup)> {
        let (members, mut seen) =
            (self.first_of_class(outer).map_or(&[][..], |all| &all.members), HashSet::new());
        let groups = members.iter().filter_map(|&key| Some((key, self.group(key)?)));
        groups.filter(move |(key, group)| group.class == inner && seen.insert(*key))
    }
}

impl Vgroup {
    fn parse(cursor: &mut Cursor) -> Result<Self> {
        let version = version(cursor);
        let count = cursor.u16_be()?;
        let (tags, references) = (numbers(cursor, count)?, numbers(cursor, count)?);
        let members =
            tags.into_iter().zip(references).map(|(tag, reference)| Key::new(tag, reference)).collect();
        let (name, class) = (text(cursor)?, text(cursor)?);
        let attributes = attribute_list(cursor, version, 4, Key::parse)?;
        Ok(Self { name, class, members, attributes })
    }

    pub fn is_dimension(&self) -> bool {
        matches!(&*self.class, class::DIMENSION | class::UNLIMITED_DIMENSION)
    }

    pub fn is_bookkeeping(&self) -> bool {
        self.is_dimension()
            || matches!(&*self.class, class::DATA_SETS | class::DATA_SET | class::IMAGES | class::IMAGE)
    }
}

impl Vdata {
    pub fn parse(reference: u16, cursor: &mut Cursor) -> Result<Self> {
        Self::parse_fields(reference, cursor).map_err(|error| error.at(format_args!("Vdata {reference}")))
    }

    fn parse_fields(reference: u16, cursor: &mut Cursor) -> Result<Self> {
        let version = version(cursor);
        let (interlace, records) = (cursor.u16_be()?, cursor.u32_be()?);
        let (_record_size, count) = (cursor.u16_be()?, cursor.u16_be()?);
        let (types, sizes) = (numbers(cursor, count)?, numbers(cursor, count)?);
        let (_offsets, orders) = (numbers(cursor, count)?, numbers(cursor, count)?);
        let field = |n: usize| {
            let type_code =
                if version <= LAST_VERSION_WITH_OLD_TYPES { modern_type(types[n]) } else { types[n] };
            Ok(VdataField { name: text(cursor)?, type_code, order: orders[n], size: sizes[n] })
        };
        let fields = (0..count.into()).map(field).collect::<Result<_>>()?;
        let (name, class) = (text(cursor)?, text(cursor)?);
        let attributes =
            attribute_list(cursor, version, 8, |cursor| Ok((cursor.u32_be()?, Key::parse(cursor)?)))?;
        let (records, is_by_field) = (records.into(), interlace == BY_FIELD);
        Ok(Self { reference, name, class, records, fields, is_by_field, attributes })
    }

    pub fn is_bookkeeping(&self) -> bool {
        use class::*;
        self.class.starts_with(CHUNK_TABLE_PREFIX)
            || matches!(
                &*self.class,
                ATTRIBUTE | IMAGE_ATTRIBUTE | LENGTH_AS_COUNT | LENGTH_AS_VALUE | IS_DATA_SET | IS_SCALE
            )
    }
}

fn version(header: &Cursor) -> u16 {
    header.rest().last_chunk::<TRAILER>().map_or(0, |trailer| u16::from_be_bytes([trailer[0], trailer[1]]))
}

/// Before HDF 3.2, fields had codes of their own: char, int, float, long, byte, short and double.
fn modern_type(old: u16) -> u16 {
    [4, 22, 5, 24, 20, 22, 6].get(usize::from(old).wrapping_sub(1)).copied().unwrap_or(old)
}

fn numbers(cursor: &mut Cursor, count: u16) -> Result<Vec<u16>> {
    Ok(cursor.take(2 * usize::from(count))?.as_chunks().0.iter().copied().map(u16::from_be_bytes).collect())
}

fn text(cursor: &mut Cursor) -> Result<String> {
    let len = cursor.u16_be()?;
    let before_nul = cursor.take(len.into())?.split(|&byte| byte == 0).next();
    Ok(String::from_utf8_lossy(before_nul.unwrap_or_default()).into_owned())
}

/// The list that follows the class, after `skipped` bytes that nothing uses.
fn attribute_list<T>(
    cursor: &mut Cursor,
    version: u16,
    skipped: usize,
    entry: impl Fn(&mut Cursor) -> Result<T>,
) -> Result<Vec<T>> {
    // A Vgroup of this version may end before its flags.
    if version != VERSION_WITH_ATTRIBUTES || cursor.rest().len() < skipped + 4 + TRAILER {
        return Ok(Vec::new());
    }
    cursor.skip(skipped)?;
    let count = if cursor.u32_be()? & HAS_ATTRIBUTES == 0 { 0 } else { cursor.u32_be()? };
    (0..count).map(|_| entry(cursor)).collect()
}
