//! Results go to standard output; progress and messages go to standard error.

use std::fmt::Display;
use std::io::{self, ErrorKind, Write};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;

use crate::hint::{self, Hint};
use crate::{Cancelled, Error, Progress, Result};

/// A log has no progress bar, and gets a line this often instead, in seconds.
const LOG_INTERVAL: u64 = 10;

pub(super) struct Terminal {
    bar: ProgressBar,
    started: Instant,
    /// The intervals that had passed at the last such line.
    logged: AtomicU64,
}

impl Terminal {
    pub fn new() -> Self {
        let bar = ProgressBar::no_length().with_style(style(""));
        Terminal { bar, started: Instant::now(), logged: AtomicU64::new(0) }
    }

    /// Prints a result, and a line break after it.
    pub fn print(&self, text: impl Display) -> Result<()> {
        self.clear();
        self.write(
            format!("{}\n", hint::word(text.to_string().trim_end(), Hint::as_flag)).as_bytes(),
        )
    }

    /// Prints a result as JSON.
    pub fn print_json(&self, result: &impl Serialize) -> Result<()> {
        self.print(serde_json::to_string_pretty(result).map_err(Error::invalid)?)
    }

    /// Prints part of a long result, and leaves the progress bar running.
    pub fn write(&self, bytes: &[u8]) -> Result<()> {
        self.bar.suspend(|| io::stdout().write_all(bytes)).map_err(|error| match error.kind() {
            ErrorKind::BrokenPipe => Cancelled.into(),
            _ => Error::from(error).at("standard output"),
        })
    }

    /// Prints a message. With standard error closed there is nobody to tell.
    pub fn say(&self, message: &str) {
        let _ =
            self.bar.suspend(|| writeln!(io::stderr(), "{}", hint::word(message, Hint::as_flag)));
    }

    /// Takes the progress bar off the screen, until the next stage starts.
    pub fn clear(&self) {
        self.bar.finish_and_clear();
    }
}

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).expect("the templates are fixed")
}

impl Progress for Terminal {
    fn start(&self, stage: &str, total: Option<u64>) {
        self.bar.set_style(style(match total {
            Some(_) => "{msg} {bar:30} {percent}%, {eta} left",
            None => "{msg} {spinner} {elapsed}",
        }));
        self.bar.set_length(total.unwrap_or(0));
        self.bar.set_message(stage.to_owned());
        self.bar.reset();
    }

    fn advance(&self, steps: u64) -> std::result::Result<(), Cancelled> {
        self.bar.inc(steps);
        let seconds = self.started.elapsed().as_secs();
        let intervals = seconds / LOG_INTERVAL;
        if self.logged.fetch_max(intervals, Ordering::Relaxed) < intervals && self.bar.is_hidden() {
            let share =
                self.bar.length().and_then(|total| (100 * self.bar.position()).checked_div(total));
            let share = share.map_or(String::new(), |share| format!(", {}%", share.min(100)));
            self.say(&format!("{seconds} s: {}{share}", self.bar.message()));
        }
        Ok(())
    }

    fn note(&self, message: &str) {
        self.say(&format!("note: {message}"));
    }
}
