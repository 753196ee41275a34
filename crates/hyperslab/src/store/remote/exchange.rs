//! One request, carried through to a whole answer: redirects, a bucket's region, stalls and retries.
//!
//! Credentials go to the server's own origin and no other. Time limits are on progress, so a slow
//! body of any size arrives. Everything here runs on the I/O thread.
//!
//! `object_store`'s own transport cannot serve. It leaves redirects to reqwest, which does not know
//! that `x-amz-security-token` is a secret. It fails on a bucket in another region, ignores
//! `Retry-After`, gives up on a cut body that has no ETag, and puts the whole URL in its errors.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use bytes::Bytes;
use futures_util::stream;
use http::header::{ACCEPT_ENCODING, CONTENT_LENGTH, LOCATION, RANGE};
use http::{HeaderValue, Method, StatusCode};
use object_store::client::HttpRequest;
use tokio::time::{sleep, timeout};
use url::Url;

use super::reply::Reply;
use super::s3::Bucket;
use super::{Remote, io};
use crate::limits::{MAX_CHUNK_BYTES, MAX_REDIRECTS, MAX_UNRANGED_BYTES};
use crate::store::Span;
use crate::{Error, Result};

/// Most faults pass at once. Each later delay is four times longer.
const FIRST_DELAY: Duration = Duration::from_millis(20);
const LONGEST_DELAY: Duration = Duration::from_secs(20);
/// A host that cannot be reached at all is more often mistyped than busy.
const RETRIES_TO_CONNECT: u32 = 3;
/// How much of a failure's or a redirect's body is read.
const FAILURE_BYTES: usize = 16 << 10;
/// An upload has made progress when the connection takes another such piece.
const UPLOAD_PIECE: usize = 64 << 10;

pub struct Request<'a> {
    remote: &'a Remote,
    method: Method,
    span: Span,
    body: Bytes,
    /// Where to start, in place of the remote's own URL.
    shortcut: Option<Url>,
}

/// Why an attempt gave no answer.
enum Fault {
    Final(Error),
    Unreachable(Error),
    /// With the delay that the server asks for, or zero.
    Transient(Error, Duration),
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Final(error)
    }
}

impl From<reqwest::Error> for Fault {
    fn from(error: reqwest::Error) -> Self {
        if error.is_connect() {
            Self::Unreachable(error!(Io, "cannot connect: {}", io::root_cause(error)))
        } else {
            Self::Transient(error!(Io, "the answer was cut short: {}", io::root_cause(error)), Duration::ZERO)
        }
    }
}

impl<'a> Request<'a> {
    pub fn new(remote: &'a Remote, method: Method, body: Bytes) -> Self {
        Self { remote, method, span: Span::All, body, shortcut: None }
    }

    /// A range or a suffix must not be empty.
    pub fn get(remote: &'a Remote, span: Span) -> Self {
        Self { span, ..Self::new(remote, Method::GET, Bytes::new()) }
    }

    /// Goes straight to where an earlier request was redirected.
    pub fn by_shortcut(self, url: Url) -> Self {
        Self { shortcut: Some(url), ..self }
    }

    /// The answer, which must be a success.
    pub async fn succeed(&self) -> Result<Reply> {
        let reply = self.send().await?;
        if reply.status.is_success() { Ok(reply) } else { Err(reply.failure(&self.remote.server)) }
    }

    /// The first answer that asking again would not change, whatever its status.
    pub async fn send(&self) -> Result<Reply> {
        let (mut retried, retries) = (0, self.remote.server.retries);
        loop {
            let (error, asked_delay, allowed) = match self.attempt().await {
                Ok(reply) => return Ok(reply),
                Err(Fault::Final(error)) => return Err(error),
                Err(Fault::Unreachable(error)) => (error, Duration::ZERO, retries.min(RETRIES_TO_CONNECT)),
                Err(Fault::Transient(error, delay)) => (error, delay, retries),
            };
            if retried >= allowed {
                return Err(if retried == 0 {
                    error
                } else {
                    error.at(format!("after {} tries", retried + 1))
                });
            }
            // The jitter keeps requests that failed together from returning together.
            let backoff = (FIRST_DELAY * 4u32.pow(retried.min(8))).mul_f64(0.5 + fastrand::f64() / 2.0);
            sleep(backoff.max(asked_delay).min(LONGEST_DELAY)).await;
            retried += 1;
        }
    }

