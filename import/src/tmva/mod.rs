//! TMVA's weights XML for boosted trees, as `TMVA::Reader` evaluates it.

mod transform;
mod xml;

use self::xml::{Element, child, children};
use super::boundary::Set;
use super::errors::{At, entry};
use super::net::{Feature, Net, Tensor};
use super::trees::{Grove, Node};
use super::{inputs, limits, outputs};
use crate::Result;
use trigsmith_model::{Forest, Function, Link, Model, Task};

/// How the trees' leaves become a score.
struct Boosting {
    task: Task,
    /// Whether leaves are summed as they are. Otherwise the score is their weighted mean.
    is_gradient: bool,
    /// The attribute that holds a leaf's value.
    leaf: &'static str,
    outputs: usize,
}

pub(super) fn read(bytes: &[u8], notes: &mut Vec<String>) -> Result<Model> {
    let text = String::from_utf8_lossy(bytes);
    let document = xml::document(text.trim_start())?;
    let root = document.root_element();
    check_method(root)?;
    let listed = |list, item, name| -> Result<Vec<String>> {
        children(child(root, list)?, item).map(|item| Ok(xml::text(item, name)?.into())).collect()
    };
    let names = listed("Variables", "Variable", "Expression")?;
    let (weights, release) = (child(root, "Weights")?, info(root, "ROOT Release").unwrap_or(""));
    let boosting = Boosting::new(root, weights)?;

    let (mut net, event) = Net::new("TMVA", &[vec![names.len()]], true)?;
    let seen = transform::apply(&mut net, root, &event[0])?;
    let variables = Tensor::list(seen.variables);
    let mut scores =
        net.forest(&variables, |features, width| boosting.forest(weights, features, width))?;
    if boosting.task == Task::Regression {
        scores = net.rescale(&scores, seen.to_target.0, seen.to_target.1)?;
    }
    let mut model = net.finish(&[scores], &[], vec![])?;
    add_notes(&names, release, notes);
    (model.inputs, model.task, model.accepts_missing) =
        (inputs(names.len(), names)?, boosting.task, false);
    if boosting.task == Task::Multiclass {
        (model.link, model.classes) = (Link::Softmax, listed("Classes", "Class", "Name")?);
        outputs::as_competing_classes(&mut model);
    } else if boosting.task == Task::Binary && boosting.is_gradient {
        model.link = Link::Each { function: Function::Tanh, scale: 1.0 };
    }
    Ok(model)
}

fn check_method(root: Element) -> Result<()> {
    if !root.has_tag_name("MethodSetup") {
        unsupported!("this XML file is a <{}>, not TMVA weights", root.tag_name().name());
    }
    match xml::text(root, "Method")?.split("::").next().unwrap_or("") {
        "BDT" => Ok(()),
        "Category" | "CrossValidation" => unsupported!(
            "this TMVA file chooses between several models for each event: give the weights file \
             of one of them"
        ),
        other => unsupported!("the TMVA method {other:?} is not supported, only BDT"),
    }
}

fn named<'a>(root: Element<'a>, list: &'a str, name: &str) -> Option<Element<'a>> {
    children(root, list)
        .flat_map(|list| list.children())
        .find(|item| item.attribute("name") == Some(name))
}

fn info<'a>(root: Element<'a>, name: &str) -> Option<&'a str> {
    named(root, "GeneralInfo", name)?.attribute("value")
}

fn option<'a>(root: Element<'a>, name: &str) -> Option<&'a str> {
    Some(named(root, "Options", name)?.text()?.trim())
}

fn add_notes(names: &[String], release: &str, notes: &mut Vec<String>) {
    if let Some(formula) = names.iter().find(|name| name.contains(['(', '+', '-', '*', '/'])) {
        notes.push(format!(
            "Formulas such as {formula:?} are not evaluated: give each as a column of that name."
        ));
    }
    let numbers = release.split(['.', '/', ' ']).map_while(|word| word.parse().ok());
    let numbers: Vec<u32> = numbers.take(3).collect();
    if numbers.len() == 3 && (numbers[..] < [5, 34, 20][..] || matches!(numbers[..], [6, 0 | 1, _]))
    {
        notes.push(
            "A value exactly on a cut counts as above it, as in current ROOT. The old ROOT that \
             trained this model counted it as below, and so does CMSSW."
                .into(),
        );
    }
}

