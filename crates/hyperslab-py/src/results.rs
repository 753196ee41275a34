//! The engine's values as numpy arrays. Elements of fixed size are not copied.

use std::ptr;

use hyperslab::{DataType, ErrorKind, Values};
use numpy::npyffi::{NPY_ARRAY_WRITEABLE, NpyTypes, PY_ARRAY_API, get_type_object, npy_intp};
use numpy::{PyArray1, PyArrayDescrMethods};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyString, PyTuple};

use crate::dtype;
use crate::error::{OrRaise, exception};

/// The most axes that numpy allows.
const NUMPY_MAX_RANK: usize = 64;

/// Owns the memory of a numpy array, whose `base` it is.
#[pyclass(frozen, module = "hyperslab._native")]
struct Memory {
    _values: Values,
}

/// A writable array in C order. The axes of a subarray type come last.
pub fn to_array(py: Python<'_>, values: Values) -> PyResult<Bound<'_, PyAny>> {
    let values = values.flatten_array_type();
    let shape = numpy_shape(py, &values)?;
    match values.dtype() {
        DataType::Compound(_) if values.dtype().is_variable() => records(py, &values, &shape),
        variable if variable.is_variable() => objects(py, &values, &shape),
        _ => adopt(py, values, shape),
    }
}

/// As [`to_array`], but values without axes are a scalar, as numpy's own indexing gives them.
pub fn to_array_or_scalar(py: Python<'_>, values: Values) -> PyResult<Bound<'_, PyAny>> {
    let is_scalar = values.shape().is_empty();
    let array = to_array(py, values)?;
    if is_scalar { array.get_item(PyTuple::empty(py)) } else { Ok(array) }
}

/// Bytes that are not UTF-8 become lone surrogates, and so survive being written again.
pub fn to_text<'py>(py: Python<'py>, bytes: &[u8]) -> PyResult<Bound<'py, PyString>> {
    match str::from_utf8(bytes) {
        Ok(text) => Ok(PyString::new(py, text)),
        Err(_) => {
            PyString::from_encoded_object(&PyBytes::new(py, bytes), Some(c"utf-8"), Some(c"surrogateescape"))
        }
    }
}

/// numpy refuses a shape whose other lengths overflow, even where one length is zero.
fn numpy_shape(py: Python<'_>, values: &Values) -> PyResult<Vec<npy_intp>> {
    let shape = values.shape();
    let element = values.dtype().size().max(1) as u64;
    let span = shape.iter().try_fold(element, |span, &length| span.checked_mul(length.max(1)));
    if shape.len() > NUMPY_MAX_RANK || span.is_none_or(|span| npy_intp::try_from(span).is_err()) {
        return Err(exception(py, ErrorKind::Limit, format!("numpy cannot hold the shape {shape:?}")));
    }
    Ok(shape.iter().map(|&length| length as npy_intp).collect())
}

fn adopt(py: Python<'_>, mut values: Values, mut shape: Vec<npy_intp>) -> PyResult<Bound<'_, PyAny>> {
    let descr = dtype::to_numpy(py, values.dtype())?;
    if descr.itemsize() != values.dtype().size() || descr.has_object() {
        let cause = format!("numpy has no type for {}", values.dtype());
        return Err(exception(py, ErrorKind::Unsupported, cause));
    }
    let data = values.bytes_mut().or_raise(py)?.as_mut_ptr();
    let owner = Bound::new(py, Memory { _values: values })?;
    // SAFETY: `data` holds `shape` elements of `descr`, in C order and with no Python objects. It is on
    // the heap, and only `owner` has it, which never looks at it and which the array keeps alive.
    // Both calls take over the reference that they are given, even when they fail.
    unsafe {
        let array = PY_ARRAY_API.PyArray_NewFromDescr(
            py,
            get_type_object(py, NpyTypes::PyArray_Type),
            descr.into_dtype_ptr(),
            shape.len() as _,
            shape.as_mut_ptr(),
            ptr::null_mut(),
            data.cast(),
            NPY_ARRAY_WRITEABLE,
            ptr::null_mut(),
        );
        let array = Bound::from_owned_ptr_or_err(py, array)?;
        match PY_ARRAY_API.PyArray_SetBaseObject(py, array.as_ptr().cast(), owner.into_ptr()) {
            0 => Ok(array),
            _ => Err(PyErr::fetch(py)),
        }
    }
}

/// Strings, byte strings or sequences, as an array of objects.
fn objects<'py>(py: Python<'py>, values: &Values, shape: &[npy_intp]) -> PyResult<Bound<'py, PyAny>> {
    let item = |bytes| match values.dtype() {
        DataType::String => Ok(to_text(py, bytes)?.into_any().unbind()),
        _ => Ok(PyBytes::new(py, bytes).into_any().unbind()),
    };
    let sequence = |index| Ok(to_array(py, values.sequence(index).or_raise(py)?)?.unbind());
    let objects: PyResult<Vec<Py<PyAny>>> = match values.items() {
        Some(items) => items.map(item).collect(),
        None => (0..values.len()).map(sequence).collect(),
    };
    // numpy releases objects only from memory that it allocated itself, so they are copied there.
    PyArray1::from_vec(py, objects?)
        .call_method1("reshape", (shape,))?
        .call_method1("astype", (dtype::to_numpy(py, values.dtype())?,))
}

/// Compounds with fields of variable length.
fn records<'py>(py: Python<'py>, values: &Values, shape: &[npy_intp]) -> PyResult<Bound<'py, PyAny>> {
    let records = py.import("numpy")?.call_method1("zeros", (shape, dtype::to_numpy(py, values.dtype())?))?;
    if let DataType::Compound(fields) = values.dtype() {
        for field in fields.iter() {
            records.set_item(field.name(), to_array(py, values.field(field.name()).or_raise(py)?)?)?;
        }
    }
    Ok(records)
}
