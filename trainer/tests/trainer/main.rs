//! The training methods, one module per topic.

mod classic;
mod gaussian;
mod toys;
mod trees;
