//! numpy arrays and other buffers as the engine's values. Contiguous memory is lent, not copied.

use std::borrow::Cow;

use hyperslab::{DataType, ErrorKind, Values};
use numpy::npyffi::_PyArray_GET_ITEM_DATA;
use numpy::{PyArrayDescr, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyString};

use crate::error::{OrRaise, exception};
use crate::{dtype, results};

pub type NumpyArray<'py> = Bound<'py, PyUntypedArray>;

/// The memory of a numpy array in C order.
struct Lent {
    _array: Py<PyUntypedArray>,
    address: usize,
    len: usize,
}

impl AsRef<[u8]> for Lent {
    fn as_ref(&self) -> &[u8] {
        // SAFETY: these are the array's elements, at an address that is never null, and numpy does not
        // move them while we hold a reference. As with numpy's own functions that release the GIL, it
        // is for the caller not to change them from another thread meanwhile.
        unsafe { std::slice::from_raw_parts(std::ptr::with_exposed_provenance(self.address), self.len) }
    }
}

/// The values of `array`, for a call that does not keep them.
pub fn lend(array: &NumpyArray<'_>) -> PyResult<Values> {
    from_array(array, false)
}

/// A copy of the values of `array`, which later changes to it do not reach.
pub fn copy(array: &NumpyArray<'_>) -> PyResult<Values> {
    from_array(array, true)
}

fn from_array(array: &NumpyArray<'_>, copy: bool) -> PyResult<Values> {
    let py = array.py();
    let shape: Vec<u64> = array.shape().iter().map(|&length| length as u64).collect();
    let ours = dtype::from_numpy(&array.dtype())?;
    match ours {
        DataType::String | DataType::Bytes => return from_texts(array, &shape),
        DataType::Sequence(item) => {
            let sequences = items(array)?.into_iter().map(|sequence| lend(&sequence.cast_into()?));
            let sequences = sequences.collect::<PyResult<Vec<_>>>()?;
            return Values::from_sequences((*item).clone(), &shape, sequences).or_raise(py);
        }
        DataType::Compound(ref fields) if ours.is_variable() => {
            let column = |name: &str| Ok((name.to_owned(), lend(&array.get_item(name)?.cast_into()?)?));
            let columns = fields.iter().map(|field| column(field.name())).collect::<PyResult<Vec<_>>>()?;
            return Values::from_fields(&shape, columns).or_raise(py);
        }
        _ => {}
    }
    // numpy copies only to change the byte order, the padding or the order of the elements.
    let plain = array.call_method1("astype", (dtype::to_numpy(py, &ours)?, "C", "unsafe", false, copy))?;
    let plain: NumpyArray<'_> = plain.cast_into()?;
    // SAFETY: `plain` is a live numpy array.
    let address = unsafe { (*_PyArray_GET_ITEM_DATA(plain.as_array_ptr())).data }.expose_provenance();
    let lent = Lent { len: plain.len() * ours.size(), address, _array: plain.unbind() };
    Values::from_bytes(ours, &shape, lent).or_raise(py)
}

fn items<'py>(array: &NumpyArray<'py>) -> PyResult<Vec<Bound<'py, PyAny>>> {
    array.call_method0("ravel")?.call_method0("tolist")?.extract()
}

fn from_texts(array: &NumpyArray<'_>, shape: &[u64]) -> PyResult<Values> {
    let items = items(array)?;
    let texts = items.iter().map(text_bytes).collect::<PyResult<Vec<_>>>()?;
    Values::from_strings(shape, texts).or_raise(array.py())
}

fn text_bytes<'a>(item: &'a Bound<'_, PyAny>) -> PyResult<Cow<'a, [u8]>> {
    if let Ok(bytes) = item.cast::<PyBytes>() {
        return Ok(bytes.as_bytes().into());
    }
    let encoded = item.cast::<PyString>().ok().and_then(|text| match text.to_str() {
        Ok(text) => Some(text.as_bytes().into()),
        Err(_) => {
            text.call_method1("encode", ("utf-8", "surrogateescape")).ok()?.extract().ok().map(Cow::Owned)
        }
    });
    encoded.ok_or_else(|| exception(item.py(), ErrorKind::Invalid, format!("the value {item:?} is not text")))
}

/// Gives `values` the type `target`, whose subarray axes, if it has any, are the last of theirs.
pub fn as_elements_of(py: Python<'_>, values: Values, target: &DataType) -> PyResult<Values> {
    let mut inner = Vec::new();
    let mut base = target;
    while let DataType::Array(element, shape) = base {
        inner.extend_from_slice(shape);
        base = element;
    }
    if inner.is_empty() {
        return Ok(values);
    }
    let Some(outer) = values.shape().strip_suffix(&inner[..]) else {
        let cause = format!("values of shape {:?} do not end in the axes of {target}", values.shape());
        return Err(exception(py, ErrorKind::Invalid, cause));
    };
    let elements = values.cast(base).or_raise(py)?.bytes().to_vec();
    Values::from_bytes(target.clone(), outer, elements).or_raise(py)
}

/// `array` as another type. A value that does not fit is an error.
#[pyfunction]
pub fn cast<'py>(array: &NumpyArray<'py>, to: &Bound<'py, PyArrayDescr>) -> PyResult<Bound<'py, PyAny>> {
    let py = array.py();
    results::to_array(py, lend(array)?.cast(&dtype::from_numpy(to)?).or_raise(py)?)
}
