//! An open HDF5 file: its superblock, reads by address, and what is kept of them.
//!
//! Addresses are as the file stores them, so they count from the superblock. Whoever changes the
//! file calls [`File::changed`], after which every cache and every node loads afresh.

use std::any::Any;
use std::collections::HashMap;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};

use bytes::Bytes;

use super::cache::{Fresh, Guarded, Structures};
use super::cache_image::CacheImage;
use super::fields::{Fields, Widths, verify};
use super::header::Header;
use super::paths::Paths;
use super::superblock::Superblock;
use super::write::disk::Session;
use crate::format::Input;
use crate::runtime;
use crate::store::{Blob, LocalFile};
use crate::{ErrorKind, Result};

pub struct File {
    this: Weak<Self>,
    pub input: Input,
    pub superblock: Superblock,
    /// There if the file is open for writing.
    pub session: Option<Session>,
    /// The files that this one names, by those names.
    pub(super) linked: Guarded<HashMap<String, Arc<File>>>,
    pub(super) paths: Fresh<Mutex<Paths>>,
    image: CacheImage,
    generation: AtomicU64,
    link_generation: AtomicU64,
    structures: Guarded<Structures>,
}

/// A structure that passed its checksum.
struct Verified(Bytes);

impl File {
    /// Takes libhdf5's lock, and reads the superblock that lies at `position`.
    pub fn open(input: &Input, position: u64) -> Result<Arc<Self>> {
        Self::open_as(input, position, false)
    }

    /// A file that `is_new` has no name yet.
    pub(super) fn open_as(input: &Input, position: u64, is_new: bool) -> Result<Arc<Self>> {
        if let Some(local) = &input.file {
            local.lock_as_hdf5(input.writable)?;
        }
        let mut file = Self {
            this: Weak::new(),
            input: input.clone(),
            session: None,
            superblock: patiently(input, || Superblock::read(&input.source, position))?,
            linked: Guarded::default(),
            paths: Fresh::default(),
            image: CacheImage::default(),
            generation: AtomicU64::new(0),
            link_generation: AtomicU64::new(0),
            structures: Guarded::default(),
        };
        if let Some(address) = file.superblock.extension {
            let extension = Header::load(&file, address)?;
            file.superblock.extend(&extension)?;
        }
        if let Some((address, len)) = file.superblock.cache_image {
            let block = file.read(address, len)?;
            file.image = CacheImage::parse(&block, file.fields(&block, address))?;
        }
        ensure!(
            !file.superblock.is_marked_open()
                || input.origin.live
                || !input.writable && LocalFile::is_hdf5_locking_off(),
            Locked,
            "a writer has it open, or stopped without closing it; `live` follows one in SWMR mode; once none runs, \
             `h5clear -s` removes the mark, and HDF5_USE_FILE_LOCKING=FALSE reads it as it is"
        );
        if let Some(local) = input.file.clone().filter(|_| input.writable) {
            file.session = Some(Session::begin(&file, local, is_new)?);
        }
        Ok(Arc::new_cyclic(|this| Self { this: this.clone(), ..file }))
    }

    /// This file, for an object that outlives the borrow.
    pub fn shared(&self) -> Arc<Self> {
        self.this.upgrade().expect("a file that was opened lies in an Arc")
    }

    /// Gives up the descriptors, the lock and the memory.
    pub fn release(&self) {
        self.input.source.close();
        std::mem::take(&mut *self.linked.lock()).values().for_each(|file| file.release());
        self.forget_structures();
    }

    pub fn forget_structures(&self) {
        *self.structures.lock() = Structures::default();
    }

    /// Counts the changes made through this handle.
    pub fn generation(&self) -> u64 {
        self.generation.load(Ordering::Acquire)
    }

    /// Forgets all that was read.
    pub fn changed(&self) {
        *self.structures.lock() = Structures::default();
        self.generation.fetch_add(1, Ordering::Release);
    }

    /// Counts the changes after which a path may lead elsewhere. Adding an object is none of them.
    pub fn link_generation(&self) -> u64 {
        self.link_generation.load(Ordering::Acquire)
    }

    /// Forgets all that was read, and what each path led to.
    pub fn relinked(&self) {
        self.changed();
        self.link_generation.fetch_add(1, Ordering::Release);
    }

