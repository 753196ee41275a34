//! Finds the objects of the global heap that an overwrite leaves without an element.

use crate::Result;
use crate::format::hdf5::element::{Element, Form};
use crate::format::hdf5::file::File;
use crate::format::hdf5::heap::global::HeapId;

/// The objects that elements of `old` point to, and those in their places in `new` do not. What a
/// sequence's own items point to is not among them.
pub fn find(file: &File, element: &Element, old: &[u8], new: &[u8], found: &mut Vec<HeapId>) -> Result<()> {
    if !element.dtype.is_variable() {
        return Ok(());
    }
    for (number, old) in old.chunks_exact(element.stored_size).enumerate() {
        let new = new.get(number * old.len()..).and_then(|rest| rest.get(..old.len())).unwrap_or_default();
        match &element.form {
            _ if old == new => {}
            Form::String | Form::Sequence(_) => found.extend(HeapId::parse(&mut file.fields(&old[4..], 0))?),
            Form::Repeated(base) => find(file, base, old, new, found)?,
            Form::Parts(parts) => {
                for (offset, part) in parts {
                    let place = *offset..offset + part.stored_size;
                    find(file, part, &old[place.clone()], new.get(place).unwrap_or_default(), found)?;
                }
            }
            _ => {}
        }
    }
    Ok(())
}
