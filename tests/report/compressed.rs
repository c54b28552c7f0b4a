//! Archives in gzip, xz and zstd, and damaged files.

use std::fs;

use tempfile::TempDir;

use crate::harness::{assert_contains_all, build_report_command};
use crate::import_harness::{
    compress_with_gzip, get_jvms, get_jvms_of_content, list_pause_counts, run_json_report,
    run_json_report_on_stdin,
};
use crate::support::{format_pauses, get_data_path};

/// `pauses.xz` and `pauses.zst` hold `format_pauses(0..3000)`, as compressed by `xz` and `zstd`.
fn read_archive(name: &str) -> Vec<u8> {
    fs::read(get_data_path("compressed").join(name)).unwrap()
}

fn list_archives() -> [(&'static str, Vec<u8>); 3] {
    [
        ("gz", compress_with_gzip(format_pauses(0..3000))),
        ("xz", read_archive("pauses.xz")),
        ("zst", read_archive("pauses.zst")),
    ]
}

#[test]
fn padded_archive_is_read_in_a_rotation_set_and_on_standard_input() {
    for (extension, mut archive) in list_archives() {
        archive.extend([0; 512]);
        let directory = TempDir::new().unwrap();
        fs::write(directory.path().join(format!("gc.log.1.{extension}")), &archive).unwrap();
        fs::write(directory.path().join("gc.log"), format_pauses(3000..3005)).unwrap();

        let (status, document, stderr) = run_json_report(directory.path(), "gc.log", &[]);
        assert_eq!((status, list_pause_counts(get_jvms(&document))), (0, vec![("gc.log", 3005)]), "{stderr}");
        let (status, document, stderr) = run_json_report_on_stdin(&archive, directory.path());
        assert_eq!((status, list_pause_counts(get_jvms(&document))), (0, vec![("-", 3000)]), "{stderr}");
    }
}

#[test]
fn all_members_and_frames_of_an_archive_are_read() {
    let skippable_frame = b"\x50\x2a\x4d\x18\x02\0\0\0ab";
    for (extension, archive) in list_archives() {
        let separator: &[u8] = if extension == "zst" { skippable_frame } else { b"" };
        let jvms = get_jvms_of_content([separator, &archive, separator, &archive].concat());
        assert_eq!(list_pause_counts(&jvms), [("input", 6000)], "{extension}");
    }
}

#[test]
fn truncated_archive_gives_its_readable_part_the_other_logs_and_status_1() {
    for (extension, archive) in list_archives() {
        let directory = TempDir::new().unwrap();
        let name = format!("a.log.1.{extension}");
        fs::write(directory.path().join(&name), &archive[..archive.len() * 9 / 10]).unwrap();
        fs::write(directory.path().join("a.log"), format_pauses(3000..3005)).unwrap();
        fs::write(directory.path().join("b.log"), format_pauses(0..7)).unwrap();
        fs::write(directory.path().join("notes.txt"), "hello\n").unwrap();

        let (status, document, stderr) = run_json_report(directory.path(), ".", &[]);
        let counts = list_pause_counts(get_jvms(&document));
        // xz is decoded in whole chunks, and this archive has only one.
        let expected_counts = if extension == "xz" { 5..6 } else { 1000..3005 };
        let is_expected =
            matches!(counts[..], [("a.log", count), ("b.log", 7)] if expected_counts.contains(&count));
        assert!(is_expected, "{extension}: {counts:?}");
        assert_eq!(status, 1);
        assert_contains_all(&stderr, &["incomplete", &name]);
        assert_contains_all(document["damaged_files"][0]["reason"].as_str().unwrap(), &[&name]);
        assert_eq!(document["skipped_files"][0]["name"], "notes.txt");
        for format in ["text", "html"] {
            let output = build_report_command(directory.path(), &["--format", format]).output().unwrap();
            assert_contains_all(&String::from_utf8(output.stdout).unwrap(), &[&name, "notes.txt"]);
        }
    }
}

#[test]
fn zstd_frame_with_a_wrong_checksum_is_damaged() {
    let mut archive = read_archive("pauses.zst");
    *archive.last_mut().unwrap() ^= 1;
    let (status, _, stderr) = run_json_report_on_stdin(&archive, TempDir::new().unwrap().path());
    assert_eq!(status, 1);
    assert_contains_all(&stderr, &["wrong checksum"]);
}

#[test]
fn window_above_the_limit_exits_with_status_2() {
    for name in ["large-window.xz", "large-window.zst"] {
        let (status, _, stderr) = run_json_report(&get_data_path("compressed"), name, &[]);
        assert_eq!(status, 2, "{stderr}");
        assert_contains_all(&stderr, &["limit of 64 MiB"]);
    }
}
