//! The tree methods, on samples small enough to work out by hand or plain enough to know.

use trigsmith_data::Silent;
use trigsmith_model::{Model, Test};
use trigsmith_trainer::{Sample, adaboost, bdt, forest};

use crate::toys::*;

fn tree(sample: &Sample, depth: usize) -> Model {
    forest::fit(sample, &forest::Options { depth, ..forest::Options::tree() }, &Silent).unwrap()
}

/// Three noisy classes in `width` features, a tenth of which are missing, with uneven weights.
fn messy(events: usize, width: usize) -> Sample {
    let mut features = uniform(events * width, 1);
    let noise = uniform(events, 2);
    let label = |(row, noise): (&[f32], &f32)| (row[0] + row[1] * row[2] + noise) as u32;
    let labels = features.chunks(width).zip(&noise).map(label).collect();
    features.iter_mut().step_by(11).for_each(|x| *x = f32::NAN);
    let weights: Vec<f64> = uniform(events, 3).iter().map(|&u| f64::from(u * 3.0 - 0.3)).collect();
    labelled(features, labels, Some(&weights))
}

#[test]
fn a_boosted_leaf_is_a_newton_step() {
    let sample = measured(vec![1.0, 2.0, 3.0, 4.0], vec![0.0, 0.0, 6.0, 10.0], None);
    let options = bdt::Options { trees: 1, depth: 1, learning_rate: 0.5, ..Default::default() };
    let model = bdt::fit(&sample, &options, &Silent).unwrap();
    assert_eq!(forest_of(&model).trees[0].splits[0].test, Test::AtMost(2.5f64.next_down()));
    // The mean is 4, and each side's residuals sum to 8 over a curvature of 2 and a penalty of 1.
    assert_close(&model.predict(&[2.0, 3.0]), &[4.0 - 4.0 / 3.0, 4.0 + 4.0 / 3.0], 1e-9);
}

#[test]
fn a_stump_has_the_least_gini_impurity_of_any_cut() {
    for seed in 0..20 {
        let (events, width) = (20 + 10 * seed as usize, 3);
        let labels: Vec<u32> = uniform(events, seed).iter().map(|u| (u * 4.0) as u32).collect();
        let weights: Vec<f64> = uniform(events, seed + 50).iter().map(|&u| u.into()).collect();
        let sample = labelled(uniform(events * width, seed + 100), labels.clone(), Some(&weights));
        let impurity = |feature: usize, threshold: f64| {
            let mut sides = [[0.0; 4]; 2];
            for (event, row) in sample.rows().enumerate() {
                let side = usize::from(f64::from(row[feature]) > threshold);
                sides[side][labels[event] as usize] += weights[event];
            }
            let gini = |side: &[f64; 4]| {
                let total = side.iter().sum::<f64>().max(1e-30);
                total - side.iter().map(|weight| weight * weight).sum::<f64>() / total
            };
            sides.iter().map(gini).sum::<f64>()
        };
        let cuts = sample.rows().flat_map(|row| row.iter().enumerate());
        let least = cuts.map(|(f, &x)| impurity(f, x.into())).fold(f64::MAX, f64::min);
        let model = tree(&sample, 1);
        let split = &forest_of(&model).trees[0].splits[0];
        assert_close(&[impurity(split.feature, split.test.bounds()[0])], &[least], 1e-5);
    }
}

#[test]
fn a_deep_tree_learns_every_event_and_stops_at_pure_leaves() {
    let labels: Vec<u32> = uniform(3000, 2).iter().map(|u| (u * 2.0) as u32).collect();
    let mut features = uniform(3000 * 5, 1);
    features.iter_mut().step_by(7).for_each(|x| *x = f32::NAN);
    let sample = labelled(features, labels.clone(), None);
    let model = tree(&sample, 200);
    assert_eq!(
        predictions(&model, &sample),
        labels.iter().map(|&l| f64::from(l)).collect::<Vec<_>>()
    );
    assert!(forest_of(&model).splits().count() < 1000);
}

