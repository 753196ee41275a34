//! Finds the endpoint, the region and the credentials where the AWS tools do: in the options, then
//! the environment, then a profile. With none, access is anonymous, and the cloud's metadata
//! address is asked only if the user opted in.
//!
//! `object_store` reads no profiles, and without keys it always asks that address. So the choice
//! is made here, and its providers fetch and renew the keys of a role.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey, AwsCredential, AwsCredentialProvider};
use object_store::{ClientOptions, RetryConfig};
use url::Url;

use super::io;
use super::options::{Setting, StorageOptions, endpoint_url, fits_a_header, is_region};
use crate::Result;
use crate::runtime::PerProcess;

/// Profile entries that only the AWS tools can turn into keys.
const INDIRECT: [&str; 4] = ["role_arn", "sso_session", "sso_start_url", "credential_process"];

const WEB_IDENTITY_VARIABLES: [(&str, AmazonS3ConfigKey); 4] = [
    ("AWS_WEB_IDENTITY_TOKEN_FILE", AmazonS3ConfigKey::WebIdentityTokenFile),
    ("AWS_ROLE_ARN", AmazonS3ConfigKey::RoleArn),
    ("AWS_ROLE_SESSION_NAME", AmazonS3ConfigKey::RoleSessionName),
    ("AWS_ENDPOINT_URL_STS", AmazonS3ConfigKey::StsEndpoint),
];

const METADATA_VARIABLES: [(&str, AmazonS3ConfigKey); 4] = [
    ("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", AmazonS3ConfigKey::ContainerCredentialsRelativeUri),
    ("AWS_CONTAINER_CREDENTIALS_FULL_URI", AmazonS3ConfigKey::ContainerCredentialsFullUri),
    ("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", AmazonS3ConfigKey::ContainerAuthorizationTokenFile),
    ("AWS_EC2_METADATA_SERVICE_ENDPOINT", AmazonS3ConfigKey::MetadataEndpoint),
];

pub struct Config {
    pub endpoint: Option<Url>,
    pub region: String,
    pub credentials: Option<Credentials>,
}

pub enum Credentials {
    Keys(Arc<AwsCredential>),
    Role(Role),
}

/// Keys that expire, which `object_store` fetches and renews.
pub struct Role {
    settings: Vec<(AmazonS3ConfigKey, String)>,
    provider: PerProcess<Result<AwsCredentialProvider>>,
}

impl Config {
    pub fn find(storage: &StorageOptions) -> Result<Self> {
        let profile = Profile::load(storage)?;
        let lookup = |setting, variables: &[&str], entry| {
            let given = storage.get(setting).map(str::to_owned);
            given.or_else(|| variables.iter().find_map(|name| variable(name))).or_else(|| profile.get(entry))
        };
        let endpoint =
            lookup(Setting::Endpoint, &["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"], "endpoint_url");
        let region = lookup(Setting::Region, &["AWS_REGION", "AWS_DEFAULT_REGION"], "region");
        let region = region.unwrap_or_else(|| "us-east-1".into());
        ensure!(is_region(&region), Invalid, "{region:?} is not the name of an AWS region");
        let credentials = Credentials::find(storage, &profile, &region)?;
        Ok(Self { endpoint: endpoint.as_deref().map(endpoint_url).transpose()?, region, credentials })
    }
}

impl Credentials {
    fn find(storage: &StorageOptions, profile: &Profile, region: &str) -> Result<Option<Self>> {
        if storage.is_on(Setting::Anonymous) {
            return Ok(None);
        }
        let given = [Setting::AccessKeyId, Setting::SecretAccessKey, Setting::SessionToken];
        let mut places = vec![("the storage options", given.map(|key| storage.get(key).map(str::to_owned)))];
        // A profile that the caller names outranks the environment, as in the AWS tools.
        if storage.get(Setting::Profile).is_none() {
            let variables = ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"];
            places.push(("the environment", variables.map(variable)));
        }
        let entries = ["aws_access_key_id", "aws_secret_access_key", "aws_session_token"];
        places.push(("the AWS profile", entries.map(|entry| profile.get(entry))));
        if let Some((place, keys)) =
            places.into_iter().find(|(_, [id, secret, _])| id.is_some() || secret.is_some())
        {
            let [Some(key_id), Some(secret_key), token] = keys else {
                bail!(Invalid, "only one of the access key id and the secret access key is set in {place}");
            };
            return Ok(Some(Self::Keys(signable(Arc::new(AwsCredential { key_id, secret_key, token }))?)));
        }
        if let Some(entry) = INDIRECT.iter().find(|entry| profile.get(entry).is_some()) {
            bail!(
                Unsupported,
                "the AWS profile {:?} uses {entry}; put its keys in the environment with `aws configure \
                 export-credentials --format env`, or set the storage option anonymous for a public bucket",
                profile.name
            );
        }
        Ok(Role::find(storage, region).map(Self::Role))
    }

    pub async fn current(&self) -> Result<Arc<AwsCredential>> {
        let role = match self {
            Self::Keys(keys) => return Ok(keys.clone()),
            Self::Role(role) => role,
        };
        let provider = role.provider.get_or_init(|| role.new_provider()).clone()?;
        signable(provider.get_credential().await.map_err(|_| role.failure())?)
    }
}

/// The signer panics on keys that a header cannot hold.
fn signable(keys: Arc<AwsCredential>) -> Result<Arc<AwsCredential>> {
    let fits = fits_a_header(&keys.key_id) && keys.token.as_deref().is_none_or(fits_a_header);
    ensure!(fits, Invalid, "the AWS access key id and session token must be printable ASCII text");
    Ok(keys)
}

