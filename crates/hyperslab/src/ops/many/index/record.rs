//! What an index notes of each file, so that making it again need not read those that are unchanged.

use std::collections::{BTreeMap, HashSet};
use std::time::UNIX_EPOCH;

use indexmap::IndexSet;
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::api::OpenOptions;
use crate::ops::many::array::Combined;
use crate::ops::many::axis::{JoinedAxis, Nature};
use crate::ops::many::files::{Files, Visitor};
use crate::ops::many::sources::Found;
use crate::runtime::lock;
use crate::store::Location;

/// The attribute that holds a [`Record`] as JSON.
pub const RECORD: &str = "hyperslab_files";

#[derive(Default, Serialize, Deserialize)]
pub struct Record {
    /// The options of the join. Under others, every file is read again.
    pub options: String,
    /// The joined dimension if it has no coordinate, since the index cannot then keep it unlimited.
    pub along: Vec<String>,
    /// The axes that no file has.
    pub new_axes: Vec<String>,
    /// Each set of arrays that some file holds.
    pub kinds: Vec<Vec<String>>,
    /// By URI.
    pub files: BTreeMap<String, Recorded>,
}

#[derive(Serialize, Deserialize)]
pub struct Recorded {
    /// Tells one version of the file from the next.
    pub stamp: String,
    pub kind: usize,
    /// Where it starts and ends on each axis that it has a place on.
    pub spans: BTreeMap<String, (u64, u64)>,
}

/// Gathers a [`Record`]. Files go by their numbers as they were found.
pub struct Recorder {
    options: String,
    uris: Vec<String>,
    /// Taken before any file is read, so that a change meanwhile shows the next time.
    stamps: Vec<Option<String>>,
    /// The path of each array, and the files that hold it, by their numbers in the join.
    arrays: Vec<(String, Vec<usize>)>,
    /// The files of which the index does not hold all that counts.
    passed_over: HashSet<usize>,
}

impl Recorder {
    pub fn new(options: &OpenOptions, found: &[Found], uris: Vec<String>) -> Result<Self> {
        let stamps =
            Visitor::for_files(found).map(found.len(), |number| Ok(stamp_of(&found[number].location)))?;
        Ok(Self {
            options: options.as_they_join(),
            uris,
            stamps,
            arrays: Vec::new(),
            passed_over: HashSet::new(),
        })
    }

    pub fn uri(&self, number: usize) -> &str {
        &self.uris[number]
    }

    pub fn stamp(&self, number: usize) -> Option<&str> {
        self.stamps[number].as_deref()
    }

    pub fn add(&mut self, path: &str, array: &Combined) -> Result<()> {
        if let Combined::Joined(joined) = array {
            self.passed_over.extend(&joined.tiling.passed_over);
        }
        self.arrays.push((path.to_owned(), array.holders()?));
        Ok(())
    }

    /// Files are left out where one span an axis does not say where their arrays lie.
    pub fn to_json(&self, files: &Files) -> Result<String> {
        let names = |is_wanted: fn(&JoinedAxis) -> bool| {
            files.axes.iter().filter(|axis| is_wanted(axis)).map(|axis| axis.name.clone()).collect()
        };
        let mut record = Record {
            options: self.options.clone(),
            along: names(|axis| !axis.is_named() && axis.coordinate.is_none()),
            new_axes: names(JoinedAxis::is_new),
            ..Record::default()
        };
        let is_plain = lock(&files.inner_axes).is_empty()
            && files.axes.iter().all(|axis| axis.nature != Nature::Undefined);
        let mut held = vec![Vec::new(); files.list.len()];
        for (path, holders) in &self.arrays {
            holders.iter().for_each(|&file| held[file].push(path));
        }
        let mut kinds = IndexSet::new();
        for (index, (file, held)) in files.list.iter().zip(held).enumerate() {
            let runs = || files.axes.iter().map(|axis| (&axis.name, &axis.placement.runs[index][..]));
            let is_whole = runs().all(|(_, runs)| runs.len() <= 1) && !self.passed_over.contains(&index);
            let spans: BTreeMap<_, _> = runs()
                .filter_map(|(name, runs)| {
                    runs.first().map(|run| (name.clone(), (run.start, run.range().end)))
                })
                .collect();
            // A file without steps cannot be told from one without the dimension.
            let has_place = spans.len() == files.axes.len();
            if let Some(stamp) = self.stamp(file.number).filter(|_| is_plain && is_whole && has_place) {
                let recorded = Recorded { stamp: stamp.to_owned(), kind: kinds.insert_full(held).0, spans };
                record.files.insert(self.uri(file.number).to_owned(), recorded);
            }
        }
        record.kinds = kinds.into_iter().map(|paths| paths.into_iter().cloned().collect()).collect();
        serde_json::to_string(&record).map_err(|cause| error!(Invalid, "{cause}"))
    }
}

/// It stays the same when an archive is moved. A store has none, since any of its keys may change.
fn stamp_of(location: &Location) -> Option<String> {
    match location {
        Location::Local(path) => {
            let metadata = path.metadata().ok().filter(|metadata| metadata.is_file())?;
            let modified = metadata.modified().ok()?.duration_since(UNIX_EPOCH).ok()?;
            Some(format!("{} {}", metadata.len(), modified.as_nanos()))
        }
        Location::Remote(remote) => remote.version_mark().ok()?,
        _ => None,
    }
}