#[test]
fn missing_values_go_where_they_fit() {
    let features = vec![1.0, 2.0, 3.0, 4.0, 5.0, f32::NAN];
    let at = [1.0, 5.0, f64::NAN, 1e30];
    for (labels, expected) in [
        ([0, 0, 1, 1, 1, 0], [0.0, 1.0, 0.0, 1.0]),
        ([0, 0, 0, 1, 1, 1], [0.0, 1.0, 1.0, 1.0]),
        ([0, 0, 0, 0, 0, 1], [0.0, 0.0, 1.0, 0.0]),
    ] {
        assert_eq!(
            tree(&labelled(features.clone(), labels.to_vec(), None), 1).predict(&at),
            expected
        );
    }
}

#[test]
fn leaves_keep_their_least_size() {
    let sample = messy(2000, 3);
    let options = forest::Options { depth: 30, min_leaf: 25, ..forest::Options::tree() };
    let model = forest::fit(&sample, &options, &Silent).unwrap();
    let tree = &forest_of(&model).trees[0];
    let mut counts = vec![0; tree.splits.len() + 1];
    for row in sample.rows() {
        counts[tree.reach(|f| Some(f64::from(row[f])).filter(|x| !x.is_nan())) as usize] += 1;
    }
    assert_eq!(counts.iter().min(), Some(&25));
}

#[test]
fn one_seed_gives_one_file_on_any_number_of_threads() {
    let sample = messy(20_000, 9);
    let files = |threads, seed| {
        let boosting = bdt::Options {
            trees: 4,
            subsample: 0.7,
            feature_fraction: 0.6,
            early_stopping: Some(2),
            seed,
            ..Default::default()
        };
        let voting = adaboost::Options { trees: 4, depth: 3, ..Default::default() };
        let bagging = forest::Options { trees: 4, depth: 12, seed, ..forest::Options::forest() };
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| {
            [
                bdt::fit(&sample, &boosting, &Silent).unwrap().to_json(),
                forest::fit(&sample, &bagging, &Silent).unwrap().to_json(),
                adaboost::fit(&sample, &voting, &Silent).unwrap().to_json(),
                tree(&sample, 12).to_json(),
            ]
        })
    };
    let (one, reseeded) = (files(1, 7), files(1, 8));
    assert!(one == files(2, 7) && one == files(5, 7));
    assert!(one[0] != reseeded[0] && one[1] != reseeded[1]);
}

#[test]
fn constraints_hold_against_the_trend_of_the_data() {
    let features = uniform(3000 * 3, 1);
    let wave = |row: &[f32]| (9.0 * row[0]).sin() + row[0] + (7.0 * row[1] + row[2]).cos();
    let sample = measured(features.clone(), features.chunks(3).map(wave).collect(), None);
    let steps = |monotonic: Vec<i8>, feature: usize| {
        let options = bdt::Options { trees: 30, monotonic, ..Default::default() };
        let model = bdt::fit(&sample, &options, &Silent).unwrap();
        let rows: Vec<f64> = features.iter().map(|&x| x.into()).collect();
        let mut moved = rows.clone();
        moved[feature..].iter_mut().step_by(3).for_each(|x| *x += 0.03);
        let pairs = model.scores(&moved).into_iter().zip(model.scores(&rows));
        pairs.fold([0.0f64; 2], |[low, high], (a, b)| [low.min(a - b), high.max(a - b)])
    };
    assert!(matches!(steps(vec![], 0), [low, high] if low < 0.0 && high > 0.0));
    assert!(matches!(steps(vec![1, -1, 0], 0), [0.0, high] if high > 0.0));
    assert!(matches!(steps(vec![1, -1, 0], 1), [low, 0.0] if low < 0.0));
}

