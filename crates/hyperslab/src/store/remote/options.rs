//! What users say about reaching servers. Values are checked when they are set, and no message
//! repeats one, since it may be a secret.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use url::Url;

use crate::Result;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(20);
const DEFAULT_RETRIES: u32 = 5;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Setting {
    Endpoint,
    Region,
    Anonymous,
    Profile,
    AccessKeyId,
    SecretAccessKey,
    SessionToken,
    BearerToken,
    /// The session token beside an access key, as in fsspec, and otherwise a bearer token.
    Token,
    ServiceAccount,
    Account,
    AccountKey,
    SasToken,
    BlobEndpoint,
    /// Stands for the four above, and is kept as those.
    ConnectionString,
    InstanceMetadata,
    RequesterPays,
    Timeout,
    Retries,
}

/// Each setting with its name, then its other spellings in fsspec, boto3 and obstore.
const NAMES: [(Setting, &[&str]); 19] = [
    (Setting::Endpoint, &["endpoint", "endpoint_url"]),
    (Setting::Region, &["region", "region_name", "default_region"]),
    (Setting::Anonymous, &["anonymous", "anon", "no_sign_request", "skip_signature"]),
    (Setting::Profile, &["profile", "profile_name"]),
    (Setting::AccessKeyId, &["access_key_id", "access_key", "key"]),
    (Setting::SecretAccessKey, &["secret_access_key", "secret_key", "secret"]),
    (Setting::SessionToken, &["session_token"]),
    (Setting::BearerToken, &["bearer_token", "bearer"]),
    (Setting::Token, &["token"]),
    (Setting::ServiceAccount, &["service_account", "service_account_path", "application_credentials"]),
    (Setting::Account, &["account", "account_name"]),
    (Setting::AccountKey, &["account_key"]),
    (Setting::SasToken, &["sas_token", "sas_key"]),
    (Setting::BlobEndpoint, &["blob_endpoint"]),
    (Setting::ConnectionString, &["connection_string"]),
    (Setting::InstanceMetadata, &["instance_metadata"]),
    (Setting::RequesterPays, &["requester_pays", "request_payer"]),
    (Setting::Timeout, &["timeout"]),
    (Setting::Retries, &["retries", "max_retries"]),
];

impl Setting {
    fn named(name: &str) -> Result<Self> {
        let plain = name.to_ascii_lowercase().replace('-', "_");
        let vendors = ["aws_", "google_", "azure_storage_"];
        let plain = vendors.iter().find_map(|vendor| plain.strip_prefix(vendor)).unwrap_or(&plain);
        let Some((setting, _)) = NAMES.iter().find(|(_, names)| names.contains(&plain)) else {
            let known = NAMES.map(|(_, names)| names[0]).join(", ");
            bail!(Invalid, "unknown storage option {name:?}; the options are {known}");
        };
        Ok(*setting)
    }

    fn name(self) -> &'static str {
        NAMES.iter().find(|(setting, _)| *setting == self).map_or("", |(_, names)| names[0])
    }

    fn is_secret(self) -> bool {
        use Setting::*;
        matches!(
            self,
            AccessKeyId | SecretAccessKey | SessionToken | BearerToken | Token | AccountKey | SasToken
        )
    }

    fn check(self, value: &str) -> Result<()> {
        let (valid, expected) = match self {
            Self::Endpoint | Self::BlobEndpoint => return endpoint_url(value).map(drop),
            Self::Region => (is_label(value), "a name such as eu-west-1"),
            Self::Account => (is_label(value), "a name of letters and digits"),
            Self::ServiceAccount => (!value.is_empty() && !value.starts_with('{'), "the path of a file"),
            Self::Anonymous | Self::InstanceMetadata | Self::RequesterPays => {
                (switch(value).is_some(), "true or false")
            }
            Self::Timeout => (seconds(value).is_some(), "a number of seconds above 0, and at most a day"),
            Self::Retries => (value.parse::<u32>().is_ok(), "a whole number, 0 or more"),
            Self::Profile => (!value.is_empty(), "a name"),
            _ => (fits_a_header(value), "printable ASCII text"),
        };
        ensure!(valid, Invalid, "the storage option {} must be {expected}", self.name());
        Ok(())
    }
}

