//! A Python file object as a reader. Any of the engine's threads may call it, and each takes the GIL.

use std::io::{self, Read, Seek, SeekFrom};

use pyo3::buffer::PyBuffer;
use pyo3::exceptions::{PyException, PyValueError};
use pyo3::prelude::*;

use crate::call::raise_afterwards;

/// An object with `read`, `seek` and `tell`.
pub struct FileObject(pub Py<PyAny>);

impl FileObject {
    fn call<T>(&self, method: impl FnOnce(&Bound<'_, PyAny>) -> PyResult<T>) -> io::Result<T> {
        let call = |py: Python<'_>| {
            method(self.0.bind(py)).map_err(|error| {
                let failure = io::Error::other(format!("the file object raised {error}"));
                // KeyboardInterrupt and SystemExit are not failures of the file.
                if !error.is_instance_of::<PyException>(py) {
                    raise_afterwards(error);
                }
                failure
            })
        };
        Python::try_attach(call).unwrap_or_else(|| Err(io::Error::other("Python is shutting down")))
    }
}

impl Read for FileObject {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.call(|file| {
            let bytes = PyBuffer::<u8>::get(&file.call_method1("read", (buffer.len(),))?)?;
            let filled = buffer
                .get_mut(..bytes.item_count())
                .ok_or_else(|| PyValueError::new_err("read() returned more than was asked for"))?;
            bytes.copy_to_slice(file.py(), filled)?;
            Ok(filled.len())
        })
    }
}

impl Seek for FileObject {
    fn seek(&mut self, target: SeekFrom) -> io::Result<u64> {
        let (offset, whence) = match target {
            SeekFrom::Start(offset) => (i128::from(offset), 0),
            SeekFrom::Current(offset) => (offset.into(), 1),
            SeekFrom::End(offset) => (offset.into(), 2),
        };
        self.call(|file| {
            // Not every file object's `seek` returns the position.
            file.call_method1("seek", (offset, whence))?;
            file.call_method0("tell")?.extract()
        })
    }
}
