//! Training for a LUT budget.

use trigsmith_tests::{Desk, Run};

use crate::networks::{figure, ring, table, train};

/// Small float networks teach well enough, and soon.
const QUICK: &str = "mlp --data d.csv --hidden 16 --epochs 40";
const KINDS: [&str; 2] = [QUICK, "bdt --data d.csv --trees 30"];

/// Runs a command that must succeed where it cannot find Yosys.
fn without_yosys(desk: &Desk, line: &str) -> Run {
    let run = Run::of(desk.command(line).env("PATH", "").env_remove("TRIGSMITH_TOOLS"));
    assert_eq!(run.code, 0, "{}", run.err);
    run
}

/// Compiles `m.json` with default settings, and checks that its scores are the trained ones.
fn compile_exactly(desk: &Desk, options: &str) -> serde_json::Value {
    desk.ok(&format!("compile m.json --data d.csv --emit verilog {options} -o out"));
    let [float, fixed] = ["m.json", "out"]
        .map(|model| desk.ok(&format!("predict {model} --data d.csv --raw")).rows().concat());
    assert!(float.iter().zip(&fixed).all(|(a, b)| (a - b).abs() <= 1e-6 * (1.0 + a.abs())));
    desk.json("out/manifest.json")
}

#[test]
fn yosys_counts_no_more_than_the_budget_and_the_verilog_gives_the_trained_bits() {
    let desk = Desk::default();
    desk.write("d.csv", ring(2000));
    for (kind, form) in KINDS.into_iter().zip(["--primitives", ""]) {
        let model = train(&desk, &format!("{kind} --label y --luts 40 {form}"));
        assert!(figure(&model, &ring(500)) > 0.99);
        compile_exactly(&desk, form);
        desk.ok("verify out --data d.csv --on verilog");
        let luts = desk.ok("synth out --area-only --json").json()["sites"].as_u64().unwrap();
        assert!((15..=40).contains(&luts), "{kind}: {luts}");
    }
}

#[test]
fn a_regression_keeps_declared_ports_a_missing_code_and_a_latency() {
    let desk = Desk::default();
    let events = |rows| {
        table("a,b,w,y", rows, |draw| {
            let (a, b) = ((1000.0 * draw()).round() / 10.0, draw());
            vec![if b > 0.9 { f64::NAN } else { a }, b, 1.5 + draw(), 500.0 + a * b]
        })
    };
    desk.write("d.csv", events(2000));
    desk.write("new.csv", events(400));
    desk.write("p.toml", "[inputs.a]\nbits = 11\nsigned = true\nstep = 0.1\nmissing = -1024\n");
    for kind in KINDS {
        let line = format!(
            "train {kind} --label y --weight w --task regression --luts 150 --ports p.toml --max-latency 9ns --hold-out 0 --json -o m.json"
        );
        let report = without_yosys(&desk, &line).json();
        assert_eq!(report["size"]["counted"], false);
        assert!(report["size"]["luts"].as_f64().unwrap() <= 0.88 * 150.0);
        let found = desk.ok("report m.json --data new.csv --label y --weight w --json").json();
        let [bias, spread] =
            ["bias", "resolution"].map(|key| found[key]["value"].as_f64().unwrap());
        assert!(bias.hypot(spread) < 20.0, "{found}");

        let manifest = compile_exactly(&desk, "--ports p.toml");
        assert_eq!(
            (&manifest["inputs"][0]["bits"], &manifest["inputs"][0]["step"]),
            (&11.into(), &0.1.into())
        );
        assert!(manifest["latency_cycles"].as_u64().unwrap() <= 1);
    }
}

#[test]
fn a_budget_that_is_too_small_names_one_that_works_with_a_teacher_on_any_threads() {
    let desk = Desk::default();
    desk.write(
        "d.csv",
        table("a,b,y", 600, |draw| {
            let (a, b) = (draw(), draw());
            vec![a, b, f64::from(a > 0.0) * (1.0 + f64::from(b > 0.0))]
        }),
    );
    desk.ok("train logistic --data d.csv --label y -o teacher.json");
    for kind in ["mlp", "bdt --trees 30"] {
        let run = |luts: &str, threads| {
            let line = format!(
                "train {kind} --data d.csv --teacher teacher.json --hold-out 0 --luts {luts} -o m.json"
            );
            Run::of(
                desk.command(&line)
                    .env("PATH", "")
                    .env_remove("TRIGSMITH_TOOLS")
                    .env("RAYON_NUM_THREADS", threads),
            )
        };
        let refusal = run("1", "1");
        assert_eq!(refusal.code, 2);
        let smallest = refusal.err.split("works is ").nth(1).unwrap().trim();
        assert_eq!(run(smallest, "3").code, 0);
        let first = desk.read("m.json");
        assert!(run(smallest, "1").code == 0 && first == desk.read("m.json"));
        let model = trigsmith_model::Model::from_json(first.as_bytes()).unwrap();
        assert!(figure(&model, &desk.read("d.csv")) > 0.7);
    }
}

#[test]
fn a_sweep_writes_each_model_a_table_and_a_plot() {
    let desk = Desk::default();
    desk.write("d.csv", ring(1000));
    without_yosys(&desk, &format!("train {QUICK} --label y --sweep --luts 48 -o m.json"));
    let front = desk.read("m-front.csv");
    let budgets: Vec<&str> =
        front.lines().skip(1).map(|line| line.split(',').next().unwrap()).collect();
    assert!(budgets.ends_with(&["24", "48"]), "{front}");
    assert!(budgets.iter().all(|budget| desk.path(&format!("m-{budget}.json")).exists()));
    assert_eq!(desk.read("m-front.svg").matches("<circle").count(), budgets.len());
    assert_eq!(desk.read("m.json"), desk.read("m-48.json"));
}

#[test]
fn options_that_do_not_go_together_are_refused() {
    let desk = Desk::default();
    desk.write("d.csv", ring(100));
    desk.write("p.toml", "[inputs.c]\nbits = 4\nsigned = false\nstep = 1\n");
    let cases = [
        ("cnn --luts 100", "does not apply"),
        ("bdt --luts 100 --increasing a", "--increasing"),
        ("mlp --max-latency 10ns", "--luts"),
        ("mlp --primitives", "--luts"),
        ("mlp --luts 100 --part 10M50DAF484C7G --primitives", "--primitives is for AMD"),
        ("mlp --sweep --hold-out 0", "--hold-out"),
        ("mlp --luts 100 --ports p.toml", "p.toml"),
    ];
    for (line, cause) in cases {
        desk.refused(&format!("train {line} --data d.csv --label y -o m.json"), &[cause]);
    }
}
