//! Tests of `gc-exporter report`, which run the real binary. Each module covers one format or feature.

#![cfg(test)]

#[path = "../support/mod.rs"]
mod support;

mod arguments;
mod baseline;
mod bundles;
mod callers;
mod compressed;
mod diagnosis;
mod diagnosis_cases;
mod escaping;
mod exports;
mod fail_if;
mod findings;
mod harness;
mod html;
mod import_harness;
mod inputs;
mod json;
mod live_set_growth;
mod openmetrics;
mod other_jvms;
mod recommendations;
mod repaired_text;
mod shared_streams;
mod text;
mod window;
