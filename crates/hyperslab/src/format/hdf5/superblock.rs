//! The superblock, versions 0 to 3, and what its extension adds.

use super::fields::{CHECKSUM_SIZE, Fields, Widths, verify};
use super::header::Header;
use super::message::kind;
use crate::Result;
use crate::store::Source;

pub const SIGNATURE: [u8; 8] = *b"\x89HDF\r\n\x1a\n";

/// More than the longest superblock takes.
const LONGEST: u64 = 320;

/// The superblock as it was when the file was opened.
#[derive(Clone, Debug)]
pub struct Superblock {
    /// Where it lies in the file. Addresses count from here, whatever the stored base address says:
    /// that is stale when a user block was put in front of a finished file.
    pub position: u64,
    pub version: u8,
    pub widths: Widths,
    pub consistency_flags: u32,
    /// Half of the entries that fit a symbol table node.
    pub group_leaf_k: u16,
    /// Half of the children that fit a node of a group's version 1 B-tree.
    pub group_internal_k: u16,
    /// The same for a B-tree of chunks.
    pub chunk_k: u16,
    /// The address of the root group's object header.
    pub root: u64,
    pub extension: Option<u64>,
    /// The address of the table of shared messages, and the number of its indexes.
    pub shared_messages: Option<(u64, u8)>,
    /// The address and the size of the metadata cache image.
    pub cache_image: Option<(u64, u64)>,
}

/// Where the superblock lies, if this is an HDF5 file: at 0, 512, 1024, 2048 and so on.
pub fn find(source: &Source) -> Result<Option<u64>> {
    let len = source.len()?;
    let places = std::iter::once(0).chain((9..63).map(|power| 1u64 << power));
    let ranges: Vec<_> = places.map(|place| place..place + 8).take_while(|range| range.end <= len).collect();
    // A remote file answers the near places from its first block, and the far ones in one round trip.
    let (near, far) = ranges.split_at(ranges.len().min(8));
    for batch in near.chunks(1).chain([far]) {
        let heads = source.metadata_many(batch)?;
        if let Some(found) = heads.iter().position(|head| head[..] == SIGNATURE) {
            return Ok(Some(batch[found].start));
        }
    }
    Ok(None)
}

impl Superblock {
    pub fn read(source: &Source, position: u64) -> Result<Self> {
        let bytes = source.metadata(position, source.len()?.saturating_sub(position).min(LONGEST))?;
        let mut fields = Fields::new(&bytes, position, Widths { address: 8, length: 8 });
        fields.skip(SIGNATURE.len())?;
        let version = fields.version(0, 3, "superblock")?;
        if version < 2 {
            fields.skip(4)?;
        }
        fields.widths = Widths { address: fields.u8()?.into(), length: fields.u8()?.into() };
        for width in [fields.widths.address, fields.widths.length] {
            ensure!(
                matches!(width, 2 | 4 | 8 | 16 | 32),
                Corrupt,
                "the superblock gives a width of {width} bytes"
            );
        }
        let mut superblock = Self {
            position,
            version,
            widths: fields.widths,
            consistency_flags: 0,
            group_leaf_k: 4,
            group_internal_k: 16,
            chunk_k: 32,
            root: 0,
            extension: None,
            shared_messages: None,
            cache_image: None,
        };
        if version < 2 {
            superblock.parse_old(&mut fields, source)?;
        } else {
            superblock.parse_new(&mut fields)?;
            verify(&bytes[..fields.position()], position, "superblock")?;
        }
        Ok(superblock)
    }

    fn parse_old(&mut self, fields: &mut Fields, source: &Source) -> Result<()> {
        fields.skip(1)?;
        self.group_leaf_k = fields.u16_le()?;
        self.group_internal_k = fields.u16_le()?;
        self.consistency_flags = fields.u32_le()?;
        if self.version == 1 {
            self.chunk_k = fields.u16_le()?;
            fields.skip(2)?;
        }
        // The base, free-space and end-of-file addresses.
        fields.skip(3 * self.widths.address)?;
        if let Some(driver) = fields.address()? {
            check_driver(&source.metadata(driver.saturating_add(self.position).saturating_add(8), 8)?)?;
        }
        fields.skip(self.widths.length)?;
        self.root = fields.defined_address()?;
        Ok(())
    }

    fn parse_new(&mut self, fields: &mut Fields) -> Result<()> {
        self.consistency_flags = fields.u8()?.into();
        fields.skip(self.widths.address)?;
        self.extension = fields.address()?;
        fields.skip(self.widths.address)?;
        self.root = fields.defined_address()?;
        fields.skip(CHECKSUM_SIZE)
    }

    /// Takes in the messages of the superblock extension.
    pub fn extend(&mut self, extension: &Header) -> Result<()> {
        extension.check_readable()?;
        for message in extension.messages() {
            let mut fields = Fields::new(message.body, message.address, self.widths);
            match message.kind {
                kind::SHARED_MESSAGE_TABLE => {
                    fields.version(0, 0, "shared message table message")?;
                    self.shared_messages = Some((fields.defined_address()?, fields.u8()?));
                }
                kind::BTREE_K => {
                    fields.version(0, 0, "B-tree K message")?;
                    self.chunk_k = fields.u16_le()?;
                    self.group_internal_k = fields.u16_le()?;
                    self.group_leaf_k = fields.u16_le()?;
                }
                kind::DRIVER_INFO => check_driver(&fields.take(9)?[1..])?,
                kind::CACHE_IMAGE => {
                    fields.version(0, 0, "cache image message")?;
                    self.cache_image = fields.address()?.zip(Some(fields.length()?));
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Whether a writer marked the file as open, and has not closed it. Only version 3 is reliable.
    pub fn is_marked_open(&self) -> bool {
        self.version >= 3 && self.consistency_flags & 0b101 != 0
    }
}

/// Refuses the drivers that spread one address space over several files.
fn check_driver(name: &[u8]) -> Result<()> {
    let driver = match name {
        b"NCSAfami" => "family",
        b"NCSAmult" => "multi or split",
        _ => return Ok(()),
    };
    bail!(Unsupported, "this is one part of a set that HDF5's {driver} driver wrote; join them with h5repack")
}
