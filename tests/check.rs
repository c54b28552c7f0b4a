//! Tests of `gc-exporter check`, which run the real binary on real logs and on invalid configurations.

#![cfg(test)]

mod support;

use std::fs;
use std::path::Path;

use support::{create_exporter_command, get_data_path};
use tempfile::TempDir;

/// Runs `check` in `working_directory`, and asserts its exit status and that its output contains each of
/// `expected_substrings`.
///
/// Returns stdout followed by stderr. Each run of whitespace is replaced by one space, so that line
/// wrapping has no effect.
#[track_caller]
fn assert_check_output(
    working_directory: &Path,
    arguments: &[&str],
    expected_status: i32,
    expected_substrings: &[&str],
) -> String {
    let output = create_exporter_command()
        .current_dir(working_directory)
        .arg("check")
        .args(arguments)
        .output()
        .unwrap();
    let raw_text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    let text = raw_text.split_whitespace().collect::<Vec<_>>().join(" ");
    assert_eq!(output.status.code(), Some(expected_status), "{text}");
    for expected in expected_substrings {
        assert!(text.contains(expected), "expected {expected:?} in: {text}");
    }
    text
}

/// Creates a temporary directory with a copy of a real log at each of `relative_paths`.
fn create_directory_with_logs(relative_paths: &[&str]) -> TempDir {
    let directory = TempDir::new().unwrap();
    for relative_path in relative_paths {
        let log = directory.path().join(relative_path);
        fs::create_dir_all(log.parent().unwrap()).unwrap();
        fs::copy(get_data_path("logs/jdk8-cms-pressure/gc.log"), log).unwrap();
    }
    directory
}

#[test]
fn log_with_all_capabilities_passes_and_lists_rotated_files() {
    let expected = ["CMS, JDK 1.8.0_472", "file gc.log.0", "file gc.log.5.current", "no problem"];
    let output = assert_check_output(&get_data_path("logs/jdk8-cms-rotated"), &["gc.log"], 0, &expected);
    assert!(!output.contains("log with"), "{output}");
}

#[test]
fn log_without_pauses_fails_and_recommends_xlog_option() {
    let expected = ["cannot show pauses", "log with '-Xlog:gc*,safepoint"];
    assert_check_output(&get_data_path("logs/jdk17-zgc-minimal"), &["gc.log"], 1, &expected);
}

#[test]
fn log_without_other_capabilities_passes_and_recommends_options_for_its_jdk() {
    let jdk_8_expected = ["safepoints", "-XX:+PrintGCApplicationStoppedTime"];
    assert_check_output(&get_data_path("logs/jdk8-parallel-stdout"), &["gc.log"], 0, &jdk_8_expected);
    let jdk_11_expected = ["-Xlog:gc*,safepoint:file="];
    assert_check_output(
        &get_data_path("logs/jdk11-serial-minimal-pressure"),
        &["gc.log"],
        0,
        &jdk_11_expected,
    );
}

#[test]
fn unmatched_pattern_fails_with_explanation() {
    let directory = create_directory_with_logs(&["apps/kafka/gc.log"]);
    for (pattern, expected_explanation) in [
        ("apps/kafka/gc.lg", "/apps/kafka/gc.log\"?"),
        ("apps/kafak/gc.log", "/apps/kafka\"?"),
        ("apps/{app}/GC.log", "/apps/kafka/gc.log\"?"),
        ("volume/gc.log", "/volume\" does not exist"),
        ("apps/kafka/verbose.txt", "check that the JVM has started"),
        ("apps/kafka/gc.log/x", "is not a directory"),
    ] {
        assert_check_output(directory.path(), &[pattern], 1, &["no file matches", expected_explanation]);
    }
}

#[test]
fn explanation_resolves_every_kind_of_wildcard() {
    let directory = create_directory_with_logs(&["apps/kafka-7/gc.log"]);
    fs::create_dir(directory.path().join("apps/.cache")).unwrap();
    for wildcard in ["*", "{app}", "kafka-*", "k*", "kafka-?", "{app}-{id}", "kafka-%p"] {
        let pattern = format!("apps/{wildcard}/gc.lg");
        assert_check_output(
            directory.path(),
            &[&pattern],
            1,
            &["no file matches", "/apps/kafka-7/gc.log\"?"],
        );
    }
    assert_check_output(directory.path(), &["apps/zoo-*/gc.log"], 1, &["/apps/zoo-*\" does not exist"]);
    assert_check_output(directory.path(), &["apps/.cache/**"], 1, &["check that the JVM has started"]);
}

