//! Tests the YAML of both configuration files: limits, merge keys, error messages and secrets.

#![cfg(test)]

mod support;

use std::fs;

use gc_exporter::config::Config;
use gc_exporter::server::check_web_config;
use rustix::process::Signal;
use support::{Daemon, write_config};
use tempfile::tempdir;

const DEPTH_MESSAGE: &str = "nesting depth exceeds the limit of 32 levels";
const NODES_MESSAGE: &str = "size limit of 300000 keys and values";
const BYTES_MESSAGE: &str = "size limit of 16777216 bytes";
/// Marks the secrets in a web configuration.
const SECRET: &str = "S3CR3T";

fn load_config(yaml: &str) -> Result<Config, String> {
    Config::from_flags(&write_config(tempdir().unwrap().path(), yaml)).map_err(|error| error.to_string())
}

fn load_web_config(yaml: &str) -> Result<(), String> {
    let directory = tempdir().unwrap();
    let path = directory.path().join("web.yml");
    fs::write(&path, yaml).unwrap();
    check_web_config(&path).map_err(|error| error.to_string())
}

#[track_caller]
fn assert_contains_all(message: &str, expected_parts: &[&str]) {
    for part in expected_parts {
        assert!(message.contains(part), "expected {part:?} in: {message}");
    }
}

/// Returns a document whose last anchor expands to 10^12 values.
fn generate_nested_aliases() -> String {
    let define_anchor =
        |level: usize| format!("a{level}: &a{level} [{}]\n", format!("*a{}, ", level - 1).repeat(10));
    "a0: &a0 x\n".to_owned() + &(1..=12).map(define_anchor).collect::<String>()
}

#[test]
fn document_past_a_limit_gives_short_error_that_names_the_limit_in_both_files() {
    let merges: String =
        (1..40).map(|level| format!("a{level}: &a{level} {{<<: [*a{0}, *a{0}]}}\n", level - 1)).collect();
    let alias_chain: String =
        (1..100).map(|level| format!("a{level}: &a{level} [*a{}]\n", level - 1)).collect();
    for (yaml, expected_text) in [
        ("[".repeat(100_000), DEPTH_MESSAGE),
        (format!("sources: {}{}", "[".repeat(33), "]".repeat(33)), DEPTH_MESSAGE),
        ("{a: ".repeat(100_000), DEPTH_MESSAGE),
        ("- ".repeat(100_000), DEPTH_MESSAGE),
        ("? ".repeat(100_000), DEPTH_MESSAGE),
        (format!("a0: &a0 x\n{alias_chain}"), DEPTH_MESSAGE),
        (generate_nested_aliases(), NODES_MESSAGE),
        (format!("a0: &a0 {{k: v}}\n{merges}"), NODES_MESSAGE),
        (format!("a: &a {}\nb: [{}]", "x".repeat(200_000), "*a, ".repeat(50_000)), BYTES_MESSAGE),
    ] {
        for message in [load_config(&yaml).unwrap_err(), load_web_config(&yaml).unwrap_err()] {
            assert!(message.contains(expected_text) && message.len() < 500, "{}: {message}", &yaml[..30]);
        }
    }
}

#[test]
fn daemon_refuses_document_past_a_limit_at_start_and_keeps_both_files_at_reload() {
    let directory = tempdir().unwrap();
    let write_file = |name: &str, yaml: &str| fs::write(directory.path().join(name), yaml).unwrap();
    write_file("deep.yaml", &"[".repeat(100_000));
    for arguments in [&["--config", "deep.yaml"][..], &["gc.log", "--web.config.file", "deep.yaml"]] {
        let output = Daemon::create_command(directory.path()).args(arguments).output().unwrap();
        assert_eq!(output.status.code(), Some(2));
        assert_contains_all(&String::from_utf8_lossy(&output.stderr), &["deep.yaml", DEPTH_MESSAGE]);
    }

    write_file("exporter.yaml", "{web_config_file: web.yml, sources: [{log: gc.log}]}");
    write_file("web.yml", "");
    let daemon = Daemon::start(directory.path(), &["--config", "exporter.yaml"]);
    write_file("exporter.yaml", &generate_nested_aliases());
    write_file("web.yml", &"[".repeat(100_000));
    daemon.process.send_signal(Signal::HUP);
    daemon.wait_until("gclog_exporter_config_last_reload_successful", 0.0);
    daemon.wait_for_log_text(NODES_MESSAGE);
    daemon.wait_for_log_text(DEPTH_MESSAGE);
}

