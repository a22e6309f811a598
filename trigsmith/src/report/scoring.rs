//! Turns blocks of rows into scored events.

use std::ops::AddAssign;

use serde::{Deserialize, Serialize};
use trigsmith_data::Labels;
use trigsmith_data::stats::{Fraction, Scored};
use trigsmith_model::{Evaluator, Task};

use super::Options;
use super::labelling::{Labelling, labels};
use super::numbers::Numbers;
use crate::folder::Saturation;
use crate::{Compiled, Error, Events, Model, Predictor, Result};

/// Whole numbers from here on may be rounded when they are read.
const EXACT_INTEGERS: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;

/// A score whose fourth power is still a number.
const LARGEST_SCORE: f64 = 1e70;

/// What is asked about the model.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Question {
    /// How well it tells classes apart.
    Classes(Labelling),
    /// How near this output is to the label.
    Quantity(usize),
}

/// What is counted for each row, before rows are joined into events.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct RowCounts {
    pub rows: u64,
    pub saturation: Saturation,
    /// For the float and the fixed model, the rows whose highest score is that of their class.
    pub right: [Fraction; 2],
    pub winners_changed: u64,
}

pub(super) struct Scorer<'a> {
    float: Evaluator<&'a Model>,
    fixed: Option<&'a Compiled>,
    question: &'a Question,
    options: &'a Options,
    /// The last event, whose rows may go on in the next block.
    open: Option<Event>,
    numbers: Numbers,
}

/// One row, or the adjacent rows of one event.
#[derive(Clone, Copy)]
struct Event {
    number: f64,
    scores: [f64; 2],
    truth: f64,
    weight: f64,
    versus: f64,
}

impl Question {
    pub fn new(model: &Model, options: &Options) -> Result<Self> {
        let cuts = options.rate.is_some()
            || options.event.is_some()
            || options.background_events.is_some()
            || options.has_samples();
        let (outputs, output) = (model.outputs(), options.target_output);
        // A model whose task is not known, such as an anomaly score, counts as a regression.
        let problem = if model.task == Task::Regression && !cuts && options.class.is_none() {
            match output.or((outputs == 1).then_some(0)).filter(|&output| output < outputs) {
                Some(output) => return Ok(Self::Quantity(output)),
                None => format!(
                    "the model has {outputs} outputs: say which the label is for with \
                     [[target_output]], counted from 0, or name a signal with [[class]]"
                ),
            }
        } else if output.is_some() {
            "[[target_output]] is for the bias of a regression; [[class]] picks a score to cut on"
                .into()
        } else if outputs > 1 && options.class.is_none() && (cuts || options.versus.is_some()) {
            format!("the model has {outputs} classes: say which is the signal with [[class]]")
        } else {
            return Labelling::new(model, options.class.as_deref()).map(Self::Classes);
        };
        Err(Error::invalid(problem))
    }

    /// The output that is studied, unless only the winning class is.
    pub fn output(&self) -> Option<usize> {
        match self {
            Self::Classes(labelling) => labelling.output(),
            Self::Quantity(output) => Some(*output),
        }
    }

    /// Whether scores are taken before the link. Firmware that has the link is cut on after it.
    pub fn is_raw(&self, fixed: Option<&Compiled>) -> bool {
        matches!(self, Self::Classes(_)) && !fixed.is_some_and(|fixed| fixed.manifest.options.link)
    }
}

/// The compiled model, if there is one.
pub(super) fn fixed(predictor: &Predictor) -> Option<&Compiled> {
    if let Predictor::Fixed(compiled) = predictor { Some(compiled) } else { None }
}

impl<'a> Scorer<'a> {
    pub fn new(predictor: &'a Predictor, question: &'a Question, options: &'a Options) -> Self {
        let float = Evaluator::new(&**predictor.model());
        Self {
            float,
            fixed: fixed(predictor),
            question,
            options,
            open: None,
            numbers: Numbers::default(),
        }
    }

    /// Scores a block. `is_signal` says what its file holds, in place of labels.
    pub fn score(
        &mut self,
        rows: &Events,
        is_signal: Option<bool>,
        counts: &mut RowCounts,
    ) -> Result<Scored> {
        let [float, fixed] = self.all_scores(rows, counts)?;
        let truth = match (self.question, is_signal) {
            (_, Some(is_signal)) => vec![f64::from(is_signal); rows.rows()],
            (Question::Quantity(_), _) => quantities(rows)?,
            (Question::Classes(labelling), _) => {
                let classes = labelling.classes(rows)?;
                counts.add_winners(rows, &classes, [&float, &fixed]);
                classes.iter().map(|&class| f64::from(Some(class) == labelling.signal())).collect()
            }
        };
        let outputs = float.len() / rows.rows();
        let column = |scores: Vec<f64>| match outputs {
            1 => scores,
            _ => scores
                .into_iter()
                .skip(self.question.output().unwrap_or(0))
                .step_by(outputs)
                .collect(),
        };
        let versus = match (&self.options.versus, self.question) {
            (Some(_), _) => extra(rows, 0)?.to_vec(),
            (None, Question::Quantity(_)) => truth.clone(),
            (None, Question::Classes(_)) => Vec::new(),
        };
        let weights = rows.weights.clone().unwrap_or_default();
        Ok(Scored { float: column(float), fixed: column(fixed), truth, weights, versus })
    }

