//! Designs follow their models on the events that matter, by measures that are not the judge's.

use rand::RngExt;
use rand_chacha::ChaCha8Rng;
use trigsmith_codegen::quantise::Declared;
use trigsmith_model::{Format, Function, Model, Op, Pooling, Task, Value, Window};
use trigsmith_optimise::judge::Scorer;
use trigsmith_optimise::sample::{Events, check_sentinels};
use trigsmith_optimise::{Change, Design, Prices, Request, round, shrink};

use crate::toys::{boosted, events, model, normal, request, rng, rows};

fn gaussian(rng: &mut ChaCha8Rng) -> [f64; 3] {
    [(); 3].map(|()| normal(rng))
}

fn pareto(rng: &mut ChaCha8Rng, index: f64) -> f64 {
    libm::pow(1.0 - rng.random::<f64>(), -1.0 / index)
}

fn curve(x: &[f64]) -> [f64; 1] {
    [x[0] * (1.0 + x[1] / 3.0) + libm::sin(2.0 * x[2])]
}

/// Three inputs, and one hidden layer of ReLUs.
fn network(seed: u64, scale: [f64; 3]) -> Model {
    let rng = &mut rng(seed);
    let mut numbers = |count| (0..count).map(|_| normal(rng) as f32).collect::<Vec<f32>>();
    let bias = numbers(6).into_iter().map(f64::from).collect();
    let ops = [
        Op::Affine { input: Value::INPUTS, scale: scale.into(), shift: vec![0.0] },
        Op::Dense { input: Value(1), weights: numbers(18), bias },
        Op::Apply { input: Value(2), function: Function::Relu },
        Op::Dense { input: Value(3), weights: numbers(6), bias: vec![0.0] },
    ];
    model(Task::Regression, 3, ops)
}

/// The sum of the squares of three mixtures of the inputs, as an anomaly detector has.
fn distance() -> Model {
    let weights = vec![0.9, 0.31, -0.2, -0.12, 1.1, 0.43, 0.27, -0.35, 0.77];
    let ops = [
        Op::Dense { input: Value::INPUTS, weights, bias: vec![0.1, -0.2, 0.05] },
        Op::Multiply { left: Value(1), right: Value(1) },
        Op::Dense { input: Value(2), weights: vec![1.0; 3], bias: vec![0.0] },
    ];
    model(Task::Regression, 3, ops)
}

fn rounded(model: &Model, rows: &[f64]) -> Design {
    round(request(model, &events(rows), &Declared::nothing(model))).unwrap()
}

fn shrunk(model: &Model, events: &Events, tolerance: f64) -> Design {
    shrink(Request { tolerance, ..request(model, events, &Declared::nothing(model)) }).unwrap()
}

fn fixed(design: &Design, rows: &[f64]) -> Vec<f64> {
    let program = &design.quantised.program;
    Scorer::new(program).scores(rows, program.inputs.len())
}

fn mean(values: impl Iterator<Item = f64>, weights: &[f64]) -> f64 {
    let terms = values.zip(weights.iter().cycle()).map(|(x, w)| (x * w, *w));
    let (sum, total) = terms.fold((0.0, 0.0), |(sum, total), (x, w)| (sum + x, total + w));
    sum / total
}

fn spread(scores: &[f64], weights: &[f64]) -> f64 {
    let centre = mean(scores.iter().copied(), weights);
    mean(scores.iter().map(|score| (score - centre).powi(2)), weights).sqrt()
}

/// The worst output's RMS error, on its own spread.
fn error(model: &Model, design: &Design, rows: &[f64], weights: &[f64]) -> f64 {
    let (all, outputs) = ([model.scores(rows), fixed(design, rows)], model.outputs());
    let of_output = |output: usize| {
        let [float, fixed] = all
            .each_ref()
            .map(|all| all[output..].iter().step_by(outputs).copied().collect::<Vec<_>>());
        let squares = float.iter().zip(&fixed).map(|(a, b)| (a - b).powi(2));
        mean(squares, weights).sqrt() / spread(&float, weights)
    };
    (0..outputs).map(of_output).fold(0.0, f64::max)
}

