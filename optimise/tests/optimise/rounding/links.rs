use rand::RngExt;
use trigsmith_codegen::fixed::{Builder, Port, Value};
use trigsmith_codegen::quantise::{Decisions, add_decisions, add_link};
use trigsmith_model::Link;

use super::*;

/// A program whose inputs are its raw scores.
fn identity(count: usize, format: Format) -> Program {
    Builder::new(Port::numbered("x", vec![format; count]))
        .finish(Value::INPUTS, vec![format; count])
        .unwrap()
}

fn winner<T: PartialOrd>(scores: &[T]) -> usize {
    (0..scores.len()).fold(0, |best, i| if scores[i] > scores[best] { i } else { best })
}

#[test]
fn a_link_follows_the_float_one_and_never_changes_the_winner() {
    for (classes, step, link) in [
        (3, 1e-4, Link::Softmax),
        (10, 0.004, Link::Softmax),
        (200, 0.3, Link::Softmax),
        (2, 0.001, Link::Softmax),
        (3, 1e-4, Link::SIGMOID),
    ] {
        let (format, rng) = (format(22, true, step, 0.0), &mut rng(classes as u64));
        let program = add_link(identity(classes, format), &link, &[]).unwrap();
        for trial in 0..600 {
            // Close scores, spread scores, and one very large score.
            let (centre, reach) = (rng.random_range(-20_000..20_000), 1 << (trial % 20));
            let mut codes: Vec<i64> =
                (0..classes).map(|_| centre + rng.random_range(0..=reach)).collect();
            codes[trial % classes] += i64::from(trial % 7 == 0) << 19;
            let outputs = program.interpret(&codes);
            assert_eq!(winner(&outputs), winner(&codes), "{link:?} of {codes:?}");
            let mut expected: Vec<f64> = codes.iter().map(|&code| format.value(code)).collect();
            link.apply(&mut expected);
            for (code, expected) in outputs.into_iter().zip(expected) {
                assert!(
                    (program.outputs[0].format.value(code) - expected).abs() < 0.004,
                    "{link:?} of {codes:?}"
                );
            }
        }
    }
}

#[test]
fn a_sigmoid_rises_and_keeps_the_sign_of_the_score() {
    let format = format(17, true, 1.0 / 4096.0, 0.0);
    let program = add_link(identity(1, format), &Link::SIGMOID, &[]).unwrap();
    let rows = every_event(&[format]);
    let probabilities = scores(&program, &rows);
    assert!(probabilities.is_sorted());
    for (score, probability) in rows.into_iter().zip(probabilities) {
        assert_eq!(probability >= 0.5, score >= 0.0, "{score}");
        assert!((probability - 1.0 / (1.0 + (-score).exp())).abs() < 0.002, "{score}");
    }
}

#[test]
fn decisions_cut_at_or_above_and_name_the_first_winner() {
    let program = |class| {
        let decisions = Decisions { thresholds: 2, class, argmax: true };
        add_decisions(identity(3, format(4, true, 0.5, 0.0)), decisions).unwrap()
    };
    assert_eq!(program(None).interpret(&[-3, 5, 5, 5, 6]), [-3, 5, 5, 1, 0, 1]);
    assert_eq!(program(Some(0)).interpret(&[-3, 5, 7, -3, -2]), [-3, 5, 7, 1, 0, 2]);
    assert_eq!(program(None).interpret(&[7, 7, 7, 8, -8]), [7, 7, 7, 0, 1, 0]);
    assert_eq!(program(None).scoring().interpret(&[1, 2, 3, 0, 0]), [1, 2, 3]);
}
