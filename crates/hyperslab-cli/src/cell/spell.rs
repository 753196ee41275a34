//! Cells as plain text and as JSON. Numbers read back exactly.

use super::Cell;
use crate::terminal;

impl Cell {
    /// Appends the cell as it is. Lists and records are JSON.
    pub fn write_plain(&self, out: &mut Vec<u8>) {
        match self {
            Self::Missing => {}
            Self::Bool(truth) => out.extend(if *truth { &b"true"[..] } else { b"false" }),
            Self::Signed(number) => out.extend(itoa::Buffer::new().format(*number).as_bytes()),
            Self::Unsigned(number) => out.extend(itoa::Buffer::new().format(*number).as_bytes()),
            Self::Single(number) => out.extend(zmij::Buffer::new().format(*number).as_bytes()),
            Self::Double(number) => out.extend(zmij::Buffer::new().format(*number).as_bytes()),
            Self::Instant(date, _) => out.extend(date.to_string().as_bytes()),
            Self::Spelled(text) | Self::Json(text) => out.extend(text.as_bytes()),
            Self::Text(text) => out.extend(text),
            Self::List(_) | Self::Record(_) => self.write_json(out),
        }
    }

    /// Appends the cell as strict JSON, in which a missing value is `null` and an infinity is text.
    pub fn write_json(&self, out: &mut Vec<u8>) {
        match self {
            Self::Missing => out.extend(b"null"),
            Self::Bool(_) | Self::Signed(_) | Self::Unsigned(_) | Self::Json(_) => self.write_plain(out),
            Self::Single(_) | Self::Double(_) if self.number().is_some_and(f64::is_finite) => {
                self.write_plain(out);
            }
            Self::List(cells) => write_joined(out, *b"[]", cells, |out, cell| cell.write_json(out)),
            Self::Record(members) => write_joined(out, *b"{}", members, |out, (name, cell)| {
                write_json_text(out, name);
                out.push(b':');
                cell.write_json(out);
            }),
            _ => write_json_text(out, &self.to_text()),
        }
    }

    pub fn to_json(&self) -> Vec<u8> {
        let mut json = Vec::new();
        self.write_json(&mut json);
        json
    }

    /// What [`Self::write_plain`] writes.
    pub fn to_text(&self) -> String {
        let mut text = Vec::new();
        self.write_plain(&mut text);
        String::from_utf8_lossy(&text).into_owned()
    }

    /// Where the cell lies on a scale.
    pub fn number(&self) -> Option<f64> {
        match *self {
            Self::Missing => Some(f64::NAN),
            Self::Bool(truth) => Some(truth.into()),
            Self::Signed(number) => Some(number as f64),
            Self::Unsigned(number) => Some(number as f64),
            Self::Single(number) => Some(number.into()),
            Self::Double(number) => Some(number),
            Self::Instant(_, count) => Some(count as f64),
            _ => None,
        }
    }
}

fn write_json_text(out: &mut Vec<u8>, text: &str) {
    out.extend(terminal::inert_json(&serde_json::Value::from(text).to_string()).as_bytes());
}

fn write_joined<T>(out: &mut Vec<u8>, [open, close]: [u8; 2], items: &[T], write: impl Fn(&mut Vec<u8>, &T)) {
    out.push(open);
    for (index, item) in items.iter().enumerate() {
        if index > 0 {
            out.push(b',');
        }
        write(out, item);
    }
    out.push(close);
}