#[test]
fn shared_label_assigns_caller_files_to_each_jvm() {
    let directory = create_directory_with_logs(&["logs/a.log", "logs/b.log", "logs/c.log"]);
    for (fixture_name, file_name) in [
        ("jdk25-g1.jfr", "a.jfr"),
        ("jdk8-system-gc.collapsed.txt", "b.txt"),
        ("jdk17-shenandoah.jfr", "z.jfr"),
    ] {
        fs::copy(get_data_path("callers").join(fixture_name), directory.path().join(file_name)).unwrap();
    }
    let config = "sources: [{log: 'logs/{app}.log', jfr: '{app}.jfr', profile: '{app}.txt'}]";
    fs::write(directory.path().join("config.yaml"), config).unwrap();

    let output = assert_check_output(directory.path(), &["--config", "config.yaml"], 0, &[]);
    let jvm_sections: Vec<&str> = output.split("app=").skip(1).collect();
    assert_eq!(jvm_sections.len(), 3, "{output}");
    let expected_descriptions =
        [", 7 calls of System.gc()", ", 11 calls of System.gc()", ", no JFR recording"];
    for (section, expected) in jvm_sections.iter().zip(expected_descriptions) {
        assert!(section.contains(expected), "{section}");
    }
}

#[test]
fn jfr_directory_without_recording_is_not_described_as_zero_calls() {
    let directory = create_directory_with_logs(&["gc.log"]);
    fs::create_dir(directory.path().join("jfr")).unwrap();
    let expected = ["no JFR recording", "add filename=REPOSITORY"];
    let output = assert_check_output(directory.path(), &["gc.log", "--jfr", "jfr"], 0, &expected);
    assert!(!output.contains("0 calls"), "{output}");
}

#[test]
fn caller_file_for_several_jvms_without_label_fails() {
    let directory = create_directory_with_logs(&["a.log", "b.log"]);
    fs::copy(get_data_path("callers/jdk25-g1.jfr"), directory.path().join("a.jfr")).unwrap();
    assert_check_output(
        directory.path(),
        &["*.log", "--jfr", "a.jfr"],
        1,
        &["several JVMs match", ", no JFR recording"],
    );
}

#[test]
fn non_gc_file_fails_only_if_named_explicitly_or_only_match() {
    let directory = create_directory_with_logs(&["gc.log"]);
    fs::write(directory.path().join("app.log"), "hello\n").unwrap();
    assert_check_output(directory.path(), &["*.log"], 0, &["ignored \"app.log\""]);
    assert_check_output(directory.path(), &["app.log"], 1, &["no GC log in it"]);
    assert_check_output(directory.path(), &["a*.log"], 1, &["none of the files"]);
}

#[test]
fn configuration_file_is_checked_without_creating_state_directory() {
    let directory = create_directory_with_logs(&["srv/7/gc.log"]);
    let config = "state_dir: state\n\
                  sources: [{log: 'srv/{executor}/gc.log', name: spark, jfr: 'srv/{executor}/jfr'}]\n";
    fs::write(directory.path().join("config.yaml"), config).unwrap();

    let expected = ["executor=\"7\" jvm=\"spark\"", "jfr nothing matches yet"];
    assert_check_output(directory.path(), &["--config", "config.yaml"], 0, &expected);
    assert!(!directory.path().join("state").exists());
}

#[test]
fn invalid_configuration_exits_with_status_2() {
    let directory = create_directory_with_logs(&["gc.log"]);
    fs::write(directory.path().join("invalid.yaml"), "sources:\n  - lgo: gc.log\n").unwrap();
    let cases: [(&[&str], &str); 4] = [
        (&["--config", "invalid.yaml"], "did you mean `log`"),
        (&["gc.log", "--web.listen-address", "127.0.0.1:99999"], "99999"),
        (&["gc.log", "--web.config.file", "invalid.yaml"], "invalid.yaml"),
        (&[], "LOG or --config"),
    ];
    for (arguments, expected_message) in cases {
        assert_check_output(directory.path(), arguments, 2, &[expected_message]);
    }
}

#[test]
fn log_of_safepoints_alone_fails() {
    let directory = TempDir::new().unwrap();
    let line = "605.494: Total time for which application threads were stopped: 0.2509627 seconds\n";
    fs::write(directory.path().join("gc.log"), line).unwrap();
    assert_check_output(directory.path(), &["gc.log"], 1, &["this log cannot show pauses"]);
}
