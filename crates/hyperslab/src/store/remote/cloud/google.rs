//! A bucket of Google Cloud Storage, through its XML API.

use std::path::{Path, PathBuf};

use async_trait::async_trait;
use http::header::AUTHORIZATION;
use object_store::client::HttpRequest;
use object_store::gcp::{GcpCredential, GoogleCloudStorageBuilder};

use super::{Bucket, Cloud, METADATA_ADDRESS, Renewed};
use crate::Result;
use crate::store::remote::options::{Setting, StorageOptions, endpoint_url};
use crate::store::remote::settings::{expanded, variable};
use crate::store::remote::web::bearer;

pub struct Google {
    root_url: String,
    token: Option<Token>,
}

enum Token {
    Given(String),
    Renewed(Renewed<GcpCredential>),
}

impl Google {
    pub fn new(name: &str, storage: &StorageOptions) -> Result<Self> {
        ensure!(!storage.is_on(Setting::RequesterPays), Unsupported, "requester_pays works only with s3://");
        let with_scheme = |host: String| if host.contains("://") { host } else { format!("http://{host}") };
        let emulator = variable("STORAGE_EMULATOR_HOST").map(with_scheme);
        let endpoint = storage.get(Setting::Endpoint).or(emulator.as_deref());
        let endpoint = endpoint_url(endpoint.unwrap_or("https://storage.googleapis.com"))?;
        Ok(Self { root_url: format!("{endpoint}/{name}"), token: Token::find(storage, emulator.is_some())? })
    }
}

impl Token {
    fn find(storage: &StorageOptions, is_emulated: bool) -> Result<Option<Self>> {
        if storage.is_on(Setting::Anonymous) {
            return Ok(None);
        }
        if let Some(token) = storage.get(Setting::BearerToken) {
            return Ok(Some(Self::Given(token.to_owned())));
        }
        // As in Google's libraries, an emulator does not get the user's real credentials unasked.
        let found =
            || variable("GOOGLE_APPLICATION_CREDENTIALS").or_else(gcloud_login).filter(|_| !is_emulated);
        let (issuer, builder) = (String::from(METADATA_ADDRESS), GoogleCloudStorageBuilder::new());
        let (issuer, builder) = match storage.get(Setting::ServiceAccount).map(str::to_owned).or_else(found) {
            Some(path) => {
                let path = expanded(&path);
                ensure!(Path::new(&path).is_file(), Invalid, "the file of Google credentials does not exist");
                (
                    format!("the service account or login in {path}"),
                    builder.with_application_credentials(path),
                )
            }
            None if storage.is_on(Setting::InstanceMetadata) => (issuer, builder),
            None => return Ok(None),
        };
        Ok(Some(Self::Renewed(Renewed::new(issuer, move |retry| {
            Ok(builder.clone().with_bucket_name("unused").with_retry(retry).build()?.credentials().clone())
        }))))
    }
}

/// The file that `gcloud auth application-default login` leaves, if it is there.
fn gcloud_login() -> Option<String> {
    let usual = || match cfg!(windows) {
        true => Some(PathBuf::from(variable("APPDATA")?).join("gcloud")),
        false => Some(std::env::home_dir()?.join(".config/gcloud")),
    };
    let folder = variable("CLOUDSDK_CONFIG").map(PathBuf::from).or_else(usual)?;
    let file = folder.join("application_default_credentials.json");
    file.to_str().filter(|_| file.is_file()).map(str::to_owned)
}

#[async_trait]
impl Bucket for Google {
    fn cloud(&self) -> Cloud {
        Cloud::Google
    }

    fn root_url(&self) -> String {
        self.root_url.clone()
    }

    fn has_credentials(&self) -> bool {
        self.token.is_some()
    }

    async fn sign(&self, request: &mut HttpRequest) -> Result<()> {
        let authorization = match &self.token {
            None => return Ok(()),
            Some(Token::Given(token)) => bearer(token)?,
            Some(Token::Renewed(token)) => bearer(&token.current().await?.bearer)?,
        };
        request.headers_mut().insert(AUTHORIZATION, authorization);
        Ok(())
    }
}
