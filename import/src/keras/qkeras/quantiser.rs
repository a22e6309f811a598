//! QKeras's quantisers, from objects or from texts such as `quantized_bits(8,2,alpha=1)`.

use serde_json::{Map, Value as Json};
use trigsmith_model::{Format, Function, Overflow, Rounding};

use super::scales::{self, EPSILON};
use crate::Result;
use crate::keras::config::Layer;
use crate::net::{Net, Tensor};

/// Each quantiser's settings, in the order in which a text may give them.
const KINDS: [(&str, &str); 8] = [
    (
        "quantized_bits",
        "bits integer symmetric keep_negative alpha use_stochastic_rounding scale_axis",
    ),
    (
        "quantized_relu",
        "bits integer use_sigmoid negative_slope use_stochastic_rounding relu_upper_bound is_quantized_clip",
    ),
    ("quantized_tanh", "bits use_stochastic_rounding symmetric use_real_tanh"),
    ("quantized_sigmoid", "bits symmetric use_real_sigmoid use_stochastic_rounding"),
    (
        "quantized_po2",
        "bits max_value use_stochastic_rounding quadratic_approximation log2_rounding",
    ),
    (
        "quantized_relu_po2",
        "bits max_value negative_slope use_stochastic_rounding quadratic_approximation log2_rounding",
    ),
    ("ternary", "alpha threshold use_stochastic_rounding number_of_unrolls"),
    ("binary", "use_01 alpha use_stochastic_rounding"),
];
/// Settings that only matter in training.
const IDLE: [&str; 5] = ["var_name", "use_ste", "use_variables", "name", "qnoise_factor"];
/// The most steps of a quantiser of activations that is not a format.
const MOST_STEPS: usize = 300;

/// A quantiser, as an object in a configuration.
pub struct Quantiser(Json);

impl Quantiser {
    /// The quantiser that a setting names, if it names one.
    pub fn of(setting: &Json, is_kernel: bool) -> Result<Option<Self>> {
        let given = Layer(setting);
        let text = setting.as_str().map(|text| text.split_once('(').unwrap_or((text, ")")));
        let name = text.map_or(given.class(), |(name, _)| name.trim());
        let is_theirs = given.is_builtin() || given.module().starts_with("qkeras");
        let Some((_, keys)) = KINDS.iter().find(|(kind, _)| *kind == name && is_theirs) else {
            if given.module().starts_with("qkeras") || name.starts_with("quantized_") {
                unsupported!("the quantiser {name:?} is not supported");
            }
            return Ok(None);
        };
        let mut config = match text {
            Some((_, arguments)) => parse(arguments, keys)?,
            None => setting["config"].as_object().cloned().unwrap_or_default(),
        };
        if is_kernel && keys.contains("alpha") && config.get("alpha").is_none_or(Json::is_null) {
            config.insert("alpha".into(), "auto_po2".into());
        }
        let quantiser = Quantiser(serde_json::json!({ "class_name": name, "config": config }));
        let is_known = |key: &&str| keys.split(' ').chain(IDLE).any(|known| known == *key);
        let unknown: Vec<&str> =
            config.keys().map(String::as_str).filter(|key| !is_known(key)).collect();
        let settings = Layer(&quantiser.0);
        settings.refuse(&unknown)?;
        settings.refuse(&["use_sigmoid", "relu_upper_bound"])?;
        if !settings.get("scale_axis").is_null()
            || settings.number("qnoise_factor").is_some_and(|share| share != 1.0)
        {
            unsupported!("a `scale_axis`, or a `qnoise_factor` other than 1, is not supported");
        }
        Ok(Some(quantiser))
    }

    /// The same for a setting that is a quantiser or null.
    pub fn required(setting: &Json, is_kernel: bool) -> Result<Option<Self>> {
        match Quantiser::of(setting, is_kernel)? {
            None if !setting.is_null() => {
                let name = setting.as_str().unwrap_or(Layer(setting).class());
                unsupported!("the quantiser {name:?} is not supported")
            }
            found => Ok(found),
        }
    }

    fn number(&self, key: &str, default: f64) -> f64 {
        Layer(&self.0).number(key).unwrap_or(default)
    }

    fn is_set(&self, key: &str) -> bool {
        self.number(key, 0.0) != 0.0
    }

