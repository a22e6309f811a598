//! The quality of a fit, for people to read.

use std::fmt::{self, Display, Formatter};

use super::{Metric, Quality, Unseen};

/// Below this p-value, fitted and unseen events are said to differ.
const SIGNIFICANT: f64 = 0.01;
const IMPORTANCES_SHOWN: usize = 10;

impl Display for Metric {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.pad(match self {
            Metric::Auc => "AUC",
            Metric::Accuracy => "accuracy",
            Metric::Rms => "RMS error",
        })
    }
}

impl Display for Quality {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let (training, held_out) = (self.number(self.training), self.number(self.held_out));
        write!(f, "{:<12} {training} on training rows, {held_out} ", self.metric)?;
        match self.unseen {
            Unseen::HeldOut(share) => writeln!(f, "on held-out rows ({:.0}%)", share * 100.0)?,
            Unseen::Folds(folds) => {
                let squares: f64 = self.folds.iter().map(|x| (x - self.held_out).powi(2)).sum();
                let spread = self.number((squares / (folds - 1) as f64).sqrt());
                writeln!(f, "on held-out rows ({folds} folds, standard deviation {spread})")?;
            }
        }
        if let Some(figure) = self.out_of_bag {
            writeln!(f, "out of bag   {}", self.number(figure))?;
        }
        self.write_overfitting(f)?;
        self.write_importances(f)
    }
}

impl Quality {
    /// A figure, with as many digits as it deserves.
    pub fn number(&self, figure: f64) -> String {
        let plain = self.metric != Metric::Rms || (1e-2..1e6).contains(&self.held_out);
        if plain { format!("{figure:.4}") } else { format!("{figure:.3e}") }
    }

    fn write_overfitting(&self, f: &mut Formatter) -> fmt::Result {
        if self.overfitting.is_empty() {
            return Ok(());
        }
        let tests: Vec<_> = self
            .overfitting
            .iter()
            .map(|test| format!("{:.3} ({})", test.p_value, test.of))
            .collect();
        let differs = self.overfitting.iter().any(|test| test.p_value < SIGNIFICANT);
        let verdict = if differs { "unseen rows score differently" } else { "no sign of it" };
        writeln!(f, "overfitting  {verdict}: Kolmogorov-Smirnov p = {}", tests.join(", "))
    }

    fn write_importances(&self, f: &mut Formatter) -> fmt::Result {
        let (shown, rest) =
            self.importances.split_at(self.importances.len().min(IMPORTANCES_SHOWN));
        if !shown.is_empty() {
            writeln!(
                f,
                "importance   how much worse the {} is with a feature shuffled",
                self.metric
            )?;
        }
        for importance in shown {
            writeln!(
                f,
                "  {:>9}  {}",
                self.number(importance.loss),
                importance.feature.escape_debug()
            )?;
        }
        if rest.is_empty() { Ok(()) } else { writeln!(f, "             and {} more", rest.len()) }
    }
}
