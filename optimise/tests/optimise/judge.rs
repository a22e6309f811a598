//! Each rule catches the damage that it is for, with the right figure.

use trigsmith_codegen::quantise::InputRange;
use trigsmith_model::{Model, Op, Task, Value};
use trigsmith_optimise::judge::{Margin, Measurement, Promise, Rule, Verdict};
use trigsmith_optimise::sample::Probes;

use crate::toys::{model, normal, rows};

fn identity(task: Task, width: usize) -> Model {
    model(task, width, [Op::Affine { input: Value::INPUTS, scale: vec![1.0], shift: vec![0.0] }])
}

fn verdict(promise: &Promise, float: &[f64], fixed: &[f64], weights: Option<&[f64]>) -> Verdict {
    let mut measurement = Measurement::new(promise);
    measurement.add([float, fixed], None, weights);
    measurement.finish(None)
}

fn promise(outputs: usize) -> Promise {
    Promise::new(&identity(Task::Regression, outputs), vec![None; outputs])
}

fn broken(verdict: &Verdict) -> Vec<(Rule, bool)> {
    verdict.failures(0.01, Margin::NONE).iter().map(|f| (f.rule, f.weighted)).collect()
}

/// Even from 0 to 1, in no order.
fn uniform(count: usize) -> Vec<f64> {
    (0..count).map(|i| (i * 7919 % count) as f64 / count as f64).collect()
}

#[test]
fn a_constant_shift_counts_as_error() {
    let rules = verdict(&promise(1), &[-2.0, 2.0], &[-1.0, 3.0], None).rules();
    assert_eq!([rules.overall, rules.tails, rules.each_output], [Some(0.5); 3]);
}

#[test]
fn scores_that_do_not_vary_give_no_figure() {
    assert_eq!(verdict(&promise(1), &[1.0, 1.0], &[1.0, 2.0], None).figures, []);
    assert_eq!(verdict(&promise(1), &[], &[], None).figures, []);
}

#[test]
fn an_error_in_one_tail_is_seen_at_any_number_of_rows() {
    for count in [2000, 800_000] {
        let scores = uniform(count);
        let damaged: Vec<f64> = scores.iter().map(|&s| s - 0.02 * f64::from(s >= 0.99)).collect();
        let verdict = verdict(&promise(1), &scores, &damaged, None);
        let tail = verdict.rules().tails.unwrap() / 12f64.sqrt();
        assert!((tail - 0.02).abs() < 2e-4, "{verdict:?}");
        assert_eq!(broken(&verdict), [(Rule::Tails, false)]);
    }
}

#[test]
fn a_small_output_has_its_own_spread_unless_classes_compete_or_the_folder_is_old() {
    let float: Vec<f64> = uniform(1000).iter().flat_map(|&s| [1e4 * s, s]).collect();
    let fixed: Vec<f64> = float.chunks(2).flat_map(|pair| [pair[0], 0.5]).collect();
    let own = verdict(&promise(2), &float, &fixed, None).rules().each_output.unwrap();
    assert!((own - 1.0).abs() < 1e-3, "{own}");
    let classes = Promise::new(&identity(Task::Multiclass, 2), vec![None; 2]);
    for lenient in [classes, promise(2).of_first_release()] {
        assert_eq!(broken(&verdict(&lenient, &float, &fixed, None)), []);
    }
}

#[test]
fn a_few_huge_scores_do_not_loosen_the_bulk() {
    let float = [uniform(2000), vec![1e6; 3]].concat();
    let fixed: Vec<f64> = float.iter().map(|score| score.round()).collect();
    assert_eq!(broken(&verdict(&promise(1), &float, &fixed, None)), [(Rule::Bulk, false)]);
}

#[test]
fn rows_count_by_the_magnitude_of_their_weights() {
    let float = uniform(4000);
    let fixed: Vec<f64> = float.iter().map(|score| score + 0.001).collect();
    let weights: Vec<f64> = float.iter().map(|&s| if s < 0.1 { -1e6 } else { 1.0 }).collect();
    let verdict = verdict(&promise(1), &float, &fixed, Some(&weights));
    assert!((verdict.rules().weights.unwrap() - 0.01 * 12f64.sqrt()).abs() < 1e-3, "{verdict:?}");
    assert!(broken(&verdict).iter().all(|(_, weighted)| *weighted));
}

#[test]
fn saturation_is_error_unless_it_is_declared() {
    let float = uniform(1000);
    let fixed: Vec<f64> = float.iter().map(|score| score.min(0.8)).collect();
    let declared = Promise::new(&identity(Task::Regression, 1), vec![Some([0.0, 0.8])]);
    assert_eq!(verdict(&declared, &float, &fixed, None).tolerance_needed(Margin::NONE), 0.0);
    assert!(verdict(&promise(1), &float, &fixed, None).rules().overall > Some(0.1));
}

#[test]
fn probes_find_a_clamp_a_bias_and_a_nan_that_no_row_shows() {
    let (model, float) = (identity(Task::Regression, 1), rows(0, 2000, |rng| [normal(rng)]));
    let range = InputRange { limits: [-40.0, 40.0], followed: [-40.0, 40.0] };
    let probes = Probes::draw(&model, &float, &[range], &[None], &[false], [1, 0]);
    let broken_by = |damage: fn(f64) -> f64| {
        let promise = promise(1);
        let mut measurement = Measurement::new(&promise);
        measurement.add([&float, &float], None, None);
        let fixed: Vec<f64> = probes.rows.iter().map(|&x| damage(x)).collect();
        broken(&measurement.finish(Some((&probes, &fixed))))
    };
    assert_eq!(broken_by(|x| x), []);
    assert_eq!(broken_by(|x| x.max(-6.0)), [(Rule::Probes, false)]);
    assert_eq!(broken_by(|x| if x > 6.0 { 0.98 * x } else { x }), [(Rule::ProbeBias, false)]);
    assert!(!broken_by(|x| if x > 6.0 { f64::NAN } else { x }).is_empty());
}
