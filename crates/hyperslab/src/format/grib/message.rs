//! The sections of one message, and where the bulk of each field lies. Only headers are read.

use std::ops::Range;

use bytes::Bytes;

use crate::Result;
use crate::codec::grib::{Octets, Packing};
use crate::store::check_range;

pub const START: &[u8] = b"GRIB";
pub const END: &[u8] = b"7777";

/// In GRIB 1, this bit of the length may say that it counts units of [`LARGE_UNIT`] octets.
const LARGE: u64 = 0x80_0000;
const LARGE_UNIT: u64 = 120;

/// Gives so many bytes from an offset on.
pub type Read<'a> = dyn FnMut(u64, u64) -> Result<Bytes> + 'a;

pub struct Message {
    pub end: u64,
    pub fields: Vec<(Header, Storage)>,
}

/// The sections that say what a field is.
#[derive(Clone)]
pub enum Header {
    /// `unused` bits end the bitmap, or without one the data.
    First {
        product: Bytes,
        grid: Option<Bytes>,
        unused: u8,
    },
    Second {
        discipline: u8,
        identification: Bytes,
        grid: Bytes,
        product: Bytes,
    },
}

/// Where and how the values of a field are stored.
#[derive(Clone)]
pub struct Storage {
    pub packing: Packing,
    pub bitmap: Option<Range<u64>>,
    pub data: Range<u64>,
    /// Enough to decode the field by: all of a GRIB 1 message, or sections 5, 6 and 7 of GRIB 2.
    pub parts: Vec<Range<u64>>,
}

/// Whether a message starts here. The word alone may be part of a bulletin's heading.
pub fn starts(bytes: &[u8]) -> bool {
    bytes.starts_with(START) && matches!(bytes.get(7), Some(1 | 2))
}

/// The message at `offset`, which must end by `limit`. Its last four octets are not looked at.
pub fn parse(read: &mut Read, offset: u64, limit: u64) -> Result<Message> {
    check_range(offset, 16, limit)?;
    let head = read(offset, 16)?;
    ensure!(starts(&head), Corrupt, "no message starts there");
    if head[7] == 1 {
        return parse_edition_1(read, offset, Octets(&head).unsigned(5, 3)?, limit);
    }
    let len = Octets(&head).unsigned(9, 8)?;
    check_range(offset, len, limit)?;
    let mut sections = Sections::new(read, offset + 16..(offset + len).saturating_sub(4));
    let (mut identification, mut grid, mut fields) = (None, None, Vec::new());
    while !sections.rest.is_empty() {
        let (number, range) = sections.next()?;
        match (number, &identification, &grid) {
            (1, ..) => identification = Some(sections.load(range)?),
            (2, ..) => {}
            (3, ..) => grid = Some(sections.load(range)?),
            (4, Some(identification), Some(grid)) => {
                let (identification, grid, product) =
                    (identification.clone(), grid.clone(), sections.load(range)?);
                let header = Header::Second { discipline: head[6], identification, grid, product };
                fields.push((header, sections.storage()?));
            }
            _ => bail!(Corrupt, "section {number} is out of place"),
        }
    }
    ensure!(!fields.is_empty(), Corrupt, "it holds no field");
    Ok(Message { end: offset + len, fields })
}

/// The storage that [`Storage::parts`] describe, from their bytes.
pub fn reparse(parts: &[u8]) -> Result<Storage> {
    let (read, len) = (&mut in_memory(parts), parts.len() as u64);
    if starts(parts) {
        Ok(parse(read, 0, len)?.fields.swap_remove(0).1)
    } else {
        Sections::new(read, 0..len).storage()
    }
}

pub fn in_memory(bytes: &[u8]) -> impl FnMut(u64, u64) -> Result<Bytes> {
    |offset, len| {
        check_range(offset, len, bytes.len() as u64)?;
        Ok(Bytes::copy_from_slice(&bytes[offset as usize..][..len as usize]))
    }
}

/// Goes through sections of GRIB 2.
struct Sections<'a, 'r> {
    read: &'a mut Read<'r>,
    rest: Range<u64>,
    /// The last section with a bitmap, which a later field may use again.
    bitmap: Option<Range<u64>>,
}

impl<'a, 'r> Sections<'a, 'r> {
    fn new(read: &'a mut Read<'r>, rest: Range<u64>) -> Self {
        Self { read, rest, bitmap: None }
    }

