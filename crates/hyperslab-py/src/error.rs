//! The engine's errors as the exceptions of `hyperslab._errors`.

use std::fmt::Display;

use hyperslab::ErrorKind;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;

/// Opening a dataset loads it, since that may close while Python ends, when nothing can be imported.
pub fn errors(py: Python<'_>) -> PyResult<&Bound<'_, PyModule>> {
    static ERRORS: PyOnceLock<Py<PyModule>> = PyOnceLock::new();
    Ok(ERRORS.get_or_try_init(py, || py.import("hyperslab._errors").map(Bound::unbind))?.bind(py))
}

/// The exception for a failure of this kind.
pub fn exception(py: Python<'_>, kind: ErrorKind, message: impl Display) -> PyErr {
    let class = match kind {
        ErrorKind::NotFound => "NotFoundError",
        ErrorKind::Name => "UnknownNameError",
        ErrorKind::Selection => "SelectionError",
        ErrorKind::Invalid => "InvalidError",
        ErrorKind::Corrupt => "CorruptError",
        ErrorKind::Unsupported => "UnsupportedError",
        ErrorKind::Limit => "LimitError",
        ErrorKind::Exists => "ExistsError",
        ErrorKind::Permission => "AccessError",
        ErrorKind::Locked => "LockedError",
        ErrorKind::Changed => "ChangedError",
        ErrorKind::Io => "StorageError",
        _ => "Error",
    };
    errors(py)
        .and_then(|errors| errors.call_method1(class, (message.to_string(),)))
        .map_or_else(|failure| failure, PyErr::from_value)
}

/// Turns the engine's results into Python's.
pub trait OrRaise<T> {
    fn or_raise(self, py: Python<'_>) -> PyResult<T>;
}

impl<T> OrRaise<T> for hyperslab::Result<T> {
    fn or_raise(self, py: Python<'_>) -> PyResult<T> {
        self.map_err(|error| exception(py, error.kind(), error))
    }
}

/// Puts the file and the object before the message of an error that was raised in this crate.
pub fn about(py: Python<'_>, error: PyErr, subject: impl Display) -> PyErr {
    let value = error.value(py);
    let is_ours = errors(py).and_then(|errors| value.is_instance(&errors.getattr("Error")?)).unwrap_or(false);
    if !is_ours {
        return error;
    }
    value.get_type().call1((format!("{subject}: {value}"),)).map_or_else(|failure| failure, PyErr::from_value)
}

/// How a message about an object opens, as in the engine's own.
pub fn subject(source: &str, path: &str) -> String {
    if path == "/" { source.to_owned() } else { format!("{source}: {path}") }
}
