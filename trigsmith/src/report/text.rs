//! A report in words: its verdict, its notes and its table.

use std::fmt::{self, Display, Formatter};

use trigsmith_data::stats::Estimate;

use super::figures::ENOUGH_PASSING;
use super::scoring::Question;
use super::{Figures, Rate, Report, WorkingPoint};

/// How a figure is found and written.
type Cell = fn(&Figures) -> Option<String>;

const ROWS: [(&str, Cell); 9] = [
    ("Cut", |figures| Some(figures.working_point.as_ref()?.short_cut.to_string())),
    ("Cut code", |figures| Some(figures.working_point.as_ref()?.cut_code?.to_string())),
    ("Rate", |figures| figures.working_point.as_ref().map(rate)),
    ("Background passing", |figures| {
        Some(count(figures.working_point.as_ref()?.background_passing))
    }),
    ("Signal efficiency", |figures| efficiency(figures.working_point.as_ref()?)),
    ("AUC", |figures| Some(format!("{:.5}", figures.auc?))),
    ("Accuracy", |figures| Some(uncertain(figures.accuracy?, 0.01, "%"))),
    ("Bias", |figures| Some(uncertain(figures.bias?, 1.0, ""))),
    ("Resolution", |figures| Some(uncertain(figures.resolution?, 1.0, ""))),
];

impl Report {
    pub(super) fn write_verdict(&self) -> String {
        let (figures, input) = (&self.figures, Rate(self.input_rate_hz));
        let finding = match (&figures.working_point, self.target_rate_hz.map(Rate)) {
            (Some(point), Some(target)) => {
                let cut = match point.cut_code {
                    Some(code) => format!("code {code} (a score of {})", point.short_cut),
                    None => point.short_cut.to_string(),
                };
                let kept = efficiency(point).map(|kept| format!(" and keeps {kept} of the signal"));
                let doubt = self
                    .events_needed
                    .map(|_| format!(", but the sample is too small to measure {target}"));
                let [kept, doubt] = [kept, doubt].map(Option::unwrap_or_default);
                format!("A cut at {cut} turns {input} into {}{kept}{doubt}", rate(point))
            }
            (None, Some(target)) => self.why_no_cut(target),
            (_, None) => self.finding_without_rate(),
        };
        let changes = match (self.decisions_changed, self.winners_changed) {
            (Some(changed), _) => {
                format!("the decision for {} of {} events", count(changed), count(self.events()))
            }
            (_, Some(changed)) => {
                format!("the winner in {} of {} rows", count(changed), count(self.rows))
            }
            _ => return finding + ".",
        };
        format!("{finding}; fixed point changes {changes}.")
    }

    fn why_no_cut(&self, target: Rate) -> String {
        if let Some(needed) = self.events_needed {
            let (needed, found) = (count(needed), count(self.background_crossings.unwrap_or(0)));
            return format!(
                "The sample is too small to measure {target}: that takes at least {needed} \
                 background events, and it has {found}"
            );
        }
        let points = &self.basis.findings.curves[self.leading()].points;
        let least = points.iter().map(|point| point.background).find(|share| *share > 0.0);
        let least = Rate(least.unwrap_or(1.0) * self.input_rate_hz);
        format!(
            "No cut gives a measurable rate within {target}: the highest background score alone passes {least}"
        )
    }

    fn finding_without_rate(&self) -> String {
        let Figures { auc, accuracy, bias, resolution, .. } = self.figures;
        let events = count(self.events());
        match (auc, accuracy, bias.zip(resolution)) {
            (Some(auc), ..) => format!("The AUC is {auc:.4} on {events} events"),
            (_, Some(accuracy), _) => {
                format!("The accuracy is {} on {events} rows", uncertain(accuracy, 0.01, "%"))
            }
            (.., Some((bias, resolution))) => format!(
                "The bias is {} and the resolution {} on {events} events",
                uncertain(bias, 1.0, ""),
                uncertain(resolution, 1.0, "")
            ),
            _ if self.background_events.is_some() => {
                "There is no AUC without both signal and background".into()
            }
            _ => "The events are too few, or their weights too negative, for any figure".into(),
        }
    }

