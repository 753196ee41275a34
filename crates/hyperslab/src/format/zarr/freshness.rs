//! Whether an array that is open is still the one in the store.
//!
//! Other writers may change its values and attributes, and make it longer. After anything else, its
//! chunks would be taken for what they are not, so its handles fail.
//!
//! What decodes its values is kept by those who read through a server or a join, since another look
//! would cost too much. For them, an array is also another one once those attributes have changed.

use std::sync::atomic::{AtomicU64, Ordering};

use super::Version;
use super::documents::{self, Documents};
use super::json::Object;
use crate::store::Store;
use crate::{Error, Result};

/// What may differ in the document of one and the same array.
const CHANGEABLE: [&str; 3] = ["shape", "attributes", "dimension_names"];
const OF_DECODING: [&str; 10] = [
    "scale_factor",
    "add_offset",
    "_FillValue",
    "missing_value",
    "_Unsigned",
    "valid_min",
    "valid_max",
    "valid_range",
    "units",
    "calendar",
];

pub fn replaced() -> Error {
    error!(Changed, "it was removed, replaced or shrunk since it was opened; open it again")
}

/// Whether the handles of the node that `old` describes can go on with `new`.
pub fn continues(old: &Documents, new: &Documents) -> bool {
    old.is_array == new.is_array && (!old.is_array || is_same_array(&old.main, &new.main))
}

/// Whether the attributes of both give stored values the same meaning.
pub fn decodes_alike(old: &Documents, new: &Documents) -> bool {
    match (&old.attributes, &new.attributes) {
        (Ok(before), Ok(after)) if old.is_array => decoding_in(before).agrees_with(&decoding_in(after), &[]),
        _ => true,
    }
}

pub fn repacked() -> Error {
    error!(Changed, "its packing, units or missing values have changed since it was opened; open it again")
}

fn decoding_in(attributes: &Object) -> Object {
    attributes.only(|name| OF_DECODING.contains(&name))
}

fn is_same_array(old: &Object, new: &Object) -> bool {
    let [Ok(before), Ok(after)] = [old, new].map(|array| array.require::<Vec<u64>>("shape")) else {
        return false;
    };
    before.len() == after.len()
        && before.iter().zip(&after).all(|(before, after)| before <= after)
        && old.agrees_with(new, &CHANGEABLE)
}

/// Watches the documents of an array.
pub struct Watch {
    main: Watched,
    document: Object,
    /// The attributes that decode it, if they may not change.
    decoding: Option<Object>,
    /// Where version 2 has those.
    attributes: Option<Watched>,
}

struct Watched {
    key: String,
    /// That of the last document which was found to be in order.
    revision: AtomicU64,
}

impl Watch {
    pub fn new(prefix: &str, array: &Documents, pins_decoding: bool) -> Self {
        let watched =
            |leaf, revision: u64| Watched { key: [prefix, leaf].concat(), revision: revision.into() };
        let decoding = array.attributes.as_ref().ok().filter(|_| pins_decoding).map(decoding_in);
        let is_apart = decoding.is_some() && array.version == Version::Two;
        Self {
            main: watched(array.main_leaf(), array.revisions[0]),
            document: array.main.only(|name| name != "attributes"),
            decoding,
            attributes: is_apart.then(|| watched(documents::ATTRIBUTES, array.revisions[1])),
        }
    }

    pub fn confirm(&self, store: &Store) -> Result<()> {
        store.review(&mut [&self.main].into_iter().chain(&self.attributes).map(|one| one.key.clone()))?;
        self.main.confirm(store, |now| {
            let now = now.filter(|now| is_same_array(&self.document, now)).ok_or_else(replaced)?;
            let is_inside = self.decoding.is_some() && self.attributes.is_none();
            if is_inside { self.check_decoding(now.get("attributes")?) } else { Ok(()) }
        })?;
        self.attributes.iter().try_for_each(|one| one.confirm(store, |now| self.check_decoding(now)))
    }

    fn check_decoding(&self, attributes: Option<Object>) -> Result<()> {
        let now = decoding_in(&attributes.unwrap_or_default());
        if self.decoding.iter().all(|before| before.agrees_with(&now, &[])) {
            Ok(())
        } else {
            Err(repacked())
        }
    }
}

impl Watched {
    /// Has the document checked, if it may have changed.
    fn confirm(&self, store: &Store, check: impl FnOnce(Option<Object>) -> Result<()>) -> Result<()> {
        let revision = store.revision(&self.key);
        if revision != self.revision.load(Ordering::Relaxed) {
            check(documents::fetch(store, self.key.clone()).wait()?)?;
            self.revision.store(revision, Ordering::Relaxed);
        }
        Ok(())
    }
}
