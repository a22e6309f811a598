//! Follows the wiring of sequential and functional models, which may hold other models.

use std::collections::{HashMap, HashSet};

use serde_json::Value as Json;

use super::call::{Argument, Call, Reference, arguments, keyed_references, references};
use super::config::Layer;
use super::weights::{Place, Store};
use crate::Result;
use crate::errors::{At, entry};
use crate::limits::MAX_NODES;
use crate::net::{Net, Tensor};

pub struct Builder<'a> {
    pub net: Net,
    pub store: &'a Store,
    pub is_keras_2: bool,
    /// How many layers have been called.
    pub calls: usize,
    pub has_quantisers: bool,
    /// The masked tensors that attention has read.
    pub attended: Vec<Tensor>,
    /// The layers that a source with quantisers still computes in floating point.
    pub float_steps: Vec<String>,
}

/// The `InputLayer`s of a model, or the first layer that stands for one.
pub fn input_layers(model: Layer) -> Result<Vec<Option<Layer>>> {
    if !model.is_model() {
        unsupported!("the model is of the custom class {:?}: export it as ONNX", model.class());
    }
    if model.class() != "Sequential" {
        let layers: HashMap<_, _> = model.layers().map(|layer| (layer.name(), layer)).collect();
        let layer = |(name, ..): Reference| layers.get(name).copied();
        return Ok(references(model.get("input_layers")).into_iter().map(layer).collect());
    }
    match model.layers().next() {
        Some(first) if first.is_model() => input_layers(first),
        first => Ok(vec![first]),
    }
}

/// What the user calls the several inputs or outputs of a model: their keys, or their layers' names.
pub fn given_names<'a>(model: Layer<'a>, side: &str) -> Vec<&'a str> {
    let named: HashSet<&str> =
        model.layers().filter(|l| !l.is_unnamed()).map(Layer::name).collect();
    let all = keyed_references(model.get(side));
    let is_given = all.iter().any(|(key, r)| key.is_some() || all.len() > 1 && named.contains(r.0));
    all.into_iter().filter(|_| is_given).map(|(key, (name, ..))| key.unwrap_or(name)).collect()
}

