//! Builds the generated crate for this machine, and runs `encode`, `predict` and `predict_batch`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use trigsmith_codegen::emit::rust::Primitive;
use trigsmith_codegen::fixed::{Format, Program, Range};

use crate::{Failure, Job, Runner, tools};

const HARNESS: &str = include_str!("rust_harness.rs");
/// What the harness gives for each code of an event that `encode` refuses.
const REFUSED: i64 = i64::MIN;

struct Harness<'a> {
    program: &'a Program,
    executable: PathBuf,
    events: PathBuf,
}

pub(crate) fn build<'a>(job: &Job<'a>, scratch: &Path) -> Result<Box<dyn Runner + 'a>, Failure> {
    let (source, executable) = (scratch.join("harness.rs"), scratch.join("harness"));
    let library = ["--crate-type=rlib", "--crate-name=model", "-Copt-level=3", "--out-dir"];
    tools::run(rustc()?.arg(job.dir.join("rust/src/lib.rs")).args(library).arg(scratch))?;
    fs::write(&source, HARNESS)?;
    tools::run(
        rustc()?
            .arg(&source)
            .args(["--extern=model", "-Copt-level=1", "-L"])
            .arg(scratch)
            .arg("-o")
            .arg(&executable),
    )?;
    let harness = Harness { program: job.program, executable, events: scratch.join("events") };
    harness.check_shape()?;
    harness.check_encode()?;
    Ok(Box::new(harness))
}

fn rustc() -> Result<Command, Failure> {
    let mut rustc = tools::command(&["rustc"], "install Rust from https://rustup.rs")?;
    rustc.args(["--edition=2024", "--cap-lints=allow"]);
    Ok(rustc)
}

impl Harness<'_> {
    fn ask(&self, question: &str, numbers: &[i64]) -> Result<Vec<i64>, Failure> {
        fs::write(
            &self.events,
            Vec::from_iter(numbers.iter().flat_map(|number| number.to_le_bytes())),
        )?;
        let answer = tools::run(Command::new(&self.executable).arg(question).arg(&self.events))?;
        Ok(answer.as_chunks().0.iter().copied().map(i64::from_le_bytes).collect())
    }

    fn check_shape(&self) -> Result<(), Failure> {
        let expected =
            [self.program.inputs.len(), self.program.outputs.len()].map(|count| count as i64);
        let found = self.ask("shape", &[])?;
        if found == expected {
            return Ok(());
        }
        Err(Failure::Broken(format!(
            "the crate has {found:?} inputs and outputs, but fixed.ir has {expected:?}"
        )))
    }

    fn check_encode(&self) -> Result<(), Failure> {
        let ports = &self.program.inputs;
        let columns: Vec<Vec<f32>> =
            ports.iter().map(|port| awkward_values(&port.format)).collect();
        let mut events: Vec<Vec<f32>> = (0..columns[0].len())
            .map(|row| columns.iter().map(|column| column[row]).collect())
            .collect();
        events.push(vec![f32::NAN; ports.len()]);
        let found = self.ask(
            "encode",
            &Vec::from_iter(events.iter().flatten().map(|value| i64::from(value.to_bits()))),
        )?;
        for (values, found) in events.iter().zip(found.chunks(ports.len())) {
            let codes: Option<Vec<i64>> = ports
                .iter()
                .zip(values)
                .map(|(port, &value)| port.format.encode(value.into()))
                .collect();
            let expected = codes.unwrap_or(vec![REFUSED; ports.len()]);
            if let Some(input) = (0..ports.len()).find(|&input| found[input] != expected[input]) {
                let say =
                    |code: i64| if code == REFUSED { "an error".into() } else { code.to_string() };
                let (value, found, expected) =
                    (values[input], say(found[input]), say(expected[input]));
                return Err(Failure::Broken(format!(
                    "encode gives {found}, not {expected}, for {value:?} on input {input}"
                )));
            }
        }
        Ok(())
    }
}

/// Values on and beside codes and ties, at the ends of a format and within it. All have a code.
fn awkward_values(format: &Format) -> Vec<f32> {
    let [low, high] = format.ordinary();
    let codes =
        [low, low + 1, low.midpoint(high), -1, 0, 1, format.missing.unwrap_or(2), high - 1, high];
    let marks = codes.into_iter().flat_map(|code| {
        [-0.5, 0.0, 0.5].map(|part| (format.value(code) + part * format.step) as f32)
    });
    let missing = if format.missing.is_some() { f32::NAN } else { 0.0 };
    let ends = [f32::NEG_INFINITY, f32::MIN, f32::MAX, f32::INFINITY, missing];
    marks
        .chain([0.0])
        .flat_map(|value| [value.next_down(), value, value.next_up()])
        .chain(ends)
        .collect()
}

impl Runner for Harness<'_> {
    fn run(&mut self, inputs: &[i64]) -> Result<Vec<i64>, Failure> {
        let mut single = self.ask("predict", inputs)?;
        let batch = single.split_off(single.len() / 2);
        let width = self.program.outputs.len();
        let answers = single.chunks_mut(width).zip(batch.chunks(width));
        // Where the two ways disagree, the wrong one is passed on.
        for ((single, batch), event) in answers.zip(inputs.chunks(self.program.inputs.len())) {
            if single != batch && *single == self.program.interpret(event) {
                single.copy_from_slice(batch);
            }
        }
        Ok(single)
    }

    fn carrier(&self) -> Option<Range> {
        Some(Primitive::holding(&self.program.inputs).range())
    }
}
