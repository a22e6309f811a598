use std::convert::Infallible;

use rand::RngExt;
use trigsmith_model::{Forest, Growth, Test, Tree, Value};

use super::*;

fn forest(inputs: usize, base: Vec<f64>, trees: Vec<Tree<f64>>) -> Model {
    let task = if base.len() == 1 { Task::Binary } else { Task::Multiclass };
    let op = Op::Forest { input: Value::INPUTS, forest: Forest { base, trees } };
    Model { accepts_missing: true, ..model(task, inputs, [op]) }
}

fn stump(feature: usize, test: Test<f64>, leaves: [f64; 2]) -> Tree<f64> {
    let describe = |leaf: Option<f64>| {
        let [left, right] = leaves.map(Some);
        let split = Growth::Split { feature, test: test.clone(), missing_left: true, left, right };
        Ok::<_, Infallible>(leaf.map_or(split, |value| Growth::Leaf(vec![value])))
    };
    Tree::grow(0, 1, None, describe).unwrap()
}

fn random_forest(
    rng: &mut ChaCha8Rng,
    inputs: usize,
    mut threshold: impl FnMut(&mut ChaCha8Rng, usize) -> f64,
) -> Model {
    let outputs = rng.random_range(1..=3);
    let tree = |index: usize| {
        let width = if index.is_multiple_of(4) { outputs - index % outputs } else { 1 };
        let describe = |depth: u32| {
            if depth == 0 || rng.random_bool(0.1) {
                return Ok::<_, Infallible>(Growth::Leaf(
                    (0..width).map(|_| rng.random_range(-1.0..1.0)).collect(),
                ));
            }
            let feature = rng.random_range(0..inputs);
            let mut ends = [(); 4].map(|()| threshold(rng, feature));
            let first = ends[0];
            ends.sort_by(f64::total_cmp);
            let is_set = rng.random_bool(0.2) && ends[1] < ends[2];
            let test = if is_set {
                Test::Within(ends.as_chunks().0.to_vec())
            } else {
                Test::AtMost(first)
            };
            Ok(Growth::Split {
                feature,
                test,
                missing_left: rng.random(),
                left: depth - 1,
                right: depth - 1,
            })
        };
        Tree::grow(index % outputs, width, 4, describe).unwrap()
    };
    let trees = (0..12).map(tree).collect();
    forest(inputs, (0..outputs).map(|_| rng.random_range(-30.0..30.0)).collect(), trees)
}

#[test]
fn on_declared_ports_every_split_is_exact_and_the_bound_holds_and_is_not_empty() {
    let mut tightest = 0.0f64;
    for seed in 0..40 {
        let rng = &mut rng(seed);
        let mut ports =
            [format(4, true, 0.1, 0.35), format(3, false, 0.25, 0.0), format(3, false, 3.0, -7.0)];
        ports[0].missing = Some([-8, 0, 7][seed as usize % 3]);
        let model = random_forest(rng, 3, |rng, feature| {
            let value = ports[feature].value(rng.random_range(-9..9));
            [value, value.next_down(), value.next_up(), value + 0.04][rng.random_range(0..4)]
        });
        let quantised = compile(&model, &[], &ports).unwrap();
        let share = share_of_bound(&model, &quantised, &ports);
        assert!(share <= 1.0, "seed {seed}: {share}");
        // A wrong turn would cost about one leaf, which is far more than this.
        assert!(quantised.bounds.unwrap().iter().all(|&bound| bound < 0.03), "seed {seed}");
        tightest = tightest.max(share);
    }
    assert!(tightest > 0.5, "{tightest}");
}

#[test]
fn derived_ports_keep_the_tolerance_on_new_rows_with_or_without_data() {
    for seed in 0..8 {
        let rng = &mut rng(seed);
        // Features of very different sizes: one far from 0, one long-tailed, one of few digits.
        let value = |rng: &mut ChaCha8Rng, feature: usize| match (feature, rng.random::<f64>()) {
            (0, x) => 9000.0 + 100.0 * x,
            (1, x) => 1e-4 / (1.001 - x),
            (_, x) => (x * 30.0).round() / 10.0,
        };
        let model = random_forest(rng, 3, value);
        let mut rows =
            |count: usize| (0..3 * count).map(|i| value(rng, i % 3)).collect::<Vec<f64>>();
        let (calibration, fresh) = (rows(3000), rows(10_000));
        for given in [&calibration[..], &[]] {
            let program = compile(&model, given, &[]).unwrap().program;
            assert!(program.inputs.iter().all(|port| port.format.step.log2().fract() == 0.0));
            let needed = tolerance_needed(&model, &program, &fresh);
            assert!(needed <= 0.01, "seed {seed}, {} values: {needed}", given.len());
        }
    }
}

