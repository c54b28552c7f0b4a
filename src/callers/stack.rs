//! Normalizes call stacks, so that JFR and async-profiler give the same frames.
//!
//! A [`CallStack`] has at most [`MAX_STACK_DEPTH`] frames of at most [`MAX_FRAME_BYTES`] bytes, without control
//! characters. Its first frame is the caller. That frame and the call site become label values.

use super::origin::{UNKNOWN_FRAME, classify_frame};
use crate::event::{Caller, find_call_site};
use crate::state::schema::callers::CallerIdRecord;

/// The maximum number of frames. It equals JFR's default stack depth.
pub const MAX_STACK_DEPTH: usize = 64;
/// The maximum length of a frame.
pub const MAX_FRAME_BYTES: usize = 200;

/// The frames through which a call requests a collection. `JVM_GC` is the native one.
const GC_ENTRY_POINTS: [&str; 3] = ["java.lang.System.gc", "java.lang.Runtime.gc", "JVM_GC"];

/// The frames of a call of `System.gc()`, from the caller towards the thread's root.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CallStack {
    frames: Vec<String>,
    /// Whether the leaf was one of [`GC_ENTRY_POINTS`], which are not in `frames`.
    has_gc_entry_point: bool,
}

impl CallStack {
    /// Appends the next frame, starting from the leaf. Packages can be separated by `/` or by `.`.
    ///
    /// Normalizes `frame`, and drops it if it is empty or the stack is full. One of `GC_ENTRY_POINTS` before the caller
    /// only sets `has_gc_entry_point`.
    pub(super) fn push_frame(&mut self, frame: &str) {
        if self.frames.len() == MAX_STACK_DEPTH {
            return;
        }
        let frame = normalize_frame(frame);
        if self.frames.is_empty() && GC_ENTRY_POINTS.contains(&frame.as_str()) {
            self.has_gc_entry_point = true;
        } else if !frame.is_empty() {
            self.frames.push(frame);
        }
    }

    /// Returns whether the stack requests a collection, as opposed to being a sample of another event.
    pub(super) fn is_gc_call(&self) -> bool {
        self.has_gc_entry_point
    }

    /// Returns the caller, whose frame is `unknown` if the stack is empty.
    pub fn get_caller(&self) -> Caller<'_> {
        let frame = self.frames.first().map_or(UNKNOWN_FRAME, String::as_str);
        let call_site = find_call_site(&self.frames).unwrap_or(frame);
        Caller { frame, call_site, origin: classify_frame(frame), stack: &self.frames }
    }
}

/// The frame and the call site of a [`Caller`], which identify it after its stack has been dropped.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct CallerId {
    frame: String,
    call_site: String,
}

impl CallerId {
    pub fn from_caller(caller: Caller<'_>) -> CallerId {
        CallerId { frame: caller.frame.to_owned(), call_site: caller.call_site.to_owned() }
    }

    /// Returns the caller, with an empty stack.
    pub fn as_caller(&self) -> Caller<'_> {
        Caller {
            frame: &self.frame,
            call_site: &self.call_site,
            origin: classify_frame(&self.frame),
            stack: &[],
        }
    }

    pub fn to_record(&self) -> CallerIdRecord {
        CallerIdRecord::new(&self.frame, &self.call_site)
    }

    pub fn from_record(record: CallerIdRecord) -> CallerId {
        let call_site = record.call_site.unwrap_or_else(|| record.frame.clone());
        CallerId { frame: record.frame, call_site }
    }
}

/// Replaces `/` with `.`, removes control characters and a lambda's class suffix, and truncates the result.
fn normalize_frame(frame: &str) -> String {
    // A lambda's class has a different name in each run, which would add a series for each restart:
    // `App$$Lambda$25/1537358694.run` on JDK 11, `App$$Lambda+0x00007f3c5c000a00/1175962212.run` on JDK 21.
    let parts = match (frame.split_once("$$Lambda"), frame.rsplit_once('.')) {
        (Some((host_class, _)), Some((class, method))) if class.len() > host_class.len() => {
            [host_class, "$$Lambda.", method]
        }
        _ => [frame, "", ""],
    };
    let mut normalized = String::with_capacity(frame.len().min(MAX_FRAME_BYTES));
    for character in parts.iter().flat_map(|part| part.chars()).filter(|character| !character.is_control()) {
        if normalized.len() + character.len_utf8() > MAX_FRAME_BYTES {
            break;
        }
        normalized.push(if character == '/' { '.' } else { character });
    }
    normalized
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::callers::find_origin;

    fn build_stack(frames: &[&str]) -> CallStack {
        let mut stack = CallStack::default();
        for frame in frames {
            stack.push_frame(frame);
        }
        stack
    }

    #[test]
    fn known_caller_frame_maps_to_origin_with_recommendation() {
        for (frame, expected_origin) in [
            ("java/nio/Bits.reserveMemory", "direct_memory"),
            ("sun.nio.ch.FileChannelImpl.mapInternal", "mapped_file"),
            ("sun.misc.GC$Daemon.run", "rmi"),
            ("sun/rmi/transport/GC$Daemon.run", "rmi"),
            ("sun.management.MemoryImpl.gc", "jmx"),
            ("org.apache.spark.ContextCleaner$$anon$1.run", "spark_cleaner"),
            ("org.apache.spark.ContextCleaner.$anonfun$start$1", "spark_cleaner"),
            ("com.example.App.main", "application"),
            ("", "unknown"),
        ] {
            let stack = build_stack(&["java.lang.Runtime.gc", "java/lang/System.gc", frame]);
            assert_eq!(stack.get_caller().origin, expected_origin);
            assert!(!find_origin(expected_origin).unwrap().recommendation.is_empty());
        }
    }

    #[test]
    fn lambda_frames_of_different_runs_normalize_to_same_name() {
        for frame in ["a/App$$Lambda$25/1537358694.run", "a.App$$Lambda+0x00007f3c5c000a00.1175962212.run"] {
            assert_eq!(build_stack(&[frame]).get_caller().frame, "a.App$$Lambda.run");
        }
    }

    #[test]
    fn deep_stack_of_long_frames_is_truncated_to_limits() {
        let long_frame = "é\n".repeat(1000);
        let stack = build_stack(&[long_frame.as_str(); 1000]);
        assert_eq!(stack.get_caller().stack.len(), MAX_STACK_DEPTH);
        assert_eq!(stack.get_caller().frame, "é".repeat(MAX_FRAME_BYTES / 2));
    }

    #[test]
    fn call_site_is_first_frame_outside_jdk_or_else_caller() {
        let stack = build_stack(&["java.nio.Bits.reserveMemory", "sun.nio.ch.IOUtil.read", "a/Loader.load"]);
        assert_eq!(stack.get_caller().call_site, "a.Loader.load");
        assert_eq!(build_stack(&["sun.misc.GC$Daemon.run"]).get_caller().call_site, "sun.misc.GC$Daemon.run");
        assert_eq!(build_stack(&[]).get_caller().call_site, "unknown");
    }
}