/// The RMS error when `input` of the `usual` rows is replaced. A large score may be off in proportion.
fn moved_error(model: &Model, design: &Design, usual: &[f64], input: usize, to: &[f64]) -> f64 {
    let (mut scores, mut moved) = (model.scores(usual), usual.to_vec());
    scores.sort_by(f64::total_cmp);
    let (median, unit) = (scores[scores.len() / 2], spread(&scores, &[1.0]));
    moved[input..].iter_mut().step_by(3).zip(to.iter().cycle()).for_each(|(x, to)| *x = *to);
    let pairs = model.scores(&moved).into_iter().zip(fixed(design, &moved));
    mean(pairs.map(|(a, b)| ((a - b) / unit.max((a - median).abs())).powi(2)), &[1.0]).sqrt()
}

#[test]
fn a_momentum_does_not_drown_an_angle() {
    let (seen, fresh) = (rows(1, 3000, gaussian), rows(2, 5000, gaussian));
    let model = boosted(&seen, 3, &[], |x| [7e4 + 3e4 * x[0], 0.4 * x[1], x[2]]);
    assert!(error(&model, &rounded(&model, &seen), &fresh, &[1.0]) <= 0.01);
    assert!(error(&model, &shrunk(&model, &events(&seen), 0.1), &fresh, &[1.0]) <= 0.105);
}

#[test]
fn a_few_huge_scores_do_not_cost_the_rest_their_precision() {
    let (model, all) = (distance(), rows(3, 8000, |r| [pareto(r, 1.2), normal(r), normal(r)]));
    let ordinary: Vec<f64> = all.chunks(3).filter(|x| x[0] < 8.0).flatten().copied().collect();
    assert!(error(&model, &rounded(&model, &all), &ordinary, &[1.0]) <= 0.02);
}

#[test]
fn a_few_sentinels_before_a_network_are_a_question() {
    let (model, mut seen) = (network(4, [1.0; 3]), rows(4, 3000, gaussian));
    check_sentinels(&model, &seen).unwrap();
    [1, 301, 1201].into_iter().for_each(|cell| seen[cell] = -999.0);
    let message = check_sentinels(&model, &seen).unwrap_err().to_string();
    for part in ["\"x1\" is -999 in 3 of 3000", "`missing: none`"] {
        assert!(message.contains(part), "{message}");
    }
}

#[test]
fn a_heap_is_a_question_only_for_trees_that_did_not_learn_it_as_a_number() {
    let with = |mark: f64| {
        rows(5, 3000, |r| [if r.random_bool(0.3) { mark } else { normal(r) }, normal(r), normal(r)])
    };
    let imported = |mark: f64| {
        let target = |x: &[f64]| [if x[0] > -9.0 { x[0] } else { 2.0 } + x[1]];
        Model { origin: "XGBoost".into(), ..boosted(&with(mark), 3, &[], target) }
    };
    let message = check_sentinels(&imported(f64::NAN), &with(-999.0)).unwrap_err().to_string();
    assert!(message.contains("\"v0\"") && message.contains("`missing: -999`"), "{message}");
    check_sentinels(&imported(-999.0), &with(-999.0)).unwrap();
}

#[test]
fn the_tolerance_holds_with_the_weights_of_a_falling_spectrum() {
    let flat = |r: &mut ChaCha8Rng| [libm::exp10(2.0 * r.random::<f64>()), normal(r), normal(r)];
    let weights = |rows: &[f64]| rows.chunks(3).map(|x| x[0].powi(-3)).collect::<Vec<f64>>();
    let (seen, fresh) = (rows(6, 8000, flat), rows(7, 20_000, flat));
    let model = boosted(&seen, 3, &[], |x| [x[0] * (1.0 + 0.1 * x[1])]);
    let events = Events { weights: Some(weights(&seen)), ..events(&seen) };
    let default = round(request(&model, &events, &Declared::nothing(&model))).unwrap();
    for (design, limit) in [(default, 0.01), (shrunk(&model, &events, 0.08), 0.08)] {
        let error = error(&model, &design, &fresh, &weights(&fresh));
        assert!(error <= 1.1 * limit, "{error}");
    }
}

