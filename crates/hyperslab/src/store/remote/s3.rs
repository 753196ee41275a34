//! An S3 bucket: its URL, its region, and the signatures on its requests.

use std::collections::HashMap;
use std::sync::Mutex;

use object_store::aws::AwsAuthorizer;
use object_store::client::HttpRequest;
use url::Url;

use super::aws::Config;
use super::options::{Setting, StorageOptions, is_region};
use crate::Result;
use crate::runtime::{PerProcess, lock};

/// The regions that servers have named, by endpoint and bucket, so that each is asked for once.
static REGIONS: PerProcess<Mutex<HashMap<String, String>>> = PerProcess::new();

pub struct Bucket {
    name: String,
    /// The endpoint and the name, which tell it from every other bucket.
    identity: String,
    config: Config,
    requester_pays: bool,
}

impl Bucket {
    pub fn new(name: &str, storage: &StorageOptions) -> Result<Self> {
        let is_name = name.starts_with(|letter: char| letter.is_ascii_alphanumeric())
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._".contains(&byte));
        ensure!(
            is_name,
            Invalid,
            "s3:// must be followed by the name of a bucket; give keys and the endpoint as storage options"
        );
        let config = Config::find(storage)?;
        let endpoint = config.endpoint.as_ref().map_or("", Url::as_str).trim_end_matches('/');
        let (identity, requester_pays) =
            (format!("{endpoint}/{name}"), storage.is_on(Setting::RequesterPays));
        Ok(Self { name: name.to_owned(), identity, config, requester_pays })
    }

    pub fn root_url(&self) -> String {
        match self.config.endpoint {
            Some(_) => self.identity.clone(),
            None => amazon_url(&self.name, &self.region()),
        }
    }

    pub fn region(&self) -> String {
        lock(REGIONS.get()).get(&self.identity).unwrap_or(&self.config.region).clone()
    }

    /// Takes the server's word for where the bucket is.
    pub fn move_to(&self, region: &str) {
        if is_region(region) {
            lock(REGIONS.get()).insert(self.identity.clone(), region.to_owned());
        }
    }

    pub fn has_credentials(&self) -> bool {
        self.config.credentials.is_some()
    }

    pub async fn sign(&self, request: &mut HttpRequest) -> Result<()> {
        let Some(credentials) = &self.config.credentials else { return Ok(()) };
        let (keys, region) = (credentials.current().await?, self.region());
        AwsAuthorizer::new(&keys, "s3", &region)
            .with_request_payer(self.requester_pays)
            // TLS guards the body already, and hashing uploads would hold up the I/O thread.
            .with_sign_payload(request.body().is_empty() || request.uri().scheme_str() != Some("https"))
            .try_authorize(request, None)
            .map_err(|cause| error!(Io, "cannot sign the request: {cause}"))
    }
}

/// The bucket is part of the host name, unless Amazon's certificate would not cover that.
fn amazon_url(bucket: &str, region: &str) -> String {
    let domain = if region.starts_with("cn-") { "amazonaws.com.cn" } else { "amazonaws.com" };
    if bucket.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-') {
        format!("https://{bucket}.s3.{region}.{domain}")
    } else {
        format!("https://s3.{region}.{domain}/{bucket}")
    }
}

#[cfg(test)]
mod tests {
    use super::amazon_url;

    #[test]
    fn a_bucket_with_dots_goes_in_the_path() {
        assert_eq!(amazon_url("era-5", "eu-west-1"), "https://era-5.s3.eu-west-1.amazonaws.com");
        assert_eq!(amazon_url("a.b", "cn-north-1"), "https://s3.cn-north-1.amazonaws.com.cn/a.b");
    }
}