/// The shape of an input for a batch of one event.
pub fn event_shape(layer: Option<Layer>, model: Layer) -> Result<Vec<usize>> {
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
        call: &Call,
        outer: &[Place<'a>],
    ) -> Result<Vec<Tensor>> {
        let mut counts = HashMap::new();
        let place = |layer: Layer<'a>| {
            let count = counts.entry((layer.class(), layer.module().contains(".ops"))).or_insert(0);
            *count += 1;
            Place { layer, number: Some(*count - 1) }
        };
        let places: Vec<_> = model.layers().map(place).collect();
        if model.class() == "Sequential" {
            let next = |x, &place| self.call(place, &Call::on(x), outer);
            return places.iter().try_fold(call.inputs().to_vec(), next);
        }
        self.functional(model, &places, call, outer)
    }

    fn functional(
        &mut self,
        model: Layer<'a>,
        places: &[Place<'a>],
        call: &Call,
        outer: &[Place<'a>],
    ) -> Result<Vec<Tensor>> {
        let outputs = references(model.get("output_layers"));
        let mut results = bind(&keyed_references(model.get("input_layers")), call)?;
        let calls = calls(places, &outputs);
        let (mut pending, mut started): (Vec<_>, _) =
            (outputs.iter().map(|r| (r.0, r.1)).collect(), HashSet::new());
        while let Some(key) = pending.pop() {
            if results.contains_key(&key) {
                continue;
            }
            let Some(&(place, node)) = calls.get(&key) else {
                invalid!("it uses call {} of the layer {:?}, which is absent", key.1, key.0);
            };
            if started.insert(key) {
                pending.push(key);
                pending.extend(operands(node).iter().rev().map(|r| (r.0, r.1)));
            } else {
                let given = arguments(node).into_iter().map(|(keyword, json)| {
                    Ok((keyword, Argument { json, tensors: fetch(&results, &references(json))? }))
                });
                let call = Call(given.collect::<Result<_>>()?);
                results.insert(key, self.call(place, &call, outer)?);
            }
        }
        fetch(&results, &outputs)
    }

    pub fn call(
        &mut self,
        place: Place<'a>,
        call: &Call,
        outer: &[Place<'a>],
    ) -> Result<Vec<Tensor>> {
        self.calls += 1;
        if self.calls > MAX_NODES {
            unsupported!("it calls more layers than the limit of {MAX_NODES}");
        }
        self.net
            .budget
            .spend(call.0.iter().flat_map(|(_, a)| &a.tensors).map(Tensor::len).sum())?;
        let (layer, path) = (place.layer, [outer, &[place]].concat());
        let outputs = if call.keyword("training").is_some_and(|mode| mode.json == true) {
            Err(crate::Error::new(
                trigsmith_common::ErrorKind::Unsupported,
                "it is always called in training mode",
            ))
        } else if layer.is_model() {
            self.model(layer, call, &path)
        } else {
            self.layer(&path, call).and_then(|outputs| self.with_masks(layer, call, outputs))
        };
        outputs.at(|| format!("layer {:?} ({})", layer.name(), layer.class().escape_debug()))
    }
}

/// The results of each call so far.
type Results<'a> = HashMap<(&'a str, usize), Vec<Tensor>>;

/// Gives a model's inputs their tensors. Those of a dictionary go by the inputs' keys or names.
fn bind<'a>(inputs: &[(Option<&str>, Reference<'a>)], call: &Call) -> Result<Results<'a>> {
    let given = call.inputs();
    let keys =
        call.get(0, &["inputs"]).map(|first| keyed_references(first.json)).unwrap_or_default();
    let by_name = |(key, (name, ..)): &(Option<&str>, Reference)| {
        let mut places = (0..keys.len()).filter(|&at| keys[at].0 == key.or(Some(name)));
        places.next().filter(|_| places.next().is_none())
    };
    let places = match inputs.iter().map(by_name).collect::<Option<Vec<usize>>>() {
        Some(places) => places,
        None if inputs.len() == given.len() => (0..given.len()).collect(),
        None => invalid!("it takes {} inputs, and is given {}", inputs.len(), given.len()),
    };
    Ok(inputs.iter().zip(places).map(|((_, r), at)| ((r.0, 0), vec![given[at].clone()])).collect())
}

fn operands(node: &Json) -> Vec<Reference<'_>> {
    arguments(node).into_iter().flat_map(|(_, json)| references(json)).collect()
}

/// The layer and the arguments of each call.
fn calls<'a>(
    places: &[Place<'a>],
    outputs: &[Reference<'a>],
) -> HashMap<(&'a str, usize), (Place<'a>, &'a Json)> {
    let nodes = |place: &Place<'a>| place.layer.0["inbound_nodes"].as_array().into_iter().flatten();
    let used = places.iter().flat_map(nodes).flat_map(operands).chain(outputs.iter().copied());
    let first_used: HashSet<_> = used.filter(|r| r.1 == 0).map(|r| r.0).collect();
    let mut calls = HashMap::new();
    for place in places {
        // Some releases count an inner model's own definition as its call 0, and do not list it.
        let name = place.layer.name();
        let first = usize::from(place.layer.is_model() && !first_used.contains(name));
        for (number, arguments) in nodes(place).enumerate() {
            calls.insert((name, first + number), (*place, arguments));
        }
    }
    calls
}

fn fetch(results: &Results, wanted: &[Reference]) -> Result<Vec<Tensor>> {
    let one = |&(name, call, result): &Reference| match results.get(&(name, call)) {
        Some(tensors) => entry(tensors, result, name).cloned(),
        None => invalid!("the layer {name:?} depends on its own result"),
    };
    wanted.iter().map(one).collect()
}
