//! Opening, creating and closing datasets.

use std::path::PathBuf;

use hyperslab::{CreateOptions, OpenOptions, StorageOptions};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use crate::call::engine;
use crate::error::{OrRaise, errors};
use crate::file_object::FileObject;
use crate::group::Group;

#[pyfunction]
pub fn is_pattern(source: PathBuf) -> bool {
    hyperslab::is_pattern(source)
}

/// How sources and targets are reached.
#[pyclass(frozen, module = "hyperslab._native")]
pub struct Options {
    pub open: OpenOptions,
    pub storage: StorageOptions,
}

#[pymethods]
impl Options {
    #[new]
    fn new(
        py: Python<'_>,
        storage: Vec<(String, String)>,
        trust: Vec<PathBuf>,
        packing: Vec<(Option<String>, String)>,
        version: Option<&str>,
        valid_range: bool,
        coordinates: Vec<(String, String)>,
    ) -> PyResult<Self> {
        let set = |options: StorageOptions, (name, value): &(String, String)| options.set(name, value);
        let storage = storage.iter().try_fold(StorageOptions::default(), set).or_raise(py)?;
        let mut open = trust.iter().fold(OpenOptions::new().storage(storage.clone()), OpenOptions::trust);
        if let Some(version) = version {
            open = open.version(version);
        }
        for (array, rule) in packing {
            let rule = rule.parse().or_raise(py)?;
            open = match array {
                Some(array) => open.packing_of(&array, rule),
                None => open.packing(rule),
            };
        }
        open = coordinates.iter().fold(open, |open, (name, array)| open.coordinate(name, array));
        Ok(Self { open: open.valid_range(valid_range), storage })
    }

    fn storage_without_secrets(&self) -> Vec<(&str, &str)> {
        self.storage.without_secrets().collect()
    }

    fn open(&self, py: Python<'_>, source: PathBuf, writable: bool) -> PyResult<Dataset> {
        errors(py)?;
        engine(py, || self.open.clone().writable(writable).open(source)).map(Dataset)
    }

    /// These options, with those that say how many files join.
    fn joining(
        &self,
        py: Python<'_>,
        along: Vec<String>,
        repeats: Option<&str>,
        exclude: Vec<String>,
    ) -> PyResult<Self> {
        let repeats = repeats.map(str::parse).transpose().or_raise(py)?.unwrap_or_default();
        let open = self.open.clone().along(along).repeats(repeats).exclude(exclude);
        Ok(Self { open, storage: self.storage.clone() })
    }

    fn open_many(&self, py: Python<'_>, sources: Vec<PathBuf>) -> PyResult<Dataset> {
        engine(py, || self.open.open_many(sources, None)).map(Dataset)
    }

    fn open_sources(&self, py: Python<'_>, sources: Vec<PathBuf>) -> PyResult<Dataset> {
        engine(py, || self.open.open_sources(sources)).map(Dataset)
    }

    fn index(&self, py: Python<'_>, sources: Vec<PathBuf>, target: PathBuf) -> PyResult<()> {
        engine(py, || self.open.index(sources, target))
    }

    fn open_live(&self, py: Python<'_>, source: PathBuf) -> PyResult<Dataset> {
        engine(py, || self.open.clone().live(true).open(source)).map(Dataset)
    }

    fn open_or_create(&self, py: Python<'_>, source: PathBuf) -> PyResult<Dataset> {
        errors(py)?;
        engine(py, || self.open.clone().or_create(true).open(source)).map(Dataset)
    }

    fn open_bytes(&self, py: Python<'_>, bytes: PyBackedBytes) -> PyResult<Dataset> {
        engine(py, || self.open.open_bytes(bytes)).map(Dataset)
    }

    fn open_file(&self, py: Python<'_>, name: &str, file: Py<PyAny>) -> PyResult<Dataset> {
        engine(py, || self.open.open_reader(name, FileObject(file))).map(Dataset)
    }

    fn create(
        &self,
        py: Python<'_>,
        target: PathBuf,
        format: Option<&str>,
        overwrite: bool,
        atomic: bool,
    ) -> PyResult<Dataset> {
        errors(py)?;
        let mut options =
            CreateOptions::new().storage(self.storage.clone()).overwrite(overwrite).atomic(atomic);
        if let Some(format) = format {
            options = options.format(format.parse().or_raise(py)?);
        }
        engine(py, || options.create(target)).map(Dataset)
    }
}

#[pyclass(frozen, module = "hyperslab._native")]
pub struct Dataset(pub hyperslab::Dataset);

#[pymethods]
impl Dataset {
    #[getter]
    fn format(&self) -> String {
        self.0.format().to_string()
    }

    #[getter]
    fn location(&self) -> Option<&str> {
        self.0.location()
    }

    #[getter]
    fn name(&self) -> &str {
        self.0.source_name()
    }

    #[getter]
    fn version(&self) -> Option<&str> {
        self.0.version()
    }

    #[getter]
    fn fingerprint(&self) -> Option<&str> {
        self.0.fingerprint()
    }

    #[getter]
    fn files(&self) -> &[String] {
        self.0.files()
    }

    #[getter]
    fn sources(&self) -> &[String] {
        self.0.sources()
    }

    #[getter]
    fn is_writable(&self) -> bool {
        self.0.is_writable()
    }

    fn root(&self) -> Group {
        Group(hyperslab::Group::clone(&self.0))
    }

    /// The JSON, and a message for each thing that it leaves out.
    fn references(&self, py: Python<'_>) -> PyResult<(String, Vec<String>)> {
        let mut omitted = Vec::new();
        let json = engine(py, || hyperslab::references(&self.0, |reason| omitted.push(reason.to_string())))?;
        Ok((json, omitted))
    }

    fn flush(&self, py: Python<'_>) -> PyResult<()> {
        engine(py, || self.0.flush())
    }

    fn close(&self, py: Python<'_>) -> PyResult<()> {
        engine(py, || self.0.close())
    }

    fn discard(&self, py: Python<'_>) -> PyResult<()> {
        engine(py, || self.0.discard())
    }
}
