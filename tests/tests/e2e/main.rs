//! End-to-end tests, one module per topic.

mod benchmark_models;
mod compile;
mod event_files;
mod stumps;
mod integration;
mod usage;
mod verify;
