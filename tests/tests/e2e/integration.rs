//! The emulator that CMS loads, and pattern files for board tests.

use std::process::Command;

use serde_json::json;
use trigsmith_tests::{Desk, Run};

/// Two stumps on `pt` and `eta`. The first gives `high` above 10, and for a missing value.
fn model(high: f64) -> String {
    let tree = |feature, threshold, kind, leaves: [f64; 2]| {
        let [left, right] = leaves;
        format!(
            "Tree={feature}\nnum_leaves=2\nnum_cat=0\nsplit_feature={feature}\nthreshold={threshold}\n\
             decision_type={kind}\nleft_child=-1\nright_child=-2\nleaf_value={left} {right}\nshrinkage=1\n\n"
        )
    };
    format!(
        "tree\nversion=v4\nnum_class=1\nnum_tree_per_iteration=1\nlabel_index=0\nmax_feature_idx=1\n\
         objective=regression\nfeature_names=pt eta\nfeature_infos=[0:1] [0:1]\n\n{}{}end of trees\n",
        tree(0, 10.5, 8, [-1.0, high]),
        tree(1, -0.25, 2, [0.0, 0.5])
    )
}

/// `eta` straddles the first two links.
const PORTS: &str = "[inputs.pt]\nbits = 40\nsigned = false\nstep = 1\nmissing = 7\n\
                     [inputs.eta]\nbits = 28\nsigned = true\nstep = 0.5\n\
                     [outputs.out0]\nbits = 8\nsigned = true\nstep = 0.25\n";

fn compile(desk: &Desk, high: f64, options: &str) {
    desk.write("model.txt", model(high));
    desk.write("ports.toml", PORTS);
    desk.ok(&format!("compile model.txt --ports ports.toml {options}"));
}

/// Loads libraries as CMS's loader does, or with their symbols global, and scores one event in each.
const LOADER: &str = r#"
#include <dlfcn.h>
#include <any>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <stdexcept>
namespace hls4mlEmulator {
struct Model {
    virtual void prepare_input(std::any) = 0;
    virtual void predict() = 0;
    virtual void read_result(std::any) = 0;
    virtual ~Model() = default;
};
}
using hls4mlEmulator::Model;
template <class In, class Out> Out score(Model* model, In pt, In eta) {
    In inputs[] = {pt, eta};
    Out result[1];
    model->prepare_input(inputs);
    model->predict();
    model->read_result(result);
    return result[0];
}
int main(int count, char** words) {
    void* libraries[8];
    Model* models[8];
    for (int i = 2; i < count; ++i) {
        libraries[i] = dlopen(words[i], RTLD_LAZY | (words[1][0] == 'g' ? RTLD_GLOBAL : RTLD_LOCAL));
        models[i] = reinterpret_cast<Model* (*)()>(dlsym(libraries[i], "create_model"))();
    }
    for (int i = 2; i < count; ++i) {
        std::printf("%g %g %g %d", score<float, float>(models[i], 50, 0), score<double, double>(models[i], NAN, -3),
                    score<float, double>(models[i], -999, -3), int(score<std::int64_t, std::int64_t>(models[i], -5, 0)));
        try { score<int, float>(models[i], 1, 1); } catch (const std::invalid_argument&) { std::printf(" type"); }
        try { score<float, float>(models[i], 1, NAN); } catch (const std::domain_error&) { std::printf(" missing"); }
        std::printf("\n");
        reinterpret_cast<void (*)(Model*)>(dlsym(libraries[i], "destroy_model"))(models[i]);
    }
}
"#;

