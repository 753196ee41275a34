//! Where a conversion writes, so that the target changes only when all has gone well.
//!
//! | Target | Is built | Appears by |
//! |---|---|---|
//! | New, on disk | beside it | one rename |
//! | A file to append to | in a copy beside it | one rename |
//! | New, on S3 | in place, without metadata | its metadata |
//! | A store to append to, or to replace on S3 | below a hidden prefix | moving chunks, then metadata |
//!
//! An append, and any conversion into a bucket, holds a lock from its start, and a second one is refused.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{env, fs};

use serde::{Deserialize, Serialize};

use super::ConvertOptions;
use crate::api::{Dataset, Handle, OpenOptions, name_of};
use crate::format::{self, zarr::target as bucket};
use crate::store::{
    Draft, LocalFile, Location, Lock, Rival, Staging, Stamp, Store, complete_cut_commit, hidden_name,
    is_metadata, is_node, lock_beside, lock_conversion, lock_metadata,
};
use crate::{Error, Result, runtime};

pub struct Target {
    pub dataset: Dataset,
    pub site: Site,
    /// Where the dataset is opened again to be checked.
    place: Location,
    /// Zarr only.
    pub draft: Option<(Arc<Draft>, Store)>,
    /// What only the process that began the conversion has.
    owner: Option<Owner>,
}

/// What another process needs to write to the same target.
#[derive(Clone, Serialize, Deserialize)]
pub struct Site {
    /// The directory that is renamed to the target.
    staged: Option<PathBuf>,
    /// A hidden prefix of the store, for all that is temporary.
    pub hidden: String,
    writes_in_place: bool,
    pub appends: bool,
}

struct Owner {
    location: Location,
    staging: Option<Staging>,
    /// The file that is appended to: its lock, and how it looked.
    original: Option<(Arc<LocalFile>, Option<Stamp>)>,
    /// The directory that is appended to. Chunks that were written to it go with it if it is replaced.
    folder: Option<Stamp>,
    /// They keep other appends out.
    locks: Vec<Lock>,
}

impl Target {
    pub fn begin(source: &Dataset, typed: &Path, options: &ConvertOptions) -> Result<Self> {
        let location = Location::parse(typed, &options.storage)?;
        let name = name_of(typed, &location);
        let begin = || {
            check_apart(source, &location)?;
            let (site, owner) = prepare(&location, &name, options)?;
            if let Some(staged) = site.staged.as_ref().filter(|_| !site.appends) {
                super::structure::copy_user_block(source, staged, options.format_for(&name)?)?;
            }
            let mut target = Self::open(&location, &name, site, options)?;
            target.owner = Some(owner);
            if let (Some((_, store)), true) = (&target.draft, target.is_new_on_s3()) {
                bucket::mark(store)?;
            }
            Ok(target)
        };
        begin().map_err(|error: Error| error.in_file(&name))
    }

    /// The target of a conversion that another process began.
    pub fn join(typed: &Path, site: Site, options: &ConvertOptions) -> Result<Self> {
        let location = Location::parse(typed, &options.storage)?;
        let name = name_of(typed, &location);
        if let Location::Local(path) = &location {
            let is_shared = site.staged.as_ref().unwrap_or(path).is_dir();
            ensure!(
                is_shared,
                NotFound,
                "{name}: this worker does not see the target; use S3 or a shared disk"
            );
        }
        Self::open(&location, &name, site, options).map_err(|error| error.in_file(&name))
    }

    fn open(location: &Location, name: &str, site: Site, options: &ConvertOptions) -> Result<Self> {
        let mut place = site.staged.clone().map_or_else(|| location.clone(), Location::Local);
        let mut draft = None;
        if !matches!(&place, Location::Local(path) if path.is_file()) {
            let prefix = if site.writes_in_place { String::new() } else { format!("{}/new/", site.hidden) };
            let store = place.store()?;
            let keys = Draft::new(store.clone(), prefix, site.appends);
            (place, draft) = (Location::Keys(keys.clone()), Some((keys, store)));
        }
        let opened = match site.appends {
            true => format::open(OpenOptions::new().origin(place.clone())?, true)?,
            false => format::create(&place, options.format_for(name)?, false)?,
        };
        let handle = Handle::for_reading(name.to_owned(), None, opened).writable(!site.appends, None);
        Ok(Self { dataset: Dataset::new(handle), site, place, draft, owner: None })
    }

    /// Where spills go. The system's own directory is often small, or in memory.
    pub fn spill_folder(&self) -> PathBuf {
        match self.owner.as_ref().map(|owner| (&owner.location, &self.site.staged)) {
            Some((_, Some(staged))) => staged.parent().unwrap_or(staged).to_owned(),
            Some((Location::Local(store), None)) => store.clone(),
            _ => env::temp_dir(),
        }
    }

    /// Closes the dataset, and gives what was written, as a reader will find it.
    pub fn reopen(&self) -> Result<Dataset> {
        self.dataset.close()?;
        if let Some((draft, _)) = &self.draft {
            draft.seal();
        }
        let options = OpenOptions::new();
        options.open_origin(self.dataset.source_name().to_owned(), options.origin(self.place.clone())?)
    }

    pub fn publish(&mut self) -> Result<()> {
        self.dataset.close()?;
        runtime::check_interrupt()?;
        // Half a commit is worse than either end of it.
        let name = self.dataset.source_name().to_owned();
        runtime::winding_up(|| self.commit()).map_err(|error| error.in_file(&name))
    }

