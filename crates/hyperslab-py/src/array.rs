//! Arrays: what they are like, reading and writing.

use hyperslab::{Index, Selection, Values};
use numpy::PyArrayDescr;
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyDict, PyTuple};

use crate::attributes::{Attributes, Owner};
use crate::call::engine;
use crate::error::{OrRaise, about, subject};
use crate::group::{LinkParts, link_parts};
use crate::inputs::{self, NumpyArray};
use crate::key::{self, BlockArguments, Key};
use crate::stream::{Blocks, Out};
use crate::{dtype, results};

type Object<'py> = Bound<'py, PyAny>;
type Tuple<'py> = Bound<'py, PyTuple>;

#[derive(Clone, PartialEq, Eq, Hash)]
#[pyclass(frozen, eq, hash, module = "hyperslab._native")]
pub struct Array(pub hyperslab::Array);

impl Array {
    /// Names this array in the failure of a conversion.
    pub fn naming<T>(&self, py: Python<'_>, converted: PyResult<T>) -> PyResult<T> {
        converted.map_err(|error| about(py, error, self.subject()))
    }

    /// The result of reading `key`: a scalar where numpy would give one.
    pub fn result<'py>(&self, py: Python<'py>, key: &Key, values: Values) -> PyResult<Object<'py>> {
        let convert = if key.has_ellipsis { results::to_array } else { results::to_array_or_scalar };
        self.naming(py, convert(py, values))
    }

    fn read_array<'py>(&self, py: Python<'py>, selection: PyResult<Selection>) -> PyResult<Object<'py>> {
        let selection = self.naming(py, selection)?;
        self.naming(py, results::to_array(py, engine(py, || self.0.read_values(&selection))?))
    }

    fn write_array(&self, selection: PyResult<Selection>, values: &NumpyArray<'_>) -> PyResult<()> {
        let py = values.py();
        let (selection, values) = (self.naming(py, selection)?, self.naming(py, inputs::lend(values))?);
        engine(py, || self.0.write_values(&selection, &values))
    }

    fn block(&self, py: Python<'_>, arguments: BlockArguments<'_>) -> PyResult<hyperslab::Block> {
        key::block(arguments, py.detach(|| self.0.shape()).len())
    }
}

/// Each part is a slice, or the positions of the points on its axis.
pub fn points(parts: &[Object<'_>]) -> PyResult<Selection> {
    let index = |part: &Object<'_>| match part.cast() {
        Ok(positions) => key::positions(positions).map(Index::Points),
        Err(_) => key::index(part),
    };
    parts.iter().map(index).collect::<PyResult<Vec<_>>>().map(Selection::new)
}

#[pymethods]
impl Array {
    fn unified(&self, py: Python<'_>) -> PyResult<Option<Self>> {
        Ok(engine(py, || self.0.unified())?.map(Self))
    }

    #[getter]
    fn path(&self) -> &str {
        self.0.path()
    }

    #[getter]
    pub fn subject(&self) -> String {
        subject(self.0.source_name(), self.0.path())
    }

