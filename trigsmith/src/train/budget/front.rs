//! `--sweep`: quality against area, as a table, a plot and a model file for each point.

use std::fmt::{self, Display, Formatter};
use std::path::{Path, PathBuf};

use minijinja::{Environment, UndefinedBehavior, context};

use super::Size;
use crate::train::{Quality, Trained};
use crate::{Error, Model, Result, files};

/// The plot's area for points, in pixels.
const PLOT: [f64; 2] = [480.0, 280.0];

/// The models of a sweep, the smallest first, and where their files go.
pub struct Front<'a> {
    output: &'a Path,
    points: Vec<(&'a Model, &'a Size, &'a Quality)>,
}

impl<'a> Front<'a> {
    /// The front of a sweep whose largest model is written to `output`.
    pub fn new(trained: &'a Trained, output: &'a Path) -> Self {
        let point =
            |one: &'a Trained| Some((&*one.model, one.size.as_ref()?, one.quality.as_ref()?));
        Front {
            output,
            points: trained.smaller.iter().rev().chain([trained]).filter_map(point).collect(),
        }
    }

    /// The files of the models.
    pub fn models(&self) -> impl Iterator<Item = PathBuf> {
        self.points.iter().map(|(_, size, _)| self.path_of(size))
    }

    /// Writes `NAME-BUDGET.json` for each point, `NAME-front.csv` and `NAME-front.svg`.
    pub fn write(&self) -> Result<()> {
        let mut table = String::from("budget,luts,counted,latency_ns,held_out\n");
        for (model, size, quality) in &self.points {
            files::write_model(&self.path_of(size), model)?;
            let Size { budget, luts, counted, timing } = size;
            table += &format!(
                "{budget},{luts},{counted},{:.1},{}\n",
                timing.latency_ns, quality.held_out
            );
        }
        files::write_whole(&self.beside("front.csv"), table.as_bytes())?;
        files::write_whole(&self.beside("front.svg"), self.plot()?.as_bytes())
    }

    fn path_of(&self, size: &Size) -> PathBuf {
        self.beside(&format!("{}.json", size.budget))
    }

    fn beside(&self, ending: &str) -> PathBuf {
        let mut name = self.output.file_stem().unwrap_or_default().to_owned();
        name.push(format!("-{ending}"));
        self.output.with_file_name(name)
    }

    fn plot(&self) -> Result<String> {
        let across =
            shares(self.points.iter().map(|(_, size, _)| libm::log2(size.luts as f64 + 1.0)));
        let up = shares(self.points.iter().map(|(.., quality)| quality.held_out));
        let point = |(at, (_, size, quality)): (usize, &(_, &Size, &Quality))| {
            let [x, y] = [across[at] * PLOT[0], (1.0 - up[at]) * PLOT[1]]
                .map(|pixels| pixels.round() as i64);
            context! { x, y, luts => size.luts, figure => quality.number(quality.held_out) }
        };
        let points: Vec<_> = self.points.iter().enumerate().map(point).collect();
        let metric = self.points.first().map(|(.., quality)| quality.metric.to_string());
        let mut templates = Environment::new();
        templates.set_undefined_behavior(UndefinedBehavior::Strict);
        templates
            .render_str(include_str!("front.svg"), context! { points, metric })
            .map_err(Error::invalid)
    }
}

/// Where each number lies between the lowest and the highest.
fn shares(numbers: impl Iterator<Item = f64> + Clone) -> Vec<f64> {
    let low = numbers.clone().fold(f64::MAX, f64::min);
    let range = numbers.clone().fold(f64::MIN, f64::max) - low;
    numbers.map(|number| if range > 0.0 { (number - low) / range } else { 0.5 }).collect()
}

impl Display for Front<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let Some((.., first)) = self.points.first() else { return Ok(()) };
        writeln!(f, "{:>8} {:>8} {:>10} {:>10}  model", "budget", "LUTs", "latency", first.metric)?;
        for (_, size, quality) in &self.points {
            let (Size { budget, luts, timing, .. }, file) = (size, self.path_of(size));
            let figure = quality.number(quality.held_out);
            writeln!(
                f,
                "{budget:>8} {luts:>8} {:>7.1} ns {figure:>10}  {}",
                timing.latency_ns,
                file.display()
            )?;
        }
        write!(f, "The plot is {}", self.beside("front.svg").display())
    }
}
