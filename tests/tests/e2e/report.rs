//! `trigsmith report`: its figures against a direct count of what `predict` prints.

use std::fmt::Write;

use serde_json::{Value, json};
use trigsmith::demo::toy;
use trigsmith::report::{Options, Rate, Statistics, Study, report};
use trigsmith::{Columns, Silent, Source, load};
use trigsmith_tests::{Desk, shared};

/// A desk with toy `events.csv`, and a `model.json` that is compiled to `dir`.
pub fn toy_desk(name_of_mass: &str) -> Desk {
    let desk = Desk::default();
    desk.write("train.csv", toy::csv(&toy::events(2000, 2, 1)).replace("massjj", name_of_mass));
    desk.write("events.csv", toy::csv(&toy::events(6000, 3, 2)).replace("massjj", name_of_mass));
    desk.ok(
        "train bdt --data train.csv --label target --trees 20 --depth 3 --hold-out 0 -o model.json",
    );
    desk.ok("compile model.json --data train.csv -o dir");
    desk
}

/// A desk with a `model.json` whose raw scores are its inputs.
pub fn identity_desk(task: &str, inputs: &[&str], classes: &[&str]) -> Desk {
    let desk = Desk::default();
    let input =
        |name: &&str| trigsmith_model::Input { name: Some(name.to_string()), ..Default::default() };
    let task = serde_json::from_value(json!(task)).unwrap();
    let mut model = trigsmith::Model::new("a test", task, inputs.iter().map(input).collect());
    model.classes = classes.iter().map(|class| class.to_string()).collect();
    desk.write("model.json", model.to_json());
    desk
}

fn figures(desk: &Desk, rows: &str, options: &str) -> Value {
    desk.write("rows.csv", rows.replace(' ', "\n"));
    desk.ok(&format!("report model.json --data rows.csv --label y --json {options}")).json()
}

#[test]
fn the_fixed_cut_is_the_loosest_code_within_the_rate() {
    let desk = toy_desk("mass");
    let last_column =
        |line| desk.ok(line).rows().iter().map(|row| row[row.len() - 1]).collect::<Vec<_>>();
    let codes = last_column("predict dir --data events.csv --codes");
    let floats = last_column("predict model.json --data events.csv --raw");
    let options = "--data events.csv --label target --rate 800kHz --json";
    let found = desk.ok(&format!("report dir {options}")).json();
    let point = &found["working_point"];

    let passing = |cut: f64, is_signal| {
        (0..6000).filter(|&row| (row % 3 == 0) == is_signal && codes[row] >= cut).count()
    };
    let code = point["cut_code"].as_f64().unwrap();
    assert!(passing(code, false) <= 80 && passing(code - 1.0, false) > 80);
    assert_eq!(point["rate_hz"], passing(code, false) as f64 * 1e4);
    assert_eq!(point["signal_efficiency"], passing(code, true) as f64 / 2000.0);
    let port = &desk.json("dir/manifest.json")["outputs"][0];
    assert_eq!(
        point["cut"],
        port["offset"].as_f64().unwrap() + port["step"].as_f64().unwrap() * code
    );

    let float = desk.ok(&format!("report model.json {options}")).json();
    assert_eq!(
        (&found["float"]["auc"], &found["float"]["working_point"]),
        (&float["auc"], &float["working_point"])
    );
    let cut = float["working_point"]["cut"].as_f64().unwrap();
    let changed = (0..6000).filter(|&row| (floats[row] >= cut) != (codes[row] >= code)).count();
    assert_eq!(found["decisions_changed"], changed);

    desk.ok("compile model.json --data train.csv --link --emit rust -o linked");
    let linked = desk.ok(&format!("report linked {options}")).json()["working_point"].clone();
    let codes = last_column("predict linked --data events.csv --codes");
    let passing =
        (0..6000).filter(|&row| row % 3 > 0 && codes[row] >= linked["cut_code"].as_f64().unwrap());
    assert_eq!(linked["background_passing"], passing.count());
}

