//! Finds the objects of a file. One that is written in several forms is listed once, in the newest.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, OnceLock};

use super::{Catalogued, Kind};
use crate::Result;
use crate::format::hdf4::dataset::Dataset;
use crate::format::hdf4::file::{File, Key, first_of};
use crate::format::hdf4::image::{PALETTE_TAGS, PIXEL_TAGS};
use crate::format::hdf4::old_dataset::OldDataset;
use crate::format::hdf4::tag;
use crate::format::hdf4::vset::{Vsets, class};

pub struct Survey<'a> {
    file: &'a Arc<File>,
    sets: &'a Vsets,
    pub entries: Vec<Catalogued>,
    pub by_key: HashMap<Key, usize>,
    pub empty_scales: Vec<u16>,
    /// The forms of one image or palette have different keys for the same bytes.
    by_offset: HashMap<u64, usize>,
    images: usize,
    palettes: usize,
}

impl<'a> Survey<'a> {
    pub fn of(file: &'a Arc<File>, sets: &'a Vsets) -> Result<Self> {
        let (entries, by_key, empty_scales, by_offset) = Default::default();
        let mut survey =
            Self { file, sets, entries, by_key, empty_scales, by_offset, images: 0, palettes: 0 };
        survey.add(String::new(), Kind::Root, []);
        survey.datasets();
        survey.old_datasets()?;
        survey.images()?;
        survey.tables_and_groups();
        Ok(survey)
    }

    fn add(&mut self, name: String, kind: Kind, keys: impl IntoIterator<Item = Key>) -> usize {
        self.entries.push(Catalogued { name, kind, keys: Vec::new(), contents: OnceLock::new() });
        self.alias(self.entries.len() - 1, keys)
    }

    fn alias(&mut self, entry: usize, keys: impl IntoIterator<Item = Key>) -> usize {
        for key in keys {
            self.by_key.entry(key).or_insert_with(|| {
                self.entries[entry].keys.push(key);
                entry
            });
        }
        entry
    }

    fn datasets(&mut self) {
        let Self { file, sets, .. } = *self;
        for (key, group) in sets.listed_by(class::DATA_SETS, class::DATA_SET) {
            if (Dataset { file, sets, group }).is_empty_scale() {
                self.empty_scales.push(key.reference);
            } else {
                let parts = [tag::DATA_GROUP, tag::OLD_DATA_GROUP, tag::DATA]
                    .map(|tag| first_of(&group.members, &[tag]));
                self.add(
                    group.name.clone(),
                    Kind::Dataset(key.reference),
                    parts.into_iter().flatten().chain([key]),
                );
            }
        }
    }

    fn old_datasets(&mut self) -> Result<()> {
        let Self { file, sets, .. } = *self;
        let has_new_form = sets.first_of_class(class::DATA_SETS).is_some();
        let taken: HashSet<&str> =
            sets.groups.values().filter(|group| group.is_dimension()).map(|axis| &*axis.name).collect();
        let mut axis_names =
            (0u64..).map(|number| format!("fakeDim{number}")).filter(|name| !taken.contains(&**name));
        for descriptor in
            [tag::DATA_GROUP, tag::OLD_DATA_GROUP].into_iter().flat_map(|tag| file.with_tag(tag))
        {
            let key = descriptor.key;
            if self.by_key.contains_key(&key) {
                continue;
            }
            let members = file.list(key)?;
            let data = first_of(&members, &[tag::DATA])
                .filter(|&data| file.find(data).is_some_and(|data| data.len > 0));
            if let Some(&same) = data.and_then(|data| self.by_key.get(&data)) {
                self.alias(same, [key]);
            } else if (data.is_some() || !has_new_form)
                && let Some(mut dataset) = OldDataset::read(file, members)?
            {
                dataset.axes = axis_names.by_ref().take(dataset.has_scale.len()).collect();
                let dataset = Arc::new(dataset);
                for (axis, name) in
                    dataset.axes.iter().enumerate().filter(|(axis, _)| dataset.has_scale[*axis])
                {
                    self.add(name.clone(), Kind::OldScale(dataset.clone(), axis), []);
                }
                self.add(
                    format!("Data-Set-{}", key.reference),
                    Kind::OldDataset(dataset),
                    data.into_iter().chain([key]),
                );
            }
        }
        Ok(())
    }

