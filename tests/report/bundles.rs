//! tar and zip bundles, and their limits.

use std::fs;
use std::io::Write;

use tempfile::TempDir;

use crate::harness::{assert_contains_all, get_fixture_path, get_json_jvms};
use crate::import_harness::{
    assert_same_jvm, compress_with_gzip, get_jvms, get_jvms_of_content, list_pause_counts, run_json_report,
    run_json_report_on_stdin,
};
use crate::support::{create_exporter_command, format_pauses};

type BundleEntry = (String, Vec<u8>);

fn create_entry(path: &str, content: impl Into<Vec<u8>>) -> BundleEntry {
    (path.to_owned(), content.into())
}

/// Creates a header with any `path`, which the library's own setter would check.
fn create_tar_header(path: &str, entry_type: tar::EntryType, size: u64) -> tar::Header {
    let mut header = tar::Header::new_gnu();
    header.as_old_mut().name[..path.len()].copy_from_slice(path.as_bytes());
    header.set_entry_type(entry_type);
    header.set_size(size);
    header.set_cksum();
    header
}

fn build_tar(entries: &[BundleEntry]) -> Vec<u8> {
    let mut builder = tar::Builder::new(Vec::new());
    for (path, content) in entries {
        builder
            .append(&create_tar_header(path, tar::EntryType::Regular, content.len() as u64), &content[..])
            .unwrap();
    }
    builder.into_inner().unwrap()
}

fn build_zip(entries: &[BundleEntry]) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut archive = rawzip::ZipArchiveWriter::new(&mut bytes);
    for (path, content) in entries {
        let builder = archive.new_file(path.as_str()).compression_method(rawzip::CompressionMethod::DEFLATE);
        let (mut entry, config) = builder.start().unwrap();
        let mut writer =
            config.wrap(flate2::write::DeflateEncoder::new(&mut entry, flate2::Compression::fast()));
        writer.write_all(content).unwrap();
        let (encoder, descriptor) = writer.finish().unwrap();
        encoder.finish().unwrap();
        entry.finish(descriptor).unwrap();
    }
    archive.finish().unwrap();
    bytes
}

/// Writes `bundle` to a file of that name, and returns the exit status and stderr of its report.
fn run_report_on_bundle(bundle: &[u8], arguments: &[&str]) -> (i32, String) {
    let directory = TempDir::new().unwrap();
    fs::write(directory.path().join("bundle"), bundle).unwrap();
    let (status, _, stderr) = run_json_report(directory.path(), "bundle", arguments);
    (status, stderr)
}

#[test]
fn rotation_set_in_a_bundle_equals_the_extracted_one() {
    for fixture in ["jdk21-g1-rotated-wrapped", "jdk8-cms-rotated"] {
        let log_path = get_fixture_path(fixture);
        let mut entries = vec![create_entry("__MACOSX/logs/._gc.log", format_pauses(0..1))];
        for file in fs::read_dir(log_path.parent().unwrap()).unwrap().map(Result::unwrap) {
            let path = format!("logs/{}", file.file_name().display());
            let content = fs::read(file.path()).unwrap();
            let is_compressed = path.ends_with(".1");
            entries.push(if is_compressed {
                (path + ".gz", compress_with_gzip(content))
            } else {
                (path, content)
            });
        }
        let expected = get_json_jvms(&log_path, &[]);
        for bundle in [build_tar(&entries), compress_with_gzip(build_tar(&entries)), build_zip(&entries)] {
            let jvms = get_jvms_of_content(&bundle);
            assert_same_jvm(&jvms, &expected, fixture);
            assert_eq!(jvms[0]["jvm"], "input/logs/gc.log");

            let temporary_directory = TempDir::new().unwrap();
            let (_, document, _) = run_json_report_on_stdin(&bundle, temporary_directory.path());
            assert_same_jvm(get_jvms(&document), &expected, fixture);
            assert_eq!(fs::read_dir(&temporary_directory).unwrap().count(), 0);
        }
    }
}

#[test]
fn directory_has_the_logs_of_its_nested_bundles_but_not_those_of_a_jar() {
    let inner_zip = build_zip(&[create_entry("gc.log", format_pauses(0..2))]);
    let export = format!("{}\n", serde_json::json!({"message": format_pauses(0..4)}));
    let outer_tar = build_tar(&[
        create_entry("./a/gc.log", format_pauses(0..3)),
        create_entry("b/inner.zip", inner_zip.clone()),
        create_entry("export.json", export),
    ]);
    let directory = TempDir::new().unwrap();
    fs::write(directory.path().join("logs.tar.gz"), compress_with_gzip(outer_tar)).unwrap();
    fs::write(directory.path().join("app.jar"), inner_zip).unwrap();

    let (status, document, stderr) = run_json_report(directory.path(), ".", &[]);
    assert_eq!(status, 0, "{stderr}");
    assert_eq!(
        list_pause_counts(get_jvms(&document)),
        [("logs.tar.gz/a/gc.log", 3), ("logs.tar.gz/b/inner.zip/gc.log", 2), ("logs.tar.gz/export.json", 4)]
    );
}