#[test]
fn a_rate_that_the_sample_cannot_measure_is_never_given_as_zero() {
    let desk = identity_desk("binary", &["x"], &[]);
    let found = figures(&desk, "x,y 9,1 3,0 2,0 1,0", "--rate 5kHz");
    assert_eq!((&found["working_point"], &found["events_needed"]), (&Value::Null, &json!(80_000)));
    let text = desk.ok("report model.json --data rows.csv --label y --rate 5kHz").out;
    assert!(
        text.starts_with("The sample is too small to measure 5 kHz: that takes at least 80,000")
    );

    let found = figures(&desk, "x,y 9,1 3,0 2,0 1,0", "--rate 20MHz");
    assert_eq!(
        (&found["working_point"]["cut"], &found["events_needed"]),
        (&json!(3.0), &json!(20))
    );
    assert!(found["verdict"].as_str().unwrap().contains("too small"));

    let found = figures(&desk, &format!("x,y{}", " 1,0 2,0".repeat(100)), "--rate 10MHz");
    assert_eq!((&found["working_point"], &found["events_needed"]), (&Value::Null, &Value::Null));
    assert!(found["verdict"].as_str().unwrap().contains("alone passes 20 MHz"));
}

#[test]
fn an_event_fires_if_any_of_its_rows_does() {
    let desk = identity_desk("binary", &["x"], &[]);
    let rows = "n,x,w,y 1,5,2,0 1,6,2,0 2,1,-1,0 3,2,9,0 3,0,9,0 4,7,1,0 4,1,1,1 5,2,3,1 0,0,0,0";
    let options = "--event n --background-events rows --weight w --rate 3Hz --input-rate 10Hz";
    let found = figures(&desk, rows, options);
    let point = &found["working_point"];
    assert_eq!((&found["background_events"], &found["signal_events"]), (&json!(4), &json!(2)));
    assert_eq!([&point["cut"], &point["rate_hz"], &point["signal_efficiency"]], [6.0, 2.0, 0.25]);
    // An event ends with its file, though the next file starts with the same number.
    assert_eq!(figures(&desk, rows, &format!("{options} --data rows.csv"))["background_events"], 8);

    let mut long = String::from("n,x,y");
    (0..600_000).for_each(|row| write!(long, " {},{},0", row / 7, row % 7).unwrap());
    assert_eq!(figures(&desk, &long, "--event n")["background_events"], 85_715);

    desk.write("rows.csv", "n,x,w,y\n1,5,2,0\n1,6,3,0\n");
    desk.refused(
        &format!("report model.json --data rows.csv --label y {options}"),
        &["line 3", "weight"],
    );
}

#[test]
fn crossings_with_no_row_count_in_the_rate() {
    let desk = identity_desk("binary", &["x"], &[]);
    let mut rows = String::from("n,x,y 900,68.5,1");
    (0..70).for_each(|n| write!(rows, " {n},{n},0 {n},-1,0").unwrap());
    let options = "--event n --rate 2MHz --background-events";
    let found = figures(&desk, &rows, &format!("{options} 100"));
    let point = &found["working_point"];
    assert_eq!([&point["cut"], &point["rate_hz"], &point["background_passing"]], [65.0, 2e6, 5.0]);
    assert_eq!([&found["background_events"], &found["background_crossings"]], [70, 100]);
    assert_eq!(found["events_needed"], 200);
    assert_eq!(figures(&desk, &rows, &format!("{options} rows"))["working_point"]["cut"], 67.0);

    let report = "report model.json --data rows.csv --label y --event n";
    desk.refused(&format!("{report} --rate 2MHz"), &["--background-events"]);
    desk.refused(&format!("{report} --background-events 69"), &["69", "70 background events"]);
    desk.write("rows.csv", "n,x,y\n7,5,0\n8,6,0\n7,1,0\n");
    desk.refused(report, &["line 4", "event 7", "not adjacent"]);
}

#[test]
fn labels_are_matched_to_the_models_classes() {
    let auc = |desk, rows, options| figures(desk, rows, options)["auc"].clone();
    let (nameless, named) =
        (identity_desk("binary", &["x"], &[]), identity_desk("binary", &["x"], &["h", "g"]));
    for rows in ["x,y 2,1.0 1,0.0", "x,y 2,1 1,-1", "x,y 2,s 1,b", "x,y 2,True 1,False"] {
        assert_eq!(auc(&nameless, rows, ""), 1.0, "{rows}");
    }
    assert_eq!(auc(&named, "x,y 2,g 1,h", ""), 1.0);
    assert_eq!(auc(&nameless, "x,y 2,ttH 1,qcd 3,wjets", "--class ttH"), 0.5);
    let line = "report model.json --data rows.csv --label y";
    nameless.refused(line, &["rows.csv: line 2", "\"ttH\"", "--class"]);
    nameless.refused(&format!("{line} --class tth"), &["no event has that label"]);

    nameless.write("s.csv", "x\n2\n");
    nameless.write("b.csv", "x\n1\n3\n4\n5\n");
    assert_eq!(
        nameless.ok("report model.json --background b.csv --signal s.csv --json").json()["auc"],
        0.25
    );
    let alone = nameless.ok("report model.json --background b.csv --rate 20MHz --json").json();
    assert_eq!((&alone["working_point"]["cut"], &alone["auc"]), (&json!(4.0), &Value::Null));
}

