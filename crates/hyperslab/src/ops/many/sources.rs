//! From paths, URLs, patterns and lists to the files that they name.

use std::fs;
use std::path::{Component, Path, PathBuf};

use super::pattern::{self, Match, Pattern};
use crate::Result;
use crate::api::{OpenOptions, name_of};
use crate::store::Location;

/// A file that was named or found.
pub struct Found {
    /// What messages call it.
    pub name: String,
    pub location: Location,
    /// What the named parts of its pattern matched.
    pub matched: Match,
}

/// Whether a source stands for any number of files: a glob, a pattern with named parts, or `@FILE`,
/// which lists sources. A path that exists as it is typed never does, and HTTP cannot be listed.
///
/// ```
/// assert!(hyperslab::is_pattern("runs/{member}/*.nc"));
/// assert!(!hyperslab::is_pattern("https://example.org/a.nc?version=2"));
/// ```
pub fn is_pattern(source: impl AsRef<Path>) -> bool {
    let (source, text) = (source.as_ref(), source.as_ref().to_string_lossy());
    if is_web(&text) {
        return pattern::has_names(without_query(&text));
    }
    (text.starts_with('@') || has_wildcards(&text) || pattern::has_names(&text))
        && !local_path(source).exists()
}

/// What messages call the whole, and its files.
pub fn expand(options: &OpenOptions, sources: &[PathBuf]) -> Result<(String, Vec<Found>)> {
    let (mut names, mut files) = (Vec::new(), Vec::new());
    for source in sources {
        match source.to_str().and_then(|text| text.strip_prefix('@')).filter(|_| is_pattern(source)) {
            Some(list) => {
                for line in lines_of(list).map_err(|error| error.in_file(list))? {
                    add_matches(options, line.as_ref(), &mut files)?;
                }
                names.push(source.display().to_string());
            }
            None => names.push(add_matches(options, source, &mut files)?),
        }
    }
    match &names[..] {
        [] => bail!(Invalid, "the list of files is empty"),
        [only] => Ok((only.clone(), files)),
        [first, rest @ ..] => Ok((format!("{first} and {} more", rest.len()), files)),
    }
}

impl Found {
    /// A source that names this file and no other from any directory, with the same labels.
    pub fn pinned(&self) -> String {
        let whole = self.location.name();
        let path = if is_web(&whole) { without_query(&whole) } else { &whole };
        let tail = &self.matched.pinned;
        let start =
            path.trim_end_matches('/').rsplitn(tail.len() + 1, ['/', std::path::MAIN_SEPARATOR]).last();
        let start = start.filter(|_| !tail.is_empty()).unwrap_or(path);
        let start = if is_web(start) { start.to_owned() } else { pattern::escape(start) };
        tail.iter().fold(start, |text, segment| text + "/" + segment) + &whole[path.len()..]
    }
}

fn lines_of(list: &str) -> Result<Vec<String>> {
    let bytes = fs::read(list)?;
    let (text, _, is_damaged) = encoding_rs::UTF_8.decode(&bytes);
    ensure!(!is_damaged && !text.contains('\0'), Invalid, "a list of sources must be text in UTF-8");
    let lines: Vec<_> = text.split(['\n', '\r']).map(str::trim).filter(|line| !line.is_empty()).collect();
    ensure!(!lines.is_empty(), Invalid, "the list of files is empty");
    Ok(lines.into_iter().map(str::to_owned).collect())
}

/// Returns what messages call the source.
fn add_matches(options: &OpenOptions, source: &Path, files: &mut Vec<Found>) -> Result<String> {
    let location = options.locate(source)?;
    let name = name_of(source, &location);
    if !is_pattern(source) && !is_web_glob(source) {
        files.push(Found { name: name.clone(), location, matched: Match::default() });
        return Ok(name);
    }
    let mut found = matches(options, &local_path(source), &name).map_err(|error| error.in_file(&name))?;
    if found.is_empty() {
        return Err(error!(NotFound, "no file matches").in_file(&name));
    }
    found.sort_by_cached_key(|file| counting_order(&file.name));
    files.append(&mut found);
    Ok(name)
}

