//! End-to-end tests, one module per topic.

mod benchmark_models;
mod compile;
mod event_files;
mod integration;
mod report;
mod report_page;
mod stumps;
mod mcu;
mod usage;
mod verify;
