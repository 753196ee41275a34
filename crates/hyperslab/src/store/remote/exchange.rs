//! One request, carried through to a whole answer: redirects, a bucket's region, stalls and retries.
//!
//! Credentials go only to the host that they belong to. Time limits are on progress, so a slow
//! body of any size arrives. Everything here runs on the I/O thread.
//!
//! `object_store`'s own transport cannot serve. It leaves redirects to reqwest, which does not know
//! that `x-amz-security-token` is a secret. It fails on a bucket in another region, ignores
//! `Retry-After`, gives up on a cut body that has no ETag, and puts the whole URL in its errors.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use bytes::Bytes;
use cookie_store::CookieStore;
use futures_util::stream;
use http::header::{ACCEPT_ENCODING, CONTENT_LENGTH, LOCATION, RANGE};
use http::{HeaderValue, Method, StatusCode};
use object_store::client::HttpRequest;
use tokio::time::{sleep, timeout};
use url::Url;

use super::cloud::Bucket;
use super::reply::Reply;
use super::retry::{Failures, Fault};
use super::server::Service;
use super::throttle::Turn;
use super::{Remote, io};
use crate::limits::{MAX_CHUNK_BYTES, MAX_REDIRECTS, MAX_UNRANGED_BYTES};
use crate::store::Span;
use crate::{Error, Result};

/// How much of a body is read that is not wanted for itself, as a failure's or a redirect's.
const UNWANTED_BYTES: usize = 16 << 10;
/// An upload has made progress when the connection takes another such piece.
const UPLOAD_PIECE: usize = 64 << 10;

pub struct Request<'a> {
    remote: &'a Remote,
    method: Method,
    /// What is wanted of the object, if the answer is to be its bytes.
    span: Option<Span>,
    headers: Vec<(&'static str, String)>,
    body: Bytes,
    /// Where to start, in place of the remote's own URL.
    shortcut: Option<Url>,
    is_urgent: bool,
    wants_body: bool,
}

impl<'a> Request<'a> {
    pub fn new(remote: &'a Remote, method: Method) -> Self {
        let (headers, body) = (Vec::new(), Bytes::new());
        Self { remote, method, span: None, headers, body, shortcut: None, is_urgent: false, wants_body: true }
    }

    /// A range or a suffix must not be empty.
    pub fn get(remote: &'a Remote, span: Span) -> Self {
        Self { span: Some(span), ..Self::new(remote, Method::GET) }
    }

    pub fn with_body(self, body: Bytes) -> Self {
        Self { body, ..self }
    }

    pub fn with_header(mut self, name: &'static str, value: &str) -> Self {
        self.headers.push((name, value.to_owned()));
        self
    }

    /// Goes straight to where an earlier request was redirected.
    pub fn by_shortcut(self, url: Url) -> Self {
        Self { shortcut: Some(url), ..self }
    }

    /// Does not queue behind other requests.
    pub fn urgently(self) -> Self {
        Self { is_urgent: true, ..self }
    }

    /// Does not wait for the whole object, if the server sends that in place of a range. A HEAD
    /// request would not do, since a signed URL is good for one method.
    pub fn for_its_head(self) -> Self {
        Self { wants_body: false, ..self }
    }

    /// The answer, which must be a success.
    pub async fn succeed(&self) -> Result<Reply> {
        let reply = self.send().await?;
        if reply.status.is_success() { Ok(reply) } else { Err(reply.failure(&self.remote.server)) }
    }

    /// The first answer that asking again would not change, whatever its status.
    pub async fn send(&self) -> Result<Reply> {
        let (server, mut failures) = (&self.remote.server, Failures::default());
        let mut turn = if self.is_urgent { None } else { Some(Turn::at(server.root_url()).await?) };
        loop {
            let fault = match self.attempt().await {
                Ok(reply) => {
                    turn.iter().for_each(Turn::accepted);
                    return Ok(reply);
                }
                Err(fault) => fault,
            };
            let others_got_through =
                matches!(fault, Fault::Busy(..)) && turn.as_mut().is_some_and(Turn::refused);
            sleep(failures.add(fault, server.retries, others_got_through)?).await;
        }
    }