fn matches(options: &OpenOptions, source: &Path, own_name: &str) -> Result<Vec<Found>> {
    let whole = source.to_str().ok_or_else(|| error!(Invalid, "a glob must be UTF-8"))?;
    let text = if is_web(whole) { without_query(whole) } else { whole };
    let named = pattern::has_names(text).then(|| Pattern::parse(text)).transpose()?;
    let glob = named.as_ref().map_or_else(|| text.to_owned(), Pattern::glob);
    let places = match options.locate(format!("{glob}{}", &whole[text.len()..]).as_ref())? {
        location if !has_wildcards(&glob) => vec![(name_of(glob.as_ref(), &location), location)],
        Location::Remote(remote) => {
            remote.glob()?.into_iter().map(|remote| (remote.name(), Location::Remote(remote))).collect()
        }
        _ => {
            let place = |path: &PathBuf| Ok((path.display().to_string(), options.locate(path)?));
            local_matches(&glob)?.iter().map(place).collect::<Result<_>>()?
        }
    };
    // An object whose own key has braces is taken as itself.
    let is_literal = !has_wildcards(text) && places.iter().any(|(name, _)| name == own_name);
    let mut found = Vec::new();
    for (name, location) in places {
        let matched = match &named {
            _ if is_literal => (name == own_name).then(Match::default),
            Some(pattern) => pattern.labels_in(if is_web(text) { &glob } else { &name })?,
            None => Some(Match::default()),
        };
        found.extend(matched.map(|matched| Found { name, location, matched }));
    }
    Ok(found)
}

/// As in a shell, hidden files and folders are left out: `._day1.nc` is no netCDF file.
fn local_matches(pattern: &str) -> Result<Vec<PathBuf>> {
    let hidden_parts = |path: &Path| {
        let is_hidden = |part: &Component| matches!(part, Component::Normal(name) if name.as_encoded_bytes().starts_with(b"."));
        path.components().filter(is_hidden).count()
    };
    let paths = glob::glob(pattern).map_err(|cause| error!(Invalid, "the glob is not valid: {cause}"))?;
    let mut paths: Vec<_> = paths.collect::<Result<_, _>>().map_err(|cause| error!(Io, "{cause}"))?;
    paths.retain(|path| hidden_parts(path) <= hidden_parts(pattern.as_ref()));
    Ok(paths)
}

/// The path that a `file:` URL names, and anything else as it is.
fn local_path(source: &Path) -> PathBuf {
    let url =
        source.to_str().filter(|text| text.starts_with("file:")).and_then(|text| url::Url::parse(text).ok());
    url.and_then(|url| url.to_file_path().ok()).unwrap_or_else(|| source.to_owned())
}

fn has_wildcards(text: &str) -> bool {
    text.contains(['*', '?', '['])
}

fn is_web(text: &str) -> bool {
    let scheme = text.split_once("://").map(|(scheme, _)| scheme.to_ascii_lowercase());
    matches!(scheme.as_deref(), Some("http" | "https"))
}

/// Among many files, such a URL is a mistake that deserves its own message.
fn is_web_glob(source: &Path) -> bool {
    source.to_str().is_some_and(|text| is_web(text) && without_query(text).contains('*'))
}

fn without_query(url: &str) -> &str {
    url.split('?').next().unwrap_or(url)
}

/// Sorts `day2` before `day10`.
pub fn counting_order(name: &str) -> Vec<u8> {
    let mut key = Vec::with_capacity(name.len());
    for run in name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()) {
        if run[0].is_ascii_digit() {
            key.resize(key.len() + 20usize.saturating_sub(run.len()), b'0');
        }
        key.extend_from_slice(run);
    }
    key
}
