//! Users' names stay text in every language that is written.

use serde_json::json;
use trigsmith_tests::Desk;

/// Quotes, comment marks, keywords, Greek, names that collide after cleaning, a Tcl command, a line
/// continuation, a line break, a trigraph and a Verilog directive.
const NAMES: [&str; 12] = [
    "a\"b'c",
    "*/ // -- #",
    "fn",
    "signal",
    "η φ",
    "a b",
    "a_b",
    "A_B",
    "[exec ls] $x {",
    "back\\",
    "line\nbreak",
    "??/ `define",
];

/// A conifer model that scores `i + 1` for input `i`, and an event that sets each input alone.
fn lay_out(desk: &Desk, file: &str) {
    let stump = |i: usize| {
        json!([{
            "feature": [i, -2, -2], "threshold": [0.5, 0, 0], "value": [0, 0, i + 1],
            "children_left": [1, -1, -1], "children_right": [2, -1, -1],
        }])
    };
    let places = NAMES.iter().enumerate().map(|(i, name)| (name.to_string(), json!(i)));
    let model = json!({
        "n_classes": 2, "n_features": NAMES.len(), "init_predict": [0], "norm": 1,
        "feature_map": places.collect::<serde_json::Map<_, _>>(),
        "trees": (0..NAMES.len()).map(stump).collect::<Vec<_>>(),
    });
    desk.write(file, model.to_string());

    // The columns are in reverse, so only their names can match them up.
    let mut events = csv::Writer::from_path(desk.path("events.csv")).unwrap();
    events.write_record(NAMES.iter().rev()).unwrap();
    for set in NAMES {
        events.write_record(NAMES.iter().rev().map(|&n| if n == set { "1" } else { "0" })).unwrap();
    }
    events.flush().unwrap();
}

#[test]
fn awkward_names_build_and_give_the_same_bits_on_every_back_end() {
    let (desk, file) = (Desk::default(), "fn\"η\"*.json");
    lay_out(&desk, file);
    desk.ok(&format!("compile {file} --data events.csv -o out"));
    desk.ok("verify out --data events.csv --on rust,hls,verilog,vhdl");
    let expected: Vec<_> = (1..=NAMES.len()).map(|score| vec![score as f64]).collect();
    assert_eq!(desk.ok("predict out --data events.csv").rows(), expected);

    let manifest = desk.json("out/manifest.json");
    assert!(manifest["inputs"].as_array().unwrap().iter().map(|port| &port["name"]).eq(&NAMES));
    // No Tcl interpreter is run, so the script is shown to hold no name that could act.
    let files = manifest["files"].as_array().unwrap().iter().map(|file| file.as_str().unwrap());
    let scripts: Vec<_> = files.filter(|file| file.ends_with(".tcl")).collect();
    assert!(!scripts.is_empty());
    assert!(scripts.iter().all(|file| !desk.read(&format!("out/{file}")).contains("exec ls")));

    desk.ok(&format!("compile {file} --ports out/ports.toml --emit rust -o again"));
    assert_eq!(desk.json("again/manifest.json")["inputs"], manifest["inputs"]);
}
