//! The native half of the Python package: it turns Python's values into the library's, and runs
//! the library without the GIL.

mod data;
mod job;
mod model;
mod options;
mod report;

use pyo3::prelude::*;

/// The module `trigsmith._native`.
#[pymodule]
mod _native {
    use std::ffi::OsString;

    use pyo3::prelude::*;

    #[pymodule_export]
    use super::job::Error;
    #[pymodule_export]
    use super::model::{Handle, import_bytes, load, restore, train, verify};
    #[pymodule_export]
    use super::report::{accumulate, begin_study, end_round, report};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    #[pymodule_init]
    fn init(module: &Bound<PyModule>) -> PyResult<()> {
        // For the errors that the package's own Python raises.
        module.py().get_type::<Error>().setattr("kind", "bad_input")
    }

    /// Runs the command line, and gives its exit code.
    #[pyfunction]
    fn main(py: Python, arguments: Vec<OsString>) -> u8 {
        py.detach(|| trigsmith::cli::run(arguments))
    }
}
