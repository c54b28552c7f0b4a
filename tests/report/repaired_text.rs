//! Text that was escaped, wrapped, reversed, or concatenated from rotated files.

use std::fs;
use std::path::Path;

use crate::harness::{generate_g1_run, get_fixture_path, get_json_jvms};
use crate::import_harness::{
    RECORDED_LOGS, assert_same_jvm, compress_with_gzip, get_jvms, get_jvms_of_content, list_pause_counts,
    read_fixture, run_json_report_on_stdin,
};
use crate::support::format_pauses;

/// Breaks each line at the last space that fits in `width` columns, as a mail client does.
fn wrap_between_words(text: &str, width: usize) -> String {
    let mut wrapped_text = String::new();
    for mut line in text.lines() {
        while line.len() > width
            && let Some(index) = line[..=width].rfind(' ').filter(|&index| !line[..index].trim().is_empty())
        {
            wrapped_text.extend([&line[..index], "\n"]);
            line = &line[index + 1..];
        }
        wrapped_text.extend([line, "\n"]);
    }
    wrapped_text
}

/// Breaks each line after `width` columns, as a terminal does.
fn wrap_at_column(text: &str, width: usize) -> Vec<u8> {
    text.lines()
        .flat_map(|line| line.as_bytes().chunks(width))
        .flat_map(|part| [part, b"\n"].concat())
        .collect()
}

#[test]
fn escaped_and_reversed_logs_equal_their_originals() {
    for name in RECORDED_LOGS {
        let log = read_fixture(name);
        let expected = get_jvms_of_content(&log);
        let escaped_log = log.replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;");
        let page = format!("<html><body><pre>{escaped_log}</pre></body></html>");
        assert_same_jvm(&get_jvms_of_content(page), &expected, &format!("{name}, escaped"));
        let reversed_log: String = log.lines().rev().map(|line| format!("{line}\r\n")).collect();
        assert_same_jvm(&get_jvms_of_content(reversed_log), &expected, &format!("{name}, reversed"));
    }
}

#[test]
fn wrapped_logs_have_the_pauses_and_safepoints_of_their_originals() {
    for name in RECORDED_LOGS {
        let log = read_fixture(name);
        let expected = get_jvms_of_content(&log);
        for (description, text) in [
            ("72 between words", wrap_between_words(&log, 72).into_bytes()),
            ("100 between words", wrap_between_words(&log, 100).into_bytes()),
            ("60", wrap_at_column(&log, 60)),
            ("80", wrap_at_column(&log, 80)),
        ] {
            let jvms = get_jvms_of_content(text);
            for key in ["pauses", "safepoints", "collections", "jvm_starts"] {
                assert_eq!(jvms[0][key], expected[0][key], "{name}, wrapped at {description}: {key}");
            }
        }
    }
}

#[test]
fn rotated_files_equal_their_log_in_any_order_of_concatenation() {
    let mut rng = fastrand::Rng::with_seed(1);
    for name in ["jdk21-g1-rotated-wrapped", "jdk8-cms-rotated"] {
        let log_path = get_fixture_path(name);
        let expected = get_json_jvms(&log_path, &[]);
        let mut paths: Vec<_> =
            fs::read_dir(log_path.parent().unwrap()).unwrap().map(|file| file.unwrap().path()).collect();
        paths.retain(|path| path.file_name().unwrap().to_str().unwrap().starts_with("gc.log"));
        paths.sort();
        for _ in 0..8 {
            let text: Vec<u8> = paths.iter().flat_map(|path| fs::read(path).unwrap()).collect();
            assert_same_jvm(&get_jvms_of_content(&text), &expected, &format!("{paths:?}"));
            let (_, document, _) = run_json_report_on_stdin(&compress_with_gzip(text), &std::env::temp_dir());
            assert_same_jvm(get_jvms(&document), &expected, &format!("{paths:?} on standard input"));
            rng.shuffle(&mut paths);
        }
    }
}

#[test]
fn shuffled_parts_of_a_log_equal_the_log() {
    let mut rng = fastrand::Rng::with_seed(2);
    for name in RECORDED_LOGS {
        let log = read_fixture(name);
        let expected = get_jvms_of_content(&log);
        // A JVM rotates its log between two collections.
        let mut parts = vec![String::new()];
        let mut is_between_collections = false;
        for line in log.split_inclusive('\n') {
            if is_between_collections && line.contains("GC") && parts.last().unwrap().len() > log.len() / 5 {
                parts.push(String::new());
            }
            parts.last_mut().unwrap().push_str(line);
            is_between_collections =
                name.contains("minimal") || line.contains("Total time") || line.contains("Total: ");
        }
        assert!(parts.len() > 3, "{name}");
        for index in 0..6 {
            rng.shuffle(&mut parts);
            assert_same_jvm(
                &get_jvms_of_content(parts.concat()),
                &expected,
                &format!("{name}, order {index}"),
            );
        }
    }
}

#[test]
fn consecutive_runs_in_one_file_stay_separate_runs() {
    let format_legacy_run = |uptimes: std::ops::Range<u32>, fraction: u32| -> String {
        uptimes
            .map(|uptime| {
                format!("{uptime}.{fraction}: [GC (Allocation Failure)  9K->1K(96K), 0.0100000 secs]\n")
            })
            .collect()
    };
    for (text, expected_count, expected_starts) in [
        (format_pauses(500..530) + &format_pauses(0..30), 60, 1),
        (format_pauses(0..30) + &format_pauses(0..40), 70, 2),
        (generate_g1_run(1, [5; 30]) + &generate_g1_run(1, [5; 30]), 60, 2),
        (format_legacy_run(5000..5030, 100) + &format_legacy_run(1..31, 600), 60, 1),
        (format_legacy_run(1..31, 100) + &format_legacy_run(1..41, 600), 70, 2),
    ] {
        let jvms = get_jvms_of_content(&text);
        assert_eq!(list_pause_counts(&jvms), [("input", expected_count)], "{text}");
        assert_eq!(jvms[0]["jvm_starts"], expected_starts, "{text}");
    }
}

#[test]
fn plain_standard_input_needs_no_temporary_directory() {
    let (status, document, _) =
        run_json_report_on_stdin(format_pauses(0..2000).as_bytes(), Path::new("/nonexistent"));
    assert_eq!((status, list_pause_counts(get_jvms(&document))), (0, vec![("-", 2000)]));
}
