//! Changes several documents of a Zarr store, which no store can do in one step.
//!
//! Where the old documents are live, the whole change is first recorded in the store. If a kill then
//! leaves some arrays longer than others, the next writer completes the change from that record.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::markers::{METADATA, leaf};
use super::{Lock, Rival, Store, hidden_name};
use crate::Result;

const RECORD: &str = "append";

/// `None` is absent.
#[derive(Clone)]
pub struct Document {
    pub old: Option<Bytes>,
    pub new: Option<Bytes>,
}

/// One line of the record.
#[derive(Serialize, Deserialize)]
struct Change {
    key: String,
    old_crc32c: Option<u32>,
    new: Option<String>,
}

/// Whoever changes the documents of a store that is live holds this lock.
pub fn lock_metadata(store: &Store) -> Result<Lock> {
    store.lock(&hidden_name("lock"), Rival::Await)
}

/// A conversion into a store holds this one from its start to its end.
pub fn lock_conversion(store: &Store) -> Result<Lock> {
    store.lock(&hidden_name("appending"), Rival::Refuse)
}

pub fn store_documents(store: &Store, documents: &BTreeMap<String, Document>, is_live: bool) -> Result<()> {
    let change = |(key, Document { old, new }): (&String, &Document)| Change {
        key: key.clone(),
        old_crc32c: old.as_deref().map(crc32c::crc32c),
        new: new.as_deref().map(|text| String::from_utf8_lossy(text).into_owned()),
    };
    let changes: Vec<Change> = documents.iter().filter(|(_, one)| one.old != one.new).map(change).collect();
    if !is_live {
        return apply(store, changes);
    }
    let record = serde_json::to_vec(&changes).map_err(|cause| error!(Invalid, "{cause}"))?;
    store.put(&hidden_name(RECORD), &record)?;
    store.sync()?;
    let cut = "some of its metadata may have changed; the next writer completes the change";
    apply(store, changes).map_err(|error| error.at(cut))?;
    store
        .delete(&hidden_name(RECORD))
        .map_err(|error| error.at("the change is complete, but its record is left"))
}

/// Completes a change that was cut short. One that had not begun is dropped, and so is one whose
/// documents another program has changed since.
pub fn complete_cut_commit(store: &Store) -> Result<()> {
    if store.get(&hidden_name(RECORD))?.is_none() {
        return Ok(());
    }
    // Its writer may be at work still.
    let _lock = lock_metadata(store)?;
    let Some(record) = store.get(&hidden_name(RECORD))? else { return Ok(()) };
    let changes: Vec<Change> = serde_json::from_slice(&record).unwrap_or_default();
    let (count, mut left, mut is_untouched) = (changes.len(), Vec::new(), true);
    for change in changes {
        let now = store.get(&change.key)?;
        if now.as_deref() != change.new.as_deref().map(str::as_bytes) {
            is_untouched &= now.as_deref().map(crc32c::crc32c) == change.old_crc32c;
            left.push(change);
        }
    }
    if is_untouched && left.len() < count {
        apply(store, left)?;
    }
    store.delete(&hidden_name(RECORD))
}

/// The deepest documents go first, and those of the root last.
fn apply(store: &Store, mut changes: Vec<Change>) -> Result<()> {
    let turn = |Change { key, .. }: &Change| {
        (Reverse(key.matches('/').count()), METADATA.iter().position(|name| *name == leaf(key)))
    };
    changes.sort_by_key(turn);
    for together in changes.chunk_by(|a, b| turn(a) == turn(b)) {
        for Change { key, new, .. } in together {
            new.as_ref().map_or_else(|| store.delete(key), |new| store.put_behind(key, new.as_bytes()))?;
        }
        store.settle()?;
    }
    store.sync()
}
