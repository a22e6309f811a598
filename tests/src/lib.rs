//! Helpers for the end-to-end tests.

mod browser;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

pub use self::browser::Browser;

/// A file or folder of the public material beside the checkout, such as `data/magic_test.csv`.
/// Where that material is absent the test says so by name and ends; in CI it fails.
pub fn shared(path: &str) -> Option<PathBuf> {
    let folder = checkout().join("../shared");
    if folder.is_dir() {
        return Some(folder.join(path));
    }
    let test = std::thread::current().name().unwrap_or("a test").to_owned();
    assert!(std::env::var_os("CI").is_none(), "{test} needs ../shared/{path}, which is absent");
    // Written directly, as the test harness hides `eprintln!` from tests that pass.
    let message = format!("NOT RUN: {test} needs ../shared/{path}, which is absent\n");
    std::io::Write::write_all(&mut std::io::stderr(), message.as_bytes()).unwrap();
    None
}

/// The root of the checkout.
pub fn checkout() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// The `trigsmith` program, which cargo builds beside the tests.
pub fn program() -> PathBuf {
    std::env::var_os("CARGO_BIN_EXE_trigsmith-under-test").expect("Cargo runs the tests").into()
}

/// An empty folder in which commands run.
pub struct Desk(TempDir);

/// What a command did.
#[derive(Debug)]
pub struct Run {
    /// The exit code.
    pub code: i32,
    /// Standard output.
    pub out: String,
    /// Standard error.
    pub err: String,
}

impl Default for Desk {
    fn default() -> Self {
        Desk(TempDir::new().unwrap())
    }
}

impl Desk {
    /// A desk with a [`shared`] model, such as `magic_xgb_20x3.json`, and the `train.csv` and
    /// `test.csv` of the data set that its name starts with.
    pub fn with_shared_model(model: &str) -> Option<Desk> {
        let (desk, data) = (Desk::default(), model.split('_').next().unwrap());
        desk.copy(shared(&format!("models/{model}"))?, model);
        for part in ["train", "test"] {
            desk.copy(shared(&format!("data/{data}_{part}.csv"))?, &format!("{part}.csv"));
        }
        Some(desk)
    }

    /// The full path of something on the desk.
    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Writes a file.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    /// Copies a file to the desk.
    pub fn copy(&self, from: impl AsRef<Path>, name: &str) {
        self.write(name, fs::read(from).unwrap());
    }

    /// Reads a text file.
    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Reads a JSON file.
    pub fn json(&self, name: &str) -> serde_json::Value {
        serde_json::from_str(&self.read(name)).unwrap()
    }

    /// A `trigsmith` command whose arguments are the words of `line`, to add to or to run.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(program());
        command.args(line.split_whitespace()).current_dir(self.0.path());
        command
    }

    /// Runs `trigsmith` with the words of `line`.
    pub fn run(&self, line: &str) -> Run {
        Run::of(&mut self.command(line))
    }

    /// Runs a command that must succeed.
    #[track_caller]
    pub fn ok(&self, line: &str) -> Run {
        let run = self.run(line);
        assert_eq!(run.code, 0, "trigsmith {line}\n{}{}", run.out, run.err);
        run
    }

    /// Runs a command that must exit with 2, and name each of `causes` in its message.
    #[track_caller]
    pub fn refused(&self, line: &str, causes: &[&str]) {
        let run = self.run(line);
        assert_eq!(run.code, 2, "trigsmith {line}\n{}{}", run.out, run.err);
        for cause in causes {
            assert!(run.err.contains(cause), "trigsmith {line}: no {cause:?} in: {}", run.err);
        }
    }
}

impl Run {
    /// Runs any command to its end.
    pub fn of(command: &mut Command) -> Run {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Run {
            code: output.status.code().unwrap_or(-1),
            out: text(output.stdout),
            err: text(output.stderr),
        }
    }

    /// Standard output as JSON.
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.out).unwrap()
    }

    /// Standard output as rows of numbers under a header.
    pub fn rows(&self) -> Vec<Vec<f64>> {
        let row = |line: &str| line.split(',').map(|cell| cell.parse().unwrap()).collect();
        self.out.lines().skip(1).map(row).collect()
    }
}
