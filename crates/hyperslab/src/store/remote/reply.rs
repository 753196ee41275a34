//! A server's answer, and what its status and headers mean.

use std::ops::Range;
use std::time::{Duration, SystemTime};

use bytes::Bytes;
use http::header::{AsHeaderName, CONTENT_RANGE, CONTENT_TYPE, RETRY_AFTER};
use http::{HeaderMap, StatusCode};
use serde::Deserialize;
use url::Url;

use super::server::Server;
use crate::{Error, ErrorKind};

pub struct Reply {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Bytes,
    /// Where redirects led, if there were any. It may hold a secret.
    pub redirected_to: Option<Url>,
}

/// The body of a failure on S3. Its other fields may quote the request, secrets included.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct S3Failure {
    code: String,
    region: Option<String>,
}

impl Reply {
    pub fn header(&self, name: impl AsHeaderName) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    pub fn date(&self, name: impl AsHeaderName) -> Option<SystemTime> {
        httpdate::parse_http_date(self.header(name)?).ok()
    }

    /// The bytes that a partial answer says it holds, and the size of the whole object.
    pub fn content_range(&self) -> Option<(Range<u64>, u64)> {
        let (range, size) = self.header(CONTENT_RANGE)?.strip_prefix("bytes")?.split_once('/')?;
        let (first, last) = range.split_once('-')?;
        let [first, last, size] = [first, last, size].map(|number| number.trim().parse::<u64>().ok());
        let (first, last, size) = (first?, last?, size?);
        (first <= last && last < size).then(|| (first..last + 1, size))
    }

    /// Some servers call every unknown file HTML, so the content must agree.
    pub fn is_web_page(&self) -> bool {
        self.header(CONTENT_TYPE).is_some_and(|kind| kind.contains("html")) && {
            let start = String::from_utf8_lossy(&self.body[..self.body.len().min(1024)]).to_ascii_lowercase();
            start.trim_start_matches('\u{feff}').trim_start().starts_with('<')
                && ["<!doctype", "<html", "<head", "<body", "<form"].iter().any(|tag| start.contains(tag))
        }
    }

    /// Whether the same request may succeed later.
    pub fn is_transient(&self) -> bool {
        match self.status.as_u16() {
            400 => self.s3_failure().code == "RequestTimeout",
            501 | 505 => false,
            status => matches!(status, 408 | 429 | 500..=599),
        }
    }

    pub fn retry_after(&self) -> Option<Duration> {
        self.header(RETRY_AFTER)?.trim().parse().ok().map(Duration::from_secs)
    }

    /// The region that S3 names when it turns down a request that was meant for another.
    pub fn bucket_region(&self) -> Option<String> {
        if !matches!(self.status.as_u16(), 301 | 307 | 400 | 403) {
            return None;
        }
        self.header("x-amz-bucket-region").map(str::to_owned).or_else(|| self.s3_failure().region)
    }

    fn s3_failure(&self) -> S3Failure {
        quick_xml::de::from_reader(&self.body[..]).unwrap_or_default()
    }

    /// The status as an error. Only 404 is `NotFound`, which callers may take for a missing chunk.
    pub fn failure(&self, server: &Server) -> Error {
        let kind = match self.status.as_u16() {
            404 => ErrorKind::NotFound,
            401 | 403 | 407 => ErrorKind::Permission,
            _ => ErrorKind::Io,
        };
        let reason = self.status.canonical_reason().unwrap_or("with no known meaning");
        let mut cause = format!("the server answered {} {reason}", self.status.as_u16());
        let code = self.s3_failure().code;
        if (1..64).contains(&code.len()) && code.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
            cause += &format!(" ({code})");
        }
        if let Some(host) = self.redirected_to.as_ref().and_then(Url::host_str) {
            cause += &format!(" after a redirect to {host}");
        }
        if kind == ErrorKind::Permission && !server.has_credentials() {
            cause += "; no credentials were sent";
        }
        Error::new(kind, cause)
    }
}
