//! End-to-end tests, one module per topic.

mod usage;