#[test]
fn early_stopping_ends_when_only_noise_is_left() {
    let options = bdt::Options { trees: 2000, early_stopping: Some(10), ..Default::default() };
    let model = bdt::fit(&Gaussians::draw(2000, 1).sample(), &options, &Silent).unwrap();
    assert!((10..200).contains(&forest_of(&model).trees.len()));
}

#[test]
fn adaboost_votes_by_its_error() {
    // The best stump gets one of five wrong, so F is ±ln(4)/2 and D is 4/5 or 1/5.
    let sample = labelled(vec![1.0, 2.0, 3.0, 4.0, 5.0], vec![0, 0, 1, 1, 0], None);
    let options = adaboost::Options { trees: 1, ..Default::default() };
    let model = adaboost::fit(&sample, &options, &Silent).unwrap();
    assert_close(&model.scores(&[1.0, 3.0]), &[-(2f64.ln()), 2f64.ln()], 1e-9);
    assert_close(&model.predict(&[1.0, 3.0]), &[0.2, 0.8], 1e-9);

    // Three stumps are enough to get all five right.
    let model =
        adaboost::fit(&sample, &adaboost::Options { trees: 3, ..options }, &Silent).unwrap();
    let votes: Vec<bool> = predictions(&model, &sample).iter().map(|&p| p > 0.5).collect();
    assert_eq!(votes, [false, false, true, true, false]);
}

#[test]
fn samme_adds_the_log_of_the_other_classes() {
    // A stump gets one of six wrong, so its vote is ln(5) + ln(2).
    let sample = labelled(vec![1.0, 2.0, 3.0, 4.0, 5.0, 6.0], vec![0, 0, 0, 1, 1, 2], None);
    let model =
        adaboost::fit(&sample, &adaboost::Options { trees: 1, ..Default::default() }, &Silent);
    let say = 10f64.ln();
    assert_close(&model.unwrap().scores(&[1.0, 6.0]), &[say, 0.0, 0.0, 0.0, say, 0.0], 1e-9);
}

#[test]
fn out_of_bag_scores_know_nothing_of_their_own_event() {
    let noise: Vec<f32> = uniform(2000, 2).iter().map(|u| 1000.0 + u).collect();
    let sample = measured(uniform(2000 * 3, 1), noise.clone(), None);
    let options = forest::Options { trees: 30, depth: 60, ..forest::Options::forest() };
    let (model, out_of_bag) = forest::fit_out_of_bag(&sample, &options, &Silent).unwrap();
    let truth: Vec<f64> = noise.iter().map(|&y| y.into()).collect();
    let rms = |scores: &[f64]| trigsmith_data::stats::rms(scores, &truth, None).unwrap();
    // The noise's own RMS is 0.289.
    assert!(rms(&predictions(&model, &sample)) < 0.15);
    assert!((0.289..0.34).contains(&rms(&out_of_bag)));
}

#[test]
fn weights_that_all_but_cancel_give_finite_scores() {
    let weights: Vec<f64> =
        (0..600).map(|event| if event % 2 == 0 { 1.0 } else { -0.98 }).collect();
    let labels = (0..600).map(|event| event / 2 % 3).collect();
    let classes = labelled(uniform(1200, 1), labels, Some(&weights));
    let quantities = measured(uniform(1200, 1), uniform(600, 2), Some(&weights));
    for sample in [&classes, &quantities] {
        let options =
            bdt::Options { trees: 300, learning_rate: 1.0, l2: 0.0, ..Default::default() };
        let model = bdt::fit(sample, &options, &Silent).unwrap();
        assert!(predictions(&model, sample).iter().all(|p| p.is_finite()));
        assert!(
            predictions(&tree(sample, 20), sample).iter().all(|p| (-1e-9..=1.0 + 1e-9).contains(p))
        );
    }
    let options = adaboost::Options { trees: 300, depth: 3, ..Default::default() };
    let model = adaboost::fit(&classes, &options, &Silent).unwrap();
    assert!(predictions(&model, &classes).iter().all(|p| p.is_finite()));
}
