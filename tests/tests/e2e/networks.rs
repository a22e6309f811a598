//! Training linear models and networks.

use std::fmt::Write;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use trigsmith_data::stats;
use trigsmith_model::Model;
use trigsmith_tests::{Desk, Run, shared};

/// A table with a header, and `rows` rows that `row` makes from uniform numbers in -1..1.
pub fn table(
    header: &str,
    rows: usize,
    row: impl Fn(&mut dyn FnMut() -> f64) -> Vec<f64>,
) -> String {
    let mut random = ChaCha8Rng::seed_from_u64(rows as u64);
    (0..rows).fold(format!("{header}\n"), |mut text, _| {
        let cells: Vec<String> =
            row(&mut || random.random_range(-1.0..1.0)).iter().map(f64::to_string).collect();
        writeln!(text, "{}", cells.join(",")).unwrap();
        text
    })
}

/// Signal inside a circle, on features of very different sizes.
pub fn ring(rows: usize) -> String {
    table("a,b,y", rows, |draw| {
        let (a, b) = (draw(), draw());
        vec![1e4 + 300.0 * a, b / 100.0, f64::from(a * a + b * b < 0.6)]
    })
}

/// Trains, and reads the model back.
pub fn train(desk: &Desk, line: &str) -> Model {
    desk.ok(&format!("train {line} --hold-out 0 -o m.json"));
    Model::from_json(desk.read("m.json").as_bytes()).unwrap().into_model()
}

/// The AUC, or with several classes the accuracy, on a table whose last column is the label.
pub fn figure(model: &Model, table: &str) -> f64 {
    let mut rows = Run { code: 0, out: table.into(), err: String::new() }.rows();
    let labels: Vec<usize> = rows.iter_mut().map(|row| row.pop().unwrap() as usize).collect();
    let scores = model.scores(&rows.concat());
    if model.outputs() == 1 {
        return stats::auc(&scores, &labels.iter().map(|&l| l == 1).collect::<Vec<_>>(), None)
            .unwrap();
    }
    let winner =
        |event: &[f64]| (0..event.len()).max_by(|&a, &b| event[a].total_cmp(&event[b])).unwrap();
    stats::accuracy(&scores.chunks(model.outputs()).map(winner).collect::<Vec<_>>(), &labels, None)
        .unwrap()
}

#[test]
fn linear_finds_the_exact_plane_through_correlated_features() {
    let desk = Desk::default();
    desk.write(
        "d.csv",
        table("a,b,constant,y", 300, |draw| {
            let a = draw();
            let b = 1000.0 * (a + 0.05 * draw());
            vec![a, b, 7.0, 3.0 * a - 0.002 * b + 50.0]
        }),
    );
    let model = train(&desk, "linear --data d.csv --label y --task regression");
    let scores = model.scores(&[0.0, 0.0, 7.0, 1.0, 0.0, 7.0, 0.0, 1000.0, 7.0]);
    for (score, expected) in scores.iter().zip([50.0, 53.0, 48.0]) {
        assert!((score - expected).abs() < 2e-3, "{scores:?}");
    }
}

#[test]
fn weights_count_as_events_and_negative_ones_cancel_them() {
    let desk = Desk::default();
    desk.write("d.csv", "x,w,y\n0,1,0\n0,4,1\n0,-1,1\n1,3,0\n1,1,1\n9,0,1\n");
    let model = train(&desk, "logistic --data d.csv --label y --weight w --weight-decay 0");
    let predicted = model.predict(&[0.0, 1.0]);
    assert!(
        (predicted[0] - 0.75).abs() < 1e-3 && (predicted[1] - 0.25).abs() < 1e-3,
        "{predicted:?}"
    );
}

#[test]
fn each_activation_loss_and_optimizer_learns_a_ring_from_raw_features() {
    let desk = Desk::default();
    desk.write("d.csv", ring(1000));
    for options in [
        "",
        "--activation tanh",
        "--optimizer sgd",
        "--loss quadratic",
        "--output-function identity",
        "--optimizer lbfgs",
    ] {
        let model =
            train(&desk, &format!("mlp --data d.csv --label y --hidden 8 --epochs 60 {options}"));
        assert!(figure(&model, &ring(500)) > 0.99, "{options}");
    }
}

