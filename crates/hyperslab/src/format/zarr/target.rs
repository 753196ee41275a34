//! A new store in a bucket, where nothing can be renamed into place. A mark stands for its metadata
//! until that is written, so that what a kill leaves can be told from other people's objects.

use super::documents::marks_node;
use crate::store::{Store, UNFINISHED, hidden_name, is_metadata};
use crate::{Result, runtime};

/// Makes the prefix empty but for the mark. Only a store, finished or not, is overwritten.
pub fn claim(store: &Store, overwrite: bool) -> Result<()> {
    let top =
        store.list("")?.ok_or_else(|| error!(Unsupported, "a web server cannot be written to; use s3://"))?;
    let mark = hidden_name(UNFINISHED);
    if top.is_empty() {
        return store.put(&mark, &[]);
    }
    let is_store = top.iter().any(|entry| marks_node(&entry.name) || entry.name == mark);
    ensure!(is_store, Exists, "it holds objects and is not a Zarr store, so it is not overwritten");
    ensure!(overwrite, Exists, "it exists already; ask to overwrite it, or choose another name");
    store.put(&mark, &[])?;
    erase(store)
}

/// Removes the mark.
pub fn release(store: &Store) -> Result<()> {
    store.delete(&hidden_name(UNFINISHED))
}

/// Removes all but the mark. Chunks go last: an array that had lost some would read as fill.
pub fn erase(store: &Store) -> Result<()> {
    let mark = hidden_name(UNFINISHED);
    let keys = store.keys_below("")?.into_iter().filter(|key| *key != mark);
    let (documents, chunks): (Vec<_>, Vec<_>) = keys.partition(|key| is_metadata(key));
    let (root, members) = documents.into_iter().partition(|key| !key.contains('/'));
    for keys in [root, members, chunks] {
        runtime::map_waiting(keys.len(), |n| store.delete(&keys[n]))?;
    }
    Ok(())
}
