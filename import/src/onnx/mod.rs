//! ONNX files: networks, ONNX-ML and QONNX. The graph is run once on the symbols of one event.

mod arithmetic;
mod constants;
mod ensembles;
mod graph;
mod idioms;
mod layers;
mod layout;
mod links;
mod ml;
mod node;
mod proto;
mod quantisers;

use std::collections::HashMap;

use prost::Message;

use self::constants::{BOOL, DOUBLE, FLOAT, INT64, STRING, decode, is_real};
use self::node::{Context, Node};
use self::proto::{GraphProto, ModelProto, NodeProto, Outline, TensorProto, ValueInfo};
use super::errors::{At, because};
use super::folder::Folder;
use super::limits::MAX_NODES;
use super::net::{Net, Tensor};
use crate::Result;
use trigsmith_model::Model;

/// The way out for any model that is not read.
const REFIT: &str = "write its scores beside your events, and fit trees or a network to those with \
    trigsmith, with [[task=regression]]";

pub(super) fn read(bytes: &[u8], folder: Folder) -> Result<Model> {
    let broken = "not a whole ONNX file";
    let outline = Outline::decode(bytes).map_err(because(broken))?;
    let nodes = outline.graph.map_or(0, |graph| graph.node.len());
    if nodes > MAX_NODES {
        unsupported!("it has {nodes} nodes, past the limit of {MAX_NODES}");
    }
    let file = ModelProto::decode(bytes).map_err(because(broken))?;
    let (Some(mut graph), false) = (file.graph, file.opset_import.is_empty()) else {
        invalid!("{broken}: its graph or its list of opsets is missing");
    };
    idioms::respell(&mut graph);
    let standard = file.opset_import.iter().filter(|set| is_standard(&set.domain));
    let opset = standard.map(|set| set.version).max().unwrap_or(1);
    let origin = match file.producer_name.as_str() {
        "" => "ONNX".into(),
        producer => format!("ONNX from {producer:.40}"),
    };
    run(&graph, &origin, Context { opset, batch: 1, folder })
}

fn is_standard(domain: &str) -> bool {
    matches!(domain, "" | "ai.onnx")
}

fn run(graph: &GraphProto, origin: &str, mut context: Context) -> Result<Model> {
    let stored: HashMap<_, _> = graph.initializer.iter().map(|t| (t.name.as_str(), t)).collect();
    let inputs: Vec<_> = graph.input.iter().filter(|i| !stored.contains_key(&*i.name)).collect();
    let types: Vec<_> = inputs.iter().map(|i| i.tensor().map_or(0, |t| t.elem_type)).collect();
    let shapes =
        inputs.iter().map(|i| event_shape(i, &mut context).at(|| format!("input {:?}", i.name)));
    let shapes = shapes.collect::<Result<Vec<_>>>()?;
    let (mut net, mut tensors) = Net::new(origin, &shapes, types.contains(&FLOAT))?;
    let names: Vec<&str> = inputs.iter().map(|input| input.name.as_str()).collect();
    net.label_inputs(given_names(&names), &tensors);
    // A model converted from a data frame has one input for each column.
    let is_named = inputs.len() > 1 && tensors.iter().all(|tensor| tensor.len() == 1);
    // Trees keep testing the features themselves, whose thresholds suit whole numbers.
    if !graph.node.iter().any(|node| node.op_type.starts_with("TreeEnsemble")) {
        for (x, _) in tensors.iter_mut().zip(&types).filter(|(_, kind)| !is_real(**kind)) {
            *x = net.integer_input(x)?;
        }
    }
    let known = names.iter().copied().zip(tensors.into_iter().zip(types));
    let mut session = Session { net, context, stored, known: known.collect() };

    let scores = graph::score_outputs(graph)?;
    if let Some(obstacle) = graph::obstacle(graph, &scores) {
        unsupported!("{obstacle}: {REFIT}");
    }
    for (index, node) in graph::needed_nodes(graph, &scores) {
        let name =
            if node.name.is_empty() { index.to_string() } else { format!("{:?}", node.name) };
        session.run(node).at(|| format!("node {name} ({})", node.op_type.escape_debug()))?;
    }
    let outputs =
        scores.iter().map(|name| Ok(session.fetch(name)?.0)).collect::<Result<Vec<_>>>()?;
    let is_batch = |x: &Tensor| x.rank() > 1 && x.shape()[0] as i64 == context.batch;
    if context.batch > 1 && outputs.iter().any(is_batch) {
        unsupported!("its batch size is built into its constants: export it for a batch of 1");
    }
    let mut model = session.net.finish(
        &outputs,
        given_names(&scores),
        graph::class_labels(graph, context.folder),
    )?;
    if is_named {
        for (input, name) in model.inputs.iter_mut().zip(names) {
            (input.name, input.label) = (Some(name.into()), None);
        }
    }
    Ok(model)
}

/// The names of several tensors, unless an exporter only numbered them.
fn given_names<'a>(names: &'a [&'a str]) -> &'a [&'a str] {
    let is_number = |name: &&str| name.parse::<u64>().is_ok() || name.starts_with("onnx::");
    if names.len() > 1 && !names.iter().any(is_number) { names } else { &[] }
}

/// An input's shape for a batch of one event.
fn event_shape(input: &ValueInfo, context: &mut Context) -> Result<Vec<usize>> {
    let Some(tensor) = input.tensor().filter(|tensor| tensor.elem_type != STRING) else {
        unsupported!("only tensors of numbers can be inputs");
    };
    let Some(shape) = &tensor.shape else { unsupported!("the file does not give its shape") };
    let mut sizes: Vec<_> = shape.dim.iter().map(|dimension| dimension.size).collect();
    if let [batch, _, ..] | [batch @ ..=0] = &mut sizes[..] {
        context.batch = context.batch.max(*batch);
        *batch = 1;
    }
    if let Some(axis) = sizes.iter().position(|&size| size <= 0) {
        unsupported!("its axis {axis} has no fixed size: export with only the batch axis dynamic");
    }
    Ok(sizes.into_iter().map(|size| size as usize).collect())
}

struct Session<'a> {
    net: Net,
    context: Context<'a>,
    stored: HashMap<&'a str, &'a TensorProto>,
    /// Each tensor so far, with its ONNX data type.
    known: HashMap<&'a str, (Tensor, i32)>,
}

