//! Icechunk repositories, to read. One snapshot of a repository is a Zarr 3 store that never changes.
//!
//! A version names a snapshot, which holds the metadata and names manifests. A manifest says where
//! chunks lie: in itself, in `chunks/`, or in another file.
//!
//! Only a chunk that no manifest lists is fill. A file that is named and absent is an error.

mod config;
mod file;
mod id;
mod manifest;
mod schema;
mod snapshot;
mod store;
mod versions;
mod virtual_chunks;

use std::sync::Arc;

use self::snapshot::Snapshot;
use self::store::SnapshotStore;
use self::versions::Versions;
use self::virtual_chunks::VirtualChunks;
use super::{Container, Opened, zarr};
use crate::Result;
use crate::store::{KeyStore, Origin};

/// Opens the version that `origin` asks for, unless the location holds no repository.
pub fn open(origin: &Origin, writable: bool) -> Result<Option<Opened>> {
    let files = origin.location.store()?;
    let Some(versions) = Versions::find(&files)? else { return Ok(None) };
    ensure!(!writable, Unsupported, "an Icechunk repository is read only; change it with Icechunk itself");
    let id = versions.resolve(origin.version.as_deref().unwrap_or(versions::MAIN))?;
    let snapshot = Snapshot::load(&files, id)?;
    let elsewhere = VirtualChunks::new(origin.as_folder(), versions.into_config());
    let store = Arc::new(SnapshotStore::new(files, snapshot, elsewhere));
    let opened = zarr::open(store.clone())?;
    let opened = opened.ok_or_else(|| error!(NotFound, "the snapshot {id} holds no group or array"))?;
    Ok(Some(Opened { container: Arc::new(Repository { snapshot: id.to_string(), store }), ..opened }))
}

struct Repository {
    snapshot: String,
    store: Arc<SnapshotStore>,
}

impl Container for Repository {
    fn version(&self) -> Option<&str> {
        Some(&self.snapshot)
    }

    fn close(&self) -> Result<()> {
        self.store.close();
        Ok(())
    }
}
