//! The hardware options of `compile`, and `synth`.

use std::fmt::Write;
use std::process::Command;

use trigsmith_tests::{Desk, Run, shared};
use trigsmith_verify::tools;

/// A desk with `events.csv`, and a model that is trained on it as `m.json`.
fn trained(method: &str) -> Desk {
    let desk = Desk::default();
    let mut events = String::from("a,b,c,label\n");
    for row in 0..900 {
        let [a, b, c] = [37, 61, 83].map(|stride| row * stride % 101 % 32);
        writeln!(events, "{a},{b},{c},{}", u8::from(a * b > 9 * c + row % 70)).unwrap();
    }
    desk.write("events.csv", events);
    desk.ok(&format!("train {method} --data events.csv --label label -o m.json"));
    desk
}

fn compile(options: &str) -> String {
    format!("compile m.json --data events.csv --label label {options} -o fw")
}

/// The text between two marks.
fn between<'a>(text: &'a str, before: &str, after: &str) -> &'a str {
    text.split_once(before).and_then(|(_, rest)| rest.split_once(after)).expect(text).0
}

#[test]
fn the_pipeline_has_the_stages_that_were_asked_for() {
    let desk = trained("bdt --trees 6 --depth 3");
    for stages in [0, 4] {
        desk.ok(&compile(&format!("--emit verilog,vhdl --stages {stages}")));
        assert_eq!(desk.json("fw/manifest.json")["latency_cycles"], stages);
        desk.ok("verify fw --on verilog,vhdl");
    }
}

#[test]
fn a_budget_that_cannot_be_met_gives_one_that_can() {
    let desk = trained("bdt --trees 6 --depth 3");
    let refusal = desk.run(&compile("--emit verilog --clock 360MHz --max-latency 1ns"));
    assert_eq!(refusal.code, 2);
    assert!(!desk.path("fw").exists());
    let best = between(&refusal.err, "360 MHz is ", " ns");
    desk.ok(&compile(&format!("--emit verilog --clock 360MHz --max-latency {best}ns")));

    let refusal = desk.run(&compile("--emit verilog --clock 5GHz")).err;
    let fastest = between(&refusal, "stages is ", " MHz");
    desk.ok(&compile(&format!("--emit verilog --clock {fastest}MHz")));
    desk.refused(&compile("--clock 500MHz --stages 1"), &["It needs --stages"]);
}

#[test]
fn bad_hardware_options_are_refused_by_name() {
    let desk = trained("tree --depth 2");
    for (options, cause) in [
        ("--clock 360", "such as 360MHz"),
        ("--clock 0MHz", "positive"),
        ("--max-latency soon", "such as 50ns"),
        ("--stages 99999", "--stages"),
        ("--reuse 0", "--reuse"),
        ("--reuse 2 --emit verilog", "--reuse is for HLS alone"),
        ("--part [exit]", "--part"),
        ("--part ice40up5k", "--part ice40up5k is of no family"),
        ("--part xcvc1902 --primitives", "Versal"),
        ("--name lut6 --primitives", "--name"),
        ("--reuse 2 --primitives", "--primitives is for the RTL"),
    ] {
        desk.refused(&compile(options), &[cause]);
    }
}

#[test]
fn shared_multipliers_and_dsp_blocks_keep_the_bits() {
    let desk = trained("mlp --hidden 3");
    desk.ok(&compile("--emit hls --reuse 4 --part xcku115-flvb2104-2-i"));
    assert_eq!(desk.json("fw/manifest.json")["interval"], 4);
    assert!(desk.read("fw/hls/m.cpp").contains("PIPELINE II=4"));
    assert!(desk.read("fw/hls/vitis.tcl").contains("set_part xcku115-flvb2104-2-i"));
    desk.ok("verify fw --on hls");
    desk.refused("synth fw", &["--emit verilog"]);

    desk.ok(&compile("--emit verilog --multipliers dsp"));
    assert!(desk.json("fw/manifest.json")["estimate"]["dsps"].as_u64().unwrap() > 0);
    desk.ok("verify fw --on verilog");
}

#[test]
fn a_part_picks_the_fabric_and_its_vendors_script() {
    let desk = trained("bdt --trees 6 --depth 3");
    let sites = |part: &str, fabric: &str| {
        let said = desk.ok(&compile(&format!("--emit verilog --part {part}"))).out;
        assert!(said.contains(&format!("Priced for the {fabric} fabric")), "{said}");
        desk.json("fw/manifest.json")["estimate"]["sites"].as_u64().unwrap()
    };
    assert!(
        sites("xcvu9p-flga2104-2L-e", "UltraScale+") < sites("10M50DAF484C7G", "four-input LUT")
    );
    assert!(desk.read("fw/verilog/quartus.tcl").contains("DEVICE 10M50DAF484C7G"));
    sites("LFE5U-85F", "four-input LUT");
    assert!(!desk.read("fw/verilog/quartus.tcl").contains("LFE5U"));
}

#[test]
fn primitives_verify_and_yosys_counts_what_was_mapped() {
    let desk = trained("bdt --trees 12 --depth 3");
    desk.ok(&compile("--emit verilog"));
    let portable = desk.json("fw/manifest.json");
    desk.ok(&compile("--emit verilog,vhdl --primitives"));
    assert_eq!(desk.json("fw/manifest.json")["hashes"]["fixed"], portable["hashes"]["fixed"]);
    desk.ok("verify fw --on verilog,vhdl");
    let report = desk.ok("synth fw --json").json();
    assert_eq!(report["luts"], report["estimate"]["luts"]);
    assert!(report["sites"].as_u64() < portable["estimate"]["sites"].as_u64(), "{report}");
}

#[test]
fn synth_counts_as_the_area_script_does_and_the_estimate_is_near() {
    let desk = trained("bdt --trees 12 --depth 3");
    desk.ok(&compile("--emit verilog"));
    let report = desk.ok("synth fw --json").json();
    let sites = report["sites"].as_f64().unwrap();
    assert!((report["estimate"]["sites"].as_f64().unwrap() / sites - 1.0).abs() < 0.2, "{report}");
    assert!(report["ecp5"]["clock_mhz"].as_f64().unwrap() > 40.0, "{report}");

    let Some(script) = shared("tools/area") else { return };
    let yosys = tools::find("yosys").unwrap();
    let path = std::env::var_os("PATH").unwrap();
    let folders = yosys.parent().map(Into::into).into_iter().chain(std::env::split_paths(&path));
    let mut command = Command::new(script);
    command.env("PATH", std::env::join_paths(folders).unwrap());
    let ruled = Run::of(command.arg("m").arg(desk.path("fw/verilog/m.v"))).json();
    for figure in ["sites", "luts", "chain_room", "flip_flops", "levels"] {
        assert_eq!(report[figure], ruled[figure], "{figure}");
    }
}
