//! Models that carry their own fixed point give their frameworks' bits.

use serde_json::json;
use trigsmith_tests::{Desk, shared};

/// A desk with a folder's `model`, `rows.npy` and `expected.npy`.
fn deployed(name: &str, model: &str) -> Option<Desk> {
    let (folder, desk) = (shared(&format!("deployed/{name}"))?, Desk::default());
    desk.copy(folder.join(model), "model");
    for file in ["rows.npy", "expected.npy"] {
        desk.copy(folder.join(file), file);
    }
    Some(desk)
}

/// For each row, the largest difference from the expected outputs.
fn differences(desk: &Desk, model: &str) -> Vec<f64> {
    let found = desk.ok(&format!("predict {model} --data rows.npy --raw")).rows();
    let file = std::fs::read(desk.path("expected.npy")).unwrap();
    let start = 10 + usize::from(u16::from_le_bytes([file[8], file[9]]));
    let expected: Vec<_> =
        file[start..].as_chunks().0.iter().map(|&x| f64::from_le_bytes(x)).collect();
    assert_eq!(found.len() * found[0].len(), expected.len());
    let largest = |(found, expected): (&Vec<f64>, &[f64])| {
        found.iter().zip(expected).map(|(a, b)| (a - b).abs()).fold(0.0, f64::max)
    };
    found.iter().zip(expected.chunks(found[0].len())).map(largest).collect()
}

/// The last rows are far out of range, where a port saturates and the source may wrap.
const FAR: usize = 20;

#[test]
fn exact_sources_are_predicted_exactly() {
    for name in [
        "hgq_jsc_733",
        "hgq_jsc_750",
        "hgq_jsc_758",
        "hgq_jsc_771",
        "hgqlut_jsc_743",
        "hgqlut_jsc_765",
        "hgq_jsc_plf_32_3",
        "hgq_tgc",
        "hgq_jet_mha8",
        "hgq_jet_linformer8",
        "qkeras3_jet",
    ] {
        let Some(desk) = deployed(name, "model.keras") else { return };
        assert!(differences(&desk, "model").iter().all(|&d| d == 0.0), "{name}");
    }
}

#[test]
fn sources_with_float_steps_are_as_close_as_double_precision_is() {
    for (name, model, near, far) in [
        ("qkeras_topo2a", "model.keras", 3.1e-5, 0.0),
        ("qkeras_ngjet_deepsets", "model.h5", 7.7e-3, 2.6e-3),
        ("qkeras_l1metml", "model.h5", 7.7e-7, 5.4e-4),
        ("float_l1metml", "model.h5", 7.8e-5, 1.04e-2),
    ] {
        let Some(desk) = deployed(name, model) else { return };
        let mut differences = differences(&desk, "model");
        let far_rows = differences.split_off(differences.len() - FAR);
        assert!(
            differences.iter().all(|&d| d <= near) && far_rows.iter().all(|&d| d <= far),
            "{name}"
        );
    }
}

#[test]
fn a_swap_changes_no_bit() {
    for (name, model) in [
        ("cms_conifer_track_quality", "../../wild/conifer_cms_track_quality.json"),
        ("cms_conifer_hgcal", "../../wild/conifer_cms_hgcal_multiclass.json"),
        ("qkeras_made_mlp", "model.h5"),
        ("qkeras3_jet", "model.keras"),
    ] {
        let Some(desk) = deployed(name, model) else { return };
        desk.ok("compile model --data rows.npy --emit rust -o new");
        let run = desk.ok("verify new --data rows.npy --against expected.npy --on rust --json");
        assert_eq!(run.json()["against_mismatches"], 0, "{name}");
    }
}

#[test]
fn hgq_designs_give_the_sources_bits_on_every_back_end() {
    for (name, targets) in
        [("hgq_jsc_733", "rust,hls,verilog,vhdl,cortex-m4"), ("hgqlut_jsc_743", "rust,verilog")]
    {
        let Some(desk) = deployed(name, "model.keras") else { return };
        desk.ok("compile model -o new");
        let differences = differences(&desk, "new");
        let run =
            desk.ok(&format!("verify new --data rows.npy --simulate 200 --on {targets} --json"));
        let changed = differences.iter().filter(|&&d| d > 0.0).count() as u64;
        assert!(changed <= run.json()["saturated_rows"].as_u64().unwrap(), "{name}");
        assert!(changed < 100, "{name}");
    }
}

