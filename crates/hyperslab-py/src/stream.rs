//! Reads that make no array of their own: block by block, or into the caller's buffer.

use hyperslab::{BlockStream, Calendar, DataType, ErrorKind, Selection};
use numpy::npyffi::_PyArray_GET_ITEM_DATA;
use numpy::{PyArrayDescr, PyArrayDescrMethods, PyUntypedArrayMethods};
use pyo3::prelude::*;
use pyo3::types::{PySlice, PyTuple};

use crate::array::Array;
use crate::call::engine;
use crate::decoded::to_array;
use crate::error::{OrRaise, exception};
use crate::inputs::NumpyArray;

type Object<'py> = Bound<'py, PyAny>;

#[pyclass(module = "hyperslab._native")]
pub struct Blocks {
    pub array: Array,
    pub stream: BlockStream,
    pub calendar: Option<Calendar>,
}

#[pymethods]
impl Blocks {
    fn __iter__(this: PyRef<'_, Self>) -> PyRef<'_, Self> {
        this
    }

    fn __next__<'py>(&mut self, py: Python<'py>) -> PyResult<Option<(Bound<'py, PyTuple>, Object<'py>)>> {
        let stream = &mut self.stream;
        let Some((place, values)) = engine(py, || stream.next().transpose())? else { return Ok(None) };
        let slices = place.iter().map(|range| py.get_type::<PySlice>().call1((range.start, range.end)));
        let place = PyTuple::new(py, slices.collect::<PyResult<Vec<_>>>()?)?;
        Ok(Some((place, self.array.naming(py, to_array(py, values, self.calendar))?)))
    }
}

/// A numpy array that has been found to suit a result.
pub struct Out<'py>(NumpyArray<'py>);

impl<'py> Out<'py> {
    /// The axes of a subarray type come last, as in a result.
    pub fn new(
        out: &Object<'py>,
        array: &Array,
        selection: &Selection,
        descr: Bound<'py, PyArrayDescr>,
    ) -> PyResult<Self> {
        let py = out.py();
        let checked = || {
            let refusal = |cause: String| exception(py, ErrorKind::Invalid, cause);
            let mut shape = py.detach(|| selection.shape(&array.0.shape())).or_raise(py)?;
            shape.extend(descr.shape().into_iter().map(|length| length as u64));
            let out: NumpyArray<'py> =
                out.clone().cast_into().map_err(|_| refusal("out must be a numpy array".to_owned()))?;
            let (given, base) = (out.dtype(), descr.base());
            if !out.shape().iter().map(|&length| length as u64).eq(shape.iter().copied())
                || !given.is_equiv_to(&base)
            {
                return Err(refusal(format!(
                    "the result is {base} of shape {shape:?}, and out is {given} of shape {:?}",
                    out.shape()
                )));
            }
            if !out.is_c_contiguous() || !out.getattr("flags")?.getattr("writeable")?.is_truthy()? {
                return Err(refusal("out must be writable and C-contiguous".to_owned()));
            }
            Ok(Self(out))
        };
        array.naming(py, checked())
    }

    /// Whether the engine's elements of this type are numpy's too.
    pub fn takes_bytes(dtype: &DataType, calendar: Option<Calendar>) -> bool {
        !dtype.is_variable() && calendar.is_none()
    }

    /// Has `read` write the array's memory.
    pub fn fill(&self, read: impl FnOnce(&mut [u8]) -> hyperslab::Result<()> + Send) -> PyResult<()> {
        let len = self.0.len() * self.0.dtype().itemsize();
        // SAFETY: these are the elements of a writable array in C order, at an address that is never
        // null, and numpy does not move them while we hold a reference. As with numpy's own `out`, it is
        // for the caller not to use them from another thread meanwhile.
        let bytes = unsafe {
            std::slice::from_raw_parts_mut((*_PyArray_GET_ITEM_DATA(self.0.as_array_ptr())).data.cast(), len)
        };
        engine(self.0.py(), || read(bytes))
    }

    /// Copies a result that had to be made first. Dates before 1582 do not suit numpy's type.
    pub fn assign(&self, array: &Array, values: &Object<'py>) -> PyResult<()> {
        let py = values.py();
        if !values.getattr("dtype")?.eq(self.0.dtype())? {
            let cause = format!("some of its dates cannot be held as {}", self.0.dtype());
            return array.naming(py, Err(exception(py, ErrorKind::Invalid, cause)));
        }
        self.0.set_item(py.Ellipsis(), values)
    }
}
