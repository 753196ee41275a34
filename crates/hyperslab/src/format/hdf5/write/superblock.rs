//! The superblock: that of a new file, its end-of-file address, and what in it forbids an update.

use super::encoder::{Encoder, reseal};
use super::group;
use crate::Result;
use crate::format::hdf5::fields::{CHECKSUM_SIZE, Widths};
use crate::format::hdf5::file::File;
use crate::format::hdf5::header::Header;
use crate::format::hdf5::superblock::SIGNATURE;
use crate::store::LocalFile;

const FILE_SPACE_INFO: u16 = 0x17;

/// A file with an empty root group, in the form that HDF5 1.8 introduced. It follows a user block of
/// `base` bytes.
pub fn empty_file(base: u64) -> Result<Vec<u8>> {
    const SIZE: u64 = 48;
    let widths = Widths { address: 8, length: 8 };
    let root = group::empty(widths).encode_new()?;
    let mut out = Encoder::new(widths);
    out.bytes(&SIGNATURE).bytes(&[2, 8, 8, 0]).address(base).address(None);
    Ok(out.address(base + SIZE + root.len() as u64).address(SIZE).checksum().bytes(&root).finish())
}

pub fn check_writable(file: &File) -> Result<()> {
    let superblock = &file.superblock;
    let Widths { address, length } = superblock.widths;
    ensure!(
        address.max(length) <= 8,
        Unsupported,
        "a file with addresses of more than 8 bytes is not updated"
    );
    ensure!(
        superblock.cache_image.is_none(),
        Unsupported,
        "a file with a metadata cache image is not updated; remove the image with h5clear -m"
    );
    let (stated, real) = (EndOfFile::read(file)?.address(), file.end()?);
    ensure!(stated <= real, Corrupt, "the file is cut off: it has {real} bytes of {stated}");
    Ok(())
}

/// The size of the pages in which the file hands out its space, or 1 if it has none. A file that
/// keeps a record of its free space is refused, since an update would have to keep that true.
pub fn page_size(file: &File) -> Result<u64> {
    const PAGED: u8 = 1;
    let Some(extension) = file.superblock.extension else { return Ok(1) };
    let extension = Header::load(file, extension)?;
    super::header::check_understood(&extension)?;
    let Some(message) = extension.find(FILE_SPACE_INFO) else { return Ok(1) };
    match message.body {
        // Version 0 has no pages, and its first strategy is the one with a record.
        [0, 2..=4, ..] => Ok(1),
        [1, strategy, 0, sizes @ ..] => {
            let mut fields = file.fields(sizes, message.address);
            let (_threshold, page) = (fields.length()?, fields.length()?);
            ensure!(
                *strategy != PAGED || (512..=1 << 30).contains(&page),
                Corrupt,
                "the file has pages of {page} bytes"
            );
            Ok(if *strategy == PAGED { page } else { 1 })
        }
        _ => bail!(
            Unsupported,
            "a file with persistent free space is not updated; a copy by `h5repack -P 0` can be"
        ),
    }
}

/// The superblock's record of where the file ends. libhdf5 reads nothing past that address, and
/// refuses a file that is shorter.
pub struct EndOfFile {
    /// The superblock, as far as it changes with the address.
    bytes: Vec<u8>,
    position: u64,
    field: std::ops::Range<usize>,
    has_checksum: bool,
    /// The stored address counts from this many bytes before the superblock.
    base: u64,
    address: u64,
}

impl EndOfFile {
    pub fn read(file: &File) -> Result<Self> {
        let (version, width) = (file.superblock.version, file.widths().address);
        let start = match version {
            0 => 24,
            1 => 28,
            _ => 12,
        };
        let (field, has_checksum) = (start + 2 * width..start + 3 * width, version >= 2);
        let len = field.end + if has_checksum { width + CHECKSUM_SIZE } else { 0 };
        let bytes = file.read(0, len as u64)?.to_vec();
        let mut fields = file.fields(&bytes[start..], start as u64);
        let (base, _, stored) = (fields.defined_address()?, fields.address()?, fields.defined_address()?);
        let address =
            stored.checked_sub(base).ok_or_else(|| error!(Corrupt, "the file ends before it begins"))?;
        Ok(Self { bytes, position: file.offset(0), field, has_checksum, base, address })
    }

    pub fn address(&self) -> u64 {
        self.address
    }

    /// The superblock lies at a multiple of 512 bytes and is shorter, so no kill tears the write.
    pub fn set(&mut self, local: &LocalFile, address: u64) -> Result<()> {
        let stored = address.saturating_add(self.base).to_le_bytes();
        self.bytes[self.field.clone()].copy_from_slice(&stored[..self.field.len()]);
        if self.has_checksum {
            reseal(&mut self.bytes);
        }
        local.write_at(self.position, &self.bytes)?;
        self.address = address;
        Ok(())
    }
}