/// How to reach HTTP, S3, Google Cloud Storage and Azure: credentials, endpoint and patience. `Debug` shows no secret.
///
/// ```
/// let storage = hyperslab::StorageOptions::default().set("region", "eu-west-1")?.set("anonymous", "true")?;
/// # Ok::<(), hyperslab::Error>(())
/// ```
#[derive(Clone, Default)]
pub struct StorageOptions(BTreeMap<Setting, String>);

impl StorageOptions {
    /// Sets an option by its name. The usual spellings of fsspec and AWS are accepted too.
    ///
    /// | Name | Meaning |
    /// |---|---|
    /// | `endpoint` | The URL of a bucket's server, other than the cloud's own |
    /// | `region` | The bucket's region, which saves the request that finds it |
    /// | `anonymous` | `true` sends no credentials, whatever the environment holds |
    /// | `profile` | A profile in the AWS credentials and config files |
    /// | `access_key_id`, `secret_access_key`, `session_token` | S3 credentials |
    /// | `bearer_token` | Sent to the web host that is opened and no other, or to Google or Azure |
    /// | `token` | `session_token` beside an access key, otherwise `bearer_token` |
    /// | `service_account` | The path of a file of Google credentials |
    /// | `account`, `account_key`, `sas_token` | An Azure storage account and its credentials |
    /// | `blob_endpoint` | As `endpoint`, for Azure alone |
    /// | `connection_string` | Those four in one |
    /// | `instance_metadata` | `true` asks the cloud's metadata address if there are no keys |
    /// | `requester_pays` | `true` accepts the charges of such a bucket |
    /// | `timeout` | Seconds without progress after which a request has failed; 20 by default |
    /// | `retries` | How often a failed request is repeated; 5 by default |
    ///
    /// # Errors
    ///
    /// An unknown name, and a value that does not suit it.
    pub fn set(mut self, name: &str, value: &str) -> Result<Self> {
        let (setting, value) = (Setting::named(name)?, value.trim());
        setting.check(value)?;
        match (setting, value) {
            (Setting::ConnectionString, _) => return self.with_connection_string(value),
            // As in gcsfs.
            (Setting::Token, "anon") => self.0.insert(Setting::Anonymous, "true".into()),
            (Setting::Token, "google_default") => None,
            (Setting::Token, path) if path.ends_with(".json") => return self.set("service_account", path),
            _ => self.0.insert(setting, value.to_owned()),
        };
        Ok(self)
    }

    fn with_connection_string(mut self, text: &str) -> Result<Self> {
        let pairs = text.split(';').filter_map(|pair| pair.split_once('='));
        let pairs =
            BTreeMap::from_iter(pairs.map(|(name, value)| (name.trim().to_ascii_lowercase(), value.trim())));
        let get = |name: &str| pairs.get(name).map(|value| (*value).to_owned());
        let in_endpoint =
            || Some(get("blobendpoint")?.split_once("://")?.1.split(['.', ':', '/']).next()?.to_owned());
        let account = get("accountname").or_else(in_endpoint);
        let account = account
            .ok_or_else(|| error!(Invalid, "the connection string has no AccountName or BlobEndpoint"))?;
        let scheme = get("defaultendpointsprotocol").unwrap_or_else(|| "https".into());
        let suffix = get("endpointsuffix").unwrap_or_else(|| "core.windows.net".into());
        let endpoint = get("blobendpoint").unwrap_or_else(|| format!("{scheme}://{account}.blob.{suffix}"));
        for (name, option) in [("accountkey", "account_key"), ("sharedaccesssignature", "sas_token")] {
            if let Some(value) = pairs.get(name) {
                self = self.set(option, value)?;
            }
        }
        self.set("account", &account)?.set("blob_endpoint", &endpoint)
    }

    /// The options that are set and are not secret, as [`set`](Self::set) takes them.
    pub fn without_secrets(&self) -> impl Iterator<Item = (&str, &str)> {
        let public = self.0.iter().filter(|(setting, _)| !setting.is_secret());
        public.map(|(setting, value)| (setting.name(), value.as_str()))
    }

