//! Tests `run-commands` itself, because a runner that accepts any output would hide an outdated guide.

use std::fs;
use std::process::Command;

use tempfile::tempdir;

use crate::pages::get_runner_path;

/// Returns whether the runner accepts a page with one block of `tier`, whose content is `block`.
fn is_accepted(tier: &str, block: &str) -> bool {
    let directory = tempdir().unwrap();
    let fence = format!("```console {tier}");
    fs::write(directory.path().join("page.md"), format!("{}\n{block}\n```\n", fence.trim_end())).unwrap();
    let mut command = Command::new(get_runner_path());
    command.args(["page.md", tier]).current_dir(&directory).output().unwrap().status.success()
}

#[test]
fn runner_accepts_only_the_documented_output() {
    assert!(is_accepted("", "$ echo 'a* (1)' \\\n  '[b]'\na*   (1) [b]"));
    assert!(is_accepted("", "$ seq 5\n1\n[...]\n5"));
    assert!(!is_accepted("", "$ seq 5\n1\n[...]\n4"));
    assert!(!is_accepted("", "$ echo abc\na*"));
    assert!(!is_accepted("", "$ echo 12\n13"));
    assert!(!is_accepted("", "$ echo undocumented >&2"));
}

#[test]
fn runner_with_a_tier_distinguishes_only_zero_from_other_numbers() {
    assert!(is_accepted("e2e", "$ echo count 0.25\ncount 7"));
    assert!(!is_accepted("e2e", "$ echo count 0\ncount 7"));
}

#[test]
fn runner_accepts_a_failure_only_if_the_page_shows_its_exit_status() {
    assert!(is_accepted("", "$ (exit 3)\n$ echo $?\n3"));
    assert!(!is_accepted("", "$ (exit 3)\n$ true"));
    assert!(!is_accepted("", "$ false"));
}

#[test]
fn runner_rejects_a_page_without_commands() {
    assert!(!is_accepted("", "```"));
}
