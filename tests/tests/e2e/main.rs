//! End-to-end tests, one module per topic.

mod benchmark_models;
mod budget;
mod compile;
mod demo;
mod event_files;
mod folders;
mod hardware;
mod integration;
mod library;
mod manual;
mod mcu;
mod names;
mod network_tolerance;
mod networks;
mod ports;
mod promise;
mod report;
mod report_page;
mod stored;
mod stumps;
mod tolerance;
mod trained_firmware;
mod training;
mod usage;
mod verify;
mod wild;
