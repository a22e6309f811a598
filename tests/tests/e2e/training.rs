//! `train`: labels, weights, teachers, quality and refusals.

use trigsmith::demo::toy;
use trigsmith_data::stats;
use trigsmith_tests::{Desk, shared};

const KINDS: [&str; 10] = [
    "bdt --trees 20",
    "adaboost",
    "forest --trees 5",
    "bagging --trees 3",
    "tree",
    "logistic",
    "linear",
    "qda",
    "knn",
    "mlp --hidden 6 --epochs 20",
];

/// A desk with toy events in `train.csv` and `test.csv`.
pub fn toy_desk(rows: usize) -> Desk {
    let desk = Desk::default();
    desk.write("train.csv", toy::csv(&toy::events(rows, 2, 1)));
    desk.write("test.csv", toy::csv(&toy::events(1000, 2, 2)));
    desk
}

fn table(header: &str, rows: usize, row: impl Fn(usize) -> String) -> String {
    (0..rows).fold(format!("{header}\n"), |text, index| text + &row(index) + "\n")
}

fn scores(desk: &Desk, line: &str) -> Vec<f64> {
    desk.ok(&format!("predict {line}")).rows().concat()
}

fn test_auc(desk: &Desk, model: &str, data: &str) -> f64 {
    let is_signal = |line: &str| line.rsplit(',').next().unwrap().starts_with('1');
    let truth: Vec<bool> = desk.read(data).lines().skip(1).map(is_signal).collect();
    stats::auc(&scores(desk, &format!("{model} --data {data}")), &truth, None).unwrap()
}

#[test]
fn every_kind_reports_a_quality_that_fresh_events_confirm() {
    let desk = toy_desk(3000);
    for kind in KINDS {
        let line = format!("train {kind} --data train.csv --label target -o m.json --json");
        let quality = &desk.ok(&line).json()["quality"];
        let (held_out, fresh) =
            (quality["held_out"].as_f64().unwrap(), test_auc(&desk, "m.json", "test.csv"));
        assert!(fresh > 0.95 && (held_out - fresh).abs() < 0.02, "{kind}: {held_out} and {fresh}");
        let leading = quality["importances"][0]["feature"].as_str().unwrap();
        assert!(["detajj", "massjj"].contains(&leading), "{kind}: {leading}");
        assert_eq!(
            quality["out_of_bag"].is_f64(),
            kind.starts_with("forest") || kind.starts_with("bagging")
        );
    }
}

#[test]
fn the_saved_model_is_fitted_on_all_rows_however_it_is_judged() {
    let desk = toy_desk(1000);
    let train = |judge| {
        let run = desk.ok(&format!(
            "train forest --trees 4 --data train.csv --label target -o m.json {judge}"
        ));
        (desk.read("m.json"), run.out)
    };
    let [(plain, _), (unjudged, silence), (folded, report)] =
        ["", "--hold-out 0", "--folds 3"].map(train);
    assert!(plain == unjudged && plain == folded);
    assert!(report.contains("3 folds") && !silence.contains("AUC"), "{report}{silence}");
}

#[test]
fn overfitting_is_pointed_out() {
    let desk = Desk::default();
    desk.write(
        "noise.csv",
        table("a,b,y", 2000, |i| format!("{},{},{}", i * i % 997, i * 7919 % 1009, i * i / 7 % 2)),
    );
    let out = desk.ok("train tree --depth 99 --data noise.csv --label y -o m.json").out;
    assert!(out.contains("unseen rows score differently"), "{out}");
    let out = desk.ok("train logistic --data noise.csv --label y -o m.json").out;
    assert!(out.contains("no sign of it"), "{out}");
}

