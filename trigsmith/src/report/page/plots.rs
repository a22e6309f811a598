//! What each plot shows.

use trigsmith_data::stats::{Axis, Curves, Estimate, Findings};

use super::canvas::{Canvas, Plot, Scale};
use crate::report::scoring::Question;
use crate::report::text::digits;
use crate::report::{Rate, Report};

/// The shades of a density plot, which the style sheet defines.
const SHADES: u32 = 5;

/// The plots that apply to a report.
pub(super) fn plots(report: &Report) -> Vec<Plot> {
    let page = Plots { report, findings: &report.basis.findings };
    let plots = match &report.basis.question {
        Question::Quantity(_) => vec![page.residuals(), page.profile(0), page.profile(1)],
        question if question.output().is_none() => Vec::new(),
        Question::Classes(_) => vec![page.roc(), page.rate(), page.scores(), page.turn_on()],
    };
    plots.into_iter().chain([page.differences()]).flatten().collect()
}

struct Plots<'a> {
    report: &'a Report,
    findings: &'a Findings,
}

impl Plots<'_> {
    /// Draws something of each model, with the class that is also its name.
    fn each_model(&self, canvas: &mut Canvas, draw: impl Fn(&mut Canvas, &str, usize)) {
        let classes: &[_] =
            if self.report.float.is_some() { &["float", "fixed"] } else { &["alone"] };
        for (model, class) in classes.iter().enumerate().rev() {
            draw(canvas, class, model);
            if classes.len() > 1 {
                canvas.name(class, class);
            }
        }
    }

    fn leading_curves(&self) -> &Curves {
        &self.findings.curves[self.report.leading()]
    }

    fn score_label(&self) -> &'static str {
        if self.report.basis.is_raw { "Raw score" } else { "Output" }
    }

    /// For each cut that passes some background: the cut, the rate and the efficiency.
    fn rates(&self, model: usize) -> impl Iterator<Item = (f64, f64, f64)> {
        let measured =
            self.findings.curves[model].points.iter().filter(|point| point.background > 0.0);
        measured
            .map(|point| (point.cut, point.background * self.report.input_rate_hz, point.signal))
    }

    fn rate_scale(&self) -> Option<Scale> {
        let rates = (0..=self.report.leading()).flat_map(|model| self.rates(model));
        let lowest = rates.map(|(_, rate, _)| rate).reduce(f64::min)?;
        let lowest = lowest.min(self.report.target_rate_hz.unwrap_or(lowest));
        Some(Scale::rate([lowest, self.report.input_rate_hz]))
    }

    fn target(&self) -> String {
        let target = self.report.target_rate_hz.map(Rate);
        target
            .map(|target| format!(" The dotted line is the target of {target}."))
            .unwrap_or_default()
    }

    fn roc(&self) -> Option<Plot> {
        self.report.figures.auc?;
        let mut canvas = Canvas::new(self.rate_scale()?, Scale::percent("Signal efficiency"));
        self.report.target_rate_hz.inspect(|&rate| canvas.vertical("guide", rate));
        self.each_model(&mut canvas, |canvas, class, model| {
            canvas.line(class, self.rates(model).map(|(_, rate, efficiency)| (rate, efficiency)));
        });
        let chosen = self.report.figures.working_point.as_ref().and_then(|point| {
            let (value, [low, high]) =
                point.signal_efficiency.zip(point.signal_efficiency_interval)?;
            Some((point.rate_hz, Estimate { value, low, high }))
        });
        canvas.dots("chosen", chosen);
        canvas.finish("Efficiency against rate", format!("The ROC curve.{}", self.target()))
    }

    fn rate(&self) -> Option<Plot> {
        let mut canvas =
            Canvas::new(Scale::of_bins("Cut", self.leading_curves().axis), self.rate_scale()?);
        self.report.target_rate_hz.inspect(|&rate| canvas.horizontal("guide", rate));
        self.each_model(&mut canvas, |canvas, class, model| {
            canvas.line(class, self.rates(model).map(|(cut, rate, _)| (cut, rate)));
        });
        let chosen = self.report.figures.working_point.as_ref().map(|point| {
            let [low, high] = point.rate_hz_interval;
            (point.cut, Estimate { value: point.rate_hz, low, high })
        });
        canvas.dots("chosen", chosen);
        canvas.finish(
            "Rate against cut",
            format!("It ends at the last background event.{}", self.target()),
        )
    }

    fn histogram_canvas(&self, label: &str) -> Canvas {
        let Curves { axis, shares, .. } = self.leading_curves();
        let filled = shares.iter().flatten().copied().filter(|share| *share > 0.0);
        let range = [filled.fold(1.0, f64::min) / 2.0, 1.0];
        Canvas::new(Scale::of_bins(label, *axis), Scale::logarithmic("Share per bin", range))
    }

    fn scores(&self) -> Option<Plot> {
        let Curves { axis, shares, .. } = self.leading_curves();
        let mut canvas = self.histogram_canvas(self.score_label());
        for (side, class) in ["background", "signal"].into_iter().enumerate() {
            if shares.iter().any(|share| share[side] != 0.0) {
                canvas.steps(class, *axis, shares.iter().map(|share| share[side]));
                canvas.name(class, class);
            }
        }
        let cut = self.report.figures.working_point.as_ref().map(|point| point.cut);
        cut.inspect(|&cut| canvas.vertical("guide", cut));
        let guide = if cut.is_some() { " The dotted line is the cut." } else { "" };
        canvas.finish("Scores", format!("Each distribution sums to one.{guide}"))
    }

    fn versus_scale(&self) -> Option<(Axis, Scale)> {
        let (axis, name) = (self.findings.detail.versus()?, &self.report.basis.options.versus);
        Some((axis, Scale::of_bins(name.as_deref().unwrap_or("Truth"), axis)))
    }

    fn turn_on(&self) -> Option<Plot> {
        self.report.figures.working_point.as_ref()?;
        let (axis, scale) = self.versus_scale()?;
        let mut canvas = Canvas::new(scale, Scale::percent("Signal efficiency"));
        self.each_model(&mut canvas, |canvas, class, model| {
            let estimates = self.findings.detail.turn_on(model).map(|fraction| fraction.estimate());
            canvas.dots(class, self.in_bins(axis, model, estimates));
        });
        canvas
            .finish("Turn-on", "The signal that passes the cut. Up to 2% at each end is not shown.")
    }

    /// Puts each estimate in its bin, with two models side by side.
    fn in_bins(
        &self,
        axis: Axis,
        model: usize,
        estimates: impl Iterator<Item = Option<Estimate>>,
    ) -> Vec<(f64, Estimate)> {
        let within = if self.report.float.is_some() { [0.33, 0.67][model] } else { 0.5 };
        estimates
            .zip(0..)
            .filter_map(|(estimate, bin)| Some((axis.at(f64::from(bin) + within), estimate?)))
            .collect()
    }

    fn residuals(&self) -> Option<Plot> {
        let Curves { axis, shares, .. } = self.leading_curves();
        let mut canvas = self.histogram_canvas("Prediction − truth");
        canvas.steps("alone", *axis, shares.iter().map(|share| share[0]));
        canvas.finish("Residuals", "The first and last bins take in the far tails.")
    }

    /// The bias (0) or the resolution (1) in bins.
    fn profile(&self, figure: usize) -> Option<Plot> {
        let (axis, scale) = self.versus_scale()?;
        let points = |model| {
            let estimates =
                self.findings.detail.profile(model).map(|bin| Some(bin.mean_and_spread()?[figure]));
            self.in_bins(axis, model, estimates)
        };
        let all = (0..=self.report.leading()).flat_map(points);
        let range = all.fold([0.0; 2], |[low, high], (_, e)| [e.low.min(low), e.high.max(high)]);
        let title = ["Bias", "Resolution"][figure];
        let mut canvas = Canvas::new(scale, Scale::of_bins(title, Axis::covering(range, 20)));
        self.each_model(&mut canvas, |canvas, class, model| canvas.dots(class, points(model)));
        let what = ["mean", "standard deviation"][figure];
        canvas.finish(title, format!("The {what} of prediction − truth in each bin."))
    }

    fn differences(&self) -> Option<Plot> {
        let ([across, up], counts) = self.findings.detail.differences()?;
        let x = Scale::of_bins(&format!("{} in float", self.score_label()), across);
        let mut canvas = Canvas::new(x, Scale::of_bins("Fixed − float", up));
        let most = libm::log(*counts.iter().max()? as f64 + 1.0);
        let shade = |count: u64| (libm::log(count as f64) / most * f64::from(SHADES)) as u32;
        for level in 0..SHADES {
            let cells =
                (0..counts.len()).filter(|&cell| counts[cell] > 0 && shade(counts[cell]) == level);
            let corner = |cell: usize, far| {
                (across.at((cell / up.bins + far) as f64), up.at((cell % up.bins + far) as f64))
            };
            canvas.cells(
                &format!("cell shade{level}"),
                cells.map(|cell| [corner(cell, 0), corner(cell, 1)]),
            );
        }
        let [rms, largest] =
            [self.findings.detail.rms_difference()?, self.findings.largest_difference].map(digits);
        let caption = format!(
            "Darker cells hold more events. The RMS difference is {rms}, and the largest {largest}."
        );
        canvas.finish("Fixed against float", caption)
    }
}
