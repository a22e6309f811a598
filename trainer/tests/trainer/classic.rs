//! Discriminant analysis and nearest neighbours.

use trigsmith_data::Silent;
use trigsmith_trainer::knn::{self, Distance};
use trigsmith_trainer::qda;

use crate::toys::*;

#[test]
fn fisher_s_discriminant_is_the_log_likelihood_ratio() {
    // Means of 0 and 4, and a variance of 1 in each class.
    let sample = labelled(vec![-1.0, 1.0, 3.0, 5.0], vec![0, 0, 1, 1], Some(&[1.0, 1.0, 3.0, 3.0]));
    let model = qda::fit(&sample, &qda::Options { shared: true, ..Default::default() }, &Silent);
    assert_close(&model.unwrap().scores(&[2.0, 3.0]), &[3f64.ln(), 4.0 + 3f64.ln()], 1e-6);
}

#[test]
fn qda_gives_each_of_three_classes_its_density() {
    // Means of 0, 0 and 10, and deviations of 1, 2 and 1.
    let sample = labelled(vec![-1.0, 1.0, -2.0, 2.0, 9.0, 11.0], vec![0, 0, 1, 1, 2, 2], None);
    let model = qda::fit(&sample, &Default::default(), &Silent).unwrap();
    assert_close(&model.predict(&[0.0, 10.0]), &[2.0 / 3.0, 1.0 / 3.0, 0.0, 0.0, 0.0, 1.0], 1e-5);
}

#[test]
fn a_singular_covariance_names_its_columns() {
    let labels: Vec<u32> = (0..200).map(|event| event % 2).collect();
    let with_last = |last: fn(&[f32], u32) -> f32| {
        let mut features = uniform(800, 1);
        features.chunks_mut(4).zip(&labels).for_each(|(row, &label)| row[3] = last(row, label));
        labelled(features, labels.clone(), None)
    };
    let sum = with_last(|row, _| row[0] - 3.0 * row[2]);
    let flat_signal = with_last(|row, label| if label == 1 { 0.25 } else { row[3] });
    for (sample, cause) in [
        (&sum, r#"class "0" is singular: columns "x0", "x2", "x3" are linearly dependent"#),
        (&flat_signal, r#"class "1" is singular: column "x3" is constant"#),
    ] {
        let error = qda::fit(sample, &Default::default(), &Silent).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
        let options = qda::Options { regularisation: 0.1, shared: false };
        qda::fit(sample, &options, &Silent).unwrap().check().unwrap();
    }
    let model = qda::fit(&with_last(|_, _| 0.1), &Default::default(), &Silent).unwrap();
    assert_eq!(model.scores(&[0.5, 0.5, 0.5, 0.1]), model.scores(&[0.5, 0.5, 0.5, 99.0]));
}

#[test]
fn each_distance_has_its_own_nearest_neighbour() {
    let features = vec![13.0, 1.0, 12.0, 3.0, 11.9, 3.2, 100.0, 10.0, 10.1, 4.1];
    let sample = measured(features, vec![0.0, 1.0, 2.0, 3.0, 4.0], None);
    let nearest = |distance| {
        let options = knn::Options { neighbours: 1, distance, scaled: false, by_distance: false };
        knn::fit(&sample, &options, &Silent).unwrap().predict(&[10.0, 1.0])[0]
    };
    let distances =
        [Distance::Minkowski(1.0), Distance::Minkowski(2.0), Distance::Canberra, Distance::Cosine];
    assert_eq!(distances.map(nearest), [0.0, 1.0, 0.0, 3.0]);
}

#[test]
fn neighbours_count_by_weight_and_distance() {
    let weights = [1.0, 2.0, 0.0, 1.0];
    let sample = measured(vec![0.1, 4.1, 1.0, 50.0], vec![10.0, 20.0, 99.0, 99.0], Some(&weights));
    let predict = |by_distance| {
        let options = knn::Options { neighbours: 2, by_distance, ..Default::default() };
        knn::fit(&sample, &options, &Silent).unwrap().predict(&[1.1, 0.1])
    };
    assert_close(&predict(false), &[50.0 / 3.0; 2], 1e-5);
    assert_close(&predict(true), &[(10.0 + 40.0 / 3.0) / (1.0 + 2.0 / 3.0), 10.0], 1e-5);
}
