use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use trigsmith_tests::{Desk, Run, checkout};

use crate::stumps::{EVENTS, SCORES, two_cuts, xgboost};

pub const PORTS: &str = "[inputs.\"jet pt\"]\nbits = 9\nsigned = false\nstep = 1\nmissing = 511\n\
                     [inputs.eta]\nbits = 5\nsigned = true\nstep = 0.25\n";

pub fn desk() -> Desk {
    let desk = Desk::default();
    desk.write("m.json", two_cuts());
    desk.write("e.csv", EVENTS);
    desk
}

pub fn contents(path: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let entry = |entry: std::io::Result<fs::DirEntry>| {
        let (name, path) =
            entry.map(|entry| (PathBuf::from(entry.file_name()), entry.path())).unwrap();
        if path.is_dir() {
            contents(&path).into_iter().map(|(inner, bytes)| (name.join(inner), bytes)).collect()
        } else {
            vec![(name, fs::read(path).unwrap())]
        }
    };
    fs::read_dir(path).unwrap().flat_map(entry).collect()
}

#[test]
fn inputs_saturate_and_a_value_on_a_threshold_goes_the_right_way() {
    let desk = desk();
    for data in ["", "--data e.csv"] {
        desk.ok(&format!("compile m.json {data} --emit rust -o fw"));
        let run = desk.ok("predict fw --data e.csv --raw");
        assert_eq!(run.rows().concat(), SCORES);
        assert!(run.err.contains("saturate") && run.err.contains("nothing is lost"), "{}", run.err);
        assert_eq!(desk.json("fw/manifest.json")["error_measured"], !data.is_empty());
    }
    assert_eq!(desk.ok("predict fw --data e.csv").out, desk.ok("predict m.json --data e.csv").out);
}

#[test]
fn declared_ports_are_kept_and_give_exact_splits_and_a_bound() {
    let desk = desk();
    desk.write("ports.toml", PORTS);
    desk.write("codes.csv", "jet pt,eta\n29,0.25\n30,0.5\n,0.25\n600,-9\n");
    desk.ok("compile m.json --ports ports.toml --emit rust -o fw");
    let manifest = desk.json("fw/manifest.json");
    let step = manifest["outputs"][0]["step"].as_f64().unwrap();
    let run = desk.ok("predict fw --data codes.csv --codes");
    assert!(run.out.starts_with("in0,in1,out0\n"));
    let expected =
        [[29.0, 1.0, -1.25], [30.0, 2.0, 1.25], [511.0, 1.0, -1.25], [510.0, -16.0, 0.75]];
    assert_eq!(run.rows(), expected.map(|[pt, eta, score]| [pt, eta, score / step]));
    assert!(manifest["outputs"][0]["error_bound"].as_f64().unwrap() < 1e-9);

    desk.write(
        "ports.toml",
        format!("{PORTS}[outputs.out0]\nbits = 3\nsigned = true\nstep = 0.25\n"),
    );
    desk.refused(
        "compile m.json --ports ports.toml -o fw",
        &["cannot be met", "\"out0\"", "outside its range"],
    );
    desk.ok("compile m.json --ports ports.toml --tolerance 0.6 --emit rust -o fw");
    let scores = desk.ok("predict fw --data codes.csv --raw").rows().concat();
    assert_eq!(scores, [-1.0, 0.75, -1.0, 0.75]);
}

#[test]
fn a_missing_value_is_never_scored_through_a_port_that_has_no_code_for_it() {
    let desk = desk();
    desk.write("ports.toml", PORTS);
    desk.write("holed.csv", "jet pt,eta\n29,0.25\n30,\n");
    let line = "compile m.json --data holed.csv --ports ports.toml --tolerance 0.9 -o fw";
    desk.refused(line, &["\"eta\" has missing values", "no `missing` code"]);
}

#[test]
fn a_retrained_model_can_keep_the_interface_and_is_told_when_it_does_not() {
    let desk = desk();
    desk.write("wider.json", xgboost(&[(0, 30.0, -1.0, 1.0), (0, 900.0, 0.0, 0.5)]));
    desk.write("retrained.json", xgboost(&[(0, 30.0, -0.5, 1.0), (1, 0.3, 0.25, -0.25)]));
    desk.ok("compile m.json --emit rust -o fw");
    let ports = desk.read("fw/ports.toml");
    assert!(
        !desk
            .ok("compile retrained.json --ports fw/ports.toml --emit rust -o fw")
            .err
            .contains("differ")
    );
    assert_eq!(desk.read("fw/ports.toml"), ports);
    assert!(desk.ok("compile wider.json --emit rust -o fw").err.contains("The ports differ"));
}

#[test]
fn a_missing_value_takes_the_default_branch_or_is_an_error_and_never_a_zero() {
    let desk = desk();
    desk.write("m.json", xgboost(&[(0, -5.0, -1.0, 1.0), (0, -2000.0, 0.0, 0.5)]));
    desk.write("gaps.csv", "jet pt,eta\n0,1\n,1\n-999,1\n");
    desk.ok("compile m.json --data e.csv --emit rust -o fw");
    desk.refused("predict fw --data gaps.csv", &["gaps.csv: line 3", "jet pt", "missing"]);
    for (options, last) in
        [("--data gaps.csv", -0.5), ("--missing nan", -0.5), ("--missing -999", -1.0)]
    {
        desk.ok(&format!("compile m.json {options} --emit rust -o fw"));
        assert_eq!(
            desk.ok("predict fw --data gaps.csv --raw").rows().concat(),
            [1.5, -1.0, last],
            "{options}"
        );
    }
}

