//! What conifer's firmware computes, from the `ap_fixed` types in its file.

use serde_json::Value as Json;
use trigsmith_model::{Forest, Format, Model, Op, Overflow, Tree, Value};

use super::Document;
use crate::Result;

type Type = (Format, Overflow);

/// A file's types, and the back end that it was written for.
pub(super) struct Precision {
    input: Type,
    threshold: Type,
    score: Type,
    backend: String,
}

/// A setting, in either of the spellings that conifer takes: `score_precision` or `ScorePrecision`.
fn setting<'a>(config: &'a Json, name: &str) -> Option<&'a str> {
    let is_named = |key: &String| key.replace('_', "").eq_ignore_ascii_case(name);
    config
        .as_object()?
        .iter()
        .filter(|(key, _)| is_named(key))
        .find_map(|(_, value)| value.as_str())
}

impl Precision {
    /// There is none if the file gives no types, or floats throughout.
    pub fn of(config: &Json) -> Result<Option<Self>> {
        let own = |part: &str| setting(config, &format!("{part}precision"));
        let names = ["input", "threshold", "score"].map(|part| own(part).or(own("")));
        if names.iter().all(|name| matches!(name, None | Some("float" | "double"))) {
            return Ok(None);
        }
        let [input, threshold, score] = [names[0], names[1].or(names[0]), names[2]]
            .map(|name| Format::of_ap_type(name.unwrap_or("")));
        // Each split multiplies its feature by a weight of 1.
        if let Some(Ok((weight, overflow))) = own("weight").map(Format::of_ap_type)
            && weight.cast(1.0, overflow) != 1.0
        {
            unsupported!("its `weight_precision` cannot hold 1");
        }
        let backend = setting(config, "backend").unwrap_or("").to_lowercase();
        Ok(Some(Precision { input: input?, threshold: threshold?, score: score?, backend }))
    }

    /// The operations on the inputs of `float`.
    pub fn ops(&self, file: &Document, float: &Model) -> Result<Vec<Op>> {
        let cast = |(format, overflow): Type| move |x: f64| format.cast(x, overflow);
        let (port, overflow) = self.input;
        let saturating =
            (port, if overflow == Overflow::Wrap { Overflow::Saturate } else { overflow });
        let forest = file.forest(&cast(saturating), &cast(self.threshold), &cast(self.score))?;
        let mut model = Model::new("", float.task, float.inputs.clone());
        let (input, formats) = (Value::INPUTS, vec![port]);
        model.push(match overflow {
            Overflow::Wrap => Op::Wrap { input, formats },
            _ => Op::Quantise { input, formats },
        });
        let mut input = self.sum(&mut model, &forest.trees, &forest.base, true)?;
        let (norm, (format, overflow)) = (cast(self.score)(file.norm), self.score);
        if norm != 1.0 {
            input = model.push(Op::Affine { input, scale: vec![norm], shift: vec![0.0] });
            if overflow != Overflow::Wrap {
                input = model.push(Op::Quantise { input, formats: vec![format] });
            }
            self.overflow(&mut model, input);
        }
        Ok(model.ops)
    }

    /// Appends the sum of some rounds of trees, and of the `base` if they are `with_base`.
    fn sum(
        &self,
        model: &mut Model,
        trees: &[Tree<f64>],
        base: &[f64],
        with_base: bool,
    ) -> Result<Value> {
        let (classes, start) = (base.len(), base.iter().map(|&x| if with_base { x } else { 0.0 }));
        let forest = |base, trees: &[Tree<f64>]| Op::Forest {
            input: Value(1),
            forest: Forest { base, trees: trees.into() },
        };
        let fits = self.fitting(trees, &Vec::from_iter(start.clone())) == trees.len();
        if fits || self.score.1 == Overflow::Wrap {
            let sum = model.push(forest(start.collect(), trees));
            return Ok(if fits { sum } else { self.overflow(model, sum) });
        }
        // A sum that saturates depends on its order.
        match self.backend.as_str() {
            "cpp" => {
                let (first, rest) = trees.split_at(self.fitting(trees, base) / classes * classes);
                let mut left = model.push(forest(base.into(), first));
                for round in rest.chunks(classes) {
                    let right = model.push(forest(vec![0.0; classes], round));
                    let sum = model.push(Op::Add { left, right });
                    left = self.overflow(model, sum);
                }
                Ok(left)
            }
            "xilinxhls" | "vivadohls" | "vitishls" if with_base => {
                let input = self.sum(model, trees, base, false)?;
                let sum = model.push(Op::Affine { input, scale: vec![1.0], shift: base.into() });
                Ok(self.overflow(model, sum))
            }
            "xilinxhls" | "vivadohls" | "vitishls" => {
                let half = (trees.len() / classes).next_power_of_two() / 2;
                let (early, late) = trees.split_at(half * classes);
                let (left, right) =
                    (self.sum(model, early, base, false)?, self.sum(model, late, base, false)?);
                let sum = model.push(Op::Add { left, right });
                Ok(self.overflow(model, sum))
            }
            other => unsupported!(
                "its sums can saturate, and the order of their additions is not known for the back end {other:?}"
            ),
        }
    }

    /// How many of the first trees can be added in any order, to `start` or not, with no overflow.
    fn fitting(&self, trees: &[Tree<f64>], start: &[f64]) -> usize {
        let [lowest, highest] = self.score.1.limits(&self.score.0);
        let mut sums: Vec<[f64; 2]> = start.iter().map(|x| [x.min(0.0), x.max(0.0)]).collect();
        let fits = |tree: &&Tree<f64>| {
            let [low, high] = &mut sums[tree.output];
            *low += tree.leaves.iter().copied().fold(0.0, f64::min);
            *high += tree.leaves.iter().copied().fold(0.0, f64::max);
            lowest <= *low && *high <= highest
        };
        trees.iter().take_while(fits).count()
    }

    /// Appends what the type of the scores does with a value that may not fit it.
    fn overflow(&self, model: &mut Model, input: Value) -> Value {
        let (format, overflow) = self.score;
        model.push(match overflow {
            Overflow::Wrap => Op::Wrap { input, formats: vec![format] },
            _ => Op::Clip { input, limits: vec![overflow.limits(&format)] },
        })
    }
}
