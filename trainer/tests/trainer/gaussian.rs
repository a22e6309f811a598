//! On Gaussian classes the best classifier is known, so each method can be held to it.

use trigsmith_data::{Silent, stats};
use trigsmith_model::Model;
use trigsmith_trainer::{Sample, Targets, adaboost, bdt, forest, knn, network, qda};

use crate::toys::{Gaussians, labelled, predictions};

/// Checks a model's ROC curve and probabilities against the Bayes classifier's, on fresh events.
#[track_caller]
fn assert_near_bayes(model: &Model, roc_gap: f64, probability_rms: f64) {
    let test = Gaussians::draw(20_000, 99);
    let (ours, best) = (predictions(model, &test.sample()), test.posteriors());
    let is_signal: Vec<bool> = test.labels.iter().map(|&label| label == 1).collect();
    for background in [0.02, 0.1, 0.3, 0.6] {
        let [ours, best] = [&ours, &best].map(|scores| efficiency(scores, &is_signal, background));
        assert!(
            ours > best - roc_gap,
            "at {background}: efficiency {ours}, and {best} is possible"
        );
    }
    let error = stats::rms(&ours, &best, None).unwrap();
    assert!(error < probability_rms, "p(signal | x) is off by {error}");
}

/// The share of the signal above the cut that passes a share of the background. Ties fall at random.
fn efficiency(scores: &[f64], is_signal: &[bool], background: f64) -> f64 {
    let mut events: Vec<_> = scores.iter().zip(is_signal).collect();
    events.sort_by(|a, b| b.0.total_cmp(a.0));
    let signal = is_signal.iter().filter(|&&is| is).count();
    let mut others = events.iter().enumerate().filter(|(_, event)| !event.1);
    let passed = (background * (events.len() - signal) as f64) as usize;
    (others.nth(passed).unwrap().0 - passed) as f64 / signal as f64
}

fn training() -> Sample {
    Gaussians::draw(20_000, 1).sample()
}

#[test]
fn qda_is_the_bayes_classifier() {
    assert_near_bayes(&qda::fit(&training(), &Default::default(), &Silent).unwrap(), 0.005, 0.008);
}

#[test]
fn bdt_comes_close_to_bayes() {
    assert_near_bayes(&bdt::fit(&training(), &Default::default(), &Silent).unwrap(), 0.025, 0.05);
}

#[test]
fn mlp_comes_close_to_bayes() {
    let options = network::Options { hidden: Some(vec![12, 10]), ..Default::default() };
    let model = network::fit(network::Kind::Mlp, &training(), &options, &Silent).unwrap();
    assert_near_bayes(&model, 0.015, 0.03);
}

#[test]
fn the_classic_methods_come_close_to_bayes() {
    let sample = training();
    let options = adaboost::Options { trees: 100, depth: 4, learning_rate: 0.5, min_leaf: 50 };
    assert_near_bayes(&adaboost::fit(&sample, &options, &Silent).unwrap(), 0.06, 0.09);
    let options = forest::Options { trees: 30, depth: 7, ..forest::Options::forest() };
    assert_near_bayes(&forest::fit(&sample, &options, &Silent).unwrap(), 0.04, 0.07);
    let options = knn::Options { neighbours: 100, ..Default::default() };
    assert_near_bayes(&knn::fit(&sample, &options, &Silent).unwrap(), 0.04, 0.06);
}

/// A quarter of the events are added as signal, and taken away again by others that are drawn
/// alike, as generators do. Dropping the negative weights or their sign would leave a bias.
#[test]
fn negative_weights_subtract() {
    let mut events = Gaussians::draw(20_000, 1);
    let mut weights = vec![1.0; 20_000];
    for (seed, weight) in [(2, 1.0), (3, -1.0)] {
        events.features.extend(Gaussians::draw(5000, seed).features);
        events.labels.extend([1; 5000]);
        weights.extend([weight; 5000]);
    }
    let sample = labelled(events.features, events.labels, Some(&weights));
    assert_near_bayes(&qda::fit(&sample, &Default::default(), &Silent).unwrap(), 0.01, 0.05);
    let options = bdt::Options { min_leaf: 100, ..Default::default() };
    assert_near_bayes(&bdt::fit(&sample, &options, &Silent).unwrap(), 0.07, 0.07);
    let options = forest::Options { trees: 30, min_leaf: 100, ..forest::Options::forest() };
    assert_near_bayes(&forest::fit(&sample, &options, &Silent).unwrap(), 0.07, 0.08);
    let options = adaboost::Options { trees: 50, depth: 4, learning_rate: 0.5, min_leaf: 100 };
    assert_near_bayes(&adaboost::fit(&sample, &options, &Silent).unwrap(), 0.13, 0.13);
    let options = knn::Options { neighbours: 300, ..Default::default() };
    assert_near_bayes(&knn::fit(&sample, &options, &Silent).unwrap(), 0.1, 0.08);
}

#[test]
fn a_teacher_s_probabilities_teach_more_than_labels() {
    let events = Gaussians::draw(3000, 1);
    let values = events.posteriors().iter().map(|&p| p as f32).collect();
    let classes = events.sample().classes().to_vec();
    let taught = events.sample().with_targets(Targets::Probabilities { classes, values }).unwrap();
    assert_near_bayes(&bdt::fit(&taught, &Default::default(), &Silent).unwrap(), 0.01, 0.035);
    assert_near_bayes(&qda::fit(&taught, &Default::default(), &Silent).unwrap(), 0.005, 0.015);
    let options = adaboost::Options { trees: 100, depth: 4, ..Default::default() };
    assert_near_bayes(&adaboost::fit(&taught, &options, &Silent).unwrap(), 0.03, 0.07);
}
