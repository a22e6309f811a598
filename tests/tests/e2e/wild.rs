//! Public model files give their frameworks' outputs, and compile and verify.

use std::fs;
use std::path::Path;

use trigsmith_tests::{Desk, checkout, shared};

/// Puts a model on the desk as `model`, with any file beside it, and gives the options that name
/// its events and their expected outputs.
fn lay_out(desk: &Desk, file: &Path) -> (String, Vec<Vec<f64>>) {
    desk.copy(file, "model");
    if let Ok(architecture) = fs::read(file.with_extension("json")) {
        desk.write("model.json", architecture);
    }
    let expected = file.to_str().unwrap().trim_end_matches(".gz");
    desk.copy(Path::new(expected).with_extension("expected.csv"), "events.csv");
    let mut table = csv::Reader::from_path(desk.path("events.csv")).unwrap();
    let header = table.headers().unwrap().clone();
    let first = header.iter().position(|name| name == "out0").unwrap();
    let outputs = header.iter().skip(first).collect::<Vec<_>>().join(",");
    let rows = table.deserialize().map(|row: Result<Vec<f64>, _>| row.unwrap().split_off(first));
    (format!("--data events.csv --exclude {outputs}"), rows.collect())
}

fn check(file: &Path, needs_data: bool, columns: &str) {
    let desk = Desk::default();
    let (data, expected) = lay_out(&desk, file);
    let found = desk.ok(&format!("predict model {data} {columns}")).rows();
    assert_eq!(found.len(), expected.len());
    for (found, expected) in found.iter().zip(&expected) {
        // Of a binary classifier's two probabilities, ours is the second.
        let expected =
            if (found.len(), expected.len()) == (1, 2) { &expected[1..] } else { expected };
        let agree = found.iter().zip(expected).all(|(a, b)| (a - b).abs() <= 1e-5 + 1e-4 * b.abs());
        assert!(agree && found.len() == expected.len(), "{file:?}: {found:?}, not {expected:?}");
    }
    let data = if needs_data { &data } else { "" };
    println!("compiling {file:?}");
    desk.ok(&format!("compile model {data} --emit rust -o out"));
    desk.ok(&format!("verify out {data} --on rust"));
}

/// Checks each file whose name starts with one of `prefixes` and that has expected outputs.
fn check_wild(prefixes: &[&str], count: usize, needs_data: bool) {
    let Some(folder) = shared("wild") else { return };
    let mut files: Vec<_> = fs::read_dir(folder).unwrap().map(|e| e.unwrap().path()).collect();
    files.retain(|file| {
        let name = file.file_name().unwrap().to_str().unwrap();
        prefixes.iter().any(|prefix| name.starts_with(prefix))
            && file.with_extension("expected.csv").exists()
            && !(name.ends_with(".json") && file.with_extension("h5").exists())
    });
    assert_eq!(files.len(), count);
    files.iter().for_each(|file| check(file, needs_data, ""));
}

#[test]
fn boosting_libraries() {
    check_wild(&["xgb_", "lgb_"], 5, false);
}

#[test]
fn trees_deployed_in_experiments() {
    check_wild(&["tmva_", "conifer_", "onnx_cms_"], 8, false);
}

#[test]
fn networks() {
    check_wild(&["onnx_jet_", "onnx_conv", "qonnx_", "keras"], 10, true);
}

#[test]
fn files_that_cannot_be_reproduced_are_refused_by_name() {
    let name = "onnx_jet_batchnorm_keras.onnx";
    let Some(file) = shared(&format!("wild/{name}")) else { return };
    let desk = Desk::default();
    desk.copy(file, name);
    let causes = [name, "BatchNormalization", "the export is broken"];
    desk.refused(&format!("compile {name} -o out"), &causes);
    assert!(!desk.path("out").exists());
}

#[test]
fn our_own_fixtures_of_unusual_shapes() {
    let fixture = |name| checkout().join("import/tests/fixtures").join(name);
    for name in ["lightgbm/zero_as_missing.txt.gz", "xgboost/data_frame.json.gz"] {
        check(&fixture(name), false, "--features x0,x1,x2");
    }
    for name in ["onnx/qonnx_roundings.onnx", "onnx/qonnx_layers.onnx"] {
        check(&fixture(name), true, "");
    }
}
