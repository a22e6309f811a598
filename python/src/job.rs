//! Runs the library on other threads, while the caller's thread stays free for Python.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use pyo3::create_exception;
use pyo3::exceptions::{PyKeyboardInterrupt, PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};
use trigsmith::{Cancelled, ErrorKind, Progress};

use crate::options::worded;

create_exception!(
    trigsmith,
    Error,
    PyValueError,
    "Why a call failed. Its `kind` tells bad input from a failed check, a file or a tool."
);

/// How often Ctrl-C is looked for.
const PATIENCE: Duration = Duration::from_millis(50);
/// As much as the command line's main thread has.
const STACK_BYTES: usize = 8 << 20;

pub fn raise(error: trigsmith::Error) -> PyErr {
    let kind = match error.kind() {
        ErrorKind::Cancelled => return PyKeyboardInterrupt::new_err(()),
        ErrorKind::Unsupported => "unsupported",
        ErrorKind::CheckFailed => "check_failed",
        ErrorKind::Io => "io",
        ErrorKind::MissingTool => "missing_tool",
        _ => "bad_input",
    };
    let raised = Error::new_err(worded(error.message()));
    Python::attach(|py| raised.value(py).setattr("kind", kind)).err().unwrap_or(raised)
}

/// Passes each stage and note, with the name of a logging level, to the thread that waits.
struct Relay<'a> {
    messages: Sender<(&'static str, String)>,
    stop: &'a AtomicBool,
}

impl Progress for Relay<'_> {
    fn start(&self, stage: &str, _total: Option<u64>) {
        let _ = self.messages.send(("info", stage.into()));
    }

    fn advance(&self, _steps: u64) -> Result<(), Cancelled> {
        if self.stop.load(Ordering::Relaxed) { Err(Cancelled) } else { Ok(()) }
    }

    fn note(&self, message: &str) {
        let _ = self.messages.send(("warning", worded(message)));
    }
}

/// Runs `work` without the GIL. Its notes go to the logger `trigsmith`, and Ctrl-C stops it.
pub fn run<T: Send>(
    py: Python,
    work: impl FnOnce(&dyn Progress) -> trigsmith::Result<T> + Send,
) -> PyResult<T> {
    let (pool, stop) = (pool()?, AtomicBool::new(false));
    let (messages, inbox) = mpsc::channel();
    let (relay, mut result) = (Relay { messages, stop: &stop }, None);
    let (slot, stop) = (&mut result, &stop);
    py.detach(move || {
        pool.in_place_scope(move |scope| {
            scope.spawn(move |_| *slot = Some(work(&relay)));
            loop {
                let message = match inbox.recv_timeout(PATIENCE) {
                    Err(RecvTimeoutError::Disconnected) => return Ok(()),
                    message => message.ok(),
                };
                Python::attach(|py| attend(py, message))
                    .inspect_err(|_| stop.store(true, Ordering::Relaxed))?;
            }
        }) as PyResult<()>
    })?;
    result.expect("the scope waits for the work").map_err(raise)
}

fn attend(py: Python, message: Option<(&str, String)>) -> PyResult<()> {
    if let Some((level, text)) = message {
        py.import("logging")?
            .call_method1("getLogger", ("trigsmith",))?
            .call_method1(level, (text,))?;
    }
    py.check_signals()
}

/// This process's threads. A forked process has none of its parent's, so it needs its own.
fn pool() -> PyResult<Arc<ThreadPool>> {
    static POOLS: Mutex<Vec<(u32, Arc<ThreadPool>)>> = Mutex::new(vec![]);
    let (mut pools, process) =
        (POOLS.lock().expect("nothing panics under the lock"), std::process::id());
    if pools.last().is_none_or(|(owner, _)| *owner != process) {
        let pool = ThreadPoolBuilder::new().stack_size(STACK_BYTES).build();
        pools.push((
            process,
            Arc::new(pool.map_err(|error| PyRuntimeError::new_err(error.to_string()))?),
        ));
    }
    Ok(pools[pools.len() - 1].1.clone())
}