#[test]
fn a_missing_value_counts_as_the_mean() {
    let desk = Desk::default();
    desk.write("d.csv", "x,y\n1,2\n,4\n3,6\n-999,4\n");
    let model = train(&desk, "linear --data d.csv --label y --task regression --missing -999");
    assert!(model.accepts_missing);
    assert!((model.scores(&[f64::NAN])[0] - 4.0).abs() < 1e-3);
}

#[test]
fn one_seed_gives_one_file_on_any_number_of_threads() {
    let desk = Desk::default();
    desk.write("d.csv", ring(600));
    let file = |threads: &str, seed: u32| {
        let line = format!(
            "train mlp --data d.csv --label y --hidden 200,200 --batch-size 256 --epochs 3 --seed {seed} -o m.json"
        );
        assert_eq!(Run::of(desk.command(&line).env("RAYON_NUM_THREADS", threads)).code, 0);
        desk.read("m.json")
    };
    assert!(file("1", 5) == file("3", 5));
    assert!(file("1", 5) != file("1", 6));
}

#[test]
fn a_cnn_maps_a_signal_to_its_differences() {
    let desk = Desk::default();
    desk.write(
        "d.csv",
        table("x0,x1,x2,x3,x4,d0,d1,d2,d3,d4", 500, |draw| {
            let x = [draw(), draw(), draw(), draw(), draw(), 0.0];
            x[..5].iter().copied().chain(x.windows(2).map(|pair| pair[1] - pair[0])).collect()
        }),
    );
    let model = train(&desk, "cnn --data d.csv --targets d* --filters 6 --epochs 40");
    let scores = model.scores(&[0.0, 0.0, 0.8, 0.0, 0.0]);
    for (score, expected) in scores.iter().zip([0.0, 0.8, -0.8, 0.0, 0.0]) {
        assert!((score - expected).abs() < 0.08, "{scores:?}");
    }
}

#[test]
fn bad_settings_are_refused_and_leave_no_file() {
    let desk = Desk::default();
    desk.write("d.csv", ring(200));
    let cases = [
        ("mlp --label y --optimizer sgd --learning-rate 1e6", "diverged"),
        ("mlp --label y --learning-rate 1e6", "diverged"),
        ("mlp --label y --hidden 8,0", "--hidden"),
        ("mlp --label y --hidden 100000,100000", "limit"),
        ("mlp --label y --output-function softmax", "softmax"),
        ("linear --label y --loss cross-entropy", "needs probabilities"),
        ("logistic --label y --task regression", "classifier"),
        ("cnn --label y --image 3x3", "2 features"),
        ("cnn --label y --image 3", "ROWSxCOLUMNS"),
        ("cnn --targets z*", "z*"),
        ("cnn --label y --targets a", "--label"),
    ];
    for (line, cause) in cases {
        desk.refused(&format!("train {line} --data d.csv -o m.json"), &[cause]);
        assert!(!desk.path("m.json").exists());
    }
}

/// The least figures are scikit-learn's less 0.002, and 97% for the digits.
#[test]
fn the_public_data_sets_are_learned_as_well_as_by_other_tools() {
    let Some(folder) = shared("data") else { return };
    let desk = Desk::default();
    for (kind, set, least) in
        [("logistic", "magic", 0.8445), ("mlp", "magic", 0.926), ("cnn", "digits", 0.97)]
    {
        desk.copy(folder.join(format!("{set}_train.csv")), "d.csv");
        let model = train(&desk, &format!("{kind} --data d.csv --label target"));
        let test = std::fs::read_to_string(folder.join(format!("{set}_test.csv"))).unwrap();
        assert!(figure(&model, &test) >= least, "{kind} on {set}: {}", figure(&model, &test));
    }
}
