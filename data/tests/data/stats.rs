//! The statistics, against direct counts and toy experiments.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use trigsmith_data::stats::{
    Estimate, Findings, Fraction, Goal, PowerSums, Rate, Roc, Scored, Statistics, Study, accuracy,
    auc, kolmogorov_smirnov, rms,
};

/// Events with ties, and with weights in sixty-fourths so that a direct count is exact too.
fn events(random: &mut ChaCha8Rng) -> Scored {
    let (rows, levels) =
        (random.random_range(60..400), [3f64, 50.0, 1e9][random.random_range(0..3)]);
    let truth: Vec<f64> = (0..rows).map(|_| random.random_bool(0.4).into()).collect();
    let score =
        |truth: &f64| ((random.random::<f64>() - 0.6 + 0.3 * truth) * levels).round() / levels;
    let float: Vec<f64> = truth.iter().map(score).collect();
    let weight = |_| f64::from(random.random_range(-60..200)) / 64.0;
    let weights = (0..rows).map(weight).collect();
    Scored {
        fixed: float.iter().map(|score| (score * 16.0).round() / 16.0).collect(),
        weights: if random.random() { weights } else { vec![1.0; rows] },
        versus: (0..rows).map(|_| random.random()).collect(),
        float,
        truth,
    }
}

fn one_event(events: &Scored, row: usize) -> Scored {
    let [float, fixed, truth, weights, versus] =
        [&events.float, &events.fixed, &events.truth, &events.weights, &events.versus]
            .map(|column| vec![column[row]]);
    Scored { float, fixed, truth, weights, versus }
}

fn goal(budget: f64, distinct_scores: usize) -> Goal {
    Goal {
        is_regression: false,
        has_fixed: true,
        budget: Some(budget),
        crossings: None,
        distinct_scores,
    }
}

fn study(goal: Goal, mut round: impl FnMut(Statistics) -> Statistics) -> Findings {
    let mut study = Study::new(goal);
    loop {
        if let Some(findings) = study.absorb(round(study.empty_statistics())).unwrap() {
            return findings;
        }
    }
}

fn study_whole(goal: Goal, events: &Scored) -> Findings {
    study(goal, |mut statistics| {
        statistics.add(events);
        statistics
    })
}

/// The fraction of one side's weight at or above a cut.
fn count(events: &Scored, scores: &[f64], truth: f64, cut: f64) -> f64 {
    let side = || (0..scores.len()).filter(|&row| events.truth[row] == truth);
    let passed =
        side().filter(|&row| scores[row] >= cut).fold(0.0, |sum, row| sum + events.weights[row]);
    passed / side().map(|row| events.weights[row]).sum::<f64>()
}

/// The chance that a signal event outscores a background one.
fn count_auc(events: &Scored, scores: &[f64]) -> f64 {
    let background = || (0..scores.len()).filter(|&row| events.truth[row] == 0.0);
    let above = |score: f64| {
        (count(events, scores, 1.0, score) + count(events, scores, 1.0, score.next_up())) / 2.0
    };
    let wins: f64 = background().map(|row| events.weights[row] * above(scores[row])).sum();
    wins / background().map(|row| events.weights[row]).sum::<f64>()
}

#[test]
fn cuts_rates_and_areas_equal_a_direct_count_even_when_binned() {
    for seed in 0..300 {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let (events, budget) = (events(&mut random), random.random::<f64>().powi(2));
        let limit = if seed % 2 == 0 { Goal::DISTINCT_SCORES } else { 90 };
        let found = study_whole(goal(budget, limit), &events);
        let is_signal: Vec<_> = events.truth.iter().map(|&truth| truth == 1.0).collect();
        let mut cuts = Vec::new();
        for (model, scores) in [&events.float, &events.fixed].into_iter().enumerate() {
            let allowed =
                scores.iter().copied().filter(|&cut| count(&events, scores, 0.0, cut) <= budget);
            let passing = allowed.reduce(f64::min);
            let cut = passing.unwrap_or(f64::INFINITY);
            let failing = scores.iter().copied().filter(|&score| score < cut).reduce(f64::max);
            assert_eq!(found.cuts[model], (passing, failing), "seed {seed}");

            let kept = [0.0, 1.0].map(|truth| count(&events, scores, truth, cut));
            let tallied = [false, true]
                .map(|side| found.detail.passing(model, side).estimate().unwrap().value);
            assert_eq!(tallied, kept, "seed {seed}");
            let roc = Roc::new(scores, &is_signal, Some(&events.weights));
            let point = roc.working_point(budget).unwrap();
            assert_eq!((point.cut, [point.background, point.signal]), (cut, kept), "seed {seed}");

            let (area, curves) = (count_auc(&events, scores), &found.curves[model]);
            assert!((roc.auc().unwrap() - area).abs() < 1e-12, "seed {seed}");
            if seed % 2 == 0 || events.weights.iter().all(|&weight| weight > 0.0) {
                assert!(
                    (curves.auc.unwrap() - area).abs() < 1e-12 + curves.auc_bound,
                    "seed {seed}"
                );
            }
            assert!(seed % 2 == 1 || curves.auc_bound == 0.0);
            cuts.push(cut);
        }
        let pairs = events.float.iter().zip(&events.fixed);
        let changed =
            pairs.filter(|&(&float, &fixed)| (float >= cuts[0]) != (fixed >= cuts[1])).count();
        assert_eq!(found.detail.changed(false) + found.detail.changed(true), changed as u64);
    }
}

