//! HTTP and the clouds' buckets behind the blocking traits of `store`.
//!
//! Every request, to any service, goes through `exchange`, which retries, follows redirects and keeps
//! credentials to their own host. `web` and `cloud` know those credentials. `object` adds checked
//! ranges of one `version`, `blocks` the metadata cache, `lease` a lock, and `source` and `keys` are what the rest of
//! the library sees. A module that does by hand what `object_store` also offers says why.
//!
//! A URL's query and user information may be secrets. No name or message holds either.

mod blocks;
mod cloud;
mod exchange;
mod io;
mod keys;
mod lease;
mod listing;
mod object;
mod operations;
mod options;
mod reply;
mod retry;
mod server;
mod settings;
mod source;
mod throttle;
mod version;
mod web;

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

pub use options::StorageOptions;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use url::Url;

use self::cloud::Cloud;
use self::keys::RemoteStore;
use self::object::Object;
use self::server::Server;
use self::source::RemoteSource;
use super::location::scheme_of;
use super::{Precondition, Source, Store};
use crate::Result;

/// Stands for the query in a name. Opening such a name fails, because without its query a URL may
/// mean another object.
const HIDDEN_QUERY: &str = "...";

/// All but the unreserved characters, which is how S3 wants text escaped for its signatures.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
const ESCAPED_IN_PATHS: &AsciiSet = &ESCAPED.remove(b'/');

/// A URL, with what is needed to reach it.
#[derive(Clone)]
pub struct Remote {
    server: Arc<Server>,
    /// Percent-encoded, and relative to the host or the bucket.
    path: String,
    query: Option<String>,
    /// What tells the version that was first read from the next.
    first_mark: Arc<OnceLock<String>>,
}

impl Remote {
    fn new(server: Arc<Server>, path: String, query: Option<String>) -> Self {
        Self { server, path, query, first_mark: Arc::default() }
    }

    /// An `http://` URL is percent-encoded, and that of a bucket holds the key as it is.
    pub fn parse(url: &str, storage: &StorageOptions) -> Result<Self> {
        let scheme = scheme_of(url).unwrap_or_default().to_ascii_lowercase();
        match Cloud::of_scheme(&scheme) {
            Some(cloud) => Self::parse_in_cloud(cloud, &url[scheme.len() + "://".len()..], storage),
            None if matches!(&scheme[..], "http" | "https") => Self::parse_http(url, storage),
            None => bail!(
                Unsupported,
                "{scheme}:// is not supported; use https://, s3://, gs://, az:// or a path"
            ),
        }
    }

    fn parse_http(text: &str, storage: &StorageOptions) -> Result<Self> {
        let url = Url::parse(text).map_err(|cause| error!(Invalid, "the URL is not valid: {cause}"))?;
        ensure!(
            url.query() != Some(HIDDEN_QUERY),
            Permission,
            "the URL's query was left out, because it may be a secret; open the whole URL again"
        );
        let path = escape_stray_percents(url.path().strip_prefix('/').unwrap_or_default());
        Ok(Self::new(Arc::new(Server::web(&url, storage)?), path, url.query().map(str::to_owned)))
    }

    fn parse_in_cloud(cloud: Cloud, bucket_and_key: &str, storage: &StorageOptions) -> Result<Self> {
        let (bucket, key) = bucket_and_key.split_once('/').unwrap_or((bucket_and_key, ""));
        let query = key.split_once('?').map_or("", |(_, query)| query);
        let is_signed = query.contains("Signature=") || query.split('&').any(|pair| pair.starts_with("sig="));
        ensure!(
            !is_signed,
            Invalid,
            "a signed URL starts with https://; on Azure, sas_token is an option too"
        );
        let server = Arc::new(Server::in_cloud(cloud, bucket, storage)?);
        Self::new(server, String::new(), None).child(key)
    }

    /// A URL that was found inside this object. This one's credentials go no further than its host.
    pub fn link(&self, url: &str, storage: &StorageOptions) -> Result<Self> {
        let linked = Self::parse(url, &storage.without_bearer_token())?;
        Ok(if linked.has_origin_of(self) { Self { server: self.server.clone(), ..linked } } else { linked })
    }

    /// The URL without secrets.
    pub fn name(&self) -> String {
        match (self.server.bucket(), &self.query) {
            (Some(_), _) => format!("{}/{}", self.server.origin, self.key()),
            (None, None) => format!("{}/{}", self.server.origin, self.path),
            (None, Some(_)) => format!("{}/{}?{HIDDEN_QUERY}", self.server.origin, self.path),
        }
    }

    /// The size and the ETag or date of the object when it was first read, if it was and has such a mark.
    pub fn first_mark(&self) -> Option<&str> {
        self.first_mark.get().map(String::as_str)
    }

    /// The object at this URL. It makes no request.
    pub fn source(&self) -> Source {
        self.source_if(None)
    }

    /// As [`Self::source`], but reads fail unless the object meets `precondition`.
    pub fn source_if(&self, precondition: Option<Precondition>) -> Source {
        Arc::new(RemoteSource::new(Object::new(self.clone(), precondition, Arc::default())))
    }

    /// The keys below this URL. It makes no request.
    pub fn store(&self) -> Store {
        Arc::new(RemoteStore::new(self.clone()))
    }

    /// The object at a path relative to the directory of this one, or to the host or the bucket if
    /// it starts with `/`.
    pub fn sibling(&self, path: &str) -> Result<Self> {
        let folder = self.path.rsplit_once('/').filter(|_| !path.starts_with('/'));
        let mut parts: Vec<_> =
            folder.iter().flat_map(|(folder, _)| folder.split('/').map(Cow::from)).collect();
        for part in path.split('/') {
            match part {
                "" | "." => {}
                ".." => {
                    ensure!(parts.pop().is_some(), Permission, "{path} lies outside {}", self.server.origin)
                }
                _ => parts.push(utf8_percent_encode(part, ESCAPED).into()),
            }
        }
        Ok(Self::new(self.server.clone(), parts.join("/"), self.query.clone()))
    }

