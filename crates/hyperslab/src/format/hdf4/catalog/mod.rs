//! Everything in a file that a user sees, as one list, and the details of each entry on demand.

mod survey;

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use super::array::Contents;
use super::attributes::{Gathered, annotations};
use super::dataset::Dataset;
use super::dimensions::Dimensions;
use super::file::{File, Key};
use super::old_dataset::OldDataset;
use super::vset::{Vsets, class};
use super::{image, tag};
use crate::Result;
use crate::model::Attributes;
use crate::runtime::get_or_try_init;

/// The number of the entry that stands for the file itself.
pub const ROOT: usize = 0;

/// Vgroups and Vdata are given by their reference numbers.
pub enum Kind {
    Root,
    Group(u16),
    Table(u16),
    Dataset(u16),
    OldDataset(Arc<OldDataset>),
    OldScale(Arc<OldDataset>, usize),
    Image { members: Vec<Key>, palette: Option<usize> },
    Palette { colours: Key, size: Option<Key> },
}

pub struct Catalogued {
    pub name: String,
    pub kind: Kind,
    /// The keys by which Vgroups and annotations may refer to it.
    keys: Vec<Key>,
    contents: OnceLock<Contents>,
}

impl Catalogued {
    pub fn is_group(&self) -> bool {
        matches!(self.kind, Kind::Root | Kind::Group(_))
    }
}

pub struct Catalog {
    file: Arc<File>,
    sets: Vsets,
    pub entries: Vec<Catalogued>,
    by_key: HashMap<Key, usize>,
    /// The Vgroups of dimensions that have attributes but no scale.
    empty_scales: Vec<u16>,
    annotations: OnceLock<HashMap<Key, Vec<Key>>>,
    dimensions: OnceLock<Dimensions>,
}

impl Catalog {
    pub fn read(file: Arc<File>) -> Result<Self> {
        let sets = Vsets::read(&file)?;
        let survey::Survey { entries, by_key, empty_scales, .. } = survey::Survey::of(&file, &sets)?;
        Ok(Self {
            file,
            sets,
            entries,
            by_key,
            empty_scales,
            annotations: OnceLock::new(),
            dimensions: OnceLock::new(),
        })
    }

    /// The entries that a Vgroup lists.
    pub fn members(&self, entry: usize) -> impl Iterator<Item = usize> {
        let keys = if let Kind::Group(group) = self.entries[entry].kind {
            &self.sets.groups[&group].members[..]
        } else {
            &[]
        };
        keys.iter().filter_map(|key| self.by_key.get(key).copied())
    }

    pub fn contents(&self, entry: usize) -> Result<&Contents> {
        let (Catalogued { kind, contents, .. }, file) = (&self.entries[entry], &self.file);
        get_or_try_init(contents, || {
            let contents = match kind {
                Kind::Root | Kind::Group(_) => bail!(Name, "this is a group, not an array"),
                Kind::Table(table) => self.sets.tables[table].contents(file),
                Kind::Dataset(group) => self.dataset(*group).contents()?,
                Kind::OldDataset(dataset) => dataset.contents(file)?,
                Kind::OldScale(dataset, axis) => dataset.scale(file, *axis)?,
                Kind::Image { members, .. } => image::image(file, &self.sets, members)?,
                Kind::Palette { colours, size } => image::palette(file, *colours, *size)?,
            };
            match &contents.stored {
                Err(error) if error.is_of_the_machine() => Err(error.clone()),
                _ => Ok(contents),
            }
        })
    }

    pub fn dimensions(&self) -> Result<&Dimensions> {
        get_or_try_init(&self.dimensions, || {
            let mut dimensions = Dimensions::default();
            for (entry, Catalogued { kind, .. }) in self.entries.iter().enumerate() {
                let axes: Vec<&str> = match kind {
                    Kind::Dataset(group) => self.dataset(*group).axes().map(|axis| &*axis.name).collect(),
                    Kind::OldDataset(dataset) => dataset.axes.iter().map(String::as_str).collect(),
                    Kind::OldScale(dataset, axis) => vec![&dataset.axes[*axis]],
                    _ => continue,
                };
                match self.contents(entry) {
                    Ok(contents) => dimensions.add(entry, &axes, &contents.description),
                    Err(error) if error.is_of_the_machine() => return Err(error),
                    // A damaged data set fails alone, when it is opened.
                    Err(_) => {}
                }
            }
            Ok(dimensions)
        })
    }

    pub fn attributes(&self, entry: usize) -> Result<Attributes> {
        let (Catalogued { kind, keys, .. }, Self { file, sets, .. }) = (&self.entries[entry], self);
        let mut gathered = Gathered::default();
        match kind {
            Kind::Root => self.file_attributes(&mut gathered)?,
            Kind::Group(group) | Kind::Dataset(group) => {
                gathered.add_tables(file, sets, &sets.groups[group].members, "");
                gathered.add_tables(file, sets, &sets.groups[group].attributes, "");
            }
            Kind::Table(table) => {
                let table = &sets.tables[table];
                for &(field, key) in &table.attributes {
                    let prefix = table.fields.get(field as usize).map(|field| format!("{}.", field.name));
                    gathered.add_tables(file, sets, &[key], &prefix.unwrap_or_default());
                }
            }
            Kind::OldDataset(dataset) => dataset.attributes(file, &mut gathered)?,
            Kind::OldScale(dataset, axis) => dataset.texts(file, Some(*axis), "", &mut gathered)?,
            Kind::Image { members, palette } => {
                if let Some(palette) = palette {
                    gathered.add("palette", Ok(self.entries[*palette].name.as_str().into()));
                }
                gathered.add_tables(file, sets, members, "");
            }
            Kind::Palette { .. } => {}
        }
        let by_object = get_or_try_init(&self.annotations, || annotations(file))?;
        gathered.add_annotations(
            file,
            keys.iter().filter_map(|key| by_object.get(key)).flatten().copied().collect(),
        );
        Ok(gathered.finish())
    }

    /// Those of a dimension without a scale have no array to go on, and come here as `dimension.name`.
    fn file_attributes(&self, gathered: &mut Gathered) -> Result<()> {
        let Self { file, sets, .. } = self;
        for group in
            [class::IMAGES, class::DATA_SETS].into_iter().filter_map(|class| sets.first_of_class(class))
        {
            gathered.add_tables(file, sets, &group.members, "");
        }
        for scale in self.empty_scales.iter().map(|scale| &sets.groups[scale]) {
            gathered.add_tables(file, sets, &scale.members, &format!("{}.", scale.name));
        }
        for entry in &self.entries {
            let Kind::OldDataset(dataset) = &entry.kind else { continue };
            for (axis, name) in dataset.axes.iter().enumerate().filter(|(axis, _)| !dataset.has_scale[*axis])
            {
                dataset.texts(file, Some(axis), &format!("{name}."), gathered)?;
            }
        }
        let notes = [tag::FILE_LABEL, tag::FILE_DESCRIPTION].into_iter().flat_map(|tag| file.with_tag(tag));
        gathered.add_annotations(file, notes.map(|note| note.key).collect());
        Ok(())
    }

    fn dataset(&self, group: u16) -> Dataset<'_> {
        Dataset { file: &self.file, sets: &self.sets, group: &self.sets.groups[&group] }
    }
}
