//! A zip file as a store, to read. An entry that is read whole has its checksum verified. Parts of
//! one that is not compressed are read in place, so that shards stay cheap.

use std::collections::BTreeMap;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use zip::{CompressionMethod, ZipArchive};

use super::keys::list_sorted;
use super::source::copy_all;
use super::{Access, Blob, ByteSource, Cursor, Entry, KeyStore, Source, Span, Store, check_range};
use crate::Result;
use crate::codec::{Bzip2, Codec, Zstd};
use crate::limits::MAX_CHUNK_BYTES;
use crate::model::zeroed_vec;
use crate::runtime::Pending;

const LOCAL_HEADER: u64 = 30;
/// The most bytes of a local header, with its name and its extra field.
const LONGEST_HEADER: u64 = LOCAL_HEADER + 2 * u16::MAX as u64;

/// An entry of the central directory.
#[derive(Clone, Copy)]
struct Record {
    start: u64,
    /// Where the next entry starts, or the latest that this one can end.
    end: u64,
    stored_len: u64,
    len: u64,
    crc: u32,
    method: CompressionMethod,
    is_encrypted: bool,
}

pub struct Zip {
    source: Source,
    records: BTreeMap<String, Record>,
}

impl Zip {
    pub fn open(source: Source) -> Result<Store> {
        let damaged = |cause| match cause {
            zip::result::ZipError::Io(cause) if cause.get_ref().is_some() => cause.into(),
            cause => error!(Corrupt, "the zip file is cut off or damaged: {cause}"),
        };
        let reader = SourceReader { len: source.len()?, source: source.clone(), position: 0 };
        let archive = ZipArchive::new(BufReader::new(reader)).map_err(damaged)?;
        let (mut records, mut starts) =
            (BTreeMap::new(), vec![source.len()?, archive.central_directory_start()]);
        for index in 0..archive.len() {
            let entry = archive.by_index_data(index).map_err(damaged)?;
            starts.push(entry.header_start());
            let record = Record {
                start: entry.header_start(),
                end: entry
                    .header_start()
                    .saturating_add(entry.compressed_size())
                    .saturating_add(LONGEST_HEADER),
                stored_len: entry.compressed_size(),
                len: entry.size(),
                crc: entry.crc32(),
                method: entry.compression(),
                is_encrypted: entry.encrypted(),
            };
            // A zip file is changed by appending, so the last entry of a name counts.
            let name = entry.name().map_err(damaged)?.replace('\\', "/");
            let key = name.trim_start_matches("./").trim_start_matches('/');
            if !entry.is_dir() && records.get(key).is_none_or(|old: &Record| old.start < record.start) {
                records.insert(key.to_owned(), record);
            }
        }
        starts.sort_unstable();
        for record in records.values_mut() {
            let next = starts.get(starts.partition_point(|&start| start <= record.start));
            record.end = record.end.min(*next.unwrap_or(&record.start));
        }
        Ok(Arc::new(Self { source, records }))
    }
}

impl KeyStore for Zip {
    fn blob(&self, key: &str) -> Result<Option<Blob>> {
        let Some(&record) = self.records.get(key) else { return Ok(None) };
        ensure!(!record.is_encrypted, Unsupported, "encrypted zip files are not supported");
        let member = Member { archive: self.source.clone(), record, data: OnceLock::new() };
        Ok(Some(Blob::whole(Arc::new(member))))
    }

    fn list(&self, prefix: &str) -> Result<Option<Vec<Entry>>> {
        Ok(Some(list_sorted(&self.records, prefix)))
    }

    fn is_remote(&self) -> bool {
        self.source.is_remote()
    }

    fn confirm(&self) -> Result<()> {
        self.source.confirm()
    }

    fn close(&self) {
        self.source.close();
    }
}

impl Record {
    /// Where the data starts, counted from the local header that `bytes` start with.
    fn data_offset(bytes: &[u8]) -> Result<u64> {
        let mut header = Cursor::new(bytes, 0);
        ensure!(header.take(4)? == b"PK\x03\x04", Corrupt, "the zip entry has no header");
        header.skip(22)?;
        Ok(LOCAL_HEADER + u64::from(header.u16_le()?) + u64::from(header.u16_le()?))
    }

