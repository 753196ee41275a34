//! Data sets in the SD form: a Vgroup of dimensions, attributes, a number type and the data.

use std::sync::Arc;

use super::array::{Contents, Parts};
use super::file::{File, Key, first_of};
use super::number::NumberType;
use super::storage::Storage;
use super::tag;
use super::vset::{Vgroup, Vsets, class};
use crate::limits::MAX_RANK;
use crate::model::{Values, byte_count};
use crate::{ErrorKind, Result};

pub struct Dataset<'a> {
    pub file: &'a Arc<File>,
    pub sets: &'a Vsets,
    pub group: &'a Vgroup,
}

impl<'a> Dataset<'a> {
    pub fn axes(&self) -> impl Iterator<Item = &'a Vgroup> + use<'a> {
        let sets = self.sets;
        self.group.members.iter().filter_map(|&key| sets.group(key)).filter(|member| member.is_dimension())
    }

    /// Whether this only carries the attributes of a dimension that has no scale.
    pub fn is_empty_scale(&self) -> bool {
        let is_written = self.data().and_then(|key| self.file.find(key)).is_some_and(|data| data.len > 0);
        !is_written && self.is_scale()
    }

    fn is_scale(&self) -> bool {
        self.axes().map(|axis| &axis.name).eq([&self.group.name])
            && !self.sets.tables_in(&self.group.members).any(|table| table.class == class::IS_DATA_SET)
    }

    fn data(&self) -> Option<Key> {
        first_of(&self.group.members, &[tag::DATA])
    }

    pub fn contents(&self) -> Result<Contents> {
        let mut shape =
            self.axes().take(MAX_RANK + 1).map(|axis| self.length(axis)).collect::<Result<Vec<_>>>()?;
        ensure!(shape.len() <= MAX_RANK, Limit, "it has more than {MAX_RANK} axes");
        let number = first_of(&self.group.members, &[tag::NUMBER_TYPE]);
        let number = number.ok_or_else(|| error!(Corrupt, "it has no number type"))?;
        let number = match NumberType::read(self.file, number) {
            Err(reason) if reason.kind() == ErrorKind::Unsupported => {
                return Ok(Contents::of_unknown_type(shape, reason));
            }
            number => number?,
        };
        let storage = self.data().map_or(Ok(Storage::Unwritten), |key| Storage::of(self.file, key));
        let is_unlimited = self.axes().next().is_some_and(|axis| axis.class == class::UNLIMITED_DIMENSION);
        if is_unlimited {
            // Each data set has as many records as were written to it, whatever the dimension says.
            let record = byte_count(&shape[1..], number.size())? as u64;
            shape[0] = storage.as_ref().map_err(Clone::clone)?.len()?.checked_div(record).unwrap_or(0);
        }
        let stated = self.stated_fill(&number)?;
        let (states_fill, fill) = (stated.is_some(), Some(stated.map_or_else(|| number.default_fill(), Ok)?));
        let parts = Parts {
            is_unlimited,
            fill,
            states_fill,
            ..Parts::new(shape, number.dtype.clone(), number.repr())
        };
        Ok(parts.stored_in(storage))
    }

    fn length(&self, axis: &Vgroup) -> Result<u64> {
        let of_class = |class| self.sets.tables_in(&axis.members).find(|table| table.class == class);
        match (of_class(class::LENGTH_AS_VALUE), of_class(class::LENGTH_AS_COUNT)) {
            _ if axis.class == class::UNLIMITED_DIMENSION => Ok(0),
            (Some(table), _) => {
                let length = table.attribute(self.file)?.number().filter(|length| *length >= 0.0);
                length
                    .map(|length| length as u64)
                    .ok_or_else(|| error!(Corrupt, "dimension {} has a bad length", axis.name))
            }
            (None, Some(table)) => Ok(table.records),
            (None, None) => bail!(Corrupt, "dimension {} has no length", axis.name),
        }
    }

    /// Writers often give `_FillValue` the wrong type. The library then takes its bits, which we
    /// follow only between integers of one size.
    fn stated_fill(&self, number: &NumberType) -> Result<Option<Values>> {
        let mut tables = self.sets.tables_in(&self.group.members);
        let Some(table) = tables.find(|table| table.attribute_name() == Some("_FillValue")) else {
            return Ok(None);
        };
        let [field] = &table.fields[..] else { return Ok(None) };
        let (Ok(own), 1) = (field.number_type(), table.records * u64::from(field.order)) else {
            return Ok(None);
        };
        let value = own.load(&[], &table.read(self.file)?)?;
        let same_bits = own.size() == number.size() && own.dtype.is_float() == number.dtype.is_float();
        Ok(if same_bits { value.reinterpret(number.dtype.clone()) } else { value.cast(&number.dtype) }.ok())
    }
}
