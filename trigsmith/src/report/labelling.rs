//! What each label means to a model.

use serde::{Deserialize, Serialize};
use trigsmith_data::Labels;

use crate::{Error, Events, Model, Result};

/// The usual labels of the background and of the signal, in lower case.
const USUAL: [&[&str]; 2] =
    [&["0", "-1", "b", "bg", "bkg", "background"], &["1", "s", "sig", "signal"]];

/// Which class each label names, and which class is the signal.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Labelling {
    /// The model's own labels, if it has them.
    classes: Vec<String>,
    outputs: usize,
    /// For a model with one score, a label that the user has called the signal.
    signal_label: Option<String>,
    signal: Option<usize>,
}

impl Labelling {
    /// For a classifier. `class` is the label of the signal, if the user names one.
    pub fn new(model: &Model, class: Option<&str>) -> Result<Self> {
        let (classes, outputs) =
            (model.classes.iter().map(|class| spelt(class)).collect(), model.outputs());
        let mut labelling = Self { classes, outputs, signal_label: None, signal: Some(1) };
        if outputs == 1 {
            labelling.signal_label = class.map(spelt);
        } else {
            let index = |class| {
                labelling.class(&spelt(class)).ok_or_else(|| {
                    Error::invalid(format!("[[class]] is {class:?}, but {}", labelling.known()))
                })
            };
            labelling.signal = class.map(index).transpose()?;
        }
        Ok(labelling)
    }

    /// The index of the signal's class. A model with one score has the classes 0 and 1.
    pub fn signal(&self) -> Option<usize> {
        self.signal
    }

    /// The output whose score is cut on.
    pub fn output(&self) -> Option<usize> {
        if self.outputs == 1 { Some(0) } else { self.signal }
    }

    /// The index of each row's class. A label that names none is an error.
    pub fn classes(&self, events: &Events) -> Result<Vec<usize>> {
        let labels = labels(events)?;
        let classes = labels.classes();
        let known: Vec<_> = classes.names.iter().map(|name| self.class(&spelt(name))).collect();
        let class = |(row, &index): (usize, &u32)| {
            known[index as usize].ok_or_else(|| {
                let (place, label) = (events.place(row), labels.text(row));
                Error::invalid(format!("{place}: the label is {label:?}, but {}", self.known()))
            })
        };
        classes.indices.iter().enumerate().map(class).collect()
    }

    fn class(&self, label: &str) -> Option<usize> {
        if let Some(signal) = &self.signal_label {
            return Some(usize::from(label == signal));
        }
        let own = self.classes.iter().position(|class| class == label);
        // Where the classes are numbers, another number is a mistake rather than an index.
        if own.is_some()
            || self.classes.iter().any(|class| class.parse::<f64>().is_ok() && !self.is_plain())
        {
            return own;
        }
        match self.outputs {
            1 => USUAL.iter().position(|usual| usual.contains(&&*label.to_lowercase())),
            outputs => label.parse().ok().filter(|&index| index < outputs),
        }
    }

    /// Whether the classes are only 0, 1, 2 and so on, which says nothing about the labels.
    fn is_plain(&self) -> bool {
        self.classes.iter().zip(0..).all(|(class, index)| *class == format!("{index}"))
    }

    fn known(&self) -> String {
        let classes = &self.classes;
        match (classes.len(), self.outputs) {
            (0, 1) => {
                "the signal is 1 and the background 0; name another signal with [[class]]".into()
            }
            (_, 1) => {
                format!("the model's classes are {classes:?}; name another signal with [[class]]")
            }
            (0, outputs) => format!("the model's classes are 0 to {}", outputs - 1),
            _ => format!("the model's classes are {classes:?}"),
        }
    }
}

pub(super) fn labels(events: &Events) -> Result<&Labels> {
    events.labels.as_ref().ok_or_else(|| Error::invalid("the events have no labels"))
}

/// A label as the readers spell it: `1.0` and `True` are `1`.
fn spelt(label: &str) -> String {
    let truth = label.to_lowercase().parse::<bool>().ok().map(f64::from);
    let number = label.parse::<f64>().ok().or(truth);
    number.map_or_else(|| label.into(), |number| (number + 0.0).to_string())
}