    /// The object at `key` below this URL. It keeps the query, which may grant access to both.
    fn child(&self, key: &str) -> Result<Self> {
        ensure!(!has_dot_segments(key), Invalid, "the key {key:?} holds . or .., which a URL cannot express");
        let slash = if self.path.is_empty() || self.path.ends_with('/') || key.is_empty() { "" } else { "/" };
        let path = format!("{}{slash}{}", self.path, utf8_percent_encode(key, ESCAPED_IN_PATHS));
        Ok(Self::new(self.server.clone(), path, self.query.clone()))
    }

    /// The root of the host or the bucket.
    fn root(&self) -> Self {
        Self::new(self.server.clone(), String::new(), None)
    }

    /// The path, decoded.
    fn key(&self) -> Cow<'_, str> {
        percent_decode_str(&self.path).decode_utf8_lossy()
    }

    /// Whether both are on the same host, or in the same bucket.
    pub fn has_origin_of(&self, other: &Self) -> bool {
        self.server.origin == other.server.origin
    }

    pub fn is_below(&self, prefix: &Self) -> bool {
        let (key, folder) = (self.key(), prefix.key());
        let folder = folder.trim_end_matches('/');
        let inside = |rest: &str| folder.is_empty() || rest.is_empty() || rest.starts_with('/');
        self.has_origin_of(prefix) && !has_dot_segments(&key) && key.strip_prefix(folder).is_some_and(inside)
    }

    /// Whether the name suggests a Zarr store. That may order the attempts to open it, and no more.
    pub fn looks_like_a_store(&self) -> bool {
        self.path.is_empty() || self.path.ends_with('/') || self.path.ends_with(".zarr")
    }

    /// The objects and prefixes that match this URL as a glob, sorted.
    pub fn glob(&self) -> Result<Vec<Self>> {
        if self.server.bucket().is_none() {
            ensure!(
                !self.path.contains('*'),
                Unsupported,
                "a web server cannot be listed, so a glob cannot be expanded; give a list of URLs"
            );
            return Ok(vec![self.clone()]);
        }
        let root = self.root();
        let keys = io::run(listing::glob(root.clone(), self.key().into_owned()))?;
        keys.iter().map(|key| root.child(key)).collect()
    }
}

/// Reads `text` as a `.netrc` and as an AWS config file.
#[cfg(fuzzing)]
pub fn parse_settings(text: &str) {
    _ = (
        web::logins(text),
        cloud::aws::profile::sections(text),
        StorageOptions::default().set("connection_string", text),
    );
}

fn has_dot_segments(key: &str) -> bool {
    key.split('/').any(|part| part == "." || part == "..")
}

/// A `%` that starts no escape, as in `100%.nc`, can only mean itself.
fn escape_stray_percents(path: &str) -> String {
    let mut pieces = path.split('%');
    let mut escaped = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let is_escape =
            piece.as_bytes().first_chunk::<2>().is_some_and(|pair| pair.iter().all(u8::is_ascii_hexdigit));
        escaped.extend([if is_escape { "%" } else { "%25" }, piece]);
    }
    escaped
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(url: &str) -> Result<Remote> {
        Remote::parse(url, &StorageOptions::default().set("anonymous", "true")?)
    }

    #[test]
    fn names_hold_no_secret_and_parse_to_the_same_object() {
        for (url, name) in [
            ("http://me:hush@host:81/a b/é.nc#mode=bytes", "http://host:81/a%20b/%C3%A9.nc"),
            ("HTTPS://Host/100%.nc%23", "https://host/100%25.nc%23"),
            ("s3://bucket/a b/%41#?.nc", "s3://bucket/a b/%41#?.nc"),
        ] {
            assert_eq!(parse(url).unwrap().name(), name);
            assert_eq!(parse(name).unwrap().path, parse(url).unwrap().path);
        }
        let signed = parse("https://host/a.nc?sig=hush").unwrap().name();
        assert_eq!(signed, "https://host/a.nc?...");
        assert!(parse(&signed).is_err());
    }

    #[test]
    fn bad_urls_are_refused_and_not_repeated() {
        for url in [
            "http://me:hush/x@host/",
            "s3://me:hush@bucket/a",
            "s3://b/a?Signature=hush",
            "ftp://hush@h",
            "s3://",
        ] {
            assert!(!parse(url).err().unwrap().to_string().contains("hush"));
        }
    }

    #[test]
    fn siblings_and_keys_stay_in_their_bucket() {
        let file = parse("s3://bucket/a/b/c.h5").unwrap();
        assert_eq!(file.sibling("../d %.h5").unwrap().name(), "s3://bucket/a/d %.h5");
        assert_eq!(file.sibling("/d.h5").unwrap().name(), "s3://bucket/d.h5");
        assert!(file.sibling("../../../other/d.h5").is_err());
        assert!(file.child("../d").is_err());
        assert!(parse("s3://bucket/../other/a").is_err());
    }

    #[test]
    fn a_prefix_covers_whole_segments_of_one_origin() {
        let below = |url, prefix| parse(url).unwrap().is_below(&parse(prefix).unwrap());
        assert!(below("http://host/a/b", "http://host/a/") && below("http://host/a/b", "http://host"));
        for outside in
            ["http://host/ab", "http://host:81/a/b", "http://host/a/%2e%2e/b", "http://host/a/..%2fb"]
        {
            assert!(!below(outside, "http://host/a"), "{outside}");
        }
    }
}
