//! What later stages rely on in an imported model, beyond its predictions.

use trigsmith_import::from_bytes;
use trigsmith_model::{Function, Link, Op, Task, Value};

use crate::{bytes, edited, load, models};

#[test]
fn ensembles_with_scalers_and_votes_become_one_forest_on_the_raw_features() {
    let mut names = models("sklearn");
    names.retain(|name| name.contains("/trees_"));
    names.extend(["normalised", "regression_normalised"].map(|name| format!("tmva/{name}.xml.gz")));
    for name in names {
        let ops = load(&name).model.into_model().ops;
        assert!(matches!(ops[..], [Op::Inputs, Op::Forest { input: Value::INPUTS, .. }]), "{name}");
    }
}

#[test]
fn binary_classifiers_have_one_score_and_a_sigmoid() {
    for name in [
        "xgboost/two_class_softmax.json.gz",
        "sklearn/mlp.onnx.gz",
        "sklearn/lda.onnx.gz",
        "sklearn/trees_adaboost.onnx.gz",
        "pytorch/residual.onnx",
        "keras/image_3.keras.gz",
    ] {
        let model = load(name).model;
        assert_eq!(
            (model.task, model.outputs(), model.link.clone()),
            (Task::Binary, 1, Link::SIGMOID),
            "{name}"
        );
    }
}

#[test]
fn layouts_leave_no_gather_between_layers() {
    let gathers = |name| {
        let ops = load(name).model.into_model().ops;
        (0..ops.len()).filter(|&at| matches!(ops[at], Op::Gather { .. })).collect::<Vec<_>>()
    };
    assert_eq!(gathers("pytorch/image.onnx"), [1], "only the input is reordered");
    assert_eq!(gathers("pytorch/residual.onnx"), [0; 0]);
}

#[test]
fn functions_spelt_with_several_nodes_become_one() {
    let applies = |name, wanted| {
        load(name)
            .model
            .ops
            .iter()
            .any(|op| matches!(op, Op::Apply { function, .. } if *function == wanted))
    };
    assert!(applies("pytorch/residual.onnx", Function::Silu));
    assert!(applies("pytorch/activations_traced.onnx", Function::Gelu));
}

#[test]
fn quantised_layers_keep_their_integer_weights() {
    let ops = load("onnx/qonnx_layers.onnx").model.into_model().ops;
    let layers = ops.iter().filter_map(|op| match op {
        Op::Dense { weights, .. } | Op::Convolution { weights, .. } => Some(weights),
        _ => None,
    });
    let largest = layers.map(|weights| {
        assert!(weights.iter().all(|weight| weight.fract() == 0.0));
        weights.iter().fold(0.0, |most: f32, weight| most.max(weight.abs()))
    });
    assert_eq!(largest.collect::<Vec<_>>(), [7.0, 1.0]);
}

#[test]
fn names_are_kept_unless_the_framework_made_them_up() {
    let names = |name| load(name).model.feature_names();
    assert_eq!(names("xgboost/data_frame.json.gz").unwrap(), ["x", "pdg id", "charge"]);
    assert_eq!(names("tmva/grad.xml.gz").unwrap(), ["a", "b", "c"]);
    assert_eq!(names("lightgbm/forest.txt.gz"), None);
    assert_eq!(names("conifer/binary.json.gz"), None);
    assert_eq!(
        load("sklearn/mlp_multiclass.onnx.gz").model.classes,
        ["electron", "photon", "pion"]
    );
}

#[test]
fn categorical_inputs_are_marked() {
    for name in ["xgboost/categorical.ubj.gz", "lightgbm/categorical.txt.gz"] {
        let inputs = load(name).model.into_model().inputs;
        assert!(inputs[0].categorical && !inputs[1].categorical, "{name}");
    }
}

#[test]
fn missing_values_are_accepted_only_where_the_source_defines_them() {
    for name in ["tmva/grad.xml.gz", "conifer/binary.json.gz", "sklearn/mlp.onnx.gz"] {
        assert!(!load(name).model.accepts_missing, "{name}");
    }
}

#[test]
fn choices_made_for_the_user_are_told() {
    assert!(load("xgboost/early_stopped.json.gz").notes[0].contains("3 of the 12 trees"));
    assert!(load("lightgbm/data_frame.txt.gz").notes[1].contains("0 for \"minus\""));
    assert_eq!(load("xgboost/logistic.json.gz").notes, [""; 0]);
}

#[test]
fn windows_line_ends_and_a_byte_order_mark_change_nothing() {
    for name in ["lightgbm/data_frame.txt.gz", "tmva/decorrelated.xml.gz"] {
        let text =
            format!("\u{feff}{}", String::from_utf8(bytes(name)).unwrap().replace('\n', "\r\n"));
        assert_eq!(from_bytes(text.as_bytes()).unwrap(), load(name));
    }
}

#[test]
fn lightgbm_files_from_before_the_end_line_are_read() {
    let name = "lightgbm/forest.txt.gz";
    let old = edited(name, "end of trees", "feature importances:");
    assert_eq!(from_bytes(&old).unwrap(), load(name));
}

#[test]
fn an_infinite_threshold_sends_every_number_one_way() {
    let content = edited("lightgbm/trained_with_nan.txt.gz", "\nthreshold=", "\nthreshold=inf ");
    let model = from_bytes(&content).unwrap().model;
    let Op::Forest { forest, .. } = &model.ops[1] else { panic!("not a forest") };
    assert_eq!(forest.trees[0].splits[0].test.bounds(), [f64::MAX]);
}
