//! Makes room for a new store in a bucket, where nothing can be renamed into place.

use super::documents::marks_node;
use crate::store::{Store, TEMPORARY_PREFIX, is_metadata};
use crate::{Result, runtime};

/// Removes a store, or the chunks that an unfinished one left. Other objects are refused.
pub fn clear(store: &Store, overwrite: bool) -> Result<()> {
    let top =
        store.list("")?.ok_or_else(|| error!(Unsupported, "a web server cannot be written to; use s3://"))?;
    ensure!(
        overwrite || top.is_empty(),
        Exists,
        "it exists already; ask to overwrite it, or choose another name"
    );
    if top.is_empty() {
        return Ok(());
    }
    let keys = store.keys_below("")?;
    let is_store = top.iter().any(|entry| marks_node(&entry.name));
    let is_expendable = is_store
        || keys.iter().all(|key| is_metadata(key) || is_chunk(key) || key.starts_with(TEMPORARY_PREFIX));
    ensure!(is_expendable, Exists, "it holds objects that are not a Zarr store, so it is not overwritten");
    // Chunks go last: an array that had lost some would read as fill.
    let (documents, chunks): (Vec<_>, Vec<_>) = keys.into_iter().partition(|key| is_metadata(key));
    let (root, members) = documents.into_iter().partition(|key| !key.contains('/'));
    for keys in [root, members, chunks] {
        runtime::map_waiting(keys.len(), |n| store.delete(&keys[n]))?;
    }
    Ok(())
}

fn is_chunk(key: &str) -> bool {
    key.rsplit('/')
        .next()
        .unwrap_or(key)
        .trim_start_matches('c')
        .bytes()
        .all(|byte| byte.is_ascii_digit() || byte == b'.')
}
