//! A web host or a bucket: where its requests go, and how patient they are.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;

use url::Url;

use super::cloud::{Bucket, Cloud};
use super::lease::Leases;
use super::options::StorageOptions;
use super::web::Web;
use crate::Result;

pub struct Server {
    /// As in `https://host:8443` or `s3://bucket`.
    pub origin: String,
    pub timeout: Duration,
    pub retries: u32,
    pub service: Service,
    pub leases: Leases,
    has_served: AtomicBool,
    misses: AtomicU64,
}

pub enum Service {
    Web(Web),
    Bucket(Box<dyn Bucket>),
}

impl Server {
    pub fn web(url: &Url, storage: &StorageOptions) -> Result<Self> {
        Ok(Self::new(url.origin().ascii_serialization(), Service::Web(Web::new(url, storage)?), storage))
    }

    pub fn in_cloud(cloud: Cloud, name: &str, storage: &StorageOptions) -> Result<Self> {
        let (bucket, origin) = cloud.bucket(name, storage)?;
        Ok(Self::new(origin, Service::Bucket(bucket), storage))
    }

    fn new(origin: String, service: Service, storage: &StorageOptions) -> Self {
        let (timeout, retries) = (storage.timeout(), storage.retries());
        Self {
            origin,
            timeout,
            retries,
            service,
            leases: Leases::new(),
            has_served: false.into(),
            misses: 0.into(),
        }
    }

    pub fn bucket(&self) -> Option<&dyn Bucket> {
        match &self.service {
            Service::Bucket(bucket) => Some(&**bucket),
            Service::Web(_) => None,
        }
    }

    pub fn cloud(&self) -> Option<Cloud> {
        self.bucket().map(Bucket::cloud)
    }

    pub fn root_url(&self) -> String {
        self.bucket().map_or_else(|| self.origin.clone(), Bucket::root_url)
    }

    /// The URL of a percent-encoded path.
    pub fn url(&self, path: &str, query: Option<&str>) -> Result<Url> {
        // Azure lists a container only by its bare name.
        let slash = if path.is_empty() && self.cloud() == Some(Cloud::Azure) { "" } else { "/" };
        let url = Url::parse(&format!("{}{slash}{path}", self.root_url()));
        let mut url = url.map_err(|cause| error!(Invalid, "the URL is not valid: {cause}"))?;
        url.set_query(query);
        Ok(url)
    }

    /// Whether any request has succeeded, so that the bucket is known to have existed.
    pub fn has_served(&self) -> bool {
        self.has_served.load(Ordering::Relaxed)
    }

    /// How often a key that is no metadata was found absent.
    pub fn misses(&self) -> u64 {
        self.misses.load(Ordering::Relaxed)
    }

    pub fn count_miss(&self) {
        self.misses.fetch_add(1, Ordering::Relaxed);
    }

    pub fn mark_served(&self) {
        self.has_served.store(true, Ordering::Relaxed);
    }
}