#[test]
fn parts_travel_as_text_and_merge_to_the_same_bits_in_any_order() {
    for seed in 0..30 {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let mut events = events(&mut random);
        events.weights.iter_mut().for_each(|weight| *weight *= random.random::<f64>() + 0.5);
        let mut goal = goal(0.1, if seed % 2 == 0 { 90 } else { 1000 });
        if seed % 3 == 0 {
            (goal.is_regression, goal.budget) = (true, None);
        }
        let shared_out = study(goal, |empty| {
            let mut parts = vec![empty; 5];
            for row in (0..events.truth.len()).rev() {
                parts[random.random_range(0..4)].add(&one_event(&events, row));
            }
            let sent = parts.iter().map(|part| serde_json::to_string(part).unwrap());
            let received = sent.map(|text| serde_json::from_str::<Statistics>(&text).unwrap());
            let merge = |mut all: Statistics, part| all.merge(part).map(|()| all).unwrap();
            received.reduce(merge).unwrap()
        });
        assert!(shared_out == study_whole(goal, &events), "seed {seed}");
    }
}

/// Enough events for each part to be binned on its own, and by another amount than the whole.
#[test]
fn parts_that_were_binned_apart_merge_as_if_they_were_one() {
    let mut random = ChaCha8Rng::seed_from_u64(0);
    let parts = [70_000, 150_000, 100].map(|rows| {
        let float: Vec<f64> = (0..rows).map(|_| random.random::<f64>() * f64::from(rows)).collect();
        let truth = (0..rows).map(|row| f64::from(row % 2)).collect();
        Scored { fixed: float.clone(), float, truth, ..Scored::default() }
    });
    let in_turn = study(goal(1e-3, 5000), |mut statistics| {
        parts.iter().for_each(|part| statistics.add(part));
        statistics
    });
    let merged = study(goal(1e-3, 5000), |empty| {
        let mut all = empty.clone();
        for part in parts.iter().rev() {
            let mut statistics = empty.clone();
            statistics.add(part);
            all.merge(statistics).unwrap();
        }
        all
    });
    assert!(merged == in_turn);
    assert_eq!(merged.detail.passing(0, false).passed.count, 110);
    assert!((1e-5..1e-3).contains(&merged.curves[0].auc_bound));
}

#[test]
fn parts_of_another_study_and_weights_out_of_range_are_refused() {
    let (mut study, other) = (Study::new(goal(0.1, 100)), Study::new(goal(0.2, 100)));
    assert!(study.empty_statistics().merge(other.empty_statistics()).is_err());
    for weight in [1e-20, 1e30] {
        let mut statistics = study.empty_statistics();
        statistics.add(&Scored {
            float: vec![1.0; 9],
            truth: vec![0.0; 9],
            weights: vec![weight; 9],
            ..Scored::default()
        });
        assert!(study.absorb(statistics).unwrap_err().to_string().contains("scale them"));
    }
}

/// Over 1000 experiments a true 68% comes out within 5% of itself, which is 3.4 deviations.
fn assert_covers<const N: usize>(
    mut experiment: impl FnMut(&mut ChaCha8Rng) -> [(Estimate, f64); N],
) {
    let (mut random, mut covered) = (ChaCha8Rng::seed_from_u64(7), [0; N]);
    for _ in 0..1000 {
        for (covered, (estimate, truth)) in covered.iter_mut().zip(experiment(&mut random)) {
            *covered += u32::from((estimate.low..=estimate.high).contains(&truth));
        }
    }
    assert!(covered.iter().all(|covered| (633..=733).contains(covered)), "{covered:?}");
}