    /// The number and the place of the next section.
    fn next(&mut self) -> Result<(u8, Range<u64>)> {
        let start = self.rest.start;
        ensure!(start + 5 <= self.rest.end, Corrupt, "it ends in the middle of a field");
        let head = self.load(start..start + 5)?;
        let (len, number) = (Octets(&head).unsigned(1, 4)?, head[4]);
        ensure!(
            len >= 5 && start + len <= self.rest.end,
            Corrupt,
            "section {number} cannot have {len} octets"
        );
        self.rest.start += len;
        Ok((number, start..start + len))
    }

    fn expect(&mut self, expected: u8) -> Result<Range<u64>> {
        let (number, range) = self.next()?;
        ensure!(number == expected, Corrupt, "section {number} stands where section {expected} should");
        Ok(range)
    }

    fn load(&mut self, range: Range<u64>) -> Result<Bytes> {
        (self.read)(range.start, range.end - range.start)
    }

    /// Reads sections 5, 6 and 7.
    fn storage(&mut self) -> Result<Storage> {
        let representation = self.expect(5)?;
        let mut packing = Packing::of_edition_2(Octets(&self.load(representation.clone())?))?;
        let own = self.expect(6)?;
        let bitmap = match Octets(&self.load(own.start..own.end.min(own.start + 6))?).byte(6)? {
            0 => Some(self.bitmap.insert(own.clone()).clone()),
            254 => Some(
                self.bitmap
                    .clone()
                    .ok_or_else(|| error!(Corrupt, "it lacks the bitmap that it uses again"))?,
            ),
            255 => None,
            number => {
                packing = predefined_bitmap(number.into());
                None
            }
        };
        let data = self.expect(7)?;
        let parts = match &bitmap {
            Some(earlier) if *earlier != own => vec![representation, earlier.clone(), data.clone()],
            _ => std::iter::once(representation.start..data.end).collect(),
        };
        let bitmap = bitmap.map(|section| section.start + 6..section.end);
        Ok(Storage { packing, bitmap, data: data.start + 5..data.end, parts })
    }
}

fn predefined_bitmap(number: u64) -> Packing {
    Packing::unsupported(format!("values under its centre's predefined bitmap {number}"))
}

fn parse_edition_1(read: &mut Read, offset: u64, stated: u64, limit: u64) -> Result<Message> {
    let mut next = offset + 8;
    // The place of the next section, and as much of it as is wanted.
    let mut section = |wanted: u64| -> Result<(Range<u64>, Bytes)> {
        check_range(next, 3, limit)?;
        let start = next;
        next += Octets(&read(start, 3)?).unsigned(1, 3)?;
        let len = if wanted == u64::MAX { next - start } else { wanted };
        check_range(start, len, limit)?;
        Ok((start..next, read(start, len)?))
    };
    let (_, product) = section(u64::MAX)?;
    let flags = Octets(&product).byte(8)?;
    let grid = (flags & 0x80 != 0).then(|| section(u64::MAX)).transpose()?.map(|(_, grid)| grid);
    let bitmap = (flags & 0x40 != 0).then(|| section(6)).transpose()?;
    let (mut data, head) = section(12)?;

    let (mut packing, header) = Packing::of_edition_1(Octets(&head), Octets(&product).signed(27, 2)?)?;
    let mut end = offset + stated;
    if stated & LARGE != 0 && data.end - data.start < LARGE_UNIT {
        end = (offset + (stated - LARGE) * LARGE_UNIT + 4).saturating_sub(data.end - data.start);
        data.end = end.saturating_sub(4);
    }
    ensure!(
        data.start + header <= data.end && data.end + 4 <= end,
        Corrupt,
        "its sections do not fit its length"
    );
    check_range(offset, end - offset, limit)?;
    if let Some((range, head)) = &bitmap {
        ensure!(range.start + 6 <= range.end, Corrupt, "its bitmap section is too short");
        if let number @ 1.. = Octets(head).unsigned(5, 2)? {
            packing = predefined_bitmap(number);
        }
    }
    let unused = bitmap.as_ref().map_or(head[3] & 0x0f, |(_, head)| head[3]);
    let storage = Storage {
        packing,
        bitmap: bitmap.map(|(range, _)| range.start + 6..range.end),
        data: data.start + header..data.end,
        parts: std::iter::once(offset..end).collect(),
    };
    Ok(Message { end, fields: vec![(Header::First { product, grid, unused }, storage)] })
}
