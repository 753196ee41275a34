//! What is said to a person: notes and progress on stderr, and text that cannot steer the terminal.

use std::io::{self, Write};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// Whether this is a control character, or one that reverses the direction of writing.
fn steers(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// `text` with the characters that steer a terminal spelled out.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        if steers(character) {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown
}

/// The same JSON. Its strings may hold some characters that steer a terminal, and those get escaped.
pub fn inert_json(json: &str) -> String {
    let mut inert = String::with_capacity(json.len());
    for character in json.chars() {
        if character > ' ' && steers(character) {
            inert += &format!("\\u{:04x}", u32::from(character));
        } else {
            inert.push(character);
        }
    }
    inert
}

/// `text` on one line of at most `width` characters.
pub fn shortened(text: &str, width: usize) -> String {
    let shown = printable(text);
    if shown.chars().count() <= width {
        return shown;
    }
    shown.chars().take(width.saturating_sub(1)).chain(['…']).collect()
}

/// Says one line on stderr.
pub fn note(message: &str) {
    // With stderr closed there is nobody to tell.
    let _ = writeln!(io::stderr(), "hyperslab: {}", printable(message));
}

/// Runs `work`, and then says the library's notes about it.
pub fn noting<T>(work: impl FnOnce() -> T) -> T {
    hyperslab::with_notes(|given| note(&given.to_string()), work)
}

/// A bar for `total` steps, or for one a spinner. It shows only where stderr is a terminal, and leaves nothing behind.
pub fn progress(total: u64) -> ProgressBar {
    let template = if total > 1 {
        "{spinner} {wide_bar:.cyan/dim} {percent:>3}%  {eta} left"
    } else {
        "{spinner} {elapsed}"
    };
    let style = ProgressStyle::with_template(template)
        .unwrap_or_else(|_| ProgressStyle::default_bar())
        .progress_chars("━╸─");
    let bar = ProgressBar::new(total).with_style(style).with_finish(ProgressFinish::AndClear);
    if !bar.is_hidden() {
        bar.enable_steady_tick(Duration::from_millis(120));
    }
    bar
}

/// A number of bytes in decimal units, such as `1.46 MB`.
pub fn byte_size(bytes: f64) -> String {
    const UNITS: [&str; 7] = ["B", "kB", "MB", "GB", "TB", "PB", "EB"];
    let power = ((bytes.max(1.0) / 0.9995).log10() as usize / 3).min(UNITS.len() - 1);
    let scaled = bytes / 1000f64.powi(power as i32);
    let decimals = if power == 0 || scaled >= 99.95 { 0 } else { 1 + usize::from(scaled < 9.995) };
    format!("{scaled:.decimals$} {}", UNITS[power])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escape_sequences_are_spelled_out() {
        assert_eq!(printable("a\x1b[2J\n°\u{202e}"), "a\\u{1b}[2J\\n°\\u{202e}");
    }

    #[test]
    fn sizes_have_three_digits() {
        let sizes = [0.0, 999.0, 1000.0, 14_560_000.0, 999_999.0].map(byte_size);
        assert_eq!(sizes, ["0 B", "999 B", "1.00 kB", "14.6 MB", "1.00 MB"]);
    }
}
