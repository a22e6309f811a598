//! `predict`: a float or a fixed model's answers for rows of features.

use std::path::Path;

use rayon::prelude::*;
use trigsmith_codegen::plan::{self, Engine, MissingInput};
use trigsmith_import as import;
use trigsmith_model::Evaluator;

use crate::folder::Saturation;
use crate::source::check_events;
use crate::{CheckedModel, Compiled, Error, Events, Progress, Result};

/// About how many codes one thread works on at a time.
const CODES_PER_TASK: usize = 1 << 14;

/// The result of encoding rows, which fails on a missing value that has no code.
pub type Encoded<T> = std::result::Result<T, MissingInput>;

/// A float model, or a compiled one.
pub enum Predictor {
    /// A model file.
    Float(Box<Evaluator<CheckedModel>>),
    /// A compiled folder.
    Fixed(Box<Compiled>),
}

/// Reads a model file of any kind that trigsmith knows.
pub fn load_model(path: &Path, progress: &dyn Progress) -> Result<CheckedModel> {
    if path.is_dir() {
        let advice = "this is a folder; the float model of a compiled one is its model.json";
        return Err(Error::in_file(path)(advice));
    }
    let imported = import::from_path(path).map_err(Error::in_file(path))?;
    imported.notes.iter().for_each(|note| progress.note(note));
    Ok(imported.model)
}

/// Reads a model file or a compiled folder.
pub fn load(path: &Path, progress: &dyn Progress) -> Result<Predictor> {
    Ok(if path.is_dir() {
        Compiled::open(path)?.into()
    } else {
        load_model(path, progress)?.into()
    })
}

impl From<CheckedModel> for Predictor {
    fn from(model: CheckedModel) -> Self {
        Predictor::Float(Box::new(Evaluator::new(model)))
    }
}

impl From<Compiled> for Predictor {
    fn from(compiled: Compiled) -> Self {
        Predictor::Fixed(Box::new(compiled))
    }
}

impl Predictor {
    /// The float model.
    pub fn model(&self) -> &CheckedModel {
        match self {
            Predictor::Float(evaluator) => evaluator.inner(),
            Predictor::Fixed(compiled) => &compiled.model,
        }
    }

    /// What the source framework predicts for each event, or with `raw` the scores before the link.
    pub fn predict(&self, events: &Events, raw: bool) -> Result<Vec<f64>> {
        check_events(self.model(), events)?;
        match self {
            Predictor::Float(model) if raw => Ok(model.scores(&events.features)),
            Predictor::Float(model) => Ok(model.predict(&events.features)),
            Predictor::Fixed(compiled) => {
                compiled.predict(&events.features, raw).map_err(compiled.missing_in(events))
            }
        }
    }
}

impl Compiled {
    /// The fixed model's predictions for rows of features, or with `raw` its scores, on all cores.
    pub(crate) fn predict<F: Copy + Into<f64> + Sync>(
        &self,
        rows: &[F],
        raw: bool,
    ) -> Encoded<Vec<f64>> {
        let events = rows.len() / self.model.inputs.len();
        let mut results = vec![0.0; events * self.program.score_formats.len()];
        self.predict_into(rows, raw, &mut results).map(|()| results)
    }

    /// The same, into `results`.
    ///
    /// # Panics
    /// Unless `results` has a place for each output of each row.
    pub fn predict_into<F: Copy + Into<f64> + Sync>(
        &self,
        rows: &[F],
        raw: bool,
        results: &mut [f64],
    ) -> Encoded<()> {
        let (program, count) = (&self.program, self.program.score_formats.len());
        let fits = rows.len() * count == results.len() * self.model.inputs.len();
        assert!(fits, "each row has a value for each input, and a place for each output");
        let linked = self.manifest.options.link && !raw;
        let (engine, width) = if linked {
            (self.engine(), program.outputs.len())
        } else {
            (self.score_engine(), count)
        };
        let formats: Vec<_> = if linked {
            program.outputs.iter().map(|port| port.format).collect()
        } else {
            program.score_formats.clone()
        };
        self.in_tasks(rows, results, count, |rows, results| {
            let codes = run(engine, &self.encode(rows, &[])?, program.inputs.len(), width);
            for (event, codes) in results.chunks_exact_mut(count).zip(codes.chunks_exact(width)) {
                event
                    .iter_mut()
                    .zip(codes)
                    .zip(&formats)
                    .for_each(|((x, &code), format)| *x = format.value(code));
                if !raw && !linked {
                    self.model.link.apply(event);
                }
            }
            Ok(())
        })
    }

    /// For each row of features, the codes of all input ports and then of all output ports. The
    /// threshold inputs take `thresholds`, or 0.
    #[cfg(feature = "cli")]
    pub(crate) fn codes(&self, rows: &[f64], thresholds: &[f64]) -> Encoded<Vec<i64>> {
        let (ins, outs) = (self.program.inputs.len(), self.program.outputs.len());
        let mut results = vec![0; rows.len() / self.model.inputs.len() * (ins + outs)];
        self.in_tasks(rows, &mut results, ins + outs, |rows, results| {
            let inputs = self.encode(rows, thresholds)?;
            let outputs = run(self.engine(), &inputs, ins, outs);
            let events = inputs.chunks_exact(ins).zip(outputs.chunks_exact(outs));
            for (result, (inputs, outputs)) in results.chunks_exact_mut(ins + outs).zip(events) {
                result[..ins].copy_from_slice(inputs);
                result[ins..].copy_from_slice(outputs);
            }
            Ok(())
        })?;
        Ok(results)
    }