impl<'a> Session<'a> {
    fn fetch(&mut self, name: &str) -> Result<(Tensor, i32)> {
        let (tensor, data_type) = match (self.known.get(name), self.stored.get(name)) {
            (Some(known), _) => known.clone(),
            (None, Some(stored)) => (
                decode(stored, self.context.folder).at(|| format!("tensor {name:?}"))?,
                stored.data_type,
            ),
            (None, None) => invalid!("{name:?} is not the result of any node before it"),
        };
        self.net.budget.spend(tensor.len())?;
        Ok((tensor, data_type))
    }

    fn run(&mut self, proto: &'a NodeProto) -> Result<()> {
        let (mut operands, mut types) = (vec![], vec![]);
        for name in &proto.input {
            let (tensor, data_type) =
                (!name.is_empty()).then(|| self.fetch(name)).transpose()?.unzip();
            operands.push(tensor);
            types.push(data_type.unwrap_or(0));
        }
        let node = Node { proto, context: self.context, operands, types: &types };
        let data_type = result_type(&node);
        let computed =
            if data_type == BOOL { types.first().copied().unwrap_or(0) } else { data_type };
        self.net.single = computed != DOUBLE && is_real(computed);
        let results =
            if node.op() == "Split" { layout::split(&node)? } else { vec![self.evaluate(&node)?] };
        // A classifier's first output is the label, which is never needed.
        let names = proto.output.iter().skip(node.op().ends_with("Classifier").into());
        for (name, tensor) in names.zip(results) {
            self.net.budget.spend(tensor.len())?;
            self.known.insert(name, (tensor, data_type));
        }
        Ok(())
    }

    /// What is not linear in one tree's outputs, such as a hard vote, is worked out leaf by leaf.
    fn evaluate(&mut self, node: &Node) -> Result<Tensor> {
        let at_leaf = |net: &mut Net, constants: Vec<Tensor>| {
            let mut constants = constants.into_iter();
            let operands = node.operands.iter().map(|x| x.as_ref().and_then(|_| constants.next()));
            operate(net, &Node { operands: operands.collect(), ..*node })
        };
        let (kind, operands) = (result_type(node), node.all_operands());
        let is_discrete =
            node.op() == "Where" || kind == BOOL || node.op() == "Cast" && !is_real(kind);
        if let Some(result) = is_discrete.then(|| self.net.per_leaf(&operands, at_leaf)).flatten() {
            return result;
        }
        match operate(&mut self.net, node) {
            Err(refusal) if refusal.kind() == trigsmith_common::ErrorKind::Unsupported => {
                self.net.per_leaf(&operands, at_leaf).unwrap_or(Err(refusal))
            }
            result => result,
        }
    }
}

/// A family of operators gives `None` for one that is not its own.
type Family = fn(&mut Net, &Node) -> Result<Option<Tensor>>;

fn operate(net: &mut Net, node: &Node) -> Result<Tensor> {
    let families: &[Family] = match node.proto.domain.as_str() {
        "ai.onnx.ml" => &[ml::operate],
        "qonnx.custom_op.general" | "onnx.brevitas" | "finn.custom_op.general" => {
            &[quantisers::operate]
        }
        domain if is_standard(domain) => {
            &[layout::operate, arithmetic::operate, layers::operate, quantisers::operate]
        }
        domain => unsupported!("operators of the domain {domain:?} are not supported"),
    };
    for family in families {
        if let Some(result) = family(net, node)? {
            return Ok(result);
        }
    }
    unsupported!("this operator is not supported{}", way_out(node.op()))
}

fn way_out(op: &str) -> &'static str {
    match op {
        "Erf" => ": export with opset 20 or later, which has Gelu as one operator",
        "LogSoftmax" => ": export the model without it, or with a plain softmax",
        "Scan" => ": for nearest neighbours use `trigsmith train knn`",
        "QLinearConv"
        | "QLinearMatMul"
        | "MatMulInteger"
        | "ConvInteger"
        | "DynamicQuantizeLinear" => ": give the float model, or a QONNX export",
        _ => "",
    }
}

fn result_type(node: &Node) -> i32 {
    let operand = |index: usize| node.types.get(index).copied().unwrap_or(0);
    let value = node.proto.attribute("value").and_then(|value| value.tensor.as_ref());
    match node.op() {
        "Cast" => node.int("to").unwrap_or(0) as i32,
        "Constant" if node.proto.attribute.iter().any(|a| a.name.starts_with("value_int")) => INT64,
        "Constant" | "ConstantOfShape" => value.map_or(FLOAT, |tensor| tensor.data_type),
        "Shape" | "Size" | "ArgMax" => INT64,
        "Equal" | "Less" | "Greater" | "LessOrEqual" | "GreaterOrEqual" => BOOL,
        "Where" | "CastLike" | "DequantizeLinear" => operand(1),
        "Scaler" => FLOAT,
        _ => operand(0),
    }
}
