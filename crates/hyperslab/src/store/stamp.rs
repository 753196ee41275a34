//! Tells one version of a local file from the next, without reading it.

use std::fs::Metadata;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::Path;
use std::time::{Duration, SystemTime};

/// The same for as long as the bytes are, whatever happens to names and permissions.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Stamp {
    pub len: u64,
    modified: Option<SystemTime>,
    inode: u64,
}

impl Stamp {
    pub fn of(metadata: &Metadata) -> Self {
        #[cfg(unix)]
        let inode = std::os::unix::fs::MetadataExt::ino(metadata);
        #[cfg(not(unix))]
        let inode = 0;
        Self { len: metadata.len(), modified: metadata.modified().ok(), inode }
    }

    /// Unless there is no such file.
    pub fn at(path: &Path) -> Option<Self> {
        path.metadata().ok().as_ref().map(Self::of)
    }

    /// Whether both are of one file, at any time.
    pub fn is_same_file(self, other: Self) -> bool {
        self.inode == other.inode
    }
}

/// A revision that equals no other, so that nothing cached is taken for it.
pub fn unknown_revision() -> u64 {
    fastrand::u64(..)
}

/// As [`KeyStore::revision`](super::KeyStore::revision), for a file that may be absent.
pub(super) fn revision_at(path: &Path) -> u64 {
    const ABSENT: u64 = 1;
    let now = SystemTime::now();
    match path.metadata() {
        Ok(metadata) => revision_of(&metadata, now).unwrap_or_else(unknown_revision),
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => ABSENT,
        Err(_) => unknown_revision(),
    }
}

/// The revision of a file whose `metadata` was asked for just after `now`, if it can be trusted.
pub(super) fn revision_of(metadata: &Metadata, now: SystemTime) -> Option<u64> {
    let (touched, now) = (last_touched(metadata)?, now.duration_since(SystemTime::UNIX_EPOCH).ok()?);
    // Within one tick of the file system's clock, a second write could leave the same stamp.
    let tick = Duration::from_millis(if touched.subsec_nanos() == 0 { 2000 } else { 20 });
    (now.abs_diff(touched) >= tick)
        .then(|| BuildHasherDefault::<DefaultHasher>::new().hash_one((Stamp::of(metadata), touched)))
}

/// Unlike the time of modification, no program can set it back.
#[cfg(unix)]
fn last_touched(metadata: &Metadata) -> Option<Duration> {
    use std::os::unix::fs::MetadataExt;
    Some(Duration::new(metadata.ctime().try_into().ok()?, metadata.ctime_nsec().try_into().ok()?))
}

#[cfg(not(unix))]
fn last_touched(metadata: &Metadata) -> Option<Duration> {
    metadata.modified().ok()?.duration_since(SystemTime::UNIX_EPOCH).ok()
}
