//! The user's environment and settings files, as all services read them.

use std::path::Path;

/// One that is empty counts as not set.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

/// A path from the user's settings, with `~` and variables expanded.
pub fn expanded(path: &str) -> String {
    let home = || std::env::home_dir()?.into_os_string().into_string().ok();
    shellexpand::full_with_context_no_errors(path, home, variable).into_owned()
}

/// The text of a settings file, which is empty if it cannot be read, as in other tools. A byte
/// order mark makes it UTF-16, as PowerShell saves it.
pub fn read_settings(path: &Path) -> String {
    let bytes = std::fs::read(path).unwrap_or_default();
    encoding_rs::UTF_8.decode(&bytes).0.replace("\r\n", "\n").replace('\r', "\n")
}
