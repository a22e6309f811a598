//! The public benchmark models, with default settings and raw features.

use trigsmith_data::stats::auc;
use trigsmith_tests::{Desk, Run};

/// Compiles and verifies a model, and gives the desk with its folder `fw` and its test rows.
fn compiled(model: &str) -> Option<Desk> {
    let desk = Desk::with_shared_model(model)?;
    desk.ok(&format!("compile {model} --data train.csv --label target --emit rust,hls -o fw"));
    let mut verify = desk.command("verify fw --data test.csv --label target --on rust,hls --json");
    // AMD's integers only wrap the same core, so a second build with them is left to the other tests.
    let run = Run::of(verify.env_remove("TRIGSMITH_TOOLS"));
    assert_eq!(run.code, 0, "{}{}", run.out, run.err);
    let report = run.json();
    assert!(report["score_error"].as_f64().unwrap() <= 0.01, "{report}");
    assert!(report["tail_error"].as_f64().unwrap() <= 0.03, "{report}");
    Some(desk)
}

fn fixed_auc(desk: &Desk) -> f64 {
    let scores = desk.ok("predict fw --data test.csv --label target --raw").rows().concat();
    let signal: Vec<bool> =
        desk.read("test.csv").lines().skip(1).map(|row| row.ends_with(",1.0")).collect();
    auc(&scores, &signal, None).unwrap()
}

#[test]
fn higgs_models_keep_their_auc() {
    for (model, float_auc) in [("higgs_xgb_100x4.json", 0.776), ("higgs_mlp_12_10.onnx", 0.777)] {
        let Some(desk) = compiled(model) else { return };
        assert!((fixed_auc(&desk) - float_auc).abs() < 0.0006, "{model}: {}", fixed_auc(&desk));
    }
}

#[test]
fn the_other_small_models_verify() {
    for model in
        ["magic_xgb_20x3.json", "magic_xgb_100x4.json", "digits_xgb_20x3.json", "higgs_logreg.onnx"]
    {
        compiled(model);
    }
}

#[test]
fn the_large_forest_verifies() {
    compiled("magic_lgb_300x31.txt");
}

#[test]
fn the_large_network_verifies() {
    compiled("magic_mlp_64_32_32.onnx");
}
