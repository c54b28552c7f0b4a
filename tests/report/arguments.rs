//! Invalid arguments, and the exit status.

use std::process::Stdio;

use crate::harness::{assert_contains_all, build_report_command, get_fixture_path, run_failing_report};

#[test]
fn invalid_arguments_exit_with_status_2_and_name_the_values() {
    let cases: [(&[&str], &[&str]); 4] = [
        (&["--since", "yesterday-ish"], &["--since", "yesterday-ish", "expected a date and time"]),
        (&["--since", "9s", "--until", "1s"], &["--since (uptime 9.000 s)", "--until (uptime 1.000 s)"]),
        (&["--cycles", "--format", "prometheus"], &["--cycles", "--format text, json or html"]),
        (&["--step", "1ms"], &["--step", "at least 10ms"]),
    ];
    for (arguments, expected_substrings) in cases {
        let stderr = run_failing_report(get_fixture_path("jdk21-g1-pressure"), arguments, 2);
        assert_contains_all(&stderr, expected_substrings);
    }
}

#[test]
fn report_exits_with_status_0_on_broken_pipe() {
    for format in ["text", "json", "html", "openmetrics"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = build_report_command(get_fixture_path("jdk8-cms-pressure"), &["--format", format]);
        let output = command.stdout(writer).stderr(Stdio::piped()).output().unwrap();
        assert!(output.status.success(), "{format}: {output:?}");
        assert!(output.stderr.is_empty(), "{format}: {output:?}");
    }
}