#[test]
fn merge_keys_give_defaults_that_own_keys_and_earlier_merges_override() {
    let yaml = "
sources:
  - &first {log: a.log, labels: &labels {team: core, version_id: 1.10}}
  - name: second
    log: b.log
    <<: *first
  - <<: [{name: third}, {name: unused}, *first]
    labels: {<<: *labels, team: web}
";
    let sources = load_config(yaml).unwrap().sources;
    let describe_source = |source: &gc_exporter::config::Source| {
        format!(
            "{:?} {:?} {:?}",
            source.patterns.log.as_path().file_name().unwrap(),
            source.name,
            source.labels
        )
    };
    assert_eq!(
        sources.iter().map(describe_source).collect::<Vec<_>>(),
        [
            r#""a.log" None {"team": "core", "version_id": "1.10"}"#,
            r#""b.log" Some("second") {"team": "core", "version_id": "1.10"}"#,
            r#""a.log" Some("third") {"team": "web", "version_id": "1.10"}"#,
        ]
    );
    assert_contains_all(&load_config("sources: [{<<: {lgo: a}}]").unwrap_err(), &["did you mean `log`"]);
    let message = load_web_config("http_server_config: {<<: {http2: true}}").unwrap_err();
    assert_contains_all(&message, &["only HTTP/1"]);
}

#[test]
fn scalar_has_the_type_of_its_key_with_or_without_quotes() {
    let yaml = "limits: {jvms: '2000'}
sources: [{log: 007, name: 'null', labels: {a: no, b: 1e3, c: ~, d: 2027-01-04}, thresholds: {paused_ratio: '0.5'}}]";
    let config = load_config(yaml).unwrap();
    assert_eq!(config.metrics_config.limits.max_targets, 2000);
    let source = &config.sources[0];
    assert!(source.patterns.log.as_path().ends_with("007"));
    assert_eq!(source.name.as_deref(), Some("null"));
    assert_eq!(source.labels.values().collect::<Vec<_>>(), ["no", "1e3", "", "2027-01-04"]);
    assert_eq!(source.thresholds[0].1, 0.5);
    load_web_config("tls_server_config:\n  cert_file:\n  client_auth_type:\n  cipher_suites:\nhttp_server_config:\n  headers:\n")
        .unwrap();
}

#[test]
fn twenty_thousand_sources_can_merge_one_anchor() {
    let sources: String = (1..20_000).map(|index| format!("- {{<<: *first, log: {index}.log}}\n")).collect();
    let config =
        load_config(&format!("sources:\n- &first {{log: 0.log, labels: {{team: core}}}}\n{sources}"));
    assert_eq!(config.unwrap().sources.len(), 20_000);
}

#[test]
fn error_quotes_its_line_and_names_an_invisible_character() {
    for (yaml, expected_parts) in [
        ("sources:\n  - log: a\n   name: b\n", &["line 3, `   name: b`"][..]),
        ("sources:\r  - log: a\r    name: b: c\r", &["line 3, `    name: b: c`"]),
        ("sources:\n  - log: \"a\n", &["line 2, `  - log: \"a`"]),
        ("sources:\n\u{a0}\u{a0}- log: a", &["line 2, `\\u{a0}\\u{a0}- log: a`", "no-break space (U+00A0)"]),
        ("sources:\n  - log:\u{a0}a", &["line 2", "no-break space"]),
        ("sources:\n  -\u{a0}log: a", &["line 2", "no-break space"]),
        ("sources: [{log: a\u{a0}}]", &["no-break space"]),
        ("sour\u{200b}ces: [{log: a}]", &["`sour\\u{200b}ces: [{log: a}]`", "zero-width space"]),
        ("'sour\u{200b}ces': [{log: a}]", &["unknown field", "zero-width space"]),
        ("linger: 1s\n\u{feff}sources: [{log: a}]", &["line 2", "byte order mark"]),
        ("sources:\n\u{3000}- log: a", &["typographic space (U+3000)"]),
        ("sources:\n  – log: a", &["typographic dash"]),
        ("sources: [{log: “a”}]", &["typographic quote", "plain quotes"]),
        ("sources:\n  - log: a\n\tname: b", &["line 3, `\\tname: b`", "tab"]),
        ("```yaml\nsources: [{log: a}]\n```", &["line 1", "Markdown code fence"]),
        ("sources:\n  - log: a\x1b", &["control character (U+001B)"]),
        ("sources:\n  - log: {app}/gc.log", &["in quotes"]),
        ("sources:\n  - log: a\n    name: {app}", &["in quotes"]),
        ("sources:\n  log: a", &["expected a list"]),
        ("limits:\n  line_bytes: 1MiB", &["line 2, `  line_bytes: 1MiB`", "whole number"]),
        ("pause_buckets: [5ms]", &["a number such as 0.5"]),
    ] {
        assert_contains_all(&load_config(yaml).unwrap_err(), expected_parts);
    }
}

