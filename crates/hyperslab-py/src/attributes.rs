//! The attributes of a group or an array.

use std::sync::{Arc, OnceLock};

use hyperslab::{Attribute, ErrorKind};
use pyo3::prelude::*;
use pyo3::types::PyString;

use crate::call::engine;
use crate::error::{OrRaise, about, exception, subject};
use crate::{inputs, results};

pub enum Owner {
    Group(hyperslab::Group),
    Array(hyperslab::Array),
}

/// Calls a method that groups and arrays both have.
macro_rules! either {
    ($owner:expr, $($call:tt)+) => {
        match &$owner {
            Owner::Group(group) => group.$($call)+,
            Owner::Array(array) => array.$($call)+,
        }
    };
}

#[pyclass(frozen, module = "hyperslab._native")]
pub struct Attributes {
    owner: Owner,
    /// Only where the dataset cannot change.
    kept: OnceLock<Arc<hyperslab::Attributes>>,
}

impl Attributes {
    pub fn of(owner: Owner) -> Self {
        Self { owner, kept: OnceLock::new() }
    }

    fn load(&self, py: Python<'_>) -> PyResult<Arc<hyperslab::Attributes>> {
        if let Some(kept) = self.kept.get() {
            return Ok(kept.clone());
        }
        let loaded = Arc::new(engine(py, || either!(self.owner, attributes()))?);
        if !either!(self.owner, is_writable()) {
            _ = self.kept.set(loaded.clone());
        }
        Ok(loaded)
    }

    /// Where the dataset may change, reading them all for each would take quadratic time.
    fn find(&self, py: Python<'_>, name: &str) -> PyResult<Option<Attribute>> {
        if either!(self.owner, is_writable()) {
            return engine(py, || either!(self.owner, attribute(name)));
        }
        Ok(self.load(py)?.get(name).or_raise(py)?.cloned())
    }

    fn naming<T>(&self, py: Python<'_>, name: &str, converted: PyResult<T>) -> PyResult<T> {
        converted.map_err(|error| about(py, error, format!("{}: attribute {name:?}", self.subject())))
    }
}

/// JSON is Python's own values. Anything else is text, a numpy scalar or an array.
pub fn to_python<'py>(py: Python<'py>, attribute: &Attribute) -> PyResult<Bound<'py, PyAny>> {
    match (attribute.json(), attribute.values()) {
        (Some(json), _) => py
            .import("json")?
            .call_method1("loads", (json,))
            .map_err(|error| exception(py, ErrorKind::Corrupt, error.value(py))),
        (None, Some(values)) => results::to_array_or_scalar(py, values.clone()),
        (None, None) => Ok(py.None().into_bound(py)),
    }
}

#[pymethods]
impl Attributes {
    #[getter]
    fn subject(&self) -> String {
        subject(either!(self.owner, source_name()), either!(self.owner, path()))
    }

    fn names(&self, py: Python<'_>) -> PyResult<Vec<String>> {
        Ok(self.load(py)?.iter().map(|(name, _)| name.to_owned()).collect())
    }

    /// One that cannot be read is there all the same.
    fn contains(&self, py: Python<'_>, name: &str) -> PyResult<bool> {
        match self.find(py, name) {
            Ok(found) => Ok(found.is_some()),
            Err(_) => Ok(self.names(py)?.iter().any(|found| found == name)),
        }
    }

    fn get<'py>(&self, py: Python<'py>, name: &str) -> PyResult<Bound<'py, PyAny>> {
        let Some(attribute) = self.find(py, name)? else {
            let message = format!("{}: there is no attribute {name:?}", self.subject());
            return Err(exception(py, ErrorKind::Name, message));
        };
        self.naming(py, name, to_python(py, &attribute))
    }

    /// `value` is JSON text or a numpy array.
    fn set(&self, name: &str, value: &Bound<'_, PyAny>) -> PyResult<()> {
        let py = value.py();
        let attribute = match value.cast::<PyString>() {
            Ok(json) => Attribute::from_json(json.to_str()?),
            Err(_) => self.naming(py, name, inputs::copy(value.cast()?))?.into(),
        };
        engine(py, || either!(self.owner, set_attribute(name, attribute)))
    }

    fn set_reference(&self, py: Python<'_>, name: &str, path: &str) -> PyResult<()> {
        engine(py, || either!(self.owner, set_attribute(name, Attribute::reference(path))))
    }

    fn remove(&self, py: Python<'_>, name: &str) -> PyResult<()> {
        engine(py, || either!(self.owner, remove_attribute(name)))
    }
}
