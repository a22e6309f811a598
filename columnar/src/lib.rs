//! What the readers of event files share. A binary format gives a [`Columnar`] table, whose
//! [`Store`] opens a [`Source`] for each column that is asked for.

mod column;
mod labels;
pub mod limits;
pub mod scalar;
pub mod span;
mod store;

pub use column::{Column, Shape};
pub use labels::{Classes, Labels};
pub use store::{
    BLOCK_VALUES, Cells, Columnar, Group, Request, Source, Store, damaged, list_length,
};
