//! What a user names: a path, a URL, or bytes that they hold.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::directory::Directory;
use super::remote::{Remote, StorageOptions};
use super::{Source, Store};
use crate::Result;

#[derive(Clone)]
pub enum Location {
    /// An absolute path, so that files opened later do not depend on the working directory.
    Local(PathBuf),
    Remote(Remote),
    /// Bytes or a reader. Nothing lies beside it.
    Held(Source),
    /// A store that the program has set up itself.
    Keys(Store),
}

impl Location {
    /// Text with a scheme, such as `s3://`, is a URL. Anything else is a path.
    pub fn parse(path_or_url: &Path, storage: &StorageOptions) -> Result<Self> {
        let Some((scheme, url)) = path_or_url.to_str().and_then(|text| Some((scheme_of(text)?, text))) else {
            ensure!(!path_or_url.as_os_str().is_empty(), NotFound, "the path is empty");
            return Ok(Self::Local(std::path::absolute(path_or_url)?));
        };
        if !scheme.eq_ignore_ascii_case("file") {
            return Remote::parse(url, storage).map(Self::Remote);
        }
        let path = url::Url::parse(url).ok().and_then(|url| url.to_file_path().ok());
        path.map(Self::Local).ok_or_else(|| error!(Invalid, "{url} is not the URL of a local file"))
    }

    /// The absolute path, or the URL without secrets.
    pub fn name(&self) -> String {
        match self {
            Self::Local(path) => path.display().to_string(),
            Self::Remote(remote) => remote.name(),
            Self::Held(source) => source.name().to_owned(),
            Self::Keys(_) => "a store".to_owned(),
        }
    }

    /// The keys below this location.
    pub fn store(&self) -> Result<Store> {
        match self {
            Self::Local(path) => Ok(Arc::new(Directory::new(path.clone()))),
            Self::Remote(remote) => Ok(remote.store()),
            Self::Keys(store) => Ok(store.clone()),
            Self::Held(_) => bail!(Unsupported, "bytes are not a directory"),
        }
    }
}

pub(super) fn scheme_of(text: &str) -> Option<&str> {
    let (scheme, _) = text.split_once("://")?;
    (scheme.len() > 1 && scheme.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'+'))
        .then_some(scheme)
}