    async fn attempt(&self) -> Result<Reply, Fault> {
        let Remote { server, path, query } = self.remote;
        let _slot = io::slot().await?;
        let mut redirected_to = self.shortcut.clone();
        for _ in 0..=MAX_REDIRECTS {
            let (region, home) = (server.bucket().map(Bucket::region), server.url(path, query.as_deref())?);
            let url = redirected_to.as_ref().unwrap_or(&home);
            let is_home = shares_credentials(&home, url);
            let mut reply = self.round_trip(url, is_home).await?;
            if let Some(bucket) = server.bucket().filter(|_| is_home)
                && let Some(right) = reply.bucket_region().filter(|right| Some(right) != region.as_ref())
            {
                bucket.move_to(&right);
                redirected_to = None;
            } else if let Some(next) = self.redirect(url, &reply)? {
                redirected_to = Some(next);
            } else {
                reply.redirected_to = redirected_to;
                if reply.is_transient() {
                    return Err(Fault::Transient(
                        reply.failure(server),
                        reply.retry_after().unwrap_or_default(),
                    ));
                }
                return Ok(reply);
            }
        }
        Err(error!(
            Io,
            "the server redirects more than {MAX_REDIRECTS} times, as it may when it wants a login"
        )
        .into())
    }

    /// Where `reply` sends this request next. Writes are never sent on: a login page would answer
    /// them with a success.
    fn redirect(&self, from: &Url, reply: &Reply) -> Result<Option<Url>> {
        let follows = self.method == Method::GET && matches!(reply.status.as_u16(), 301..=303 | 307 | 308);
        let Some(location) = reply.headers.get(LOCATION).filter(|_| follows) else { return Ok(None) };
        let next = from.join(&String::from_utf8_lossy(location.as_bytes())).ok();
        let Some(mut next) = next.filter(|next| matches!(next.scheme(), "http" | "https")) else {
            bail!(Io, "the server redirects to something that is not an http:// or https:// URL");
        };
        next.set_fragment(None);
        _ = (next.set_username(""), next.set_password(None));
        Ok(Some(next))
    }

    async fn round_trip(&self, url: &Url, with_credentials: bool) -> Result<Reply, Fault> {
        let mut head = self.head(url)?;
        if with_credentials {
            self.remote.server.authorize(&mut head).await?;
        }
        let mut request = reqwest::Request::new(self.method.clone(), url.clone());
        *request.headers_mut() = head.into_parts().0.headers;
        // Added after signing, because proxies rewrite it.
        request.headers_mut().insert(ACCEPT_ENCODING, HeaderValue::from_static("identity"));
        let progressed = Arc::new(AtomicBool::new(false));
        if !self.body.is_empty() {
            *request.body_mut() = Some(watched(self.body.clone(), progressed.clone()));
        }
        let mut answer = pin!(io::client(url.scheme() == "https")?.execute(request));
        loop {
            match self.unless_stalled(&mut answer).await {
                Err(_) if progressed.swap(false, Ordering::Relaxed) => {}
                response => return self.receive(response??).await,
            }
        }
    }

    /// The request in the form that is signed.
    fn head(&self, url: &Url) -> Result<HttpRequest> {
        let head = http::Request::builder().method(&self.method).uri(url.as_str());
        let head = match self.span {
            Span::Range { offset, len } => {
                head.header(RANGE, format!("bytes={offset}-{}", offset.saturating_add(len - 1)))
            }
            Span::Suffix(len) => head.header(RANGE, format!("bytes=-{len}")),
            Span::All if self.method == Method::PUT => head.header(CONTENT_LENGTH, self.body.len()),
            Span::All => head,
        };
        head.body(self.body.clone().into()).map_err(|cause| error!(Invalid, "the URL is not valid: {cause}"))
    }

