//! The arguments of one call of a layer, as Keras 2 and Keras 3 write them.

use serde_json::Value as Json;

use super::config::numbers;
use crate::Result;
use crate::limits::MAX_AXES;
use crate::net::Tensor;

/// A layer's name, which of its calls, and which of that call's results.
pub type Reference<'a> = (&'a str, usize, usize);

fn reference(json: &Json) -> Option<Reference<'_>> {
    Some((json[0].as_str()?, json[1].as_u64()? as usize, json[2].as_u64()? as usize))
}

/// Every reference in a part of the configuration, each with its key if it is in a dictionary.
/// Keras goes through a dictionary in the order of its keys.
pub fn keyed_references(json: &Json) -> Vec<(Option<&str>, Reference<'_>)> {
    match (reference(json).or_else(|| reference(&json["config"]["keras_history"])), json) {
        (Some(reference), _) => vec![(None, reference)],
        (_, Json::Array(items)) => items.iter().flat_map(keyed_references).collect(),
        (_, Json::Object(items)) if items.contains_key("class_name") => {
            items.values().flat_map(keyed_references).map(|(_, found)| (None, found)).collect()
        }
        (_, Json::Object(items)) => {
            let mut items: Vec<(&String, &Json)> = items.iter().collect();
            items.sort_by_key(|(key, _)| *key);
            let within =
                items.into_iter().map(|(key, item)| (key.as_str(), keyed_references(item)));
            within
                .flat_map(|(key, all)| all.into_iter().map(move |(_, r)| (Some(key), r)))
                .collect()
        }
        _ => vec![],
    }
}

pub fn references(json: &Json) -> Vec<Reference<'_>> {
    keyed_references(json).into_iter().map(|(_, reference)| reference).collect()
}

/// One argument, and the tensors in it.
#[derive(Clone)]
pub struct Argument<'a> {
    pub json: &'a Json,
    pub tensors: Vec<Tensor>,
}

/// The arguments of a call, each with its keyword if it has one.
pub struct Call<'a>(pub Vec<(Option<&'a str>, Argument<'a>)>);

/// The arguments in an entry of `inbound_nodes`. Keras 2 gives the first alone, and the keywords
/// after each tensor in it.
pub fn arguments(node: &Json) -> Vec<(Option<&str>, &Json)> {
    let (positional, keywords) = match node["args"].as_array() {
        Some(positional) => (positional.iter().collect(), &node["kwargs"]),
        None if node[0] == "_CONSTANT_VALUE" => (vec![&node[2]], &node[3]),
        None if node[0].is_string() => (vec![node], &node[3]),
        None => (vec![node], &node[0][3]),
    };
    let keywords =
        keywords.as_object().into_iter().flatten().map(|(key, json)| (Some(&**key), json));
    positional.into_iter().map(|json| (None, json)).chain(keywords).collect()
}

impl<'a> Call<'a> {
    /// A call with nothing but its inputs.
    pub fn on(tensors: Vec<Tensor>) -> Self {
        Call(vec![(None, Argument { json: &Json::Null, tensors })])
    }

    /// The argument in a place, or else under one of some keywords.
    pub fn get(&self, place: usize, keywords: &[&str]) -> Option<&Argument<'a>> {
        let positional = self.0.iter().filter(|(key, _)| key.is_none()).nth(place);
        let named =
            || self.0.iter().find(|(key, _)| key.is_some_and(|key| keywords.contains(&key)));
        positional.or_else(named).map(|(_, argument)| argument)
    }

    pub fn keyword(&self, keyword: &str) -> Option<&Argument<'a>> {
        self.get(usize::MAX, &[keyword])
    }

    /// The tensors of the first argument.
    pub fn inputs(&self) -> &[Tensor] {
        self.get(0, &["inputs", "x", "x1"]).map_or(&[], |argument| &argument.tensors)
    }

    /// An argument that is one tensor, or numbers.
    pub fn operand(&self, place: usize, keywords: &[&str]) -> Result<Tensor> {
        match self.get(place, keywords) {
            Some(Argument { tensors, .. }) if tensors.len() == 1 => Ok(tensors[0].clone()),
            Some(Argument { json, tensors }) if tensors.is_empty() => constant(json),
            _ => invalid!("its operand {place} is missing, or is not one tensor"),
        }
    }
}

pub fn constant(json: &Json) -> Result<Tensor> {
    let mut inner =
        [&json["config"]["value"], json].into_iter().find(|j| !j.is_null()).unwrap_or(json);
    let mut shape = vec![];
    while let Some(items) = inner.as_array().filter(|_| shape.len() <= MAX_AXES) {
        shape.push(items.len());
        inner = &inner[0];
    }
    Tensor::of(numbers(json)).reshape(&shape)
}
