//! The parts of XGBoost's document that decide a prediction. Parameters are all strings.

use std::collections::HashMap;

use serde::Deserialize;

pub type Parameters = HashMap<String, String>;

#[derive(Deserialize)]
pub struct Document {
    pub learner: Learner,
    pub version: Vec<u32>,
}

#[derive(Deserialize)]
pub struct Learner {
    #[serde(default)]
    pub attributes: Parameters,
    #[serde(default)]
    pub feature_names: Vec<String>,
    pub gradient_booster: Booster,
    pub learner_model_param: Parameters,
    pub objective: Objective,
}

#[derive(Deserialize)]
pub struct Objective {
    pub name: String,
}

#[derive(Deserialize)]
pub struct Booster {
    pub name: String,
    #[serde(default)]
    pub model: Ensemble,
    /// Where `dart` keeps its trees.
    pub gbtree: Option<Box<Booster>>,
    pub weight_drop: Option<Vec<f32>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Ensemble {
    pub gbtree_model_param: Parameters,
    pub trees: Vec<Arrays>,
    pub tree_info: Vec<usize>,
    pub iteration_indptr: Vec<usize>,
    pub weight_drop: Option<Vec<f32>>,
    pub cats: Categories,
    /// The coefficients of `gblinear`.
    pub weights: Vec<f32>,
}

#[derive(Default, Deserialize)]
pub struct Categories {
    /// An entry for each feature, if the model was trained on a data frame with categories.
    pub enc: Vec<Encoding>,
}

#[derive(Deserialize)]
pub struct Encoding {
    /// Where each text starts in `values`, which are then bytes.
    #[serde(default)]
    pub offsets: Vec<usize>,
    pub values: Vec<f64>,
    /// The tag of the numbers' type.
    #[serde(default, rename = "type")]
    pub kind: u8,
}

/// One tree. `None` stands for NaN.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Arrays {
    pub tree_param: Parameters,
    pub left_children: Vec<i64>,
    pub right_children: Vec<i64>,
    pub split_indices: Vec<usize>,
    pub split_conditions: Vec<Option<f64>>,
    pub split_type: Vec<u8>,
    pub default_left: Vec<Flag>,
    pub base_weights: Vec<Option<f64>>,
    pub leaf_weights: Option<Vec<Option<f64>>>,
    pub categories: Vec<usize>,
    pub categories_nodes: Vec<i64>,
    pub categories_segments: Vec<usize>,
    pub categories_sizes: Vec<usize>,
}

/// Old releases write booleans, and newer ones numbers.
#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a boolean, 0 or 1")]
pub enum Flag {
    Boolean(bool),
    Number(u8),
}

impl Flag {
    pub fn is_set(&self) -> bool {
        matches!(self, Flag::Boolean(true) | Flag::Number(1..))
    }
}
