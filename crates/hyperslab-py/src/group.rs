//! Groups: finding and adding members.

use hyperslab::{ArrayOptions, ErrorKind, Item, Link};
use numpy::PyArrayDescr;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;

use crate::array::Array;
use crate::attributes::{Attributes, Owner};
use crate::call::engine;
use crate::error::{OrRaise, about, exception, subject};
use crate::inputs::{self, NumpyArray};
use crate::{dtype, key};

#[pyclass(frozen, eq, hash, module = "hyperslab._native")]
#[derive(PartialEq, Eq, Hash)]
pub struct Group(pub hyperslab::Group);

#[pymethods]
impl Group {
    #[getter]
    fn path(&self) -> &str {
        self.0.path()
    }

    #[getter]
    fn subject(&self) -> String {
        subject(self.0.source_name(), self.0.path())
    }

    fn merged_groups(&self, py: Python<'_>) -> PyResult<Vec<String>> {
        Ok(engine(py, || self.0.merged_groups())?.iter().map(|group| group.path().to_owned()).collect())
    }

    fn grids_and_swaths(&self, py: Python<'_>) -> PyResult<Vec<String>> {
        Ok(engine(py, || self.0.grids_and_swaths())?.iter().map(|group| group.path().to_owned()).collect())
    }

    fn is_same(&self, other: &Self) -> bool {
        self.0 == other.0
    }

    fn attributes(&self) -> Attributes {
        Attributes::of(Owner::Group(self.0.clone()))
    }

    fn dimensions(&self, py: Python<'_>) -> PyResult<Vec<(String, u64, bool)>> {
        let dimensions = engine(py, || self.0.dimensions())?;
        Ok(dimensions.iter().map(|one| (one.name().to_owned(), one.length(), one.is_unlimited())).collect())
    }

    fn names(&self, py: Python<'_>) -> PyResult<Vec<String>> {
        engine(py, || self.0.names())
    }

    fn member_count(&self, py: Python<'_>) -> PyResult<usize> {
        engine(py, || self.0.member_count())
    }

    fn links(&self, py: Python<'_>) -> PyResult<Vec<(String, LinkParts)>> {
        Ok(engine(py, || self.0.links())?.into_iter().map(|(name, link)| (name, link_parts(&link))).collect())
    }

    fn link(&self, py: Python<'_>, path: &str, target: &str, hard: bool, file: Option<&str>) -> PyResult<()> {
        let link = match file {
            Some(file) => Link::external(file, target),
            None if hard => Link::hard(target),
            None => Link::soft(target),
        };
        engine(py, || self.0.link(path, &link))
    }

    fn refresh(&self, py: Python<'_>) -> PyResult<()> {
        engine(py, || self.0.refresh())
    }

    fn require_group(&self, py: Python<'_>, path: &str) -> PyResult<Self> {
        engine(py, || self.0.require_group(path)).map(Self)
    }

    fn contains(&self, py: Python<'_>, path: &str) -> PyResult<bool> {
        engine(py, || self.0.contains(path))
    }

    fn get(&self, py: Python<'_>, path: &str) -> PyResult<Py<PyAny>> {
        match engine(py, || self.0.get(path))? {
            Item::Array(array) => Array(array).into_py_any(py),
            Item::Group(group) => Self(group).into_py_any(py),
            other => Err(exception(py, ErrorKind::Unsupported, format!("{other:?} has no Python class"))),
        }
    }

    fn array(&self, py: Python<'_>, path: &str) -> PyResult<Array> {
        engine(py, || self.0.array(path)).map(Array)
    }

    fn group(&self, py: Python<'_>, path: &str) -> PyResult<Self> {
        engine(py, || self.0.group(path)).map(Self)
    }

    fn walk(&self) -> Walk {
        Walk(Box::new(self.0.walk()))
    }

    fn create_group(&self, py: Python<'_>, path: &str) -> PyResult<Self> {
        engine(py, || self.0.create_group(path)).map(Self)
    }

