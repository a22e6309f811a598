//! Tests of the judge and the searches, through their public interfaces.

mod judge;
mod rare_events;
mod rounding;
mod toys;
