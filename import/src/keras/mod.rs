//! Keras 2 and 3: `.keras` archives, whole `.h5` models, and weights with their JSON beside them.

mod activations;
mod call;
mod config;
mod graph;
mod images;
mod layers;
mod operations;
mod weights;

use std::io::Cursor;

use serde_json::Value as Json;
use zip::ZipArchive;

use self::call::Call;
use self::config::Layer;
use self::graph::Builder;
use self::weights::Store;
use super::errors::{At, because};
use super::folder::Folder;
use super::net::{Net, Tensor};
use super::{limits, python_json};
use crate::Result;
use trigsmith_model::Model;

/// What people put between a model's name and the extension of its weights file.
const WEIGHTS_MARKS: [&str; 3] = ["", ".weights", "_weights"];

pub(super) fn read_archive(bytes: &[u8]) -> Result<Model> {
    let mut archive =
        ZipArchive::new(Cursor::new(bytes)).map_err(because("not a whole zip file"))?;
    if archive.index_for_name("config.json").is_none() {
        unsupported!(
            "this zip file is not a .keras model. If it is PyTorch's (.pt), loading it would run \
             code: export ONNX with torch.onnx.export"
        );
    }
    let mut member = |name: &str| {
        let member = archive.by_name(name).map_err(because(name))?;
        limits::check_size(member.size())?;
        let size = member.size();
        limits::read_all(std::io::Read::take(member, size), "it is damaged").at(|| name)
    };
    let config = python_json::parse(&member("config.json")?, "Keras configuration")?;
    let metadata: Json = python_json::parse(&member("metadata.json")?, "Keras metadata")?;
    build(&config, metadata["keras_version"].as_str(), &Store::open(member("model.weights.h5")?)?)
}

pub(super) fn read_hdf5(bytes: &[u8], folder: Folder) -> Result<Model> {
    let store = Store::open(bytes.into())?;
    let config = match store.text("model_config")? {
        Some(text) => text.into_bytes(),
        None => {
            let stems = WEIGHTS_MARKS.iter().filter_map(|mark| folder.stem().strip_suffix(mark));
            let names: Vec<_> = stems.map(|stem| format!("{stem}.json")).collect();
            folder.read_first(&names).at(|| "it holds no Keras architecture")?
        }
    };
    build(&python_json::parse(&config, "Keras configuration")?, None, &store)
}

pub(super) fn read_json(bytes: &[u8], folder: Folder) -> Result<Model> {
    let names = WEIGHTS_MARKS.map(|mark| format!("{}{mark}.h5", folder.stem()));
    let weights =
        folder.read_first(&names).at(|| "it holds a Keras architecture and no weights")?;
    build(&python_json::parse(bytes, "Keras configuration")?, None, &Store::open(weights)?)
}

fn build(config: &Json, version: Option<&str>, store: &Store) -> Result<Model> {
    let stored_version = store.text("keras_version")?;
    let version =
        version.or(config["keras_version"].as_str()).or(stored_version.as_deref()).unwrap_or("3");
    if version.starts_with("1.") || store.text("backend")?.as_deref() == Some("theano") {
        unsupported!("files of Keras 1 or Theano are not supported: save it with a newer Keras");
    }
    let model = Layer(config);
    let sources = graph::input_layers(model)?;
    let shapes = sources.iter().map(|&layer| graph::event_shape(layer, model));
    let (mut net, mut inputs) =
        Net::new(&format!("Keras {version:.20}"), &shapes.collect::<Result<Vec<_>>>()?, true)?;
    net.label_inputs(&graph::given_names(model, "input_layers"), &inputs);
    for (x, layer) in inputs.iter_mut().zip(sources) {
        match layer
            .filter(|layer| layer.class() == "InputLayer")
            .and_then(|layer| layer.text("dtype"))
        {
            Some("bool") => *x = net.differs(x, &Tensor::scalar(0.0))?,
            Some(kind) if kind.contains("int") => *x = net.integer_input(x)?,
            _ => {}
        }
    }
    let mut builder = Builder { net, store, is_keras_2: version.starts_with("2."), calls: 0 };
    let outputs = builder.model(model, &Call::on(inputs), &[])?;
    builder.net.finish(&outputs, &graph::given_names(model, "output_layers"), vec![])
}
