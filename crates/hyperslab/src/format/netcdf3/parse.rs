//! Reads a header. Its length is not stated, so more is fetched as the fields need it.

use indexmap::IndexMap;

use super::header::{
    ATTRIBUTE_LIST, AttributeList, DIMENSION_LIST, Header, StoredAttribute, Type, VARIABLE_LIST, Variable,
    Version,
};
use super::placement::Placement;
use crate::Result;
use crate::limits::{MAX_NETCDF3_HEADER_BYTES, MAX_RANK};
use crate::store::{ByteSource, check_range};

const FIRST_READ: u64 = 8 << 10;

pub fn parse(source: &dyn ByteSource) -> Result<(Header, Placement)> {
    let mut parser =
        Parser { source, bytes: Vec::new(), position: 0, version: Version::Cdf1, has_odd_names: false };
    parser.header().map_err(|error| error.at("the header"))
}

struct Parser<'a> {
    source: &'a dyn ByteSource,
    /// The start of the file.
    bytes: Vec<u8>,
    position: usize,
    version: Version,
    has_odd_names: bool,
}

impl Parser<'_> {
    fn header(&mut self) -> Result<(Header, Placement)> {
        self.version = match self.take(4)?[3] {
            1 => Version::Cdf1,
            2 => Version::Cdf2,
            _ => Version::Cdf5,
        };
        let mut header = Header { version: self.version, records: self.count()?, ..Header::default() };
        for _ in 0..self.list(DIMENSION_LIST)? {
            header.dimensions.push((self.name()?, Some(self.count()?).filter(|&length| length > 0)));
        }
        let unlimited = header.dimensions.iter().filter(|(_, length)| length.is_none()).count();
        ensure!(unlimited <= 1, Corrupt, "{unlimited} dimensions are unlimited, and netCDF-3 allows one");
        header.attributes = self.attributes()?;
        let mut begins = Vec::new();
        for _ in 0..self.list(VARIABLE_LIST)? {
            let name = self.name()?;
            let (variable, begin) =
                self.variable(&header).map_err(|error| error.at(format!("variable {name:?}")))?;
            ensure!(!header.variables.contains_key(&name), Corrupt, "two variables are named {name:?}");
            header.variables.insert(name, variable);
            begins.push(begin);
        }
        header.has_odd_names = self.has_odd_names;
        let mut placement = Placement::stated(&header, self.position as u64, &begins)?;
        let is_streaming = header.records == u64::MAX >> (64 - 8 * self.version.count_size());
        if is_streaming {
            header.records = placement.records_within(self.source.len()?);
            placement.records = header.records;
        }
        Ok((header, placement))
    }

    fn variable(&mut self, header: &Header) -> Result<(Variable, u64)> {
        let rank = self.count()?;
        ensure!(rank <= MAX_RANK as u64, Limit, "{rank} axes pass the limit of {MAX_RANK}");
        let mut dimensions = Vec::new();
        for axis in 0..rank {
            let number = usize::try_from(self.count()?).unwrap_or(usize::MAX);
            let Some((name, length)) = header.dimensions.get(number) else {
                bail!(Corrupt, "there is no dimension number {number}");
            };
            ensure!(
                axis == 0 || length.is_some(),
                Corrupt,
                "the unlimited dimension {name:?} is not its first"
            );
            dimensions.push(number);
        }
        let (attributes, kind) = (self.attributes()?, self.kind()?);
        let _size = self.count()?;
        Ok((Variable { kind, dimensions, attributes }, self.integer(self.version.offset_size())?))
    }

    fn attributes(&mut self) -> Result<AttributeList> {
        let mut attributes = IndexMap::new();
        for _ in 0..self.list(ATTRIBUTE_LIST)? {
            let (name, kind, count) = (self.name()?, self.kind()?, self.count()?);
            let bytes = self.padded(count.saturating_mul(kind.size()))?.to_vec();
            self.has_odd_names |= attributes.insert(name, StoredAttribute { kind, bytes }).is_some();
        }
        Ok(attributes)
    }

    /// The length of a list. An empty one may have no tag.
    fn list(&mut self, expected: u32) -> Result<u64> {
        let (offset, tag, length) = (self.position, self.integer(4)?, self.count()?);
        let is_list = tag == u64::from(expected) || length == 0;
        ensure!(is_list, Corrupt, "the list at offset {offset} has tag {tag}, and should have {expected}");
        check_range(self.position as u64, length.saturating_mul(8), self.source.len()?)?;
        Ok(length)
    }

    fn name(&mut self) -> Result<String> {
        let len = self.count()?;
        let name = self.padded(len)?.split(|&byte| byte == 0).next().unwrap_or_default();
        let (text, is_text) = (String::from_utf8_lossy(name).into_owned(), str::from_utf8(name).is_ok());
        self.has_odd_names |= !is_text;
        Ok(text)
    }

    fn kind(&mut self) -> Result<Type> {
        Type::numbered(self.integer(4)? as u32)
    }

    fn count(&mut self) -> Result<u64> {
        self.integer(self.version.count_size())
    }

    fn integer(&mut self, size: usize) -> Result<u64> {
        Ok(self.take(size as u64)?.iter().fold(0, |number, &byte| number << 8 | u64::from(byte)))
    }

    /// The padding may hold anything: old SciPy wrote the digit zero.
    fn padded(&mut self, len: u64) -> Result<&[u8]> {
        Ok(&self.take(len.checked_next_multiple_of(4).unwrap_or(u64::MAX))?[..len as usize])
    }

    fn take(&mut self, len: u64) -> Result<&[u8]> {
        let start = self.position;
        if len > (self.bytes.len() - start) as u64 {
            self.fetch(len)?;
        }
        self.position += len as usize;
        Ok(&self.bytes[start..self.position])
    }

    #[cold]
    fn fetch(&mut self, len: u64) -> Result<()> {
        let (held, size) = (self.bytes.len() as u64, self.source.len()?);
        check_range(self.position as u64, len, size)?;
        let needed = self.position as u64 + len;
        ensure!(
            needed <= MAX_NETCDF3_HEADER_BYTES,
            Limit,
            "it passes the limit of {MAX_NETCDF3_HEADER_BYTES} bytes"
        );
        let end = needed.max(4 * held).clamp(FIRST_READ, MAX_NETCDF3_HEADER_BYTES).min(size);
        self.bytes.extend_from_slice(&self.source.metadata(held, end - held)?);
        Ok(())
    }
}
