//! The float model: a small graph over vectors of real numbers, its evaluation and its file.

mod ap_fixed;
mod check;
mod eval;
mod file;
mod forest;
mod format;
mod function;
mod gradient;
mod graph;
pub mod json;
mod link;
mod neighbours;
mod pinned;
pub mod product;
mod window;

pub use ap_fixed::Overflow;
pub use check::{CheckedModel, MAX_TREE_DEPTH, MAX_WIDTH};
pub use eval::Evaluator;
pub use forest::{Child, Forest, Growth, Split, Test, Tree};
pub use format::{Format, Rounding};
pub use function::Function;
pub use graph::{Input, Lookup, Model, Op, Pooling, Task, Value, repeating, shortest_repeat};
pub use link::{Head, Link};
pub use neighbours::{Distance, Neighbours};
pub use pinned::Firmware;
pub use trigsmith_common::{Error, Result};
pub use window::Window;
