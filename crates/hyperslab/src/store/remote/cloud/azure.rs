//! A container of Azure Blob Storage.

use std::sync::Arc;

use async_trait::async_trait;
use http::HeaderValue;
use object_store::azure::{
    AzureAccessKey, AzureAuthorizer, AzureConfigKey, AzureCredential, MicrosoftAzureBuilder, split_sas,
};
use object_store::client::HttpRequest;

use super::{Bucket, Cloud, METADATA_ADDRESS, Renewed, checked};
use crate::Result;
use crate::store::remote::options::{Setting, StorageOptions, endpoint_url, fits_a_header};
use crate::store::remote::settings::variable;

/// Without one, an anonymous request is answered as in 2009.
const API_VERSION: HeaderValue = HeaderValue::from_static("2023-11-03");

const VARIABLES: [(&str, &str); 7] = [
    ("AZURE_STORAGE_ACCOUNT", "account"),
    ("AZURE_STORAGE_ACCOUNT_NAME", "account"),
    ("AZURE_STORAGE_KEY", "account_key"),
    ("AZURE_STORAGE_ACCOUNT_KEY", "account_key"),
    ("AZURE_STORAGE_SAS_TOKEN", "sas_token"),
    ("AZURE_STORAGE_SERVICE_ENDPOINT", "blob_endpoint"),
    ("AZURE_STORAGE_CONNECTION_STRING", "connection_string"),
];

const IDENTITY_VARIABLES: [(&str, AzureConfigKey); 6] = [
    ("AZURE_TENANT_ID", AzureConfigKey::AuthorityId),
    ("AZURE_CLIENT_ID", AzureConfigKey::ClientId),
    ("AZURE_CLIENT_SECRET", AzureConfigKey::ClientSecret),
    ("AZURE_FEDERATED_TOKEN_FILE", AzureConfigKey::FederatedTokenFile),
    ("AZURE_AUTHORITY_HOST", AzureConfigKey::AuthorityHost),
    ("IDENTITY_ENDPOINT", AzureConfigKey::MsiEndpoint),
];

pub struct Container {
    account: String,
    root_url: String,
    credential: Option<Credential>,
}

enum Credential {
    Given(Arc<AzureCredential>),
    Renewed(Renewed<AzureCredential>),
}

impl Container {
    /// `name` may be that of Hadoop's URLs: `container@account.dfs.core.windows.net`.
    pub fn new(name: &str, storage: &StorageOptions) -> Result<Self> {
        let (container, host) = name.split_once('@').map_or((name, None), |(name, host)| (name, Some(host)));
        let in_url = host.map(account_of).transpose()?;
        let mut environment = StorageOptions::default();
        for (name, option) in VARIABLES {
            if let Some(value) = variable(name) {
                environment = environment.set(option, &value).map_err(|error| error.at(name))?;
            }
        }
        let account = in_url.or(storage.get(Setting::Account)).or(environment.get(Setting::Account));
        let account = account.ok_or_else(|| {
            error!(Invalid, "az:// needs the storage option account, or AZURE_STORAGE_ACCOUNT_NAME")
        })?;
        // One account's keys and endpoint are not used for another.
        let applies = |place: &&StorageOptions| place.get(Setting::Account).is_none_or(|own| own == account);
        let places = Vec::from_iter([storage, &environment].into_iter().filter(applies));

        let endpoint =
            places.iter().find_map(|at| at.get(Setting::BlobEndpoint).or(at.get(Setting::Endpoint)));
        let usual = format!("https://{account}.blob.core.windows.net");
        let root_url = format!("{}/{}", endpoint_url(endpoint.unwrap_or(&usual))?, checked(container)?);
        let credential = match places.iter().find_map(|place| given_credential(place).transpose()) {
            _ if storage.is_on(Setting::Anonymous) => None,
            Some(given) => Some(Credential::Given(Arc::new(given?))),
            None => identity(storage).map(Credential::Renewed),
        };
        Ok(Self { account: account.to_owned(), root_url, credential })
    }
}

fn account_of(host: &str) -> Result<&str> {
    let account =
        [".dfs.core.windows.net", ".blob.core.windows.net"].iter().find_map(|end| host.strip_suffix(end));
    checked(account.ok_or_else(|| {
        error!(
            Invalid,
            "@ must be followed by ACCOUNT.dfs.core.windows.net; or give the storage option endpoint"
        )
    })?)
}

fn given_credential(place: &StorageOptions) -> Result<Option<AzureCredential>> {
    Ok(if let Some(key) = place.get(Setting::AccountKey) {
        let key =
            AzureAccessKey::try_new(key).map_err(|_| error!(Invalid, "the account key is not base64"))?;
        Some(AzureCredential::AccessKey(key))
    } else if let Some(token) = place.get(Setting::SasToken) {
        let pairs = split_sas(token).map_err(|_| error!(Invalid, "the SAS token is not a URL's query"))?;
        Some(AzureCredential::SASToken(pairs))
    } else {
        place.get(Setting::BearerToken).map(|token| AzureCredential::BearerToken(token.to_owned()))
    })
}

/// An application that the environment names in full, or else the machine's own identity if that is allowed.
fn identity(storage: &StorageOptions) -> Option<Renewed<AzureCredential>> {
    let is_set = |name| variable(name).is_some();
    let is_named = is_set("AZURE_TENANT_ID") && is_set("AZURE_CLIENT_ID");
    let application = "Microsoft Entra, for AZURE_CLIENT_ID,";
    let (kind, issuer) = if is_named && is_set("AZURE_CLIENT_SECRET") {
        ("client_secret", application)
    } else if is_named && is_set("AZURE_FEDERATED_TOKEN_FILE") {
        ("workload_identity", application)
    } else if storage.is_on(Setting::InstanceMetadata) {
        ("managed_identity", METADATA_ADDRESS)
    } else {
        return None;
    };
    let mut builder = MicrosoftAzureBuilder::new().with_config(AzureConfigKey::CredentialType, kind);
    for (name, key) in IDENTITY_VARIABLES {
        if let Some(value) = variable(name) {
            builder = builder.with_config(key, value.trim_end_matches('/'));
        }
    }
    let builder = builder.with_account("unused").with_container_name("unused");
    Some(Renewed::new(issuer, move |retry| {
        Ok(builder.clone().with_retry(retry).build()?.credentials().clone())
    }))
}

#[async_trait]
impl Bucket for Container {
    fn cloud(&self) -> Cloud {
        Cloud::Azure
    }

    fn root_url(&self) -> String {
        self.root_url.clone()
    }

    fn has_credentials(&self) -> bool {
        self.credential.is_some()
    }

    async fn sign(&self, request: &mut HttpRequest) -> Result<()> {
        request.headers_mut().insert("x-ms-version", API_VERSION);
        let credential = match &self.credential {
            None => return Ok(()),
            Some(Credential::Given(credential)) => credential.clone(),
            Some(Credential::Renewed(credential)) => credential.current().await?,
        };
        // The signer panics on a token that a header cannot hold.
        if let AzureCredential::BearerToken(token) = &*credential {
            ensure!(fits_a_header(token), Invalid, "the token is not ASCII text");
        }
        let signed = AzureAuthorizer::new(&credential, &self.account).try_authorize(request);
        signed.map_err(|cause| error!(Io, "cannot sign the request: {cause}"))
    }
}
