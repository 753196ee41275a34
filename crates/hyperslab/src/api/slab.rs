//! The result of a typed read.

use std::ops::Deref;

use crate::Result;
use crate::model::{DataType, Element, Values, element_count};

/// Numbers in C order, with their shape. It derefs to a slice of them.
///
/// ```
/// # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../sample/t2m_2021-06-01.nc");
/// let array = hyperslab::open(path)?.array("t2m")?;
/// let slab = array.read::<i16>(&hyperslab::select![0, ..2, ..3])?;
/// assert_eq!((slab.shape(), slab.len()), (&[2, 3][..], 6));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Slab<T> {
    pub(super) shape: Vec<u64>,
    pub(super) values: Vec<T>,
}

impl<T> Slab<T> {
    /// The length of each axis.
    pub fn shape(&self) -> &[u64] {
        &self.shape
    }

    /// The numbers, without a copy.
    pub fn into_vec(self) -> Vec<T> {
        self.values
    }
}

impl<T: Element> Slab<T> {
    /// A slab whose bytes `fill` writes.
    pub(super) fn filled(shape: &[u64], fill: impl Fn(&mut [u8]) -> Result<()>) -> Result<Self> {
        let mut values = T::zeros(element_count(shape)?)?;
        T::fill_as_bytes(&mut values, &fill)?;
        Ok(Self { shape: shape.to_vec(), values })
    }
}

/// Has `fill` write the bytes of a buffer, which must hold a result of this shape.
pub(super) fn fill_buffer<T: Element>(
    shape: &[u64],
    buffer: &mut [T],
    fill: impl Fn(&mut [u8]) -> Result<()>,
) -> Result<()> {
    let (needed, given) = (element_count(shape)?, buffer.len());
    ensure!(needed == given, Invalid, "the selection has {needed} elements, and the buffer {given}");
    T::fill_as_bytes(buffer, &fill)
}

/// Copies values that read as `to`, for the types that a gather cannot convert.
pub(super) fn copy_as(values: &Values, to: &DataType, out: &mut [u8]) -> Result<()> {
    let is_time = matches!(values.dtype(), DataType::DateTime(_) | DataType::TimeDelta(_));
    let values = if is_time { values.clone() } else { values.cast(to)? };
    let (needed, given) = (values.bytes().len(), out.len());
    ensure!(needed == given, Invalid, "the selection needs a buffer of {needed} bytes, not {given}");
    out.copy_from_slice(values.bytes());
    Ok(())
}

impl<T> Deref for Slab<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.values
    }
}

/// With the feature `ndarray`, a slab becomes an array without a copy. It fails if the array's type
/// has another number of axes.
///
/// ```
/// use hyperslab::{ArrayOptions, DataType, Selection};
/// use ndarray::{Array1, Array2, ArrayD, array};
///
/// # let folder = tempfile::tempdir()?;
/// let dataset = hyperslab::create(folder.path().join("t.nc"))?;
/// let t = dataset.create_array("t", &[2, 3], DataType::Int16, &ArrayOptions::new())?;
/// t.write(&Selection::all(), &[1i16, 2, 3, 4, 5, 6])?;
///
/// let map: Array2<i16> = t.read(&":, ::-2".parse()?)?.try_into()?;
/// assert_eq!(map, array![[3, 1], [6, 4]]);
/// assert_eq!(ArrayD::try_from(t.read::<i16>(&"1, 2".parse()?)?)?.ndim(), 0);
/// assert!(Array1::try_from(t.read::<i16>(&Selection::all())?).is_err());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[cfg(feature = "ndarray")]
impl<T, D: ndarray::Dimension> TryFrom<Slab<T>> for ndarray::Array<T, D> {
    type Error = crate::Error;

    fn try_from(Slab { shape, values }: Slab<T>) -> Result<Self> {
        let lengths: Vec<usize> =
            shape.iter().map(|&length| length.try_into().unwrap_or(usize::MAX)).collect();
        let array =
            ndarray::ArrayD::from_shape_vec(lengths, values).and_then(ndarray::Array::into_dimensionality);
        array.map_err(|_| error!(Invalid, "this type of ndarray cannot have the shape {shape:?}"))
    }
}
