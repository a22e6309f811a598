//! Tiny XGBoost models, whose right answers can be read off.

use serde_json::json;

/// The sum of one stump per `(feature, threshold, below, at or above)`, on "jet pt" and "eta".
/// A missing value goes below.
pub fn xgboost(stumps: &[(usize, f64, f64, f64)]) -> String {
    let tree = |(id, &(feature, threshold, below, above)): (usize, &(usize, f64, f64, f64))| {
        json!({
            "id": id,
            "tree_param": { "num_nodes": "3", "num_feature": "2", "size_leaf_vector": "1" },
            "left_children": [1, -1, -1],
            "right_children": [2, -1, -1],
            "split_indices": [feature, 0, 0],
            "split_conditions": [threshold, below, above],
            "base_weights": [0.0, below, above],
            "split_type": [0, 0, 0],
            "default_left": [1, 0, 0],
        })
    };
    let trees: Vec<_> = stumps.iter().enumerate().map(tree).collect();
    let counts = json!({ "num_trees": trees.len().to_string() });
    let booster =
        json!({ "gbtree_model_param": counts, "tree_info": vec![0; trees.len()], "trees": trees });
    let learner = json!({
        "attributes": {},
        "feature_names": ["jet pt", "eta"],
        "gradient_booster": { "name": "gbtree", "model": booster },
        "learner_model_param": { "base_score": "5E-1", "num_class": "0", "num_feature": "2" },
        "objective": { "name": "binary:logistic" },
    });
    json!({ "learner": learner, "version": [2, 1, 4] }).to_string()
}

/// A model with scores of -1.25, -0.75, 0.75 and 1.25.
pub fn two_cuts() -> String {
    xgboost(&[(0, 30.0, -1.0, 1.0), (1, 0.3, -0.25, 0.25)])
}

/// Events for it, and their raw scores.
pub const EVENTS: &str = "jet pt,eta\n10,0\n29.5,0.3\n30,0.25\n1e9,2\n-1e9,-2\n";
pub const SCORES: [f64; 5] = [-1.25, -0.75, 0.75, 1.25, -1.25];
