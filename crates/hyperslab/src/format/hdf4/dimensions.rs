//! The dimensions of a file, which all belong to its root.

use std::collections::HashMap;

use indexmap::IndexMap;

use super::names::{Names, path_step};
use crate::model::{Description, Dimension};

/// Data sets that share an unlimited dimension may differ in length. A dimension has one length,
/// so each further length makes a dimension of its own: `time~2`.
#[derive(Default)]
pub struct Dimensions {
    names: Names,
    by_name_and_length: IndexMap<(String, u64), Dimension>,
    by_entry: HashMap<usize, Vec<String>>,
}

impl Dimensions {
    pub fn add(&mut self, entry: usize, axes: &[&str], array: &Description) {
        for ((name, &length), most) in axes.iter().zip(&array.shape).zip(&array.max_shape) {
            let dimension =
                self.by_name_and_length.entry(((*name).to_owned(), length)).or_insert_with(|| {
                    Dimension::new(self.names.claim(&path_step(name)), length, most.is_none())
                });
            self.by_entry.entry(entry).or_default().push(dimension.name().to_owned());
        }
    }

    pub fn all(&self) -> Vec<Dimension> {
        self.by_name_and_length.values().cloned().collect()
    }

    /// Empty for an array whose axes have no names.
    pub fn of(&self, entry: usize) -> &[String] {
        self.by_entry.get(&entry).map_or(&[], Vec::as_slice)
    }
}
