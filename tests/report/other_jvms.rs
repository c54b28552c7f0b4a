//! Tests of what `report` and `check` say about OpenJ9, Native Image and the formats that they refuse.

use crate::support::openj9::{OpenJ9Run, PROLOG, SECRET};
use crate::support::{create_exporter_command, get_data_path};

/// Runs `command` on a file with `log`. Returns the exit status, and the output with single spaces for whitespace.
fn run_command(command: &[&str], log: &str) -> (Option<i32>, String) {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, log).unwrap();
    let output = create_exporter_command().args(command).arg(file.path()).output().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    (output.status.code(), text.split_whitespace().collect::<Vec<_>>().join(" "))
}

fn read_case(name: &str) -> String {
    std::fs::read_to_string(get_data_path("logs").join(name).join("gc.log")).unwrap()
}

/// Returns a log without a header whose collector is unknown, with 100 Full GCs for `reason`.
fn format_full_gcs(reason: &str) -> String {
    let mut run = OpenJ9Run::new(9);
    let format_body = |run: &mut OpenJ9Run| {
        run.format_tag("sys-start", &format!("reason={reason:?}")) + &run.format_collection("global", "")
    };
    (0..100).map(|_| run.format_section(900, format_body)).collect()
}

#[test]
fn unsupported_formats_are_refused_by_name() {
    let metronome_header = PROLOG.to_owned() + &OpenJ9Run::new(9).format_header("metronome", "-verbose:gc");
    for (log, name) in [
        ("<?xml version=\"1.0\" ?>\n<verbosegc version=\"200811_07\">\n", "old IBM J9"),
        ("starting\n<af type=\"tenured\" id=\"7\" timestamp=\"Mar 25 22:40:24 2010\">\n", "old IBM J9"),
        (&metronome_header, "Metronome"),
        ("<gc-op id=\"9\" type=\"heartbeat\" timestamp=\"2026-03-02T09:00:00.000\">\n", "Metronome"),
        (
            "2026-03-02T09:00:00.000+0000: 0.1: [GCHH : TimeStamp ]\n1.000: [GC 9K->1K(9K), 0.1000000 secs]\n",
            "Zing",
        ),
    ] {
        for command in ["report", "check"] {
            let (status, text) = run_command(&[command], log);
            assert!(status == Some(1) && text.contains(name), "{command}: {status:?} {text}");
        }
    }
}

#[test]
fn output_names_no_hotspot_option_and_no_secret() {
    let logs = [
        read_case("openj9-gencon-synthetic"),
        read_case("native-25-out-of-memory"),
        format_full_gcs("explicit"),
        format_full_gcs("unknown"),
        "[Incremental GC (CollectOnAllocation) 9728K->1280K, 2.0000000 secs]\n".repeat(9),
    ];
    for log in logs {
        for command in
            [&["check"][..], &["report"], &["report", "--format=json"], &["report", "--format=html"]]
        {
            let (status, text) = run_command(command, &log);
            assert_eq!(status, Some(0), "{text}");
            let text = text.replace("-XX:+PrintGC -XX:+VerboseGC", "").replace("-XX:+PrintGCTimeStamps", "");
            for forbidden in ["-Xlog", "-XX:", SECRET] {
                assert!(!text.contains(forbidden), "{command:?} has {forbidden}: {text}");
            }
        }
    }
}

#[test]
fn check_recommends_an_option_only_if_it_adds_a_capability() {
    let (_, text) = run_command(&["check"], &read_case("native-25-out-of-memory"));
    assert!(text.contains("-XX:+PrintGC -XX:+VerboseGC"), "{text}");
    let (_, text) = run_command(&["check"], &read_case("native-21-verbose"));
    assert!(!text.contains("-XX:"), "{text}");
    let (_, text) = run_command(&["check"], &read_case("openj9-gencon-synthetic"));
    assert!(text.contains("gencon, OpenJ9 1a2b3c4d5_CMPRSS") && !text.contains("-Xverbosegclog"), "{text}");
}

#[test]
fn collections_of_an_idle_jvm_give_no_finding() {
    let log = format_full_gcs("vm idle").replace("intervalms=\"1000.000", "intervalms=\"180000.000");
    let (_, text) = run_command(&["report", "--format=json"], &log);
    let document: serde_json::Value = serde_json::from_str(&text).unwrap();
    let findings = document["jvms"][0]["findings"].as_array().unwrap();
    assert!(findings.iter().all(|finding| finding["severity"] == "info"), "{findings:?}");
}

#[test]
fn report_names_the_build_id_and_no_safepoint_outside_gc() {
    let (_, text) = run_command(&["report"], &read_case("openj9-gencon-synthetic"));
    assert!(text.contains("gencon, OpenJ9 1a2b3c4d5_CMPRSS, 4 CPUs") && !text.contains("not GC"), "{text}");
}
