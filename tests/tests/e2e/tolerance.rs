//! `compile --tolerance` on forests.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use trigsmith_model::{Forest, Growth, Input, Model, Op, Task, Test, Tree, Value};
use trigsmith_optimise::judge::{Margin, Measurement, Promise};
use trigsmith_tests::Desk;

/// A desk with `train.csv` and `fresh.csv`. `b` is sometimes missing, and `kind` is a category.
pub fn desk() -> Desk {
    let (desk, mut rng) = (Desk::default(), ChaCha8Rng::seed_from_u64(0));
    for name in ["train.csv", "fresh.csv"] {
        let mut text = String::from("a,b,kind,signal,class\n");
        for _ in 0..4000 {
            let [a, b, noise] = [(); 3].map(|()| rng.random_range(0.0..16.0f32));
            let (kind, is_missing) = (rng.random_range(0..8), rng.random_bool(0.2));
            let merit = a * if is_missing { 2.0 } else { b } / 8.0 + noise + kind as f32;
            let b = if is_missing { String::new() } else { b.to_string() };
            let (signal, class) = (u8::from(merit > 20.0), (merit as u8 / 14).min(2));
            text += &format!("{a},{b},{kind},{signal},{class}\n");
        }
        desk.write(name, text);
    }
    desk
}

pub fn train(desk: &Desk, how: &str) {
    desk.ok(&format!("train {how} --data train.csv --features a,b,kind -o model.json"));
}

/// Compiles the model, requires promise 2 on fresh events, and gives the manifest.
pub fn shrink(desk: &Desk, folder: &str, tolerance: f64, options: &str) -> serde_json::Value {
    desk.ok(&format!("compile model.json -o {folder} --tolerance {tolerance} {options}"));
    let [float, fixed] = ["model.json", folder]
        .map(|what| desk.ok(&format!("predict {what} --data fresh.csv --raw")).rows());
    let model = Model::from_json(desk.read("model.json").as_bytes()).unwrap();
    let promise = Promise::new(&model, vec![None; model.outputs()]);
    let mut measurement = Measurement::new(&promise);
    measurement.add([&float.concat(), &fixed.concat()], None, None);
    let verdict = measurement.finish(None);
    assert!(verdict.tolerance_needed(Margin::NONE) <= 1.05 * tolerance, "{verdict:?}");
    desk.json(&format!("{folder}/manifest.json"))
}

/// The area that the optimisers lower, in which two LUTs that share a site count once.
pub fn luts(manifest: &serde_json::Value) -> u64 {
    manifest["estimate"]["sites"].as_u64().unwrap()
}

pub fn default_luts(desk: &Desk) -> u64 {
    desk.ok("compile model.json --data train.csv -o default");
    luts(&desk.json("default/manifest.json"))
}

fn forest_in(desk: &Desk, folder: &str) -> Forest<i64> {
    use trigsmith_codegen::fixed::{Op, Program};
    let program = Program::from_text(desk.read(&format!("{folder}/fixed.ir")).as_bytes()).unwrap();
    let mut ops = program.into_graph().ops.into_iter();
    ops.find_map(|op| if let Op::Forest { forest, .. } = op { Some(forest) } else { None }).unwrap()
}

#[test]
fn a_tolerance_buys_luts_or_instructions() {
    let desk = desk();
    train(&desk, "bdt --label signal --trees 24 --depth 3");
    let manifest = shrink(&desk, "fpga", 0.1, "--data train.csv");
    assert!(3 * luts(&manifest) < default_luts(&desk), "{manifest}");
    assert!((0.07..=0.1).contains(&manifest["score_error"].as_f64().unwrap()), "{manifest}");

    shrink(&desk, "mcu", 0.1, "--data train.csv --for mcu");
    let levels =
        |folder| forest_in(&desk, folder).trees.iter().map(|t| t.depth() + 1).sum::<usize>();
    assert!(levels("mcu") < levels("fpga") && 3 * levels("mcu") < 2 * levels("default"));
}

#[test]
fn the_result_is_the_same_on_any_number_of_threads() {
    let desk = desk();
    train(&desk, "bdt --label signal --trees 8 --depth 3");
    let [one, three] = ["1", "3"].map(|threads| {
        let line = format!("compile model.json --data train.csv --tolerance 0.1 -o {threads}");
        assert!(
            desk.command(&line)
                .env("RAYON_NUM_THREADS", threads)
                .output()
                .unwrap()
                .status
                .success()
        );
        desk.read(&format!("{threads}/fixed.ir"))
    });
    assert_eq!(one, three);
}

#[test]
fn deep_trees_with_vector_leaves_shrink() {
    let desk = desk();
    train(&desk, "forest --label class --trees 3 --depth 6");
    let manifest = shrink(&desk, "small", 0.2, "--data train.csv");
    let (small, default) = (luts(&manifest), default_luts(&desk));
    assert!(2 * small < default, "{small} LUTs, against {default}");
    let outputs = manifest["outputs"].as_array().unwrap();
    let scale = |port: &serde_json::Value| (port["step"].clone(), port["offset"].clone());
    assert!(outputs.iter().all(|port| scale(port) == scale(&outputs[0])), "{outputs:?}");
}

