//! What a file must still be, for byte ranges that were once taken from it to mean the same.

use std::fs::Metadata;
use std::time::{Duration, SystemTime};

use crate::Result;

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Precondition {
    Etag(String),
    /// In seconds since 1970.
    UnmodifiedSince(u32),
}

impl Precondition {
    /// Fails unless a file with these marks is the one that is meant.
    pub fn check(&self, etag: Option<&str>, modified: Option<SystemTime>) -> Result<()> {
        let (holds, mark) = match self {
            Self::Etag(meant) => (etag.map(|etag| bare_etag(etag) == bare_etag(meant)), "ETag"),
            Self::UnmodifiedSince(seconds) => {
                let latest = SystemTime::UNIX_EPOCH + Duration::from_secs((*seconds).into());
                (modified.map(|modified| modified <= latest), "date")
            }
        };
        let holds =
            holds.ok_or_else(|| error!(Changed, "the file has no {mark} to show that it is unchanged"))?;
        ensure!(holds, Changed, "the file was changed after its chunks were recorded, as its {mark} shows");
        Ok(())
    }

    /// As [`Self::check`]. A local file's ETag is the one that `object_store` makes up.
    pub fn check_file(&self, metadata: &Metadata) -> Result<()> {
        #[cfg(unix)]
        let inode = std::os::unix::fs::MetadataExt::ino(metadata);
        #[cfg(not(unix))]
        let inode = 0;
        let modified = metadata.modified()?;
        let micros = modified.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_micros();
        self.check(Some(&format!("{inode:x}-{micros:x}-{:x}", metadata.len())), Some(modified))
    }
}

/// A cache in between may mark the same tag as weak, and some servers leave out the quotes.
pub fn bare_etag(etag: &str) -> &str {
    etag.trim_start_matches("W/").trim_matches('"')
}