    /// Forgets what another program may have changed, here and in the files that this one names.
    pub fn refresh(&self) {
        self.relinked();
        self.linked.lock().values().for_each(|file| file.refresh());
    }

    pub fn widths(&self) -> Widths {
        self.superblock.widths
    }

    pub fn fields<'a>(&self, bytes: &'a [u8], address: u64) -> Fields<'a> {
        Fields::new(bytes, address, self.widths())
    }

    pub fn is_remote(&self) -> bool {
        self.input.source.is_remote()
    }

    /// The first address past the bytes that the file really has.
    pub fn end(&self) -> Result<u64> {
        Ok(self.input.source.len()?.saturating_sub(self.superblock.position))
    }

    /// Where an address lies in the file. One that would overflow lies past every end.
    pub fn offset(&self, address: u64) -> u64 {
        address.saturating_add(self.superblock.position)
    }

    pub fn blob(&self, address: u64, len: u64) -> Blob {
        Blob::range(&self.input.source, self.offset(address), len)
    }

    /// Reads metadata.
    pub fn read(&self, address: u64, len: u64) -> Result<Bytes> {
        let bytes = self.input.source.metadata(self.offset(address), len)?;
        Ok(match &self.session {
            Some(session) => session.with_pending(address, bytes),
            None => self.image.patch(address, bytes),
        })
    }

    /// Reads a structure whose size is not known yet: `len` bytes, or as many as the file has.
    pub fn read_up_to(&self, address: u64, len: u64) -> Result<Bytes> {
        self.read(address, len.min(self.end()?.saturating_sub(address).max(1)))
    }

    /// Has a remote file fetch these addresses and lengths in one round trip, so that reading them
    /// one by one costs no more. What lies past the end is left for those reads to report.
    pub fn prefetch(&self, places: impl IntoIterator<Item = (u64, u64)>) -> Result<()> {
        if !self.is_remote() {
            return Ok(());
        }
        let end = self.end()?;
        let inside = places.into_iter().filter(|&(address, _)| address < end);
        let range =
            |(address, len): (u64, u64)| self.offset(address)..self.offset(address + len.min(end - address));
        let mut ranges: Vec<_> = inside.map(range).collect();
        ranges.dedup();
        if ranges.len() > 1 {
            self.input.source.metadata_many(&ranges)?;
        }
        Ok(())
    }

    /// Runs `task` on each item: in turn, or all at once where each may wait for round trips.
    pub fn each<I: Sync, T: Send>(
        &self,
        items: &[I],
        task: impl Fn(&I) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        if self.is_remote() && items.len() > 1 {
            return runtime::map_waiting(items.len(), |index| task(&items[index]));
        }
        items.iter().map(task).collect()
    }

    /// The structure that was parsed from `place` before, or else what `load` gives, with the bytes
    /// that it holds. The end of `place` need only tell apart different readings of one address.
    pub fn cached<T: Any + Send + Sync>(
        &self,
        place: Range<u64>,
        load: impl Fn() -> Result<(T, usize)>,
    ) -> Result<Arc<T>> {
        if let Some(value) = self.structures.lock().get(place.clone()) {
            return Ok(value);
        }
        let (value, bytes) = patiently(&self.input, load)?;
        let value = Arc::new(value);
        self.structures.lock().insert(place, value.clone(), bytes);
        Ok(value)
    }

    /// Reads and keeps a structure whose `len` bytes end in their checksum.
    pub fn checksummed(&self, address: u64, len: u64, what: &str) -> Result<Bytes> {
        let block = self.cached(address..address.saturating_add(len), || {
            let bytes = self.read(address, len)?;
            verify(&bytes, address, what)?;
            Ok((Verified(bytes), len as usize))
        })?;
        Ok(block.0.clone())
    }
}

/// In a live file, a structure that seems damaged is probably being written, so it is read again.
fn patiently<T>(input: &Input, load: impl Fn() -> Result<T>) -> Result<T> {
    const PATIENCE: Duration = Duration::from_secs(2);
    if !input.origin.live {
        return load();
    }
    let (start, mut pause) = (Instant::now(), Duration::from_micros(10));
    loop {
        match load() {
            Err(error) if error.kind() == ErrorKind::Corrupt && start.elapsed() < PATIENCE => {}
            loaded => return loaded,
        }
        runtime::check_interrupt()?;
        std::thread::sleep(pause);
        pause = (2 * pause).min(PATIENCE / 20);
    }
}
