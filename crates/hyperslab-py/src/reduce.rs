//! Reducing, here or as tasks for a cluster.

use std::path::PathBuf;

use hyperslab::ReduceOptions;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use crate::call::engine;
use crate::convert::Chosen;
use crate::dataset::Dataset;

/// The steps of a reduction and their options, as a dictionary.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Steps {
    steps: Vec<String>,
    regions_file: Option<PathBuf>,
    regions_text: Option<PyBackedBytes>,
    weights: Option<String>,
    baseline: Option<(Option<String>, Option<String>)>,
    min_valid: Option<f64>,
}

impl Steps {
    pub fn options(self) -> ReduceOptions {
        let mut options = ReduceOptions::new(self.steps);
        if let Some((from, to)) = self.baseline {
            options = options.baseline(from.as_deref(), to.as_deref());
        }
        if let Some(regions) = self.regions_file {
            options = options.regions(regions);
        }
        if let Some(regions_geojson) = self.regions_text {
            options = options.regions_geojson(regions_geojson);
        }
        if let Some(weights) = self.weights {
            options = options.weights(weights);
        }
        match self.min_valid {
            Some(min_valid) => options.min_valid(min_valid),
            None => options,
        }
    }
}

fn options(chosen: Chosen<'_>, steps: Steps) -> PyResult<ReduceOptions> {
    let options = steps.options().select(chosen.query()?);
    let options = chosen.arrays.into_iter().fold(options, ReduceOptions::arrays);
    Ok(match chosen.max_memory {
        Some(max_memory) => options.max_memory(max_memory),
        None => options,
    })
}

/// The plan's notes are given before any values are read.
#[pyfunction]
pub fn reduce(py: Python<'_>, source: &Dataset, chosen: Chosen<'_>, steps: Steps) -> PyResult<Dataset> {
    let options = options(chosen, steps)?;
    let reduction = engine(py, || options.start(&source.0))?;
    engine(py, move || reduction.run(|_, _| ())).map(Dataset)
}

#[pyclass(frozen, module = "hyperslab._native")]
pub struct ReductionTasks(hyperslab::ReductionTasks);

#[pymethods]
impl ReductionTasks {
    #[new]
    fn new(py: Python<'_>, source: &Dataset, chosen: Chosen<'_>, steps: Steps) -> PyResult<Self> {
        let options = options(chosen, steps)?;
        engine(py, || Ok(Self(options.start(&source.0)?.tasks())))
    }

    #[getter]
    fn counts(&self) -> Vec<u64> {
        self.0.counts()
    }

    #[getter]
    fn fingerprint(&self) -> u32 {
        self.0.fingerprint()
    }

    fn run(&self, py: Python<'_>, stage: usize, task: u64) -> PyResult<Vec<u8>> {
        engine(py, || self.0.run(stage, task))
    }

    fn accept(&self, py: Python<'_>, stage: usize, task: u64, given: PyBackedBytes) -> PyResult<()> {
        engine(py, || self.0.accept(stage, task, &given))
    }

    fn finish(&self, py: Python<'_>) -> PyResult<Dataset> {
        engine(py, || self.0.finish()).map(Dataset)
    }
}