#[test]
fn two_models_and_two_versions_of_one_share_a_process() {
    let desk = Desk::default();
    let cpp = |line: &str| {
        let run = Run::of(
            Command::new("c++").arg("-std=c++17").args(line.split(' ')).current_dir(desk.path("")),
        );
        assert_eq!((run.code, &*run.err), (0, ""));
    };
    compile(&desk, 2.0, "--emit hls --name tagger -o v1");
    compile(&desk, 3.0, "--emit hls --name tagger --missing -999 -o v2");
    // This one is named like a function of the C library.
    compile(&desk, 4.0, "--emit hls --name fdim -o other");
    desk.ok("emulator v2 -o v2.so");
    // As an experiment's own build would make them, with every symbol visible.
    cpp("-Wall -Wextra -shared -fPIC v1/hls/tagger_emulator.cpp -o v1.so");
    cpp("-shared -fPIC other/hls/fdim_emulator.cpp -o other.so");
    desk.write("loader.cpp", LOADER);
    cpp("loader.cpp -ldl -o loader");
    for scope in ["local", "global"] {
        let libraries = ["v1.so", "v2.so", "other.so"].map(|name| desk.path(name));
        let run = Run::of(Command::new(desk.path("loader")).arg(scope).args(libraries));
        let expected =
            "2.5 2 -1 -2 type missing\n3.5 3 3 -2 type missing\n4.5 4 -1 -2 type missing\n";
        assert_eq!((run.code, &*run.out), (0, expected), "{scope}: {}", run.err);
    }
}

#[test]
fn an_emulator_that_encodes_wrongly_is_not_written() {
    let desk = Desk::default();
    compile(&desk, 2.0, "--emit hls --name tagger -o out");
    let source = "out/hls/tagger_emulator.cpp";
    desk.write(source, desk.read(source).replace(", half_even,", ", half_up,"));
    let run = desk.run("emulator out -o tagger.so");
    assert!(run.code == 1 && run.out.contains("encode gives"), "{run:?}");
    assert!(!desk.path("tagger.so").exists());
    desk.refused("emulator out -o tagger", &["tagger", ".so"]);
    compile(&desk, 2.0, "--emit rust -o rust");
    desk.refused("emulator rust -o tagger.so", &["--emit hls"]);
}

/// Three events, whose outputs are the codes -2, 8 and 10.
fn board(options: &str) -> Desk {
    let desk = Desk::default();
    compile(&desk, 2.0, "--emit rust --name tagger -o out");
    desk.write("events.csv", "pt,eta\n3,1\n200,-1\n,0\n");
    desk.ok(&format!("patterns write out --data events.csv --latency 2 -o test {options}"));
    desk
}

const CHECK: &str = "patterns check out --inputs test/inputs_0.txt --captured captured.txt";

#[test]
fn files_have_the_layouts_that_cmssw_reads() {
    let starts = |format: &str, file: &str, lines: &[&str]| {
        let desk = board(&format!("--format {format} --input-links 4,9 --output-links 12"));
        let text = desk.read(&format!("test/{file}_0.txt"));
        let skipped = usize::from(format != "apx");
        let found: Vec<&str> =
            text.lines().skip(skipped).take(lines.len()).map(str::trim_end).collect();
        assert_eq!(found, lines);
        desk.copy(desk.path("test/expected_0.txt"), "captured.txt");
        let run = desk.ok(&format!("{CHECK} --input-links 4,9 --output-links 12"));
        assert!(run.out.contains("all 3 events match, at a latency of 2"), "{}", run.out);
        let links =
            "input,pt,4,39,0,0\ninput,eta,4,63,40,0\ninput,eta,9,3,0,24\noutput,out0,12,7,0,0\n";
        assert!(desk.read("test/links.csv").ends_with(links));
        text
    };
    let emp = [
        "Metadata: (strobe,) start of orbit, start of packet, end of packet, valid",
        "",
        "      Link              004                    009",
        "Frame 0000    1101 0000020000000003  1101 0000000000000000",
        "Frame 0001    0001 fffffe00000000c8  0001 000000000000000f",
        "Frame 0002    0011 0000000000000007  0011 0000000000000000",
        "Frame 0003    0000 0000000000000000  0000 0000000000000000",
    ];
    let text = starts("emp", "inputs", &emp);
    assert!(text.starts_with("ID: tagger_") && text.lines().count() == 4 + 1024);
    let old = [
        " Quad/Chan :         q01c0                q02c1",
        "      Link :          004                  009",
        "Frame 0000 :   1v0000020000000003   1v0000000000000000",
    ];
    assert!(starts("emp-v1", "inputs", &old).starts_with("Board tagger_"));
    let apx = [
        "#Sideband ON",
        "#LinkLabel                LINK_12",
        "#BeginData",
        "0x0000    0x00 0x0000000000000000",
        "0x0001    0x00 0x0000000000000000",
        "0x0002    0x03 0x00000000000000fe",
        "0x0003    0x01 0x0000000000000008",
        "0x0004    0x09 0x000000000000000a",
    ];
    starts("apx", "expected", &apx);
}

