//! Listing, writing and deleting on S3, which `object_store` words and whose answers it parses.
//!
//! Its requests travel through `exchange`, like every read, so that one policy on credentials,
//! regions and retries holds for all of them.

use std::sync::Arc;
use std::{fmt, iter};

use async_trait::async_trait;
use bytes::Bytes;
use memchr::memmem;
use object_store::aws::{AmazonS3, AmazonS3Builder, AwsCredential};
use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpErrorKind, HttpRequest, HttpResponse, HttpResponseBody,
    HttpService,
};
use object_store::list::{PaginatedListOptions, PaginatedListResult, PaginatedListStore};
use object_store::path::Path;
use object_store::{ClientOptions, ObjectStoreExt, StaticCredentialProvider};

use super::Remote;
use super::exchange::Request;
use crate::{Error, ErrorKind, Result};

/// One page of the keys and folders that begin with `prefix` and hold no further `/`.
pub async fn list_page(bucket: &Remote, prefix: &str, token: Option<String>) -> Result<PaginatedListResult> {
    let options =
        PaginatedListOptions { delimiter: Some("/".into()), page_token: token, ..Default::default() };
    store(bucket)?.list_paginated(Some(prefix), options).await.map_err(ours)
}

pub async fn put(target: &Remote, bytes: Bytes) -> Result<()> {
    store(target)?.put(&path(target)?, bytes.into()).await.map(drop).map_err(ours)
}

/// Succeeds too if there is no such object.
pub async fn delete(target: &Remote) -> Result<()> {
    match store(target)?.delete(&path(target)?).await.map_err(ours) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        result => result,
    }
}

fn path(target: &Remote) -> Result<Path> {
    Path::parse(target.key()).map_err(|cause| error!(Invalid, "{cause}"))
}

/// It does no I/O and holds no connection, so each call can have its own.
fn store(bucket: &Remote) -> Result<AmazonS3> {
    // `exchange` supplies the host and the signature. Empty keys keep the builder from finding any.
    let no_keys = AwsCredential { key_id: String::new(), secret_key: String::new(), token: None };
    AmazonS3Builder::new()
        .with_bucket_name("bucket")
        .with_endpoint("https://bucket.invalid")
        .with_virtual_hosted_style_request(true)
        .with_credentials(Arc::new(StaticCredentialProvider::new(no_keys)))
        .with_skip_signature(true)
        .with_disable_bulk_delete(true)
        .with_http_connector(Transport(bucket.root()))
        .build()
        .map_err(ours)
}

/// The error that the transport gave, if that is where the failure began.
fn ours(error: object_store::Error) -> Error {
    let mut causes = iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
    let found = causes.find_map(|cause| cause.downcast_ref::<Error>()).cloned();
    found.unwrap_or_else(|| error!(Io, "the server's answer is not that of S3: {error}"))
}

/// Sends requests to the bucket whose root this is.
#[derive(Clone)]
struct Transport(Remote);

impl fmt::Debug for Transport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.name())
    }
}

impl HttpConnector for Transport {
    fn connect(&self, _: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(HttpClient::new(self.clone()))
    }
}

#[async_trait]
impl HttpService for Transport {
    async fn call(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let (head, body) = request.into_parts();
        let path = head.uri.path().trim_start_matches('/').to_owned();
        let target = Remote { path, query: head.uri.query().map(str::to_owned), ..self.0.clone() };
        let request = Request::new(&target, head.method, HttpResponseBody::new(body).bytes().await?);
        let reply = request.succeed().await.and_then(|reply| check_listing(&reply.body).map(|()| reply));
        // `object_store` does not retry a failure of this kind, and `exchange` has done so already.
        let reply = reply.map_err(|error| HttpError::new(HttpErrorKind::Unknown, error))?;
        let mut response = HttpResponse::new(reply.body.into());
        (*response.status_mut(), *response.headers_mut()) = (reply.status, reply.headers);
        Ok(response)
    }
}

/// `object_store` takes a page without a token for the last one, even if it says that it is not.
/// Servers that know only the first version of the listing answer so.
fn check_listing(body: &[u8]) -> Result<()> {
    let has = |text: &str| memmem::find(body, text.as_bytes()).is_some();
    let breaks_off = has("<IsTruncated>true") && !has("<NextContinuationToken>");
    ensure!(!breaks_off, Io, "the server's listing breaks off, with no way to go on");
    Ok(())
}
