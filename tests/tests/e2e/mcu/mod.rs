//! Microcontrollers, through the command line.

mod linking;

use serde_json::Value;
use trigsmith_tests::{Desk, checkout};

/// A desk with the example's models, ports and events.
fn pulse_desk() -> Desk {
    let desk = Desk::default();
    for file in ["trees.json", "network.json", "ports.toml", "events.csv"] {
        desk.copy(checkout().join("examples/firmware/models").join(file), file);
    }
    desk
}

fn figure(report: &Value, core: &str, name: &str) -> u64 {
    report["targets"][core][name].as_u64().unwrap()
}

#[test]
fn budgets_fail_with_the_figure_and_a_hint() {
    let desk = pulse_desk();
    desk.ok("compile trees.json --for mcu --ports ports.toml -o out");
    assert!(!desk.path("out/hls").exists() && !desk.path("out/verilog").exists());
    desk.write("out/rust/src/host.rs", "compile_error!(\"a microcontroller must not need this\");");
    let report = desk.ok("verify out --on cortex-m4 --json").json();
    let [count, flash, stack] = ["instructions_max", "flash_bytes", "stack_bytes"]
        .map(|name| figure(&report, "cortex-m4", name));
    let budget = |less: u64| {
        let [count, flash, stack] = [count, flash, stack].map(|figure| figure - less);
        format!(
            "verify out --on cortex-m4 --max-instructions {count} --max-flash {flash} --max-stack {stack}"
        )
    };
    desk.ok(&budget(0));
    let run = desk.run(&budget(1));
    assert_eq!(run.code, 1);
    for words in [
        format!("takes {count} instructions (not cycles), and --max-instructions"),
        format!("takes {flash} bytes of flash"),
        format!("takes {stack} bytes of stack"),
        "--optimize size".into(),
    ] {
        assert!(run.out.contains(&words), "no {words:?} in {}", run.out);
    }
    let opening = desk.read("out/rust/src/mcu/cortex-m4.s");
    let own_stack: u64 = opening
        .split(" bytes of stack")
        .next()
        .unwrap()
        .rsplit(' ')
        .next()
        .unwrap()
        .parse()
        .unwrap();
    assert!((own_stack..own_stack + 32).contains(&stack), "{stack} measured, {own_stack} planned");
    desk.refused("compile trees.json --for mcu --emit hls -o other", &["--for mcu"]);
}

#[test]
fn verify_fails_on_changed_assembly_and_says_what_to_install() {
    let desk = pulse_desk();
    desk.ok("compile trees.json --for mcu --ports ports.toml -o out");
    let (path, verify) = ("out/rust/src/mcu/cortex-m0.s", "verify out --on cortex-m0");
    let original = desk.read(path);
    for (from, to, complaint) in [
        ("\tadds r2, r2,", "\tsubs r2, r2,", "MISMATCHES"),
        ("\tnop\n", "", "not all the same"),
        ("\tpush", "\tudf 0\n\tpush", "crashed"),
    ] {
        desk.write(path, original.replace(from, to));
        let run = desk.run(verify);
        assert!(run.code == 1 && run.out.contains(complaint), "{complaint}: {run:?}");
    }
    let mut bare = desk.command(&format!("{verify} --max-flash 9999"));
    let run = trigsmith_tests::Run::of(bare.env("PATH", "").env_remove("TRIGSMITH_TOOLS"));
    assert!(
        run.code == 1
            && run.out.contains("install QEMU")
            && run.out.contains("no microcontroller ran"),
        "{run:?}"
    );
}

#[test]
fn the_shared_models_keep_their_bits_and_their_targets() {
    // The most instructions on the Cortex-M4 and M0, and then the most flash.
    const ANY: u64 = u64::MAX;
    let cases = [
        ("magic_xgb_100x4.json", "speed", [1400, 2000], [23_500, 23_500]),
        ("magic_lgb_300x31.txt", "speed", [8000, ANY], [156_000, ANY]),
        ("magic_mlp_64_32_32.onnx", "speed", [3500, 14_000], [ANY; 2]),
        ("magic_mlp_64_32_32.onnx", "size", [8875, 35_780], [9900, 9450]),
        ("higgs_mlp_12_10.onnx", "speed", [375, ANY], [ANY; 2]),
        ("higgs_mlp_12_10.onnx", "size", [749, ANY], [4050, ANY]),
        ("digits_xgb_20x3.json", "speed", [ANY; 2], [ANY; 2]),
        ("higgs_logreg.onnx", "speed", [ANY; 2], [ANY; 2]),
        ("higgs_xgb_100x4.json", "size", [ANY; 2], [ANY; 2]),
        ("magic_xgb_20x3.json", "speed", [ANY; 2], [ANY; 2]),
    ];
    for (model, goal, instructions, flash) in cases {
        let Some(desk) = Desk::with_shared_model(model) else { return };
        desk.ok(&format!(
            "compile {model} --data train.csv --label target --for mcu --optimize {goal} -o out"
        ));
        let cores = "--on cortex-m0,cortex-m4,riscv32 --simulate 200";
        let report =
            desk.ok(&format!("verify out --data test.csv --label target {cores} --json")).json();
        for (index, core) in ["cortex-m4", "cortex-m0"].into_iter().enumerate() {
            assert!(
                figure(&report, core, "instructions_max") <= instructions[index],
                "{model} {goal} {report}"
            );
            assert!(
                figure(&report, core, "flash_bytes") <= flash[index],
                "{model} {goal} {report}"
            );
        }
    }
}
