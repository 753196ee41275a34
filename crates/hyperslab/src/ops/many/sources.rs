//! From paths, URLs and globs to the files that they name.

use std::path::{Path, PathBuf};

use crate::Result;
use crate::api::{OpenOptions, name_of};
use crate::store::Location;

/// A file, and what messages call it.
pub type Named = (String, Location);

/// What messages call the whole, and its files.
pub fn expand(
    options: &OpenOptions,
    sources: impl IntoIterator<Item = impl AsRef<Path>>,
) -> Result<(String, Vec<Named>)> {
    let (mut names, mut files) = (Vec::new(), Vec::new());
    for source in sources {
        let location = options.locate(source.as_ref())?;
        let name = name_of(source.as_ref(), &location);
        let mut found = matches(options, source.as_ref(), location).map_err(|error| error.in_file(&name))?;
        if found.is_empty() {
            return Err(error!(NotFound, "no file matches").in_file(&name));
        }
        found.sort_by_cached_key(|(name, _)| counting_order(name));
        files.append(&mut found);
        names.push(name);
    }
    match &names[..] {
        [] => bail!(Invalid, "the list of files is empty"),
        [only] => Ok((only.clone(), files)),
        [first, rest @ ..] => Ok((format!("{first} and {} more", rest.len()), files)),
    }
}

/// A file whose own name looks like a glob is taken as itself.
fn matches(options: &OpenOptions, typed: &Path, location: Location) -> Result<Vec<Named>> {
    let has_wildcards = typed.to_string_lossy().contains(['*', '?', '[']);
    match &location {
        Location::Remote(remote) if has_wildcards => {
            Ok(remote.glob()?.into_iter().map(|remote| (remote.name(), Location::Remote(remote))).collect())
        }
        Location::Local(path) if has_wildcards && !path.exists() => {
            let pattern = if typed.starts_with("file:") { path } else { typed };
            local_matches(pattern)?
                .iter()
                .map(|path| Ok((path.display().to_string(), options.locate(path)?)))
                .collect()
        }
        _ => Ok(vec![(name_of(typed, &location), location)]),
    }
}

/// As in a shell, hidden files are left out: `._day1.nc` is no netCDF file.
fn local_matches(pattern: &Path) -> Result<Vec<PathBuf>> {
    let pattern = pattern.to_str().ok_or_else(|| error!(Invalid, "a glob must be UTF-8"))?;
    let is_hidden =
        |path: &Path| path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    let paths = glob::glob(pattern).map_err(|cause| error!(Invalid, "the glob is not valid: {cause}"))?;
    let mut paths: Vec<_> = paths.collect::<Result<_, _>>().map_err(|cause| error!(Io, "{cause}"))?;
    paths.retain(|path| !is_hidden(path) || is_hidden(pattern.as_ref()));
    Ok(paths)
}

/// Sorts `day2` before `day10`.
fn counting_order(name: &str) -> Vec<u8> {
    let mut key = Vec::with_capacity(name.len());
    for run in name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()) {
        if run[0].is_ascii_digit() {
            key.resize(key.len() + 20usize.saturating_sub(run.len()), b'0');
        }
        key.extend_from_slice(run);
    }
    key
}
