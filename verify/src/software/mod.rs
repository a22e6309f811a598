//! The back ends that run on this machine, and take values as well as codes.
//!
//! Each is built into a *driver*: a program that answers one question about the 64-bit integers
//! in the file `numbers`, with more of them on standard output.
//! - `shape`: the numbers of inputs and of outputs, and the bytes of a value that it encodes.
//! - `encode`: the codes for the bits of f64 values, or [`REFUSED`] throughout an event.
//! - `predict`: the output codes of all events, once for each way that it has to compute them.

mod emulator;
pub(crate) mod rust;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use trigsmith_codegen::fixed::{Format, Program, Range};

pub use self::emulator::emulator;
use crate::{Failure, Runner, tools};

const REFUSED: i64 = i64::MIN;

struct Driver<'a> {
    program: &'a Program,
    folder: PathBuf,
    carrier: Range,
}

impl<'a> Driver<'a> {
    /// Checks the shape and the encoding of the program `driver` in `folder`.
    fn start(
        program: &'a Program,
        folder: &Path,
        carrier: Range,
    ) -> Result<Box<dyn Runner + 'a>, Failure> {
        let driver = Driver { program, folder: std::path::absolute(folder)?, carrier };
        driver.check_encode(driver.check_shape()?)?;
        Ok(Box::new(driver))
    }

    fn ask(&self, question: &str, numbers: &[i64]) -> Result<Vec<i64>, Failure> {
        let bytes = Vec::from_iter(numbers.iter().flat_map(|number| number.to_ne_bytes()));
        fs::write(self.folder.join("numbers"), bytes)?;
        let mut driver = Command::new(self.folder.join("driver"));
        let answer = tools::run(driver.arg(question).current_dir(&self.folder))?;
        Ok(answer.as_chunks().0.iter().copied().map(i64::from_ne_bytes).collect())
    }

    /// Also says whether values are taken in single precision.
    fn check_shape(&self) -> Result<bool, Failure> {
        let expected =
            [self.program.inputs.len(), self.program.outputs.len()].map(|count| count as i64);
        let mut found = self.ask("shape", &[])?;
        let bytes = found.pop();
        if found == expected {
            return Ok(bytes == Some(4));
        }
        Err(Failure::Broken(format!(
            "the code has {found:?} inputs and outputs, but fixed.ir has {expected:?}"
        )))
    }

    fn check_encode(&self, is_single: bool) -> Result<(), Failure> {
        let ports = &self.program.inputs;
        let columns: Vec<Vec<f64>> =
            ports.iter().map(|port| awkward_values(&port.format)).collect();
        let mut events: Vec<Vec<f64>> = (0..columns[0].len())
            .map(|row| columns.iter().map(|column| column[row]).collect())
            .collect();
        let markers = self.program.missing_markers();
        events.extend(markers.iter().chain([&f64::NAN]).map(|&missing| vec![missing; ports.len()]));
        if is_single {
            events.iter_mut().flatten().for_each(|value| *value = f64::from(*value as f32));
        }
        let meant = |value: f64| if markers.contains(&value) { f64::NAN } else { value };
        let found = self.ask(
            "encode",
            &Vec::from_iter(events.iter().flatten().map(|value| value.to_bits() as i64)),
        )?;
        for (values, found) in events.iter().zip(found.chunks(ports.len())) {
            let codes: Option<Vec<i64>> = ports
                .iter()
                .zip(values)
                .map(|(port, &value)| port.format.encode(port.format.receive(meant(value))))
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
fn awkward_values(format: &Format) -> Vec<f64> {
    let [low, high] = format.ordinary();
    let codes =
        [low, low + 1, low.midpoint(high), -1, 0, 1, format.missing.unwrap_or(2), high - 1, high];
    let marks = codes
        .into_iter()
        .flat_map(|code| [-0.5, 0.0, 0.5].map(|part| format.value(code) + part * format.step));
    let missing = if format.missing.is_some() { f32::NAN } else { 0.0 };
    let ends = [f32::NEG_INFINITY, f32::MIN, f32::MAX, f32::INFINITY, missing].map(f64::from);
    let around = |x: f64| {
        let singles = [(x as f32).next_down(), x as f32, (x as f32).next_up()].map(f64::from);
        singles.into_iter().chain([x.next_down(), x, x.next_up()])
    };
    marks.chain([0.0]).flat_map(around).chain(ends).collect()
}

impl Runner for Driver<'_> {
    fn run(&mut self, inputs: &[i64]) -> Result<Vec<i64>, Failure> {
        let (events, width) =
            (inputs.chunks(self.program.inputs.len()), self.program.outputs.len());
        let mut answers = self.ask("predict", inputs)?;
        let others = answers.split_off(answers.len().min(events.len() * width));
        // Where two ways disagree, the wrong one is passed on.
        for ((answer, other), event) in
            answers.chunks_mut(width).zip(others.chunks_exact(width)).zip(events)
        {
            if answer != other && *answer == self.program.interpret(event) {
                answer.copy_from_slice(other);
            }
        }
        Ok(answers)
    }

    fn carrier(&self) -> Option<Range> {
        Some(self.carrier)
    }
}
