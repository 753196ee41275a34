//! Turns the elements of a result into stored ones.

use super::disk::Disk;
use super::heap::global::Collector;
use super::{datatype, group};
use crate::Result;
use crate::format::hdf5::element::{Convention, Element, Form, number};
use crate::format::hdf5::file::File;
use crate::format::hdf5::message::datatype::{Datatype, Padding, Reference};
use crate::layout::copy_words;
use crate::model::{Number, Slot, Values, byte_count, without_trailing, zeroed_vec};

/// Values in the form that [`datatype::encode`] gives their type.
pub fn store_new(disk: Disk, values: &Values) -> Result<Vec<u8>> {
    store_as(disk, &datatype::parsed(disk, values.dtype())?, values)
}

/// Values in the form of a type that reads as theirs.
pub fn store_as(disk: Disk, datatype: &Datatype, values: &Values) -> Result<Vec<u8>> {
    let element = Element::new(datatype, disk.file.widths(), Convention::H5py)?;
    let mut stored = zeroed_vec(byte_count(values.shape(), element.stored_size)?)?;
    store(disk, &element, values.bytes(), values.heap(), &mut stored).map(|()| stored)
}

/// Fills `stored`, which is zeroed. Variable-length contents go from `heap` to the file.
pub fn store(disk: Disk, element: &Element, elements: &[u8], heap: &[u8], stored: &mut [u8]) -> Result<()> {
    let mut storer = Storer { file: disk.file, heap, collector: Collector::new(disk) };
    storer.store_all(element, elements, stored)?;
    storer.collector.finish()
}

pub fn check_storable(element: &Element) -> Result<()> {
    match &element.form {
        Form::Float(_) => {
            bail!(Unsupported, "floats that are not IEEE half, single or double cannot be written")
        }
        Form::Reference(Reference::Region | Reference::Revised) => {
            bail!(Unsupported, "references to regions, and those of HDF5 1.12, cannot be written")
        }
        Form::Parts(parts) => parts.iter().try_for_each(|(_, part)| check_storable(part)),
        Form::Repeated(base) | Form::Sequence(base) => check_storable(base),
        _ => Ok(()),
    }
}

struct Storer<'a> {
    file: &'a File,
    heap: &'a [u8],
    collector: Collector<'a>,
}

impl Storer<'_> {
    fn store_all(&mut self, kind: &Element, elements: &[u8], stored: &mut [u8]) -> Result<()> {
        if let Form::Words(word) = kind.form {
            copy_words(word, elements, stored);
            return Ok(());
        }
        let mut pairs = elements.chunks_exact(kind.size).zip(stored.chunks_exact_mut(kind.stored_size));
        pairs.try_for_each(|(element, stored)| self.store(kind, element, stored))
    }

    fn store(&mut self, kind: &Element, element: &[u8], stored: &mut [u8]) -> Result<()> {
        match &kind.form {
            Form::Words(word) => copy_words(*word, element, stored),
            Form::Integer(integer) => {
                let value = Number::read(&kind.dtype, element).and_then(Number::whole).unwrap_or_default();
                number::write_integer(*integer, value, stored)?;
            }
            Form::Text(padding) => {
                let text = without_trailing(0, element);
                if *padding == Padding::NulTerminated {
                    check_text(text)?;
                }
                stored.fill(if *padding == Padding::Spaces { b' ' } else { 0 });
                stored[..text.len()].copy_from_slice(text);
            }
            Form::Parts(parts) => {
                let mut start = 0;
                for (offset, part) in parts {
                    self.store(
                        part,
                        &element[start..][..part.size],
                        &mut stored[*offset..][..part.stored_size],
                    )?;
                    start += part.size;
                }
            }
            Form::Repeated(base) => self.store_all(base, element, stored)?,
            Form::String => {
                let text = Slot::read(element).contents(self.heap);
                check_text(text)?;
                self.collector.add(text.len(), text, stored)?;
            }
            Form::Sequence(base) => {
                let items = Slot::read(element).contents(self.heap);
                let count = items.len() / base.size;
                let mut contents = zeroed_vec(count.saturating_mul(base.stored_size))?;
                self.store_all(base, items, &mut contents)?;
                self.collector.add(count, &contents, stored)?;
            }
            Form::Reference(Reference::Object) => {
                let path = String::from_utf8_lossy(Slot::read(element).contents(self.heap));
                if !path.is_empty() {
                    let address =
                        group::address_of(self.file, &path).map_err(|error| error.at("a reference"))?;
                    stored.iter_mut().zip(address.to_le_bytes()).for_each(|(byte, own)| *byte = own);
                }
            }
            Form::Float(_) | Form::Reference(_) => check_storable(kind)?,
        }
        Ok(())
    }
}

fn check_text(text: &[u8]) -> Result<()> {
    ensure!(!text.contains(&0), Invalid, "a text holds a NUL, at which HDF5 would cut it short");
    Ok(())
}
