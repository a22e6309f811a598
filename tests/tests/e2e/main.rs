//! End-to-end tests, one module per topic.

mod event_files;
mod usage;
