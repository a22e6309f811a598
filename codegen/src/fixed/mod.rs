//! The fixed model: whole operations on vectors of integers.
//!
//! [`Program::interpret`] defines the answer, and every back end gives the same bits. A
//! [`Program`] can only be made through the checker, which proves a [`Range`] for every element.

mod builder;
mod check;
mod codes;
mod coverage;
mod edges;
mod interpret;
mod normal_form;
mod ops;
mod primitive;
pub mod random;
mod range;

use serde::{Deserialize, Serialize};
use trigsmith_model::json::Stored;
pub use trigsmith_model::{
    Child, Forest, Format, Growth, Pooling, Rounding, Split, Test, Tree, Value, Window, repeating,
    shortest_repeat,
};

pub use self::builder::Builder;
pub(crate) use self::codes::Codes;
pub use self::coverage::Coverage;
pub(crate) use self::normal_form::{Domain, normal_form};
pub use self::ops::{Op, Replacement, Rescale, Table, Width};
pub use self::primitive::Primitive;
pub use self::range::Range;
use crate::{Error, Result};

const FILE: Stored = Stored { name: "trigsmith-fixed", newest: 2 };

/// One input or output of the core.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Port {
    /// The user's name for it: any text at all.
    pub name: String,
    /// What its codes mean.
    pub format: Format,
}

impl Port {
    /// Ports named `prefix` and a number from 0.
    pub fn numbered(prefix: &str, formats: impl IntoIterator<Item = Format>) -> Vec<Port> {
        let port = |(index, format)| Port { name: format!("{prefix}{index}"), format };
        formats.into_iter().enumerate().map(port).collect()
    }
}

/// A fixed model before it is checked.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Graph {
    /// The inputs, in order.
    pub inputs: Vec<Port>,
    /// A number that encodes as NaN does, such as -999.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub missing_marker: Option<f64>,
    /// The outputs, in order.
    pub outputs: Vec<Port>,
    /// The operations. The first is [`Op::Inputs`], and the last gives the outputs.
    pub ops: Vec<Op>,
    /// The value that holds the raw scores: the last, unless a link or decisions follow.
    pub scores: Value,
    /// What the codes of the raw scores mean.
    pub score_formats: Vec<Format>,
    /// The limits that are no part of the float model. An event that is cut off at one of them
    /// has saturated.
    pub headroom: Vec<Headroom>,
}

/// The limits of one [`Op::Requantise`] that the float model does not have.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
#[expect(missing_docs, reason = "each variant's text explains its fields")]
pub enum Headroom {
    /// Every limit but 0, which is taken for a ReLU's. This is all that version 1 could say.
    NotZero(Value),
    /// For each element, whether its lower and its upper limit count; `sides` repeats.
    Sides { value: Value, sides: Vec<[bool; 2]> },
}

impl Headroom {
    /// The requantisation.
    pub fn value(&self) -> Value {
        let (Headroom::NotZero(value) | Headroom::Sides { value, .. }) = self;
        *value
    }

    /// The same limits, after the requantisation has moved to `value`.
    pub(crate) fn moved(&self, value: Value) -> Self {
        match self {
            Headroom::NotZero(_) => Headroom::NotZero(value),
            Headroom::Sides { sides, .. } => Headroom::Sides { value, sides: sides.clone() },
        }
    }
}

impl Graph {
    /// Appends an operation, which becomes the output.
    pub fn push(&mut self, op: Op) -> Value {
        self.ops.push(op);
        Value(self.ops.len() - 1)
    }
}

/// A checked fixed model. It reads as its [`Graph`].
#[derive(Clone, Debug, PartialEq)]
pub struct Program {
    graph: Graph,
    ranges: Vec<Vec<Range>>,
}

impl Program {
    /// Checks a graph, and proves that nothing in it overflows for any input.
    pub fn new(graph: Graph) -> Result<Self> {
        let ranges = check::ranges(&graph).map_err(Error::invalid)?;
        Ok(Program { graph, ranges })
    }

    /// The proven range of each element of a value, whatever the inputs are.
    pub fn ranges(&self, value: Value) -> &[Range] {
        &self.ranges[value.0]
    }

    /// The value that holds the outputs.
    pub fn output(&self) -> Value {
        Value(self.ops.len() - 1)
    }

    /// The same program, ending at the raw scores.
    pub fn scoring(&self) -> Program {
        let (scores, formats) = (self.scores, self.score_formats.clone());
        let program = Builder::resume(self.clone()).finish(scores, formats);
        program.expect("the checker has seen that the formats hold the scores")
    }

    /// Whether `f32` can give every input each of its codes. If not, features are taken as `f64`.
    pub fn takes_f32(&self) -> bool {
        self.inputs.iter().all(|port| port.format.resolves_in_f32())
    }

    /// The numbers that stand for a missing value: the marker, and what an `f32` makes of it.
    pub fn missing_markers(&self) -> Vec<f64> {
        let rounded = self.missing_marker.map(|marker| marker as f32).filter(|x| x.is_normal());
        let rounded = rounded.map(f64::from).filter(|&x| Some(x) != self.missing_marker);
        self.missing_marker.into_iter().chain(rounded).collect()
    }

    /// The graph, to change and check again.
    pub fn into_graph(self) -> Graph {
        self.graph
    }

    /// The text form, as stored in `fixed.ir`.
    pub fn to_text(&self) -> Vec<u8> {
        let has_sides = self.headroom.iter().any(|clamp| matches!(clamp, Headroom::Sides { .. }));
        let has_single = self.inputs.iter().any(|port| port.format.single_precision);
        let wraps = self.ops.iter().any(|op| matches!(op, Op::Wrap { .. }));
        FILE.write(if has_sides || has_single || wraps { 2 } else { 1 }, &self.graph)
    }

    /// Reads and checks the text form.
    pub fn from_text(text: &[u8]) -> Result<Self> {
        Program::new(FILE.read(text).map_err(Error::invalid)?)
    }
}

impl std::ops::Deref for Program {
    type Target = Graph;

    fn deref(&self) -> &Graph {
        &self.graph
    }
}
