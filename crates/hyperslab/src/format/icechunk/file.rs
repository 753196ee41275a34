//! What all metadata files share: a header, and behind it a flatbuffer that may be compressed.

use std::io::Read;

use bytes::Bytes;
use zstd::zstd_safe::get_frame_content_size;

use super::id::Id;
use crate::Result;
use crate::limits::MAX_ICECHUNK_METADATA_BYTES as MOST_BYTES;
use crate::store::{Cursor, Store};

pub const MAGIC: &[u8] = "ICE🧊CHUNK".as_bytes();
const WRITER_NAME_BYTES: usize = 24;

#[derive(Clone, Copy)]
pub enum Kind {
    Snapshot = 1,
    Manifest = 2,
    RepoInfo = 6,
}

/// The stored bytes of a file, if it exists.
pub fn fetch(files: &Store, key: &str) -> Result<Option<Bytes>> {
    files.get_at_most(key, MOST_BYTES).wait().map_err(|error| error.at(key))
}

/// Parses the flatbuffer of a snapshot or a manifest, which must exist.
pub fn load<T>(files: &Store, kind: Kind, id: Id, parse: impl FnOnce(Bytes) -> Result<T>) -> Result<T> {
    let folder = if matches!(kind, Kind::Snapshot) { "snapshots" } else { "manifests" };
    let key = format!("{folder}/{id}");
    let stored = fetch(files, &key)?;
    let stored = stored.ok_or_else(|| error!(Corrupt, "{key} is missing, or was collected as garbage"))?;
    flatbuffer(&stored, kind).and_then(parse).map_err(|error| error.at(key))
}

pub fn flatbuffer(stored: &Bytes, kind: Kind) -> Result<Bytes> {
    let mut header = Cursor::new(stored, 0);
    ensure!(header.take(MAGIC.len())? == MAGIC, Corrupt, "it lacks Icechunk's signature");
    header.skip(WRITER_NAME_BYTES)?;
    let [version, found_kind, compression] = header.array()?;
    ensure!(matches!(version, 1 | 2), Unsupported, "version {version} of Icechunk is not supported");
    ensure!(found_kind == kind as u8, Corrupt, "it is another kind of file ({found_kind})");
    match compression {
        0 => Ok(stored.slice(header.position()..)),
        1 => decompress(header.rest()),
        other => bail!(Unsupported, "compression number {other} is not supported"),
    }
}

fn decompress(frames: &[u8]) -> Result<Bytes> {
    let check_size = |size: u64| {
        ensure!(size <= MOST_BYTES, Limit, "it passes the limit of {MOST_BYTES} bytes");
        Ok(())
    };
    check_size(get_frame_content_size(frames).ok().flatten().unwrap_or(0))?;
    let mut bytes = Vec::new();
    let read = zstd::Decoder::with_buffer(frames)?.take(MOST_BYTES + 1).read_to_end(&mut bytes);
    check_size(read.map_err(|cause| error!(Corrupt, "cut off or damaged: {cause}"))? as u64)?;
    bytes.shrink_to_fit();
    Ok(bytes.into())
}