/// Stumps that give 6, 6, 6 and -6 if the input is over 1, in four bits.
fn conifer_desk(backend: &str, overflow: &str) -> Desk {
    let stump = |leaf: i32| {
        json!([{
            "feature": [0, -2, -2], "threshold": [1.1, 0, 0], "value": [0, 0, leaf],
            "children_left": [1, -1, -1], "children_right": [2, -1, -1],
        }])
    };
    let model = json!({
        "n_classes": 2, "n_features": 1, "init_predict": [0], "norm": 1,
        "trees": ([6, 6, 6, -6].map(stump)),
        "config": {
            "backend": backend, "precision": "ap_fixed<6,4>",
            "score_precision": format!("ap_fixed<4,4,AP_TRN,{overflow}>"),
        },
    });
    let desk = Desk::default();
    desk.write("model.json", model.to_string());
    desk.write("events.csv", "x\n1.2\n1.25\n");
    desk
}

#[test]
fn conifer_sums_overflow_in_the_order_of_their_back_end() {
    for (backend, overflow, sum) in
        [("cpp", "AP_SAT", 1.0), ("xilinxhls", "AP_SAT", 7.0), ("vhdl", "AP_WRAP", -4.0)]
    {
        let desk = conifer_desk(backend, overflow);
        desk.ok("compile model.json --emit rust -o new");
        assert_eq!(desk.ok("predict new --data events.csv --raw").rows(), [[0.0], [sum]]);
        desk.ok("compile model.json --requantise --emit rust -o float");
        assert_eq!(desk.ok("predict float --data events.csv --raw").rows(), [[12.0], [12.0]]);
    }
    conifer_desk("vhdl", "AP_SAT").refused("compile model.json -o new", &["order", "vhdl"]);
}

#[test]
fn recorded_outputs_must_match_row_for_row() {
    let desk = conifer_desk("cpp", "AP_SAT");
    desk.ok("compile model.json --emit rust -o new");
    let verify = |recorded: &str| {
        desk.write("old.csv", recorded);
        desk.run("verify new --data events.csv --against old.csv --on rust")
    };
    assert_eq!(verify("y\n0\n1\n").code, 0);
    for (recorded, code, cause) in [
        ("y\n0\n2\n", 1, "1 of 2 rows differ"),
        ("y\n0\n", 2, "fewer rows"),
        ("y\n0\n1\n1\n", 2, "more rows"),
        ("y,z\n0,0\n1,1\n", 2, "a column for each output"),
    ] {
        let run = verify(recorded);
        assert!(run.code == code && format!("{}{}", run.out, run.err).contains(cause), "{run:?}");
    }
    desk.refused("verify new --against old.csv --on rust", &["--data"]);
}

#[test]
fn a_deep_set_does_not_mind_the_order_of_its_particles_or_how_they_are_missing() {
    let (desk, mut events) = (Desk::default(), "a0,b0,a1,b1,a2,b2,y\n".to_owned());
    for row in 0..2000 {
        let value = |at: u32| f64::from((row * (37 + 14 * at) + at) % 101 + 1) / 50.0;
        let values: Vec<_> =
            (0..6).map(|at| if at / 2 > row % 3 { 0.0 } else { value(at) }).collect();
        let is_signal = values[0] + values[2] + values[4] > 2.0;
        events.extend(values.iter().map(|x| format!("{x},")));
        events += if is_signal { "1\n" } else { "0\n" };
    }
    desk.write("events.csv", events);
    desk.ok("train deepset --particles 3 --data events.csv --label y -o set.json");
    desk.ok("train deepset --particles 3 --data events.csv --exclude y --teacher set.json --epochs 2 -o student.json");
    desk.write("few.csv", "a0,b0,a1,b1,a2,b2\n2,1,1.5,0.5,0,0\n0,0,1.5,0.5,2,1\n0.5,1,0,0,0,0\n");
    let scores = desk.ok("predict set.json --data few.csv").rows().concat();
    assert!(
        (scores[0] - scores[1]).abs() < 1e-6 && scores[0] > 0.9 && scores[2] < 0.1,
        "{scores:?}"
    );
    desk.ok("compile set.json --data events.csv --label y --emit rust -o new");
    desk.ok("verify new --data events.csv --label y --on rust");
    desk.refused(
        "train deepset --particles 4 --data events.csv --label y -o set.json",
        &["does not divide"],
    );
}