#[test]
fn a_check_names_the_first_wrong_clock_link_and_field() {
    let desk = board("--output-links 5");
    let first = |frames: &[&str], options: &str| {
        let rows = frames.iter().enumerate().map(|(clock, frame)| {
            let (flags, data) = frame.split_once(' ').unwrap();
            format!("Frame {clock:04}    0001 0000000000000bad  {flags} {data:0>16}\r\n")
        });
        desk.write(
            "captured.txt",
            format!("ID: x0\n\n      Link  002  005\n{}", rows.collect::<String>()),
        );
        let run = desk.run(&format!("{CHECK} --output-links 5 --json {options}"));
        let fault = run.json()["first"].clone();
        assert_eq!(run.code, i32::from(!fault.is_null()));
        fault
    };
    let fault = |clock, field, expected, found: Option<i64>| json!({"clock": clock, "link": 5, "field": field, "expected": expected, "found": found});
    // Idle words, and bits that belong to no port, may be anything.
    let right = ["0000 77", "1101 fe", "10001 f08", "0011 0a", "00001 0"];
    assert_eq!(first(&right, ""), json!(null));
    assert_eq!(first(&right, "--latency 2"), fault(1, "valid", 0, Some(1)));
    assert_eq!(first(&right[..3], ""), fault(3, "valid", 1, None));
    assert_eq!(first(&["0000 0"; 5], ""), fault(0, "valid", 1, Some(0)));
    assert_eq!(first(&["0001 fe", "0001 88", "0001 0b"], ""), fault(1, "out0", 8, Some(-120)));
    assert!(
        desk.run(&format!("{CHECK} --output-links 5"))
            .out
            .starts_with("FAILED at clock 1, link 5, field \"out0\": expected 8, found -120")
    );

    desk.write("captured.txt", "#Sideband OFF\n#LinkLabel LINK_05\n#BeginData\n0x0 0x1\n0x1 0xfe\n0x2 0x8\n0x3 0xa\n0x4 0x1\n");
    desk.ok(&format!("{CHECK} --output-links 5 --latency 1"));
}

#[test]
fn events_spill_into_further_files_at_the_interval_asked_for() {
    let desk = board("--frames 73 --interval 6");
    for (number, events) in [(0, 2), (1, 1)] {
        let files =
            format!("--inputs test/inputs_{number}.txt --captured test/expected_{number}.txt");
        assert_eq!(desk.ok(&format!("patterns check out {files} --json")).json()["events"], events);
    }
    assert!(desk.read("test/expected_0.txt").contains("Frame 0008    0111 0000000000000008"));
    desk.ok("patterns write out -o edges");
    desk.ok("patterns check out --inputs edges/inputs_0.txt --captured edges/expected_0.txt");
}

#[test]
fn bad_files_and_options_are_refused() {
    let desk = board("");
    let expected = desk.read("test/expected_0.txt");
    for (text, causes) in [
        (&expected[..expected.len() - 5], ["line 1028", "not a frame"]),
        (&expected.replace("Frame 0003", "Frame 0004"), ["line 8", "clock 3"]),
        (&expected.replacen(" 000 ", " 001 ", 1), ["no link 0", "--output-links"]),
        ("pt,eta\n", ["line 1", "EMP or APx"]),
        ("", ["captured.txt", "no frames"]),
    ] {
        desk.write("captured.txt", text);
        desk.refused(CHECK, &causes);
    }
    desk.refused("patterns write out -o test", &["test", "new or empty"]);
    for (options, cause) in [
        ("--input-links 1", "2 links"),
        ("--input-links 1,1", "each once"),
        ("--frames 10", "--frames"),
        ("--interval 0", "--interval"),
        ("--thresholds 1", "--thresholds"),
    ] {
        desk.refused(&format!("patterns write out -o new {options}"), &[cause]);
    }
    assert!(!desk.path("new").exists());
}