    /// Every output of the float model, and of the fixed one if there is one.
    fn all_scores(&self, rows: &Events, counts: &mut RowCounts) -> Result<[Vec<f64>; 2]> {
        let (features, raw) = (&rows.features, self.question.is_raw(self.fixed));
        let score_fixed = |fixed: &Compiled| {
            let scores = fixed.predict(features, raw).map_err(fixed.missing_in(rows))?;
            Ok::<_, Error>((scores, fixed.saturation(features)))
        };
        let (float, fixed) = rayon::join(
            || if raw { self.float.scores(features) } else { self.float.predict(features) },
            || self.fixed.map(score_fixed).transpose(),
        );
        let (fixed, saturation) = fixed?.unwrap_or_default();
        counts.rows += rows.rows() as u64;
        counts.saturation += saturation;
        match float.iter().position(|score| score.is_nan() || score.abs() > LARGEST_SCORE) {
            None => Ok([float, fixed]),
            Some(at) => Err(Error::invalid(format!(
                "{}: the float model's score is {:e}; look for an infinite or huge input",
                rows.place(at / (float.len() / rows.rows())),
                float[at]
            ))),
        }
    }

    /// Joins adjacent rows of one event, if the options ask for that. The last event is held back.
    pub fn join(&mut self, rows: &Events, scored: Scored) -> Result<Scored> {
        if self.options.event.is_none() {
            return Ok(scored);
        }
        let numbers = extra(rows, usize::from(self.options.versus.is_some()))?;
        let mut whole = Scored::default();
        for (row, &number) in numbers.iter().enumerate() {
            let refuse = |cause: &str| Err(Error::invalid(format!("{}: {cause}", rows.place(row))));
            if number.is_nan() || number.abs() >= EXACT_INTEGERS {
                return refuse("the event number is missing, or is 2^53 or more");
            }
            let next = Event::of(&scored, row, number);
            let is_new_file = row == 0 && rows.starts_file;
            match self.open.as_mut().filter(|open| open.number == number && !is_new_file) {
                Some(open) if open.weight != next.weight => {
                    return refuse("the weight differs from that of the event's earlier rows");
                }
                Some(open) => open.absorb(next),
                None => {
                    if is_new_file {
                        std::mem::take(&mut self.numbers).check()?;
                    }
                    self.numbers.push(number, || rows.place(row))?;
                    self.open.replace(next).into_iter().for_each(|done| self.push(done, &mut whole))
                }
            }
        }
        Ok(whole)
    }

    /// The event that was held back.
    pub fn finish(&mut self) -> Result<Scored> {
        std::mem::take(&mut self.numbers).check()?;
        let mut last = Scored::default();
        self.open.take().into_iter().for_each(|done| self.push(done, &mut last));
        Ok(last)
    }

    fn push(&self, event: Event, to: &mut Scored) {
        to.float.push(event.scores[0]);
        to.fixed.extend(self.fixed.map(|_| event.scores[1]));
        to.truth.push(event.truth);
        to.weights.push(event.weight);
        to.versus.extend(self.options.versus.as_ref().map(|_| event.versus));
    }
}

impl Event {
    fn of(scored: &Scored, row: usize, number: f64) -> Self {
        let at = |column: &[f64], absent| column.get(row).copied().unwrap_or(absent);
        let truth = scored.truth[row];
        let versus = if truth == 1.0 { at(&scored.versus, f64::NAN) } else { f64::NAN };
        let scores = [scored.float[row], at(&scored.fixed, 0.0)];
        Self { number, scores, truth, weight: at(&scored.weights, 1.0), versus }
    }

    /// An event fires if any row does, and is signal if any row is. Its leading signal row is drawn.
    fn absorb(&mut self, row: Self) {
        self.scores = [0, 1].map(|model| self.scores[model].max(row.scores[model]));
        self.truth = self.truth.max(row.truth);
        self.versus = self.versus.max(row.versus);
    }
}

fn quantities(rows: &Events) -> Result<Vec<f64>> {
    match labels(rows)? {
        Labels::Numbers(numbers) => Ok(numbers.clone()),
        Labels::Text(texts) => {
            let row = texts.iter().position(|text| text.parse::<f64>().is_err()).unwrap_or(0);
            Err(Error::invalid(format!(
                "{}: the label is {:?}, but a regression needs a number; to cut on its output, \
                 name the signal with [[class]]",
                rows.place(row),
                texts[row]
            )))
        }
    }
}

fn extra(rows: &Events, index: usize) -> Result<&[f64]> {
    let column = rows.extras.get(index).filter(|column| column.len() == rows.rows());
    Ok(column
        .ok_or_else(|| Error::invalid("the events lack the column for [[versus]] or [[event]]"))?)
}

impl RowCounts {
    fn add_winners(&mut self, rows: &Events, classes: &[usize], scores: [&[f64]; 2]) {
        let outputs = scores[0].len() / classes.len();
        if outputs == 1 {
            return;
        }
        // A tie goes to the first, as it does in the firmware.
        let winner = |scores: &[f64]| {
            (0..outputs).fold(0, |best, k| if scores[k] > scores[best] { k } else { best })
        };
        for (row, &class) in classes.iter().enumerate() {
            let weight = rows.weights.as_ref().map_or(1.0, |weights| weights[row]);
            let winners =
                scores.map(|scores| scores.get(row * outputs..(row + 1) * outputs).map(winner));
            for (right, winner) in self.right.iter_mut().zip(winners.into_iter().flatten()) {
                right.add(winner == class, weight);
            }
            self.winners_changed += u64::from(winners[1].is_some() && winners[0] != winners[1]);
        }
    }
}

impl AddAssign for RowCounts {
    fn add_assign(&mut self, other: Self) {
        self.rows += other.rows;
        self.saturation += other.saturation;
        self.right.iter_mut().zip(&other.right).for_each(|(own, other)| *own += other);
        self.winners_changed += other.winners_changed;
    }
}