impl Boosting {
    fn new(root: Element, weights: Element) -> Result<Self> {
        let is_cut = |name: &str| name.starts_with("Preselection") && !name.ends_with("Value");
        if weights.attributes().any(|flag| is_cut(flag.name()) && flag.value() != "0") {
            unsupported!("preselection cuts are not supported: train without `DoPreselection`");
        }
        let (task, outputs) = match info(root, "AnalysisType").unwrap_or("Classification") {
            "Classification" => (Task::Binary, 1),
            "Regression" => (Task::Regression, 1),
            "Multiclass" => (Task::Multiclass, children(child(root, "Classes")?, "Class").count()),
            other => unsupported!("the `AnalysisType` {other:?} is not supported"),
        };
        limits::check_width(outputs, "classes")?;
        let is_gradient = match (option(root, "BoostType").unwrap_or("AdaBoost"), task) {
            ("Grad", _) => true,
            ("AdaBoost" | "RealAdaBoost" | "AdaCost", Task::Binary) => false,
            ("Bagging", Task::Binary | Task::Regression) => false,
            (other, _) => {
                unsupported!("the `BoostType` {other:?} is not supported: train with Grad")
            }
        };
        let fits_residuals =
            weights.attribute("AnalysisType").or(weights.attribute("TreeType")) == Some("1");
        let leaf = match option(root, "UseYesNoLeaf") {
            _ if is_gradient || fits_residuals => "res",
            Some(flag) if flag.starts_with(['F', 'f', '0']) || flag == "kFALSE" => "purity",
            _ => "nType",
        };
        Ok(Boosting { task, is_gradient, leaf, outputs })
    }

    fn forest(&self, weights: Element, features: &[Feature], width: usize) -> Result<Forest<f64>> {
        let trees: Vec<_> = children(weights, "BinaryTree").collect();
        if trees.is_empty() || trees.len() != xml::number::<usize>(weights, "NTrees")? {
            invalid!("it has {} trees, which is not its `NTrees`", trees.len());
        }
        let boosts = trees.iter().map(|&tree| xml::single(tree, "boostWeight"));
        let boosts = boosts.collect::<Result<Vec<_>>>()?;
        let total: f64 = boosts.iter().sum();
        let base = if self.is_gradient && self.task == Task::Regression { boosts[0] } else { 0.0 };
        let mut grove = Grove::new(width, vec![base; self.outputs]);
        for (number, (&tree, boost)) in trees.iter().zip(boosts).enumerate() {
            let share = if self.is_gradient { 1.0 } else { boost / total };
            let nodes: Vec<_> =
                tree.descendants().filter(|node| node.has_tag_name("Node")).collect();
            let read = |id: i64| self.node(&nodes, id as usize, features, share);
            grove.add((number % self.outputs, 1), 0, read).at(|| format!("tree {number}"))?;
        }
        Ok(grove.forest)
    }

    /// Nodes are numbered in the order of the file.
    fn node(&self, nodes: &[Element], at: usize, features: &[Feature], share: f64) -> Result<Node> {
        let node = *entry(nodes, at, "Node")?;
        if xml::number::<i32>(node, "nType")? != 0 {
            return Ok(Node::Leaf(vec![xml::single(node, self.leaf)? * share]));
        }
        if node.attribute("NCoef").is_some_and(|count| count != "0") {
            unsupported!("linear cuts are not supported: train without `UseFisherCuts`");
        }
        let feature = entry(features, xml::number(node, "IVar")?, "Variables")?;
        let (cut, upward) = (xml::single(node, "Cut")?, xml::number::<u8>(node, "cType")? == 1);
        let side = |side| match children(node, "Node").find(|n| n.attribute("pos") == Some(side)) {
            Some(child) => {
                Ok(nodes.partition_point(|other| other.id().get() < child.id().get()) as i64)
            }
            None => invalid!("it is not a leaf, but has no child at `pos` {side:?}"),
        };
        Ok(Node::Split {
            feature: feature.index,
            set: Set::passing(|x| (feature.seen(x) >= cut) == upward),
            missing_inside: false,
            inside: side("r")?,
            outside: side("l")?,
        })
    }
}
