//! Types in both directions. They look as they do through h5py, netCDF4 and zarr-python.

use hyperslab::{DataType, ErrorKind, Field};
use numpy::{PyArrayDescr, PyArrayDescrMethods, dtype};
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyBytes, PyString};

use crate::error::{OrRaise, exception};

type Descr<'py> = Bound<'py, PyArrayDescr>;

/// numpy's type for elements of type `ours`.
pub fn to_numpy<'py>(py: Python<'py>, ours: &DataType) -> PyResult<Descr<'py>> {
    describe(py, ours).map_err(|error| {
        exception(py, ErrorKind::Unsupported, format!("numpy has no type for {ours}: {}", error.value(py)))
    })
}

fn describe<'py>(py: Python<'py>, ours: &DataType) -> PyResult<Descr<'py>> {
    let objects = |class: Bound<'py, PyAny>| with_metadata(dtype::<Py<PyAny>>(py), "vlen", class);
    Ok(match ours {
        DataType::Bool => dtype::<bool>(py),
        DataType::Int8 => dtype::<i8>(py),
        DataType::Int16 => dtype::<i16>(py),
        DataType::Int32 => dtype::<i32>(py),
        DataType::Int64 => dtype::<i64>(py),
        DataType::UInt8 => dtype::<u8>(py),
        DataType::UInt16 => dtype::<u16>(py),
        DataType::UInt32 => dtype::<u32>(py),
        DataType::UInt64 => dtype::<u64>(py),
        DataType::Float32 => dtype::<f32>(py),
        DataType::Float64 => dtype::<f64>(py),
        DataType::String => objects(py.get_type::<PyString>().into_any())?,
        DataType::Bytes => objects(py.get_type::<PyBytes>().into_any())?,
        DataType::Sequence(base) => objects(describe(py, base)?.into_any())?,
        DataType::Enum(base, members) => {
            with_metadata(describe(py, base)?, "enum", members.iter().into_py_dict(py)?.into_any())?
        }
        DataType::Array(base, shape) => PyArrayDescr::new(py, (describe(py, base)?, shape.to_vec()))?,
        DataType::Compound(fields) => {
            let names: Vec<_> = fields.iter().map(Field::name).collect();
            let formats = fields.iter().map(|field| describe(py, field.dtype()));
            let formats = formats.collect::<PyResult<Vec<_>>>()?;
            let layout = [("names", names.into_pyobject(py)?), ("formats", formats.into_pyobject(py)?)];
            PyArrayDescr::new(py, layout.into_py_dict(py)?)?
        }
        named => PyArrayDescr::new(py, named.to_string())?,
    })
}

/// h5py marks enumerations and variable-length types in this way.
fn with_metadata<'py>(base: Descr<'py>, key: &str, value: Bound<'py, PyAny>) -> PyResult<Descr<'py>> {
    let py = base.py();
    let options = [("metadata", [(key, value)].into_py_dict(py)?)].into_py_dict(py)?;
    Ok(py.get_type::<PyArrayDescr>().call((base,), Some(&options))?.cast_into()?)
}

/// Our type for numpy's, whatever its byte order and padding. Text without a length has any length.
pub fn from_numpy(theirs: &Descr<'_>) -> PyResult<DataType> {
    if theirs.has_subarray() {
        let shape = theirs.shape().into_iter().map(|length| length as u64).collect();
        return Ok(DataType::Array(from_numpy(&theirs.base())?.into(), shape));
    }
    if let Some(names) = theirs.names() {
        let field = |name: &String| Ok(Field::new(name, from_numpy(&theirs.get_field(name)?.0)?));
        return Ok(DataType::Compound(names.iter().map(field).collect::<PyResult<_>>()?));
    }
    let plain = match (theirs.kind(), theirs.itemsize()) {
        (b'b', _) => DataType::Bool,
        (b'i', 1) => DataType::Int8,
        (b'i', 2) => DataType::Int16,
        (b'i', 4) => DataType::Int32,
        (b'i', 8) => DataType::Int64,
        (b'u', 1) => DataType::UInt8,
        (b'u', 2) => DataType::UInt16,
        (b'u', 4) => DataType::UInt32,
        (b'u', 8) => DataType::UInt64,
        (b'f', 2) => DataType::Float16,
        (b'f', 4) => DataType::Float32,
        (b'f', 8) => DataType::Float64,
        (b'c', 8) => DataType::Complex64,
        (b'c', 16) => DataType::Complex128,
        (b'U', 0) | (b'T', _) => DataType::String,
        (b'S', 0) => DataType::Bytes,
        (b'S', size) => DataType::FixedBytes(size),
        (b'U', size) => DataType::FixedUnicode(size / 4),
        (b'V', size) => DataType::Opaque(size),
        (b'M', _) => DataType::DateTime(time_unit(theirs)?),
        (b'm', _) => DataType::TimeDelta(time_unit(theirs)?),
        (b'O', _) => variable_type(theirs)?,
        _ => {
            let cause = format!("values of type {theirs} cannot be stored");
            return Err(exception(theirs.py(), ErrorKind::Unsupported, cause));
        }
    };
    match metadata(theirs, "enum")?.filter(|_| plain.is_integer()) {
        Some(members) => {
            let members = members.call_method0("items")?.try_iter()?.map(|member| member?.extract());
            Ok(DataType::Enum(plain.into(), members.collect::<PyResult<_>>()?))
        }
        None => Ok(plain),
    }
}

fn variable_type(theirs: &Descr<'_>) -> PyResult<DataType> {
    let py = theirs.py();
    Ok(match metadata(theirs, "vlen")? {
        Some(class) if class.is(py.get_type::<PyBytes>()) => DataType::Bytes,
        Some(base) if !base.is(py.get_type::<PyString>()) => {
            DataType::Sequence(from_numpy(&PyArrayDescr::new(py, base)?)?.into())
        }
        _ => DataType::String,
    })
}

fn metadata<'py>(theirs: &Descr<'py>, key: &str) -> PyResult<Option<Bound<'py, PyAny>>> {
    let all = theirs.getattr(pyo3::intern!(theirs.py(), "metadata"))?;
    Ok(if all.is_none() { None } else { all.get_item(key).ok() })
}

fn time_unit(theirs: &Descr<'_>) -> PyResult<hyperslab::TimeUnit> {
    let py = theirs.py();
    let (code, multiple): (String, u32) =
        py.import("numpy")?.call_method1("datetime_data", (theirs,))?.extract()?;
    format!("{multiple}{code}").parse().or_raise(py)
}
