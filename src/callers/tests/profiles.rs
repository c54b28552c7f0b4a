//! Tests that each call in async-profiler's output is counted once.

use std::fs::File;
use std::time::{Duration, UNIX_EPOCH};

use super::chunk_writer::{JVM_START, build_finished_chunk};
use super::{CallersFixture, build_call_counts};
use crate::callers::Error;
use crate::event::SECOND;

const TWO_CALLS: &str = "A.main;A.a;java/lang/System.gc 2\n";

/// Writes a profile whose modification time is `uptime_seconds` after the default JVM's start.
fn write_profile(fixture: &CallersFixture, name: &str, text: &str, uptime_seconds: u64) {
    fixture.write_file(name, text);
    let modified = UNIX_EPOCH + Duration::from_nanos(JVM_START + uptime_seconds * SECOND);
    File::open(fixture.get_path(name)).unwrap().set_modified(modified).unwrap();
}

#[test]
fn overwritten_profile_is_counted_once_per_period() {
    let mut fixture = CallersFixture::new(&[], &["gc.txt"]);
    for (period, text, expected_count) in
        [(1, TWO_CALLS, 2), (2, TWO_CALLS, 4), (3, &TWO_CALLS.repeat(2), 8), (4, "", 8), (5, TWO_CALLS, 10)]
    {
        write_profile(&fixture, "gc.txt", text, period);
        assert_eq!(fixture.read_to_end(), expected_count);
        fixture.save_and_restore();
        assert_eq!(fixture.read_to_end(), expected_count);
    }
    assert!(fixture.errors.is_empty(), "{:?}", fixture.errors);
}

#[test]
fn partly_written_profile_gives_same_counts_for_any_prefix() {
    let traces = "--- Execution profile ---\nTotal samples       : 15\n\n\
                  --- 12 calls (80.00%), 12 samples\n  [ 0] java.lang.System.gc\n  [ 1] A.a\n  [ 2] A.main\n\n\
                  --- 3 calls (20.00%), 3 samples\n  [ 0] java.lang.System.gc\n  [ 1] B.b\n";
    for text in [traces, "A.main;A.a;java/lang/System.gc 12\nB.b;java/lang/System.gc 3\n"] {
        for prefix_length in 0..text.len() {
            let mut fixture = CallersFixture::new(&[], &["gc.txt"]);
            write_profile(&fixture, "gc.txt", &text[..prefix_length], 1);
            fixture.read_to_end();
            fixture.save_and_restore();
            write_profile(&fixture, "gc.txt", text, 1);
            fixture.finish_inputs();
            assert_eq!(
                fixture.totals.calls,
                build_call_counts([("A.a", 12), ("B.b", 3)]),
                "prefix of {prefix_length} bytes"
            );
            assert!(fixture.errors.is_empty(), "{:?}", fixture.errors);
        }
    }
}

#[test]
fn last_line_without_newline_is_counted_only_at_finish() {
    let mut fixture = CallersFixture::new(&[], &["gc.txt"]);
    fixture.write_file("gc.txt", [TWO_CALLS, TWO_CALLS.trim_end()].concat());
    assert_eq!(fixture.read_to_end(), 2);
    fixture.finish_inputs();
    assert_eq!(fixture.totals.calls, build_call_counts([("A.a", 4)]));
}

#[test]
fn two_hundred_profiles_are_counted_once_with_bounded_state_and_reused_name() {
    let names: Vec<String> = (0..200).map(|index| format!("gc-{index}.txt")).collect();
    let mut fixture = CallersFixture::new(&[], &names.iter().map(String::as_str).collect::<Vec<_>>());
    for (name, index) in names.iter().zip(0..) {
        write_profile(&fixture, name, TWO_CALLS, index / 50);
    }
    assert_eq!(fixture.read_to_end(), 400);
    assert!(fixture.save_and_restore() < 5000);
    assert_eq!(fixture.read_to_end(), 400);
    write_profile(&fixture, "gc-70.txt", TWO_CALLS, 9);
    assert_eq!((0..20).map(|_| fixture.read_to_end()).last(), Some(402));
}

#[test]
fn thread_names_suffixes_and_signatures_are_removed_from_frames() {
    let mut fixture = CallersFixture::new(&[], &["gc.txt"]);
    fixture.write_file(
        "gc.txt",
        "[main tid=5];p/A.a_[j];java/lang/System.gc_[i] 1\r\np.A.a(I)V;java.lang.System.gc()V 2\n",
    );
    fixture.read_to_end();
    assert_eq!(fixture.totals.calls, build_call_counts([("p.A.a", 3)]));
}

