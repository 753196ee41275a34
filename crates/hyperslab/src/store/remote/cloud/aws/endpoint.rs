//! The URL of a bucket: on a server that was set, or on one of Amazon's.

use super::profile::Profile;
use crate::Result;
use crate::store::remote::options::{Setting, StorageOptions, endpoint_url};

/// The partitions that have a domain of their own, by how the names of their regions start.
const DOMAINS: [(&str, &str); 6] = [
    ("cn-", "amazonaws.com.cn"),
    ("eusc-", "amazonaws.eu"),
    ("eu-isoe-", "cloud.adc-e.uk"),
    ("us-iso-", "c2s.ic.gov"),
    ("us-isob-", "sc2s.sgov.gov"),
    ("us-isof-", "csp.hci.ic.gov"),
];

#[derive(Default)]
pub struct Endpoint {
    custom: Option<String>,
    /// Whether the bucket is part of the host's name, if that was set.
    in_host: Option<bool>,
    fips: bool,
    dual_stack: bool,
    accelerated: bool,
}

impl Endpoint {
    pub fn find(storage: &StorageOptions, profile: &Profile) -> Result<Self> {
        let custom = match storage.get(Setting::Endpoint) {
            Some(given) => Some(given.to_owned()),
            None => profile.endpoint("s3")?,
        };
        let is_on_for_s3 = |entry| profile.of_s3(entry).map(|value| value.eq_ignore_ascii_case("true"));
        let style = profile.of_s3("addressing_style").filter(|style| style != "auto");
        Ok(Self {
            custom: custom.as_deref().map(endpoint_url).transpose()?,
            in_host: style.map(|style| style == "virtual"),
            fips: profile.is_on("use_fips_endpoint"),
            dual_stack: is_on_for_s3("use_dualstack_endpoint")
                .unwrap_or_else(|| profile.is_on("use_dualstack_endpoint")),
            accelerated: is_on_for_s3("use_accelerate_endpoint").unwrap_or(false),
        })
    }

    pub fn is_custom(&self) -> bool {
        self.custom.is_some()
    }

    pub fn url_of(&self, bucket: &str, region: &str) -> String {
        let server = self.custom.clone().unwrap_or_else(|| self.amazon_url(region));
        let (scheme, host) = server.split_once("://").unwrap_or_default();
        // A certificate covers one label before its domain, and an address can have none.
        let fits =
            bucket.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-')
                && (!self.is_custom() || url::Url::parse(&server).is_ok_and(|url| url.domain().is_some()));
        if fits && self.in_host.unwrap_or(!self.is_custom()) {
            format!("{scheme}://{bucket}.{host}")
        } else {
            format!("{server}/{bucket}")
        }
    }

    fn amazon_url(&self, region: &str) -> String {
        let (domain, stack) = (domain_of(region), if self.dual_stack { ".dualstack" } else { "" });
        match (self.fips, self.accelerated) {
            (true, _) => format!("https://s3-fips{stack}.{region}.{domain}"),
            (false, true) => format!("https://s3-accelerate{stack}.{domain}"),
            (false, false) => format!("https://s3{stack}.{region}.{domain}"),
        }
    }
}

pub fn domain_of(region: &str) -> &'static str {
    DOMAINS.iter().find(|(start, _)| region.starts_with(start)).map_or("amazonaws.com", |(_, domain)| domain)
}

#[cfg(test)]
mod tests {
    use super::Endpoint;

    #[test]
    fn urls_are_those_that_botocore_gives() {
        let plain = Endpoint::default;
        let guarded = Endpoint { fips: true, dual_stack: true, ..plain() };
        let custom = |url: &str| Endpoint { custom: Some(url.into()), in_host: Some(true), ..plain() };
        for (endpoint, bucket, region, url) in [
            (plain(), "era-5", "eu-west-1", "https://era-5.s3.eu-west-1.amazonaws.com"),
            (plain(), "a.b", "cn-north-1", "https://s3.cn-north-1.amazonaws.com.cn/a.b"),
            (plain(), "era", "eusc-de-east-1", "https://era.s3.eusc-de-east-1.amazonaws.eu"),
            (plain(), "era", "us-isob-east-1", "https://era.s3.us-isob-east-1.sc2s.sgov.gov"),
            (guarded, "era", "us-gov-west-1", "https://era.s3-fips.dualstack.us-gov-west-1.amazonaws.com"),
            (custom("https://example.org"), "era", "a", "https://era.example.org"),
            (custom("http://127.0.0.1:9"), "era", "a", "http://127.0.0.1:9/era"),
        ] {
            assert_eq!(endpoint.url_of(bucket, region), url);
        }
    }
}
