//! Promise 2 from the command line: what it asks for, records and checks.

use serde_json::{Value, json};
use trigsmith_tests::Desk;

use crate::networks::table;

/// A linear model of `a` and `b`, and its events.
fn desk() -> Desk {
    let desk = Desk::default();
    let row = |draw: &mut dyn FnMut() -> f64| {
        let [a, b] = [draw(), draw()];
        vec![a, b, 1.3 * a - 0.7 * b, 2.0 + draw()]
    };
    desk.write("e.csv", table("a,b,y,w", 1000, row));
    desk.ok("train linear --task regression --data e.csv --features a,b --label y --hold-out 0 -o m.json");
    desk
}

fn edit_manifest(desk: &Desk, change: impl FnOnce(&mut Value)) {
    let mut manifest = desk.json("fw/manifest.json");
    change(&mut manifest);
    desk.write("fw/manifest.json", manifest.to_string());
}

#[test]
fn a_declared_range_sizes_the_port_and_the_written_ports_keep_it() {
    let desk = desk();
    desk.write("ports.toml", "[inputs.a]\nrange = [-2, 50]\n");
    desk.write("far.csv", "a,b\n49,0\n");
    for (ports, folder) in [("ports.toml", "fw"), ("fw/ports.toml", "again")] {
        desk.ok(&format!("compile m.json --data e.csv --ports {ports} --emit rust -o {folder}"));
        let manifest = desk.json(&format!("{folder}/manifest.json"));
        assert_eq!(manifest["inputs"][0]["range"], json!([-2.0, 50.0]));
        assert_eq!(manifest["optimiser"], "rounded");
        let score = desk.ok(&format!("predict {folder} --data far.csv")).rows()[0][0];
        assert!((score - 1.3 * 49.0).abs() < 0.5, "{score}");
    }
    for (text, cause) in [
        ("[inputs.a]\nrange = [3, 1]", "range"),
        ("[inputs.a]\nrange = [0, 1]\nsaturate = true", "saturate"),
        ("[outputs.out0]\nrange = [0, 1]", "range"),
    ] {
        desk.write("bad.toml", text);
        desk.refused("compile m.json --data e.csv --ports bad.toml -o bad", &["bad.toml", cause]);
    }
}

#[test]
fn verify_gives_every_rule_and_fails_on_probes_alone_unless_the_folder_is_of_version_1() {
    let desk = desk();
    desk.ok("compile m.json --data e.csv --weight w --emit rust -o fw");
    let verify = "verify fw --on rust --data e.csv --weight w --json";
    let rules = desk.ok(verify).json()["rules"].clone();
    for rule in ["overall", "tails", "each_output", "bulk", "weights", "probes", "probe_bias"] {
        assert!((1e-5..0.04).contains(&rules[rule].as_f64().unwrap()), "{rule}: {rules}");
    }

    edit_manifest(&desk, |manifest| manifest["inputs"][0]["range"] = json!([-40, 40]));
    let run = desk.run(verify);
    let failure = run.json()["failures"][0].to_string();
    assert!(run.code == 1 && failure.contains("a\\\" moves within its range"), "{failure}");

    edit_manifest(&desk, |manifest| manifest["version"] = json!(1));
    assert_eq!(desk.ok(verify).json()["rules"]["probes"], Value::Null);
}

#[test]
fn a_stray_sentinel_is_a_question_and_the_folder_remembers_the_answer() {
    let desk = desk();
    desk.write("stray.csv", desk.read("e.csv") + "0.5,-999,0,1\n");
    let causes = ["\"b\" is -999 in 1 of 1001", "--missing none"];
    desk.refused("compile m.json --data stray.csv -o fw", &causes);
    desk.ok("compile m.json --data e.csv --emit rust -o fw");
    desk.refused("verify fw --data stray.csv", &causes);
    desk.ok("compile m.json --data stray.csv --missing none --emit rust -o fw");
    desk.ok("verify fw --on rust --data stray.csv");
}

#[test]
fn a_cell_that_seldom_fires_is_no_outlier() {
    let desk = Desk::default();
    let rows = table("cell,a,y", 5000, |draw| vec![0.0, draw(), f64::from(draw() > 0.0)]);
    desk.write("e.csv", rows + "200,0.1,1\n170,0.2,0\n");
    desk.ok("train mlp --hidden 2 --epochs 1 --data e.csv --label y --hold-out 0 -o m.json");
}
