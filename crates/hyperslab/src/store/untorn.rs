//! Overwriting bytes so that a kill leaves them all old or all new.
//!
//! The kernel looks for a fatal signal between the pages of a write, so a write inside one page is
//! whole, and a longer one may stop at any page boundary. Reading from a pipe that holds all the
//! bytes has no such check. What must not tear across a boundary is therefore read from a pipe
//! into a shared map of the file. Only the kernel touches the map, so a full disk or a file that
//! shrinks gives an error and not a signal. Where files cannot be mapped, the write is a plain one.

use super::{ByteSource, LocalFile, check_range};
use crate::Result;

/// The smallest page of any system. Larger ones are multiples of it.
pub const PAGE: u64 = 4096;

/// What a pipe holds by default.
const PIPE_BYTES: usize = 64 << 10;

impl LocalFile {
    /// Overwrites a run of `size`-byte elements so that a kill tears none of them.
    pub fn write_elements(&self, offset: u64, bytes: &[u8], size: usize) -> Result<()> {
        if self.is_trial() || !splits_an_element(offset, bytes.len() as u64, size as u64) {
            return self.write_at(offset, bytes);
        }
        check_range(offset, bytes.len() as u64, self.len()?)?;
        let piece = (PIPE_BYTES / size).max(1) * size;
        match self.with(|file| Ok(mapped::write(file, offset, bytes, piece)?))? {
            true => Ok(()),
            false => self.write_at(offset, bytes),
        }
    }

    /// Overwrites bytes that a kill must leave all old or all new.
    pub fn write_untorn(&self, offset: u64, bytes: &[u8]) -> Result<()> {
        self.write_elements(offset, bytes, bytes.len().max(1))
    }

    /// Overwrites several places, so that a kill leaves them all old or all new. Where they are
    /// more than one read of a pipe can fill, they are written one by one, in this order.
    pub fn write_together(&self, places: &[(u64, &[u8])]) -> Result<()> {
        let len = self.len()?;
        places.iter().try_for_each(|(offset, bytes)| check_range(*offset, bytes.len() as u64, len))?;
        if places.len() > 1 && !self.is_trial() && self.with(|file| Ok(mapped::scatter(file, places)?))? {
            return Ok(());
        }
        places.iter().try_for_each(|(offset, bytes)| self.write_untorn(*offset, bytes))
    }
}

/// Whether a page boundary falls inside one of the elements that start at `offset`.
fn splits_an_element(offset: u64, len: u64, size: u64) -> bool {
    let first = PAGE - offset % PAGE;
    // If two boundaries in a row fall between elements, so do all the others.
    [first, first + PAGE].into_iter().any(|boundary| boundary < len && !boundary.is_multiple_of(size))
}

#[cfg(unix)]
mod mapped {
    use std::fs::File;
    use std::io::{self, PipeWriter, Write};
    use std::os::fd::AsRawFd;

    use rustix::fs::{OFlags, fcntl_setfl};

    /// A multiple of every system's page size.
    const MAP_ALIGNMENT: u64 = 64 << 10;

    /// Writes `bytes`, each `piece` of them whole. `false` means that this cannot be done here.
    pub fn write(file: &File, offset: u64, bytes: &[u8], piece: usize) -> io::Result<bool> {
        let lead = (offset % MAP_ALIGNMENT) as usize;
        let Some(map) = Map::new(file, offset - lead as u64, lead + bytes.len()) else { return Ok(false) };
        let (reader, mut writer) = io::pipe()?;
        fcntl_setfl(&writer, OFlags::NONBLOCK)?;
        make_room(&writer, piece.min(bytes.len()));
        for (index, part) in bytes.chunks(piece).enumerate() {
            if writer.write(part)? < part.len() {
                return Ok(false);
            }
            let position = (offset + (index * piece) as u64) as libc::off_t;
            let target = map.start.wrapping_byte_add(lead + index * piece);
            // A page fault may give way to a kill, so the pages are first copied onto themselves.
            // SAFETY: `part.len()` bytes at `target` lie inside the map, and Rust holds no reference to it.
            let touched = unsafe { libc::pread(file.as_raw_fd(), target, part.len(), position) };
            check_whole(touched, part.len())?;
            // SAFETY: as above.
            check_whole(unsafe { libc::read(reader.as_raw_fd(), target, part.len()) }, part.len())?;
        }
        Ok(true)
    }

