//! Tests of mistyped subcommands, and of control characters in arguments, file names and keys.

#![cfg(test)]

mod support;

use std::fs;
use std::io::Write;
use std::path::Path;

use flate2::write::GzEncoder;
use gc_exporter::escape::is_unprintable;
use support::{Daemon, append_bytes, format_pauses, send_get_request};
use tempfile::tempdir;

/// A name that would clear a terminal, forge a line and reverse the text after it.
const UNPRINTABLE_NAME: &str = "a\x1b[2J\nFORGED\r\x7f\u{9b}\u{202e}";

/// Runs the binary in `directory`, asserts its exit status, and returns its stdout followed by its stderr.
#[track_caller]
fn run_exporter(directory: &Path, arguments: &[&str], expected_status: i32) -> String {
    let output = Daemon::create_command(directory).args(arguments).output().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert_eq!(output.status.code(), Some(expected_status), "{arguments:?}: {text}");
    text
}

/// Asserts that `text` has [`UNPRINTABLE_NAME`], and only in an escaped form.
#[track_caller]
fn assert_name_is_escaped(text: &str) {
    assert!(text.contains("FORGED"), "{text}");
    for line in text.split('\n') {
        assert!(!line.contains(is_unprintable) && !line.starts_with("FORGED"), "{line:?}");
    }
}

#[test]
fn mistyped_subcommand_is_usage_error_that_suggests_the_subcommand() {
    let directory = tempdir().unwrap();
    fs::create_dir(directory.path().join("reports")).unwrap();
    let cases: [(&[&str], &str); 9] = [
        (&["reprot", "gc.log"], "did you mean `report`"),
        (&["reprot", "gc.log", "--format", "json"], "did you mean `report`"),
        (&["reports", "gc.log"], "did you mean `report`"),
        (&["REPORT"], "did you mean `report`"),
        (&["rep", "gc.log"], "did you mean `report`"),
        (&["chek", "--config", "exporter.yaml"], "did you mean `check`"),
        (&["--retry-start", "chekc", "gc.log"], "did you mean `check`"),
        (&["gc.log", "report"], "`report` must be the first argument"),
        (&["help"], "did you mean `--help`"),
    ];
    for (arguments, expected_text) in cases {
        let text = run_exporter(directory.path(), arguments, 2);
        assert!(text.contains(expected_text), "{arguments:?}: {text}");
    }
    assert!(!directory.path().join("state").exists());
}

#[test]
fn daemon_follows_existing_log_with_name_like_subcommand_and_logs_that_do_not_exist_yet() {
    let directory = tempdir().unwrap();
    append_bytes(directory.path().join("reprot"), format_pauses(0..1));
    let future_logs = ["./chek", "report.log", "stdout"];
    let daemon = Daemon::start(directory.path(), &[&["reprot"][..], &future_logs].concat());
    for log in future_logs {
        append_bytes(directory.path().join(log), format_pauses(0..2));
    }
    support::wait_until("all pauses", || {
        (daemon.scrape().sum("gclog_pause_seconds_count") == 7.0).then_some(())
    });
}

#[test]
fn errors_escape_control_characters_of_arguments_file_names_and_keys() {
    let directory = tempdir().unwrap();
    let name = UNPRINTABLE_NAME;
    let yaml_key = r#""a\e[2J\nFORGED\r\x7f\x9b\u202e""#;
    append_bytes(directory.path().join("gc.log"), format_pauses(0..1));
    fs::write(directory.path().join(name), "not a log: [\n").unwrap();
    fs::write(directory.path().join("key.yaml"), format!("{yaml_key}: 1")).unwrap();
    let thresholds_yaml = format!("sources: [{{log: a, thresholds: {{{yaml_key}: 1}}}}]");
    fs::write(directory.path().join("thresholds.yaml"), thresholds_yaml).unwrap();
    let flag = format!("--{name}");
    let cases: [(&[&str], i32); 10] = [
        (&[&flag], 2),
        (&["report", "gc.log", "--format", name], 2),
        (&["--config", name], 2),
        (&["--config", "key.yaml"], 2),
        (&["--config", "thresholds.yaml"], 2),
        (&["gc.log", "--web.config.file", name], 2),
        (&["report", name], 1),
        (&["report", "gc.log", "--jfr", name], 1),
        (&["report", "gc.log", "--profile", name], 1),
        (&["check", "gc.log", "--jfr", name], 1),
    ];
    for (arguments, expected_status) in cases {
        assert_name_is_escaped(&run_exporter(directory.path(), arguments, expected_status));
    }
}

