//! The JSON documents of one group or array: fetching them, and turning them back into keys.

use super::json::{self, Object};
use super::{Version, prefix_of};
use crate::Result;
use crate::limits::MAX_DOCUMENT_BYTES;
use crate::runtime::Pending;
use crate::store::Store;

pub const NODE: &str = "zarr.json";
pub const ARRAY: &str = ".zarray";
pub const GROUP: &str = ".zgroup";
pub const ATTRIBUTES: &str = ".zattrs";
pub const CONSOLIDATED: &str = ".zmetadata";

#[derive(Clone)]
pub struct Documents {
    pub version: Version,
    pub is_array: bool,
    pub main: Object,
    /// If they are damaged, the values can still be read.
    pub attributes: Result<Object>,
    /// Those of the main document and of version 2's attributes, from before they were fetched.
    pub revisions: [u64; 2],
}

/// Starts to fetch and parse the document at `key`.
pub fn fetch(store: &Store, key: String) -> Pending<Option<Object>> {
    let started = store.get_at_most(&key, MAX_DOCUMENT_BYTES);
    Pending::new(move || {
        let parsed = started.wait().and_then(|bytes| bytes.map(|bytes| json::parse(&bytes)).transpose());
        parsed.map_err(|error| error.at(key))
    })
}

impl Documents {
    pub fn group(version: Version) -> Self {
        let mut main = Object::default().with("zarr_format", version as u8);
        if version == Version::Three {
            main.set("node_type", "group");
        }
        Self::new(version, false, main, Ok(Object::default()))
    }

    pub fn new(version: Version, is_array: bool, main: Object, attributes: Result<Object>) -> Self {
        Self { version, is_array, main, attributes, revisions: [0; 2] }
    }

    /// The last part of the key of the document that makes the node.
    pub fn main_leaf(&self) -> &'static str {
        match (self.version, self.is_array) {
            (Version::Three, _) => NODE,
            (Version::Two, true) => ARRAY,
            (Version::Two, false) => GROUP,
        }
    }

    /// Whether the store still has these at `path`, as far as it can tell without reading them.
    pub fn are_current(&self, store: &Store, path: &str) -> bool {
        let revision = |leaf| store.revision(&(prefix_of(path) + leaf));
        revision(self.main_leaf()) == self.revisions[0]
            && (self.version == Version::Three || revision(ATTRIBUTES) == self.revisions[1])
    }

    /// Fails if the attributes are damaged.
    pub fn intact(self) -> Result<Self> {
        self.attributes.as_ref().map_err(Clone::clone)?;
        Ok(self)
    }

    /// Starts to fetch the documents of one version, all at once.
    pub fn fetch(store: &Store, path: &str, version: Version) -> Pending<Option<Self>> {
        let prefix = prefix_of(path);
        let start = |leaf: &str| fetch(store, format!("{prefix}{leaf}"));
        let revision = |leaf: &str| store.revision(&format!("{prefix}{leaf}"));
        if version == Version::Three {
            let (revisions, main) = ([revision(NODE), 0], start(NODE));
            let parse = move |main| {
                let parsed = Self::version_3(main).map_err(|error| error.at(format_args!("{prefix}{NODE}")));
                Ok(Self { revisions, ..parsed? })
            };
            return Pending::new(move || main.wait()?.map(parse).transpose());
        }
        let [of_array, of_group, of_attributes] = [ARRAY, GROUP, ATTRIBUTES].map(revision);
        let (array, group, attributes) = (start(ARRAY), start(GROUP), start(ATTRIBUTES));
        Pending::new(move || {
            // A bucket that may not be listed refuses the document that is not there.
            let (is_array, main) = match array.wait() {
                Ok(Some(main)) => (true, main),
                other => match (other, group.wait()) {
                    (Err(error), _) if error.kind() != crate::ErrorKind::Permission => return Err(error),
                    (_, Ok(Some(main))) => (false, main),
                    (array, group) => return array.and(group).map(|_| None),
                },
            };
            Ok(Some(Self {
                version,
                is_array,
                main,
                attributes: attributes.wait().map(Option::unwrap_or_default),
                revisions: [if is_array { of_array } else { of_group }, of_attributes],
            }))
        })
    }

    fn version_3(main: Object) -> Result<Self> {
        let format: u64 = main.require("zarr_format")?;
        ensure!(format == 3, Unsupported, "Zarr version {format} is not supported");
        let is_array = match main.require::<String>("node_type")?.as_str() {
            "array" => true,
            "group" => false,
            other => bail!(Unsupported, "the node type {other:?} is not supported"),
        };
        let attributes = main.get("attributes").map(Option::unwrap_or_default);
        Ok(Self::new(Version::Three, is_array, main, attributes))
    }

    /// The last part of each key and its document, with the one that makes the node last.
    pub fn by_leaf(&self) -> Result<Vec<(&'static str, Object)>> {
        let (main, attributes) = (self.main.clone(), self.attributes.clone()?);
        Ok(match self.version {
            Version::Three => vec![(NODE, main.with("attributes", attributes))],
            Version::Two => vec![(ATTRIBUTES, attributes), (self.main_leaf(), main)],
        })
    }

    /// Stores the documents that differ from `old`.
    pub fn put(&self, store: &Store, path: &str, old: Option<&Self>) -> Result<()> {
        let texts = |documents: &Self| -> Result<Vec<_>> {
            Ok(documents.by_leaf()?.into_iter().map(|(leaf, document)| (leaf, document.to_text())).collect())
        };
        let unchanged = old.map(texts).transpose()?.unwrap_or_default();
        let mut changed = texts(self)?.into_iter().filter(|document| !unchanged.contains(document));
        changed.try_for_each(|(leaf, text)| store.put(&(prefix_of(path) + leaf), text.as_bytes()))
    }
}