#[test]
fn two_files_and_text_labels_give_the_model_that_numbers_do() {
    let desk = Desk::default();
    let x = |i: usize| i * 37 % 50 + i / 100 * 20;
    let labelled =
        |[b, s]: [&str; 2]| table("x,y", 200, |i| format!("{},{}", x(i), [b, s][i / 100]));
    desk.write("b.csv", table("x", 100, |i| x(i).to_string()));
    desk.write("s.csv", table("x", 100, |i| x(i + 100).to_string()));
    let predictions = |source: &str| {
        desk.ok(&format!("train bdt --trees 5 {source} -o m.json"));
        scores(&desk, "m.json --data s.csv")
    };
    let expected = predictions("--signal s.csv --background b.csv");
    assert!(expected.iter().sum::<f64>() > 50.0);
    for (labels, option) in [
        (["0", "1"], ""),
        (["b", "s"], ""),
        (["ttbar", "signal"], ""),
        (["hadron", "gamma"], "--signal-label gamma"),
    ] {
        desk.write("all.csv", labelled(labels));
        assert_eq!(
            predictions(&format!("--data all.csv --label y {option}")),
            expected,
            "{labels:?}"
        );
    }
}

#[test]
fn weights_and_balance_set_the_prior() {
    let desk = Desk::default();
    // The one column is constant, so the prior is all that a model can learn.
    desk.write(
        "flat.csv",
        table("x,w,y", 300, |i| format!("1,{}", ["3e-6,0", "2e-6,1", "-1e-6,1"][i % 3])),
    );
    for kind in ["bdt", "adaboost", "tree", "logistic", "linear", "knn --neighbours 300"] {
        for (option, prior) in [("", 0.25), ("--balance", 0.5)] {
            let run = desk.ok(&format!(
                "train {kind} --data flat.csv --label y --weight w {option} -o m.json"
            ));
            assert!(run.err.contains("100 events have negative weights"), "{}", run.err);
            let found = scores(&desk, "m.json --data flat.csv")[0];
            // AdaBoost's votes allow for the noise of negative weights.
            let slack = if kind == "adaboost" { 0.03 } else { 1e-3 };
            assert!((found - prior).abs() < slack, "{kind} {option}: {found}");
        }
    }
}

#[test]
fn a_student_follows_a_teacher_that_cannot_be_compiled() {
    let desk = toy_desk(2000);
    desk.ok("train knn --neighbours 50 --features detajj,massjj --data train.csv --label target -o knn.json");
    desk.refused("compile knn.json -o out", &["knn", "--teacher"]);
    let taught = scores(&desk, "knn.json --data test.csv");
    for student in
        ["bdt", "bdt --task regression", "forest --trees 5 --label target", "mlp --hidden 8"]
    {
        desk.ok(&format!("train {student} --teacher knn.json --data train.csv -o student.json"));
        let error =
            stats::rms(&scores(&desk, "student.json --data test.csv"), &taught, None).unwrap();
        assert!(error < 0.04, "{student}: {error}");
    }
}

#[test]
fn the_marker_of_missing_values_stays_with_the_model() {
    let desk = Desk::default();
    desk.write("gaps.csv", table("x,y", 90, |i| ["-999,1", "-5,0", "5,1"][i % 3].into()));
    desk.ok("train tree --depth 1 --data gaps.csv --label y --missing -999 -o m.json");
    assert_eq!(scores(&desk, "m.json --data gaps.csv")[..3], [1.0, 0.0, 1.0]);
    for kind in ["qda", "knn"] {
        let line = format!("train {kind} --data gaps.csv --label y --missing -999 -o m.json");
        desk.refused(&line, &["gaps.csv: line 2", "\"x\" is missing", kind]);
    }
}

