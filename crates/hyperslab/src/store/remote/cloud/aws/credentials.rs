//! Whose keys sign the requests. The places are tried in boto3's order, and one that only the AWS
//! tools can turn into keys is refused, since the next would sign as someone else.

use std::sync::Arc;

use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey as Key, AwsCredential};
use object_store::{Certificate, ClientOptions};

use super::endpoint::domain_of;
use super::profile::{Profile, read_sections, value_in};
use crate::Result;
use crate::store::remote::cloud::{METADATA_ADDRESS, Renewed};
use crate::store::remote::io;
use crate::store::remote::options::{Setting, StorageOptions, fits_a_header};
use crate::store::remote::settings::{expanded, variable};

pub struct Credentials(Kind);

enum Kind {
    Keys(Arc<AwsCredential>),
    Role(Renewed<AwsCredential>),
}

/// An access key id, a secret access key and a session token.
type Keys = [Option<String>; 3];

/// One place where credentials may be.
type Place<'a> = &'a dyn Fn() -> Result<Option<Kind>>;

impl Credentials {
    pub fn find(storage: &StorageOptions, profile: &Profile, region: &str) -> Result<Option<Self>> {
        if storage.is_on(Setting::Anonymous) {
            return Ok(None);
        }
        let given = [Setting::AccessKeyId, Setting::SecretAccessKey, Setting::SessionToken];
        // A profile that the caller names outranks the environment.
        let uses_environment = storage.get(Setting::Profile).is_none();
        let from_environment =
            |entry: &str| variable(&entry.to_ascii_uppercase()).filter(|_| uses_environment);
        let of_role = |name, entry| from_environment(name).or_else(|| profile.get(entry));
        let places: [Place; 10] = [
            &|| keys("the storage options", given.map(|key| storage.get(key).map(str::to_owned))),
            &|| keys("the environment", named_keys(from_environment)),
            &|| {
                profile
                    .get("web_identity_token_file")
                    .map_or_else(|| refuse(profile, &["role_arn"]), |_| Ok(None))
            },
            &|| {
                let file = of_role("AWS_WEB_IDENTITY_TOKEN_FILE", "web_identity_token_file");
                let session = of_role("AWS_ROLE_SESSION_NAME", "role_session_name");
                let role =
                    |file| web_identity(file, of_role("AWS_ROLE_ARN", "role_arn"), session, profile, region);
                file.map(role).transpose()
            },
            &|| refuse(profile, &["sso_session", "sso_start_url"]),
            &|| keys("the AWS profile", named_keys(|entry| value_in(&profile.in_credentials, entry))),
            &|| refuse(profile, &["login_session", "credential_process"]),
            &|| keys("the AWS profile", named_keys(|entry| value_in(&profile.in_config, entry))),
            &of_older_tools,
            &|| if storage.is_on(Setting::InstanceMetadata) { of_the_machine(profile) } else { Ok(None) },
        ];
        places.iter().find_map(|place| place().transpose()).map(|found| found.map(Self)).transpose()
    }

    pub async fn current(&self) -> Result<Arc<AwsCredential>> {
        match &self.0 {
            Kind::Keys(keys) => Ok(keys.clone()),
            Kind::Role(role) => signable(role.current().await?),
        }
    }
}

/// boto3 still reads the files of boto 2 and of the first EC2 tools.
fn of_older_tools() -> Result<Option<Kind>> {
    ensure!(
        variable("AWS_CREDENTIAL_FILE").is_none(),
        Unsupported,
        "AWS_CREDENTIAL_FILE is not read; put its keys in the file that AWS_SHARED_CREDENTIALS_FILE names"
    );
    let paths = variable("BOTO_CONFIG")
        .map_or_else(|| vec!["/etc/boto.cfg".into(), "~/.boto".into()], |path| vec![path]);
    let keys_in = |path: &String| {
        let section = read_sections(path)?.remove("Credentials").unwrap_or_default();
        let [id, secret, _] = named_keys(|entry| value_in(&section, entry));
        keys(path, [id, secret, None])
    };
    paths.iter().find_map(|path| keys_in(path).transpose()).transpose()
}

fn named_keys(get: impl Fn(&str) -> Option<String>) -> Keys {
    let token = get("aws_security_token").or_else(|| get("aws_session_token"));
    [get("aws_access_key_id"), get("aws_secret_access_key"), token]
}