#[test]
fn profile_of_another_event_is_reported_once_and_not_counted() {
    let mut fixture = CallersFixture::new(&[], &["cpu.txt", "gc.txt"]);
    write_profile(&fixture, "gc.txt", TWO_CALLS, 1);
    for period in 1..3 {
        write_profile(&fixture, "cpu.txt", "A.main;A.spin 900\n", period);
        assert_eq!(fixture.read_to_end(), 2);
    }
    assert!(matches!(fixture.errors[..], [Error::NotProfile { .. }]), "{:?}", fixture.errors);
}

#[test]
fn call_in_both_jfr_and_profile_is_counted_once_in_either_order() {
    for is_profile_read_first in [false, true] {
        let mut fixture = CallersFixture::new(&["a.jfr"], &["gc.txt"]);
        write_profile(&fixture, "gc.txt", TWO_CALLS, 5);
        if is_profile_read_first {
            assert_eq!(fixture.read_to_end(), 2);
            fixture.save_and_restore();
        }
        fixture.write_file(
            "a.jfr",
            [build_finished_chunk(SECOND, "A.a", 2), build_finished_chunk(9 * SECOND, "A.a", 1)].concat(),
        );
        assert_eq!(fixture.read_to_end(), 3);
        write_profile(&fixture, "gc.txt", TWO_CALLS, 10);
        assert_eq!(fixture.read_to_end(), 3);
    }
}

#[test]
fn oversized_profile_gives_one_error_with_its_size_and_the_limit() {
    let mut fixture = CallersFixture::new(&[], &["gc.txt"]);
    let text = TWO_CALLS.repeat(150_000);
    write_profile(&fixture, "gc.txt", &text, 1);
    assert_eq!(fixture.read_to_end(), 0);
    let [error] = &fixture.errors[..] else { panic!("{:?}", fixture.errors) };
    let expected_text = format!("has {} bytes, and the size limit of a profile is 4194304 bytes", text.len());
    assert!(error.to_string().contains(&expected_text), "{error}");
}

/// Renames the profile `old_name`, which keeps its modification time.
fn rename_profile(fixture: &CallersFixture, old_name: &str, new_name: &str) {
    std::fs::rename(fixture.get_path(old_name), fixture.get_path(new_name)).unwrap();
}

#[test]
fn rotated_profiles_with_equal_content_are_counted_once_across_restarts() {
    let names: Vec<String> = (0..40).map(|index| format!("gc.txt.{index}")).collect();
    let mut fixture = CallersFixture::new(&[], &names.iter().map(String::as_str).collect::<Vec<_>>());
    for period in 0..names.len() {
        for index in (0..period).rev() {
            rename_profile(&fixture, &names[index], &names[index + 1]);
        }
        write_profile(&fixture, &names[0], TWO_CALLS, period as u64);
        assert_eq!(fixture.read_to_end(), 2 * (period as u64 + 1));
        fixture.save_and_restore();
    }
}

#[test]
fn renamed_profile_is_not_counted_again_if_its_successor_is_discovered_first() {
    let mut fixture = CallersFixture::new(&[], &["gc.txt"]);
    write_profile(&fixture, "gc.txt", TWO_CALLS, 1);
    assert_eq!(fixture.read_to_end(), 2);
    rename_profile(&fixture, "gc.txt", "gc.txt.1");
    write_profile(&fixture, "gc.txt", TWO_CALLS, 2);
    assert_eq!(fixture.read_to_end(), 4);
    fixture.profile_paths.push(fixture.get_path("gc.txt.1"));
    assert_eq!(fixture.read_to_end(), 4);
}

#[test]
fn new_profile_with_time_and_length_of_deleted_one_is_counted() {
    let mut fixture = CallersFixture::new(&[], &["a.txt", "b.txt"]);
    write_profile(&fixture, "a.txt", TWO_CALLS, 1);
    assert_eq!(fixture.read_to_end(), 2);
    std::fs::remove_file(fixture.get_path("a.txt")).unwrap();
    write_profile(&fixture, "b.txt", &TWO_CALLS.replace('2', "7"), 1);
    assert_eq!(fixture.read_to_end(), 9);
}
