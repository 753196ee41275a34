//! The result of a typed read.

use std::ops::Deref;

/// Numbers in C order, with their shape. It derefs to a slice of them.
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

    fn try_from(Slab { shape, values }: Slab<T>) -> crate::Result<Self> {
        let lengths: Vec<usize> =
            shape.iter().map(|&length| length.try_into().unwrap_or(usize::MAX)).collect();
        let array =
            ndarray::ArrayD::from_shape_vec(lengths, values).and_then(ndarray::Array::into_dimensionality);
        array.map_err(|_| error!(Invalid, "this type of ndarray cannot have the shape {shape:?}"))
    }
}
