//! Tests that each JFR call is counted once while files are flushed, copied, deleted or corrupted.

use std::fs;
use std::os::unix::fs::FileExt;

use rustix::fs::{CWD, FileType, Mode, mknodat};

use super::chunk_writer::{ChunkWriter, JVM_START, build_finished_chunk};
use super::{CallersFixture, InputState, build_call_counts};
use crate::callers::Error;
use crate::event::SECOND;

/// The offset of the state byte in a chunk's header. It is 255 while the JVM updates the header.
const STATE_OFFSET: usize = 64;
const FIRST_CHUNK: &str = "jfr/2027_01_02_10_00_00_7/2027_01_02_10_00_00.jfr";
const SECOND_CHUNK: &str = "jfr/2027_01_02_10_00_00_7/2027_01_02_11_00_00.jfr";

/// Writes and reads an unfinished chunk that has one call.
fn start_active_chunk(fixture: &mut CallersFixture) -> ChunkWriter {
    let mut writer = ChunkWriter::new(JVM_START, SECOND);
    writer.add_call("A.a", SECOND, SECOND + 1);
    fixture.write_file(FIRST_CHUNK, writer.flush_chunk());
    assert_eq!(fixture.read_to_end(), 1);
    writer
}

#[test]
fn calls_are_counted_once_across_flushes_new_chunks_restarts_and_dump() {
    let mut fixture = CallersFixture::new(&["jfr", "dump.jfr"], &[]);
    assert_eq!(fixture.read_to_end(), 0);
    let mut writer = start_active_chunk(&mut fixture);
    writer.add_call("B.b", 2 * SECOND, 3 * SECOND);
    fixture.write_file(FIRST_CHUNK, writer.flush_chunk());
    assert_eq!(fixture.read_to_end(), 2);

    fixture.save_and_restore();
    writer.add_call("A.a", 3 * SECOND, 4 * SECOND);
    let first = writer.finish_chunk();
    let second = build_finished_chunk(5 * SECOND, "C.c", 4);
    fixture.write_file(FIRST_CHUNK, &first);
    fixture.write_file(SECOND_CHUNK, &second);
    assert_eq!(fixture.read_to_end(), 7);

    fs::remove_dir_all(fixture.get_path("jfr")).unwrap();
    fixture.write_file("dump.jfr", [first, second, build_finished_chunk(9 * SECOND, "C.c", 1)].concat());
    fixture.save_and_restore();
    fixture.read_to_end();
    assert_eq!(fixture.totals.calls, build_call_counts([("A.a", 2), ("B.b", 1), ("C.c", 5)]));
    assert!(fixture.errors.is_empty(), "{:?}", fixture.errors);
}

#[test]
fn active_chunk_is_read_to_end_and_closed_after_repository_is_deleted() {
    let mut fixture = CallersFixture::new(&["jfr"], &[]);
    let mut writer = start_active_chunk(&mut fixture);
    writer.add_call("Shutdown.hook", 2 * SECOND, 3 * SECOND);
    fixture.write_file(FIRST_CHUNK, writer.finish_chunk());
    fs::remove_dir_all(fixture.get_path("jfr")).unwrap();
    assert_eq!(fixture.read_to_end(), 2);
    assert_eq!(fixture.read_to_end(), 2);
    let descriptors = fs::read_dir("/proc/self/fd").unwrap().flatten();
    let mut targets = descriptors.filter_map(|entry| fs::read_link(entry.path()).ok());
    assert!(
        !targets.any(|target| target.starts_with(fixture.directory.path())),
        "the deleted file is still open"
    );
}

#[test]
fn next_run_is_read_after_unfinished_chunk_of_killed_jvm() {
    let mut fixture = CallersFixture::new(&["jfr"], &[]);
    start_active_chunk(&mut fixture);
    let mut next_writer = ChunkWriter::new(JVM_START + 60 * SECOND, SECOND);
    next_writer.add_call("A.a", SECOND, SECOND + 1);
    fixture.write_file("jfr/2027_01_02_10_01_00_8/2027_01_02_10_01_00.jfr", next_writer.flush_chunk());
    assert_eq!(fixture.read_to_end(), 2);
}

#[test]
fn events_of_incomplete_flush_are_read_after_header_update() {
    let mut fixture = CallersFixture::new(&["jfr"], &[]);
    let mut writer = start_active_chunk(&mut fixture);
    let flushed_length = fs::metadata(fixture.get_path(FIRST_CHUNK)).unwrap().len();
    writer.add_call("A.a", 2 * SECOND, 3 * SECOND);
    let mut bytes = writer.flush_chunk();
    let file = fs::File::options().write(true).open(fixture.get_path(FIRST_CHUNK)).unwrap();
    file.write_all_at(&bytes[flushed_length as usize..], flushed_length).unwrap();
    assert_eq!(fixture.read_to_end(), 1, "events beyond the header's size");
    bytes[STATE_OFFSET] = 255;
    fixture.write_file(FIRST_CHUNK, &bytes);
    assert_eq!(fixture.read_to_end(), 1, "a header that is being updated");
    bytes[STATE_OFFSET] = 2;
    fixture.write_file(FIRST_CHUNK, &bytes);
    assert_eq!(fixture.read_to_end(), 2);
    assert!(fixture.errors.is_empty(), "{:?}", fixture.errors);
}