#[test]
fn unusual_characters_are_accepted_in_comments_in_quotes_and_inside_values() {
    for name in ["a\u{a0}b", "team’s “blue” – 2 one", "'“a”\u{200b}'", "a # “b”\u{a0}"] {
        load_config(&format!("sources:\n  - log: gc.log\n    name: {name}")).unwrap();
    }
    load_config("{\n\t\"sources\": [\n\t\t{\"log\": \"gc.log\"}\n\t]\n}").unwrap();
}

#[test]
fn web_config_error_quotes_keys_and_public_values() {
    for (yaml, expected_parts) in [
        ("tls_server_config:\n  cert_file: \"a.crt\n", &["line 2, `  cert_file: \"a.crt`"][..]),
        ("tls_server_config:\n  min_version: tls12", &["`  min_version: tls12`", "did you mean `TLS12`"]),
        ("tls_server_config:\n\u{a0} cert_file: a", &["`\\u{a0} cert_file: a`", "no-break space"]),
        ("```yaml\nbasic_auth_users:", &["```yaml", "Markdown code fence"]),
        ("basic_auth_users:\n\talice: password", &["line 2, `\\talice: <hidden>`", "tab"]),
        ("basic_auth_user:\n  alice: password", &["`basic_auth_user:`", "did you mean `basic_auth_users`"]),
    ] {
        assert_contains_all(&load_web_config(yaml).unwrap_err(), expected_parts);
    }
}

#[test]
fn web_config_error_has_no_secret_after_any_single_edit() {
    let hash = format!("$2y$04${SECRET}{}{SECRET}", "a".repeat(41));
    let key_line = format!("{SECRET}{}{SECRET}", "A".repeat(52));
    let key_lines = ["-----BEGIN PRIVATE KEY-----", &key_line, SECRET, "-----END PRIVATE KEY-----"];
    let documents = [
        format!("basic_auth_users:\n  alice: {hash} # {SECRET}\n  bob: {SECRET}\n"),
        format!(
            "{{basic_auth_users: {{alice: '{hash}', bob: {hash}}}, tls_server_config: {{cert_file: a}}}}"
        ),
        format!("tls_server_config:\n  cert_file: a\n  key: |\n    {}\n", key_lines.join("\n    ")),
        format!("tls_server_config:\n  cert_file: \"{}\"\n", key_lines.join("\\n")),
    ];
    for document in documents {
        // An edit within a run of letters has the same effect at every index.
        let is_boundary = |index: &usize| !document[index - 1..=*index].chars().all(char::is_alphanumeric);
        for index in (1..document.len()).filter(is_boundary) {
            let (before, after) = document.split_at(index);
            let insertions = ["\n", "\t", " ", "\u{a0}", "\"", "[", "*", "!", ","];
            let mut variants = insertions.map(|insertion| format!("{before}{insertion}{after}")).to_vec();
            variants.push(format!("{before}{}", &after[1..]));
            for yaml in variants {
                let message = load_web_config(&yaml).err().unwrap_or_default();
                assert!(!message.contains(SECRET), "{yaml}\n{message}");
            }
        }
    }
}
