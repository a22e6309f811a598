//! Integer kernels over constant tables.
//!
//! A model is a [`Schedule`]: a list of [`Step`]s that read and write one scratch [`Memory`]. A
//! schedule works on one event, or on a block of events side by side in *lanes*: element `e` of
//! lane `l` is then word `e * lanes + l` of its value.
//!
//! Nothing here allocates, and only the encoders use floats or can panic. A step whose tables do
//! not fit its memory gives `None`, which no planned step does.

mod dense;
mod elementwise;
mod encode;
mod isa;
mod keys;
mod memory;
mod number;
mod portable;
mod reshape;
mod schedule;
mod scratch;
mod slices;
mod sweep;
mod walk;
mod wide;
#[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
mod x86;

pub use self::dense::{Dense, FILTERS};
pub use self::elementwise::{Binary, Constant, Lookup, Operator, Replace, Requantise, Wrap};
pub use self::encode::{Encoder, NarrowEncoder};
pub use self::isa::{BYTES, INTS, Isa, Job, Level};
pub use self::keys::{Keys, MAX_RANK, SIGN};
pub use self::memory::{
    Aligned, Line, Memory, Plain, Region, Static, Store, cast, cast_mut, table,
};
pub use self::number::{Code, Word};
pub use self::reshape::{Argmax, Gather, Pool};
pub use self::schedule::{Frame, Schedule, Step, in_blocks, predict, predict_one};
#[cfg(target_has_atomic = "8")]
pub use self::scratch::Shelf;
pub use self::scratch::Stack;
pub use self::sweep::{BlockSweep, EventSweep, GROUP, SWEEP_LANES};
pub use self::walk::{WALKERS, Walk};
pub use self::wide::WideDense;
