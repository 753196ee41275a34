//! An S3 bucket. Its endpoint, region and credentials are found where boto3 finds them, and what
//! cannot be followed is refused.

mod credentials;
mod endpoint;
pub mod profile;

use std::collections::HashMap;
use std::sync::Mutex;

use async_trait::async_trait;
use object_store::aws::AwsAuthorizer;
use object_store::client::HttpRequest;

use self::credentials::Credentials;
use self::endpoint::{Endpoint, domain_of};
use self::profile::Profile;
use super::{Bucket, Cloud};
use crate::Result;
use crate::runtime::{PerProcess, lock};
use crate::store::remote::options::{Setting, StorageOptions, is_label};

/// The regions that servers have named, so that each is asked for once. The key is a bucket's URL
/// in the region that was set.
static REGIONS: PerProcess<Mutex<HashMap<String, String>>> = PerProcess::new();

pub struct S3 {
    name: String,
    endpoint: Endpoint,
    /// The region that was set, and the bucket's URL there.
    presumed: (String, String),
    credentials: Option<Credentials>,
    ca_bundle: Option<String>,
    requester_pays: bool,
}

impl S3 {
    pub fn new(name: &str, storage: &StorageOptions) -> Result<Self> {
        let profile = Profile::load(storage)?;
        let region = storage.get(Setting::Region).map(str::to_owned);
        let region = region.or_else(|| profile.setting(&["AWS_REGION", "AWS_DEFAULT_REGION"], "region"));
        let region = region.filter(|region| region != "aws-global").unwrap_or_else(|| "us-east-1".into());
        ensure!(is_label(&region), Invalid, "{region:?} is not the name of an AWS region");
        let endpoint = Endpoint::find(storage, &profile)?;
        // These have servers and signatures of their own.
        ensure!(
            endpoint.is_custom() || !["--x-s3", "--xa-s3", "--op-s3"].iter().any(|end| name.ends_with(end)),
            Unsupported,
            "the directory buckets of S3 Express and the buckets of Outposts are not supported"
        );
        Ok(Self {
            name: name.to_owned(),
            credentials: Credentials::find(storage, &profile, &region)?,
            presumed: (region.clone(), endpoint.url_of(name, &region)),
            endpoint,
            ca_bundle: profile.ca_bundle(),
            requester_pays: storage.is_on(Setting::RequesterPays),
        })
    }

    fn present_region(&self) -> String {
        let (region, url) = &self.presumed;
        lock(REGIONS.get()).get(url).unwrap_or(region).clone()
    }
}

#[async_trait]
impl Bucket for S3 {
    fn cloud(&self) -> Cloud {
        Cloud::Amazon
    }

    fn root_url(&self) -> String {
        self.endpoint.url_of(&self.name, &self.present_region())
    }

    fn has_credentials(&self) -> bool {
        self.credentials.is_some()
    }

    async fn sign(&self, request: &mut HttpRequest) -> Result<()> {
        let Some(credentials) = &self.credentials else { return Ok(()) };
        let (keys, region) = (credentials.current().await?, self.present_region());
        AwsAuthorizer::new(&keys, "s3", &region)
            .with_request_payer(self.requester_pays)
            // TLS guards the body already, and hashing uploads would hold up the I/O thread.
            .with_sign_payload(request.body().is_empty() || request.uri().scheme_str() != Some("https"))
            .try_authorize(request, None)
            .map_err(|cause| error!(Io, "cannot sign the request: {cause}"))
    }

    fn region(&self) -> Option<String> {
        Some(self.present_region())
    }

    fn move_to(&self, region: &str) {
        let (presumed, url) = &self.presumed;
        // Keys never leave their partition.
        if is_label(region) && (self.endpoint.is_custom() || domain_of(region) == domain_of(presumed)) {
            lock(REGIONS.get()).insert(url.clone(), region.to_owned());
        }
    }

    fn ca_bundle(&self) -> Option<&str> {
        self.ca_bundle.as_deref()
    }
}