    #[getter]
    fn shape<'py>(&self, py: Python<'py>) -> PyResult<Tuple<'py>> {
        PyTuple::new(py, py.detach(|| self.0.shape()))
    }

    #[getter]
    fn dtype<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArrayDescr>> {
        self.naming(py, dtype::to_numpy(py, &py.detach(|| self.0.dtype())))
    }

    #[getter]
    fn dims<'py>(&self, py: Python<'py>) -> PyResult<Tuple<'py>> {
        PyTuple::new(py, engine(py, || self.0.dims())?)
    }

    #[getter]
    fn max_shape<'py>(&self, py: Python<'py>) -> PyResult<Tuple<'py>> {
        PyTuple::new(py, py.detach(|| self.0.max_shape()))
    }

    #[getter]
    fn chunks<'py>(&self, py: Python<'py>) -> PyResult<Option<Tuple<'py>>> {
        py.detach(|| self.0.chunks()).map(|shape| PyTuple::new(py, shape)).transpose()
    }

    #[getter]
    fn shards<'py>(&self, py: Python<'py>) -> PyResult<Option<Tuple<'py>>> {
        py.detach(|| self.0.shards()).map(|shape| PyTuple::new(py, shape)).transpose()
    }

    #[getter]
    fn separator(&self, py: Python<'_>) -> Option<char> {
        py.detach(|| self.0.separator())
    }

    #[getter]
    fn filters<'py>(&self, py: Python<'py>) -> PyResult<Tuple<'py>> {
        PyTuple::new(py, py.detach(|| self.0.filters()))
    }

    #[getter]
    fn fill_value<'py>(&self, py: Python<'py>) -> PyResult<Option<Object<'py>>> {
        let fill = py.detach(|| self.0.fill_value());
        self.naming(py, fill.map(|fill| results::to_array_or_scalar(py, fill)).transpose())
    }

    fn attributes(&self) -> Attributes {
        Attributes::of(Owner::Array(self.0.clone()))
    }

    #[pyo3(signature = (key, outer = false, /))]
    fn read<'py>(&self, key: &Object<'py>, outer: bool) -> PyResult<Object<'py>> {
        let py = key.py();
        let key = self.naming(py, Key::parse(key, outer))?;
        self.result(py, &key, engine(py, || self.0.read_values(&key.selection))?)
    }

    fn read_section<'py>(&self, py: Python<'py>, text: &str) -> PyResult<Object<'py>> {
        self.read_array(py, Selection::section(text).or_raise(py))
    }

    fn read_block<'py>(&self, py: Python<'py>, arguments: BlockArguments<'py>) -> PyResult<Object<'py>> {
        self.read_array(py, self.block(py, arguments).map(Selection::block))
    }

    fn read_points<'py>(&self, py: Python<'py>, parts: Vec<Object<'py>>) -> PyResult<Object<'py>> {
        self.read_array(py, points(&parts))
    }

    fn read_into(&self, out: &Object<'_>, key: &Object<'_>) -> PyResult<()> {
        let py = key.py();
        let selection = self.naming(py, Key::parse(key, false))?.selection;
        let out = Out::new(out, self, &selection, self.dtype(py)?)?;
        if Out::takes_bytes(&py.detach(|| self.0.dtype()), None) {
            return out.fill(|bytes| self.0.read_bytes_into(&selection, bytes));
        }
        out.assign(self, &self.read_array(py, Ok(selection))?)
    }

    fn blocks(&self, key: &Object<'_>, max_memory: &str) -> PyResult<Blocks> {
        let py = key.py();
        let selection = self.naming(py, Key::parse(key, false))?.selection;
        let stream = engine(py, || self.0.blocks(&selection, max_memory))?;
        Ok(Blocks { array: self.clone(), stream, calendar: None })
    }

    fn explain<'py>(&self, key: &Object<'py>) -> PyResult<Bound<'py, PyDict>> {
        let py = key.py();
        let key = self.naming(py, Key::parse(key, true))?;
        let plan = engine(py, || self.0.explain(&key.selection))?;
        [
            ("chunks", plan.chunks()),
            ("runs", plan.runs()),
            ("bytes", plan.bytes()),
            ("requests", plan.requests()),
            ("requested_bytes", plan.requested_bytes()),
        ]
        .into_py_dict(py)
    }

    #[pyo3(signature = (key, values, outer = false, /))]
    fn write(&self, key: &Object<'_>, values: &NumpyArray<'_>, outer: bool) -> PyResult<()> {
        self.write_array(Key::parse(key, outer).map(|key| key.selection), values)
    }

    fn write_points(&self, parts: Vec<Object<'_>>, values: &NumpyArray<'_>) -> PyResult<()> {
        self.write_array(points(&parts), values)
    }

    fn write_block(&self, arguments: BlockArguments<'_>, values: &NumpyArray<'_>) -> PyResult<()> {
        let py = values.py();
        let block = self.naming(py, self.block(py, arguments))?;
        let values = self.naming(py, inputs::lend(values))?;
        engine(py, || self.0.write_block(&block, &values))
    }

    fn fields<'py>(&self, names: Vec<String>, key: &Object<'py>) -> PyResult<Object<'py>> {
        let (py, names) = (key.py(), Vec::from_iter(names.iter().map(String::as_str)));
        let key = self.naming(py, Key::parse(key, false))?;
        self.result(py, &key, engine(py, || self.0.fields(&names, &key.selection))?)
    }

    fn holds_references(&self, py: Python<'_>) -> PyResult<bool> {
        engine(py, || self.0.holds_references())
    }

    fn sources(&self, py: Python<'_>) -> PyResult<Vec<LinkParts>> {
        Ok(engine(py, || self.0.sources())?.iter().map(link_parts).collect())
    }

    fn missing_marker<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        self.naming(py, results::to_array_or_scalar(py, engine(py, || self.0.missing_marker())?))
    }

    fn refresh(&self, py: Python<'_>) -> PyResult<()> {
        engine(py, || self.0.refresh())
    }

    fn resize(&self, shape: &Object<'_>, shrink: bool) -> PyResult<()> {
        let py = shape.py();
        let shape = self.naming(py, key::lengths("shape", shape))?;
        engine(py, || if shrink { self.0.shrink(&shape) } else { self.0.resize(&shape) })
    }
}
