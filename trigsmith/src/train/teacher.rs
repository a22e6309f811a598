//! `--teacher`: another model's scores as the targets.

use trigsmith_data::Features;
use trigsmith_model::{Link, Task as ModelTask};
use trigsmith_trainer::{Sample, Targets};

use super::Task;
use super::table::Table;
use crate::{CheckedModel, Error, Given, Model, Progress, Result};

/// The model to follow. Its student has the same inputs.
pub(super) struct Teacher {
    pub model: CheckedModel,
    /// Whether the student learns probabilities or raw scores.
    pub task: Task,
}

impl Teacher {
    pub fn load(
        given: &Given<CheckedModel>,
        task: Option<Task>,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let model = given.get(|path| crate::load_model(path, progress))?.into_owned();
        let task = match (model.task, task) {
            (ModelTask::Regression, Some(Task::Classification)) => {
                return Err(given.blame()(Error::invalid("this teacher is not a classifier")));
            }
            (ModelTask::Regression, _) => Task::Regression,
            (_, task) => task.unwrap_or(Task::Classification),
        };
        Ok(Teacher { model, task })
    }

    pub fn features(&self) -> Features {
        crate::features_of(&self.model)
    }

    /// The task that labels must have, to judge the student by.
    pub fn task_of_labels(&self) -> Task {
        if self.model.task == ModelTask::Regression {
            Task::Regression
        } else {
            Task::Classification
        }
    }

    pub fn check(&self, table: &Table) -> Result<()> {
        let (inputs, features) = (self.model.inputs.len(), table.names.len());
        match &table.first_missing {
            Some(place) if !self.model.accepts_missing => {
                Err(Error::invalid(format!("{place} is missing, which the teacher does not take")))
            }
            _ if inputs != features => Err(Error::invalid(format!(
                "the teacher has {inputs} inputs, and the events have {features} features"
            ))),
            _ => Ok(()),
        }
    }

    /// Checks that the labels which judge the student are of the teacher's classes.
    pub fn check_labels(&self, labelled: &Sample) -> Result<()> {
        let (ours, theirs) = (&self.model.classes, labelled.classes());
        let reordered = ours != theirs && ours.iter().any(|class| theirs.contains(class));
        let outputs = self.model.outputs();
        let both_of_two = self.task == Task::Classification && outputs == 2 && theirs.len() == 2;
        if (labelled.outputs() == outputs || both_of_two) && !reordered {
            return Ok(());
        }
        Err(Error::invalid(format!(
            "the labels {theirs:?} do not suit a teacher with {outputs} outputs and the classes \
             {ours:?}; name the signal with [[signal_label]], or leave [[label]] out"
        )))
    }

    /// The same events, with the teacher's scores as their targets.
    pub fn teach(&self, sample: &Sample, progress: &dyn Progress) -> Result<Sample> {
        progress.start("Asking the teacher", None);
        let (scores, outputs) = (sample.scores(&self.model), self.model.outputs());
        let narrow = |values: Vec<f64>| values.into_iter().map(|value| value as f32).collect();
        let targets = match self.task {
            Task::Regression => Targets::Quantities { outputs, values: narrow(scores) },
            Task::Classification => Targets::Probabilities {
                classes: (0..outputs.max(2)).map(|class| class.to_string()).collect(),
                values: narrow(self.probabilities(scores)),
            },
        };
        sample.with_targets(targets)
    }

    /// The teacher's predictions where those are probabilities, or else the usual link's.
    fn probabilities(&self, scores: Vec<f64>) -> Vec<f64> {
        let outputs = self.model.outputs();
        let through = |link: &Link| {
            let mut values = scores.clone();
            values.chunks_mut(outputs).for_each(|event| link.apply(event));
            values
        };
        let mut values = through(&self.model.link);
        if !values.iter().all(|p| (-1e-6..=1.0 + 1e-6).contains(p)) {
            values = through(&if outputs == 1 { Link::SIGMOID } else { Link::Softmax });
        }
        let shares = |event: &[f64]| {
            let total = if outputs == 1 { 1.0 } else { event.iter().sum::<f64>().max(1e-30) };
            // A binary student has the signal's output alone.
            let first = usize::from(outputs == 2);
            event[first..].iter().map(|p| (p / total).clamp(0.0, 1.0)).collect::<Vec<_>>()
        };
        values.chunks(outputs).flat_map(shares).collect()
    }

    /// Makes a student's scores mean what the teacher's do.
    pub fn hand_on(&self, student: &mut Model) {
        student.classes = self.model.classes.clone();
        if self.task == Task::Regression {
            (student.task, student.link) = (self.model.task, self.model.link.clone());
        }
    }
}