    /// The codes of all input ports for rows of features, on this thread.
    pub(crate) fn encode<F: Copy + Into<f64>>(
        &self,
        rows: &[F],
        thresholds: &[f64],
    ) -> Encoded<Vec<i64>> {
        let (ports, features) = (&self.program.inputs, self.model.inputs.len());
        let mut codes = vec![0; rows.len() / features * ports.len()];
        let (engine, is_direct) =
            (self.score_engine(), self.places.iter().copied().eq(0..ports.len()));
        let done = if is_direct && size_of::<F>() == size_of::<f32>() {
            engine.encode(rows, &mut codes)
        } else if is_direct && self.program.takes_f32() {
            engine.encode(&Vec::from_iter(rows.iter().map(|&x| x.into() as f32)), &mut codes)
        } else {
            engine.encode(&self.received(rows, thresholds), &mut codes)
        };
        done.map(|()| codes)
    }

    /// How often rows of features are past the ports' ranges.
    pub(crate) fn saturation(&self, rows: &[f64]) -> Saturation {
        let features = self.model.inputs.len();
        if rows.is_empty() {
            return Saturation::default();
        }
        let thresholds = &self.program.inputs[self.first_threshold()..];
        let offsets: Vec<f64> = thresholds.iter().map(|port| port.format.offset).collect();
        let count = |rows: &[f64]| self.score_engine().saturation(&self.received(rows, &offsets));
        let add = |mut all: plan::Saturation, more| {
            all += more;
            all
        };
        let tasks = rows.par_chunks(CODES_PER_TASK.next_multiple_of(features));
        let mut counts = tasks.map(count).reduce(Default::default, add);
        counts.inputs.truncate(self.first_threshold());
        Saturation {
            rows: (rows.len() / features) as u64,
            saturated_rows: counts.rows,
            inputs: counts.inputs,
        }
    }

    /// Each port's value for each row, as generated code would be given it. A port that the model
    /// does not read has its value nearest 0.
    fn received<F: Copy + Into<f64>>(&self, rows: &[F], thresholds: &[f64]) -> Vec<f64> {
        let (ports, first) = (&self.program.inputs, self.first_threshold());
        let mut blank: Vec<f64> =
            ports[..first].iter().map(|port| port.format.round(0.0)).collect();
        blank.extend(thresholds);
        blank.resize(ports.len(), 0.0);
        let narrowed =
            self.places.iter().map(|&place| (place, ports[place].format.resolves_in_f32()));
        let (narrowed, rows): (Vec<_>, _) =
            (narrowed.collect(), rows.chunks_exact(self.places.len()));
        let mut values = blank.repeat(rows.len());
        for (values, row) in values.chunks_exact_mut(ports.len()).zip(rows) {
            for (&x, &(place, narrowed)) in row.iter().zip(&narrowed) {
                values[place] = if narrowed { f64::from(x.into() as f32) } else { x.into() };
            }
        }
        values
    }

    /// Shares rows out among the threads, with `width` results for each.
    fn in_tasks<F: Sync, T: Send>(
        &self,
        rows: &[F],
        results: &mut [T],
        width: usize,
        task: impl Fn(&[F], &mut [T]) -> Encoded<()> + Sync,
    ) -> Encoded<()> {
        let features = self.model.inputs.len();
        let size = (CODES_PER_TASK / features).max(1).next_multiple_of(64);
        if rows.len() <= size * features {
            return task(rows, results);
        }
        let tasks =
            rows.par_chunks(size * features).zip(results.par_chunks_mut(size * width)).enumerate();
        let failure = |(index, (rows, results))| {
            task(rows, results)
                .err()
                .map(|missing| MissingInput { row: index * size + missing.row, ..missing })
        };
        tasks.find_map_first(failure).map_or(Ok(()), Err)
    }

    /// For `map_err`: says where in `events` a value is missing, and what to do.
    pub(crate) fn missing_in<'a>(
        &'a self,
        events: &'a Events,
    ) -> impl Fn(MissingInput) -> Error + 'a {
        |MissingInput { row, input }| {
            Error::invalid(format!(
                "{}: {:?} is missing, and its port has no code for that. To reserve one, compile \
                 with [[missing=nan]], or with [[data]] that has missing values there. If the port is \
                 declared, or pinned by the model, give it a `missing` code in [[ports]]",
                events.place(row),
                self.program.inputs[input].name
            ))
        }
    }
}

fn run(engine: &Engine, inputs: &[i64], ins: usize, outs: usize) -> Vec<i64> {
    let mut outputs = vec![0; inputs.len() / ins * outs];
    engine.predict(inputs, &mut outputs);
    outputs
}
