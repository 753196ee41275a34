//! A server's answer, and what its status and headers mean.

use std::io::Read;
use std::ops::Range;
use std::time::{Duration, SystemTime};

use bytes::Bytes;
use flate2::read::MultiGzDecoder;
use http::header::{AsHeaderName, CONTENT_ENCODING, CONTENT_RANGE, CONTENT_TYPE, DATE, RETRY_AFTER};
use http::{HeaderMap, StatusCode};
use quick_xml::events::Event;
use serde::Deserialize;
use url::Url;

use super::retry::Fault;
use super::server::{Server, Service};
use crate::limits::MAX_UNRANGED_BYTES;
use crate::{Error, ErrorKind, Result};

/// What the codes of a bucket's failures mean, where their status does not say it.
const TOO_FAST: [&str; 6] = [
    "SlowDown",
    "Throttling",
    "ThrottlingException",
    "RequestThrottled",
    "RequestLimitExceeded",
    "BandwidthLimitExceeded",
];
const PASSING: [&str; 3] = ["RequestTimeout", "RequestTimeoutException", "PriorRequestNotComplete"];
const NO_BUCKET: [&str; 3] = ["NoSuchBucket", "ContainerNotFound", "ResourceNotFound"];

pub struct Reply {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Bytes,
    /// Where redirects led, if there were any. It may hold a secret.
    pub redirected_to: Option<Url>,
    pub had_credentials: bool,
}

/// The body of a failure in a bucket. Its other fields may quote the request, secrets included.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Failure {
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
        let header = self.header(CONTENT_RANGE)?.to_ascii_lowercase();
        let (range, size) = header.strip_prefix("bytes")?.split_once('/')?;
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

    pub fn has_root_element(&self, name: &str) -> bool {
        let mut reader = quick_xml::Reader::from_reader(&self.body[..]);
        loop {
            match reader.read_event() {
                Ok(Event::Start(tag) | Event::Empty(tag)) => {
                    return tag.local_name().as_ref() == name.as_bytes();
                }
                Ok(Event::Eof) | Err(_) => return false,
                Ok(_) => {}
            }
        }
    }

    /// Whether the body is compressed for its transfer. Ranges then count the compressed bytes.
    pub fn is_gzipped(&self) -> Result<bool> {
        let lines = self.headers.get_all(CONTENT_ENCODING).iter().filter_map(|line| line.to_str().ok());
        let mut is_gzipped = false;
        for name in lines.flat_map(|line| line.split(',')) {
            match name.trim().to_ascii_lowercase().as_str() {
                "gzip" | "x-gzip" if !is_gzipped => is_gzipped = true,
                name @ ("gzip" | "x-gzip" | "br" | "zstd" | "deflate" | "compress" | "x-compress" | "xz"
                | "bzip2" | "lz4") => {
                    bail!(
                        Unsupported,
                        "the server sends it with the Content-Encoding {name}; download it first"
                    )
                }
                // Uploads leave words here that change nothing, such as aws-chunked and UTF-8.
                _ => {}
            }
        }
        Ok(is_gzipped)
    }

    /// The whole object, from a body that [`Self::is_gzipped`].
    pub fn gunzipped(&self) -> Result<Bytes> {
        let mut bytes = Vec::new();
        let read = MultiGzDecoder::new(&self.body[..]).take(MAX_UNRANGED_BYTES + 1).read_to_end(&mut bytes);
        let len =
            read.map_err(|cause| error!(Io, "its Content-Encoding, gzip, cannot be undone: {cause}"))?;
        ensure!(
            len as u64 <= MAX_UNRANGED_BYTES,
            Unsupported,
            "its Content-Encoding allows no ranges, and it is too large to hold whole (over {} MiB); download it first",
            MAX_UNRANGED_BYTES >> 20
        );
        Ok(bytes.into())
    }

    /// The fault, if this is a failure and the same request may succeed later.
    pub fn passing_fault(&self, server: &Server) -> Option<Fault> {
        let (code, asked) = (self.failure_body().code, self.retry_after());
        let passes = match self.status.as_u16() {
            501 | 505 => false,
            // S3 may begin to answer with a success, and fail then.
            status => matches!(status, 200 | 408 | 500..=599) || PASSING.contains(&&code[..]),
        };
        if matches!(self.status.as_u16(), 429 | 503)
            || TOO_FAST.contains(&&code[..])
            || passes && asked.is_some()
        {
            return Some(Fault::Busy(self.failure(server), asked));
        }
        passes.then(|| Fault::Transient(self.failure(server)))
    }

    /// A date is counted from the server's own clock, if it tells that.
    fn retry_after(&self) -> Option<Duration> {
        let seconds = self.header(RETRY_AFTER)?.trim().parse().ok().map(Duration::from_secs);
        let now = self.date(DATE).unwrap_or_else(SystemTime::now);
        seconds.or_else(|| self.date(RETRY_AFTER)?.duration_since(now).ok())
    }

    /// The region that S3 names when it turns down a request that was meant for another.
    pub fn bucket_region(&self) -> Option<String> {
        if !matches!(self.status.as_u16(), 301 | 307 | 400 | 403) {
            return None;
        }
        self.header("x-amz-bucket-region").map(str::to_owned).or_else(|| self.failure_body().region)
    }

    fn failure_body(&self) -> Failure {
        quick_xml::de::from_reader(&self.body[..]).unwrap_or_default()
    }

    /// The status as an error. Callers may take `NotFound` for a chunk that was never written, so a
    /// bucket that has gone is not that.
    pub fn failure(&self, server: &Server) -> Error {
        let code = self.failure_body().code;
        let kind = match self.status.as_u16() {
            404 if NO_BUCKET.contains(&&code[..]) && server.has_served() => ErrorKind::Changed,
            404 => ErrorKind::NotFound,
            401 | 403 | 407 => ErrorKind::Permission,
            409 if code == "PublicAccessNotPermitted" => ErrorKind::Permission,
            _ => ErrorKind::Io,
        };
        let reason = self.status.canonical_reason().unwrap_or("with no known meaning");
        let mut cause = format!("the server answered {} {reason}", self.status.as_u16());
        if (1..64).contains(&code.len()) && code.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
            cause += &format!(" ({code})");
        }
        if let Some(host) = self.redirected_to.as_ref().and_then(Url::host_str) {
            cause += &format!(" after a redirect to {host}");
        }
        if kind == ErrorKind::Permission && !self.had_credentials {
            cause += "; no credentials were sent";
            if let Service::Web(web) = &server.service {
                let asked = self.redirected_to.clone().or_else(|| server.origin.parse().ok());
                cause += &format!(
                    ", {}",
                    web.hint_for(asked.as_ref().and_then(Url::host_str).unwrap_or_default())
                );
            }
        }
        Error::new(kind, cause)
    }
}
