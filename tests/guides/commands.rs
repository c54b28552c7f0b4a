//! Runs the commands that need only the binary. `tests/e2e_guides.rs` runs those that need a JVM.

use std::fs;
use std::path::Path;

use tempfile::tempdir;

use crate::pages::{ROOT, create_reader_command, find_pages, get_runner_path};
use crate::support::read_stdout;

/// Each guide, and the opening lines of its blocks that a test runs.
const FENCES_BY_GUIDE: [(&str, &[&str]); 6] = [
    ("grafana.md", &["```console e2e"]),
    ("host.md", &["```console e2e", "```console systemd"]),
    ("incident.md", &["```console"]),
    ("load-test.md", &["```console"]),
    ("spark-on-kubernetes.md", &["```console cluster"]),
    ("system-gc.md", &["```console e2e"]),
];

/// Runs the blocks without a tier in the page at `relative_path`.
fn assert_commands_pass(relative_path: &str) {
    let directory = tempdir().unwrap();
    let page = Path::new(ROOT).join(relative_path);
    read_stdout(create_reader_command(get_runner_path(), directory.path()).arg(page));
}

#[test]
fn incident_guide_commands_print_the_documented_output() {
    assert_commands_pass("docs/guides/incident.md");
}

#[test]
fn load_test_guide_commands_print_the_documented_output() {
    assert_commands_pass("docs/guides/load-test.md");
}

#[test]
fn each_console_block_of_a_guide_has_a_tier_that_runs_it() {
    for page in find_pages(&Path::new(ROOT).join("docs/guides")) {
        let (name, expected_fences) = FENCES_BY_GUIDE
            .into_iter()
            .find(|(name, _)| page.ends_with(name))
            .unwrap_or_else(|| panic!("add a test for {}, and list it in FENCES_BY_GUIDE", page.display()));
        let text = fs::read_to_string(&page).unwrap();
        for fence in text.lines().filter(|line| line.contains("```console")) {
            assert!(expected_fences.contains(&fence), "{name} has {fence:?}, expected {expected_fences:?}");
        }
    }
}
