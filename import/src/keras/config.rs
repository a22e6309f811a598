//! A layer's settings.

use serde_json::Value as Json;

use crate::Result;
use crate::net::Tensor;

/// One entry of a configuration: a layer, or a model that holds layers.
#[derive(Clone, Copy)]
pub struct Layer<'a>(pub &'a Json);

impl<'a> Layer<'a> {
    pub fn class(self) -> &'a str {
        self.0["class_name"].as_str().unwrap_or("")
    }

    /// The Python module of the class. A user's own has none, and HDF5 files record none at all.
    pub fn module(self) -> &'a str {
        self.0.get("module").map_or("keras", |module| module.as_str().unwrap_or(""))
    }

    /// Whether it is Keras's own, and not something else of the same name.
    pub fn is_builtin(self) -> bool {
        matches!(self.module().split('.').next(), Some("keras" | "tf_keras" | "tensorflow"))
    }

    /// Whether Keras made its name up, from its class and a number.
    pub fn is_unnamed(self) -> bool {
        let stem = self.name().trim_end_matches(|c: char| c.is_ascii_digit());
        let stem = stem.strip_suffix('_').unwrap_or(self.name());
        stem == snake_case(self.class()) || stem == "input" || stem.starts_with("tf.")
    }

    pub fn name(self) -> &'a str {
        self.0["name"].as_str().or(self.text("name")).unwrap_or("")
    }

    pub fn is_model(self) -> bool {
        // Keras 2 gives its own `Functional` no module.
        let is_own = self.is_builtin() || self.module().is_empty() && self.class() == "Functional";
        is_own && matches!(self.class(), "Sequential" | "Functional" | "Model")
    }

    /// A model's layers. Early Keras 2 gives a `Sequential` no other settings than these.
    pub fn layers(self) -> impl Iterator<Item = Layer<'a>> {
        self.get("layers")
            .as_array()
            .or(self.0["config"].as_array())
            .into_iter()
            .flatten()
            .map(Layer)
    }

    pub fn get(self, key: &str) -> &'a Json {
        &self.0["config"][key]
    }

    pub fn text(self, key: &str) -> Option<&'a str> {
        self.get(key).as_str()
    }

    pub fn flag(self, key: &str, default: bool) -> bool {
        self.get(key).as_bool().unwrap_or(default)
    }

    /// The configuration of the layer of Keras's own that a quantised one extends: `Dense` for `QDense`.
    pub fn unquantised(self) -> Json {
        let class = self.class().strip_prefix('Q').unwrap_or(self.class());
        serde_json::json!({ "class_name": class, "config": self.0["config"] })
    }

    /// Refuses each of these settings that is not null, false or 0.
    pub fn refuse(self, keys: &[&str]) -> Result<()> {
        let is_set = |json: &Json| !(json.is_null() || json == false || json == 0.0);
        match keys.iter().find(|key| is_set(self.get(key))) {
            Some(key) => unsupported!("a `{key}` of {} is not supported", self.get(key)),
            None => Ok(()),
        }
    }

    /// All the numbers of a setting, however they are nested.
    pub fn numbers(self, key: &str) -> Vec<f64> {
        numbers(self.get(key))
    }

    pub fn number(self, key: &str) -> Option<f64> {
        self.numbers(key).first().copied()
    }

    pub fn integers(self, key: &str) -> Vec<i64> {
        self.numbers(key).into_iter().map(|number| number as i64).collect()
    }

    /// A list of `len` sizes, which the file may give as one.
    pub fn sizes(self, key: &str, len: usize) -> Result<Vec<usize>> {
        let sizes: Vec<_> = self.integers(key).into_iter().map(|size| size as usize).collect();
        match sizes[..] {
            [size] => Ok(vec![size; len]),
            _ if sizes.len() == len => Ok(sizes),
            _ => invalid!("its `{key}` is {}, and should have {len} entries", self.get(key)),
        }
    }

    /// A setting that is a number, or a list along the last axis.
    pub fn constant(self, key: &str, default: f64) -> Result<Tensor> {
        match self.numbers(key) {
            _ if self.get(key).is_null() => Ok(Tensor::scalar(default)),
            numbers if numbers.is_empty() || self.get(key)[0].is_array() => {
                unsupported!("its `{key}` must be a number or a flat list")
            }
            numbers => Ok(Tensor::of(numbers)),
        }
    }
}

pub fn numbers(json: &Json) -> Vec<f64> {
    match json {
        Json::Array(items) => items.iter().flat_map(numbers).collect(),
        // Tuples, arrays and tensors are wrapped in an object.
        Json::Object(_) => [&json["items"], &json["config"]["value"], &json["value"]]
            .into_iter()
            .flat_map(numbers)
            .collect(),
        _ => json.as_f64().or(json.as_bool().map(f64::from)).into_iter().collect(),
    }
}

/// Keras's spelling of a class in its files: `PReLU` is `p_re_lu`, and `Conv2D` is `conv2d`.
pub fn snake_case(class: &str) -> String {
    let letters: Vec<_> = class.chars().collect();
    let is_lower = |at: usize| letters.get(at).is_some_and(char::is_ascii_lowercase);
    let mut name = String::new();
    for (at, letter) in letters.iter().enumerate() {
        if at > 0 && letter.is_ascii_uppercase() && (is_lower(at - 1) || is_lower(at + 1)) {
            name.push('_');
        }
        name.push(letter.to_ascii_lowercase());
    }
    name
}
