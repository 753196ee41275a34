//! Attributes, each of which is a small Vdata, and annotations, which we show as attributes.

use std::collections::HashMap;
use std::sync::Arc;

use indexmap::IndexMap;

use super::file::{File, Key};
use super::tag;
use super::vset::{Vdata, Vsets, class};
use crate::Result;
use crate::model::{Attribute, Attributes, without_trailing};
use crate::store::Cursor;

/// Attributes that are being gathered. A later one replaces an earlier one of the same name.
#[derive(Default)]
pub struct Gathered(IndexMap<String, Result<Attribute>>);

impl Gathered {
    pub fn add(&mut self, name: impl Into<String>, value: Result<Attribute>) {
        self.0.insert(name.into(), value);
    }

    /// Adds those of `keys` that are attributes, with `prefix` before their names.
    pub fn add_tables(&mut self, file: &Arc<File>, sets: &Vsets, keys: &[Key], prefix: &str) {
        for table in sets.tables_in(keys) {
            if let Some(name) = table.attribute_name() {
                self.add(format!("{prefix}{name}"), table.attribute(file));
            }
        }
    }

    /// Adds annotations, under the names that the library gives them on old data sets.
    pub fn add_annotations(&mut self, file: &File, mut keys: Vec<Key>) {
        keys.sort_by_key(|key| std::cmp::Reverse(key.reference));
        let (mut labels, mut remarks) = (0, 0);
        for key in keys {
            let is_label = matches!(key.tag, tag::LABEL | tag::FILE_LABEL);
            let (name, count) =
                if is_label { ("anno_label", &mut labels) } else { ("remarks", &mut remarks) };
            *count += 1;
            let value = file.parse(key, |cursor| {
                if matches!(key.tag, tag::LABEL | tag::DESCRIPTION) {
                    Key::parse(cursor)?;
                }
                Ok(text(cursor.rest()))
            });
            self.add(format!("{name}-{count}"), value);
        }
    }

    pub fn finish(self) -> Attributes {
        let mut attributes = Attributes::default();
        self.0.into_iter().for_each(|(name, value)| attributes.push(name, value));
        attributes
    }
}

impl Vdata {
    pub fn attribute_name(&self) -> Option<&str> {
        match &*self.class {
            class::ATTRIBUTE => Some(&self.name),
            class::IMAGE_ATTRIBUTE => self.fields.first().map(|field| &*field.name),
            _ => None,
        }
    }

    pub fn attribute(&self, file: &Arc<File>) -> Result<Attribute> {
        let [field] = &self.fields[..] else {
            let (dtype, repr) = self.record_type()?;
            return repr.load(&dtype, &[self.records], &self.read(file)?).map(Attribute::from);
        };
        let (number, stored) = (field.number_type()?, self.read(file)?);
        match self.records * u64::from(field.order) {
            _ if number.is_text() => Ok(text(&stored)),
            1 => number.load(&[], &stored).map(Attribute::from),
            count => number.load(&[count], &stored).map(Attribute::from),
        }
    }
}

/// Text without the NULs that C programs leave at its end.
pub fn text(stored: &[u8]) -> Attribute {
    Attribute::from_text_bytes(without_trailing(0, stored))
}

/// The labels and descriptions of objects, by the key of the object.
pub fn annotations(file: &File) -> Result<HashMap<Key, Vec<Key>>> {
    let mut heads = [file.with_tag(tag::LABEL), file.with_tag(tag::DESCRIPTION)].concat();
    heads.retain(|head| head.len >= 4);
    heads.iter_mut().for_each(|head| head.len = 4);
    let mut by_object = HashMap::<_, Vec<_>>::new();
    for (head, bytes) in heads.iter().zip(file.read_each(&heads)?) {
        by_object.entry(Key::parse(&mut Cursor::new(&bytes, head.offset))?).or_default().push(head.key);
    }
    Ok(by_object)
}
