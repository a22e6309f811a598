//! `trigsmith predict`.

use std::path::PathBuf;

use rayon::prelude::*;

use super::{Status, Terminal};
use crate::folder::Saturation;
use crate::{Columns, Error, Events, Predictor, Progress, Result, Source, load};

/// How many numbers one thread prints at a time.
const CELLS_PER_TASK: usize = 1 << 13;

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// A model file, for float results, or a compiled folder, for the firmware's
    #[arg(value_name = "MODEL|DIR")]
    model: PathBuf,
    /// Print the scores before the link
    #[arg(long, conflicts_with = "codes")]
    raw: bool,
    /// Print the integers on the ports: in0, .., out0, ..
    #[arg(long)]
    codes: bool,
    /// With --codes, the scores to put on a design's threshold inputs [default: 0]
    #[arg(
        long,
        value_name = "SCORE,..",
        value_delimiter = ',',
        allow_hyphen_values = true,
        requires = "codes"
    )]
    thresholds: Vec<f64>,
    #[command(flatten)]
    columns: Columns,
}

pub(super) fn run(arguments: Arguments, terminal: &Terminal) -> Result<Status> {
    let predictor = load(&arguments.model, terminal)?;
    let mut header = Some(arguments.header(&predictor)?);
    let mut saturation = Saturation::default();
    for block in Source::Files(&arguments.columns).blocks(predictor.model(), vec![], terminal)? {
        let events = block?;
        let parts = arguments.rows(&predictor, &events)?;
        // The header waits for the first rows, so that bad input prints nothing.
        header
            .take()
            .into_iter()
            .chain(parts)
            .try_for_each(|text| terminal.write(text.as_bytes()))?;
        if let Predictor::Fixed(compiled) = &predictor {
            saturation += compiled.saturation(&events.features);
        }
    }
    if let Predictor::Fixed(compiled) = &predictor {
        compiled.saturation_note(&saturation).inspect(|note| terminal.note(note));
    }
    Ok(Status::Done)
}

impl Arguments {
    fn header(&self, predictor: &Predictor) -> Result<String> {
        let [inputs, outputs] = match predictor {
            _ if !self.codes => [0, predictor.model().outputs()],
            Predictor::Float(_) => {
                return Err(Error::in_file(&self.model)(
                    "--codes needs a compiled folder, and this is a float model",
                ));
            }
            Predictor::Fixed(compiled) => {
                let (given, ports) = (self.thresholds.len(), compiled.manifest.options.thresholds);
                if ![0, ports].contains(&given) || self.thresholds.iter().any(|x| x.is_nan()) {
                    return Err(Error::invalid(format!(
                        "--thresholds must give a number for each threshold input, and this design has {ports}"
                    )));
                }
                [compiled.program.inputs.len(), compiled.program.outputs.len()]
            }
        };
        let names =
            (0..inputs).map(|i| format!("in{i}")).chain((0..outputs).map(|i| format!("out{i}")));
        Ok(names.collect::<Vec<_>>().join(",") + "\n")
    }

    fn rows(&self, predictor: &Predictor, events: &Events) -> Result<Vec<String>> {
        Ok(match predictor {
            Predictor::Fixed(compiled) if self.codes => {
                let codes = compiled
                    .codes(&events.features, &self.thresholds)
                    .map_err(compiled.missing_in(events))?;
                lines(&codes, events.rows(), |text, code| {
                    text.push_str(itoa::Buffer::new().format(code))
                })
            }
            _ => {
                let scores = predictor.predict(events, self.raw)?;
                lines(&scores, events.rows(), |text, score| {
                    text.push_str(ryu::Buffer::new().format(score))
                })
            }
        })
    }
}

/// Rows of numbers as CSV, in parts that were printed side by side.
fn lines<T: Copy + Sync>(
    cells: &[T],
    rows: usize,
    print: impl Fn(&mut String, T) + Sync,
) -> Vec<String> {
    let width = cells.len() / rows;
    let part = |cells: &[T]| {
        let mut text = String::new();
        for row in cells.chunks_exact(width) {
            for &cell in row {
                print(&mut text, cell);
                text.push(',');
            }
            text.pop();
            text.push('\n');
        }
        text
    };
    cells.par_chunks(CELLS_PER_TASK.next_multiple_of(width)).map(part).collect()
}
