//! Passwords by host, from `~/.netrc` or the file that `NETRC` names.
//!
//! A `default` entry is ignored: it would send its password to any host that is opened.

use std::path::PathBuf;

/// The user and the password for `host`.
pub fn login(host: &str) -> Option<(String, String)> {
    let name = if cfg!(windows) { "_netrc" } else { ".netrc" };
    let path =
        std::env::var_os("NETRC").map(PathBuf::from).or_else(|| Some(std::env::home_dir()?.join(name)))?;
    find(&super::read_settings(&path)?, host)
}

pub(super) fn find(text: &str, host: &str) -> Option<(String, String)> {
    let mut rest = text;
    let (mut is_ours, mut user, mut password) = (false, None, None);
    while let Some(word) = next_word(&mut rest) {
        match word.as_str() {
            "machine" | "default" if is_ours => break,
            "machine" => is_ours = next_word(&mut rest)?.eq_ignore_ascii_case(host),
            "login" | "user" => user = next_word(&mut rest).filter(|_| is_ours),
            "password" => password = next_word(&mut rest).filter(|_| is_ours),
            "account" => _ = next_word(&mut rest),
            "macdef" => while !next_line(&mut rest).trim().is_empty() {},
            comment if comment.starts_with('#') => _ = next_line(&mut rest),
            _ => {}
        }
    }
    Some((user.unwrap_or_default(), password?))
}

fn next_line<'a>(rest: &mut &'a str) -> &'a str {
    let line;
    (line, *rest) = rest.split_once('\n').unwrap_or((rest, ""));
    line
}

/// A word ends at white space, unless it is in double quotes, where `\` escapes.
fn next_word(rest: &mut &str) -> Option<String> {
    let text = rest.trim_start();
    let Some(quoted) = text.strip_prefix('"') else {
        let word = text.split_whitespace().next()?;
        *rest = &text[word.len()..];
        return Some(word.to_owned());
    };
    let (mut word, mut letters) = (String::new(), quoted.chars());
    while let Some(letter) = letters.next().filter(|&letter| letter != '"') {
        word.push(if letter == '\\' { letters.next()? } else { letter });
    }
    *rest = letters.as_str();
    Some(word)
}

#[cfg(test)]
mod tests {
    use super::find;

    #[test]
    fn each_host_gets_its_own_entry_and_no_other() {
        let text = "# machine c password no\r\nmachine a login u password #machine\r\n\
                    macdef init\r\nmachine c password no\r\n\r\n\
                    machine B\n  login v\n  password \"two \\\" words\"\ndefault login w password any";
        assert_eq!(find(text, "a"), Some(("u".into(), "#machine".into())));
        assert_eq!(find(text, "b"), Some(("v".into(), "two \" words".into())));
        assert_eq!(find(text, "c"), None);
    }
}