#[test]
fn a_multiclass_model_is_cut_on_one_class() {
    let desk = identity_desk("multiclass", &["a", "b", "c"], &["q", "w", "t"]);
    let rows = "a,b,c,y 5,1,0,q 0,4,9,w 0,3,1,w 1,2,3,t";
    assert_eq!(figures(&desk, rows, "")["accuracy"]["value"], 0.75);
    let found = figures(&desk, rows, "--class t --rate 1Hz --input-rate 3Hz");
    assert!((found["auc"].as_f64().unwrap() - 2.0 / 3.0).abs() < 1e-15);
    assert_eq!(found["working_point"]["cut"], 3.0);
    desk.refused("report model.json --data rows.csv --label y --rate 1kHz", &["--class"]);
    desk.refused("report model.json --data rows.csv --label y --class z", &["\"q\", \"w\", \"t\""]);
}

#[test]
fn a_regression_has_a_bias_and_a_resolution_and_can_be_cut_on() {
    let desk = identity_desk("regression", &["x"], &[]);
    let found = figures(&desk, "x,w,y 10,1,10 24,2,20 38,1,30", "--weight w");
    assert_eq!([&found["bias"]["value"], &found["resolution"]["value"]], [4.0, 8f64.sqrt()]);
    assert_eq!(figures(&desk, "x,y 3,1 2,0 1,0", "--rate 20MHz")["working_point"]["cut"], 2.0);
}

#[test]
fn bad_input_is_named_and_writes_nothing() {
    let desk = identity_desk("binary", &["x"], &[]);
    desk.write("rows.csv", "x,pt,y\n1,5,1\n");
    desk.write("huge.csv", "x,y\n1,0\ninf,1\n");
    for (options, cause) in [
        ("--data rows.csv", "--label"),
        ("--data rows.csv --label y --rate 5", "needs background events"),
        ("--data rows.csv --label y --rate 50MHz", "only 40 MHz come in"),
        ("--data rows.csv --label y --rate 5kg", "such as 5kHz"),
        ("--data rows.csv --label y --versus ptt", "did you mean \"pt\""),
        ("--data huge.csv --label y", "huge.csv: line 3"),
        ("--signal rows.csv", "needs --background"),
    ] {
        desk.refused(&format!("report model.json {options} -o page.html"), &[cause]);
    }
    assert!(!desk.path("page.html").exists());
    desk.refused("report model.json --data rows.csv --label y -o rows.csv", &["not a page"]);
}

#[test]
fn files_that_are_tallied_apart_give_the_same_report() {
    let desk = toy_desk("mass");
    let predictor = load(&desk.path("dir"), &Silent).unwrap();
    let options =
        Options { rate: Some(Rate(1e6)), versus: Some("pt1".into()), ..Options::default() };
    let columns = |files: &[&str]| {
        let data = files.iter().map(|file| desk.path(file)).collect();
        Columns {
            data,
            label: Some("target".into()),
            weight: Some("pt2".into()),
            ..Columns::default()
        }
    };
    let whole = report(
        &predictor,
        Source::Files(&columns(&["train.csv", "events.csv"])),
        &options,
        &Silent,
    );
    let mut study = Study::new(&predictor, &options).unwrap();
    let merged = loop {
        let [mut first, second]: [Statistics; 2] = ["events.csv", "train.csv"].map(|file| {
            let sent: Study =
                serde_json::from_str(&serde_json::to_string(&study).unwrap()).unwrap();
            let statistics =
                sent.accumulate(&predictor, Source::Files(&columns(&[file])), &Silent).unwrap();
            serde_json::from_str(&serde_json::to_string(&statistics).unwrap()).unwrap()
        });
        first.merge(second).unwrap();
        if let Some(report) = study.absorb(&predictor, first).unwrap() {
            break report;
        }
    };
    assert!(merged == whole.unwrap());
}

/// The figure is scikit-learn's `roc_auc_score` of XGBoost's own margins.
#[test]
fn the_auc_is_scikit_learns() {
    let Some(model) = shared("models/higgs_xgb_100x4.json") else { return };
    let Some(data) = shared("data/higgs_test.csv") else { return };
    let line =
        format!("report {} --data {} --label target --json", model.display(), data.display());
    let auc = Desk::default().ok(&line).json()["auc"].as_f64().unwrap();
    assert!((auc - 0.7762423).abs() < 1e-6, "{auc}");
}
