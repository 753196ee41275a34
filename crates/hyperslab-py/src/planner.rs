//! The planner on its own: lazy iterators of plain tuples.

use hyperslab::{ChunkProjection, Index};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PySlice, PyTuple};

use crate::error::OrRaise;
use crate::key::{Key, lengths};

type Tuple<'py> = Bound<'py, PyTuple>;

#[pyclass(module = "hyperslab._native")]
pub struct Projections(Box<dyn Iterator<Item = ChunkProjection> + Send + Sync>);

#[pymethods]
impl Projections {
    fn __iter__(this: PyRef<'_, Self>) -> PyRef<'_, Self> {
        this
    }

    fn __next__<'py>(
        &mut self,
        py: Python<'py>,
    ) -> PyResult<Option<(Tuple<'py>, Tuple<'py>, Tuple<'py>, bool)>> {
        let Some(chunk) = self.0.next() else { return Ok(None) };
        let coords = PyTuple::new(py, chunk.coords())?;
        Ok(Some((coords, to_key(py, chunk.in_chunk())?, to_key(py, chunk.in_result())?, chunk.is_whole())))
    }
}

fn to_key<'py>(py: Python<'py>, indices: &[Index]) -> PyResult<Tuple<'py>> {
    let item = |index: &Index| match *index {
        Index::At(position) => position.into_bound_py_any(py),
        Index::Slice { start, stop, step } => py.get_type::<PySlice>().call1((start, stop, step)),
        _ => unreachable!("a projection holds integers and slices"),
    };
    PyTuple::new(py, indices.iter().map(item).collect::<PyResult<Vec<_>>>()?)
}

#[pyfunction]
pub fn project(
    shape: &Bound<'_, PyAny>,
    chunks: &Bound<'_, PyAny>,
    key: &Bound<'_, PyAny>,
) -> PyResult<Projections> {
    let (shape, chunks) = (lengths("shape", shape)?, lengths("chunks", chunks)?);
    let projections = hyperslab::project(&shape, &chunks, &Key::parse(key, false)?.selection);
    Ok(Projections(Box::new(projections.or_raise(key.py())?)))
}

#[pyclass(module = "hyperslab._native")]
pub struct Runs(Box<dyn Iterator<Item = (u64, u64, u64)> + Send + Sync>);

#[pymethods]
impl Runs {
    fn __iter__(this: PyRef<'_, Self>) -> PyRef<'_, Self> {
        this
    }

    fn __next__(&mut self) -> Option<(u64, u64, u64)> {
        self.0.next()
    }
}

#[pyfunction]
pub fn runs(shape: &Bound<'_, PyAny>, key: &Bound<'_, PyAny>) -> PyResult<Runs> {
    let runs = hyperslab::runs(&lengths("shape", shape)?, &Key::parse(key, false)?.selection);
    Ok(Runs(Box::new(runs.or_raise(key.py())?)))
}
