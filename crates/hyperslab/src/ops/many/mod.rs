//! Many files as one dataset.
//!
//! [`sources`] finds the files. [`arrange`] opens each, reads the coordinates that it is joined
//! [`along`], and so places it on every joined [`axis`]. The files hold no descriptor between reads.
//! An [`array`] is looked up in all of them when it is first asked for, and its [`tiling`] says
//! which file gives which part. What files must agree on is checked when an array is read, so that a
//! difference blocks only the arrays that it touches.

mod along;
mod arrange;
mod array;
mod axis;
mod files;
mod group;
mod index;
mod pattern;
mod sources;
mod tiling;
mod unity;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub(super) use self::along::Along;
use self::arrange::Entrant;
use self::files::{Files, Visitor, array_in};
pub use self::index::index;
use self::sources::Found;
pub use self::sources::is_pattern;
use crate::Result;
use crate::api::{Dataset, Handle, Joining, OpenOptions};
use crate::format::Opened;

/// Opens files for reading as one dataset. See [`OpenOptions::open_many`].
///
/// ```
/// # let files = concat!(env!("CARGO_MANIFEST_DIR"), "/../../sample/t2m_*.nc");
/// let week = hyperslab::open_many([files], None)?;
/// assert_eq!(week.array("t2m")?.shape(), [28, 91, 180]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
///
/// A pattern that matches nothing, files that do not fit together, and those of [`open`](crate::open).
pub fn open_many(
    sources: impl IntoIterator<Item = impl AsRef<Path>>,
    along: Option<&str>,
) -> Result<Dataset> {
    OpenOptions::new().open_many(sources, along)
}

impl OpenOptions {
    /// Opens files of any formats for reading as one dataset. Each source is a path, a URL, a glob,
    /// or `@FILE` for the sources that a file lists. In a glob, `{name}` matches as `*` does, and
    /// becomes a first axis that is labelled with what it matched.
    ///
    /// Each array is joined from the files that hold it, along the dimension `along` or those of
    /// [`Self::along`], in the order of their coordinates. By default that is the one unlimited
    /// dimension, and else the one time coordinate. Where files differ in packing or time units, an
    /// array can only be read [decoded](crate::Array::decoded).
    ///
    /// ```no_run
    /// let runs = hyperslab::OpenOptions::new().open_many(["runs/{member}/*.nc"], None)?;
    /// assert_eq!(runs.array("tas")?.dims()?, ["member", "time", "lat", "lon"]);
    /// # Ok::<(), hyperslab::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If a source matches no file, a file cannot be opened, or files repeat a step. Files that differ
    /// in their grids, and holes in the archive, are errors of the reads that meet them.
    pub fn open_many(
        &self,
        sources: impl IntoIterator<Item = impl AsRef<Path>>,
        along: Option<&str>,
    ) -> Result<Dataset> {
        match along {
            Some(along) => self.clone().along([along]).join(&owned(sources), true),
            None => self.join(&owned(sources), true),
        }
    }

    /// Opens what a user names: as [`Self::open`] does if that is one source and no
    /// [pattern](is_pattern), and else as [`Self::open_many`] does.
    ///
    /// ```no_run
    /// let dataset = hyperslab::OpenOptions::new().open_sources(std::env::args().skip(1))?;
    /// # Ok::<(), hyperslab::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Those of the two.
    pub fn open_sources(&self, sources: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Dataset> {
        match &owned(sources)[..] {
            [only] if !is_pattern(only) && self.joining.exclude.is_empty() => self.open(only),
            [only] if !is_pattern(only) => {
                self.clone().along::<String>([]).join(std::slice::from_ref(only), false)
            }
            several => self.join(several, true),
        }
    }

    fn join(&self, sources: &[PathBuf], guesses_axis: bool) -> Result<Dataset> {
        let (name, found) = sources::expand(self, sources)?;
        let open = |index: usize| self.open_lazily(found[index].name.clone(), found[index].location.clone());
        let files = arranged(&found, &open, self.joining.clone(), guesses_axis);
        let dataset = files.and_then(|files| dataset_of(name.clone(), &files));
        dataset.and_then(|dataset| self.with_stated(dataset)).map_err(|error| error.in_file(&name))
    }
}

/// The dataset with `dimension` as a first axis, if it has a coordinate of that name without axes.
/// So a file can be appended as a glob would join it.
pub(super) fn with_scalar_as_axis(dataset: &Dataset, dimension: &str) -> Result<Option<Dataset>> {
    if !array_in(dataset, dimension)?.is_some_and(|array| array.shape().is_empty()) {
        return Ok(None);
    }
    let entrants = vec![Entrant { labels: Vec::new(), source: String::new() }];
    let joining = Joining { along: vec![dimension.to_owned()], ..Joining::default() };
    let files = Arc::new(Files::arrange(
        entrants,
        &|_| Ok(dataset.clone()),
        Visitor { count: 1, is_remote: false },
        joining,
        false,
    )?);
    let joined = dataset_of(dataset.source_name().to_owned(), &files)?;
    joined.handle.decode_as(&dataset.handle);
    Ok(Some(joined))
}

fn arranged(
    found: &[Found],
    open: &(dyn Fn(usize) -> Result<Dataset> + Sync),
    joining: Joining,
    guesses_axis: bool,
) -> Result<Arc<Files>> {
    let entrants =
        found.iter().map(|file| Entrant { labels: file.matched.labels.clone(), source: file.pinned() });
    Files::arrange(entrants.collect(), open, Visitor::for_files(found), joining, guesses_axis).map(Arc::new)
}

fn dataset_of(name: String, files: &Arc<Files>) -> Result<Dataset> {
    let root = group::open(files, "/")?.ok_or_else(|| error!(Corrupt, "there is no root"))?;
    let opened = Opened { format: files.first().dataset.format(), root, container: files.clone() };
    let mut handle = Handle::for_reading(name, None, opened);
    handle.files = files.list.iter().filter_map(|file| file.dataset.handle.location.clone()).collect();
    let marks = files.list.iter().map(|file| file.dataset.fingerprint());
    handle.fingerprint = marks.collect::<Option<Vec<_>>>().map(|marks| marks.join("\n"));
    handle.sources = files.list.iter().map(|file| file.source.clone()).collect();
    Ok(Dataset::new(handle))
}

fn owned(sources: impl IntoIterator<Item = impl AsRef<Path>>) -> Vec<PathBuf> {
    sources.into_iter().map(|source| source.as_ref().to_owned()).collect()
}

/// Gives `text` to the parser of patterns, and matches what follows its first line against it.
#[cfg(fuzzing)]
pub fn parse_pattern(text: &str) {
    let (text, path) = text.split_once('\n').unwrap_or((text, text));
    _ = pattern::Pattern::parse(text).map(|pattern| (pattern.glob(), pattern.labels_in(path)));
}