    async fn receive(&self, mut response: reqwest::Response) -> Result<Reply, Fault> {
        let (status, announced) = (response.status(), response.content_length().unwrap_or(0));
        let mut body = Vec::new();
        if status.is_success() {
            self.make_room(status, &mut body, announced)?;
        }
        while status.is_success() || body.len() < FAILURE_BYTES {
            let Some(piece) = self.unless_stalled(response.chunk()).await?? else { break };
            self.make_room(status, &mut body, piece.len() as u64)?;
            body.extend_from_slice(&piece);
        }
        let headers = std::mem::take(response.headers_mut());
        let reply = Reply { status, headers, body: body.into(), redirected_to: None };
        // Without a Content-Length, a connection that breaks looks like the end of the body.
        if status == StatusCode::PARTIAL_CONTENT
            && reply
                .content_range()
                .is_some_and(|(range, _)| range.end - range.start > reply.body.len() as u64)
        {
            return Err(Fault::Transient(error!(Io, "the answer was cut short"), Duration::ZERO));
        }
        Ok(reply)
    }

    /// Reserves `more` bytes, unless the body would be larger than this request's can be.
    fn make_room(&self, status: StatusCode, body: &mut Vec<u8>, more: u64) -> Result<()> {
        let total = more.saturating_add(body.len() as u64);
        match self.span {
            Span::All => {
                ensure!(total <= MAX_CHUNK_BYTES, Limit, "the object has over {MAX_CHUNK_BYTES} bytes")
            }
            Span::Range { len, .. } | Span::Suffix(len) if status == StatusCode::PARTIAL_CONTENT => {
                ensure!(total <= len, Io, "the server sent more than the {len} bytes that were asked for");
            }
            _ => ensure!(
                total <= MAX_UNRANGED_BYTES,
                Unsupported,
                "the server ignores Range requests, and the file is too large to hold whole (over {} MiB); \
                 download it first",
                MAX_UNRANGED_BYTES >> 20
            ),
        }
        let reserved = body.try_reserve(usize::try_from(more).unwrap_or(usize::MAX));
        reserved.map_err(|_| error!(Limit, "{total} bytes do not fit in memory"))
    }

    async fn unless_stalled<T>(&self, step: impl Future<Output = T>) -> Result<T, Fault> {
        let limit = self.remote.server.timeout;
        let stalled = |_| {
            Fault::Transient(error!(Io, "timed out: the server was silent for {limit:?}"), Duration::ZERO)
        };
        timeout(limit, step).await.map_err(stalled)
    }
}

/// Whether credentials for `home` may go to `url`: the same origin, or its upgrade to HTTPS.
fn shares_credentials(home: &Url, url: &Url) -> bool {
    let same_place = home.host() == url.host() && home.port() == url.port();
    same_place && (url.scheme() == home.scheme() || url.scheme() == "https")
}

/// A body that raises `progressed` whenever a piece of it is taken.
fn watched(bytes: Bytes, progressed: Arc<AtomicBool>) -> reqwest::Body {
    let pieces = (0..bytes.len()).step_by(UPLOAD_PIECE).map(move |start| {
        progressed.store(true, Ordering::Relaxed);
        Ok::<_, Error>(bytes.slice(start..bytes.len().min(start + UPLOAD_PIECE)))
    });
    reqwest::Body::wrap_stream(stream::iter(pieces))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_survive_an_upgrade_to_https_and_no_other_move() {
        let shares =
            |home: &str, url: &str| shares_credentials(&home.parse().unwrap(), &url.parse().unwrap());
        assert!(shares("http://host/a", "http://host/b") && shares("http://host/a", "https://host/a"));
        for other in ["http://host/a", "https://host:8443/a", "https://sub.host/a"] {
            assert!(!shares("https://host/a", other), "{other}");
        }
    }
}
