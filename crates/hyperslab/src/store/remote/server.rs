//! A web host or an S3 bucket: where its requests go, and the credentials that belong to it.

use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use http::header::{AUTHORIZATION, HeaderValue};
use object_store::client::HttpRequest;
use percent_encoding::percent_decode_str;
use url::Url;

use super::netrc;
use super::options::{Setting, StorageOptions};
use super::s3::Bucket;
use crate::Result;

pub struct Server {
    /// As in `https://host:8443` or `s3://bucket`.
    pub origin: String,
    pub timeout: Duration,
    pub retries: u32,
    service: Service,
}

enum Service {
    Web { authorization: Option<HeaderValue> },
    S3(Box<Bucket>),
}

impl Server {
    pub fn web(url: &Url, storage: &StorageOptions) -> Result<Self> {
        let authorization = authorization(url, storage).map(HeaderValue::try_from).transpose();
        let mut authorization = authorization.map_err(|_| error!(Invalid, "the token is not ASCII text"))?;
        authorization.iter_mut().for_each(|value| value.set_sensitive(true));
        Ok(Self::new(url.origin().ascii_serialization(), Service::Web { authorization }, storage))
    }

    pub fn s3(bucket: &str, storage: &StorageOptions) -> Result<Self> {
        let service = Service::S3(Box::new(Bucket::new(bucket, storage)?));
        Ok(Self::new(format!("s3://{bucket}"), service, storage))
    }

    fn new(origin: String, service: Service, storage: &StorageOptions) -> Self {
        Self { origin, timeout: storage.timeout(), retries: storage.retries(), service }
    }

    pub fn bucket(&self) -> Option<&Bucket> {
        match &self.service {
            Service::S3(bucket) => Some(bucket),
            Service::Web { .. } => None,
        }
    }

    /// The URL of a percent-encoded path.
    pub fn url(&self, path: &str, query: Option<&str>) -> Result<Url> {
        let root = self.bucket().map_or_else(|| self.origin.clone(), Bucket::root_url);
        let url = Url::parse(&format!("{root}/{path}"));
        let mut url = url.map_err(|cause| error!(Invalid, "the URL is not valid: {cause}"))?;
        url.set_query(query);
        Ok(url)
    }

    pub fn has_credentials(&self) -> bool {
        match &self.service {
            Service::Web { authorization } => authorization.is_some(),
            Service::S3(bucket) => bucket.has_credentials(),
        }
    }

    /// Adds the credentials to a request that is otherwise complete.
    pub async fn authorize(&self, request: &mut HttpRequest) -> Result<()> {
        match &self.service {
            Service::Web { authorization } => {
                request.headers_mut().extend(authorization.clone().map(|value| (AUTHORIZATION, value)));
                Ok(())
            }
            Service::S3(bucket) => bucket.sign(request).await,
        }
    }
}

/// The first of: the URL's own user, the bearer token, and the host's entry in `.netrc`.
fn authorization(url: &Url, storage: &StorageOptions) -> Option<String> {
    let basic = |pair: &[u8]| format!("Basic {}", STANDARD.encode(pair));
    if storage.is_on(Setting::Anonymous) {
        None
    } else if !url.username().is_empty() || url.password().is_some() {
        let pair = format!("{}:{}", url.username(), url.password().unwrap_or_default());
        Some(basic(&percent_decode_str(&pair).collect::<Vec<_>>()))
    } else if let Some(token) = storage.get(Setting::BearerToken) {
        Some(format!("Bearer {token}"))
    } else {
        netrc::login(url.host_str()?).map(|(user, password)| basic(format!("{user}:{password}").as_bytes()))
    }
}
