//! A new store in a bucket, where nothing can be renamed into place. A mark stands for its metadata
//! until that is written, so that what a kill leaves can be told from other people's objects.

use crate::store::{Lock, Store, hidden_name, is_metadata, lock_conversion, marks_node};
use crate::{Result, runtime};

const UNFINISHED: &str = "unfinished";

/// Makes the prefix empty but for the mark.
pub fn claim(store: &Store, overwrite: bool) -> Result<()> {
    let (is_empty, _lock) = lock_to_replace(store, overwrite)?;
    mark(store)?;
    if is_empty { Ok(()) } else { erase(store, None) }
}

/// Whether the prefix is empty, under a lock that keeps other conversions out.
pub fn lock_to_replace(store: &Store, overwrite: bool) -> Result<(bool, Lock)> {
    // What is refused anyway need not wait for the lock of a writer that was killed.
    check_replaceable(store, overwrite)?;
    let lock = lock_conversion(store)?;
    Ok((check_replaceable(store, overwrite)?, lock))
}

/// Whether the prefix is empty. If not, only a store, finished or not, may be overwritten.
fn check_replaceable(store: &Store, overwrite: bool) -> Result<bool> {
    let top = store
        .list("")?
        .ok_or_else(|| error!(Unsupported, "a web server cannot be written to; use s3://, gs:// or az://"))?;
    if top.is_empty() {
        return Ok(true);
    }
    let is_store = top.iter().any(|entry| marks_node(&entry.name));
    let is_unfinished = top.iter().any(|entry| entry.name == hidden_name(UNFINISHED));
    ensure!(
        is_store || is_unfinished,
        Exists,
        "it holds objects and is not a Zarr store, so it is not overwritten"
    );
    let what = if is_store { "it exists already" } else { "it is being written, or its writer was killed" };
    ensure!(overwrite, Exists, "{what}; ask to overwrite it, or choose another name");
    Ok(false)
}

pub fn mark(store: &Store) -> Result<()> {
    store.put(&hidden_name(UNFINISHED), &[])
}

/// Removes the mark.
pub fn release(store: &Store) -> Result<()> {
    store.delete(&hidden_name(UNFINISHED))
}

/// Removes all but the mark and the keys that start with `spared`.
pub fn erase(store: &Store, spared: Option<&str>) -> Result<()> {
    let mark = hidden_name(UNFINISHED);
    let keys = store
        .keys_below("")?
        .into_iter()
        .filter(|key| *key != mark && spared.is_none_or(|spared| !key.starts_with(spared)));
    erase_keys(store, keys.collect())
}

/// Chunks go last: an array that had lost some would read as fill.
pub fn erase_keys(store: &Store, keys: Vec<String>) -> Result<()> {
    let (documents, chunks): (Vec<_>, Vec<_>) = keys.into_iter().partition(|key| is_metadata(key));
    let (root, members) = documents.into_iter().partition(|key| !key.contains('/'));
    // An array without its attributes would read with another meaning.
    let (markers, rest) =
        Vec::into_iter(members).partition(|key| key.rsplit('/').next().is_some_and(marks_node));
    for keys in [root, markers, rest, chunks] {
        runtime::map_waiting(keys.len(), |n| store.delete(&keys[n]))?;
    }
    Ok(())
}
