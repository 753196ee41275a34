//! Selections as text: numpy's notation, and netCDF-Java's sections.

use std::str::FromStr;

use super::selection::{Form, SectionRange};
use super::{Index, Selection};
use crate::{Error, Result};

/// Parses numpy's notation, such as `0,10:20,::2`, `...,-1` or `[3,1],None`. Several lists give
/// their outer product.
impl FromStr for Selection {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let plain = typed_plainly(text);
        // Brackets around a whole key, as it is copied from Python, are not a list.
        let bracketed = enclosed(&plain, '[', ']').filter(|inner| inner.contains([':', '.', '[', 'N']));
        let key = bracketed.or_else(|| enclosed(&plain, '(', ')')).unwrap_or(&plain);
        let indices: Result<Vec<Index>> = split_outside_brackets(key).into_iter().map(parse_index).collect();
        let indices = indices.map_err(|error| error.at(format!("the selection {text:?}")))?;
        let lists = indices.iter().filter(|index| matches!(index, Index::List(_))).count();
        Ok(if lists > 1 { Self::outer(indices) } else { Self::new(indices) })
    }
}

/// Parses numpy's notation for one axis, such as `-1`, `0:10` or `[3,1]`.
impl FromStr for Index {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        parse_index(&typed_plainly(text))
    }
}

impl Selection {
    /// Parses netCDF-Java's notation, such as `1:20,:,3,10:20:2`. Ends are included, every axis is
    /// kept, and nothing clips.
    ///
    /// # Errors
    ///
    /// Text that is malformed.
    pub fn section(text: &str) -> Result<Self> {
        let plain = typed_plainly(text);
        let parts = split_outside_brackets(enclosed(&plain, '(', ')').unwrap_or(&plain));
        let ranges: Result<_> = parts.into_iter().map(parse_section_range).collect();
        Ok(Self(Form::Section(ranges.map_err(|error| error.at(format!("the section {text:?}")))?)))
    }
}

/// Undoes what word processors do to a minus and to three dots.
fn typed_plainly(text: &str) -> String {
    text.trim().replace(['−', '–'], "-").replace('…', "...")
}

/// What lies between `open` and `close`, if they are a pair around all of `text`.
fn enclosed(text: &str, open: char, close: char) -> Option<&str> {
    let inner = text.strip_prefix(open)?.strip_suffix(close)?;
    let mut depth = 0;
    let paired = inner.chars().all(|character| {
        depth += i32::from(character == open) - i32::from(character == close);
        depth >= 0
    });
    paired.then_some(inner)
}

/// Splits at commas. As in Python, one may close the text.
fn split_outside_brackets(text: &str) -> Vec<&str> {
    let mut depth = 0;
    let separates = |character| {
        depth += i32::from(character == '[') - i32::from(character == ']');
        character == ',' && depth == 0
    };
    let mut parts: Vec<&str> = text.split(separates).map(str::trim).collect();
    parts.pop_if(|last| last.is_empty());
    parts
}

fn parse_index(text: &str) -> Result<Index> {
    if let Some(list) = enclosed(text, '[', ']') {
        return split_outside_brackets(list).into_iter().map(integer).collect::<Result<_>>().map(Index::List);
    }
    let bound = |part: &str| (!part.is_empty()).then(|| integer(part)).transpose();
    Ok(match text.split(':').map(str::trim).collect::<Vec<_>>()[..] {
        ["..."] => Index::Ellipsis,
        ["None" | "newaxis"] => Index::NewAxis,
        [position] => Index::At(integer(position)?),
        [start, stop] => Index::Slice { start: bound(start)?, stop: bound(stop)?, step: 1 },
        [start, stop, step] => {
            Index::Slice { start: bound(start)?, stop: bound(stop)?, step: bound(step)?.unwrap_or(1) }
        }
        _ => bail!(Selection, "{text:?} has too many colons for start:stop:step"),
    })
}

fn parse_section_range(text: &str) -> Result<Option<SectionRange>> {
    let (first, last, step) = match text.split(':').map(str::trim).collect::<Vec<_>>()[..] {
        ["", ""] => return Ok(None),
        [position] => (integer(position)?, integer(position)?, 1),
        [first, last] => (integer(first)?, integer(last)?, 1),
        [first, last, step] => (integer(first)?, integer(last)?, integer(step)?),
        _ => bail!(Selection, "{text:?} has too many colons for first:last:step"),
    };
    ensure!(
        0 <= first && first <= last && step > 0,
        Selection,
        "{text:?} does not run forwards from 0 or later"
    );
    Ok(Some(SectionRange { first: first as u64, last: last as u64, step }))
}

fn integer(text: &str) -> Result<i64> {
    text.parse()
        .map_err(|_| error!(Selection, "{text:?} is not a 64-bit integer; write indices like 0,10:20,::2"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_parse_however_they_are_typed() {
        let clean: Selection = "-1,2:5,...".parse().unwrap();
        for typed in [" -1 , 2 : 5 , ... ", "[-1, 2:5, ...]", "(-1,2:5,...,)", "−1,2:5:,…", "–1,2:5,..."]
        {
            assert_eq!(typed.parse::<Selection>().unwrap(), clean, "{typed}");
        }
    }

    #[test]
    fn brackets_around_integers_are_a_list() {
        assert_eq!("[3,1]".parse::<Selection>().unwrap().shape(&[5, 6]).unwrap(), [2, 6]);
        assert_eq!("[3,1],[0,0,2]".parse::<Selection>().unwrap().shape(&[5, 6]).unwrap(), [2, 3]);
    }

    #[test]
    fn malformed_text_is_named() {
        for typed in ["1,,2", "1–2", "1.5", "1:2:3:4", "[1,2", "a"] {
            assert!(typed.parse::<Selection>().unwrap_err().to_string().contains(typed));
        }
        assert!(Selection::section("5:2").is_err());
    }
}
