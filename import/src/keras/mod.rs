//! Keras 2 and 3: `.keras` archives, whole `.h5` models, and weights with their JSON beside them.

mod activations;
mod attention;
mod call;
mod config;
mod graph;
mod hgq;
mod images;
mod layers;
mod masks;
mod operations;
mod qkeras;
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
use super::net::{Net, Tensor, pin_ports};
use super::{limits, python_json};
use crate::Result;
use trigsmith_model::Model;

/// What people put between a model's name and the extension of its weights file.
const WEIGHTS_MARKS: [&str; 3] = ["", ".weights", "_weights"];

pub(super) fn read_archive(bytes: &[u8], notes: &mut Vec<String>) -> Result<Model> {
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
    build(
        &config,
        metadata["keras_version"].as_str(),
        &Store::open(member("model.weights.h5")?)?,
        notes,
    )
}

pub(super) fn read_hdf5(bytes: &[u8], folder: Folder, notes: &mut Vec<String>) -> Result<Model> {
    let store = Store::open(bytes.into())?;
    let config = match store.text("model_config")? {
        Some(text) => text.into_bytes(),
        None => {
            let stems = WEIGHTS_MARKS.iter().filter_map(|mark| folder.stem().strip_suffix(mark));
            let names: Vec<_> = stems.map(|stem| format!("{stem}.json")).collect();
            folder.read_first(&names).at(|| "it holds no Keras architecture")?
        }
    };
    build(&python_json::parse(&config, "Keras configuration")?, None, &store, notes)
}

pub(super) fn read_json(bytes: &[u8], folder: Folder, notes: &mut Vec<String>) -> Result<Model> {
    let names = WEIGHTS_MARKS.map(|mark| format!("{}{mark}.h5", folder.stem()));
    let weights =
        folder.read_first(&names).at(|| "it holds a Keras architecture and no weights")?;
    build(&python_json::parse(bytes, "Keras configuration")?, None, &Store::open(weights)?, notes)
}

fn build(
    config: &Json,
    version: Option<&str>,
    store: &Store,
    notes: &mut Vec<String>,
) -> Result<Model> {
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
    let (is_keras_2, float_steps) = (version.starts_with("2."), vec![]);
    let mut builder = Builder {
        net,
        store,
        is_keras_2,
        calls: 0,
        has_quantisers: false,
        attended: vec![],
        float_steps,
    };
    let outputs = builder.model(model, &Call::on(inputs), &[])?;
    outputs.iter().try_for_each(masks::check_defined).at(|| "its output")?;
    let Builder { net, has_quantisers, mut float_steps, .. } = builder;
    let mut model = net.finish(&outputs, &graph::given_names(model, "output_layers"), vec![])?;
    if has_quantisers {
        if !pin_ports(&mut model) {
            float_steps.insert(0, "the inputs".into());
        }
        float_steps.dedup();
        notes.extend((!float_steps.is_empty()).then(|| {
            format!(
                "Compiling keeps the model's own formats, and rounds what it has in floating point: {}.",
                float_steps.join(", ")
            )
        }));
    }
    Ok(model)
}