#[test]
fn flush_without_calls_does_not_mark_state_as_changed() {
    let mut fixture = CallersFixture::new(&["jfr"], &[]);
    let mut writer = start_active_chunk(&mut fixture);
    writer.add_undeclared_event(100);
    fixture.write_file(FIRST_CHUNK, writer.flush_chunk());
    assert!(!fixture.poll_once(InputState::CaughtUp, 1 << 20).is_state_changed);
}

#[test]
fn copy_of_300_chunks_is_counted_once_with_bounded_state() {
    let mut fixture = CallersFixture::new(&["a.jfr", "b.jfr"], &[]);
    let chunks: Vec<_> = (1..=300).map(|index| build_finished_chunk(index * SECOND, "A.a", 0)).collect();
    fixture.write_file("a.jfr", [build_finished_chunk(1, "A.a", 3), chunks.concat()].concat());
    assert_eq!(fixture.read_to_end(), 3);
    assert!(fixture.save_and_restore() < 4000);
    fs::copy(fixture.get_path("a.jfr"), fixture.get_path("b.jfr")).unwrap();
    assert_eq!(fixture.read_to_end(), 3);
}

#[test]
fn poll_reads_about_its_byte_budget() {
    let mut fixture = CallersFixture::new(&["a.jfr"], &[]);
    let mut writer = ChunkWriter::new(JVM_START, SECOND);
    for _ in 0..4000 {
        writer.add_undeclared_event(1000);
    }
    writer.add_call("A.a", SECOND, SECOND + 1);
    fixture.write_file("a.jfr", writer.finish_chunk());
    let poll_count =
        (0..1000).take_while(|_| fixture.poll_once(InputState::CaughtUp, 200_000).has_unread_data).count();
    assert!((19..=21).contains(&poll_count), "{poll_count}");
    assert_eq!(fixture.totals.calls, build_call_counts([("A.a", 1)]));
}

#[test]
fn all_stacks_are_resolved_if_they_exceed_cache_size() {
    let mut fixture = CallersFixture::new(&["a.jfr"], &[]);
    let mut writer = ChunkWriter::new(JVM_START, SECOND);
    for index in 0..2400 {
        writer.add_call(&format!("A.m{}", index % 1200), SECOND + index, SECOND + index);
    }
    fixture.write_file("a.jfr", writer.finish_chunk());
    fixture.read_to_end();
    assert_eq!(fixture.totals.calls.len(), 1200);
    assert!(fixture.totals.calls.values().all(|&count| count == 2));
}

#[test]
fn invalid_files_are_reported_once_and_valid_chunks_are_still_read() {
    let mut fixture = CallersFixture::new(
        &["text.jfr", "truncated.jfr", "corrupt.jfr", "fifo.jfr", "valid.jfr"],
        &["fifo.jfr"],
    );
    fixture.write_file("text.jfr", "[0.003s][info][gc] Using G1\n");
    fixture.write_file(
        "truncated.jfr",
        [&build_finished_chunk(SECOND, "A.a", 1), &build_finished_chunk(2 * SECOND, "Lost.a", 1)[..200]]
            .concat(),
    );
    let mut corrupt = build_finished_chunk(3 * SECOND, "Lost.a", 1);
    // The first event follows the 68-byte header. This sets its size to zero.
    corrupt[68..72].fill(0);
    fixture.write_file("corrupt.jfr", [corrupt, build_finished_chunk(4 * SECOND, "B.b", 1)].concat());
    mknodat(CWD, fixture.get_path("fifo.jfr"), FileType::Fifo, Mode::RWXU, 0).unwrap();
    fixture.write_file("valid.jfr", build_finished_chunk(5 * SECOND, "C.c", 1));
    for _ in 0..3 {
        assert_eq!(fixture.read_to_end(), 3);
    }
    assert_eq!(fixture.totals.calls, build_call_counts([("A.a", 1), ("B.b", 1), ("C.c", 1)]));
    let [
        Error::NotRecording { .. },
        Error::Corrupt { .. },
        Error::Unreadable { .. },
        Error::Corrupt { path, .. },
    ] = &fixture.errors[..]
    else {
        panic!("{:?}", fixture.errors)
    };
    assert_eq!(*path, fixture.get_path("corrupt.jfr"));
}

#[test]
fn missing_event_type_is_reported_once_for_all_chunks() {
    let mut fixture = CallersFixture::new(&["jfr"], &[]);
    for (name, start) in [(FIRST_CHUNK, SECOND), (SECOND_CHUNK, 2 * SECOND)] {
        let mut bytes = build_finished_chunk(start, "A.a", 0);
        let name_offset = memchr::memmem::find(&bytes, b"SystemGC").unwrap();
        bytes[name_offset] = b'X';
        fixture.write_file(name, bytes);
    }
    assert_eq!(fixture.read_to_end(), 0);
    assert!(matches!(fixture.errors[..], [Error::MissingEventType { .. }]), "{:?}", fixture.errors);
}
