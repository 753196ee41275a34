//! What a web server and the hosts that it redirects to are told about the user.
//!
//! A login such as Earthdata's sends a request on to a host that wants a password, and from there
//! back to one that sets a cookie. Each host gets what netrc lists for it, and the cookies that are
//! its own. Only the host that was opened gets the URL's password or the bearer token.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Mutex;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use cookie_store::CookieStore;
use http::header::{AUTHORIZATION, COOKIE, SET_COOKIE};
use http::{HeaderMap, HeaderValue};
use percent_encoding::percent_decode_str;
use url::Url;
use uv_netrc::Netrc;

use super::options::{Setting, StorageOptions};
use super::read_settings;
use crate::Result;
use crate::runtime::{PerProcess, lock};

pub struct Web {
    /// The URL's own user, or else the bearer token.
    given: Option<HeaderValue>,
    by_host: HashMap<String, HeaderValue>,
    is_secure: bool,
    cookies: PerProcess<Mutex<CookieStore>>,
}

impl Web {
    pub fn new(url: &Url, storage: &StorageOptions) -> Result<Self> {
        let is_secure = url.scheme() == "https";
        let mut web = Self { given: None, by_host: HashMap::new(), is_secure, cookies: PerProcess::new() };
        if storage.is_on(Setting::Anonymous) {
            return Ok(web);
        }
        web.given = if !url.username().is_empty() || url.password().is_some() {
            let pair = format!("{}:{}", url.username(), url.password().unwrap_or_default());
            Some(basic(&percent_decode_str(&pair).collect::<Vec<_>>())?)
        } else {
            storage.get(Setting::BearerToken).map(bearer).transpose()?
        };
        if let Some(path) = netrc_path() {
            // Public data does not depend on that file.
            match logins(&read_settings(&path)) {
                Ok(logins) => web.by_host = logins,
                Err(error) => note!(path.display(), "no login is taken from it: {error}"),
            }
        }
        Ok(web)
    }

    /// The cookies that a request starts with. It keeps them to itself on its way, so that logins
    /// side by side do not replace each other's.
    pub fn cookies(&self) -> CookieStore {
        lock(self.cookies.get()).clone()
    }

    /// Adds the credentials for `url`, and says whether there are any. Cookies do not count.
    pub fn authorize(
        &self,
        url: &Url,
        is_home: bool,
        cookies: &CookieStore,
        headers: &mut HeaderMap,
    ) -> bool {
        let pairs =
            Vec::from_iter(cookies.get_request_values(url).map(|(name, value)| format!("{name}={value}")));
        if !pairs.is_empty() {
            headers.extend(secret(pairs.join("; ")).ok().map(|line| (COOKIE, line)));
        }
        let is_downgrade = self.is_secure && url.scheme() != "https";
        let listed = || self.by_host.get(url.host_str()?).filter(|_| !is_downgrade);
        let authorization = self.given.as_ref().filter(|_| is_home).or_else(listed);
        headers.extend(authorization.map(|value| (AUTHORIZATION, value.clone())));
        authorization.is_some()
    }

    /// Keeps the cookies of an answer, for the rest of its request and for later ones.
    pub fn remember(&self, url: &Url, answer: &HeaderMap, cookies: &mut CookieStore) {
        for line in answer.get_all(SET_COOKIE).iter().filter_map(|line| line.to_str().ok()) {
            // One that is malformed, or is for another host, is dropped.
            _ = (cookies.parse(line, url), lock(self.cookies.get()).parse(line, url));
        }
    }
}

pub fn bearer(token: &str) -> Result<HeaderValue> {
    secret(format!("Bearer {token}"))
}

fn basic(user_and_password: &[u8]) -> Result<HeaderValue> {
    secret(format!("Basic {}", STANDARD.encode(user_and_password)))
}

fn secret(text: String) -> Result<HeaderValue> {
    let mut value =
        HeaderValue::try_from(text).map_err(|_| error!(Invalid, "the token is not ASCII text"))?;
    value.set_sensitive(true);
    Ok(value)
}

fn netrc_path() -> Option<PathBuf> {
    let name = if cfg!(windows) { "_netrc" } else { ".netrc" };
    std::env::var_os("NETRC").map(PathBuf::from).or_else(|| Some(std::env::home_dir()?.join(name)))
}

/// The logins of a netrc file, by host. A `default` entry is left out: it would send its password
/// to any host.
pub fn logins(text: &str) -> Result<HashMap<String, HeaderValue>> {
    // The parser trips over a comment that follows a blank line, and its messages quote passwords.
    let lines = Vec::from_iter(text.lines().filter(|line| !line.trim_start().starts_with('#')));
    let netrc: Netrc = lines.join("\n").parse().map_err(|_| {
        error!(Invalid, "it holds a word other than machine, login, password, account, default and macdef")
    })?;
    let entries =
        netrc.hosts.into_iter().filter(|(host, entry)| host != "default" && !entry.password.is_empty());
    entries
        .map(|(host, entry)| {
            Ok((host.to_ascii_lowercase(), basic(format!("{}:{}", entry.login, entry.password).as_bytes())?))
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_host_gets_its_own_entry_and_no_other() {
        let text = "# machine c password no\r\nmachine a login u password #machine\r\n\
                    macdef init\r\nmachine c password no\r\n\r\n# the second\n\
                    machine B\n  login v\n  password \"two \\\" words\"\ndefault login w password any";
        let expected = [("a", "u:#machine"), ("b", "v:two \" words")];
        let expected = expected.map(|(host, pair)| (host.to_owned(), basic(pair.as_bytes()).unwrap()));
        assert_eq!(logins(text).unwrap(), HashMap::from(expected));
    }

    #[test]
    fn a_password_does_not_follow_a_redirect_out_of_https() {
        let by_host = logins("machine a login u password p").unwrap();
        let web = Web { given: None, by_host, is_secure: true, cookies: PerProcess::new() };
        let gets =
            |url: &str| web.authorize(&url.parse().unwrap(), false, &web.cookies(), &mut HeaderMap::new());
        assert!(gets("https://a/") && !gets("http://a/") && !gets("https://b.a/"));
    }
}