/// The cut is chosen from the sample, and the intervals are for the true rate and efficiency of it.
#[test]
fn intervals_at_the_working_point_cover_as_often_as_they_claim() {
    let weightings: [fn(&mut ChaCha8Rng) -> f64; 3] = [
        |_| 1.0,
        |random| 0.1 + 3.0 * random.random::<f64>(),
        |random| if random.random_bool(0.1) { -1.0 } else { 1.0 },
    ];
    for weight in weightings {
        assert_covers(|random| {
            let truth: Vec<f64> = (0..1500).map(|row| f64::from(row % 3 == 0)).collect();
            let float =
                truth.iter().map(|truth| random.random::<f64>().powf(1.0 / (1.0 + 9.0 * truth)));
            let float = float.collect();
            let weights = truth.iter().map(|_| weight(random)).collect();
            let events = Scored { float, truth, weights, ..Scored::default() };
            let found = study_whole(Goal { has_fixed: false, ..goal(0.04, 10_000) }, &events);
            let cut = found.cuts[0].0.unwrap();
            let estimate = |side| found.detail.passing(0, side).estimate().unwrap();
            [(estimate(false), 1.0 - cut), (estimate(true), 1.0 - cut.powi(10))]
        });
    }
}

#[test]
fn intervals_of_bias_and_resolution_cover_as_often_as_they_claim() {
    assert_covers(|random| {
        let mut moments = PowerSums::default();
        (0..400).for_each(|_| moments.add(random.random::<f64>() + 2.0, random.random::<f64>()));
        let [mean, spread] = moments.mean_and_spread().unwrap();
        [(mean, 2.5), (spread, 12f64.sqrt().recip())]
    });
}

#[test]
fn those_intervals_cover_where_the_weights_go_with_the_values() {
    // Values of density 2x or 2(1 - x) mixed with flat ones, weighted back to flat.
    for rises in [true, false] {
        assert_covers(|random| {
            let mut moments = PowerSums::default();
            for _ in 0..1000 {
                let flat: f64 = random.random();
                let x = if random.random_bool(0.1) { flat } else { flat.sqrt() };
                moments.add(if rises { x } else { 1.0 - x }, 1.0 / (0.1 + 1.8 * x));
            }
            let [mean, spread] = moments.mean_and_spread().unwrap();
            [(mean, 0.5), (spread, 12f64.sqrt().recip())]
        });
    }
}

#[test]
fn an_interval_has_width_even_when_nothing_passes() {
    let fraction = Fraction { failed: [1.0; 99].into_iter().collect(), ..Fraction::default() };
    assert_eq!(fraction.estimate(), Some(Estimate { value: 0.0, low: 0.0, high: 0.01 }));
}

/// The figures are those of scikit-learn's `roc_auc_score` and SciPy's `ks_2samp` and `kstwobign`.
#[test]
fn single_measures_equal_the_usual_tools() {
    let scores = [0.1, 0.4, 0.4, 0.8, 0.4, 0.7, 0.1];
    let is_signal = [false, false, true, true, false, false, true];
    let weights = [1.0, 2.5, 0.5, 3.0, -0.5, 1.0, 0.25];
    assert!((auc(&scores, &is_signal, Some(&weights)).unwrap() - 0.875).abs() < 1e-15);
    assert_eq!(auc(&scores, &[true; 7], None), None);
    assert_eq!(accuracy(&[1, 2, 3], &[1, 0, 3], Some(&[1.0, 2.0, 5.0])), Some(0.75));
    assert_eq!(rms(&[3.0, 0.0], &[0.0, 1.0], Some(&[3.0, 5.0])), Some(2.0));
    let (distance, chance) =
        kolmogorov_smirnov((&scores[..4], None), (&scores[4..], None)).unwrap();
    assert!((distance - 0.25).abs() < 1e-15 && (chance - 0.9999235446634807).abs() < 1e-12);
}

#[test]
fn rates_are_read_as_people_write_them() {
    for (text, hertz) in
        [("5kHz", 5e3), ("4.35 khz", 4350.0), ("40MHz", 4e7), ("1e3", 1e3), ("2mHz", 2e-3)]
    {
        assert_eq!(text.parse(), Ok(Rate(hertz)));
    }
    for text in ["", "5k", "0Hz", "-1kHz", "nan", "inf", "5 parsecs"] {
        assert!(text.parse::<Rate>().is_err(), "{text}");
    }
    assert_eq!(Rate(4987.654).to_string(), "4.988 kHz");
}
