//! Converting, here or as tasks for a cluster.

use std::path::PathBuf;
use std::sync::{PoisonError, RwLock};

use hyperslab::{ConvertOptions, ErrorKind};
use pyo3::prelude::*;

use crate::call::engine;
use crate::dataset::{Dataset, Options};
use crate::decoded::{Wanted, query};
use crate::error::{OrRaise, exception};
use crate::key::index;
use crate::reduce::Steps;

/// The arguments that converting and reducing share, as a dictionary.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Chosen<'py> {
    pub arrays: Option<Vec<String>>,
    isel: Vec<(String, Bound<'py, PyAny>)>,
    sel: Vec<(String, Wanted)>,
    bbox: Option<[f64; 4]>,
    pub max_memory: Option<String>,
}

impl Chosen<'_> {
    pub fn query(&self) -> PyResult<hyperslab::Query> {
        let mut query = query(&self.sel);
        for (name, positions) in &self.isel {
            query = query.index(name, index(positions)?);
        }
        if let Some([west, south, east, north]) = self.bbox {
            query = query.bbox(west, south, east, north);
        }
        Ok(query)
    }
}

/// The arguments of `convert`, as a dictionary.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Request<'py> {
    format: Option<String>,
    chosen: Chosen<'py>,
    steps: Option<Steps>,
    chunks: Vec<(String, i64)>,
    shards: Vec<(String, i64)>,
    compression: Option<String>,
    shuffle: Option<bool>,
    append: Option<String>,
    repeats: Option<String>,
    verify: bool,
    overwrite: bool,
}

impl Request<'_> {
    fn options(self, py: Python<'_>, access: &Options) -> PyResult<ConvertOptions> {
        let mut options = ConvertOptions::new()
            .select(self.chosen.query()?)
            .chunks(self.chunks)
            .shards(self.shards)
            .repeats(self.repeats.map(|rule| rule.parse()).transpose().or_raise(py)?.unwrap_or_default())
            .verify(self.verify)
            .overwrite(self.overwrite)
            .storage(access.storage.clone());
        let format = self.format.map(|name| name.parse()).transpose().or_raise(py)?;
        if let Some(format) = format {
            options = options.format(format);
        }
        if let Some(reduce) = self.steps.map(Steps::options) {
            options = options.reduce(reduce);
        }
        if let Some(arrays) = self.chosen.arrays {
            options = options.arrays(arrays);
        }
        if let Some(compression) = self.compression {
            options = options.compression(compression);
        }
        if let Some(shuffle) = self.shuffle {
            options = options.shuffle(shuffle);
        }
        if let Some(max_memory) = self.chosen.max_memory {
            options = options.max_memory(max_memory);
        }
        Ok(match self.append {
            Some(append) => options.append(append),
            None => options,
        })
    }
}

/// The plan's notes are given before any values move.
#[pyfunction]
pub fn convert(
    py: Python<'_>,
    source: &Dataset,
    target: PathBuf,
    access: &Options,
    request: Request<'_>,
) -> PyResult<()> {
    let options = request.options(py, access)?;
    let conversion = engine(py, || options.start(&source.0, target))?;
    engine(py, move || conversion.run(|_, _| ()))
}

/// Raises what the conversion would refuse, and leaves the target as it was.
#[pyfunction]
pub fn check_conversion(
    py: Python<'_>,
    source: &Dataset,
    target: PathBuf,
    access: &Options,
    request: Request<'_>,
) -> PyResult<()> {
    let options = request.options(py, access)?;
    engine(py, || hyperslab::with_notes(drop, || options.start(&source.0, target).map(drop)))
}

/// Empty once it has ended.
#[pyclass(frozen, module = "hyperslab._native")]
pub struct Tasks {
    tasks: RwLock<Option<hyperslab::Tasks>>,
    #[pyo3(get)]
    ticket: String,
    #[pyo3(get)]
    counts: Vec<u64>,
}

#[pymethods]
impl Tasks {
    #[new]
    fn new(
        py: Python<'_>,
        source: &Dataset,
        target: PathBuf,
        access: &Options,
        request: Request<'_>,
        ticket: Option<&str>,
    ) -> PyResult<Self> {
        let options = request.options(py, access)?;
        engine(py, || {
            let tasks = options.tasks(&source.0, &target, ticket)?;
            let (ticket, counts) = (tasks.ticket()?, tasks.counts());
            Ok(Self { tasks: RwLock::new(Some(tasks)), ticket, counts })
        })
    }

    fn run(&self, py: Python<'_>, stage: usize, task: u64) -> PyResult<()> {
        let run = || {
            let tasks = self.tasks.read().unwrap_or_else(PoisonError::into_inner);
            tasks.as_ref().map(|tasks| tasks.run(stage, task)).transpose()
        };
        engine(py, run)?.ok_or_else(|| exception(py, ErrorKind::Invalid, "the conversion has ended"))
    }

    /// Makes the target appear, or without `keep` removes what was written. Later calls do nothing.
    fn end(&self, py: Python<'_>, keep: bool) -> PyResult<()> {
        engine(py, || {
            let tasks = self.tasks.write().unwrap_or_else(PoisonError::into_inner).take();
            tasks.filter(|_| keep).map_or(Ok(()), hyperslab::Tasks::finish)
        })
    }
}