#[test]
fn a_small_sample_of_a_spectrum_and_a_rare_feature_serves_a_large_one() {
    let draw = |r: &mut ChaCha8Rng| {
        [20.0 * pareto(r, 2.5), f64::from(r.random_bool(0.004)) * 40.0 * pareto(r, 3.0), normal(r)]
    };
    for seed in 0..6 {
        let model = network(seed, [0.03, 0.05, 1.0]);
        let design = rounded(&model, &rows(10 + seed, 1500, draw));
        let error = error(&model, &design, &rows(20 + seed, 30_000, draw), &[1.0]);
        assert!(error <= 0.01, "seed {seed}: {error}");
    }
}

#[test]
fn an_input_that_is_quiet_in_the_background_needs_a_range_and_then_works() {
    let (model, seen) = (network(8, [1.0; 3]), rows(8, 2000, |r| [normal(r), 0.0, normal(r)]));
    let (events, mut declared) = (events(&seen), Declared::nothing(&model));
    let message = round(request(&model, &events, &declared)).err().unwrap().to_string();
    assert!(message.contains("[inputs.\"x1\"] range"), "{message}");
    declared.inputs[1].range = Some([0.0, 50.0]);
    let design = round(request(&model, &events, &declared)).unwrap();
    assert!(moved_error(&model, &design, &seen, 1, &[0.3, 2.0, 11.0, 49.0]) <= 0.04);
}

#[test]
fn oversampled_rows_are_not_taken_for_fresh_ones() {
    let (model, few) = (boosted(&rows(9, 4000, gaussian), 3, &[], curve), rows(10, 300, gaussian));
    let design = shrunk(&model, &events(&few.repeat(12)), 0.1);
    assert_eq!(design.verdict.rows, 60);
    assert!(error(&model, &design, &rows(11, 20_000, gaussian), &[1.0]) <= 0.1);
}

#[test]
fn a_forest_stays_monotonic_though_its_file_does_not_say_that_it_is() {
    let seen = rows(12, 3000, gaussian);
    let wavy = |x: &[f64]| [x[0] + libm::sin(4.0 * x[0]) * x[1] - x[2]];
    let model = Model { monotonic: vec![], ..boosted(&seen, 3, &[1, 0, -1], wavy) };
    let design = shrunk(&model, &events(&seen), 0.1);
    assert_eq!(design.change, Change::Refitted);
    for (input, direction) in [(0, 1.0), (2, -1.0)] {
        for start in seen.chunks(3).take(100) {
            let at = |step: i32| {
                [&start[..input], &[direction * f64::from(step) / 20.0], &start[input + 1..]]
                    .concat()
            };
            assert!(fixed(&design, &(-80..80).flat_map(at).collect::<Vec<_>>()).is_sorted());
        }
    }
}

#[test]
fn a_missing_code_keeps_its_meaning_though_no_row_has_it() {
    let gaps = |r: &mut ChaCha8Rng| {
        [normal(r), if r.random_bool(0.2) { f64::NAN } else { normal(r) }, normal(r)]
    };
    let target = |x: &[f64]| [x[0] + if x[1].is_nan() { 2.0 * x[2].abs() } else { 0.3 * x[1] }];
    let (model, seen) = (boosted(&rows(13, 4000, gaps), 3, &[], target), rows(14, 3000, gaussian));
    let (events, declared) = (events(&seen), Declared::nothing(&model));
    let asked =
        Request { reserve_missing: true, tolerance: 0.08, ..request(&model, &events, &declared) };
    assert!(moved_error(&model, &shrink(asked).unwrap(), &seen, 1, &[f64::NAN]) <= 4.0 * 0.08);
}