fn keys(place: &str, keys: Keys) -> Result<Option<Kind>> {
    match keys {
        [None, None, _] => Ok(None),
        [Some(key_id), Some(secret_key), token] => {
            Ok(Some(Kind::Keys(signable(Arc::new(AwsCredential { key_id, secret_key, token }))?)))
        }
        _ => bail!(Invalid, "only one of the access key id and the secret access key is set in {place}"),
    }
}

/// The signer panics on keys that a header cannot hold.
fn signable(keys: Arc<AwsCredential>) -> Result<Arc<AwsCredential>> {
    let fits = fits_a_header(&keys.key_id) && keys.token.as_deref().is_none_or(fits_a_header);
    ensure!(fits, Invalid, "the AWS access key id and session token must be printable ASCII text");
    Ok(keys)
}

fn refuse(profile: &Profile, entries: &[&str]) -> Result<Option<Kind>> {
    let Some(entry) = entries.iter().find(|entry| profile.get(entry).is_some()) else { return Ok(None) };
    bail!(
        Unsupported,
        "the AWS profile {:?} uses {entry}; put its keys in the environment with `aws configure \
         export-credentials --format env`, or set the storage option anonymous for a public bucket",
        profile.name
    )
}

fn web_identity(
    token_file: String,
    role_arn: Option<String>,
    session: Option<String>,
    profile: &Profile,
    region: &str,
) -> Result<Kind> {
    let role_arn =
        role_arn.ok_or_else(|| error!(Invalid, "a web identity's token is set, but no AWS_ROLE_ARN"))?;
    let fips =
        if profile.is_on("use_fips_endpoint") && !region.starts_with("us-gov-") { "-fips" } else { "" };
    let usual = || format!("https://sts{fips}.{region}.{}", domain_of(region));
    let mut client = ClientOptions::new();
    if let Some(path) = profile.ca_bundle() {
        let roots = io::read_certificates(&path, |pem| Certificate::from_pem_bundle(pem).ok())?;
        client = roots
            .into_iter()
            .fold(client.with_no_system_certificates(true), ClientOptions::with_root_certificate);
    }
    let settings = [
        (Key::WebIdentityTokenFile, Some(expanded(&token_file))),
        (Key::RoleArn, Some(role_arn)),
        (Key::RoleSessionName, session),
        (Key::StsEndpoint, Some(profile.endpoint("sts")?.unwrap_or_else(usual))),
    ];
    Ok(role("AWS STS, for the web identity,", client, settings))
}

/// The role of the container, or else of the instance.
fn of_the_machine(profile: &Profile) -> Result<Option<Kind>> {
    let [relative, full, token_file] =
        ["CREDENTIALS_RELATIVE_URI", "CREDENTIALS_FULL_URI", "AUTHORIZATION_TOKEN_FILE"]
            .map(|name| variable(&format!("AWS_CONTAINER_{name}")));
    if relative.is_none() {
        // `object_store` would take the instance's role in place of the container's.
        ensure!(
            full.is_none() || token_file.is_some(),
            Unsupported,
            "AWS_CONTAINER_CREDENTIALS_FULL_URI works only with AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"
        );
        let is_disabled =
            variable("AWS_EC2_METADATA_DISABLED").is_some_and(|on| on.eq_ignore_ascii_case("true"));
        if full.is_none() && is_disabled {
            return Ok(None);
        }
    }
    let address = profile.setting(&["AWS_EC2_METADATA_SERVICE_ENDPOINT"], "ec2_metadata_service_endpoint");
    let settings = [
        (Key::ContainerCredentialsRelativeUri, relative),
        (Key::ContainerCredentialsFullUri, full),
        (Key::ContainerAuthorizationTokenFile, token_file),
        (Key::MetadataEndpoint, address),
    ];
    Ok(Some(role(METADATA_ADDRESS, ClientOptions::new().with_allow_http(true), settings)))
}

fn role(issuer: &str, client: ClientOptions, settings: [(Key, Option<String>); 4]) -> Kind {
    let mut builder = AmazonS3Builder::new().with_bucket_name("unused").with_client_options(client);
    for (key, value) in settings {
        if let Some(value) = value {
            builder = builder.with_config(key, value.trim_end_matches('/'));
        }
    }
    Kind::Role(Renewed::new(issuer, move |retry| {
        Ok(builder.clone().with_retry(retry).build()?.credentials().clone())
    }))
}
