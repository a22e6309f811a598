//! Fits the model that is saved, and the further models that judge the method.

use trigsmith_trainer::quality::{Exam, Quality};
use trigsmith_trainer::{Result, Sample, forest};

use super::method::Method;
use super::{Job, Size, Trained};
use crate::{Cancelled, CheckedModel, Progress};

const HOLD_OUT: f64 = 0.2;
/// With fewer feature values than this, one fit does not keep the cores busy, so two run at once.
const SMALL_SAMPLE: usize = 1 << 21;

/// What is to be fitted, and judged against what.
pub(super) struct Training<'a> {
    pub job: &'a Job<'a>,
    pub method: &'a Method,
    /// The events, with the targets to fit.
    pub sample: &'a Sample,
    /// The same events with their labels, if a teacher gives the targets.
    pub truth: &'a Sample,
    /// The budget, if there is one.
    pub luts: Option<u64>,
}

impl Training<'_> {
    pub fn run(&self) -> Result<Trained> {
        let (options, progress) = (self.job.options, self.job.progress);
        let rows = self.sample.len();
        if options.hold_out == Some(0.0) {
            return self.fit(self.sample, progress);
        }
        let ((trained, out_of_bag), quality) = if rows * self.sample.width() < SMALL_SAMPLE {
            let aside = Aside { progress, shown: false };
            let (fitted, quality) = rayon::join(|| self.fit_all(), || self.judge(&aside));
            (fitted?, quality)
        } else {
            (self.fit_all()?, self.judge(&Aside { progress, shown: true }))
        };
        let quality = match quality {
            // Checks that were not asked for must not cost the user a model.
            Err(cause)
                if !cause.is_cancelled()
                    && options.folds.is_none()
                    && options.hold_out.is_none() =>
            {
                progress.note(&format!("the quality was not measured: {}", cause.message()));
                None
            }
            quality => Some(Quality { out_of_bag, ..quality? }),
        };
        Ok(Trained { quality, ..trained })
    }

    /// The model of all the events, and its out-of-bag figure if it has one.
    fn fit_all(&self) -> Result<(Trained, Option<f64>)> {
        match self.method {
            Method::Forest(options) if options.bootstrap => {
                let (model, scores) =
                    forest::fit_out_of_bag(self.sample, options, self.job.progress)?;
                let model = self.job.finish(model)?;
                let figure = self.exam().out_of_bag(&model, &scores);
                Ok((self.unjudged(model, None), figure))
            }
            _ => Ok((self.fit(self.sample, self.job.progress)?, None)),
        }
    }

    fn fit(&self, sample: &Sample, progress: &dyn Progress) -> Result<Trained> {
        let Training { job, method, .. } = *self;
        let Some(luts) = self.luts else {
            return Ok(self.unjudged(job.finish(method.fit(sample, progress)?)?, None));
        };
        let (model, size) = super::budget::fit(job, method, sample, luts, progress)?;
        Ok(self.unjudged(model, Some(size)))
    }

    fn unjudged(&self, model: CheckedModel, size: Option<Size>) -> Trained {
        Trained { model, rows: self.sample.len(), quality: None, size, smaller: vec![] }
    }

    fn exam(&self) -> Exam<'_> {
        Exam { truth: self.truth, effort: self.method.effort(), seed: self.job.options.seed }
    }

    fn judge(&self, progress: &dyn Progress) -> Result<Quality> {
        let fit = |events: &[u32]| {
            Ok(self.fit(&self.sample.subset(events), progress)?.model.into_model())
        };
        match self.job.options.folds {
            Some(folds) => self.exam().cross_validate(folds, fit),
            None => self.exam().hold_out(self.job.options.hold_out.unwrap_or(HOLD_OUT), fit),
        }
    }
}

/// The progress of a fit that only judges the method. Its notes would repeat the main fit's.
struct Aside<'a> {
    progress: &'a dyn Progress,
    shown: bool,
}

impl Progress for Aside<'_> {
    fn start(&self, stage: &str, total: Option<u64>) {
        if self.shown {
            self.progress.start(&format!("{stage} again, with rows held out"), total);
        }
    }

    fn advance(&self, steps: u64) -> std::result::Result<(), Cancelled> {
        self.progress.advance(if self.shown { steps } else { 0 })
    }
}
