//! HTTP and S3.

mod options;

pub use options::StorageOptions;

use super::{Source, Store};
use crate::Result;

/// A URL, with what is needed to reach it.
#[derive(Clone)]
pub enum Remote {}

impl Remote {
    pub fn parse(_url: &str, _storage: &StorageOptions) -> Result<Self> {
        bail!(Unsupported, "URLs cannot be opened")
    }

    /// The URL without secrets.
    pub fn name(&self) -> String {
        match *self {}
    }

    /// The object at this URL. It makes no request.
    pub fn source(&self) -> Result<Source> {
        match *self {}
    }

    /// The keys below this URL. It makes no request.
    pub fn store(&self) -> Result<Store> {
        match *self {}
    }

    /// The object at a path relative to the directory of this one.
    pub fn sibling(&self, _path: &str) -> Result<Self> {
        match *self {}
    }

    /// Whether both are on the same host, or in the same bucket.
    pub fn has_origin_of(&self, _other: &Self) -> bool {
        match *self {}
    }

    pub fn is_below(&self, _prefix: &Self) -> bool {
        match *self {}
    }

    /// The objects that match this URL as a glob, sorted.
    pub fn glob(&self) -> Result<Vec<Self>> {
        match *self {}
    }
}
