//! Generated code in real tool chains.

mod hardware;
mod mcu;
