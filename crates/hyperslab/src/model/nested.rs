//! Builds compounds and sequences from their parts, which may be of variable length.

use super::{Buffer, DataType, Field, Slot, Values, byte_count};
use crate::Result;

impl Values {
    /// Compound elements of this shape, from the values of each field. Further axes of those values
    /// make the field a small array.
    ///
    /// # Errors
    ///
    /// A field whose shape does not start with `shape`.
    pub fn from_fields<S: Into<String>>(
        shape: &[u64],
        columns: impl IntoIterator<Item = (S, Self)>,
    ) -> Result<Self> {
        let (mut fields, mut parts, mut heap) = (Vec::new(), Vec::new(), Vec::new());
        for (name, column) in columns {
            let (name, dtype) = (name.into(), column.dtype().clone());
            let dtype = match column.shape().strip_prefix(shape) {
                Some([]) => dtype,
                Some(inner) => DataType::Array(dtype.into(), inner.into()),
                None => {
                    bail!(Invalid, "the field {name:?} has the shape {:?}, not {shape:?}", column.shape())
                }
            };
            parts.push((dtype.size(), column.elements_on(&mut heap).into_owned()));
            fields.push(Field::new(name, dtype));
        }
        let dtype = DataType::Compound(fields.into());
        let (size, mut offset) = (dtype.size(), 0);
        let mut elements = Buffer::zeroed(byte_count(shape, size)?)?;
        for (width, cells) in parts.into_iter().filter(|(width, _)| *width > 0) {
            for (element, cell) in elements.chunks_exact_mut(size).zip(cells.chunks_exact(width)) {
                element[offset..][..width].copy_from_slice(cell);
            }
            offset += width;
        }
        Self::from_parts(dtype, shape, elements, heap)
    }

    /// Sequences of this shape, from the elements of each, which must fit the type `item`.
    ///
    /// # Errors
    ///
    /// Another count of sequences than `shape` holds, and elements that do not fit `item`.
    pub fn from_sequences(
        item: DataType,
        shape: &[u64],
        sequences: impl IntoIterator<Item = Self>,
    ) -> Result<Self> {
        let (mut slots, mut heap) = (Vec::new(), Vec::new());
        for sequence in sequences {
            let sequence = sequence.as_elements(&item)?;
            let contents = sequence.elements_on(&mut heap);
            slots.extend(Slot::push(&mut heap, &contents).to_bytes());
        }
        Self::from_parts(DataType::Sequence(item.into()), shape, Buffer::copy_of(&slots)?, heap)
    }

    /// The values as elements of `dtype`. Where those are small arrays, the last axes of plain values
    /// make them up, as in numpy.
    pub(crate) fn as_elements(&self, dtype: &DataType) -> Result<Self> {
        let DataType::Array(base, inner) = dtype else { return self.cast(dtype) };
        let flat = self.clone().flatten_array_type().as_elements(base)?;
        let outer = flat.shape().strip_suffix(&inner[..]).map(<[u64]>::to_vec);
        let outer =
            outer.ok_or_else(|| error!(Invalid, "the shape {:?} does not end in {inner:?}", flat.shape()))?;
        flat.regroup(dtype.clone(), &outer)
    }
}