#[test]
fn paths_and_links_of_entries_reach_nothing_outside_the_temporary_directory() {
    let directory = TempDir::new().unwrap();
    let outside_path = directory.path().join("outside.log");
    fs::write(&outside_path, format_pauses(0..9)).unwrap();
    let mut link = create_tar_header("link.log", tar::EntryType::Symlink, 0);
    link.set_link_name(&outside_path).unwrap();
    link.set_cksum();
    let files = [
        create_entry("../../escaped.log", format_pauses(0..1)),
        create_entry(outside_path.to_str().unwrap(), format_pauses(0..2)),
    ];
    let bundle = [&link.as_bytes()[..], &build_tar(&files)].concat();

    let (status, document, _) = run_json_report_on_stdin(&bundle, directory.path());
    let counts: Vec<u64> = list_pause_counts(get_jvms(&document)).iter().map(|(_, count)| *count).collect();
    assert_eq!((status, counts.iter().sum::<u64>()), (0, 3));
    assert_eq!(document["skipped_files"][0]["name"], "-/link.log");
    assert_eq!(fs::read_to_string(&outside_path).unwrap(), format_pauses(0..9));
    assert_eq!(fs::read_dir(&directory).unwrap().count(), 1);
}

#[test]
fn damaged_bundle_gives_the_entries_before_the_damage_and_status_1() {
    let archive = compress_with_gzip(format_pauses(0..500));
    let bundle = build_tar(&[
        create_entry("a/gc.log", format_pauses(0..3)),
        create_entry("b/gc.log.1.gz", &archive[..archive.len() / 2]),
        create_entry("c/gc.log", format_pauses(0..500)),
    ]);
    let directory = TempDir::new().unwrap();
    let (status, document, stderr) =
        run_json_report_on_stdin(&bundle[..bundle.len() - 9000], directory.path());

    let counts = list_pause_counts(get_jvms(&document));
    assert!(matches!(counts[..], [("-/a/gc.log", 3), (_, 1..500), ("-/c/gc.log", 1..500)]), "{counts:?}");
    assert_eq!((status, document["damaged_files"].as_array().unwrap().len()), (1, 2));
    assert_contains_all(&stderr, &["\"-/b/gc.log.1.gz\""]);
}

#[test]
fn exceeded_limit_exits_with_status_2_and_can_be_raised() {
    let entries = [create_entry("a.log", format_pauses(0..2)), create_entry("b.log", format_pauses(0..2))];
    for build_bundle in [build_tar, build_zip] {
        let bundle = build_bundle(&[create_entry("inner", build_bundle(&entries))]);
        for (flag, low_value, high_value) in [
            ("--limits.bundle-entries", "2", "3"),
            ("--limits.bundle-depth", "1", "2"),
            ("--limits.bundle-bytes", "400", "9000"),
        ] {
            let (status, stderr) = run_report_on_bundle(&bundle, &[flag, low_value]);
            assert_eq!(status, 2, "{stderr}");
            assert_contains_all(&stderr, &[flag, &format!("limit of {low_value} ")]);
            assert_eq!(run_report_on_bundle(&bundle, &[flag, high_value]).0, 0);
        }
    }
}

#[test]
fn declared_size_is_refused_before_its_bytes_are_read() {
    let header = create_tar_header("gc.log", tar::EntryType::Regular, 5 << 30);
    let (status, stderr) = run_report_on_bundle(header.as_bytes(), &[]);
    assert_eq!(status, 2);
    assert_contains_all(&stderr, &["--limits.bundle-bytes"]);

    let long_name = create_tar_header("././@LongLink", tar::EntryType::GNULongName, 5 << 30);
    let (status, stderr) = run_report_on_bundle(&[&long_name.as_bytes()[..], &[b'a'; 2 << 20]].concat(), &[]);
    assert_eq!(status, 2);
    assert_contains_all(&stderr, &["a header exceeds"]);
}

#[test]
fn check_says_that_report_reads_a_bundle() {
    let directory = TempDir::new().unwrap();
    let path = directory.path().join("logs.tar");
    fs::write(&path, build_tar(&[create_entry("gc.log", format_pauses(0..3))])).unwrap();

    let output = create_exporter_command().arg("check").arg(&path).output().unwrap();
    let words = String::from_utf8(output.stdout).unwrap().split_whitespace().collect::<Vec<_>>().join(" ");
    assert_eq!(output.status.code(), Some(1));
    assert_contains_all(&words, &["is a tar archive", "`gc-exporter report` reads it"]);
}