    fn delete(&self, py: Python<'_>, path: &str) -> PyResult<()> {
        engine(py, || self.0.delete(path))
    }

    fn r#move(&self, py: Python<'_>, source: &str, target: &str) -> PyResult<()> {
        engine(py, || self.0.r#move(source, target))
    }

    fn rename_dimension(&self, py: Python<'_>, old: &str, new: &str) -> PyResult<()> {
        engine(py, || self.0.rename_dimension(old, new))
    }

    fn create_dimension(&self, py: Python<'_>, name: &str, length: Option<u64>) -> PyResult<()> {
        engine(py, || self.0.create_dimension(name, length))
    }

    fn create_array(
        &self,
        path: &str,
        shape: &Bound<'_, PyAny>,
        dtype: &Bound<'_, PyArrayDescr>,
        layout: Layout<'_>,
        data: Option<NumpyArray<'_>>,
    ) -> PyResult<Array> {
        let py = shape.py();
        let convert = || {
            let dtype = dtype::from_numpy(dtype)?;
            let values = |data: &NumpyArray<'_>| {
                inputs::as_elements_of(py, inputs::lend(data)?, &dtype)?.cast(&dtype).or_raise(py)
            };
            let values = data.as_ref().map(values).transpose()?;
            Ok((key::lengths("shape", shape)?, layout.options(&dtype)?, values, dtype))
        };
        let (shape, options, values, dtype) =
            convert().map_err(|error| about(py, error, format!("{}: creating {path:?}", self.subject())))?;
        let create = || match &values {
            Some(values) => self.0.create_array_from(path, values, &options),
            None => self.0.create_array(path, &shape, dtype, &options),
        };
        engine(py, create).map(Array)
    }
}

/// The path of a link, and its file if it has one.
pub type LinkParts = (String, Option<String>);

pub fn link_parts(link: &Link) -> LinkParts {
    (link.path().to_owned(), link.file().map(str::to_owned))
}

/// The keyword arguments of `create_array`.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Layout<'py> {
    dims: Option<Vec<String>>,
    unlimited: Vec<String>,
    chunks: Option<Bound<'py, PyAny>>,
    shards: Option<Bound<'py, PyAny>>,
    separator: Option<char>,
    compression: Option<String>,
    shuffle: bool,
    references: bool,
    chunked: bool,
    fill_value: Option<NumpyArray<'py>>,
}

impl Layout<'_> {
    fn options(self, dtype: &hyperslab::DataType) -> PyResult<ArrayOptions> {
        let mut options = ArrayOptions::new()
            .unlimited(self.unlimited)
            .shuffle(self.shuffle)
            .references(self.references)
            .chunked(self.chunked);
        if let Some(dims) = self.dims {
            options = options.dims(dims);
        }
        if let Some(chunks) = self.chunks {
            options = options.chunks(&key::lengths("chunks", &chunks)?);
        }
        if let Some(shards) = self.shards {
            options = options.shards(&key::lengths("shards", &shards)?);
        }
        if let Some(separator) = self.separator {
            options = options.separator(separator);
        }
        if let Some(compression) = self.compression {
            options = options.compression(compression);
        }
        if let Some(fill) = self.fill_value {
            options = options.fill_value(inputs::as_elements_of(fill.py(), inputs::copy(&fill)?, dtype)?);
        }
        Ok(options)
    }
}

#[pyclass(module = "hyperslab._native")]
struct Walk(Box<dyn Iterator<Item = hyperslab::Result<hyperslab::Array>> + Send + Sync>);

#[pymethods]
impl Walk {
    fn __iter__(this: PyRef<'_, Self>) -> PyRef<'_, Self> {
        this
    }

    fn __next__(&mut self, py: Python<'_>) -> PyResult<Option<Array>> {
        Ok(engine(py, || self.0.next().transpose())?.map(Array))
    }
}