    async fn attempt(&self) -> Result<Reply, Fault> {
        let Remote { server, path, query, .. } = self.remote;
        let _slot = if self.is_urgent { None } else { Some(io::slot().await?) };
        let mut redirected_to = self.shortcut.clone();
        let mut cookies =
            if let Service::Web(web) = &server.service { web.cookies() } else { CookieStore::new() };
        for _ in 0..=MAX_REDIRECTS {
            let (region, home) =
                (server.bucket().and_then(Bucket::region), server.url(path, query.as_deref())?);
            let url = redirected_to.as_ref().unwrap_or(&home);
            let is_home = shares_credentials(&home, url);
            let mut reply = self.visit(url, is_home, &mut cookies).await?;
            if let (Some(bucket), Some(region), true) = (server.bucket(), region, is_home)
                && let Some(right) = reply.bucket_region().filter(|right| *right != region)
            {
                bucket.move_to(&right);
                redirected_to = None;
            } else if let Some(next) = self.redirect(url, &reply)? {
                redirected_to = Some(next);
            } else {
                reply.redirected_to = redirected_to;
                if reply.status.is_success() && (self.span.is_some() || !reply.has_root_element("Error")) {
                    server.mark_served();
                    return Ok(reply);
                }
                return reply.passing_fault(server).map_or(Ok(reply), Err);
            }
        }
        let cause = "as it may when it wants a login";
        Err(error!(Io, "the server redirects more than {MAX_REDIRECTS} times, {cause}").into())
    }

    /// Asks one URL on the way, with the credentials that belong there.
    async fn visit(&self, url: &Url, is_home: bool, cookies: &mut CookieStore) -> Result<Reply, Fault> {
        let mut head = self.head(url)?;
        let had_credentials = match &self.remote.server.service {
            Service::Web(web) => web.authorize(url, is_home, cookies, head.headers_mut()),
            Service::Bucket(bucket) if is_home => {
                bucket.sign(&mut head).await.map(|()| bucket.has_credentials())?
            }
            Service::Bucket(_) => false,
        };
        let reply = self.round_trip(head).await?;
        if let Service::Web(web) = &self.remote.server.service {
            web.remember(url, &reply.headers, cookies);
        }
        Ok(Reply { had_credentials, ..reply })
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

    async fn round_trip(&self, head: HttpRequest) -> Result<Reply, Fault> {
        // Signing may have added to the query.
        let url = Url::parse(&head.uri().to_string())
            .map_err(|cause| error!(Invalid, "the URL is not valid: {cause}"))?;
        let client =
            io::client(url.scheme() == "https", self.remote.server.bucket().and_then(Bucket::ca_bundle))?;
        let mut request = reqwest::Request::new(self.method.clone(), url);
        *request.headers_mut() = head.into_parts().0.headers;
        // Added after signing, because proxies rewrite it.
        request.headers_mut().insert(ACCEPT_ENCODING, HeaderValue::from_static("identity"));
        let progressed = Arc::new(AtomicBool::new(false));
        if !self.body.is_empty() {
            *request.body_mut() = Some(watched(self.body.clone(), progressed.clone()));
        }
        let mut answer = pin!(client.execute(request));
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
        let head = self.headers.iter().fold(head, |head, (name, value)| head.header(*name, value));
        let head = match self.span.unwrap_or(Span::All) {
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
        let keeps_all = status.is_success() && (self.wants_body || status == StatusCode::PARTIAL_CONTENT);
        if keeps_all {
            self.make_room(status, &mut body, announced)?;
        }
        while keeps_all || body.len() < UNWANTED_BYTES {
            let Some(piece) = self.unless_stalled(response.chunk()).await?? else { break };
            self.make_room(status, &mut body, piece.len() as u64)?;
            body.extend_from_slice(&piece);
        }
        let headers = std::mem::take(response.headers_mut());
        let reply = Reply { status, headers, body: body.into(), redirected_to: None, had_credentials: false };
        // Without a Content-Length, a connection that breaks looks like the end of the body.
        if status == StatusCode::PARTIAL_CONTENT
            && reply
                .content_range()
                .is_some_and(|(range, _)| range.end - range.start > reply.body.len() as u64)
        {
            return Err(Fault::Transient(error!(Io, "the answer was cut short")));
        }
        Ok(reply)
    }

    /// Reserves `more` bytes, unless the body would be larger than this request's can be.
    fn make_room(&self, status: StatusCode, body: &mut Vec<u8>, more: u64) -> Result<()> {
        let total = more.saturating_add(body.len() as u64);
        match self.span.unwrap_or(Span::All) {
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
        let stalled = |_| Fault::Transient(error!(Io, "timed out: the server was silent for {limit:?}"));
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
