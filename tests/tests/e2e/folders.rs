//! A folder is one whole design or is refused, and no command writes over what it should not.

use std::fs;
use std::process::{Command, Stdio};

use trigsmith_tests::{Desk, Run, checkout};

use crate::compile::{contents, desk};
use crate::stumps::xgboost;

const OLD: &str = "compile m.json --emit verilog,vhdl -o";
const NEW: &str = "compile other.json --name m --emit verilog,hls -o";

/// With the two designs in `old` and `new`.
fn two_designs() -> Desk {
    let desk = desk();
    desk.write("other.json", xgboost(&[(1, 0.7, 2.0, -1.0)]));
    desk.ok(&format!("{OLD} old"));
    desk.ok(&format!("{NEW} new"));
    desk
}

#[test]
fn a_compile_killed_at_any_step_leaves_a_whole_design_or_one_that_the_next_mends() {
    let desk = two_designs();
    let (source, library) =
        (checkout().join("tests/tests/e2e/stop_at_step.c"), desk.path("stop.so"));
    let built =
        Run::of(Command::new("cc").args(["-shared", "-fPIC", "-o"]).args([&library, &source]));
    assert_eq!(built.code, 0, "{}", built.err);
    let [old, new] = ["old", "new"].map(|dir| contents(&desk.path(dir)));
    let mut refused = 0;
    for step in 1.. {
        desk.ok(&format!("{OLD} fw"));
        assert!(contents(&desk.path("fw")) == old, "not mended after step {}", step - 1);
        let mut compile = desk.command(&format!("{NEW} fw"));
        let run =
            Run::of(compile.env("LD_PRELOAD", &library).env("STOP_AT_STEP", step.to_string()));
        let mut found = contents(&desk.path("fw"));
        found.retain(|path, _| !path.to_str().unwrap().starts_with('.'));
        if found != old && found != new {
            refused += 1;
            for line in ["inspect fw", "predict fw --data e.csv", "verify fw", "synth fw"] {
                desk.refused(line, &["compile"]);
            }
        }
        if run.code == 0 {
            assert!(found == new && refused > 10, "only {refused} steps were stopped");
            break;
        }
    }
}

#[test]
fn two_compiles_at_once_leave_one_design() {
    let desk = two_designs();
    let designs = ["old", "new"].map(|dir| contents(&desk.path(dir)));
    for _ in 0..10 {
        let start =
            |line| desk.command(&format!("{line} fw")).stdout(Stdio::null()).spawn().unwrap();
        assert!(
            [OLD, NEW, OLD, NEW]
                .map(start)
                .into_iter()
                .all(|mut run| run.wait().unwrap().success())
        );
        assert!(designs.contains(&contents(&desk.path("fw"))));
    }
}

#[test]
fn a_replaced_float_model_is_noticed() {
    let desk = two_designs();
    desk.copy(desk.path("new/model.json"), "old/model.json");
    for line in ["inspect old", "predict old --data e.csv", "verify old"] {
        desk.refused(line, &["model.json", "has changed"]);
    }
}

#[test]
fn training_keeps_its_teacher_and_a_folders_model_and_its_classes_apart() {
    let desk = two_designs();
    let rows = (0..60).map(|row| format!("{row},{},{}\n", row % 7, ["signal", "noise"][row % 2]));
    desk.write("rows.csv", format!("jet pt,eta,y\n{}", rows.collect::<String>()));
    let train = "train bdt --data rows.csv --label y --trees 2";
    desk.ok(&format!("{train} -o first.json"));
    desk.refused(&format!("{train} --teacher first.json -o ./first.json"), &["inputs"]);
    desk.refused(&format!("{train} -o old/model.json"), &["compiled folder"]);

    let run = desk.ok(&format!("{train} -o /dev/stdout"));
    assert!(run.out.starts_with(&desk.read("first.json")));
    assert_eq!(Run::of(Command::new("mkfifo").arg(desk.path("pipe"))).code, 0);
    let pipe = desk.path("pipe");
    let reader = std::thread::spawn(move || fs::read_to_string(pipe).unwrap());
    desk.ok(&format!("{train} -o pipe"));
    assert!(!desk.path("pipe").is_file());
    assert_eq!(reader.join().unwrap(), desk.read("first.json"));

    desk.write("rows.csv", desk.read("rows.csv").replacen("signal", "Signal", 1));
    desk.refused(&format!("{train} -o second.json"), &["\"Signal\"", "only in case"]);
}

#[test]
fn a_closed_standard_error_changes_no_exit_code() {
    let desk = desk();
    for (line, code) in [
        ("predict absent.json --data e.csv", 2),
        ("compile m.json --data e.csv --emit rust -o fw", 0),
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        assert_eq!(Run::of(desk.command(line).stderr(writer)).code, code, "{line}");
    }
}
