//! What differs between the clouds' object stores: where a bucket is, who signs its requests, and
//! a few words of the protocol.
//!
//! `object_store` signs, and fetches and renews keys that expire. Left to choose them itself, it
//! would ask the cloud's metadata address whenever it found no others. So the choice is made here,
//! and with no credentials access is anonymous.

pub mod aws;
mod azure;
mod google;

use std::sync::Arc;

use async_trait::async_trait;
use object_store::client::HttpRequest;
use object_store::{CredentialProvider, RetryConfig};

use super::io;
use super::options::StorageOptions;
use crate::Result;
use crate::runtime::PerProcess;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Cloud {
    Amazon,
    Google,
    Azure,
}

impl Cloud {
    pub fn of_scheme(scheme: &str) -> Option<Self> {
        match scheme {
            "s3" | "s3a" => Some(Self::Amazon),
            "gs" | "gcs" => Some(Self::Google),
            "az" | "azure" | "abfs" | "abfss" | "wasb" | "wasbs" => Some(Self::Azure),
            _ => None,
        }
    }

    /// The bucket that a URL names before its key, and the usual spelling of that much of the URL.
    pub fn bucket(self, name: &str, storage: &StorageOptions) -> Result<(Box<dyn Bucket>, String)> {
        Ok(match self {
            Self::Amazon => (Box::new(aws::S3::new(checked(name)?, storage)?), format!("s3://{name}")),
            Self::Google => (Box::new(google::Google::new(checked(name)?, storage)?), format!("gs://{name}")),
            Self::Azure => (Box::new(azure::Container::new(name, storage)?), format!("az://{name}")),
        })
    }
}

#[async_trait]
pub trait Bucket: Send + Sync {
    fn cloud(&self) -> Cloud;

    /// What its keys are appended to, without a closing `/`.
    fn root_url(&self) -> String;

    fn has_credentials(&self) -> bool;

    /// Adds the credentials to a request that is otherwise complete.
    async fn sign(&self, request: &mut HttpRequest) -> Result<()>;

    /// The region that requests are signed for, where that matters.
    fn region(&self) -> Option<String> {
        None
    }

    /// Takes the server's word for where the bucket is.
    fn move_to(&self, _region: &str) {}

    /// The file of root certificates that is trusted in place of the system's.
    fn ca_bundle(&self) -> Option<&str> {
        None
    }
}

/// A name becomes part of a URL, so it must not be able to name another place.
fn checked(name: &str) -> Result<&str> {
    let is_name = name.starts_with(|letter: char| letter.is_ascii_alphanumeric() || letter == '$')
        && name.bytes().skip(1).all(|byte| byte.is_ascii_alphanumeric() || b"-._".contains(&byte));
    ensure!(
        is_name,
        Invalid,
        ":// must be followed by the name of a bucket; give keys and the endpoint as storage options"
    );
    Ok(name)
}

type Provider<T> = Arc<dyn CredentialProvider<Credential = T>>;
type Build<T> = dyn Fn(RetryConfig) -> object_store::Result<Provider<T>> + Send + Sync;

/// Credentials that expire, which `object_store` fetches and renews.
struct Renewed<T> {
    /// What messages call the place that they come from.
    issuer: String,
    /// `object_store` hands out its providers only as part of a store, whose bucket is never used.
    build: Box<Build<T>>,
    provider: PerProcess<Option<Provider<T>>>,
}

impl<T> Renewed<T> {
    fn new(
        issuer: impl Into<String>,
        build: impl Fn(RetryConfig) -> object_store::Result<Provider<T>> + Send + Sync + 'static,
    ) -> Self {
        Self { issuer: issuer.into(), build: Box::new(build), provider: PerProcess::new() }
    }

    async fn current(&self) -> Result<Arc<T>> {
        // The provider's own message may quote a request that holds a token.
        let failure = || {
            let remedy = "for public data, set the storage option anonymous";
            error!(Permission, "{} gave no credentials; {remedy}", self.issuer)
        };
        let provider = self.provider.get_or_init(|| {
            io::choose_cryptography();
            (self.build)(RetryConfig { max_retries: 2, ..RetryConfig::default() }).ok()
        });
        provider.as_ref().ok_or_else(failure)?.get_credential().await.map_err(|_| failure())
    }
}

const METADATA_ADDRESS: &str = "the cloud's metadata address";
