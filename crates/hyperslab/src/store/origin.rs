//! Where a dataset was opened from, and so which other files it may name.
//!
//! A file does not choose what else is opened. Links, virtual sources, external storage and
//! references stay below the directory, or on the host or bucket, of the file that the user opened,
//! unless the user trusts more. A remote file never names a local one.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use super::growing::Growing;
use super::lazy_file::LazyFile;
use super::location::scheme_of;
use super::read_ahead::ReadAhead;
use super::remote::StorageOptions;
use super::{LocalFile, Location, Precondition, Source};
use crate::Result;

#[derive(Clone)]
pub struct Origin {
    pub location: Location,
    /// Hold no descriptor and no lock between reads, because there may be thousands of such files.
    pub lazy: bool,
    /// Another program is writing the file, and its readers take no lock.
    pub live: bool,
    /// Tells this file from the others of a dataset. That which the user opened has 0.
    pub number: u64,
    /// The branch, tag or snapshot that the user asked for.
    pub version: Option<String>,
    trust: Arc<Trust>,
}

struct Trust {
    /// What the user opened.
    opened: Location,
    /// Directories and URL prefixes that the user added.
    added: Vec<Location>,
    storage: StorageOptions,
}

impl Origin {
    pub fn new(location: Location, trusted: Vec<Location>, storage: StorageOptions) -> Self {
        let trust = Arc::new(Trust { opened: location.clone(), added: trusted, storage });
        Self { location, lazy: false, live: false, number: 0, version: None, trust }
    }

    /// Opens the location as one file, to read. The second value is there if it is a local file
    /// that stays open, so that it can be locked.
    pub fn open(&self) -> Result<(Source, Option<Arc<LocalFile>>)> {
        Ok(match &self.location {
            Location::Local(path) if self.live => (Growing::source(path)?, None),
            Location::Local(path) if self.lazy => {
                (ReadAhead::source(Arc::new(LazyFile::new(path.clone()))), None)
            }
            Location::Local(path) => {
                let file = LocalFile::open(path, false)?;
                (ReadAhead::source(file.clone()), Some(file))
            }
            Location::Remote(remote) => (remote.source(), None),
            Location::Held(source) => (source.clone(), None),
            Location::Keys(_) => bail!(Unsupported, "a store is not a file"),
        })
    }

    /// Opens a file that another one holds byte ranges of. It must exist, and meet `precondition`.
    /// A remote one is checked by its first answer, which costs no request.
    pub fn open_if(&self, precondition: Option<&Precondition>) -> Result<Source> {
        if let Location::Remote(remote) = &self.location {
            return Ok(remote.source_if(precondition.cloned()));
        }
        let source = self.open()?.0;
        let checked = source.len().and_then(|_| match (&self.location, precondition) {
            (Location::Local(path), Some(precondition)) => precondition.check_file(&path.metadata()?),
            _ => Ok(()),
        });
        checked.map_err(|error| error.at(source.name()))?;
        Ok(source)
    }

    /// The origin of a dataset that is a folder. It may name what lies in it, not what lies beside it.
    pub fn as_folder(&self) -> Self {
        let Location::Local(folder) = &self.location else { return self.clone() };
        let Trust { added, storage, .. } = &*self.trust;
        Self::new(Location::Local(folder.join("any")), added.clone(), storage.clone())
    }

    /// The origin of a file that this one names, by a path relative to its own directory, an
    /// absolute path or a URL. One that is not trusted is a `Permission` error.
    pub fn resolve(&self, name: &str) -> Result<Self> {
        ensure!(!cfg!(fuzzing), Permission, "a fuzzer's input opens no other file or URL");
        let location = match &self.location {
            _ if scheme_of(name).is_some() => self.trust.parse(name)?,
            Location::Local(path) => Location::Local(beside(path, name)),
            Location::Remote(remote) => Location::Remote(remote.sibling(name)?),
            Location::Held(_) | Location::Keys(_) => Location::parse(name.as_ref(), &self.trust.storage)?,
        };
        let turns_local = matches!((&self.location, &location), (Location::Remote(_), Location::Local(_)));
        ensure!(!turns_local, Permission, "a remote file may not name the local file {name}");
        ensure!(
            self.trust.covers(&location),
            Permission,
            "it names {}, which lies outside its own directory or host; to allow that, open it with `trust`",
            location.name()
        );
        let number = self.trust.number_of(&location);
        Ok(Self { number, location, lazy: true, live: self.live, version: None, trust: self.trust.clone() })
    }
}

impl Trust {
    /// A URL that a file names. A token that was given for one host goes to no other.
    fn parse(&self, url: &str) -> Result<Location> {
        match (&self.opened, Location::parse(url.as_ref(), &self.storage)?) {
            (Location::Remote(opened), Location::Remote(_)) => {
                opened.link(url, &self.storage).map(Location::Remote)
            }
            (_, location) => Ok(location),
        }
    }

    fn number_of(&self, location: &Location) -> u64 {
        let hash = |location: &Location| {
            let name = match location {
                Location::Local(path) => path.canonicalize().unwrap_or_else(|_| path.clone()),
                other => other.name().into(),
            };
            BuildHasherDefault::<DefaultHasher>::new().hash_one(name)
        };
        hash(location) ^ hash(&self.opened)
    }

    fn covers(&self, location: &Location) -> bool {
        let by_default = match (&self.opened, location) {
            (Location::Local(opened), Location::Local(path)) => {
                opened.parent().is_some_and(|folder| is_below(path, folder))
            }
            (Location::Remote(opened), Location::Remote(remote)) => remote.has_origin_of(opened),
            _ => false,
        };
        by_default
            || self.added.iter().any(|added| match (added, location) {
                (Location::Local(folder), Location::Local(path)) => is_below(path, folder),
                (Location::Remote(prefix), Location::Remote(remote)) => remote.is_below(prefix),
                _ => false,
            })
    }
}

/// As libhdf5 does, looks beside a symbolic link first, and then beside the file that it leads to.
fn beside(file: &Path, name: &str) -> PathBuf {
    let near = |file: &Path| file.parent().unwrap_or(file).join(name);
    let behind_link = || Some(near(&file.canonicalize().ok()?)).filter(|there| there.exists());
    if near(file).exists() { near(file) } else { behind_link().unwrap_or_else(|| near(file)) }
}

fn is_below(path: &Path, folder: &Path) -> bool {
    real_path(path).starts_with(real_path(folder))
}

/// Follows links and `..` as far as the path exists, and takes the rest as written.
fn real_path(path: &Path) -> PathBuf {
    let mut real = PathBuf::new();
    for part in path.components() {
        real.push(part);
        match real.canonicalize() {
            Ok(resolved) => real = resolved,
            Err(_) if part == Component::ParentDir => _ = real.pop() && real.pop(),
            Err(_) => {}
        }
    }
    real
}
