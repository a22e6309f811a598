//! Builds and runs generated code with real tool chains, and compares the bits.
