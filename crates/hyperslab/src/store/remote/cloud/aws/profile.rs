//! One profile in the AWS config and credentials files, and the variables that outrank it.

use std::collections::HashMap;

use configparser::ini::Ini;

use crate::Result;
use crate::store::remote::options::{Setting, StorageOptions};
use crate::store::remote::settings::{expanded, read_settings, variable};

/// Its keys are in lower case. The value of a key that has others nested under it is their lines.
pub type Section = HashMap<String, String>;

pub struct Profile {
    pub name: String,
    pub in_credentials: Section,
    pub in_config: Section,
    /// The section that its `services` entry names, if that exists.
    services: Option<Section>,
}

impl Profile {
    pub fn load(storage: &StorageOptions) -> Result<Self> {
        let chosen = storage.get(Setting::Profile).map(str::to_owned);
        let chosen = chosen.or_else(|| variable("AWS_DEFAULT_PROFILE")).or_else(|| variable("AWS_PROFILE"));
        let name = chosen.clone().unwrap_or_else(|| "default".into());
        let config = read("AWS_CONFIG_FILE", "~/.aws/config")?;
        let in_credentials = read("AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials")?.remove(&name);
        let titled = |kind: &str, name: &str| {
            let is_it = |title: &str| title.strip_prefix(kind).is_some_and(|rest| bare(rest) == name);
            config.iter().find(|(title, _)| is_it(title)).map(|(_, section)| section.clone())
        };
        // A title without the word is the default's, or else counts only where boto3 would find no profile.
        let untitled = config.get(&name).filter(|_| name == "default" || in_credentials.is_none());
        let in_config = match (titled("profile ", &name), untitled) {
            (Some(titled), Some(untitled)) if name == "default" && titled != *untitled => {
                bail!(Invalid, "the AWS config file has both [default] and [profile default]; keep one")
            }
            (titled, untitled) => titled.or(untitled.cloned()),
        };
        ensure!(
            chosen.is_none()
                || in_credentials.is_some()
                || in_config.is_some()
                || storage.is_on(Setting::Anonymous),
            Invalid,
            "neither the AWS config file nor the credentials file has the profile {name:?}"
        );
        let (in_credentials, in_config) = (in_credentials.unwrap_or_default(), in_config.unwrap_or_default());
        let profile = Self { name, in_credentials, in_config, services: None };
        Ok(Self { services: profile.get("services").and_then(|name| titled("services ", &name)), ..profile })
    }

    pub fn get(&self, entry: &str) -> Option<String> {
        value_in(&self.in_credentials, entry).or_else(|| value_in(&self.in_config, entry))
    }

    /// The first of these variables that is set, or else the profile's entry.
    pub fn setting(&self, variables: &[&str], entry: &str) -> Option<String> {
        variables.iter().find_map(|name| variable(name)).or_else(|| self.get(entry))
    }

    /// A switch whose variable is named after its entry.
    pub fn is_on(&self, entry: &str) -> bool {
        let value = self.setting(&[&format!("AWS_{}", entry.to_ascii_uppercase())], entry);
        value.is_some_and(|value| value.eq_ignore_ascii_case("true"))
    }

    /// An entry that is nested under `s3`.
    pub fn of_s3(&self, entry: &str) -> Option<String> {
        nested(self.in_credentials.get("s3").or(self.in_config.get("s3"))?, entry)
    }

    pub fn ca_bundle(&self) -> Option<String> {
        let path = self.setting(&["AWS_CA_BUNDLE"], "ca_bundle").or_else(|| variable("REQUESTS_CA_BUNDLE"));
        path.as_deref().map(expanded)
    }

    /// The server that is set for a service, such as `s3`.
    pub fn endpoint(&self, service: &str) -> Result<Option<String>> {
        if self.is_on("ignore_configured_endpoint_urls") {
            return Ok(None);
        }
        let own_variable = format!("AWS_ENDPOINT_URL_{}", service.to_ascii_uppercase());
        if let Some(url) = variable(&own_variable).or_else(|| variable("AWS_ENDPOINT_URL")) {
            return Ok(Some(url));
        }
        if let (Some(name), None) = (self.get("services"), &self.services) {
            bail!(Invalid, "the AWS config file has no [services {name}], which the profile names");
        }
        let own = self.services.as_ref().and_then(|services| nested(services.get(service)?, "endpoint_url"));
        // The last is where a plugin of the AWS command keeps it.
        let of_plugin = || self.of_s3("endpoint_url").filter(|_| service == "s3");
        Ok(own.or_else(|| self.get("endpoint_url")).or_else(of_plugin))
    }
}

pub fn value_in(section: &Section, entry: &str) -> Option<String> {
    section.get(entry).map(|value| bare(value).to_owned()).filter(|value| !value.is_empty())
}

fn nested(lines: &str, entry: &str) -> Option<String> {
    let (_, value) =
        lines.lines().filter_map(|line| line.split_once('=')).rfind(|(key, _)| key.trim() == entry)?;
    Some(bare(value).to_owned())
}

fn read(path_variable: &str, usual_path: &str) -> Result<HashMap<String, Section>> {
    read_sections(variable(path_variable).as_deref().unwrap_or(usual_path))
}

pub fn read_sections(path: &str) -> Result<HashMap<String, Section>> {
    let path = expanded(path);
    sections(&read_settings(path.as_ref())).map_err(|error| error.at(path))
}

/// The sections by title, each with the entries of `[DEFAULT]` that it does not have itself.
pub fn sections(text: &str) -> Result<HashMap<String, Section>> {
    const SHARED: &str = "DEFAULT";
    let mut ini = Ini::new_cs();
    ini.set_default_section(SHARED);
    ini.set_multiline(true);
    ini.set_inline_comment_symbols(Some(&[]));
    let parsed = ini.read(text.to_owned()).map_err(|cause| error!(Invalid, "{cause}"))?;
    let with_shared = |entries| {
        let all = parsed.get(SHARED).into_iter().chain([entries]).flatten();
        all.map(|(key, value)| (key.to_ascii_lowercase(), value.clone().unwrap_or_default())).collect()
    };
    Ok(parsed.iter().map(|(title, entries)| (title.clone(), with_shared(entries))).collect())
}

/// A value without a comment behind it, or quotes around it.
fn bare(value: &str) -> &str {
    let mut marks = value.match_indices(['#', ';']).map(|(at, _)| at);
    let comment = marks.find(|&at| value[..at].ends_with(char::is_whitespace));
    value[..comment.unwrap_or(value.len())].trim().trim_matches(['"', '\''])
}

#[cfg(test)]
mod tests {
    use super::{sections, value_in};

    #[test]
    fn values_read_the_same_however_they_are_typed() {
        for text in ["[a]\nKey: b#c", "[a] # ours\nkey = b#c  # checked", "[a]\n  key=\"b#c\"\t; old"] {
            assert_eq!(value_in(&sections(text).unwrap()["a"], "key").unwrap(), "b#c", "{text:?}");
        }
    }
}