#[test]
fn daemon_escapes_control_characters_in_labels_and_in_both_log_formats() {
    for log_format in ["text", "json"] {
        let directory = tempdir().unwrap();
        append_bytes(directory.path().join(format!("{UNPRINTABLE_NAME}.log")), format_pauses(0..1));
        fs::write(directory.path().join(format!("{UNPRINTABLE_NAME}.jfr")), "x".repeat(100)).unwrap();
        let config = r#"sources: [{log: '{app}.log', jfr: '{app}.jfr', labels: {team: "\e"}}]"#;
        fs::write(directory.path().join("exporter.yaml"), config).unwrap();
        let mut daemon =
            Daemon::start(directory.path(), &["--config", "exporter.yaml", "--log.format", log_format]);
        daemon.wait_for_log_text("not a JFR recording");

        let (_, scrape) = send_get_request(&daemon.address, "/metrics").unwrap();
        assert_name_is_escaped(&scrape);
        assert!(scrape.contains(r#"app="a\\u{1b}[2J\\nFORGED\\r\\u{7f}\\u{9b}\\u{202e}""#), "{scrape}");
        assert!(daemon.terminate().success());
        let stderr = daemon.read_stderr();
        assert_name_is_escaped(&stderr);
        if log_format == "json" {
            for line in stderr.lines() {
                serde_json::from_str::<serde_json::Value>(line).unwrap();
            }
        }
    }
}

#[test]
fn limit_that_a_message_names_is_raised_by_its_flag_in_report_and_check() {
    let directory = tempdir().unwrap();
    let archive = fs::File::create(directory.path().join("gc.log.1.gz")).unwrap();
    let mut encoder = GzEncoder::new(archive, flate2::Compression::fast());
    encoder.write_all(format_pauses(0..2000).as_bytes()).unwrap();
    encoder.finish().unwrap();
    append_bytes(directory.path().join("long.log"), format_pauses(0..2) + &"x".repeat(200_000) + "\n");

    for (command, exceeded_status) in [("report", 2), ("check", 1)] {
        let run_command = |arguments: &[&str], expected_status| {
            run_exporter(directory.path(), &[&[command][..], arguments].concat(), expected_status)
        };
        let flag = "--limits.decompressed-bytes";
        assert!(run_command(&["gc.log", flag, "100000"], exceeded_status).contains(flag));
        assert!(!run_command(&["gc.log", flag, "1000000"], 0).contains(flag));
        let flag = "--limits.line-bytes";
        assert!(run_command(&["long.log"], 0).contains(flag));
        assert!(!run_command(&["long.log", flag, "300000"], 0).contains(flag));
        assert!(run_command(&["long.log", flag, "1"], 2).contains("at least 256"));
    }
}

#[test]
fn flag_overrides_the_limit_of_jvms_in_the_file() {
    let directory = tempdir().unwrap();
    for name in ["a.log", "b.log", "c.log"] {
        append_bytes(directory.path().join(name), format_pauses(0..1));
    }
    fs::write(directory.path().join("exporter.yaml"), "{sources: [{log: '*.log'}], limits: {jvms: 1}}")
        .unwrap();
    let daemon = Daemon::start(directory.path(), &["--config", "exporter.yaml", "--limits.jvms", "2"]);
    daemon.wait_for_log_text("with --limits.jvms");
    assert_eq!(daemon.scrape().sum("gclog_pause_seconds_count"), 2.0);
}
