//! HGQ2's quantisers: the modes are in the configuration, and each element's widths among the weights.

use trigsmith_model::{Format, Lookup, Overflow, Rounding};

use crate::Result;
use crate::keras::config::Layer;
use crate::net::{Net, Tensor};

/// The widest argument that a function is tabulated for.
const MOST_TABLE_BITS: u32 = 20;

/// A quantiser, which may leave its values as they are.
pub struct Quantiser(Option<Fixed>);

struct Fixed {
    /// Each element's sign bits, whole bits and fractional bits. They broadcast.
    widths: [Tensor; 3],
    rounding: Rounding,
    /// Whether ties go down, which is the mirror image of their going up.
    is_mirrored: bool,
    /// There is none if the range is ignored.
    overflow: Option<Overflow>,
}

impl Quantiser {
    pub const NONE: Quantiser = Quantiser(None);

    /// `stored` gives its weights.
    pub fn new(config: Layer, stored: impl FnOnce() -> Result<Vec<Tensor>>) -> Result<Self> {
        config.refuse(&["scaler", "affine", "bw_mapper"])?;
        if config.number("qnoise_factor").is_some_and(|share| share != 1.0) {
            unsupported!("a `qnoise_factor` other than 1 is not supported");
        }
        let is_kif = match config.text("q_type").unwrap_or("") {
            "dummy" => return Ok(Quantiser::NONE),
            "kif" => true,
            "kbi" => false,
            other => unsupported!("the `q_type` {other:?} is not supported"),
        };
        let [round, limit] = ["round_mode", "overflow_mode"]
            .map(|key| config.text(key).unwrap_or("").to_uppercase());
        // Stochastic rounding is for training alone.
        let round = round.trim_start_matches("S_");
        let is_mirrored = round == "RND_MIN_INF";
        let (Some(rounding), Some(overflow)) =
            (Rounding::named(if is_mirrored { "RND" } else { round }), Overflow::named(&limit))
        else {
            unsupported!("the modes {round:?} and {limit:?} are not both supported");
        };
        let whole = |x: &Tensor| x.map(f64::round_ties_even);
        let stored = stored()?.iter().take(3).map(whole).collect::<Result<Vec<_>>>()?;
        let Ok([a, b, c]) = <[Tensor; 3]>::try_from(stored) else {
            invalid!("its widths are not in the file")
        };
        let widths = match (is_kif, overflow == Overflow::Wrap) {
            (true, true) => [b, c, a],
            (true, false) => [c, a, b],
            (false, true) => [b, c.clone(), a.zip(&c, |bits, whole| bits - whole)?],
            (false, false) => [c, b.clone(), a.zip(&b, |bits, whole| bits - whole)?],
        };
        // Weights that train with WRAP only round, though for `kbi` only in the mode RND.
        let is_free = config.flag("is_weight", false)
            && config.flag("trainable", true)
            && overflow == Overflow::Wrap
            && (is_kif || round == "RND");
        Ok(Quantiser(Some(Fixed {
            widths,
            rounding,
            is_mirrored,
            overflow: (!is_free).then_some(overflow),
        })))
    }

    /// The format of each cell of a tensor of this shape.
    fn formats(fixed: &Fixed, shape: &[usize]) -> Result<Vec<Format>> {
        let [signs, wholes, fractions] =
            fixed.widths.each_ref().map(|x| x.broadcast(shape)?.numbers());
        let format = |((sign, whole), fraction): ((f64, f64), f64)| match sign + whole + fraction {
            _ if fixed.overflow.is_none() => Format::fixed_point(
                Format::MAX_BITS,
                true,
                fraction.clamp(-500.0, 500.0) as i32,
                fixed.rounding,
            ),
            ..=0.0 => Format::covering(0, 0, 1.0, 0.0),
            bits => Format::fixed_point(
                bits as u32,
                sign > 0.0,
                fraction.clamp(-500.0, 500.0) as i32,
                fixed.rounding,
            ),
        };
        Ok(signs?.into_iter().zip(wholes?).zip(fractions?).map(format).collect())
    }

    pub fn is_none(&self) -> bool {
        self.0.is_none()
    }

    /// Quantises weights or activations.
    pub fn apply(&self, net: &mut Net, x: &Tensor) -> Result<Tensor> {
        let Some(fixed) = &self.0 else { return Ok(x.clone()) };
        let (formats, mut x) = (Self::formats(fixed, x.shape())?, x.clone());
        if fixed.is_mirrored {
            let wide = |format: &Format| Format { bits: 40, signed: true, ..*format };
            let negated = net.rescale(&x, -1.0, 0.0)?;
            let rounded =
                net.cast(&negated, &Vec::from_iter(formats.iter().map(wide)), Overflow::Saturate)?;
            x = net.rescale(&rounded, -1.0, 0.0)?;
        }
        net.cast(&x, &formats, fixed.overflow.unwrap_or(Overflow::Saturate))
    }

    /// Quantises `x`, and gives `result`'s quantisation of a function of that, as a table for each
    /// cell. The function is given the cell's place, and works in single precision as the source does.
    pub fn tabulate(
        &self,
        net: &mut Net,
        x: &Tensor,
        result: &Quantiser,
        function: impl Fn(usize, f32) -> f32,
    ) -> Result<Tensor> {
        let (Some(input), Some(output)) = (&self.0, &result.0) else {
            unsupported!("a table needs a quantiser on each side");
        };
        if output.is_mirrored {
            unsupported!("the mode \"RND_MIN_INF\" is not supported on a table's entries");
        }
        let pairs =
            Self::formats(input, x.shape())?.into_iter().zip(Self::formats(output, x.shape())?);
        let mut tables = vec![];
        for (cell, (argument, entry)) in pairs.enumerate() {
            if argument.bits > MOST_TABLE_BITS {
                unsupported!(
                    "a table of {} bits is past the limit of {MOST_TABLE_BITS}",
                    argument.bits
                );
            }
            [argument, entry].iter().try_for_each(Format::check)?;
            net.budget.spend(1 << argument.bits)?;
            let ([low, high], overflow) =
                (argument.codes(), output.overflow.unwrap_or(Overflow::Saturate));
            let value =
                |code| entry.cast(function(cell, argument.value(code) as f32).into(), overflow);
            tables.push(Lookup {
                first: argument.value(low),
                step: argument.step,
                values: (low..=high).map(value).collect(),
            });
        }
        let x = self.apply(net, x)?;
        net.look_up(&x, &tables)
    }
}
