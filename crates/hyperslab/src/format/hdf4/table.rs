//! The records of a Vdata.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;

use super::array::{Contents, Parts};
use super::file::{File, Key};
use super::names::Names;
use super::number::NumberType;
use super::storage::{Storage, head};
use super::tag;
use super::vset::{Vdata, VdataField};
use crate::Result;
use crate::layout::{Convert, Repr};
use crate::model::{DataType, Field};

impl Vdata {
    pub fn contents(&self, file: &Arc<File>) -> Contents {
        match self.record_type() {
            Ok((dtype, repr)) => {
                let parts = Parts { is_unlimited: true, ..Parts::new(vec![self.records], dtype, repr) };
                parts.stored_in(self.storage(file))
            }
            Err(reason) => Contents::of_unknown_type(vec![self.records], reason),
        }
    }

    /// All records as they are stored, one after another.
    pub fn read(&self, file: &Arc<File>) -> Result<Bytes> {
        let len = self.records * self.widths().sum::<usize>() as u64;
        head(self.storage(file)?.into_blob()?.as_ref(), len)
    }

    pub fn record_type(&self) -> Result<(DataType, Repr)> {
        let (mut names, mut fields) = (Names::default(), Vec::new());
        let mut swaps = Swaps { size: 0, words: Vec::new() };
        for field in &self.fields {
            let (number, size) = (field.number_type()?, usize::from(field.size));
            if let Repr::Swapped(word) = number.repr() {
                swaps.words.push((swaps.size..swaps.size + size, word));
            }
            swaps.size += size;
            let dtype = match field.order {
                order if number.is_text() => DataType::FixedBytes(order.into()),
                1 => number.dtype,
                order => DataType::Array(Arc::new(number.dtype), Arc::new([order.into()])),
            };
            fields.push(Field::new(names.claim(&field.name), dtype));
        }
        let repr = if swaps.words.is_empty() { Repr::Native } else { Repr::Converted(Arc::new(swaps)) };
        Ok((DataType::Compound(fields.into()), repr))
    }

    fn widths(&self) -> impl Iterator<Item = usize> {
        self.fields.iter().map(|field| field.size.into())
    }

    fn storage(&self, file: &Arc<File>) -> Result<Storage> {
        let storage = Storage::of(file, Key::new(tag::RECORDS, self.reference))?;
        let missing = self.records > 0 && matches!(storage, Storage::Unwritten);
        ensure!(!missing, Corrupt, "its {} records are missing", self.records);
        if !self.is_by_field || self.fields.len() < 2 {
            return Ok(storage);
        }
        storage.by_record(self.widths().collect(), self.records)
    }
}

impl VdataField {
    pub fn number_type(&self) -> Result<NumberType> {
        let Self { name, order, size, .. } = self;
        let number = NumberType::from_code(self.type_code.into())
            .map_err(|error| error.at(format_args!("field {name}")))?;
        let fits = *order > 0 && number.size() * usize::from(*order) == usize::from(*size);
        ensure!(fits, Corrupt, "field {name} has {size} bytes for {order} of {}", number.dtype);
        Ok(number)
    }
}

/// The parts of a record whose words are reversed, and the size of those words.
struct Swaps {
    size: usize,
    words: Vec<(Range<usize>, usize)>,
}

impl Convert for Swaps {
    fn stored_size(&self) -> usize {
        self.size
    }

    fn load(&self, stored: &[u8], out: &mut [u8], _heap: &mut Vec<u8>) -> Result<()> {
        out.copy_from_slice(stored);
        for record in out.chunks_exact_mut(self.size) {
            for (part, word) in &self.words {
                record[part.clone()].chunks_exact_mut(*word).for_each(<[u8]>::reverse);
            }
        }
        Ok(())
    }
}