#[test]
fn a_common_value_on_a_threshold_stays_on_its_side() {
    for value in [0.3, -2.6527, 0.0, 7.0, 0.731_234_5] {
        let narrow = value as f32;
        let strictly_below = f64::from(narrow.next_down()).midpoint(narrow.into());
        let other = stump(0, Test::AtMost(value + 5.0), [0.0, 0.25]);
        for (threshold, expected) in
            [(value.max(narrow.into()), -1.0), (strictly_below.min(value.next_down()), 1.0)]
        {
            let model = forest(
                1,
                vec![0.0],
                vec![stump(0, Test::AtMost(threshold), [-1.0, 1.0]), other.clone()],
            );
            let rows: Vec<f64> = (0..200).map(|i| value + f64::from(i % 4 - 1) * 3.0).collect();
            let program = compile(&model, &rows, &[]).unwrap().program;
            assert_eq!(scores(&program, &[value]), [expected], "{value} against {threshold}");
        }
    }
}

#[test]
fn a_split_that_the_rows_never_reach_is_kept_and_so_is_its_range() {
    let trees = vec![
        stump(0, Test::AtMost(0.5), [-1.0, 1.0]),
        stump(0, Test::Within(vec![[900.0, 901.0]]), [5000.0, 0.0]),
    ];
    let model = forest(1, vec![0.0], trees);
    let rows: Vec<f64> = (0..500).map(|i| f64::from(i) / 499.0).collect();
    let program = compile(&model, &rows, &[]).unwrap().program;
    let far = [899.5, 900.5, 901.5, 1e30, f64::NEG_INFINITY];
    assert_eq!(scores(&program, &far), [1.0, 5001.0, 1.0, 1.0, -1.0]);
}

#[test]
fn single_leaves_infinite_thresholds_and_unused_inputs_compile() {
    let leaf = Tree { output: 0, width: 1, splits: vec![], leaves: vec![0.3] };
    let constant = forest(2, vec![1e3], vec![leaf.clone()]);
    let program = compile(&constant, &[], &[]).unwrap().program;
    assert!(program.inputs.iter().all(|port| port.format.bits == 0));
    assert!((scores(&program, &[1.0, 2.0])[0] - 1000.3).abs() < 1e-3);

    let present = forest(2, vec![0.0], vec![leaf, stump(1, Test::Within(vec![]), [2.0, -1.0])]);
    let rows = [0.0, f64::NAN, 0.0, 5.0, 0.0, f64::INFINITY];
    let program = compile(&present, &rows, &[]).unwrap().program;
    assert!(tolerance_needed(&present, &program, &rows) < 0.01);
    assert_eq!(program.inputs.iter().map(|port| port.format.bits).collect::<Vec<_>>(), [0, 1]);
}

#[test]
fn a_forest_behind_a_rotation_compiles_without_data() {
    let rng = &mut rng(3);
    let Op::Forest { forest, .. } =
        random_forest(rng, 2, |rng, _| rng.random_range(-2.0..2.0)).ops.remove(1)
    else {
        panic!()
    };
    let rotate = Op::Dense {
        input: Value::INPUTS,
        weights: vec![0.6, 0.08, -0.8, 0.06],
        bias: vec![0.1, 0.0],
    };
    let model = model(Task::Regression, 2, [rotate, Op::Forest { input: Value(1), forest }]);
    let program = compile(&model, &[], &[]).unwrap().program;
    let rows: Vec<f64> =
        (0..20_000).map(|i| rng.random_range(-1.5..1.5) * [1.0, 10.0][i % 2]).collect();
    assert!(tolerance_needed(&model, &program, &rows) <= 0.01);
}

#[test]
fn splits_far_down_a_chain_get_fine_ports_too() {
    let rng = &mut rng(0);
    let describe = |link: Option<usize>| {
        Ok::<_, Infallible>(match link.filter(|&link| link < 300) {
            None => Growth::Leaf(vec![rng.random_range(-1.0..1.0)]),
            Some(link) => {
                let test = Test::AtMost((link / 40) as f64 + 0.5);
                Growth::Split {
                    feature: link % 40,
                    test,
                    missing_left: false,
                    left: None,
                    right: Some(link + 1),
                }
            }
        })
    };
    let model = forest(40, vec![0.0], vec![Tree::grow(0, 1, Some(0), describe).unwrap()]);
    let program = compile(&model, &[], &[]).unwrap().program;
    let rows: Vec<f64> = (0..40 * 2000).map(|_| rng.random_range(0.0..20.0)).collect();
    assert!(tolerance_needed(&model, &program, &rows) <= 0.01);
}