    pub(super) fn write_notes(&self) -> Vec<String> {
        let (figures, mut notes) = (&self.figures, Vec::new());
        if let Some((needed, point)) = self.events_needed.zip(figures.working_point.as_ref()) {
            notes.push(format!(
                "Too few background events pass: {}. It takes at least {} background events like these \
                 for {ENOUGH_PASSING} to pass, which measures the rate to a third of itself.",
                count(point.background_passing),
                count(needed)
            ));
        }
        if self.target_rate_hz.is_none() && self.background_events.is_some() {
            notes.push(
                "Give [[rate]], such as [[rate=5kHz]], for the cut and its efficiency.".into(),
            );
        }
        if figures.auc.is_some_and(|auc| auc < 0.5) {
            notes.push(
                "The signal scores lower than the background. Are the labels the other way round?"
                    .into(),
            );
        }
        if let Some(bound) = figures.auc_bound.filter(|bound| *bound > 0.0) {
            notes.push(format!(
                "The scores are so many that they were binned for the AUC, which is right to {bound:.0e}. \
                 Any working point is exact."
            ));
        }
        if !self.basis.is_raw && matches!(self.basis.question, Question::Classes(_)) {
            notes.push(
                "The design has the link in it, so scores and cuts are after the link.".into(),
            );
        }
        notes
    }

    fn events(&self) -> u64 {
        self.background_events.zip(self.signal_events).map_or(self.rows, |(a, b)| a + b)
    }

    /// The figures under a header. The first column names them.
    pub(super) fn table(&self) -> Vec<Vec<String>> {
        let models: Vec<_> = self.float.iter().chain([&self.figures]).collect();
        let header = ["", "float", "fixed"].into_iter().take(1 + models.len()).map(String::from);
        let row = |(name, cell): (&str, Cell)| {
            let cells: Vec<_> = models.iter().map(|figures| cell(figures)).collect();
            let has_any = cells.iter().any(Option::is_some);
            let cells = cells.into_iter().map(|cell| cell.unwrap_or_else(|| "-".into()));
            has_any.then(|| [name.to_string()].into_iter().chain(cells).collect())
        };
        [header.collect()].into_iter().chain(ROWS.into_iter().filter_map(row)).collect()
    }

    /// What the figures were measured on.
    pub(super) fn sample(&self) -> String {
        let events = match self.background_events.zip(self.signal_events) {
            Some((background, signal)) => {
                format!("{} background and {} signal events", count(background), count(signal))
            }
            None => format!("{} rows", count(self.rows)),
        };
        let rows = if self.events() == self.rows {
            String::new()
        } else {
            format!(" in {} rows", count(self.rows))
        };
        let crossings =
            self.background_crossings.filter(|all| Some(*all) != self.background_events);
        let crossings =
            crossings.map(|all| format!(" The background stands for {} crossings.", count(all)));
        let crossings = crossings.unwrap_or_default();
        format!(
            "Measured on {events}{rows}.{crossings} Uncertainties are statistical, and cover 68%."
        )
    }
}

impl Display for Report {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        writeln!(out, "{}\n", self.verdict)?;
        let table = self.table();
        let width =
            |column: usize| table.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
        for row in table.iter().filter(|_| table.len() > 1) {
            let cells =
                row.iter().enumerate().map(|(column, cell)| format!("  {cell:0$}", width(column)));
            writeln!(out, "{}", cells.collect::<String>().trim_end())?;
        }
        writeln!(out, "\n{}", self.sample())?;
        self.notes.iter().try_for_each(|note| writeln!(out, "{note}"))
    }
}

fn rate(point: &WorkingPoint) -> String {
    let ((unit, size), [low, high]) = (Rate(point.rate_hz).unit(), point.rate_hz_interval);
    uncertain(Estimate { value: point.rate_hz, low, high }, size, &format!(" {unit}"))
}

fn efficiency(point: &WorkingPoint) -> Option<String> {
    let (value, [low, high]) = point.signal_efficiency.zip(point.signal_efficiency_interval)?;
    Some(uncertain(Estimate { value, low, high }, 0.01, "%"))
}

/// A figure in some unit, to two digits of its uncertainty.
fn uncertain(Estimate { value, low, high }: Estimate, size: f64, unit: &str) -> String {
    let [value, down, up] = [value, value - low, high - value].map(|x| x / size);
    let (larger, smaller) = (up.max(down), up.min(down));
    if larger <= 1e-12 * value.abs() {
        return format!("{}{unit}", digits(value));
    }
    let places = (1.0 - libm::log10(larger).floor()).clamp(0.0, 17.0) as usize;
    if larger < 1.2 * smaller {
        format!("{value:.places$} ± {:.places$}{unit}", (up + down) / 2.0)
    } else {
        format!("{value:.places$} +{up:.places$} −{down:.places$}{unit}")
    }
}

/// A number to five digits.
pub(super) fn digits(number: f64) -> String {
    let rounded: f64 = format!("{number:.4e}").parse().unwrap_or(number);
    let is_plain = rounded == 0.0 || (1e-4..1e7).contains(&rounded.abs());
    if is_plain { (rounded + 0.0).to_string() } else { format!("{rounded:e}") }
}

/// A count with its thousands apart.
pub(super) fn count(number: u64) -> String {
    match number {
        0..1000 => number.to_string(),
        _ => format!("{},{:03}", count(number / 1000), number % 1000),
    }
}
