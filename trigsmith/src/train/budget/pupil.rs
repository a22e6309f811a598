//! The kinds of model that can be trained for a budget, behind one interface.

use trigsmith_model::Format;
use trigsmith_trainer::budget::{Teach, networks, trees};
use trigsmith_trainer::{Error, Result, Sample};

use crate::train::Job;
use crate::train::method::Method;
use crate::{Model, Progress, Silent};

/// Gives a model with pinned formats, of about so many LUTs near those that it was drafted for,
/// and its loss.
pub(super) type Finish<'a> = Box<dyn Fn(f64) -> Result<(Model, f32)> + 'a>;

/// A method that is ready to fit one sample at any size.
pub(super) enum Pupil {
    Network(networks::Tutor),
    Trees(Box<trees::Tutor>),
}

impl Pupil {
    pub fn new(
        job: &Job,
        method: &Method,
        sample: &Sample,
        declared: &[Option<Format>],
        progress: &dyn Progress,
    ) -> Result<Self> {
        let teach = job.teacher.as_ref().map(|teacher| {
            |events: &Sample| {
                teacher.teach(events, &Silent).map_err(|error| Error::Invalid(error.to_string()))
            }
        });
        let teach = teach.as_ref().map(|teach| teach as Teach);
        match method {
            Method::Network(_, options) => {
                networks::Tutor::new(sample, declared, teach, options, progress).map(Pupil::Network)
            }
            Method::Bdt(options) => trees::Tutor::new(sample, declared, teach, options, progress)
                .map(|tutor| Pupil::Trees(Box::new(tutor))),
            _ => Err(Error::Invalid("this kind of model cannot be trained for a budget".into())),
        }
    }

    /// The fewest LUTs that are worth aiming at.
    pub fn fewest_luts(&self) -> f64 {
        match self {
            Pupil::Network(tutor) => tutor.fewest_luts(),
            Pupil::Trees(tutor) => tutor.fewest_luts(),
        }
    }

    /// The depth to start from. Each lower one, down to 0, gives a shorter latency.
    pub fn depth(&self) -> usize {
        match self {
            Pupil::Network(_) => networks::MAX_DEPTH,
            Pupil::Trees(_) => 0,
        }
    }

    /// How many times larger than its draft a model can be made.
    pub fn stretch(&self) -> f64 {
        match self {
            Pupil::Network(_) => 1.4,
            Pupil::Trees(_) => 2.0,
        }
    }

    /// Does the part of the training that holds for any size near `luts`.
    pub fn draft<'a>(
        &'a self,
        luts: f64,
        depth: usize,
        progress: &'a dyn Progress,
    ) -> Result<Finish<'a>> {
        match self {
            Pupil::Network(tutor) => {
                let draft = tutor.draft(luts, depth, progress)?;
                Ok(Box::new(move |luts| draft.finish(luts, progress)))
            }
            Pupil::Trees(tutor) => {
                let draft = tutor.draft(luts, progress)?;
                Ok(Box::new(move |luts| Ok(draft.finish(luts, progress)?)))
            }
        }
    }
}