    pub(super) fn get(&self, setting: Setting) -> Option<&str> {
        let token_means = if self.0.contains_key(&Setting::AccessKeyId) {
            Setting::SessionToken
        } else {
            Setting::BearerToken
        };
        let token = self.0.get(&Setting::Token).filter(|_| setting == token_means);
        self.0.get(&setting).or(token).map(String::as_str)
    }

    pub(super) fn is_on(&self, setting: Setting) -> bool {
        self.get(setting).and_then(switch).unwrap_or(false)
    }

    pub(super) fn timeout(&self) -> Duration {
        self.get(Setting::Timeout).and_then(seconds).unwrap_or(DEFAULT_TIMEOUT)
    }

    pub(super) fn retries(&self) -> u32 {
        self.get(Setting::Retries).and_then(|count| count.parse().ok()).unwrap_or(DEFAULT_RETRIES)
    }

    /// The options for a host that the user did not name.
    pub(super) fn without_bearer_token(&self) -> Self {
        let mut others = self.clone();
        others.0.remove(&Setting::BearerToken);
        if !others.0.contains_key(&Setting::AccessKeyId) {
            others.0.remove(&Setting::Token);
        }
        others
    }
}

impl fmt::Debug for StorageOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("StorageOptions");
        for (setting, value) in &self.0 {
            fields.field(setting.name(), &if setting.is_secret() { "<hidden>" } else { value });
        }
        fields.finish()
    }
}

fn switch(value: &str) -> Option<bool> {
    match value.to_ascii_lowercase().as_str() {
        "true" | "yes" | "on" | "1" => Some(true),
        "false" | "no" | "off" | "0" => Some(false),
        _ => None,
    }
}

fn seconds(value: &str) -> Option<Duration> {
    let seconds = value.parse().ok().filter(|&seconds| seconds > 0.0 && seconds <= 86_400.0)?;
    Some(Duration::from_secs_f64(seconds))
}

pub(super) fn fits_a_header(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte == b' ' || byte.is_ascii_graphic())
}

/// A region or an account becomes part of a host name, so it must not be able to name another host.
pub(super) fn is_label(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
}

/// An endpoint is shown and pickled, so it may hold nothing that could be a secret. It is returned
/// without a closing `/`.
pub(super) fn endpoint_url(text: &str) -> Result<String> {
    let is_plain = |url: &Url| matches!(url.scheme(), "http" | "https") && !text.contains(['@', '?', '#']);
    let url = Url::parse(text).ok().filter(is_plain);
    url.map(|url| url.as_str().trim_end_matches('/').to_owned()).ok_or_else(|| {
        error!(Invalid, "the endpoint must be an http:// or https:// URL without a password or a query")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn options(pairs: &[(&str, &str)]) -> Result<StorageOptions> {
        pairs.iter().try_fold(StorageOptions::default(), |options, (name, value)| options.set(name, value))
    }

    #[test]
    fn secrets_are_neither_listed_nor_shown() {
        let names = ["key", "AWS_SECRET_ACCESS_KEY", "session-token", "bearer_token", "token"];
        let storage = options(&names.map(|name| (name, "hush"))).unwrap().set("anon", "True").unwrap();
        assert_eq!(storage.without_secrets().collect::<Vec<_>>(), [("anonymous", "True")]);
        assert!(!format!("{storage:?}").contains("hush"));
    }

    #[test]
    fn bad_values_are_refused_and_not_repeated() {
        let bad = [
            ("endpoint", "http://me:hush@127.0.0.1"),
            ("endpoint", "hush"),
            ("region", "hush/"),
            ("timeout", "nan"),
            ("timeout", "1e300"),
            ("retries", "-1"),
            ("anonymous", "hush"),
            ("token", "hush\nhush"),
            ("tokne", "hush"),
        ];
        for pair in bad {
            assert!(!options(&[pair]).unwrap_err().to_string().contains("hush"));
        }
    }

    #[test]
    fn a_token_beside_a_key_is_never_a_bearer_token() {
        assert_eq!(options(&[("token", "t")]).unwrap().get(Setting::BearerToken), Some("t"));
        let with_key = options(&[("token", "t"), ("key", "k")]).unwrap();
        assert_eq!(
            (with_key.get(Setting::BearerToken), with_key.get(Setting::SessionToken)),
            (None, Some("t"))
        );
    }
}