impl Role {
    fn find(storage: &StorageOptions, region: &str) -> Option<Self> {
        let variables = if WEB_IDENTITY_VARIABLES[..2].iter().all(|(name, _)| variable(name).is_some()) {
            WEB_IDENTITY_VARIABLES
        } else if storage.is_on(Setting::InstanceMetadata) {
            METADATA_VARIABLES
        } else {
            return None;
        };
        let found = variables.into_iter().filter_map(|(name, key)| Some((key, variable(name)?)));
        let settings = found.chain([(AmazonS3ConfigKey::Region, region.to_owned())]).collect();
        Some(Self { settings, provider: PerProcess::new() })
    }

    /// `object_store` hands out its providers only as part of a store, whose bucket is never used.
    fn new_provider(&self) -> Result<AwsCredentialProvider> {
        io::choose_cryptography();
        let mut builder = AmazonS3Builder::new()
            .with_bucket_name("unused")
            .with_client_options(ClientOptions::new().with_allow_http(true))
            .with_retry(RetryConfig { max_retries: 2, ..RetryConfig::default() });
        for (key, value) in &self.settings {
            builder = builder.with_config(*key, value.trim_end_matches('/'));
        }
        Ok(builder.build().map_err(|_| self.failure())?.credentials().clone())
    }

    /// The provider's own message may quote a request that holds a token.
    fn failure(&self) -> crate::Error {
        let is_web_identity = self.settings.iter().any(|(key, _)| *key == AmazonS3ConfigKey::RoleArn);
        let asked =
            if is_web_identity { "AWS STS, for AWS_ROLE_ARN," } else { "the cloud's metadata address" };
        error!(Permission, "{asked} gave no credentials")
    }
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

/// One profile's entries in the config file, overlaid with those in the credentials file.
struct Profile {
    name: String,
    entries: HashMap<String, String>,
}

impl Profile {
    fn load(storage: &StorageOptions) -> Result<Self> {
        let chosen = storage.get(Setting::Profile).map(str::to_owned).or_else(|| variable("AWS_PROFILE"));
        let name = chosen.clone().unwrap_or_else(|| "default".into());
        let files = [("AWS_CONFIG_FILE", "config"), ("AWS_SHARED_CREDENTIALS_FILE", "credentials")];
        let sections: Vec<_> =
            files.into_iter().filter_map(|file| section(&read_shared(file)?, &name)).collect();
        ensure!(
            chosen.is_none() || !sections.is_empty() || storage.is_on(Setting::Anonymous),
            Invalid,
            "neither the AWS config file nor the credentials file has the profile {name:?}"
        );
        Ok(Self { name, entries: sections.into_iter().flatten().collect() })
    }

    fn get(&self, entry: &str) -> Option<String> {
        self.entries.get(entry).filter(|value| !value.is_empty()).cloned()
    }
}

fn read_shared((path_variable, name): (&str, &str)) -> Option<String> {
    let in_home = || Some(std::env::home_dir()?.join(".aws").join(name));
    let path = variable(path_variable).map(PathBuf::from).or_else(in_home)?;
    super::read_settings(&path)
}

/// The entries under `[name]` or `[profile name]`, without those nested under a service other than S3.
pub(super) fn section(text: &str, name: &str) -> Option<Vec<(String, String)>> {
    let (mut entries, mut is_ours) = (None, false);
    // The indentation of the line that opened another service's settings.
    let mut skipping_below = None;
    for line in text.split(['\n', '\r']) {
        let (indent, line) = (line.len() - line.trim_start().len(), line.trim());
        if let Some((title, _)) = line.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
            is_ours = title.trim().strip_prefix("profile ").unwrap_or(title).trim().trim_matches('"') == name;
            skipping_below = None;
            if is_ours {
                entries.get_or_insert_with(Vec::new);
            }
        } else if let Some((key, value)) = line.split_once('=')
            && is_ours
            && !line.starts_with(['#', ';'])
            && skipping_below.is_none_or(|opener| indent <= opener)
        {
            let (key, value) = (key.trim().to_ascii_lowercase(), bare(value));
            skipping_below = (value.is_empty() && key != "s3").then_some(indent);
            entries.get_or_insert_with(Vec::new).push((key, value.to_owned()));
        }
    }
    entries
}

/// A value without a comment behind it, or quotes around it.
fn bare(value: &str) -> &str {
    let mut marks = value.match_indices(['#', ';']).map(|(at, _)| at);
    let comment = marks.find(|&at| value[..at].ends_with(char::is_whitespace));
    value[..comment.unwrap_or(value.len())].trim().trim_matches(['"', '\''])
}

#[cfg(test)]
mod tests {
    use super::section;

    #[test]
    fn values_read_the_same_however_they_are_typed() {
        for text in ["[a]\rkey = b#c\r", "[a]\nkey = b#c  # checked", "[a]\nkey=\"b#c\"\t; old"] {
            assert_eq!(section(text, "a").unwrap(), [("key".into(), "b#c".into())], "{text:?}");
        }
    }

    #[test]
    fn a_section_holds_its_own_entries_and_those_of_s3() {
        let text = "[default]\r\nregion=a\r\n[profile lab] # ours\r\n; region = b\r\nRegion = c\r\n\
                    sts =\n  endpoint_url = d\ns3 =\n  endpoint_url = e=f\n[empty]\n";
        let lab = section(text, "lab").unwrap();
        let lab: Vec<_> = lab.iter().map(|(key, value)| format!("{key}:{value}")).collect();
        assert_eq!(lab, ["region:c", "sts:", "s3:", "endpoint_url:e=f"]);
        assert_eq!((section(text, "empty"), section(text, "other")), (Some(vec![]), None));
    }
}