    /// The contents, from the bytes between `start` and `end`.
    fn unpack(&self, bytes: &Bytes) -> Result<Bytes> {
        let offset = Self::data_offset(bytes)?;
        check_range(offset, self.stored_len, bytes.len() as u64)?;
        let stored = bytes.slice(offset as usize..(offset + self.stored_len) as usize);
        let contents = if self.method == CompressionMethod::STORE { stored } else { self.expand(&stored)? };
        let is_intact = contents.len() as u64 == self.len && libdeflater::crc32(&contents) == self.crc;
        ensure!(is_intact, Corrupt, "the zip entry fails its checksum");
        Ok(contents)
    }

    fn expand(&self, stored: &[u8]) -> Result<Bytes> {
        ensure!(
            self.len <= MAX_CHUNK_BYTES,
            Limit,
            "the zip entry passes the limit of {MAX_CHUNK_BYTES} bytes"
        );
        let mut out = zeroed_vec(usize::try_from(self.len).unwrap_or(usize::MAX))?;
        let len = match self.method {
            CompressionMethod::DEFLATE => libdeflater::Decompressor::new()
                .deflate_decompress(stored, &mut out)
                .map_err(|_| error!(Corrupt, "the zip entry is damaged"))?,
            CompressionMethod::BZIP2 => Bzip2::new(9).decode(stored, &mut out)?,
            CompressionMethod::ZSTD => Zstd::new(0, false).decode(stored, &mut out)?,
            other => bail!(Unsupported, "the zip entry's compression is not supported: {other}"),
        };
        out.truncate(len);
        Ok(out.into())
    }
}

/// One entry as a source.
struct Member {
    archive: Source,
    record: Record,
    /// Where parts are read from: the archive itself, or the expanded entry.
    data: OnceLock<Result<Blob>>,
}

impl Member {
    fn whole(&self) -> Pending<Bytes> {
        let record = self.record;
        let fetched = Blob::range(&self.archive, record.start, record.end - record.start).fetch();
        Pending::new(move || record.unpack(&fetched.wait()?.unwrap_or_default()))
    }

    fn part(&self, offset: u64, len: u64) -> Result<Blob> {
        let Record { start, end, method, .. } = self.record;
        check_range(offset, len, self.record.len)?;
        let locate = || {
            if method != CompressionMethod::STORE {
                return Ok(Blob::whole(super::Memory::source(self.whole().wait()?)));
            }
            let skipped = Record::data_offset(&self.archive.metadata(start, LOCAL_HEADER)?)?;
            check_range(skipped, self.record.len, end - start)?;
            Ok(Blob::range(&self.archive, start + skipped, self.record.len))
        };
        let data = self.data.get_or_init(locate).as_ref().map_err(Clone::clone)?;
        Ok(Blob::range(&data.source, data.offset() + offset, len))
    }
}

impl ByteSource for Member {
    fn name(&self) -> &str {
        self.archive.name()
    }

    fn len(&self) -> Result<u64> {
        Ok(self.record.len)
    }

    fn access(&self) -> Access {
        self.archive.access()
    }

    fn has_checksum(&self) -> bool {
        true
    }

    fn read_at(&self, offset: u64, out: &mut [u8]) -> Result<()> {
        if (offset, out.len() as u64) == (0, self.record.len) {
            out.copy_from_slice(&self.whole().wait()?);
            return Ok(());
        }
        let part = self.part(offset, out.len() as u64)?;
        part.source.read_at(part.offset(), out)
    }

    fn read_all(&self, buffer: &mut Vec<u8>) -> Result<usize> {
        copy_all(&self.whole().wait()?, buffer)
    }

    fn request(&self, span: Span) -> Option<Pending<Bytes>> {
        let part = match span {
            _ if !self.is_remote() => return None,
            Span::All => return Some(self.whole()),
            Span::Range { offset, len } => self.part(offset, len),
            Span::Suffix(len) => self.part(self.record.len.saturating_sub(len), len),
        };
        let fetched = part.map(|part| part.fetch());
        Some(Pending::new(move || Ok(fetched?.wait()?.unwrap_or_default())))
    }
}

/// A source as the `zip` crate reads it.
struct SourceReader {
    source: Source,
    len: u64,
    position: u64,
}

impl Read for SourceReader {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let len = self.len.saturating_sub(self.position).min(out.len() as u64);
        if len > 0 {
            out[..len as usize]
                .copy_from_slice(&self.source.metadata(self.position, len).map_err(io::Error::other)?);
        }
        self.position += len;
        Ok(len as usize)
    }
}

impl Seek for SourceReader {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::Current(step) => self.position.checked_add_signed(step),
            SeekFrom::End(step) => self.len.checked_add_signed(step),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
