//! Brings the file up to date with a changed header, in an order that survives a kill.
//!
//! New variables and records are written first, past what the old header describes, and then the
//! header changes in one untorn write. Data is never moved in place: where it must move, a copy
//! of the file takes the file's name.

use std::fs;
use std::io::{self, BufReader, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::encode::encode;
use super::header::{Header, Variable};
use super::placement::{Placement, Slot};
use crate::Result;
use crate::format::netcdf_rules::default_fill;
use crate::runtime::check_interrupt;
use crate::store::{ByteSource, LocalFile, Staging};

/// The longest change to a header that is sure to be written untorn.
pub const LONGEST_PATCH: usize = 64 << 10;
const BUFFER: usize = 1 << 20;

/// The file behind a dataset that can be changed.
pub struct Disk {
    path: PathBuf,
    pub file: Arc<LocalFile>,
    /// Nobody sees the file before it is closed.
    pub is_new: bool,
    /// No variable was in the file when it was opened, so no reader has come to count on its version.
    pub may_upgrade: bool,
}

impl Disk {
    pub fn of_new(path: &Path, file: Arc<LocalFile>) -> Self {
        Self { path: path.to_owned(), file, is_new: true, may_upgrade: true }
    }

    pub fn of_existing(path: &Path, file: Arc<LocalFile>, header: &Header, now: &Placement) -> Result<Self> {
        // A second writer would go on writing to a file that a copy has replaced.
        file.lock_as_hdf5(true)?;
        ensure!(!header.has_odd_names, Unsupported, "it is not updated, as a name repeats or is not UTF-8");
        ensure!(
            now.is_orderly(),
            Unsupported,
            "it is not updated, as its variables overlap or are out of order"
        );
        let (end, len) = (now.end(), file.len()?);
        ensure!(end <= len, Corrupt, "it is cut off: its variables need {end} bytes, and it has {len}");
        Ok(Self { path: path.to_owned(), file, is_new: false, may_upgrade: now.slots.is_empty() })
    }

    /// How many bytes can be added to the file as it is, with no offset coming near the largest.
    pub fn room(&self) -> u64 {
        self.file.len().map_or(0, |len| (1u64 << 30).saturating_sub(len))
    }

    /// Refuses a header that this file's version cannot hold.
    pub fn check_room(&self, header: &Header) -> Result<()> {
        let needed = Placement::packed(header)?.version(header)?;
        let (has, needs) = (header.version as u8, needed as u8);
        ensure!(
            self.may_upgrade || has >= needs,
            Limit,
            "the file is CDF-{has}, and this size needs CDF-{needs}"
        );
        Ok(())
    }

    /// The short way for a header in which only the number of records has changed. The count is
    /// raised after new records are filled, and lowered before old ones are cut off.
    pub fn set_records(&self, header: &Header, now: &mut Placement) -> Result<()> {
        let new = Placement { records: header.records, ..now.clone() };
        write_data(&self.file, header, &new, now, None)?;
        self.file.write_untorn(4, &header.records.to_be_bytes()[8 - header.version.count_size()..])?;
        let end = new.records_end().filter(|_| new.records < now.records);
        *now = new;
        end.map_or(Ok(()), |end| self.file.set_len(end))
    }

    /// Gives the variables that have no place yet one at the end of a new file, which is rewritten
    /// once, at its next flush. Otherwise each would cost a new header, or a move of all records.
    pub fn put_apart(&self, header: &Header, now: &mut Placement) -> Result<()> {
        for number in now.slots.len()..header.variables.len() {
            let slot = Slot { is_apart: true, ..Slot::of(header, number, self.file.len()?)? };
            self.fill(&header.variables[number], slot.begin, now.span(&slot))?;
            now.slots.push(slot);
            now.is_loose = true;
        }
        Ok(())
    }

    /// Fills the place of a new variable, at the end of the file.
    pub fn fill(&self, variable: &Variable, begin: u64, len: u64) -> Result<()> {
        self.file.with(|file| {
            let mut out = Output::new(file, len);
            out.seek(begin)?;
            out.fill(len, &fill_word(variable)?).and_then(|()| Ok(out.writer.flush()?))
        })?;
        self.file.set_len(self.file.len()?.max(begin + len))
    }

    /// Makes the file, which is placed as `old`, agree with `header`.
    pub fn settle(&mut self, header: &mut Header, old: &Placement) -> Result<Placement> {
        if let Some(new) = old.extended(header)?
            && new.version(header)? <= header.version
            && self.extend(header, old, &new)?
        {
            return Ok(new);
        }
        self.check_room(header)?;
        let mut new = Placement::packed(header)?;
        // A later version has a longer header, which moves the variables.
        while new.version(header)? > header.version {
            header.version = new.version(header)?;
            new = Placement::packed(header)?;
        }
        if self.is_new && old.slots.is_empty() && !old.is_loose {
            write_whole(&self.file, header, &new, None)?;
        } else {
            self.replace(header, old, &new)?;
        }
        Ok(new)
    }

    /// Changes the file in place, unless the change to its header could be torn.
    fn extend(&self, header: &Header, old: &Placement, new: &Placement) -> Result<bool> {
        let mut bytes = encode(header, &new.slots);
        bytes.resize(bytes.len().max(old.header_len as usize), 0);
        let present = self.file.read(0, self.file.len()?.min(bytes.len() as u64))?;
        let differs = |n: &usize| present.get(*n) != bytes.get(*n);
        let first = (0..bytes.len()).find(differs).unwrap_or(0);
        let patch = &bytes[first..(0..bytes.len()).rfind(differs).map_or(0, |last| last + 1)];
        if patch.len() > LONGEST_PATCH && !self.is_new {
            return Ok(false);
        }
        write_data(&self.file, header, new, old, None)?;
        self.file.write_untorn(first as u64, patch)?;
        if let Some(end) = new.records_end().filter(|_| new.records < old.records) {
            self.file.set_len(end)?;
        }
        Ok(true)
    }

    fn replace(&mut self, header: &Header, old: &Placement, new: &Placement) -> Result<()> {
        let staging = Staging::begin(&self.path, false, true)?;
        let copy = LocalFile::open(&staging.path(), true)?;
        self.file.with(|original| {
            write_whole(&copy, header, new, Some((old, original)))?;
            copy.with(|copy| Ok(copy_ownership(&original.metadata()?, copy)?))
        })?;
        if !self.is_new {
            copy.lock_as_hdf5(true)?;
            copy.sync()?;
        }
        staging.publish()?;
        self.file = copy;
        Ok(())
    }
}

fn copy_ownership(original: &fs::Metadata, copy: &fs::File) -> io::Result<()> {
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        // Only root may give a file away, but others can keep its group.
        _ = fchown(copy, Some(original.uid()), None);
        _ = fchown(copy, None, Some(original.gid()));
    }
    copy.set_permissions(original.permissions())
}

