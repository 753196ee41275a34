//! Zarr 2 and 3, over any store of keys. An array is its documents and a rule for the keys of its
//! chunks; a chunk whose key is absent is fill.

pub mod attributes;
mod chain;
mod changes;
mod chunks;
mod codecs;
mod consolidated;
mod copies;
pub mod documents;
mod dtype;
mod fill;
mod freshness;
mod hierarchy;
pub mod json;
mod metadata;
mod new_array;
mod nodes;
mod rearrange;
mod sweep;
pub mod target;

use std::path::Path;
use std::sync::Arc;

use changes::Session;
pub use chunks::KeyEncoding;
use documents::Documents;
use hierarchy::{Hierarchy, Mode, State};
pub use new_array::Version2Array;

use super::Opened;
use crate::model::Format;
use crate::store::{Location, Origin, Store, TEMPORARY_PREFIX, complete_cut_commit, is_metadata, is_node};
use crate::{ErrorKind, Result};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Version {
    Two = 2,
    Three = 3,
}

/// Opens a folder as something other than Zarr, if it is that.
type Otherwise<'a> = dyn Fn() -> Result<Option<Opened>> + 'a;

/// Opens the keys below a directory or a URL, unless they hold no group or array. Where the top has
/// no metadata, `otherwise` gets its turn before the folders are searched, which can take long.
pub fn open_origin(origin: &Origin, writable: bool, otherwise: &Otherwise) -> Result<Option<Opened>> {
    let open_at = |store, path: &str, mode| open_at(store, path, mode, origin.lazy, otherwise);
    match &origin.location {
        Location::Local(path) if writable => {
            let (outermost, inner) = enclosing_store(&path.canonicalize()?);
            open_at(outermost.store()?, &inner, Mode::Update)
        }
        Location::Keys(draft) if writable => open_at(draft.clone(), "", Mode::Draft),
        location => open_at(location.store()?, "", if writable { Mode::Update } else { Mode::Read }),
    }
}

/// Opens a store for reading, unless it holds no group or array.
pub fn open(store: Store) -> Result<Option<Opened>> {
    open_at(store, "", Mode::Read, false, &|| Ok(None))
}

/// The outermost group around `folder`, and the path from there. Its consolidated copy has to
/// follow changes too.
fn enclosing_store(folder: &Path) -> (Location, String) {
    let inner_path = |above: &Path| {
        let names: Option<Vec<_>> =
            folder.strip_prefix(above).ok()?.iter().map(|name| name.to_str()).collect();
        Some((Location::Local(above.to_owned()), names?.join("/")))
    };
    let outermost = folder.ancestors().skip(1).take_while(|above| is_node(above)).last();
    outermost.and_then(inner_path).unwrap_or_else(|| (Location::Local(folder.to_owned()), String::new()))
}

/// `is_part` says that it is one of many stores or files which are read as one.
fn open_at(
    store: Store,
    path: &str,
    mode: Mode,
    is_part: bool,
    otherwise: &Otherwise,
) -> Result<Option<Opened>> {
    if mode == Mode::Update {
        complete_cut_commit(&store)?;
    }
    let documents = hierarchy::fetch_either(&store, path);
    // A bucket that may not be listed refuses the documents that are not there.
    let is_bare =
        documents.as_ref().map_or_else(|error| error.kind() == ErrorKind::Permission, Option::is_none);
    if is_bare && let Some(other) = otherwise()? {
        return Ok(Some(other));
    }
    let documents = documents?;
    let version = match &documents {
        Some(documents) => Some(documents.version),
        None => hierarchy::search_below(&store, path)?,
    };
    let Some(version) = version else { return Ok(None) };
    let hierarchy = Hierarchy::new(store, version, mode, is_part);
    let root =
        documents.map_or_else(|| Ok(hierarchy.implicit_group()), |found| hierarchy.state_of(path, found))?;
    Ok(Some(opened(hierarchy, path, root, false)))
}

/// Starts a store. A local `location` is an empty directory.
pub fn create(location: &Location, format: Format, overwrite: bool) -> Result<Opened> {
    let store = location.store()?;
    let owns_prefix = matches!(location, Location::Remote(_));
    if owns_prefix {
        target::claim(&store, overwrite)?;
    }
    let version = if format == Format::Zarr2 { Version::Two } else { Version::Three };
    let hierarchy = Hierarchy::new(store, version, Mode::Create, false);
    let root = hierarchy.state_of("", Documents::group(version))?;
    Ok(opened(hierarchy, "", root, owns_prefix))
}

fn opened(hierarchy: Hierarchy, path: &str, root: State, owns_prefix: bool) -> Opened {
    let format = if hierarchy.version == Version::Two { Format::Zarr2 } else { Format::Zarr3 };
    let hierarchy = Arc::new(hierarchy);
    let root = nodes::node(&hierarchy, hierarchy.remember(path, root));
    Opened { format, root, container: Arc::new(Session::new(hierarchy, owns_prefix)) }
}

/// What the keys of the node at `path` start with.
pub fn prefix_of(path: &str) -> String {
    if path.is_empty() { String::new() } else { [path, "/"].concat() }
}

fn join(path: &str, name: &str) -> String {
    if path.is_empty() || name.is_empty() { [path, name].concat() } else { [path, "/", name].concat() }
}

/// Whether `name` can be one step down in a store.
fn is_plain_name(name: &str) -> bool {
    !matches!(name, "" | "." | "..") && !name.contains('\0')
}

/// Fails unless a new group or array may have this name.
pub fn check_name(name: &str, version: Version) -> Result<()> {
    /// What xarray calls an array without a name, in Zarr 3 too.
    const XARRAY_NAMELESS: &str = "__xarray_dataarray_variable__";
    let is_reserved = is_metadata(name)
        || name.starts_with(TEMPORARY_PREFIX)
        || version == Version::Three && name.starts_with("__") && name != XARRAY_NAMELESS;
    // Other libraries read a backslash as a slash.
    let is_forbidden = is_reserved || name.contains(['\\', '/']) || name.bytes().all(|byte| byte == b'.');
    ensure!(!is_forbidden, Invalid, "{name:?} cannot be a name in Zarr {}", version as u8);
    Ok(())
}
