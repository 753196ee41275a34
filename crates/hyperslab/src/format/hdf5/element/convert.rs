//! Turns stored elements into those of a result, and back.

use std::sync::Arc;

use super::variable::{self, Deferred};
use super::{Element, Form, number};
use crate::Result;
use crate::format::hdf5::fields::until_nul;
use crate::format::hdf5::file::File;
use crate::format::hdf5::message::datatype::Padding;
use crate::format::hdf5::write::{disk::Disk, elements};
use crate::layout::{Convert, copy_words};
use crate::model::{DataType, Number, without_trailing};

pub struct Converter {
    pub file: Arc<File>,
    pub element: Element,
}

impl Convert for Converter {
    fn stored_size(&self) -> usize {
        self.element.stored_size
    }

    fn load(&self, stored: &[u8], out: &mut [u8], heap: &mut Vec<u8>) -> Result<()> {
        let mut deferred = Vec::new();
        self.element.load_all(&self.file, stored, out, 0, &mut deferred)?;
        variable::resolve(&self.file, deferred, out, heap)
    }

    fn store(&self, elements: &[u8], heap: &[u8], stored: &mut [u8]) -> Result<()> {
        elements::store(Disk::of(&self.file)?, &self.element, elements, heap, stored)
    }
}

impl Element {
    /// Fills `out`, which is zeroed and lies at `position` in its buffer. What must be looked up
    /// elsewhere in the file is added to `deferred`.
    pub(super) fn load_all<'a>(
        &'a self,
        file: &File,
        stored: &[u8],
        out: &mut [u8],
        position: usize,
        deferred: &mut Vec<Deferred<'a>>,
    ) -> Result<()> {
        if let Form::Words(word) = self.form {
            copy_words(word, stored, out);
            return Ok(());
        }
        let mut pairs =
            stored.chunks_exact(self.stored_size).zip(out.chunks_exact_mut(self.size)).enumerate();
        pairs.try_for_each(|(n, (stored, out))| {
            self.load(file, stored, out, position + n * self.size, deferred)
        })
    }

    fn load<'a>(
        &'a self,
        file: &File,
        stored: &[u8],
        out: &mut [u8],
        position: usize,
        deferred: &mut Vec<Deferred<'a>>,
    ) -> Result<()> {
        match &self.form {
            Form::Words(word) => copy_words(*word, stored, out),
            Form::Integer(integer) => {
                let value = number::read_integer(*integer, stored);
                let value = if matches!(self.dtype, DataType::Bool) { (value != 0).into() } else { value };
                self.put(Number::Integer(value), out)?;
            }
            Form::Float(float) => self.put(Number::Float(number::read_float(*float, stored)), out)?,
            Form::Text(padding) => {
                let text = if *padding == Padding::Spaces {
                    without_trailing(b' ', stored)
                } else {
                    until_nul(stored)
                };
                out[..text.len()].copy_from_slice(text);
            }
            Form::Parts(parts) => {
                let mut start = 0;
                for (offset, part) in parts {
                    let (stored, out) =
                        (&stored[*offset..][..part.stored_size], &mut out[start..][..part.size]);
                    part.load(file, stored, out, position + start, deferred)?;
                    start += part.size;
                }
            }
            Form::Repeated(base) => base.load_all(file, stored, out, position, deferred)?,
            Form::String | Form::Sequence(_) | Form::Reference(_) => {
                deferred.extend(Deferred::parse(self, file.fields(stored, 0), position)?);
            }
        }
        Ok(())
    }

    fn put(&self, number: Number, out: &mut [u8]) -> Result<()> {
        number
            .write(&self.dtype, out)
            .ok_or_else(|| error!(Unsupported, "{number} does not fit {}", self.dtype))
    }
}