    /// Writes all of `places` in one system call. `false` means that this cannot be done here.
    pub fn scatter(file: &File, places: &[(u64, &[u8])]) -> io::Result<bool> {
        /// The least `IOV_MAX` of the systems that we run on.
        const MOST_PLACES: usize = 1024;
        let first = places.iter().map(|(offset, _)| offset - offset % MAP_ALIGNMENT).min().unwrap_or(0);
        let end = places.iter().map(|(offset, bytes)| offset + bytes.len() as u64).max().unwrap_or(0);
        let span = usize::try_from(end - first).ok().filter(|_| places.len() <= MOST_PLACES);
        let Some(map) = span.and_then(|span| Map::new(file, first, span)) else { return Ok(false) };
        let all: Vec<u8> = places.iter().flat_map(|(_, bytes)| *bytes).copied().collect();
        let (reader, mut writer) = io::pipe()?;
        fcntl_setfl(&writer, OFlags::NONBLOCK)?;
        make_room(&writer, all.len());
        if writer.write(&all)? < all.len() {
            return Ok(false);
        }
        let mut targets = Vec::new();
        for &(offset, bytes) in places {
            let (target, len) = (map.start.wrapping_byte_add((offset - first) as usize), bytes.len());
            // SAFETY: as in `write`, which gives the reason for this copy too.
            check_whole(unsafe { libc::pread(file.as_raw_fd(), target, len, offset as libc::off_t) }, len)?;
            targets.push(libc::iovec { iov_base: target, iov_len: len });
        }
        // SAFETY: every target lies inside the map, and Rust holds no reference to it.
        let copied =
            unsafe { libc::readv(reader.as_raw_fd(), targets.as_ptr(), targets.len() as libc::c_int) };
        check_whole(copied, all.len()).map(|()| true)
    }

    fn check_whole(copied: isize, len: usize) -> io::Result<()> {
        if usize::try_from(copied) == Ok(len) {
            return Ok(());
        }
        Err(io::Error::other("a page of the file cannot be written; the disk may be full"))
    }

    /// A pipe that stays too small shows as a short write.
    #[cfg(target_os = "linux")]
    fn make_room(pipe: &PipeWriter, len: usize) {
        if let Ok(len) = libc::c_int::try_from(len.max(super::PIPE_BYTES)) {
            // SAFETY: the descriptor is open, and this command takes an integer.
            unsafe { libc::fcntl(pipe.as_raw_fd(), libc::F_SETPIPE_SZ, len) };
        }
    }

    #[cfg(not(target_os = "linux"))]
    fn make_room(_: &PipeWriter, _: usize) {}

    struct Map {
        start: *mut libc::c_void,
        len: usize,
    }

    impl Map {
        fn new(file: &File, offset: u64, len: usize) -> Option<Self> {
            let offset = libc::off_t::try_from(offset + len as u64).ok()? - len as libc::off_t;
            let access = libc::PROT_READ | libc::PROT_WRITE;
            // SAFETY: the system chooses the address, so no memory that is in use is replaced.
            let start = unsafe {
                libc::mmap(std::ptr::null_mut(), len, access, libc::MAP_SHARED, file.as_raw_fd(), offset)
            };
            (start != libc::MAP_FAILED).then(|| Self { start, len })
        }
    }

    impl Drop for Map {
        fn drop(&mut self) {
            // SAFETY: this is the range that `new` mapped, and nothing refers to it.
            unsafe { libc::munmap(self.start, self.len) };
        }
    }
}

#[cfg(not(unix))]
mod mapped {
    pub fn write(_: &std::fs::File, _: u64, _: &[u8], _: usize) -> std::io::Result<bool> {
        Ok(false)
    }

    pub fn scatter(_: &std::fs::File, _: &[(u64, &[u8])]) -> std::io::Result<bool> {
        Ok(false)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_every_split_element() {
        for size in [1, 3, 8, 12, 16, 4096, 5000] {
            for offset in (0..2 * PAGE).step_by(61) {
                for len in [size, 700 * size] {
                    let split = |start: u64| start / PAGE != (start + size - 1) / PAGE;
                    let expected = (offset..offset + len).step_by(size as usize).any(split);
                    assert_eq!(splits_an_element(offset, len, size), expected, "{offset} {len} {size}");
                }
            }
        }
    }

    #[test]
    fn writes_what_a_plain_write_would() {
        let path = tempfile::NamedTempFile::new().unwrap().into_temp_path();
        let mut expected = vec![0; 400_000];
        std::fs::write(&path, &expected).unwrap();
        let file = LocalFile::open(&path, true).unwrap();
        for (offset, count, size) in [(4092, 1, 8), (70_001, 30_000, 8), (13, 2, 100_000), (0, 900, 12)] {
            let bytes: Vec<u8> = (0..count * size).map(|index| (index % 251 + size) as u8).collect();
            file.write_elements(offset as u64, &bytes, size).unwrap();
            expected[offset..][..bytes.len()].copy_from_slice(&bytes);
            assert!(std::fs::read(&path).unwrap() == expected);
        }
    }
}
