//! Markup and control characters in paths, logs and stacks.

use std::fs;

use tempfile::TempDir;

use crate::harness::{assert_contains_all, generate_g1_run, get_json_jvm, run_report};

#[test]
fn every_format_escapes_control_characters_and_html_escapes_markup() {
    let directory = TempDir::new().unwrap();
    let log = directory.path().join("<i>\"\x1b[2J\u{9b}.log");
    let mut log_text = generate_g1_run(0, [5]).replace("G1 Evacuation Pause", "<script>\x1b]0;x\x07");
    log_text += "[2.000s][info][gc] GC(1) Pause Full (System.gc()) 9M->2M(64M) 20.000ms\n";
    fs::write(&log, log_text).unwrap();
    let profile = directory.path().join("calls.txt");
    fs::write(&profile, "a/<script>.main;a/<img>.run;java/lang/System.gc 3\n").unwrap();

    for format in ["text", "json", "html"] {
        let output = run_report(&log, &["--format", format, "--profile", profile.to_str().unwrap()]);
        assert!(!output.contains(|character: char| character.is_control() && character != '\n'), "{format}");
        assert_contains_all(&output, &["script", "img"]);
        for tag in ["<script>", "<img>", "<i>"] {
            assert_eq!(output.contains(tag), format != "html", "{tag} in {format}");
        }
    }
    let expected_label = directory.path().join(r#"<i>"\u{1b}[2J\u{9b}.log"#);
    assert_eq!(get_json_jvm(&log, &[])["jvm"], expected_label.to_str().unwrap());
}
