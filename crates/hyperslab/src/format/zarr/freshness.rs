//! Whether an array that is open is still the one in the store.
//!
//! Other writers may change its values and attributes, and make it longer. After anything else, its
//! chunks would be taken for what they are not, so its handles fail.

use std::sync::atomic::{AtomicU64, Ordering};

use super::documents::{self, Documents};
use super::json::Object;
use crate::store::Store;
use crate::{Error, Result};

/// What may differ in the document of one and the same array.
const CHANGEABLE: [&str; 3] = ["shape", "attributes", "dimension_names"];

pub fn replaced() -> Error {
    error!(Changed, "it was removed, replaced or shrunk since it was opened; open it again")
}

/// Whether the handles of the node that `old` describes can go on with `new`.
pub fn continues(old: &Documents, new: &Documents) -> bool {
    old.is_array == new.is_array && (!old.is_array || is_same_array(&old.main, &new.main))
}

fn is_same_array(old: &Object, new: &Object) -> bool {
    let [Ok(before), Ok(after)] = [old, new].map(|array| array.require::<Vec<u64>>("shape")) else {
        return false;
    };
    before.len() == after.len()
        && before.iter().zip(&after).all(|(before, after)| before <= after)
        && old.agrees_with(new, &CHANGEABLE)
}

/// Watches the document of an array.
pub struct Watch {
    key: String,
    document: Object,
    /// That of the last document which was found to continue this one.
    revision: AtomicU64,
}

impl Watch {
    pub fn new(prefix: &str, array: &Documents) -> Self {
        let members = array.main.0.iter().filter(|(name, _)| *name != "attributes");
        Self {
            key: [prefix, array.main_leaf()].concat(),
            document: Object(members.map(|(name, text)| (name.clone(), text.clone())).collect()),
            revision: array.revisions[0].into(),
        }
    }

    pub fn confirm(&self, store: &Store) -> Result<()> {
        store.review(&mut std::iter::once_with(|| self.key.clone()))?;
        let revision = store.revision(&self.key);
        if revision != self.revision.load(Ordering::Relaxed) {
            let now = documents::fetch(store, self.key.clone()).wait()?;
            now.filter(|now| is_same_array(&self.document, now)).ok_or_else(replaced)?;
            self.revision.store(revision, Ordering::Relaxed);
        }
        Ok(())
    }
}