#[test]
fn bad_input_is_refused_and_writes_nothing() {
    let desk = toy_desk(40);
    desk.write("one.csv", "x,w,y\n1,1,s\n2,1,s\n");
    desk.write("odd.csv", "x,none,net,big,y\n1,0,1,1,0\n2,0,1,1e39,1\n3,0,-1,1,1\n");
    desk.write("leak.csv", table("x,id,y", 1000, |i| format!("{},{i},{}", i % 7, i / 500)));
    let wild = |i| format!("{},{}", if i == 7 { 1e9 } else { (i % 50) as f64 }, i % 2);
    desk.write("wild.csv", table("x,y", 300, wild));
    let toy = "--data train.csv --label target";
    for (line, causes) in [
        ("bdt --data one.csv --label y".into(), &["two classes", "\"s\""][..]),
        ("bdt --data one.csv --label y --task regression".into(), &["text"]),
        ("bdt --data odd.csv --label y --features x --weight none".into(), &["weights are zero"]),
        ("bdt --data odd.csv --label y --features x --weight net".into(), &["class \"1\""]),
        (
            "bdt --data odd.csv --label y --features x,net --weight net".into(),
            &["\"net\"", "--weight"],
        ),
        ("bdt --data odd.csv --label y".into(), &["odd.csv: line 3", "\"big\""]),
        ("bdt --data leak.csv --label y".into(), &["\"id\" separates", "--features"]),
        ("mlp --data wild.csv --label y".into(), &["\"x\" has the value 1e9", "--missing"]),
        ("bdt --luts 50 --data wild.csv --label y".into(), &["\"x\" has the value 1e9"]),
        ("bdt --data train.csv".into(), &["--label"]),
        ("bdt --data train.csv --label massjj".into(), &["--task regression"]),
        ("bdt --signal train.csv".into(), &["--background"]),
        ("qda --data train.csv --label massjj --task regression".into(), &["only classifies"]),
        (format!("knn {toy} --neighbours 41"), &["--neighbours is 41", "40 rows"]),
        (format!("knn {toy} --depth 3"), &["--depth does not apply to knn"]),
        (format!("tree {toy} --hidden 3"), &["--hidden does not apply to tree"]),
        (format!("bdt {toy} --trees 0"), &["--trees"]),
        (format!("bdt {toy} --learning-rate NaN"), &["--learning-rate"]),
        (format!("bdt {toy} --increasing mass"), &["\"mass\"", "--increasing"]),
        (format!("bdt {toy} --folds 30"), &["too few"]),
        (format!("bdt {toy} --teacher absent.json"), &["absent.json"]),
    ] {
        desk.refused(&format!("train {line} -o m.json"), causes);
        assert!(!desk.path("m.json").exists());
    }
    desk.ok("train tree --data leak.csv --label y --features x,id -o m.json");
    desk.ok("train tree --data wild.csv --label y -o m.json");
    desk.ok("train logistic --data wild.csv --label y --missing 1e9 -o m.json");
}

#[test]
fn a_model_replaces_only_another_model() {
    let desk = toy_desk(40);
    let events = desk.read("train.csv");
    for output in ["train.csv", "."] {
        let line = format!("train tree --data train.csv --label target -o {output}");
        desk.refused(&line, &["is not a trigsmith model"]);
    }
    assert_eq!(desk.read("train.csv"), events);
}

#[test]
fn the_atlas_sample_trains_from_its_two_files() {
    let Some(folder) = shared("data") else { return };
    let desk = Desk::default();
    desk.copy(folder.join("atlas_higgs_challenge_sig.csv"), "s.csv");
    desk.copy(folder.join("atlas_higgs_challenge_bg.csv"), "b.csv");
    let rest = "--weight Weight --missing -999 -o m.json --json --exclude EventId,KaggleSet";
    desk.refused(
        &format!("train bdt --data s.csv --data b.csv --label Label {rest}"),
        &["KaggleWeight"],
    );
    let run = desk.ok(&format!(
        "train bdt --signal s.csv --background b.csv --balance {rest},Label,KaggleWeight"
    ));
    assert!(run.json()["quality"]["held_out"].as_f64().unwrap() > 0.9, "{}", run.out);
}

#[test]
fn bdt_is_as_good_as_xgboost_s_models_of_the_same_size() {
    for name in ["magic", "higgs"] {
        let xgboost = format!("{name}_xgb_100x4.json");
        let Some(desk) = Desk::with_shared_model(&xgboost) else { return };
        desk.ok(
            "train bdt --learning-rate 0.2 --hold-out 0 --data train.csv --label target -o m.json",
        );
        let [ours, theirs] = ["m.json".to_owned(), format!("{xgboost} --label target")]
            .map(|model| test_auc(&desk, &model, "test.csv"));
        assert!(ours > theirs - 0.002, "{name}: {ours} against {theirs}");
    }
}
