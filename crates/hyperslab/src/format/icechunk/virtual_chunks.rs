//! The files outside a repository that its chunks lie in. They are subject to the same rule of
//! trust as links are, and are reached with the user's options, never with the repository's.

use std::sync::{Mutex, OnceLock};

use bytes::Bytes;
use hashlink::LruCache;
use percent_encoding::percent_decode_str;

use super::config;
use crate::Result;
use crate::runtime::{PerProcess, lock};
use crate::store::{Origin, Precondition, Source};

const KEPT_FILES: usize = 1024;

type Files = LruCache<(String, Option<Precondition>), Source>;

pub struct VirtualChunks {
    origin: Origin,
    config: Bytes,
    /// One source for each file, so that neighbouring chunks are read together.
    files: PerProcess<Mutex<Files>>,
    first_is_remote: OnceLock<bool>,
}

impl VirtualChunks {
    pub fn new(origin: Origin, config: Bytes) -> Self {
        Self { origin, config, files: PerProcess::new(), first_is_remote: OnceLock::new() }
    }

    pub fn file(&self, url: &str, precondition: Option<Precondition>) -> Result<Source> {
        let key = (url.to_owned(), precondition);
        let known = lock(self.files()).get(&key).cloned();
        if let Some(source) = known {
            return if source.is_remote() { Ok(source) } else { source.confirm().map(|()| source) };
        }
        let source = self.origin.resolve(&self.spelled_out(url)?)?.open_if(key.1.as_ref())?;
        _ = self.first_is_remote.set(source.is_remote());
        lock(self.files()).insert(key, source.clone());
        Ok(source)
    }

    /// Whether any file has been opened.
    pub fn is_used(&self) -> bool {
        self.first_is_remote.get().is_some()
    }

    /// As far as is known: only a manifest tells where chunks lie.
    pub fn is_remote(&self) -> bool {
        self.first_is_remote.get() == Some(&true)
    }

    pub fn close(&self) {
        lock(self.files()).drain().for_each(|(_, source)| source.close());
    }

    fn files(&self) -> &Mutex<Files> {
        self.files.get_or_init(|| Mutex::new(LruCache::new(KEPT_FILES)))
    }

    /// The URL as a user would type it.
    fn spelled_out(&self, url: &str) -> Result<String> {
        let url = match url.strip_prefix("vcc://").and_then(|rest| rest.split_once('/')) {
            Some((container, path)) => format!("{}{path}", config::url_prefix(&self.config, container)?),
            None => url.to_owned(),
        };
        let (scheme, _) = url.split_once("://").ok_or_else(|| error!(Corrupt, "its location is no URL"))?;
        if matches!(scheme, "file" | "http" | "https") {
            return Ok(url);
        }
        // Icechunk escapes the key in a bucket's URL.
        let escaped = url.split(['?', '#']).next().unwrap_or_default();
        Ok(percent_decode_str(escaped).decode_utf8_lossy().into_owned())
    }
}
