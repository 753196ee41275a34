//! Links: names that stand for something else.

use std::fmt;

/// What a name in an HDF5 group leads to.
///
/// ```
/// let link = hyperslab::Link::external("data.h5", "/frames");
/// assert_eq!((link.file(), link.path()), (Some("data.h5"), "/frames"));
/// assert_eq!(link.to_string(), "data.h5:/frames");
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Link {
    path: String,
    file: Option<String>,
    is_hard: bool,
}

impl Link {
    /// Whatever is at `path` when the link is followed. A relative path starts at the link's group.
    pub fn soft(path: impl Into<String>) -> Self {
        Self { path: path.into(), file: None, is_hard: false }
    }

    /// The object that is at `path` now. Both of its names then count alike.
    pub fn hard(path: impl Into<String>) -> Self {
        Self { is_hard: true, ..Self::soft(path) }
    }

    /// Whatever is at `path` in another file. A relative `file` starts at the directory of this one.
    pub fn external(file: impl Into<String>, path: impl Into<String>) -> Self {
        Self { file: Some(file.into()), ..Self::soft(path) }
    }

    /// The path that the link leads to.
    pub fn path(&self) -> &str {
        &self.path
    }

    /// The other file, if the link is external.
    pub fn file(&self) -> Option<&str> {
        self.file.as_deref()
    }

    /// Whether the link is a second name of an object, and not a path.
    pub fn is_hard(&self) -> bool {
        self.is_hard
    }
}

impl fmt::Display for Link {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.file.iter().try_for_each(|file| write!(f, "{file}:"))?;
        f.write_str(&self.path)
    }
}
