use std::fs;

use trigsmith_tests::{Desk, Run, checkout};

use crate::compile::desk;
use crate::stumps::xgboost;

const LANGUAGES: [&str; 4] = ["rust", "hls", "verilog", "vhdl"];

fn failing(desk: &Desk, line: &str) -> serde_json::Value {
    let run = desk.run(&format!("{line} --json"));
    assert_eq!(run.code, 1, "{line}\n{}{}", run.out, run.err);
    run.json()
}

fn edit(desk: &Desk, file: &str, from: &str, to: &str) {
    let text = desk.read(file);
    assert!(text.contains(from), "{file} has no {from}:\n{text}");
    desk.write(file, text.replacen(from, to, 1));
}

#[test]
fn code_with_one_changed_leaf_or_of_another_model_fails_in_each_language() {
    let changed_leaf = xgboost(&[(0, 30.0, -1.0, 1.0), (1, 0.3, -0.25, 0.5)]);
    let another_model = xgboost(&[(1, 0.3, 1.0, -1.0), (0, 30.0, 0.0, 0.25)]);
    for other in [changed_leaf, another_model] {
        let desk = desk();
        desk.write("other.json", other);
        desk.ok("compile m.json -o fw");
        desk.ok("compile other.json --ports fw/ports.toml --name m -o other");
        for language in LANGUAGES {
            fs::remove_dir_all(desk.path("fw").join(language)).unwrap();
            fs::rename(desk.path("other").join(language), desk.path("fw").join(language)).unwrap();
        }
        let report = failing(&desk, "verify fw --on rust,hls,verilog,vhdl");
        for language in LANGUAGES {
            assert!(report["targets"][language]["failure"].is_string(), "{language}: {report}");
        }
        assert!(report["targets"]["rust"]["mismatches"].as_u64().unwrap() > 0);
    }
}

#[test]
fn a_leaf_changed_in_the_fixed_model_is_refused() {
    let desk = desk();
    desk.ok("compile m.json --emit rust -o fw");
    edit(&desk, "fw/fixed.ir", "\"leaves\":[-1,1]", "\"leaves\":[-1,0]");
    desk.refused("verify fw", &["fixed.ir", "has changed"]);
    edit(&desk, "fw/fixed.ir", "\"leaves\":[-1,0]", "\"leaves\":[-1,99]");
    desk.refused("verify fw", &["fixed.ir", "out0", "4 bits"]);
}

#[test]
fn the_leaves_that_were_reached_are_counted() {
    let desk = desk();
    desk.ok("compile m.json --emit rust,verilog -o fw");
    let report = desk.ok("verify fw --on verilog --json").json();
    assert_eq!(
        ["leaves", "leaves_reached", "leaves_reached_in_rtl"].map(|key| &report[key]),
        [4; 3]
    );
}

#[test]
fn odd_paths_and_names_and_the_largest_marker_do_not_fail_a_right_design() {
    let desk = desk();
    desk.ok(&format!("compile m.json --missing {:e} --name size_t -o a\"b`c", f64::MAX));
    fs::create_dir(desk.path("my \"temp\"")).unwrap();
    for line in ["verify a\"b`c --on rust,hls,verilog,vhdl", "synth a\"b`c --area-only"] {
        let run = Run::of(desk.command(line).env("TMPDIR", desk.path("my \"temp\"")));
        assert_eq!(run.code, 0, "{line}: {}{}", run.out, run.err);
    }
}

#[test]
fn a_flipped_expected_bit_fails() {
    let desk = desk();
    desk.ok("compile m.json --emit hls -o fw");
    desk.ok("verify fw");
    edit(&desk, "fw/hls/m_tb.cpp", "{5}}", "{4}}");
    assert!(failing(&desk, "verify fw")["targets"]["hls"]["failure"].is_string());
}

#[test]
fn events_that_the_ports_cannot_carry_break_the_promise() {
    let desk = desk();
    desk.write("ports.toml", "[inputs.\"jet pt\"]\nbits = 4\nsigned = false\nstep = 1\n");
    desk.ok("compile m.json --ports ports.toml --emit rust -o fw");
    let report = failing(&desk, "verify fw --on rust --data e.csv");
    assert!(report["score_error"].as_f64().unwrap() > 0.5);
    assert_eq!(report["targets"]["rust"]["mismatches"], 0);
}

#[test]
fn what_cannot_run_is_listed_and_fails_if_it_was_asked_for_or_is_all_there_is() {
    let desk = desk();
    desk.ok("compile m.json --emit hls,vhdl -o fw");
    assert!(
        failing(&desk, "verify fw --on hls,rust")["not_run"]["rust"]
            .as_str()
            .unwrap()
            .contains("--emit rust")
    );
    let run = Run::of(
        desk.command("verify fw").env("PATH", "").env_remove("TRIGSMITH_TOOLS").env_remove("CXX"),
    );
    assert_eq!(run.code, 1);
    assert!(
        ["ghdl", "install", "no back end could be run"]
            .iter()
            .all(|part| run.out.to_lowercase().contains(part)),
        "{}",
        run.out
    );
}

#[test]
fn an_event_without_a_float_score_is_named_and_does_not_hide_the_error() {
    let desk = desk();
    desk.copy(checkout().join("import/tests/fixtures/sklearn/ridge.onnx.gz"), "ridge.onnx.gz");
    desk.copy(checkout().join("import/tests/fixtures/sklearn/ridge.expected.csv"), "rows.csv");
    desk.ok("compile ridge.onnx.gz --data rows.csv --exclude out* --emit rust -o fw");
    let rows = desk.read("rows.csv");
    let (header, rest) = rows.split_once('\n').unwrap();
    desk.write("inf.csv", format!("{header}\ninf,{}", rest.split_once(',').unwrap().1));
    desk.refused(
        "verify fw --on rust --data inf.csv --exclude out*",
        &["inf.csv: line 2", "finite"],
    );
}
