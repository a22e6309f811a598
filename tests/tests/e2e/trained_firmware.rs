//! What `train` makes reaches firmware with default settings.

use crate::training::toy_desk;

#[test]
fn each_method_compiles_and_verifies() {
    let desk = toy_desk(2000);
    for kind in
        ["adaboost", "forest --trees 4", "tree --task regression", "qda", "qda --shared-covariance"]
    {
        desk.ok(&format!("train {kind} --hold-out 0 --data train.csv --label target -o m.json"));
        desk.ok("compile m.json --data train.csv -o out");
        let report =
            desk.ok("verify out --data test.csv --on rust,vhdl --simulate 20 --json").json();
        assert!(report["score_error"].as_f64().unwrap() < 0.012, "{kind}: {report}");
    }
}

#[test]
fn qda_s_multipliers_verify_on_every_back_end() {
    let desk = toy_desk(2000);
    desk.ok("train qda --features detajj,massjj --data train.csv --label target -o m.json");
    desk.ok("compile m.json --data train.csv -o out");
    let targets = "rust,hls,verilog,vhdl,cortex-m0,cortex-m4,riscv32";
    desk.ok(&format!("verify out --data test.csv --simulate 20 --on {targets}"));
}

#[test]
fn monotonic_constraints_hold_in_fixed_point() {
    let desk = toy_desk(2000);
    // The events rise with neither feature throughout, so only the constraints can make them.
    desk.ok("train bdt --trees 40 --increasing massjj --decreasing pt2 --features massjj,pt2 --hold-out 0 \
             --data train.csv --label target -o m.json");
    let cell = |at: usize| format!("{},{}\n", (at / 80).pow(2), 25 + at % 80 * 2);
    desk.write(
        "grid.csv",
        (0..80 * 80).fold("massjj,pt2\n".to_owned(), |text, at| text + &cell(at)),
    );
    for options in ["", "--tolerance 0.1"] {
        desk.ok(&format!("compile m.json --data train.csv --emit rust,verilog {options} -o out"));
        let scores = desk.ok("predict out --data grid.csv --raw").rows().concat();
        assert!(scores.chunks(80).all(|row| row.is_sorted_by(|a, b| a >= b)), "{options}");
        assert!(scores.iter().zip(&scores[80..]).all(|(a, b)| a <= b), "{options}");
        assert!(scores[0] < scores[79 * 80]);
    }
}
