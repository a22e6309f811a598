//! Every fixture predicts what its framework did, on events that include each kind of edge.

use trigsmith_import::from_bytes;

use crate::{load, models, path};

fn check(framework: &str) {
    for name in models(framework).iter().filter(|name| !name.contains("/refused")) {
        let model = load(name).model;
        let expected = path(&format!("{}.expected.csv", name.split('.').next().unwrap()));
        let rows: Vec<Vec<f64>> =
            csv::Reader::from_path(expected).unwrap().deserialize().map(Result::unwrap).collect();
        assert!(!rows.is_empty());
        for row in rows {
            let (event, expected) = row.split_at(model.inputs.len());
            let found = model.predict(event);
            let agree =
                found.iter().zip(expected).all(|(a, b)| (a - b).abs() <= 2e-6 + 1e-5 * b.abs());
            assert!(
                agree && found.len() == expected.len(),
                "{name}: {event:?} gives {found:?}, not {expected:?}"
            );
            assert!(model.accepts_missing || !event.iter().any(|x| x.is_nan()), "{name}");
        }
        assert_eq!(from_bytes(&model.to_json()).unwrap().model, model, "{name}");
    }
}

#[test]
fn xgboost() {
    check("xgboost");
}

#[test]
fn lightgbm() {
    check("lightgbm");
}

#[test]
fn scikit_learn() {
    check("sklearn");
}

#[test]
fn pytorch() {
    check("pytorch");
}

#[test]
fn onnx_and_qonnx() {
    check("onnx");
}

#[test]
fn keras() {
    check("keras");
}

#[test]
fn tmva() {
    check("tmva");
}

#[test]
fn conifer() {
    check("conifer");
}