#[test]
fn the_same_inputs_give_the_same_bytes_whatever_the_threads_and_the_spelling() {
    let desk = desk();
    desk.write("respelt.csv", "eta;jet pt\n0,0;10\n0,30;29,5\n0,25;30\n2;1000000000\n-2;-1E9\n");
    desk.ok("compile m.json --data e.csv -o a");
    let run = Run::of(
        desk.command("compile m.json --data respelt.csv -o b").env("RAYON_NUM_THREADS", "5"),
    );
    assert_eq!(run.code, 0, "{}", run.err);
    assert!(contents(&desk.path("a")) == contents(&desk.path("b")));
    let hashes = &desk.json("a/manifest.json")["hashes"];
    for file in ["rust/src/lib.rs", "hls/m.cpp", "verilog/m.v", "vhdl/m.vhd"] {
        let text = desk.read(&format!("a/{file}"));
        assert!(
            ["model", "data", "options"]
                .iter()
                .all(|key| text.contains(hashes[key].as_str().unwrap())),
            "{file}"
        );
    }
}

#[test]
fn compiling_again_replaces_our_files_and_no_others() {
    let desk = desk();
    desk.ok("compile m.json -o fw");
    desk.write("fw/notes.txt", "mine");
    desk.write("fw/verilog/top.v", "mine");
    desk.ok("compile m.json --emit rust -o fw");
    assert!(!desk.path("fw/hls").exists() && !desk.path("fw/verilog/m.v").exists());
    assert_eq!([desk.read("fw/notes.txt"), desk.read("fw/verilog/top.v")], ["mine", "mine"]);
    let before = contents(&desk.path(""));
    desk.refused("compile m.json --name top -o fw", &["top.v", "did not write"]);
    assert!(contents(&desk.path("")) == before);
}

#[test]
fn bad_input_names_the_file_and_the_cause_and_changes_nothing() {
    let desk = desk();
    desk.ok("compile m.json --emit rust -o fw");
    desk.write("cut.json", &two_cuts()[..300]);
    desk.write("odd.json", two_cuts().replace("binary:logistic", "rank:unheard"));
    desk.write("short.csv", "jet pt,phi\n1,2\n");
    desk.write("text.csv", "jet pt,eta\n1,2\n3,wide\n");
    desk.write("theirs/manifest.json", "{\"name\": \"a web page\"}");
    desk.write("papers/draft.tex", "mine");
    desk.write("typo.toml", PORTS.replace("eta", "etta"));
    desk.write("zero.toml", PORTS.replace("0.25", "0"));
    desk.write("coarse.toml", PORTS.replace("step = 1\n", "step = 0.01\n"));
    let before = contents(&desk.path(""));
    for (line, causes) in [
        ("compile cut.json -o fw", &["cut.json", "column 300"][..]),
        ("compile odd.json -o new", &["odd.json", "rank:unheard"]),
        ("compile absent.json -o new", &["absent.json"]),
        ("compile m.json --data short.csv -o fw", &["short.csv", "eta"]),
        ("compile m.json --data text.csv -o new", &["text.csv", "line 3", "wide"]),
        ("compile m.json -o theirs", &["theirs", "not a trigsmith manifest"]),
        ("compile m.json -o papers", &["papers", "not trigsmith's to replace"]),
        ("compile m.json -o e.csv", &["e.csv"]),
        ("compile m.json --name entity -o new", &["entity", "reserved"]),
        ("compile m.json --tolerance -1 -o new", &["--tolerance"]),
        ("compile m.json --argmax -o new", &["--argmax"]),
        ("compile m.json --ports typo.toml -o fw", &["typo.toml", "etta"]),
        ("compile m.json --ports zero.toml -o fw", &["zero.toml", "eta", "step"]),
        ("compile m.json --ports coarse.toml --data e.csv -o fw", &["cannot be met", "jet pt"]),
        ("predict m.json --data e.csv --codes", &["--codes", "compiled folder"]),
        ("predict papers --data e.csv", &["papers", "manifest.json"]),
        ("verify papers", &["papers", "manifest.json"]),
    ] {
        desk.refused(line, causes);
        assert!(contents(&desk.path("")) == before, "{line}");
    }
}

#[test]
fn a_link_and_decisions_give_the_same_bits_on_every_back_end() {
    let desk = desk();
    desk.copy(
        checkout().join("import/tests/fixtures/lightgbm/multiclass.txt.gz"),
        "classes.txt.gz",
    );
    desk.ok("compile classes.txt.gz --link --argmax --thresholds 2 -o classes");
    desk.ok("verify classes --on rust,hls,verilog,vhdl");

    desk.ok("compile m.json --thresholds 2 --emit rust -o fw");
    let rows = desk.ok("predict fw --data e.csv --codes --thresholds -0.75,0.8").rows();
    let decisions: Vec<_> = rows.iter().map(|row| [row[5], row[6]]).collect();
    assert_eq!(decisions, SCORES.map(|score| [-0.75, 0.8].map(|cut| f64::from(score >= cut))));

    desk.ok("compile m.json --link --emit rust -o fw");
    assert_eq!(desk.ok("predict fw --data e.csv --raw").rows().concat(), SCORES);
    for (probability, score) in
        desk.ok("predict fw --data e.csv").rows().concat().into_iter().zip(SCORES)
    {
        assert!((probability - 1.0 / (1.0 + (-score).exp())).abs() < 3e-4);
    }
}

#[test]
fn inspect_shows_the_shape_the_formats_and_the_error() {
    let desk = desk();
    desk.ok("compile m.json --data e.csv --emit rust -o fw");
    assert!(desk.ok("inspect m.json").out.contains("forest of 2 trees, 2 splits, depth 1"));
    let text = desk.ok("inspect fw").out;
    assert!(
        ["jet pt", "leaves of 4 bits", "Score error 0.0000"].iter().all(|part| text.contains(part)),
        "{text}"
    );
}
