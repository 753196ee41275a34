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
use netrc::Netrc;
use percent_encoding::percent_decode_str;
use url::Url;

use super::options::{Setting, StorageOptions};
use super::settings::{expanded, read_settings, variable};
use crate::Result;
use crate::runtime::{PerProcess, lock};

/// By host. One whose entry cannot be read has `None`.
type Logins = HashMap<String, Option<HeaderValue>>;

pub struct Web {
    /// The URL's own user, or else the bearer token.
    given: Option<HeaderValue>,
    by_host: Logins,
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
        web.by_host = logins(&netrc_path().map(|path| read_settings(&path)).unwrap_or_default());
        Ok(web)
    }

    /// Why `host` got no credentials, to end a message with.
    pub fn hint_for(&self, host: &str) -> &'static str {
        match self.by_host.get(host) {
            Some(None) => {
                "since its entry in the netrc file holds a word other than login, password and account; \
                 put a password with spaces in double quotes"
            }
            Some(Some(_)) => "since a password does not follow a redirect out of HTTPS",
            None => "which a netrc file can list for that host",
        }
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
        let listed = || self.by_host.get(url.host_str()?)?.as_ref().filter(|_| !is_downgrade);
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
    let named = variable("NETRC").map(|path| expanded(&path).into());
    named.or_else(|| Some(std::env::home_dir()?.join(name)))
}

/// The logins of a netrc file, by host. A `default` entry is left out: it would send its password
/// to any host.
pub fn logins(text: &str) -> Logins {
    let mut logins = Logins::new();
    for entry in entries(text) {
        match entry.parse::<Netrc>() {
            Ok(netrc) => {
                let hosts = netrc
                    .hosts
                    .into_iter()
                    .filter(|(host, one)| host != "default" && !one.password.is_empty());
                logins.extend(hosts.map(|(host, one)| {
                    (
                        host.to_ascii_lowercase(),
                        basic(format!("{}:{}", one.login, one.password).as_bytes()).ok(),
                    )
                }));
            }
            // The parser's message would quote a password.
            Err(_) => {
                logins.extend(entry.split_whitespace().nth(1).map(|host| (host.to_ascii_lowercase(), None)))
            }
        }
    }
    logins
}

/// Other programs keep words of their own in the file, at which the parser stops. So it gets one
/// entry at a time, without comments and macros.
fn entries(text: &str) -> Vec<String> {
    let (mut entries, mut lines) = (Vec::<String>::new(), text.lines().map(str::trim));
    while let Some(line) = lines.next() {
        match (line.split_whitespace().next(), entries.last_mut()) {
            (Some("macdef"), _) => _ = lines.find(|line| line.is_empty()),
            (Some("machine" | "default"), _) => entries.push(line.to_owned()),
            (Some(word), Some(entry)) if !word.starts_with('#') => entry.extend(["\n", line]),
            _ => {}
        }
    }
    entries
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
        let expected = expected.map(|(host, pair)| (host.to_owned(), basic(pair.as_bytes()).ok()));
        assert_eq!(logins(text), HashMap::from(expected));
    }

    #[test]
    fn a_password_does_not_follow_a_redirect_out_of_https() {
        let by_host = logins("machine a login u password p");
        let web = Web { given: None, by_host, is_secure: true, cookies: PerProcess::new() };
        let gets =
            |url: &str| web.authorize(&url.parse().unwrap(), false, &web.cookies(), &mut HeaderMap::new());
        assert!(gets("https://a/") && !gets("http://a/") && !gets("https://b.a/"));
    }
}
