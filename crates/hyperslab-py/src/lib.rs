//! The native module of the `hyperslab` Python package. It converts arguments and results, and
//! leaves names, documentation and pickling to `python/hyperslab`.

mod array;
mod attributes;
mod call;
mod convert;
mod dataset;
mod decoded;
mod dtype;
mod error;
mod file_object;
mod group;
mod inputs;
mod key;
mod planner;
mod reduce;
mod results;
mod stream;

use std::ffi::OsString;

use pyo3::prelude::*;

/// Runs the `hyperslab` command, and returns its exit status.
#[pyfunction]
fn run_command(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
    py.detach(|| hyperslab_cli::run(arguments))
}

/// Sets how many threads work on one read or write. The default is one for each core.
#[pyfunction]
fn set_threads(count: usize) {
    hyperslab::set_threads(count);
}

/// Sets how many bytes of partly used chunks are kept between reads. The default is 256 MiB.
#[pyfunction]
fn set_cache_size(nbytes: usize) {
    hyperslab::set_cache_size(nbytes);
}

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<array::Array>()?;
    module.add_class::<attributes::Attributes>()?;
    module.add_class::<convert::Tasks>()?;
    module.add_class::<dataset::Dataset>()?;
    module.add_class::<dataset::Options>()?;
    module.add_class::<decoded::Coordinates>()?;
    module.add_class::<decoded::Decoded>()?;
    module.add_class::<group::Group>()?;
    module.add_class::<reduce::ReductionTasks>()?;
    module.add_function(wrap_pyfunction!(convert::check_conversion, module)?)?;
    module.add_function(wrap_pyfunction!(convert::convert, module)?)?;
    module.add_function(wrap_pyfunction!(dataset::is_pattern, module)?)?;
    module.add_function(wrap_pyfunction!(decoded::cf_packing, module)?)?;
    module.add_function(wrap_pyfunction!(inputs::cast, module)?)?;
    module.add_function(wrap_pyfunction!(planner::project, module)?)?;
    module.add_function(wrap_pyfunction!(planner::runs, module)?)?;
    module.add_function(wrap_pyfunction!(reduce::reduce, module)?)?;
    module.add_function(wrap_pyfunction!(run_command, module)?)?;
    module.add_function(wrap_pyfunction!(set_cache_size, module)?)?;
    module.add_function(wrap_pyfunction!(set_threads, module)?)?;
    Ok(())
}
