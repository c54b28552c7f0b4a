//! Recognizes the heap summary that a JVM prints when it exits: a `Heap` line and a description of the heap.
//!
//! A SIGQUIT prints the same summary to stdout after its thread dump, and an application can print the word
//! `Heap`. [`HeapSummaryDetector`] accepts neither. It works for every log format and after any line prefix.

use bstr::ByteSlice;

use crate::state::schema::parser::HeapSummaryRecord;

/// The heap's description must begin within this many lines of `Heap`. Other output can come in between.
const MAX_LINES_TO_DESCRIPTION: u8 = 4;

/// The state of heap summary detection for one stream.
#[derive(Clone, Debug, Default)]
pub struct HeapSummaryDetector {
    /// Whether a thread dump has begun, and its heap summary has not.
    is_in_thread_dump: bool,
    /// How many more lines are tested for the heap's description. Zero unless a `Heap` line came just before.
    remaining_line_count: u8,
}

impl HeapSummaryDetector {
    /// Whether `line` must be passed to [`Self::detect_exit`]. This test is cheap enough for every line.
    #[inline]
    pub fn is_candidate(&self, line: &[u8]) -> bool {
        self.remaining_line_count > 0 || matches!(line.last(), Some(b'p' | b':'))
    }

    /// Records `line`, and returns whether it proves that the JVM is exiting.
    ///
    /// It does if it is `Heap` with the `exit` tag, or describes the heap within `MAX_LINES_TO_DESCRIPTION` lines of a
    /// `Heap` line. The first `Heap` line after a thread dump does not count.
    pub fn detect_exit(&mut self, line: &[u8]) -> bool {
        if self.remaining_line_count > 0 {
            if is_heap_description(line) {
                self.remaining_line_count = 0;
                return true;
            }
            self.remaining_line_count -= 1;
        }
        if has_exit_tag(line) {
            return true;
        }
        // `m` is the end of a colour code in the line's prefix.
        if matches!(line.strip_suffix(b"Heap"), Some([] | [.., b' ' | b'\t' | b'm'])) {
            if !std::mem::take(&mut self.is_in_thread_dump) {
                self.remaining_line_count = MAX_LINES_TO_DESCRIPTION;
            }
        } else if line.ends_with(b"):") && line.contains_str("Full thread dump ") {
            self.is_in_thread_dump = true;
        }
        false
    }

    pub fn to_record(&self) -> HeapSummaryRecord {
        HeapSummaryRecord {
            is_in_thread_dump: self.is_in_thread_dump,
            remaining_line_count: self.remaining_line_count,
        }
    }

    pub fn from_record(record: HeapSummaryRecord) -> HeapSummaryDetector {
        HeapSummaryDetector {
            is_in_thread_dump: record.is_in_thread_dump,
            remaining_line_count: record.remaining_line_count,
        }
    }
}

/// Whether `line` is `Heap` with the tags `gc,heap,exit` or, from JDK 25 on, `gc,exit`.
fn has_exit_tag(line: &[u8]) -> bool {
    line.strip_suffix(b"] Heap").is_some_and(|decorators| decorators.trim_ascii_end().ends_with(b",exit"))
}

/// Whether `line` is the first row of some collector's heap summary.
fn is_heap_description(line: &[u8]) -> bool {
    const NAMES_BEFORE_SIZES: [&str; 6] = [
        "garbage-first heap ",
        "PSYoungGen ",
        "par new generation ",
        "def new generation ",
        "DefNew ",
        "ZHeap ",
    ];
    line.ends_with(b"Shenandoah Heap")
        || line.ends_with(b"Epsilon Heap")
        || line.contains_str(" used ") && NAMES_BEFORE_SIZES.iter().any(|name| line.contains_str(name))
}
