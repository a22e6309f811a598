//! Follows the wiring of sequential and functional models, which may hold other models.

use std::collections::{HashMap, HashSet};

use serde_json::Value as Json;

use super::config::Layer;
use super::weights::{Place, Store};
use crate::Result;
use crate::import::errors::{At, entry};
use crate::import::limits::MAX_NODES;
use crate::import::net::{Net, Tensor};

pub struct Builder<'a> {
    pub net: Net,
    pub store: &'a Store,
    pub is_keras_2: bool,
    /// How many layers have been called.
    pub calls: usize,
}

/// A layer's name, which of its calls, and which of that call's results.
type Reference<'a> = (&'a str, usize, usize);

/// Every reference in a part of the configuration, in order.
fn references(json: &Json) -> Vec<Reference<'_>> {
    match (json, json[0].as_str(), json[1].as_u64(), json[2].as_u64()) {
        (_, Some(name), Some(call), Some(result)) => vec![(name, call as usize, result as usize)],
        (Json::Array(items), ..) => items.iter().flat_map(references).collect(),
        (Json::Object(items), ..) => items.values().flat_map(references).collect(),
        _ => vec![],
    }
}

/// The shapes of the model's inputs for a batch of one event.
pub fn input_shapes(model: Layer) -> Result<Vec<Vec<usize>>> {
    if !model.is_model() {
        unsupported!("the model is of the custom class {:?}: export it as ONNX", model.class());
    }
    if model.class() != "Sequential" {
        let layers: HashMap<_, _> = model.layers().map(|layer| (layer.name(), layer)).collect();
        let shape = |(name, ..): Reference| event_shape(layers.get(name).copied(), model);
        return references(model.get("input_layers")).into_iter().map(shape).collect();
    }
    match model.layers().next() {
        Some(first) if first.is_model() => input_shapes(first),
        first => Ok(vec![event_shape(first, model)?]),
    }
}

fn event_shape(layer: Option<Layer>, model: Layer) -> Result<Vec<usize>> {
    let stated = layer.into_iter().flat_map(|l| [l.get("batch_shape"), l.get("batch_input_shape")]);
    let mut stated = stated.chain([model.get("build_input_shape")]);
    let shape = stated.find_map(|shape| shape.as_array().or(shape["items"].as_array()));
    let sizes = shape
        .and_then(|shape| shape.iter().skip(1).map(|size| Some(size.as_u64()? as usize)).collect());
    match sizes {
        Some::<Vec<_>>(sizes) => Ok([vec![1], sizes].concat()),
        None => {
            unsupported!("its input has no fixed shape: give the model a `keras.Input` with one")
        }
    }
}

impl<'a> Builder<'a> {
    /// Calls `model`, which lies inside the models of `outer`.
    pub fn model(
        &mut self,
        model: Layer<'a>,
        inputs: Vec<Tensor>,
        outer: &[Place<'a>],
    ) -> Result<Vec<Tensor>> {
        let mut counts = HashMap::new();
        let place = |layer: Layer<'a>| {
            let count = counts.entry((layer.class(), layer.module().contains(".ops"))).or_insert(0);
            *count += 1;
            Place { layer, number: *count - 1 }
        };
        let places: Vec<_> = model.layers().map(place).collect();
        if model.class() == "Sequential" {
            return places
                .iter()
                .try_fold(inputs, |x, &place| self.call(place, &Json::Null, x, outer));
        }
        self.functional(model, &places, inputs, outer)
    }

    fn functional(
        &mut self,
        model: Layer<'a>,
        places: &[Place<'a>],
        inputs: Vec<Tensor>,
        outer: &[Place<'a>],
    ) -> Result<Vec<Tensor>> {
        let (sources, outputs) =
            (references(model.get("input_layers")), references(model.get("output_layers")));
        if sources.len() != inputs.len() {
            invalid!("it takes {} inputs, and is given {}", sources.len(), inputs.len());
        }
        let mut results: HashMap<_, _> =
            sources.iter().zip(inputs).map(|(&(name, ..), x)| ((name, 0), vec![x])).collect();
        let calls = calls(places, &outputs);
        let (mut pending, mut started): (Vec<_>, _) =
            (outputs.iter().map(|r| (r.0, r.1)).collect(), HashSet::new());
        while let Some(key) = pending.pop() {
            if results.contains_key(&key) {
                continue;
            }
            let Some(&(place, arguments)) = calls.get(&key) else {
                invalid!("it uses call {} of the layer {:?}, which is absent", key.1, key.0);
            };
            let operands = references(arguments);
            if started.insert(key) {
                pending.push(key);
                pending.extend(operands.iter().rev().map(|r| (r.0, r.1)));
            } else {
                let operands = fetch(&results, &operands)?;
                results.insert(key, self.call(place, arguments, operands, outer)?);
            }
        }
        fetch(&results, &outputs)
    }

    fn call(
        &mut self,
        place: Place<'a>,
        arguments: &Json,
        inputs: Vec<Tensor>,
        outer: &[Place<'a>],
    ) -> Result<Vec<Tensor>> {
        self.calls += 1;
        if self.calls > MAX_NODES {
            unsupported!("it calls more layers than the limit of {MAX_NODES}");
        }
        self.net.budget.spend(inputs.iter().map(Tensor::len).sum())?;
        let (layer, path) = (place.layer, [outer, &[place]].concat());
        let outputs =
            if [&arguments["kwargs"], &arguments[0][3]].iter().any(|k| k["training"] == true) {
                Err(crate::Error::Unsupported("it is always called in training mode".into()))
            } else if layer.is_model() {
                self.model(layer, inputs, &path)
            } else {
                self.layer(&path, arguments, inputs).map(|output| vec![output])
            };
        outputs.at(|| format!("layer {:?} ({})", layer.name(), layer.class().escape_debug()))
    }
}

/// The layer and the arguments of each call.
fn calls<'a>(
    places: &[Place<'a>],
    outputs: &[Reference<'a>],
) -> HashMap<(&'a str, usize), (Place<'a>, &'a Json)> {
    let nodes = |place: &Place<'a>| &place.layer.0["inbound_nodes"];
    let used =
        places.iter().flat_map(|place| references(nodes(place))).chain(outputs.iter().copied());
    let first_used: HashSet<_> = used.filter(|r| r.1 == 0).map(|r| r.0).collect();
    let mut calls = HashMap::new();
    for place in places {
        // Some releases count an inner model's own definition as its call 0, and do not list it.
        let name = place.layer.name();
        let first = usize::from(place.layer.is_model() && !first_used.contains(name));
        for (number, arguments) in nodes(place).as_array().into_iter().flatten().enumerate() {
            calls.insert((name, first + number), (*place, arguments));
        }
    }
    calls
}

fn fetch(
    results: &HashMap<(&str, usize), Vec<Tensor>>,
    wanted: &[Reference],
) -> Result<Vec<Tensor>> {
    let one = |&(name, call, result): &Reference| match results.get(&(name, call)) {
        Some(tensors) => entry(tensors, result, name).cloned(),
        None => invalid!("the layer {name:?} depends on its own result"),
    };
    wanted.iter().map(one).collect()
}