fn write_whole(
    file: &LocalFile,
    header: &Header,
    new: &Placement,
    original: Option<(&Placement, &fs::File)>,
) -> Result<()> {
    let (old, from) = original.unzip();
    write_data(file, header, new, old.unwrap_or(&Placement::default()), from)?;
    file.write_at(0, &encode(header, &new.slots))
}

/// Fills what `new` has and `old` lacks. With `original`, the rest is copied from there.
fn write_data(
    file: &LocalFile,
    header: &Header,
    new: &Placement,
    old: &Placement,
    original: Option<&fs::File>,
) -> Result<()> {
    let (recorded, fixed): (Vec<_>, Vec<_>) = (0..new.slots.len()).partition(|&n| new.slots[n].has_records);
    let fills = header.variables.values().map(fill_word).collect::<Result<Vec<_>>>()?;
    let first_record = if original.is_some() || old.record_size == 0 { 0 } else { old.records };
    let records = if recorded.is_empty() { 0..0 } else { first_record..new.records };
    let slices =
        fixed.iter().map(|&n| (n, 0)).chain(records.flat_map(|r| recorded.iter().map(move |&n| (n, r))));
    let end = file.with(|file| {
        let mut out =
            Output::new(file, new.end().saturating_sub(if original.is_some() { 0 } else { old.end() }));
        let mut original = original.map(|file| BufReader::with_capacity(BUFFER, file));
        let mut read_to = original.as_mut().map_or(Ok(0), Seek::stream_position)?;
        for (n, record) in slices {
            let Slot { begin, size, has_records, .. } = new.slots[n];
            let padded = size.next_multiple_of(4).min(if has_records { new.record_size } else { u64::MAX });
            let present = old.slots.get(n).filter(|_| !has_records || record < old.records);
            if present.is_some() && original.is_none() {
                continue;
            }
            out.seek(begin + record * new.record_size)?;
            let mut copied = 0;
            if let Some((slot, reader)) = present.zip(original.as_mut()) {
                let from = slot.begin + record * old.stride(slot);
                reader.seek_relative(from as i64 - read_to as i64)?;
                out.put(size, |part| reader.read_exact(part))?;
                (read_to, copied) = (from + size, size);
            }
            out.fill(padded - copied, &fills[n])?;
        }
        out.writer.flush()?;
        Ok(out.position.unwrap_or(0))
    })?;
    let start = new.slots.iter().map(|slot| slot.begin).min().unwrap_or(0);
    if end.max(start) > file.len()? { file.set_len(end.max(start)) } else { Ok(()) }
}

/// Eight bytes of a variable's fill value, as stored.
fn fill_word(variable: &Variable) -> Result<[u8; 8]> {
    let Some(fill) = variable.stated_fill().or_else(|| default_fill(&variable.kind.dtype())) else {
        return Ok([0; 8]);
    };
    let element = variable.kind.repr().store(&fill)?;
    Ok(std::array::from_fn(|n| element[n % element.len()]))
}

struct Output<'a> {
    writer: BufWriter<&'a fs::File>,
    /// Unknown until the first seek.
    position: Option<u64>,
}

impl<'a> Output<'a> {
    /// For about `len` bytes.
    fn new(file: &'a fs::File, len: u64) -> Self {
        Self {
            writer: BufWriter::with_capacity(len.saturating_add(8).min(BUFFER as u64) as usize, file),
            position: None,
        }
    }

    fn seek(&mut self, offset: u64) -> io::Result<()> {
        if Some(offset) != self.position {
            self.position = Some(self.writer.seek(SeekFrom::Start(offset))?);
        }
        Ok(())
    }

    fn fill(&mut self, len: u64, word: &[u8; 8]) -> Result<()> {
        self.put(len, |part| {
            let (words, rest) = part.as_chunks_mut();
            words.fill(*word);
            rest.copy_from_slice(&word[..rest.len()]);
            Ok(())
        })
    }

    /// Writes `len` bytes, which `produce` gives a part at a time.
    fn put(&mut self, len: u64, mut produce: impl FnMut(&mut [u8]) -> io::Result<()>) -> Result<()> {
        let mut buffer = vec![0; len.min(BUFFER as u64) as usize];
        for done in (0..len).step_by(BUFFER) {
            check_interrupt()?;
            let part = &mut buffer[..(len - done).min(BUFFER as u64) as usize];
            produce(part)?;
            self.writer.write_all(part)?;
        }
        self.position = self.position.map(|position| position + len);
        Ok(())
    }
}
