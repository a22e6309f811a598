//! What is not reproduced is refused by name, and a broken file is an error that gives the place.

use std::fs;

use trigsmith_import::{from_bytes, from_path};

use crate::{assert_refused, bytes, edited, path};

const XGBOOST: &str = "xgboost/logistic.json.gz";
const LIGHTGBM: &str = "lightgbm/forest.txt.gz";
const TMVA: &str = "tmva/grad.xml.gz";

#[test]
fn features_that_are_not_reproduced_are_named() {
    for (name, expected) in [
        ("lightgbm/refused_linear.txt.gz", "tree 0: linear trees"),
        ("tmva/refused_gauss.xml.gz", "the transformation \"Gauss\""),
        ("tmva/refused_fisher_cuts.xml.gz", "tree 0: node 0: linear cuts"),
        ("tmva/refused_adaboost_r2.xml.gz", "AdaBoostR2"),
        ("sklearn/refused_knn.onnx.gz", "(Scan): this operator is not supported: for nearest"),
        ("sklearn/refused_svc.onnx.gz", "(SVMClassifier): its kernel is not linear"),
        ("keras/refused_lambda.keras.gz", "layer \"lambda\" (Lambda): it is the user's own code"),
    ] {
        assert_refused(&bytes(name), expected);
    }
}

#[test]
fn unknown_settings_are_named() {
    for (name, old, new, expected) in [
        (XGBOOST, "binary:logistic", "binary:novel", "objective `binary:novel`"),
        (LIGHTGBM, "objective=binary", "objective=novel", "objective `novel`"),
        (TMVA, "BDT::", "MLP::", "method \"MLP\""),
        (TMVA, "BDT::", "Category::", "give the weights file of one"),
        ("tmva/idle_preselection.xml.gz", "BkgVar1=\"0\"", "BkgVar1=\"1\"", "preselection"),
        ("conifer/binary.json.gz", "[[1, 0, 0]", "[[1, 2, 0]", "oblique"),
        ("keras/dense_legacy_2.h5.gz", "\"Dense\"", "\"QBits\"", "(QBits): this kind of layer"),
        ("keras/dense_legacy_2.h5.gz", "\"softmax\"", "\"unheard\"", "activation \"unheard\""),
        ("sklearn/trees_boosted.onnx.gz", "LOGISTIC", "PROBITIC", "`post_transform`"),
    ] {
        assert_refused(&edited(name, old, new), expected);
    }
}

#[test]
fn other_formats_are_named_with_the_way_out() {
    for (content, expected) in [
        (&b""[..], "empty"),
        (b"\x80\x04\x95 ", "pickle, and loading one would run code: export ONNX"),
        (b"binf\0\0\0?", "old binary format"),
        (b"\x1c\0\0\0TFL3", "TensorFlow Lite"),
        (b"[{\"nodeid\": 0}]", "`save_model`"),
        (b"version https://git-lfs.github.com/spec/v1", "git lfs pull"),
        (b"pt,eta\n1,2\n", "not a model of a known format"),
        (b"{\"name\": 1}", "not a model of a known format"),
        (b"<?xml version=\"1.0\"?><PMML/>", "<PMML>"),
    ] {
        assert_refused(content, expected);
    }
    let mut archive = zip::ZipWriter::new(std::io::Cursor::new(vec![]));
    archive.start_file("model/data.pkl", zip::write::SimpleFileOptions::default()).unwrap();
    assert_refused(archive.finish().unwrap().get_ref(), "torch.onnx.export");
}

#[test]
fn broken_trees_are_errors_that_give_the_node() {
    for (name, old, new, expected) in [
        (
            XGBOOST,
            "\"left_children\":[1,3",
            "\"left_children\":[1,0",
            "tree 0: node 0: it is reached twice",
        ),
        (
            XGBOOST,
            "\"left_children\":[1",
            "\"left_children\":[99",
            "tree 0: node 99: `left_children` has 7",
        ),
        (XGBOOST, "\"split_indices\":[", "\"split_indices\":[7,", "node 0: it tests feature 7"),
        (LIGHTGBM, "left_child=", "left_child=0 ", "tree 0: node 0: it is reached twice"),
        (LIGHTGBM, "\nthreshold=", "\nthreshold=x", "tree 0: `threshold` holds"),
        (
            "conifer/binary.json.gz",
            "\"children_left\": [1",
            "\"children_left\": [0",
            "reached twice",
        ),
        (TMVA, "Cut=\"", "Cut=\"x", "tree 0: node 0: <Node> on line"),
    ] {
        assert_refused(&edited(name, old, new), expected);
    }
}

#[test]
fn a_file_that_is_cut_off_is_never_a_smaller_model() {
    for name in [
        XGBOOST,
        LIGHTGBM,
        TMVA,
        "xgboost/dart.ubj.gz",
        "sklearn/mlp.onnx.gz",
        "conifer/binary.json.gz",
        "keras/dense_3.keras.gz",
        "keras/dense_legacy_2.h5.gz",
    ] {
        let whole = crate::load(name).model;
        for content in [bytes(name), fs::read(path(name)).unwrap()] {
            for len in (0..content.len()).step_by(content.len() / 300 + 1) {
                let cut = from_bytes(&content[..len]);
                assert!(cut.is_err() || cut.is_ok_and(|cut| cut.model == whole), "{name} at {len}");
            }
        }
    }
    let with_categories = bytes("lightgbm/data_frame.txt.gz");
    assert_refused(&with_categories[..with_categories.len() - 200], "cut off");
}

#[test]
fn side_files_must_be_whole_and_inside_the_folder() {
    let outer = tempfile::tempdir().unwrap();
    let folder = outer.path().join("model");
    fs::create_dir(&folder).unwrap();
    let error_for = |content: Vec<u8>| {
        fs::write(folder.join("m.onnx"), content).unwrap();
        from_path(&folder.join("m.onnx")).unwrap_err().to_string()
    };
    let (model, weights) = (bytes("pytorch/dense.onnx"), bytes("pytorch/dense.onnx.data"));
    assert_refused(&model, "load it by its path");
    assert!(error_for(model.clone()).contains("needs the file \"dense.onnx.data\""));

    fs::write(folder.join("dense.onnx.data"), &weights[..40]).unwrap();
    assert!(error_for(model.clone()).contains("is cut off"));

    fs::write(outer.path().join("se.onnx.data"), &weights).unwrap();
    let climbing = edited("pytorch/dense.onnx", "dense.onnx.data", "../se.onnx.data");
    assert!(error_for(climbing).contains("not a file inside the model's folder"));

    #[cfg(unix)]
    {
        fs::remove_file(folder.join("dense.onnx.data")).unwrap();
        std::os::unix::fs::symlink("../se.onnx.data", folder.join("dense.onnx.data")).unwrap();
        assert!(error_for(model).contains("not a file inside the model's folder"));
    }
}

#[test]
fn keras_weights_and_architecture_each_ask_for_the_other() {
    let folder = tempfile::tempdir().unwrap();
    for (name, alone, expected) in [
        ("keras/apart_3.json", "a.json", "\"a.h5\""),
        ("keras/apart_3.weights.h5", "b.h5", "\"b.json\""),
    ] {
        fs::write(folder.path().join(alone), bytes(name)).unwrap();
        let message = from_path(&folder.path().join(alone)).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}