    fn commit(&mut self) -> Result<()> {
        let owner =
            self.owner.as_ref().ok_or_else(|| error!(Invalid, "only its starter ends a conversion"))?;
        if let (Some((_, stamp)), Location::Local(path)) = (&owner.original, &owner.location) {
            ensure!(Stamp::at(path) == *stamp, Changed, "another program has changed it meanwhile");
        }
        if let (Some(folder), Location::Local(path)) = (owner.folder, &owner.location) {
            let is_same = Stamp::at(path).is_some_and(|now| now.is_same_file(folder));
            ensure!(is_same, Changed, "another program has replaced it meanwhile");
        }
        if let Some((draft, store)) = &self.draft {
            if self.site.appends {
                let _lock = lock_metadata(store)?;
                draft.check_unchanged().and_then(|()| draft.commit())?;
            } else if self.site.writes_in_place {
                draft.commit()?;
            } else {
                bucket::mark(store)?;
                let replaced = bucket::erase(store, Some(&self.site.hidden)).and_then(|()| draft.commit());
                replaced.map_err(|error| {
                    error.at("the old store may be gone, and the new one is not in place")
                })?;
            }
            // From here on, nothing may take the result away again.
            let owner = self.owner.take();
            let tidied = store.remove_below(&self.site.hidden).and_then(|()| match store.is_remote() {
                true => bucket::release(store),
                false => Ok(()),
            });
            tidied.map_err(|error| error.at("it is complete, but temporary objects are left in it"))?;
            return owner.map_or(Ok(()), Owner::publish);
        }
        self.owner.take().map_or(Ok(()), Owner::publish)
    }

    /// Removes the files that a killed worker was writing.
    pub fn sweep(&self) -> Result<()> {
        self.site.staged.as_deref().map_or(Ok(()), crate::store::remove_temporaries)
    }

    fn is_new_on_s3(&self) -> bool {
        self.site.writes_in_place && self.site.staged.is_none()
    }
}

impl Owner {
    /// The locks are held until it is done.
    fn publish(mut self) -> Result<()> {
        self.staging.take().map_or(Ok(()), Staging::publish)
    }
}

impl Drop for Target {
    fn drop(&mut self) {
        runtime::winding_up(|| {
            _ = self.dataset.discard();
            let (Some((_, used)), Some(Owner { location, staging: None, .. })) = (&self.draft, &self.owner)
            else {
                return;
            };
            // A store whose upload has failed does nothing more.
            _ = used.settle();
            _ = location.store().and_then(|store| match self.is_new_on_s3() {
                true => bucket::erase(&store, None).and_then(|()| bucket::release(&store)),
                false => store.remove_below(&self.site.hidden),
            });
        });
    }
}

fn prepare(location: &Location, name: &str, options: &ConvertOptions) -> Result<(Site, Owner)> {
    let hidden = hidden_name(&format!("{:016x}", fastrand::u64(..)));
    let mut site = Site { staged: None, hidden, writes_in_place: false, appends: false };
    let mut owner =
        Owner { location: location.clone(), staging: None, original: None, folder: None, locks: Vec::new() };
    let may_append = options.append.is_some();
    ensure!(!(may_append && options.overwrite), Invalid, "it cannot be both appended to and overwritten");
    if let Location::Local(path) = location
        && may_append
        && !path.is_dir()
    {
        owner.locks.push(lock_beside(path, Rival::Refuse)?);
    }
    match location {
        Location::Local(path) if may_append && path.is_dir() => {
            // The consolidated metadata of the store around it would go on giving the old shapes.
            let is_inner = is_node(&path.join(".."));
            ensure!(!is_inner, Unsupported, "it is a group inside a store; append to the whole store");
            owner.locks.push(lock_conversion(&location.store()?)?);
            (site.appends, owner.folder) = (true, Stamp::at(path));
        }
        Location::Local(path) if may_append && path.exists() => {
            let (original, stamp) = (LocalFile::open(path, true)?, Stamp::at(path));
            original.lock_as_hdf5(false)?;
            let staging = Staging::begin(path, false, true)?;
            fs::copy(path, staging.path())?;
            (site.appends, owner.original, owner.staging) = (true, Some((original, stamp)), Some(staging));
        }
        Location::Local(path) => {
            owner.staging =
                Some(Staging::begin(path, options.format_for(name)?.is_zarr(), options.overwrite)?);
            site.writes_in_place = true;
        }
        _ => {
            let store = location.store()?;
            site.appends =
                may_append && store.list("")?.iter().flatten().any(|entry| is_metadata(&entry.name));
            if site.appends {
                owner.locks.push(lock_conversion(&store)?);
            } else {
                let format = options.format_for(name)?;
                ensure!(
                    format.is_zarr(),
                    Unsupported,
                    "only Zarr is written to a URL; write {format} to a local file"
                );
                let (is_empty, lock) = bucket::lock_to_replace(&store, options.overwrite)?;
                site.writes_in_place = is_empty;
                owner.locks.push(lock);
            }
        }
    }
    if site.appends && owner.staging.is_none() {
        complete_cut_commit(&location.store()?)?;
    }
    site.staged = owner.staging.as_ref().map(Staging::path);
    Ok((site, owner))
}

/// Refuses a target that is a source, lies inside one, or holds one.
fn check_apart(source: &Dataset, target: &Location) -> Result<()> {
    let real = |path: &Path| {
        let in_parent = || Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?));
        let is_local = path.is_absolute();
        is_local
            .then(|| path.canonicalize().ok().or_else(in_parent))
            .flatten()
            .unwrap_or_else(|| path.to_owned())
    };
    let target = real(target.name().as_ref());
    for file in source.location().into_iter().chain(source.files().iter().map(String::as_str)) {
        let real = real(file.as_ref());
        ensure!(real != target, Invalid, "the target is also a source");
        let is_nested = target.starts_with(&real) || real.starts_with(&target);
        ensure!(!is_nested, Invalid, "the target and the source {file} lie one inside the other");
    }
    Ok(())
}
