//! Saves a join as a CF aggregation: a small netCDF-4 file that holds the coordinates, and says for
//! every other array which file gives each part of it.

mod builder;
mod draft;
mod record;
mod remembered;

use std::path::{Component, Path, PathBuf};

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};

use self::builder::Builder;
use self::record::{RECORD, Recorder};
use self::remembered::OldIndex;
use super::sources::{self, Found};
use super::{arranged, dataset_of, owned};
use crate::api::{Dataset, Group, Handle, OpenOptions, name_of};
use crate::cf::attributes;
use crate::model::{Attributes, Format};
use crate::store::Location;
use crate::{ConvertOptions, Result};

/// What would change the meaning of a relative URI. Other readers take spaces only as they are.
const ESCAPED: &AsciiSet = &CONTROLS.add(b'%').add(b'#').add(b'?').add(b':');

/// Saves a join. See [`OpenOptions::index`].
///
/// ```no_run
/// hyperslab::index(["daily/*.nc"], "all.nc")?;
/// let t2m = hyperslab::open("all.nc")?.array("t2m")?;
/// # Ok::<(), hyperslab::Error>(())
/// ```
///
/// # Errors
///
/// Those of [`OpenOptions::index`].
pub fn index(sources: impl IntoIterator<Item = impl AsRef<Path>>, target: impl AsRef<Path>) -> Result<()> {
    OpenOptions::new().index(sources, target)
}

impl OpenOptions {
    /// Saves what [`Self::open_many`] makes of the sources as a CF aggregation, which [`Self::open`]
    /// reads without opening any of them. Local files are named relative to the target. An index that
    /// is there already is replaced, and of its files only those that have changed are read again.
    ///
    /// ```no_run
    /// hyperslab::OpenOptions::new().exclude(["base_time"]).index(["daily/*.nc"], "all.nc")?;
    /// # Ok::<(), hyperslab::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the files do not join or leave a hole, or the target is a URL or a file that is no index.
    pub fn index(
        &self,
        sources: impl IntoIterator<Item = impl AsRef<Path>>,
        target: impl AsRef<Path>,
    ) -> Result<()> {
        let (target, location) = (target.as_ref(), self.locate(target.as_ref())?);
        let naming = |error: crate::Error| error.in_file(&name_of(target, &location));
        let Location::Local(path) = &location else {
            return Err(naming(error!(Unsupported, "an index is written to a local file")));
        };
        let old = OldIndex::open(self, path).map_err(naming)?;
        let folder = path.parent().unwrap_or(path).canonicalize().map_err(|cause| naming(cause.into()))?;
        let (name, mut found) = sources::expand(self, &owned(sources))?;
        // A glob may match the index that it made before.
        let own_uri = uri_of(&location, &folder).map_err(naming)?;
        let uris = found.iter().map(|file| uri_of(&file.location, &folder)).collect::<Result<Vec<_>>>()?;
        let mut is_other = uris.iter().map(|uri| *uri != own_uri);
        found.retain(|_| is_other.next() == Some(true));
        let uris: Vec<String> = uris.into_iter().filter(|uri| *uri != own_uri).collect();
        if found.is_empty() {
            return Err(naming(error!(Invalid, "the target is also the only source")));
        }
        let saved = save(self, &name, &found, uris, old.as_ref(), target);
        saved.map_err(|error| error.in_file(&name))?;
        note_if_untrusted(self, &location, &found, &folder)
    }
}

fn save(
    options: &OpenOptions,
    name: &str,
    found: &[Found],
    uris: Vec<String>,
    old: Option<&OldIndex>,
    target: &Path,
) -> Result<()> {
    let recorder = Recorder::new(options, found, uris)?;
    let open = |number: usize| {
        let Found { name, location, .. } = &found[number];
        let remembered =
            old.and_then(|old| old.remembered(name, recorder.uri(number), recorder.stamp(number)?));
        remembered.map_or_else(|| options.open_lazily(name.clone(), location.clone()), Ok)
    };
    let mut joining = options.joining.clone();
    if joining.along.is_empty() {
        joining.along = old.map(OldIndex::along).unwrap_or_default();
    }
    let files = arranged(found, &open, joining, true)?;
    let whole = options.with_stated(dataset_of(name.to_owned(), &files)?)?;
    let mut builder = Builder::new(&files, &whole, recorder);
    let mut root = builder.group(0, Group::clone(&files.first().dataset), &[])?;
    root.attributes.set("Conventions", conventions(&root.attributes).as_str().into());
    let Builder { recorder, copied_dims, .. } = builder;
    let mut record = Some(recorder.to_json(&files)?);
    let mut root = root.finished(&copied_dims, &mut record)?;
    // With no array to point to, this is all that marks the file as an index.
    record.into_iter().for_each(|record| root.attributes.set(RECORD, record.as_str().into()));

    let index = Dataset::new(Handle::for_reading(name.to_owned(), None, root.opened(whole.format())));
    index.handle.decode_as(&whole.handle);
    // Each file may have made a chunk of its one time.
    let joined = files.axes.iter().map(|axis| &axis.name).filter(|name| copied_dims.contains(*name));
    let writing = ConvertOptions::new().format(Format::Netcdf4).chunks(joined.map(|name| (name, -1)));
    writing.overwrite(old.is_some()).start(&index, target)?.run(|_, _| ())
}

/// A URL, or a path from `folder`, which has no links in it.
fn uri_of(location: &Location, folder: &Path) -> Result<String> {
    let Location::Local(path) = location else {
        let url = location.name();
        let has_query = url.starts_with("http") && url.contains('?');
        ensure!(
            !has_query,
            Invalid,
            "{url}: an index would have to hold the URL's query, which may be a secret"
        );
        return Ok(url);
    };
    let parent = path.parent().and_then(|parent| parent.canonicalize().ok());
    let real = parent.zip(path.file_name()).map_or_else(|| path.clone(), |(parent, name)| parent.join(name));
    let shared = real.components().zip(folder.components()).take_while(|(a, b)| a == b).count();
    let up = folder.components().skip(shared).map(|_| Component::ParentDir);
    let relative: PathBuf = up.chain(real.components().skip(shared)).collect();
    let text = relative
        .to_str()
        .ok_or_else(|| error!(Invalid, "{}: an index holds only names in UTF-8", path.display()))?;
    Ok(utf8_percent_encode(&text.replace(std::path::MAIN_SEPARATOR, "/"), ESCAPED).to_string())
}

fn note_if_untrusted(options: &OpenOptions, index: &Location, found: &[Found], folder: &Path) -> Result<()> {
    let is_outside = |file: &&Found| match &file.location {
        Location::Local(path) => path.canonicalize().is_ok_and(|real| !real.starts_with(folder)),
        _ => true,
    };
    if let Some(file) = found.iter().find(is_outside)
        && options.origin(index.clone())?.resolve(&file.location.name()).is_err()
    {
        note!(file.name, "it lies outside the index's directory, so the index must be opened with `trust`");
    }
    Ok(())
}

/// Aggregations came with version 1.13 of CF.
fn conventions(attributes: &Attributes) -> String {
    let stated = attributes::text(attributes, "Conventions").unwrap_or_default();
    let separator = if stated.contains(',') { ", " } else { " " };
    let others = stated
        .split(&separator[..1])
        .map(str::trim)
        .filter(|word| !word.is_empty() && !word.starts_with("CF"));
    ["CF-1.13"].into_iter().chain(others).collect::<Vec<_>>().join(separator)
}
