//! Comparisons and masks. True is 1 and false is 0.

use super::{Net, Tensor};
use crate::Result;
use trigsmith_model::Function;

impl Net {
    /// An operator of two operands, by its name in lower case, if it is a comparison or of logic.
    pub fn logic(&mut self, name: &str, a: &Tensor, b: &Tensor) -> Result<Option<Tensor>> {
        let (is_negated, result) = match name {
            "greater" | "lessequal" => (name != "greater", self.greater(a, b)?),
            "less" | "greaterequal" => (name != "less", self.greater(b, a)?),
            "equal" | "notequal" | "xor" => (name == "equal", self.differs(a, b)?),
            "and" => (false, self.multiply(a, b)?),
            "or" => (false, self.extreme(a, b, 1.0)?),
            _ => return Ok(None),
        };
        if is_negated { self.not(&result) } else { Ok(result) }.map(Some)
    }

    fn greater(&mut self, a: &Tensor, b: &Tensor) -> Result<Tensor> {
        if a.is_constant() && b.is_constant() {
            return a.zip(b, |a, b| f64::from(a > b));
        }
        // The source rounds a feature to single precision before it compares it with a constant.
        let halfway = |side: fn(f32) -> f32, x: f64| x.midpoint(side(x as f32).into());
        let is_rounded = |x: &Tensor| {
            let is_single = |c: &f64| *c != 0.0 && f64::from(*c as f32) == *c;
            self.single && x.numbers().is_ok_and(|all| all.iter().all(is_single))
        };
        let difference = match (is_rounded(a), is_rounded(b)) {
            (true, _) => self.subtract(&a.map(|x| halfway(f32::next_down, x))?, b)?,
            (_, true) => self.subtract(a, &b.map(|x| halfway(f32::next_up, x))?)?,
            _ => self.subtract(a, b)?,
        };
        self.apply(&difference, Function::Step)
    }

    pub fn differs(&mut self, a: &Tensor, b: &Tensor) -> Result<Tensor> {
        let (above, below) = (self.greater(a, b)?, self.greater(b, a)?);
        self.add(&above, &below)
    }

    pub fn not(&mut self, truth: &Tensor) -> Result<Tensor> {
        self.rescale(truth, -1.0, 1.0)
    }

    /// `yes` where `truth` holds, and `no` elsewhere.
    pub fn choose(&mut self, truth: &Tensor, yes: &Tensor, no: &Tensor) -> Result<Tensor> {
        let [truth, yes, no] = Tensor::aligned([truth, yes, no])?;
        if let Ok(truths) = truth.numbers() {
            let pairs = truths.into_iter().zip(yes.cells().iter().zip(no.cells()));
            return Tensor::new(
                truth.shape(),
                pairs.map(|(t, (y, n))| if t == 0.0 { *n } else { *y }),
            );
        }
        let numbers = yes.cells().iter().chain(no.cells()).filter_map(|cell| cell.constant());
        if numbers.into_iter().any(f64::is_infinite) {
            unsupported!(
                "a mask that fills in an infinity has no fixed-point form: use -100 or so"
            );
        }
        let falsehood = self.not(&truth)?;
        let (kept, filled) = (self.multiply(&truth, &yes)?, self.multiply(&falsehood, &no)?);
        self.add(&kept, &filled)
    }
}