    /// Quantises weights or activations.
    pub fn apply(&self, net: &mut Net, x: &Tensor) -> Result<Tensor> {
        let settings = Layer(&self.0);
        let (kind, bits, whole) =
            (settings.class(), self.number("bits", 8.0), self.number("integer", 0.0));
        if !(1.0..=40.0).contains(&bits)
            || whole.abs() > 100.0
            || bits.fract() != 0.0
            || whole.fract() != 0.0
        {
            invalid!("{bits} bits, of which {whole} are whole, are not a format");
        }
        if let Some(key) =
            ["bits", "integer", "alpha"].iter().find(|key| settings.numbers(key).len() > 1)
        {
            unsupported!("a list as its `{key}` is not supported");
        }
        if let Some(alpha) = settings.text("alpha") {
            return scales::fitted(settings, alpha, x);
        }
        let overflow =
            if self.is_set("symmetric") { Overflow::Symmetric } else { Overflow::Saturate };
        let format = |signed: bool, whole: f64| {
            let fraction = bits - whole - f64::from(signed);
            [Format::fixed_point(bits as u32, signed, fraction as i32, Rounding::HalfEven)]
        };
        let signed = self.number("keep_negative", 1.0) != 0.0;
        let rounded = match kind {
            "binary" | "quantized_bits" if kind == "binary" || bits == 1.0 && signed => {
                let low = if self.is_set("use_01") { 0.0 } else { -1.0 };
                staircase(net, x, vec![0.0], |x| if x >= 0.0 { 1.0 } else { low })?
            }
            "ternary" => {
                let edge = f64::from(self.number("threshold", 0.33) as f32);
                staircase(net, x, vec![-edge, 0.0, edge], |x| {
                    if x.abs() >= edge { scales::sign(x) } else { 0.0 }
                })?
            }
            "quantized_bits" => net.cast(x, &format(signed, whole), overflow)?,
            "quantized_relu" => match self.number("negative_slope", 0.0) {
                0.0 => net.cast(x, &format(false, whole), overflow)?,
                slope => {
                    let leaky = net.apply(x, Function::LeakyRelu { slope })?;
                    let rounded = net.cast(&leaky, &format(true, whole), overflow)?;
                    net.clip(&rounded, -slope * whole.exp2(), f64::MAX)?
                }
            },
            "quantized_tanh" if self.is_set("use_real_tanh") => {
                let curve = net.apply(x, Function::Tanh)?;
                net.cast(&curve, &format(true, 0.0), overflow)?
            }
            "quantized_tanh" => net.cast(x, &format(true, 0.0), overflow)?,
            "quantized_sigmoid" => {
                let is_real = self.is_set("use_real_sigmoid");
                let curve = if is_real {
                    net.apply(x, Function::Sigmoid)?
                } else {
                    net.rescale(x, 0.5, 0.5)?
                };
                let rounded = net.cast(&curve, &format(false, 0.0), overflow)?;
                net.clip(&rounded, f64::from(self.is_set("symmetric")) * (-bits).exp2(), f64::MAX)?
            }
            _ => self.powers_of_two(net, x, bits)?,
        };
        net.rescale(&rounded, self.number("alpha", 1.0), 0.0)
    }

    fn powers_of_two(&self, net: &mut Net, x: &Tensor, bits: f64) -> Result<Tensor> {
        let (settings, most) = (Layer(&self.0), self.number("max_value", f64::MAX));
        let is_signed = settings.class() == "quantized_po2";
        let reach = (bits - f64::from(is_signed) - f64::from(most > 1.0)).exp2();
        let stride = if self.is_set("quadratic_approximation") { 2.0 } else { 1.0 };
        let highest = ((reach - 1.0) / stride).floor() * stride;
        let floors = settings.text("log2_rounding") == Some("floor");
        let magnitude = |size: f64| {
            let exact = libm::log2(size.min(most)) / stride;
            let exponent = if floors { exact.floor() } else { exact.round_ties_even() };
            libm::exp2(if size < EPSILON {
                -reach
            } else {
                stride * exponent.max(-reach).min(highest)
            })
        };
        let slope = if is_signed { 1.0 } else { self.number("negative_slope", 0.0) };
        let value = |x: f64| {
            if x >= 0.0 || slope == 0.0 { magnitude(x.max(0.0)) } else { -magnitude(-x * slope) }
        };
        // Past these exponents a size is under epsilon, or past single precision.
        let edges = (-24..128)
            .map(|at| libm::exp2(stride * (f64::from(at) + if floors { 0.0 } else { 0.5 })));
        let edges = edges.chain([0.0, EPSILON]).flat_map(|edge| [edge, -edge / slope]);
        staircase(net, x, edges.filter(|edge| edge.abs() < f32::MAX.into()).collect(), value)
    }
}

/// A function that is constant between its `edges`, as a sum of steps.
fn staircase(
    net: &mut Net,
    x: &Tensor,
    mut edges: Vec<f64>,
    value: impl Fn(f64) -> f64,
) -> Result<Tensor> {
    if x.is_constant() {
        return x.map(value);
    }
    edges.sort_by(f64::total_cmp);
    edges.dedup();
    let beside = |edge: f64, side: f64| value(edge + side * (1e-9 * edge.abs()).max(1e-30));
    let (mut terms, lowest) = (vec![], beside(edges[0], -1.0));
    edges.retain(|&edge| beside(edge, -1.0) != beside(edge, 1.0));
    if edges.is_empty() || edges.len() > MOST_STEPS {
        unsupported!("a quantiser of activations with {} steps is not supported", edges.len());
    }
    for edge in edges {
        let (below, above) = (beside(edge, -1.0), beside(edge, 1.0));
        // An edge itself goes with the side that the function puts it on.
        let side = if value(edge) == above { -1.0 } else { 1.0 };
        let distance = net.rescale(x, side, -side * edge)?;
        let is_past = net.apply(&distance, Function::Step)?;
        terms.push(net.rescale(
            &is_past,
            side * (above - below),
            if side < 0.0 { above - below } else { 0.0 },
        )?);
    }
    let sum = net.sum(&terms)?;
    net.rescale(&sum, 1.0, lowest)
}

/// The settings in the text after an opening bracket, which are Python's literals.
fn parse(arguments: &str, keys: &str) -> Result<Map<String, Json>> {
    let Some(arguments) = arguments.trim().strip_suffix(')') else {
        invalid!("a quantiser's text has no end")
    };
    let mut keys = keys.split(' ');
    let setting = |argument: &str| {
        let (key, text) = argument.split_once('=').or_else(|| Some((keys.next()?, argument)))?;
        let value = match text.trim() {
            "None" => Json::Null,
            "True" => true.into(),
            "False" => false.into(),
            text if text.starts_with(['\'', '"']) => text.trim_matches(['\'', '"']).into(),
            text => text.parse::<f64>().ok()?.into(),
        };
        Some((key.trim().into(), value))
    };
    match arguments.split(',').filter(|argument| !argument.trim().is_empty()).map(setting).collect()
    {
        Some(settings) => Ok(settings),
        None => {
            unsupported!("the quantiser's settings {arguments:?} are not plain numbers and texts")
        }
    }
}