    fn images(&mut self) -> Result<()> {
        let Self { file, sets, .. } = *self;
        for (key, group) in sets.listed_by(class::IMAGES, class::IMAGE) {
            self.image(key, Some(&group.name), group.members.clone());
        }
        for descriptor in file.with_tag(tag::IMAGE_GROUP) {
            let members = file.list(descriptor.key)?;
            if first_of(&members, &PIXEL_TAGS).is_some_and(|pixels| pixels.reference != 0) {
                self.image(descriptor.key, None, members);
            }
        }
        for descriptor in [tag::IMAGE_8, tag::RUN_LENGTH_IMAGE_8, tag::IMCOMP_IMAGE_8]
            .into_iter()
            .flat_map(|tag| file.with_tag(tag))
        {
            let key = descriptor.key;
            let members =
                [key.tag, tag::IMAGE_8_SIZE, tag::PALETTE_8].map(|tag| Key::new(tag, key.reference));
            self.image(key, None, members.to_vec());
        }
        for descriptor in PALETTE_TAGS.into_iter().flat_map(|tag| file.with_tag(tag)) {
            self.palette(descriptor.key, None);
        }
        Ok(())
    }

    fn image(&mut self, key: Key, name: Option<&str>, members: Vec<Key>) {
        let pixels = first_of(&members, &PIXEL_TAGS);
        let keys = pixels.into_iter().chain([key]);
        if let Some(same) = pixels.and_then(|pixels| self.listed(pixels)).or(self.by_key.get(&key).copied()) {
            self.alias(same, keys);
            return;
        }
        let colours = first_of(&members, &PALETTE_TAGS);
        let palette =
            colours.and_then(|colours| self.palette(colours, first_of(&members, &[tag::PALETTE_SIZE])));
        let name = name.map_or_else(|| format!("Raster Image #{}", self.images), str::to_owned);
        self.images += 1;
        let entry = self.add(name, Kind::Image { members, palette }, keys);
        self.by_offset.extend(pixels.and_then(|pixels| self.offset(pixels)).map(|offset| (offset, entry)));
    }

    fn palette(&mut self, colours: Key, size: Option<Key>) -> Option<usize> {
        if let Some(same) = self.listed(colours) {
            return Some(self.alias(same, [colours]));
        }
        let offset = self.offset(colours)?;
        let entry =
            self.add(format!("Palette #{}", self.palettes), Kind::Palette { colours, size }, [colours]);
        self.palettes += 1;
        self.by_offset.insert(offset, entry);
        Some(entry)
    }

    fn offset(&self, key: Key) -> Option<u64> {
        self.file.find(key).filter(|descriptor| descriptor.len > 0).map(|descriptor| descriptor.offset)
    }

    fn listed(&self, key: Key) -> Option<usize> {
        self.by_key.get(&key).or_else(|| self.by_offset.get(&self.offset(key)?)).copied()
    }

    fn tables_and_groups(&mut self) {
        let named = |name: &str, kind, reference| {
            if name.is_empty() { format!("{kind}-{reference}") } else { name.to_owned() }
        };
        for (&reference, table) in &self.sets.tables {
            if !table.is_bookkeeping() && !table.fields.is_empty() {
                let keys = [tag::VDATA, tag::RECORDS].map(|tag| Key::new(tag, reference));
                self.add(named(&table.name, "Vdata", reference), Kind::Table(reference), keys);
            }
        }
        for (&reference, group) in self.sets.groups.iter().filter(|(_, group)| !group.is_bookkeeping()) {
            self.add(
                named(&group.name, "Vgroup", reference),
                Kind::Group(reference),
                [Key::new(tag::VGROUP, reference)],
            );
        }
    }
}