#[test]
fn a_narrow_output_is_blamed_unless_it_is_declared_to_saturate() {
    let seen = rows(15, 3000, gaussian);
    let (model, events) = (boosted(&seen, 3, &[], curve), events(&seen));
    let mut declared = Declared::nothing(&model);
    declared.outputs[0].format = Some(Format::covering(-128, 127, 1.0 / 128.0, 0.0));
    let message = round(request(&model, &events, &declared)).err().unwrap().to_string();
    assert!(message.contains("\"out0\"") && message.contains("saturate = true"), "{message}");
    assert!(!message.contains("`tolerance`"), "{message}");

    declared.outputs[0].saturate = true;
    let design = round(request(&model, &events, &declared)).unwrap();
    let pairs = model.scores(&seen).into_iter().zip(fixed(&design, &seen));
    let squares = pairs.map(|(a, b)| (a.clamp(-1.0, 127.0 / 128.0) - b).powi(2));
    assert!(mean(squares, &[1.0]).sqrt() <= 0.01);
}

#[test]
fn smaller_designs_follow_each_input_three_times_as_far_as_the_rows() {
    let (seen, far) = (rows(16, 3000, gaussian), rows(17, 97, |r| [r.random_range(-10.0..10.0)]));
    for model in [boosted(&seen, 3, &[], curve), network(16, [1.0; 3])] {
        let design = shrunk(&model, &events(&seen), 0.1);
        assert_ne!(design.change, Change::Rounded);
        for input in 0..3 {
            let error = moved_error(&model, &design, &seen, input, &far);
            assert!(error <= 0.4, "{:?}, input {input}: {error}", design.change);
        }
    }
}

#[test]
fn an_anomaly_keeps_its_large_score_behind_wide_ports() {
    let (model, background) =
        (distance(), rows(18, 3000, |r| gaussian(r).map(|x| (8.0 * x).round())));
    let (events, mut declared) = (events(&background), Declared::nothing(&model));
    declared
        .inputs
        .iter_mut()
        .for_each(|port| port.format = Some(Format::covering(-512, 511, 1.0, 0.0)));
    for prices in [request(&model, &events, &declared).prices, Prices::Mcu] {
        let asked = Request { tolerance: 0.015, prices, ..request(&model, &events, &declared) };
        let design = shrink(asked).unwrap();
        for input in 0..3 {
            assert!(
                moved_error(&model, &design, &background, input, &[-500.0, 90.0, 300.0]) <= 0.06
            );
        }
    }
}

#[test]
fn a_network_goes_on_ignoring_the_order_of_its_particles() {
    let rng = &mut rng(19);
    let mut numbers = |count| (0..count).map(|_| normal(rng) as f32).collect::<Vec<f32>>();
    let (each, all) = (Window::new([1, 3], 2, [1, 1]), Window::new([1, 3], 4, [1, 3]));
    let ops = [
        Op::Convolution {
            input: Value::INPUTS,
            window: each,
            weights: numbers(8),
            bias: vec![0.2; 4],
        },
        Op::Apply { input: Value(1), function: Function::Relu },
        Op::Pool { input: Value(2), window: all, kind: Pooling::Sum },
        Op::Dense { input: Value(3), weights: numbers(4), bias: vec![0.0] },
    ];
    // The particles are sorted in the sample, so each place sees other values.
    let jets = rows(19, 2000, |r| [9.0, 1.0, 3.0, 1.0, 0.5, 1.0].map(|size| size * normal(r)));
    let swapped: Vec<f64> =
        jets.chunks(6).flat_map(|x| [x[4], x[5], x[0], x[1], x[2], x[3]]).collect();
    let model = model(Task::Regression, 6, ops);
    for design in [rounded(&model, &jets), shrunk(&model, &events(&jets), 0.1)] {
        assert!(fixed(&design, &jets) == fixed(&design, &swapped), "{:?}", design.change);
    }
}

#[test]
fn every_candidate_is_logged_with_what_became_of_it() {
    let seen = rows(20, 2000, gaussian);
    let log = shrunk(&boosted(&seen, 3, &[], curve), &events(&seen), 0.1).log;
    let last = |name: &str| &log.iter().rfind(|attempt| attempt.optimiser == name).unwrap().outcome;
    assert_eq!(
        [last("regrowing"), last("pruning")],
        ["certified, and kept", "beaten by a cheaper design"]
    );
}
