//! Decoded values, and selection by coordinate.

use hyperslab::{Calendar, DataType, Index, Query, Selection, Values};
use numpy::PyArrayDescr;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PySlice};

use crate::array::{Array, points};
use crate::call::engine;
use crate::inputs::{self, NumpyArray};
use crate::key::Key;
use crate::stream::{Blocks, Out};
use crate::{dtype, results};

type Object<'py> = Bound<'py, PyAny>;

#[pyclass(frozen, module = "hyperslab._native")]
pub struct Decoded {
    array: Array,
    decoded: hyperslab::Decoded,
}

impl Decoded {
    fn read_array<'py>(&self, py: Python<'py>, selection: &Selection) -> PyResult<Object<'py>> {
        let values = engine(py, || self.decoded.read_values(selection))?;
        self.array.naming(py, to_array(py, values, self.decoded.calendar()))
    }
}

/// Dates that numpy would take for others become cftime's.
pub fn to_array(py: Python<'_>, values: Values, calendar: Option<Calendar>) -> PyResult<Object<'_>> {
    match calendar.filter(|calendar| !calendar.matches_numpy(&values)) {
        Some(calendar) => cftime_dates(py, &values, calendar),
        None => results::to_array(py, values),
    }
}

#[pymethods]
impl Decoded {
    #[new]
    fn new(py: Python<'_>, array: &Array) -> PyResult<Self> {
        Ok(Self { decoded: engine(py, || array.0.decoded())?, array: Array(array.0.clone()) })
    }

    #[getter]
    fn dtype<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArrayDescr>> {
        match (self.decoded.dtype(), self.decoded.calendar()) {
            (DataType::TimeDelta(_), Some(_)) => Ok(PyArrayDescr::object(py)),
            (dtype, _) => self.array.naming(py, dtype::to_numpy(py, &dtype)),
        }
    }

    #[getter]
    fn packing(&self) -> Option<String> {
        self.decoded.packing().map(|rule| rule.to_string())
    }

    #[pyo3(signature = (key, outer = false, /))]
    fn read<'py>(&self, key: &Object<'py>, outer: bool) -> PyResult<Object<'py>> {
        let py = key.py();
        let key = self.array.naming(py, Key::parse(key, outer))?;
        let values = self.read_array(py, &key.selection)?;
        let is_scalar = !key.has_ellipsis && values.getattr("ndim")?.eq(0)?;
        if is_scalar { values.get_item(()) } else { Ok(values) }
    }

    #[getter]
    fn calendar(&self) -> Option<String> {
        self.decoded.calendar().map(|calendar| calendar.to_string())
    }

    fn write(&self, key: &Object<'_>, values: &NumpyArray<'_>, outer: bool) -> PyResult<()> {
        let py = key.py();
        let key = self.array.naming(py, Key::parse(key, outer))?;
        let values = self.array.naming(py, inputs::lend(values))?;
        engine(py, || self.decoded.write_values(&key.selection, &values))
    }

    fn read_points<'py>(&self, py: Python<'py>, parts: Vec<Object<'py>>) -> PyResult<Object<'py>> {
        self.read_array(py, &self.array.naming(py, points(&parts))?)
    }

    fn read_into(&self, out: &Object<'_>, key: &Object<'_>) -> PyResult<()> {
        let py = key.py();
        let selection = self.array.naming(py, Key::parse(key, false))?.selection;
        let out = Out::new(out, &self.array, &selection, self.dtype(py)?)?;
        if Out::takes_bytes(&self.decoded.dtype(), self.decoded.calendar()) {
            return out.fill(|bytes| self.decoded.read_bytes_into(&selection, bytes));
        }
        out.assign(&self.array, &self.read_array(py, &selection)?)
    }

    fn blocks(&self, key: &Object<'_>, max_memory: &str) -> PyResult<Blocks> {
        let py = key.py();
        let selection = self.array.naming(py, Key::parse(key, false))?.selection;
        let stream = engine(py, || self.decoded.blocks(&selection, max_memory))?;
        Ok(Blocks { array: self.array.clone(), stream, calendar: self.decoded.calendar() })
    }
}

fn cftime_dates<'py>(py: Python<'py>, times: &Values, calendar: Calendar) -> PyResult<Object<'py>> {
    let date = |&count: &i64| {
        let (DataType::DateTime(unit) | DataType::TimeDelta(unit)) = times.dtype() else { return None };
        let date = calendar.date(count, *unit)?;
        let ((year, month, day), (hour, minute, second, nanosecond)) = (date.day(), date.time());
        Some((year, month, day, hour, minute, second, nanosecond / 1_000))
    };
    let dates: Vec<_> = times.as_slice().unwrap_or_default().iter().map(date).collect();
    py.import("hyperslab._dates")?.call_method1("to_cftime", (dates, times.shape(), calendar.to_string()))
}

/// What is wanted of one coordinate.
#[derive(FromPyObject)]
pub enum Wanted {
    One(String),
    Range(Option<String>, Option<String>),
    Each(Vec<String>),
}

pub fn query(terms: &[(String, Wanted)]) -> Query {
    terms.iter().fold(Query::new(), |query, (name, wanted)| match wanted {
        Wanted::One(value) => query.at(name, value),
        Wanted::Range(from, to) => query.range(name, from.as_deref(), to.as_deref()),
        Wanted::Each(values) => query.each(name, values),
    })
}

#[pyclass(frozen, module = "hyperslab._native")]
pub struct Coordinates(hyperslab::Coordinates);

#[pymethods]
impl Coordinates {
    #[new]
    fn new(py: Python<'_>, array: &Array) -> PyResult<Self> {
        engine(py, || array.0.coordinates()).map(Self)
    }

    /// Each coordinate, with the axes that it runs along.
    fn arrays(&self) -> Vec<(Array, Vec<usize>)> {
        self.0.iter().map(|(array, axes)| (Array(array.clone()), axes.to_vec())).collect()
    }

    /// One index an axis, and `None` for an axis that is left whole.
    fn locate<'py>(
        &self,
        py: Python<'py>,
        terms: Vec<(String, Wanted)>,
    ) -> PyResult<Vec<Option<Object<'py>>>> {
        let query = query(&terms);
        let index = |index| match index {
            Index::At(position) => Some(position.into_bound_py_any(py)),
            Index::List(positions) => Some(positions.into_bound_py_any(py)),
            Index::Slice { start: Some(start), stop, .. } => {
                Some(py.get_type::<PySlice>().call1((start, stop)))
            }
            _ => None,
        };
        engine(py, || self.0.locate(&query))?.into_iter().map(|found| index(found).transpose()).collect()
    }
}

/// The numeric attributes of packing, as a reader who knows only CF needs them.
#[pyfunction]
pub fn cf_packing<'py>(py: Python<'py>, array: &Array) -> PyResult<Bound<'py, PyDict>> {
    let (attributes, packing) = (engine(py, || array.0.cf_attributes())?, PyDict::new(py));
    for name in ["scale_factor", "add_offset", "_FillValue", "missing_value"] {
        let values = attributes.get(name).ok().flatten().and_then(|attribute| attribute.values());
        if let Some(values) = values.filter(|values| values.dtype().is_float() || values.dtype().is_integer())
        {
            let numbers = results::to_array(py, values.clone())?.call_method0("squeeze")?;
            packing.set_item(name, numbers.get_item(())?)?;
        }
    }
    Ok(packing)
}