#[test]
fn declared_ports_stay_as_they_are() {
    let desk = desk();
    train(&desk, "bdt --label signal --trees 12 --depth 3");
    desk.write(
        "ports.toml",
        "[inputs.b]\nbits = 9\nsigned = true\nstep = 0.125\nmissing = -256\n\
         [outputs.out0]\nbits = 8\nsigned = true\nstep = 0.125\n",
    );
    let manifest = shrink(&desk, "small", 0.15, "--data train.csv --ports ports.toml");
    let (b, out) = (&manifest["inputs"][1], &manifest["outputs"][0]);
    assert_eq!((&b["bits"], &b["step"], &b["missing"]), (&9.into(), &0.125.into(), &(-256).into()));
    assert_eq!((&out["bits"], &out["step"]), (&8.into(), &0.125.into()));
    assert!(2 * luts(&manifest) < default_luts(&desk), "{manifest}");
}

#[test]
fn sets_of_categories_are_kept_and_no_data_is_needed() {
    let desk = desk();
    let input = |name: &str| Input {
        name: Some(name.into()),
        categorical: name == "kind",
        ..Input::default()
    };
    let mut model = Model::new("a test", Task::Regression, ["a", "kind"].map(input).into());
    let tree = |index: u32| {
        let tests =
            [Test::Within(vec![[1.0, 1.0], [4.0, 6.0]]), Test::AtMost(0.5 * f64::from(index))];
        Tree::grow(0, 1, 0, |node: usize| {
            Ok::<_, ()>(match tests.get(node).cloned() {
                Some(test) => Growth::Split {
                    feature: 1 - node,
                    test,
                    missing_left: false,
                    left: node + 1,
                    right: node + 3,
                },
                None => Growth::Leaf(vec![[1.0, -1.0, 0.0][node - 2]]),
            })
        })
    };
    let forest =
        Forest { base: vec![0.0], trees: (1..32).map(|index| tree(index).unwrap()).collect() };
    model.push(Op::Forest { input: Value::INPUTS, forest });
    desk.write("model.json", model.to_json());
    let manifest = shrink(&desk, "small", 0.2, "");
    assert_eq!(manifest["error_measured"], false);
    assert!(forest_in(&desk, "small").splits().count() < 31);
}

#[test]
fn a_monotonic_model_stays_so() {
    let desk = desk();
    train(&desk, "bdt --label signal --trees 16 --depth 3 --increasing a");
    assert!(luts(&shrink(&desk, "small", 0.15, "--data train.csv")) < default_luts(&desk));
    let row = |n: u32| format!("{},{},{}\n", f64::from(n % 64) / 4.0, n / 64 % 16, n / 1024);
    desk.write("scan.csv", format!("a,b,kind\n{}", (0..8192).map(row).collect::<String>()));
    let scores = desk.ok("predict small --data scan.csv --raw").rows().concat();
    assert!(scores.chunks(64).all(<[f64]>::is_sorted));
}

#[test]
fn too_few_events_are_only_rounded() {
    let desk = desk();
    train(&desk, "bdt --label signal --trees 8 --depth 3");
    desk.write("few.csv", desk.read("train.csv").lines().take(150).collect::<Vec<_>>().join("\n"));
    let run = desk.ok("compile model.json --data few.csv --tolerance 0.1 -o few");
    assert!(run.err.contains("rounding alone"), "{}", run.err);
}

#[test]
fn a_limit_on_lost_signal_holds_on_fresh_events() {
    let desk = desk();
    train(&desk, "bdt --label signal --trees 12 --depth 3");
    let point = "--label signal --rate 4MHz";
    desk.ok(&format!(
        "compile model.json --data train.csv {point} --max-efficiency-loss 3% -o small"
    ));
    let manifest = desk.json("small/manifest.json");
    assert!(2 * luts(&manifest) < default_luts(&desk), "{manifest}");
    assert!(manifest["score_error"].as_f64() <= manifest["tolerance"].as_f64(), "{manifest}");
    let [float, fixed] = ["model.json", "small"].map(|what| {
        let report = desk.ok(&format!("report {what} --data fresh.csv {point} --json")).json();
        report["working_point"]["signal_efficiency"].as_f64().unwrap()
    });
    assert!(float - fixed <= 0.03, "{float} became {fixed}");
}

#[test]
fn a_limit_that_cannot_be_checked_is_refused() {
    let desk = desk();
    train(&desk, "bdt --label signal --trees 2 --depth 2");
    for (options, cause) in [
        ("--label signal --max-efficiency-loss 1%", "needs --rate"),
        ("--label signal --rate 1MHz", "are for --max-efficiency-loss"),
        ("--max-efficiency-loss 1% --rate 1MHz", "--label"),
        ("--label signal --max-efficiency-loss 150% --rate 1MHz", "below 100%"),
        ("--label signal --max-efficiency-loss 1% --rate 50MHz", "below the input rate"),
        ("--label signal --max-efficiency-loss 1% --rate 5kHz", "it takes 80000 background events"),
    ] {
        desk.refused(&format!("compile model.json --data train.csv {options} -o small"), &[cause]);
    }
}
