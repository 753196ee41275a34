//! What the layer adds to a file.

use std::collections::HashMap;
use std::sync::Arc;

use indexmap::IndexMap;

use super::structure::{Field, Folder, Structure};
use super::{ReadWhole, Version, grid, metadata, swath, unless_damaged};
use crate::format::{ArrayNode, GroupNode};
use crate::model::Dimension;
use crate::{ErrorKind, Result};

/// The word for each kind of structure in the metadata, and its group in version 5.
const KINDS: [(&str, &str); 3] = [("Grid", "GRIDS"), ("Swath", "SWATHS"), ("Za", "ZAS")];
/// Ends the search for a free name in a damaged group, where every lookup fails.
const MOST_NAMES_TRIED: usize = 1000;

#[derive(Default)]
pub struct ForArray {
    pub dimension_names: Vec<String>,
    /// They give way to the array's own.
    pub attributes: Vec<(&'static str, String)>,
}

#[derive(Default)]
pub struct ForGroup {
    pub arrays: IndexMap<String, Arc<dyn ArrayNode>>,
    pub dimensions: IndexMap<String, Dimension>,
}

/// An array and its path from the root.
type Target = (String, Arc<dyn ArrayNode>);

/// Groups and arrays are known by their identities, so that every name of one shows the same.
#[derive(Default)]
pub struct Additions {
    pub arrays: HashMap<Option<u64>, ForArray>,
    pub groups: HashMap<Option<u64>, ForGroup>,
    /// Further paths from the root that find an array, with its true path. `None` is ambiguous.
    pub aliases: HashMap<String, Option<Target>>,
    /// The names of the added arrays are aliases too, as bare names are in HDF4.
    finds_bare_names: bool,
}

impl Additions {
    pub fn of(root: &Arc<dyn GroupNode>, version: Version, read: ReadWhole) -> Result<Self> {
        let mut additions = Self { finds_bare_names: version == Version::Two, ..Self::default() };
        let metadata = match metadata::read(&**root, version, read) {
            Err(error) if error.kind() == ErrorKind::Limit => return Err(error),
            metadata => unless_damaged(metadata)?.unwrap_or_default(),
        };
        let root = Folder { path: String::new(), node: root.clone() };
        for (word, group) in KINDS {
            for block in metadata.each(&format!("{word}Structure")) {
                let Some(name) = block.text(&format!("{word}Name")) else { continue };
                let Some(structure) = Structure::find(&root, version, group, name, block)? else { continue };
                let owner = if version == Version::Two { &root } else { &structure.home };
                structure
                    .geolocation
                    .iter()
                    .chain(&structure.data)
                    .for_each(|field| additions.name_axes(owner, field));
                match word {
                    "Grid" => grid::describe(&structure, &root, &mut additions)?,
                    _ => swath::describe(&structure, &root, read, &mut additions)?,
                }
            }
        }
        Ok(additions)
    }

    fn name_axes(&mut self, owner: &Folder, field: &Field) {
        let dimensions = &mut self.groups.entry(owner.node.identity()).or_default().dimensions;
        let mut agrees = true;
        for axis in &field.axes {
            let new = || Dimension::new(&axis.name, axis.length, false);
            agrees &= dimensions.entry(axis.name.clone()).or_insert_with(new).length() == axis.length;
        }
        // Fields may differ in how far they have grown along one dimension, which has one length.
        if agrees {
            let names = field.axes.iter().map(|axis| axis.name.clone()).collect();
            self.arrays.entry(field.node.identity()).or_default().dimension_names = names;
        }
    }

    pub fn add_attribute(&mut self, field: &Field, name: &'static str, text: String) {
        self.arrays.entry(field.node.identity()).or_default().attributes.push((name, text));
    }

    /// Whether neither the file nor this layer has used a name in a group.
    pub fn is_free(&self, folder: &Folder, name: &str) -> Result<bool> {
        let is_added =
            self.groups.get(&folder.node.identity()).is_some_and(|group| group.arrays.contains_key(name));
        Ok(!is_added && matches!(unless_damaged(folder.node.member(name))?, Some(None)))
    }

    /// Adds an array under `stem`, or else `stem_2` and so on, and gives the name.
    pub fn add_array(&mut self, folder: &Folder, stem: &str, array: Arc<dyn ArrayNode>) -> Result<String> {
        let mut name = stem.to_owned();
        for number in 2..MOST_NAMES_TRIED {
            if self.is_free(folder, &name)? {
                break;
            }
            name = format!("{stem}_{number}");
        }
        if self.finds_bare_names {
            self.add_alias(name.clone(), format!("{}{name}", folder.path), &array);
        }
        self.groups.entry(folder.node.identity()).or_default().arrays.insert(name.clone(), array);
        Ok(name)
    }

    pub fn add_alias(&mut self, alias: String, path: String, array: &Arc<dyn ArrayNode>) {
        self.aliases.entry(alias).and_modify(|target| *target = None).or_insert(Some((path, array.clone())));
    }
}
