//! Data sets in the DFSD form: a list of elements, each with one kind of fact.
//!
//! Names and attributes are those that the library's SD interface makes up for them.

use std::sync::Arc;

use super::array::{Contents, Parts};
use super::attributes::{Gathered, text};
use super::file::{File, Key, first_of};
use super::number::NumberType;
use super::storage::Storage;
use super::tag;
use crate::Result;
use crate::limits::MAX_RANK;
use crate::model::Attribute;
use crate::store::{Blob, check_range};

/// Each of these holds one text for the data, and then one for each axis.
const TEXTS: [(u16, &str); 4] = [
    (tag::DATA_LABELS, "long_name"),
    (tag::UNITS, "units"),
    (tag::FORMATS, "format"),
    (tag::COORDINATE_SYSTEM, "coordsys"),
];
const CALIBRATION: [&str; 4] = ["scale_factor", "scale_factor_err", "add_offset", "add_offset_err"];
const DOUBLE_CALIBRATION_LEN: usize = 36;

pub struct OldDataset {
    members: Vec<Key>,
    shape: Vec<u64>,
    /// The number type of the data, and then of each scale.
    numbers: Vec<Key>,
    /// Whether each axis has a scale.
    pub has_scale: Vec<bool>,
    /// The names of the dimensions, which the catalog chooses.
    pub axes: Vec<String>,
}

impl OldDataset {
    /// Gives `None` for a list that has no shape.
    pub fn read(file: &File, members: Vec<Key>) -> Result<Option<Self>> {
        let Some(key) = first_of(&members, &[tag::DATA_SHAPE]) else { return Ok(None) };
        let (shape, numbers): (Vec<u64>, _) = file.parse(key, |cursor| {
            let rank = usize::from(cursor.u16_be()?);
            ensure!(rank <= MAX_RANK, Limit, "{rank} axes pass the limit of {MAX_RANK}");
            let shape = (0..rank).map(|_| cursor.u32_be().map(u64::from)).collect::<Result<_>>()?;
            Ok((shape, (0..=rank).map(|_| Key::parse(cursor)).collect::<Result<_>>()?))
        })?;
        let mut has_scale = vec![false; shape.len()];
        if let Some(scales) = first_of(&members, &[tag::SCALES]) {
            has_scale = file.parse(scales, |cursor| shape.iter().map(|_| Ok(cursor.u8()? != 0)).collect())?;
        }
        Ok(Some(Self { members, shape, numbers, has_scale, axes: Vec::new() }))
    }

    pub fn contents(&self, file: &Arc<File>) -> Result<Contents> {
        let number = match NumberType::read(file, self.numbers[0]) {
            Ok(number) => number,
            Err(reason) => return Ok(Contents::of_unknown_type(self.shape.clone(), reason)),
        };
        let stated =
            self.element(file, tag::FILL_VALUE).map(|bytes| number.load(&[], &bytes?)).transpose()?;
        let (states_fill, fill) = (stated.is_some(), Some(stated.map_or_else(|| number.default_fill(), Ok)?));
        let parts = Parts {
            fill,
            states_fill,
            ..Parts::new(self.shape.clone(), number.dtype.clone(), number.repr())
        };
        let data = first_of(&self.members, &[tag::DATA]);
        Ok(parts.stored_in(data.map_or(Ok(Storage::Unwritten), |key| Storage::of(file, key))))
    }

    /// The scales lie one after another, behind a flag for each axis.
    pub fn scale(&self, file: &File, axis: usize) -> Result<Contents> {
        let number = |axis: usize| NumberType::read(file, self.numbers[axis + 1]);
        let len = |axis: usize| Ok::<_, crate::Error>(self.shape[axis] * number(axis)?.size() as u64);
        let before = (0..axis).filter(|&before| self.has_scale[before]).map(len).sum::<Result<u64>>()?;
        let (offset, len, number) = (self.shape.len() as u64 + before, len(axis)?, number(axis)?);
        let scales =
            first_of(&self.members, &[tag::SCALES]).ok_or_else(|| error!(Corrupt, "it has no scales"))?;
        let scales = file.require(scales)?;
        let blob = Blob::range(&file.source, scales.offset + offset, len);
        let storage = check_range(offset, len, scales.len).map(|()| Storage::Plain(blob));
        Ok(Parts::new(vec![self.shape[axis]], number.dtype.clone(), number.repr()).stored_in(storage))
    }

    pub fn attributes(&self, file: &File, gathered: &mut Gathered) -> Result<()> {
        self.texts(file, None, "", gathered)?;
        let mut add = |names: &[&str], number: &NumberType, bytes: &[u8]| {
            for (name, stored) in names.iter().zip(bytes.chunks_exact(number.size())) {
                gathered.add(*name, number.load(&[], stored).map(Attribute::from));
            }
        };
        if let Some(bytes) = self.element(file, tag::CALIBRATION).transpose()? {
            let (real, code) = match bytes.len() {
                DOUBLE_CALIBRATION_LEN => (NumberType::FLOAT64, NumberType::INT32),
                _ => (NumberType::FLOAT32, NumberType::INT16),
            };
            add(&CALIBRATION, &real, &bytes);
            add(&["calibrated_nt"], &code, bytes.get(CALIBRATION.len() * real.size()..).unwrap_or_default());
        }
        for (tag, names) in
            [(tag::RANGE, &["valid_max", "valid_min"][..]), (tag::FILL_VALUE, &["_FillValue"])]
        {
            if let Some(bytes) = self.element(file, tag).transpose()? {
                add(names, &NumberType::read(file, self.numbers[0])?, &bytes);
            }
        }
        Ok(())
    }

    /// Adds the label, units and format of the data or of one axis.
    pub fn texts(
        &self,
        file: &File,
        axis: Option<usize>,
        prefix: &str,
        gathered: &mut Gathered,
    ) -> Result<()> {
        for (tag, name) in TEXTS {
            let bytes = self.element(file, tag).transpose()?.unwrap_or_default();
            let found = bytes.split(|&byte| byte == 0).nth(axis.map_or(0, |axis| axis + 1));
            if let Some(found) = found.filter(|found| !found.is_empty()) {
                gathered.add(format!("{prefix}{name}"), Ok(text(found)));
            }
        }
        Ok(())
    }

    fn element(&self, file: &File, tag: u16) -> Option<Result<Vec<u8>>> {
        first_of(&self.members, &[tag]).map(|key| file.contents(key))
    }
}
